/* The host's side of the worker: finding it, talking to a resident one, and reading how it ended.
 */
#ifndef WN_DEVICE_WORKER_H
#define WN_DEVICE_WORKER_H

#include "base/bytes.h"
#include "base/process.h"
#include "plan/messages.h"

/* The taxonomy's classifications, but for success and internal-error. */
#define WN_PREFLIGHT_REJECTED "preflight-rejected"
#define WN_NATIVE_FAILURE "native-failure"
#define WN_NATIVE_TIMEOUT "native-timeout"
#define WN_ADB_UNAVAILABLE "adb-unavailable"
#define WN_ADB_FAILURE "adb-failure"
#define WN_RESULT_PARSE_FAILURE "result-parse-failure"
#define WN_POST_SNAPSHOT_FAILURE "post-snapshot-failure"

static inline wn_status wn_classify(wn_status status, const char *classification) {
    return wn_label(status, WN_CLASSIFICATION, classification);
}

/* One request and its answer. */
typedef struct {
    wn_request request; /* its magic and size are filled in when it is sent */
    const void *payload;
    size_t payload_size;

    wn_reply reply;
    uint8_t *answer; /* NULL asks for one from the arena; else it has `answer_size` bytes exactly */
    size_t answer_size;
} wn_message;

wn_request wn_message_request(const wn_message *message);

/* Checks `message->reply`, and makes room for the answer. */
wn_status wn_message_expect(wn_message *message, wn_arena *arena);

/* The worker for boards of that `uname -m`, or for this machine if `machine` is NULL. */
wn_status wn_worker_find(wn_arena *arena, const char *machine, const char **out_path);

/* After a failure the worker has ended. `out_is_clean` says whether it tore down in order. */
wn_status wn_worker_ask(wn_process *worker, wn_arena *arena, wn_message *message, double seconds,
                        bool *out_is_clean);
wn_status wn_worker_close(wn_process *worker, uint32_t watchdog_ms, double seconds,
                          bool *out_is_clean);

/* What an ended worker's text and status say: success only if they hold exactly one result line,
 * which says so and agrees with the status. An end that the driver cannot have caused is a mishap.
 */
wn_status wn_worker_outcome(const wn_process *ended, bool *out_is_clean);

#endif
