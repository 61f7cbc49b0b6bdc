/* Lowered graphs on the vendor's simulator, against the oracle.
 *
 * WAVENN_NPU_SEEDS sets how many random networks of each kind are tried. */
#include <string.h>

#include "compiler/npu/lower.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "plan/plan.h"

static json_int_t count_in(const wn_npu_build *build, const char *engine) {
    return json_integer_value(json_object_get(json_object_get(build->report, "engines"), engine));
}

/* Floats are within the FP16 gate, and integers exact. */
static wn_npu_build compile_and_check(wn_arena *arena, const wn_graph *graph, const char *target,
                                      wn_fitted *fitted, bool adapt) {
    WN_SCRATCH(scratch);
    wn_device *device = simulator_of(&scratch, target);
    wn_npu_build build;
    assert_ok(wn_npu_compile(arena, device, fitted, adapt, NULL, &build));
    double error = worst_npu_error(device, &build, random_inputs(arena, graph, 1));
    assert_true(error <= (graph->inputs[0]->quant.count ? 0 : 1));
    return build;
}

/* All of it on the NN and TP engines. Returns how many operations the TP engine has. */
static json_int_t check_on(const char *target, sketch *net, wn_operands outputs) {
    WN_SCRATCH(arena);
    wn_graph *graph = finish_sketch(net, outputs);
    wn_npu_build build =
        compile_and_check(&arena, graph, target, fitted_to(&arena, graph, target, true), false);
    assert_ok(wn_program_check_strict(build.program));
    assert_int_equal(count_in(&build, "SH"), 0);
    return count_in(&build, "TP");
}

static json_int_t check(sketch *net, wn_value *output) {
    return check_on(chip_to_try("wave"), net, WN_IN(output));
}

/* For what holds in any type: floats on a chip that has them. */
static wn_type usual_type(void) {
    return is_tried("wave") ? WAVENN_F32 : WAVENN_U8;
}

static void skip_without_int16(void) {
    const wn_target *chip;
    assert_ok(wn_target_find(chip_to_try("wave"), &chip));
    if (!chip->has_int16)
        skip();
}

static wn_value *mix(sketch *net, wn_value *x) {
    return random_conv(net, x, 4, 1, wn_unit_window());
}

static wn_value *dilated_k29(sketch *net) {
    wn_window window = {{1, 29}, {1, 1}, {1, 2}, {0, 28}, {0, 28}};
    return random_conv(net, net->maps[0], 8, 8, window);
}

static void the_driver_refuses_a_pad_of_28_until_it_is_rewritten(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F16, WN_SHAPE(1, 8, 64));
    wn_graph *graph = finish_sketch(&net, WN_IN(dilated_k29(&net)));

    const wn_target *wave;
    wn_partition unrewritten = {.on_npu = true, .graph = graph};
    wn_compiled compiled = {0};
    assert_ok(wn_target_find("wave", &wave));
    assert_ok(wn_lower_partition(&arena, wave, &unrewritten));
    assert_fails(wn_device_compile(simulator_of(&arena, "wave"), &arena, unrewritten.plan,
                                   (wn_npu_schedule){0}, 0, &compiled),
                 WAVENN_GRAPH_CREATE, "vivante.nn.convolution.layer");

    for (int optimise = 0; optimise < 2; optimise++) {
        wn_fitted *fitted = fitted_to(&arena, graph, "wave", optimise);
        wn_npu_build build = compile_and_check(&arena, graph, "wave", fitted, false);
        assert_int_equal(count_in(&build, "NN"), optimise ? 2 : 1);
        assert_int_equal(count_in(&build, "TP"), optimise ? 0 : 1);
    }
}

/* Without its rewrite, a max pool with a stride of 3 reaches the driver, which wants a shader. */
static void a_refused_node_is_found_and_moved_to_the_cpu(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 4, 12, 12));
    wn_value *x = relu_layer(&net, mix(&net, mix(&net, net.maps[0])));
    wn_value *pooled = WN_EMIT(net.graph, WN_OP_MaxPool, WN_IN(x), WN_INTS("kernel_shape", 3, 3),
                               WN_INTS("strides", 3, 3));
    wn_graph *graph = finish_sketch(&net, WN_IN(relu_layer(&net, mix(&net, pooled))));
    wn_fitted *fitted = fitted_to(&arena, graph, "wave", true);
    fitted->graph = graph;

    wn_npu_build build;
    assert_fails(wn_npu_compile(&arena, simulator_of(&arena, "wave"), fitted, false, NULL, &build),
                 WAVENN_GRAPH_CREATE, "pooling");
    build = compile_and_check(&arena, graph, "wave", fitted, true);
    assert_int_equal(fitted->refusal_count, 1);
    assert_string_equal(fitted->refusals[0].name, pooled->name);
    assert_fails(wn_program_check_strict(build.program), WAVENN_UNSUPPORTED, "vivante.nn.pooling");
}

