#include "session/ledger.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "package/seal.h"

enum { LONGEST_RUN_ID = 64 };

wn_status wn_ledger_record(const wn_ledger *ledger, json_t *evidence) {
    json_t *confirmed =
        ledger->dispatch_failed ? json_null() : json_integer((json_int_t)ledger->confirmed);
    json_t *fields = json_pack(
        "{sI sI sI so sI sI s{sf sf sf sf sf}}", "runs", (json_int_t)ledger->runs, "verified_runs",
        (json_int_t)ledger->verified_runs, "native_dispatches", (json_int_t)ledger->dispatches,
        "confirmed_native_calls", confirmed, "cpu_sessions", (json_int_t)ledger->cpu_sessions,
        "states_on_device", (json_int_t)ledger->kept_states, "host_timings_ms", "open",
        1e3 * ledger->open_time, "npu", 1e3 * ledger->npu_time, "cpu", 1e3 * ledger->cpu_time,
        "verify", 1e3 * ledger->verify_time, "close", 1e3 * ledger->close_time);
    return wn_fields_add(evidence, fields);
}

wn_status wn_record_seals(const wn_manifest *manifest, const wn_build *build, json_t *evidence) {
    WN_TRY(wn_fields_add(evidence,
                         json_pack("{ss? ss? ss?}", "model_sha256", manifest->model_sha256,
                                   "package_sha256", manifest->seal, "build_sha256", build->seal)));
    json_t *nbgs = json_array();
    WN_TRY(wn_json_set(evidence, "nbg_sha256", nbgs));
    for (size_t i = 0; i < build->nbg_count; i++)
        WN_TRY(wn_json_append(nbgs, json_string(build->nbgs[i].sha256.hex)));
    return WN_OK;
}

static char *made_up_id(wn_arena *arena) {
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    struct tm utc = {0};
    char stamp[32] = "";
    gmtime_r(&now.tv_sec, &utc);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &utc);
    wn_random random = {(uint64_t)now.tv_nsec << 32 ^ (uint64_t)getpid()};
    return wn_arena_printf(arena, "%s-%08x", stamp, (unsigned)wn_random_bits(&random));
}

wn_status wn_run_id(wn_arena *arena, const char *given, const char **out_id) {
    size_t length = given ? strspn(given, "abcdefghijklmnopqrstuvwxyz0123456789-") : 0;
    if (given && (length == 0 || length > LONGEST_RUN_ID || given[length] || given[0] == '-'))
        return wn_fail(WAVENN_USAGE,
                       "a run id is 1 to %d lowercase letters, digits or hyphens, the first not a "
                       "hyphen; '%s' is not one",
                       LONGEST_RUN_ID, given);
    WN_NEED(*out_id = given ? wn_arena_text(arena, given) : made_up_id(arena));
    return WN_OK;
}
