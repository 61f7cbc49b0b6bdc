#include "compiler/quantise/task_gate.h"

#include "compiler/quantise/labels.h"
#include "session/gate.h"
#include "session/groups.h"
#include "session/tail.h"
#include "tasks/vad/contract.h"

typedef struct {
    const char *name;
    wn_errors *errors, *rounding;
    wn_comparison whole; /* only where ruin is accepted */
    wn_labelling labels; /* these are counted, unless the user asks for a ratio */
    wn_tally tally, rounded_tally;
} output;

struct wn_task_gate {
    wn_task task;
    wn_task_limits limits;
    output *outputs;
    size_t output_count, runs;
    wn_tally tally, rounded_tally;
    wn_tail_runner *actual_tail, *expected_tail; /* for a task that counts answers */
};

wn_status wn_task_limits_check(wn_task_limits limits) {
    if (!(limits.min_snr >= 0 && isfinite(limits.min_snr)))
        return wn_fail(WAVENN_USAGE, "a signal-to-noise ratio is a number of decibels above 0");
    if (!(limits.min_agreement >= 0 && limits.min_agreement <= 1))
        return wn_fail(WAVENN_USAGE,
                       "the agreement is a share above 0 and at most 1, such as 0.98");
    return WN_OK;
}

static wn_status recognise(const wn_graph *graph, wn_task *task) {
    const wn_shape *scores = &graph->outputs[0]->shape;
    if (task->kind || scores->rank < 2 || scores->dims[scores->rank - 1] > 2)
        return WN_OK;
    wn_vad_contract contract;
    wn_status other = wn_vad_contract_of(graph, task, 0, &contract);
    task->kind = other ? NULL : &wn_task_vad;
    return wn_dismiss(other);
}

wn_status wn_task_gate_create(wn_arena *arena, const wn_task *task, const wn_graph *source,
                              wn_task_limits limits, wn_task_gate **out_gate) {
    wn_task_gate *gate;
    WN_NEW(arena, gate, 1);
    *gate = (wn_task_gate){task ? *task : (wn_task){0}, limits, NULL, source->output_count};
    gate->task.source = source;
    if (task)
        WN_TRY(recognise(source, &gate->task));
    if (gate->task.kind && gate->task.kind->agree) {
        WN_TRY(wn_tail_runner_create(arena, source, false, &gate->actual_tail));
        WN_TRY(wn_tail_runner_create(arena, source, false, &gate->expected_tail));
    }
    WN_NEW(arena, gate->outputs, source->output_count);
    for (size_t i = 0; i < source->output_count; i++) {
        wn_channels channels;
        gate->outputs[i].name = source->outputs[i]->name;
        gate->outputs[i].labels =
            limits.min_snr ? WN_NO_LABELS : wn_labelling_of(source->outputs[i]);
        WN_TRY(wn_channels_find(arena, source, source->outputs[i], &channels));
        WN_TRY(wn_errors_create(arena, &channels, &gate->outputs[i].errors));
        WN_TRY(wn_errors_create(arena, &channels, &gate->outputs[i].rounding));
    }
    *out_gate = gate;
    return WN_OK;
}

void wn_task_gate_clear(wn_task_gate *gate) {
    for (size_t i = 0; i < gate->output_count; i++) {
        wn_errors_clear(gate->outputs[i].errors);
        wn_errors_clear(gate->outputs[i].rounding);
        gate->outputs[i].whole = (wn_comparison){0};
        gate->outputs[i].tally = gate->outputs[i].rounded_tally = (wn_tally){0};
    }
    gate->runs = 0;
    gate->tally = gate->rounded_tally = (wn_tally){0};
}

static bool judges_whole_outputs(const wn_task_gate *gate) {
    return gate->limits.min_snr && gate->limits.min_snr < WN_RUIN_DB;
}

/* Only a detector's answers may differ in number. */
static wn_status add_answers(wn_task_gate *gate, wn_tensors actual, wn_tensors expected,
                             wn_tally *tally) {
    const wn_task_kind *kind = gate->task.kind;
    if (!kind || !kind->agree)
        return WN_OK;
    WN_TRY(wn_tail_run(gate->actual_tail, actual, &actual));
    WN_TRY(wn_tail_run(gate->expected_tail, expected, &expected));
    for (size_t i = 0; kind != &wn_task_detect && i < actual.count; i++)
        if (!wn_shape_equal(&actual.items[i].shape, &expected.items[i].shape))
            return WN_OK;
    return kind->agree(&gate->task, actual, expected, tally);
}

wn_status wn_task_gate_add(wn_task_gate *gate, wn_tensors actual, wn_tensors expected) {
    gate->runs++;
    for (size_t i = 0; i < gate->output_count; i++) {
        output *own = &gate->outputs[i];
        if (own->labels)
            WN_TRY(wn_tally_labels(own->labels, &actual.items[i], &expected.items[i], &own->tally));
        else
            wn_errors_add(own->errors, &actual.items[i], &expected.items[i]);
        if (!judges_whole_outputs(gate))
            continue;
        wn_comparison found = wn_compare(&actual.items[i], &expected.items[i], (wn_grid){0});
        wn_comparison_merge(&own->whole, &found);
    }
    return add_answers(gate, actual, expected, &gate->tally);
}

