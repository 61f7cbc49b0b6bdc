/* The simulator and boards behind one interface. Vendor code runs only in the worker process.
 *
 * Failures carry the worker's stage as their code, and the taxonomy's labels. */
#ifndef WN_DEVICE_DEVICE_H
#define WN_DEVICE_DEVICE_H

#include "base/bytes.h"
#include "base/json.h"
#include "device/schedule.h"
#include "device/sdk.h"
#include "plan/messages.h"
#include "plan/plan.h"

typedef struct {
    const char *name; /* as for a session */

    /* The chip that is wanted. The simulator becomes it; a board that is another one is refused.
     * With a product id of 0, any board is accepted. */
    uint32_t product_id;
    const char *simulator;
    bool has_shaders;
    const wn_sdk *sdk; /* for a simulator whose name chooses none; NULL is the target's */

    const char *run_id;
    double watchdog_seconds, deadline_seconds; /* 0 is the device's default */
    const wavenn_reporter *reporter;
} wn_device_options;

/* What an NBG and a receipt are bound to. */
typedef struct wn_runtime {
    const char *kind; /* "simulator" or "board" */
    uint32_t product_id;
    const char *id;      /* short, safe as a file name, and derived from all of `facts` */
    const json_t *facts; /* kind, target and the hashes of the driver's libraries */

    /* A board by the libraries that its profile lists, as the builds of 0.1.0 name it; or NULL. */
    const struct wn_runtime *former;
} wn_runtime;

typedef struct {
    const char *engine;         /* "NN", "TP" or "SH" */
    uint64_t cycles;            /* the vendor's estimate; 0 where the driver prints none */
    uint64_t traffic;           /* the bytes that it moves to and from the DDR, likewise */
    int call;                   /* the plan's call that it came from, or -1 */
    int job;                    /* the one that it is a band of, or all of; or -1 */
    bool reads_ddr, writes_ddr; /* where its input and its result lie */
} wn_operation;

typedef struct {
    wn_bytes nbg;
    wn_operation *operations;
    size_t operation_count;
    wn_job *jobs;
    size_t job_count;
    wn_npu_schedule given,
        formed;      /* the regions that were asked for, and those that the driver made */
    const char *log; /* all that the driver printed; set on failure too */
} wn_compiled;

static inline uint64_t wn_compiled_cycles(const wn_compiled *compiled) {
    uint64_t cycles = 0;
    for (size_t i = 0; i < compiled->operation_count; i++)
        cycles += compiled->operations[i].cycles;
    return cycles;
}

/* The job that the driver names in its refusal, or -1. */
int wn_compiled_failed_job(const wn_compiled *compiled);

typedef struct wn_device wn_device;
typedef struct wn_network wn_network;

/* Refuses a name of none of those forms, and touches no device. */
wn_status wn_device_check_name(const char *name);
bool wn_device_is_simulator(const char *name);

/* `options` and its strings need not outlive the call; the reporter must outlive the device. */
wn_status wn_device_open(const wn_device_options *options, wn_device **out_device);
const wn_runtime *wn_device_runtime(const wn_device *device);

/* Builds a plan and exports its NBG. A refusal by the driver is WAVENN_GRAPH_CREATE, in its own
 * words, and a crash is WAVENN_DISCONNECTED. Each compilation has a worker of its own, so the
 * simulator is usable after either. `macs` scales the simulator's time limits, and the plan a
 * board's. A board takes no schedule. */
wn_status wn_device_compile(wn_device *device, wn_arena *arena, wn_bytes plan,
                            wn_npu_schedule schedule, uint64_t macs, wn_compiled *out_compiled);

/* The same with nothing turned off that the driver gets wrong, to see whether it does. */
wn_status wn_device_compile_unrestrained(wn_device *device, wn_arena *arena, wn_bytes plan,
                                         uint64_t macs, wn_compiled *out_compiled);

/* Whether a compilation's failure is the driver's verdict on the plan: its refusal, which on
 * a board must be a clean one, or the simulator's crash. No other failure may decide anything or be
 * stored. */
bool wn_device_refused(const wn_device *device, const wavenn_error *status);

/* A compilation with no NBG. An export runs the graph, so on the simulator this is many times
 * faster. */
wn_status wn_device_estimate(wn_device *device, wn_arena *arena, wn_bytes plan,
                             wn_npu_schedule schedule, wn_compiled *out_compiled);

/* Imports an NBG. The network lives until the device is closed. */
wn_status wn_device_load(wn_device *device, wn_bytes nbg, uint64_t macs, wn_network **out_network);

/* Runs a batch. `inputs` holds each run's inputs in the NBG's order, one run after the other, and
 * `outputs` likewise. They are raw tensors of the NBG's own types. The worker primes each output
 * with NaN or WN_CANARY, and reads it back between guard bytes. On the simulator and a local board
 * a run allocates nothing. After a failure the device runs nothing more. */
wn_status wn_network_run(wn_network *network, size_t run_count, const void *const *inputs,
                         void *const *outputs);

/* Memory that a resident worker reads and writes itself, and that outlasts it. */
typedef struct {
    uint8_t *data;
    size_t size;
    int id;
} wn_shared;

/* Gives zeroed memory that is freed with `owner`. It gives none, and `data` is NULL, if the board
 * is remote or the kernel shares no memory. */
wn_status wn_network_share(const wn_network *network, wn_arena *owner, size_t size,
                           wn_shared *out_shared);

static inline bool wn_shared_holds(const wn_shared *shared, const void *data) {
    return (uintptr_t)data - (uintptr_t)shared->data < shared->size;
}

/* One run, in which the tensors that lie in `shared` are neither sent nor received. */
wn_status wn_network_run_shared(wn_network *network, const wn_shared *shared,
                                const void *const *inputs, void *const *outputs);

/* Whether each wn_network_run costs a launch over ADB or SSH, which rules out live streams. */
bool wn_device_is_remote(const wn_device *device);

/* Starts the driver and asks which chip it has. */
wn_status wn_device_ask_chip(wn_device *device, uint32_t *out_product_id);

/* Ends the worker and, on a local board, takes the second snapshot. Nothing runs afterwards. Call
 * it before a report that should cover the cleanup; closing does it otherwise. */
wn_status wn_device_finish(wn_device *device);

/* Adds the device's part to a receipt or to evidence: the driver's log, and for a board both health
 * snapshots and what was ignored in them. */
wn_status wn_device_report(const wn_device *device, json_t *object);

/* Always frees the device, which may be NULL. An error means that its cleanup failed. */
wn_status wn_device_close(wn_device *device);

#endif
