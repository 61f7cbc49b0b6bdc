#include "compiler/quantise/quantise.h"

#include "compiler/passes/rewrite.h"
#include "compiler/quantise/banding.h"
#include "compiler/quantise/held_out.h"
#include "compiler/quantise/sensitivity.h"
#include "compiler/quantise/verdict.h"
#include "compiler/quantise/widths.h"
#include "package/seal.h"
#include "session/thresholds.h"

/* One way to quantise the graph, and how it fares before any widening. */
typedef struct {
    wn_equalise_method equalise;
    wn_parameters parameters; /* but for the quantisation */
    wn_scheme scheme;
    wn_task_figures figures;
} attempt;

typedef struct {
    wn_arena *arena;
    const wn_target *target;
    const wn_quantise_options *options;
    wn_quantise_request asked;
    wn_input_sets studied;
    wn_examples examples, held_back; /* the former if there were too few to hold any back */
    attempt plain, best;
    double least_cycles; /* of any attempt, in 8 bits */
    json_t *tried;
    bool *wide;          /* by the groups of the best */
    double *noises;      /* likewise; NULL until they are wanted */
    wn_task_gate *final; /* of that on the inputs that were held back */
} search;

static wn_status evaluate(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                          const wn_examples *examples, double gain, wn_task_gate **out_gate) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    WN_TRY(wn_scheme_apply(&scratch, scheme, wide, &graph));
    return wn_evaluate(arena, examples, graph, gain, out_gate);
}

