/* The NN and TP engines cannot multiply two floats, but they can add their logarithms: tables, a
 * convolution, a table. The positive and the negative part of an operand each have a logarithm, so
 * a product has one lane, two or four, and a last convolution sums them with their signs. That also
 * does the Add or Sub that reads the product.
 *
 * It is right over all of FP16's range, and best for results of the typical size. A difference of
 * squares would take fewer tables, but only operands of one size that is known beforehand. */
#include <math.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/bounds.h"
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/squares.h"
#include "compiler/passes/table.h"
#include "compiler/sizes.h"
#include "session/gate.h"

enum { MOST_LANES = 8 }; /* of two products */

#define LEAST_GAIN 0x1p-8

/* The first makes any dividend overflow but zero: for a divisor of zero, and for one that has
 * overflowed itself. The second is for a divisor of the other sign. */
#define LOG_OF_INFINITY 52.0
#define LOG_OF_NOTHING (-24.0)

typedef struct {
    wn_graph *graph;
    bool *spared;         /* by the id of a node's output */
    wn_shape shape, lane; /* of the result */
} multiplier;

/* The products of one result. They share their convolutions and their last table. */
typedef struct {
    wn_value *logarithms[MOST_LANES];
    unsigned factors[MOST_LANES]; /* for each lane, a bit for each logarithm that it adds */
    double signs[MOST_LANES];
    size_t logarithm_count, count;
    double coefficient, typical, peak; /* the last two are sizes of a product */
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
    if ((x == 0 && *(const double *)sign > 0) || x >= WN_OVERFLOWN)
        return LOG_OF_INFINITY;
    return x > 0 ? -log(x) : LOG_OF_NOTHING;
}

static const wn_node *sigmoid_behind(const wn_value *x) {
    while (x->producer && wn_is_reshape(x->producer))
        x = x->producer->inputs[0];
    bool is_one = x->producer && x->producer->op == WN_OP_Sigmoid &&
                  wn_is_float_activation(x->producer->inputs[0]);
    return is_one ? x->producer : NULL;
}

/* Sets the lanes of an operand, and returns their number. One that is broadcast is looked up while
 * it is small. */
static size_t take_logarithms(const multiplier *self, wn_value *x, bool divides, wn_value **lanes) {
    wn_graph *graph = self->graph;
    const wn_node *sigmoid = divides ? NULL : sigmoid_behind(x);
    size_t count = sigmoid || wn_bounds_of(x).low >= 0 ? 1 : 2;
    bool is_small = wn_shape_count(&x->shape) < wn_shape_count(&self->shape);
    wn_value *root =
        wn_reshaped(graph, sigmoid ? sigmoid->inputs[0] : x, is_small ? x->shape : self->lane);
    wn_curve *curve = sigmoid ? log_sigmoid : divides ? log_reciprocal : wn_scaled_log;
    for (size_t i = 0; i < count; i++) {
        double sign = i ? -1 : 1;
        lanes[i] = wn_emit_logarithm(graph, root, curve, &sign);
        if (sigmoid && lanes[i])
            wn_node_absorb(graph, lanes[i]->producer, sigmoid);
        lanes[i] = is_small ? as_lane(self, lanes[i]) : lanes[i];
    }
    return count;
}

/* Each lane from `first` on becomes one for each sign that the factor may have. */
static void add_factor(const multiplier *self, const wn_node *node, size_t input, size_t first,
                       products *all) {
    wn_value *x = node->inputs[input], **lanes = all->logarithms + all->logarithm_count;
    size_t count = 1, before = all->count;
    if (x->data) {
        all->coefficient *= wn_real_at(x, 0);
        return;
    }
    if (node->op == WN_OP_Exp)
        lanes[0] = as_lane(self, x);
    else
        count = take_logarithms(
            self, x, node->op == WN_OP_Reciprocal || (node->op == WN_OP_Div && input), lanes);
    for (size_t i = first; i < before; i++) {
        if (count > 1) {
            all->factors[all->count] = all->factors[i] | 2u << all->logarithm_count;
            all->signs[all->count++] = -all->signs[i];
        }
        all->factors[i] |= 1u << all->logarithm_count;
    }
    all->logarithm_count += count;
}

static void add_product(const multiplier *self, const wn_node *node, double sign, products *all) {
    size_t first = all->count++;
    all->signs[first] = sign;
    all->typical = fmax(all->typical, wn_typical_size(self->graph, node));
    all->peak = fmax(all->peak, wn_bounds_peak(wn_bounds_of(node->outputs[0])));
    for (size_t i = 0; i < node->input_count; i++)
        add_factor(self, node, i, first, all);
}

/* A table's points lie closest around 0, so these are of a lane's ratio to the typical size. */
static wn_value *sum_logarithms(const multiplier *self, const products *all) {
    double ones[MOST_LANES * MOST_LANES];
    for (size_t i = 0; i < all->count * all->logarithm_count; i++)
        ones[i] = all->factors[i / all->logarithm_count] >> i % all->logarithm_count & 1;
    return wn_emit_mix(self->graph, self->lane,
                       (wn_operands){all->logarithms, all->logarithm_count}, all->count, ones,
                       log(fabs(all->coefficient) / all->typical));
}

/* A table for the part of a lane's size that lies between two bounds, over a gain which the last
 * convolution makes good. */
typedef struct {
    double typical, low, high, gain;
} band;

