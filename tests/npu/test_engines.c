/* What a chip with a shader compiler gives to its shader core, and how one without does all the
 * same. */
#include <math.h>
#include <string.h>

#include "compiler/passes/scales.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

static const char *const with_shaders[] = {"imx8mp", "stm32mp25", "a733", "t527"};
static const char *const without_shaders[] = {"a311d", "wave"};

/* Either width holds about that range. */
static wn_value *stored(sketch *net, wn_value *value, bool is_wide, double low, double high) {
    wn_type type = is_wide ? WAVENN_I16 : WAVENN_U8;
    wn_scale pair = wn_scale_for_range(type, low, high, false);
    require(value);
    value->type = type;
    value->quant = wn_storage_create(net->graph, type, pair.scale, pair.zero_point).quant;
    return value;
}

static wn_value *new_input(sketch *net, wn_shape shape, bool is_wide, double low, double high) {
    const char *name = wn_arena_printf(&net->graph->arena, "x%zu", net->graph->input_count);
    return stored(net, wn_graph_input(net->graph, name, WAVENN_U8, shape), is_wide, low, high);
}

static sketch empty_sketch(wn_arena *arena) {
    sketch net = {.random = {1}};
    assert_ok(wn_graph_create(arena, &net.graph));
    return net;
}

static wn_fitted *fitted_whole(wn_arena *arena, const wn_graph *graph, const char *chip) {
    wn_passes passes = {0};
    wn_fitted *fitted = wn_arena_alloc(arena, 1, sizeof *fitted);
    require(fitted);
    assert_ok(wn_target_find(chip, &passes.target));
    assert_ok(wn_passes_fit(&passes, arena, graph, (wn_fit){true, true}, fitted));
    return fitted;
}

typedef struct {
    double steps; /* from the oracle, on the graph that the passes made */
    int shaded, unpriced;
} outcome;

static outcome simulate(const wn_graph *graph, const char *chip) {
    WN_SCRATCH(arena);
    wn_device *device = simulator_of(&arena, chip);
    wn_npu_build build;
    assert_ok(
        wn_npu_compile(&arena, device, fitted_whole(&arena, graph, chip), false, NULL, &build));
    assert_ok(wn_program_check_strict(build.program));
    assert_int_equal(json_integer_value(json_object_get(build.report, "partitions")), 1);
    const json_t *engines = json_object_get(build.report, "engines");
    return (outcome){worst_npu_error(device, &build, random_inputs(&arena, graph, 1)),
                     (int)json_integer_value(json_object_get(engines, "SH")),
                     (int)json_integer_value(json_object_get(build.report, "unpriced"))};
}

/* A thousandth of the largest int16. */
enum { WIDE_STEPS = 32 };

/* The NN cores of a chip with no TP engine do much of the shader's work too, in short floats. */
static void assert_shaded(outcome found, const char *name, int count, double steps) {
    const wn_target *chip;
    assert_ok(wn_target_find(name, &chip));
    assert_in_range(found.shaded, chip->emulates_tp ? 0 : count, count);
    assert_true(found.steps <= (chip->emulates_tp ? 2 * WIDE_STEPS : steps));
}

static double steps_lost_by_passes(const wn_graph *graph, const char *chip) {
    WN_SCRATCH(arena);
    wn_tensors inputs = random_inputs(&arena, graph, 1), expected, actual;
    assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
    assert_ok(wn_oracle_run(&arena, fitted_whole(&arena, graph, chip)->graph, inputs, &actual));
    double worst = 0;
    for (size_t i = 0; i < expected.count; i++) {
        const wn_tensor *got = &actual.items[i], *wanted = &expected.items[i];
        for (size_t j = 0; j < wn_shape_count(&wanted->shape); j++)
            worst = fmax(worst, fabs(wn_element_load(got->type, got->data, j) -
                                     wn_element_load(wanted->type, wanted->data, j)));
    }
    return worst;
}

