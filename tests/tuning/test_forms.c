/* Each form leaves what a graph computes as it was: for the oracle, and on the simulator. */
#include <stdlib.h>

#include "compiler/passes/forms/forms.h"
#include "graph/verify.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

static int64_t pick(sketch *net, int64_t low, int64_t high) {
    return wn_random_int(&net->random, low, high);
}

/* It keeps the size of the plane. */
static wn_value *centred_conv(sketch *net, wn_value *x, int64_t channels) {
    wn_window window = wn_unit_window();
    for (int axis = 4 - x->shape.rank; axis < 2; axis++) {
        window.kernel[axis] = pick(net, 1, 3);
        window.before[axis] = pick(net, 0, window.kernel[axis] - 1);
        window.after[axis] = window.kernel[axis] - 1 - window.before[axis];
    }
    return random_conv(net, x, channels, 1, window);
}

static wn_value *rectified(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_Relu, WN_IN(x));
}

static wn_value *any_conv(sketch *net, wn_value *x) {
    wn_window window = wn_unit_window();
    int64_t stride = pick(net, 0, 2), channels = x->shape.dims[1];
    for (int axis = 4 - x->shape.rank; axis < 2; axis++) {
        window.kernel[axis] = pick(net, 1, WN_MIN(5, wn_extent(x, axis)));
        window.stride[axis] = stride ? stride : pick(net, 1, 4);
        window.before[axis] = pick(net, 0, window.kernel[axis] - 1);
        window.after[axis] = pick(net, 0, window.kernel[axis] - 1);
    }
    bool depthwise = pick(net, 0, 2) == 0;
    return random_conv(net, x, depthwise ? channels : pick(net, 2, 9), depthwise ? channels : 1,
                       window);
}

static wn_value *dilated(sketch *net, wn_value *x) {
    wn_window window = wn_unit_window();
    window.kernel[1] = pick(net, 2, 4);
    window.rate[1] = pick(net, 2, 4);
    window.before[1] = window.rate[1] * pick(net, 0, window.kernel[1] - 1);
    window.after[1] = window.rate[1] * (window.kernel[1] - 1) - window.before[1];
    return random_conv(net, x, 4, 1, window);
}

static wn_value *residual(sketch *net, wn_value *x) {
    int64_t channels = x->shape.dims[1];
    wn_value *shortcut = pick(net, 0, 1) ? x : centred_conv(net, x, channels);
    wn_value *inner = pick(net, 0, 2) ? rectified(net, centred_conv(net, x, 5)) : x;
    return WN_EMIT(net->graph, WN_OP_Add, WN_IN(centred_conv(net, inner, channels), shortcut));
}

static wn_value *branches(sketch *net, wn_value *x) {
    wn_value *parts[2];
    for (size_t i = 0; i < 2; i++) {
        parts[i] = centred_conv(net, x, pick(net, 2, 5));
        parts[i] = pick(net, 0, 3) ? rectified(net, parts[i]) : parts[i];
    }
    size_t first = pick(net, 0, 3) == 0;
    return wn_joined(net->graph, WN_IN(parts[first], parts[!first]), 1);
}

static wn_value *pyramid(sketch *net, wn_value *x) {
    wn_value *levels[] = {x, NULL, NULL, NULL};
    for (int64_t i = 1, radius = 0; i < 4; i++) {
        radius += pick(net, 1, 2);
        wn_window window = {
            {2 * radius + 1, 2 * radius + 1}, {1, 1}, {1, 1}, {radius, radius}, {radius, radius}};
        levels[i] = wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
    }
    return wn_joined(net->graph, (wn_operands){levels, 4}, 1);
}

static wn_value *pooled(sketch *net, wn_value *x) {
    x = pick(net, 0, 1) ? branches(net, x) : relu6_layer(net, x);
    require(x);
    return max_pool_layer(net, x);
}

static wn_value *halved(sketch *net, wn_value *x) {
    x = random_conv(net, x, 8, 1, wn_unit_window());
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &(wn_window){{2, 2}, {2, 2}, {1, 1}},
                          NULL);
}

static wn_value *wide(sketch *net, wn_value *x) {
    return rectified(net, random_conv(net, x, pick(net, 130, 190), 1, wn_unit_window()));
}

static wn_value *narrowed(sketch *net, wn_value *x) {
    return random_conv(net, resize_layer(net, x), pick(net, 1, x->shape.dims[1]), 1,
                       wn_unit_window());
}

typedef struct {
    const wn_rewrite *form;
    wn_shape shape;
    layer *const *layers; /* each is used once, in order */
    int seeds;
    bool quantises;
} recipe;

