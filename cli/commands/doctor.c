/* wavenn doctor */
#include "tools/doctor.h"
#include "cli.h"

static wn_status run(cli_call *call) {
    const char *device = NULL, *profile = NULL;
    const wn_flag flags[] = {
        {"device", WN_FLAG_TEXT, &device, "DEVICE", "sim[:SDK], local, adb[:SERIAL] or ssh:HOST"},
        {"profile", WN_FLAG_TEXT, &profile, "PROFILE",
         "as for `phase start` (default: the phase's)"},
        {0}};
    WN_TRY(cli_parse(call, flags));
    wn_findings findings;
    WN_TRY(wn_doctor(&call->arena, device, profile, &findings));

    static const char *const verdicts[] = {"ok", "note", "problem"};
    json_t *checks = json_object();
    WN_TRY(wn_json_set(call->result, "checks", checks));
    int problems = 0;
    for (size_t i = 0; i < findings.count; i++) {
        const wn_finding *finding = &findings.items[i];
        const char *verdict = verdicts[finding->verdict];
        cli_print(call, "%-8s %-10s %s\n", verdict, finding->subject, finding->text);
        WN_TRY(wn_json_set(
            checks, finding->subject,
            json_pack("{s:s, s:o}", "status", verdict, "text", wn_json_text(finding->text))));
        problems += finding->verdict == WN_PROBLEM;
    }
    return problems ? wn_fail(WAVENN_DRIVER, "%d of the checks found a problem", problems) : WN_OK;
}

const cli_command cli_doctor = {
    "doctor", "", "Check the SDK or a board, and say what to do about each finding", 0, 0, run};
