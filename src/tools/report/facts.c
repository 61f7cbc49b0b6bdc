#include "tools/report/facts.h"

#include <regex.h>
#include <string.h>

#include "base/path.h"
#include "device/profile.h"
#include "device/target.h"
#include "package/seal.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_."

/* As far as `text` is made of `allowed`; null if that is nowhere. */
static json_t *start_of(const char *text, const char *allowed) {
    size_t length = strspn(text, allowed);
    return length ? json_stringn(text, length) : json_null();
}

static const char *after_words(const char *text, int count) {
    for (; count > 0 && strchr(text, ' '); count--)
        text = strchr(text, ' ') + 1;
    return count ? "" : text;
}

static wn_status add_if_found(const char *text, const char *pattern, json_t *found) {
    regex_t expression;
    WN_NEED(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    bool is_found = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return is_found ? wn_json_append(found, json_string(pattern)) : WN_OK;
}

/* The guard's own signs of a fault. A profile of the owner's could say anything. */
static wn_status add_signs(const char *text, json_t *object) {
    WN_SCRATCH(scratch);
    wn_profile generic;
    WN_TRY(wn_profile_choose(&scratch, NULL, "generic", &generic));
    json_t *found = json_array();
    WN_TRY(wn_json_set(object, "signs", found));
    for (size_t i = 0; i < generic.fault_lines.count; i++)
        WN_TRY(add_if_found(text, generic.fault_lines.items[i], found));
    return add_if_found(text, generic.reset_counter, found);
}

wn_status wn_facts_of_findings(wn_findings findings, json_t *report) {
    json_t *checks = json_object();
    WN_TRY(wn_json_set(report, "checks", checks));
    for (const wn_finding *finding = findings.items; finding < findings.items + findings.count;
         finding++) {
        WN_TRY(
            wn_json_set(checks, finding->subject, json_string(wn_verdict_name(finding->verdict))));
        if (strcmp(finding->subject, "driver") == 0 && finding->verdict == WN_FINE)
            WN_TRY(wn_json_set(report, "driver",
                               start_of(after_words(finding->text, 1), DIGITS ".:p")));
        if (strcmp(finding->subject, "phase") == 0 && finding->verdict == WN_PROBLEM)
            WN_TRY(add_signs(finding->text, report));
    }
    return WN_OK;
}

/* The readings that are made of `allowed` alone, each under the last part of its name. */
static wn_status add_readings(json_t *report, const char *key, json_t *readings,
                              const char *allowed) {
    json_t *kept = json_object(), *value;
    WN_TRY(wn_json_set(report, key, kept));
    const char *name;
    json_object_foreach (readings, name, value) {
        const char *text = json_string_value(value);
        if (text && !text[strspn(text, allowed)])
            WN_TRY(wn_json_set(kept, wn_path_name(name), json_incref(value)));
    }
    return WN_OK;
}

static wn_status add_board(const json_t *snapshot, json_t *report) {
    /* In `uname -a` the host's name comes second, and a release may end in its builder's. */
    const char *system = wn_field(snapshot, "system");
    WN_TRY(wn_json_set(report, "kernel", start_of(after_words(system, 2), DIGITS ".")));
    return add_readings(report, "parameters", json_object_get(snapshot, "parameters"),
                        DIGITS "-YN");
}

wn_status wn_facts_of_device(const wn_device *device, json_t *report) {
    const wn_runtime *runtime = wn_device_runtime(device);
    const wn_target *target = wn_target_with_id(runtime->product_id);
    WN_TRY(wn_json_set(report, "chip", json_sprintf("%#x", runtime->product_id)));
    WN_TRY(wn_json_set(report, "target", wn_json_text(target ? target->name : NULL)));
    WN_TRY(wn_json_set(report, "runtime", json_string(runtime->id)));
    WN_TRY(add_readings(report, "libraries", json_object_get(runtime->facts, "libraries"),
                        DIGITS "abcdef"));
    json_auto_t *all = json_object();
    WN_NEED(all);
    WN_TRY(wn_device_report(device, all));
    const json_t *snapshot = json_object_get(all, "health_before");
    return json_is_object(snapshot) ? add_board(snapshot, report) : WN_OK;
}

/* Such as vxVerifyGraph and vivante.nn.convolution.layer. */
static bool names_driver_part(const char *word) {
    return (strncmp(word, "vx", 2) == 0 && word[2] >= 'A' && word[2] <= 'Z') ||
           strncmp(word, "vivante.nn.", strlen("vivante.nn.")) == 0;
}

wn_status wn_facts_of_failure(const wavenn_error *failure, json_t *object) {
    json_t *parts = json_array();
    json_t *facts =
        json_pack("{si ss? ss? so}", "exit_code", wn_exit_code(failure), "classification",
                  wn_label_of(failure, WN_CLASSIFICATION), "nbg_stage",
                  wn_label_of(failure, WN_NBG_STAGE), "driver_parts", parts);
    WN_TRY(wn_json_set(object, "failure", facts));
    const char *message = wavenn_error_message(failure);
    for (const char *word = message; *word; word += WN_MAX(strspn(word, NAME_CHARACTERS), 1))
        if (names_driver_part(word))
            WN_TRY(wn_json_append(parts, start_of(word, NAME_CHARACTERS)));
    return add_signs(message, facts);
}
