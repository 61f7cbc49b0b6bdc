/* Attention in the spellings of exporters, against the oracle, and the steps that it leaves. */
#include <string.h>

#include "cpu/trial.h"

typedef struct {
    int64_t batch, heads, queries, keys, depth, width;
} sizes;

static sizes pick_sizes(trial *t) {
    sizes s = {.batch = pick(t, 1, 2)};
    s.heads = pick(t, 1, 3);
    s.queries = one_in(t, 6) ? 1 : pick(t, 2, one_in(t, 4) ? 110 : 20);
    s.keys = pick(t, 2, one_in(t, 3) ? 110 : 20);
    s.depth = pick(t, 2, 20);
    s.width = pick_channels(t);
    return s;
}

static wn_value *reshape(trial *t, wn_value *x, wn_shape shape) {
    return EMIT(Reshape, WN_IN(x, trial_list(t, shape)));
}

static wn_value *swap_middle(trial *t, wn_value *x) {
    return EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 2, 1, 3));
}

static wn_value *swap_last(trial *t, wn_value *x) {
    return EMIT(Transpose, WN_IN(x), WN_INTS("perm", 0, 1, 3, 2));
}

static wn_value *perhaps_scale(trial *t, wn_value *x) {
    if (!one_in(t, 3))
        return x;
    wn_value *number = trial_number(t, one_in(t, 4) ? -1.25f : 0.7f);
    return one_in(t, 2) ? EMIT(Mul, WN_IN(number, x)) : EMIT(Div, WN_IN(x, number));
}

/* [batch, head, token, feature]: as it is, from side by side heads, or from a joint projection. */
static wn_value *heads_of(trial *t, sizes s, int64_t tokens, int64_t features, bool scaled) {
    if (one_in(t, 4))
        return trial_input(t, WN_SHAPE(one_in(t, 3) ? 1 : s.batch, s.heads, tokens, features));
    if (one_in(t, 3)) {
        wn_value *x = trial_input(t, WN_SHAPE(s.batch, tokens, 3, s.heads, features));
        x = EMIT(Transpose, WN_IN(x), WN_INTS("perm", 2, 0, 3, 1, 4));
        return EMIT(Gather, WN_IN(x, typed_operand(t, true, WAVENN_I64, (wn_shape){0}, 0, 2)));
    }
    wn_value *x = trial_input(t, WN_SHAPE(s.batch, tokens, s.heads * features));
    x = scaled ? perhaps_scale(t, x) : x;
    return swap_middle(t, reshape(t, x, WN_SHAPE(s.batch, tokens, s.heads, features)));
}

static wn_value *scores_of(trial *t, sizes s) {
    wn_value *q = perhaps_scale(t, heads_of(t, s, s.queries, s.depth, true));
    wn_value *k = perhaps_scale(t, swap_last(t, heads_of(t, s, s.keys, s.depth, true)));
    return perhaps_scale(t, EMIT(MatMul, WN_IN(q, k)));
}

/* A shape that repeats along some of the axes of the scores, but not along their rows. */
static wn_shape mask_shape(trial *t, const wn_value *scores) {
    wn_shape shape = {(int)pick(t, 1, scores->shape.rank)};
    for (int back = 1; back <= shape.rank; back++)
        shape.dims[shape.rank - back] =
            back > 1 && one_in(t, 2) ? 1 : scores->shape.dims[scores->shape.rank - back];
    return shape;
}

/* Each row keeps its first key unless `blinding`, and then some rows keep none. */
static bool is_hidden(trial *t, size_t at, size_t keys, bool blinding) {
    return (blinding && at / keys % 3 == 0) || (at % keys && one_in(t, 3));
}

static wn_value *added_mask(trial *t, wn_shape shape, float hidden, bool blinding) {
    wn_value *mask = trial_constant(t, shape);
    for (size_t i = 0; i < wn_shape_count(&shape); i++)
        if (is_hidden(t, i, (size_t)shape.dims[shape.rank - 1], blinding))
            ((float *)mask->data)[i] = hidden;
    return mask;
}

