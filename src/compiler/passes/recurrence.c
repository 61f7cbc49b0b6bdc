#include "compiler/passes/recurrence.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "graph/rules/compose.h"

enum { MOST_GATES = 4 };

static int64_t ways_of(const wn_node *node) {
    return node->inputs[WN_RNN_WEIGHTS]->shape.dims[0];
}

static size_t function_count(const wn_node *node) {
    return node->op == WN_OP_LSTM ? 3 : node->op == WN_OP_GRU ? 2 : 1;
}

/* WN_OP_COUNT for one that is no operator. */
static wn_op function_of(const wn_node *node, size_t index) {
    return wn_op_find(wn_node_attr(node, "activations", WN_ATTR_TEXTS)->texts[index]);
}

static int64_t steps_of(const wn_node *node) {
    return node->inputs[WN_RNN_X]->shape.dims[wn_node_int(node, "layout", 0)];
}

bool wn_recurrence_is_plain(const wn_node *node) {
    bool is_plain = wn_op_info(node->op)->family == WN_FAMILY_RECURRENT &&
                    wn_is_float_activation(node->inputs[WN_RNN_X]) &&
                    !wn_node_attr(node, "activation_alpha", WN_ATTR_FLOATS) &&
                    !wn_node_attr(node, "activation_beta", WN_ATTR_FLOATS);
    size_t functions = is_plain ? function_count(node) * (size_t)ways_of(node) : 0;
    for (size_t i = WN_RNN_WEIGHTS; is_plain && i < node->input_count; i++)
        is_plain =
            !node->inputs[i] || node->inputs[i]->data || i == WN_RNN_HIDDEN || i == WN_RNN_CELL;
    for (size_t i = 0; is_plain && i < functions; i++)
        is_plain = function_of(node, i) != WN_OP_COUNT &&
                   function_of(node, i) == function_of(node, i % function_count(node));
    const wn_value *lengths = is_plain ? wn_node_input(node, WN_RNN_LENGTHS) : NULL;
    return is_plain && (!lengths || (wn_is_uniform(lengths) &&
                                     wn_real_at(lengths, 0) == (double)steps_of(node)));
}

bool wn_recurrences_are_alike(const wn_node *a, const wn_node *b) {
    static const char *const flags[] = {"layout", "linear_before_reset", "input_forget"};
    const wn_value *x = a->inputs[WN_RNN_X], *other = b->inputs[WN_RNN_X];
    bool alike = a->op == b->op && x->type == other->type &&
                 x->shape.dims[0] == other->shape.dims[0] &&
                 x->shape.dims[1] == other->shape.dims[1] &&
                 wn_node_float(a, "clip", 0) == wn_node_float(b, "clip", 0);
    for (size_t i = 0; alike && i < WN_COUNT(flags); i++)
        alike = wn_node_int(a, flags[i], 0) == wn_node_int(b, flags[i], 0);
    for (size_t i = 0; alike && i < function_count(a); i++)
        alike = function_of(a, i) == function_of(b, i);
    return alike;
}

void wn_bank_add(wn_bank *bank, const wn_node *node) {
    for (int64_t way = 0; way < ways_of(node); way++) {
        bank->members[bank->count++] = (wn_bank_member){node, way, bank->features, bank->units};
        bank->features += node->inputs[WN_RNN_X]->shape.dims[2];
        bank->units += wn_node_int(node, "hidden_size", 0);
    }
}

/* What a convolution for a gate reads: the features, the hidden state, or both in that order. */
typedef enum { FEATURES = 1, STATE = 2, BOTH = 3 } source;

typedef struct {
    wn_value *weights, *bias;
} projection;

typedef struct {
    wn_graph *graph;
    const wn_bank *bank;
    const wn_node *node;                             /* for what all members share */
    projection projections[MOST_GATES][2][BOTH + 1]; /* by gate, negation and source, once made */
} stepper;

