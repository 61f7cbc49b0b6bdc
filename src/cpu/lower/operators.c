/* Spells operators in terms of the few that have fast steps. */
#include <math.h>
#include <string.h>

#include "cpu/lower/stages.h"

static wn_value *combine(wn_graph *graph, wn_op op, wn_value *a, wn_value *b) {
    return a ? wn_cpu_emit(graph, op, WN_IN(a, b), WAVENN_F32, a->shape) : NULL;
}

static wn_value *times(wn_graph *graph, wn_value *value, float factor) {
    return factor == 1 ? value : wn_cpu_emit_stages(graph, value, &WN_STAGES(WN_TIMES(factor)));
}

/* A list with a number for each channel, shaped to broadcast over `x`. */
static wn_value *by_channel(wn_graph *graph, wn_value *list, const wn_value *x) {
    wn_shape shape = {x->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = axis == 1 ? x->shape.dims[1] : 1;
    return wn_cpu_reshape(graph, list, shape);
}

static wn_value *gemm(wn_graph *graph, const wn_node *node) {
    wn_value *a = node->inputs[0], *c = wn_node_input(node, 2);
    if (wn_node_int(node, "transA", 0))
        a = wn_cpu_transpose(graph, a, (int64_t[]){1, 0});
    wn_value *y = wn_cpu_emit(graph, WN_OP_MatMul, WN_IN(a, node->inputs[1]), WAVENN_F32,
                              node->outputs[0]->shape);
    wn_cpu_set(graph, y, WN_INTS("transposed", wn_node_int(node, "transB", 0)));
    y = times(graph, y, wn_node_float(node, "alpha", 1));
    float beta = wn_node_float(node, "beta", 1);
    return c && beta != 0 ? combine(graph, WN_OP_Add, y, times(graph, c, beta)) : y;
}

/* Gives both operands two axes at least, and a second one that is one matrix no more. */
static wn_value *matmul(wn_graph *graph, const wn_node *node) {
    wn_value *a = node->inputs[0], *b = node->inputs[1];
    wn_shape left = a->shape, right = b->shape;
    if (left.rank == 1)
        left = WN_SHAPE(1, left.dims[0]);
    int64_t depth = left.dims[left.rank - 1];
    int64_t columns = right.rank == 1 ? 1 : right.dims[right.rank - 1];
    if (right.rank != 2 && wn_shape_count(&right) == (size_t)(depth * columns))
        right = WN_SHAPE(depth, columns);
    if (left.rank == a->shape.rank && right.rank == b->shape.rank)
        return NULL;
    wn_shape out = right.rank == 2 ? left : right;
    out.dims[out.rank - 2] = left.dims[left.rank - 2];
    out.dims[out.rank - 1] = columns;
    a = wn_cpu_reshape(graph, a, left);
    b = wn_cpu_reshape(graph, b, right);
    return wn_cpu_reshape(graph, wn_cpu_emit_like(graph, node, WN_IN(a, b), out),
                          node->outputs[0]->shape);
}

static wn_value *conv(wn_graph *graph, const wn_node *node) {
    wn_value *bias = wn_node_input(node, WN_BIAS_INPUT);
    const wn_value *y = node->outputs[0];
    if (!bias || bias->data)
        return NULL;
    return combine(graph, WN_OP_Add,
                   wn_cpu_emit_like(graph, node, (wn_operands){node->inputs, 2}, y->shape),
                   by_channel(graph, bias, y));
}

static wn_value *batch_norm(wn_graph *graph, const wn_node *node) {
    enum { SCALE = 1, BIAS, MEAN, VARIANCE };
    wn_value *x = node->inputs[0];
    const float *in[VARIANCE + 1] = {0};
    for (size_t i = SCALE; i <= VARIANCE; i++)
        if (x->shape.rank < 2 || node->inputs[i]->type != WAVENN_F32 ||
            node->inputs[i]->shape.rank != 1 || !(in[i] = node->inputs[i]->data))
            return NULL;
    wn_value *factors = wn_graph_constant(graph, WAVENN_F32, node->inputs[SCALE]->shape, NULL);
    wn_value *shifts = wn_graph_constant(graph, WAVENN_F32, node->inputs[SCALE]->shape, NULL);
    for (int64_t i = 0; factors && shifts && i < x->shape.dims[1]; i++) {
        double factor =
            in[SCALE][i] / sqrt((double)in[VARIANCE][i] + wn_node_float(node, "epsilon", 1e-5f));
        ((float *)factors->data)[i] = (float)factor;
        ((float *)shifts->data)[i] = (float)(in[BIAS][i] - in[MEAN][i] * factor);
    }
    wn_value *scaled = combine(graph, WN_OP_Mul, x, by_channel(graph, factors, x));
    return combine(graph, WN_OP_Add, scaled, by_channel(graph, shifts, x));
}

/* InstanceNormalization and GroupNormalization. */
static wn_value *group_norm(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    if (node->inputs[1]->shape.dims[0] != x->shape.dims[1])
        return NULL;
    int64_t rows = x->shape.dims[0] * wn_node_int(node, "num_groups", x->shape.dims[1]);
    wn_shape flat = WN_SHAPE(rows, (int64_t)wn_shape_count(&x->shape) / rows);
    wn_value *y = wn_cpu_emit(graph, WN_OP_LayerNormalization,
                              WN_IN(wn_cpu_reshape(graph, x, flat)), WAVENN_F32, flat);
    wn_cpu_set(graph, y, WN_INTS("axis", 1));
    wn_cpu_set(graph, y, WN_FLOAT("epsilon", wn_node_float(node, "epsilon", 1e-5f)));
    y = combine(graph, WN_OP_Mul, wn_cpu_reshape(graph, y, x->shape),
                by_channel(graph, node->inputs[1], x));
    return combine(graph, WN_OP_Add, y, by_channel(graph, node->inputs[2], x));
}

static wn_value *global_pool(wn_graph *graph, const wn_node *node, wn_op op) {
    int64_t axes[WAVENN_MAX_RANK];
    size_t count = 0;
    for (int axis = 2; axis < node->inputs[0]->shape.rank; axis++)
        axes[count++] = axis;
    return wn_cpu_emit(graph, op, WN_IN(node->inputs[0], wn_graph_ints(graph, axes, count)),
                       WAVENN_F32, node->outputs[0]->shape);
}

/* Reflection, as the input between two reversed slices of it. */
static wn_value *reflect(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    const int64_t *pads = node->inputs[1]->data;
    int rank = x->shape.rank;
    for (int i = 0; i < 2 * rank; i++)
        if (pads[i] < 0 || pads[i] >= x->shape.dims[i % rank])
            return NULL;
    for (int axis = 0; x && axis < rank; axis++) {
        int64_t before = pads[axis], after = pads[rank + axis], size = x->shape.dims[axis];
        wn_value *sides[2];
        for (int side = 0; before + after && side < 2; side++) {
            int64_t first = side ? size - 2 : before, last = side ? size - 1 - after : 1;
            sides[side] = WN_EMIT(graph, WN_OP_Slice,
                                  WN_IN(x, wn_graph_ints(graph, &first, 1),
                                        wn_graph_ints(graph, (int64_t[]){last - 1 - size}, 1),
                                        wn_graph_ints(graph, (int64_t[]){axis}, 1),
                                        wn_graph_ints(graph, (int64_t[]){-1}, 1)));
        }
        if (before + after)
            x = WN_EMIT(graph, WN_OP_Concat, WN_IN(sides[0], x, sides[1]), WN_INTS("axis", axis));
    }
    return x;
}

static wn_value *sum(wn_graph *graph, const wn_node *node) {
    wn_value *total = node->inputs[0];
    for (size_t i = 1; i < node->input_count; i++)
        total = WN_EMIT(graph, WN_OP_Add, WN_IN(total, node->inputs[i]));
    return total;
}

static wn_value *swap_first_two(wn_graph *graph, wn_value *value) {
    return wn_cpu_transpose(graph, value, (int64_t[]){1, 0, 2});
}

/* A recurrent layer with the batch first becomes one with the time first. */
static void put_time_first(wn_graph *graph, wn_node *node) {
    static const size_t batched[] = {0, 5, 6};
    for (size_t i = 0; i < WN_COUNT(batched); i++)
        if (wn_node_input(node, batched[i]))
            wn_node_set_input(graph, node, batched[i],
                              swap_first_two(graph, node->inputs[batched[i]]));
    wn_node_unset(node, "layout");
    wn_graph_edit_at(graph, node->next);
    for (size_t i = 0; i < node->output_count; i++) {
        wn_value *old = node->outputs[i];
        const int64_t *there = i ? (int64_t[]){1, 0, 2} : (int64_t[]){1, 2, 0, 3};
        const int64_t *back = i ? there : (int64_t[]){2, 0, 1, 3};
        wn_value *own =
            old ? wn_graph_value(graph, NULL, old->type, wn_permuted(&old->shape, there)) : NULL;
        if (!own)
            continue;
        own->producer = node;
        node->outputs[i] = own;
        wn_cpu_define(graph, old, wn_cpu_transpose(graph, own, back));
    }
}

static wn_value *float_operator(wn_graph *graph, const wn_node *node) {
    wn_value *input = NULL;
    wn_stages stages = wn_stages_of_node(node, &input);
    if (stages.count && input->type == WAVENN_F32)
        return wn_cpu_reshape(graph, wn_cpu_emit_stages(graph, input, &stages),
                              node->outputs[0]->shape);
    switch (node->op) {
    case WN_OP_Gemm: return gemm(graph, node);
    case WN_OP_MatMul: return matmul(graph, node);
    case WN_OP_Einsum: return wn_cpu_lower_einsum(graph, node);
    case WN_OP_Conv: return conv(graph, node);
    case WN_OP_ConvTranspose: return wn_cpu_lower_conv_transpose(graph, node);
    case WN_OP_BatchNormalization: return batch_norm(graph, node);
    case WN_OP_InstanceNormalization:
    case WN_OP_GroupNormalization: return group_norm(graph, node);
    case WN_OP_GlobalAveragePool: return global_pool(graph, node, WN_OP_ReduceMean);
    case WN_OP_GlobalMaxPool: return global_pool(graph, node, WN_OP_ReduceMax);
    case WN_OP_Sum: return sum(graph, node);
    case WN_OP_Pad:
        return wn_cpu_text_is(node, "mode", "constant", "reflect") ? reflect(graph, node) : NULL;
    default: return NULL;
    }
}

static wn_value *any_operator(wn_graph *graph, const wn_node *node) {
    wn_value *x = node->inputs[0];
    const wn_value *y = node->outputs[0];
    if (wn_op_has(node->op, WN_TRAIT_RESHAPES))
        return wn_cpu_reshape(graph, x, y->shape);
    switch (node->op) {
    case WN_OP_Cast: return x->type == y->type ? x : NULL;
    case WN_OP_Transpose:
        return x->shape.rank < 2
                   ? x
                   : wn_cpu_transpose(graph, x, wn_node_attr(node, "perm", WN_ATTR_INTS)->ints);
    default: break;
    }
    return x->type == WAVENN_F32 && !wn_has_empty_operand(node) ? float_operator(graph, node)
                                                                : NULL;
}

void wn_cpu_lower_operators(wn_graph *graph, wn_node *node) {
    if (wn_op_info(node->op)->family == WN_FAMILY_RECURRENT) {
        if (wn_node_int(node, "layout", 0))
            put_time_first(graph, node);
    } else if (node->output_count == 1) {
        wn_cpu_replace(graph, node, any_operator(graph, node));
    }
}
