/* Each rewrite leaves what the oracle computes as it was, on seeded random networks. */
#include <string.h>

#include "graph/print.h"
#include "graph/verify.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

enum { SEEDS = 150, DEPTH = 3 };

static void assert_same_outputs(wn_arena *arena, const wn_graph *before, wn_graph *after,
                                uint64_t seed) {
    wn_tensors inputs = random_inputs(arena, before, seed), expected, actual;
    assert_ok(wn_graph_verify(after));
    assert_ok(wn_oracle_run(arena, before, inputs, &expected));
    assert_ok(wn_oracle_run(arena, after, inputs, &actual));
    assert_int_equal(actual.count, expected.count);
    for (size_t i = 0; i < expected.count; i++) {
        double tolerance = wn_type_is_float(expected.items[i].type) ? 2e-5 : 0;
        assert_string_equal(actual.items[i].name, expected.items[i].name);
        assert_close(&actual.items[i], &expected.items[i], tolerance, tolerance);
    }
}

static size_t count_of(const wn_graph *graph, wn_op op) {
    size_t count = 0;
    WN_EACH_NODE (node, graph)
        count += node->op == op;
    return count;
}

/* Afterwards no `gone` is left; WN_OP_COUNT asks for nothing. Integers must stay exact. */
static void check(const wn_rewrite *rewrite, wn_type type, layer *const *layers, wn_op gone) {
    int changed = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_graph *before = random_network(&arena, seed, type, layers, DEPTH), *after;
        wn_parameters limit = {rewrite->option_name && !strcmp(rewrite->option_name, "kernel") ? 5
                                                                                               : 7};
        assert_ok(wn_graph_clone(&arena, before, &after));
        assert_ok(wn_context(wn_apply_rewrite(after, rewrite, &limit), "seed %d", (int)seed));
        assert_same_outputs(&arena, before, after, seed);
        assert_int_equal(count_of(after, gone), 0);
        wn_digest old, new;
        assert_ok(wn_graph_hash(before, &old));
        assert_ok(wn_graph_hash(after, &new));
        changed += memcmp(&old, &new, sizeof old) != 0;
    }
    assert_in_range(changed, SEEDS / 4, SEEDS);
}

static void check_exact(const wn_rewrite *rewrite, layer *const *layers, wn_op gone) {
    check(rewrite, WAVENN_F32, layers, gone);
    check(rewrite, WAVENN_U8, layers, gone);
}

static void pads_join_windows(void **state) {
    (void)state;
    check(&wn_rewrite_absorb_pad, WAVENN_F32, LAYERS(padded_layer), WN_OP_COUNT);
}

static void long_padding_is_made_first(void **state) {
    (void)state;
    check_exact(&wn_rewrite_explicit_pad, LAYERS(long_padded_layer, conv_layer), WN_OP_COUNT);
    check_exact(&wn_rewrite_spread_pad, LAYERS(long_padded_layer, padded_layer), WN_OP_Pad);
}

static void constants_become_borders(void **state) {
    (void)state;
    check_exact(&wn_rewrite_pad_to_concat, LAYERS(filled_layer), WN_OP_Pad);
}

static void strides_are_folded(void **state) {
    (void)state;
    check_exact(&wn_rewrite_fold_stride, LAYERS(strided_layer), WN_OP_COUNT);
    check_exact(&wn_rewrite_depthwise_stride, LAYERS(halving_layer, conv_layer, odd_conv_layer),
                WN_OP_COUNT);
    check_exact(&wn_rewrite_unstride, LAYERS(odd_conv_layer), WN_OP_COUNT);
    check_exact(&wn_rewrite_frame_stride, LAYERS(strided_layer), WN_OP_COUNT);
}

static void long_kernels_are_stacked(void **state) {
    (void)state;
    check_exact(&wn_rewrite_stack_taps, LAYERS(strided_layer, long_padded_layer), WN_OP_COUNT);
}

