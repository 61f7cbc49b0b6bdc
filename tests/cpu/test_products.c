/* Convolutions, matrix products and recurrent layers against the oracle. */
#include "cpu/trial.h"

typedef struct {
    wn_shape x, weights, strides, dilations, extra;
    int64_t pads[2 * WAVENN_MAX_RANK], groups, outputs;
} window;

static window pick_window(trial *t, int axes, int64_t groups, int64_t inputs, int64_t outputs,
                          int64_t most_taps) {
    window w = {{axes + 2, {pick(t, 1, 2), groups * inputs}},
                {axes + 2, {groups * outputs, inputs}},
                {axes},
                {axes},
                {axes},
                .groups = groups,
                .outputs = groups * outputs};
    for (int i = 0; i < axes; i++) {
        int64_t taps = w.weights.dims[2 + i] = pick(t, 1, most_taps);
        int64_t reach = (taps - 1) * (w.dilations.dims[i] = one_in(t, 3) ? pick(t, 2, 3) : 1) + 1;
        w.strides.dims[i] = one_in(t, 2) ? pick(t, 2, 3) : 1;
        w.pads[i] = one_in(t, 3) ? 0 : pick(t, 0, reach);
        w.pads[axes + i] = one_in(t, 3) ? 0 : pick(t, 0, reach);
        w.x.dims[2 + i] = WN_MAX(reach - w.pads[i] - w.pads[axes + i], 1) +
                          (one_in(t, 5) ? 0
                                        : pick(t, 0,
                                               axes == 1   ? 150
                                               : axes == 2 ? 20
                                                           : 4));
    }
    return w;
}

static wn_value *slide(trial *t, wn_op op, const window *w, wn_operands inputs) {
    size_t axes = (size_t)w->strides.rank;
    return built(t, WN_EMIT(t->graph, op, inputs, WN_INTS("group", w->groups),
                            WN_INT_ARRAY("strides", w->strides.dims, axes),
                            WN_INT_ARRAY("dilations", w->dilations.dims, axes),
                            WN_INT_ARRAY("pads", w->pads, 2 * axes),
                            op == WN_OP_ConvTranspose
                                ? WN_INT_ARRAY("output_padding", w->extra.dims, axes)
                                : (wn_attr){0}));
}

static wn_value *convolve(trial *t, wn_op op, const window *w) {
    wn_value *x = trial_input(t, w->x), *weights = trial_weights(t, w->weights);
    wn_value *y = slide(
        t, op, w, WN_IN(x, weights, one_in(t, 3) ? NULL : trial_weights(t, WN_SHAPE(w->outputs))));
    if (one_in(t, 3))
        y = EMIT(Add, WN_IN(y, trial_input(t, y->shape)));
    return one_in(t, 2) ? y : one_in(t, 2) ? EMIT(Relu, WN_IN(y)) : EMIT(HardSwish, WN_IN(y));
}

static window pick_grouped(trial *t) {
    int64_t groups = one_in(t, 3) ? pick(t, 2, 4) : 1, inputs = pick(t, 1, 12);
    int64_t outputs = pick_channels(t);
    window w = pick_window(t, (int)pick(t, 1, 3), groups, inputs,
                           groups > 1 ? outputs / 4 + 1 : outputs, 3);
    return w;
}

TRIALS(convolutions, 200) {
    window w = pick_grouped(t);
    return convolve(t, WN_OP_Conv, &w);
}

TRIALS(depthwise_convolutions, 250) {
    int axes = (int)pick(t, 1, 2);
    window w = pick_window(t, axes, pick_channels(t), 1, 1, axes == 1 ? 17 : 5);
    return convolve(t, WN_OP_Conv, &w);
}

TRIALS(padded_square_depthwise_convolutions, 100) {
    int64_t taps = 2 * pick(t, 1, 3) + 1, stride = pick(t, 1, 2), channels = pick_channels(t);
    window w = pick_window(t, 2, channels, 1, 1, 1);
    for (int i = 0; i < 2; i++) {
        w.weights.dims[2 + i] = taps;
        w.strides.dims[i] = stride;
        w.dilations.dims[i] = 1;
        w.pads[i] = w.pads[2 + i] = taps / 2;
    }
    return convolve(t, WN_OP_Conv, &w);
}

TRIALS(winograd_convolutions, 20) {
    int64_t inputs = pick(t, 8, 36), outputs = pick(t, 8, 72);
    window w = pick_window(t, 2, 1, inputs, outputs, 1);
    for (int i = 0; i < 2; i++) {
        w.weights.dims[2 + i] = 3;
        w.strides.dims[i] = w.dilations.dims[i] = 1;
        w.x.dims[2 + i] = pick(t, 11, 22);
    }
    t->tolerance = 5e-5;
    return convolve(t, WN_OP_Conv, &w);
}

