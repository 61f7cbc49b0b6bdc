/* The small graphs that a report tries on a driver. Their names and values never change, so that
 * the reports of all boards and releases can be compared. */
#ifndef WN_TOOLS_REPORT_CASES_H
#define WN_TOOLS_REPORT_CASES_H

#include "base/random.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

/* A graph under construction. Like graph/build.h, all that builds takes and gives NULL. */
typedef struct {
    wn_graph *graph;
    wn_random random;
} wn_sketch;

enum {
    WN_NEEDS_SHADERS = 1 << 0,
    WN_NEEDS_SIMULATOR = 1 << 1,   /* as it may abort or hang, which could halt a board */
    WN_NEEDS_NO_RESTRAINT = 1 << 2 /* as the worker's own answer would hide the fault */
};

/* A list of them ends with {0}. */
typedef struct {
    const char *name, *about;
    wn_value *(*build)(wn_sketch *sketch, wn_value *x); /* gives the graph's last output */
    wn_type type;                                       /* of x: U8, I16 or F16 */
    wn_shape shape;
    unsigned needs;
    const char *never_run; /* why it has no graph */
} wn_case;

/* Graphs whose answers are exact in any order of summation. */
extern const wn_case wn_controls[];

/* Single layers, each bound by another part of the NPU. */
extern const wn_case wn_timed_layers[];

/* One for each of the driver's faults in docs/targets.md. */
extern const wn_case wn_driver_faults[];

/* The case's graph, and a seeded input. That and all results lie between -4 and 4. */
wn_status wn_case_build(wn_arena *arena, const wn_case *chosen, wn_graph **out_graph,
                        wn_tensor *out_input);

/* Seeded weights for a convolution of `x`. They are small multiples of one power of two. */
wn_value *wn_sketch_weights(wn_sketch *sketch, const wn_value *x, wn_shape shape);

/* Convolutions with such weights. The first keeps the channels apart, and the last is 1x1. */
wn_value *wn_sketch_depthwise(wn_sketch *sketch, wn_value *x, wn_window window);
wn_value *wn_sketch_conv(wn_sketch *sketch, wn_value *x, int64_t channels, wn_window window);
wn_value *wn_sketch_mix(wn_sketch *sketch, wn_value *x);

/* A square window that steps by one, with the padding that keeps the plane. */
wn_window wn_sketch_square(int64_t side, int64_t rate);

#endif