static wn_graph *network(wn_arena *arena, const recipe *plan, uint64_t seed, wn_type type) {
    wn_shape shape = plan->shape;
    shape.dims[shape.rank - 1] += (int64_t)seed % 5;
    sketch net = start_sketch(arena, seed, type, shape);
    wn_value *x = net.maps[0];
    for (layer *const *next = plan->layers; *next; next++)
        require(x = (*next)(&net, x));
    return finish_sketch(&net, WN_IN(x));
}

/* Applies the form at each node where it fits, with an option drawn for each. */
static size_t choose(wn_arena *arena, wn_graph *graph, const wn_rewrite *form, uint64_t seed) {
    wn_graph *before = NULL;
    size_t count = 0, options = 1;
    while (form->options[options])
        options++;
    assert_ok(wn_graph_clone(arena, graph, &before));
    WN_EACH_NODE (node, before) {
        wn_effect effect;
        wn_choice choice = {form, node->outputs[0]->name, form->options[seed++ % options]};
        assert_ok(wn_choice_apply(graph, choice, &effect));
        count += effect.fits;
    }
    return count;
}

static void assert_same_function(wn_arena *arena, const wn_graph *before, wn_graph *after) {
    wn_tensors inputs = random_inputs(arena, before, 1), expected, actual;
    assert_ok(wn_graph_verify(after));
    assert_ok(wn_oracle_run(arena, before, inputs, &expected));
    assert_ok(wn_oracle_run(arena, after, inputs, &actual));
    double tolerance = wn_type_is_float(expected.items->type) ? 2e-5 : 0;
    assert_close(actual.items, expected.items, tolerance, tolerance);
}

#define PLANE(channels, side)                                                                      \
    {                                                                                              \
        4, {                                                                                       \
            1, channels, side, side                                                                \
        }                                                                                          \
    }
#define SEQUENCE(channels, length)                                                                 \
    {                                                                                              \
        3, {                                                                                       \
            1, channels, length                                                                    \
        }                                                                                          \
    }

static const recipe recipes[] = {
    {&wn_rewrite_subsample, PLANE(3, 13), LAYERS(any_conv, relu_layer, any_conv), 60, true},
    {&wn_rewrite_subsample, SEQUENCE(3, 40), LAYERS(any_conv, any_conv), 30, true},
    {&wn_rewrite_polyphase, SEQUENCE(3, 24), LAYERS(dilated, relu_layer, dilated), 40, true},
    {&wn_rewrite_merge_pair, PLANE(4, 9), LAYERS(any_conv, pointwise_layer, any_conv), 60},
    {&wn_rewrite_merge_siblings, PLANE(4, 7), LAYERS(branches, residual), 60},
    {&wn_rewrite_absorb_add, PLANE(4, 7), LAYERS(pointwise_layer, residual, residual), 60},
    {&wn_rewrite_absorb_add, SEQUENCE(4, 20), LAYERS(residual, relu_layer, residual), 30},
    {&wn_rewrite_space_to_depth, PLANE(2, 13), LAYERS(any_conv, any_conv, any_conv), 120, true},
    {&wn_rewrite_pool_early, PLANE(3, 11), LAYERS(pointwise_layer, pooled), 40},
    {&wn_rewrite_split_channels, PLANE(200, 2), LAYERS(wide, max_pool_layer, wide), 12, true},
    {&wn_rewrite_split_rows, PLANE(4, 130), LAYERS(residual, relu_layer, any_conv, max_pool_layer),
     12},
    {&wn_rewrite_split_rows, SEQUENCE(2, 1000), LAYERS(wide, dilated, relu_layer, any_conv), 6,
     true},
    {&wn_rewrite_end_chain, PLANE(4, 130), LAYERS(halved, relu_layer, any_conv, any_conv), 6, true},
    {&wn_rewrite_refold, PLANE(3, 12), LAYERS(pointwise_layer, table_layer, pointwise_layer), 30},
    {&wn_rewrite_refold, SEQUENCE(3, 60), LAYERS(pointwise_layer, relu_layer, any_conv), 30, true},
};

static void forms_are_exact(void **state) {
    (void)state;
    for (const recipe *plan = recipes; plan < recipes + WN_COUNT(recipes); plan++) {
        for (int quantised = 0; quantised <= plan->quantises; quantised++) {
            int changed = 0;
            for (int seed = 0; seed < plan->seeds; seed++) {
                WN_SCRATCH(arena);
                wn_graph *graph = network(&arena, plan, seed, quantised ? WAVENN_U8 : WAVENN_F32);
                wn_graph *after = NULL;
                assert_ok(wn_graph_clone(&arena, graph, &after));
                changed += choose(&arena, after, plan->form, seed) > 0;
                assert_same_function(&arena, graph, after);
            }
            if (changed < (plan->seeds + 4) / 5)
                fail_msg("%s changed only %d graphs", plan->form->name, changed);
        }
    }
}

