/* Running a session: on the NPU while that works, and on the host otherwise. */
#include "base/clock.h"
#include "session/blame.h"
#include "session/inputs.h"
#include "session/state.h"

/* A package may also pass by the gate that it was qualified with: a ratio of the user's, or the
 * element-wise gate of an earlier release. */
static bool passes(const wn_check *check, const wn_receipt *receipt) {
    const wn_comparison *whole = &check->found.whole;
    if (wn_finding_passes(&check->found))
        return true;
    if (receipt->has_weaker_gates)
        return !whole->misses || (receipt->min_snr && wn_comparison_snr(whole) >= receipt->min_snr);
    return receipt->min_snr && wn_check_reaches(check, receipt->min_snr);
}

static bool has_sound_output(const wn_reference *reference) {
    for (size_t i = 0; i < reference->check_count; i++)
        if (!reference->checks[i].node && wn_finding_passes(&reference->checks[i].found))
            return true;
    return false;
}

/* Made-up inputs do not show how loud the real ones are, so they excuse no answer that is all
 * noise.
 */
static void excuse_quiet(wn_reference *reference, const wn_receipt *receipt) {
    const json_t *checks = json_object_get(receipt->document, "checks");
    const json_t *input = json_array_get(json_object_get(receipt->document, "inputs"), 0);
    if (!*wn_field(input, "file") && !has_sound_output(reference))
        return;
    for (size_t i = 0; i < reference->check_count; i++)
        wn_finding_excuse_quiet(&reference->checks[i].found,
                                wn_number(json_array_get(checks, i), "worst_error"));
}

static wn_status verify_frame(const wavenn_session *session, const wn_frame *frame) {
    WN_SCRATCH(scratch);
    wn_reference reference;
    WN_TRY(wn_reference_create(&scratch, session->graph, session->npu.program, frame->inputs,
                               &reference));
    WN_TRY(wn_reference_compare(&scratch, &reference, frame->values));
    excuse_quiet(&reference, &session->npu.receipt);
    for (size_t i = 0; i < reference.check_count; i++) {
        const wn_check *check = &reference.checks[i];
        if (passes(check, &session->npu.receipt))
            continue;
        wn_status miss = wn_blame(&reference, check);
        if (wn_is_mishap(miss) || check->found.outcome != WN_WRONG)
            return miss;
        wn_status wrong = wn_fail(WAVENN_OUTPUT_VERIFY, "%s", wavenn_error_message(miss));
        wavenn_error_free(miss);
        return wn_label(wrong, WN_NBG_STAGE, "semantic");
    }
    return WN_OK;
}

static wn_status verify_batch(wavenn_session *session, const wn_batch *batch) {
    double start = wn_clock_wall();
    wn_status status = WN_OK;
    for (size_t i = 0; !status && i < batch->count; i++) {
        status = verify_frame(session, &batch->frames[i]);
        session->ledger.verified_runs += !status;
    }
    session->ledger.verify_time += wn_clock_wall() - start;
    return status;
}

/* Takes `fault`, an output that is not finite, and gives its cause instead if the oracle knows it.
 */
static wn_status explain_fault(const wavenn_session *session, const wn_batch *batch,
                               wn_status fault) {
    wn_status overflow = WN_OK;
    for (size_t i = 0; !overflow && !session->ledger.dispatch_failed && i < batch->count; i++)
        overflow = wn_blame_overflow(session->npu.program, batch->frames[i].inputs);
    return wn_first_failure(overflow, fault);
}

void wn_session_fetch(wavenn_session *session) {
    if (session->unread)
        wn_pipeline_fetch(session->npu.pipeline, session->unread);
    session->unread = NULL;
}

static wn_status run_on_npu(wavenn_session *session, wn_batch *batch) {
    wn_status status = wn_pipeline_run(session->npu.pipeline, batch);
    session->unread = batch->shared.data ? batch : NULL;
    if (status || session->options.verify)
        wn_session_fetch(session);
    if (wavenn_error_code(status) == WAVENN_OUTPUT_VERIFY && session->options.verify)
        return explain_fault(session, batch, status);
    if (!status && session->options.verify)
        status = verify_batch(session, batch);
    WN_TRY(status);
    session->ledger.runs += batch->count;
    session->ledger.npu_runs += batch->count;
    return WN_OK;
}

wn_tensors wn_session_body_outputs(const wavenn_session *session) {
    return session->on_npu ? session->single.frames->outputs : wn_host_outputs(session->host);
}

/* Gives the last outputs. A tail fails by its data and not by the NPU, so nothing falls back. */
static wn_status finish_run(wavenn_session *session, wn_tensors body_outputs) {
    wn_tail_runner *tail = session->on_npu ? session->npu_tail : wn_host_tail(session->host);
    double start = tail ? wn_clock_wall() : 0;
    wn_status status = wn_tail_run(tail, body_outputs, &session->last_outputs);
    session->ledger.cpu_time += tail ? wn_clock_wall() - start : 0;
    return status;
}

static wn_status run_on_host(wavenn_session *session, wn_tensors inputs) {
    double start = wn_clock_wall();
    wn_status status = wn_host_load(session->host, inputs);
    if (status && !(status = wn_session_leave_engine(session, status)))
        status = wn_host_load(session->host, inputs);
    if (!status) {
        session->last_inputs = wn_host_inputs(session->host);
        status = wn_host_run(session->host);
    }
    session->ledger.cpu_time += wn_clock_wall() - start;
    WN_TRY(status);
    if ((status = finish_run(session, wn_host_outputs(session->host)))) {
        WN_TRY(wn_session_leave_engine(session, status)); /* Only a run shows what a tail lacks. */
        return run_on_host(session, inputs);
    }
    session->ledger.runs++;
    return WN_OK;
}

