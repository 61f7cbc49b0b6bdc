/* Graphs whose values are 8 bits here and int16 there: rewritten, on the CPU, and on each chip.
 *
 * WAVENN_NPU_SEEDS sets how many random networks of each kind are simulated. */
#include <math.h>
#include <string.h>

#include "compiler/npu/cost.h"
#include "compiler/passes/scales.h"
#include "cpu/engine.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

static const char *const chips[] = {"wave", "a311d", "imx8mp", "stm32mp25", "a733", "t527"};

static wn_value *stored_as(sketch *net, wn_value *value, wn_type type, float scale, int zero) {
    wn_storage storage = wn_storage_create(net->graph, type, scale, zero);
    require(value);
    value->type = storage.type;
    value->quant = storage.quant;
    return value;
}

static wn_value *converted(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_Identity, WN_IN(x));
}

static wn_value *in_any_width(sketch *net, wn_value *value) {
    wn_random *random = &net->random;
    if (wn_random_int(random, 0, 1))
        return stored_as(net, value, WAVENN_I16, ldexpf(1, -(int)wn_random_int(random, 11, 17)), 0);
    wn_type type = net->maps[0]->type == WAVENN_I8 ? WAVENN_I8 : WAVENN_U8;
    float scale = (float)wn_random_uniform(random, 0.004, 0.02);
    return stored_as(net, value, type, scale,
                     (int)wn_random_int(random, 40, 200) - (type == WAVENN_I8 ? 128 : 0));
}

static wn_value *one_of(sketch *net, wn_value *x, layer *const *layers) {
    int64_t count = 0;
    while (layers[count])
        count++;
    require(count > 0);
    wn_value *y = layers[wn_random_int(&net->random, 0, count - 1)](net, x);
    return y == x ? x : in_any_width(net, y);
}

static wn_value *residual(sketch *net, wn_value *x) {
    wn_value *branch = random_conv(net, x, x->shape.dims[1], 1, wn_unit_window());
    return WN_EMIT(net->graph, wn_random_int(&net->random, 0, 3) ? WN_OP_Add : WN_OP_Sub,
                   WN_IN(x, in_any_width(net, branch)));
}

static wn_value *clipped(sketch *net, wn_value *x) {
    float bounds[] = {wn_random_int(&net->random, 0, 1) ? 0 : -0.11f, 0.2f};
    return WN_EMIT(net->graph, WN_OP_Clip,
                   WN_IN(x, wn_graph_constant(net->graph, WAVENN_F32, (wn_shape){0}, &bounds[0]),
                         wn_graph_constant(net->graph, WAVENN_F32, (wn_shape){0}, &bounds[1])));
}

static wn_value *computing_layer(sketch *net, wn_value *x) {
    return one_of(net, x,
                  LAYERS(conv_layer, pointwise_layer, grouped_layer, transposed_conv_layer,
                         residual, residual, mean_layer, average_pool_layer, resize_layer, clipped,
                         converted));
}

/* What lies inside a table is float. */
static wn_value *function_of(sketch *net, wn_value *x, wn_op op, bool gates) {
    wn_value *y = WN_EMIT(net->graph, op, WN_IN(x));
    if (!gates)
        return y;
    return WN_EMIT(net->graph, WN_OP_Mul,
                   WN_IN(x, wn_stored_like(y, &(wn_value){.type = WAVENN_F32})));
}

static wn_value *function_layer(sketch *net, wn_value *x) {
    static const wn_op ops[] = {WN_OP_Sigmoid, WN_OP_HardSigmoid, WN_OP_Tanh, WN_OP_LeakyRelu};
    int64_t which = wn_random_int(&net->random, 0, WN_COUNT(ops) - 1);
    return in_any_width(net, function_of(net, x, ops[which], which < 2));
}

#define SHARING relu_layer, max_pool_layer, concat_layer, slice_layer, reshape_layer, shuffle_layer
static layer *const exact_layers[] = {SHARING,         computing_layer, computing_layer,
                                      computing_layer, computing_layer, computing_layer,
                                      computing_layer, computing_layer, NULL};
static layer *const all_layers[] = {SHARING,         computing_layer, computing_layer,
                                    computing_layer, computing_layer, function_layer,
                                    function_layer,  function_layer,  NULL};

static wn_graph *mixed_network(wn_arena *arena, uint64_t seed, const char *chip,
                               layer *const *layers) {
    wn_type bytes = strcmp(chip, "wave") ? WAVENN_U8 : WAVENN_I8;
    return random_network(arena, seed, bytes, layers, 6);
}

