/* wavenn-worker: the only program that loads vendor code. plan/messages.h has its protocol.
 *
 *     wavenn-worker resident FOLDER    serves a socket, for as long as its host lives
 *     wavenn-worker batch FOLDER       serves FOLDER/requests into FOLDER/replies
 *
 * It works in FOLDER, because the driver drops files where it stands. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "compile.h"
#include "identify.h"
#include "network.h"
#include "plan/messages.h"
#include "shared.h"
#include "shortage.h"

enum { MOST_NETWORKS = 4096, TEARDOWN_MS = 8000 };

typedef struct {
    int requests, replies;
    bool is_resident;
    uint8_t *payload;
    size_t capacity;
    network *networks[MOST_NETWORKS];
    uint32_t network_count;
} server;

static void receive(const server *self, void *data, size_t size) {
    outcome_enter(WAVENN_MODEL_READ, WN_STAGE_NONE);
    for (size_t done = 0; done < size;) {
        ssize_t count = read(self->requests, (char *)data + done, size - done);
        if (count > 0) {
            done += count;
        } else if (count == 0 || errno != EINTR) {
            outcome_arm_watchdog(TEARDOWN_MS);
            outcome_fail("the requests end too early");
        }
    }
}

static void transmit(const server *self, const void *data, size_t size) {
    outcome_enter(WAVENN_OUTPUT_RETRIEVE, WN_STAGE_RETRIEVE);
    for (size_t done = 0; done < size;) {
        ssize_t count = write(self->replies, (const char *)data + done, size - done);
        if (count >= 0)
            done += count;
        else if (errno != EINTR)
            outcome_fail("cannot write a reply: %s", strerror(errno));
    }
}

static void answer(const server *self, wn_reply reply, wn_bytes payload) {
    reply.magic = WN_MESSAGE_MAGIC;
    reply.size = payload.size;
    transmit(self, &reply, sizeof reply);
    transmit(self, payload.data, payload.size);
}

static wn_bytes receive_request(server *self, wn_request *request) {
    receive(self, request, sizeof *request);
    if (request->magic != WN_MESSAGE_MAGIC || request->size > WN_LARGEST_MESSAGE)
        outcome_fail("this worker belongs to another version of wavenn");
    if (request->watchdog_ms)
        outcome_arm_watchdog(request->watchdog_ms);
    if (!self->payload || request->size > self->capacity) {
        free(self->payload);
        self->payload = allocate(request->size, 1);
        self->capacity = request->size;
    }
    receive(self, self->payload, request->size);
    return (wn_bytes){self->payload, request->size};
}

static void load(server *self, const wn_request *request, wn_bytes payload) {
    if (self->network_count == MOST_NETWORKS)
        outcome_fail("one worker holds at most %d networks", MOST_NETWORKS);
    self->payload = NULL; /* the network keeps it */
    self->networks[self->network_count++] =
        request->kind == WN_REQUEST_LOAD         ? openvx_load(payload, request->product_id)
        : request->kind == WN_REQUEST_LOAD_NNSDK ? nnsdk_load(payload, request->product_id)
                                                 : peer_load(payload);
}

static network *loaded(const server *self, uint32_t number) {
    if (number >= self->network_count)
        outcome_fail("network %u is not loaded", number);
    return self->networks[number];
}

static void serve(server *self) {
    wn_request request;
    wn_bytes payload = receive_request(self, &request), result = {0};
    wn_reply reply = {0};
    switch (request.kind) {
    case WN_REQUEST_IDENTIFY: result = identify_driver(request.product_id); break;
    case WN_REQUEST_COMPILE:
    case WN_REQUEST_COMPILE_UNRESTRAINED:
    case WN_REQUEST_ESTIMATE:
        result = compile_plan(payload, request.product_id, request.kind);
        break;
    case WN_REQUEST_LOAD:
    case WN_REQUEST_LOAD_NNSDK:
    case WN_REQUEST_LOAD_ORT: load(self, &request, payload); break;
    case WN_REQUEST_RUN:
        result = network_run(loaded(self, request.network), payload, &reply);
        break;
    case WN_REQUEST_RUN_SHARED:
        result = shared_run(loaded(self, request.network), payload, &reply);
        break;
    case WN_REQUEST_REPEAT: network_repeat(loaded(self, request.network), &reply); break;
    case WN_REQUEST_CLOSE: outcome_succeed();
    default: outcome_fail("request %u is unknown", request.kind);
    }
    /* Only a resident worker waits for its host, and that may take any time. */
    if (self->is_resident)
        outcome_arm_watchdog(0);
    answer(self, reply, result);
    if (request.kind == WN_REQUEST_COMPILE || request.kind == WN_REQUEST_COMPILE_UNRESTRAINED ||
        request.kind == WN_REQUEST_IDENTIFY)
        free((void *)result.data);
}

/* Has the kernel kill this process when the pipe's other end closes. PR_SET_PDEATHSIG would do so
 * as soon as the one thread that started the worker ended. */
static bool hold_lifeline(void) {
    return fcntl(WN_LIFELINE_DESCRIPTOR, F_SETOWN, getpid()) == 0 &&
           fcntl(WN_LIFELINE_DESCRIPTOR, F_SETSIG, SIGKILL) == 0 &&
           fcntl(WN_LIFELINE_DESCRIPTOR, F_SETFL, O_ASYNC) == 0;
}

static bool connect_host(server *self, const char *folder) {
    if (chdir(folder) != 0)
        return false;
    if (self->is_resident) {
        self->requests = self->replies = WN_CHANNEL_DESCRIPTOR;
        return hold_lifeline();
    }
    self->requests = open("requests", O_RDONLY);
    self->replies = self->requests < 0 ? -1 : open("replies", O_WRONLY | O_CREAT | O_EXCL, 0600);
    return self->replies >= 0;
}

int main(int argc, char **argv) {
    static server self;
    self.is_resident = argc == 3 && strcmp(argv[1], "resident") == 0;
    if (argc != 3 || (!self.is_resident && strcmp(argv[1], "batch") != 0)) {
        fputs("wavenn-worker " WN_VERSION " is started by wavenn, and not by hand\n", stderr);
        return WAVENN_USAGE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);   /* so that a crash loses none of the driver's words */
    prctl(PR_SET_NAME, WN_WORKER_NAME); /* by which a snapshot tells it from a stranger */
    outcome_catch_signals();
    shortage_watch();
    if (!connect_host(&self, argv[2]))
        outcome_fail("cannot take requests in %s: %s", argv[2], strerror(errno));
    for (;;)
        serve(&self);
}
