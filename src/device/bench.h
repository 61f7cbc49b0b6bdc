/* The paired benchmark, timed by a fresh worker in one launch. */
#ifndef WN_DEVICE_BENCH_H
#define WN_DEVICE_BENCH_H

#include "device/device.h"

typedef struct {
    wn_network *network;       /* that no resident worker has loaded */
    const void *const *inputs; /* of one run, as wn_network_run takes them */
    void *const *outputs;      /* receive the first run's */
} wn_bench_network;

typedef struct {
    const wn_bench_network *networks; /* one iteration of the NPU's side runs them all */
    size_t network_count;

    /* The other side is the board's own ONNX Runtime, on one thread; no model leaves it out. */
    wn_bytes onnx;
    wn_tensors inputs;
    wn_tensors outputs; /* with names, types, shapes and room for its first run's data */

    size_t warm_up_pairs, pairs;
} wn_board_bench;

/* One iteration. */
typedef struct {
    double run_seconds, total_seconds; /* bare, and with the copies in and out */
    double thread_seconds;             /* the calling thread's CPU time, copies included */
} wn_device_timing;

typedef struct {
    wn_device_timing *npu, *peer; /* one for each pair; `peer` is NULL if it did not run */
    const char *peer_library;     /* its path on the board, which holds its version; or NULL */
} wn_board_timings;

/* The order alternates from pair to pair. Outside the timing, the worker checks that every
 * iteration repeats the first one's bytes; the caller checks those. If the board has no ONNX
 * Runtime that takes the model, the reporter is told and the NPU is timed alone. */
wn_status wn_device_bench(wn_device *device, wn_arena *arena, const wn_board_bench *bench,
                          wn_board_timings *out_timings);

#endif
