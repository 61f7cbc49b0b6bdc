#include "tools/qualify.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include <wavenn/toolchain.h>

#include "compiler/quantise/task_gate.h"
#include "session/inputs.h"
#include "session/mode.h"
#include "session/state.h"
#include "tools/agreement.h"
#include "tools/engines.h"
#include "tools/layers.h"
#include "tools/source.h"
#include "tools/trial.h"

/* How far below the ratio that was reached the suggested gate lies, in decibels. */
#define SUGGESTED_SNR_MARGIN 3

typedef struct {
    wn_arena *arena;
    const wn_qualify_options *options;
    wavenn_session *session;
    wn_trial trial;
    wn_batch batch;
    json_t *receipt;
    wn_status verdict; /* the first gate that was missed */
} job;

static wn_status record_inputs(job *work) {
    const wn_input_sets *sets = &work->trial.sets;

    for (size_t i = 0; i < sets->count; i++) {
        const char *path = sets->paths ? sets->paths[i] : NULL;
        const char *slash = path ? strrchr(path, '/') : NULL;
        WN_TRY(wn_json_append(json_object_get(work->receipt, "inputs"),
                              json_pack("{so ss}", "file", wn_json_text(slash ? slash + 1 : path),
                                        "sha256", wn_hash_tensors(sets->items[i]).hex)));
    }
    return WN_OK;
}

static wn_status run_npu(job *work) {
    wavenn_session *session = work->session;
    size_t count = work->trial.sets.count;
    WN_TRY(wn_batch_create(work->arena, session->npu.pipeline, count, &work->batch));
    for (size_t i = 0; i < count; i++)
        wn_tensors_assign(work->batch.frames[i].inputs, work->trial.sets.items[i].items);
    wn_progress(session->options.reporter, "running on the NPU", -1);
    WN_TRY(wn_pipeline_run(session->npu.pipeline, &work->batch));
    session->ledger.runs = session->ledger.npu_runs = session->ledger.verified_runs = count;
    session->last_inputs = work->batch.frames[count - 1].inputs;
    session->last_outputs = work->batch.frames[count - 1].outputs;
    return WN_OK;
}

/* One entry for each check, over all sets. The ratio is that of the worst set, as the gate's is. */
static wn_status record_checks(job *work, double *out_lowest_snr) {
    const wn_trial *trial = &work->trial;
    double worst_error = 0;
    *out_lowest_snr = INFINITY;
    for (size_t i = 0; i < trial->references->check_count; i++) {
        wn_comparison total = {0};
        double snr = INFINITY;
        bool passed = true;
        for (size_t j = 0; j < trial->sets.count; j++) {
            const wn_comparison *found = &trial->references[j].checks[i].found;
            wn_comparison_merge(&total, found);
            snr = fmin(snr, wn_comparison_snr(found));
            passed &= wn_comparison_passes(found, work->options->min_snr);
        }
        const wn_check *check = &trial->references->checks[i];
        json_t *entry =
            json_pack("{so so so ss sb}", "name", wn_json_text(check->expected.name), "node",
                      wn_json_text(check->node), "partition",
                      check->partition ? json_integer((json_int_t)check->nbg) : json_null(), "gate",
                      work->options->min_snr ? "snr"
                      : check->grid.step     ? "one-step"
                                             : "fp16",
                      "passed", passed);
        WN_TRY(wn_json_append(json_object_get(work->receipt, "checks"), entry));
        WN_TRY(wn_comparison_record(&total, entry));
        WN_TRY(wn_json_set(entry, "snr_db", wn_json_number(snr)));
        *out_lowest_snr = fmin(*out_lowest_snr, snr);
        worst_error = fmax(worst_error, total.worst_error);
    }
    WN_TRY(wn_json_set(work->receipt, "worst_error", wn_json_number(worst_error)));
    return wn_json_set(work->receipt, "snr_db", wn_json_number(*out_lowest_snr));
}

