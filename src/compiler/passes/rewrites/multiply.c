/* The NN and TP engines cannot multiply two activations, but they can add their logarithms: tables,
 * a convolution, a table. The positive and the negative part of an operand each have a logarithm,
 * so a product has one lane, two or four, and a last convolution sums them with their signs.
 *
 * That is right over all of FP16's range, whatever the operands' sizes. A difference of squares
 * would take fewer tables, but only operands of one size that is known beforehand.
 *
 * The last convolution also does the Add or Sub that reads a product, or that broadcasts. */
#include <math.h>

#include "compiler/npu/table.h"
#include "compiler/passes/axes.h"
#include "compiler/passes/bounds.h"
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "session/gate.h"

enum { MOST_LANES = 8 }; /* of two products */

/* Makes any dividend overflow but zero. */
#define LOG_OF_INFINITY 30.0

typedef struct {
    wn_graph *graph;
    bool *tabled; /* by the id of a node's output: it is a function of one value, for a table */
    wn_shape shape, lane; /* of the result */
} multiplier;

/* The products of one result. They share their convolutions and their last table. */
typedef struct {
    wn_value *logarithms[MOST_LANES];
    size_t pairs[MOST_LANES][2]; /* of logarithms, for each lane of the products */
    double signs[MOST_LANES];
    size_t logarithm_count, count;
} products;

static wn_value *as_lane(const multiplier *self, wn_value *x) {
    return wn_reshaped(self->graph, wn_expanded(self->graph, x, self->shape), self->lane);
}

/* Near 1 a gate has few digits left in FP16, but its logarithm has all. */
static double log_sigmoid(double x, const void *unused) {
    (void)unused;
    return fmax(WN_LOG_OF_ZERO, -log1p(exp(-x)));
}

static double log_reciprocal(double x, const void *sign) {
    x *= *(const double *)sign;
    if (x == 0 && *(const double *)sign > 0)
        return LOG_OF_INFINITY;
    return x > 0 ? -log(x) : WN_LOG_OF_ZERO;
}

static const wn_node *sigmoid_behind(const wn_value *x) {
    while (x->producer && wn_is_reshape(x->producer))
        x = x->producer->inputs[0];
    bool is_one = x->producer && x->producer->op == WN_OP_Sigmoid &&
                  wn_is_float_activation(x->producer->inputs[0]);
    return is_one ? x->producer : NULL;
}

/* Appends the lanes of an operand, and returns their number. One that is broadcast is looked up
 * while it is small. */
static size_t add_logarithms(const multiplier *self, wn_value *x, bool divides, wn_value **lanes) {
    wn_graph *graph = self->graph;
    const wn_node *sigmoid = divides ? NULL : sigmoid_behind(x);
    size_t count = wn_bounds_of(x).low >= 0 ? 1 : 2;
    bool is_small = wn_shape_count(&x->shape) < wn_shape_count(&self->shape);
    wn_value *root =
        wn_reshaped(graph, sigmoid ? sigmoid->inputs[0] : x, is_small ? x->shape : self->lane);
    for (size_t i = 0; i < count; i++) {
        double sign = i ? -1 : 1;
        lanes[i] = sigmoid   ? wn_emit_curve(graph, root, log_sigmoid, NULL)
                   : divides ? wn_emit_curve(graph, root, log_reciprocal, &sign)
                             : wn_emit_log(graph, root, sign);
        if (sigmoid && lanes[i])
            wn_node_absorb(graph, lanes[i]->producer, sigmoid);
        lanes[i] = is_small ? as_lane(self, lanes[i]) : lanes[i];
    }
    return count;
}

/* A table stops at FP16's largest number, without a word. So where a result may pass that, the
 * table gives half of it, and the convolution that doubles it overflows as any other would. */
static double headroom(const wn_value *result) {
    return wn_bounds_peak(wn_bounds_of(result)) > WN_LARGEST_HALF ? 2 : 1;
}

static void add_product(const multiplier *self, const wn_node *node, double sign, products *all) {
    size_t first = all->logarithm_count;
    size_t left = add_logarithms(self, node->inputs[0], false, all->logarithms + first);
    size_t right = add_logarithms(self, node->inputs[1], node->op == WN_OP_Div,
                                  all->logarithms + first + left);
    all->logarithm_count += left + right;
    for (size_t i = 0; i < left * right; i++, all->count++) {
        all->pairs[all->count][0] = first + i / right;
        all->pairs[all->count][1] = first + left + i % right;
        all->signs[all->count] = i / right == i % right ? sign : -sign;
    }
}

/* Their sizes, each divided by `gain`. */
static wn_value *lanes_of(const multiplier *self, const products *all, double gain) {
    double ones[MOST_LANES * MOST_LANES] = {0};
    for (size_t i = 0; i < 2 * all->count; i++)
        ones[i / 2 * all->logarithm_count + all->pairs[i / 2][i % 2]] = 1;
    wn_value *sums =
        wn_emit_mix(self->graph, self->lane, (wn_operands){all->logarithms, all->logarithm_count},
                    all->count, ones, 0);
    return wn_emit_exp(self->graph, sums, 1 / gain);
}

static bool is_product(const multiplier *self, const wn_node *node) {
    return node && (node->op == WN_OP_Mul || node->op == WN_OP_Div) &&
           wn_is_float_activation(node->inputs[0]) && wn_is_float_activation(node->inputs[1]) &&
           wn_is_float_activation(node->outputs[0]) && !self->tabled[node->outputs[0]->id];
}

