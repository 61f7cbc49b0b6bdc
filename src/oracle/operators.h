/* What the oracle's operator families share. */
#ifndef WN_ORACLE_OPERATORS_H
#define WN_ORACLE_OPERATORS_H

#include <string.h>

#include "oracle/array.h"

/* One evaluation. The inputs are private copies, which an operator may change. The outputs start
 * out zero. Both lists can be read a little past their ends, where they hold NULL. */
typedef struct {
    const wn_node *node;
    wn_array **inputs, **outputs;
    wn_arena *scratch;
} wn_evaluation;

wn_status wn_oracle_unary(const wn_evaluation *call);
wn_status wn_oracle_cast(const wn_evaluation *call);
wn_status wn_oracle_broadcast(const wn_evaluation *call);
wn_status wn_oracle_clip(const wn_evaluation *call);
wn_status wn_oracle_lookup(const wn_evaluation *call);
wn_status wn_oracle_reduction(const wn_evaluation *call);
wn_status wn_oracle_shape(const wn_evaluation *call);
wn_status wn_oracle_indexing(const wn_evaluation *call);
wn_status wn_oracle_conv(const wn_evaluation *call);
wn_status wn_oracle_conv_transpose(const wn_evaluation *call);
wn_status wn_oracle_pool(const wn_evaluation *call);
wn_status wn_oracle_resize(const wn_evaluation *call);
wn_status wn_oracle_matmul(const wn_evaluation *call);
wn_status wn_oracle_gemm(const wn_evaluation *call);
wn_status wn_oracle_einsum(const wn_evaluation *call);
wn_status wn_oracle_softmax(const wn_evaluation *call);
wn_status wn_oracle_normalisation(const wn_evaluation *call);
wn_status wn_oracle_recurrent(const wn_evaluation *call);
wn_status wn_oracle_quantised(const wn_evaluation *call);

/* For an operator that reached a family which does not have it. */
wn_status wn_oracle_unknown(void);

static inline int wn_axis_of(const wn_evaluation *call) {
    return (int)wn_node_int(call->node, "axis", 0);
}

static inline bool wn_text_is(const wn_evaluation *call, const char *attribute,
                              const char *fallback, const char *text) {
    return strcmp(wn_node_text(call->node, attribute, fallback), text) == 0;
}

/* Activations of recurrent layers that are no operators. */
enum { WN_AFFINE = WN_OP_COUNT, WN_SCALED_TANH };

/* A function of one real number, with the attributes of its node. */
typedef struct {
    unsigned op; /* a wn_op, or one of the above */
    double alpha, beta;
} wn_function;

/* With the defaults of ONNX. */
wn_function wn_function_of(unsigned op);
double wn_function_apply(const wn_function *function, double x);

/* Sums of products of quantised operands are taken in whole steps, where they are exact, and are
 * scaled afterwards. */
typedef struct {
    double input_scale, result_scale; /* the latter is 0 unless the result has one scale */
    wn_quant weights;                 /* with no scales where the operands stayed real */
} wn_product_scale;

/* Turns the cells of both operands into steps, if `input` has one scale and `weights` have one, or
 * one for each index of `axis`. */
wn_product_scale wn_product_in_steps(wn_array *input, wn_array *weights, int axis,
                                     const wn_array *result);

/* y += a * b, for real matrices whose rows lie `*_stride` apart. Those of `a` are dense. */
void wn_product_add(wn_cell *y, size_t y_stride, const wn_cell *a, const wn_cell *b,
                    size_t b_stride, size_t rows, size_t depth, size_t columns);

/* What a sum of products is multiplied by to give steps of its result. It is rounded to float32, as
 * NPUs and other runtimes have it, so that a sum near a tie falls the same way everywhere. */
static inline double wn_multiplier(double input_scale, double weights_scale, double result_scale) {
    return (float)(input_scale * weights_scale / result_scale);
}

/* How a sum of products gets its bias and its real value. */
typedef struct {
    double steps, step, offset;
} wn_product_finish;

/* For an index of the weights' axis, and an element of `bias`, which may be NULL. An integer bias
 * counts in the sum's steps. */
wn_product_finish wn_product_finish_of(const wn_product_scale *scale, size_t channel,
                                       const wn_array *bias, size_t bias_index);

static inline double wn_product_real(wn_product_finish finish, double sum) {
    return (sum + finish.steps) * finish.step + finish.offset;
}

#endif
