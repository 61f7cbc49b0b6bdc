/* What a graph costs on a device: the vendor's cycle estimate on the simulator, and measured
 * nanoseconds on a board. */
#ifndef WN_COMPILER_TUNE_PRICE_H
#define WN_COMPILER_TUNE_PRICE_H

#include "compiler/npu/program.h"
#include "compiler/tune/quotes.h"
#include "device/device.h"

typedef struct {
    double total;      /* infinite if the driver refuses it */
    double *by_source; /* the total, shared among the nodes of the model as it was exported */
    size_t npu_partitions, cpu_arithmetic, shader_operations;
} wn_price;

typedef struct {
    wn_device *device;
    bool on_board;
    wn_arena *arena;
    const wn_fitted *fitted;
    wn_quotes known;
    const char *path; /* where the simulator's quotes are kept */
    wn_effort effort; /* for the schedule that each plan is priced with */
    size_t asked;     /* plans that went to the device */
} wn_pricer;

/* `fitted` gives the target and the nodes that stay on the CPU. The cache is that of its graph. */
wn_status wn_pricer_open(wn_arena *arena, wn_device *device, const wn_fitted *fitted,
                         const wavenn_reporter *reporter, wn_pricer *out_pricer);

/* Whatever wn_device_refused does not count, such as a hang, is a failure. */
wn_status wn_price_graph(wn_arena *arena, wn_pricer *pricer, wn_graph *graph, wn_price *out_price);

/* Keeps the quotes for a later search. If that fails, the reporter is told. */
void wn_pricer_save(const wn_pricer *pricer, const wavenn_reporter *reporter);

#endif
