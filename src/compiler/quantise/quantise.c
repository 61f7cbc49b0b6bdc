#include "compiler/quantise/quantise.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/rewrite.h"
#include "compiler/quantise/equalisation.h"
#include "compiler/quantise/mixed.h"
#include "session/gate.h"

enum { FP16, U8, I8, I16, MIXED, PRECISIONS };
enum { UNSAID = -1 };

static const char *const precision_names[PRECISIONS] = {"fp16", "u8", "i8", "i16", "mixed"};
static const char *const range_names[WN_RANGE_METHODS] = {"minmax", "percentile", "mse"};
static const char *const equalise_names[WN_EQUALISE_KINDS] = {"none", "weights", "activations"};

typedef struct {
    int precision, ranges, equalise;
} request;

static bool find_name(const char *name, const char *const *names, int count, int *out_index) {
    *out_index = UNSAID;
    for (int i = 0; name && i < count; i++)
        *out_index = strcmp(name, names[i]) == 0 ? i : *out_index;
    return !name || *out_index != UNSAID;
}

static wn_status read_request(const wn_quantise_options *options, request *asked) {
    if (!find_name(options->precision, precision_names, PRECISIONS, &asked->precision))
        return wn_fail(WAVENN_USAGE, "--precision is fp16, u8, i8, i16 or mixed, not '%s'",
                       options->precision);
    if (!find_name(options->ranges, range_names, WN_RANGE_METHODS, &asked->ranges))
        return wn_fail(WAVENN_USAGE, "--ranges is minmax, percentile or mse, not '%s'",
                       options->ranges);
    if (!find_name(options->equalise, equalise_names, WN_EQUALISE_KINDS, &asked->equalise))
        return wn_fail(WAVENN_USAGE, "--equalise is none, weights or activations, not '%s'",
                       options->equalise);
    asked->precision = WN_MAX(asked->precision, FP16);
    return WN_OK;
}

bool wn_quantise_calibrates(const wn_quantise_options *options) {
    return options->precision && strcmp(options->precision, precision_names[FP16]) != 0;
}

wn_status wn_quantise_check(const wn_target *target, const wn_quantise_options *options,
                            bool has_calibration) {
    (void)target;
    request asked;
    WN_TRY(read_request(options, &asked));
    if (options->budget != 0 && asked.precision != MIXED)
        return wn_fail(WAVENN_USAGE, "--budget goes with --precision mixed");
    if (!(options->budget >= 0 && isfinite(options->budget)))
        return wn_fail(WAVENN_USAGE, "--budget is a signal-to-noise ratio in dB, above 0");
    if (asked.precision == FP16 && (has_calibration || options->ranges || options->equalise))
        return wn_fail(WAVENN_USAGE, "--%s goes with --precision u8, i8, i16 or mixed",
                       has_calibration   ? "calibrate"
                       : options->ranges ? "ranges"
                                         : "equalise");
    if (asked.precision != FP16 && !has_calibration)
        return wn_fail(WAVENN_USAGE,
                       "--precision %s needs --calibrate PATH...: typical inputs, as .npz files, "
                       "recordings or photos, or folders of them",
                       options->precision);
    return WN_OK;
}

/* One way to quantise the graph, and how it fared. */
typedef struct {
    wn_equalise_method equalise;
    wn_equalisation equalisation;
    wn_scheme scheme;
    wn_bias_correction corrected;
} attempt;

typedef struct {
    wn_arena *arena;
    const wn_quantise_options *options;
    attempt plain, best;
    json_t *tried;
} search;

/* Equalising may cost a little at a Clip, so all are judged by the plain graph's answers. */
static wn_status consider(search *s, attempt next) {
    wn_progress(s->options->reporter, "trying scales", -1);
    WN_TRY(wn_correct_biases(s->arena, &next.scheme, s->plain.scheme.statistics->answers,
                             &next.corrected));
    if (!s->best.corrected.quantisation.values || next.corrected.snr > s->best.corrected.snr)
        s->best = next;
    return wn_json_append(s->tried,
                          json_pack("{ss ss so}", "equalise", equalise_names[next.equalise],
                                    "ranges", range_names[next.scheme.ranges], "snr_db",
                                    wn_json_number(next.corrected.snr)));
}

static wn_status consider_equalising(search *s, wn_equalise_method equalise) {
    attempt next = s->plain;
    WN_TRY(wn_equalisation_choose(s->arena, next.scheme.graph, next.scheme.statistics, equalise,
                                  &next.equalisation));
    if (!next.equalisation.count)
        return s->best.corrected.quantisation.values ? WN_OK : consider(s, next);
    wn_graph *graph;
    wn_statistics *statistics;
    WN_NEW(s->arena, statistics, 1);
    WN_TRY(wn_graph_clone(s->arena, next.scheme.graph, &graph));
    WN_TRY(wn_apply_rewrite(graph, &wn_rewrite_equalise,
                            &(wn_parameters){.equalisation = next.equalisation}));
    WN_TRY(wn_statistics_gather(s->arena, graph, s->options->calibration, s->options->reporter,
                                statistics));
    next.equalise = equalise;
    next.scheme.graph = graph;
    next.scheme.statistics = statistics;
    return consider(s, next);
}

