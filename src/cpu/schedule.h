/* The work of a lowered graph, in order, and where each value lives. */
#ifndef WN_CPU_SCHEDULE_H
#define WN_CPU_SCHEDULE_H

#include "cpu/regions.h"
#include "cpu/step.h"

/* A node's arithmetic, or the copies that write one value. */
typedef struct {
    wn_cpu_step step;
    const wn_value *target; /* NULL unless it copies */
    wn_cpu_regions regions;
    const wn_value **reads, **writes; /* the step's inputs and outputs; some may be NULL */
    size_t read_count, write_count;
} wn_cpu_task;

/* A value has memory of its own, or lies within another. */
typedef struct {
    const wn_value *parent;
    size_t offset; /* in bytes */
    bool spaced;   /* its rows lie apart there */
    bool port;     /* an input or output of the graph */
} wn_cpu_home;

typedef struct {
    const wn_graph *graph;
    const struct wn_cpu_machine *machine; /* set by the engine */
    wn_cpu_task *tasks;
    size_t task_count;
    wn_cpu_home *homes; /* by value id */
} wn_schedule;

/* Drops every copy that it can: by composing moves, by reading a run where it lies, and by having
 * a value written straight into the one that it is to be part of. It sets the strides of Convs. */
wn_status wn_cpu_schedule(wn_arena *arena, wn_graph *graph, wn_schedule *out_schedule);

/* The value that owns the memory of `value`, and the offset within it. */
wn_cpu_home wn_cpu_root(const wn_schedule *schedule, const wn_value *value);

/* Gives every value and every prepared step its memory. `out_addresses` is by value id. */
wn_status wn_cpu_plan_memory(wn_arena *arena, wn_schedule *schedule, void ***out_addresses);

#endif
