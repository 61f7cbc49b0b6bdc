#include "tools/qualify.h"

#include <math.h>
#include <string.h>

#include <wavenn/toolchain.h>

#include "compiler/quantise/task_gate.h"
#include "graph/infer.h"
#include "session/blame.h"
#include "session/inputs.h"
#include "session/mode.h"
#include "session/state.h"
#include "tools/agreement.h"
#include "tools/engines.h"
#include "tools/export/samples.h"
#include "tools/layers.h"
#include "tools/source.h"
#include "tools/trial.h"

/* A diagnosis runs the oracle for each layer. This much takes it some seconds. */
#define QUICK_DIAGNOSIS_MACS 2e9

#define MADE_UP "these inputs were made up, so pass real ones with --inputs"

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

static bool passes(const job *work, const wn_check *check) {
    double min_snr = work->options->min_snr;
    return min_snr ? wn_check_reaches(check, min_snr) : wn_finding_passes(&check->found);
}

/* One check over all sets. The ratios are those of the worst set, as the gate's are. */
static wn_status record_check(job *work, size_t index, wn_comparison *total, double *out_snr) {
    const wn_trial *trial = &work->trial;
    const wn_check *check = &trial->references->checks[index];
    const char *gate = check->wanted.grid.step ? "one-step" : "fp16";
    double group_snr = *out_snr = INFINITY;
    bool passed = true;
    for (size_t i = 0; i < trial->sets.count; i++) {
        const wn_check *own = &trial->references[i].checks[index];
        wn_comparison_merge(total, &own->found.whole);
        *out_snr = fmin(*out_snr, wn_comparison_snr(&own->found.whole));
        group_snr = fmin(group_snr, own->found.lowest_snr);
        passed &= passes(work, own);
        gate = own->found.outcome == WN_ROUNDED ? "rounding" : gate;
    }
    json_t *entry =
        json_pack("{so so so ss sb sb so}", "name", wn_json_text(check->wanted.expected.name),
                  "node", wn_json_text(check->node), "partition",
                  check->partition ? json_integer((json_int_t)check->nbg) : json_null(), "gate",
                  work->options->min_snr ? "snr" : gate, "passed", passed, "idle",
                  trial->idle[index], "group_snr_db", wn_json_number(group_snr));
    WN_TRY(wn_json_append(json_object_get(work->receipt, "checks"), entry));
    WN_TRY(wn_comparison_record(total, entry));
    return wn_json_set(entry, "snr_db", wn_json_number(*out_snr));
}

static wn_status record_checks(job *work) {
    double worst_error = 0, lowest_snr = INFINITY;
    for (size_t i = 0; i < work->trial.references->check_count; i++) {
        wn_comparison total = {0};
        double snr;
        WN_TRY(record_check(work, i, &total, &snr));
        lowest_snr = fmin(lowest_snr, snr);
        worst_error = fmax(worst_error, total.worst_error);
    }
    WN_TRY(wn_json_set(work->receipt, "worst_error", wn_json_number(worst_error)));
    return wn_json_set(work->receipt, "snr_db", wn_json_number(lowest_snr));
}

static wn_status explain_miss(job *work, size_t set, const wn_check *check) {
    bool is_wrong = check->found.outcome == WN_WRONG;
    wn_status miss = wn_finding_passes(&check->found)
                         ? wn_blame_ratio(check, work->options->min_snr)
                         : wn_blame(&work->trial.references[set], check);
    if (wavenn_error_code(miss) != WAVENN_GATE_FAILED)
        return miss;
    if (is_wrong && !work->options->layers)
        miss = wn_hint(miss, "`wavenn qualify --layers` finds the layer where that starts");
    if (!is_wrong && !work->trial.sets.paths)
        miss = wn_hint(miss, MADE_UP);
    else if (check->found.outcome == WN_RUINED_BY_ROUNDING && !check->found.whole.misses)
        miss = wn_hint(miss, "if it is rightly near zero here, add --inputs that excite it");
    work->verdict = wn_context(miss, "%s", wn_trial_origin(&work->trial, set));
    return wn_json_set(work->receipt, "blame", json_string(is_wrong ? "npu" : "rounding"));
}

