/* Taking a snapshot: one command, whose output is sections of lines. */
#include "device/health.h"

#include <stdlib.h>

#include "device/lines.h"
#include "device/worker.h"

enum { HASH_LENGTH = 64, START_TIME_FIELD = 22 };

/* Only reads. A line of the kernel's log is indented, so that none can pass for a heading. After
 * the six fixed words come the parameters, "--", the libraries, "--", and the files to hash. As for
 * the worker, the driver's own folder is searched first. Holders are listed before processes, so
 * that each has a name unless it has ended. */
static const char script[] =
    "proc=$1/proc node=$2 module=$3 log=$4 lines=$5 folders=$6; shift 6\n"
    "locate() { rest=$folders:; while [ \"$rest\" ]; do found=${rest%%:*}/$1 rest=${rest#*:}\n"
    "[ \"$1\" = " WN_OPENVX " ] && [ -f \"$found.1\" ] && found=$found.1\n"
    "[ -f \"$found\" ] && return; done; found=; false; }\n"
    "echo @boot_id; cat \"$proc/sys/kernel/random/boot_id\" || exit\n"
    "echo @uptime; cat \"$proc/uptime\"\n"
    "echo @system; uname -a; echo @machine; uname -m\n"
    "echo @node; if [ ! -e \"$node\" ]; then echo absent\n"
    "elif [ -r \"$node\" ] && [ -w \"$node\" ]; then echo usable; else echo no access; fi\n"
    "exec 2>/dev/null\n"
    "echo @parameters; while [ \"$1\" != -- ]; do\n"
    "value=; read -r value <\"$module/parameters/$1\"; echo \"=$value\"; shift; done; shift\n"
    "locate " WN_OPENVX " && folders=${found%/*}:$folders\n"
    "echo @locations; while [ \"$1\" != -- ]; do\n"
    "locate \"$1\"; printf '=%s\\n' \"$found\"; shift; set -- \"$@\" \"$found\"; done; shift\n"
    "echo @hashes; seen=; for file; do case $seen in *\"|$file|\"*) continue; esac\n"
    "seen=\"$seen|$file|\"; hash=$(sha256sum <\"$file\") && printf '%.64s%s\\n' \"$hash\" "
    "\"$file\"\n"
    "done\n"
    "echo @holders; ls -ld \"$proc\"/[0-9]*/fd/* | grep -F -- \" -> $node\"\n"
    "echo @processes; cat \"$proc\"/[0-9]*/stat | sed 's/^/ /'\n"
    "if text=$($log); then echo @log; printf '%s\\n' \"$text\" | tail -n $lines | sed 's/^/ /'; "
    "fi\n"
    "echo @end";

/* The profile's lists, and what the mapped files and the reset counter add to them. */
typedef struct {
    const wn_profile *profile;
    wn_texts parameters, libraries, mapped;
} questions;

/* The text after a heading, or NULL. Walk it with next_in_section. */
static const char *section(const char *text, const char *heading) {
    for (wn_line line; wn_line_next(&text, &line);)
        if ((size_t)line.length == strlen(heading) && wn_line_starts(line, heading))
            return text;
    return NULL;
}

static bool next_in_section(const char **rest, wn_line *out_line) {
    *out_line = (wn_line){"", 0};
    return *rest && **rest != '@' && wn_line_next(rest, out_line);
}

/* NULL without memory. Bytes that are not UTF-8 become what a record would hold. */
static const char *text_of(wn_arena *arena, const char *start, size_t length) {
    const char *copy = wn_arena_printf(arena, "%.*s", (int)length, start);
    return copy ? json_string_value(wn_json_own(arena, wn_json_text(copy))) : NULL;
}

static const char *first_line(wn_arena *arena, const char *text, const char *heading) {
    const char *rest = section(text, heading);
    wn_line line;
    next_in_section(&rest, &line);
    return text_of(arena, line.start, line.length);
}

static wn_status name_readings(wn_arena *arena, wn_texts names, wn_readings *out_readings) {
    WN_NEW(arena, out_readings->items, out_readings->count = names.count);
    for (size_t i = 0; i < names.count; i++)
        WN_NEED(out_readings->items[i].name = wn_arena_text(arena, names.items[i]));
    return WN_OK;
}

/* A section has a line "=VALUE" for each name. */
static wn_status read_listed(wn_arena *arena, wn_texts names, const char *rest,
                             wn_readings *out_readings) {
    WN_TRY(name_readings(arena, names, out_readings));
    wn_line line;
    for (size_t i = 0; i < names.count && next_in_section(&rest, &line); i++)
        if (line.length > 1)
            WN_NEED(out_readings->items[i].value = text_of(arena, line.start + 1, line.length - 1));
    return WN_OK;
}

