/* Windows and sizes for which the driver computes wrong values, takes the shader core or never
 * ends, as wavenn lowers them. Each must stay on the NN and TP engines, and agree with the oracle.
 */
#include "npu/layers.h"
#include "npu/simulate.h"

typedef struct {
    const char *target;
    wn_type type;
} build;

static const build builds[] = {{"wave", WAVENN_F32},  {"wave", WAVENN_I16},    {"wave", WAVENN_U8},
                               {"imx8mp", WAVENN_U8}, {"a311d", WAVENN_U8},    {"a733", WAVENN_U8},
                               {"a733", WAVENN_I16},  {"t527", WAVENN_U8},     {"t527", WAVENN_I16},
                               {"s905d3", WAVENN_U8}, {"stm32mp25", WAVENN_U8}};

typedef struct form form;
struct form {
    wn_value *(*make)(sketch *net, wn_value *x, const form *self);
    wn_shape input;
    wn_window window;
    int64_t groups;
};

static wn_value *mix(sketch *net, wn_value *x) {
    require(x);
    int64_t channels = x->shape.dims[1];
    return random_conv(net, x, channels, channels > 64 ? channels : 1, wn_unit_window());
}

static void check_on(const build *chip, const form *tried, bool fast) {
    if (!is_tried(chip->target))
        return;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, chip->type, tried->input);
    wn_value *y = tried->make(&net, mix(&net, net.maps[0]), tried);
    wn_graph *graph = finish_sketch(&net, WN_IN(mix(&net, y)));
    wn_device *device = simulator_of(&arena, chip->target);
    wn_npu_build made;
    assert_ok(wn_npu_compile(&arena, device, fitted_to(&arena, graph, chip->target, fast), false,
                             NULL, &made));
    assert_ok(wn_program_check_strict(made.program));
    const json_t *engines = json_object_get(made.report, "engines");
    if (!made.program->target->emulates_tp || tried->window.rate[0] * tried->window.rate[1] == 1)
        assert_int_equal(json_integer_value(json_object_get(engines, "SH")), 0);
    double error = worst_npu_error(device, &made, random_inputs(&arena, graph, 1));
    if (error > 1)
        fail_at(__FILE__, __LINE__, "%s is off by %g times the gate", chip->target, error);
}

/* Each form on each chip, optimised and not by turns. */
static void check(const form *forms, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < WN_COUNT(builds); j++)
            check_on(&builds[j], &forms[i], (i + j) % 2 == 0);
}

#define CHECK(...) check((form[]){__VA_ARGS__}, WN_COUNT(((form[]){__VA_ARGS__})))

static wn_value *conv(sketch *net, wn_value *x, const form *self) {
    require(x);
    return random_conv(net, x, x->shape.dims[1], WN_MAX(self->groups, 1), self->window);
}

static wn_value *pool(sketch *net, wn_value *x, const form *self) {
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &self->window, NULL);
}

static wn_value *transposed(sketch *net, wn_value *x, const form *self) {
    x = wn_part_of(net->graph, x, 1, 1, 3);
    require(x);
    wn_value *weights = random_kernel(net, x, 3, 2, &self->window);
    return wn_emit_window(net->graph, WN_OP_ConvTranspose, WN_IN(x, weights), &self->window, NULL);
}

static void strides_over_wide_padding(void **state) {
    (void)state;
    CHECK({conv, WN_SHAPE(1, 6, 1, 5), {{7, 2}, {3, 3}, {1, 1}, {6, 3}, {0, 2}}, 2},
          {conv, WN_SHAPE(1, 3, 11, 13), {{5, 5}, {2, 3}, {1, 1}, {4, 4}}},
          {conv, WN_SHAPE(1, 1, 4, 6), {{1, 1}, {1, 2}, {1, 1}}});
}

static void strides_of_long_or_dilated_kernels(void **state) {
    (void)state;
    CHECK({conv, WN_SHAPE(1, 3, 1, 45), {{1, 17}, {1, 2}, {1, 1}, {0, 8}, {0, 6}}},
          {conv, WN_SHAPE(1, 3, 1, 40), {{1, 7}, {1, 2}, {1, 3}, {0, 9}, {0, 9}}},
          {conv, WN_SHAPE(1, 3, 12, 11), {{5, 5}, {3, 3}, {3, 3}, {12, 12}}, 3});
}

