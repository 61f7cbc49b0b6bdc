#include "device/board.h"

#include <string.h>

#include "base/ending.h"
#include "base/file.h"
#include "base/hash.h"
#include "device/elf.h"
#include "device/guard.h"
#include "plan/stage.h"

static json_t *driver_log(const wn_device *device) {
    return json_object_get(device->report, "driver_log");
}

static wn_status visit(wn_device *device, wn_arena *arena, wn_guard *guard) {
    wn_board *board = device->board;
    WN_TRY(wn_guard_open(guard, arena, &board->transport, &board->flight));
    guard->rules.ignored = json_object_get(device->report, "ignored");
    guard->rules.expects_workers |= device->worker.pid != 0;
    return WN_OK;
}

static wn_status review(wn_device *device, wn_guard *guard) {
    wn_status status = wn_guard_review(guard, driver_log(device));
    if (guard->snapshot.boot_id && !json_object_get(device->report, "health_before"))
        status = wn_first_failure(status, wn_json_set(device->report, "health_before",
                                                      wn_snapshot_json(&guard->snapshot)));
    WN_TRY(status);
    WN_TRY(wn_json_set(device->report, "phase", json_integer(guard->phase.number)));
    status = wn_health_compare_drivers(&device->board->opening, &guard->snapshot);
    return wn_classify(wn_context(status, "since this session was opened"), WN_PREFLIGHT_REJECTED);
}

/* The files to look at are the device's own, which a newer phase may no longer list. */
static wn_status verify(wn_device *device, wn_arena *arena, wn_guard *guard) {
    WN_TRY(visit(device, arena, guard));
    WN_TRY(wn_readings_names(arena, device->board->opening.mapped, &guard->mapped));
    return review(device, guard);
}

wn_status wn_board_verify(wn_device *device) {
    WN_SCRATCH(scratch);
    wn_guard guard;
    return verify(device, &scratch, &guard);
}

/* Flights. */

static wn_status take_off(wn_device *device, const char *root) {
    WN_SCRATCH(scratch);
    wn_guard guard;
    WN_TRY(verify(device, &scratch, &guard));
    const char *account = wn_arena_printf(&scratch, "a run%s%s began, and no cleanup was verified",
                                          root ? " in " : "", root ? root : "");
    WN_NEED(account);
    WN_TRY(wn_json_set(device->report, "health_after", json_null()));
    wn_ending_hold(WN_HOLD_BOARD);
    wn_status status = wn_flight_begin(&device->board->flight, guard.phase.folder, account);
    if (status)
        wn_ending_allow(WN_HOLD_BOARD);
    return status;
}

wn_status wn_board_begin(wn_device *device, const char *root) {
    wn_board *board = device->board;
    if (board->flight.path)
        return wn_board_yield(device);
    wn_status status = device->is_remote ? WN_OK : wn_watch_start(&board->watch, &board->profile);
    if (!status)
        status = take_off(device, root);
    if (status)
        wn_watch_stop(&board->watch);
    return status;
}

/* A local worker keeps the driver that it has mapped, so new files are no failure here. */
static wn_status look_again(wn_device *device) {
    WN_SCRATCH(scratch);
    wn_guard guard;
    WN_TRY(visit(device, &scratch, &guard));
    return wn_guard_review(&guard, driver_log(device));
}

static wn_status stop_for(wn_device *device, wn_status cause) {
    return cause ? wn_first_failure(cause, wn_device_finish(device)) : WN_OK;
}

wn_status wn_board_yield(wn_device *device) {
    if (!device->board)
        return WN_OK;
    if (wn_flight_is_recalled(&device->board->flight))
        return stop_for(device, look_again(device));
    if (!wn_ending_is_due())
        return WN_OK;
    WN_TRY(wn_device_finish(device));
    return wn_device_check_usable(device); /* Another session has yet to land. */
}

static wn_status unsafe_afterwards(wn_status cause) {
    if (!cause)
        return WN_OK;
    wn_status status = wn_fail(WAVENN_CLEANUP, "after the run: %s", wavenn_error_message(cause));
    wavenn_error_free(cause);
    return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_CLEANUP)),
                       WN_POST_SNAPSHOT_FAILURE);
}