/* A mask with holes. It is counted, or else weighted and searched for zeros. */
TRIALS(windows_of_zeros_give_zero, 6) {
    wn_value *x = trial_input(t, WN_SHAPE(1, 8, 16, 16));
    float *mask = t->inputs.items[0].data;
    for (size_t i = 0; i < wn_shape_count(&x->shape); i++)
        mask[i] = i % 16 < 6 || i / 16 % 16 < 7 ? (float)pick(t, 0, 1) : 0;
    wn_value *weights = trial_constant(t, WN_SHAPE(8, 8, 3, 3));
    bool counts = one_in(t, 2);
    for (size_t i = 0; counts && i < wn_shape_count(&weights->shape); i++)
        ((float *)weights->data)[i] = 1;
    wn_value *y = EMIT(Conv, WN_IN(x, weights), WN_INTS("pads", 1, 1, 1, 1));
    t->tolerance = 0;
    return counts ? y : EMIT(Greater, WN_IN(EMIT(Abs, WN_IN(y)), trial_number(t, 0)));
}

TRIALS(transposed_convolutions, 200) {
    int axes = (int)pick(t, 1, 3);
    int64_t inputs = pick(t, 1, 5), outputs = pick(t, 1, 9), groups = pick(t, 1, 3);
    if (one_in(t, 3))
        inputs = outputs = 1;
    window w = pick_window(t, axes, groups, inputs, outputs, 4);
    w.weights.dims[0] = groups * inputs;
    w.weights.dims[1] = outputs;
    for (int i = 0; i < axes; i++) {
        int64_t size = w.x.dims[2 + i] = pick(t, 1, 6);
        int64_t full =
            (size - 1) * w.strides.dims[i] + (w.weights.dims[2 + i] - 1) * w.dilations.dims[i];
        w.extra.dims[i] = pick(t, 0, w.strides.dims[i] - 1);
        w.pads[i] = WN_MIN(w.pads[i], full);
        w.pads[axes + i] = WN_MIN(w.pads[axes + i], full - w.pads[i]);
    }
    return convolve(t, WN_OP_ConvTranspose, &w);
}

/* Inputs and weights may lie far outside the range of FP16. */
TRIALS(convolutions_in_halves, 60) {
    int64_t groups = one_in(t, 4) ? 2 : 1, inputs = 2 * pick(t, 12, 80), outputs = pick(t, 24, 50);
    window w = pick_window(t, 1, groups, inputs, outputs, 3);
    double loud = exp2((double)pick(t, -10, 30)), faint = exp2((double)pick(t, 0, 8)) / loud;
    wn_value *x = typed_operand(t, false, WAVENN_F32, w.x, -loud, loud);
    wn_value *weights = typed_operand(t, true, WAVENN_F32, w.weights, -faint, faint);
    wn_value *y =
        slide(t, WN_OP_Conv, &w, WN_IN(x, weights, trial_constant(t, WN_SHAPE(w.outputs))));
    t->in_halves = true;
    t->tolerance = 3e-3;
    return one_in(t, 2) ? y : EMIT(Relu, WN_IN(EMIT(Add, WN_IN(y, trial_input(t, y->shape)))));
}

static wn_type pick_byte(trial *t) {
    return one_in(t, 2) ? WAVENN_U8 : WAVENN_I8;
}

static wn_value *bytes(trial *t, bool constant, wn_type type, wn_shape shape) {
    double least = type == WAVENN_U8 ? 0 : -128;
    return typed_operand(t, constant, type, shape, least, least + 255);
}

/* The inputs of an integer or QLinear operator; `sums` says which. */
static wn_operands integer_operands(trial *t, bool sums, wn_shape x, wn_shape w, int64_t columns,
                                    wn_value *items[9]) {
    bool fixed = !one_in(t, 4);
    wn_type x_type = pick_byte(t), w_type = pick_byte(t);
    wn_shape scalar = {0}, list = one_in(t, 2) ? WN_SHAPE(columns) : scalar;
    double middle = w_type == WAVENN_U8 ? 128 : 0, spread = one_in(t, 2) ? 0 : 20;
    items[0] = bytes(t, false, x_type, x);
    items[sums ? 1 : 3] = bytes(t, fixed, w_type, w);
    items[2] = bytes(t, fixed && !one_in(t, 3), x_type, scalar);
    items[sums ? 3 : 5] = typed_operand(t, fixed, w_type, list, middle - spread, middle + spread);
    t->tolerance = 0;
    if (sums)
        return (wn_operands){items, 4};
    items[1] = typed_operand(t, fixed, WAVENN_F32, scalar, 0.01, 0.03);
    items[4] = typed_operand(t, fixed, WAVENN_F32, list, 0.01, 0.03);
    items[6] = typed_operand(t, fixed, WAVENN_F32, scalar, 0.1, 0.4);
    items[7] = bytes(t, fixed, x_type, scalar);
    t->step = 1;
    return (wn_operands){items, 8};
}

