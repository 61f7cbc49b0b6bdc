/* Keeping the inputs that calibrated a package out of its task's gate. */
#ifndef WN_COMPILER_QUANTISE_HELD_OUT_H
#define WN_COMPILER_QUANTISE_HELD_OUT_H

#include "tasks/task.h"

/* Parts calibration inputs into those to study and, if there are four or more, a quarter to judge
 * the result by. Both parts span the inputs' strengths, and the strongest is studied. Copies count
 * once. */
wn_status wn_hold_back(wn_arena *arena, wn_input_sets sets, wn_input_sets *out_studied,
                       wn_input_sets *out_held_back);

/* Appends the sets' marks, which are shortened hashes, to a JSON array. An input is known by its
 * elements and by its file's bytes, so neither a new name nor another window hides it. */
wn_status wn_calibration_mark(wn_input_sets sets, json_t *marks);

/* Gives a flag for each set: whether it is among the marks. Refuses the sets if all are. */
wn_status wn_calibration_find(wn_arena *arena, const json_t *marks, wn_input_sets sets,
                              bool **out_found);

#endif
