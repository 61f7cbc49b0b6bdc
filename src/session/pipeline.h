/* Running a program: its partitions in order, each on the NPU or on the CPU engine. */
#ifndef WN_SESSION_PIPELINE_H
#define WN_SESSION_PIPELINE_H

#include "device/device.h"
#include "package/program.h"
#include "session/ledger.h"

typedef struct wn_pipeline wn_pipeline;

/* `networks` has one entry for each NPU partition. The pipeline is freed with `owner`, and counts
 * its work in `ledger`. */
wn_status wn_pipeline_create(wn_arena *owner, const wn_program *program,
                             wn_network *const *networks, int threads, wn_ledger *ledger,
                             wn_pipeline **out_pipeline);

/* The buffers of one run. `inputs` and `outputs` are views of `values`, which holds every tensor
 * that enters or leaves a partition. */
typedef struct {
    wn_tensors values, inputs, outputs;
} wn_frame;

typedef struct {
    wn_frame *frames;
    size_t count;
    size_t first_partition; /* the results of those before it are in the frames already */
    void ***raw_inputs, ***raw_outputs; /* by partition, as wn_network_run takes them */

    /* In a batch of one, raw ports may be moved here. Their values in the frame are then left
     * alone, so no other partition may read them. */
    wn_shared shared;
} wn_batch;

wn_status wn_batch_create(wn_arena *arena, const wn_pipeline *pipeline, size_t count,
                          wn_batch *out_batch);

/* Runs every frame from its inputs, with one launch for each NPU partition. Allocates nothing. */
wn_status wn_pipeline_run(wn_pipeline *pipeline, wn_batch *batch);

/* Brings the values of the shared ports up to date. It needs no device. */
void wn_pipeline_fetch(const wn_pipeline *pipeline, const wn_batch *batch);

#endif
