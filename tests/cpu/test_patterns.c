/* Parts of transformers in the spellings of exporters: each is right, and takes few steps. */
#include "cpu/trial.h"

static wn_value *times(trial *t, wn_value *x, float number) {
    wn_value *factor = trial_number(t, number);
    return one_in(t, 2) ? EMIT(Mul, WN_IN(x, factor)) : EMIT(Mul, WN_IN(factor, x));
}

static wn_value *plus(trial *t, wn_value *x, float number) {
    return EMIT(Add, WN_IN(x, trial_number(t, number)));
}

static wn_value *pick_activations(trial *t) {
    double range = one_in(t, 4) ? 1e4 : 6;
    return typed_operand(t, false, WAVENN_F32, WN_SHAPE(pick(t, 2, 3000)), -range, range);
}

/* x (1 + curve) / 2, with the half at any place. */
static wn_value *gate(trial *t, wn_value *x, wn_value *curve, float one) {
    wn_value *opening = plus(t, curve, one);
    switch (pick(t, 0, 2)) {
    case 0: return EMIT(Mul, WN_IN(times(t, x, 0.5f), opening));
    case 1: return EMIT(Mul, WN_IN(times(t, opening, 0.5f), x));
    default: return times(t, EMIT(Mul, WN_IN(x, opening)), 0.5f);
    }
}

static wn_value *cubic(trial *t, wn_value *x) {
    const float root = 0.79788456f, share = 0.044715f;
    if (one_in(t, 3)) {
        wn_value *rest = plus(t, EMIT(Mul, WN_IN(times(t, x, share), x)), 1);
        return EMIT(Mul, WN_IN(times(t, x, root), rest));
    }
    wn_value *cube = one_in(t, 2) ? EMIT(Pow, WN_IN(x, trial_number(t, 3)))
                                  : EMIT(Mul, WN_IN(x, EMIT(Mul, WN_IN(x, x))));
    return times(t, EMIT(Add, WN_IN(x, times(t, cube, share))), root);
}

TRIALS(gelu_by_the_error_function, 40) {
    wn_value *x = pick_activations(t);
    wn_value *scaled = one_in(t, 2) ? EMIT(Div, WN_IN(x, trial_number(t, (float)M_SQRT2)))
                                    : times(t, x, (float)M_SQRT1_2);
    t->most_steps = 1;
    t->tolerance = 1e-6;
    return gate(t, x, EMIT(Erf, WN_IN(scaled)), 1);
}

TRIALS(gelu_by_the_hyperbolic_tangent, 80) {
    wn_value *x = pick_activations(t);
    t->most_steps = 1;
    t->tolerance = 1e-6;
    return gate(t, x, EMIT(Tanh, WN_IN(cubic(t, x))), 1);
}

TRIALS(what_only_resembles_gelu_is_right_too, 60) {
    wn_value *x = trial_input(t, WN_SHAPE(200)), *inner = cubic(t, x);
    int64_t kind = pick(t, 0, 5);
    if (kind == 0)
        inner = plus(t, inner, 0.3f);
    if (kind == 1)
        inner = EMIT(Mul, WN_IN(inner, x));
    if (kind == 2)
        inner = EMIT(Add, WN_IN(inner, EMIT(Mul, WN_IN(x, x))));
    if (kind == 3)
        inner = EMIT(Add, WN_IN(inner, trial_input(t, x->shape)));
    return gate(t, kind == 4 ? plus(t, x, 1) : x, EMIT(Tanh, WN_IN(inner)), kind == 5 ? 2 : 1);
}