static void excuse_quiet_sets(wn_trial *trial, size_t index) {
    double sound_error = 0;
    for (size_t i = 0; i < trial->sets.count; i++) {
        const wn_finding *found = &trial->references[i].checks[index].found;
        if (wn_finding_passes(found))
            sound_error = fmax(sound_error, found->whole.worst_error);
    }
    for (size_t i = 0; i < trial->sets.count; i++)
        wn_finding_excuse_quiet(&trial->references[i].checks[index].found, sound_error);
}

static wn_status judge_npu(job *work) {
    wn_trial *trial = &work->trial;
    for (size_t i = 0; i < trial->sets.count; i++) {
        wn_progress(work->session->options.reporter, "judging",
                    (double)i / (double)trial->sets.count);
        WN_TRY(
            wn_reference_compare(work->arena, &trial->references[i], work->batch.frames[i].values));
    }
    for (size_t i = 0; i < trial->references->check_count; i++)
        excuse_quiet_sets(trial, i);
    WN_TRY(record_checks(work));
    for (size_t i = 0; i < trial->sets.count; i++)
        for (size_t j = 0; j < trial->references[i].check_count; j++)
            if (!passes(work, &trial->references[i].checks[j]))
                return explain_miss(work, i, &trial->references[i].checks[j]);
    return WN_OK;
}

static bool is_held_out(const wn_trial *trial, size_t set) {
    return !trial->calibrated || !trial->calibrated[set];
}

static wn_status add_rounding(const wn_trial *trial, size_t set, size_t draw, wn_task_gate *gate) {
    WN_SCRATCH(scratch);
    const wn_partition whole = {.graph = (wn_graph *)trial->unquantised.graph};
    wn_tensors inputs = trial->sets.items[set], values;
    WN_TRY(wn_rounded_run(&scratch, &whole, 1, inputs, WN_AS_HOST, set * WN_DRAWS + draw, &values));
    return wn_task_gate_allow(
        gate, (wn_tensors){values.items + inputs.count, values.count - inputs.count},
        trial->originals[set]);
}

static wn_status add_runs(job *work, bool of_npu, wn_task_gate *gate) {
    const wn_trial *trial = &work->trial;
    wn_task_gate_clear(gate);
    for (size_t i = 0; i < trial->sets.count; i++)
        if (is_held_out(trial, i))
            WN_TRY(wn_task_gate_add(
                gate, of_npu ? work->batch.frames[i].outputs : trial->references[i].outputs,
                trial->originals[i]));
    return WN_OK;
}

/* Judges the NPU's outputs, or the oracle's. A source that came quantised is one rounding among
 * many, so a gate that is missed is held against others. */
static wn_status fill_task_gate(job *work, bool of_npu, wn_task_gate *gate) {
    const wn_trial *trial = &work->trial;
    WN_TRY(add_runs(work, of_npu, gate));
    if (!wn_graph_is_quantised(trial->unquantised.graph) || work->options->min_task_snr)
        return WN_OK;
    for (size_t draw = 0; draw < WN_DRAWS && !wn_task_gate_figures(gate).passed; draw++) {
        WN_TRY(add_runs(work, of_npu, gate));
        for (size_t i = 0; i < trial->sets.count; i++)
            if (is_held_out(trial, i))
                WN_TRY(add_rounding(trial, i, draw, gate));
    }
    return WN_OK;
}

static const char *wider_cure(const job *work) {
    const char *precision = work->session->package.manifest.precision;
    if (!work->session->package.manifest.target->has_int16)
        return strcmp(precision, "mixed") == 0
                   ? "calibrate on more inputs like these, or give a higher --budget"
                   : "import with --calibrate and without --precision, so that wavenn keeps such "
                     "layers on the CPU";
    if (strcmp(precision, "i16") == 0)
        return "calibrate on more inputs like these, and on none that is far louder";
    return strcmp(precision, "mixed") == 0
               ? "calibrate on more inputs like these, or import with `--precision i16`"
               : "import with --calibrate and without --precision, so that wavenn mixes widths";
}

static wn_status diagnose(job *work, bool on_npu, json_t **out_diagnosis) {
    const wavenn_session *session = work->session;
    wn_diagnosis_subject subject = {work->trial.unquantised.origin,
                                    session->npu.program,
                                    on_npu ? session->npu.link.device : NULL,
                                    work->trial.sets,
                                    wider_cure(work),
                                    session->options.reporter};
    return wn_diagnose_layers(work->arena, &subject, out_diagnosis);
}

static wn_status add_diagnosis(job *work) {
    json_t *diagnosis;
    WN_TRY(diagnose(work, true, &diagnosis));
    return wn_json_set(work->receipt, "diagnosis", json_incref(diagnosis));
}