static wn_value *copied(sketch *net, wn_value *x) {
    return wn_stored_like(wn_emit_affine(net->graph, x, NULL, NULL), x);
}

/* The bits of `widths` say which of the factors and the result have 16 bits. */
static wn_value *product_of(sketch *net, wn_shape first, wn_shape second, unsigned widths) {
    wn_value *a = new_input(net, first, widths & 1, -2.7, 3.9);
    wn_value *b = new_input(net, second, widths & 2, -0.11, 0.23);
    return stored(net, WN_EMIT(net->graph, WN_OP_Mul, WN_IN(a, b)), widths & 4, -0.7, 0.9);
}

/* One of each kind of broadcast. Each has the widths after those of the one before. */
static wn_graph *products(wn_arena *arena, unsigned first_widths, unsigned width_mask) {
    const wn_shape shapes[][2] = {{WN_SHAPE(1, 24, 5, 7), WN_SHAPE(1, 24, 1, 1)},
                                  {WN_SHAPE(1, 6, 5, 7), WN_SHAPE(1, 6, 5, 7)},
                                  {WN_SHAPE(1, 1, 5, 7), WN_SHAPE(1, 6, 5, 7)},
                                  {WN_SHAPE(1, 6, 5, 1), WN_SHAPE(1, 6, 1, 7)},
                                  {WN_SHAPE(2, 6, 3, 4), WN_SHAPE(6, 1, 1)},
                                  {WN_SHAPE(1, 11, 20), WN_SHAPE(1, 11, 1)},
                                  {WN_SHAPE(9, 14), WN_SHAPE(1, 14)},
                                  {WN_SHAPE(1, 37), WN_SHAPE(1, 37)}};
    sketch net = empty_sketch(arena);
    wn_value *results[WN_COUNT(shapes)];
    for (unsigned i = 0; i < WN_COUNT(shapes); i++)
        results[i] = product_of(&net, shapes[i][0], shapes[i][1], (first_widths + i) & width_mask);
    return finish_sketch(&net, (wn_operands){results, WN_COUNT(results)});
}

static void the_shader_multiplies_any_widths(void **state) {
    (void)state;
    for (unsigned i = 0; i < WN_COUNT(with_shaders); i++) {
        if (!is_tried(with_shaders[i]))
            continue;
        WN_SCRATCH(arena);
        outcome found = simulate(products(&arena, 3 * i, 7), with_shaders[i]);
        assert_shaded(found, with_shaders[i], 8, 2);
        assert_int_equal(found.unpriced, found.shaded);
    }
}

static void logarithms_give_the_product(void **state) {
    (void)state;
    for (unsigned widths = 0; widths < 8; widths++) {
        WN_SCRATCH(arena);
        const char *chip = without_shaders[widths % 2];
        assert_true(steps_lost_by_passes(products(&arena, widths, 3), chip) <= 1);
        assert_true(steps_lost_by_passes(products(&arena, widths, 7), chip) <= WIDE_STEPS);
    }
}

static void logarithms_need_no_shader(void **state) {
    (void)state;
    for (unsigned i = 0; i < WN_COUNT(without_shaders); i++) {
        if (!is_tried(without_shaders[i]))
            continue;
        WN_SCRATCH(arena);
        sketch net = empty_sketch(&arena);
        wn_value *y = product_of(&net, WN_SHAPE(1, 200, 7, 7), WN_SHAPE(1, 200, 1, 1), 0);
        outcome bytes = simulate(finish_sketch(&net, WN_IN(copied(&net, y))), without_shaders[i]);
        outcome any = simulate(products(&arena, 3 * i, 7), without_shaders[i]);
        assert_int_equal(bytes.shaded + any.shaded, 0);
        assert_true(bytes.steps <= 1);
        assert_true(any.steps <= WIDE_STEPS);
    }
}

