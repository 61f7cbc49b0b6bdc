/* Streamed graphs give what one run over the whole sequence gives. */
#include <string.h>

#include "compiler/passes/rewrite.h"
#include "compiler/stream/stream.h"
#include "graph/build.h"
#include "oracle/oracle.h"
#include "session/sequence.h"
#include "session/session.h"
#include "support/testing.h"

enum { CHANNELS = 4, WINDOW = 432, GRAPHS = 120 };

static const wn_time_axis time_axis = {"x", 2};
static const wn_time_axes axes = {&time_axis, 1};

/* Draws the same layers and weights whatever the length. */
typedef struct {
    wn_graph *graph;
    wn_random random;
    int strides_left;
} maker;

static int64_t draw(maker *m, int64_t low, int64_t high) {
    return wn_random_int(&m->random, low, high);
}

static wn_value *weights(maker *m, wn_shape shape) {
    wn_tensor tensor = random_tensor(&m->graph->arena, &m->random, "", WAVENN_F32, shape, -.5, .5);
    return wn_graph_constant(m->graph, WAVENN_F32, shape, tensor.data);
}

static wn_value *conv(maker *m, wn_value *x, int64_t taps, int64_t dilation, int64_t stride,
                      int64_t before, int64_t after) {
    int64_t groups = draw(m, 0, 1) ? CHANNELS : 1;
    wn_value *filters = weights(m, WN_SHAPE(CHANNELS, CHANNELS / groups, taps));
    wn_value *bias = weights(m, WN_SHAPE(CHANNELS));
    return WN_EMIT(m->graph, WN_OP_Conv, WN_IN(x, filters, bias), WN_INTS("group", groups),
                   WN_INTS("dilations", dilation), WN_INTS("strides", stride),
                   WN_INTS("pads", before, after));
}

static wn_value *any_conv(maker *m, wn_value *x) {
    int64_t taps = draw(m, 1, 5), dilation = draw(m, 1, 3);
    int64_t stride = m->strides_left-- > 0 ? draw(m, 1, 3) : 1;
    int64_t before = draw(m, 0, (taps - 1) * dilation), after = draw(m, 0, (taps - 1) * dilation);
    return conv(m, x, taps, dilation, stride, before, after);
}

static wn_value *same_conv(maker *m, wn_value *x) {
    int64_t taps = draw(m, 1, 5), dilation = draw(m, 1, 2);
    int64_t before = draw(m, 0, (taps - 1) * dilation);
    return conv(m, x, taps, dilation, 1, before, (taps - 1) * dilation - before);
}

static wn_value *residual(maker *m, wn_value *x) {
    wn_value *branch = same_conv(m, WN_EMIT(m->graph, WN_OP_Relu, WN_IN(same_conv(m, x))));
    wn_value *skip = draw(m, 0, 1) ? same_conv(m, x) : x;
    return WN_EMIT(m->graph, draw(m, 0, 2) ? WN_OP_Add : WN_OP_Mul, WN_IN(branch, skip));
}

/* A block of MarbleNet, whose masks can become channels. */
static wn_value *separable(maker *m, wn_value *x) {
    wn_value *y = conv(m, same_conv(m, x), 1, 1, 1, 0, 0);
    if (draw(m, 0, 1))
        y = WN_EMIT(m->graph, WN_OP_Add, WN_IN(conv(m, x, 1, 1, 1, 0, 0), y));
    return same_conv(m, WN_EMIT(m->graph, WN_OP_Relu, WN_IN(y)));
}

static wn_value *pad(maker *m, wn_value *x) {
    int64_t pads[6] = {0};
    pads[2] = draw(m, -2, 4);
    pads[5] = draw(m, -2, 4);
    return WN_EMIT(m->graph, WN_OP_Pad, WN_IN(x, wn_graph_ints(m->graph, pads, WN_COUNT(pads))));
}

static wn_value *pool(maker *m, wn_value *x) {
    int64_t taps = draw(m, 2, 3), padding = draw(m, 0, 1);
    if (!padding)
        return WN_EMIT(m->graph, WN_OP_MaxPool, WN_IN(x), WN_INTS("kernel_shape", taps));
    return WN_EMIT(m->graph, WN_OP_AveragePool, WN_IN(x), WN_INTS("kernel_shape", taps),
                   WN_INTS("pads", 1, 1), WN_INTS("count_include_pad", 1));
}

