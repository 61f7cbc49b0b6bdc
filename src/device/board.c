#include "device/board.h"

#include <string.h>

#include "base/ending.h"
#include "base/file.h"
#include "base/hash.h"
#include "device/elf.h"
#include "plan/stage.h"

/* Reads the long log only where the short one no longer reaches back far enough. */
static wn_status observe(const wn_board *board, wn_arena *arena, wn_snapshot *out_snapshot) {
    const wn_profile *profile = board->rules.profile;
    WN_TRY(wn_health_take(arena, &board->transport, profile, WN_SHORT_LOG, out_snapshot));
    if (wn_health_logs_overlap(&board->phase.record->snapshot, out_snapshot))
        return WN_OK;
    return wn_health_take(arena, &board->transport, profile, WN_LONG_LOG, out_snapshot);
}

/* Once the record is saved: a program that was told to end during the flight ends here. */
static void land(wn_board *board) {
    if (board->is_in_flight)
        wn_ending_allow(WN_HOLD_BOARD);
    board->is_in_flight = false;
}

/* Keeps what a person needs in the phase's record, and returns `cause` with the way on. */
static wn_status halt(wn_device *device, wn_status cause, const wn_snapshot *snapshot) {
    wn_phase *phase = &device->board->phase;
    phase->record->fault =
        wn_json_own(&device->arena, json_pack("{si so sO?}", "exit_code", wn_exit_code(cause),
                                              "snapshot", wn_snapshot_json(snapshot), "driver_log",
                                              json_object_get(device->report, "driver_log")));
    wn_status saving = wn_phase_halt(phase, wavenn_error_message(cause));
    land(device->board);
    if (saving)
        cause = wn_hint(cause, "%s", wavenn_error_message(saving));
    wavenn_error_free(saving);
    return wn_phase_hint(phase, wn_hint(cause, "the phase is now HALTED"));
}

wn_status wn_board_verify(wn_device *device) {
    WN_SCRATCH(scratch);
    wn_board *board = device->board;
    wn_snapshot snapshot;
    WN_TRY(observe(board, &scratch, &snapshot));
    if (!json_is_object(json_object_get(device->report, "health_before")))
        WN_TRY(wn_json_set(device->report, "health_before", wn_snapshot_json(&snapshot)));
    wn_status change = wn_health_compare(&board->rules, &board->phase.record->snapshot, &snapshot);
    return change ? halt(device, wn_classify(change, WN_PREFLIGHT_REJECTED), &snapshot) : WN_OK;
}

wn_status wn_board_begin(wn_device *device, const char *root) {
    WN_SCRATCH(scratch);
    wn_board *board = device->board;
    if (board->is_in_flight)
        return wn_board_yield(device);
    WN_TRY(wn_phase_require_ready(&board->phase));
    WN_TRY(wn_board_verify(device));
    const char *reason = wn_arena_printf(&scratch, "a run%s%s began, and no cleanup was verified",
                                         root ? " in " : "", root ? root : "");
    WN_NEED(reason);
    WN_TRY(wn_json_set(device->report, "health_after", json_null()));
    wn_ending_hold(WN_HOLD_BOARD);
    board->is_in_flight = true;
    wn_status status = wn_phase_halt(&board->phase, reason);
    if (status)
        land(board);
    return status;
}

wn_status wn_board_yield(wn_device *device) {
    return device->board && wn_ending_is_due() ? wn_device_finish(device) : WN_OK;
}

/* A refusal before the NPU has run, with an orderly teardown, leaves a board as it was. */
bool wn_board_is_fault(const wavenn_error *outcome, bool is_clean) {
    return !is_clean || wavenn_error_code(outcome) >= WAVENN_GRAPH_EXECUTE;
}

static wn_status unsafe_afterwards(wn_status cause) {
    if (!cause)
        return WN_OK;
    wn_status status = wn_fail(WAVENN_CLEANUP, "after the run: %s", wavenn_error_message(cause));
    wavenn_error_free(cause);
    return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_CLEANUP)),
                       WN_POST_SNAPSHOT_FAILURE);
}

wn_status wn_board_end(wn_device *device, wn_status outcome, bool is_fault) {
    WN_SCRATCH(scratch);
    wn_board *board = device->board;
    if (!board->is_in_flight)
        return outcome;
    wn_snapshot snapshot;
    wn_status problem = is_fault ? wn_health_take(&scratch, &board->transport, board->rules.profile,
                                                  WN_SHORT_LOG, &snapshot)
                                 : observe(board, &scratch, &snapshot);
    const wn_snapshot *seen = problem ? NULL : &snapshot;
    if (!problem)
        problem = wn_json_set(device->report, "health_after", wn_snapshot_json(&snapshot));
    if (!problem)
        problem = wn_health_compare(&board->rules, &board->phase.record->snapshot, &snapshot);
    problem = unsafe_afterwards(problem);
    if (outcome && problem)
        outcome = wn_hint(outcome, "%s", wavenn_error_message(problem));
    if (is_fault || problem)
        return halt(device, wn_first_failure(outcome, problem), seen);
    outcome = wn_first_failure(outcome, wn_phase_advance(&board->phase, &snapshot));
    land(board);
    return outcome;
}

