/* Layers with weights are quantised. So are the light operators between and after them that the NPU
 * can do, and the linear ones that lead to the first layers. */
#include "compiler/quantise/scheme.h"

#include <string.h>

#include "compiler/npu/table.h"
#include "compiler/passes/union_find.h"

/* A result must not saturate on inputs a little stronger than any that calibration saw. */
#define RESULT_HEADROOM 1.25
#define FIXED_POINT_HEADROOM 2.0

typedef struct {
    bool after_layer, before_layer; /* whether it derives from one, and whether it leads to one */
    bool narrow;                    /* a quantised node computes it */
    bool read_narrow, read_wide;
} fact;

typedef struct {
    const wn_scheme *scheme;
    wn_tables tables;
    fact *facts;        /* by id */
    wn_set_link *links; /* of the values that share a scale */
} chooser;

bool wn_is_layer(const wn_node *node) {
    return wn_weights_axis(node) >= 0 && wn_is_activation(node->inputs[0]) &&
           !node->inputs[0]->quant.count && wn_shape_count(&node->outputs[0]->shape);
}

static size_t activation_count(const wn_node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        count += wn_is_activation(node->inputs[i]);
    return count;
}

/* In all of its activations together. */
static bool is_linear(const wn_node *node) {
    if (!wn_node_has(node, WN_TRAIT_AFFINE))
        return wn_selects(node);
    switch (node->op) {
    case WN_OP_Mul: return activation_count(node) == 1;
    case WN_OP_Div:
    case WN_OP_BatchNormalization: return activation_count(node) == 1 && !node->inputs[0]->data;
    default: return true;
    }
}

static bool is_light(const chooser *p, const wn_node *node) {
    const wn_value *result = node->outputs[0];
    /* A port that is quantised already keeps its conversion. */
    if (!wn_is_activation(result) || !activation_count(node) || result->quant.count ||
        (node->inputs[0] && node->inputs[0]->quant.count))
        return false;
    /* Results that are only joined at the end, such as boxes and scores, keep their own scales. */
    if (node->op == WN_OP_Concat && !p->facts[result->id].before_layer)
        return false;
    if (node->op == WN_OP_Min || node->op == WN_OP_Max)
        return activation_count(node) == 1 || p->tables.roots[result->id];
    return is_linear(node) || p->tables.roots[result->id] || node->op == WN_OP_Relu ||
           (node->op == WN_OP_PRelu && node->inputs[1]->data);
}

static void mark_outputs(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (wn_is_activation(node->outputs[i]))
            p->facts[node->outputs[i]->id].narrow = true;
}

static void locate_layers(const chooser *p) {
    const wn_graph *graph = p->scheme->graph;
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool after = wn_is_layer(node);
        for (size_t i = 0; i < node->input_count; i++)
            after |= node->inputs[i] && p->facts[node->inputs[i]->id].after_layer;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                p->facts[node->outputs[i]->id].after_layer = after;
    }
    for (const wn_node *node = graph->last; node; node = node->previous) {
        bool before = wn_is_layer(node);
        for (size_t i = 0; i < node->output_count; i++)
            before |= node->outputs[i] && p->facts[node->outputs[i]->id].before_layer;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                p->facts[node->inputs[i]->id].before_layer |= before;
    }
}

/* A light node follows its inputs, of which those that no layer has touched can go either way. */
static bool follows_narrow(const chooser *p, const wn_node *node) {
    bool any = false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!wn_is_activation(node->inputs[i]))
            continue;
        const fact *input = &p->facts[node->inputs[i]->id];
        if (input->after_layer && !input->narrow)
            return false;
        any |= input->narrow;
    }
    return any;
}

static bool leads_to_narrow(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        const fact *output = node->outputs[i] ? &p->facts[node->outputs[i]->id] : NULL;
        if (!output || output->after_layer || output->read_wide)
            return false;
    }
    return is_light(p, node) && is_linear(node);
}

static bool is_narrow(const chooser *p, const wn_node *node) {
    return node->outputs[0] && p->facts[node->outputs[0]->id].narrow;
}

