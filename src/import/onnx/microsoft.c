/* The com.microsoft operators that ONNX Runtime's optimiser and quantiser leave in a model, taken
 * apart into standard ones. Our own passes fuse them again. */
#include <string.h>

#include "import/onnx/translate.h"

enum { ONNX_FLOAT = 1 }; /* in TensorProto.DataType */

static wn_value *operand(const wn_translation *self, size_t index) {
    return wn_node_input(self->stated, index);
}

static wn_status finish(wn_translation *self, wn_value *result) {
    self->stated->outputs[0] = result;
    return WN_OK;
}

static wn_value *scaled(wn_translation *self, wn_value *value, float factor) {
    if (factor == 1)
        return value;
    return WN_STEP(self, WN_OP_Mul, WN_IN(value, wn_translate_number(self, factor, value)));
}

typedef struct {
    const char *name;
    float first, second;
} activation;

static activation take_activation(wn_node *stated) {
    activation taken = {wn_node_text(stated, "activation", ""),
                        wn_node_float(stated, "activation_alpha", 0),
                        wn_node_float(stated, "activation_beta", 0)};
    const wn_attr *listed = wn_node_attr(stated, "activation_params", WN_ATTR_FLOATS);
    if (listed && listed->count > 0)
        taken.first = listed->floats[0];
    if (listed && listed->count > 1)
        taken.second = listed->floats[1];
    wn_node_unset(stated, "activation");
    wn_node_unset(stated, "activation_alpha");
    wn_node_unset(stated, "activation_beta");
    wn_node_unset(stated, "activation_params");
    return taken;
}

static wn_status activate(wn_translation *self, activation kind, wn_value *value) {
    if (!kind.name[0])
        return finish(self, value);
    wn_op op = wn_op_find(kind.name);
    wn_attr alpha = WN_FLOAT("alpha", kind.first), beta = WN_FLOAT("beta", kind.second);
    switch (op) {
    case WN_OP_Relu:
    case WN_OP_Sigmoid:
    case WN_OP_Tanh:
    case WN_OP_HardSwish: return finish(self, WN_STEP(self, op, WN_IN(value)));
    case WN_OP_LeakyRelu: return finish(self, WN_STEP(self, op, WN_IN(value), alpha));
    case WN_OP_HardSigmoid: return finish(self, WN_STEP(self, op, WN_IN(value), alpha, beta));
    case WN_OP_Clip: {
        wn_value *low = wn_translate_number(self, kind.first, value);
        wn_value *high = wn_translate_number(self, kind.second, value);
        return finish(self, WN_STEP(self, op, WN_IN(value, low, high)));
    }
    default: return wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks its activation '%s'", kind.name);
    }
}

static wn_status fused_product(wn_translation *self, wn_op op) {
    activation kind = take_activation(self->stated);
    wn_value *residual = operand(self, 3);
    self->stated->input_count = WN_MIN(self->stated->input_count, 3);
    WN_TRY(wn_translate_as(self, op));
    wn_value *sum = self->stated->outputs[0];
    return activate(self, kind, residual ? WN_STEP(self, WN_OP_Add, WN_IN(sum, residual)) : sum);
}

static wn_status fused_matmul(wn_translation *self, wn_op op) {
    const wn_node *stated = self->stated;
    if (wn_node_int(stated, "transBatchA", 0) || wn_node_int(stated, "transBatchB", 0))
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn does not take transBatchA or transBatchB");
    wn_value *factors[] = {operand(self, 0), operand(self, 1)};
    for (size_t i = 0; i < 2; i++)
        if (wn_node_int(stated, i ? "transB" : "transA", 0))
            factors[i] =
                WN_STEP(self, WN_OP_Einsum, WN_IN(factors[i]), WN_TEXT("equation", "...ij->...ji"));
    wn_value *product = WN_STEP(self, op, WN_IN(factors[0], factors[1]));
    return finish(self, scaled(self, product, wn_node_float(stated, "alpha", 1)));
}

static wn_status gelu(wn_translation *self, wn_op op) {
    wn_value *value = operand(self, 0), *bias = operand(self, 1);
    if (bias)
        value = WN_STEP(self, WN_OP_Add, WN_IN(value, bias));
    const char *approximate = strcmp(self->op, "FastGelu") == 0 ? "tanh" : "none";
    return finish(self, WN_STEP(self, op, WN_IN(value), WN_TEXT("approximate", approximate)));
}

static wn_status quick_gelu(wn_translation *self, wn_op op) {
    wn_attr alpha = WN_FLOAT("alpha", wn_node_float(self->stated, "alpha", 1.702f));
    return finish(self, WN_STEP(self, op, WN_IN(operand(self, 0)), alpha));
}

