#include "compiler/quantise/quantise.h"

#include <math.h>
#include <string.h>

#include "compiler/npu/report.h"
#include "compiler/quantise/adoption.h"
#include "compiler/quantise/balance.h"
#include "compiler/quantise/mixed.h"
#include "session/gate.h"

enum { FP16, U8, I8, I16, MIXED, PRECISIONS };
enum { UNSAID = -1 };

static const char *const precision_names[PRECISIONS] = {"fp16", "u8", "i8", "i16", "mixed"};
static const char *const range_names[WN_RANGE_METHODS] = {"minmax", "percentile", "mse"};
static const char *const balance_names[WN_BALANCE_KINDS] = {"none", "weights", "activations"};

typedef struct {
    int precision, ranges, balance;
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
    if (!find_name(options->equalise, balance_names, WN_BALANCE_KINDS, &asked->balance))
        return wn_fail(WAVENN_USAGE, "--equalise is none, weights or activations, not '%s'",
                       options->equalise);
    asked->precision = WN_MAX(asked->precision, FP16);
    return WN_OK;
}

wn_status wn_quantise_check(const wn_target *target, const wn_quantise_options *options,
                            bool has_calibration) {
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
    if (asked.precision == I16 && !target->has_int16)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the NN cores of %s take 8-bit integers only; use --precision u8 or mixed",
                       target->name);
    return WN_OK;
}

/* One way to quantise the graph, and how it fared. */
typedef struct {
    wn_balance balance;
    json_t *equalisation; /* NULL for none */
    wn_scheme scheme;
    wn_rehearsal rehearsal;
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
    WN_TRY(wn_rehearse(s->arena, &next.scheme, s->plain.scheme.survey->answers, &next.rehearsal));
    if (!s->best.rehearsal.parameters || next.rehearsal.snr > s->best.rehearsal.snr)
        s->best = next;
    return wn_json_append(s->tried, json_pack("{ss ss so}", "equalise", balance_names[next.balance],
                                              "ranges", range_names[next.scheme.ranges], "snr_db",
                                              wn_json_number(next.rehearsal.snr)));
}

static wn_status consider_balance(search *s, wn_balance balance) {
    attempt next = s->plain;
    WN_TRY(wn_balance_channels(s->arena, next.scheme.graph, next.scheme.survey, balance,
                               &next.equalisation));
    if (!next.equalisation)
        return s->best.rehearsal.parameters ? WN_OK : consider(s, next);
    wn_graph *graph;
    wn_survey *survey;
    WN_NEW(s->arena, survey, 1);
    WN_TRY(wn_graph_clone(s->arena, next.scheme.graph, &graph));
    WN_TRY(wn_rewrite_equalise.apply(graph, next.equalisation));
    WN_TRY(wn_graph_tidy(graph));
    WN_TRY(wn_survey_take(s->arena, graph, s->options->calibration, s->options->reporter, survey));
    next.balance = balance;
    next.scheme.graph = graph;
    next.scheme.survey = survey;
    return consider(s, next);
}

/* First the equalisation, then the ranges. Sixteen bits need neither choice. */
static wn_status find_best(search *s, request asked) {
    if (asked.precision == I16 && asked.balance == UNSAID)
        asked.balance = WN_BALANCE_NONE;
    if (asked.precision == I16)
        asked.ranges = WN_RANGE_MINMAX;
    wn_range_method first = asked.ranges == UNSAID ? WN_RANGE_MSE : (wn_range_method)asked.ranges;
    s->plain.scheme.ranges = first;
    for (int balance = 0; balance < WN_BALANCE_KINDS; balance++)
        if (asked.balance == UNSAID || asked.balance == balance)
            WN_TRY(consider_balance(s, (wn_balance)balance));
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
                  balance_names[s->best.balance], "calibration_inputs",
                  (json_int_t)s->options->calibration.count, "snr_db",
                  wn_json_number(s->best.rehearsal.snr), "tried", s->tried, "wide_layers", wide);
    wn_notice(s->options->reporter,
              "quantised to %s with --ranges %s --equalise %s; layers left float: %zu; on the "
              "calibration inputs the signal-to-noise ratio is %.1f dB",
              wn_type_name(scheme->type), range_names[scheme->ranges],
              balance_names[s->best.balance], json_array_size(wide), s->best.rehearsal.snr);
    if (s->best.rehearsal.snr < WN_DEFAULT_MIN_TASK_SNR && !scheme->wide)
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

