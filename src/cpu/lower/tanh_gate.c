/* Finds x (1 + tanh(a x + b x^3)) times any numbers, which is the tanh form of GELU. Each library
 * spells the cubic in its own way, so that is worked out and not matched. */
#include <math.h>

#include "cpu/lower/stages.h"

enum { TERMS = 4 };

/* The constant term comes first. It is NaN if the function is no cubic. */
typedef struct {
    float terms[TERMS];
} cubic;

static cubic multiply_cubics(cubic a, cubic b) {
    cubic product = {0};
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++)
            if (i + j < TERMS)
                product.terms[i + j] += a.terms[i] * b.terms[j];
            else if (a.terms[i] != 0 && b.terms[j] != 0)
                return (cubic){{NAN}};
    return product;
}

static cubic after_stages(cubic x, const wn_cpu_stage *stages, size_t count) {
    for (const wn_cpu_stage *stage = stages; stage < stages + count; stage++) {
        float factor = stage->a;
        if (stage->kind == WN_STAGE_SQUARE)
            x = multiply_cubics(x, x);
        else if (stage->kind == WN_STAGE_AFFINE || wn_stage_factor(*stage, &factor))
            x = multiply_cubics(x, (cubic){{factor}});
        else
            return (cubic){{NAN}};
        x.terms[0] += stage->kind == WN_STAGE_AFFINE ? stage->b : 0;
    }
    return x;
}

/* `value` as a function of `x`, which is at most `depth` nodes before it. */
static cubic cubic_of(const wn_value *value, const wn_value *x, int depth) {
    const wn_node *node = value->producer;
    float power = 0;
    if (value == x)
        return (cubic){{0, 1}};
    if (!node || !depth || !wn_shape_equal(&value->shape, &x->shape))
        return (cubic){{NAN}};
    cubic a = cubic_of(node->inputs[0], x, depth - 1);
    if (node->op == WN_OP_Identity) {
        wn_stages stages = wn_cpu_stages(node);
        return after_stages(a, stages.items, stages.count);
    }
    if (node->op == WN_OP_Pow && wn_is_scalar(node->inputs[1], &power) && power == 3)
        return multiply_cubics(a, multiply_cubics(a, a));
    if (node->op != WN_OP_Mul && node->op != WN_OP_Add)
        return (cubic){{NAN}};
    cubic b = cubic_of(node->inputs[1], x, depth - 1);
    for (int i = 0; node->op == WN_OP_Add && i < TERMS; i++)
        a.terms[i] += b.terms[i];
    return node->op == WN_OP_Add ? a : multiply_cubics(a, b);
}

/* `scaled` is x times a number. 1 + tanh(u) is 2 sigmoid(2 u). */
static wn_value *gate_of(wn_graph *graph, const wn_value *scaled, wn_value *x,
                         const wn_value *opening) {
    enum { DEEPEST = 6 };
    wn_stages stages = wn_cpu_stages(opening->producer);
    size_t at = 0;
    while (at < stages.count && stages.items[at].kind != WN_STAGE_TANH)
        at++;
    if (at == stages.count)
        return NULL;
    const wn_cpu_stage *curve = &stages.items[at];
    cubic inner =
        after_stages(cubic_of(opening->producer->inputs[0], x, DEEPEST), stages.items, at);
    cubic outer = after_stages((cubic){{0, curve->a}}, curve + 1, stages.count - at - 1);
    cubic left = cubic_of(scaled, x, 1);
    const float *in = inner.terms, *out = outer.terms, *own = left.terms;
    if (in[0] != 0 || in[2] != 0 || out[0] != out[1] || out[2] != 0 || out[3] != 0 || own[0] != 0 ||
        own[2] != 0 || own[3] != 0)
        return NULL;
    return wn_cpu_emit_stages(graph, x,
                              &WN_STAGES({WN_STAGE_GELU_TANH, 2 * curve->b * in[1],
                                          2 * curve->b * in[3], 2 * out[0] * own[1]}));
}

wn_value *wn_cpu_find_tanh_gate(wn_graph *graph, wn_value *x, const wn_value *opening) {
    if (!wn_made_by(opening, WN_OP_Identity))
        return NULL;
    wn_value *found = gate_of(graph, x, x, opening);
    if (!found && wn_made_by(x, WN_OP_Identity))
        found = gate_of(graph, x, x->producer->inputs[0], opening);
    return found;
}