static void wide_dilations_become_long_rows(void **state) {
    (void)state;
    check_exact(&wn_rewrite_undilate, LAYERS(dilated_layer, long_padded_layer), WN_OP_COUNT);
}

static void transposed_convolutions_become_plain(void **state) {
    (void)state;
    check_exact(&wn_rewrite_deconv_to_conv, LAYERS(odd_transposed_conv_layer), WN_OP_COUNT);
}

static void planes_are_joined_row_by_row(void **state) {
    (void)state;
    check_exact(&wn_rewrite_join_rows, LAYERS(concat_layer), WN_OP_COUNT);
}

static wn_value *wide_pool_layer(sketch *net, wn_value *x) {
    wn_window window = wn_unit_window();
    int64_t side = wn_random_int(&net->random, 4, 9);
    for (int axis = 4 - x->shape.rank; axis < 2; axis++) {
        window.kernel[axis] = side;
        window.before[axis] = wn_random_int(&net->random, 0, side - 1);
        int64_t least = WN_MAX(0, side - window.before[axis] - wn_extent(x, axis));
        window.after[axis] = wn_random_int(&net->random, least, side - 1);
    }
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
}

static void wide_pools_become_chains(void **state) {
    (void)state;
    check(&wn_rewrite_chain_pools, WAVENN_U8, LAYERS(wide_pool_layer, conv_layer), WN_OP_COUNT);
}

static void products_become_convolutions(void **state) {
    (void)state;
    check_exact(&wn_rewrite_matmul_to_conv, LAYERS(matrix_layer), WN_OP_MatMul);
    check_exact(&wn_rewrite_matmul_to_conv, LAYERS(matrix_layer, relu_layer), WN_OP_Gemm);
}

static void groups_are_undone(void **state) {
    (void)state;
    check_exact(&wn_rewrite_ungroup, LAYERS(grouped_layer, transposed_conv_layer), WN_OP_COUNT);
}

static void scales_and_shifts_join_convolutions(void **state) {
    (void)state;
    check(&wn_rewrite_fold_affine, WAVENN_F32,
          LAYERS(affine_layer, affine_layer, conv_layer, transposed_conv_layer, table_layer,
                 add_layer),
          WN_OP_BatchNormalization);
}

static void arithmetic_is_spelled_out(void **state) {
    (void)state;
    check(&wn_rewrite_expand_arithmetic, WAVENN_F32, LAYERS(sum_layer, prelu_layer, table_layer),
          WN_OP_COUNT);
}

static void transposes_sink(void **state) {
    (void)state;
    check(&wn_rewrite_sink_transposes, WAVENN_F32, LAYERS(channels_last_layer, conv_layer),
          WN_OP_Transpose);
    check(
        &wn_rewrite_sink_transposes, WAVENN_F32,
        LAYERS(transpose_layer, reshape_layer, affine_layer, table_layer, sum_layer, concat_layer),
        WN_OP_COUNT);
}

static void selections_become_convolutions(void **state) {
    (void)state;
    check_exact(&wn_rewrite_select_to_conv, LAYERS(shuffle_layer, focus_layer), WN_OP_Gather);
    check_exact(&wn_rewrite_select_to_conv,
                LAYERS(shuffle_layer, transpose_layer, reshape_layer, slice_layer, concat_layer),
                WN_OP_COUNT);
}

static void resizes_become_convolutions(void **state) {
    (void)state;
    check(&wn_rewrite_resize_to_conv, WAVENN_F32, LAYERS(resize_layer), WN_OP_Resize);
}

static void means_become_convolutions(void **state) {
    (void)state;
    check(&wn_rewrite_mean_to_conv, WAVENN_F32, LAYERS(average_pool_layer), WN_OP_AveragePool);
    check(&wn_rewrite_mean_to_conv, WAVENN_F32, LAYERS(mean_layer), WN_OP_ReduceMean);
}

