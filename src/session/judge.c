#include "session/judge.h"

#include <math.h>

/* The most that any draw so far has done to a group. */
typedef struct {
    double noise, worst_error;
} envelope;

typedef struct {
    const wn_expectation *expectation;
    wn_groups groups;
    envelope *rounding; /* for each */
    wn_finding *finding;
} hearing;

static bool is_close(const wn_group *group) {
    return wn_group_snr(group) >= WN_CLOSE_DB && !group->ruined &&
           group->worst_error <= WN_GATE_RELATIVE * group->peak;
}

/* A step of a grid, in the units of the groups. */
static double step_of(const wn_expectation *expectation) {
    return expectation->grid.step * expectation->channels.scale;
}

/* Errors of one step pass anywhere, so rounding is taken to give half a step at least. */
static bool is_explained(const hearing *self, size_t index) {
    const wn_group *group = &self->groups.items[index];
    const envelope *rounding = &self->rounding[index];
    double step = step_of(self->expectation);
    bool has_no_miss = !self->finding->whole.misses || group->worst_error <= WN_GATE_ABSOLUTE;
    if (step ? group->worst_error <= 1.5 * step : has_no_miss && is_close(group))
        return true;
    double noise = fmax(rounding->noise, (double)group->elements * step * step / 4);
    return group->noise <= pow(10, WN_ROUNDING_MARGIN_DB / 10) * noise &&
           group->worst_error <= WN_ROUNDING_OUTLIER * fmax(rounding->worst_error, step / 2);
}

/* The index of the first group that rounding does not account for, or the count. */
static size_t first_unexplained(const hearing *self) {
    size_t index = 0;
    while (index < self->groups.count && is_explained(self, index))
        index++;
    return index;
}

static size_t draws_for(const hearing *self, size_t index) {
    const wn_group *group = &self->groups.items[index];
    bool is_narrow = group->noise <= 100 * self->rounding[index].noise;
    return is_narrow && group->elements <= WN_MOST_DRAWS ? WN_MOST_DRAWS : WN_DRAWS;
}

static wn_status draw(wn_imitation *imitation, size_t number, wn_tensors *values) {
    if (values->count)
        return WN_OK;
    return wn_rounded_run(
        imitation->arena, imitation->partitions, imitation->partition_count, imitation->inputs,
        values == &imitation->base ? imitation->baseline : imitation->rounding, number, values);
}

/* The errors of a draw are laid over the expected values, so that it has the same groups. */
static wn_status widen(hearing *self, wn_imitation *imitation, size_t number) {
    WN_SCRATCH(scratch);
    const wn_expectation *expectation = self->expectation;
    const wn_tensor *expected = &expectation->expected;
    WN_TRY(draw(imitation, 0, &imitation->base));
    WN_TRY(draw(imitation, number, &imitation->draws[number]));
    const wn_tensor *base = wn_tensors_find(imitation->base, expected->name);
    const wn_tensor *drawn = wn_tensors_find(imitation->draws[number], expected->name);
    wn_tensor moved = *expected;
    wn_errors *errors;
    WN_TRY(wn_tensor_alloc(&scratch, &moved));
    for (size_t i = 0, count = wn_shape_count(&moved.shape); i < count; i++) {
        double from = wn_element_load(base->type, base->data, i);
        double to = wn_element_load(drawn->type, drawn->data, i);
        double wanted = wn_element_load(expected->type, expected->data, i);
        wn_element_store(moved.type, moved.data, i, from == wanted ? to : wanted + (to - from));
    }
    WN_TRY(wn_errors_create(&scratch, &expectation->channels, &errors));
    wn_errors_add(errors, &moved, expected);
    wn_groups groups = wn_errors_groups(errors);
    for (size_t i = 0; i < self->groups.count; i++) {
        envelope *most = &self->rounding[i];
        most->noise = fmax(most->noise, groups.items[i].noise);
        most->worst_error = fmax(most->worst_error, groups.items[i].worst_error);
    }
    return WN_OK;
}

