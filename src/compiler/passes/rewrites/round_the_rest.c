/* Quantisation-aware training rounds what a layer reads, and often nothing else: not a residual sum
 * or its terms, not what an activation gets, not the last layer's result. A chip that has no floats
 * gets those values as int16, and weights that are not rounded too.
 *
 * Their ranges are those that the weights prove, so no saturation changes a result. Such a range is
 * wide. A value stays float where its steps would be much coarser than the model's own rounding has
 * left it.
 *
 * mixes: whether the chip's convolutions can read one width and write the other. */
#include <math.h>

#include "compiler/passes/conversions.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/table.h"

enum { MOST_GRAINS_A_STEP = 2, BYTE_STEPS = 255 };

/* What no reader of a float result tells apart. */
#define FLOAT_STEP 0x1p-20

typedef struct {
    wn_range range;
    double grain; /* the step of a rounding that is as noisy as those that lead to the value */
} estimate;

static const estimate unknown = {{-INFINITY, INFINITY}};

/* The arrays go by the ids of the values that the graph came with. */
typedef struct {
    wn_graph *graph;
    bool mixes;
    wn_tables tables;
    wn_storage *roundings;
    estimate *estimates;
    bool *is_rounded; /* by the model or here, or it is moved from such a value */
} survey;

static double size_of(wn_range range) {
    return fmax(-range.low, range.high);
}

static bool is_known(estimate e) {
    return isfinite(e.range.low) && isfinite(e.range.high);
}

static estimate estimate_of(const survey *s, wn_value *value) {
    const wn_value *constant = wn_constant_form(value);
    if (!constant)
        return s->estimates[value->id];
    wn_range all = {INFINITY, -INFINITY};
    for (size_t i = 0, count = wn_shape_count(&constant->shape); i < count; i++)
        wn_range_widen(&all, (wn_range){wn_real_at(constant, i), wn_real_at(constant, i)});
    return (estimate){all};
}

static estimate with_zero(estimate e) {
    wn_range_widen(&e.range, (wn_range){0, 0});
    return e;
}

static estimate sum_of(estimate a, estimate b) {
    return (estimate){{a.range.low + b.range.low, a.range.high + b.range.high},
                      hypot(a.grain, b.grain)};
}

static estimate product_of(estimate a, estimate b) {
    wn_range range = {INFINITY, -INFINITY};
    for (int i = 0; i < 4; i++) {
        double end = (i & 1 ? a.range.low : a.range.high) * (i & 2 ? b.range.low : b.range.high);
        wn_range_widen(&range, (wn_range){end, end});
    }
    return (estimate){range, fmax(a.grain * size_of(b.range), b.grain * size_of(a.range))};
}

static estimate times(estimate e, double factor) {
    return product_of(e, (estimate){{factor, factor}});
}

/* The finer grain counts, as both parts will share a scale. */
static estimate either(estimate a, estimate b) {
    wn_range_widen(&a.range, b.range);
    a.grain = a.grain > 0 && b.grain > 0 ? fmin(a.grain, b.grain) : a.grain + b.grain;
    return a;
}

static estimate of_layer(const survey *s, const wn_node *node, const wn_node *view) {
    const wn_value *weights = view->inputs[1];
    estimate x = with_zero(estimate_of(s, node->inputs[0])), y = {0};
    size_t channels = (size_t)node->outputs[0]->shape.dims[wn_channel_axis(node)];
    wn_range *sums = wn_graph_alloc(s->graph, channels, sizeof *sums);
    if (!sums || !channels)
        return unknown;
    for (size_t i = 0, count = wn_shape_count(&weights->shape); i < count; i++) {
        double weight = wn_real_at(weights, i);
        wn_range *sum = &sums[wn_weight_channel(view, i)];
        sum->low += weight * (weight < 0 ? x.range.high : x.range.low);
        sum->high += weight * (weight < 0 ? x.range.low : x.range.high);
        y.grain += weight * weight;
    }
    for (size_t c = 0; c < channels; c++)
        wn_range_widen(&y.range, sums[c]);
    y.grain = x.grain * sqrt(y.grain / (double)channels);
    y = times(y, wn_node_float(node, "alpha", 1));
    wn_value *bias = wn_node_input(node, 2);
    return bias ? sum_of(y, times(estimate_of(s, bias), wn_node_float(node, "beta", 1))) : y;
}

