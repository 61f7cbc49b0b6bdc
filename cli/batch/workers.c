#include "batch/workers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "batch/batch.h"
#include "interrupt.h"

enum { WAIT_MILLISECONDS = 200 };

/* Takes `value`. */
static bool say(int channel, json_t *value) {
    char *line = json_dumps(value, JSON_COMPACT);
    bool is_said = line && wn_write_all(channel, (const uint8_t *)line, strlen(line)) &&
                   wn_write_all(channel, (const uint8_t *)"\n", 1);
    free(line);
    json_decref(value);
    return is_said;
}

static _Noreturn void serve(const batch_workers *all, int channel) {
    const batch_service *service = &all->service;
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].channel)
            close(fileno(all->items[i].channel));
    service->start(service->context);
    bool is_heard = true;
    for (size_t number;
         is_heard && recv(channel, &number, sizeof number, MSG_WAITALL) == sizeof number;)
        is_heard = say(channel, service->answer(service->context, number));
    json_t *words = service->last_words(service->context);
    _exit(!is_heard || !say(channel, words));
}

static wn_status start(const batch_workers *all, batch_worker *worker) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return wn_fail_errno("cannot start a job");
    worker->channel = fdopen(pair[0], "r");
    worker->pid = worker->channel ? cli_interrupt_fork() : -1;
    if (!worker->pid)
        serve(all, pair[1]);
    wn_status status = worker->pid < 0 ? wn_fail_errno("cannot start a job") : WN_OK;
    close(pair[1]);
    if (!status)
        return WN_OK;
    if (worker->channel)
        fclose(worker->channel);
    else
        close(pair[0]);
    *worker = (batch_worker){0};
    return wn_hint(status, "try fewer --jobs");
}

/* One that has died shows that when it is heard. */
wn_status batch_worker_ask(batch_workers *all, batch_worker *worker, size_t number) {
    if (!worker->pid)
        WN_TRY(start(all, worker));
    worker->is_busy = true;
    worker->number = number;
    send(fileno(worker->channel), &number, sizeof number, MSG_NOSIGNAL);
    return WN_OK;
}

batch_worker *batch_workers_await(batch_workers *all) {
    struct pollfd watched[BATCH_MOST_JOBS];
    for (size_t i = 0; i < all->count; i++) {
        const batch_worker *worker = &all->items[i];
        watched[i] = (struct pollfd){worker->is_busy ? fileno(worker->channel) : -1, POLLIN, 0};
    }
    poll(watched, all->count, WAIT_MILLISECONDS);
    for (size_t i = 0; i < all->count; i++)
        if (watched[i].revents)
            return &all->items[i];
    return NULL;
}

/* Gives the signal that ended it, or 0. */
static int bury(batch_worker *worker) {
    int status = 0;
    fclose(worker->channel);
    TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
    *worker = (batch_worker){0};
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

wn_status batch_worker_hear(batch_worker *worker, json_t **out_answer) {
    char *line = NULL;
    size_t capacity = 0;
    *out_answer = getline(&line, &capacity, worker->channel) > 0 ? json_loads(line, 0, NULL) : NULL;
    free(line);
    worker->is_busy = false;
    if (*out_answer)
        return WN_OK;
    int cause = bury(worker);
    return wn_fail(WAVENN_IO, "its job ended with no result: %s",
                   cause ? strsignal(cause) : "out of memory");
}

wn_status batch_worker_end(batch_worker *worker, json_t **out_words) {
    *out_words = NULL;
    if (!worker->pid)
        return WN_OK;
    if (worker->is_busy) {
        kill(worker->pid, SIGTERM);
    } else {
        shutdown(fileno(worker->channel), SHUT_WR);
        WN_TRY(batch_worker_hear(worker, out_words));
    }
    bury(worker);
    return WN_OK;
}
