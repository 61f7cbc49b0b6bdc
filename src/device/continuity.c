/* Judging snapshots. */
#include <regex.h>
#include <string.h>

#include "device/health.h"
#include "plan/messages.h"

/* Any fewer equal lines could be a repeated message, and not the place where a log left off. */
enum { SURE_OVERLAP = 8 };

static bool is_word_character(char character) {
    char lower = (char)(character | 0x20);
    return (character >= '0' && character <= '9') || (lower >= 'a' && lower <= 'z');
}

/* Whole words in any case: "GPU_HANG" holds "hang", and "changed" does not. */
static bool holds_word(const char *line, wn_texts words) {
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        for (const char *at = line; (at = strcasestr(at, word)); at++)
            if ((at == line || !is_word_character(at[-1])) && !is_word_character(at[strlen(word)]))
                return true;
    }
    return false;
}

/* Takes `what`. */
static wn_status ignore(const wn_health_rules *rules, const char *kind, json_t *what) {
    json_auto_t *entry = json_pack("{so}", kind, what);
    WN_NEED(entry);
    for (size_t i = 0; i < json_array_size(rules->ignored); i++)
        if (json_equal(json_array_get(rules->ignored, i), entry))
            return WN_OK;
    return wn_json_append(rules->ignored, json_incref(entry));
}

static wn_status check_holder(const wn_health_rules *rules, wn_holder holder) {
    if (rules->expects_workers && strcmp(holder.name, WN_WORKER_NAME) == 0)
        return WN_OK;
    bool is_listed = wn_texts_hold(rules->profile->ignorable_holders, holder.name);
    if (!is_listed || !rules->uses_ignore_list)
        return wn_fail(WAVENN_DRIVER, "%s (pid %lld) holds the NPU%s", holder.name,
                       (long long)holder.pid,
                       is_listed ? ", which `phase start --accept-ignore-list` would allow" : "");
    return ignore(rules, "holder", wn_holder_json(holder));
}

wn_status wn_health_check(const wn_health_rules *rules, const wn_snapshot *snapshot) {
    const wn_profile *profile = rules->profile;
    if (strcmp(snapshot->device_node, "absent") == 0)
        return wn_fail(WAVENN_DRIVER,
                       "%s is absent: the galcore driver is not loaded; for a board with VIPLite, "
                       "use `wavenn export`",
                       profile->device_node);
    if (strcmp(snapshot->device_node, "usable") != 0)
        return wn_fail(WAVENN_DRIVER, "this user may not read and write %s", profile->device_node);
    if (!wn_reading_of(snapshot->libraries, WN_OPENVX))
        return wn_fail(
            WAVENN_DRIVER,
            "neither libOpenVX.so.1 nor libOpenVX.so is in %s, or sha256sum cannot read it",
            profile->library_folder);
    bool is_strict = wn_profile_is_strict(profile);
    if (!snapshot->has_kernel_log &&
        (is_strict || !wn_reading_of(snapshot->parameters, profile->reset_counter)))
        return wn_fail(WAVENN_DRIVER,
                       "this user may not read the kernel's log with `%s`, so a fault of the NPU "
                       "would go unseen; run as root, or set the sysctl kernel.dmesg_restrict to 0",
                       profile->kernel_log);
    for (size_t i = 0; is_strict && i < snapshot->holder_count; i++)
        WN_TRY(check_holder(rules, snapshot->holders[i]));
    return WN_OK;
}

/* Finds where the earlier log ends in the later one: the earliest of the longest matches, so that
 * repeated lines count as new. */
static bool find_new_lines(wn_texts old, wn_texts new, size_t *out_first) {
    size_t longest = 0;
    *out_first = 0;
    for (size_t end = 1; end <= new.count; end++) {
        size_t length = 0;
        while (length < WN_MIN(end, old.count) &&
               strcmp(old.items[old.count - 1 - length], new.items[end - 1 - length]) == 0)
            length++;
        if (length > longest && length == WN_MIN(end, old.count)) {
            longest = length;
            *out_first = end;
        }
    }
    /* After an empty log all is new, unless there was more of it than was read. */
    if (!old.count)
        return new.count != WN_SHORT_LOG &&new.count != WN_LONG_LOG;
    return longest >= WN_MIN(old.count, SURE_OVERLAP);
}

bool wn_health_logs_overlap(const wn_snapshot *before, const wn_snapshot *after) {
    size_t first = 0;
    return find_new_lines(before->kernel_log, after->kernel_log, &first);
}

