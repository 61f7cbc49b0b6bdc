/* Opening and closing a device, and running a batch in a fresh worker. */
#include <string.h>

#include "base/file.h"
#include "device/board.h"
#include "device/lines.h"
#include "device/nbg.h"
#include "device/refusal.h"
#include "device/resident.h"

wn_status wn_device_check_name(const char *name) {
    if (!name || !strcmp(name, "sim") || !strcmp(name, "local") || !strcmp(name, "adb") ||
        wn_sdk_named(name))
        return WN_OK;
    if (strncmp(name, "sim:", 4) == 0)
        return wn_fail(WAVENN_USAGE, "the simulators are %s and %s, not '%s'",
                       wn_sdks[WN_NEWER_SDK].device, wn_sdks[WN_OLDER_SDK].device, name);
    if (strncmp(name, "adb:", 4) != 0 && strncmp(name, "ssh:", 4) != 0)
        return wn_fail(WAVENN_USAGE,
                       "the device is sim[:SDK], local, adb[:SERIAL] or ssh:HOST, not '%s'", name);
    bool is_plain = name[4] && name[4] != '-'; /* which the client would take for an option */
    for (const char *next = name; *next; next++)
        is_plain = is_plain && *next > ' ' && *next <= '~';
    return is_plain ? WN_OK : wn_fail(WAVENN_USAGE, "'%s' does not name a serial or a host", name);
}

bool wn_device_is_simulator(const char *name) {
    return name ? strcmp(name, "sim") == 0 || wn_sdk_named(name) : !wn_path_exists("/dev/galcore");
}

static wn_status open_backend(wn_device *device) {
    wn_device_options *options = &device->options;
    WN_TRY(wn_device_check_name(options->name));
    WN_NEED(device->report = wn_json_own(&device->arena, json_pack("{s:s}", "driver_log", "")));
    if (options->run_id)
        WN_NEED(options->run_id = wn_arena_text(&device->arena, options->run_id));
    return wn_device_is_simulator(options->name) ? wn_simulator_open(device)
                                                 : wn_board_open(device);
}

wn_status wn_device_open(const wn_device_options *options, wn_device **out_device) {
    *out_device = NULL;
    wn_arena arena = {0};
    wn_device *device = NULL;
    WN_NEW(&arena, device, 1);
    *device = (wn_device){.arena = arena, .options = *options};
    wn_status status = open_backend(device);
    if (status)
        return wn_first_failure(status, wn_device_close(device));
    *out_device = device;
    return WN_OK;
}

const wn_runtime *wn_device_runtime(const wn_device *device) {
    return &device->runtime;
}

bool wn_device_is_remote(const wn_device *device) {
    return device->is_remote;
}

wn_status wn_device_check_usable(const wn_device *device) {
    if (!device->has_stopped)
        return WN_OK;
    return wn_fail(WAVENN_DISCONNECTED, "the device has stopped, and nothing is retried on it");
}

wn_status wn_device_keep_log(wn_device *device, const wn_message_batch *batch, wn_status outcome) {
    /* A compilation that succeeds hands its long log to its own caller. */
    if (batch->wants_estimates && !outcome)
        return WN_OK;
    return wn_first_failure(outcome,
                            wn_json_set(device->report, "driver_log", wn_json_text(batch->log)));
}

wn_status wn_device_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch) {
    batch->log = "";
    WN_TRY(wn_device_check_usable(device));
    wn_status status = device->is_remote ? wn_remote_batch(device, arena, batch)
                                         : wn_resident_batch(device, arena, batch);
    device->ended_cleanly = batch->is_clean;
    return status;
}

