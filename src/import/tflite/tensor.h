/* A tensor of a TensorFlow Lite file: what the file says of it, and what it has become. */
#ifndef WN_IMPORT_TFLITE_TENSOR_H
#define WN_IMPORT_TFLITE_TENSOR_H

#include "graph/graph.h"
#include "import/tflite/flat.h"

typedef struct wn_lite_tensor {
    const char *name;
    wn_type type;
    wn_shape shape;      /* with -1 where it is open */
    bool has_open_batch; /* which is fixed in `shape` */
    wn_quant grid;
    const void *data; /* a constant's elements */
    bool is_state;    /* it starts as zeros, and an operator keeps it */

    /* A complex tensor is its real part, with this beside it. */
    struct wn_lite_tensor *imaginary;

    /* The operator that computes it, as that was handed to its translator; or NULL. */
    const struct wn_lite_job *writer;

    /* Its values in the graph, in the file's order of axes and turned: with the channels first. */
    wn_value *stored[2], *real[2];
    bool is_turned; /* in the order in which it was computed */
} wn_lite_tensor;

typedef struct {
    wn_arena *arena;
    wn_flat_list buffers;
    size_t spent; /* see wn_lite_spend */
} wn_lite_store;

/* Parts of a file may be shared or sparse, so that a small one can ask for any amount of memory.
 * This counts what is made of them, and refuses it past the limit of a model. */
wn_status wn_lite_spend(wn_lite_store *store, size_t bytes);

wn_status wn_lite_buffer(const wn_lite_store *store, size_t index, wn_bytes *out_bytes);

/* All but the name. Constants are made dense, and of a type that the IR has. */
wn_status wn_lite_tensor_read(wn_lite_store *store, wn_flat table, wn_lite_tensor *tensor);

/* A result whose rank is unknown is stated as a scalar. This gives it four open axes. */
void wn_lite_assume_picture(wn_lite_tensor *tensor);

/* Spreads the `elements` of a sparse tensor over `dense`, which is zeroed. */
wn_status wn_lite_densify(wn_flat sparsity, const wn_shape *shape, wn_bytes elements,
                          size_t element_size, uint8_t *dense);

#endif
