/* How an operator joins the CPU engine: once, it turns a node into a step; each run calls the step.
 *
 * `ops/NAME.c` defines `wn_cpu_ops_NAME`, and the build lists those tables. Code that several of
 * them share goes in a header or a subfolder. */
#ifndef WN_CPU_STEP_H
#define WN_CPU_STEP_H

#include "graph/graph.h"

typedef struct wn_cpu_step wn_cpu_step;

/* Of an input cut into `rows` equal parts, output row y reads `extent` from y * stride - pad on. */
typedef struct {
    size_t rows;
    ptrdiff_t stride, pad, extent;
} wn_row_window;

enum { WN_MOST_ROWWISE_INPUTS = 16 };

/* How a step with one output can make some of its rows alone, on the calling thread. */
typedef struct {
    void (*run)(const wn_cpu_step *step, size_t first, size_t end); /* NULL if it cannot */
    size_t rows;
    size_t unit, least;   /* a call starts at a multiple of one, and is quick from the other on */
    wn_row_window window; /* for input 0, if it has rows */
    unsigned in_step;     /* a bit for each input of which a row needs only the same row */
} wn_rowwise;

/* It has no rows if all of the input may be read. */
static inline wn_row_window wn_rowwise_input(const wn_rowwise *rowwise, size_t input) {
    if (rowwise->run && rowwise->in_step >> input & 1)
        return (wn_row_window){rowwise->rows, 1, 0, 1};
    return rowwise->run && input == 0 ? rowwise->window : (wn_row_window){0};
}

struct wn_cpu_step {
    /* Set by the engine before `prepare`. The node lives as long as the step. Its values are dense
     * and not quantised (but see cpu/fused.h), and only a Cast meets float16. An output may have no
     * elements, but not all of them. Types and shapes are those of the values, whatever an
     * attribute says. */
    const wn_node *node;
    const struct wn_cpu_machine *machine; /* kernels and threads: see cpu/machine.h */

    /* Set by `prepare`; only `run` is required. It allocates nothing, writes every element of every
     * output, and fails only on bad data. The engine adds the node's name to a failure. */
    wn_status (*run)(const wn_cpu_step *step);
    void *state;
    size_t scratch_bytes;
    bool in_place; /* output 0 may take the memory of an input of the same shape and type */
    bool halves;   /* it computes in FP16 */
    wn_rowwise rowwise;

    /* Set by the engine after `prepare`, and fixed from then on. The arrays follow the node's; an
     * omitted value is NULL, as is any index below 8 that is past the end. */
    const void **inputs;
    void **outputs;
    void *scratch; /* aligned to 64 bytes, and shared with other steps */
};

/* `arena` lives as long as the step. Constant inputs can be read through step->node. */
typedef wn_status wn_cpu_prepare(wn_arena *arena, wn_cpu_step *step);

/* A table ends with a row that has no function. */
typedef struct {
    wn_op op;
    wn_cpu_prepare *prepare;
} wn_cpu_operator;

#define WN_CPU_OPS(name) extern const wn_cpu_operator wn_cpu_ops_##name[];
#include "cpu/ops.def"
#undef WN_CPU_OPS

#endif