/* No 8-bit value of these networks has a larger step. */
#define COARSEST_STEP 0.02

static void assert_near(const wn_graph *graph, wn_tensors actual, wn_tensors expected, double steps,
                        uint64_t seed) {
    for (size_t i = 0; i < expected.count; i++) {
        const wn_tensor *got = &actual.items[i], *wanted = &expected.items[i];
        for (size_t j = 0; j < wn_shape_count(&wanted->shape); j++) {
            double error = wn_element_load(got->type, got->data, j) -
                           wn_element_load(wanted->type, wanted->data, j);
            if (fabs(error) * graph->outputs[i]->quant.scales[0] > steps * COARSEST_STEP)
                fail_at(__FILE__, __LINE__, "seed %d is %g steps off", (int)seed, error);
        }
    }
}

static void rewrites_keep_the_result(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        WN_SCRATCH(arena);
        const char *chip = chips[seed % WN_COUNT(chips)];
        wn_graph *graph = mixed_network(&arena, seed, chip, all_layers);
        wn_tensors inputs = random_inputs(&arena, graph, seed), expected, actual;
        assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
        assert_ok(wn_oracle_run(&arena, fitted_to(&arena, graph, chip, seed % 3)->graph, inputs,
                                &actual));
        assert_near(graph, actual, expected, 4, seed);
    }
}

static void the_cpu_engine_follows_the_oracle(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 400; seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = mixed_network(&arena, seed, chips[seed % 2], all_layers);
        wn_tensors inputs = random_inputs(&arena, graph, seed), expected;
        wn_cpu *cpu;
        assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
        assert_ok(wn_cpu_create(&arena, graph, (wn_cpu_options){0}, &cpu));
        memcpy(wn_cpu_inputs(cpu).items[0].data, inputs.items[0].data,
               wn_shape_count(&inputs.items[0].shape));
        assert_ok(wn_cpu_run(cpu));
        assert_near(graph, wn_cpu_outputs(cpu), expected, 1, seed);
    }
}

static double finest_result(const wn_program *program) {
    double finest = INFINITY;
    for (const wn_partition *at = program->partitions;
         at < program->partitions + program->partition_count; at++)
        for (size_t i = 0; at->on_npu && i < at->graph->output_count; i++)
            finest = fmin(finest, at->outputs[i].scale);
    return isfinite(finest) ? finest : 0;
}

/* Returns the worst error as a real number. */
static double simulate(const wn_graph *graph, const char *chip, wn_tensors inputs,
                       bool may_use_shader) {
    WN_SCRATCH(arena);
    wn_device *device = simulator_of(&arena, chip);
    wn_npu_build build;
    assert_ok(
        wn_npu_compile(&arena, device, fitted_to(&arena, graph, chip, true), false, NULL, &build));
    const json_t *engines = json_object_get(build.report, "engines");
    if (!may_use_shader) {
        assert_ok(wn_program_check_strict(build.program));
        assert_int_equal(json_integer_value(json_object_get(engines, "SH")), 0);
    }
    return worst_npu_error(device, &build, inputs) * finest_result(build.program);
}

static double simulate_sketch(sketch *net, wn_value *output, const char *chip) {
    WN_SCRATCH(arena);
    wn_graph *graph = finish_sketch(net, WN_IN(output));
    return simulate(graph, chip, random_inputs(&arena, graph, 1), false);
}

/* The chips that convert on the TP engine round a few elements the other way there. */
static void convolutions_change_the_width_on_every_chip(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(chips); i++) {
        if (!is_tried(chips[i]))
            continue;
        WN_SCRATCH(arena);
        const wn_target *chip;
        assert_ok(wn_target_find(chips[i], &chip));
        wn_window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
        sketch net = start_sketch(&arena, i, WAVENN_U8, WN_SHAPE(1, 4, 8, 8));
        wn_value *x = net.maps[0];
        for (int64_t groups = 1; groups <= 4; groups += 3) {
            x = stored_as(&net, random_conv(&net, x, 4, groups, window), WAVENN_I16, 0x1p-13f, 0);
            x = relu_layer(&net, x);
            x = stored_as(&net, random_conv(&net, x, 4, groups, window), WAVENN_U8, 0.013f, 101);
        }
        assert_true(simulate_sketch(&net, x, chips[i]) <= (chip->mixes_widths ? 0 : COARSEST_STEP));
    }
}