/* A line is a hash and then its path. */
static wn_status read_hash(wn_arena *arena, const char *text, const char *path,
                           struct wn_reading *reading) {
    const char *rest = section(text, "@hashes");
    for (wn_line line; path && next_in_section(&rest, &line);)
        if ((size_t)line.length == HASH_LENGTH + strlen(path) &&
            memcmp(line.start + HASH_LENGTH, path, strlen(path)) == 0)
            WN_NEED(reading->value = text_of(arena, line.start, HASH_LENGTH));
    return WN_OK;
}

static wn_status read_hashes(wn_arena *arena, const questions *asked, const char *text,
                             wn_snapshot *snapshot) {
    const wn_profile *profile = asked->profile;
    WN_TRY(name_readings(arena, profile->libraries, &snapshot->libraries));
    WN_TRY(name_readings(arena, profile->files, &snapshot->files));
    WN_TRY(name_readings(arena, asked->mapped, &snapshot->mapped));
    for (size_t i = 0; i < profile->libraries.count; i++)
        WN_TRY(read_hash(arena, text, snapshot->locations.items[i].value,
                         &snapshot->libraries.items[i]));
    for (size_t i = 0; i < profile->files.count; i++) {
        const char *path = wn_profile_path(arena, profile, profile->files.items[i]);
        WN_NEED(path);
        WN_TRY(read_hash(arena, text, path, &snapshot->files.items[i]));
    }
    for (size_t i = 0; i < asked->mapped.count; i++)
        WN_TRY(read_hash(arena, text, asked->mapped.items[i], &snapshot->mapped.items[i]));
    return WN_OK;
}

typedef struct {
    long pid;
    wn_line name;
    long long start_time;
} process;

/* A line is "PID (NAME) STATE ...", and the name may hold anything. */
static bool next_process(const char **rest, process *out_process) {
    for (wn_line line; next_in_section(rest, &line);) {
        const char *open = memchr(line.start, '(', line.length), *end = line.start + line.length;
        const char *field = open ? memrchr(open, ')', end - open) : NULL;
        if (!field)
            continue;
        *out_process = (process){strtol(line.start, NULL, 10), {open + 1, (int)(field - open - 1)}};
        for (int number = 2; field && number < START_TIME_FIELD; number++)
            field = memchr(field + 1, ' ', end - field - 1);
        out_process->start_time = field ? strtoll(field, NULL, 10) : 0;
        return true;
    }
    return false;
}

/* The oldest process of that name, since a service's short-lived children share it. The kernel
 * keeps 15 characters of a name. */
static process find_service(const char *text, const char *name) {
    int length = (int)strnlen(name, 15);
    process oldest = {0};
    const char *rest = section(text, "@processes");
    for (process next; next_process(&rest, &next);)
        if (next.name.length == length && memcmp(next.name.start, name, length) == 0 &&
            (!oldest.pid || next.start_time < oldest.start_time))
            oldest = next;
    return oldest;
}

static wn_status read_services(wn_arena *arena, wn_texts names, const char *text,
                               wn_readings *out_services) {
    WN_NEW(arena, out_services->items, out_services->count = names.count);
    for (size_t i = 0; i < names.count; i++) {
        process service = find_service(text, names.items[i]);
        out_services->items[i].name = names.items[i];
        if (service.pid)
            WN_NEED(out_services->items[i].value = wn_arena_printf(
                        arena, "pid %ld, started at tick %lld", service.pid, service.start_time));
    }
    return WN_OK;
}

static wn_line name_of(const char *text, long pid) {
    wn_line name = {0};
    const char *rest = section(text, "@processes");
    for (process next; next_process(&rest, &next);)
        if (next.pid == pid)
            name = next.name;
    return name;
}

/* A line ends in "PROC/PID/fd/N -> NODE". */
static wn_status read_holders(wn_arena *arena, const char *text, const char *proc,
                              wn_snapshot *snapshot) {
    const char *rest = section(text, "@holders");
    for (wn_line line; next_in_section(&rest, &line);) {
        const char *digits = wn_line_after(line, proc);
        wn_holder holder = {digits ? strtol(digits, NULL, 10) : 0};
        if (snapshot->holder_count &&
            snapshot->holders[snapshot->holder_count - 1].pid == holder.pid)
            continue;
        wn_line name = name_of(text, holder.pid);
        if (!name.start)
            continue;
        WN_NEED(holder.name = text_of(arena, name.start, name.length));
        WN_APPEND(arena, snapshot->holders, snapshot->holder_count, holder);
    }
    return WN_OK;
}

static wn_status add_text(wn_arena *arena, wn_texts *texts, const char *text) {
    WN_NEED(text);
    WN_APPEND(arena, texts->items, texts->count, text);
    return WN_OK;
}

