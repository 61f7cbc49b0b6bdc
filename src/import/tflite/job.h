/* One operator of a TensorFlow Lite file on its way into the IR.
 *
 * The graph gets the form of a QDQ export from PyTorch, which the passes know: each operator reads
 * real numbers and its result is rounded to its tensor's grid, and convolutions have their channels
 * first. Such a value is called *turned*. It stays so through the operators that can work either
 * way, and is turned back for the others and for the ports.
 *
 * No shape is inferred, as sides may be open. As in graph/build.h, a failure gives NULL, is kept in
 * the graph, and may be passed on. */
#ifndef WN_IMPORT_TFLITE_JOB_H
#define WN_IMPORT_TFLITE_JOB_H

#include "base/json.h"
#include "graph/build.h"
#include "import/tflite/tensor.h"

typedef struct wn_lite_job wn_lite_job;
typedef wn_status wn_lite_translator(wn_lite_job *job);

struct wn_lite_job {
    wn_graph *graph;
    wn_lite_store *store;
    json_t *names; /* that nodes and values have taken */

    const char *name;
    size_t source;
    wn_lite_translator *translator;
    wn_op op;   /* from the operator's row */
    bool moves; /* likewise: it copies the stored elements of its first input */
    wn_flat options;
    wn_bytes custom_options;
    wn_lite_tensor **inputs, **outputs; /* an omitted input is NULL */
    size_t input_count, output_count;

    bool is_turned; /* inputs are read, and results are given, with the channels first */
};

#define WN_LITE(code, name, translator, ...) wn_lite_translator wn_lite_##translator;
#include "import/tflite/operators.def"
#undef WN_LITE
wn_lite_translator wn_lite_detections, wn_lite_deconv_with_bias;

/* `wanted`, with a number after it if it is taken. */
const char *wn_lite_claim(wn_lite_job *job, const char *wanted);

wn_node *wn_lite_node(wn_lite_job *job, wn_op op, wn_operands inputs, size_t output_count,
                      const wn_attr *attrs);
wn_value *wn_lite_emit(wn_lite_job *job, wn_op op, wn_operands inputs, const wn_attr *attrs);
#define WN_LITE_EMIT(job, op, inputs, ...)                                                         \
    wn_lite_emit(job, WN_OP_##op, inputs, WN_ATTRS(__VA_ARGS__))

/* A constant of int64. */
#define WN_LITE_INTS(job, ...)                                                                     \
    wn_graph_ints((job)->graph, (int64_t[]){__VA_ARGS__}, WN_LIST(int64_t, __VA_ARGS__))

wn_value *wn_lite_cast_to(wn_lite_job *job, wn_value *value, wn_type type);

/* A scalar, of the type of the first input's real numbers. */
wn_value *wn_lite_number(wn_lite_job *job, double number);

/* NULL if it is omitted, as are the values below. */
wn_lite_tensor *wn_lite_input(const wn_lite_job *job, size_t index);

/* Turns the job if an input is turned and its first `count` inputs all can be. */
void wn_lite_follow(wn_lite_job *job, size_t count);

/* Where an axis of the file lies for this job. */
int64_t wn_lite_axis(const wn_lite_job *job, int64_t axis);

/* An input's real numbers, and its elements as they are stored. */
wn_value *wn_lite_real(wn_lite_job *job, size_t index);
wn_value *wn_lite_stored(wn_lite_job *job, size_t index);

/* An input's real numbers with the file's axes in the order `perm`. */
wn_value *wn_lite_weights(wn_lite_job *job, size_t index, wn_shape perm);

/* The real numbers of a layer's bias, whose weights are its input `weights`. */
wn_value *wn_lite_bias(wn_lite_job *job, size_t index, size_t data, size_t weights);

/* An input as int64 and in the file's order, such as a shape or indices. */
wn_value *wn_lite_indices(wn_lite_job *job, size_t index);

/* A short list that the file must hold as a constant. */
typedef struct {
    int64_t items[2 * WAVENN_MAX_RANK];
    size_t count;
} wn_lite_list;
wn_status wn_lite_list_at(const wn_lite_job *job, size_t index, wn_lite_list *out_list);

/* The fused activation that the options have at `slot`. */
wn_status wn_lite_activate(wn_lite_job *job, int slot, wn_value **inout_real);

/* `real` as the first output would hold it, for a result that has yet to be moved. */
wn_value *wn_lite_rounded(wn_lite_job *job, wn_value *real);

/* Defines an output by its real numbers, or by its stored elements. */
void wn_lite_give(wn_lite_job *job, size_t index, wn_value *real);
void wn_lite_give_stored(wn_lite_job *job, size_t index, wn_value *stored);

/* Gives the first output, after the activation. */
wn_status wn_lite_finish(wn_lite_job *job, int activation_slot, wn_value *real);

/* Gives the result of a convolution with no stride, dilation or padding as if it had these. The
 * pads are the top, left, bottom and right. */
bool wn_lite_can_dilate(const wn_lite_job *conv);
wn_status wn_lite_dilate(wn_lite_job *conv, const int64_t *dilations, const int64_t *pads);

/* The real numbers of a constant as float32, in the store's arena; NULL without memory. */
float *wn_lite_floats(wn_lite_job *job, const wn_lite_tensor *tensor);

#endif
