#include "compiler/quantise/sensitivity.h"

#include "compiler/passes/edit.h"

/* The graph runs once for each group and input, so the inputs are as many as this work allows. */
#define RANKING_WORK 1e12
enum { LEAST_RANKING_INPUTS = 4 };

/* A hundred groups with this much leave the outputs 30 dB. */
#define NEGLIGIBLE_NOISE 1e-5

static void round_value(wn_graph *graph, wn_value *value, wn_storage storage) {
    wn_graph_edit_at(graph, value->producer ? value->producer->next : graph->first);
    wn_value *rounded = wn_emit_conversion(graph, value, wn_storage_of(value));
    if (!rounded)
        return;
    wn_graph_redirect(value, rounded);
    for (size_t i = 0; i < graph->output_count; i++)
        if (graph->outputs[i] == value)
            wn_graph_set_output(graph, i, rounded);
    wn_store_output_as(graph, rounded->producer, 0, storage);
}

static void round_weights(wn_graph *graph, wn_node *node, const wn_layer_rounding *layer,
                          int width) {
    WN_SCRATCH(scratch);
    const wn_rounded_weights *weights = &layer->weights[width];
    const double *shifts = layer->bias_shifts[width];
    const wn_value *old = node->inputs[1], *bias = wn_node_input(node, 2);
    wn_value stored = {"", weights->storage.type, old->shape, weights->storage.quant};
    wn_node_set_input(graph, node, 1,
                      wn_constant_of_reals(graph, wn_storage_of(old), old->shape,
                                           wn_reals(&scratch, &stored, weights->data)));
    if (!shifts)
        return;
    wn_shape shape = WN_SHAPE(old->shape.dims[0]);
    double *sums = wn_scratch_reals(&scratch, graph, shape);
    for (size_t c = 0; sums && c < (size_t)shape.dims[0]; c++)
        sums[c] = shifts[c] + (bias ? wn_real_at(bias, c) : 0);
    wn_node_set_input(graph, node, 2, wn_constant_of_reals(graph, wn_storage_of(old), shape, sums));
}

static wn_status round_group(wn_arena *arena, const wn_scheme *scheme, size_t group, int width,
                             wn_graph **out_graph) {
    const wn_integer_placement *placement = &scheme->placement;
    WN_TRY(wn_graph_clone(arena, scheme->graph, out_graph));
    wn_graph *graph = *out_graph;
    wn_scale pair = scheme->scales[group][width];
    wn_storage storage =
        wn_storage_create(graph, wn_scheme_type(scheme, width), pair.scale, pair.zero_point);
    WN_EACH_NODE (node, graph)
        if (wn_layer_group(placement, node) == group)
            round_weights(graph, node, &scheme->layers[node->outputs[0]->id], width);
    for (size_t id = 0; id < scheme->graph->value_count && !graph->failure; id++)
        if (placement->groups[id] == group && !placement->is_shadowed[id])
            round_value(graph, graph->values[id], storage);
    return wn_graph_tidy(graph);
}

static wn_status measure(const wn_scheme *scheme, size_t group, int width, const wn_examples *few,
                         double *out_noise) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    wn_task_gate *gate;
    WN_TRY(round_group(&scratch, scheme, group, width, &graph));
    WN_TRY(wn_evaluate(&scratch, few, graph, 1, &gate));
    *out_noise = wn_task_gate_figures(gate).noise;
    return WN_OK;
}

static wn_status thin(wn_arena *arena, const wn_scheme *scheme, const wn_examples *examples,
                      wn_examples *out_few) {
    double runs = RANKING_WORK / (double)scheme->placement.group_count / wn_work_of(scheme->graph);
    return wn_examples_thin(arena, examples, fmax(runs, LEAST_RANKING_INPUTS), out_few);
}

wn_status wn_sensitivities(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                           const wn_examples *examples, const wavenn_reporter *reporter,
                           double **out_noises) {
    size_t groups = scheme->placement.group_count;
    wn_examples few;
    WN_TRY(thin(arena, scheme, examples, &few));
    WN_NEW(arena, *out_noises, groups);
    for (size_t group = 0; group < groups; group++) {
        wn_progress(reporter, "ranking layers", (double)group / (double)groups);
        WN_TRY(measure(scheme, group, wide[group], &few, &(*out_noises)[group]));
    }
    return WN_OK;
}

static wn_status refine_group(const wn_scheme *scheme, size_t group, const wn_examples *few,
                              double *noise) {
    wn_scale *scale = &scheme->scales[group][WN_NARROW], first = *scale, best = first;
    for (int method = 0; method < WN_RANGE_METHODS; method++) {
        double found;
        *scale = scheme->choices[group][method];
        if (scale->scale == first.scale || scale->scale == best.scale)
            continue;
        WN_TRY(measure(scheme, group, WN_NARROW, few, &found));
        if (found < *noise) {
            *noise = found;
            best = *scale;
        }
    }
    *scale = best;
    return WN_OK;
}

wn_status wn_refine_ranges(wn_arena *arena, wn_scheme *scheme, const wn_examples *examples,
                           const wavenn_reporter *reporter, double *noises) {
    size_t groups = scheme->placement.group_count;
    wn_examples few;
    WN_TRY(thin(arena, scheme, examples, &few));
    for (size_t group = 0; group < groups; group++) {
        wn_progress(reporter, "trying ranges", (double)group / (double)groups);
        if (noises[group] > NEGLIGIBLE_NOISE)
            WN_TRY(refine_group(scheme, group, &few, &noises[group]));
    }
    return wn_scheme_round_layers(arena, scheme);
}

const char *wn_group_place(wn_arena *arena, const wn_scheme *scheme, size_t group) {
    const wn_integer_placement *placement = &scheme->placement;
    const char *writer = NULL, *reader = NULL;
    for (const wn_node *node = scheme->graph->first; node; node = node->next) {
        const char *name = wn_node_source(scheme->graph, node).name;
        if (!writer && node->outputs[0] && placement->groups[node->outputs[0]->id] == group)
            writer = name;
        if (!reader && wn_layer_group(placement, node) == group)
            reader = name;
    }
    if (writer && reader)
        return wn_arena_printf(arena, "'%s' into '%s'", writer, reader);
    if (reader)
        return wn_arena_printf(arena, "the input of '%s'", reader);
    return writer ? wn_arena_printf(arena, "'%s'", writer) : "an input";
}
