/* Which stages an operator is, and which neighbours make one. */
#include "cpu/lower/stages.h"

#include <math.h>
#include <string.h>

/* An operator of one input. A parameter that is NaN takes its default. */
static wn_stages of_function(wn_op op, float alpha, float beta) {
    switch (op) {
    case WN_OP_Relu: return WN_STAGES({WN_STAGE_CLAMP, 0, INFINITY});
    case WN_OP_LeakyRelu: return WN_STAGES({WN_STAGE_LEAKY, isnan(alpha) ? 0.01f : alpha});
    case WN_OP_Sigmoid: return WN_STAGES({WN_STAGE_SIGMOID});
    case WN_OP_Tanh: return WN_STAGES({WN_STAGE_TANH, 1, 1});
    case WN_OP_HardSigmoid:
        return WN_STAGES(
            {WN_STAGE_HARD_SIGMOID, isnan(alpha) ? 0.2f : alpha, isnan(beta) ? 0.5f : beta});
    case WN_OP_HardSwish: return WN_STAGES({WN_STAGE_HARD_GATE, 1.f / 6, 0.5f, 0, 1});
    case WN_OP_Elu: return WN_STAGES({WN_STAGE_ELU, isnan(alpha) ? 1 : alpha});
    case WN_OP_Swish: return WN_STAGES({WN_STAGE_SWISH, isnan(alpha) ? 1 : alpha});
    case WN_OP_ThresholdedRelu: return WN_STAGES({WN_STAGE_THRESHOLD, isnan(alpha) ? 1 : alpha});
    case WN_OP_Softplus: return WN_STAGES({WN_STAGE_SOFTPLUS});
    case WN_OP_Softsign: return WN_STAGES({WN_STAGE_SOFTSIGN});
    case WN_OP_Erf: return WN_STAGES({WN_STAGE_ERF});
    case WN_OP_Exp: return WN_STAGES({WN_STAGE_EXP});
    case WN_OP_Log: return WN_STAGES({WN_STAGE_LOG});
    case WN_OP_Sqrt: return WN_STAGES({WN_STAGE_SQRT});
    case WN_OP_Abs: return WN_STAGES({WN_STAGE_ABS});
    case WN_OP_Neg: return WN_STAGES(WN_TIMES(-1));
    default: return (wn_stages){0};
    }
}

/* `first` says that the number is the first operand. */
static wn_stages with_number(wn_op op, float number, bool first) {
    switch (op) {
    case WN_OP_Add: return WN_STAGES({WN_STAGE_AFFINE, 1, number});
    case WN_OP_Sub: return WN_STAGES({WN_STAGE_AFFINE, first ? -1 : 1, first ? number : -number});
    case WN_OP_Mul: return WN_STAGES(WN_TIMES(number));
    case WN_OP_Min: return WN_STAGES({WN_STAGE_CLAMP, -INFINITY, number});
    case WN_OP_Max: return WN_STAGES({WN_STAGE_CLAMP, number, INFINITY});
    default: break;
    }
    if (!first && op == WN_OP_Div)
        return WN_STAGES({WN_STAGE_DIVIDE, number});
    if (!first && op == WN_OP_PRelu)
        return WN_STAGES({WN_STAGE_LEAKY, number});
    if (!first && op == WN_OP_Pow && number == 2)
        return WN_STAGES({WN_STAGE_SQUARE});
    return (wn_stages){0};
}

static wn_stages clip(const wn_node *node) {
    wn_cpu_stage stage = {WN_STAGE_CLAMP, -INFINITY, INFINITY};
    const wn_value *low = wn_node_input(node, 1), *high = wn_node_input(node, 2);
    if ((low && !wn_is_scalar(low, &stage.a)) || (high && !wn_is_scalar(high, &stage.b)) ||
        !(stage.a <= stage.b))
        return (wn_stages){0};
    return WN_STAGES(stage);
}

wn_stages wn_stages_of_node(const wn_node *node, wn_value **out_input) {
    *out_input = node->inputs[0];
    if (node->op == WN_OP_Clip)
        return clip(node);
    if (node->op == WN_OP_Gelu)
        return wn_cpu_text_is(node, "approximate", "none", "tanh")
                   ? WN_STAGES({WN_STAGE_GELU_TANH, 1.59576912f, 0.0713548163f, 1})
                   : WN_STAGES({WN_STAGE_ERF_GATE, (float)M_SQRT1_2, 0.5f, 0.5f});
    if (node->input_count == 1)
        return of_function(node->op, wn_node_float(node, "alpha", NAN),
                           wn_node_float(node, "beta", NAN));
    if (node->op == WN_OP_Mul && node->inputs[0] == node->inputs[1])
        return WN_STAGES({WN_STAGE_SQUARE});
    float number = 0;
    for (size_t i = 2; node->input_count == 2 && i-- > 0;)
        if (wn_is_scalar(node->inputs[i], &number) && !isnan(number)) {
            *out_input = node->inputs[1 - i];
            return with_number(node->op, number, i == 0);
        }
    return (wn_stages){0};
}

static float next_parameter(const wn_node *node, const char *name, size_t *next) {
    const wn_attr *list = wn_node_attr(node, name, WN_ATTR_FLOATS);
    return list && *next < list->count ? list->floats[(*next)++] : NAN;
}