static estimate of_batch_norm(const survey *s, const wn_node *node) {
    estimate x = estimate_of(s, node->inputs[0]), y = {0};
    const wn_value *terms[4];
    for (size_t i = 0; i < WN_COUNT(terms); i++)
        if (!(terms[i] = wn_constant_form(node->inputs[1 + i])))
            return unknown;
    for (size_t c = 0; c < wn_shape_count(&terms[0]->shape); c++) {
        double gain = wn_real_at(terms[0], c) /
                      sqrt(wn_real_at(terms[3], c) + wn_node_float(node, "epsilon", 1e-5f));
        double shift = wn_real_at(terms[1], c) - gain * wn_real_at(terms[2], c);
        estimate own = sum_of(times(x, gain), (estimate){{shift, shift}});
        wn_range_widen(&y.range, own.range);
        y.grain = fmax(y.grain, own.grain);
    }
    return y;
}

/* A function of one value, from its table: the points in the root's range, and one to each side. */
static estimate of_table(const survey *s, const wn_value *value) {
    const wn_table *table = s->tables.contents[value->id];
    estimate x = s->estimates[s->tables.roots[value->id]->id], y = {0};
    if (!table || !table->faithful || !(size_of(x.range) <= table->points[WN_TABLE_ENTRIES - 1]))
        return unknown;
    for (int i = 0; i < WN_TABLE_ENTRIES; i++)
        if (table->points[WN_MIN(i + 1, WN_TABLE_ENTRIES - 1)] >= x.range.low &&
            table->points[WN_MAX(i - 1, 0)] <= x.range.high)
            wn_range_widen(&y.range, (wn_range){table->values[i], table->values[i]});
    double size = size_of(y.range);
    y.grain = fmax(x.grain * size / size_of(x.range), fmin(x.grain, size / BYTE_STEPS));
    return y;
}

static estimate combined(const survey *s, const wn_node *node, estimate (*by)(estimate, estimate)) {
    estimate all = estimate_of(s, node->inputs[0]);
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i])
            all = by(all, estimate_of(s, node->inputs[i]));
    return all;
}

static estimate of_quotient(const survey *s, const wn_node *node) {
    wn_range below = estimate_of(s, node->inputs[1]).range;
    if (!wn_constant_form(node->inputs[1]) || below.low * below.high <= 0)
        return unknown;
    return product_of(estimate_of(s, node->inputs[0]), (estimate){{1 / below.high, 1 / below.low}});
}

/* Unknown for an operator that is not to work in integers. */
static estimate of_result(const survey *s, const wn_node *node) {
    wn_value *operands[3];
    wn_node view = wn_layer_view(node, operands);
    if (view.inputs)
        return of_layer(s, node, &view);
    estimate x = estimate_of(s, node->inputs[0]);
    switch (node->op) {
    case WN_OP_BatchNormalization: return of_batch_norm(s, node);
    case WN_OP_Add:
    case WN_OP_Sum: return combined(s, node, sum_of);
    case WN_OP_Sub: return sum_of(x, times(estimate_of(s, node->inputs[1]), -1));
    case WN_OP_Mul: return combined(s, node, product_of);
    case WN_OP_Div: return of_quotient(s, node);
    case WN_OP_PRelu: return either(x, combined(s, node, product_of));
    case WN_OP_Relu: return (estimate){{0, fmax(x.range.high, 0)}, x.grain};
    case WN_OP_Min:
    case WN_OP_Max:
    case WN_OP_Concat: return combined(s, node, either);
    case WN_OP_Pad:
        return wn_selects(node) ? with_zero(x) : either(x, estimate_of(s, node->inputs[2]));
    case WN_OP_Resize: return wn_selects(node) ? x : either(times(x, 2), times(x, -2));
    case WN_OP_AveragePool:
    case WN_OP_GlobalAveragePool:
    case WN_OP_ReduceMean:
    case WN_OP_ReduceMax: return with_zero(x);
    default: return wn_selects(node) ? x : unknown;
    }
}