static void fused_nodes_are_reported_with_their_convolution(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 4, 12, 12));
    wn_value *x = relu_layer(&net, mix(&net, net.maps[0]));
    x = WN_EMIT(net.graph, WN_OP_MaxPool, WN_IN(x), WN_INTS("kernel_shape", 2, 2),
                WN_INTS("strides", 2, 2));
    wn_graph *graph = finish_sketch(&net, WN_IN(x));
    wn_npu_build build =
        compile_and_check(&arena, graph, "wave", fitted_to(&arena, graph, "wave", true), false);
    json_int_t cycles = json_integer_value(json_object_get(build.report, "cycles"));
    assert_true(cycles > 0);
    for (size_t i = 0; i < 3; i++) {
        const json_t *node = json_array_get(json_object_get(build.report, "nodes"), i);
        assert_string_equal(json_string_value(json_object_get(node, "engine")), "NN");
        assert_int_equal(json_integer_value(json_object_get(node, "cycles")), i ? 0 : cycles);
    }
}

static void wide_depthwise_convolutions(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    for (int64_t channels = 960; channels <= 1152; channels += 192) {
        sketch net = start_sketch(&arena, 1, usual_type(), WN_SHAPE(1, channels, 4, 4));
        wn_window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
        assert_int_equal(check(&net, random_conv(&net, net.maps[0], channels, channels, window)),
                         0);
    }
}

static void no_average_pool_reaches_the_driver(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 4, 13, 13));
    wn_value *mean =
        WN_EMIT(net.graph, WN_OP_AveragePool, WN_IN(net.maps[0]), WN_INTS("kernel_shape", 13, 13));
    wn_graph *graph = finish_sketch(&net, WN_IN(mean));
    wn_npu_build build =
        compile_and_check(&arena, graph, "wave", fitted_to(&arena, graph, "wave", false), false);
    wn_plan plan;
    assert_null(wn_plan_read(build.program->partitions[0].plan, &plan));
    assert_int_equal(plan.call_count, 1);
    assert_int_equal(plan.calls[0].kind, WN_CALL_CONV);
    wn_plan_free(&plan);
}

static void each_kind_of_layer_runs_on_the_npu(void **state) {
    (void)state;
    layer *const *layers = LAYERS(grouped_layer, transposed_conv_layer, matrix_layer, affine_layer,
                                  sum_layer, prelu_layer, relu6_layer, table_layer, mean_layer,
                                  average_pool_layer, max_pool_layer, resize_layer, shuffle_layer,
                                  focus_layer, channels_last_layer, padded_layer);
    for (uint64_t i = 0; layers[i]; i++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, i, WAVENN_F32, WN_SHAPE(1, 3, 8, 10));
        check_on("wave", &net, WN_IN(mix(&net, layers[i](&net, mix(&net, net.maps[0])))));
    }
}

/* Each of the following once gave wrong values, and no message. */

static void kernels_with_equal_bytes_stay_apart(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, usual_type(), WN_SHAPE(1, 8, 12, 12));
    wn_window tall = {{9, 1}, {1, 1}, {1, 1}}, wide = {{1, 9}, {1, 1}, {1, 1}};
    check(&net, wn_emit_depthwise(net.graph, wn_emit_depthwise(net.graph, net.maps[0], &tall, 0.5),
                                  &wide, 0.5));
}

static void a_concatenation_can_be_reshaped_sliced_and_nested(void **state) {
    (void)state;
    for (int form = 0; form < 3; form++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, 1, usual_type(), WN_SHAPE(1, 3, 6, 8));
        wn_graph *graph = net.graph;
        wn_value *x = wn_joined(graph, WN_IN(mix(&net, net.maps[0]), mix(&net, net.maps[0])),
                                form == 2 ? 1 : 3);
        x = form == 0   ? wn_reshaped(graph, x, WN_SHAPE(1, 4, 12, 8))
            : form == 1 ? wn_part_of(graph, x, 3, 5, 7)
                        : wn_joined(graph, WN_IN(mix(&net, net.maps[0]), x, mix(&net, x)), 1);
        check(&net, mix(&net, x));
    }
}

static void a_concatenation_is_an_output_in_another_shape(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, usual_type(), WN_SHAPE(1, 3, 2, 3));
    wn_value *x = wn_joined(net.graph, WN_IN(mix(&net, net.maps[0]), mix(&net, net.maps[0])), 1);
    check(&net, wn_reshaped(net.graph, x, WN_SHAPE(1, 2, 8, 3)));
}

static void bytes_can_be_cut_and_joined_along_any_axis(void **state) {
    (void)state;
    for (int axis = 2; axis < 4; axis++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 3, 12, 12));
        wn_value *x = mix(&net, net.maps[0]),
                 *part = mix(&net, wn_part_of(net.graph, x, axis, 1, 6));
        check(&net, mix(&net, wn_joined(net.graph, WN_IN(part, mix(&net, x)), axis)));
    }
}

static void depthwise_siblings_can_be_joined(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 3, 6, 10));
    wn_window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    wn_value *x = mix(&net, net.maps[0]), *first = random_conv(&net, x, 4, 4, window);
    check(&net, mix(&net, wn_joined(net.graph,
                                    WN_IN(first, random_conv(&net, x, 4, 4, window), x, x), 1)));
}

