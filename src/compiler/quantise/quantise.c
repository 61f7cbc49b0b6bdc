#include "compiler/quantise/quantise.h"

#include "compiler/passes/rewrite.h"
#include "compiler/quantise/banding.h"
#include "compiler/quantise/held_out.h"
#include "compiler/quantise/mixing.h"
#include "compiler/quantise/sensitivity.h"
#include "compiler/quantise/verdict.h"
#include "compiler/quantise/widths.h"
#include "package/seal.h"
#include "session/thresholds.h"

/* Equalising may cost a little at a Clip, so all are judged by the plain graph's answers. */
static wn_status consider(wn_search *s, wn_attempt next) {
    WN_SCRATCH(scratch);
    bool *wide;
    wn_task_gate *gate;
    double cycles;
    wn_progress(s->options->reporter, "rounding the weights", -1);
    WN_TRY(wn_scheme_complete(s->arena, &next.scheme));
    WN_NEW(s->arena, wide, next.scheme.placement.group_count);
    memset(wide, s->asked.precision == WN_I16, next.scheme.placement.group_count);
    WN_TRY(wn_evaluate_scheme(&scratch, &next.scheme, wide, &s->examples, 1, &gate));
    next.figures = wn_task_gate_figures(gate);
    WN_TRY(wn_narrow_cycles(&next.scheme, s->target, &cycles));
    s->least_cycles = s->wide ? fmin(s->least_cycles, cycles) : cycles;
    if (!s->wide || next.figures.snr > s->best.figures.snr) {
        s->best = next;
        s->wide = wide;
    }
    return wn_json_append(s->tried,
                          json_pack("{ss ss so}", "equalise", wn_equalise_names[next.equalise],
                                    "ranges", wn_range_names[next.scheme.ranges], "snr_db",
                                    wn_json_number(next.figures.snr)));
}

static wn_status rewrite_and_study(const wn_search *s, const wn_rewrite *rewrite,
                                   wn_attempt *next) {
    wn_graph *graph;
    wn_observation *seen;
    WN_TRY(wn_graph_clone(s->arena, next->scheme.graph, &graph));
    WN_TRY(wn_apply_rewrite(graph, rewrite, &next->parameters));
    WN_TRY(wn_statistics_gather(s->arena, graph, s->studied, s->options->reporter, &seen));
    next->scheme.graph = graph;
    next->scheme.seen = seen;
    return WN_OK;
}

static wn_status consider_equalising(wn_search *s, wn_equalise_method equalise) {
    wn_attempt next = s->plain;
    wn_parameters *chosen = &next.parameters;
    WN_TRY(wn_equalisation_choose(s->arena, next.scheme.graph, next.scheme.seen, equalise,
                                  &chosen->equalisation));
    if (chosen->equalisation.count)
        WN_TRY(rewrite_and_study(s, &wn_rewrite_equalise, &next));
    if (equalise == WN_EQUALISE_ACTIVATIONS)
        WN_TRY(wn_banding_choose(s->arena, next.scheme.graph, next.scheme.seen,
                                 next.scheme.channel_scales, &chosen->banding));
    if (chosen->banding.count)
        WN_TRY(rewrite_and_study(s, &wn_rewrite_band_channels, &next));
    if (next.scheme.graph != s->plain.scheme.graph)
        next.equalise = equalise;
    else if (s->wide)
        return WN_OK;
    return consider(s, next);
}

/* First the equalisation, for the whole graph, and then the range of each group. */
static wn_status find_best(wn_search *s) {
    wn_quantise_request asked = s->asked;
    if (asked.precision == WN_I16)
        asked.ranges = WN_RANGE_MINMAX;
    s->plain.scheme.ranges =
        asked.ranges == WN_UNSAID ? WN_RANGE_MSE : (wn_range_method)asked.ranges;
    s->plain.scheme.expects_more = s->asked.ranges == WN_UNSAID;
    for (int equalise = 0; equalise < WN_EQUALISE_KINDS; equalise++)
        if (asked.equalise == WN_UNSAID || asked.equalise == equalise)
            WN_TRY(consider_equalising(s, (wn_equalise_method)equalise));
    return wn_search_ranges(s);
}

static const char *cure_for(const wn_search *s, bool keeps_studied) {
    if (s->asked.precision == WN_U8 || s->asked.precision == WN_I8)
        return !s->target->has_int16
                   ? "leave out --precision, and wavenn keeps such layers on the CPU"
               : s->target->has_float16
                   ? "`--precision mixed` gives such layers 16 bits, and without --precision and "
                     "--calibrate all are FP16"
                   : "leave out --precision, and wavenn gives such layers 16 bits";
    if (!s->target->has_int16)
        return "this chip has 8 bits only; calibrate on more inputs, or even out the channels of "
               "those values";
    if (keeps_studied)
        return "16 bits keep it on the other inputs, so these leave the ranges that those show; "
               "calibrate on more inputs like them";
    return s->asked.precision == WN_I16
               ? "those values span more than 16 bits; `--precision mixed` leaves them float"
               : "those values span more than 16 bits; even out their channels before the model";
}

/* One stray input among a few can cost a ratio much. Short of ruin, the default one then counts as
 * missed only if the inputs that were studied miss it too. */
