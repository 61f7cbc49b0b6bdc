/* Functions of one element, activations among them. */
#include <math.h>

#include "oracle/operators.h"

wn_function wn_function_of(unsigned op) {
    switch (op) {
    case WN_OP_LeakyRelu: return (wn_function){op, 0.01f};
    case WN_OP_HardSigmoid: return (wn_function){op, 0.2f, 0.5};
    case WN_OP_Selu: return (wn_function){op, 1.67326319217681884765625, 1.05070102214813232421875};
    case WN_SCALED_TANH: return (wn_function){op, 1, 1};
    default: return (wn_function){op, 1};
    }
}

/* Operators that name their attributes otherwise keep them in alpha and beta too. */
static wn_function function_of_node(const wn_evaluation *call) {
    const wn_node *node = call->node;
    wn_function f = wn_function_of(node->op);
    f.alpha = wn_node_float(node, "alpha", (float)f.alpha);
    f.beta = wn_node_float(node, node->op == WN_OP_Selu ? "gamma" : "beta", (float)f.beta);
    if (node->op == WN_OP_Shrink) {
        f.alpha = wn_node_float(node, "lambd", 0.5f);
        f.beta = wn_node_float(node, "bias", 0);
    } else if (node->op == WN_OP_IsInf) {
        f.alpha = (double)wn_node_int(node, "detect_positive", 1);
        f.beta = (double)wn_node_int(node, "detect_negative", 1);
    } else if (node->op == WN_OP_Gelu) {
        f.beta = wn_text_is(call, "approximate", "none", "tanh");
    }
    return f;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double softplus(double x) {
    return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x));
}

static double unit_clamp(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static double gelu(double x, bool by_tanh) {
    if (by_tanh)
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    return x * erfc(-x / M_SQRT2) / 2;
}

double wn_function_apply(const wn_function *function, double x) {
    double alpha = function->alpha, beta = function->beta;
    switch (function->op) {
    case WN_OP_Abs: return fabs(x);
    case WN_OP_Neg: return -x;
    case WN_OP_Sign: return x > 0 ? 1 : x < 0 ? -1 : x;
    case WN_OP_Floor: return floor(x);
    case WN_OP_Ceil: return ceil(x);
    case WN_OP_Round: return rint(x);
    case WN_OP_Reciprocal: return 1 / x;
    case WN_OP_Sqrt: return sqrt(x);
    case WN_OP_Exp: return exp(x);
    case WN_OP_Log: return log(x);
    case WN_OP_Expm1: return expm1(x);
    case WN_OP_Log1p: return log1p(x);
    case WN_OP_Erf: return erf(x);
    case WN_OP_Sin: return sin(x);
    case WN_OP_Cos: return cos(x);
    case WN_OP_Tan: return tan(x);
    case WN_OP_Asin: return asin(x);
    case WN_OP_Acos: return acos(x);
    case WN_OP_Atan: return atan(x);
    case WN_OP_Sinh: return sinh(x);
    case WN_OP_Cosh: return cosh(x);
    case WN_OP_Asinh: return asinh(x);
    case WN_OP_Acosh: return acosh(x);
    case WN_OP_Atanh: return atanh(x);
    case WN_OP_IsNaN: return isnan(x) != 0;
    case WN_OP_IsInf: return isinf(x) && (x > 0 ? alpha : beta) != 0;
    case WN_OP_Not: return x == 0;
    case WN_OP_Relu: return x < 0 ? 0 : x;
    case WN_OP_LeakyRelu: return x < 0 ? alpha * x : x;
    case WN_OP_Sigmoid: return sigmoid(x);
    case WN_OP_Tanh: return tanh(x);
    case WN_OP_HardSigmoid: return unit_clamp(alpha * x + beta);
    case WN_OP_HardSwish: return x * unit_clamp(x / 6 + 0.5);
    case WN_OP_Elu: return x < 0 ? alpha * expm1(x) : x;
    case WN_OP_Selu: return beta * (x > 0 ? x : alpha * expm1(x));
    case WN_OP_Celu: return x < 0 ? alpha * expm1(x / alpha) : x;
    case WN_OP_Gelu: return gelu(x, beta != 0);
    case WN_OP_Mish: return x * tanh(softplus(x));
    case WN_OP_Swish: return x * sigmoid(alpha * x);
    case WN_OP_Softplus: return softplus(x);
    case WN_OP_Softsign: return x / (1 + fabs(x));
    case WN_OP_ThresholdedRelu: return x > alpha ? x : 0;
    case WN_OP_Shrink: return x < -alpha ? x + beta : x > alpha ? x - beta : 0;
    case WN_AFFINE: return alpha * x + beta;
    case WN_SCALED_TANH: return alpha * tanh(beta * x);
    default: return NAN;
    }
}

/* Answers for the functions whose integer results may not fit a double. */
static bool apply_exactly(wn_op op, const wn_array *array, wn_cell x, wn_cell *out_y) {
    const wn_cell zero = {0};
    switch (op) {
    case WN_OP_Abs: *out_y = wn_cell_less(array, x, zero) ? wn_cell_negate(array, x) : x; break;
    case WN_OP_Neg: *out_y = wn_cell_negate(array, x); break;
    case WN_OP_Relu: *out_y = wn_cell_max(array, x, zero); break;
    case WN_OP_BitwiseNot: out_y->integer = ~x.integer; break;
    default: return false;
    }
    return true;
}

wn_status wn_oracle_unary(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0];
    wn_array *y = call->outputs[0];
    wn_function function = function_of_node(call);
    if (!x->is_integer && !y->is_integer) {
        for (size_t i = 0; i < y->count; i++)
            y->cells[i].real = wn_function_apply(&function, x->cells[i].real);
        return WN_OK;
    }
    for (size_t i = 0; i < y->count; i++)
        if (!x->is_integer || !apply_exactly(call->node->op, x, x->cells[i], &y->cells[i]))
            wn_array_set(y, i, wn_function_apply(&function, wn_array_real(x, i)));
    return WN_OK;
}

/* Float32 is quantised as by ONNX's QuantizeLinear, which divides in that precision. */
wn_status wn_oracle_cast(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0];
    wn_array *y = call->outputs[0];
    double scale = x->type == WAVENN_F32 && y->quant.count == 1 ? y->quant.scales[0] : 0;
    for (size_t i = 0; i < y->count; i++)
        if (scale)
            y->cells[i].real = wn_as_stored(WAVENN_F32, x->cells[i].real / scale) * scale;
        else if (x->is_integer == y->is_integer)
            y->cells[i] = x->cells[i];
        else
            wn_array_set(y, i, wn_array_real(x, i));
    return WN_OK;
}

wn_status wn_oracle_clip(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0], *low = call->inputs[1], *high = call->inputs[2];
    for (size_t i = 0; i < x->count; i++) {
        wn_cell cell = x->cells[i];
        if (low && wn_cell_less(x, cell, low->cells[0]))
            cell = low->cells[0];
        if (high && wn_cell_less(x, high->cells[0], cell))
            cell = high->cells[0];
        call->outputs[0]->cells[i] = cell;
    }
    return WN_OK;
}