wn_status wn_board_confirm(wn_device *device) {
    wn_board *board = device->board;
    if (!board || !board->flight.path ||
        (!wn_flight_is_recalled(&board->flight) && !wn_watch_has_news(&board->watch)))
        return WN_OK;
    wn_status status = wn_watch_start(&board->watch, &board->profile);
    return stop_for(device, unsafe_afterwards(status ? status : look_again(device)));
}

bool wn_board_is_fault(const wn_board *board, const wavenn_error *outcome, bool is_clean) {
    wavenn_code code = wavenn_error_code(outcome);
    /* A refusal before the NPU has run, with an orderly teardown, leaves a board as it was. */
    if (wn_profile_is_strict(&board->profile))
        return !is_clean || code >= WAVENN_GRAPH_EXECUTE;
    const char *stage = wn_label_of(outcome, WN_NBG_STAGE);
    const char *of_a_run[] = {wn_stage_name(WN_STAGE_INPUT), wn_stage_name(WN_STAGE_EXECUTE),
                              wn_stage_name(WN_STAGE_RETRIEVE)};
    return (code == WAVENN_GRAPH_EXECUTE || code == WAVENN_TIMEOUT) && stage &&
           wn_texts_hold((wn_texts){of_a_run, WN_COUNT(of_a_run)}, stage);
}

static wn_status take_closing_snapshot(wn_device *device, wn_guard *guard, bool *out_is_fault) {
    wn_guard_verdict verdict;
    wn_status problem = wn_guard_judge(guard, &verdict);
    problem = wn_first_failure(problem, wn_guard_renew(guard, verdict));
    if (guard->snapshot.boot_id)
        problem = wn_first_failure(problem, wn_json_set(device->report, "health_after",
                                                        wn_snapshot_json(&guard->snapshot)));
    *out_is_fault = verdict.is_fault || (problem && wn_profile_is_strict(&device->board->profile));
    if (!problem && !verdict.renewal)
        guard->phase.record->snapshot = guard->snapshot;
    return unsafe_afterwards(problem);
}

/* Unless all is stored, the flight's mark stays for the next visitor to account for. */
static wn_status settle(wn_device *device, wn_status outcome, bool is_fault) {
    WN_SCRATCH(scratch);
    wn_flight *flight = &device->board->flight;
    wn_guard guard;
    wn_status problem = visit(device, &scratch, &guard);
    if (problem)
        return wn_first_failure(outcome, problem);
    bool is_recalled = wn_flight_is_recalled(flight), shows_fault = false;
    problem = take_closing_snapshot(device, &guard, &shows_fault);
    if (outcome && problem && !is_recalled)
        outcome = wn_hint(outcome, "%s", wavenn_error_message(problem));
    /* That halt is recorded, and may have been cleared since. */
    if (!is_recalled && (is_fault || shows_fault))
        return wn_guard_halt(&guard, wn_first_failure(outcome, problem), driver_log(device));
    if (!problem) {
        guard.phase.record->clean_runs++;
        problem = wn_phase_save(&guard.phase);
        /* A full disk spoils no result: the next snapshot is held against an older one. */
        if (!wn_profile_is_strict(&guard.profile)) {
            wavenn_error_free(problem);
            problem = WN_OK;
        }
    }
    if (!problem || is_recalled)
        wn_flight_land(flight);
    return wn_first_failure(outcome, problem);
}

wn_status wn_board_end(wn_device *device, wn_status outcome, bool is_fault) {
    wn_board *board = device->board;
    if (!board->flight.path)
        return outcome;
    wn_watch_stop(&board->watch);
    outcome = settle(device, outcome, is_fault);
    wn_flight_abandon(&board->flight);
    wn_ending_allow(WN_HOLD_BOARD); /* A program that was told to end in flight ends here. */
    return outcome;
}

/* Opening. */

/* A visit's memory goes with its lock. */
static wn_status keep_view(wn_device *device, const wn_guard *guard) {
    wn_arena *arena = &device->arena;
    json_t *profile = wn_json_own(arena, wn_profile_json(&guard->profile));
    json_t *snapshot = wn_json_own(arena, wn_snapshot_json(&guard->snapshot));
    WN_NEED(profile && snapshot);
    WN_TRY(wn_profile_from_json(arena, profile, &device->board->profile));
    return wn_snapshot_from_json(arena, snapshot, &device->board->opening);
}

