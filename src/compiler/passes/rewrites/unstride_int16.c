/* For a strided convolution that reads or writes int16, some chips shuffle the input on the shader
 * core. Where there is no compiler for that, a dense one reads its input's phases. Of a depthwise
 * one every position is computed, and a pool of one tap takes the stride.
 *
 * kernel: the most elements along a side that a kernel may span. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/phases.h"
#include "compiler/passes/scales.h"

/* The pool needs a shader too, unless its input has just twice the rows and columns of its result.
 * False if the convolution, without its stride, cannot give that. */
static bool find_doubled(const wn_node *conv, wn_window *out) {
    bool can = wn_is_depthwise(conv) && conv->inputs[0]->shape.rank == 4;
    *out = wn_window_strided_evenly(conv);
    for (int axis = 0; axis < 2; axis++) {
        out->after[axis] = 2 * wn_extent(conv->outputs[0], axis) - 1 + wn_window_span(out, axis) -
                           out->before[axis] - wn_extent(conv->inputs[0], axis);
        can &= out->stride[axis] == 2 && out->after[axis] >= 0;
        out->stride[axis] = 1;
    }
    return can;
}

static wn_value *pool_afterwards(wn_graph *graph, const wn_node *conv, wn_window window) {
    const wn_value *y = conv->outputs[0];
    wn_window pick = wn_unit_window();
    pick.stride[0] = pick.stride[1] = 2;
    wn_value *all = wn_emit_twin(graph, conv, conv->inputs, &window);
    if (all && wn_widths_differ(conv->inputs[0], y) && y->type != WAVENN_I16) {
        all->type = WAVENN_I16; /* The fewer elements are the ones to convert. */
        all->quant = wn_fixed_point_for(graph, y).quant;
    }
    return wn_stored_like(wn_emit_window(graph, WN_OP_MaxPool, WN_IN(all), &pick, NULL), y);
}

static bool fits(const wn_node *node, int limit) {
    (void)limit;
    wn_window window;
    return wn_is_strided_conv(node, &window) &&
           (node->inputs[0]->type == WAVENN_I16 || node->outputs[0]->type == WAVENN_I16);
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_window window;
    if (find_doubled(node, &window))
        wn_graph_replace(graph, node->outputs[0], pool_afterwards(graph, node, window));
    else
        wn_remove_stride(graph, node, limit);
}

const wn_rewrite wn_rewrite_unstride_int16 = {"unstride_int16", fits, apply,
                                              .option_name = "kernel"};
