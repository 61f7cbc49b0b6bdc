#include "compiler/quantise/widths.h"

#include "compiler/npu/cost.h"

/* A node that the NPU does, by the groups that it reads and writes. */
typedef struct {
    size_t input, output;
    double cycles[WN_WIDTHS][WN_WIDTHS];
} operation;

typedef struct {
    operation *operations;
    size_t operation_count, group_count;
    bool *wide;
    double *extra; /* by group: the cycles that widening it would add */
} estimate;

/* A product's operands may differ in size, and each has the cycles that its own width decides. */
static wn_status list_product(wn_arena *arena, const size_t *groups, const wn_target *target,
                              const wn_node *node, estimate *self) {
    for (size_t i = 0; i < 2; i++) {
        operation factor = {groups[node->inputs[i]->id], groups[node->outputs[0]->id]};
        for (size_t in = 0; in < WN_WIDTHS; in++)
            for (size_t out = 0; out < WN_WIDTHS; out++)
                factor.cycles[in][out] = wn_npu_factor_cycles(target, node, i, in + 1, out + 1);
        WN_APPEND(arena, self->operations, self->operation_count, factor);
    }
    return WN_OK;
}

/* A table's last node stands for it all, and a node with several inputs is shared among them. */
static wn_status list_node(wn_arena *arena, const wn_integer_placement *placement,
                           const wn_target *target, const wn_node *node, estimate *self) {
    const size_t *groups = placement->groups;
    size_t id = node->outputs[0]->id, first = self->operation_count;
    const wn_value *root = placement->tables.roots[id];
    if (!root && node->op == WN_OP_Mul && !node->inputs[0]->data && !node->inputs[1]->data)
        return list_product(arena, groups, target, node, self);
    for (size_t i = 0; i < (root ? 1 : node->input_count); i++) {
        const wn_value *input = root ? root : node->inputs[i];
        if (input && groups[input->id] != WN_NO_GROUP)
            WN_APPEND(arena, self->operations, self->operation_count,
                      ((operation){groups[input->id], groups[id]}));
    }
    for (size_t i = first; i < self->operation_count; i++)
        for (size_t in = 0; in < WN_WIDTHS; in++)
            for (size_t out = 0; out < WN_WIDTHS; out++)
                self->operations[i].cycles[in][out] = wn_npu_cycles(target, node, in + 1, out + 1) /
                                                      (double)(self->operation_count - first);
    return WN_OK;
}

/* Returns the cycles as they stand. */
static double update(const estimate *self) {
    double total = 0;
    for (size_t group = 0; group < self->group_count; group++)
        self->extra[group] = 0;
    for (size_t i = 0; i < self->operation_count; i++) {
        const operation *op = &self->operations[i];
        bool in = self->wide[op->input], out = self->wide[op->output];
        double now = op->cycles[in][out];
        total += now;
        if (op->input == op->output) {
            self->extra[op->input] += op->cycles[WN_WIDE][WN_WIDE] - now;
        } else {
            self->extra[op->input] += op->cycles[WN_WIDE][out] - now;
            self->extra[op->output] += op->cycles[in][WN_WIDE] - now;
        }
    }
    return total;
}

static size_t most_worthwhile(const estimate *self, const double *noises) {
    size_t best = 0;
    double most = -1;
    for (size_t group = 0; group < self->group_count; group++) {
        double worth =
            self->extra[group] > 0 ? fmax(noises[group], 0) / self->extra[group] : INFINITY;
        if (!self->wide[group] && !(worth <= most)) {
            most = worth;
            best = group;
        }
    }
    return best;
}

static wn_status begin_estimate(wn_arena *arena, const wn_scheme *scheme, const wn_target *target,
                                estimate *self) {
    const wn_integer_placement *placement = &scheme->placement;
    *self = (estimate){.group_count = placement->group_count};
    for (const wn_node *node = scheme->graph->first; node; node = node->next)
        if (node->outputs[0] && placement->in_integers[node->outputs[0]->id] &&
            placement->groups[node->outputs[0]->id] != WN_NO_GROUP)
            WN_TRY(list_node(arena, placement, target, node, self));
    WN_NEW(arena, self->wide, self->group_count);
    WN_NEW(arena, self->extra, self->group_count);
    return WN_OK;
}

wn_status wn_narrow_cycles(const wn_scheme *scheme, const wn_target *target, double *out_cycles) {
    WN_SCRATCH(scratch);
    estimate self;
    WN_TRY(begin_estimate(&scratch, scheme, target, &self));
    *out_cycles = update(&self);
    return WN_OK;
}

wn_status wn_widening_plan(wn_arena *arena, const wn_scheme *scheme, const wn_target *target,
                           const double *noises, wn_widening *out_widening) {
    WN_SCRATCH(scratch);
    estimate self;
    wn_widening plan = {0};
    WN_TRY(begin_estimate(&scratch, scheme, target, &self));
    WN_NEW(arena, plan.steps, self.group_count);
    WN_NEW(arena, plan.cycles, self.group_count + 1);
    plan.cycles[0] = update(&self);
    for (size_t i = 0; i < self.group_count; i++) {
        size_t group = most_worthwhile(&self, noises);
        plan.count += !plan.count || self.extra[group] > 0;
        plan.steps[group] = plan.count;
        self.wide[group] = true;
        plan.cycles[plan.count] = update(&self);
    }
    *out_widening = plan;
    return WN_OK;
}
