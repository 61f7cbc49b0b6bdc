/* wavenn phase start: a person vouches for a board as it is now. */
#include "cli.h"
#include "device/guard.h"

static void print_list(cli_call *call, const char *label, wn_texts list) {
    cli_print(call, "  %s:", label);
    for (size_t i = 0; i < list.count; i++)
        cli_print(call, "%s %s", i ? "," : "", list.items[i]);
    cli_print(call, "\n");
}

static void print_phase(cli_call *call, const wn_phase *phase, bool is_accepted) {
    const wn_profile *profile = &phase->record->profile;
    wn_texts words = profile->ignorable_words, holders = profile->ignorable_holders;
    cli_print(call, "Phase %d of %s is READY, with the profile %s.\n", phase->number, phase->device,
              profile->name);
    if (!words.count && !holders.count)
        return;
    cli_print(call, is_accepted
                        ? "These are ignored, and each case is recorded in the evidence:\n"
                        : "Nothing is ignored. With --accept-ignore-list these would be:\n");
    print_list(call, "kernel faults that name", words);
    print_list(call, "holders of the NPU", holders);
}

static wn_status run(cli_call *call) {
    const char *device = NULL, *reason = NULL, *profile = NULL;
    bool is_accepted = false;
    const wn_flag flags[] = {
        {"device", WN_FLAG_TEXT, &device, "DEVICE", "local, adb[:SERIAL] or ssh:HOST"},
        {"reason", WN_FLAG_TEXT, &reason, "TEXT", "why the board may be used, for the record"},
        {"profile", WN_FLAG_TEXT, &profile, "PROFILE",
         "a JSON file, or a board's name (default: the last phase's, or the board's own)"},
        {"accept-ignore-list", WN_FLAG_SWITCH, &is_accepted, NULL,
         "let the profile's known noise and stock holders pass"},
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!wn_phase_is_reason(reason))
        return wn_fail(WAVENN_USAGE, "a phase needs --reason TEXT, such as \"first use\"");

    WN_SCRATCH(scratch);
    wn_guard guard;
    WN_TRY(wn_guard_reach(&guard, &scratch, device));
    WN_TRY(wn_guard_start_phase(&guard, (wn_phase_request){reason, profile, is_accepted}));
    print_phase(call, &guard.phase, is_accepted);
    WN_TRY(wn_phase_describe(&guard.phase, call->result));
    return wn_json_set(call->result, "path", wn_json_text(guard.phase.path));
}

const cli_command cli_phase_start = {
    "phase start", "", "Accept a board as it is now, so that it may be used", 0, 0, run};
