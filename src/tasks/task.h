/* What a model is for: how a recording or a photo becomes its inputs, and how its results are
 * judged. The task and its options are given once, at import, and travel in the package.
 *
 * src/tasks/NAME/task.c defines the kind wn_task_NAME, and the build lists these. */
#ifndef WN_TASKS_TASK_H
#define WN_TASKS_TASK_H

#include "graph/timing.h"
#include "tasks/decoders.h"
#include "tasks/options.h"
#include "tasks/tally.h"

typedef struct wn_task_kind wn_task_kind;

/* A zeroed one is no task. */
typedef struct {
    const wn_task_kind *kind;
    void *options;            /* the kind's own struct */
    const char *stream_input; /* NULL unless the model is streamed along `stream_axis` of it */
    int stream_axis;
    const wn_graph *source; /* for `agree`: tells the steps of integer outputs; may be NULL */
} wn_task;

/* Sets of inputs, one for each run of a graph. */
typedef struct {
    wn_tensors *items;  /* grown by WN_APPEND */
    const char **paths; /* the file of each set; wn_task_inputs fills it in */
    size_t count;
} wn_input_sets;

/* A file that is to give a specialised and prepared graph from one to `most` sets of inputs. */
typedef struct {
    const char *path;
    const wn_decoders *decode;
    const wn_graph *graph;
    size_t most;
} wn_task_file;

/* How a model takes a sequence. A zeroed one is for a model that takes none. */
typedef struct {
    wn_time_axes axes;   /* along which the compiler streams it */
    int64_t step;        /* the frames of a run; 0 leaves that to the user and the cost */
    bool slides_plainly; /* the task can do with a window that has no masks */
    wn_tensors bindings; /* for the inputs of a model that streams by itself, and has no axes */
} wn_task_streaming;

struct wn_task_kind {
    const char *name;

    size_t options_size;
    wn_task_option options[WN_MOST_TASK_OPTIONS + 1]; /* up to the first with no key */

    /* See wn_task_fit. May be NULL. */
    wn_status (*fit)(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter);

    /* Appends to `sets->items`. */
    wn_status (*inputs)(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                        wn_input_sets *sets);

    /* See wn_task_streaming_of. NULL follows --stream-axis. */
    wn_status (*streaming)(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                           wn_tensors shapes, wn_task_streaming *out_streaming);

    /* Adds the answers in the outputs of one run, which are in the graph's order. `actual` may hold
     * any numbers. With NULL, or while there are no answers, a model is judged by its
     * signal-to-noise ratio. */
    wn_status (*agree)(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally);
    const char *metric, *answers; /* what a receipt calls that measure, and a message its answers */
    double min_agreement;         /* the share of them that must agree, by default */
    bool pools_answers;           /* so that an input with many hides the loss of one with few */
};

#define WN_TASK(name) extern const wn_task_kind wn_task_##name;
#include "tasks/tasks.def"
#undef WN_TASK

/* The kinds in turn, and NULL after the last. */
const wn_task_kind *wn_task_kind_at(size_t index);
const char *wn_task_name_at(size_t index);

wn_status wn_task_kind_find(const char *name, const wn_task_kind **out_kind);

/* With the usual value of each option. `kind` may be NULL. */
wn_status wn_task_create(wn_arena *arena, const wn_task_kind *kind, wn_task *out_task);

/* The form that a manifest holds, owned by `arena`. NULL JSON is no task. */
wn_status wn_task_to_json(wn_arena *arena, const wn_task *task, json_t **out_json);
wn_status wn_task_from_json(wn_arena *arena, const json_t *json, wn_task *out_task);

/* At import: refuses a specialised graph that the task cannot be for, and adds to `task->options`
 * what the graph tells, which `agree` needs. */
wn_status wn_task_fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter);

/* `graph` is as imported or specialised, and `shapes` are the user's. */
wn_status wn_task_streaming_of(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                               wn_tensors shapes, wn_task_streaming *out_streaming);

/* For the kinds: follows --stream-axis, which was given. */
wn_status wn_task_stream_axis(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                              wn_task_streaming *out_streaming);

/* For the kinds: appends a copy of `inputs`. */
wn_status wn_input_sets_add(wn_arena *arena, wn_input_sets *sets, wn_tensors inputs);

#endif