static void an_output_that_is_read_again_is_written(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, usual_type(), WN_SHAPE(1, 3, 78));
    wn_value *rows = wn_transposed(net.graph, mix(&net, net.maps[0]), (const int64_t[]){0, 2, 1});
    wn_value *plane = wn_reshaped(net.graph, rows, WN_SHAPE(1, 6, 13, 4));
    check_on(
        chip_to_try("wave"), &net,
        WN_IN(plane, mix(&net, wn_transposed(net.graph, plane, (const int64_t[]){0, 3, 1, 2}))));
}

static void int16_is_fixed_point_to_the_driver(void **state) {
    (void)state;
    skip_without_int16();
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_I16, WN_SHAPE(1, 4, 6, 6));
    wn_value *x = transpose_layer(&net, relu6_layer(&net, net.maps[0]));
    check(&net, transposed_conv_layer(&net, x));
}

static void values_are_converted_between_layers(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 4, 6, 6));
    wn_value bytes = {.type = WAVENN_U8, .quant = {1, 0, (float[]){0.008f}, (int32_t[]){128}}};
    wn_value *x = wn_emit_depthwise(net.graph, net.maps[0], (wn_window[]){wn_unit_window()}, 0.9);
    x = mix(&net, wn_stored_like(WN_EMIT(net.graph, WN_OP_Identity, WN_IN(x)), &bytes));
    x = wn_stored_like(WN_EMIT(net.graph, WN_OP_Identity, WN_IN(x)), net.maps[0]);
    check_on("wave", &net, WN_IN(mix(&net, x)));
}

static void the_other_chips_need_no_shader(void **state) {
    (void)state;
    for (size_t i = 0; wn_target_name_at(i + 1); i++) {
        const char *target = wn_target_name_at(i + 1);
        if (strcmp(target, chip_to_try(target)) != 0)
            continue;
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, i, WAVENN_U8, WN_SHAPE(1, 8, 64));
        wn_value *x = wn_reshaped(net.graph, dilated_k29(&net), WN_SHAPE(1, 2, 16, 16));
        x = random_conv(&net, x, 4, 1, (wn_window){{3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}});
        check_on(target, &net, WN_IN(mix(&net, wn_joined(net.graph, WN_IN(x, mix(&net, x)), 3))));
    }
}

/* The driver may refuse a node, but what it accepts must be right. */
static void check_random(const char *chip, wn_type type, layer *const *layers, uint64_t seeds) {
    for (uint64_t seed = 0; seed < seeds_to_try(seeds); seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = random_network(&arena, seed, type, layers, 6);
        wn_device *device = simulator_of(&arena, chip);
        wn_npu_build build;
        assert_ok(wn_npu_compile(&arena, device, fitted_to(&arena, graph, chip, true), true, NULL,
                                 &build));
        double error = worst_npu_error(device, &build, random_inputs(&arena, graph, seed));
        if (error > 1)
            fail_at(__FILE__, __LINE__, "seed %d on %s is off by %g times the gate", (int)seed,
                    chip, error);
    }
}

static void random_networks(void **state) {
    (void)state;
    for (size_t i = 0; wn_target_name_at(i); i++) {
        const char *name = wn_target_name_at(i);
        const wn_target *chip;
        assert_ok(wn_target_find(name, &chip));
        if (strcmp(name, chip_to_try(name)) != 0)
            continue;
        uint64_t seeds = chip->has_float16 ? 12 : 3;
        check_random(name, WAVENN_U8, layout_layers, seeds);
        check_random(name, WAVENN_U8, integer_layers, seeds);
        if (!chip->has_float16)
            continue;
        check_random(name, WAVENN_F32, layout_layers, seeds);
        check_random(name, WAVENN_F32, float_layers, seeds);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_driver_refuses_a_pad_of_28_until_it_is_rewritten),
        cmocka_unit_test(a_refused_node_is_found_and_moved_to_the_cpu),
        cmocka_unit_test(fused_nodes_are_reported_with_their_convolution),
        cmocka_unit_test(wide_depthwise_convolutions),
        cmocka_unit_test(no_average_pool_reaches_the_driver),
        cmocka_unit_test(each_kind_of_layer_runs_on_the_npu),
        cmocka_unit_test(kernels_with_equal_bytes_stay_apart),
        cmocka_unit_test(a_concatenation_can_be_reshaped_sliced_and_nested),
        cmocka_unit_test(a_concatenation_is_an_output_in_another_shape),
        cmocka_unit_test(bytes_can_be_cut_and_joined_along_any_axis),
        cmocka_unit_test(depthwise_siblings_can_be_joined),
        cmocka_unit_test(an_output_that_is_read_again_is_written),
        cmocka_unit_test(int16_is_fixed_point_to_the_driver),
        cmocka_unit_test(values_are_converted_between_layers),
        cmocka_unit_test(the_other_chips_need_no_shader),
        cmocka_unit_test(random_networks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