/* Gives the chip if the phase knows it and the driver's files, and else 0. */
static wn_status enter(wn_device *device, uint32_t *out_product_id) {
    WN_SCRATCH(scratch);
    wn_guard guard;
    WN_TRY(visit(device, &scratch, &guard));
    if (!guard.phase.path && !device->is_remote && wn_device_is_simulator(NULL))
        return wn_classify(wn_fail(WAVENN_DRIVER,
                                   "this machine has no NPU, as /dev/galcore is absent; "
                                   "use --device sim, adb or ssh:HOST"),
                           WN_PREFLIGHT_REJECTED);
    WN_TRY(review(device, &guard));
    const wn_phase_record *record = guard.phase.record;
    *out_product_id = record->snapshot.mapped.count ? record->product_id : 0;
    guard.snapshot.mapped = record->snapshot.mapped;
    return keep_view(device, &guard);
}

/* The driver's own folder comes first, so that it gets its own companions. */
static wn_status locate_driver(wn_device *device) {
    wn_arena *arena = &device->arena;
    const wn_board *board = device->board;
    const char *folders = wn_profile_folders(arena, &board->profile);
    device->openvx = wn_reading_of(board->opening.locations, WN_OPENVX);
    device->sdk = wn_profile_path(arena, &board->profile, board->profile.sdk);
    WN_NEED(folders && device->sdk);
    int length = (int)(basename(device->openvx) - device->openvx - 1);
    WN_NEED(device->libraries = wn_arena_printf(arena, "%.*s:%s", length, device->openvx, folders));
    return WN_OK;
}

static wn_status prepare_remote(wn_device *device) {
    wn_board *board = device->board;
    WN_TRY(wn_board_worker(&device->arena, board->opening.machine, &board->worker_path,
                           &board->worker));
    return wn_json_set(device->report, "worker_sha256",
                       json_string(wn_hash(board->worker.data, board->worker.size).hex));
}

/* Only the driver knows its chip, and only the loader its files, so a worker is asked once in a
 * phase. Every later worker checks the chip, and every snapshot the files. */
static wn_status learn_driver(wn_device *device, uint32_t *out_product_id) {
    WN_SCRATCH(scratch);
    wn_texts mapped;
    wn_guard guard;
    WN_TRY(wn_device_ask_driver(device, &scratch, out_product_id, &mapped));
    WN_TRY(wn_board_end(device, WN_OK, false));
    WN_TRY(visit(device, &scratch, &guard));
    guard.mapped = mapped;
    WN_TRY(review(device, &guard));
    guard.phase.record->product_id = *out_product_id;
    guard.phase.record->snapshot = guard.snapshot;
    WN_TRY(wn_phase_save(&guard.phase));
    return keep_view(device, &guard);
}

wn_status wn_board_open(wn_device *device) {
    wn_arena *arena = &device->arena;
    WN_NEW(arena, device->board, 1);
    wn_transport *transport = &device->board->transport;
    WN_TRY(wn_transport_name(arena, device->options.name, transport));
    WN_TRY(wn_transport_check(transport));
    device->is_remote = transport->kind != WN_TRANSPORT_LOCAL;
    WN_TRY(wn_json_set(device->report, "ignored", json_array()));
    WN_TRY(wn_json_set(device->report, "board", wn_json_text(transport->name)));

    uint32_t product_id = 0, wanted = device->options.product_id;
    WN_TRY(enter(device, &product_id));
    WN_TRY(locate_driver(device));
    WN_TRY(device->is_remote ? prepare_remote(device) : wn_folder_scratch(arena, &device->folder));
    if (!product_id)
        WN_TRY(learn_driver(device, &product_id));
    if (wanted && wanted != product_id) {
        wn_status status = wn_fail(WAVENN_GRAPH_CREATE,
                                   "%s is chip %#x, and this is for %#x; compile the model for it",
                                   transport->name, product_id, wanted);
        return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_TARGET)),
                           WN_NATIVE_FAILURE);
    }
    return wn_board_identify(device, product_id);
}