/* Its weight, 1/36, is no power of two, so int16 needs a finer scale than the weight itself. */
static void a_quantised_mean_is_the_true_mean(void **state) {
    (void)state;
    static const wn_type types[] = {WAVENN_U8, WAVENN_I8, WAVENN_I16};
    for (size_t i = 0; i < WN_COUNT(types); i++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, i, types[i], WN_SHAPE(1, 8, 6, 6));
        wn_graph *graph = finish_sketch(
            &net, WN_IN(WN_EMIT(net.graph, WN_OP_GlobalAveragePool, WN_IN(net.maps[0]))));
        wn_program *program;
        wn_tensors inputs = random_inputs(&arena, graph, i), expected, actual;
        assert_ok(wn_program_build(&arena, fitted_to(&arena, graph, "wave", true), &program));
        assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
        assert_ok(wn_oracle_run(&arena, program->graph, inputs, &actual));
        assert_close(actual.items, expected.items, 1, 0);
    }
}

/* Weights are signed whatever the input is, and coarse enough for the shift to fit a bias. */
static void gains_and_shifts_survive_on_sixteen_bits(void **state) {
    (void)state;
    static const double gains[] = {1, -1, 0.37, -1.5}, shifts[] = {0, 0.2, -9, 9};
    static const float scale = 0x1p-15f;
    static const int32_t zero_points[] = {0, 32768};
    for (int is_unsigned = 0; is_unsigned < 2; is_unsigned++) {
        WN_SCRATCH(arena);
        sketch net =
            start_sketch(&arena, 1, is_unsigned ? WAVENN_U16 : WAVENN_I16, WN_SHAPE(1, 4, 1));
        net.maps[0]->quant = (wn_quant){1, 0, &scale, &zero_points[is_unsigned]};
        wn_value *y = wn_emit_affine(net.graph, net.maps[0], gains, shifts);
        require(y);
        for (size_t i = 0; i < 4; i++) {
            assert_float_equal(wn_real_at(y->producer->inputs[1], i), gains[i], 1e-3);
            assert_float_equal(wn_real_at(y->producer->inputs[2], i), shifts[i], 1e-3);
        }
    }
}

static void max_pools_step_plainly(void **state) {
    (void)state;
    check_exact(&wn_rewrite_plain_max_pool, LAYERS(max_pool_layer, odd_max_pool_layer),
                WN_OP_GlobalMaxPool);
}

static void all_passes_together_keep_the_result(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 4 * SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = random_network(&arena, seed, WAVENN_F32, float_layers, 6);
        wn_fitted *fitted = fitted_to(&arena, graph, "wave", seed % 2);
        wn_program *program;
        assert_ok(wn_context(wn_program_build(&arena, fitted, &program), "seed %d", (int)seed));
        assert_same_outputs(&arena, graph, program->graph, seed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(pads_join_windows),
                                       cmocka_unit_test(long_padding_is_made_first),
                                       cmocka_unit_test(constants_become_borders),
                                       cmocka_unit_test(strides_are_folded),
                                       cmocka_unit_test(planes_are_joined_row_by_row),
                                       cmocka_unit_test(long_kernels_are_stacked),
                                       cmocka_unit_test(wide_dilations_become_long_rows),
                                       cmocka_unit_test(transposed_convolutions_become_plain),
                                       cmocka_unit_test(wide_pools_become_chains),
                                       cmocka_unit_test(products_become_convolutions),
                                       cmocka_unit_test(groups_are_undone),
                                       cmocka_unit_test(scales_and_shifts_join_convolutions),
                                       cmocka_unit_test(arithmetic_is_spelled_out),
                                       cmocka_unit_test(transposes_sink),
                                       cmocka_unit_test(selections_become_convolutions),
                                       cmocka_unit_test(resizes_become_convolutions),
                                       cmocka_unit_test(means_become_convolutions),
                                       cmocka_unit_test(a_quantised_mean_is_the_true_mean),
                                       cmocka_unit_test(gains_and_shifts_survive_on_sixteen_bits),
                                       cmocka_unit_test(max_pools_step_plainly),
                                       cmocka_unit_test(all_passes_together_keep_the_result)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
