/* Watching a local board between its snapshots. A shell that lives as long as the flight reads the
 * kernel's log and the reset counter when it is asked, so that a call starts no process, allocates
 * nothing and, in a stream, waits for nothing. */
#ifndef WN_DEVICE_WATCH_H
#define WN_DEVICE_WATCH_H

#include "base/process.h"
#include "device/profile.h"

typedef struct {
    wn_process shell;
    bool is_asked;
    double asked_at, called_at;
} wn_watch;

/* Replaces one that runs. What happens after it returns is news. */
wn_status wn_watch_start(wn_watch *watch, const wn_profile *profile);

/* After each call: whether the fault lines or the counter have changed, or the shell has ended. */
bool wn_watch_has_news(wn_watch *watch);

void wn_watch_stop(wn_watch *watch);

#endif
