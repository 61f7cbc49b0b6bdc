/* The rewrites of quantised graphs, against the oracle on seeded random networks. */
#include "compiler/passes/regions.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/strands.h"
#include "compiler/quantise/quantise.h"
#include "graph/verify.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"
#include "session/gate.h"

enum { SEEDS = 60 };

static wn_tensors outputs_of(wn_arena *arena, const wn_graph *graph, uint64_t seed) {
    wn_tensors outputs;
    assert_ok(wn_oracle_run(arena, graph, random_inputs(arena, graph, seed), &outputs));
    return outputs;
}

/* Returns the rewritten graph. */
static wn_graph *assert_kept(wn_arena *arena, const wn_graph *graph, const wn_rewrite *rewrite,
                             wn_parameters parameters, double tolerance) {
    wn_graph *after;
    assert_ok(wn_graph_clone(arena, graph, &after));
    assert_ok(wn_apply_rewrite(after, rewrite, &parameters));
    wn_tensors expected = outputs_of(arena, graph, 1), actual = outputs_of(arena, after, 1);
    for (size_t i = 0; i < expected.count; i++)
        assert_close(&actual.items[i], &expected.items[i], tolerance, 0);
    return after;
}

static void assert_lacks(const wn_graph *graph, wn_op op) {
    WN_EACH_NODE (node, graph)
        assert_int_not_equal(node->op, op);
}

static wn_value *with_random_scale(sketch *net, wn_value *value) {
    require(value);
    float scale = (float)wn_random_uniform(&net->random, 0.02, 0.06);
    int zero = (int)(wn_type_lowest(value->type) + (double)wn_random_int(&net->random, 0, 255));
    value->quant = wn_storage_create(net->graph, value->type, scale, zero).quant;
    return value;
}

static void sums_become_convolutions(void **state) {
    (void)state;
    const wn_shape shapes[] = {WN_SHAPE(1, 5, 4, 6), WN_SHAPE(2, 3, 9), WN_SHAPE(1, 300, 2, 2),
                               WN_SHAPE(2, 40), WN_SHAPE(33)};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_type type = seed % 2 ? WAVENN_U8 : WAVENN_I8;
        sketch net = start_sketch(&arena, seed, type, shapes[seed % WN_COUNT(shapes)]);
        wn_value *a = with_random_scale(&net, net.graph->inputs[0]);
        wn_value *b = with_random_scale(&net, wn_graph_input(net.graph, "b", type, a->shape));
        wn_value *y = WN_EMIT(net.graph, seed % 3 ? WN_OP_Add : WN_OP_Sub, WN_IN(a, b));
        wn_graph *graph = finish_sketch(&net, WN_IN(with_random_scale(&net, y)));
        assert_lacks(assert_kept(&arena, graph, &wn_rewrite_sum_to_conv, (wn_parameters){0}, 2),
                     y->producer->op);
    }
}

static void a_sum_of_unlike_scales_is_left_alone(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 0, WAVENN_U8, WN_SHAPE(1, 2, 8));
    wn_value *a = with_random_scale(&net, net.graph->inputs[0]);
    wn_value *mask = wn_graph_input(net.graph, "mask", WAVENN_U8, a->shape);
    require(mask);
    mask->quant = wn_storage_create(net.graph, WAVENN_U8, 100, 255).quant;
    wn_graph *graph = finish_sketch(&net, WN_IN(WN_EMIT(net.graph, WN_OP_Add, WN_IN(a, mask))));
    assert_lacks(assert_kept(&arena, graph, &wn_rewrite_sum_to_conv, (wn_parameters){0}, 0),
                 WN_OP_Conv);
}

static wn_value *random_bounds(wn_arena *arena, sketch *net, wn_shape shape, double low) {
    wn_tensor bounds = random_tensor(arena, &net->random, NULL, WAVENN_F32, shape, low, low + 4);
    return wn_graph_constant(net->graph, WAVENN_F32, shape, bounds.data);
}

static void clamps_become_saturation(void **state) {
    (void)state;
    const wn_op ops[] = {WN_OP_Min, WN_OP_Max, WN_OP_Clip};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        sketch net =
            start_sketch(&arena, seed, seed % 2 ? WAVENN_U8 : WAVENN_I8, WN_SHAPE(1, 4, 5, 6));
        wn_value *x = with_random_scale(&net, net.graph->inputs[0]), *y;
        wn_op op = ops[seed % WN_COUNT(ops)];
        if (op == WN_OP_Clip) {
            wn_value *low = random_bounds(&arena, &net, (wn_shape){0}, -4);
            y = WN_EMIT(net.graph, op,
                        WN_IN(x, low, random_bounds(&arena, &net, (wn_shape){0}, 0)));
        } else {
            y = WN_EMIT(net.graph, op,
                        WN_IN(x, random_bounds(&arena, &net, WN_SHAPE(4, 1, 1), -2)));
        }
        wn_graph *graph = finish_sketch(&net, WN_IN(seed % 5 ? y : with_random_scale(&net, y)));
        assert_lacks(
            assert_kept(&arena, graph, &wn_rewrite_clamp_by_saturation, (wn_parameters){0}, 0), op);
    }
}

