/* Engines that give back or share their weights compute what the others do, bit for bit. */
#include "cpu/trial.h"

#include <string.h>

#include "base/file.h"
#include "base/mapping.h"
#include "oracle/oracle.h"

/* Its graphs differ in their shapes, and not in their constants. */
typedef wn_value *layer_builder(trial *t, int64_t size);

static wn_value *weights(trial *t, wn_type type, wn_shape shape) {
    t->random = (wn_random){t->graph->value_count};
    return typed_operand(t, true, type, shape, -100, 100);
}

static wn_value *floats(trial *t, wn_shape shape) {
    return weights(t, WAVENN_F32, shape);
}

static wn_value *scaled_matrix_in_strips(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(size, 2203));
    x = EMIT(MatMul, WN_IN(x, floats(t, WN_SHAPE(2203, 2221))));
    return EMIT(Mul, WN_IN(x, floats(t, WN_SHAPE(2221))));
}

static wn_value *stack_of_matrices(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(size, 500));
    return EMIT(MatMul, WN_IN(x, floats(t, WN_SHAPE(5, 500, 501))));
}

static wn_value *one_matrix_in_three_forms(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(size, 900)), *w = floats(t, WN_SHAPE(900, 900));
    x = EMIT(Gemm, WN_IN(x, w), WN_INTS("transB", 1));
    x = EMIT(Gemm, WN_IN(x, w), WN_FLOAT("alpha", 0.5f));
    return EMIT(MatMul, WN_IN(x, w));
}

static wn_value *matrix_that_a_run_reads_too(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(size, 200, 200)), *w = floats(t, WN_SHAPE(200, 200));
    wn_value *view = EMIT(Reshape, WN_IN(w, trial_list(t, WN_SHAPE(1, 200, 200))));
    return EMIT(Max, WN_IN(EMIT(MatMul, WN_IN(x, w)), view));
}

static wn_value *convolve(trial *t, wn_value *x, wn_value *w, int64_t groups) {
    return EMIT(Conv, WN_IN(x, w), WN_INTS("pads", 1, 1, 1, 1), WN_INTS("group", groups));
}

/* By its size it has one tap, is direct, or is Winograd's. */
static wn_value *convolution(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(1, 70, size, size));
    return convolve(t, x, floats(t, WN_SHAPE(90, 70, 3, 3)), 1);
}

static wn_value *grouped_convolution(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(1, 600, size, 2));
    return convolve(t, x, floats(t, WN_SHAPE(750, 200, 3, 3)), 3);
}

static wn_value *integer_convolution(trial *t, int64_t size) {
    wn_value *x = typed_operand(t, false, WAVENN_U8, WN_SHAPE(1, 100, size, size), 0, 255);
    return EMIT(ConvInteger, WN_IN(x, weights(t, WAVENN_I8, WN_SHAPE(400, 100, 1, 1))));
}

static wn_value *recurrent_layer(trial *t, int64_t size) {
    wn_value *x = trial_input(t, WN_SHAPE(size, 1, 70));
    wn_value *w = floats(t, WN_SHAPE(2, 360, 70)), *r = floats(t, WN_SHAPE(2, 360, 90));
    return EMIT(LSTM, WN_IN(x, w, r), WN_INTS("hidden_size", 90),
                WN_TEXT("direction", "bidirectional"));
}

static layer_builder *const layers[] = {
    scaled_matrix_in_strips,     stack_of_matrices, one_matrix_in_three_forms,
    matrix_that_a_run_reads_too, convolution,       grouped_convolution,
    integer_convolution,         recurrent_layer};

static trial build(wn_arena *arena, layer_builder *layer, int64_t size) {
    trial t;
    start_trial(&t, arena, 0);
    wn_graph_output(t.graph, layer(&t, size));
    assert_ok(wn_graph_tidy(t.graph));
    return t;
}

static wn_bytes bytes_of(const wn_value *value) {
    wn_tensor tensor = wn_value_tensor(value);
    return (wn_bytes){value->data, value->data ? wn_tensor_bytes(&tensor) : 0};
}

static void move_constants(wn_graph *graph, wn_arena *mappings) {
    for (size_t i = 0; i < graph->value_count; i++) {
        wn_bytes old = bytes_of(graph->values[i]);
        void *place = wn_mapping_alloc(mappings, old.size);
        require(place);
        if (old.size)
            graph->values[i]->data = memcpy(place, old.data, old.size);
    }
}

