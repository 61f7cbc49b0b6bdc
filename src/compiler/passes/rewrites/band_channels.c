/* A factor for each channel cannot cross SiLU or hard-swish, as all channels share one table. So a
 * strand (compiler/passes/strands.h) whose channels differ widely is computed in a few bands, each
 * with scales and tables of its own. A band's last table also brings it to the others' size, which
 * the readers' weights undo. */
#include "compiler/passes/edit.h"
#include "compiler/passes/strands.h"
#include "compiler/passes/window.h"

static wn_value *copy_node(wn_graph *graph, const wn_strand *strand, size_t index,
                           wn_value *const *results, const size_t *channels, size_t count) {
    wn_node *node = strand->nodes[index];
    wn_value **inputs = wn_graph_alloc(graph, node->input_count, sizeof(wn_value *));
    if (!inputs)
        return NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i];
        if (inputs[i] && i > 0 && node->op == WN_OP_Conv)
            inputs[i] = wn_rows_of(graph, inputs[i], channels, count);
        for (size_t k = 0; k < index; k++)
            inputs[i] = node->inputs[i] == strand->nodes[k]->outputs[0] ? results[k] : inputs[i];
    }
    wn_graph_edit_at(graph, node);
    if (index > 0 && node->op == WN_OP_Conv) /* The old node is on its way out. */
        wn_node_set(graph, node, WN_INTS("group", (int64_t)count));
    return wn_emit_like(graph, node, (wn_operands){inputs, node->input_count});
}

static wn_value *emit_band(wn_graph *graph, const wn_strand *strand, const size_t *channels,
                           wn_band band) {
    wn_value **results = wn_graph_alloc(graph, strand->node_count, sizeof(wn_value *)),
             *last = NULL;
    for (size_t i = 0; results && i < strand->node_count; i++)
        last = results[i] = copy_node(graph, strand, i, results, channels, band.count);
    if (!last || band.factor == 1)
        return last;
    return WN_EMIT(
        graph, WN_OP_Mul,
        WN_IN(last, wn_constant_of_reals(graph, wn_storage_of(last), (wn_shape){0}, &band.factor)));
}

static void adapt_reader(wn_graph *graph, wn_strand_reader reader, const wn_strand_bands *bands) {
    WN_SCRATCH(scratch);
    const wn_value *old = reader.conv->inputs[1];
    size_t filters = (size_t)old->shape.dims[0], row = wn_shape_count(&old->shape) / filters;
    size_t taps = row / (size_t)old->shape.dims[1];
    double *reals = wn_reals(&scratch, old, old->data);
    for (size_t filter = 0; reals && filter < filters; filter++) {
        size_t first = filter * row + reader.offset * taps, place = 0;
        for (const wn_band *band = bands->bands; band < bands->bands + bands->count; band++)
            for (size_t end = place + band->count; place < end; place++)
                for (size_t tap = 0; tap < taps; tap++)
                    reals[first + place * taps + tap] =
                        wn_real_at(old, first + bands->order[place] * taps + tap) / band->factor;
    }
    wn_value *fresh = wn_constant_of_reals(graph, wn_storage_of(old), old->shape, reals);
    if (fresh)
        wn_node_set_input(graph, reader.conv, 1, fresh);
}

static void split(wn_graph *graph, const wn_strand *strand, const wn_strand_bands *bands) {
    wn_value *parts[WN_MOST_BANDS], *last = strand->nodes[strand->node_count - 1]->outputs[0];
    for (size_t i = 0, first = 0; i < bands->count; first += bands->bands[i++].count)
        parts[i] = emit_band(graph, strand, bands->order + first, bands->bands[i]);
    wn_graph_redirect(last, wn_joined(graph, (wn_operands){parts, bands->count}, 1));
    for (size_t i = 0; i < strand->reader_count; i++)
        adapt_reader(graph, strand->readers[i], bands);
    for (size_t i = 0; i < strand->gate_count; i++)
        for (size_t k = 1; k < strand->gates[i]->input_count && strand->gates[i]->inputs[k]; k++)
            wn_node_set_input(
                graph, strand->gates[i], k,
                wn_rows_of(graph, strand->gates[i]->inputs[k], bands->order, strand->channels));
}

/* A strand's readers come after it, so they have their new weights before they are split. */
static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    const wn_banding *banding = &parameters->banding;
    wn_strand *strands;
    WN_NEW(&scratch, strands, banding->count);
    for (size_t i = 0; i < banding->count; i++) {
        WN_TRY(wn_strand_from(&scratch, graph->values[banding->strands[i].value]->producer,
                              &strands[i]));
        if (!strands[i].node_count)
            return wn_fail(WAVENN_INTERNAL, "its bands are those of another graph");
    }
    for (size_t i = 0; i < banding->count && !graph->failure; i++)
        split(graph, &strands[i], &banding->strands[i]);
    return WN_OK;
}

static wn_status record(const wn_graph *graph, const wn_parameters *parameters, json_t *object) {
    json_t *list = json_array(), *item;
    WN_TRY(wn_json_set(object, "strands", list));
    for (size_t i = 0; i < parameters->banding.count; i++) {
        const wn_strand_bands *strand = &parameters->banding.strands[i];
        double counts[WN_MOST_BANDS], factors[WN_MOST_BANDS];
        for (size_t k = 0; k < strand->count; k++) {
            counts[k] = (double)strand->bands[k].count;
            factors[k] = strand->bands[k].factor;
        }
        WN_TRY(wn_record_value(list, graph->values[strand->value], &item));
        WN_TRY(wn_record_numbers(item, "channels", counts, strand->count));
        WN_TRY(wn_record_numbers(item, "factors", factors, strand->count));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_band_channels = {"band_channels", .apply_to_all = apply,
                                             .record = record};