wn_status wn_task_gate_allow(wn_task_gate *gate, wn_tensors rounded, wn_tensors expected) {
    for (size_t i = 0; i < gate->output_count; i++) {
        output *own = &gate->outputs[i];
        if (own->labels)
            WN_TRY(wn_tally_labels(own->labels, &rounded.items[i], &expected.items[i],
                                   &own->rounded_tally));
        else
            wn_errors_add(own->rounding, &rounded.items[i], &expected.items[i]);
    }
    return add_answers(gate, rounded, expected, &gate->rounded_tally);
}

static bool counts_answers(const wn_task_gate *gate) {
    return gate->tally.answers && !gate->limits.min_snr;
}

static double agreement(wn_tally tally) {
    return tally.answers ? (double)tally.agreed / (double)tally.answers : 1;
}

static double asked_agreement(const wn_task_gate *gate) {
    return gate->limits.min_agreement ? gate->limits.min_agreement : gate->task.kind->min_agreement;
}

static double least_agreement(const wn_task_gate *gate) {
    double allowed = fmax(agreement(gate->rounded_tally), WN_RUIN_AGREEMENT);
    return fmin(asked_agreement(gate), gate->limits.min_agreement ? 1 : allowed);
}

static bool accepts_ruin(const wn_task_gate *gate) {
    return judges_whole_outputs(gate) ||
           (counts_answers(gate) && asked_agreement(gate) <= WN_RUIN_AGREEMENT);
}

static double ruin_level(const wn_group *group) {
    return group->loudest && group->loudest->kind == WN_CHANNEL_SHARE ? WN_NOISE_DB : WN_RUIN_DB;
}

/* `rounding` is the same group with a step's errors put in, or NULL. */
static double least_snr(const wn_task_gate *gate, const wn_group *group, const wn_group *rounding) {
    if (gate->limits.min_snr)
        return gate->limits.min_snr;
    double allowed = rounding ? wn_group_snr(rounding) - WN_ROUNDING_MARGIN_DB : INFINITY;
    return counts_answers(gate) ? ruin_level(group)
                                : fmax(fmin(WN_DEFAULT_MIN_TASK_SNR, allowed), ruin_level(group));
}

/* A group, or with none an output as a whole. */
typedef struct {
    const char *output;
    const wn_group *group;
    double snr, minimum;
} finding;

typedef struct {
    wn_task_figures figures;
    finding tightest;     /* with the least to spare */
    finding channel;      /* the first group that has a ruined channel */
    const output *labels; /* those with the least to spare, where the task has no answers */
} survey;

static void keep_tightest(survey *found, finding next) {
    if (!found->tightest.output ||
        next.snr - next.minimum < found->tightest.snr - found->tightest.minimum)
        found->tightest = next;
}

/* A group whose signal is a step or two is lost in any rounding, the source's own too. So are the
 * few doubtful scores that a photo may have, though not until half of them is noise. */
static bool is_within_steps(const wn_task_gate *gate, const wn_group *group,
                            const wn_group *rounding) {
    if (!rounding || gate->limits.min_snr || !group->loudest)
        return false;
    if (group->loudest->kind == WN_CHANNEL_PLAIN)
        return group->worst_error <= 1.001 * rounding->worst_error;
    double least = fmax(wn_group_snr(rounding) - WN_ROUNDING_MARGIN_DB, WN_NOISE_DB);
    return !group->ruined && wn_group_snr(group) >= least;
}

static size_t survey_output(const wn_task_gate *gate, const output *own, survey *found) {
    wn_groups groups = wn_errors_groups(own->errors), rounding = wn_errors_groups(own->rounding);
    for (size_t i = 0; i < groups.count; i++) {
        const wn_group *group = &groups.items[i];
        const wn_group *rounded = rounding.count == groups.count ? &rounding.items[i] : NULL;
        finding next = {own->name, group, wn_group_snr(group), least_snr(gate, group, rounded)};
        bool is_ruined = group->ruined || next.snr < ruin_level(group);
        found->figures.snr = fmin(found->figures.snr, next.snr);
        found->figures.noise += pow(10, -next.snr / 10);
        if (is_ruined && is_within_steps(gate, group, rounded)) {
            next.minimum = fmin(next.minimum, floor(next.snr));
        } else if (is_ruined) {
            found->figures.ruined = true;
            found->channel = group->ruined && !found->channel.group ? next : found->channel;
        }
        if (!judges_whole_outputs(gate))
            keep_tightest(found, next);
    }
    if (judges_whole_outputs(gate) || !groups.count)
        keep_tightest(found, (finding){own->name, NULL, wn_comparison_snr(&own->whole),
                                       gate->limits.min_snr});
    return groups.count;
}