TRIALS(integer_convolutions, 200) {
    bool sums = one_in(t, 3);
    window w = pick_grouped(t);
    if (one_in(t, 4))
        w = pick_window(t, 2, pick_channels(t), 1, 1, 3);
    wn_value *items[9];
    wn_operands inputs = integer_operands(t, sums, w.x, w.weights, w.outputs, items);
    if (!sums && one_in(t, 2))
        items[inputs.count++] =
            typed_operand(t, true, WAVENN_I32, WN_SHAPE(w.outputs), -9000, 9000);
    return slide(t, sums ? WN_OP_ConvInteger : WN_OP_QLinearConv, &w, inputs);
}

/* Two shapes that can be multiplied: stacks that broadcast, matrices or vectors. */
static void pick_factors(trial *t, wn_shape *a, wn_shape *b) {
    *a = *b = pick_shape(t, 2, 4, 3);
    int last = a->rank - 1;
    for (int axis = 0; axis < last; axis++)
        (one_in(t, 2) ? a : b)->dims[axis] = one_in(t, 3) ? 1 : a->dims[axis];
    a->dims[last - 1] = one_in(t, 3) ? 1 : pick(t, 1, 60);
    a->dims[last] = b->dims[last - 1] = pick_channels(t);
    b->dims[last] = pick_channels(t) * (a->dims[last - 1] == 1 ? pick(t, 1, 4) : 1);
    if (one_in(t, 2))
        *b = WN_SHAPE(b->dims[last - 1], b->dims[last]);
}

TRIALS(matrix_products, 200) {
    wn_shape a, b;
    pick_factors(t, &a, &b);
    int64_t depth = a.dims[a.rank - 1];
    a = one_in(t, 8) ? WN_SHAPE(depth) : a;
    b = one_in(t, 8) ? WN_SHAPE(depth) : b;
    wn_value *x = trial_input(t, a);
    wn_value *y = EMIT(MatMul, WN_IN(x, one_in(t, 2) ? trial_input(t, b) : trial_constant(t, b)));
    if (y->shape.rank && one_in(t, 2))
        y = EMIT(Add, WN_IN(trial_weights(t, WN_SHAPE(y->shape.dims[y->shape.rank - 1])), y));
    return one_in(t, 2) ? y : EMIT(Tanh, WN_IN(y));
}

TRIALS(integer_matrix_products, 150) {
    bool sums = one_in(t, 3);
    wn_shape a, b;
    wn_value *items[9];
    pick_factors(t, &a, &b);
    wn_operands inputs = integer_operands(t, sums, a, b, b.dims[b.rank - 1], items);
    wn_value *y = sums ? EMIT(MatMulInteger, inputs) : EMIT(QLinearMatMul, inputs);
    return one_in(t, 2) ? y : EMIT(Cast, WN_IN(y), WN_INTS("to", WAVENN_F32));
}

TRIALS(general_matrix_products, 100) {
    int64_t rows = pick(t, 1, 14), depth = pick_channels(t), columns = pick_channels(t);
    bool turn_a = one_in(t, 2), turn_b = one_in(t, 2);
    wn_shape addends[] = {{0}, WN_SHAPE(columns), WN_SHAPE(rows, 1), WN_SHAPE(rows, columns)};
    wn_value *a = trial_input(t, turn_a ? WN_SHAPE(depth, rows) : WN_SHAPE(rows, depth));
    wn_value *b = trial_weights(t, turn_b ? WN_SHAPE(columns, depth) : WN_SHAPE(depth, columns));
    wn_value *c = one_in(t, 4) ? NULL : trial_weights(t, addends[pick(t, 0, 3)]);
    float alpha = one_in(t, 2) ? 1 : 0.5f, beta = one_in(t, 2) ? 1 : -2;
    return EMIT(Gemm, WN_IN(a, b, c), WN_INTS("transA", turn_a), WN_INTS("transB", turn_b),
                WN_FLOAT("alpha", alpha), WN_FLOAT("beta", beta));
}

