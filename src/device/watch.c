#include "device/watch.h"

#include <sys/socket.h>

#include "base/clock.h"

#define PERIOD_SECONDS 1.0
enum { SAME = '=' };

/* It answers each line with one character, and ends with its host. Lines that have only scrolled
 * out are no news. */
static const char script[] =
    "exec <&3 >&3 2>/dev/null; while read -r line; do\n"
    "now=$([ -z \"$2\" ] || $1 | grep -aE -- \"$2\"; echo; echo \"resets: $(cat \"$3\")\")\n"
    "case $before in *\"$now\") printf =;; *) printf +;; esac; before=$now; done";

static bool ask(wn_watch *watch, double now) {
    watch->asked_at = now;
    watch->is_asked = true;
    return wn_process_send(&watch->shell, "\n", 1, now + WN_HOUSEKEEPING_SECONDS);
}

/* Returns the answer; SAME while none is due, and 0 if none will come. */
static char collect(wn_watch *watch, bool waits) {
    double deadline = watch->asked_at + WN_HOUSEKEEPING_SECONDS;
    char answer = SAME;
    if (!watch->is_asked)
        return answer;
    bool is_quiet = !waits && recv(watch->shell.channel, &answer, 1, MSG_PEEK | MSG_DONTWAIT) < 0;
    if (is_quiet && wn_clock_wall() < deadline)
        return SAME;
    if (!wn_process_receive(&watch->shell, &answer, 1, deadline))
        return 0;
    watch->is_asked = false;
    return answer;
}

wn_status wn_watch_start(wn_watch *watch, const wn_profile *profile) {
    WN_SCRATCH(scratch);
    const char *pattern = wn_profile_fault_pattern(&scratch, profile);
    const char *counter = wn_arena_printf(&scratch, "%s%s/parameters/%s", profile->root,
                                          profile->module, profile->reset_counter);
    WN_NEED(pattern && counter);
    wn_watch_stop(watch);
    wn_command command = {WN_WORDS("sh", "-c", script, "sh", profile->kernel_log, pattern, counter),
                          .with_channel = true};
    WN_TRY(wn_process_start(&watch->shell, &command));
    watch->called_at = wn_clock_wall();
    if (ask(watch, watch->called_at) && collect(watch, true))
        return WN_OK;
    return wn_mishap(
        wn_fail(WAVENN_DRIVER, "the shell that watches the kernel's log does not answer"));
}

/* A caller that has paused is no stream, so it waits, and gets no result that a fault has spoilt.
 */
bool wn_watch_has_news(wn_watch *watch) {
    double now = wn_clock_wall();
    bool waits = now - watch->called_at > PERIOD_SECONDS;
    watch->called_at = now;
    if (collect(watch, waits) != SAME)
        return true;
    if (watch->is_asked || now - watch->asked_at < PERIOD_SECONDS)
        return false;
    return !ask(watch, now) || collect(watch, waits) != SAME;
}

void wn_watch_stop(wn_watch *watch) {
    wn_process_release(&watch->shell);
    *watch = (wn_watch){0};
}