static wn_status logged_fault(const char *line) {
    return wn_fail(WAVENN_DRIVER, "the kernel has logged a fault: \"%.300s\"", line);
}

/* Where the logs do not overlap, all of the later one is new. */
static wn_status find_fault_line(const wn_profile *profile, wn_texts old, wn_texts new) {
    WN_SCRATCH(scratch);
    const char *pattern = wn_profile_fault_pattern(&scratch, profile);
    regex_t faults;
    WN_NEED(pattern);
    if (!*pattern)
        return WN_OK;
    WN_NEED(regcomp(&faults, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    size_t at = 0;
    int answer = REG_NOMATCH;
    for (find_new_lines(old, new, &at); at < new.count; at++)
        if ((answer = regexec(&faults, new.items[at], 0, NULL, 0)) != REG_NOMATCH)
            break;
    regfree(&faults);
    return answer == REG_NOMATCH ? WN_OK : answer ? wn_no_memory() : logged_fault(new.items[at]);
}

/* The count starts again when the module is loaded. */
static wn_status find_reset(const wn_profile *profile, wn_readings old, wn_readings new) {
    const char *name = profile->reset_counter;
    const char *was = wn_reading_of(old, name), *is = wn_reading_of(new, name);
    if (!was || !is || strcmp(was, is) == 0 || strcmp(is, "0") == 0)
        return WN_OK;
    return wn_fail(WAVENN_DRIVER, "the driver has reset the NPU: %s has gone from %s to %s", name,
                   was, is);
}

static wn_status compare_logs(const wn_health_rules *rules, wn_texts old, wn_texts new) {
    const wn_profile *profile = rules->profile;
    size_t first = 0;
    if (!find_new_lines(old, new, &first))
        return wn_fail(WAVENN_DRIVER,
                       "the kernel's log has no overlap with the last one seen, so a "
                       "fault could have scrolled out");
    for (size_t i = first; i < new.count; i++) {
        const char *line = new.items[i];
        if (!holds_word(line, profile->fault_words))
            continue;
        if (!rules->uses_ignore_list || holds_word(line, profile->npu_words) ||
            !holds_word(line, profile->ignorable_words))
            return logged_fault(line);
        WN_TRY(ignore(rules, "kernel_line", json_string(line)));
    }
    return WN_OK;
}

static wn_status compare_readings(wn_readings old, wn_readings new, const char *what,
                                  wavenn_code code) {
    for (size_t i = 0; i < new.count; i++) {
        const struct wn_reading *earlier = wn_reading_find(old, new.items[i].name);
        const char *is = new.items[i].value, *was = earlier ? earlier->value : is;
        if (was && is ? strcmp(was, is) != 0 : was != is)
            return wn_fail(code, "%s %s has changed from '%s' to '%s'", what, new.items[i].name,
                           was ? was : "absent", is ? is : "absent");
    }
    return WN_OK;
}

wn_status wn_health_compare_drivers(const wn_snapshot *before, const wn_snapshot *after) {
    WN_TRY(compare_readings(before->libraries, after->libraries, "the hash of", WAVENN_CHECKSUM));
    WN_TRY(compare_readings(before->mapped, after->mapped, "the hash of", WAVENN_CHECKSUM));
    return compare_readings(before->locations, after->locations, "the place of", WAVENN_CHECKSUM);
}

wn_status wn_health_compare(const wn_health_rules *rules, const wn_snapshot *before,
                            const wn_snapshot *after) {
    WN_TRY(find_fault_line(rules->profile, before->kernel_log, after->kernel_log));
    WN_TRY(find_reset(rules->profile, before->parameters, after->parameters));
    if (!wn_profile_is_strict(rules->profile))
        return WN_OK;
    if (strcmp(before->boot_id, after->boot_id) != 0)
        return wn_fail(WAVENN_DRIVER, "the board has rebooted");
    if (strcmp(before->system, after->system) != 0)
        return wn_fail(WAVENN_DRIVER, "the board's `uname -a` has changed");
    WN_TRY(wn_health_compare_drivers(before, after));
    WN_TRY(compare_readings(before->files, after->files, "the hash of", WAVENN_CHECKSUM));
    WN_TRY(compare_readings(before->parameters, after->parameters, "the NPU's parameter",
                            WAVENN_DRIVER));
    WN_TRY(compare_readings(before->services, after->services, "the service", WAVENN_DRIVER));
    WN_TRY(wn_health_check(rules, after));
    return compare_logs(rules, before->kernel_log, after->kernel_log);
}