static wn_value *recurrent_layer(maker *m, wn_value *x, const char *direction) {
    wn_op op = draw(m, 0, 1) ? WN_OP_GRU : WN_OP_LSTM;
    int64_t rows = (op == WN_OP_GRU ? 3 : 4) * CHANNELS;
    wn_value *inputs[6] = {WN_EMIT(m->graph, WN_OP_Transpose, WN_IN(x), WN_INTS("perm", 2, 0, 1))};
    inputs[1] = weights(m, WN_SHAPE(1, rows, CHANNELS));
    inputs[2] = weights(m, WN_SHAPE(1, rows, CHANNELS));
    inputs[3] = weights(m, WN_SHAPE(1, 2 * rows));
    inputs[5] = draw(m, 0, 1) ? weights(m, WN_SHAPE(1, 1, CHANNELS)) : NULL;
    wn_value *y = WN_EMIT(m->graph, op, ((wn_operands){inputs, WN_COUNT(inputs)}),
                          WN_INTS("hidden_size", CHANNELS), WN_TEXT("direction", direction));
    y = WN_EMIT(m->graph, WN_OP_Squeeze, WN_IN(y, wn_graph_ints(m->graph, &(int64_t){1}, 1)));
    return WN_EMIT(m->graph, WN_OP_Transpose, WN_IN(y), WN_INTS("perm", 1, 2, 0));
}

static wn_value *layer(maker *m, wn_value *x, bool recurrent) {
    switch (draw(m, 0, recurrent ? 9 : 7)) {
    case 0: return separable(m, x);
    case 1: return any_conv(m, x);
    case 2: return WN_EMIT(m->graph, WN_OP_Relu, WN_IN(any_conv(m, x)));
    case 3: return residual(m, x);
    case 4: return pad(m, x);
    case 5: return pool(m, x);
    case 6: return WN_EMIT(m->graph, WN_OP_Sigmoid, WN_IN(x));
    case 7: return WN_EMIT(m->graph, WN_OP_Softmax, WN_IN(x), WN_INTS("axis", 1));
    default: return recurrent_layer(m, x, "forward");
    }
}

static maker start(wn_arena *arena, uint64_t seed, int64_t length) {
    maker m = {NULL, {seed}, 2};
    assert_ok(wn_graph_create(arena, &m.graph));
    wn_graph_input(m.graph, "x", WAVENN_F32, WN_SHAPE(1, CHANNELS, length));
    return m;
}

/* NULL if the sequence is too short for some layer. Some graphs have an early output too. */
static wn_graph *make_graph(wn_arena *arena, uint64_t seed, bool recurrent, int64_t length) {
    maker m = start(arena, seed, length);
    wn_value *x = same_conv(&m, m.graph->inputs[0]);
    for (int64_t left = draw(&m, 1, 5); x && left; left--) {
        if (left == 3)
            wn_graph_output(m.graph, x);
        x = layer(&m, x, recurrent);
        x = x && wn_shape_count(&x->shape) ? x : NULL;
    }
    if (!x)
        return NULL;
    wn_graph_output(m.graph, x);
    assert_ok(wn_graph_tidy(m.graph));
    return m.graph;
}

static wn_status stream(wn_arena *arena, wn_graph *graph, int64_t strides, bool additive) {
    wn_timing *timings;
    WN_TRY(wn_timing_find(arena, graph, axes, &timings));
    int64_t step = strides * wn_timing_stride(graph, timings);
    return wn_apply_rewrite(graph, &wn_rewrite_stream,
                            &(wn_parameters){.stream = {axes, step, additive}});
}

/* Returns how many lengths it compared. `strides` is the step; 0 makes a window. */
static int compare(uint64_t seed, bool recurrent, int64_t strides) {
    WN_SCRATCH(arena);
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wn_graph *streamed = make_graph(&arena, seed, recurrent, WINDOW);
    require(streamed);
    assert_ok(stream(&arena, streamed, strides, seed % 2));
    assert_ok(wn_session_open_graph(&arena, streamed, NULL, &on_cpu, &session));

    wn_random random = {seed};
    int compared = 0;
    int64_t lengths[] = {1, 2 + (int64_t)seed % 11, 30 + (int64_t)seed % 37, strides ? 100 : WINDOW,
                         strides ? 101 : 2 * WINDOW + (int64_t)seed % 9};
    for (size_t i = 0; i < WN_COUNT(lengths); i++) {
        wn_graph *whole = make_graph(&arena, seed, recurrent, lengths[i]);
        if (!whole)
            continue;
        wn_tensor x =
            random_tensor(&arena, &random, "x", WAVENN_F32, whole->inputs[0]->shape, -1, 1);
        wn_tensors inputs = {&x, 1}, expected, actual;
        assert_ok(wn_oracle_run(&arena, whole, inputs, &expected));
        assert_ok(wn_sequence_run_whole(&arena, streamed, session, inputs, NULL, NULL, &actual));
        assert_int_equal(actual.count, expected.count);
        for (size_t j = 0; j < expected.count; j++) {
            assert_non_null(actual.items[j].name = wn_arena_printf(&arena, "seed %d, length %d",
                                                                   (int)seed, (int)lengths[i]));
            assert_close(&actual.items[j], &expected.items[j], 1e-4, 0);
        }
        compared++;
    }
    return compared;
}