static bool is_variable(wn_value *value) {
    return wn_is_activation(value) && !wn_constant_form(value);
}

static bool reads_known(const survey *s, const wn_node *node) {
    bool any = false;
    for (size_t i = 0; i < node->input_count; i++)
        if (is_variable(node->inputs[i])) {
            if (!is_known(s->estimates[node->inputs[i]->id]))
                return false;
            any = true;
        }
    return any;
}

static double stored_at(const wn_table *table, const wn_value *leaf, int point) {
    double low, high, step = leaf->quant.count ? leaf->quant.scales[0] : FLOAT_STEP;
    wn_real_range(leaf, &low, &high);
    return rint(fmax(low, fmin(table->values[point], high)) / step);
}

/* The point from which a table gives the same as at that end. */
static double plateau(const wn_table *table, const wn_value *leaf, int end) {
    int point = end, inwards = end ? -1 : 1;
    while (point != WN_TABLE_ENTRIES / 2 &&
           stored_at(table, leaf, point + inwards) == stored_at(table, leaf, end))
        point += inwards;
    return table->points[point];
}

/* A value that only tables read needs no range where they have all levelled off. */
static void narrow(const survey *s, const wn_value *root) {
    wn_range live = {0, 0}, *range = &s->estimates[root->id].range;
    if (s->tables.leaves[root->id] || !is_known(s->estimates[root->id]))
        return;
    for (size_t id = 0; id < s->graph->value_count; id++) {
        const wn_table *table = s->tables.roots[id] == root ? s->tables.contents[id] : NULL;
        const wn_value *leaf = s->graph->values[id];
        if (table)
            wn_range_widen(&live, (wn_range){plateau(table, leaf, 0),
                                             plateau(table, leaf, WN_TABLE_ENTRIES - 1)});
    }
    *range = (wn_range){fmax(fmin(range->low, 0), live.low), fmin(fmax(range->high, 0), live.high)};
}

static void estimate_values(const survey *s) {
    const wn_graph *graph = s->graph;
    for (size_t id = 0; id < graph->value_count; id++) {
        const wn_value *stored = wn_quantised_form(graph->values[id]);
        estimate *e = &s->estimates[id];
        *e = unknown;
        if (!(s->is_rounded[id] = stored && stored->quant.count == 1))
            continue;
        wn_real_range(stored, &e->range.low, &e->range.high);
        e->grain = (e->range.high - e->range.low) / BYTE_STEPS; /* 16 bits may lose as much */
    }
    for (const wn_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->output_count; i++) {
            const wn_value *y = node->outputs[i];
            if (!wn_is_activation(y) || s->is_rounded[y->id])
                continue;
            if (s->tables.roots[y->id]) {
                s->estimates[y->id] = of_table(s, y);
            } else if (reads_known(s, node)) {
                s->estimates[y->id] = of_result(s, node);
                narrow(s, y);
            }
        }
}

static wn_scale scale_for(const survey *s, const wn_value *value) {
    wn_range range = s->estimates[value->id].range;
    return wn_scale_for_range(WAVENN_I16, range.low, range.high, true);
}

static bool can_round(const survey *s, const wn_value *value) {
    estimate e = s->estimates[value->id];
    return s->roundings[value->id].quant.count ||
           (is_known(e) && scale_for(s, value).scale <= MOST_GRAINS_A_STEP * e.grain);
}