static wn_status explain_miss(job *work, size_t set, const wn_check *check, double lowest_snr) {
    bool rounding = false;
    wn_status miss =
        wn_reference_blame(&work->trial.references[set], check, work->options->min_snr, &rounding);
    if (wavenn_error_code(miss) != WAVENN_GATE_FAILED)
        return miss;
    if (rounding && lowest_snr >= SUGGESTED_SNR_MARGIN + 1)
        miss = wn_hint(miss, "if that is good enough for your task, qualify with --min-snr %.0f",
                       floor(lowest_snr) - SUGGESTED_SNR_MARGIN);
    if (!rounding && !work->options->layers)
        miss = wn_hint(miss, "`wavenn qualify --layers` finds the layer");
    work->verdict = wn_context(miss, "%s", wn_trial_origin(&work->trial, set));
    return wn_json_set(work->receipt, "blame", json_string(rounding ? "rounding" : "npu"));
}

static wn_status judge_npu(job *work) {
    wn_trial *trial = &work->trial;
    for (size_t i = 0; i < trial->sets.count; i++)
        WN_TRY(
            wn_reference_compare(work->arena, &trial->references[i], work->batch.frames[i].values));
    double lowest_snr;

    WN_TRY(record_checks(work, &lowest_snr));
    for (size_t i = 0; i < trial->sets.count; i++)
        for (size_t j = 0; j < trial->references[i].check_count; j++) {
            const wn_check *check = &trial->references[i].checks[j];
            if (!wn_comparison_passes(&check->found, work->options->min_snr))
                return explain_miss(work, i, check, lowest_snr);
        }
    return WN_OK;
}

/* Judges the NPU's outputs, or the oracle's. */
static wn_status fill_task_gate(job *work, bool of_npu, wn_task_gate *gate) {
    const wn_trial *trial = &work->trial;
    wn_task_gate_clear(gate);
    for (size_t i = 0; i < trial->sets.count; i++)
        if (!trial->calibrated || !trial->calibrated[i])
            WN_TRY(wn_task_gate_add(
                gate, of_npu ? work->batch.frames[i].outputs : trial->references[i].outputs,
                trial->originals[i]));
    return WN_OK;
}

static wn_status judge_task(job *work) {
    const wn_trial *trial = &work->trial;
    if (work->session->graph == trial->unquantised.graph)
        return WN_OK;
    wn_task_gate *gate;
    wn_task_limits limits = {work->options->min_agreement, work->options->min_task_snr};
    WN_TRY(wn_task_gate_create(work->arena, trial->sets.paths ? &trial->task : NULL,
                               trial->unquantised.graph, limits, &gate));
    WN_TRY(fill_task_gate(work, true, gate));
    WN_TRY(wn_json_set(work->receipt, "task_gate", wn_task_gate_json(gate)));
    if (work->verdict || !(work->verdict = wn_task_gate_verdict(gate)))
        return WN_OK;
    WN_TRY(fill_task_gate(work, false, gate));
    wn_status loss = wn_task_gate_verdict(gate);
    bool inherent = loss != WN_OK;
    WN_TRY(wn_dismiss(loss));
    work->verdict = wn_hint(
        work->verdict, "%s; %s",
        inherent ? "the NPU is right, so the loss is the quantisation's"
                 : "the oracle passes with the same quantisation, so the NPU's rounding tips it",
        work->trial.sets.paths ? "`wavenn qualify --layers` shows where it arises"
                               : "these inputs were made up, so pass real ones with --inputs");
    return wn_json_set(work->receipt, "blame", json_string(inherent ? "quantisation" : "rounding"));
}

static wn_status diagnose(job *work) {
    const wavenn_session *session = work->session;
    wn_diagnosis_subject subject = {work->trial.unquantised.origin, session->npu.program,
                                    session->npu.link.device, work->trial.sets,
                                    session->options.reporter};
    json_t *diagnosis;
    WN_TRY(wn_diagnose_layers(work->arena, &subject, &diagnosis));
    return wn_json_set(work->receipt, "diagnosis", json_incref(diagnosis));
}

