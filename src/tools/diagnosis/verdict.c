/* From the figures to flags, blame and a verdict. */
#include <math.h>

#include "compiler/npu/report.h"
#include "compiler/passes/scales.h"
#include "session/blame.h"
#include "tools/diagnosis/study.h"

#define SATURATED_SHARE 0.01

/* A layer is uneven if half its channels are this far below its own ratio, and poor in themselves.
 */
#define UNEVEN_GAP_DB 15.0
#define POOR_CHANNEL_DB 20.0

static double ratio_of(const wn_comparison *comparison) {
    return comparison->count ? wn_comparison_snr(comparison) : NAN;
}

static double inherited_ratio(const wn_layer *layer) {
    double noise = layer->total.noise - layer->own.noise;
    return layer->own.count && noise > 0 ? 10 * log10(layer->total.signal / noise) : NAN;
}

static double lowest_snr(const wn_study *study, wn_errors *const *outputs) {
    double worst = INFINITY;
    for (size_t i = 0; outputs && i < study->origin->output_count; i++) {
        wn_groups groups = wn_errors_groups(outputs[i]);
        for (const wn_group *group = groups.items; group < groups.items + groups.count; group++)
            worst = fmin(worst, group->ruined ? fmin(group->ruined_snr, wn_group_snr(group))
                                              : wn_group_snr(group));
    }
    return worst;
}

static double harm_of(const wn_study *study, const wn_layer *layer) {
    return lowest_snr(study, layer->harm);
}

static bool npu_is_wrong(const wn_layer *layer) {
    return layer->npu_miss.outcome == WN_WRONG;
}

static bool is_lost_in_half(const wn_layer *layer) {
    return layer->npu_miss.outcome == WN_RUINED_BY_ROUNDING;
}

static const char *blame_of(const wn_study *study, const wn_layer *layer) {
    if (npu_is_wrong(layer))
        return "npu";
    if (is_lost_in_half(layer))
        return "rounding";
    return harm_of(study, layer) < WN_COSTLY_LAYER_DB ? "quantisation" : NULL;
}

static bool is_uneven(const wn_layer *layer) {
    size_t live = 0, drowned = 0;
    double bound = fmin(ratio_of(&layer->own) - UNEVEN_GAP_DB, POOR_CHANNEL_DB);
    for (int64_t c = 0; layer->channel_signal && c < layer->result->shape.dims[1]; c++) {
        double signal = layer->channel_signal[c];
        live += signal > 0;
        drowned += signal > 0 && signal < layer->channel_noise[c] * pow(10, bound / 10);
    }
    return drowned && 2 * drowned >= live;
}

static bool is_constant(const wn_spread *spread) {
    return spread->count > 1 && spread->low == spread->high;
}

static wn_status flag(json_t *flags, bool raised, const char *text) {
    return raised ? wn_json_append(flags, wn_json_text(text)) : WN_OK;
}

static wn_status flag_spreads(json_t *flags, const wn_spread *spread, const wn_spread *on_npu) {
    WN_TRY(flag(flags, is_constant(spread), "constant"));
    WN_TRY(flag(flags, is_constant(on_npu) && !is_constant(spread), "constant on the NPU"));
    return flag(flags, (double)spread->saturated > SATURATED_SHARE * (double)spread->count,
                "saturated");
}

/* A layer goes by the name of its node with weights. An input's conversion has no source node. */
static wn_source source_of(const wn_study *study, const wn_layer *layer) {
    const wn_node *node = layer->nodes[0];
    if (node->op == WN_OP_Identity && !node->inputs[0]->producer && layer->node_count == 1)
        return (wn_source){node->inputs[0]->name, "input"};
    for (size_t i = 0; i < layer->node_count; i++)
        node = wn_weights_axis(layer->nodes[i]) >= 0 ? layer->nodes[i] : node;
    return wn_node_source(study->graph, node);
}

static wn_status describe_layer(const wn_study *study, const wn_layer *layer, json_t *list) {
    json_auto_t *flags = json_array();
    WN_TRY(flag_spreads(flags, &layer->spread, &layer->npu_spread));
    WN_TRY(flag(flags, is_uneven(layer), "uneven channels"));
    WN_TRY(flag(flags, layer->refusal, "the driver does not take it alone"));
    wn_source source = source_of(study, layer);
    double step = layer->result->quant.count ? layer->result->quant.scales[0] : 1;
    double worst = layer->npu_own.count ? layer->npu_own.worst_error / step : NAN;
    return wn_json_append(
        list,
        json_pack("{so so so ss ss so so so so so so so so sO}", "name", wn_json_text(source.name),
                  "op", wn_json_text(source.op), "value", wn_json_text(layer->result->name), "type",
                  wn_type_name(layer->result->type), "engine", layer->on_npu ? "NPU" : "CPU",
                  "snr_db", wn_json_number(ratio_of(&layer->total)), "own_snr_db",
                  wn_json_number(ratio_of(&layer->own)), "inherited_snr_db",
                  wn_json_number(inherited_ratio(layer)), "output_snr_db",
                  wn_json_number(harm_of(study, layer)), "npu_own_snr_db",
                  wn_json_number(ratio_of(&layer->npu_own)), "npu_snr_db",
                  wn_json_number(ratio_of(&layer->npu_total)), "npu_worst_error",
                  wn_json_number(layer->result->quant.count ? rint(worst) : worst), "blame",
                  wn_json_text(blame_of(study, layer)), "flags", flags));
}