static void pairs_of_taps_and_odd_widths(void **state) {
    (void)state;
    CHECK({conv, WN_SHAPE(1, 3, 4, 6), {{1, 2}, {1, 1}, {1, 1}}},
          {conv, WN_SHAPE(1, 3, 6, 9), {{3, 3}, {2, 2}, {1, 1}, {1, 1}, {1, 1}}, 3});
}

static void wide_dilations(void **state) {
    (void)state;
    CHECK({conv, WN_SHAPE(1, 3, 5, 9), {{3, 1}, {1, 1}, {12, 12}, {12, 0}, {12, 0}}, 3},
          {conv, WN_SHAPE(1, 3, 1, 130), {{1, 7}, {1, 1}, {1, 64}, {0, 192}, {0, 192}}, 3});
}

static wn_value *of_one_column(sketch *net, wn_value *x, const form *self) {
    return conv(net, wn_part_of(net->graph, x, 3, 1, 1), self);
}

static void views_with_gaps(void **state) {
    (void)state;
    CHECK({conv, WN_SHAPE(2, 4, 9, 10), {{3, 3}, {1, 1}, {8, 8}, {8, 8}, {8, 8}}, 2},
          {of_one_column, WN_SHAPE(1, 3, 9, 4), {{3, 1}, {1, 1}, {1, 1}, {1, 0}, {1, 0}}});
}

static wn_value *in_two_halves(sketch *net, wn_value *x, const form *self) {
    wn_value *halves[2];
    for (int64_t i = 0; i < 2; i++) {
        wn_value *half = conv(net, wn_part_of(net->graph, x, 1, 6 * i, 6), self);
        halves[i] = mix(net, WN_EMIT(net->graph, WN_OP_Tanh, WN_IN(half)));
    }
    return wn_joined(net->graph, (wn_operands){halves, 2}, 1);
}

static void halves_of_interleaved_channels(void **state) {
    (void)state;
    form halves = {
        in_two_halves, WN_SHAPE(2, 12, 9, 8), {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}, 6};
    check_on(is_tried("wave") ? builds : &(build){chip_to_try(NULL), WAVENN_U8}, &halves, true);
}

static void transposed_convolutions(void **state) {
    (void)state;
    CHECK({transposed, WN_SHAPE(1, 4, 5, 1), {{3, 3}, {1, 3}, {1, 1}, {1, 1}, {1, 1}}},
          {transposed, WN_SHAPE(2, 4, 3, 4), {{3, 3}, {2, 2}, {1, 1}}},
          {transposed, WN_SHAPE(1, 4, 1, 7), {{1, 4}, {1, 2}, {1, 1}, {0, 1}, {0, 1}}});
}

static void pools_that_leave_rows_over(void **state) {
    (void)state;
    CHECK({pool, WN_SHAPE(1, 4, 8, 8), {{2, 2}, {2, 2}, {1, 1}, {0, 1}}},
          {pool, WN_SHAPE(1, 4, 9, 8), {{5, 5}, {2, 2}, {1, 1}, {1, 4}}});
}

static void wide_pools(void **state) {
    (void)state;
    CHECK({pool, WN_SHAPE(1, 4, 9, 8), {{7, 7}, {1, 1}, {1, 1}, {3, 1}, {3, 4}}},
          {pool, WN_SHAPE(1, 4, 1, 20), {{1, 6}, {1, 1}, {1, 1}, {0, 2}, {0, 3}}},
          {pool, WN_SHAPE(1, 4, 7, 4), {{7, 4}, {1, 1}, {1, 1}}});
}

static wn_value *padded_with(sketch *net, wn_value *x, float fill) {
    static const int64_t amounts[] = {0, 0, 1, 2, 0, 0, 0, 1};
    return WN_EMIT(net->graph, WN_OP_Pad,
                   WN_IN(x, wn_graph_ints(net->graph, amounts, WN_COUNT(amounts)),
                         wn_graph_constant(net->graph, WAVENN_F32, (wn_shape){0}, &fill)));
}