static wn_value *flags(trial *t, wn_shape shape, bool when_hidden, bool blinding) {
    wn_value *mask = typed_operand(t, one_in(t, 2), WAVENN_BOOL, shape, 0, 1);
    uint8_t *data = mask->data ? (void *)mask->data : t->inputs.items[t->inputs.count - 1].data;
    for (size_t i = 0; i < wn_shape_count(&shape); i++)
        data[i] = is_hidden(t, i, (size_t)shape.dims[shape.rank - 1], blinding) == when_hidden;
    return mask;
}

static wn_value *add_mask(trial *t, wn_value *scores, float hidden, bool blinding) {
    wn_shape shape = mask_shape(t, scores);
    wn_value *mask = one_in(t, 3) ? trial_input(t, shape) : added_mask(t, shape, hidden, blinding);
    return one_in(t, 2) ? EMIT(Add, WN_IN(scores, mask)) : EMIT(Add, WN_IN(mask, scores));
}

static wn_value *fill_scores(trial *t, wn_value *scores, float hidden, bool blinding) {
    bool when_hidden = one_in(t, 2);
    wn_value *mask = flags(t, mask_shape(t, scores), when_hidden, blinding);
    wn_value *fill = trial_number(t, hidden);
    return when_hidden ? EMIT(Where, WN_IN(mask, fill, scores))
                       : EMIT(Where, WN_IN(mask, scores, fill));
}

static wn_value *mask_scores(trial *t, wn_value *scores, float hidden, bool blinding) {
    bool fill_first = one_in(t, 2);
    for (int turn = 0; turn < 2; turn++)
        if (one_in(t, 2))
            scores = (turn == fill_first ? add_mask : fill_scores)(t, scores, hidden, blinding);
    return scores;
}

static wn_value *join_heads(trial *t, wn_value *y) {
    const int64_t *dims = y->shape.dims;
    return reshape(t, swap_middle(t, y), WN_SHAPE(dims[0], dims[2], dims[1] * dims[3]));
}

static wn_value *attend(trial *t, sizes s, wn_value *shares) {
    s.batch = shares->shape.dims[0];
    return join_heads(t, EMIT(MatMul, WN_IN(shares, heads_of(t, s, s.keys, s.width, false))));
}

TRIALS(attention_with_its_heads_scales_and_masks_is_one_step, 300) {
    sizes s = pick_sizes(t);
    bool finite = one_in(t, 2); /* A row that is all masked then attends to every key. */
    wn_value *scores = mask_scores(t, scores_of(t, s), finite ? -1e30f : -INFINITY, finite);
    t->most_steps = 1;
    return attend(t, s, EMIT(Softmax, WN_IN(scores)));
}

TRIALS(a_guard_turns_rows_that_see_nothing_into_zeros, 60) {
    sizes s = pick_sizes(t);
    wn_value *shares = EMIT(Softmax, WN_IN(mask_scores(t, scores_of(t, s), -INFINITY, true)));
    t->most_steps = 1;
    return attend(t, s, EMIT(Where, WN_IN(EMIT(IsNaN, WN_IN(shares)), trial_number(t, 0), shares)));
}

TRIALS(without_a_guard_those_rows_alone_are_nan, 40) {
    sizes s = pick_sizes(t);
    wn_value *y =
        attend(t, s, EMIT(Softmax, WN_IN(fill_scores(t, scores_of(t, s), -INFINITY, true))));
    t->most_steps = 3;
    return EMIT(Where, WN_IN(EMIT(IsNaN, WN_IN(y)), trial_number(t, 2), y));
}

TRIALS(scores_far_from_zero_do_not_overflow, 20) {
    sizes s = pick_sizes(t);
    wn_value *q = typed_operand(t, false, WAVENN_F32, WN_SHAPE(s.heads, s.queries, 2), 9, 10);
    double least = one_in(t, 2) ? 9 : -10;
    wn_value *k =
        typed_operand(t, false, WAVENN_F32, WN_SHAPE(s.heads, 2, s.keys), least, least + 1);
    wn_value *shares = EMIT(Softmax, WN_IN(EMIT(MatMul, WN_IN(q, k))));
    t->tolerance = 5e-5; /* A float holds such a score to 1e-5. */
    return EMIT(MatMul, WN_IN(shares, trial_input(t, WN_SHAPE(s.heads, s.keys, s.width))));
}

