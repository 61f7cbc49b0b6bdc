/* Which nodes go to the NPU, in how many partitions, and what is said about the others. No device.
 */
#include <string.h>

#include "npu/layers.h"
#include "npu/simulate.h"

typedef struct {
    wn_arena arena;
    sketch net;
    wn_value *x;
    wn_program *program;
    json_t *report;
} scene;

/* A convolution of this input is well worth an NPU call. */
static int set_up(void **state) {
    scene *s = *state = test_calloc(1, sizeof *s);
    s->net = start_sketch(&s->arena, 1, WAVENN_F32, WN_SHAPE(1, 16, 32, 32));
    s->x = s->net.maps[0];
    return 0;
}

static int tear_down(void **state) {
    wn_arena_release(&((scene *)*state)->arena);
    test_free(*state);
    return 0;
}

static wn_value *conv(scene *s, wn_value *x) {
    return random_conv(&s->net, x, 16, 1, wn_unit_window());
}

static void place_on(scene *s, const char *target, wn_operands outputs) {
    wn_graph *graph = finish_sketch(&s->net, outputs);
    wn_fitted *fitted = fitted_to(&s->arena, graph, target, true);
    assert_ok(wn_program_build(&s->arena, fitted, &s->program));
    assert_ok(wn_program_report(&s->arena, s->program, NULL, &s->report));
}

static void place(scene *s, wn_value *output) {
    place_on(s, "wave", WN_IN(output));
}

static json_int_t partitions(const scene *s) {
    return json_integer_value(json_object_get(s->report, "partitions"));
}

static void assert_placed(const scene *s, const wn_value *value, const char *engine,
                          const char *words) {
    require(value);
    const json_t *entry =
        json_array_get(json_object_get(s->report, "nodes"), value->producer->origins[0]);
    assert_string_equal(json_string_value(json_object_get(entry, "engine")), engine);
    assert_non_null(strstr(json_string_value(json_object_get(entry, "reason")), words));
}

static void a_product_of_activations_parts_the_graph(void **state) {
    scene *s = *state;
    wn_value *product = WN_EMIT(s->net.graph, WN_OP_Mul, WN_IN(conv(s, s->x), conv(s, s->x)));
    place(s, conv(s, product));
    assert_int_equal(partitions(s), 2);
    assert_placed(s, product, "CPU", "multiplies two activations only");
    assert_true(json_real_value(json_object_get(s->report, "npu_mac_fraction")) == 1);
    assert_fails(wn_program_check_strict(s->program), WAVENN_UNSUPPORTED, product->producer->name);
}

static void branches_share_their_partitions(void **state) {
    scene *s = *state;
    wn_value *ends[3];
    for (size_t i = 0; i < WN_COUNT(ends); i++)
        ends[i] = conv(s, WN_EMIT(s->net.graph, WN_OP_Floor, WN_IN(conv(s, s->x))));
    place_on(s, "wave", (wn_operands){ends, WN_COUNT(ends)});
    assert_int_equal(partitions(s), 2);
    assert_int_equal(s->program->partition_count, 3);
}

static void a_small_partition_is_not_worth_a_call(void **state) {
    scene *s = *state;
    wn_graph *graph = s->net.graph;
    wn_value *row = wn_emit_reshape(graph, conv(s, s->x), WN_SHAPE(1, 16384));
    row = wn_part_of(graph, WN_EMIT(graph, WN_OP_Softmax, WN_IN(row)), 1, 0, 481);
    wn_value *erf = WN_EMIT(graph, WN_OP_Erf, WN_IN(row));
    place(s, erf);
    assert_int_equal(partitions(s), 1);
    assert_placed(s, erf, "CPU", "less time than an NPU call");
}

static void a_final_softmax_is_strict_enough(void **state) {
    scene *s = *state;
    wn_value *softmax = WN_EMIT(s->net.graph, WN_OP_Softmax, WN_IN(conv(s, s->x)));
    place(s, transpose_layer(&s->net, softmax));
    assert_placed(s, softmax, "CPU", "a final softmax");
    assert_ok(wn_program_check_strict(s->program));
    assert_false(s->program->partitions[1].arithmetic);
}

static void an_inner_softmax_is_not(void **state) {
    scene *s = *state;
    place(s, conv(s, WN_EMIT(s->net.graph, WN_OP_Softmax, WN_IN(conv(s, s->x)))));
    assert_fails(wn_program_check_strict(s->program), WAVENN_UNSUPPORTED, "(Softmax)");
}

static void moving_alone_is_no_work_for_the_npu(void **state) {
    scene *s = *state;
    place(s, transpose_layer(&s->net, s->x));
    assert_int_equal(partitions(s), 0);
    assert_fails(wn_program_check_strict(s->program), WAVENN_UNSUPPORTED, "no work");
}