static wn_status calibrate(wn_graph *graph, const wn_target *target,
                           const wn_quantise_options *options, request asked, json_t *rewrites,
                           json_t *record) {
    WN_SCRATCH(scratch);
    json_auto_t *simplify = json_array(), *tried = json_array();
    WN_TRY(wn_rewrites_add_simplify(simplify, graph));
    WN_TRY(wn_rewrites_apply(graph, simplify));
    WN_NEED(json_array_extend(rewrites, simplify) == 0);
    if (!has_layers(graph))
        return wn_fail(WAVENN_UNSUPPORTED, "the model has no convolution or matrix product with "
                                           "constant weights, so there is nothing to quantise");
    wn_survey survey;
    WN_TRY(wn_survey_take(&scratch, graph, options->calibration, options->reporter, &survey));
    search s = {&scratch, options, {.scheme = scheme_for(target, asked.precision)}, .tried = tried};
    s.plain.scheme.graph = graph;
    s.plain.scheme.survey = &survey;
    WN_TRY(find_best(&s, asked));
    if (asked.precision == MIXED) {
        double budget = options->budget ? options->budget : WN_DEFAULT_BUDGET_DB;
        WN_TRY(wn_widen_sensitive(&scratch, &s.best.scheme, survey.answers, budget,
                                  options->reporter, &s.best.rehearsal));
        WN_TRY(wn_json_set(record, "budget_db", json_real(budget)));
    }
    if (s.best.equalisation)
        WN_TRY(wn_rewrites_add(rewrites, &wn_rewrite_equalise, json_incref(s.best.equalisation)));
    WN_TRY(
        wn_rewrites_add(rewrites, &wn_rewrite_quantise, json_incref(s.best.rehearsal.parameters)));
    if (s.best.scheme.type == WAVENN_I8 && !target->has_channel_scales)
        WN_TRY(wn_rewrites_add(rewrites, &wn_rewrite_unsigned_per_tensor, json_object()));
    return record_choice(&s, record);
}

wn_status wn_quantise_plan(const wn_graph *graph, const wn_target *target,
                           const wn_quantise_options *options, json_t *rewrites, json_t *record) {
    WN_SCRATCH(scratch);
    request asked;
    wn_graph *copy;
    WN_TRY(wn_quantise_check(target, options, options->calibration.count > 0));
    WN_TRY(read_request(options, &asked));
    WN_TRY(wn_graph_clone(&scratch, graph, &copy));
    if (wn_comes_quantised(copy)) {
        WN_TRY(wn_adopt_quantised(copy, rewrites));
        if (!options->precision)
            return wn_fit_scales(copy, target, options->reporter, rewrites, record);
        WN_TRY(wn_rewrite_and_record(copy, &wn_rewrite_dequantise, json_object(), rewrites));
    }
    if (asked.precision == FP16)
        return WN_OK;
    return calibrate(copy, target, options, asked, rewrites, record);
}

wn_status wn_quantise_origin(wn_arena *arena, const wn_graph *graph, const json_t *rewrites,
                             wn_graph **out_origin) {
    json_auto_t *exact = json_array();
    for (size_t i = 0; i < json_array_size(rewrites); i++) {
        json_t *entry = json_array_get(rewrites, i);
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (!name || strcmp(name, wn_rewrite_quantise.name) == 0 ||
            strcmp(name, wn_rewrite_unsigned_per_tensor.name) == 0)
            break;
        WN_TRY(wn_json_append(exact, json_incref(entry)));
    }
    WN_TRY(wn_graph_clone(arena, graph, out_origin));
    return wn_rewrites_apply(*out_origin, exact);
}