/* A quantised operand is three inputs: the integers, their scale and their zero point. */
static wn_value *real_operand(wn_translation *self, size_t first, int64_t axis) {
    return WN_STEP(self, WN_OP_DequantizeLinear,
                   WN_IN(operand(self, first), operand(self, first + 1), operand(self, first + 2)),
                   WN_INTS("axis", axis));
}

/* Applies the standard operator to `reals`, then the scale at that input and its zero point. */
static wn_status requantise(wn_translation *self, wn_op op, wn_operands reals, size_t scale_at,
                            wn_value *integers) {
    wn_node *stated = self->stated;
    wn_value *scale = operand(self, scale_at), *zero_point = operand(self, scale_at + 1);
    if (wn_node_int(stated, "channels_last", 0))
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn does not take channels_last");
    wn_node_unset(stated, "channels_last");
    stated->input_count = 0;
    for (size_t i = reals.count; i-- > 0;)
        wn_node_set_input(self->graph, stated, i, reals.items[i]);
    if (op == WN_OP_Softmax) {
        self->op = "Softmax";
        self->opset = wn_node_int(stated, "opset", 13);
        wn_node_unset(stated, "opset");
        WN_TRY(wn_translate_standard(self));
    } else {
        WN_TRY(wn_translate_as(self, op));
    }
    if (!scale && op == WN_OP_Gemm)
        return WN_OK;
    if (!zero_point)
        zero_point = wn_translate_number(self, 0, integers);
    return finish(
        self, WN_STEP(self, WN_OP_QuantizeLinear, WN_IN(stated->outputs[0], scale, zero_point)));
}

static wn_status quantised_unary(wn_translation *self, wn_op op) {
    return requantise(self, op, WN_IN(real_operand(self, 0, 1)), 3, operand(self, 0));
}

static wn_status quantised_binary(wn_translation *self, wn_op op) {
    wn_value *left = real_operand(self, 0, 1), *right = real_operand(self, 3, 1);
    return requantise(self, op, WN_IN(left, right), 6, operand(self, 0));
}

static wn_status quantised_concat(wn_translation *self, wn_op op) {
    size_t count = self->stated->input_count / 3;
    wn_value **reals;
    WN_NEW(&self->graph->arena, reals, count);
    for (size_t i = 0; i < count; i++)
        reals[i] = real_operand(self, 2 + 3 * i, 1);
    return requantise(self, op, (wn_operands){reals, count}, 0, operand(self, 2));
}

/* Its bias is in units of the product of both scales and alpha. */
static wn_status quantised_gemm(wn_translation *self, wn_op op) {
    wn_value *left = real_operand(self, 0, 1), *bias = operand(self, 6);
    wn_value *right = real_operand(self, 3, wn_node_int(self->stated, "transB", 0) ? 0 : 1);
    if (bias) {
        wn_value *unit = WN_STEP(self, WN_OP_Mul, WN_IN(operand(self, 1), operand(self, 4)));
        unit = scaled(self, unit, wn_node_float(self->stated, "alpha", 1));
        bias = WN_STEP(self, WN_OP_DequantizeLinear, WN_IN(bias, unit), WN_INTS("axis", -1));
    }
    return requantise(self, op, WN_IN(left, right, bias), 7, operand(self, 0));
}

static wn_value *as_float(wn_translation *self, wn_value *integers, wn_value *model) {
    return WN_STEP(self, WN_OP_CastLike, WN_IN(integers, model));
}

/* The integers, their scale and their zero point. */
typedef struct {
    wn_value *integers, *scale, *zero;
} quantised;

static quantised rounded_dynamically(wn_translation *self, wn_value *real) {
    wn_node *node = wn_graph_node(self->graph, WN_OP_DynamicQuantizeLinear, &real, 1, 3);
    return node ? (quantised){node->outputs[0], node->outputs[1], node->outputs[2]}
                : (quantised){0};
}

static wn_status scale_product(wn_translation *self, wn_op op, quantised a, quantised b,
                               wn_value *bias) {
    wn_value *sums = WN_STEP(self, op, WN_IN(a.integers, b.integers, a.zero, b.zero));
    wn_value *unit = WN_STEP(self, WN_OP_Mul, WN_IN(a.scale, b.scale));
    wn_value *y = WN_STEP(self, WN_OP_Cast, WN_IN(sums), WN_INTS("to", ONNX_FLOAT));
    y = WN_STEP(self, WN_OP_Mul, WN_IN(y, unit));
    return finish(self, bias ? WN_STEP(self, WN_OP_Add, WN_IN(y, bias)) : y);
}

