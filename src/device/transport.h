/* The few calls in which boards differ: a shell, and files each way, by the real clients. */
#ifndef WN_DEVICE_TRANSPORT_H
#define WN_DEVICE_TRANSPORT_H

#include "base/process.h"

typedef enum { WN_TRANSPORT_LOCAL, WN_TRANSPORT_ADB, WN_TRANSPORT_SSH } wn_transport_kind;

typedef struct {
    wn_transport_kind kind;
    const char *address; /* the serial or the host; "" for this machine */
    const char *name;    /* as --device takes it, with the serial filled in */
} wn_transport;

/* For all that is not the worker: long enough to hash a driver on a slow board. */
#define WN_HOUSEKEEPING_SECONDS 60.0

/* Reads a checked device name; NULL is "local". Asks adb for the serial only if it is left out. */
wn_status wn_transport_name(wn_arena *arena, const char *name, wn_transport *out_transport);

/* Fails as adb-unavailable, with the cure, unless the board answers. */
wn_status wn_transport_check(const wn_transport *transport);

/* Runs `script`, which is ours, with `words` as "$1" and so on. They end with NULL, are quoted
 * here, and are the only way for other text to reach a board's shell. The result's text is the
 * script's stdout and stderr alone, and its status or signal the script's own. A result that has
 * timed out is no error; the text is set on failure too. */
wn_status wn_transport_launch(const wn_transport *transport, wn_arena *arena, const char *script,
                              const char *const *words, double seconds, wn_process *out_result);

/* The same for housekeeping, which fails unless it ends in time with status 0. */
wn_status wn_transport_shell(const wn_transport *transport, wn_arena *arena, const char *script,
                             const char *const *words, const char **out_text);

#define WN_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* For remote boards. `size` scales the time limit. */
wn_status wn_transport_push(const wn_transport *transport, const char *from, const char *to,
                            size_t size);
wn_status wn_transport_pull(const wn_transport *transport, const char *from, const char *to,
                            size_t size);

#endif
