/* Whether a quantised model still does its source model's job.
 *
 * A task's own measure decides where there is one, but it can be blind on a few inputs, so a ruined
 * group or channel (session/groups.h) fails all the same. With no answers, each group of each
 * output must keep a signal-to-noise ratio, and labels (labels.h) must agree. */
#ifndef WN_COMPILER_QUANTISE_TASK_GATE_H
#define WN_COMPILER_QUANTISE_TASK_GATE_H

#include <math.h>

#include "tasks/task.h"

/* The user's --min-agreement and --min-task-snr; 0 is the default. A ratio chooses that measure,
 * whatever the task. Limits so low that they accept ruin (session/thresholds.h) turn its checks
 * off, and such a ratio is asked of each output as a whole. */
typedef struct {
    double min_agreement, min_snr;
} wn_task_limits;

/* What `import` alone takes, to make a package whatever it loses. */
#define WN_NO_TASK_LIMITS ((wn_task_limits){.min_snr = -INFINITY})

wn_status wn_task_limits_check(wn_task_limits limits);

typedef struct wn_task_gate wn_task_gate;

/* `source` is specialised, and outlives the gate. `task` is NULL for inputs that are made up, on
 * which no task's answers mean anything. A voice detector is known by its ports, so it may come
 * with a task of no kind. */
wn_status wn_task_gate_create(wn_arena *arena, const wn_task *task, const wn_graph *source,
                              wn_task_limits limits, wn_task_gate **out_gate);

/* Forgets all runs. That is far cheaper than a new gate. */
void wn_task_gate_clear(wn_task_gate *gate);

/* Adds one run: the model's real outputs and the source's, in the graph's order. Of a model with
 * a tail they are the body's, and the task sees what the tail makes of them. */
wn_status wn_task_gate_add(wn_task_gate *gate, wn_tensors actual, wn_tensors expected);

/* For a source that came quantised, and so is one rounding among many. `rounded` is what it gives
 * with a step's errors put in, for each run that was added. No group need then be much closer than
 * that, short of ruin; no error of that size counts as ruin; and no more of a task's answers need
 * be kept than that keeps, down to a half. */
wn_status wn_task_gate_allow(wn_task_gate *gate, wn_tensors rounded, wn_tensors expected);

typedef struct {
    bool passed;
    bool ruined;            /* a group or a channel is, whatever the task's answers are */
    wn_tally tally;         /* no answers without a task's measure */
    double least_agreement; /* that is asked of those; 0 where a ratio decides */
    double snr;             /* of the worst group, in decibels */
    double noise; /* the power of noise over signal, as the mean of all groups: to rank by */
} wn_task_figures;

wn_task_figures wn_task_gate_figures(const wn_task_gate *gate);

/* WAVENN_GATE_FAILED if it is missed. That says what is lost, and leaves the cure to the caller. */
wn_status wn_task_gate_verdict(const wn_task_gate *gate);

/* {"metric", "value", "minimum", "snr_db", "ruined", "inputs", "passed"}. A new reference. */
json_t *wn_task_gate_json(const wn_task_gate *gate);

#endif
