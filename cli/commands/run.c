/* wavenn run: one set of inputs through a package or a model. */
#include "base/file.h"
#include "base/hash.h"
#include "media/inputs.h"
#include "media/npz.h"
#include "package/seal.h"
#include "session.h"
#include "session/sequence.h"

typedef struct {
    const char *model, *inputs, *outputs;
    wavenn_session *session;
    wn_tensors results;
    wn_draft *draft; /* of the outputs, which appear only if the evidence could be written too */
} job;

static wn_status note_file(wavenn_session *session, const char *key, const char *path) {
    wn_digest digest;
    WN_TRY(wn_hash_file(path, &digest));
    return wn_session_note(session, key, json_string(digest.hex));
}

static wn_status compute(wn_arena *arena, wavenn_session *session, wn_tensors inputs,
                         wn_tensors *out_outputs) {
    const wn_graph *graph = wn_session_graph(session);
    if (graph && wn_sequence_wanted(graph, inputs))
        return wn_sequence_run_whole(arena, graph, session, inputs, NULL, NULL, out_outputs);
    const wn_tensor *outputs;
    WN_TRY(wavenn_session_run(session, inputs.items, inputs.count, &outputs, &out_outputs->count));
    out_outputs->items = (wn_tensor *)outputs;
    return WN_OK;
}

static wn_status read_photo(wn_arena *arena, const job *work, wn_tensors *out_inputs) {
    const wn_package *package = wn_session_package(work->session);
    wn_task task;
    wn_tensors ports;
    WN_TRY(wn_task_from_json(arena, package ? package->manifest.task : NULL, &task));
    ports.items = (wn_tensor *)wavenn_session_inputs(work->session, &ports.count);
    return wn_photo_read_input(arena, &task, ports, work->inputs, out_inputs);
}

static wn_status execute(cli_call *call, const wn_execution_flags *execution, job *work) {
    wn_tensors inputs = {0};
    bool is_photo = wn_is_photo(work->inputs);
    if (!is_photo)
        WN_TRY(wn_npz_read(&call->arena, work->inputs, &inputs));
    WN_TRY(wn_session_open(&call->arena, work->model, &execution->options, &work->session));
    if (is_photo)
        WN_TRY(read_photo(&call->arena, work, &inputs));
    WN_TRY(note_file(work->session, "inputs_file_sha256", work->inputs));
    return wn_context(compute(&call->arena, work->session, inputs, &work->results), "%s",
                      work->inputs);
}

static wn_status write_draft(cli_call *call, const job *work) {
    WN_TRY(wn_draft_begin(work->draft, work->outputs, call->force));
    WN_TRY(wn_context(wn_npz_write(work->draft->path, work->results, false), "%s was not made",
                      work->outputs));
    return note_file(work->session, "outputs_file_sha256", work->draft->path);
}

static wn_status show(cli_call *call, const job *work) {
    const json_t *evidence = json_object_get(call->result, "evidence");
    json_t *list = json_array();
    WN_TRY(wn_json_set(call->result, "outputs", list));

    WN_TRY(wn_json_set(call->result, "provider", json_string(wn_field(evidence, "provider"))));
    bool simulated =
        wn_session_on_npu(work->session) && json_is_true(json_object_get(evidence, "simulated"));
    bool verified = json_integer_value(json_object_get(evidence, "verified_runs")) > 0;
    cli_print(call, "Ran on %s%s%s. Wrote %s:\n", wn_field(evidence, "provider"),
              simulated ? " (simulator)" : "", verified ? ", checked against the oracle" : "",
              work->outputs);
    for (size_t i = 0; i < work->results.count; i++) {
        const wn_tensor *output = &work->results.items[i];
        cli_print(call, "  %s  %s %s\n", output->name, wn_type_name(output->type),
                  wn_shape_text(&output->shape).text);
        WN_TRY(wn_json_append(list, json_pack("{so ss so}", "name", wn_json_text(output->name),
                                              "type", wn_type_name(output->type), "shape",
                                              wn_json_shape(&output->shape))));
    }
    return WN_OK;
}

static wn_status run(cli_call *call) {
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    job work = {.draft = &draft};
    bool no_verify = false;
    wn_execution_flags execution = {0};
    const wn_flag flags[] = {{"inputs", WN_FLAG_TEXT, &work.inputs, "IN.npz",
                              "one array for each input, by name; or a photo",
                              .use = WN_READS_FILE},
                             {"outputs", WN_FLAG_TEXT, &work.outputs, "OUT.npz",
                              "where the outputs go", 'o', .use = WN_WRITES_FILE},
                             {"no-verify", WN_FLAG_SWITCH, &no_verify, NULL,
                              "do not check NPU results against the oracle"},
                             wn_execution_group(&execution),
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (!work.inputs || !work.outputs)
        return wn_fail(WAVENN_USAGE, "run needs --inputs IN.npz and --outputs OUT.npz");
    work.model = call->operands.items[0];
    WN_TRY(cli_execution_check(call, &execution));
    execution.options.verify = !no_verify;

    wn_status status = execute(call, &execution, &work);
    status = wn_session_finish(work.session, status);
    if (!status)
        status = write_draft(call, &work);
    WN_TRY(cli_session_record(call, &execution, work.session, status));
    WN_TRY(wn_draft_publish(&draft));
    return show(call, &work);
}

const cli_command cli_run = {
    "run", "PKG|MODEL",   "Run a package or a model on an .npz file or a photo", 1, 1,
    run,   WN_READS_MODEL};
