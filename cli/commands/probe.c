/* wavenn probe: runs an NBG that wavenn did not compile, such as a board's stock model. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/hash.h"
#include "cli.h"
#include "device/nbg.h"
#include "device/probe.h"
#include "device/target.h"
#include "media/npz.h"
#include "session/ledger.h"

enum { PROBE_RUNS = 3 };

typedef struct {
    const char *path, *via, *sha256, *target, *inputs, *outputs;
    wn_execution_flags execution;
    wn_tensors given;
    wn_probe probe;
    wn_probe_result result;
    bool is_simulated;
} job;

static wn_status read_nbg(cli_call *call, job *work) {
    wn_status cause = wn_file_read(&call->arena, work->path, WN_LARGEST_NBG, &work->probe.nbg);
    if (cause) {
        wn_status status = wn_fail(WAVENN_MODEL_READ, "%s", wavenn_error_message(cause));
        wavenn_error_free(cause);
        return status;
    }
    wn_digest digest = wn_hash(work->probe.nbg.data, work->probe.nbg.size);
    WN_TRY(wn_json_set(call->result, "nbg_sha256", json_string(digest.hex)));
    if (work->sha256 && strcasecmp(work->sha256, digest.hex) != 0)
        return wn_fail(WAVENN_CHECKSUM, "%s has the SHA-256 %s, not the pinned one", work->path,
                       digest.hex);
    return WN_OK;
}

/* A board is whichever chip it is. The simulator becomes the file's, unless it is told otherwise.
 */
static wn_status choose_device(const job *work, wn_device_options *options) {
    wn_nbg nbg;
    WN_TRY(wn_context(wn_nbg_admit(work->probe.nbg, 0, &nbg), "%s", work->path));
    const wn_target *target = NULL;
    if (work->target)
        WN_TRY(wn_target_find(work->target, &target));
    else if (work->is_simulated && !(target = wn_target_with_id(nbg.target)))
        WN_TRY(wn_target_find(WN_DEFAULT_TARGET, &target));
    if (target) {
        options->product_id = target->product_id;
        options->simulator = target->simulator;
        options->has_shaders = wn_target_has(target, WN_ENGINE_SHADER);
    }
    return work->is_simulated ? wn_sdk_for_nbg(target, nbg.version, &options->sdk) : WN_OK;
}

static wn_status execute(cli_call *call, job *work) {
    const wavenn_session_options *given = &work->execution.options;
    wn_device_options options = {.name = given->device,
                                 .run_id = given->run_id,
                                 .watchdog_seconds = given->watchdog_seconds,
                                 .deadline_seconds = given->deadline_seconds,
                                 .reporter = given->reporter};
    WN_TRY(read_nbg(call, work));
    WN_TRY(choose_device(work, &options));
    json_t *report = json_object();
    WN_TRY(wn_json_set(call->result, "device_report", report));
    wn_device *device = NULL;
    WN_TRY(wn_device_open(&options, &device));
    wn_status status = wn_context(
        wn_device_probe(device, &call->arena, &work->probe, &work->result), "%s", work->path);
    status = wn_first_failure(status, wn_device_finish(device));
    status = wn_first_failure(status, wn_device_report(device, report));
    status =
        wn_first_failure(status, wn_json_set(call->result, "runtime",
                                             json_deep_copy(wn_device_runtime(device)->facts)));
    return wn_first_failure(status, wn_device_close(device));
}

