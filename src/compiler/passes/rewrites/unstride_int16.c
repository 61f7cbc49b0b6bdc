/* For a strided convolution that reads or writes int16, some chips shuffle the input on the shader
 * core. Where there is no compiler for that, it loses its stride.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/phases.h"
#include "compiler/passes/rewrite.h"

static bool fits(const wn_node *node, int limit) {
    (void)limit;
    wn_window window;
    return wn_is_strided_conv(node, &window) &&
           (node->inputs[0]->type == WAVENN_I16 || node->outputs[0]->type == WAVENN_I16);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_remove_stride(graph, node, limit);
}

const wn_rewrite wn_rewrite_unstride_int16 = {"unstride_int16", fits, apply,
                                              .option_name = "kernel"};