/* Equalising may cost a little at a Clip, so all are judged by the plain graph's answers. */
static wn_status consider(search *s, attempt next) {
    WN_SCRATCH(scratch);
    bool *wide;
    wn_task_gate *gate;
    double cycles;
    wn_progress(s->options->reporter, "rounding the weights", -1);
    WN_TRY(wn_scheme_complete(s->arena, &next.scheme));
    WN_NEW(s->arena, wide, next.scheme.placement.group_count);
    memset(wide, s->asked.precision == WN_I16, next.scheme.placement.group_count);
    WN_TRY(evaluate(&scratch, &next.scheme, wide, &s->examples, 1, &gate));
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

static wn_status rewrite_and_study(const search *s, const wn_rewrite *rewrite, attempt *next) {
    wn_graph *graph;
    wn_observation *seen;
    WN_TRY(wn_graph_clone(s->arena, next->scheme.graph, &graph));
    WN_TRY(wn_apply_rewrite(graph, rewrite, &next->parameters));
    WN_TRY(wn_statistics_gather(s->arena, graph, s->studied, s->options->reporter, &seen));
    next->scheme.graph = graph;
    next->scheme.seen = seen;
    return WN_OK;
}

static wn_status consider_equalising(search *s, wn_equalise_method equalise) {
    attempt next = s->plain;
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

static wn_status rank(search *s) {
    return s->noises ? WN_OK
                     : wn_sensitivities(s->arena, &s->best.scheme, s->wide, &s->examples,
                                        s->options->reporter, &s->noises);
}

/* Sixteen bits clip nothing. */
static bool tries_ranges(const search *s) {
    return s->asked.ranges == WN_UNSAID && s->asked.precision != WN_I16;
}

/* First the equalisation, for the whole graph, and then the range of each group. */
static wn_status find_best(search *s) {
    wn_quantise_request asked = s->asked;
    if (asked.precision == WN_I16)
        asked.ranges = WN_RANGE_MINMAX;
    s->plain.scheme.ranges =
        asked.ranges == WN_UNSAID ? WN_RANGE_MSE : (wn_range_method)asked.ranges;
    s->plain.scheme.expects_more = s->asked.ranges == WN_UNSAID;
    for (int equalise = 0; equalise < WN_EQUALISE_KINDS; equalise++)
        if (asked.equalise == WN_UNSAID || asked.equalise == equalise)
            WN_TRY(consider_equalising(s, (wn_equalise_method)equalise));
    if (!tries_ranges(s))
        return WN_OK;
    WN_TRY(rank(s));
    return wn_refine_ranges(s->arena, &s->best.scheme, &s->examples, s->options->reporter,
                            s->noises);
}

static wn_status judge(search *s) {
    return evaluate(s->arena, &s->best.scheme, s->wide, &s->held_back, 1, &s->final);
}

/* The full aim is the budget, or else the task's gate at the ample gain. */
typedef enum { FULL_AIM, LEAST_AIM } aim;

static wn_status meets(const search *s, aim wanted, bool *out_met) {
    WN_SCRATCH(scratch);
    double budget = s->options->budget;
    double gain = wanted == LEAST_AIM ? WN_LEAST_GAIN : budget ? 1 : WN_AMPLE_GAIN;
    wn_task_gate *gate;
    WN_TRY(evaluate(&scratch, &s->best.scheme, s->wide, &s->examples, gain, &gate));
    wn_task_figures figures = wn_task_gate_figures(gate);
    *out_met = wanted == LEAST_AIM ? wn_keeps_task(gate)
               : budget            ? figures.snr >= budget
                                   : figures.passed;
    return WN_OK;
}

static void widen_to(const search *s, const wn_widening *widening, size_t step) {
    for (size_t group = 0; group < s->best.scheme.placement.group_count; group++)
        s->wide[group] = widening->steps[group] <= step;
}

/* The fewest steps above `too_few` that meet the aim, and at most `enough`. */
static wn_status bisect(const search *s, const wn_widening *widening, aim wanted, size_t too_few,
                        size_t enough, size_t *out_steps) {
    for (size_t all = enough - too_few; too_few + 1 < enough;) {
        size_t tried = (too_few + enough) / 2;
        bool met;
        wn_progress(s->options->reporter, "choosing widths",
                    1 - log2((double)(enough - too_few)) / log2((double)all));
        widen_to(s, widening, tried);
        WN_TRY(meets(s, wanted, &met));
        *(met ? &enough : &too_few) = tried;
    }
    *out_steps = enough;
    return WN_OK;
}

/* Given that eight bits miss the full aim. Past a fair price, only the least aim is paid for. */
static wn_status find_steps(const search *s, const wn_widening *widening, size_t *out_steps) {
    const wn_task *task = s->options->task;
    if (s->options->budget || (task && task->kind && task->kind->pools_answers))
        return bisect(s, widening, FULL_AIM, 0, widening->count, out_steps);
    size_t fair = 0;
    while (fair < widening->count && widening->cycles[fair + 1] <= WN_FAIR_PRICE * s->least_cycles)
        fair++;
    bool met;
    widen_to(s, widening, fair);
    WN_TRY(meets(s, LEAST_AIM, &met));
    return met ? bisect(s, widening, FULL_AIM, 0, fair, out_steps)
               : bisect(s, widening, LEAST_AIM, fair, widening->count, out_steps);
}

/* Goes beyond the aim for as long as the inputs that were held back want it. */
static wn_status choose_widths(search *s) {
    WN_SCRATCH(scratch);
    bool met;
    WN_TRY(meets(s, FULL_AIM, &met));
    WN_TRY(judge(s));
    if (met && wn_keeps_task(s->final))
        return WN_OK;
    wn_widening widening;
    size_t steps = 1;
    WN_TRY(rank(s));
    WN_TRY(wn_widening_plan(&scratch, &s->best.scheme, s->target, s->noises, &widening));
    if (!met)
        WN_TRY(find_steps(s, &widening, &steps));
    for (size_t more = 1;; steps = WN_MIN(steps + more, widening.count), more *= 2) {
        widen_to(s, &widening, steps);
        WN_TRY(judge(s));
        if (steps == widening.count || wn_keeps_task(s->final))
            return WN_OK;
    }
}

/* One stray input among a few can cost a ratio much. Short of ruin, the default one counts as
 * missed only if the inputs that were studied miss it too. */
static wn_status is_lost(const search *s, bool *out_lost) {
    WN_SCRATCH(scratch);
    wn_task_figures figures = wn_task_gate_figures(s->final);
    *out_lost = !wn_keeps_task(s->final);
    if (!*out_lost || figures.ruined || figures.least_agreement || s->options->limits.min_snr)
        return WN_OK;
    wn_task_gate *gate;
    WN_TRY(evaluate(&scratch, &s->best.scheme, s->wide, &s->examples, 1, &gate));
    *out_lost = !wn_keeps_task(gate);
    return WN_OK;
}

static const char *cure_for(const search *s) {
    if (s->asked.precision == WN_U8 || s->asked.precision == WN_I8)
        return s->target->has_float16
                   ? "`--precision mixed` gives such layers 16 bits, and without --precision and "
                     "--calibrate all are FP16"
                   : "leave out --precision, and wavenn gives such layers 16 bits";
    return "even 16 bits do not keep it, so these inputs may leave the ranges that the others "
           "show; calibrate on more inputs like them";
}

static wn_status record_choice(const search *s, json_t *record) {
    const wn_scheme *scheme = &s->best.scheme;
    json_auto_t *wide = json_array();
    size_t layers = 0;
    for (const wn_node *node = scheme->graph->first; node; node = node->next) {
        layers += wn_is_layer(node);
        if (wn_is_layer(node) && s->wide[scheme->placement.groups[node->inputs[0]->id]])
            WN_TRY(wn_json_append(wide, wn_json_text(wn_node_source(scheme->graph, node).name)));
    }
    wn_task_figures figures = wn_task_gate_figures(s->final);
    size_t given = s->options->calibration.count, held_back = given - s->studied.count;
    const char *type =
        wn_type_name(s->asked.precision == WN_I16 ? WAVENN_I16 : scheme->narrow_type);
    wn_notice(s->options->reporter,
              "quantised with --equalise %s; %zu of %zu layers have 16 bits; on %zu "
              "%s the signal-to-noise ratio is %.1f dB",
              wn_equalise_names[s->best.equalise], json_array_size(wide), layers,
              s->held_back.sets.count,
              held_back ? "inputs that were held back" : "of the same inputs", figures.snr);
    if (s->options->budget)
        WN_TRY(wn_json_set(record, "budget_db", json_real(s->options->budget)));
    return wn_fields_add(
        record, json_pack("{ss sb ss ss sI sI so so sO sO}", "type", type, "channel_scales",
                          scheme->channel_scales, "ranges",
                          tries_ranges(s) ? "each" : wn_range_names[scheme->ranges], "equalise",
                          wn_equalise_names[s->best.equalise], "calibration_inputs",
                          (json_int_t)given, "held_back", (json_int_t)held_back, "snr_db",
                          wn_json_number(figures.snr), "task_gate", wn_task_gate_json(s->final),
                          "tried", s->tried, "wide_layers", wide));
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
        return (wn_scheme){graph, NULL, WAVENN_I8, target->has_channel_scales};
    return (wn_scheme){graph, NULL, WAVENN_U8};
}

static wn_status study(search *s, const wn_graph *graph) {
    const wn_quantise_options *options = s->options;
    wn_input_sets held_back;
    wn_observation *seen;
    WN_TRY(wn_hold_back(s->arena, options->calibration, &s->studied, &held_back));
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
    search s = {arena, target, options, .tried = tried};
    WN_TRY(wn_quantise_read(options, &s.asked));
    if (!has_layers(graph))
        return wn_fail(WAVENN_UNSUPPORTED, "the model has no convolution or matrix product with "
                                           "constant weights, so there is nothing to quantise");
    WN_TRY(study(&s, graph));
    WN_TRY(find_best(&s));
    WN_TRY(s.asked.precision == WN_MIXED ? choose_widths(&s) : judge(&s));
    bool lost;
    WN_TRY(is_lost(&s, &lost));
    if (lost)
        return wn_context(wn_refuse_quantisation(s.final, &s.best.scheme, s.wide, &s.held_back,
                                                 cure_for(&s), options->reporter),
                          "in %s, on %zu of the calibration inputs", options->precision,
                          s.held_back.sets.count);
    *out_parameters = s.best.parameters;
    WN_TRY(wn_scheme_parameters(arena, &s.best.scheme, s.wide, &out_parameters->quantisation));
    return record_choice(&s, record);
}
