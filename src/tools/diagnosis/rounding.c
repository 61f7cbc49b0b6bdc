/* What each layer loses to quantisation: by itself, in all, and at the model's outputs. */
#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "graph/extract.h"
#include "oracle/oracle.h"
#include "tools/diagnosis/study.h"

/* An error this small is float32's own, and is not followed to the outputs. */
#define NEGLIGIBLE_DB 100.0

/* Runs the layer on the float graph's values, unrounded. The data is NULL if one of them is
 * missing. */
static wn_status run_alone(wn_arena *arena, const wn_study *study, const wn_layer *layer,
                           wn_tensors floats, wn_tensor *out_reals) {
    wn_graph *part;
    wn_tensors inputs = {0}, values;
    WN_TRY(wn_graph_extract(arena, study->graph, layer->nodes, layer->node_count, &part));
    for (size_t i = 0; i < part->input_count; i++) {
        wn_value *port = part->inputs[i];
        const wn_value *twin = study->twins[wn_graph_find(study->graph, port->name)->id];
        if (!twin)
            return WN_OK;
        wn_tensor given = floats.items[twin->id];
        given.name = wn_stored_like(port, twin)->name;
        WN_APPEND(arena, inputs.items, inputs.count, given);
    }
    WN_TRY(wn_oracle_trace(arena, part, inputs, &values));
    const wn_value *result = wn_graph_find(part, layer->result->name);
    return wn_real_tensor(arena, result, values.items[result->id].data, out_reals);
}

static wn_status add_channels(const wn_study *study, wn_layer *layer, const wn_tensor *own,
                              const wn_tensor *expected) {
    size_t count = wn_shape_count(&own->shape);
    if (own->shape.rank < 3 || !count)
        return WN_OK;
    size_t channels = (size_t)own->shape.dims[1];
    size_t run = count / channels / (size_t)own->shape.dims[0];
    if (!layer->channel_signal) {
        WN_NEW(study->arena, layer->channel_signal, channels);
        WN_NEW(study->arena, layer->channel_noise, channels);
    }
    const double *actual = own->data, *wanted = expected->data;
    for (size_t i = 0; i < count; i++) {
        layer->channel_signal[i / run % channels] += wanted[i] * wanted[i];
        layer->channel_noise[i / run % channels] +=
            (actual[i] - wanted[i]) * (actual[i] - wanted[i]);
    }
    return WN_OK;
}

/* Runs again whatever depends on a value that differs from the trace. */
static wn_status propagate(wn_arena *arena, const wn_graph *graph, wn_tensors trace,
                           wn_tensor *values) {
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool stale = false;
        for (size_t i = 0; i < node->input_count; i++) {
            const wn_value *input = node->inputs[i];
            stale |= input && values[input->id].data != trace.items[input->id].data;
        }
        if (stale)
            WN_TRY(wn_oracle_step(arena, node, values));
    }
    return WN_OK;
}

/* What becomes of the outputs when the layer gives `reals`. With NULL it gives the float graph's.
 */
static wn_status add_harm(const wn_study *study, const wn_layer *layer, const double *reals,
                          wn_tensors floats, wn_errors ***harm) {
    WN_SCRATCH(scratch);
    const wn_graph *origin = study->origin;
    const wn_value *twin = study->twins[layer->result->id], *stored;
    wn_graph *holder;
    wn_tensor *values;
    WN_NEED(values = wn_arena_copy(&scratch, floats.items, floats.count * sizeof *values));
    if (reals) {
        WN_TRY(wn_graph_create(&scratch, &holder));
        WN_NEED(stored = wn_constant_of_reals(holder, wn_storage_of(twin), twin->shape, reals));
        values[twin->id].data = (void *)stored->data;
        WN_TRY(propagate(&scratch, origin, floats, values));
    }
    if (!*harm)
        WN_NEW(study->arena, *harm, origin->output_count);
    for (size_t i = 0; i < origin->output_count; i++) {
        size_t id = origin->outputs[i]->id;
        if (!(*harm)[i])
            WN_TRY(wn_errors_create(study->arena, &study->channels[i], &(*harm)[i]));
        wn_errors_add((*harm)[i], &values[id], &floats.items[id]);
    }
    return WN_OK;
}

/* Keeps the reals within the value's range. Gives NULL if they all were, to a step. */
static const double *saturate(const wn_value *value, double *reals) {
    double low, high;
    bool any = false;
    if (!value->quant.count)
        return NULL;
    wn_real_range(value, &low, &high);
    for (size_t i = 0, count = wn_shape_count(&value->shape); i < count; i++) {
        double kept = fmin(fmax(reals[i], low), high);
        any |= fabs(kept - reals[i]) > value->quant.scales[0];
        reals[i] = kept;
    }
    return any ? reals : NULL;
}

static wn_status study_layer(const wn_study *study, wn_layer *layer, wn_tensors floats,
                             wn_tensors values) {
    WN_SCRATCH(scratch);
    const wn_value *result = layer->result, *twin = study->twins[result->id];
    wn_tensor actual, expected, own = {0};
    WN_TRY(wn_real_tensor(&scratch, result, values.items[result->id].data, &actual));
    if (twin)
        WN_TRY(wn_real_tensor(&scratch, twin, floats.items[twin->id].data, &expected));
    wn_spread_add(&layer->spread, result, &actual, twin ? &expected : NULL);
    if (!twin)
        return WN_OK;
    wn_comparison_add(&layer->total, &actual, &expected, (wn_grid){0});
    WN_TRY(run_alone(&scratch, study, layer, floats, &own));
    if (!own.data)
        return WN_OK;
    wn_comparison_add(&layer->own, &own, &expected, (wn_grid){0});
    WN_TRY(add_channels(study, layer, &own, &expected));
    if (wn_comparison_snr(&layer->own) > NEGLIGIBLE_DB)
        return WN_OK;
    WN_TRY(add_harm(study, layer, own.data, floats, &layer->harm));
    return add_harm(study, layer, saturate(result, expected.data), floats, &layer->clipping);
}

/* A float output has the range of the quantised value that it is converted or moved from. */
static const wn_value *stored_form(const wn_value *output) {
    while (!output->quant.count && output->producer && wn_selects(output->producer))
        output = output->producer->inputs[0];
    return output;
}

wn_status wn_study_quantisation(wn_study *study, wn_tensors floats, wn_tensors values) {
    WN_SCRATCH(scratch);
    for (size_t i = 0; i < study->layer_count; i++) {
        wn_progress(study->subject->reporter, "comparing layers with the float model",
                    (double)i / (double)study->layer_count);
        WN_TRY(study_layer(study, &study->layers[i], floats, values));
    }
    for (size_t i = 0; i < study->graph->output_count; i++) {
        const wn_value *output = study->graph->outputs[i], *twin = study->origin->outputs[i];
        wn_output_findings *found = &study->outputs[i];
        wn_tensor actual, expected;
        WN_TRY(wn_real_tensor(&scratch, output, values.items[output->id].data, &actual));
        WN_TRY(wn_real_tensor(&scratch, twin, floats.items[twin->id].data, &expected));
        wn_comparison_add(&found->total, &actual, &expected, (wn_grid){0});
        wn_spread_add(&found->spread, stored_form(output), &actual, &expected);
        wn_spread_add(&found->float_spread, twin, &expected, NULL);
    }
    return WN_OK;
}