static void fill_block(const wn_bank_member *member, size_t operand, int64_t gate, double sign,
                       double *corner, int64_t stride, double *biases) {
    const wn_value *matrix = member->node->inputs[operand];
    const wn_value *bias = wn_node_input(member->node, WN_RNN_BIAS);
    int64_t units = wn_node_int(member->node, "hidden_size", 0);
    int64_t rows = matrix->shape.dims[1], depth = matrix->shape.dims[2];
    for (int64_t unit = 0; unit < units; unit++) {
        int64_t row = gate * units + unit, half = 2 * member->way + (operand == WN_RNN_RECURRENCE);
        for (int64_t k = 0; k < depth; k++)
            corner[unit * stride + k] =
                sign * wn_real_at(matrix, (size_t)((member->way * rows + row) * depth + k));
        biases[unit] += bias ? sign * wn_real_at(bias, (size_t)(half * rows + row)) : 0;
    }
}

static projection make_projection(const stepper *self, int64_t gate, double sign, source from) {
    WN_SCRATCH(scratch);
    const wn_bank *bank = self->bank;
    int64_t features = from & FEATURES ? bank->features : 0;
    int64_t depth = features + (from & STATE ? bank->units : 0);
    wn_shape shape = WN_SHAPE(bank->units, depth, 1);
    double *reals = wn_scratch_reals(&scratch, self->graph, shape);
    double *biases = wn_scratch_reals(&scratch, self->graph, WN_SHAPE(bank->units));
    for (size_t i = 0; reals && biases && i < bank->count; i++) {
        const wn_bank_member *member = &bank->members[i];
        double *rows = reals + member->first_unit * depth, *own = biases + member->first_unit;
        if (from & FEATURES)
            fill_block(member, WN_RNN_WEIGHTS, gate, sign, rows + member->first_feature, depth,
                       own);
        if (from & STATE)
            fill_block(member, WN_RNN_RECURRENCE, gate, sign, rows + features + member->first_unit,
                       depth, own);
    }
    const wn_value *x = self->node->inputs[WN_RNN_X];
    wn_value *weights = wn_weights_for(self->graph, x, shape, reals);
    return (projection){weights, wn_bias_for(self->graph, x, weights, bank->units, biases)};
}

static wn_value *project(stepper *self, int64_t gate, bool negated, source from, wn_value *x) {
    projection *made = &self->projections[gate][negated][from];
    if (!made->weights)
        *made = make_projection(self, gate, negated ? -1 : 1, from);
    return WN_EMIT(self->graph, WN_OP_Conv, WN_IN(x, made->weights, made->bias));
}

static wn_value *activate(const stepper *self, size_t function, wn_value *x) {
    double clip = wn_node_float(self->node, "clip", INFINITY);
    if (isfinite(clip))
        x = WN_EMIT(
            self->graph, WN_OP_Clip,
            WN_IN(x, wn_number_like(self->graph, x, -clip), wn_number_like(self->graph, x, clip)));
    return WN_EMIT(self->graph, function_of(self->node, function), WN_IN(x));
}

/* Adds what a peephole of an LSTM sees of the cell. */
static wn_value *peep(const stepper *self, int64_t gate, bool negated, wn_value *sum,
                      wn_value *cell) {
    const wn_bank *bank = self->bank;
    double *factors = NULL;
    for (size_t i = 0; i < bank->count; i++) {
        const wn_bank_member *member = &bank->members[i];
        const wn_value *holes = wn_node_input(member->node, WN_RNN_PEEPHOLES);
        int64_t units = wn_node_int(member->node, "hidden_size", 0);
        if (holes && !factors)
            factors = wn_zero_reals(self->graph, WN_SHAPE(bank->units));
        for (int64_t k = 0; holes && factors && k < units; k++)
            factors[member->first_unit + k] =
                (negated ? -1 : 1) *
                wn_real_at(holes, (size_t)((3 * member->way + gate) * units + k));
    }
    return factors ? wn_pair(self->graph, WN_OP_Add, sum,
                             wn_emit_affine(self->graph, cell, factors, NULL))
                   : sum;
}