static wn_status check_task(const wn_search *s) {
    WN_SCRATCH(scratch);
    if (wn_keeps_task(s->final))
        return WN_OK;
    wn_task_gate *studied;
    WN_TRY(wn_search_evaluate(&scratch, s, 1, &studied));
    wn_task_figures figures = wn_task_gate_figures(s->final);
    if (wn_keeps_task(studied) && s->held_count < WN_LEAST_SAMPLES && !figures.ruined &&
        !figures.least_agreement && !s->options->limits.min_snr)
        return WN_OK;
    return wn_context(
        wn_refuse_quantisation(s->final, &s->best.scheme, s->wide, &s->held_back,
                               cure_for(s, wn_keeps_task(studied)), s->options->reporter),
        "in %s, on %zu of the calibration inputs", s->options->precision, s->held_back.sets.count);
}

static void announce(const wn_search *s, size_t wide, size_t floats, size_t layers) {
    const wavenn_reporter *reporter = s->options->reporter;
    wn_task_figures figures = wn_task_gate_figures(s->final);
    wn_notice(reporter,
              "quantised with --equalise %s; %zu of %zu layers have 16 bits; on %zu "
              "%s the signal-to-noise ratio is %.1f dB",
              wn_equalise_names[s->best.equalise], wide, layers, s->held_back.sets.count,
              s->held_count ? "inputs that were held back" : "of the same inputs", figures.snr);
    if (floats)
        wn_notice(reporter, "%zu of them stay float, as %d bits do not hold their values", floats,
                  s->target->has_int16 ? 16 : 8);
    if (!s->held_count)
        wn_notice(reporter, "with under four different inputs none is held back, and others may "
                            "fare far worse; calibrate on more");
    else if (!figures.passed)
        wn_notice(reporter, "that misses the task's gate, by what may be chance on so few inputs; "
                            "calibrate on more, or let `wavenn qualify` decide");
}

static wn_status record_choice(const wn_search *s, json_t *record) {
    const wn_scheme *scheme = &s->best.scheme;
    json_auto_t *wide = json_array(), *floats = json_array();
    size_t layers = 0;
    for (const wn_node *node = scheme->graph->first; node; node = node->next) {
        if (!wn_is_layer(node))
            continue;
        size_t group = wn_layer_group(&scheme->placement, node);
        layers++;
        if (group == WN_NO_GROUP || s->wide[group])
            WN_TRY(wn_json_append(group == WN_NO_GROUP ? floats : wide,
                                  wn_json_text(wn_node_source(scheme->graph, node).name)));
    }
    announce(s, json_array_size(wide), json_array_size(floats), layers);
    wn_task_figures figures = wn_task_gate_figures(s->final);
    const char *type =
        wn_type_name(s->asked.precision == WN_I16 ? WAVENN_I16 : scheme->narrow_type);
    if (s->options->budget)
        WN_TRY(wn_json_set(record, "budget_db", json_real(s->options->budget)));
    return wn_fields_add(
        record,
        json_pack("{ss sb ss ss sI sI so so sO sO sO}", "type", type, "channel_scales",
                  scheme->channel_scales, "ranges",
                  wn_search_tries_ranges(s) ? "each" : wn_range_names[scheme->ranges], "equalise",
                  wn_equalise_names[s->best.equalise], "calibration_inputs",
                  (json_int_t)s->options->calibration.count, "held_back", (json_int_t)s->held_count,
                  "snr_db", wn_json_number(figures.snr), "task_gate", wn_task_gate_json(s->final),
                  "tried", s->tried, "wide_layers", wide, "float_layers", floats));
}

static bool has_layers(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_is_layer(node))
            return true;
    return false;
}

/* Chips without channel scales are those whose 8-bit type is uint8. */
static wn_scheme scheme_for(const wn_graph *graph, const wn_target *target, int precision) {
    if (precision == WN_I8 || (precision == WN_MIXED && target->has_channel_scales))
        return (wn_scheme){graph, NULL, WAVENN_I8, target->has_channel_scales, target};
    return (wn_scheme){graph, NULL, WAVENN_U8, false, target};
}

static wn_status study(wn_search *s, const wn_graph *graph) {
    const wn_quantise_options *options = s->options;
    wn_input_sets held_back;
    wn_observation *seen;
    WN_TRY(wn_hold_back(s->arena, options->calibration, &s->studied, &held_back));
    s->held_count = held_back.count;
    WN_TRY(wn_statistics_gather(s->arena, graph, s->studied, options->reporter, &seen));
    s->plain.scheme = scheme_for(graph, s->target, s->asked.precision);
    s->plain.scheme.seen = seen;
    s->examples = (wn_examples){graph, options->task, options->limits};
    WN_TRY(wn_examples_fill(s->arena, s->studied, &s->examples));
    s->held_back = s->examples;
    return held_back.count ? wn_examples_fill(s->arena, held_back, &s->held_back) : WN_OK;
}

wn_status wn_calibrate(wn_arena *arena, const wn_graph *graph, const wn_target *target,
                       const wn_quantise_options *options, json_t *record,
                       wn_parameters *out_parameters) {
    json_auto_t *tried = json_array();
    wn_search s = {arena, target, options, .tried = tried};
    WN_TRY(wn_quantise_read(options, &s.asked));
    if (!has_layers(graph))
        return wn_fail(WAVENN_UNSUPPORTED, "the model has no convolution or matrix product with "
                                           "constant weights, so there is nothing to quantise");
    WN_TRY(study(&s, graph));
    WN_TRY(find_best(&s));
    WN_TRY(s.asked.precision == WN_MIXED ? wn_mix(&s) : wn_search_judge(&s));
    WN_TRY(check_task(&s));
    *out_parameters = s.best.parameters;
    WN_TRY(wn_scheme_parameters(arena, &s.best.scheme, s.wide, &out_parameters->quantisation));
    return record_choice(&s, record);
}
