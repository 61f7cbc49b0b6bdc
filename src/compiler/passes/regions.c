#include "compiler/passes/regions.h"

#include <math.h>

#include "compiler/passes/scales.h"
#include "compiler/passes/union_find.h"
#include "compiler/passes/window.h"

static bool is_float_conv(const wn_node *node) {
    return node->op == WN_OP_Conv && wn_takes_channel_bias(node) &&
           wn_type_is_float(node->inputs[1]->type);
}

static bool is_clip_from_zero(const wn_node *node) {
    const wn_value *low = wn_node_input(node, 1), *high = wn_node_input(node, 2);
    return low && low->data && wn_element_load(low->type, low->data, 0) == 0 &&
           (!high || high->data);
}

static bool keeps_channels(const wn_node *node, const wn_value *x) {
    const wn_value *y = node->outputs[0];
    return wn_is_activation(x) && y && x->shape.rank > 1 && y->shape.rank > 1 &&
           y->shape.dims[0] == x->shape.dims[0] && y->shape.dims[1] == x->shape.dims[1];
}

static bool is_mean_of_plane(const wn_node *node) {
    wn_value *x = node->inputs[0];
    return node->op == WN_OP_ReduceMean && !(wn_reduced_axes(node, &x) & 3) && x == node->inputs[0];
}

bool wn_is_gate(const wn_node *node, size_t input) {
    return node->op == WN_OP_Mul &&
           wn_shape_count(&node->inputs[input]->shape) < wn_shape_count(&node->outputs[0]->shape);
}

bool wn_passes_factors(const wn_node *node) {
    if (node->op == WN_OP_Mul) {
        const wn_value *x = node->inputs[wn_is_gate(node, 0)];
        return wn_is_gate(node, 0) != wn_is_gate(node, 1) && keeps_channels(node, x) &&
               x->shape.rank == node->outputs[0]->shape.rank;
    }
    if (!node->input_count || !keeps_channels(node, node->inputs[0]))
        return false;
    if (wn_is_reshape(node) || is_mean_of_plane(node))
        return true;
    return node->inputs[0]->shape.rank == node->outputs[0]->shape.rank &&
           (node->op == WN_OP_Clip ? is_clip_from_zero(node)
                                   : wn_node_has(node, WN_TRAIT_HOMOGENEOUS));
}

typedef struct {
    bool fixed; /* something reads or writes it that cannot follow a factor */
    wn_region region;
} member;

typedef struct {
    wn_set_link *links;
    member *members; /* by the id of a set's root */
} census;

static member *leader_of(census all, const wn_value *value) {
    return &all.members[wn_set_find(all.links, value->id)];
}

static void fix(census all, wn_value *const *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (values[i])
            leader_of(all, values[i])->fixed = true;
}

static wn_status enrol(wn_arena *arena, census all, wn_node *node) {
    if (is_float_conv(node)) {
        wn_region *read = &leader_of(all, node->inputs[0])->region;
        wn_region *written = &leader_of(all, node->outputs[0])->region;
        WN_APPEND(arena, read->readers, read->reader_count, node);
        WN_APPEND(arena, written->writers, written->writer_count, node);
    } else if (!wn_passes_factors(node)) {
        fix(all, node->inputs, node->input_count);
        fix(all, node->outputs, node->output_count);
        return WN_OK;
    } else if (node->op == WN_OP_Mul) {
        fix(all, &node->inputs[wn_is_gate(node, 1)], 1);
    }
    wn_region *region = &leader_of(all, node->outputs[0])->region;
    WN_APPEND(arena, region->values, region->value_count, node->outputs[0]);
    region->channels = (size_t)node->outputs[0]->shape.dims[1];
    return WN_OK;
}

wn_status wn_regions_find(wn_arena *arena, const wn_graph *graph, wn_regions *out_regions) {
    census all;
    WN_NEW(arena, all.links, graph->value_count);
    WN_NEW(arena, all.members, graph->value_count);
    WN_EACH_NODE (node, graph)
        for (size_t i = 0; i < node->input_count && wn_passes_factors(node); i++)
            if (wn_is_activation(node->inputs[i]) && !wn_is_gate(node, i))
                wn_set_union(all.links, node->inputs[i]->id, node->outputs[0]->id);
    fix(all, graph->inputs, graph->input_count);
    fix(all, graph->outputs, graph->output_count);
    WN_EACH_NODE (node, graph)
        WN_TRY(enrol(arena, all, node));
    *out_regions = (wn_regions){0};
    for (const member *m = all.members; m < all.members + graph->value_count; m++)
        if (!m->fixed && m->region.writer_count && m->region.reader_count)
            WN_APPEND(arena, out_regions->items, out_regions->count, m->region);
    return WN_OK;
}

/* The weights are rows of taps, one row for each output channel and input channel of its group. */
typedef struct {
    size_t rows, taps, inputs, outputs_per_group;
} layout;

static layout layout_of(const wn_node *conv) {
    const wn_shape *shape = &conv->inputs[1]->shape;
    size_t rows = (size_t)(shape->dims[0] * shape->dims[1]);
    return (layout){rows, wn_shape_count(shape) / rows, (size_t)shape->dims[1],
                    (size_t)(shape->dims[0] / wn_node_int(conv, "group", 1))};
}

static size_t channel_of(const layout *weights, size_t row, bool writes) {
    size_t output = row / weights->inputs;
    if (writes)
        return output;
    return output / weights->outputs_per_group * weights->inputs + row % weights->inputs;
}

void wn_channel_peaks(const wn_node *conv, bool writes, double *peaks) {
    const wn_value *weights = conv->inputs[1];
    layout rows = layout_of(conv);
    for (size_t row = 0; row < rows.rows; row++) {
        double *peak = &peaks[channel_of(&rows, row, writes)];
        for (size_t i = row * rows.taps; i < (row + 1) * rows.taps; i++)
            *peak = fmax(*peak, fabs(wn_element_load(weights->type, weights->data, i)));
    }
}

static wn_value *scaled(wn_graph *graph, const wn_value *constant, const layout *rows, bool writes,
                        const double *factors) {
    WN_SCRATCH(scratch);
    double *reals = wn_reals(&scratch, constant, constant->data);
    for (size_t row = 0; reals && row < rows->rows; row++) {
        double factor = factors[channel_of(rows, row, writes)];
        for (size_t i = row * rows->taps; i < (row + 1) * rows->taps; i++)
            reals[i] = writes ? reals[i] / factor : reals[i] * factor;
    }
    return wn_constant_of_reals(graph, wn_storage_of(constant), constant->shape, reals);
}

static void scale_operand(wn_graph *graph, wn_node *conv, size_t operand, layout rows, bool writes,
                          const double *factors) {
    const wn_value *constant = wn_node_input(conv, operand);
    wn_value *fresh = constant ? scaled(graph, constant, &rows, writes, factors) : NULL;
    if (fresh)
        wn_node_set_input(graph, conv, operand, fresh);
}

void wn_region_divide(wn_graph *graph, const wn_region *region, const double *factors) {
    for (size_t i = 0; i < region->writer_count; i++) {
        wn_node *conv = region->writers[i];
        scale_operand(graph, conv, 1, layout_of(conv), true, factors);
        scale_operand(graph, conv, 2, (layout){region->channels, 1, 1, 1}, true, factors);
    }
    for (size_t i = 0; i < region->reader_count; i++)
        scale_operand(graph, region->readers[i], 1, layout_of(region->readers[i]), false, factors);
}
