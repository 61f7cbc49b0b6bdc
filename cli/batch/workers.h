/* Copies of this process, each of which answers one number at a time with a JSON value. They are
 * processes, and not threads, so that each cleans up after a signal as the program itself does. */
#ifndef WN_CLI_BATCH_WORKERS_H
#define WN_CLI_BATCH_WORKERS_H

#include <stdio.h>
#include <sys/types.h>

#include "base/json.h"

/* These run in the worker. Each gives a new reference, or NULL without memory. */
typedef struct {
    void (*start)(void *context);
    json_t *(*answer)(void *context, size_t number);
    json_t *(*last_words)(void *context);
    void *context;
} batch_service;

/* A zeroed one is not running. */
typedef struct {
    pid_t pid;
    FILE *channel;
    bool is_busy;
    size_t number;
} batch_worker;

typedef struct {
    batch_service service;
    batch_worker *items;
    size_t count;
} batch_workers;

/* Starts the worker if it is not running. */
wn_status batch_worker_ask(batch_workers *all, batch_worker *worker, size_t number);

/* A busy one that has answered or died, or NULL after a moment. */
batch_worker *batch_workers_await(batch_workers *all);

/* A new reference. It fails, and the worker is gone, if that has died. */
wn_status batch_worker_hear(batch_worker *worker, json_t **out_answer);

/* Gives the last words of one that is idle, and NULL for any other. */
wn_status batch_worker_end(batch_worker *worker, json_t **out_words);

#endif
