/* Keeping the inputs that calibrated a package out of its task gate. An input is known by its
 * elements and by its file's bytes, so neither a new name nor another window hides it. */
#ifndef WN_COMPILER_QUANTISE_HELD_OUT_H
#define WN_COMPILER_QUANTISE_HELD_OUT_H

#include "tasks/task.h"

/* Appends the sets' marks, which are shortened hashes, to a JSON array. */
wn_status wn_calibration_mark(wn_input_sets sets, json_t *marks);

/* Gives a flag for each set: whether it is among the marks. Refuses the sets if all are. */
wn_status wn_calibration_find(wn_arena *arena, const json_t *marks, wn_input_sets sets,
                              bool **out_found);

#endif
