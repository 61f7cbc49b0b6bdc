/* What a model is for: the options that turn a recording or a photo into its inputs. They are given
 * once, at import, and travel in the package. */
#ifndef WN_TASKS_TASK_H
#define WN_TASKS_TASK_H

#include "base/json.h"
#include "graph/graph.h"

typedef enum { WN_TASK_NONE, WN_TASK_VAD, WN_TASK_CLASSIFY, WN_TASK_DENOISE } wn_task_kind;

enum { WN_COLOURS = 3 };

/* A zeroed one is no task. */
typedef struct {
    wn_task_kind kind;

    /* An image's shorter side goes to `resize` and its centre is cut to `crop`; 0 leaves either to
     * the model's input. A pixel of 0 to 255 becomes (pixel - mean) * scale, both of which are in
     * the model's order of channels. wn_task_classify gives the neutral values. */
    int64_t resize, crop;
    double mean[WN_COLOURS], scale[WN_COLOURS];
    bool bgr;
    const char **class_names;
    size_t class_count;

    const char *stream_input; /* NULL unless the model is streamed along `stream_axis` of it */
    int stream_axis;
} wn_task;

/* "vad", "classify" or "denoise". */
wn_status wn_task_kind_parse(const char *name, wn_task_kind *out_kind);

/* Classification of RGB pixels as they are. */
wn_task wn_task_classify(void);

/* The form that a manifest holds, owned by `arena`. NULL JSON is no task. */
wn_status wn_task_to_json(wn_arena *arena, const wn_task *task, json_t **out_json);
wn_status wn_task_from_json(wn_arena *arena, const json_t *json, wn_task *out_task);

/* Sets of inputs, one for each run of a graph. */
typedef struct {
    wn_tensors *items;  /* grown by WN_APPEND */
    const char **paths; /* the file of each set; wn_task_inputs fills it in */
    size_t count;
} wn_input_sets;

/* Appends what `path` gives a specialised and prepared graph: one set for an .npz file or a photo,
 * and up to `most_per_file` for a recording, spread over its length. A folder gives its files, in
 * the order of their names. Each set is checked against the graph's inputs, and is in their order.
 */
wn_status wn_task_inputs(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                         const char *path, size_t most_per_file, wn_input_sets *sets);

/* Whether it takes this entry of a folder. */
bool wn_is_task_input(const char *path);

/* Its loaders, which append to `items` only. With no task, audio is tried. */
wn_status wn_audio_inputs(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                          const char *path, size_t most, wn_input_sets *sets);
wn_status wn_image_inputs(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                          const char *path, wn_input_sets *sets);

#endif