void wn_cpu_cell_activations(const wn_node *node, size_t direction, wn_cpu_cell *cell) {
    const wn_attr *names = wn_node_attr(node, "activations", WN_ATTR_TEXTS);
    size_t each = node->op == WN_OP_LSTM ? 3 : node->op == WN_OP_GRU ? 2 : 1;
    size_t next_alpha = 0, next_beta = 0;
    for (size_t i = 0; i < (direction + 1) * each; i++) {
        wn_op op = wn_op_find(names->texts[i]);
        bool foreign = op == WN_OP_COUNT; /* Affine or ScaledTanh */
        float alpha = NAN, beta = NAN;
        if (foreign || wn_op_attribute(op, "alpha"))
            alpha = next_parameter(node, "activation_alpha", &next_alpha);
        if (foreign || wn_op_attribute(op, "beta"))
            beta = next_parameter(node, "activation_beta", &next_beta);
        bool affine = strcmp(names->texts[i], "Affine") == 0;
        cell->activations[i % each] =
            foreign ? (wn_cpu_stage){affine ? WN_STAGE_AFFINE : WN_STAGE_TANH,
                                     isnan(alpha) ? 1 : alpha, isnan(beta) ? (float)!affine : beta}
                    : of_function(op, alpha, beta).items[0];
    }
}

static bool is_grid(wn_cpu_stage stage) {
    return stage.kind == WN_STAGE_GRID || stage.kind == WN_STAGE_LOOSE_GRID;
}

static float within(float x, float low, float high) {
    return fminf(fmaxf(x, low), high);
}

bool wn_stage_factor(wn_cpu_stage stage, float *out_factor) {
    *out_factor = stage.kind == WN_STAGE_DIVIDE ? 1 / stage.a : stage.a;
    return (stage.kind == WN_STAGE_DIVIDE || (stage.kind == WN_STAGE_AFFINE && stage.b == 0)) &&
           isnormal(*out_factor);
}

/* Makes `first` do the work of both, if it can. */
static bool merge(wn_cpu_stage *first, wn_cpu_stage second) {
    float factor = 0;
    bool scales = wn_stage_factor(second, &factor);
    if (first->kind == WN_STAGE_CLAMP && second.kind == WN_STAGE_CLAMP) {
        *first = (wn_cpu_stage){WN_STAGE_CLAMP, within(first->a, second.a, second.b),
                                within(first->b, second.a, second.b)};
    } else if (first->kind == WN_STAGE_CLAMP && is_grid(second)) {
        *first = (wn_cpu_stage){second.kind, second.a,
                                within(rintf(first->a / second.a), second.b, second.c),
                                within(rintf(first->b / second.a), second.b, second.c)};
    } else if (is_grid(*first) && is_grid(second) && first->a == second.a) {
        first->b = within(first->b, second.b, second.c);
        first->c = within(first->c, second.b, second.c);
    } else if (first->kind == WN_STAGE_AFFINE && first->b == 0 && second.kind == WN_STAGE_AFFINE &&
               second.a == 1) {
        first->b = second.b;
    } else if (first->kind == WN_STAGE_HARD_GATE && scales && factor > 0) {
        *first = (wn_cpu_stage){first->kind, first->a * factor, first->b * factor,
                                first->c * factor, first->d * factor};
    } else if (first->kind == WN_STAGE_ERF_GATE && scales) {
        *first = (wn_cpu_stage){first->kind, first->a, first->b * factor, first->c * factor};
    } else if (first->kind == WN_STAGE_GELU_TANH && scales) {
        first->c *= factor;
    } else {
        return false;
    }
    return true;
}

bool wn_stages_append(wn_stages *stages, const wn_stages *more) {
    wn_stages both = *stages;
    for (size_t i = 0; i < more->count; i++) {
        wn_cpu_stage stage = more->items[i];
        while (both.count && merge(&both.items[both.count - 1], stage))
            stage = both.items[--both.count];
        if (both.count == WN_MAX_STAGES)
            return false;
        both.items[both.count++] = stage;
    }
    *stages = both;
    return true;
}

wn_stages wn_stages_of_gate(const wn_stages *gate) {
    const wn_cpu_stage *stage = gate->items, *end = stage + gate->count;
    float factor = 1;
    wn_stages result = {0};
    if (gate->count > 1 && stage->kind == WN_STAGE_AFFINE && stage[1].kind == WN_STAGE_CLAMP) {
        result = WN_STAGES({WN_STAGE_HARD_GATE, stage->a, stage->b, stage[1].a, stage[1].b});
        stage += 2;
    } else if (gate->count) {
        if (gate->count > 1 && wn_stage_factor(*stage, &factor))
            stage++;
        else
            factor = 1;
        if (stage->kind == WN_STAGE_SIGMOID)
            result = WN_STAGES({WN_STAGE_SWISH, factor});
        else if (stage->kind == WN_STAGE_HARD_SIGMOID)
            result = WN_STAGES({WN_STAGE_HARD_GATE, stage->a * factor, stage->b, 0, 1});
        else if (stage->kind == WN_STAGE_ERF && stage + 1 < end && stage[1].kind == WN_STAGE_AFFINE)
            result = (stage++, WN_STAGES({WN_STAGE_ERF_GATE, factor, stage->a, stage->b}));
        stage++;
    }
    for (; result.count && stage < end; stage++)
        if (!wn_stage_factor(*stage, &factor) || !wn_stages_append(&result, &WN_STAGES(*stage)))
            return (wn_stages){0};
    return result;
}