static void point_at(hearing *self, size_t index, wn_outcome outcome) {
    const wn_group *group = &self->groups.items[index];
    wn_group rounded = {.signal = group->signal, .noise = self->rounding[index].noise};
    wn_finding *finding = self->finding;
    finding->outcome = outcome;
    finding->where = wn_group_text(group);
    finding->layer = group->loudest ? group->loudest->layer : NULL;
    finding->snr = wn_group_snr(group);
    finding->rounding_snr = wn_group_snr(&rounded);
    finding->peak = group->peak;
}

static void check_floor(hearing *self) {
    const wn_expectation *expectation = self->expectation;
    size_t loudest = 0;
    for (size_t i = 1; i < self->groups.count; i++)
        if (self->groups.items[i].signal > self->groups.items[loudest].signal)
            loudest = i;
    for (size_t i = 0; expectation->floor && i < self->groups.count; i++) {
        const wn_group *group = &self->groups.items[i];
        if ((expectation->floors_each || i == loudest) &&
            !(wn_group_snr(group) >= expectation->floor)) {
            point_at(self, i, WN_RUINED_BY_ROUNDING);
            return;
        }
        if (expectation->floors_each && group->ruined) {
            point_at(self, i, WN_RUINED_BY_ROUNDING);
            self->finding->where = wn_channel_text(group->ruined);
            self->finding->snr = group->ruined_snr;
            return;
        }
    }
}

wn_status wn_judge(const wn_expectation *expectation, const wn_tensor *actual,
                   wn_imitation *imitation, wn_finding *out_finding) {
    WN_SCRATCH(scratch);
    wn_errors *errors;
    *out_finding = (wn_finding){
        WN_CLOSE, wn_compare(actual, &expectation->expected, expectation->grid), INFINITY};
    if (out_finding->whole.exact == out_finding->whole.count && !out_finding->whole.masked)
        return WN_OK;
    WN_TRY(wn_errors_create(&scratch, &expectation->channels, &errors));
    wn_errors_add(errors, actual, &expectation->expected);
    hearing self = {expectation, wn_errors_groups(errors), .finding = out_finding};
    bool close = !out_finding->whole.misses;
    size_t worst = 0;
    for (size_t i = 0; i < self.groups.count; i++) {
        const wn_group *group = &self.groups.items[i];
        close &= expectation->grid.step || is_close(group);
        out_finding->has_ruined_channel |= group->ruined != NULL;
        worst = wn_group_snr(group) < out_finding->lowest_snr ? i : worst;
        out_finding->lowest_snr = fmin(out_finding->lowest_snr, wn_group_snr(group));
    }
    if (close)
        return WN_OK;
    WN_NEW(&scratch, self.rounding, self.groups.count);
    size_t at_fault = worst;
    for (size_t i = 0; imitation && at_fault < self.groups.count && i < draws_for(&self, at_fault);
         i++) {
        WN_TRY(widen(&self, imitation, i));
        at_fault = first_unexplained(&self);
    }
    bool explained = at_fault == self.groups.count;
    point_at(&self, explained ? worst : at_fault, explained ? WN_ROUNDED : WN_WRONG);
    if (explained)
        check_floor(&self);
    return WN_OK;
}

void wn_finding_excuse_quiet(wn_finding *finding, double sound_error) {
    double allowed = finding->whole.misses ? sound_error : WN_ROUNDING_OUTLIER * sound_error;
    if (finding->outcome == WN_RUINED_BY_ROUNDING && finding->whole.worst_error <= allowed)
        finding->outcome = WN_ROUNDED;
}

wn_status wn_finding_failure(const wn_finding *finding, wn_grid grid) {
    const wn_comparison *whole = &finding->whole;
    wn_status status = wn_fail(WAVENN_GATE_FAILED, "in %s the signal-to-noise ratio is %.1f dB",
                               finding->where.text, finding->snr);
    if (!whole->misses)
        return status;
    return wn_hint(status,
                   "%zu of %zu values miss the %s gate (element %zu is %.6g and should be %.6g)",
                   whole->misses, whole->count, grid.step ? "one-step" : "FP16", whole->index,
                   whole->actual, whole->expected);
}
