/* wavenn doctor */
#include "tools/doctor.h"

#include "cli.h"
#include "package/seal.h"
#include "progress.h"
#include "tools/report/report.h"

#define USUAL_REPORT "wavenn-report.json"

static wn_status show_findings(cli_call *call, wn_findings findings, int *out_problems) {
    json_t *checks = json_object();
    WN_TRY(wn_json_set(call->result, "checks", checks));
    for (size_t i = 0; i < findings.count; i++) {
        const wn_finding *finding = &findings.items[i];
        const char *verdict = wn_verdict_name(finding->verdict);
        cli_print(call, "%-8s %-10s %s\n", verdict, finding->subject, finding->text);
        WN_TRY(wn_json_set(
            checks, finding->subject,
            json_pack("{s:s, s:o}", "status", verdict, "text", wn_json_text(finding->text))));
        *out_problems += finding->verdict == WN_PROBLEM;
    }
    return WN_OK;
}

static void show_times(cli_call *call, const json_t *entry) {
    const json_t *estimate = json_object_get(json_object_get(entry, "estimate"), "ms");
    const json_t *median = json_object_get(json_object_get(entry, "measured"), "median_ms");
    if (median)
        cli_print(call, "%.3f ms measured%s", json_number_value(median), estimate ? ", " : "");
    if (estimate)
        cli_print(call, "%.3f ms by estimate", json_number_value(estimate));
}

static void show_section(cli_call *call, const json_t *report, const char *key, const char *title) {
    cli_print(call, "\n%s, on the %s\n", title, wn_field(report, "device"));
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(report, key), index, entry) {
        cli_print(call, "  %-10s %-21s ", wn_field(entry, "result"), wn_field(entry, "name"));
        if (json_object_get(entry, "estimate") || json_object_get(entry, "measured"))
            show_times(call, entry);
        else
            cli_print(call, "%s", wn_field(entry, *wn_field(entry, "why") ? "why" : "about"));
        cli_print(call, "\n");
    }
}

static wn_status publish(cli_call *call, const json_t *report, const char *path) {
    WN_TRY(wn_json_write(path, report, call->force));
    if (json_object_get(report, "chip")) {
        show_section(call, report, "controls", "Controls");
        show_section(call, report, "layers", "Layers");
        show_section(call, report, "faults", "Known faults of the driver, which wavenn avoids");
    }
    cli_print(call, "\nWrote %s. It holds no name, address or path of yours.\n", path);
    return wn_json_set(call->result, "report", wn_json_text(path));
}

/* Returns the report's failure if it cannot be written, and else that of a case. */
static wn_status write_report(cli_call *call, const wn_report_options *options,
                              wn_findings findings, const char *path) {
    WN_TRY(cli_flush());
    cli_progress_log();
    json_t *report;
    wn_status outcome = wn_driver_report(&call->arena, options, findings, &report);
    return report ? wn_first_failure(publish(call, report, path), outcome) : outcome;
}

static wn_status run(cli_call *call) {
    wn_report_options options = {.reporter = &call->reporter};
    const char *profile = NULL, *target = NULL;
    bool wants_report = false;
    const wn_flag flags[] = {{"device", WN_FLAG_TEXT, &options.device, "DEVICE",
                              "sim[:SDK], local, adb[:SERIAL] or ssh:HOST"},
                             {"profile", WN_FLAG_TEXT, &profile, "PROFILE",
                              "as for `phase start` (default: the phase's)"},
                             {"report", WN_FLAG_SWITCH, &wants_report, NULL,
                              "try the driver too, and write FILE (default " USUAL_REPORT ")"},
                             {"target", WN_FLAG_TEXT, &target, "CHIP",
                              "the simulator's chip in a report (default " WN_DEFAULT_TARGET ")",
                              .choices = wn_target_name_at},
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (!wants_report && (call->operands.count || target))
        return wn_fail(WAVENN_USAGE, "%s is for a report; add --report",
                       target ? "--target" : "a file");
    if (target)
        WN_TRY(wn_target_find(target, &options.target));
    const char *path = call->operands.count ? call->operands.items[0] : USUAL_REPORT;
    if (wants_report) {
        WN_TRY(cli_use(call, WN_WRITES_FILE, path));
        if (profile && wn_path_exists(profile))
            WN_TRY(cli_use(call, WN_READS_FILE, profile));
        WN_TRY(cli_check_outputs(call));
    }

    wn_findings findings;
    int problems = 0;
    WN_TRY(wn_doctor(&call->arena, options.device, profile, &findings));
    WN_TRY(show_findings(call, findings, &problems));
    if (wants_report)
        WN_TRY(write_report(call, &options, findings, path));
    return problems ? wn_fail(WAVENN_DRIVER, "%d of the checks found a problem", problems) : WN_OK;
}

const cli_command cli_doctor = {"doctor",
                                "[--report [FILE]]",
                                "Check the SDK or a board, and say what to do about each finding",
                                0,
                                1,
                                run};
