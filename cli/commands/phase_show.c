/* wavenn phase show: the phase guard's records. Nothing runs on any board. */
#include "cli.h"
#include "device/device.h"
#include "device/phase.h"
#include "device/transport.h"

static wn_status show(cli_call *call, const char *device, json_t *object) {
    WN_SCRATCH(scratch);
    wn_phase phase;
    WN_TRY(wn_phase_open(&scratch, device, &phase));
    WN_TRY(wn_phase_read(&scratch, &phase));
    WN_TRY(wn_json_set(object, "device", wn_json_text(device)));
    WN_TRY(wn_json_set(object, "state", json_null()));
    WN_TRY(wn_json_set(object, "in_use", json_boolean(!phase.is_locked)));
    if (phase.record) {
        const wn_phase_record *record = phase.record;
        WN_TRY(wn_phase_describe(&phase, object));
        WN_TRY(wn_json_set(object, "path", wn_json_text(phase.path)));
        cli_print(call, "%s: %s\n  phase %d, started %s: %s\n  %lld clean runs; the record is %s\n",
                  device,
                  !phase.is_locked   ? "in use"
                  : record->is_ready ? "READY"
                                     : "HALTED",
                  phase.number, record->started, record->reason, (long long)record->clean_runs,
                  phase.path);
    }
    wn_status refusal = wn_phase_require_ready(&phase);
    if (refusal)
        cli_print(call, "%s%s\n", phase.record ? "  " : "", wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    return WN_OK;
}

static wn_status show_all(cli_call *call) {
    const char **devices = NULL;
    size_t count = 0;
    json_t *boards = json_array();
    WN_TRY(wn_json_set(call->result, "boards", boards));
    WN_TRY(wn_phase_devices(&call->arena, &devices, &count));
    if (!count)
        cli_print(call, "No board has a phase yet; `wavenn phase start` starts one.\n");
    for (size_t i = 0; i < count; i++) {
        WN_TRY(wn_json_append(boards, json_object()));
        WN_TRY(show(call, devices[i], json_array_get(boards, i)));
    }
    return WN_OK;
}

static wn_status run(cli_call *call) {
    const char *device = NULL;
    const wn_flag flags[] = {{"device", WN_FLAG_TEXT, &device, "DEVICE",
                              "local, adb[:SERIAL] or ssh:HOST (default: all)"},
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (!device)
        return show_all(call);
    WN_TRY(wn_device_check_name(device));
    if (wn_device_is_simulator(device))
        return wn_fail(WAVENN_USAGE, "the simulator has no phases; name a board with --device");
    wn_transport transport;
    WN_TRY(wn_transport_name(&call->arena, device, &transport));
    return show(call, transport.name, call->result);
}

const cli_command cli_phase_show = {
    "phase show", "", "Show whether each board is READY or HALTED, and why", 0, 0, run};