static double least_of_labels(const wn_task_gate *gate, const output *own) {
    if (gate->limits.min_agreement)
        return gate->limits.min_agreement;
    double allowed = own->rounded_tally.answers ? 1 - 2 * (1 - agreement(own->rounded_tally)) : 1;
    return fmax(fmin(WN_DEFAULT_MIN_AGREEMENT, allowed), WN_RUIN_AGREEMENT);
}

static double spare_labels(const wn_task_gate *gate, const output *own) {
    return own ? agreement(own->tally) - least_of_labels(gate, own) : INFINITY;
}

/* The share that differs stands for their noise. */
static size_t survey_labels(const wn_task_gate *gate, const output *own, survey *found) {
    double noise = 1 - agreement(own->tally);
    found->figures.noise += noise;
    found->figures.snr = fmin(found->figures.snr, noise > 0 ? -10 * log10(noise) : INFINITY);
    if (!counts_answers(gate) && spare_labels(gate, own) < spare_labels(gate, found->labels))
        found->labels = own;
    return 1;
}

static bool keeps_answers(const wn_task_gate *gate) {
    return !counts_answers(gate) || agreement(gate->tally) >= least_agreement(gate);
}

static bool keeps_ratios(const wn_task_gate *gate, const survey *found) {
    return found->tightest.snr >= found->tightest.minimum ||
           (counts_answers(gate) && accepts_ruin(gate));
}

static survey survey_of(const wn_task_gate *gate) {
    survey found = {.figures = {.tally = gate->tally, .snr = INFINITY}};
    size_t groups = 0;
    for (size_t i = 0; i < gate->output_count; i++)
        groups += (gate->outputs[i].labels ? survey_labels : survey_output)(gate, &gate->outputs[i],
                                                                            &found);
    found.figures.least_agreement = counts_answers(gate) ? least_agreement(gate) : 0;
    found.figures.noise /= (double)WN_MAX(groups, 1);
    found.figures.passed = keeps_answers(gate) && keeps_ratios(gate, &found) &&
                           (!found.channel.group || accepts_ruin(gate));
    /* Labels are the measure if they alone miss, or if nothing else is measured. */
    bool misses = spare_labels(gate, found.labels) < 0;
    if (!found.figures.passed || (found.tightest.output && !misses))
        found.labels = NULL;
    if (found.labels) {
        found.figures.passed = !misses;
        found.figures.tally = found.labels->tally;
        found.figures.least_agreement = least_of_labels(gate, found.labels);
    }
    return found;
}

wn_task_figures wn_task_gate_figures(const wn_task_gate *gate) {
    return survey_of(gate).figures;
}

static wn_status missed_ratio(const wn_task_gate *gate, const finding *miss) {
    wn_group_name where = miss->group ? wn_group_text(miss->group) : (wn_group_name){"all"};
    if (counts_answers(gate))
        return wn_fail(WAVENN_GATE_FAILED,
                       "output '%s' is ruined in %s, with a signal-to-noise ratio of %.1f dB "
                       "against the source model's",
                       miss->output, where.text, miss->snr);
    return wn_fail(WAVENN_GATE_FAILED,
                   "output '%s' has a signal-to-noise ratio of %.1f dB against the source model's "
                   "in %s, and --min-task-snr asks for %.3g dB",
                   miss->output, miss->snr, where.text, miss->minimum);
}

wn_status wn_task_gate_verdict(const wn_task_gate *gate) {
    survey found = survey_of(gate);
    if (found.figures.passed)
        return WN_OK;
    if (found.labels)
        return wn_fail(WAVENN_GATE_FAILED,
                       "%zu of %zu labels in output '%s' equal the source model's, and "
                       "--min-agreement asks for %.3g%%",
                       found.figures.tally.agreed, found.figures.tally.answers, found.labels->name,
                       100 * found.figures.least_agreement);
    if (!keeps_answers(gate))
        return wn_fail(WAVENN_GATE_FAILED,
                       "%zu of %zu %s equal the source model's, and --min-agreement asks for "
                       "%.4g%%",
                       gate->tally.agreed, gate->tally.answers, gate->task.kind->answers,
                       100 * least_agreement(gate));
    if (!keeps_ratios(gate, &found) || !found.channel.group)
        return missed_ratio(gate, &found.tightest);
    return wn_fail(WAVENN_GATE_FAILED,
                   "output '%s' is ruined in %s, with a signal-to-noise ratio of %.1f dB against "
                   "the source model's",
                   found.channel.output, wn_channel_text(found.channel.group->ruined).text,
                   found.channel.group->ruined_snr);
}

json_t *wn_task_gate_json(const wn_task_gate *gate) {
    survey found = survey_of(gate);
    bool counts = counts_answers(gate) || found.labels;
    return json_pack(
        "{ss so so so sb sI sb}", "metric",
        found.labels ? "labels"
        : counts     ? gate->task.kind->metric
                     : "snr_db",
        "value", wn_json_number(counts ? agreement(found.figures.tally) : found.tightest.snr),
        "minimum", wn_json_number(counts ? found.figures.least_agreement : found.tightest.minimum),
        "snr_db", wn_json_number(found.figures.snr), "ruined", found.figures.ruined, "inputs",
        (json_int_t)gate->runs, "passed", found.figures.passed);
}
