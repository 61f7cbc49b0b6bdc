/* From files to a graph's inputs, for qualification and calibration. */
#ifndef WN_MEDIA_INPUTS_H
#define WN_MEDIA_INPUTS_H

#include "tasks/task.h"

extern const wn_decoders wn_media_decoders;

/* Appends what `path` gives a specialised and prepared graph: one set for an .npz file or a photo,
 * and up to `most_per_file` for a recording, spread over its length. A folder gives its files, in
 * the order of their names. Each set is checked against the graph's inputs, and is in their order.
 */
wn_status wn_task_inputs(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                         const char *path, size_t most_per_file, wn_input_sets *sets);

/* Whether it takes this entry of a folder. */
bool wn_is_task_input(const char *path);

/* By its name. */
bool wn_is_photo(const char *path);

/* A photo as the input of a model with these ports. Fails unless the task says how. */
wn_status wn_photo_read_input(wn_arena *arena, const wn_task *task, wn_tensors ports,
                              const char *path, wn_tensors *out_inputs);

#endif