static void every_form_is_tested(void **state) {
    (void)state;
    const wn_target *wave;
    assert_ok(wn_target_find("wave", &wave));
    for (size_t pass = 0; wn_tuned_pass_at(wave, pass); pass++) {
        bool found = false;
        for (size_t i = 0; i < WN_COUNT(recipes); i++)
            found |= recipes[i].form == wn_tuned_pass_at(wave, pass);
        assert_true(found);
    }
}

/* The driver may refuse a form, which the tuner then drops. It must not compute one wrongly. */
static bool runs_on_simulator(const recipe *plan, int seed) {
    WN_SCRATCH(arena);
    wn_graph *graph = network(&arena, plan, seed, WAVENN_F32);
    wn_fitted *fitted = fitted_to(&arena, graph, "wave", true);
    if (!choose(&arena, fitted->graph, plan->form, seed))
        return false;
    wn_device *device = simulator_of(&arena, "wave");
    wn_npu_build build;
    wn_status refusal = wn_npu_compile(&arena, device, fitted, false, NULL, &build);
    if (refusal)
        print_message("%s, seed %d: %s\n", plan->form->name, seed, wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    if (!refusal && !(worst_npu_error(device, &build, random_inputs(&arena, graph, 1)) <= 1))
        fail_msg("%s is wrong on the simulator with seed %d", plan->form->name, seed);
    return !refusal;
}

static void forms_hold_on_the_simulator(void **state) {
    (void)state;
    for (const recipe *plan = recipes; plan < recipes + WN_COUNT(recipes); plan++) {
        int wanted = getenv("WAVENN_TEST_THOROUGH") ? plan->seeds / 5 : 1;
        for (int seed = 0; wanted && seed < plan->seeds; seed++)
            wanted -= runs_on_simulator(plan, seed);
        if (wanted)
            fail_msg("the simulator took too few graphs with %s", plan->form->name);
    }
}

static void check_default(const wn_rewrite *rewrite, const recipe *plan) {
    int changed = 0;
    for (int seed = 0; seed < plan->seeds; seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = network(&arena, plan, seed, WAVENN_F32), *after = NULL;
        assert_ok(wn_graph_clone(&arena, graph, &after));
        assert_ok(wn_apply_rewrite(after, rewrite, &(wn_parameters){0}));
        assert_same_function(&arena, graph, after);
        changed += after->serial != graph->serial;
    }
    assert_in_range(changed, plan->seeds / 8, plan->seeds);
}

static wn_value *two_projections(sketch *net, wn_value *x) {
    wn_value *inner = rectified(net, centred_conv(net, x, 5));
    return WN_EMIT(net->graph, WN_OP_Add,
                   WN_IN(random_conv(net, x, 6, 1, wn_unit_window()),
                         random_conv(net, inner, 6, 1, wn_unit_window())));
}

static void default_forms_are_exact(void **state) {
    (void)state;
    check_default(&wn_rewrite_usual_forms,
                  &(recipe){NULL, PLANE(4, 13), LAYERS(any_conv, any_conv), 80});
    check_default(&wn_rewrite_usual_forms,
                  &(recipe){NULL, SEQUENCE(4, 30), LAYERS(pointwise_layer, two_projections), 10});
    check_default(&wn_rewrite_pool_again,
                  &(recipe){NULL, PLANE(3, 11), LAYERS(pointwise_layer, pyramid), 20});
    check_default(&wn_rewrite_convolve_first, &(recipe){NULL, PLANE(5, 6), LAYERS(narrowed), 40});
}

static void merging_loses_no_small_weights(void **state) {
    (void)state;
    for (int tiny = 0; tiny < 2; tiny++) {
        WN_SCRATCH(arena);
        double scale = tiny ? 0x1p-13 : 0.25;
        sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 8, 5, 5));
        wn_value *x = centred_conv(&net, net.maps[0], 2);
        x = wn_emit_affine(net.graph, x, (double[]){scale, scale}, NULL);
        wn_graph *graph = finish_sketch(&net, WN_IN(x));
        bool fits = false;
        assert_ok(wn_rewrite_fits(&wn_rewrite_merge_pair, graph->last, 1, &fits));
        assert_int_equal(fits, !tiny);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forms_are_exact),
        cmocka_unit_test(every_form_is_tested),
        cmocka_unit_test(default_forms_are_exact),
        cmocka_unit_test(merging_loses_no_small_weights),
        cmocka_unit_test(forms_hold_on_the_simulator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