static double size_in_band(double logarithm, const void *context) {
    const band *self = context;
    return fmax(fmin(self->typical * exp(logarithm), self->high) - self->low, 0) / self->gain;
}

/* A table stops at FP16's largest number without a word. So where a product may pass that, the
 * table gives half, and the convolution overflows as any other would. Otherwise lanes are enlarged,
 * so that FP16 keeps faint ones. Two products may all but cancel, as in an LSTM's cell, and get
 * both. */
static size_t plan_bands(const products *all, bool are_two, band *bands) {
    double gain = fmin(fmax(exp2(ceil(log2(2 * all->peak / WN_LARGEST_HALF))), LEAST_GAIN), 2);
    bands[0] = (band){all->typical, 0, INFINITY, gain};
    if (!are_two || gain == LEAST_GAIN)
        return 1;
    bands[0].low = LEAST_GAIN * WN_LARGEST_HALF / 2;
    bands[1] = (band){all->typical, 0, bands[0].low, LEAST_GAIN};
    return 2;
}

static bool has_float_result(const multiplier *self, const wn_node *node) {
    return wn_is_float_activation(node->outputs[0]) && !self->spared[node->outputs[0]->id];
}

static bool has_two_floats(const multiplier *self, const wn_node *node, wn_op one, wn_op other) {
    return node && (node->op == one || node->op == other) && has_float_result(self, node) &&
           wn_is_float_activation(node->inputs[0]) && wn_is_float_activation(node->inputs[1]);
}

static bool is_product(const multiplier *self, const wn_node *node) {
    return has_two_floats(self, node, WN_OP_Mul, WN_OP_Div);
}

static bool is_sum(const multiplier *self, const wn_node *node) {
    return has_two_floats(self, node, WN_OP_Add, WN_OP_Sub);
}

/* Exp and 1/x are too steep for a table of their own. They are products of one factor. */
static bool is_steep(const multiplier *self, const wn_node *node) {
    const wn_value *first = wn_node_input(node, 0);
    bool divides = node->op == WN_OP_Div && first->data && wn_is_uniform(first) &&
                   isnormal(wn_real_at(first, 0));
    return (divides || node->op == WN_OP_Exp || node->op == WN_OP_Reciprocal) &&
           has_float_result(self, node) && wn_is_float_activation(node->inputs[divides]);
}

static bool joins_sum(const multiplier *self, const wn_value *value) {
    return is_product(self, value->producer) && value->uses == 1 && is_sum(self, value->consumer) &&
           wn_shape_equal(&value->shape, &value->consumer->outputs[0]->shape);
}

/* Of one product, or of a sum's two terms. */
static wn_value *total(const multiplier *self, wn_node *node) {
    bool sums = is_sum(self, node);
    products all = {.coefficient = 1};
    wn_value *sources[2];
    double weights[2 * MOST_LANES];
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
        add_product(self, term->producer, sign, &all);
    }
    band bands[2];
    wn_value *logarithms = sum_logarithms(self, &all);
    size_t band_count = plan_bands(&all, sums && !count, bands), lanes = count;
    for (const band *part = bands; part < bands + band_count; part++) {
        sources[count++] = wn_emit_curve(self->graph, logarithms, size_in_band, part);
        for (size_t i = 0; i < all.count; i++)
            weights[lanes++] = copysign(part->gain, all.coefficient) * all.signs[i];
    }
    return wn_emit_mix(self->graph, self->lane, (wn_operands){sources, count}, 1, weights, 0);
}

static bool fits(const multiplier *self, const wn_node *node) {
    if (is_sum(self, node))
        return joins_sum(self, node->inputs[0]) || joins_sum(self, node->inputs[1]);
    return is_product(self, node) ? !joins_sum(self, node->outputs[0]) : is_steep(self, node);
}

/* A function of one value is left to its table. A division by squares that FP16 would lose is left
 * to the CPU. */
static wn_status find_spared(wn_arena *arena, const wn_graph *graph, bool **out_spared) {
    wn_tables tables;
    bool *strays; /* by the id of a table's root */
    WN_NEW(arena, strays, graph->value_count);
    WN_TRY(wn_find_delicate_squares(arena, graph, out_spared));
    WN_TRY(wn_tables_find(arena, graph, &tables));
    WN_TRY(wn_tables_fill(arena, graph, &tables));
    for (size_t id = 0; id < graph->value_count; id++)
        if (tables.contents[id] && !tables.contents[id]->faithful)
            strays[tables.roots[id]->id] = true;
    for (size_t id = 0; id < graph->value_count; id++)
        (*out_spared)[id] |= tables.roots[id] && !strays[tables.roots[id]->id];
    return WN_OK;
}

/* Backwards, so that an operand's bounds are read from the model's own nodes. */
static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    multiplier self = {graph};
    WN_TRY(find_spared(&scratch, graph, &self.spared));
    for (wn_node *node = graph->last, *previous; node && !graph->failure; node = previous) {
        previous = node->previous;
        if (!fits(&self, node))
            continue;
        wn_value *y = node->outputs[0];
        self.shape = y->shape;
        self.lane = wn_lane_for(&y->shape);
        wn_graph_edit_at(graph, node);
        wn_graph_replace(graph, y, wn_reshaped(graph, total(&self, node), y->shape));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_multiply = {"multiply", .apply_to_all = apply};
