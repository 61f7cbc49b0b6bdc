#include "device/transport.h"

#include <stdlib.h>

#include "device/lines.h"
#include "device/worker.h"

/* An old adbd takes 4,096 bytes, its own prefix included. */
enum { LONGEST_COMMAND = 4000, SLOWEST_BYTES_PER_SECOND = 100000, SIGNAL_BASE = 128 };

/* The old ADB protocol gives no exit status, and clients and logins add words of their own. */
#define BEGIN_MARKER "wavenn-begin\n"
#define END_MARKER "\nwavenn-end "

#define SSH_WORDS(host, command)                                                                   \
    WN_WORDS("ssh", "-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "--", host, command)

static wn_status transport_failure(const wn_transport *transport, const char *what,
                                   const wn_process *client) {
    wn_line last = wn_line_last(client->text);
    wn_status status = wn_fail(WAVENN_DISCONNECTED, "%s: %s", transport->name, what);
    if (client->timed_out)
        status = wn_hint(status, "the board did not answer in time");
    else if (last.length)
        status = wn_hint(status, "the last words were \"%.*s\"", last.length, last.start);
    return wn_classify(status, WN_ADB_FAILURE);
}

static wn_status unavailable(wn_status status, const char *client, const char *text) {
    static const char *const cures[][3] = {
        {"adb", "unauthorized", "accept this computer's key on the board"},
        {"adb", "offline", "replug the board"},
        {"adb", "permissions", "give your user a udev rule for the board's USB id"},
        {"adb", "more than one", "choose one from `adb devices` with --device adb:SERIAL"},
        {"adb", "", "plug the board in and turn its ADB on, which a Wave forgets at each reboot"},
        {"ssh", "", "`ssh HOST true` must succeed with no prompt"}};
    size_t i = 0;
    while (strcmp(cures[i][0], client) != 0 || !strstr(text, cures[i][1]))
        i++;
    return wn_classify(wn_hint(status, "%s", cures[i][2]), WN_ADB_UNAVAILABLE);
}

/* Gives the last line that a client prints, if it succeeds. */
static wn_status ask_client(wn_arena *arena, const char *const *words, const char **out_line) {
    wn_process client;
    wn_status status =
        wn_process_run(arena, &(wn_command){words}, WN_HOUSEKEEPING_SECONDS, &client);
    WN_TRY(wn_classify(wn_hint(status, "install the %s client", words[0]), WN_ADB_UNAVAILABLE));
    wn_line line = wn_line_last(client.text);
    const char *error = strstr(client.text, "error: ");
    if (error)
        wn_line_next(&error, &line);
    if (client.exit_status != 0)
        return unavailable(wn_fail(WAVENN_DRIVER, "%s reaches no usable board: %.*s", words[0],
                                   client.timed_out ? 9 : line.length,
                                   client.timed_out ? "no answer" : line.start),
                           words[0], client.text);
    WN_NEED(*out_line = wn_arena_printf(arena, "%.*s", line.length, line.start));
    return WN_OK;
}

wn_status wn_transport_name(wn_arena *arena, const char *name, wn_transport *out_transport) {
    *out_transport = (wn_transport){WN_TRANSPORT_LOCAL, "", "local"};
    if (!name || strcmp(name, "local") == 0)
        return WN_OK;
    if (strcmp(name, "adb") == 0) {
        const char *serial = NULL;
        WN_TRY(ask_client(arena, WN_WORDS("adb", "get-serialno"), &serial));
        WN_NEED(name = wn_arena_printf(arena, "adb:%s", serial));
    }
    WN_NEED(name = wn_arena_text(arena, name));
    *out_transport = (wn_transport){name[0] == 'a' ? WN_TRANSPORT_ADB : WN_TRANSPORT_SSH,
                                    strchr(name, ':') + 1, name};
    return WN_OK;
}

wn_status wn_transport_check(const wn_transport *transport) {
    WN_SCRATCH(scratch);
    const char *state = "";
    if (transport->kind == WN_TRANSPORT_LOCAL)
        return WN_OK;
    if (transport->kind == WN_TRANSPORT_SSH)
        return ask_client(&scratch, SSH_WORDS(transport->address, "true"), &state);
    WN_TRY(ask_client(&scratch, WN_WORDS("adb", "-s", transport->address, "get-state"), &state));
    if (strcmp(state, "device") == 0)
        return WN_OK;
    return unavailable(wn_fail(WAVENN_DRIVER, "%s is in the state '%s'", transport->name, state),
                       "adb", state);
}

/* `prefix`, then `word` in single quotes. NULL passes through, as for no memory. */
static const char *add_quoted(wn_arena *arena, const char *prefix, const char *word) {
    const char *quoted = prefix && word ? wn_shell_quoted(arena, word) : NULL;
    return quoted ? wn_arena_printf(arena, "%s %s", prefix, quoted) : NULL;
}

static const char *command_line(wn_arena *arena, const char *script, const char *const *words) {
    const char *line = "set --";
    for (; words && *words; words++)
        line = add_quoted(arena, line, *words);
    return line ? wn_arena_printf(arena, "%s\n%s", line, script) : NULL;
}

/* A login shell need not be a POSIX one. */
static const char *through_sh(wn_arena *arena, const char *line) {
    return add_quoted(arena, "sh -c", line);
}

static wn_status run_line(const wn_transport *transport, wn_arena *arena, const char *line,
                          double seconds, wn_process *out_client) {
    if (transport->kind == WN_TRANSPORT_SSH)
        line = through_sh(arena, line);
    WN_NEED(line);
    if (transport->kind == WN_TRANSPORT_ADB && strlen(line) > LONGEST_COMMAND)
        return wn_fail(WAVENN_UNSUPPORTED, "the board's profile makes a command longer than the "
                                           "4,096 bytes that ADB takes; shorten its lists");
    const char *const *clients[] = {[WN_TRANSPORT_LOCAL] = WN_WORDS("sh", "-c", line),
                                    [WN_TRANSPORT_ADB] =
                                        WN_WORDS("adb", "-s", transport->address, "shell", line),
                                    [WN_TRANSPORT_SSH] = SSH_WORDS(transport->address, line)};
    return wn_process_run(arena, &(wn_command){clients[transport->kind]}, seconds, out_client);
}

/* Cuts the text at the end marker, and takes the status from it. */
static bool take_marker(wn_process *result) {
    char *marker = strstr(result->text, END_MARKER), *end = NULL;
    if (!marker || strstr(marker + 1, END_MARKER))
        return false;
    const char *digits = marker + strlen(END_MARKER);
    long status = strtol(digits, &end, 10);
    if (end == digits || *end != '\n' || status < 0 || status > 255)
        return false;
    *marker = 0;
    result->signal = status > SIGNAL_BASE ? (int)status - SIGNAL_BASE : 0;
    result->exit_status = result->signal ? -1 : (int)status;
    return true;
}

wn_status wn_transport_launch(const wn_transport *transport, wn_arena *arena, const char *script,
                              const char *const *words, double seconds, wn_process *out_result) {
    *out_result = (wn_process){.text = ""};
    /* The pipe keeps tools from seeing a terminal, on which they would print colour. */
    const char *marked = wn_arena_printf(
        arena, "{ echo " BEGIN_MARKER "( %s\n); printf '\\nwavenn-end %%d\\n' $?; } 2>&1 | cat",
        script);
    WN_NEED(marked);
    WN_TRY(run_line(transport, arena, command_line(arena, marked, words), seconds, out_result));
    char *begin = strstr(out_result->text, BEGIN_MARKER);
    if (begin)
        out_result->text = begin + strlen(BEGIN_MARKER);
    if (out_result->timed_out || (begin && take_marker(out_result)))
        return WN_OK;
    return transport_failure(transport, "the link ended before the command's exit marker",
                             out_result);
}

wn_status wn_transport_shell(const wn_transport *transport, wn_arena *arena, const char *script,
                             const char *const *words, const char **out_text) {
    wn_process result;
    WN_TRY(wn_transport_launch(transport, arena, script, words, WN_HOUSEKEEPING_SECONDS, &result));
    *out_text = result.text;
    return result.timed_out || result.exit_status != 0
               ? transport_failure(transport, "a command failed", &result)
               : WN_OK;
}

static wn_status copy(const wn_transport *transport, bool is_push, const char *from, const char *to,
                      size_t size) {
    WN_SCRATCH(scratch);
    const char *line =
        through_sh(&scratch, command_line(&scratch, is_push ? "cat >\"$1\"" : "cat \"$1\"",
                                          WN_WORDS(is_push ? to : from)));
    WN_NEED(line);
    wn_command by_ssh = {SSH_WORDS(transport->address, line), .input_path = is_push ? from : NULL,
                         .output_path = is_push ? NULL : to};
    wn_command by_adb = {
        WN_WORDS("adb", "-s", transport->address, is_push ? "push" : "pull", from, to)};
    wn_process client;
    WN_TRY(wn_process_run(&scratch, transport->kind == WN_TRANSPORT_SSH ? &by_ssh : &by_adb,
                          WN_HOUSEKEEPING_SECONDS + (double)size / SLOWEST_BYTES_PER_SECOND,
                          &client));
    if (client.exit_status == 0)
        return WN_OK;
    if (is_push && strstr(client.text, "No space left"))
        return wn_classify(wn_fail(WAVENN_DRIVER,
                                   "%s has no space for %s (%zu bytes); free some there",
                                   transport->name, to, size),
                           WN_PREFLIGHT_REJECTED);
    return transport_failure(transport, is_push ? "cannot push a file" : "cannot pull a file",
                             &client);
}

wn_status wn_transport_push(const wn_transport *transport, const char *from, const char *to,
                            size_t size) {
    return copy(transport, true, from, to, size);
}

wn_status wn_transport_pull(const wn_transport *transport, const char *from, const char *to,
                            size_t size) {
    return copy(transport, false, from, to, size);
}