/* Ends the verdict with the layer that costs most, if the oracle finds that soon, and a cure. */
static wn_status suggest_cure(job *work) {
    double macs = 0, layers = 0;
    WN_EACH_NODE (node, work->session->graph) {
        macs += (double)wn_node_macs(node);
        layers += wn_node_macs(node) > 0;
    }
    json_t *diagnosis = NULL;
    if (macs * layers <= QUICK_DIAGNOSIS_MACS)
        WN_TRY(wn_dismiss(diagnose(work, false, &diagnosis)));
    bool has_culprit = *wn_field(diagnosis, "layer");
    if (diagnosis)
        work->verdict = wn_hint(work->verdict, "%s", wn_field(diagnosis, "verdict"));
    else if (!work->options->layers)
        work->verdict = wn_hint(work->verdict, "`wavenn qualify --layers` shows where it arises");
    if (!work->trial.sets.paths)
        work->verdict = wn_hint(work->verdict, MADE_UP);
    else if (!has_culprit)
        work->verdict = wn_hint(work->verdict, "%s", wider_cure(work));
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
    bool inherent = !wn_task_gate_figures(gate).passed;
    work->verdict = wn_hint(work->verdict, "the NPU is right, so the loss is the quantisation's%s",
                            inherent ? "" : ", which leaves no room for the NPU's rounding");
    WN_TRY(suggest_cure(work));
    return wn_json_set(work->receipt, "blame", json_string(inherent ? "quantisation" : "rounding"));
}

/* Unlike other faults of a device, an output that is not finite is about the package. */
static wn_status explain_fault(job *work, wn_status fault) {
    const wn_trial *trial = &work->trial;
    work->verdict = fault;
    for (size_t i = 0; !work->session->ledger.dispatch_failed && i < trial->sets.count; i++) {
        wn_status overflow = wn_blame_overflow(work->session->npu.program, trial->sets.items[i]);
        if (!overflow)
            continue;
        if (wavenn_error_code(overflow) != WAVENN_GATE_FAILED)
            return overflow;
        wavenn_error_free(fault);
        work->verdict = wn_context(overflow, "%s", wn_trial_origin(trial, i));
        return wn_json_set(work->receipt, "blame", json_string("rounding"));
    }
    return WN_OK;
}

static wn_status judge(job *work) {
    const wn_qualify_options *options = work->options;
    wavenn_session *session = work->session;
    WN_TRY(wn_trial_create(work->arena, &session->package, session->npu.program, options->inputs,
                           options->input_count, session->options.reporter, &work->trial));
    WN_TRY(record_inputs(work));
    wn_status failure = run_npu(work);
    if (wavenn_error_code(failure) == WAVENN_OUTPUT_VERIFY)
        return explain_fault(work, failure);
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
        json_pack("{sb si so so ss ss}", "qualified", !work->verdict, "gates", WN_GATES, "failure",
                  wn_json_text(work->verdict ? wavenn_error_message(work->verdict) : NULL),
                  "min_snr_db", min_snr ? json_real(min_snr) : json_null(), "run_id",
                  session->options.run_id, "wavenn", WN_VERSION);
    WN_TRY(wn_fields_add(work->receipt, fields));
    WN_TRY(wn_link_record(&session->npu.link, work->receipt));
    WN_TRY(wn_record_seals(&session->package.manifest, &session->npu.build, work->receipt));
    if (!work->verdict)
        WN_TRY(wn_samples_keep(&session->npu.build, session->npu.program, &work->batch,
                               work->receipt, session->options.reporter));
    return wn_receipt_write(&session->npu.build, work->receipt, &session->npu.receipt);
}

wn_status wn_qualify(wn_arena *arena, const char *package_path, const wn_qualify_options *options,
                     wn_qualification *out_result) {
    *out_result = (wn_qualification){0};
    WN_TRY(wn_task_limits_check((wn_task_limits){.min_snr = options->min_snr}));
    WN_TRY(wn_task_limits_check((wn_task_limits){options->min_agreement, options->min_task_snr}));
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
        status = add_diagnosis(&work);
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
                                             .watchdog_seconds = given.watchdog_seconds,
                                             .reporter = given.reporter}};
    WN_SCRATCH(scratch);
    wn_qualification result;
    return wn_qualify(&scratch, package_path, &full, &result);
}
