/* What the conformance suite cannot show: quantised values, and bad data. */
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "oracle/oracle.h"
#include "support/testing.h"

static wn_value *scaled(wn_graph *graph, wn_value *value, wn_type type, float scale, int zero) {
    require(value);
    value->type = type;
    value->quant = wn_storage_create(graph, type, scale, zero).quant;
    return value;
}

static wn_graph *new_graph(wn_arena *arena) {
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    return graph;
}

static wn_status evaluate(wn_arena *arena, wn_graph *graph, wn_value *result, const void *input,
                          wn_tensors *out_outputs) {
    wn_graph_output(graph, result);
    assert_ok(wn_graph_tidy(graph));
    wn_tensor x = wn_value_tensor(graph->inputs[0]);
    x.data = (void *)input;
    return wn_oracle_run(arena, graph, (wn_tensors){&x, 1}, out_outputs);
}

static void ties_go_to_even_before_the_zero_point(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph = new_graph(&arena);
    wn_tensors y;
    wn_value *x = wn_graph_input(graph, "x", WAVENN_F32, WN_SHAPE(7));
    wn_value *stored = scaled(graph, WN_EMIT(graph, WN_OP_Identity, WN_IN(x)), WAVENN_U8, 2, 3);
    assert_ok(evaluate(&arena, graph, stored, (float[]){1, 3, -1, -3, -100, 1000, NAN}, &y));
    assert_memory_equal(y.items[0].data, ((uint8_t[]){3, 5, 3, 1, 0, 255, 3}), 7);
}

static void a_layer_sums_whole_steps_with_a_scale_for_each_channel(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph = new_graph(&arena);
    wn_tensors y;
    wn_value *x = wn_graph_input(graph, "x", WAVENN_U8, WN_SHAPE(1, 1, 3));
    wn_value *weights =
        wn_graph_constant(graph, WAVENN_I8, WN_SHAPE(2, 1, 2), (int8_t[]){1, 2, -4, 8});
    wn_value *bias = wn_graph_constant(graph, WAVENN_I32, WN_SHAPE(2), (int32_t[]){1, -16});
    require(weights);
    weights->quant = (wn_quant){2, 0, (float[]){0.5f, 0.125f}, (int32_t[]){0, 0}};
    wn_value *sum =
        WN_EMIT(graph, WN_OP_Conv, WN_IN(scaled(graph, x, WAVENN_U8, 0.1f, 10), weights, bias),
                WN_INTS("pads", 1, 0));
    assert_ok(evaluate(&arena, graph, scaled(graph, sum, WAVENN_U8, 0.1f, 100),
                       (uint8_t[]){12, 13, 5}, &y));
    /* The sums are 5, 9 and -6 halves, and 0, 0 and -68 eighths. Padding is the real zero. */
    assert_memory_equal(y.items[0].data, ((uint8_t[]){102, 104, 97, 100, 100, 92}), 6);
}

/* A sixth in float32 is a little more than a sixth, so 15 of them are no tie. */
static void the_multiplier_is_a_float32(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph = new_graph(&arena);
    wn_tensors y;
    wn_value *x = wn_graph_input(graph, "x", WAVENN_U8, WN_SHAPE(1, 1));
    wn_value *one = wn_graph_constant(graph, WAVENN_U8, WN_SHAPE(1, 1), (uint8_t[]){1});
    wn_value *product =
        WN_EMIT(graph, WN_OP_MatMul,
                WN_IN(scaled(graph, x, WAVENN_U8, 1, 0), scaled(graph, one, WAVENN_U8, 1, 0)));
    assert_ok(
        evaluate(&arena, graph, scaled(graph, product, WAVENN_U8, 6, 0), (uint8_t[]){15}, &y));
    assert_int_equal(*(const uint8_t *)y.items[0].data, 3);
}

static void integers_past_a_doubles_precision_stay_exact(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph = new_graph(&arena);
    wn_tensors y;
    wn_value *x = wn_graph_input(graph, "x", WAVENN_I64, WN_SHAPE(1));
    wn_value *sum = WN_EMIT(graph, WN_OP_Add, WN_IN(x, wn_graph_ints(graph, (int64_t[]){1}, 1)));
    assert_ok(evaluate(&arena, graph, sum, (int64_t[]){INT64_MAX - 2}, &y));
    assert_int_equal(*(const int64_t *)y.items[0].data, INT64_MAX - 1);
}

static void bad_data_is_refused(void **state) {
    (void)state;
    const struct {
        wn_op op;
        int64_t operand;
        const char *words;
    } cases[] = {{WN_OP_Gather, 2, "index 2 is out of range"}, {WN_OP_Div, 0, "divided by zero"}};
    for (size_t i = 0; i < WN_COUNT(cases); i++) {
        WN_SCRATCH(arena);
        wn_graph *graph = new_graph(&arena);
        wn_tensors y;
        wn_value *x = wn_graph_input(graph, "x", WAVENN_I64, WN_SHAPE(1));
        wn_value *result =
            WN_EMIT(graph, cases[i].op, WN_IN(wn_graph_ints(graph, (int64_t[]){7, 8}, 2), x));
        assert_fails(evaluate(&arena, graph, result, &cases[i].operand, &y), WAVENN_INVALID,
                     cases[i].words);
    }
}

static void a_node_without_inputs_can_be_given_one(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_graph *graph = new_graph(&arena);
    wn_value *x = wn_graph_input(graph, "x", WAVENN_I64, WN_SHAPE(2));
    wn_node *node = wn_graph_node(graph, WN_OP_Split, NULL, 0, 2);
    require(node);
    wn_node_set_input(graph, node, 1, x);
    assert_null(wn_node_input(node, 0));
    assert_ptr_equal(wn_node_input(node, 1), x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_go_to_even_before_the_zero_point),
        cmocka_unit_test(a_layer_sums_whole_steps_with_a_scale_for_each_channel),
        cmocka_unit_test(the_multiplier_is_a_float32),
        cmocka_unit_test(integers_past_a_doubles_precision_stay_exact),
        cmocka_unit_test(bad_data_is_refused),
        cmocka_unit_test(a_node_without_inputs_can_be_given_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
