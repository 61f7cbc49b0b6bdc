/* On some chips the driver makes a depthwise convolution of int16 a dense one, whose cycles and
 * time to compile grow with the square of its channels. So it takes a block of them at a time. */
#include "compiler/passes/edit.h"
#include "compiler/passes/forms/run.h"

enum { MOST_WHOLE = 95, MOST_IN_BLOCK = 56, MULTIPLE = 8 };

static wn_value *rows_of(wn_graph *graph, const wn_value *constant, int64_t first, int64_t count) {
    if (!constant)
        return NULL;
    wn_shape shape = constant->shape;
    shape.dims[0] = count;
    return wn_constant_part(graph, constant, first, shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    const wn_value *x = node->inputs[0];
    return wn_is_plain_conv(node) && wn_is_depthwise(node) && x->type == WAVENN_I16 &&
           x->shape.dims[0] == 1 && x->shape.dims[1] > MOST_WHOLE &&
           x->shape.dims[1] == node->outputs[0]->shape.dims[1];
}

static void apply(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    wn_value *x = conv->inputs[0], *y = conv->outputs[0];
    const wn_node *relu =
        y->uses == 1 && y->consumer && y->consumer->op == WN_OP_Relu ? y->consumer : NULL;
    int64_t channels = x->shape.dims[1], blocks = (channels - 1) / MOST_IN_BLOCK + 1;
    int64_t each = ((channels - 1) / (blocks * MULTIPLE) + 1) * MULTIPLE;
    wn_value **parts = wn_graph_alloc(graph, (size_t)blocks, sizeof(wn_value *));
    size_t count = 0;
    for (int64_t first = 0; parts && first < channels; first += each) {
        int64_t size = WN_MIN(each, channels - first);
        wn_value *inputs[] = {wn_part_of(graph, x, 1, first, size),
                              rows_of(graph, conv->inputs[1], first, size),
                              rows_of(graph, wn_node_input(conv, 2), first, size)};
        wn_value *part = wn_emit_twin(graph, conv, inputs, NULL);
        parts[count++] = relu ? wn_emit_twin(graph, relu, &part, NULL) : part;
    }
    wn_graph_replace(graph, relu ? relu->outputs[0] : y,
                     wn_joined(graph, (wn_operands){parts, count}, 1));
}

const wn_rewrite wn_rewrite_split_depthwise = {"split_depthwise", fits, apply};