static wn_status prepare_remote(wn_device *device) {
    wn_board *board = device->board;
    WN_TRY(wn_board_worker(&device->arena, board->phase.record->snapshot.machine,
                           &board->worker_path, &board->worker));
    return wn_json_set(device->report, "worker_sha256",
                       json_string(wn_hash(board->worker.data, board->worker.size).hex));
}

/* Only the driver knows its chip, so it is asked once in a phase. Every later worker checks. */
static wn_status learn_target(wn_device *device, uint32_t *out_product_id) {
    wn_phase *phase = &device->board->phase;
    *out_product_id = phase->record->product_id;
    if (*out_product_id)
        return WN_OK;
    WN_TRY(wn_device_ask_chip(device, out_product_id));
    phase->record->product_id = *out_product_id;
    return wn_phase_save(phase);
}

static wn_status refuse_unstarted(const wn_board *board) {
    if (board->transport.kind == WN_TRANSPORT_LOCAL && wn_device_is_simulator(NULL))
        return wn_classify(wn_fail(WAVENN_DRIVER,
                                   "this machine has no NPU, as /dev/galcore is absent; "
                                   "use --device sim, adb or ssh:HOST"),
                           WN_PREFLIGHT_REJECTED);
    return wn_phase_require_ready(&board->phase);
}

static wn_status open_guard(wn_device *device) {
    wn_arena *arena = &device->arena;
    wn_board *board = device->board;
    WN_TRY(wn_transport_name(arena, device->options.name, &board->transport));
    WN_TRY(wn_transport_check(&board->transport));
    WN_TRY(wn_phase_open(arena, board->transport.name, &board->phase));
    WN_TRY(wn_phase_read(arena, &board->phase));
    if (!board->phase.record)
        return refuse_unstarted(board);
    WN_TRY(wn_phase_require_ready(&board->phase));
    board->rules = (wn_health_rules){&board->phase.record->profile,
                                     board->phase.record->uses_ignore_list, json_array()};
    WN_TRY(wn_json_set(device->report, "ignored", board->rules.ignored));
    WN_TRY(wn_json_set(device->report, "board", wn_json_text(board->transport.name)));
    WN_TRY(wn_json_set(device->report, "phase", json_integer(board->phase.number)));
    return wn_board_verify(device);
}

wn_status wn_board_open(wn_device *device) {
    wn_arena *arena = &device->arena;
    WN_NEW(arena, device->board, 1);
    wn_board *board = device->board;
    WN_TRY(open_guard(device));
    const wn_profile *profile = board->rules.profile;
    WN_NEED(device->sdk = wn_profile_path(arena, profile, profile->sdk));
    WN_NEED(device->libraries = wn_profile_path(arena, profile, profile->library_folder));
    device->is_remote = board->transport.kind != WN_TRANSPORT_LOCAL;
    WN_TRY(device->is_remote ? prepare_remote(device) : wn_folder_scratch(arena, &device->folder));

    uint32_t product_id = 0, wanted = device->options.product_id;
    WN_TRY(learn_target(device, &product_id));
    if (wanted && wanted != product_id) {
        wn_status status = wn_fail(WAVENN_GRAPH_CREATE,
                                   "%s is chip %#x, and this is for %#x; compile the model for it",
                                   board->transport.name, product_id, wanted);
        return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_TARGET)),
                           WN_NATIVE_FAILURE);
    }
    json_auto_t *libraries = wn_readings_json(board->phase.record->snapshot.libraries);
    return wn_device_identify(device, "board", product_id, libraries);
}

wn_status wn_board_start_phase(wn_arena *arena, const char *device, const char *reason,
                               const char *profile, bool uses_ignore_list, wn_phase *out_phase) {
    wn_transport transport;
    wn_profile chosen;
    wn_snapshot snapshot;
    WN_TRY(wn_transport_name(arena, device, &transport));
    WN_TRY(wn_transport_check(&transport));
    WN_TRY(wn_phase_open(arena, transport.name, out_phase));
    WN_TRY(wn_phase_require_lock(out_phase));

    /* A new phase keeps the last one's profile, unless that record cannot be read. */
    WN_TRY(wn_dismiss(wn_phase_read(arena, out_phase)));
    if (!profile && out_phase->record)
        chosen = out_phase->record->profile;
    else
        WN_TRY(wn_profile_choose(arena, &transport, profile, &chosen));
    wn_health_rules rules = {&chosen, uses_ignore_list, wn_json_own(arena, json_array())};
    WN_NEED(rules.ignored);
    WN_TRY(wn_health_take(arena, &transport, &chosen, WN_SHORT_LOG, &snapshot));
    WN_TRY(wn_classify(wn_context(wn_health_check(&rules, &snapshot), "%s", transport.name),
                       WN_PREFLIGHT_REJECTED));
    return wn_phase_create(arena, out_phase, reason, &chosen, uses_ignore_list, &snapshot);
}
