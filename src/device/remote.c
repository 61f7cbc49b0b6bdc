/* One launch on a board over ADB or SSH. Nothing is tried twice, and nothing is removed
 * after a fault, or while the worker may still be running there. */
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "device/board.h"
#include "device/lines.h"
#include "plan/stage.h"

typedef struct {
    wn_device *device;
    const wn_transport *transport;
    wn_message_batch *batch;
    wn_arena *arena, *scratch; /* the first holds what the batch keeps */
    wn_bytes requests;
    const char *folder, *root; /* here, and on the board */
    bool has_root, may_run;    /* the second is of a worker whose end was not seen */
} launch;

static wn_status write_requests(launch *self) {
    const wn_message_batch *batch = self->batch;
    size_t size = (batch->count + 1) * sizeof(wn_request);
    for (size_t i = 0; i < batch->count; i++)
        size += batch->messages[i].payload_size;
    uint8_t *next = NULL;
    WN_NEW(self->scratch, next, size);
    self->requests = (wn_bytes){next, size};
    /* The closing request arms no watchdog, so the last one's covers the teardown too. */
    const wn_message closing = {{.kind = WN_REQUEST_CLOSE}};
    for (size_t i = 0; i <= batch->count; i++) {
        const wn_message *message = i < batch->count ? &batch->messages[i] : &closing;
        wn_request request = wn_message_request(message);
        next = mempcpy(next, &request, sizeof request);
        if (message->payload_size)
            next = mempcpy(next, message->payload, message->payload_size);
    }
    WN_TRY(wn_folder_scratch(self->scratch, &self->folder));
    const char *path = wn_arena_printf(self->scratch, "%s/requests", self->folder);
    WN_NEED(path);
    return wn_file_write(path, self->requests.data, size, false);
}

static wn_status name_root(launch *self) {
    const double seed[] = {wn_clock_read(CLOCK_REALTIME), wn_clock_wall(), getpid()};
    const wn_profile *profile = &self->device->board->profile;
    const char *staging = wn_profile_path(self->scratch, profile, profile->staging);
    const char *run_id = self->device->options.run_id;
    WN_NEED(staging);
    WN_NEED(self->root = wn_arena_printf(self->scratch, "%s/wavenn-%s-%.12s", staging,
                                         run_id ? run_id : "run", wn_hash(seed, sizeof seed).hex));
    return WN_OK;
}

static wn_status make_root(launch *self) {
    wn_process result;
    WN_TRY(wn_transport_launch(self->transport, self->scratch, "mkdir -m 700 -- \"$1\"",
                               WN_WORDS(self->root), WN_HOUSEKEEPING_SECONDS, &result));
    self->has_root = result.exit_status == 0 || result.timed_out;
    if (result.exit_status == 0 && !result.timed_out)
        return WN_OK;
    wn_line why = wn_line_last(result.text);
    return wn_classify(wn_fail(WAVENN_DRIVER, "%s: cannot create %s: %.*s", self->transport->name,
                               self->root, why.length, why.start),
                       WN_PREFLIGHT_REJECTED);
}

static wn_status push(launch *self, const char *from, const char *name, wn_bytes content) {
    const char *to = wn_arena_printf(self->scratch, "%s/%s", self->root, name), *hash = NULL;
    WN_NEED(from && to);
    WN_TRY(wn_transport_push(self->transport, from, to, content.size));
    WN_TRY(wn_transport_shell(self->transport, self->scratch,
                              "chmod 700 \"$1\" && sha256sum <\"$1\"", WN_WORDS(to), &hash));
    if (strstr(hash, wn_hash(content.data, content.size).hex))
        return WN_OK;
    return wn_classify(wn_fail(WAVENN_CHECKSUM,
                               "%s: %s arrived with another hash; check the cable "
                               "and the free space there",
                               self->transport->name, to),
                       WN_PREFLIGHT_REJECTED);
}

static wn_status stage(launch *self) {
    const wn_board *board = self->device->board;
    WN_TRY(make_root(self));
    WN_TRY(push(self, board->worker_path, "wavenn-worker", board->worker));
    WN_TRY(push(self, wn_arena_printf(self->scratch, "%s/requests", self->folder), "requests",
                self->requests));
    return wn_board_verify(self->device);
}