/* First the equalisation, then the ranges. Sixteen bits need neither choice. */
static wn_status find_best(search *s, request asked) {
    if (asked.precision == I16 && asked.equalise == UNSAID)
        asked.equalise = WN_EQUALISE_NONE;
    if (asked.precision == I16)
        asked.ranges = WN_RANGE_MINMAX;
    wn_range_method first = asked.ranges == UNSAID ? WN_RANGE_MSE : (wn_range_method)asked.ranges;
    s->plain.scheme.ranges = first;
    for (int equalise = 0; equalise < WN_EQUALISE_KINDS; equalise++)
        if (asked.equalise == UNSAID || asked.equalise == equalise)
            WN_TRY(consider_equalising(s, (wn_equalise_method)equalise));
    attempt next = s->best;
    for (int ranges = 0; asked.ranges == UNSAID && ranges < WN_RANGE_METHODS; ranges++) {
        next.scheme.ranges = (wn_range_method)ranges;
        if (next.scheme.ranges != first)
            WN_TRY(consider(s, next));
    }
    return WN_OK;
}

static wn_status record_choice(const search *s, json_t *record) {
    const wn_scheme *scheme = &s->best.scheme;
    json_auto_t *wide = json_array();
    for (const wn_node *node = scheme->graph->first; scheme->wide && node; node = node->next)
        if (wn_is_layer(node) && scheme->wide[node->outputs[0]->id])
            WN_TRY(wn_json_append(wide, wn_json_text(wn_node_source(scheme->graph, node).name)));
    json_t *fields =
        json_pack("{ss sb ss ss sI so sO sO}", "type", wn_type_name(scheme->type), "channel_scales",
                  scheme->channel_scales, "ranges", range_names[scheme->ranges], "equalise",
                  equalise_names[s->best.equalise], "calibration_inputs",
                  (json_int_t)s->options->calibration.count, "snr_db",
                  wn_json_number(s->best.corrected.snr), "tried", s->tried, "wide_layers", wide);
    wn_notice(s->options->reporter,
              "quantised to %s with --ranges %s --equalise %s; layers left float: %zu; on the "
              "calibration inputs the signal-to-noise ratio is %.1f dB",
              wn_type_name(scheme->type), range_names[scheme->ranges],
              equalise_names[s->best.equalise], json_array_size(wide), s->best.corrected.snr);
    if (s->best.corrected.snr < WN_DEFAULT_MIN_TASK_SNR && !scheme->wide)
        wn_notice(s->options->reporter,
                  "that is little: `--precision mixed` keeps the sensitive layers float");
    return json_object_update_new(record, fields) == 0 ? WN_OK : wn_no_memory();
}

static bool has_layers(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_is_layer(node))
            return true;
    return false;
}

/* Chips without channel scales are those whose 8-bit type is uint8. */
static wn_scheme scheme_for(const wn_target *target, int precision) {
    if (precision == I16)
        return (wn_scheme){.type = WAVENN_I16};
    if (precision == U8 || (precision == MIXED && !target->has_channel_scales))
        return (wn_scheme){.type = WAVENN_U8};
    return (wn_scheme){.type = WAVENN_I8, .channel_scales = target->has_channel_scales};
}

wn_status wn_calibrate(wn_arena *arena, const wn_graph *graph, const wn_target *target,
                       const wn_quantise_options *options, json_t *record,
                       wn_parameters *out_parameters) {
    request asked;
    json_auto_t *tried = json_array();
    WN_TRY(read_request(options, &asked));
    if (!has_layers(graph))
        return wn_fail(WAVENN_UNSUPPORTED, "the model has no convolution or matrix product with "
                                           "constant weights, so there is nothing to quantise");
    wn_statistics statistics;
    WN_TRY(
        wn_statistics_gather(arena, graph, options->calibration, options->reporter, &statistics));
    search s = {arena, options, {.scheme = scheme_for(target, asked.precision)}, .tried = tried};
    s.plain.scheme.graph = graph;
    s.plain.scheme.statistics = &statistics;
    WN_TRY(find_best(&s, asked));
    if (asked.precision == MIXED) {
        double budget = options->budget ? options->budget : WN_DEFAULT_BUDGET_DB;
        WN_TRY(wn_widen_sensitive(arena, &s.best.scheme, statistics.answers, budget,
                                  options->reporter, &s.best.corrected));
        WN_TRY(wn_json_set(record, "budget_db", json_real(budget)));
    }
    *out_parameters = (wn_parameters){.equalisation = s.best.equalisation,
                                      .quantisation = s.best.corrected.quantisation};
    return record_choice(&s, record);
}
