/* From the worker's result line and exit status to an error with the taxonomy's labels. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "device/lines.h"
#include "device/worker.h"
#include "plan/stage.h"

enum { MOST_QUOTES = 3, LONGEST_QUOTE = 200, FIRST_SHELL_STATUS = 126 };

typedef struct {
    wavenn_code code;
    bool is_clean;
    wn_nbg_stage stage;
    wn_line text;
} result;

static bool parse_result(wn_line line, result *out_result) {
    char code[3], cleanup[2], stage[16];
    int text_at = 0;
    if (sscanf(line.start, WN_RESULT_PREFIX "code=%2[0-9] cleanup=%1[01] stage=%15[a-z-]%n", code,
               cleanup, stage, &text_at) != 3 ||
        text_at >= line.length)
        return false;
    *out_result = (result){strtol(code, NULL, 10),
                           cleanup[0] == '0',
                           WN_STAGE_NONE,
                           {line.start + text_at + 1, line.length - text_at - 1}};
    while (out_result->stage < WN_STAGES && strcmp(wn_stage_name(out_result->stage), stage) != 0)
        out_result->stage++;
    bool is_failure = out_result->code >= WAVENN_DRIVER && out_result->code <= WAVENN_DISCONNECTED;
    return out_result->stage < WN_STAGES &&
           (is_failure || (out_result->code == WAVENN_OK && out_result->is_clean));
}

static bool is_complaint(wn_line line) {
    static const char *const words[] = {"fail",  "Fail",        "rror",           "ERROR",
                                        "ssert", "not support", "binary version", "binary target"};
    for (size_t i = 0; i < WN_COUNT(words); i++)
        if (wn_line_after(line, words[i]))
            return !wn_line_starts(line, WN_RESULT_PREFIX);
    return false;
}

/* The driver's status codes say little, and its first complaints are nearest to the cause. */
static wn_status quote_driver(wn_status status, const char *text) {
    int quotes = 0;
    for (wn_line line; quotes < MOST_QUOTES && wn_line_next(&text, &line);)
        if (is_complaint(line))
            status = wn_hint(status, "%s\"%.*s\"", quotes++ ? "" : "the driver said ",
                             WN_MIN(line.length, LONGEST_QUOTE), line.start);
    return status;
}

static wn_status failure_of(result found, const char *log) {
    /* Only the driver knows which versions it takes, and it says so only in words. */
    if (found.stage == WN_STAGE_GRAPH_CREATE && strstr(log, "binary version"))
        found.stage = WN_STAGE_VERSION;
    wn_status status = wn_fail(found.code, "%.*s", found.text.length, found.text.start);
    if (found.stage != WN_STAGE_NONE)
        status = wn_label(wn_context(status, "%s", wn_stage_name(found.stage)), WN_NBG_STAGE,
                          wn_stage_name(found.stage));
    status = quote_driver(status, log);
    bool had_no_work = found.stage == WN_STAGE_NONE || found.stage == WN_STAGE_CONTEXT;
    if (found.code == WAVENN_DRIVER || (found.code == WAVENN_DISCONNECTED && had_no_work))
        status = wn_mishap(status);
    if (found.code == WAVENN_TIMEOUT)
        status = wn_hint(status, "if the work needs longer, raise --watchdog and --deadline");
    return wn_classify(status, WN_NATIVE_FAILURE);
}

static wn_status unreadable(const wn_process *ended, const char *problem) {
    wn_status status =
        wn_fail(WAVENN_DISCONNECTED, "the worker exited with status %d, and its result line is %s",
                ended->exit_status, problem);
    wn_line last = wn_line_last(ended->text);
    if (last.length)
        status = wn_hint(status, "its last words were \"%.*s\"", last.length, last.start);
    return wn_classify(status, WN_RESULT_PARSE_FAILURE);
}

/* The driver may have called exit(). Higher statuses are the loader's, or a shell's for a kill. */
static wn_status without_result(const wn_process *ended) {
    wn_status status = unreadable(ended, "absent");
    bool is_deliberate = ended->exit_status >= 0 && ended->exit_status < FIRST_SHELL_STATUS;
    return is_deliberate || ended->exit_status == UINT8_MAX ? status : wn_mishap(status);
}

/* The worker catches the signals of a crash, but not on a thread whose stack has overflowed. */
static wn_status killed(int number) {
    wn_status status =
        wn_classify(wn_fail(WAVENN_DISCONNECTED, "the worker was killed by signal %d", number),
                    WN_NATIVE_FAILURE);
    if (number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGFPE ||
        number == SIGILL)
        return status;
    if (number == SIGKILL)
        status = wn_hint(status, "the system does that when it runs out of memory");
    return wn_mishap(status);
}

wn_status wn_worker_outcome(const wn_process *ended, bool *out_is_clean) {
    *out_is_clean = false;
    WN_NEED(!ended->lost_text);
    if (ended->timed_out)
        return wn_classify(wn_fail(WAVENN_TIMEOUT, "the host's deadline expired with no word from "
                                                   "the worker, not even from its watchdog"),
                           WN_NATIVE_TIMEOUT);
    if (ended->signal)
        return killed(ended->signal);
    size_t count = 0;
    wn_line last = {0};
    const char *rest = ended->text;
    for (wn_line line; wn_line_next(&rest, &line);)
        if (wn_line_starts(line, WN_RESULT_PREFIX)) {
            count++;
            last = line;
        }
    result found;
    if (!count)
        return without_result(ended);
    if (count > 1)
        return wn_mishap(unreadable(ended, "doubled"));
    if (!parse_result(last, &found))
        return wn_mishap(unreadable(ended, "malformed"));
    if (ended->exit_status >= 0 && ended->exit_status != (int)found.code)
        return wn_mishap(unreadable(ended, "at odds with that"));
    wn_status status = found.code ? failure_of(found, ended->text) : WN_OK;
    /* Running out of memory here must not hide a board's fault. */
    *out_is_clean = found.is_clean && wavenn_error_code(status) == found.code;
    return status;
}