static void a_large_bias_leaves_int16_weights_their_bits(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_I16, WN_SHAPE(1, 2, 4, 4));
    wn_value *y = wn_emit_affine(net.graph, net.maps[0], (double[]){0.3, -0.01}, (double[]){90, 7});
    wn_node *layer_node = stored_as(&net, y, WAVENN_I16, 0x1p-8f, 0)->producer;
    wn_quantise_layer(net.graph, layer_node, WAVENN_I16, false, NULL);
    assert_true(layer_node->inputs[1]->quant.scales[0] == 0x1p-16f);
    assert_true(fabs(wn_real_at(layer_node->inputs[2], 0) - 90) < 1e-6);
    assert_true(simulate_sketch(&net, y, chip_to_try("a311d")) == 0);
}

/* An input that takes every value of its type. */
static double simulate_table(sketch *net, wn_value *y, const char *chip) {
    WN_SCRATCH(arena);
    wn_graph *graph = finish_sketch(net, WN_IN(y));
    wn_tensors inputs = random_inputs(&arena, graph, 1);
    wn_tensor *x = inputs.items;
    for (size_t i = 0; i < wn_shape_count(&x->shape); i++)
        wn_element_store(x->type, x->data, i, wn_type_lowest(x->type) + (double)i);
    return simulate(graph, chip, inputs, false);
}

static void smooth_tables_of_bytes_are_exact(void **state) {
    (void)state;
    static const wn_op ops[] = {WN_OP_Sigmoid, WN_OP_Tanh, WN_OP_LeakyRelu};
    for (uint64_t seed = 0; seed < 16; seed++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, seed, WAVENN_U8, WN_SHAPE(1, 1, 16, 16));
        float step = (float)wn_random_uniform(&net.random, 0.02, 0.1);
        int zero = (int)wn_random_int(&net.random, 60, 190);
        stored_as(&net, net.maps[0], WAVENN_U8, step, zero);
        bool is_silu = seed % 4 == 3;
        wn_value *y = function_of(&net, net.maps[0], ops[is_silu ? 0 : seed % 4], is_silu);
        stored_as(&net, y, WAVENN_U8, seed % 4 < 2 ? 2 / 255.0f : step * 0.77f,
                  seed % 4 < 2 ? 127 : 20);
        assert_true(simulate_table(&net, y, chip_to_try(chips[seed / 4])) == 0);
    }
}

static void a_table_reads_the_bytes_of_a_layer(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 4, 16, 16));
    wn_value *x = random_conv(&net, net.maps[0], 4, 1, wn_unit_window());
    x = function_of(&net, stored_as(&net, x, WAVENN_U8, 0.002f, 109), WN_OP_LeakyRelu, false);
    x = stored_as(&net, x, WAVENN_U8, 0.00123f, 9);
    assert_true(simulate_sketch(&net, x, chip_to_try("a733")) == 0);
}

/* The TP engine itself takes scales from 2^-15 to 1 only. */
static void int16_tables_take_any_scale(void **state) {
    (void)state;
    static const float scales[] = {0x1p-24f, 0x1p-16f, 0x1p-12f, 8};
    for (size_t i = 0; i < WN_COUNT(scales); i++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, i, WAVENN_I16, WN_SHAPE(1, 4, 128, 128));
        wn_value *x = stored_as(&net, net.maps[0], WAVENN_I16, scales[i], 0);
        wn_value *y = scales[i] == 0x1p-12f ? function_of(&net, x, WN_OP_Sigmoid, true)
                                            : function_of(&net, x, WN_OP_LeakyRelu, false);
        assert_true(simulate_table(&net, wn_stored_like(y, x), chip_to_try(chips[i])) <=
                    2 * scales[i]);
    }
}

static void int16_is_rescaled_by_any_shift(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(chips); i++) {
        if (!is_tried(chips[i]))
            continue;
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, i, WAVENN_I16, WN_SHAPE(1, 4, 6, 6));
        wn_value *x = wn_emit_affine(net.graph, net.maps[0], (double[]){1e-3, 1e-4, 0, 1e-3}, NULL);
        x = stored_as(&net, converted(&net, x), WAVENN_I16, 0x1p-18f, 0);
        x = stored_as(&net, wn_emit_affine(net.graph, relu_layer(&net, x), NULL, NULL), WAVENN_I16,
                      0x1p-21f, 0);
        assert_true(simulate_sketch(&net, x, chips[i]) == 0);
    }
}

