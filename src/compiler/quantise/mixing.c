#include "compiler/quantise/mixing.h"

#include "compiler/quantise/sensitivity.h"
#include "compiler/quantise/verdict.h"
#include "compiler/quantise/widths.h"
#include "session/thresholds.h"

/* The noise of one such value can hide that of the next. */
enum { MOST_FLOAT_ROUNDS = 4 };

/* Of the noisiest group's noise: without int16, each round leaves those above it float. */
#define NOISIEST_SHARE 0.25

/* The full aim is the budget, or else the task's gate at the ample gain. */
typedef enum { FULL_AIM, LEAST_AIM } aim;

static wn_status meets(const wn_search *s, aim wanted, bool *out_met) {
    WN_SCRATCH(scratch);
    double budget = s->options->budget;
    double gain = wanted == LEAST_AIM ? WN_LEAST_GAIN : budget ? 1 : WN_AMPLE_GAIN;
    wn_task_gate *gate;
    WN_TRY(wn_search_evaluate(&scratch, s, gain, &gate));
    wn_task_figures figures = wn_task_gate_figures(gate);
    *out_met = wanted == LEAST_AIM ? wn_keeps_task(gate)
               : budget            ? figures.snr >= budget
                                   : figures.passed;
    return WN_OK;
}

static void widen_to(const wn_search *s, const wn_widening *widening, size_t step) {
    for (size_t group = 0; group < s->best.scheme.placement.group_count; group++)
        s->wide[group] = widening->steps[group] <= step;
}

/* The fewest steps above `too_few` that meet the aim, and at most `enough`. */
static wn_status bisect(const wn_search *s, const wn_widening *widening, aim wanted, size_t too_few,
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
static wn_status find_steps(const wn_search *s, const wn_widening *widening, size_t *out_steps) {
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
static wn_status choose_widths(wn_search *s) {
    WN_SCRATCH(scratch);
    bool met;
    WN_TRY(meets(s, FULL_AIM, &met));
    WN_TRY(wn_search_judge(s));
    if (met && wn_keeps_task(s->final))
        return WN_OK;
    wn_widening widening;
    size_t steps = 1;
    WN_TRY(wn_search_rank(s));
    WN_TRY(wn_widening_plan(&scratch, &s->best.scheme, s->target, s->noises, &widening));
    if (!met)
        WN_TRY(find_steps(s, &widening, &steps));
    for (size_t more = 1;; steps = WN_MIN(steps + more, widening.count), more *= 2) {
        widen_to(s, &widening, steps);
        WN_TRY(wn_search_judge(s));
        if (steps == widening.count || wn_keeps_task(s->final))
            return WN_OK;
    }
}

static bool all_are_wide(const wn_search *s) {
    return !memchr(s->wide, false, s->best.scheme.placement.group_count);
}

/* The noise above which a group stays float: what 16 bits should keep under, or on a chip without
 * them, a share of the noisiest group's. */
static double most_noise(const wn_search *s, const double *noises) {
    if (s->target->has_int16)
        return pow(10, -fmax(WN_LEAST_WIDE_DB, s->options->budget) / 10);
    double worst = 0;
    for (size_t group = 0; group < s->best.scheme.placement.group_count; group++)
        worst = fmax(worst, noises[group]);
    return worst * NOISIEST_SHARE;
}

/* Marks the groups that their width does not hold, unless there are none or that leaves no
 * integers.
 */
static wn_status leave_floats(wn_search *s, bool *out_changed) {
    wn_scheme next = s->best.scheme;
    size_t values = next.graph->value_count;
    double *noises;
    bool *floats, any = false;
    *out_changed = false;
    WN_TRY(wn_sensitivities(s->arena, &next, s->wide, &s->examples, s->options->reporter, &noises));
    double most = most_noise(s, noises);
    WN_NEW(s->arena, floats, values);
    for (size_t id = 0; id < values; id++) {
        size_t group = next.placement.groups[id];
        bool is_too_coarse = group != WN_NO_GROUP && noises[group] > most;
        floats[id] = is_too_coarse || (next.floats && next.floats[id]);
        any |= is_too_coarse;
    }
    if (!any)
        return WN_OK;
    next.floats = floats;
    WN_TRY(wn_scheme_complete(s->arena, &next));
    if (!next.placement.group_count)
        return WN_OK;
    *out_changed = true;
    s->best.scheme = next;
    s->noises = NULL;
    WN_NEW(s->arena, s->wide, next.placement.group_count);
    WN_TRY(wn_narrow_cycles(&next, s->target, &s->least_cycles));
    return wn_search_ranges(s);
}

/* A float layer costs a way to the CPU and back, so only the least aim is paid for. */
static wn_status mix_with_floats(wn_search *s) {
    for (bool met, changed = true; changed;) {
        WN_TRY(meets(s, s->options->budget ? FULL_AIM : LEAST_AIM, &met));
        WN_TRY(wn_search_judge(s));
        if (met && wn_keeps_task(s->final))
            break;
        WN_TRY(leave_floats(s, &changed));
    }
    return WN_OK;
}

wn_status wn_mix(wn_search *s) {
    if (!s->target->has_int16)
        return mix_with_floats(s);
    for (int round = 0;; round++) {
        bool met, changed;
        WN_TRY(choose_widths(s));
        if (round == MOST_FLOAT_ROUNDS || !all_are_wide(s))
            return WN_OK;
        WN_TRY(meets(s, FULL_AIM, &met));
        if (met)
            return WN_OK;
        WN_TRY(leave_floats(s, &changed));
        if (!changed)
            return WN_OK;
    }
}
