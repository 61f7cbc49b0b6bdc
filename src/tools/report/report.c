#include "tools/report/report.h"

#include <string.h>

#include <wavenn/board.h>

#include "package/seal.h"
#include "plan/nbg.h"
#include "tools/report/facts.h"
#include "tools/report/timing.h"

enum { FORMAT = 1 };

/* With no workaround a small graph may need a shader that takes a desktop half a minute. */
#define SHADER_SECONDS 1200

/* What a chip that wavenn does not know is taken for: 8 bits alone, with no shader. */
#define MODEST_TARGET "s905d3"

typedef struct {
    wn_device_options device;
    bool is_simulator;
    const wn_target *target; /* NULL if the chip is unknown */
    const wn_target *limits; /* that or MODEST_TARGET */
    json_t *report;
    const char *why_no_more; /* or NULL while cases may be run */
    wn_status stop;          /* the device's failure */
    size_t misses;           /* among the controls and the layers */
    bool has_sound_control;  /* one that is right but for rounding */
} survey;

typedef struct {
    const char *key;
    const wn_case *cases;
    const char *exact, *close, *wrong; /* its words for a result */
} section;

/* A miscompiled graph is the likeliest to halt a board, so the faults come last. */
static const section sections[] = {{"controls", wn_controls, "exact", "inexact", "wrong"},
                                   {"layers", wn_timed_layers, "right", "right", "wrong"},
                                   {"faults", wn_driver_faults, "absent", "absent", "present"}};

static const char *why_not(const survey *self, const wn_case *chosen) {
    if (chosen->never_run)
        return chosen->never_run;
    if (chosen->needs & WN_NEEDS_SIMULATOR && !self->is_simulator)
        return "the driver may abort, which could halt the board";
    if (self->why_no_more)
        return self->why_no_more;
    if (chosen->type == WAVENN_F16 && !self->limits->has_float16)
        return "it needs FP16";
    if (chosen->type == WAVENN_I16 && !self->limits->has_int16)
        return "it needs int16";
    if (chosen->needs & WN_NEEDS_SHADERS && !wn_target_has(self->limits, WN_ENGINE_SHADER))
        return "it needs a shader compiler";
    return NULL;
}

static wn_status set_result(json_t *entry, const char *word) {
    return wn_json_set(entry, "result", json_string(word));
}

static wn_status record_comparison(const section *part, const wn_comparison *comparison,
                                   json_t *entry) {
    size_t differing = comparison->count - comparison->exact;
    WN_TRY(wn_json_set(entry, "elements", json_integer((json_int_t)comparison->count)));
    WN_TRY(wn_json_set(entry, "differing", json_integer((json_int_t)differing)));
    WN_TRY(wn_json_set(entry, "worst_error", wn_json_number(comparison->worst_error)));
    return set_result(entry, wn_attempt_is_wrong(comparison) ? part->wrong
                             : differing                     ? part->close
                                                             : part->exact);
}

static wn_status compile(wn_arena *arena, const wn_case *chosen, wn_attempt *attempt) {
    if (chosen->needs & WN_NEEDS_NO_RESTRAINT)
        return wn_device_compile_unrestrained(attempt->device, arena, attempt->plan, attempt->macs,
                                              &attempt->compiled);
    return wn_device_compile(attempt->device, arena, attempt->plan, (wn_npu_schedule){0},
                             attempt->macs, &attempt->compiled);
}

static wn_status try_on(survey *self, wn_device *device, const section *part, const wn_case *chosen,
                        json_t *entry) {
    WN_SCRATCH(scratch);
    wn_attempt attempt;
    WN_TRY(wn_attempt_prepare(&scratch, device, self->limits, chosen, &attempt));
    bool is_timed = part->cases == wn_timed_layers;
    if (is_timed && self->is_simulator) { /* whose own time says nothing of any NPU */
        WN_TRY(wn_device_estimate(device, &scratch, attempt.plan, (wn_npu_schedule){0},
                                  &attempt.compiled));
        WN_TRY(wn_timing_estimate(&attempt, self->target, entry));
        return set_result(entry, "estimated");
    }
    WN_TRY(compile(&scratch, chosen, &attempt));
    wn_nbg nbg;
    if (!wn_nbg_read(attempt.compiled.nbg, &nbg).text)
        WN_TRY(wn_json_set(self->report, "nbg_version", json_sprintf("%#x", nbg.version)));
    wn_comparison comparison;
    if (is_timed)
        WN_TRY(wn_timing_estimate(&attempt, self->target, entry));
    WN_TRY(is_timed ? wn_timing_measure(&attempt, entry, &comparison)
                    : wn_attempt_run(&attempt, 0, NULL, &comparison));
    return record_comparison(part, &comparison, entry);
}

/* Takes the device's failure. */
static wn_status stop(survey *self, wn_status failure, json_t *where) {
    self->stop = failure;
    self->why_no_more = "the device had stopped";
    return wn_facts_of_failure(failure, where);
}

static bool aborts_compiling(const wavenn_error *failure) {
    const char *stage = wn_label_of(failure, WN_NBG_STAGE);
    return wavenn_error_code(failure) == WAVENN_DISCONNECTED && !wn_is_mishap(failure) && stage &&
           (strcmp(stage, wn_stage_name(WN_STAGE_GRAPH_CREATE)) == 0 ||
            strcmp(stage, wn_stage_name(WN_STAGE_GRAPH_SETUP)) == 0);
}

