/* The second gate of a quantised package: whether it still does the float model's job. */
#ifndef WN_TOOLS_TASK_GATE_H
#define WN_TOOLS_TASK_GATE_H

#include "session/gate.h"
#include "tasks/task.h"

/* A model is judged by its task's measure of agreement, or where that has none by the
 * signal-to-noise ratio of its worst output. */
typedef struct {
    wn_task task;
    double min_agreement, min_snr; /* 0 is the default */
    bool source_is_quantised;

    size_t sets;
    wn_tally tally;
    wn_comparison *outputs; /* one for each, over all sets */
    wn_tensors ports;
} wn_task_gate;

/* The stored task. A voice detector needs none: it is known by its ports. */
wn_status wn_task_gate_task(const wn_task *stored, const wn_graph *graph, wn_task *out_task);

/* Adds the result of one set of inputs. Both lists are in the graph's order. */
wn_status wn_task_gate_add(wn_arena *arena, wn_task_gate *gate, wn_tensors actual,
                           wn_tensors expected);

/* WAVENN_GATE_FAILED if it is missed. */
wn_status wn_task_gate_verdict(const wn_task_gate *gate);

/* {"metric", "value", "minimum", "snr_db", "inputs", "passed"}. A new reference. */
json_t *wn_task_gate_json(const wn_task_gate *gate);

#endif
