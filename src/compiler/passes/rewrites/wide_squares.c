/* FP16 holds the squares of only half its range, and a root magnifies what is lost: in a spectrum's
 * magnitude, or a norm's deviation. So the sum of squares under a root is taken at several scales,
 * each of which is right within a window of sizes. A table for each gives the logarithm of the sum,
 * held to its window. These add up to the whole logarithm, and a last table takes the root. */
#include <math.h>

#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/squares.h"

enum { MOST_SCALES = 6, MOST_STEPS = 8 };

/* Scaled squares stop at the cap. A mean of them is right from the least on, as squares that FP16
 * drops are then too small to count. The first scale holds the square of any FP16 number. */
#define CAP 0x1p15
#define LEAST_MEAN 0x1p-8
#define FIRST_SCALE 0x1p-17
#define LEAST_SQUARE 0x1p-28

/* A value as total * (a weighted mean of squares) + offset. No square weighs less than `least`. */
typedef struct {
    double total, least, offset;
} weighing;

static bool is_number(const wn_value *value) {
    return value && value->data && wn_is_uniform(value);
}

static bool averages(const wn_node *node) {
    return node->op == WN_OP_ReduceMean || node->op == WN_OP_ReduceSum ||
           node->op == WN_OP_GlobalAveragePool || wn_is_reshape(node) ||
           node->op == WN_OP_Transpose;
}

/* The variable input of a node that has a number for its other one; else NULL. */
static wn_value *beside_number(const wn_node *node, double *out_number) {
    bool has_two = node->input_count >= 2 && node->inputs[1];
    size_t own = has_two && node->op != WN_OP_Div && is_number(node->inputs[0]);
    if (!has_two || !is_number(node->inputs[!own]) || wn_node_input(node, 2) ||
        !wn_shape_equal(&node->inputs[own]->shape, &node->outputs[0]->shape))
        return NULL;
    *out_number = wn_real_at(node->inputs[!own], 0);
    return node->inputs[own];
}

static weighing times(weighing w, double factor) {
    return factor > 0 ? (weighing){w.total * factor, w.least * factor, w.offset * factor}
                      : (weighing){0};
}

/* The total is 0 for a value that is no sum of squares. */
static weighing weigh(const wn_value *value, int steps) {
    const wn_node *node = value->producer;
    if (!node || !steps || !wn_is_float_activation(value) || !node->input_count)
        return (weighing){0};
    if (wn_is_square(node))
        return (weighing){wn_is_float_activation(node->inputs[0]), 1};
    if (averages(node)) {
        double count =
            (double)wn_shape_count(&node->inputs[0]->shape) / (double)wn_shape_count(&value->shape);
        weighing w = weigh(node->inputs[0], steps - 1);
        w.least /= count;
        return times(w, node->op == WN_OP_ReduceSum ? count : 1);
    }
    if (node->op != WN_OP_Add && node->op != WN_OP_Mul && node->op != WN_OP_Div)
        return (weighing){0};
    double number;
    const wn_value *x = beside_number(node, &number);
    weighing a = weigh(x ? x : node->inputs[0], steps - 1);
    if (x && node->op != WN_OP_Add)
        return times(a, node->op == WN_OP_Mul ? number : 1 / number);
    if (x)
        return (weighing){number >= 0 ? a.total : 0, a.least, a.offset + number};
    weighing b = weigh(node->inputs[1], steps - 1);
    if (node->op != WN_OP_Add || a.total == 0 || b.total == 0 ||
        !wn_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape))
        return (weighing){0};
    return (weighing){a.total + b.total, fmin(a.least, b.least), a.offset + b.offset};
}

static double scaled_square(double x, const void *scale) {
    return fmin(x * x * *(const double *)scale, CAP);
}

/* The weighted mean of a value's squares, at a scale. */
static wn_value *mean_at(wn_graph *graph, const wn_value *value, double scale) {
    wn_node node = *value->producer;
    double number;
    wn_node_absorb(graph, graph->cursor, &node);
    if (wn_is_square(&node))
        return wn_emit_curve(graph, node.inputs[0], scaled_square, &scale);
    if (averages(&node)) {
        node.op = node.op == WN_OP_ReduceSum ? WN_OP_ReduceMean : node.op;
        wn_value *inputs[] = {mean_at(graph, node.inputs[0], scale), wn_node_input(&node, 1)};
        return wn_emit_like(graph, &node, (wn_operands){inputs, node.input_count});
    }
    const wn_value *x = beside_number(&node, &number);
    if (x)
        return mean_at(graph, x, scale);
    wn_shape lane = wn_lane_for(&value->shape);
    wn_value *terms[2];
    double shares[2];
    for (size_t i = 0; i < 2; i++) {
        terms[i] = wn_reshaped(graph, mean_at(graph, node.inputs[i], scale), lane);
        shares[i] = weigh(node.inputs[i], MOST_STEPS).total / weigh(value, MOST_STEPS).total;
    }
    return wn_reshaped(graph, wn_emit_mix(graph, lane, (wn_operands){terms, 2}, 1, shares, 0),
                       value->shape);
}