/* The value keeps its place in the side tables, as the result of the second conversion. */
static void round_value(const survey *s, wn_value *value) {
    wn_graph *graph = s->graph;
    wn_node *producer = value->producer;
    size_t index = 0;
    while (producer->outputs[index] != value)
        index++;
    wn_storage storage = s->roundings[value->id];
    if (!storage.quant.count)
        storage = wn_storage_create(graph, WAVENN_I16, scale_for(s, value).scale, 0);
    wn_value *rounded = wn_store_output_as(graph, producer, index, storage);
    if (rounded && wn_store_output_as(graph, producer, index, wn_storage_of(value)))
        s->is_rounded[value->id] = true;
}

static void round_weights(wn_graph *graph, wn_node *node, const wn_node *view) {
    wn_rounded_weights rounded = {0};
    if (!wn_graph_note(graph, wn_at_node(wn_round_to_nearest(&graph->arena, view, WAVENN_I16, false,
                                                             INFINITY, NULL, &rounded),
                                         node)))
        return;
    wn_value *weights = wn_graph_value(graph, NULL, WAVENN_I16, view->inputs[1]->shape);
    if (!weights)
        return;
    weights->data = rounded.data;
    weights->quant = rounded.storage.quant;
    wn_graph_edit_at(graph, node);
    wn_node_set_input(graph, node, 1,
                      wn_emit_conversion(graph, weights, wn_storage_of(node->inputs[1])));
}

/* The table of a value that the model rounds stays float, unless a reader needs it. Results that
 * are only joined at the end, such as boxes and scores, keep their own scales. */
static bool wants_integers(const survey *s, const wn_node *node) {
    const wn_value *y = node->outputs[0];
    if (node->op == WN_OP_Concat && wn_graph_is_output(s->graph, y))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (is_variable(node->inputs[i]) && !s->is_rounded[node->inputs[i]->id] &&
            !(s->tables.roots[node->inputs[i]->id] && can_round(s, node->inputs[i])))
            return false;
    return is_known(s->estimates[y->id]) && can_round(s, y);
}

/* For a layer with an int16 result: they keep what one scale would lose, or cost nothing. */
static bool wants_wide_weights(const survey *s, const wn_node *view) {
    return !s->mixes || wn_scales_are_uneven(&view->inputs[1]->quant);
}

static void visit(const survey *s, wn_node *node) {
    wn_value *y = node->outputs[0], *operands[3];
    if (!wn_is_activation(y) || s->is_rounded[y->id] || !is_variable(y))
        return;
    bool keeps_scale = wn_selects(node) || node->op == WN_OP_Relu;
    if (keeps_scale && s->is_rounded[node->inputs[0]->id]) {
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                s->is_rounded[node->outputs[i]->id] = true;
        return;
    }
    const wn_value *root = s->tables.roots[y->id];
    if (root && !root->quant.count && s->is_rounded[root->id] && s->tables.leaves[y->id] &&
        can_round(s, y))
        round_value(s, y);
    if (root || !wants_integers(s, node))
        return;
    for (size_t i = 0; i < node->input_count; i++)
        if (is_variable(node->inputs[i]) && !s->is_rounded[node->inputs[i]->id])
            round_value(s, node->inputs[i]);
    wn_node view = wn_layer_view(node, operands);
    bool widens = !keeps_scale && !s->roundings[y->id].quant.count;
    if (view.inputs && (!wn_has_layer_scales(&view) || (widens && wants_wide_weights(s, &view))))
        round_weights(s->graph, node, &view);
    if (widens)
        round_value(s, y);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            s->is_rounded[node->outputs[i]->id] = true;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    survey s = {graph, parameters->option};
    WN_TRY(wn_tables_find(&scratch, graph, &s.tables));
    WN_TRY(wn_tables_fill(&scratch, graph, &s.tables));
    WN_TRY(wn_roundings_find(&scratch, graph, &s.roundings));
    WN_NEW(&scratch, s.estimates, graph->value_count);
    WN_NEW(&scratch, s.is_rounded, graph->value_count);
    estimate_values(&s);
    WN_EACH_NODE (node, graph)
        if (!graph->failure)
            visit(&s, node);
    return WN_OK;
}

const wn_rewrite wn_rewrite_round_the_rest = {"round_the_rest", .option_name = "mixes",
                                              .apply_to_all = apply};