static wn_status dynamic_matmul(wn_translation *self, wn_op op) {
    quantised b = {operand(self, 1), operand(self, 2), operand(self, 3)};
    return scale_product(self, op, rounded_dynamically(self, operand(self, 0)), b,
                         operand(self, 4));
}

static wn_status integer_matmul(wn_translation *self, wn_op op) {
    quantised a = {operand(self, 0), operand(self, 2), operand(self, 4)};
    quantised b = {operand(self, 1), operand(self, 3), operand(self, 5)};
    return scale_product(self, op, a, b, operand(self, 6));
}

/* They come as [directions, inputs, gates], with a scale for each direction, or each gate of it. */
static wn_value *recurrent_weights(wn_translation *self, size_t place, size_t scale_at) {
    wn_value *column = wn_graph_ints(self->graph, (int64_t[]){0, -1, 1}, 3);
    wn_value *scale = WN_STEP(self, WN_OP_Reshape, WN_IN(operand(self, scale_at), column));
    wn_value *zero = WN_STEP(self, WN_OP_Reshape, WN_IN(operand(self, scale_at + 1), column));
    wn_value *steps =
        WN_STEP(self, WN_OP_Transpose, WN_IN(operand(self, place)), WN_INTS("perm", 0, 2, 1));
    steps = as_float(self, steps, scale);
    steps = WN_STEP(self, WN_OP_Sub, WN_IN(steps, as_float(self, zero, scale)));
    return WN_STEP(self, WN_OP_Mul, WN_IN(steps, scale));
}

/* ONNX Runtime also rounds the hidden state at each step, which no standard operator can say. */
static wn_status dynamic_lstm(wn_translation *self, wn_op op) {
    enum { W = 1, R, W_SCALE = 8, R_SCALE = 10 };
    quantised x = rounded_dynamically(self, operand(self, 0));
    wn_value *real = WN_STEP(self, WN_OP_DequantizeLinear, WN_IN(x.integers, x.scale, x.zero));
    wn_node_set_input(self->graph, self->stated, 0, real);
    wn_node_set_input(self->graph, self->stated, W, recurrent_weights(self, W, W_SCALE));
    wn_node_set_input(self->graph, self->stated, R, recurrent_weights(self, R, R_SCALE));
    self->stated->input_count = WN_MIN(self->stated->input_count, W_SCALE);
    return wn_translate_as(self, op);
}

static const struct {
    const char *name;
    wn_status (*translate)(wn_translation *self, wn_op op);
    wn_op op;
} operators[] = {
    {"FusedConv", fused_product, WN_OP_Conv},
    {"FusedGemm", fused_product, WN_OP_Gemm},
    {"FusedMatMul", fused_matmul, WN_OP_MatMul},
    {"Gelu", gelu, WN_OP_Gelu},
    {"BiasGelu", gelu, WN_OP_Gelu},
    {"FastGelu", gelu, WN_OP_Gelu},
    {"QuickGelu", quick_gelu, WN_OP_Swish},
    {"QuantizeLinear", wn_translate_as, WN_OP_QuantizeLinear},
    {"DequantizeLinear", wn_translate_as, WN_OP_DequantizeLinear},
    {"QLinearAdd", quantised_binary, WN_OP_Add},
    {"QLinearMul", quantised_binary, WN_OP_Mul},
    {"QLinearSigmoid", quantised_unary, WN_OP_Sigmoid},
    {"QLinearLeakyRelu", quantised_unary, WN_OP_LeakyRelu},
    {"QLinearSoftmax", quantised_unary, WN_OP_Softmax},
    {"QLinearAveragePool", quantised_unary, WN_OP_AveragePool},
    {"QLinearGlobalAveragePool", quantised_unary, WN_OP_GlobalAveragePool},
    {"QLinearConcat", quantised_concat, WN_OP_Concat},
    {"QGemm", quantised_gemm, WN_OP_Gemm},
    {"DynamicQuantizeMatMul", dynamic_matmul, WN_OP_MatMulInteger},
    {"MatMulIntegerToFloat", integer_matmul, WN_OP_MatMulInteger},
    {"DynamicQuantizeLSTM", dynamic_lstm, WN_OP_LSTM},
};

wn_status wn_translate_microsoft(wn_translation *self) {
    for (size_t i = 0; i < WN_COUNT(operators); i++)
        if (strcmp(self->op, operators[i].name) == 0)
            return operators[i].translate(self, operators[i].op);
    return wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks this operator");
}