static bool is_sum(const multiplier *self, const wn_node *node) {
    return node && (node->op == WN_OP_Add || node->op == WN_OP_Sub) &&
           wn_is_float_activation(node->inputs[0]) && wn_is_float_activation(node->inputs[1]) &&
           wn_is_float_activation(node->outputs[0]) && !self->tabled[node->outputs[0]->id];
}

static bool joins_sum(const multiplier *self, const wn_value *value) {
    return is_product(self, value->producer) && value->uses == 1 && is_sum(self, value->consumer) &&
           wn_shape_equal(&value->shape, &value->consumer->outputs[0]->shape);
}

static bool needs_lanes(const multiplier *self, const wn_node *sum) {
    bool needs = false;
    for (size_t i = 0; i < 2; i++)
        needs |= joins_sum(self, sum->inputs[i]) ||
                 !wn_shape_equal(&sum->inputs[i]->shape, &sum->outputs[0]->shape);
    return needs;
}

/* Of one product, or of a sum's two terms. */
static wn_value *total(const multiplier *self, wn_node *node) {
    bool sums = is_sum(self, node);
    products all = {0};
    wn_value *sources[2];
    double weights[MOST_LANES], gain = 1;
    size_t count = 0;
    for (size_t i = 0; i <= sums; i++) {
        wn_value *term = sums ? node->inputs[i] : node->outputs[0];
        double sign = i && node->op == WN_OP_Sub ? -1 : 1;
        if (sums && !joins_sum(self, term)) {
            sources[count] = as_lane(self, term);
            weights[count++] = sign;
            continue;
        }
        if (sums)
            wn_node_absorb(self->graph, node, term->producer);
        gain = fmax(gain, headroom(term));
        add_product(self, term->producer, sign, &all);
    }
    for (size_t i = 0; i < all.count; i++)
        weights[count + i] = gain * all.signs[i];
    if (all.count)
        sources[count++] = lanes_of(self, &all, gain);
    if (count == 1 && all.count == 1 && gain == 1)
        return sources[0];
    return wn_emit_mix(self->graph, self->lane, (wn_operands){sources, count}, 1, weights, 0);
}

static double reciprocal(double x, const void *dividend) {
    return *(const double *)dividend / x;
}

/* Exp and 1/x are too steep for the check of a model's own tables, but are good to a product's
 * precision. */
static wn_value *steep_function(const multiplier *self, const wn_node *node) {
    bool divides = node->op == WN_OP_Div;
    wn_value *x = as_lane(self, node->inputs[divides]);
    double half = 0.5 * (divides ? wn_real_at(node->inputs[0], 0) : 1);
    wn_value *y = node->op == WN_OP_Exp ? wn_emit_exp(self->graph, x, half)
                                        : wn_emit_curve(self->graph, x, reciprocal, &half);
    return wn_emit_mix(self->graph, self->lane, WN_IN(y), 1, (const double[]){2}, 0);
}

static bool is_steep(const multiplier *self, const wn_node *node) {
    bool divides = node->op == WN_OP_Div && node->inputs[0]->data && wn_is_uniform(node->inputs[0]);
    return (divides || node->op == WN_OP_Exp || node->op == WN_OP_Reciprocal) &&
           wn_is_float_activation(node->inputs[divides]) &&
           wn_is_float_activation(node->outputs[0]) && !self->tabled[node->outputs[0]->id];
}

static void rewrite(multiplier *self, wn_node *node) {
    wn_value *y = node->outputs[0];
    self->shape = y->shape;
    self->lane = wn_lane_for(&y->shape);
    wn_graph_edit_at(self->graph, node);
    wn_value *result = is_steep(self, node) ? steep_function(self, node) : total(self, node);
    wn_graph_replace(self->graph, y, wn_reshaped(self->graph, result, y->shape));
}

static wn_status find_tabled(wn_arena *arena, const wn_graph *graph, bool **out_tabled) {
    wn_tables tables;
    bool *strays; /* by the id of a table's root */
    WN_NEW(arena, strays, graph->value_count);
    WN_NEW(arena, *out_tabled, graph->value_count);
    WN_TRY(wn_tables_find(arena, graph, &tables));
    WN_TRY(wn_tables_fill(arena, graph, &tables));
    for (size_t id = 0; id < graph->value_count; id++)
        if (tables.contents[id] && !tables.contents[id]->faithful)
            strays[tables.roots[id]->id] = true;
    for (size_t id = 0; id < graph->value_count; id++)
        (*out_tabled)[id] = tables.roots[id] && !strays[tables.roots[id]->id];
    return WN_OK;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    multiplier self = {graph};
    WN_TRY(find_tabled(&scratch, graph, &self.tabled));
    /* Backwards, so that the bounds of an operand are still to be read from its own nodes. */
    for (wn_node *node = graph->last, *previous; node && !graph->failure; node = previous) {
        previous = node->previous;
        if (is_product(&self, node) ? !joins_sum(&self, node->outputs[0])
            : is_sum(&self, node)   ? needs_lanes(&self, node)
                                    : is_steep(&self, node))
            rewrite(&self, node);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_multiply = {"multiply", .apply_to_all = apply};
