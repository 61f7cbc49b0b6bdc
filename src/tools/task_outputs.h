/* What the task's gate compares: a model's outputs, or the scores behind its final softmax
 * (scores.h). Scores are taken only if the package and its source model both have them. */
#ifndef WN_TOOLS_TASK_OUTPUTS_H
#define WN_TOOLS_TASK_OUTPUTS_H

#include "session/pipeline.h"

bool wn_both_have_scores(const wn_graph *source, const wn_program *program);

/* By the oracle. */
wn_status wn_graph_scores(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                          wn_tensors *out_scores);

/* From the values that a run left in its frame. */
wn_status wn_frame_scores(wn_arena *arena, const wn_program *program, const wn_frame *frame,
                          wn_tensors *out_scores);

#endif
