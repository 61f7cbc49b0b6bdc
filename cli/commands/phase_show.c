/* wavenn phase show: the phase guard's records. Nothing runs on any board. */
#include "cli.h"
#include "device/device.h"
#include "device/guard.h"

#define FIRST_PHASE "It starts with the first use, or on a Wave with `wavenn phase start`.\n"

static wn_status show(cli_call *call, const char *device, json_t *object) {
    WN_SCRATCH(scratch);
    wn_transport transport;
    wn_guard guard;
    WN_TRY(wn_transport_name(&scratch, device, &transport));
    WN_TRY(wn_guard_open(&guard, &scratch, &transport, NULL));
    const wn_phase *phase = &guard.phase;
    const wn_phase_record *record = phase->record;
    if (phase->path && !record)
        return wn_phase_require_ready(phase);
    WN_TRY(wn_json_set(object, "device", wn_json_text(transport.name)));
    WN_TRY(wn_json_set(object, "state", json_null()));
    WN_TRY(wn_json_set(object, "in_use", json_boolean(guard.session_count)));
    WN_TRY(wn_json_set(object, "sessions", json_integer((json_int_t)guard.session_count)));
    if (!record) {
        cli_print(call, "%s has no phase yet. " FIRST_PHASE, transport.name);
        return WN_OK;
    }
    WN_TRY(wn_phase_describe(phase, object));
    WN_TRY(wn_json_set(object, "path", wn_json_text(phase->path)));
    cli_print(call, "%s: %s%s\n  phase %d, started %s: %s\n  %lld clean runs; the record is %s\n",
              transport.name, record->is_ready ? "READY" : "HALTED",
              guard.session_count ? ", in use" : "", phase->number, record->started, record->reason,
              (long long)record->clean_runs, phase->path);
    wn_status refusal = wn_phase_require_ready(phase);
    if (refusal)
        cli_print(call, "  %s\n", wavenn_error_message(refusal));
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
        cli_print(call, "No board has a phase yet. " FIRST_PHASE);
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
    return show(call, device, call->result);
}

const cli_command cli_phase_show = {
    "phase show", "", "Show whether each board is READY or HALTED, and why", 0, 0, run};