wn_status wn_device_ask_driver(wn_device *device, wn_arena *arena, uint32_t *out_product_id,
                               wn_texts *out_mapped) {
    wn_limits limits = wn_device_limits(device, 0);
    wn_message message = {{.kind = WN_REQUEST_IDENTIFY, .watchdog_ms = limits.watchdog_ms}};
    WN_TRY(
        wn_device_batch(device, arena, &(wn_message_batch){&message, 1, limits.deadline_seconds}));
    if (message.answer_size < sizeof *out_product_id)
        return wn_mishap(wn_fail(WAVENN_DISCONNECTED, "the worker did not name its chip"));
    memcpy(out_product_id, message.answer, sizeof *out_product_id);
    const char *rest =
        wn_arena_printf(arena, "%.*s", (int)(message.answer_size - sizeof *out_product_id),
                        (const char *)message.answer + sizeof *out_product_id);
    WN_NEED(rest);
    *out_mapped = (wn_texts){0};
    for (wn_line line; wn_line_next(&rest, &line);) {
        const char *path = wn_arena_printf(arena, "%.*s", line.length, line.start);
        WN_NEED(path);
        WN_APPEND(arena, out_mapped->items, out_mapped->count, path);
    }
    return WN_OK;
}

wn_status wn_device_ask_chip(wn_device *device, uint32_t *out_product_id) {
    WN_SCRATCH(scratch);
    return wn_device_ask_driver(device, &scratch, out_product_id, &(wn_texts){0});
}

static wn_status build(wn_device *device, wn_arena *arena, wn_request_kind kind, wn_bytes plan,
                       wn_npu_schedule schedule, uint64_t macs, wn_compiled *out_compiled) {
    wn_limits limits = wn_device_compile_limits(device, plan, macs);
    wn_message message = {
        {.kind = kind, .product_id = device->runtime.product_id, .watchdog_ms = limits.watchdog_ms},
        plan.data,
        plan.size};
    wn_message_batch batch = {&message, 1, limits.deadline_seconds, .wants_estimates = true,
                              .skips_teardown = !device->board};
    *out_compiled = (wn_compiled){.given = schedule};
    if (schedule.count)
        WN_NEED(batch.schedule = wn_schedule_text(arena, schedule));
    wn_status status = wn_device_insist(device, arena, &batch);
    out_compiled->log = batch.log;
    WN_TRY(status);
    out_compiled->nbg = (wn_bytes){message.answer, message.answer_size};
    return wn_operations_parse(arena, plan, out_compiled);
}

wn_status wn_device_compile(wn_device *device, wn_arena *arena, wn_bytes plan,
                            wn_npu_schedule schedule, uint64_t macs, wn_compiled *out_compiled) {
    WN_TRY(build(device, arena, WN_REQUEST_COMPILE, plan, schedule, macs, out_compiled));
    wn_nbg nbg;
    return wn_context(wn_nbg_admit(out_compiled->nbg, device->runtime.product_id, &nbg),
                      "the driver's export");
}

wn_status wn_device_compile_unrestrained(wn_device *device, wn_arena *arena, wn_bytes plan,
                                         uint64_t macs, wn_compiled *out_compiled) {
    return build(device, arena, WN_REQUEST_COMPILE_UNRESTRAINED, plan, (wn_npu_schedule){0}, macs,
                 out_compiled);
}

wn_status wn_device_estimate(wn_device *device, wn_arena *arena, wn_bytes plan,
                             wn_npu_schedule schedule, wn_compiled *out_compiled) {
    /* Nothing is executed, so the simulator's time goes with the weights and not the MACs. */
    return build(device, arena, WN_REQUEST_ESTIMATE, plan, schedule, 100 * (uint64_t)plan.size,
                 out_compiled);
}

wn_status wn_device_finish(wn_device *device) {
    device->has_stopped = true;
    wn_status status = wn_resident_close(device);
    return device->board ? wn_board_end(device, status, false) : status;
}

wn_status wn_device_report(const wn_device *device, json_t *object) {
    WN_NEED(json_object_update_new(object, json_deep_copy(device->report)) == 0);
    return device->worker.text
               ? wn_json_set(object, "driver_log", wn_json_text(device->worker.text))
               : WN_OK;
}

wn_status wn_device_close(wn_device *device) {
    if (!device)
        return WN_OK;
    wn_status status = wn_device_finish(device);
    wn_process_release(&device->worker);
    wn_arena_release(&device->arena);
    return status;
}