static wn_tensor run(trial *t, wn_cpu_options options) {
    wn_cpu *cpu = NULL;
    assert_ok(wn_cpu_create(t->arena, t->graph, options, &cpu));
    memcpy(wn_cpu_inputs(cpu).items->data, t->inputs.items->data, wn_tensor_bytes(t->inputs.items));
    assert_ok(wn_cpu_run(cpu));
    return wn_cpu_outputs(cpu).items[0];
}

static bool is_discarded(const wn_value *constant) {
    static const uint8_t zeros[64];
    wn_bytes bytes = bytes_of(constant);
    return bytes.size > sizeof zeros * 2 &&
           !memcmp(bytes.data + bytes.size / 2, zeros, sizeof zeros);
}

static void only_weights_that_nothing_will_read_are_discarded(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(layers); i++) {
        WN_SCRATCH(arena);
        trial t = build(&arena, layers[i], 12);
        wn_tensor expected = run(&t, (wn_cpu_options){0});
        move_constants(t.graph, &arena);
        wn_tensor kept = run(&t, (wn_cpu_options){.constants = {&arena}, .frugal = true});
        wn_tensor spent = run(&t, (wn_cpu_options){.constants = {&arena, .expendable = true}});
        assert_close(&kept, &expected, 0, 0);
        assert_close(&spent, &expected, 0, 0);
        assert_int_equal(is_discarded(t.graph->values[1]),
                         layers[i] != matrix_that_a_run_reads_too);
    }
}

static void engines_of_many_shapes_share_a_store(void **state) {
    (void)state;
    static const int64_t sizes[] = {3, 1, 12, 4, 13};
    for (size_t i = 0; i < WN_COUNT(layers); i++) {
        WN_SCRATCH(model);
        wn_cpu_constants constants = {&model};
        wn_graph *first = build(&model, layers[i], 1).graph;
        move_constants(first, &model);
        assert_ok(wn_cpu_store_create(&model, &constants.store));
        for (size_t k = 0; k < WN_COUNT(sizes); k++) {
            WN_SCRATCH(arena);
            trial t = build(&arena, layers[i], sizes[k]);
            for (size_t id = 0; id < first->value_count; id++)
                t.graph->values[id]->data = first->values[id]->data;
            wn_tensor shared = run(&t, (wn_cpu_options){.constants = constants});
            wn_tensor expected = run(&t, (wn_cpu_options){0});
            assert_close(&shared, &expected, 0, 0);
        }
    }
}

static void strips_agree_with_the_oracle(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    trial t = build(&arena, scaled_matrix_in_strips, 1);
    wn_tensors expected;
    wn_tensor actual = run(&t, (wn_cpu_options){0});
    assert_ok(wn_oracle_run(&arena, t.graph, t.inputs, &expected));
    assert_close(&actual, expected.items, 5, 0); /* of results around 100,000 */
}

static void only_an_arenas_own_mappings_are_given_back(void **state) {
    (void)state;
    enum { SIZE = 1 << 18, EDGE = 100 };
    WN_SCRATCH(arena);
    WN_SCRATCH(other);
    uint8_t *plain = wn_arena_alloc(&arena, SIZE, 1), *own = wn_mapping_alloc(&arena, SIZE);
    const char *folder;
    wn_bytes file;
    require(plain && own);
    memset(plain, 7, SIZE);
    memset(own, 7, SIZE);
    assert_ok(wn_folder_scratch(&arena, &folder));
    const char *path = wn_arena_printf(&arena, "%s/file", folder);
    assert_ok(wn_file_write(path, own, SIZE, false));
    assert_ok(wn_file_map(&arena, path, SIZE, &file));

    wn_mapping_evict(&arena, file);
    wn_mapping_evict(&arena, (wn_bytes){own, SIZE});
    wn_mapping_discard(&arena, (wn_bytes){plain, SIZE});
    wn_mapping_discard(&other, (wn_bytes){own, SIZE});
    assert_false(memchr(file.data, 0, SIZE) || memchr(plain, 0, SIZE) || memchr(own, 0, SIZE));
    wn_mapping_discard(&arena, (wn_bytes){own + EDGE, SIZE - 2 * EDGE});
    assert_true(own[EDGE - 1] == 7 && own[SIZE / 2] == 0 && own[SIZE - EDGE] == 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_weights_that_nothing_will_read_are_discarded),
        cmocka_unit_test(engines_of_many_shapes_share_a_store),
        cmocka_unit_test(strips_agree_with_the_oracle),
        cmocka_unit_test(only_an_arenas_own_mappings_are_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
