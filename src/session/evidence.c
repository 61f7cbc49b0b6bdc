/* The record of what a session ran, and where. */
#include "session/mode.h"
#include "session/state.h"

wn_status wn_session_note(wavenn_session *session, const char *key, json_t *value) {
    return wn_json_set(session->notes, key, value);
}

/* Whose results the caller got, or would get next. NULL for a session that was refused. */
static const char *provider_of(const wavenn_session *session) {
    if (session->ort)
        return "onnxruntime";
    if (session->on_npu || session->ledger.npu_runs)
        return !session->npu.build.nbg_count  ? "cpu"
               : session->ledger.cpu_sessions ? "npu+cpu"
                                              : "npu";
    return session->host ? "cpu" : NULL;
}

static json_t *hash_of(wn_tensors tensors) {
    return tensors.items ? json_string(wn_hash_tensors(tensors).hex) : json_null();
}

static wn_status record_hashes(const wavenn_session *session, json_t *evidence) {
    WN_TRY(wn_record_seals(&session->package.manifest, &session->npu.build, evidence));
    json_t *fields =
        json_pack("{ss? ss? so so}", "model_sha256", session->model_sha256, "receipt_sha256",
                  session->npu.receipt.seal, "inputs_sha256", hash_of(session->last_inputs),
                  "outputs_sha256", hash_of(session->last_outputs));
    return wn_fields_add(evidence, fields);
}

static wn_status list_operators(const wn_graph *graph, json_t *names) {
    WN_EACH_NODE (node, graph)
        WN_TRY(wn_json_append(names, json_string(wn_op_name(node->op))));
    return WN_OK;
}

/* Layout changes, a final softmax and a tail need no CPU session, but they are not hidden. */
static wn_status record_host_operators(const wavenn_session *session, json_t *evidence) {
    json_t *names = json_array();
    WN_TRY(wn_json_set(evidence, "host_operators", names));
    const wn_program *program = session->npu.pipeline ? session->npu.program : NULL;
    for (size_t i = 0; program && i < program->partition_count; i++)
        if (!program->partitions[i].on_npu)
            WN_TRY(list_operators(program->partitions[i].graph, names));
    if (!program || !session->graph->tail)
        return WN_OK;
    WN_TRY(list_operators(session->graph->tail->decoding, names));
    return list_operators(session->graph->tail->selection, names);
}

wn_status wn_session_evidence(wavenn_session *session, wn_arena *arena, json_t **out_evidence) {
    static const wavenn_session nothing = {0};
    if (session)
        wn_session_fetch(session);
    const wavenn_session *subject = session ? session : &nothing;
    const char *run_id = subject->options.run_id;
    json_t *evidence =
        json_pack("{si ss ss? ss? ss? sn sn}", "evidence_version", 1, "wavenn", WN_VERSION,
                  "run_id", run_id, "mode", run_id ? wn_mode_name(subject->options.mode) : NULL,
                  "provider", provider_of(subject), "fallback_reason", "fallback");
    WN_NEED(*out_evidence = wn_json_own(arena, evidence));
    const wn_link *link = &subject->npu.link;
    if (link->device)
        WN_TRY(wn_device_report(link->device, link->report));
    WN_TRY(wn_link_record(link, evidence));
    WN_TRY(wn_ledger_record(&subject->ledger, evidence));
    WN_TRY(record_hashes(subject, evidence));
    WN_TRY(record_host_operators(subject, evidence));
    const wn_cpu *cpu = subject->host ? wn_host_engine(subject->host) : NULL;
    WN_TRY(wn_json_set(evidence, "cpu_in_fp16", json_boolean(cpu && wn_cpu_uses_halves(cpu))));
    if (subject->notes)
        WN_NEED(json_object_update(evidence, subject->notes) == 0);
    return WN_OK;
}

wavenn_error *wavenn_session_evidence(wavenn_session *session, const char **out_json) {
    if (!session || !out_json)
        return wn_fail(WAVENN_USAGE, "wavenn_session_evidence was given a NULL argument");
    *out_json = NULL;
    wn_arena_release(&session->evidence_text);
    json_t *evidence;
    WN_TRY(wn_session_evidence(session, &session->evidence_text, &evidence));
    return wn_json_dump(&session->evidence_text, evidence, out_json);
}