/* After one failed dispatch nothing more is sent, whether or not the CPU may take over. */
wn_status wn_session_accept(wavenn_session *session, wn_tensors ports, const wn_tensor *inputs,
                            size_t count, wn_tensors *out_ordered) {
    if (session->finished || (session->on_npu && session->ledger.dispatch_failed))
        return wn_fail(WAVENN_USAGE, "this session %s; open another",
                       session->finished ? "is finished" : "stopped at a failure of the NPU");
    *out_ordered = (wn_tensors){session->ordered, ports.count};
    WN_TRY(wn_inputs_match(ports, inputs, count, session->ordered));
    return wn_inputs_honour(session->package.model.bindings, *out_ordered);
}

wn_status wn_session_run_frame(wavenn_session *session, wn_batch *batch) {
    const wn_frame *frame = batch->frames;
    session->last_inputs = frame->inputs;
    session->last_outputs = (wn_tensors){0};
    wn_status failure = run_on_npu(session, batch);
    if (!failure)
        return finish_run(session, frame->outputs);
    WN_TRY(wn_session_leave_npu(session, failure));
    return run_on_host(session, frame->inputs);
}

wn_status wn_session_run_entered(wavenn_session *session, wn_tensors given) {
    wn_batch *batch = &session->single;
    session->last_inputs = given;
    session->last_outputs = (wn_tensors){0};
    batch->first_partition = 1;
    wn_status failure = run_on_npu(session, batch);
    batch->first_partition = 0;
    return failure ? wn_session_leave_npu(session, failure)
                   : finish_run(session, batch->frames->outputs);
}

static wn_status run_once(wavenn_session *session, const wn_tensor *inputs, size_t count) {
    wn_tensors ordered;
    WN_TRY(wn_session_accept(session, session->input_ports, inputs, count, &ordered));
    if (!session->on_npu) {
        session->last_inputs = session->last_outputs = (wn_tensors){0};
        return run_on_host(session, ordered);
    }
    wn_tensors_assign(session->single.frames->inputs, ordered.items);
    return wn_session_run_frame(session, &session->single);
}

wavenn_error *wavenn_session_run(wavenn_session *session, const wavenn_tensor *inputs,
                                 size_t input_count, const wavenn_tensor **out_outputs,
                                 size_t *out_count) {
    if (!session || (!inputs && input_count) || !out_outputs || !out_count)
        return wn_fail(WAVENN_USAGE, "wavenn_session_run was given a NULL argument");
    *out_outputs = NULL;
    *out_count = 0;
    WN_TRY(run_once(session, inputs, input_count));
    *out_outputs = session->last_outputs.items;
    *out_count = session->last_outputs.count;
    return WN_OK;
}

wn_status wn_session_repeat(wavenn_session *session, wn_tensors *out_outputs) {
    if (session->on_npu) {
        WN_TRY(run_on_npu(session, &session->single));
    } else {
        WN_TRY(wn_host_run(session->host));
        session->ledger.runs++;
    }
    WN_TRY(finish_run(session, wn_session_body_outputs(session)));
    *out_outputs = session->last_outputs;
    return WN_OK;
}

static wn_status keep_run(wavenn_session *session, wn_tensors inputs, wn_tensors outputs) {
    session->last_inputs = session->last_outputs = (wn_tensors){0};
    wn_arena_release(&session->kept);
    WN_TRY(wn_tensors_copy(&session->kept, inputs, &session->last_inputs));
    return wn_tensors_copy(&session->kept, outputs, &session->last_outputs);
}

/* Succeeds with no outputs if it fell back. */
static wn_status run_batch_on_npu(wavenn_session *session, wn_arena *arena,
                                  const wn_tensors *inputs, size_t count, wn_tensors *out_outputs) {
    WN_SCRATCH(scratch);
    wn_batch batch;
    WN_TRY(wn_batch_create(&scratch, session->npu.pipeline, count, &batch));
    for (size_t i = 0; i < count; i++) {
        wn_tensors ordered;
        WN_TRY(wn_session_accept(session, session->input_ports, inputs[i].items, inputs[i].count,
                                 &ordered));
        wn_tensors_assign(batch.frames[i].inputs, ordered.items);
    }
    wn_status failure = run_on_npu(session, &batch);
    if (failure)
        return wn_session_leave_npu(session, failure);
    for (size_t i = 0; i < count; i++) {
        wn_status status = finish_run(session, batch.frames[i].outputs);
        wn_tensors outputs = session->last_outputs;
        session->last_outputs = (wn_tensors){0}; /* They may go with the batch. */
        WN_TRY(status ? status : wn_tensors_copy(arena, outputs, &out_outputs[i]));
    }
    return keep_run(session, batch.frames[count - 1].inputs, out_outputs[count - 1]);
}

wn_status wn_session_run_batch(wavenn_session *session, wn_arena *arena, const wn_tensors *inputs,
                               size_t count, wn_tensors *out_outputs) {
    if (session->on_npu && count)
        WN_TRY(run_batch_on_npu(session, arena, inputs, count, out_outputs));
    for (size_t i = 0; !session->on_npu && i < count; i++) {
        WN_TRY(run_once(session, inputs[i].items, inputs[i].count));
        WN_TRY(wn_tensors_copy(arena, session->last_outputs, &out_outputs[i]));
    }
    return WN_OK;
}
