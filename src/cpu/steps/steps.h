/* The engine's own steps, for the nodes on float32 or bytes of a lowered graph (cpu/fused.h). */
#ifndef WN_CPU_STEPS_H
#define WN_CPU_STEPS_H

#include "cpu/fused.h"
#include "cpu/machine.h"
#include "cpu/regions.h"
#include "cpu/step.h"

/* NULL where the node is left to the general operator. */
wn_cpu_prepare *wn_cpu_fast_operator(const wn_node *node);

wn_status wn_cpu_prepare_copies(wn_arena *arena, wn_cpu_step *step, const wn_value *target,
                                wn_cpu_regions regions);

/* Makes a prepared step of copies a shuffle, where it can be one. */
wn_status wn_cpu_prepare_shuffle(wn_arena *arena, wn_cpu_step *step, const wn_value *target,
                                 wn_cpu_regions regions);

wn_cpu_prepare wn_cpu_prepare_conv, wn_cpu_prepare_matmul, wn_cpu_prepare_recurrent,
    wn_cpu_prepare_stages, wn_cpu_prepare_binary, wn_cpu_prepare_pool, wn_cpu_prepare_resize,
    wn_cpu_prepare_reduction, wn_cpu_prepare_softmax, wn_cpu_prepare_layer_norm,
    wn_cpu_prepare_bytes, wn_cpu_prepare_attention;

bool wn_cpu_converts_bytes(const wn_node *node);
bool wn_cpu_reduction_is_fast(const wn_node *node);
bool wn_cpu_layer_norm_is_fast(const wn_node *node);

/* Applies stages, in place, to rows that lie `stride` apart. */
static inline void wn_run_stages(const wn_kernels *kernels, const wn_stages *stages, float *data,
                                 size_t rows, size_t columns, size_t stride) {
    for (size_t i = 0; i < stages->count; i++)
        kernels->stage(&stages->items[i], data, data, rows, columns, stride);
}

static inline void wn_run_table(const wn_kernels *kernels, const wn_byte_table *table,
                                uint8_t *data, size_t rows, size_t columns, size_t stride) {
    if (table->exists)
        kernels->look_up(table->entries, data, data, rows, columns, stride);
}

/* The rows that a value is cut into: its first axis of more than one element. */
static inline size_t wn_rows_of(const wn_value *value) {
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (value->shape.dims[axis] > 1)
            return (size_t)value->shape.dims[axis];
    return 1;
}

/* Each thread has `bytes` of a step's scratch memory, on cache lines of its own. */
static inline size_t wn_reserve_scratch(wn_cpu_step *step, size_t bytes) {
    bytes = wn_round_up(bytes, 64);
    step->scratch_bytes = bytes * step->machine->threads;
    return bytes;
}

static inline void *wn_thread_scratch(const wn_cpu_step *step, size_t bytes, size_t thread) {
    return (char *)step->scratch + thread * bytes;
}

#endif