/* The result has a 256th of the range that its factors allow, and neither of those has a sign. */
static void a_nearly_shut_gate_keeps_its_precision(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = empty_sketch(&arena);
    wn_value *x = new_input(&net, WN_SHAPE(1, 8, 6, 6), true, -250, 250);
    wn_value *gate = new_input(&net, WN_SHAPE(1, 8, 6, 6), false, -7, 0);
    gate = stored(&net, WN_EMIT(net.graph, WN_OP_Sigmoid, WN_IN(gate)), false, 0, 1);
    wn_value *y = WN_EMIT(net.graph, WN_OP_Mul, WN_IN(gate, relu_layer(&net, x)));
    wn_graph *graph = finish_sketch(&net, WN_IN(stored(&net, y, true, 0, 0.99)));
    size_t tables = 0;
    WN_EACH_NODE (node, fitted_whole(&arena, graph, "a311d")->graph)
        tables += node->op == WN_OP_Log;
    assert_int_equal(tables, 2);
    assert_true(steps_lost_by_passes(graph, "a311d") <= WIDE_STEPS);
    assert_true(simulate(graph, "a311d").steps <= WIDE_STEPS);
}

/* Its divisor takes both signs, and is never zero. */
static void a_quotient_needs_no_shader(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = empty_sketch(&arena);
    wn_value *a = new_input(&net, WN_SHAPE(1, 6, 9, 9), false, -1, 2);
    wn_value *b = new_input(&net, WN_SHAPE(1, 6, 1, 9), true, -3.9, 3.9);
    wn_value *y = stored(&net, WN_EMIT(net.graph, WN_OP_Div, WN_IN(a, b)), false, -4, 4);
    wn_graph *graph = finish_sketch(&net, WN_IN(y));
    assert_true(steps_lost_by_passes(graph, "imx8mp") <= 1);
    outcome found = simulate(graph, "imx8mp");
    assert_int_equal(found.shaded, 0);
    assert_true(found.steps <= 1);
}

static wn_value *softmax_of(sketch *net, wn_shape shape, int axis, unsigned widths) {
    wn_value *x = new_input(net, shape, widths & 1, -3.9, 3.9);
    return stored(net, WN_EMIT(net->graph, WN_OP_Softmax, WN_IN(x), WN_INTS("axis", axis)),
                  widths & 2, 0, 0.99);
}

static void a_softmax_between_layers_is_shaded(void **state) {
    (void)state;
    for (unsigned i = 0; i < WN_COUNT(with_shaders); i++) {
        if (!is_tried(with_shaders[i]))
            continue;
        WN_SCRATCH(arena);
        sketch net = empty_sketch(&arena);
        wn_value *results[4];
        for (unsigned axis = 0; axis < WN_COUNT(results); axis++)
            results[axis] =
                copied(&net, softmax_of(&net, WN_SHAPE(2, 5, 6, 19), (int)axis, axis + i));
        outcome found = simulate(finish_sketch(&net, (wn_operands){results, WN_COUNT(results)}),
                                 with_shaders[i]);
        assert_shaded(found, with_shaders[i], 4, 1);
    }
}

static size_t nodes_on_the_cpu(const wn_fitted *fitted, wn_op op) {
    WN_SCRATCH(arena);
    wn_program *program;
    size_t count = 0;
    assert_ok(wn_program_place(&arena, fitted, &program));
    for (size_t i = 0; i < program->placement_count; i++)
        count += program->placements[i].reason && program->placements[i].node->op == op;
    return count;
}

