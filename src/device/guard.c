#include "device/guard.h"

#include <string.h>

#include "base/file.h"
#include "device/device.h"
#include "device/worker.h"

static wn_status rejected(wn_status status) {
    return wn_classify(status, WN_PREFLIGHT_REJECTED);
}

/* No fault is known, so the other flights go on. */
static wn_status account_for(wn_guard *guard, wn_flight_mark abandoned) {
    wn_phase_record *record = guard->phase.record;
    if (record && record->is_ready && wn_profile_is_strict(&record->profile)) {
        record->is_ready = false;
        record->halt_reason = abandoned.account;
        WN_TRY(wn_phase_save(&guard->phase));
    }
    return wn_path_remove(abandoned.path);
}

wn_status wn_guard_open(wn_guard *guard, wn_arena *arena, const wn_transport *transport,
                        const wn_flight *own) {
    *guard = (wn_guard){arena, transport, own && own->path ? own : NULL};
    WN_TRY(wn_phase_open(arena, transport->name, &guard->phase));
    WN_TRY(wn_flight_list(arena, guard->phase.folder, guard->own, &guard->others));
    for (size_t i = 0; i < guard->others.count; i++)
        if (guard->others.items[i].account)
            WN_TRY(account_for(guard, guard->others.items[i]));
        else
            guard->session_count++;
    /* A killed session's worker outlives it by a moment, which must not fail a flight. */
    guard->rules =
        (wn_health_rules){&guard->profile, .expects_workers = guard->own ? guard->others.count
                                                                         : guard->session_count};
    WN_NEED(guard->rules.ignored = wn_json_own(arena, json_array()));
    const wn_phase_record *record = guard->phase.record;
    if (!record)
        return WN_OK;
    guard->profile = record->profile;
    guard->rules.uses_ignore_list = record->uses_ignore_list;
    return wn_readings_names(arena, record->snapshot.mapped, &guard->mapped);
}

wn_status wn_guard_reach(wn_guard *guard, wn_arena *arena, const char *device) {
    wn_transport *transport = NULL;
    WN_TRY(wn_device_check_name(device));
    if (wn_device_is_simulator(device))
        return wn_fail(WAVENN_USAGE, "the simulator has no phases; name a board as the device");
    WN_NEW(arena, transport, 1);
    WN_TRY(wn_transport_name(arena, device, transport));
    WN_TRY(wn_transport_check(transport));
    return wn_guard_open(guard, arena, transport, NULL);
}

wn_status wn_guard_choose_profile(wn_guard *guard, const char *choice) {
    return choice || !guard->profile.name
               ? wn_profile_choose(guard->arena, guard->transport, choice, &guard->profile)
               : WN_OK;
}

wn_status wn_guard_observe(wn_guard *guard, int log_lines) {
    WN_TRY(wn_guard_choose_profile(guard, NULL));
    return wn_health_take(guard->arena, guard->transport, &guard->profile, guard->mapped, log_lines,
                          &guard->snapshot);
}

/* Reads the long log only where the short one no longer reaches back far enough. */
static wn_status observe_since(wn_guard *guard, const wn_snapshot *last) {
    if (guard->snapshot.boot_id)
        return WN_OK;
    WN_TRY(wn_guard_observe(guard, last->boot_id ? WN_SHORT_LOG : WN_LONG_LOG));
    return !last->boot_id || wn_health_logs_overlap(last, &guard->snapshot)
               ? WN_OK
               : wn_guard_observe(guard, WN_LONG_LOG);
}

static wn_status judge_change(wn_guard *guard, const wn_snapshot *last, wn_guard_verdict *verdict) {
    wn_status change = wn_health_compare(&guard->rules, last, &guard->snapshot);
    verdict->is_fault = change && !wn_is_mishap(change);
    if (change && !verdict->is_fault)
        verdict->renewal = NULL;
    return change;
}

/* A halt with no fault keeps new flights on the ground, and lets the others end unless one follows.
 */
static wn_status judge_strictly(wn_guard *guard, wn_guard_verdict *verdict) {
    const wn_phase_record *record = guard->phase.record;
    if (!record || (!record->is_ready && (record->fault || !(guard->own || guard->session_count))))
        return wn_phase_require_ready(&guard->phase);
    WN_TRY(observe_since(guard, &record->snapshot));
    WN_TRY(judge_change(guard, &record->snapshot, verdict));
    return guard->own ? WN_OK : wn_phase_require_ready(&guard->phase);
}

/* After a halt it is the snapshot that showed the fault, as a log in a file outlasts a reboot. */
static wn_status find_last_seen(const wn_guard *guard, wn_snapshot *out_snapshot) {
    const wn_phase_record *record = guard->phase.record;
    *out_snapshot = record ? record->snapshot : (wn_snapshot){0};
    json_t *at_fault = record ? json_object_get(record->fault, "snapshot") : NULL;
    return json_is_object(at_fault) ? wn_snapshot_from_json(guard->arena, at_fault, out_snapshot)
                                    : WN_OK;
}