static wn_status deliver(cli_call *call, const job *work) {
    const wn_probe_result *result = &work->result;
    if (work->outputs)
        WN_TRY(wn_npz_write(work->outputs, result->outputs, call->force));
    cli_print(call, "%s ran %d times through %s%s.\n", work->path, PROBE_RUNS, work->via,
              work->is_simulated ? " on the simulator" : "");
    for (size_t i = 0; i < result->outputs.count; i++) {
        const wn_tensor *output = &result->outputs.items[i];
        cli_print(call, "  %s  %s %s\n", output->name, wn_type_name(output->type),
                  wn_shape_text(&output->shape).text);
    }
    cli_print(call, "The outputs are finite and repeatable, and %s with the inputs.\n",
              result->responds ? "change" : "did not change");
    if (!work->is_simulated)
        cli_print(call, "The first run took %.3f ms, and the last %.3f ms.\n",
                  1e3 * result->first_seconds, 1e3 * result->later_seconds);
    json_t *fields = json_pack(
        "{s:b, s:i, s:s, s:s, s:o, s:o}", "responds_to_inputs", result->responds,
        "confirmed_native_calls", PROBE_RUNS, "inputs_sha256", wn_hash_tensors(result->inputs).hex,
        "outputs_sha256", wn_hash_tensors(result->outputs).hex, "first_ms",
        wn_json_number(work->is_simulated ? NAN : 1e3 * result->first_seconds), "later_ms",
        wn_json_number(work->is_simulated ? NAN : 1e3 * result->later_seconds));
    WN_NEED(json_object_update_new(call->result, fields) == 0);
    return WN_OK;
}

static wn_status prepare(cli_call *call, job *work) {
    wavenn_session_options *options = &work->execution.options;
    work->path = call->operands.items[0];
    work->probe.uses_nnsdk = strcmp(work->via, "nnsdk") == 0;
    if (!work->probe.uses_nnsdk && strcmp(work->via, "openvx") != 0)
        return wn_fail(WAVENN_USAGE, "--via is openvx or nnsdk, not '%s'", work->via);
    WN_TRY(cli_execution_check(call, &work->execution));
    if (options->mode != WAVENN_HYBRID && options->mode != WAVENN_STRICT)
        return wn_fail(WAVENN_USAGE, "an NBG runs only on an NPU, so --mode must be strict");
    WN_TRY(wn_device_check_name(options->device));
    WN_TRY(wn_run_id(&call->arena, options->run_id, &options->run_id));
    if (work->inputs) {
        WN_TRY(wn_npz_read(&call->arena, work->inputs, &work->given));
        work->probe.inputs = &work->given;
    }
    work->is_simulated = wn_device_is_simulator(options->device);
    const char *device = options->device ? options->device : work->is_simulated ? "sim" : "local";
    json_t *fields = json_pack("{s:s, s:s, s:b, s:s, s:s, s:n}", "provider", "npu", "device",
                               device, "simulated", work->is_simulated, "via", work->via, "run_id",
                               options->run_id, "confirmed_native_calls");
    WN_NEED(json_object_update_new(call->result, fields) == 0);
    return WN_OK;
}

static wn_status run(cli_call *call) {
    job work = {.via = "openvx"};
    const wn_flag flags[] = {
        {"via", WN_FLAG_TEXT, &work.via, "RUNTIME", "openvx (the default) or nnsdk"},
        {"sha256", WN_FLAG_TEXT, &work.sha256, "HEX", "refuse a file with another hash"},
        {"target", WN_FLAG_TEXT, &work.target, "CHIP", "the chip to simulate (default: the file's)",
         .choices = wn_target_name_at},
        {"inputs", WN_FLAG_TEXT, &work.inputs, "IN.npz",
         "arrays input0, input1, ... (default: seeded)", .use = WN_READS_FILE},
        {"outputs", WN_FLAG_TEXT, &work.outputs, "OUT.npz", "where the raw outputs go", 'o',
         .use = WN_WRITES_FILE},
        wn_execution_group(&work.execution),
        {0}};
    WN_TRY(cli_parse(call, flags));
    WN_TRY(prepare(call, &work));
    wn_status status = execute(call, &work);
    if (!status)
        status = deliver(call, &work);
    return cli_execution_record(call, &work.execution, call->result, status);
}

const cli_command cli_probe = {
    "probe", "FILE.nb", "Run an existing NBG through OpenVX or libnnsdk", 1, 1, run, WN_READS_FILE};