static wn_status judge(job *work) {
    const wn_qualify_options *options = work->options;
    wavenn_session *session = work->session;
    WN_TRY(wn_trial_create(work->arena, &session->package, session->npu.program, options->inputs,
                           options->input_count, options->min_snr, session->options.reporter,
                           &work->trial));
    WN_TRY(record_inputs(work));
    wn_status failure = run_npu(work);
    if (wavenn_error_code(failure) == WAVENN_OUTPUT_VERIFY) {
        work->verdict =
            failure; /* Unlike other faults of a device, this one is about the package. */
        return WN_OK;
    }
    WN_TRY(failure);
    WN_TRY(judge_npu(work));
    WN_TRY(judge_task(work));
    WN_TRY(
        wn_source_compare(&work->trial, json_object_get(work->receipt, "source"), &work->verdict));
    wn_engines_subject subject = {&work->trial, &work->batch, options->min_snr,
                                  session->options.reporter};
    return wn_engines_compare(&subject, json_object_get(work->receipt, "engines"), &work->verdict);
}

static wn_status store_receipt(job *work) {
    wavenn_session *session = work->session;
    double min_snr = work->options->min_snr;
    json_t *fields =
        json_pack("{sb so so ss ss}", "qualified", !work->verdict, "failure",
                  wn_json_text(work->verdict ? wavenn_error_message(work->verdict) : NULL),
                  "min_snr_db", min_snr ? json_real(min_snr) : json_null(), "run_id",
                  session->options.run_id, "wavenn", WN_VERSION);
    WN_TRY(wn_fields_add(work->receipt, fields));
    WN_TRY(wn_link_record(&session->npu.link, work->receipt));
    WN_TRY(wn_record_seals(&session->package.manifest, &session->npu.build, work->receipt));
    return wn_receipt_write(&session->npu.build, work->receipt, &session->npu.receipt);
}

static bool within(double limit, double most) {
    return limit >= 0 && limit <= most;
}

wn_status wn_qualify(wn_arena *arena, const char *package_path, const wn_qualify_options *options,
                     wn_qualification *out_result) {
    *out_result = (wn_qualification){0};
    if (!within(options->min_snr, DBL_MAX) || !within(options->min_task_snr, DBL_MAX))
        return wn_fail(WAVENN_USAGE, "a signal-to-noise ratio is a number of decibels above 0");
    if (!within(options->min_agreement, 1))
        return wn_fail(WAVENN_USAGE,
                       "the agreement is a share above 0 and at most 1, such as 0.98");
    WN_TRY(wn_mode_needs_npu(options->execution.mode, "qualify"));
    job work = {.arena = arena, .options = options};
    WN_NEED(work.receipt = wn_json_own(arena, json_pack("{s{} s{} s[] s[] sn sn sn}", "engines",
                                                        "source", "inputs", "checks", "blame",
                                                        "task_gate", "diagnosis")));
    wn_status status =
        wn_session_open_candidate(arena, package_path, &options->execution, &work.session);
    out_result->session = work.session;
    if (!status)
        status = judge(&work);
    if (!status && options->layers && !work.session->ledger.dispatch_failed)
        status = diagnose(&work);
    if (wn_is_mishap(work.verdict)) {
        status = wn_first_failure(status, work.verdict);
        work.verdict = WN_OK;
    }
    status = wn_session_finish(work.session, status);
    if (!status && !(status = store_receipt(&work)))
        out_result->receipt = work.receipt;
    return wn_first_failure(status, wn_context(work.verdict, "%s is not qualified", package_path));
}

wavenn_error *wavenn_qualify(const char *package_path, const wavenn_qualify_options *options) {
    wavenn_qualify_options given;
    WN_TRY(wn_options_adopt(options, &given, sizeof given));
    if (!package_path)
        return wn_fail(WAVENN_USAGE, "wavenn_qualify needs the package's path");
    wn_qualify_options full = {.inputs = given.inputs,
                               .input_count = given.input_count,
                               .min_snr = given.min_snr_db,
                               .min_agreement = given.min_agreement,
                               .min_task_snr = given.min_task_snr_db,
                               .execution = {.size = sizeof full.execution,
                                             .device = given.device,
                                             .reporter = given.reporter}};
    WN_SCRATCH(scratch);
    wn_qualification result;
    return wn_qualify(&scratch, package_path, &full, &result);
}