static wn_status read_log(wn_arena *arena, const char *text, wn_snapshot *snapshot) {
    const char *rest = section(text, "@log");
    snapshot->has_kernel_log = rest;
    for (wn_line line; next_in_section(&rest, &line);)
        if (line.length > 1 && !wn_line_starts(line, " -- ")) /* a remark of journalctl's */
            WN_TRY(add_text(arena, &snapshot->kernel_log,
                            text_of(arena, line.start + 1, line.length - 1)));
    return WN_OK;
}

static wn_status parse(wn_arena *arena, const questions *asked, const char *text,
                       wn_snapshot *snapshot) {
    const wn_profile *profile = asked->profile;
    const char *uptime = section(text, "@uptime");
    const char *proc = wn_profile_path(arena, profile, "/proc/");
    WN_NEED(proc);
    if (!uptime || !section(text, "@end"))
        return wn_classify(wn_fail(WAVENN_DISCONNECTED, "the board's snapshot is incomplete"),
                           WN_ADB_FAILURE);
    snapshot->uptime_seconds = strtoll(uptime, NULL, 10);
    WN_NEED(snapshot->boot_id = first_line(arena, text, "@boot_id"));
    WN_NEED(snapshot->system = first_line(arena, text, "@system"));
    WN_NEED(snapshot->machine = first_line(arena, text, "@machine"));
    WN_NEED(snapshot->device_node = first_line(arena, text, "@node"));
    WN_TRY(
        read_listed(arena, asked->parameters, section(text, "@parameters"), &snapshot->parameters));
    WN_TRY(read_listed(arena, asked->libraries, section(text, "@locations"), &snapshot->locations));
    WN_TRY(read_hashes(arena, asked, text, snapshot));
    WN_TRY(read_services(arena, profile->services, text, &snapshot->services));
    WN_TRY(read_holders(arena, text, proc, snapshot));
    return read_log(arena, text, snapshot);
}

static wn_status add_words(wn_arena *arena, wn_texts *words, const char *prefix, wn_texts list) {
    WN_NEED(prefix);
    for (size_t i = 0; i < list.count; i++)
        WN_TRY(add_text(arena, words, wn_arena_printf(arena, "%s%s", prefix, list.items[i])));
    return WN_OK;
}

/* A mapped file is looked for by its name too, as another of that name may come to hide it. */
static wn_status gather_questions(wn_arena *arena, questions *asked) {
    const wn_profile *profile = asked->profile;
    WN_TRY(add_words(arena, &asked->parameters, "", profile->parameters));
    if (*profile->reset_counter)
        WN_TRY(add_text(arena, &asked->parameters, profile->reset_counter));
    WN_TRY(add_words(arena, &asked->libraries, "", profile->libraries));
    for (size_t i = 0; i < asked->mapped.count; i++)
        if (!wn_texts_hold(asked->libraries, basename(asked->mapped.items[i])))
            WN_TRY(add_text(arena, &asked->libraries, basename(asked->mapped.items[i])));
    return WN_OK;
}

static wn_status gather_words(wn_arena *arena, const questions *asked, int log_lines,
                              wn_texts *words) {
    const wn_profile *profile = asked->profile;
    WN_TRY(add_text(arena, words, profile->root));
    WN_TRY(add_text(arena, words, wn_profile_path(arena, profile, profile->device_node)));
    WN_TRY(add_text(arena, words, wn_profile_path(arena, profile, profile->module)));
    WN_TRY(add_text(arena, words, profile->kernel_log));
    WN_TRY(add_text(arena, words, wn_arena_printf(arena, "%d", log_lines)));
    WN_TRY(add_text(arena, words, wn_profile_folders(arena, profile)));
    WN_TRY(add_words(arena, words, "", asked->parameters));
    WN_TRY(add_text(arena, words, "--"));
    WN_TRY(add_words(arena, words, "", asked->libraries));
    WN_TRY(add_text(arena, words, "--"));
    WN_TRY(add_words(arena, words, "", asked->mapped));
    WN_TRY(add_words(arena, words, profile->root, profile->files));
    WN_APPEND(arena, words->items, words->count, NULL);
    return WN_OK;
}

wn_status wn_health_take(wn_arena *arena, const wn_transport *transport, const wn_profile *profile,
                         wn_texts mapped, int log_lines, wn_snapshot *out_snapshot) {
    WN_SCRATCH(scratch);
    questions asked = {profile, .mapped = mapped};
    wn_texts words = {0};
    wn_snapshot snapshot = {0};
    const char *text = NULL;
    WN_TRY(gather_questions(&scratch, &asked));
    WN_TRY(gather_words(&scratch, &asked, log_lines, &words));
    WN_TRY(wn_context(wn_transport_shell(transport, &scratch, script, words.items, &text),
                      "cannot take a health snapshot"));
    WN_TRY(parse(arena, &asked, text, &snapshot));
    *out_snapshot = snapshot;
    return WN_OK;
}