TRIALS(normalisation_by_a_quotient_or_an_inverse, 80) {
    wn_shape row = WN_SHAPE(pick(t, 2, 200));
    wn_value *x = trial_input(t, WN_SHAPE(2, 3, row.dims[0])), *axes = trial_list(t, WN_SHAPE(2));
    if (one_in(t, 2))
        x = EMIT(Sub, WN_IN(x, EMIT(ReduceMean, WN_IN(x, axes))));
    wn_value *y = one_in(t, 2) ? EMIT(Pow, WN_IN(x, trial_number(t, 2))) : EMIT(Mul, WN_IN(x, x));
    y = EMIT(Sqrt, WN_IN(plus(t, EMIT(ReduceMean, WN_IN(y, axes)), 1e-3f)));
    switch (pick(t, 0, 2)) {
    case 0: y = EMIT(Div, WN_IN(x, y)); break;
    case 1: y = EMIT(Mul, WN_IN(x, EMIT(Div, WN_IN(trial_number(t, 1), y)))); break;
    default: y = EMIT(Mul, WN_IN(EMIT(Reciprocal, WN_IN(y)), x));
    }
    y = EMIT(Mul, WN_IN(trial_constant(t, row), y));
    t->most_steps = 1;
    return one_in(t, 2) ? y : EMIT(Add, WN_IN(y, trial_constant(t, row)));
}

TRIALS(a_number_may_give_a_normalisation_more_axes, 5) {
    wn_value *x = trial_input(t, WN_SHAPE(1, pick(t, 2, 30), pick(t, 2, 30)));
    wn_value *one = typed_operand(t, true, WAVENN_F32, WN_SHAPE(1, 1, 1, 1), 1, 1);
    wn_value *y = EMIT(ReduceMean, WN_IN(EMIT(Mul, WN_IN(x, x)), trial_list(t, WN_SHAPE(2))));
    y = EMIT(Mul, WN_IN(x, EMIT(Div, WN_IN(one, EMIT(Sqrt, WN_IN(plus(t, y, 0.1f)))))));
    return EMIT(Conv, WN_IN(y, trial_constant(t, WN_SHAPE(16, 1, 2, 2))));
}

TRIALS(the_operator_of_rms_normalisation, 30) {
    wn_shape shape = pick_shape(t, 3, 3, 40);
    int64_t axis = pick(t, 1, 2);
    wn_value *x = trial_input(t, shape);
    wn_shape row = axis == 1 && one_in(t, 2) ? WN_SHAPE(shape.dims[1], shape.dims[2])
                                             : WN_SHAPE(shape.dims[2]);
    wn_value *y = EMIT(RMSNormalization, WN_IN(x, trial_weights(t, row)), WN_INTS("axis", axis));
    return one_in(t, 2) ? y : EMIT(Add, WN_IN(y, trial_constant(t, row)));
}

TRIALS(patches_become_tokens_without_a_transpose, 20) {
    int64_t side = pick(t, 2, 5), width = pick(t, 2, 40);
    wn_value *x = trial_input(t, WN_SHAPE(1, 2 * side, 2 * side, 3));
    x = EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 3, 1, 2));
    x = EMIT(Conv, WN_IN(x, trial_constant(t, WN_SHAPE(width, 3, 2, 2))), WN_INTS("strides", 2, 2));
    x = EMIT(Reshape, WN_IN(x, trial_list(t, WN_SHAPE(1, width, -1))));
    x = EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 2, 1));
    x = EMIT(Add, WN_IN(x, trial_constant(t, x->shape)));
    t->most_steps = 2;
    return EMIT(Add, WN_IN(x, EMIT(MatMul, WN_IN(x, trial_constant(t, WN_SHAPE(width, width))))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gelu_by_the_error_function),
        cmocka_unit_test(gelu_by_the_hyperbolic_tangent),
        cmocka_unit_test(what_only_resembles_gelu_is_right_too),
        cmocka_unit_test(normalisation_by_a_quotient_or_an_inverse),
        cmocka_unit_test(a_number_may_give_a_normalisation_more_axes),
        cmocka_unit_test(the_operator_of_rms_normalisation),
        cmocka_unit_test(patches_become_tokens_without_a_transpose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
