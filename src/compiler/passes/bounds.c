#include "compiler/passes/bounds.h"

#include <math.h>

#include "compiler/passes/edit.h"

enum { MOST_STEPS = 8, LARGEST_FAR_CONSTANT = 1 << 12 };

static const wn_bounds unknown = {-INFINITY, INFINITY};

double wn_bounds_peak(wn_bounds bounds) {
    return fmax(-bounds.low, bounds.high);
}

static wn_bounds either(wn_bounds a, wn_bounds b) {
    return (wn_bounds){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static wn_bounds of_constant(const wn_value *constant) {
    wn_bounds all = {INFINITY, -INFINITY};
    for (size_t i = 0, count = wn_shape_count(&constant->shape); i < count; i++)
        all = either(all, (wn_bounds){wn_real_at(constant, i), wn_real_at(constant, i)});
    return all;
}

/* An infinite bound is never reached, so zero times it is zero. */
static wn_bounds scaled(wn_bounds a, double factor) {
    double ends[] = {a.low * factor, a.high * factor};
    for (size_t i = 0; i < 2; i++)
        ends[i] = isnan(ends[i]) ? 0 : ends[i];
    return (wn_bounds){fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
}

static wn_bounds of_pair(wn_op op, wn_bounds a, wn_bounds b) {
    switch (op) {
    case WN_OP_Add: return (wn_bounds){a.low + b.low, a.high + b.high};
    case WN_OP_Sub: return (wn_bounds){a.low - b.high, a.high - b.low};
    case WN_OP_Mul: return either(scaled(a, b.low), scaled(a, b.high));
    case WN_OP_Div:
        return b.low >= 0 ? either(scaled(a, 1 / fabs(b.low)), scaled(a, 1 / b.high)) : unknown;
    case WN_OP_Min: return (wn_bounds){fmin(a.low, b.low), fmin(a.high, b.high)};
    case WN_OP_Max: return (wn_bounds){fmax(a.low, b.low), fmax(a.high, b.high)};
    case WN_OP_Concat: return either(a, b);
    default: return unknown;
    }
}

static wn_bounds of_value(const wn_value *value, int steps);

static wn_bounds of_clip(const wn_node *node, int steps) {
    wn_bounds bounds = of_value(node->inputs[0], steps);
    for (size_t i = 1; i <= 2; i++)
        if (wn_node_input(node, i))
            bounds =
                of_pair(i == 1 ? WN_OP_Max : WN_OP_Min, bounds, of_value(node->inputs[i], steps));
    return bounds;
}

static wn_bounds of_node(const wn_node *node, int steps) {
    wn_value *const *in = node->inputs;
    const wn_bounds zero = {0, 0}, positive = {0, INFINITY};
    switch (node->op) {
    case WN_OP_Sigmoid:
    case WN_OP_HardSigmoid:
    case WN_OP_Softmax: return (wn_bounds){0, 1};
    case WN_OP_Tanh:
    case WN_OP_Erf:
    case WN_OP_Sin:
    case WN_OP_Cos:
    case WN_OP_Softsign: return (wn_bounds){-1, 1};
    case WN_OP_Abs:
    case WN_OP_Exp:
    case WN_OP_Sqrt:
    case WN_OP_Softplus: return positive;
    case WN_OP_Pow: return of_value(in[0], steps).low >= 0 ? positive : unknown;
    case WN_OP_Reciprocal: return of_pair(WN_OP_Div, (wn_bounds){1, 1}, of_value(in[0], steps));
    case WN_OP_ReduceSum: return scaled(either(of_value(in[0], steps), zero), INFINITY);
    case WN_OP_Relu: return of_pair(WN_OP_Max, of_value(in[0], steps), zero);
    case WN_OP_Clip: return of_clip(node, steps);
    case WN_OP_Lookup: return of_constant(in[1]);
    case WN_OP_ReduceMean:
    case WN_OP_ReduceMax:
    case WN_OP_AveragePool:
    case WN_OP_GlobalAveragePool: return either(of_value(in[0], steps), zero);
    default: break;
    }
    if (wn_selects(node))
        return either(of_value(in[0], steps), zero);
    bool is_pair = node->input_count == 2 && (wn_is_pointwise(node) || node->op == WN_OP_Concat);
    return is_pair ? of_pair(node->op, of_value(in[0], steps), of_value(in[1], steps)) : unknown;
}

static wn_bounds of_value(const wn_value *value, int steps) {
    if (value->data) /* Many paths may lead to one that lies far back. */
        return steps + 2 >= MOST_STEPS || wn_shape_count(&value->shape) <= LARGEST_FAR_CONSTANT
                   ? of_constant(value)
                   : unknown;
    if (!value->producer || !steps || !wn_type_is_float(value->type))
        return unknown;
    return of_node(value->producer, steps - 1);
}

wn_bounds wn_bounds_of(const wn_value *value) {
    return of_value(value, MOST_STEPS);
}