static void placement_heeds_the_engines(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = empty_sketch(&arena);
    wn_value *x = copied(&net, softmax_of(&net, WN_SHAPE(1, 4, 6, 6), 1, 0));
    x = wn_stored_like(WN_EMIT(net.graph, WN_OP_Softmax, WN_IN(x)), x);
    wn_fitted *fitted = fitted_whole(&arena, finish_sketch(&net, WN_IN(x)), "imx8mp");
    assert_int_equal(nodes_on_the_cpu(fitted, WN_OP_Softmax), 1); /* the final one */
    wn_target bare = *fitted->target;
    bare.engines &= ~(unsigned)WN_ENGINE_SHADER;
    fitted->target = &bare;
    assert_int_equal(nodes_on_the_cpu(fitted, WN_OP_Softmax), 2);
}

static wn_value *layer_norm_of(sketch *net, wn_shape shape, int axis, unsigned widths) {
    wn_shape row = {shape.rank - axis};
    memcpy(row.dims, shape.dims + axis, (size_t)row.rank * sizeof *row.dims);
    wn_value *inputs[] = {new_input(net, shape, widths & 1, -2, 3.9), NULL, NULL};
    size_t count = 2 + (axis > 1);
    for (size_t i = 1; i < count; i++) {
        wn_tensor numbers =
            random_tensor(&net->graph->arena, &net->random, "", WAVENN_F32, row, -1, 1);
        inputs[i] = wn_graph_constant(net->graph, WAVENN_F32, row, numbers.data);
    }
    return stored(net,
                  WN_EMIT(net->graph, WN_OP_LayerNormalization, ((wn_operands){inputs, count}),
                          WN_INTS("axis", axis)),
                  widths & 2, -3.9, 3.9);
}

static void a_layer_norm_is_shaded_and_unpriced(void **state) {
    (void)state;
    for (unsigned i = 0; i < WN_COUNT(with_shaders); i++) {
        if (!is_tried(with_shaders[i]))
            continue;
        WN_SCRATCH(arena);
        sketch net = empty_sketch(&arena);
        wn_value *rows = layer_norm_of(&net, WN_SHAPE(1, 9, 48), 2, 3 * i % 4);
        wn_value *planes = layer_norm_of(&net, WN_SHAPE(2, 3, 5, 7), 1, 2 * i);
        wn_graph *graph = finish_sketch(&net, WN_IN(rows, planes));
        assert_true(steps_lost_by_passes(graph, with_shaders[i]) == 0);
        outcome found = simulate(graph, with_shaders[i]);
        assert_shaded(found, with_shaders[i], 2, 1);
        assert_int_equal(found.unpriced, found.shaded);
    }
}

static wn_value *resized(sketch *net, bool is_wide, int64_t length, const char *mode,
                         const char *places) {
    wn_value *x = new_input(net, WN_SHAPE(1, 2, 2, length), is_wide, -1, 1.9);
    wn_value *sizes = wn_graph_ints(net->graph, (int64_t[]){1, 2, 4, 2 * length}, 4);
    return wn_stored_like(WN_EMIT(net->graph, WN_OP_Resize, WN_IN(x, NULL, NULL, sizes),
                                  WN_TEXT("mode", mode), WN_TEXT("nearest_mode", "floor"),
                                  WN_TEXT("coordinate_transformation_mode", places)),
                          x);
}

/* The older driver refuses to centre its pixels, so that such a node moves to the CPU. */
static void only_a_resize_too_long_for_convolutions_is_shaded(void **state) {
    (void)state;
    for (unsigned i = 0; i < WN_COUNT(with_shaders); i++) {
        if (!is_tried(with_shaders[i]))
            continue;
        WN_SCRATCH(arena);
        sketch net = empty_sketch(&arena);
        bool centres = !is_older_sdk(with_shaders[i]);
        wn_value *results[] = {
            resized(&net, i, 2100, "linear", centres ? "half_pixel" : "asymmetric"),
            resized(&net, false, 2100, "linear", centres ? "align_corners" : "asymmetric"),
            resized(&net, !i, 2100, "linear", "asymmetric"),
            resized(&net, i, 2100, "nearest", "asymmetric"),
            resized(&net, false, 10, "nearest", "asymmetric")};
        outcome found = simulate(finish_sketch(&net, (wn_operands){results, WN_COUNT(results)}),
                                 with_shaders[i]);
        assert_shaded(found, with_shaders[i], 3, 1); /* the TP engine repeats elements */
    }
}