TRIALS(einsums, 60) {
    static const char *const terms[][3] = {
        {"btgi", "gih", "btgh"}, {"ij", "kj", "ki"},   {"bhqd", "bhkd", "bhqk"}, {"i", "i", ""},
        {"i", "j", "ji"},        {"ijk", "kjl", "li"}, {"ii", "ij", "j"},        {"ij", "k", "k"}};
    const char *const *own = terms[pick(t, 0, WN_COUNT(terms) - 1)];
    int64_t sizes[26];
    for (size_t i = 0; i < WN_COUNT(sizes); i++)
        sizes[i] = pick(t, 1, 9);
    wn_shape shapes[2] = {0};
    for (size_t i = 0; i < 2; i++)
        for (const char *letter = own[i]; *letter; letter++)
            shapes[i].dims[shapes[i].rank++] = sizes[*letter - 'a'];
    wn_value *a = trial_input(t, shapes[0]), *b = trial_weights(t, shapes[1]);
    return EMIT(
        Einsum, WN_IN(a, b),
        WN_TEXT("equation", wn_arena_printf(t->arena, "%s,%s->%s", own[0], own[1], own[2])));
}

static wn_value *maybe(trial *t, wn_shape shape) {
    return one_in(t, 3) ? NULL : trial_weights(t, shape);
}

static wn_attr pick_activations(trial *t, size_t count) {
    static const char *const bounded[] = {"Sigmoid", "Tanh", "HardSigmoid", "Softsign",
                                          "ScaledTanh"};
    const char **names = wn_arena_alloc(t->arena, count, sizeof *names);
    require(names);
    for (size_t i = 0; i < count; i++)
        names[i] = bounded[pick(t, 0, WN_COUNT(bounded) - 1)];
    return one_in(t, 4) ? (wn_attr){"activations", WN_ATTR_TEXTS, count, .texts = names}
                        : (wn_attr){0};
}

TRIALS(recurrent_layers, 250) {
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    static const wn_op ops[] = {WN_OP_RNN, WN_OP_GRU, WN_OP_LSTM};
    int64_t kind = pick(t, 0, 2), way = pick(t, 0, 2), ways = 1 + way / 2,
            gates = kind ? kind + 2 : 1;
    int64_t times = one_in(t, 8) ? 30 : pick(t, 1, 4), batch = one_in(t, 2) ? 1 : pick(t, 2, 7);
    int64_t inputs = pick(t, 1, 20), hidden = pick(t, 1, 40), layout = one_in(t, 4);
    wn_shape state = layout ? WN_SHAPE(batch, ways, hidden) : WN_SHAPE(ways, batch, hidden);
    wn_value *in[8];
    in[0] =
        trial_input(t, layout ? WN_SHAPE(batch, times, inputs) : WN_SHAPE(times, batch, inputs));
    in[1] = trial_weights(t, WN_SHAPE(ways, gates * hidden, inputs));
    in[2] = typed_operand(t, true, WAVENN_F32, WN_SHAPE(ways, gates * hidden, hidden), -0.15, 0.15);
    in[3] = maybe(t, WN_SHAPE(ways, 2 * gates * hidden));
    in[4] = one_in(t, 4) ? typed_operand(t, false, WAVENN_I32, WN_SHAPE(batch), 0, (double)times)
                         : NULL;
    in[5] = maybe(t, state);
    in[6] = kind == 2 ? maybe(t, state) : NULL;
    in[7] = kind == 2 ? maybe(t, WN_SHAPE(ways, 3 * hidden)) : NULL;
    float clip = one_in(t, 5) ? 0.7f : INFINITY;
    int64_t variant = pick(t, 0, 1);
    wn_node *node =
        wn_emit_node(t->graph, ops[kind], (wn_operands){in, kind == 2 ? 8 : 6}, kind == 2 ? 3 : 2,
                     WN_ATTRS(WN_INTS("hidden_size", hidden), WN_TEXT("direction", directions[way]),
                              WN_INTS("layout", layout), WN_FLOAT("clip", clip),
                              WN_INTS(kind == 1 ? "linear_before_reset" : "input_forget", variant),
                              pick_activations(t, (size_t)(ways * (kind + 1)))));
    assert_ok(t->graph->failure);
    require(node);
    for (size_t i = 1; i < node->output_count; i++)
        wn_graph_output(t->graph, node->outputs[i]);
    t->tolerance = 1e-4;
    return node->outputs[0];
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions),
        cmocka_unit_test(depthwise_convolutions),
        cmocka_unit_test(padded_square_depthwise_convolutions),
        cmocka_unit_test(winograd_convolutions),
        cmocka_unit_test(windows_of_zeros_give_zero),
        cmocka_unit_test(transposed_convolutions),
        cmocka_unit_test(convolutions_in_halves),
        cmocka_unit_test(integer_convolutions),
        cmocka_unit_test(matrix_products),
        cmocka_unit_test(integer_matrix_products),
        cmocka_unit_test(general_matrix_products),
        cmocka_unit_test(einsums),
        cmocka_unit_test(recurrent_layers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