/* (the sum, but at least `floor`) to a power. */
typedef struct {
    const wn_value *sum;
    weighing weights;
    double floor, power;
} root;

typedef struct {
    const root *of;
    double scale, low, high; /* the bounds are of the mean itself */
} window;

static double log_of_root(const root *self, double mean) {
    double sum = fmax(self->weights.total * mean + self->weights.offset, self->floor);
    return self->power * fmax(log(sum), 2 * WN_LOG_OF_ZERO);
}

/* FP16 has the most digits near 0, so each table gives that for a sum of 1. */
static double log_in_window(double scaled, const void *context) {
    const window *w = context;
    double mean = fmin(fmax(scaled / w->scale, w->low), w->high);
    double unit = fmin(fmax(1 / w->of->weights.total, w->low), w->high);
    return log_of_root(w->of, mean) - log_of_root(w->of, unit);
}

/* A square that has met the cap makes the mean at least cap / crowd, where its window ends. Returns
 * the number of windows, or 0 if too many would be needed. */
static size_t plan_windows(const root *self, window *windows) {
    const weighing *w = &self->weights;
    double crowd = exp2(ceil(log2(w->total / w->least) - 1e-6));
    double end = fmax(fmax(w->offset, self->floor) / w->total, LEAST_SQUARE);
    window next = {self, FIRST_SCALE, .high = INFINITY};
    for (size_t count = 0; count < MOST_SCALES;) {
        next.low = LEAST_MEAN / next.scale;
        windows[count++] = next;
        if (next.low <= end) {
            windows[count - 1].low = 0;
            return count;
        }
        next = (window){self, CAP / crowd / next.low, .high = next.low};
    }
    return 0;
}

static bool read_root(const wn_node *node, root *out_root) {
    bool is_power = node->op == WN_OP_Pow && is_number(node->inputs[1]);
    if ((!is_power && node->op != WN_OP_Sqrt) || !wn_is_float_activation(node->outputs[0]))
        return false;
    root found = {node->inputs[0], .power = is_power ? wn_real_at(node->inputs[1], 0) : 0.5};
    const wn_node *clamp = found.sum->producer;
    if (clamp && (clamp->op == WN_OP_Max || clamp->op == WN_OP_Clip) &&
        !(found.sum = beside_number(clamp, &found.floor)))
        return false;
    found.weights = weigh(found.sum, MOST_STEPS);
    *out_root = found;
    /* A flatter power than the root would show the squares that no scale holds. */
    bool has_floor = fmax(found.weights.offset, found.floor) >= LEAST_SQUARE * found.weights.total;
    return found.weights.total > 0 && isfinite(found.weights.total) &&
           (fabs(found.power) == 0.5 || (fabs(found.power) < 0.5 && has_floor)) &&
           wn_shape_equal(&found.sum->shape, &node->outputs[0]->shape);
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    root found;
    window windows[MOST_SCALES];
    return read_root(node, &found) && plan_windows(&found, windows);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    root found;
    window windows[MOST_SCALES];
    wn_value *logarithms[MOST_SCALES], *y = node->outputs[0];
    double ones[MOST_SCALES];
    if (!read_root(node, &found))
        return;
    size_t count = plan_windows(&found, windows);
    wn_shape lane = wn_lane_for(&y->shape);
    for (size_t i = 0; i < count; i++) {
        wn_value *mean = wn_reshaped(graph, mean_at(graph, found.sum, windows[i].scale), lane);
        logarithms[i] = wn_emit_logarithm(graph, mean, log_in_window, &windows[i]);
        ones[i] = 1;
    }
    wn_value *whole = wn_emit_mix(graph, lane, (wn_operands){logarithms, count}, 1, ones,
                                  log_of_root(&found, 1 / found.weights.total));
    /* A mean's root cannot pass FP16's range, and a magnitude hardly. */
    bool may_overflow = found.weights.total > 2;
    wn_value *result = wn_emit_exp(graph, whole, may_overflow ? 0.5 : 1);
    if (may_overflow)
        result = wn_emit_times(graph, result, 2);
    wn_graph_replace(graph, y, wn_reshaped(graph, result, y->shape));
}

const wn_rewrite wn_rewrite_wide_squares = {"wide_squares", fits, apply};
