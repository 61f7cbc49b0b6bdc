#include "device/resident.h"

#include "base/clock.h"
#include "device/board.h"
#include "plan/stage.h"

/* On a local board one guarded flight lasts from the first worker to the device's end, or to a
 * fault. */
static wn_status account(wn_device *device, const wn_message_batch *ended, wn_status outcome) {
    outcome = wn_device_keep_log(device, ended, outcome);
    return device->board && wn_board_is_fault(device->board, outcome, ended->is_clean)
               ? wn_board_end(device, outcome, true)
               : outcome;
}

static wn_status start(wn_device *device, const wn_message_batch *batch, wn_process *worker) {
    WN_SCRATCH(scratch);
    const char *program = NULL;
    wn_texts settings;
    WN_TRY(wn_worker_find(&scratch, NULL, &program));
    WN_TRY(wn_device_environment(device, &scratch, batch, &settings));
    if (device->board)
        WN_TRY(wn_board_begin(device, NULL));
    wn_command command = {WN_WORDS(program, "resident", device->folder), settings.items,
                          .with_channel = true};
    return wn_classify(wn_process_start(worker, &command), WN_PREFLIGHT_REJECTED);
}

static wn_status serve(wn_process *worker, wn_arena *arena, wn_message_batch *batch) {
    double deadline = wn_clock_wall() + batch->deadline_seconds;
    uint32_t watchdog_ms = 0;
    for (size_t i = 0; i < batch->count; i++) {
        /* A resident worker disarms its watchdog after each answer. */
        wn_message *message = &batch->messages[i];
        watchdog_ms = message->request.watchdog_ms =
            WN_MAX(watchdog_ms, message->request.watchdog_ms);
        WN_TRY(wn_worker_ask(worker, arena, message, deadline - wn_clock_wall(), &batch->is_clean));
    }
    if (batch->skips_teardown) {
        wn_process_end(worker, 0);
        WN_NEED(!worker->lost_text);
        return WN_OK;
    }
    return wn_worker_close(worker, watchdog_ms, deadline - wn_clock_wall(), &batch->is_clean);
}

wn_status wn_resident_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch) {
    WN_SCOPED(wn_process_release) wn_process worker = {0};
    batch->is_clean = true;
    WN_TRY(start(device, batch, &worker));
    wn_status status = serve(&worker, arena, batch);
    const char *log = wn_arena_text(arena, worker.text ? worker.text : "");
    batch->log = log ? log : "";
    WN_TRY(account(device, batch, wn_first_failure(status, log ? WN_OK : wn_no_memory())));
    return wn_board_confirm(device);
}

static wn_status account_resident(wn_device *device, bool is_clean, wn_status outcome) {
    const char *log = device->worker.text ? device->worker.text : "";
    return account(device, &(wn_message_batch){.log = log, .is_clean = is_clean}, outcome);
}

wn_status wn_resident_ask(wn_device *device, wn_message *message, wn_limits limits) {
    WN_TRY(wn_board_yield(device));
    if (!device->worker.pid)
        WN_TRY(start(device, NULL, &device->worker));
    message->request.watchdog_ms = limits.watchdog_ms;
    bool is_clean = false;
    wn_status status =
        wn_worker_ask(&device->worker, NULL, message, limits.deadline_seconds, &is_clean);
    if (!status)
        return wn_board_confirm(device);
    /* A worker that is stuck in the kernel cannot say where. */
    if (device->worker.timed_out && message->request.kind != WN_REQUEST_LOAD)
        status = wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_EXECUTE));
    status = account_resident(device, is_clean, status);
    return device->board ? wn_board_end(device, status, false) : status;
}

wn_status wn_resident_close(wn_device *device) {
    if (!device->worker.pid)
        return WN_OK;
    wn_limits limits = wn_device_limits(device, 0);
    bool is_clean = false;
    wn_status status =
        wn_worker_close(&device->worker, limits.watchdog_ms, limits.deadline_seconds, &is_clean);
    return account_resident(device, is_clean, status);
}
