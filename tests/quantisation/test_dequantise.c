/* A quantised graph that is made float again keeps the clamps that its ranges were. */
#include "compiler/passes/scales.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

static const wn_storage floats = {WAVENN_F32};

static wn_value *in_range(sketch *net, wn_value *value, double low, double high) {
    wn_scale pair = wn_scale_for_range(WAVENN_U8, low, high, false);
    wn_storage bytes = wn_storage_create(net->graph, WAVENN_U8, pair.scale, pair.zero_point);
    require(value);
    value->type = bytes.type;
    value->quant = bytes.quant;
    return value;
}

static wn_graph *dequantised(wn_arena *arena, const wn_graph *graph) {
    wn_graph *after;
    assert_ok(wn_graph_clone(arena, graph, &after));
    assert_ok(wn_apply_rewrite(after, &wn_rewrite_dequantise, &(wn_parameters){0}));
    return after;
}

static wn_value *converted(sketch *net, wn_value *x) {
    return wn_emit_conversion(net->graph, x, wn_storage_of(x));
}

static void ranges_clamp_after_any_operator(void **state) {
    (void)state;
    layer *const *layers = LAYERS(pointwise_layer, average_pool_layer, add_layer, resize_layer,
                                  table_layer, max_pool_layer, converted);
    static const double ranges[][2] = {{0, 0.2}, {-0.13, 0.07}, {-0.2, 0}};
    for (uint64_t seed = 0; layers[seed / WN_COUNT(ranges)]; seed++) {
        WN_SCRATCH(arena);
        const double *range = ranges[seed % WN_COUNT(ranges)];
        sketch net = start_sketch(&arena, seed, WAVENN_U8, WN_SHAPE(1, 4, 8, 8));
        wn_value *x = pointwise_layer(&net, net.maps[0]);
        wn_value *y = layers[seed / WN_COUNT(ranges)](&net, x);
        y = wn_emit_conversion(net.graph, in_range(&net, y, range[0], range[1]), floats);
        wn_graph *graph = finish_sketch(&net, WN_IN(y));
        wn_tensors inputs = random_inputs(&arena, graph, seed), expected, actual;
        assert_ok(wn_oracle_run(&arena, graph, inputs, &expected));
        assert_ok(wn_oracle_run(&arena, dequantised(&arena, graph), inputs, &actual));
        assert_close(actual.items, expected.items, 0.015, 0);
    }
}

static void a_range_that_cannot_be_passed_is_no_clamp(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 4, 8, 8));
    wn_value *gate = in_range(&net, WN_EMIT(net.graph, WN_OP_Sigmoid, WN_IN(net.maps[0])), 0, 1);
    wn_value *both = wn_joined(net.graph, WN_IN(net.maps[0], gate), 1);
    wn_value *y = average_pool_layer(&net, max_pool_layer(&net, both));
    wn_graph *after =
        dequantised(&arena, finish_sketch(&net, WN_IN(wn_emit_conversion(net.graph, y, floats))));
    WN_EACH_NODE (node, after)
        assert_false(wn_node_has(node, WN_TRAIT_CLAMPS));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranges_clamp_after_any_operator),
                                       cmocka_unit_test(a_range_that_cannot_be_passed_is_no_clamp)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
