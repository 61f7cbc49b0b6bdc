/* What a graph costs on a device: the vendor's cycle estimate on the simulator, and measured
 * nanoseconds on a board. */
#ifndef WN_COMPILER_TUNE_PRICE_H
#define WN_COMPILER_TUNE_PRICE_H

#include "compiler/npu/program.h"
#include "device/device.h"

typedef struct {
    double total;      /* infinite if the driver refuses it */
    double *by_source; /* the total, shared among the nodes of the model as it was exported */
    size_t npu_partitions, cpu_arithmetic, shader_operations;
} wn_price;

typedef struct {
    wn_device *device;
    bool on_board;
    json_t *placement; /* a recipe with no rewrites */
    json_t *known;     /* by the hash of a plan: its quote, or false if it was refused */
    const char *path;  /* where the simulator's quotes are kept */
    size_t asked;      /* plans that went to the device */
    bool has_changed;  /* since the quotes were read */
} wn_pricer;

/* `recipe` gives the target and the nodes that stay on the CPU. The cache is that of `graph`. */
wn_status wn_pricer_open(wn_arena *arena, wn_device *device, const wn_graph *graph, json_t *recipe,
                         const wavenn_reporter *reporter, wn_pricer *out_pricer);

/* Whatever wn_device_refused does not count, such as a hang, is a failure. */
wn_status wn_price_graph(wn_arena *arena, wn_pricer *pricer, const wn_graph *graph,
                         wn_price *out_price);

/* Keeps the quotes for a later search. If that fails, the reporter is told. */
void wn_pricer_save(const wn_pricer *pricer, const wavenn_reporter *reporter);

#endif
