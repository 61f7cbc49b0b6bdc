/* What a program should give for one set of inputs, by the oracle, and the verdict on what it gave.
 *
 * A float value that leaves the NPU is held against the source graph's value of the same name, so
 * the rewrites are on trial too. An integer one is held against its own partition, run in exact
 * integers on the inputs that the partition really had. Float layers among those are rounded to
 * FP16, as they are on the NPU: the last bit before a quantisation decides a whole step. */
#ifndef WN_SESSION_REFERENCE_H
#define WN_SESSION_REFERENCE_H

#include "session/judge.h"

typedef struct {
    wn_expectation wanted;
    const char *node; /* the source node that gives it; NULL for an output of the model */
    const wn_partition
        *partition;   /* the NPU partition that gives it; NULL for an output that the CPU gives */
    size_t nbg;       /* that partition's number among those of the NPU */
    wn_finding found; /* after wn_reference_compare */
} wn_check;

typedef struct {
    const wn_program *program;
    wn_tensors inputs;
    wn_tensors outputs; /* the graph's own */
    wn_tensors chain;   /* what enters and leaves each partition, where a check needs that */
    bool quantised;     /* the NPU works in integers somewhere */

    /* Every output of every NPU partition; then, unless it is quantised, the other float outputs.
     */
    wn_check *checks;
    size_t check_count;
} wn_reference;

/* `graph` is what `program` was built from. The inputs must outlive the reference. */
wn_status wn_reference_create(wn_arena *arena, const wn_graph *graph, const wn_program *program,
                              wn_tensors inputs, wn_reference *out_reference);

/* Fills in each check's `found` from the values of a run's frame. */
wn_status wn_reference_compare(wn_arena *arena, wn_reference *reference, wn_tensors values);

/* The gate that --min-snr puts in the place of the usual one: that ratio for the whole tensor.
 * Where the usual one is missed, it still lets no group of an output be ruined. */
bool wn_check_reaches(const wn_check *check, double min_snr);

#endif
