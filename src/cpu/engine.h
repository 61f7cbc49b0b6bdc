/* The CPU engine. */
#ifndef WN_CPU_ENGINE_H
#define WN_CPU_ENGINE_H

#include "graph/graph.h"

/* Lets engines for several shapes of one model share their packed weights. It must outlive them,
 * and they must be made one at a time. */
typedef struct wn_cpu_store wn_cpu_store;
wn_status wn_cpu_store_create(wn_arena *owner, wn_cpu_store **out_store);

/* What an engine may do with the constants that lie in an arena's mappings (base/mapping.h). It
 * evicts each as it packs it. All may be zero. */
typedef struct {
    const wn_arena *mappings; /* must outlive the store */
    bool expendable; /* nothing but this engine will read their elements, so it may discard them */
    wn_cpu_store *store;
} wn_cpu_constants;

typedef struct {
    int threads;   /* 0 means 1 */
    bool portable; /* use the plain C kernels, whatever the processor offers */
    bool narrow;   /* leave AVX-512 unused */
    bool no_quads; /* leave the instructions for dot products of bytes unused */
    bool halves;   /* products may be in FP16, where the processor has that arithmetic */
    bool frugal;   /* keep no weights in a larger form, however few they are */
    wn_cpu_constants constants;
} wn_cpu_options;

typedef struct wn_cpu wn_cpu;

/* Fuses, packs the weights and plans the memory of a specialised graph, which it does not change
 * and which must outlive it. The engine is freed with `owner`. */
wn_status wn_cpu_create(wn_arena *owner, const wn_graph *graph, wn_cpu_options options,
                        wn_cpu **out_cpu);

/* The engine's own buffers, in the graph's order. They never move or overlap. A run leaves the
 * inputs as they were. */
wn_tensors wn_cpu_inputs(const wn_cpu *cpu);
wn_tensors wn_cpu_outputs(const wn_cpu *cpu);

/* Allocates nothing. It fails only on bad data, such as an index out of range. */
wn_status wn_cpu_run(wn_cpu *cpu);

/* Whether any step computes in FP16. */
bool wn_cpu_uses_halves(const wn_cpu *cpu);

/* For profiles. A step's node is what fusion made of one or more of the graph's nodes. */
size_t wn_cpu_step_count(const wn_cpu *cpu);
const wn_node *wn_cpu_step_node(const wn_cpu *cpu, size_t step);
wn_status wn_cpu_run_timed(wn_cpu *cpu, double *out_seconds); /* one for each step */

/* Measures the float multiply-accumulates that one core can do in a second. */
double wn_cpu_peak_macs(void);

#endif