/* One whose state cannot be read is left alone too. */
static bool is_halted(const survey *self) {
    if (self->is_simulator)
        return false;
    wavenn_board_state state = {.size = sizeof state};
    wn_status failure = wavenn_board_read(self->device.name, &state);
    bool is_unknown = failure;
    wavenn_error_free(failure);
    return is_unknown || state.is_halted;
}

/* Each case has the device to itself, so that the guard looks at a board before and after it. */
static wn_status try_case(survey *self, const section *part, const wn_case *chosen, json_t *entry) {
    wn_device *device = NULL;
    wn_status failure = wn_device_open(&self->device, &device);
    if (!failure)
        failure = try_on(self, device, part, chosen, entry);
    bool is_verdict = device && (wn_device_refused(device, failure) || aborts_compiling(failure));
    wn_status closing = wn_device_close(device);
    if (closing || (failure && (!is_verdict || is_halted(self)))) {
        failure = wn_context(wn_first_failure(closing, failure), "in the case %s", chosen->name);
        WN_TRY(stop(self, failure, entry));
        return set_result(entry, "stopped");
    }
    if (!failure)
        return WN_OK;
    const char *word = wavenn_error_code(failure) == WAVENN_DISCONNECTED ? "aborts" : "refused";
    wn_status status = wn_facts_of_failure(failure, entry);
    wavenn_error_free(failure);
    return status ? status : set_result(entry, word);
}

static bool has_result(const json_t *entry, const char *word) {
    return strcmp(wn_field(entry, "result"), word) == 0;
}

static wn_status add_section(survey *self, const section *part) {
    json_t *entries = json_array();
    WN_TRY(wn_json_set(self->report, part->key, entries));
    for (const wn_case *chosen = part->cases; chosen->name; chosen++) {
        const char *reason = why_not(self, chosen);
        json_t *entry = json_pack("{ss ss ss ss*}", "name", chosen->name, "about", chosen->about,
                                  "result", "not run", "why", reason);
        WN_TRY(wn_json_append(entries, entry));
        if (reason)
            continue;
        wn_progress(self->device.reporter, chosen->name, -1);
        WN_TRY(try_case(self, part, chosen, entry));
        if (part->cases != wn_driver_faults)
            self->misses += !has_result(entry, part->exact) && !has_result(entry, "estimated");
        if (part->cases == wn_controls && !self->has_sound_control)
            self->has_sound_control = has_result(entry, "exact") || has_result(entry, "inexact");
    }
    if (!self->has_sound_control && !self->why_no_more) /* Then every fault would seem present. */
        self->why_no_more = "no control passed";
    return WN_OK;
}

/* Only a board's driver knows its chip. */
static wn_status meet(survey *self) {
    wn_device *device = NULL;
    wn_status failure = wn_device_open(&self->device, &device), status = WN_OK;
    if (!failure) {
        self->target = wn_target_with_id(wn_device_runtime(device)->product_id);
        status = wn_facts_of_device(device, self->report);
    }
    if ((failure = wn_first_failure(failure, wn_device_close(device))))
        status = wn_first_failure(status, stop(self, failure, self->report));
    WN_TRY(status);
    self->limits = self->target;
    if (self->target && wn_target_has(self->target, WN_ENGINE_SHADER))
        self->device.watchdog_seconds = SHADER_SECONDS;
    return self->limits ? WN_OK : wn_target_find(MODEST_TARGET, &self->limits);
}

static wn_status fill(survey *self, wn_findings findings) {
    WN_TRY(wn_facts_of_findings(findings, self->report));
    for (size_t i = 0; i < findings.count; i++)
        if (findings.items[i].verdict == WN_PROBLEM)
            self->why_no_more = "a check found a problem";
    if (!self->why_no_more)
        WN_TRY(meet(self));
    for (size_t i = 0; i < WN_COUNT(sections); i++)
        WN_TRY(add_section(self, &sections[i]));
    return wn_json_set(self->report, "is_complete", json_boolean(!self->why_no_more));
}

/* The default one, or else the first that the chosen SDK has. */
static wn_status usual_target(const wn_sdk *sdk, const wn_target **out_target) {
    WN_TRY(wn_target_find(WN_DEFAULT_TARGET, out_target));
    for (size_t i = 0; sdk && !wn_sdk_knows(sdk, *out_target); i++)
        WN_TRY(wn_target_find(wn_target_name_at(i), out_target));
    return WN_OK;
}

wn_status wn_driver_report(wn_arena *arena, const wn_report_options *options, wn_findings findings,
                           json_t **out_report) {
    *out_report = NULL;
    survey self = {{options->device, .reporter = options->reporter},
                   wn_device_is_simulator(options->device)};
    const wn_target *wanted = options->target;
    if (!wanted && self.is_simulator)
        WN_TRY(usual_target(wn_sdk_named(options->device), &wanted));
    if (wanted) {
        self.device.product_id = wanted->product_id;
        self.device.simulator = wanted->simulator;
        self.device.has_shaders = wn_target_has(wanted, WN_ENGINE_SHADER);
    }
    WN_NEED(self.report =
                wn_json_own(arena, json_pack("{ss si ss ss}", "format", "wavenn-report", "version",
                                             FORMAT, "wavenn", WN_VERSION, "device",
                                             self.is_simulator ? "simulator" : "board")));
    wn_status status = fill(&self, findings);
    if (status)
        return wn_first_failure(status, self.stop);
    *out_report = self.report;
    if (self.stop || !self.misses)
        return self.stop;
    return wn_fail(WAVENN_INVALID, "%zu of the controls and layers did not give the right answer",
                   self.misses);
}
