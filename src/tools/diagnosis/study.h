/* What the parts of the diagnosis share. Three runs are compared: the float graph and the program's
 * graph, both by the oracle, and the program's graph on the NPU. */
#ifndef WN_TOOLS_DIAGNOSIS_STUDY_H
#define WN_TOOLS_DIAGNOSIS_STUDY_H

#include "session/judge.h"
#include "tools/layers.h"

/* What a value was like over all runs. */
typedef struct {
    size_t count, saturated;
    double low, high;
} wn_spread;

/* Neighbouring nodes of the program's graph that end in one stored value: a convolution with its
 * Relu, say. */
typedef struct {
    const wn_node **nodes;
    size_t node_count;
    const wn_value *result;
    bool on_npu;

    wn_comparison total;  /* against the float graph */
    wn_comparison own;    /* the same, where it gets the float graph's inputs */
    wn_errors **harm;     /* of each output of the float graph, where this alone is quantised */
    wn_errors **clipping; /* the same, where it only saturates */
    double *channel_signal, *channel_noise; /* of `own`, along axis 1 */
    wn_spread spread;

    wn_partition partition;
    wn_network *network;     /* NULL unless the NPU has work to do */
    const char *refusal;     /* the driver's words, if it does not take the layer alone */
    wn_comparison npu_own;   /* against the oracle, where it gets the oracle's inputs */
    wn_comparison npu_total; /* where it gets what the NPU computed */
    wn_finding npu_miss;     /* the worst of the findings behind `npu_own` */
    wn_spread npu_spread;
} wn_layer;

typedef struct {
    wn_comparison total, npu;
    wn_spread float_spread, spread, npu_spread;
} wn_output_findings;

typedef struct {
    wn_arena *arena;
    const wn_diagnosis_subject *subject;
    const wn_graph *graph;  /* the program's */
    const wn_graph *origin; /* the float one */
    const wn_value **twins; /* by id: the origin's value of the same name and shape, or NULL */
    wn_channels *channels;  /* of each of the origin's outputs */
    wn_layer *layers;
    size_t layer_count;
    wn_output_findings *outputs;
} wn_study;

/* These add one run. The lists are the oracle's traces of the origin and of the program's graph. */
wn_status wn_study_quantisation(wn_study *study, wn_tensors floats, wn_tensors values);
wn_status wn_study_npu(wn_study *study, wn_tensors values);

/* Compiles and loads each layer that runs on the NPU, by itself. */
wn_status wn_study_load(wn_study *study);

wn_status wn_study_report(const wn_study *study, json_t **out_diagnosis);

/* The real numbers that `data` stands for, as a float64 tensor. */
wn_status wn_real_tensor(wn_arena *arena, const wn_value *value, const void *data,
                         wn_tensor *out_reals);

/* On a grid, errors count in whole steps. So a loss to rounding is measured with none. */
void wn_comparison_add(wn_comparison *total, const wn_tensor *actual, const wn_tensor *expected,
                       wn_grid grid);

/* An element is saturated if `expected`, which may be NULL, lies beyond the value's range. */
void wn_spread_add(wn_spread *spread, const wn_value *value, const wn_tensor *reals,
                   const wn_tensor *expected);

#endif