static wn_status judge_ordinarily(wn_guard *guard, wn_guard_verdict *verdict) {
    const char *renewal = NULL;
    wn_snapshot last;
    WN_TRY(find_last_seen(guard, &last));
    WN_TRY(observe_since(guard, &last));
    if (!last.boot_id)
        renewal = "its first use";
    else if (strcmp(last.boot_id, guard->snapshot.boot_id) != 0)
        renewal = "the board has rebooted";
    else
        WN_TRY(wn_phase_require_ready(&guard->phase));
    WN_TRY(wn_health_check(&guard->rules, &guard->snapshot));
    struct wn_reading no_resets = {guard->profile.reset_counter, "0"};
    if (renewal && !guard->snapshot.has_kernel_log) /* which would show this boot's */
        last.parameters = (wn_readings){&no_resets, 1};
    wn_status change = renewal ? WN_OK : wn_health_compare_drivers(&last, &guard->snapshot);
    WN_TRY(wn_dismiss(change));
    verdict->renewal = change ? "the driver's files have changed" : renewal;
    return judge_change(guard, &last, verdict);
}

wn_status wn_guard_judge(wn_guard *guard, wn_guard_verdict *out_verdict) {
    *out_verdict = (wn_guard_verdict){0};
    if (guard->own && wn_flight_is_recalled(guard->own)) {
        const char *reason = NULL;
        WN_TRY(wn_flight_recall_reason(guard->arena, guard->own, &reason));
        return wn_phase_halted(&guard->phase, reason);
    }
    if (guard->phase.path && !guard->phase.record)
        return wn_phase_require_ready(&guard->phase);
    WN_TRY(wn_guard_choose_profile(guard, NULL));
    return wn_profile_is_strict(&guard->profile) ? judge_strictly(guard, out_verdict)
                                                 : judge_ordinarily(guard, out_verdict);
}

static wn_status create_phase(wn_guard *guard, const char *reason, bool is_automatic) {
    wn_phase_record start = {reason, .is_automatic = is_automatic, .profile = guard->profile,
                             .uses_ignore_list = guard->rules.uses_ignore_list,
                             .snapshot = guard->snapshot};
    start.snapshot.mapped.count = 0; /* The next worker tells them anew. */
    WN_TRY(wn_phase_create(guard->arena, &guard->phase, start));
    return wn_phase_prune(&guard->phase);
}

wn_status wn_guard_renew(wn_guard *guard, wn_guard_verdict verdict) {
    if (!verdict.renewal)
        return WN_OK;
    WN_TRY(create_phase(guard, verdict.renewal, true));
    return verdict.is_fault ? WN_OK : wn_phase_save(&guard->phase);
}

static wn_status record_fault(wn_guard *guard, const wavenn_error *cause, json_t *driver_log) {
    wn_phase_record *record = guard->phase.record;
    if (!record || record->fault) /* The first fault is the one to look into. */
        return WN_OK;
    const wn_snapshot *seen = guard->snapshot.boot_id ? &guard->snapshot : NULL;
    const char *reason = wn_arena_text(guard->arena, wavenn_error_message(cause));
    record->fault = wn_json_own(
        guard->arena, json_pack("{si so sO?}", "exit_code", wn_exit_code(cause), "snapshot",
                                wn_snapshot_json(seen), "driver_log", driver_log));
    WN_NEED(reason && record->fault);
    record->is_ready = false;
    record->halt_reason = reason;
    return wn_phase_save(&guard->phase);
}

wn_status wn_guard_halt(wn_guard *guard, wn_status cause, json_t *driver_log) {
    const char *reason = wavenn_error_message(cause);
    wn_status trouble = record_fault(guard, cause, driver_log);
    if (guard->own)
        trouble = wn_first_failure(trouble, wn_flight_recall(guard->own->path, reason));
    for (size_t i = 0; i < guard->others.count; i++)
        if (!guard->others.items[i].account)
            trouble =
                wn_first_failure(trouble, wn_flight_recall(guard->others.items[i].path, reason));
    cause = trouble ? wn_hint(cause, "the halt is not recorded in full: %s",
                              wavenn_error_message(trouble))
                    : wn_hint(cause, "the phase is now HALTED");
    wavenn_error_free(trouble);
    return wn_phase_hint(&guard->phase, cause);
}

wn_status wn_guard_review(wn_guard *guard, json_t *driver_log) {
    wn_guard_verdict verdict;
    wn_status refusal = rejected(wn_guard_judge(guard, &verdict));
    wn_status trouble = wn_guard_renew(guard, verdict);
    if (trouble || !verdict.is_fault)
        return wn_first_failure(refusal, trouble);
    return wn_guard_halt(guard, refusal, driver_log);
}

wn_status wn_guard_start_phase(wn_guard *guard, wn_phase_request request) {
    const char *name = guard->transport->name;
    if (guard->session_count && guard->phase.record && guard->phase.record->is_ready)
        return rejected(
            wn_fail(WAVENN_DRIVER, "another wavenn session is using %s; wait for it to end", name));
    if (guard->session_count) /* They must hear of a fault that the new phase would accept. */
        WN_TRY(wn_dismiss(wn_guard_review(guard, NULL)));
    WN_TRY(wn_guard_choose_profile(guard, request.profile));
    guard->rules.uses_ignore_list = request.uses_ignore_list;
    guard->mapped.count = 0;
    WN_TRY(wn_guard_observe(guard, WN_SHORT_LOG));
    WN_TRY(rejected(wn_context(wn_health_check(&guard->rules, &guard->snapshot), "%s", name)));
    WN_TRY(create_phase(guard, request.reason, request.is_automatic));
    return wn_phase_save(&guard->phase);
}
