/* What the engine runs on: a set of kernels, threads and memory. */
#ifndef WN_CPU_MACHINE_H
#define WN_CPU_MACHINE_H

#include "base/heap.h"
#include "cpu/engine.h"
#include "cpu/kernels/kernels.h"
#include "cpu/pool.h"

typedef struct wn_cpu_machine {
    wn_kernels kernels, narrow; /* the second has vectors of at most 8 floats */
    size_t threads;
    wn_pool *pool; /* NULL with one thread */

    /* The rest serves only while the engine is made. */
    wn_heap *heap;
    size_t *allowance; /* the bytes that steps may still spend on larger forms of their weights */
    wn_cpu_constants constants;
    struct wn_cpu_readers *readers; /* see cpu/store.h */
    size_t reader_count;
    struct wn_cpu_forms *own_forms; /* likewise */
} wn_cpu_machine;

#define WN_NEW_BULK(machine, pointer, count)                                                       \
    WN_NEED((pointer) = wn_heap_alloc((machine)->heap, (count), sizeof *(pointer)))

wn_status wn_cpu_machine_open(wn_arena *owner, wn_cpu_options options, wn_cpu_machine *out_machine);

/* Waking another core costs about as much as this many processor cycles of work. */
enum { WN_CYCLES_WORTH_SHARING = 16000 };

/* Runs items [0, count), on several threads if the whole takes enough `cycles`, a rough guess. */
static inline void wn_cpu_share(const wn_cpu_machine *machine, wn_pool_task *task,
                                const void *context, size_t count, size_t cycles) {
    if (machine->pool && count > 1 && cycles >= WN_CYCLES_WORTH_SHARING)
        wn_pool_run(machine->pool, task, context, count);
    else
        task(context, 0, count, 0);
}

static inline size_t wn_divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}

static inline size_t wn_round_up(size_t count, size_t unit) {
    return wn_divide_up(count, unit) * unit;
}

/* The kernels for rows of `width` floats: the widest, unless the others take a row at once too. */
static inline const wn_kernels *wn_kernels_for(const wn_cpu_machine *machine, size_t width) {
    return width <= machine->narrow.lanes ? &machine->narrow : &machine->kernels;
}

#endif