/* As torch.bmm needs them; the mask still has an axis for each. */
TRIALS(batch_and_heads_may_be_one_axis, 60) {
    sizes s = pick_sizes(t);
    int64_t all = s.batch * s.heads;
    wn_value *parts[3];
    for (int i = 0; i < 3; i++) {
        int64_t tokens = i ? s.keys : s.queries, features = i < 2 ? s.depth : s.width;
        wn_value *x = swap_middle(t, trial_input(t, WN_SHAPE(s.batch, tokens, s.heads, features)));
        parts[i] = reshape(t, x, WN_SHAPE(all, tokens, features));
    }
    wn_value *k = EMIT(Transpose, WN_IN(parts[1]), WN_INTS("perm", 0, 2, 1));
    wn_value *y =
        reshape(t, EMIT(MatMul, WN_IN(parts[0], k)), WN_SHAPE(s.batch, s.heads, s.queries, s.keys));
    y = reshape(t, add_mask(t, y, -INFINITY, false), WN_SHAPE(all, s.queries, s.keys));
    y = EMIT(MatMul, WN_IN(EMIT(Softmax, WN_IN(y)), parts[2]));
    t->most_steps = s.batch == 1 ? 1 : 5;
    return join_heads(t, reshape(t, y, WN_SHAPE(s.batch, s.heads, s.queries, s.width)));
}

TRIALS(the_channels_may_come_first, 40) {
    sizes s = pick_sizes(t);
    wn_value *q = trial_input(t, WN_SHAPE(s.batch, s.heads, s.depth, s.queries));
    wn_value *k = trial_input(t, WN_SHAPE(s.batch, s.heads, s.depth, s.keys));
    wn_value *v = trial_input(t, WN_SHAPE(s.batch, s.heads, s.width, s.keys));
    wn_value *scores =
        EMIT(Mul, WN_IN(EMIT(MatMul, WN_IN(swap_last(t, q), k)), trial_number(t, 0.5f)));
    t->most_steps = 3;
    return EMIT(MatMul, WN_IN(v, swap_last(t, EMIT(Softmax, WN_IN(scores)))));
}

TRIALS(the_operator_with_shared_heads, 100) {
    sizes s = pick_sizes(t);
    int64_t groups = pick(t, 1, 3), heads = s.heads * groups;
    wn_value *q = trial_input(t, WN_SHAPE(s.batch, s.queries, heads * s.depth));
    wn_value *k = trial_input(t, WN_SHAPE(s.batch, s.keys, s.heads * s.depth));
    wn_value *v = trial_input(t, WN_SHAPE(s.batch, s.keys, s.heads * s.width));
    wn_value *mask = one_in(t, 2) ? flags(t, WN_SHAPE(s.queries, s.keys), false, true) : NULL;
    bool causal = one_in(t, 3);
    if (!mask && !causal)
        t->most_steps = groups > 1 ? 4 : 1;
    return EMIT(Attention, mask ? WN_IN(q, k, v, mask) : WN_IN(q, k, v),
                WN_INTS("q_num_heads", heads), WN_INTS("kv_num_heads", s.heads),
                WN_INTS("is_causal", causal));
}

/* Any move that keeps the shape, which a view may or may not see through. */
static wn_value *shuffle(trial *t, wn_shape shape) {
    wn_shape order = pick_order(t, shape.rank), stored = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        stored.dims[order.dims[axis]] = shape.dims[axis];
    int64_t axis = pick(t, 0, shape.rank - 1), size = stored.dims[axis], step = pick(t, 1, 2);
    bool backwards = one_in(t, 4), repeats = one_in(t, 5);
    wn_shape larger = stored;
    larger.dims[axis] = repeats ? 1 : size * step + 1;
    wn_value *x = trial_input(t, larger);
    if (repeats)
        x = EMIT(Expand, WN_IN(x, trial_list(t, stored)));
    else
        x = EMIT(Slice, WN_IN(x, trial_list(t, WN_SHAPE(backwards ? size * step : 1)),
                              trial_list(t, WN_SHAPE(backwards ? 0 : size * step + 1)),
                              trial_list(t, WN_SHAPE(axis)),
                              trial_list(t, WN_SHAPE(backwards ? -step : step))));
    if (one_in(t, 4))
        order = pick_order(t, shape.rank);
    return reshape(
        t, EMIT(Transpose, WN_IN(x), WN_INT_ARRAY("perm", order.dims, (size_t)order.rank)), shape);
}

