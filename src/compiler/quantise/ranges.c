#include "compiler/quantise/ranges.h"

#include "compiler/passes/scales.h"

/* A probability must be able to come this near to 0 and to 1. */
#define CERTAINTY (1.0 / 512)

static const wn_range everything = {-INFINITY, INFINITY};

/* From the point `start` towards zero: the last one up to which the function stays level. */
static double end_of_plateau(const wn_table *table, int start, int step, double tolerance) {
    int at = start;
    while (table->points[at] * (float)step < 0 &&
           fabsf(table->values[at + step] - table->values[start]) <= tolerance)
        at += step;
    return table->points[at];
}

/* The part of what was seen in which the function changes. An end that is not level stays open. */
static wn_range live_part(const wn_table *table, wn_range seen, double tolerance) {
    int first = 0, last = WN_TABLE_ENTRIES - 1;
    while (table->points[first + 1] < seen.low)
        first++;
    while (table->points[last - 1] > seen.high)
        last--;
    wn_range live = {end_of_plateau(table, first, 1, tolerance),
                     end_of_plateau(table, last, -1, tolerance)};
    return (wn_range){live.low == table->points[first] ? -INFINITY : live.low,
                      live.high == table->points[last] ? INFINITY : live.high};
}

/* It runs from 0 to 1, and is one half at zero. */
static bool gives_probabilities(const wn_table *table) {
    float first = table->values[0], last = table->values[WN_TABLE_ENTRIES - 1];
    return fminf(first, last) == 0 && fmaxf(first, last) == 1 &&
           table->values[WN_TABLE_ENTRIES / 2] == 0.5f;
}

typedef struct {
    const wn_tables *tables;
    const wn_observation *seen;
    const bool *is_result;
    double fineness;
    wn_demand *demands;
} inquiry;

/* A score that was never high in calibration must still be able to be. */
static void ask_of_root(const inquiry *self, const wn_value *leaf) {
    size_t root = self->tables->roots[leaf->id]->id;
    const wn_table *table = self->tables->contents[leaf->id];
    wn_range results = self->seen[leaf->id].histogram.range;
    wn_demand *demand = &self->demands[root];
    if (self->is_result[leaf->id] && gives_probabilities(table)) {
        wn_range_widen(&demand->needed, live_part(table, everything, CERTAINTY));
        wn_range_widen(&demand->heeded, live_part(table, everything, self->fineness));
        self->demands[leaf->id] = (wn_demand){{0, 1}, {0, 1}};
    } else {
        wn_range_widen(&demand->heeded, live_part(table, self->seen[root].histogram.range,
                                                  self->fineness * (results.high - results.low)));
    }
}

/* Scores that lie far below the top of their row, such as masked ones, all give nothing. */
static wn_range heeded_by_softmax(const inquiry *self, const wn_node *node) {
    const wn_shape *shape = &node->inputs[0]->shape;
    double length = (double)shape->dims[wn_node_int(node, "axis", shape->rank - 1)];
    double top = self->seen[node->outputs[0]->id].lowest_top;
    return (wn_range){fmin(2 * top + log(self->fineness / length), 0), INFINITY};
}

static wn_demand demand_of(const inquiry *self, const wn_node *node) {
    if (node->op == WN_OP_Softmax && node->outputs[0])
        return (wn_demand){heeded_by_softmax(self, node)};
    if (node->op != WN_OP_Concat && !wn_selects(node))
        return (wn_demand){everything};
    wn_demand all = {0};
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i]) {
            bool holds_places = !wn_is_activation(node->outputs[i]);
            wn_range_widen(&all.heeded,
                           holds_places ? everything : self->demands[node->outputs[i]->id].heeded);
            wn_range_widen(&all.needed, self->demands[node->outputs[i]->id].needed);
        }
    return all;
}

wn_status wn_demands_find(wn_arena *arena, const wn_graph *graph, const wn_tables *tables,
                          const wn_observation *seen, const bool *is_result, double fineness,
                          wn_demand **out_demands) {
    WN_NEW(arena, *out_demands, graph->value_count);
    inquiry self = {tables, seen, is_result, fineness, *out_demands};
    for (size_t i = 0; i < graph->output_count; i++)
        self.demands[graph->outputs[i]->id].heeded = everything;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        const wn_value *result = node->outputs[0];
        if (result && tables->roots[result->id]) {
            if (tables->leaves[result->id])
                ask_of_root(&self, result);
            /* A table may yet be cut, between integers and floats. */
            for (size_t i = 0; i < node->input_count; i++)
                if (node->inputs[i] && node->inputs[i] != tables->roots[result->id])
                    self.demands[node->inputs[i]->id].heeded = everything;
            continue;
        }
        wn_demand demand = demand_of(&self, node);
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i]) {
                wn_range_widen(&self.demands[node->inputs[i]->id].heeded, demand.heeded);
                wn_range_widen(&self.demands[node->inputs[i]->id].needed, demand.needed);
            }
    }
    return WN_OK;
}
