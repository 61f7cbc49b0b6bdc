#include "device/worker.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/libexec.h"

wn_request wn_message_request(const wn_message *message) {
    wn_request request = message->request;
    request.magic = WN_MESSAGE_MAGIC;
    request.size = WN_MIN(message->payload_size, UINT32_MAX);
    return request;
}

static wn_status garbled(const char *problem) {
    return wn_mishap(
        wn_classify(wn_fail(WAVENN_DISCONNECTED, "%s", problem), WN_RESULT_PARSE_FAILURE));
}

wn_status wn_message_expect(wn_message *message, wn_arena *arena) {
    const wn_reply *reply = &message->reply;
    if (reply->magic != WN_MESSAGE_MAGIC || reply->size > WN_LARGEST_MESSAGE ||
        ((message->answer || !arena) && reply->size != message->answer_size))
        return garbled("the worker's reply is malformed");
    message->answer_size = reply->size;
    if (!message->answer && reply->size)
        WN_NEW(arena, message->answer, reply->size);
    return WN_OK;
}

wn_status wn_worker_find(wn_arena *arena, const char *machine, const char **out_path) {
    const char *chosen = getenv("WAVENN_WORKER"), *name;
    bool is_chosen = chosen && *chosen;
    WN_NEED(name = wn_arena_printf(arena, "%s%s%s", is_chosen ? chosen : WN_WORKER_NAME,
                                   machine ? "-" : "", machine ? machine : ""));
    *out_path = is_chosen && wn_path_exists(name) ? name : NULL;
    if (!is_chosen)
        WN_TRY(wn_libexec_find(arena, name, out_path));
    if (*out_path)
        return WN_OK;
    wn_status missing =
        is_chosen ? wn_fail(WAVENN_DRIVER, "WAVENN_WORKER leads to %s, which is missing", name)
                  : wn_fail(WAVENN_DRIVER, "%s is neither beside wavenn nor in its libexec", name);
    return wn_classify(wn_hint(missing, "build it with `make`"), WN_PREFLIGHT_REJECTED);
}

static bool send_message(wn_process *worker, const wn_message *message, double deadline) {
    wn_request request = wn_message_request(message);
    return wn_process_send(worker, &request, sizeof request, deadline) &&
           wn_process_send(worker, message->payload, message->payload_size, deadline);
}

wn_status wn_worker_ask(wn_process *worker, wn_arena *arena, wn_message *message, double seconds,
                        bool *out_is_clean) {
    double deadline = wn_clock_wall() + seconds;
    wn_status malformed = WN_OK;
    if (send_message(worker, message, deadline) &&
        wn_process_receive(worker, &message->reply, sizeof message->reply, deadline)) {
        malformed = wn_message_expect(message, arena);
        if (!malformed &&
            wn_process_receive(worker, message->answer, message->answer_size, deadline))
            return WN_OK;
    }
    wn_process_end(worker, malformed ? 0 : deadline);
    wn_status status = wn_first_failure(malformed, wn_worker_outcome(worker, out_is_clean));
    return status ? status : garbled("the worker ended without an answer");
}

wn_status wn_worker_close(wn_process *worker, uint32_t watchdog_ms, double seconds,
                          bool *out_is_clean) {
    double deadline = wn_clock_wall() + seconds;
    send_message(worker, &(wn_message){{.kind = WN_REQUEST_CLOSE, .watchdog_ms = watchdog_ms}},
                 deadline);
    wn_process_end(worker, deadline);
    return wn_worker_outcome(worker, out_is_clean);
}