/* `cell` is NULL but for an LSTM. One less a Sigmoid is the Sigmoid of the negated sum. */
static wn_value *open_gate(stepper *self, int64_t gate, bool complement, wn_value *both,
                           wn_value *cell) {
    bool negated = complement && function_of(self->node, 0) == WN_OP_Sigmoid;
    wn_value *sum = project(self, gate, negated, BOTH, both);
    wn_value *y = activate(self, 0, cell ? peep(self, gate, negated, sum, cell) : sum);
    return complement && !negated
               ? wn_pair(self->graph, WN_OP_Sub, wn_number_like(self->graph, y, 1), y)
               : y;
}

/* The state is carried over as it is, and only its change goes through a product. So a unit that
 * remembers for long does not take up that product's error at every step. */
static wn_value *step_gru(stepper *self, wn_value *x, wn_value *hidden) {
    enum { UPDATE, RESET, CANDIDATE };
    wn_graph *graph = self->graph;
    wn_value *both = wn_joined(graph, WN_IN(x, hidden), 1), *sum;
    wn_value *reset = open_gate(self, RESET, false, both, NULL);
    if (wn_node_int(self->node, "linear_before_reset", 0)) {
        sum = wn_pair(graph, WN_OP_Mul, reset, project(self, CANDIDATE, false, STATE, hidden));
        sum = wn_pair(graph, WN_OP_Add, sum, project(self, CANDIDATE, false, FEATURES, x));
    } else {
        wn_value *kept = wn_pair(graph, WN_OP_Mul, reset, hidden);
        sum = project(self, CANDIDATE, false, BOTH, wn_joined(graph, WN_IN(x, kept), 1));
    }
    wn_value *gap = wn_pair(graph, WN_OP_Sub, activate(self, 1, sum), hidden);
    wn_value *change = wn_pair(graph, WN_OP_Mul, open_gate(self, UPDATE, true, both, NULL), gap);
    return wn_pair(graph, WN_OP_Add, change, hidden);
}

static wn_value *step_lstm(stepper *self, wn_value *x, wn_value *hidden, wn_value **cell) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    wn_graph *graph = self->graph;
    wn_value *both = wn_joined(graph, WN_IN(x, hidden), 1);
    wn_value *take = open_gate(self, INPUT, false, both, *cell);
    wn_value *drop = wn_node_int(self->node, "input_forget", 0)
                         ? take
                         : open_gate(self, FORGET, true, both, *cell);
    wn_value *taken = wn_pair(graph, WN_OP_Mul, take,
                              activate(self, 1, project(self, CANDIDATE, false, BOTH, both)));
    wn_value *change = wn_pair(graph, WN_OP_Sub, taken, wn_pair(graph, WN_OP_Mul, drop, *cell));
    *cell = wn_pair(graph, WN_OP_Add, change, *cell);
    wn_value *shown = WN_EMIT(graph, function_of(self->node, 2), WN_IN(*cell));
    return wn_pair(graph, WN_OP_Mul, open_gate(self, OUTPUT, false, both, *cell), shown);
}

wn_value *wn_bank_run(wn_graph *graph, const wn_bank *bank, wn_value *x, wn_value **states) {
    stepper self = {graph, bank, bank->members[0].node};
    int64_t steps = steps_of(self.node);
    wn_value **results = wn_graph_alloc(graph, (size_t)steps, sizeof(wn_value *));
    for (int64_t t = 0; results && t < steps; t++) {
        wn_value *now = wn_part_of(graph, x, 1, t * bank->features, bank->features);
        if (self.node->op == WN_OP_LSTM)
            states[0] = step_lstm(&self, now, states[0], &states[1]);
        else if (self.node->op == WN_OP_GRU)
            states[0] = step_gru(&self, now, states[0]);
        else
            states[0] =
                open_gate(&self, 0, false, wn_joined(graph, WN_IN(now, states[0]), 1), NULL);
        results[t] = states[0];
    }
    return wn_joined(graph, (wn_operands){results, (size_t)steps}, 1);
}