static void steps_of_random_conv_graphs_equal_the_batch_run(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < GRAPHS; seed++)
        assert_true(compare(seed, false, 1 + (int64_t)seed % 5) >= 2);
}

static void steps_of_random_recurrent_graphs_equal_the_batch_run(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < GRAPHS; seed++)
        assert_true(compare(seed, true, 1 + (int64_t)seed % 3) >= 2);
}

static void masked_windows_equal_the_batch_run(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < GRAPHS; seed++)
        assert_true(compare(seed, false, 0) >= 2);
}

static void the_delay_is_what_the_layers_look_ahead(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    maker m = start(&arena, 1, WINDOW);
    wn_value *x = conv(&m, m.graph->inputs[0], 11, 1, 2, 5, 5);
    wn_graph_output(m.graph, conv(&m, x, 5, 2, 1, 2, 6));
    assert_ok(wn_graph_tidy(m.graph));
    assert_ok(stream(&arena, m.graph, 1, false));
    wn_stream_layout layout;
    assert_ok(wn_stream_layout_of(&arena, m.graph, axes, &layout));
    assert_int_equal(layout.frames, 2);
    assert_int_equal(layout.outputs[0].timing.before, 5 + 2 * 2);
    assert_int_equal(layout.outputs[0].timing.after, 5 + 2 * 6);
    assert_int_equal(layout.outputs[0].delay, 2 + 6);
}

static void expect_refusal(wn_arena *arena, maker *m, wn_value *y, const char *words) {
    require(y);
    wn_graph_output(m->graph, y);
    assert_ok(wn_graph_tidy(m->graph));
    for (wn_node *node = m->graph->first; node; node = node->next)
        node->name = node->op == WN_OP_Transpose ? node->name : "culprit";
    assert_fails(stream(arena, m->graph, 1, false), WAVENN_UNSUPPORTED, "node 'culprit'");
    assert_fails(stream(arena, m->graph, 1, false), WAVENN_UNSUPPORTED, words);
}

static void what_cannot_stream_is_refused_with_the_node_named(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    maker m = start(&arena, 1, WINDOW);
    expect_refusal(&arena, &m, WN_EMIT(m.graph, WN_OP_GlobalAveragePool, WN_IN(m.graph->inputs[0])),
                   "needs the whole sequence");
    m = start(&arena, 1, WINDOW);
    expect_refusal(&arena, &m,
                   WN_EMIT(m.graph, WN_OP_Softmax, WN_IN(m.graph->inputs[0]), WN_INTS("axis", 2)),
                   "needs the whole sequence");
    m = start(&arena, 1, WINDOW);
    expect_refusal(&arena, &m, recurrent_layer(&m, m.graph->inputs[0], "reverse"), "backwards");
    m = start(&arena, 1, WINDOW);
    wn_value *positions = weights(&m, WN_SHAPE(WINDOW));
    expect_refusal(&arena, &m, WN_EMIT(m.graph, WN_OP_Add, WN_IN(m.graph->inputs[0], positions)),
                   "a fixed length in time");
    m = start(&arena, 1, WINDOW);
    wn_value *pads = wn_graph_ints(m.graph, (int64_t[]){0, 0, 2, 0, 0, 2}, 6);
    expect_refusal(
        &arena, &m,
        WN_EMIT(m.graph, WN_OP_Pad, WN_IN(m.graph->inputs[0], pads), WN_TEXT("mode", "reflect")),
        "other than zeros");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_of_random_conv_graphs_equal_the_batch_run),
        cmocka_unit_test(steps_of_random_recurrent_graphs_equal_the_batch_run),
        cmocka_unit_test(masked_windows_equal_the_batch_run),
        cmocka_unit_test(the_delay_is_what_the_layers_look_ahead),
        cmocka_unit_test(what_cannot_stream_is_refused_with_the_node_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