static void multipliers_fit_their_bits(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        int bits = seed % 2 ? 16 : 24, exponent;
        sketch net = start_sketch(&arena, seed, WAVENN_U8, WN_SHAPE(1, 4, 5, 6));
        wn_value *x = with_random_scale(&net, net.graph->inputs[0]);
        wn_value *y = with_random_scale(&net, random_conv(&net, x, 3, 1, wn_unit_window()));
        const wn_node *conv = assert_kept(&arena, finish_sketch(&net, WN_IN(y)),
                                          &wn_rewrite_fit_multipliers, (wn_parameters){bits}, 1)
                                  ->last;
        float weights = conv->inputs[1]->quant.scales[0];
        float twice_rounded = x->quant.scales[0] * weights / y->quant.scales[0];
        double whole = ldexpf(frexpf(twice_rounded, &exponent), bits);
        require(whole == floor(whole));
        require(twice_rounded ==
                (float)((double)x->quant.scales[0] * weights / y->quant.scales[0]));
    }
}

static void int8_becomes_uint8_exactly(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph =
            random_network(&arena, seed, WAVENN_I8,
                           LAYERS(add_layer, relu_layer, max_pool_layer, concat_layer), 3);

        wn_graph *after =
            assert_kept(&arena, graph, &wn_rewrite_unsigned_per_tensor, (wn_parameters){0}, 0);
        WN_EACH_NODE (node, after)
            require(node->op == WN_OP_Identity || node->inputs[0]->type == WAVENN_U8);
    }
}

static void any_factors_leave_a_region_as_it_was(void **state) {
    (void)state;
    size_t found = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_random random = {seed};
        wn_graph *graph =
            random_network(&arena, seed, WAVENN_F32,
                           LAYERS(conv_layer, grouped_layer, padded_layer, add_layer, relu_layer,
                                  prelu_layer, max_pool_layer, resize_layer, table_layer),
                           4);
        wn_regions regions;
        wn_region_factors chosen[32];
        assert_ok(wn_regions_find(&arena, graph, &regions));
        for (const wn_region *region = regions.items; region < regions.items + regions.count;
             region++) {
            wn_shape shape = WN_SHAPE((int64_t)region->channels);
            wn_tensor factors = random_tensor(&arena, &random, NULL, WAVENN_F64, shape, 0.1, 10);
            require(regions.count <= WN_COUNT(chosen));
            chosen[region - regions.items] =
                (wn_region_factors){region->values[0]->id, region->channels, factors.data};
        }
        found += regions.count;
        assert_kept(&arena, graph, &wn_rewrite_equalise,
                    (wn_parameters){.equalisation = {chosen, regions.count}}, 1e-4);
    }
    assert_in_range(found, SEEDS / 2, 10 * SEEDS);
}

static void any_bands_leave_a_strand_as_it_was(void **state) {
    (void)state;
    size_t found = 0;
    for (uint64_t seed = 0; seed < 4 * (uint64_t)SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_random random = {seed};
        wn_graph *graph = random_network(&arena, seed, WAVENN_F32,
                                         LAYERS(conv_layer, conv_layer, table_layer, relu_layer,
                                                grouped_layer, max_pool_layer, concat_layer),
                                         6);
        wn_strand_bands chosen[16];
        size_t count = 0;
        WN_EACH_NODE (node, graph) {
            wn_strand strand;
            assert_ok(wn_strand_from(&arena, node, &strand));
            if (strand.channels < 2)
                continue;
            size_t *order = wn_arena_alloc(&arena, strand.channels, sizeof *order);
            require(order && count < WN_COUNT(chosen));
            for (size_t c = 0; c < strand.channels; c++) {
                size_t other = (size_t)wn_random_int(&random, 0, (int64_t)c);
                order[c] = order[other];
                order[other] = c;
            }
            size_t cut = (size_t)wn_random_int(&random, 1, (int64_t)strand.channels - 1);
            chosen[count++] = (wn_strand_bands){
                node->outputs[0]->id, order, {{cut, 4}, {strand.channels - cut, 1}}, 2};
        }
        found += count;
        assert_kept(&arena, graph, &wn_rewrite_band_channels,
                    (wn_parameters){.banding = {chosen, count}}, 1e-4);
    }
    assert_in_range(found, SEEDS / 2, 20 * SEEDS);
}

/* On the input that calibrated it, nothing saturates, so all that is lost is rounding. */
static void every_kind_of_layer_can_be_quantised(void **state) {
    (void)state;
    const wn_target *wave;
    assert_ok(wn_target_find("wave", &wave));
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = random_network(&arena, seed, WAVENN_F32, float_layers, 3);
        wn_tensors inputs = random_inputs(&arena, graph, 1);
        wn_quantise_options options = {seed % 2 ? "i16" : "u8", {&inputs, NULL, 1}, "minmax"};
        wn_quantised made;
        assert_ok(wn_passes_quantise(&(wn_passes){wave}, &arena, graph, &options,
                                     wn_json_own(&arena, json_object()), &made));
        wn_tensors expected = outputs_of(&arena, graph, 1);
        wn_tensors actual = outputs_of(&arena, made.graph, 1);
        double snr = INFINITY;
        for (size_t i = 0; i < expected.count; i++) {
            wn_comparison found = wn_compare(&actual.items[i], &expected.items[i], (wn_grid){0});
            snr = fmin(snr, wn_comparison_snr(&found));
        }
        if (!(snr > (seed % 2 ? 50 : 25)))
            fail_msg("seed %d keeps only %.1f dB", (int)seed, snr);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_become_convolutions),
        cmocka_unit_test(a_sum_of_unlike_scales_is_left_alone),
        cmocka_unit_test(clamps_become_saturation),
        cmocka_unit_test(multipliers_fit_their_bits),
        cmocka_unit_test(int8_becomes_uint8_exactly),
        cmocka_unit_test(any_factors_leave_a_region_as_it_was),
        cmocka_unit_test(any_bands_leave_a_strand_as_it_was),
        cmocka_unit_test(every_kind_of_layer_can_be_quantised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
