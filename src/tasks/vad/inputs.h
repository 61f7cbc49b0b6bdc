/* Recordings as inputs for qualification and calibration: what a detector would give the graph. */
#ifndef WN_TASKS_VAD_INPUTS_H
#define WN_TASKS_VAD_INPUTS_H

#include "tasks/task.h"

/* Takes runs that are spread over the recording. */
wn_status wn_vad_inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                        wn_input_sets *sets);

#endif