/* Its simulator has no shader compiler, and so refuses a plan that would need one. */
static void assert_right_on_the_a311d(sketch *net, wn_operands outputs) {
    wn_graph *graph = finish_sketch(net, outputs);
    assert_true(steps_lost_by_passes(graph, "a311d") <= 1);
    assert_true(simulate(graph, "a311d").steps == 0);
}

static void strides_of_int16_need_no_shader(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_I16, WN_SHAPE(1, 4, 12, 13));
    wn_window window = {{3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1}};
    wn_value *dense = random_conv(&net, net.maps[0], 6, 1, window);
    assert_right_on_the_a311d(&net, WN_IN(dense, random_conv(&net, net.maps[0], 4, 4, window)));
}

static void strided_kernels_of_few_channels_need_no_shader(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 3, 8, 10));
    wn_window large = {{5, 5}, {2, 2}, {1, 1}, {2, 2}, {2, 2}}, oblong = {{3, 2}, {2, 2}, {1, 1}};
    wn_value *first = random_conv(&net, net.maps[0], 3, 3, large);
    assert_right_on_the_a311d(&net, WN_IN(first, random_conv(&net, net.maps[0], 3, 3, oblong)));
}

static void a_global_pool_reads_a_concatenation(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 4, 9, 14));
    wn_value *first = random_conv(&net, net.maps[0], 7, 1, wn_unit_window());
    wn_value *second =
        wn_stored_like(random_conv(&net, net.maps[0], 5, 1, wn_unit_window()), first);
    wn_value *both = wn_stored_like(wn_joined(net.graph, WN_IN(first, second), 1), first);
    wn_value *mean = WN_EMIT(net.graph, WN_OP_GlobalAveragePool, WN_IN(both));
    assert_right_on_the_a311d(&net, WN_IN(wn_stored_like(mean, first)));
}

static void a_global_pool_of_many_channels_needs_no_shader(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 1280, 7, 7));
    wn_value *mean = WN_EMIT(net.graph, WN_OP_GlobalAveragePool, WN_IN(net.maps[0]));
    assert_right_on_the_a311d(&net, WN_IN(stored(&net, mean, false, -0.3, 0.4)));
}

/* Its plane, as one column, has more rows than the NN engine takes. */
static void doubling_a_large_plane_needs_no_shader(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 2, 96, 96));
    wn_value *sizes = wn_graph_ints(net.graph, (int64_t[]){1, 2, 192, 192}, 4);
    wn_value *y = WN_EMIT(net.graph, WN_OP_Resize, WN_IN(net.maps[0], NULL, NULL, sizes));
    assert_right_on_the_a311d(&net, WN_IN(copied(&net, y)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_shader_multiplies_any_widths),
        cmocka_unit_test(logarithms_give_the_product),
        cmocka_unit_test(logarithms_need_no_shader),
        cmocka_unit_test(a_nearly_shut_gate_keeps_its_precision),
        cmocka_unit_test(a_quotient_needs_no_shader),
        cmocka_unit_test(a_softmax_between_layers_is_shaded),
        cmocka_unit_test(placement_heeds_the_engines),
        cmocka_unit_test(a_layer_norm_is_shaded_and_unpriced),
        cmocka_unit_test(only_a_resize_too_long_for_convolutions_is_shaded),
        cmocka_unit_test(doubling_a_large_plane_needs_no_shader),
        cmocka_unit_test(strided_kernels_of_few_channels_need_no_shader),
        cmocka_unit_test(strides_of_int16_need_no_shader),
        cmocka_unit_test(a_global_pool_reads_a_concatenation),
        cmocka_unit_test(a_global_pool_of_many_channels_needs_no_shader)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