static wn_status describe_output(const wn_study *study, size_t index, json_t *list) {
    const wn_output_findings *found = &study->outputs[index];
    json_auto_t *flags = json_array();
    WN_TRY(flag_spreads(flags, &found->spread, &found->npu_spread));
    WN_TRY(flag(flags, is_constant(&found->float_spread), "constant in the float model too"));
    return wn_json_append(
        list, json_pack("{so so so sO}", "name", wn_json_text(study->graph->outputs[index]->name),
                        "snr_db", wn_json_number(ratio_of(&found->total)), "npu_snr_db",
                        wn_json_number(ratio_of(&found->npu)), "flags", flags));
}

/* Reshapes and conversions that lose nothing would only lengthen the list. */
static bool is_worth_a_line(const wn_layer *layer) {
    if (layer->network || layer->refusal || layer->harm)
        return true;
    for (size_t i = 0; i < layer->node_count; i++)
        if (!wn_selects(layer->nodes[i]))
            return true;
    return false;
}

/* The first layer that the NPU gets wrong; else the first that FP16 cannot hold; else the one whose
 * rounding costs most; else NULL. */
static const wn_layer *find_culprit(const wn_study *study) {
    const wn_layer *costliest = NULL, *lost = NULL;
    for (size_t i = 0; i < study->layer_count; i++) {
        const wn_layer *layer = &study->layers[i];
        if (npu_is_wrong(layer))
            return layer;
        if (!lost && is_lost_in_half(layer))
            lost = layer;
        if (harm_of(study, layer) < (costliest ? harm_of(study, costliest) : INFINITY))
            costliest = layer;
    }
    return lost ? lost : costliest;
}

/* NULL without memory. */
static const char *remedy_for(const wn_study *study, const wn_layer *layer) {
    if (lowest_snr(study, layer->clipping) <= harm_of(study, layer) + WN_NOISE_DB)
        return "it saturates; calibrate on more inputs like these";
    return wn_arena_printf(
        study->arena,
        is_uneven(layer)
            ? "its channels differ too much for one scale; %s, or try `--equalise activations`"
            : "its steps are too coarse; %s",
        study->subject->wider);
}

static const char *npu_acquittal(const wn_study *study) {
    for (size_t i = 0; i < study->layer_count; i++)
        if (study->layers[i].refusal)
            return "the NPU computes right each layer that it takes alone; ";
    return study->subject->device ? "the NPU computes each layer right; " : "";
}

static const char *sentence_for(const wn_study *study, const wn_layer *culprit) {
    const char *npu = npu_acquittal(study);
    if (!culprit)
        return wn_arena_printf(study->arena, "%sno layer loses to quantisation", npu);
    wn_source source = source_of(study, culprit);
    if (npu_is_wrong(culprit))
        return wn_arena_printf(
            study->arena,
            "the NPU is wrong first in '%s' (%s): given the right inputs, %zu of "
            "its %zu results miss the oracle's, and its worst group has %.1f dB",
            source.name, source.op, culprit->npu_own.misses, culprit->npu_own.count,
            culprit->npu_miss.snr);
    if (is_lost_in_half(culprit))
        return wn_arena_printf(study->arena, "%s'%s' (%s) %s", npu, source.name, source.op,
                               wn_half_fault_text(culprit->npu_miss.peak));
    bool blamed = blame_of(study, culprit);
    const char *remedy = remedy_for(study, culprit);
    if (!remedy)
        return NULL;
    return wn_arena_printf(study->arena,
                           "%squantisation costs most in '%s' (%s), which alone leaves the "
                           "outputs %.1f dB%s%s",
                           npu, source.name, source.op, harm_of(study, culprit), blamed ? ": " : "",
                           blamed ? remedy : "");
}

wn_status wn_study_report(const wn_study *study, json_t **out_diagnosis) {
    json_auto_t *layers = json_array(), *outputs = json_array();
    for (size_t i = 0; i < study->layer_count; i++)
        if (is_worth_a_line(&study->layers[i]))
            WN_TRY(describe_layer(study, &study->layers[i], layers));
    for (size_t i = 0; i < study->graph->output_count; i++)
        WN_TRY(describe_output(study, i, outputs));
    const wn_layer *culprit = find_culprit(study);
    const char *blame = culprit ? blame_of(study, culprit) : NULL, *sentence;
    WN_NEED(sentence = sentence_for(study, culprit));
    WN_NEED(*out_diagnosis = json_pack("{so so so sO sO}", "verdict", wn_json_text(sentence),
                                       "blame", wn_json_text(blame), "layer",
                                       wn_json_text(blame ? source_of(study, culprit).name : NULL),
                                       "layers", layers, "outputs", outputs));
    return WN_OK;
}