static wn_status run_worker(launch *self) {
    wn_message_batch *batch = self->batch;
    wn_texts settings, words = {0};
    WN_TRY(wn_device_environment(self->device, self->scratch, batch, &settings));
    WN_APPEND(self->scratch, words.items, words.count, self->root);
    for (size_t i = 0; i < settings.count; i++)
        WN_APPEND(self->scratch, words.items, words.count, settings.items[i]);
    wn_process worker;
    wn_status status =
        wn_transport_launch(self->transport, self->arena,
                            "cd \"$1\" && shift && exec env -i \"$@\" ./wavenn-worker batch .",
                            words.items, batch->deadline_seconds, &worker);
    batch->log = worker.text ? worker.text : "";
    batch->is_clean = false;
    self->may_run = status || worker.timed_out;
    if (!status)
        status = wn_worker_outcome(&worker, &batch->is_clean);
    if (worker.timed_out)
        status = wn_hint(status, "only the client here was stopped, and the worker may still run");
    return wn_device_keep_log(self->device, batch, status);
}

static wn_status take_answers(wn_message_batch *batch, wn_arena *arena, wn_bytes replies) {
    size_t taken = 0;
    for (; taken < batch->count && replies.size >= sizeof(wn_reply); taken++) {
        wn_message *message = &batch->messages[taken];
        memcpy(&message->reply, replies.data, sizeof message->reply);
        size_t size = sizeof message->reply + message->reply.size;
        if (size > replies.size)
            break;
        WN_TRY(wn_message_expect(message, arena));
        if (message->answer_size)
            memcpy(message->answer, replies.data + sizeof message->reply, message->answer_size);
        replies = (wn_bytes){replies.data + size, replies.size - size};
    }
    if (taken == batch->count && !replies.size)
        return WN_OK;
    wn_status status = wn_fail(
        WAVENN_OUTPUT_RETRIEVE,
        "the worker reported success, but its replies are not the %zu expected", batch->count);
    return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_RETRIEVE)),
                       WN_NATIVE_FAILURE);
}

static wn_status collect(launch *self) {
    const char *from = wn_arena_printf(self->scratch, "%s/replies", self->root), *hash = NULL;
    const char *to = wn_arena_printf(self->scratch, "%s/replies", self->folder);
    WN_NEED(from && to);
    size_t expected_size = self->requests.size;
    for (size_t i = 0; i < self->batch->count; i++)
        expected_size += self->batch->messages[i].answer_size;
    WN_TRY(wn_transport_shell(self->transport, self->scratch, "sha256sum <\"$1\"", WN_WORDS(from),
                              &hash));
    WN_TRY(wn_transport_pull(self->transport, from, to, expected_size));
    wn_bytes replies;
    WN_TRY(wn_file_read(self->scratch, to, expected_size + WN_LARGEST_MESSAGE, &replies));
    if (!strstr(hash, wn_hash(replies.data, replies.size).hex))
        return wn_classify(wn_fail(WAVENN_DISCONNECTED,
                                   "%s: the results were damaged on their way here",
                                   self->transport->name),
                           WN_ADB_FAILURE);
    return take_answers(self->batch, self->arena, replies);
}

static wn_status remove_root(launch *self) {
    const char *text = NULL;
    wn_status cause =
        wn_transport_shell(self->transport, self->scratch, "rm -rf -- \"$1\"; [ ! -e \"$1\" ]",
                           WN_WORDS(self->root), &text);
    if (!cause)
        return WN_OK;
    wn_status status = wn_fail(WAVENN_CLEANUP, "cannot prove that %s is gone: %s", self->root,
                               wavenn_error_message(cause));
    wavenn_error_free(cause);
    return wn_classify(wn_label(status, WN_NBG_STAGE, wn_stage_name(WN_STAGE_CLEANUP)),
                       WN_POST_SNAPSHOT_FAILURE);
}

wn_status wn_remote_batch(wn_device *device, wn_arena *arena, wn_message_batch *batch) {
    WN_SCRATCH(scratch);
    launch self = {device, &device->board->transport, batch, arena, &scratch};
    WN_TRY(write_requests(&self));
    WN_TRY(name_root(&self));
    WN_TRY(wn_board_begin(device, self.root));
    batch->is_clean = true;
    wn_status status = stage(&self);
    if (!status)
        status = run_worker(&self);
    if (!status)
        status = collect(&self);

    const wn_board *board = device->board;
    bool is_fault = wn_board_is_fault(board, status, batch->is_clean);
    if (self.has_root &&
        (is_fault || self.may_run || (status && wn_flight_is_recalled(&board->flight)))) {
        status = wn_hint(status, "%s is left on the board", self.root);
    } else if (self.has_root) {
        wn_status removal = remove_root(&self);
        is_fault = removal && wn_board_is_fault(board, removal, true);
        status = wn_first_failure(removal, status);
    }
    return wn_board_end(device, status, is_fault);
}