static void place(const chooser *p) {
    const wn_graph *graph = p->scheme->graph;
    const bool *wide = p->scheme->wide;
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_is_layer(node) ? !wide || !wide[node->outputs[0]->id]
                              : is_light(p, node) && follows_narrow(p, node))
            mark_outputs(p, node);
    for (size_t i = 0; i < graph->output_count; i++)
        p->facts[graph->outputs[i]->id].read_wide = true;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        if (leads_to_narrow(p, node))
            mark_outputs(p, node);
        for (size_t i = 0; i < node->input_count; i++)
            if (wn_is_activation(node->inputs[i])) {
                fact *input = &p->facts[node->inputs[i]->id];
                *(is_narrow(p, node) ? &input->read_narrow : &input->read_wide) = true;
            }
    }
}

/* The values inside a table are never stored. */
static bool has_scale(const chooser *p, const wn_value *value) {
    const fact *f = &p->facts[value->id];
    bool inside_table = p->tables.roots[value->id] && !p->tables.leaves[value->id];
    return f->narrow ? !inside_table || f->read_wide : f->read_narrow;
}

/* Whether only the range that is left after its one reader matters, as before a Relu. */
static bool is_shadowed(const chooser *p, const wn_value *value) {
    const wn_node *reader = value->consumer;
    return value->uses == 1 && reader && is_narrow(p, reader) &&
           wn_commutes_with_rounding(reader) && has_scale(p, reader->outputs[0]);
}

static void share_scales(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!wn_is_activation(input) || !has_scale(p, input) ||
            !(wn_selects(node) || node->op == WN_OP_Concat || is_shadowed(p, input)))
            continue;
        for (size_t k = 0; k < node->output_count; k++)
            if (node->outputs[k] && has_scale(p, node->outputs[k]))
                wn_set_union(p->links, input->id, node->outputs[k]->id);
    }
}

/* `pooled` is room for a histogram. */
static wn_scale choose_scale(const chooser *p, size_t leader, wn_histogram *pooled) {
    const wn_scheme *scheme = p->scheme;
    bool is_result = false;
    *pooled = (wn_histogram){.bins = pooled->bins};
    memset(pooled->bins, 0, WN_HISTOGRAM_BINS * sizeof *pooled->bins);
    for (size_t id = 0; id < scheme->graph->value_count; id++)
        if (wn_set_find(p->links, id) == leader && !is_shadowed(p, scheme->graph->values[id])) {
            wn_histogram_merge(pooled, &scheme->statistics->values[id].histogram);
            is_result |= !p->facts[id].before_layer;
        }
    if (!is_result && scheme->type != WAVENN_I16)
        return wn_histogram_scale(pooled, scheme->type, scheme->ranges);
    double headroom = scheme->type == WAVENN_I16 ? FIXED_POINT_HEADROOM : RESULT_HEADROOM;
    return wn_scale_for_range(scheme->type, headroom * pooled->low, headroom * pooled->high, false);
}

static wn_status choose_scales(const chooser *p, wn_value_rounding *values) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = p->scheme->graph;
    wn_histogram pooled = {0};
    wn_scale *chosen;
    WN_NEW(&scratch, pooled.bins, WN_HISTOGRAM_BINS);
    WN_NEW(&scratch, chosen, graph->value_count);
    for (size_t id = 0; id < graph->value_count; id++) {
        if (!has_scale(p, graph->values[id]))
            continue;
        wn_scale *pair = &chosen[wn_set_find(p->links, id)];
        if (pair->scale == 0)
            *pair = choose_scale(p, wn_set_find(p->links, id), &pooled);
        values[id].scale = *pair;
    }
    return WN_OK;
}

wn_status wn_scheme_parameters(wn_arena *arena, const wn_scheme *scheme,
                               wn_quantisation *out_quantisation) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = scheme->graph;
    chooser p = {scheme};
    WN_TRY(wn_tables_find(&scratch, graph, &p.tables));
    WN_NEW(&scratch, p.facts, graph->value_count);
    WN_NEW(&scratch, p.links, graph->value_count);
    locate_layers(&p);
    place(&p);
    *out_quantisation = (wn_quantisation){scheme->type, scheme->channel_scales};
    WN_NEW(arena, out_quantisation->values, graph->value_count);
    for (const wn_node *node = graph->first; node; node = node->next) {
        if (!is_narrow(&p, node))
            continue;
        share_scales(&p, node);
        out_quantisation->values[node->outputs[0]->id].is_layer = true;
    }
    return choose_scales(&p, out_quantisation->values);
}
