/* A Pad with a constant other than zero becomes Concats with borders of that constant. The driver
 * would give the constant to the next convolution's own padding too, and it garbles a negative one
 * in 8 bits. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"

static wn_value *border(wn_graph *graph, const wn_value *x, int axis, int64_t length, double fill) {
    WN_SCRATCH(scratch);
    wn_shape shape = x->shape;
    shape.dims[axis] = length;
    double *reals = wn_scratch_reals(&scratch, graph, shape);
    for (size_t i = 0; reals && i < wn_shape_count(&shape); i++)
        reals[i] = fill;
    return wn_constant_of_reals(graph, wn_storage_of(x), shape, reals);
}

static void apply(wn_graph *graph, wn_node *pad, int option) {
    (void)option;
    wn_value *x = pad->inputs[0], *y = pad->outputs[0];
    const int64_t *before = pad->inputs[1]->data, *after = before + y->shape.rank;
    double fill = wn_pad_constant(pad);
    if (!wn_same_storage(x, y))
        x = wn_emit_conversion(graph, x, wn_storage_of(y));
    for (int axis = y->shape.rank; x && axis-- > 0;) {
        wn_value *parts[3];
        size_t count = 0;
        if (before[axis])
            parts[count++] = border(graph, x, axis, before[axis], fill);
        parts[count++] = x;
        if (after[axis])
            parts[count++] = border(graph, x, axis, after[axis], fill);
        x = wn_joined(graph, (wn_operands){parts, count}, axis);
    }
    wn_graph_replace(graph, y, x);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    if (node->op != WN_OP_Pad)
        return false;
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    const int64_t *amounts = node->inputs[1]->data;
    for (int i = 0; i < 2 * x->shape.rank; i++)
        if (amounts[i] < 0)
            return false;
    double size = fabs(wn_pad_constant(node)); /* A copy of an infinity could spread NaNs. */
    return wn_is_real(x) && WN_MAX(x->quant.count, y->quant.count) <= 1 && x->shape.rank <= 4 &&
           wn_shape_count(&x->shape) && size > 0 && (y->quant.count || size <= 65504);
}

const wn_rewrite wn_rewrite_pad_to_concat = {"pad_to_concat", fits, apply};