static wn_value *filled_conv(sketch *net, wn_value *x, const form *self) {
    return conv(net, padded_with(net, padded_with(net, x, 0), -1.5f), self);
}

static wn_value *filled_pool(sketch *net, wn_value *x, const form *self) {
    return pool(net, padded_with(net, x, 0), self);
}

/* The constant is outside the input's range. */
static wn_value *filled_and_rescaled(sketch *net, wn_value *x, const form *self) {
    static const float scale = 0.03f;
    static const int32_t zero_point = 90;
    wn_value *padded = padded_with(net, x, -2.5f);
    require(padded);
    padded->quant = (wn_quant){1, 0, &scale, &zero_point};
    return pool(net, padded, self);
}

static void constants_in_padding(void **state) {
    (void)state;
    wn_window padded = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
    CHECK({filled_conv, WN_SHAPE(1, 3, 5, 6), padded}, {filled_pool, WN_SHAPE(1, 3, 5, 6), padded});
    for (size_t i = 0; i < WN_COUNT(builds); i++)
        if (builds[i].type == WAVENN_U8)
            check_on(&builds[i], &(form){filled_and_rescaled, WN_SHAPE(1, 3, 5, 6), padded}, true);
}

static wn_value *sum_of_halves(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_Add,
                   WN_IN(wn_part_of(net->graph, x, 2, 0, 2), wn_part_of(net->graph, x, 2, 2, 2)));
}

/* In the square of the rows it would be millions of cycles, and minutes of the driver's time. */
static void thousands_of_short_rows(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 3000, 4));
    wn_graph *graph = finish_sketch(&net, WN_IN(sum_of_halves(&net, mix(&net, net.maps[0]))));
    wn_device *device = simulator_of(&arena, "wave");
    wn_npu_build made;
    assert_ok(
        wn_npu_compile(&arena, device, fitted_to(&arena, graph, "wave", true), false, NULL, &made));
    assert_ok(wn_program_check_strict(made.program));
    assert_in_range(json_integer_value(json_object_get(made.report, "cycles")), 1, 200000);
    assert_true(worst_npu_error(device, &made, random_inputs(&arena, graph, 1)) <= 1);

    wn_program *program;
    net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 3000, 4));
    graph = finish_sketch(&net, WN_IN(mix(&net, net.maps[0])));
    assert_ok(wn_program_build(&arena, fitted_to(&arena, graph, "a311d", false), &program));
    assert_fails(wn_program_check_strict(program), WAVENN_UNSUPPORTED, "thousands of channels");
    device = simulator_of(&arena, "a311d");
    assert_ok(wn_npu_compile(&arena, device, fitted_to(&arena, graph, "a311d", true), false, NULL,
                             &made));
    assert_ok(wn_program_check_strict(made.program));
    assert_true(worst_npu_error(device, &made, random_inputs(&arena, graph, 1)) == 0);
}

static wn_value *side_by_side(sketch *net, wn_value *x, const form *self) {
    (void)self;
    return wn_joined(net->graph, WN_IN(x, mix(net, x)), 3);
}

static void many_rows_are_joined_side_by_side(void **state) {
    (void)state;
    check_on(&(build){chip_to_try("a311d"), WAVENN_U8},
             &(form){side_by_side, WN_SHAPE(1, 32, 70, 3)}, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(strides_over_wide_padding),
                                       cmocka_unit_test(strides_of_long_or_dilated_kernels),
                                       cmocka_unit_test(pairs_of_taps_and_odd_widths),
                                       cmocka_unit_test(wide_dilations),
                                       cmocka_unit_test(views_with_gaps),
                                       cmocka_unit_test(halves_of_interleaved_channels),
                                       cmocka_unit_test(transposed_convolutions),
                                       cmocka_unit_test(pools_that_leave_rows_over),
                                       cmocka_unit_test(wide_pools),
                                       cmocka_unit_test(constants_in_padding),
                                       cmocka_unit_test(thousands_of_short_rows),
                                       cmocka_unit_test(many_rows_are_joined_side_by_side)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
