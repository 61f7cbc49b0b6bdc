/* The gate of the host's engines, on answers that are spoilt by hand. */
#include "graph/build.h"
#include "oracle/oracle.h"
#include "support/testing.h"
#include "tools/agreement.h"

enum { WIDTH = 16, PLANE = 36, DEPTH = 12 };

static wn_value *layer(wn_graph *graph, wn_random *random, wn_value *x, double gain) {
    wn_tensor w = random_tensor(&graph->arena, random, "w", WAVENN_F32,
                                WN_SHAPE(WIDTH, WIDTH, 1, 1), -0.43 * gain, 0.43 * gain);
    return WN_EMIT(graph, WN_OP_Conv,
                   WN_IN(x, wn_graph_constant(graph, WAVENN_F32, w.shape, w.data)));
}

static wn_value *rounded(wn_graph *graph, wn_value *x, float step) {
    wn_value *scale = wn_graph_constant(graph, WAVENN_F32, (wn_shape){0}, &step);
    wn_value *zero = wn_graph_constant(graph, WAVENN_I8, (wn_shape){0}, NULL);
    return WN_EMIT(graph, WN_OP_DequantizeLinear,
                   WN_IN(WN_EMIT(graph, WN_OP_QuantizeLinear, WN_IN(x, scale, zero)), scale, zero));
}

/* With a `step` it is deep and quantised, and otherwise one faint layer. */
static wn_known_run known_run(wn_arena *arena, float step) {
    wn_random random = {1};
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    wn_value *y = wn_graph_input(graph, "x", WAVENN_F32, WN_SHAPE(1, WIDTH, 6, 6));
    wn_tensor x = random_tensor(arena, &random, "x", WAVENN_F32, y->shape, -1, 1);
    for (int i = 0; step && i < DEPTH; i++)
        y = rounded(graph, layer(graph, &random, y, 1), step);
    wn_graph_output(graph, step ? y : layer(graph, &random, y, 1e-6));
    assert_ok(wn_graph_tidy(graph));
    wn_known_run known = {graph, {wn_arena_copy(arena, &x, sizeof x), 1}};
    assert_ok(wn_oracle_run(arena, graph, known.inputs, &known.outputs));
    return known;
}

static wn_status agrees_with_gain(const wn_known_run *known, size_t elements, float gain) {
    WN_SCRATCH(scratch);
    wn_tensor answer;
    wn_comparison all = {0};
    assert_ok(wn_tensor_copy(&scratch, known->outputs.items, &answer));
    for (size_t i = 0; i < elements; i++)
        ((float *)answer.data)[i] *= gain;
    return wn_outputs_agree((wn_tensors){&answer, 1}, known, 0, NULL, &all);
}

static void a_faint_output_must_be_right_too(void **state) {
    (void)state;
    WN_SCRATCH(scratch);
    wn_known_run known = known_run(&scratch, 0);
    assert_ok(agrees_with_gain(&known, PLANE, 1.0001f));
    assert_fails(agrees_with_gain(&known, PLANE, 0.9f), WAVENN_GATE_FAILED, "rounding alone");
}

static void another_rounding_agrees_and_a_dead_channel_does_not(void **state) {
    (void)state;
    WN_SCRATCH(scratch);
    wn_known_run known = known_run(&scratch, 0.03f), other = known_run(&scratch, 0.03001f);
    wn_comparison all = {0};
    other.outputs.items->name = known.outputs.items->name;
    assert_ok(wn_outputs_agree(other.outputs, &known, 0, NULL, &all));
    assert_true(all.misses > 0);
    assert_fails(agrees_with_gain(&known, PLANE, 0), WAVENN_GATE_FAILED, "rounding alone");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_faint_output_must_be_right_too),
        cmocka_unit_test(another_rounding_agrees_and_a_dead_channel_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