TRIALS(operands_may_be_moved_in_any_way, 300) {
    wn_shape s = pick_shape(t, 6, 6, 6);
    const int64_t *d = s.dims;
    wn_value *q = shuffle(t, WN_SHAPE(d[0], d[1], d[2], d[3]));
    wn_value *scores = EMIT(MatMul, WN_IN(q, shuffle(t, WN_SHAPE(d[0], d[1], d[3], d[4]))));
    scores = EMIT(Add, WN_IN(scores, shuffle(t, scores->shape)));
    wn_value *shares = EMIT(Softmax, WN_IN(scores));
    return EMIT(MatMul, WN_IN(shares, shuffle(t, WN_SHAPE(d[0], d[1], d[4], d[5]))));
}

TRIALS(what_only_resembles_attention_is_right_too, 120) {
    sizes s = pick_sizes(t);
    wn_value *scores = scores_of(t, s);
    wn_shape shape = scores->shape;
    int64_t kind = pick(t, 0, 7);
    if (kind == 0)
        wn_graph_output(t->graph, scores);
    if (kind == 1)
        scores = EMIT(Mul, WN_IN(add_mask(t, scores, -3, false), trial_number(t, 0.5f)));
    if (kind == 2)
        scores = add_mask(t, add_mask(t, scores, -3, false), -3, false);
    if (kind == 3)
        scores = EMIT(Add, WN_IN(scores, trial_input(t, WN_SHAPE(s.queries, 1))));
    if (kind == 4)
        scores = EMIT(Add, WN_IN(scores, scores_of(t, s)));
    wn_value *shares = EMIT(Softmax, WN_IN(scores), WN_INTS("axis", kind == 5 ? 2 : 3));
    if (kind == 6)
        wn_graph_output(t->graph, shares);
    if (kind == 7)
        shares = EMIT(Where, WN_IN(flags(t, shape, true, false), trial_number(t, 0), shares));
    return attend(t, s, shares);
}

static const void *result_on(const trial *t, int threads) {
    wn_cpu *cpu = NULL;
    assert_ok(wn_cpu_create(t->arena, t->graph, (wn_cpu_options){.threads = threads}, &cpu));
    for (size_t i = 0; i < t->inputs.count; i++)
        memcpy(wn_cpu_inputs(cpu).items[i].data, t->inputs.items[i].data,
               wn_tensor_bytes(&t->inputs.items[i]));
    assert_ok(wn_cpu_run(cpu));
    return wn_cpu_outputs(cpu).items->data;
}

static void threads_change_no_bit(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    trial own, *t = &own;
    sizes s = {2, 3, 131, 150, 16, 24};
    start_trial(t, &arena, 1);
    wn_value *y =
        attend(t, s, EMIT(Softmax, WN_IN(add_mask(t, scores_of(t, s), -INFINITY, false))));
    size_t bytes = wn_shape_count(&y->shape) * sizeof(float);
    wn_graph_output(t->graph, y);
    assert_ok(wn_graph_tidy(t->graph));
    for (int threads = 2; threads <= 5; threads++)
        require(memcmp(result_on(t, 1), result_on(t, threads), bytes) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attention_with_its_heads_scales_and_masks_is_one_step),
        cmocka_unit_test(a_guard_turns_rows_that_see_nothing_into_zeros),
        cmocka_unit_test(without_a_guard_those_rows_alone_are_nan),
        cmocka_unit_test(scores_far_from_zero_do_not_overflow),
        cmocka_unit_test(batch_and_heads_may_be_one_axis),
        cmocka_unit_test(the_channels_may_come_first),
        cmocka_unit_test(the_operator_with_shared_heads),
        cmocka_unit_test(operands_may_be_moved_in_any_way),
        cmocka_unit_test(what_only_resembles_attention_is_right_too),
        cmocka_unit_test(threads_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