static void transposes_at_the_edges_are_the_cpus(void **state) {
    scene *s = *state;
    wn_value *first =
        WN_EMIT(s->net.graph, WN_OP_Transpose, WN_IN(s->x), WN_INTS("perm", 0, 3, 1, 2));
    wn_value *last =
        WN_EMIT(s->net.graph, WN_OP_Transpose, WN_IN(conv(s, first)), WN_INTS("perm", 0, 2, 3, 1));
    place(s, WN_EMIT(s->net.graph, WN_OP_Sigmoid, WN_IN(last)));
    assert_placed(s, first, "CPU", "edge");
    assert_placed(s, last, "CPU", "edge");
    assert_ok(wn_program_check_strict(s->program));
}

static void a_table_is_one_call(void **state) {
    scene *s = *state;
    wn_graph *graph = s->net.graph;
    wn_value *gate = WN_EMIT(graph, WN_OP_Tanh, WN_IN(WN_EMIT(graph, WN_OP_Softplus, WN_IN(s->x))));
    place(s, WN_EMIT(graph, WN_OP_Mul, WN_IN(s->x, gate)));
    assert_int_equal(s->program->partition_count, 1);
    assert_int_equal(s->program->partitions[0].call_count, 1);
}

static void a_function_too_steep_for_a_table_stays_on_the_cpu(void **state) {
    scene *s = *state;
    wn_value *power = WN_EMIT(s->net.graph, WN_OP_Exp, WN_IN(conv(s, s->x)));
    place(s, power);
    assert_placed(s, power, "CPU", "cannot follow");
}

/* 16.5 lies midway between two points, where a line misses the corner by a quarter. */
static void a_corner_between_two_points_stays_on_the_npu(void **state) {
    scene *s = *state;
    wn_value *high = wn_graph_constant(s->net.graph, WAVENN_F32, (wn_shape){0}, &(float){16.5f});
    wn_value *clipped = WN_EMIT(s->net.graph, WN_OP_Clip, WN_IN(conv(s, s->x), NULL, high));
    place(s, clipped);
    assert_placed(s, clipped, "NPU", "");
}

static void squares_under_a_root_stay_on_the_cpu(void **state) {
    scene *s = *state;
    wn_graph *graph = s->net.graph;
    wn_value *a = conv(s, s->x), *b = conv(s, s->x), *c = conv(s, s->x);
    wn_value *square = WN_EMIT(graph, WN_OP_Mul, WN_IN(a, a));
    wn_value *sum =
        WN_EMIT(graph, WN_OP_Add, WN_IN(square, WN_EMIT(graph, WN_OP_Mul, WN_IN(b, b))));
    wn_value *harmless = WN_EMIT(graph, WN_OP_Mul, WN_IN(c, c));
    place_on(s, "wave", WN_IN(WN_EMIT(graph, WN_OP_Sqrt, WN_IN(sum)), harmless));
    assert_placed(s, square, "CPU", "squares");
    assert_placed(s, sum, "CPU", "squares");
    assert_placed(s, harmless, "NPU", "");
}

static void floats_stay_off_the_8_bit_chips(void **state) {
    scene *s = *state;
    wn_value *y = conv(s, s->x);
    place_on(s, "a311d", WN_IN(y));
    assert_placed(s, y, "CPU", "quantised values only");
    assert_true(json_real_value(json_object_get(s->report, "npu_mac_fraction")) == 0);
}

static void every_output_comes_from_a_partition(void **state) {
    scene *s = *state;
    wn_value *constant = wn_graph_constant(s->net.graph, WAVENN_I64, WN_SHAPE(2), NULL);
    place_on(s, "wave", WN_IN(conv(s, s->x), constant));
    assert_non_null(wn_graph_find(s->program->partitions[0].graph, constant->name));
}

static void a_refused_node_stays_on_the_cpu(void **state) {
    scene *s = *state;
    wn_value *refused = conv(s, conv(s, s->x));
    wn_fitted *fitted = fitted_to(&s->arena, finish_sketch(&s->net, WN_IN(refused)), "wave", true);
    fitted->refusals = &(wn_refusal){refused->name, "the driver's words"};
    fitted->refusal_count = 1;
    assert_ok(wn_program_build(&s->arena, fitted, &s->program));
    assert_ok(wn_program_report(&s->arena, s->program, NULL, &s->report));
    assert_placed(s, refused, "CPU", "the driver's words");
    assert_int_equal(partitions(s), 1);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_product_of_activations_parts_the_graph),
                                       TEST(branches_share_their_partitions),
                                       TEST(a_small_partition_is_not_worth_a_call),
                                       TEST(a_final_softmax_is_strict_enough),
                                       TEST(an_inner_softmax_is_not),
                                       TEST(moving_alone_is_no_work_for_the_npu),
                                       TEST(transposes_at_the_edges_are_the_cpus),
                                       TEST(a_table_is_one_call),
                                       TEST(a_function_too_steep_for_a_table_stays_on_the_cpu),
                                       TEST(a_corner_between_two_points_stays_on_the_npu),
                                       TEST(squares_under_a_root_stay_on_the_cpu),
                                       TEST(floats_stay_off_the_8_bit_chips),
                                       TEST(every_output_comes_from_a_partition),
                                       TEST(a_refused_node_stays_on_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