static void deep_depthwise_convolutions_are_split(void **state) {
    (void)state;
    for (int narrows = 0; narrows < 2; narrows++) {
        WN_SCRATCH(arena);
        wn_window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
        sketch net = start_sketch(&arena, 1, WAVENN_I16, WN_SHAPE(1, 4, 5, 5));
        wn_value *x = random_conv(&net, net.maps[0], 130, 1, wn_unit_window());
        x = random_conv(&net, x, 130, 130, window);
        x = relu_layer(&net, narrows ? stored_as(&net, x, WAVENN_U8, 0.05f, 90) : x);
        wn_graph *graph = finish_sketch(&net, WN_IN(pointwise_layer(&net, x)));
        wn_graph *split = fitted_to(&arena, graph, "imx8mp", true)->graph;
        size_t blocks = 0;
        WN_EACH_NODE (node, split)
            blocks += wn_is_depthwise(node);
        assert_int_equal(blocks, 3);
        wn_tensors inputs = random_inputs(&arena, graph, 1), expected, actual;
        assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
        assert_ok(wn_oracle_run(&arena, split, inputs, &actual));
        assert_close(actual.items, expected.items, 0, 0);
        assert_true(simulate(graph, "imx8mp", inputs, false) == 0);
    }
}

static void the_estimate_of_cycles_is_near_the_simulators(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * WN_COUNT(chips); i++) {
        WN_SCRATCH(arena);
        const char *chip = chips[i / 2];
        if (!is_tried(chip))
            continue;
        wn_type type = i % 2 ? WAVENN_I16 : WAVENN_U8;
        wn_window window = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
        sketch net = start_sketch(&arena, i, type, WN_SHAPE(1, 16, 40, 40));
        wn_value *x = random_conv(&net, net.maps[0], 48, 1, wn_unit_window());
        x = random_conv(&net, function_of(&net, x, WN_OP_Tanh, false), 48, 48, window);
        wn_graph *graph = finish_sketch(&net, WN_IN(random_conv(&net, x, 16, 1, window)));
        wn_fitted *fitted = fitted_to(&arena, graph, chip, true);
        fitted->effort = WN_EFFORT_NONE; /* the schedule that the estimate is fitted to */
        wn_npu_build build;
        assert_ok(wn_npu_compile(&arena, simulator_of(&arena, chip), fitted, false, NULL, &build));
        double estimate = 0;
        WN_EACH_NODE (node, graph)
            estimate += wn_npu_cycles(fitted->target, node, wn_type_size(type), wn_type_size(type));
        double ratio = estimate / json_number_value(json_object_get(build.report, "cycles"));
        if (!(ratio > 0.4 && ratio < 2.5))
            fail_msg("on %s it is %g times the simulator's", chip, ratio);
    }
}

static void check_random(const char *name, layer *const *layers) {
    const wn_target *chip;
    assert_ok(wn_target_find(name, &chip));
    for (uint64_t i = 0; i < seeds_to_try(5); i++) {
        WN_SCRATCH(arena);
        uint64_t seed = i + 1000 * (chip->product_id % 100);
        wn_graph *graph = mixed_network(&arena, seed, name, layers);
        bool is_exact = chip->mixes_widths && layers == exact_layers;
        double error = simulate(graph, name, random_inputs(&arena, graph, seed), true);
        if (error > (is_exact ? 0 : 1.5 * COARSEST_STEP))
            fail_at(__FILE__, __LINE__, "%s: seed %d is off by %g", name, (int)seed, error);
    }
}

static void random_networks(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(chips); i++) {
        if (!is_tried(chips[i]))
            continue;
        check_random(chips[i], exact_layers);
        check_random(chips[i], all_layers);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewrites_keep_the_result),
        cmocka_unit_test(the_cpu_engine_follows_the_oracle),
        cmocka_unit_test(convolutions_change_the_width_on_every_chip),
        cmocka_unit_test(a_large_bias_leaves_int16_weights_their_bits),
        cmocka_unit_test(smooth_tables_of_bytes_are_exact),
        cmocka_unit_test(a_table_reads_the_bytes_of_a_layer),
        cmocka_unit_test(int16_tables_take_any_scale),
        cmocka_unit_test(int16_is_rescaled_by_any_shift),
        cmocka_unit_test(deep_depthwise_convolutions_are_split),
        cmocka_unit_test(the_estimate_of_cycles_is_near_the_simulators),
        cmocka_unit_test(random_networks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
