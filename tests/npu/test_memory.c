/* What keeps values out of the DDR: the rewrites, on the oracle and the simulator, and the search
 * for a schedule. The planes here are too large for the SRAM, which no other test's are.
 *
 * WAVENN_NPU_SEEDS sets how many random networks of each kind are tried. */
#include <string.h>

#include "compiler/passes/forms/forms.h"
#include "graph/verify.h"
#include "npu/layers.h"
#include "npu/simulate.h"
#include "oracle/oracle.h"

enum { SMALL_SRAM = 2000 };

static int64_t pick(sketch *net, int64_t low, int64_t high) {
    return wn_random_int(&net->random, low, high);
}

static wn_value *mix(sketch *net, wn_value *x, int64_t channels) {
    return random_conv(net, x, channels, 1, wn_unit_window());
}

static wn_value *rectified(sketch *net, wn_value *x) {
    return WN_EMIT(net->graph, WN_OP_Relu, WN_IN(x));
}

static wn_value *smoothed(sketch *net, wn_value *x) {
    require(x);
    int64_t channels = x->shape.dims[1];
    return random_conv(net, x, channels, channels,
                       (wn_window){{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}});
}

static wn_value *halved(sketch *net, wn_value *x, int64_t channels, int64_t groups) {
    int64_t side = pick(net, 2, 5), before = pick(net, 0, side - 2), after = side - 1 - before;
    return random_conv(net, x, channels, groups,
                       (wn_window){{side, side}, {2, 2}, {1, 1}, {before, before}, {after, after}});
}

/* The networks. Each reads the sketch's input. */

static wn_value *stem(sketch *net, wn_value *x) {
    x = rectified(net, halved(net, x, 4, 1));
    x = mix(net, pick(net, 0, 1) ? smoothed(net, x) : x, 3);
    return mix(net, halved(net, x, 3, pick(net, 0, 1) ? 3 : 1), 2);
}

static wn_value *residual(sketch *net, wn_value *x) {
    x = mix(net, x, 4);
    for (int block = 0; block < 2; block++) {
        wn_value *inner = mix(net, smoothed(net, rectified(net, mix(net, x, 6))), 4);
        x = wn_stored_like(WN_EMIT(net->graph, WN_OP_Add, WN_IN(x, inner)), inner);
    }
    return smoothed(net, x);
}

static wn_value *shuffled(sketch *net, wn_value *x) {
    wn_shape plane = (x = mix(net, x, 8))->shape;
    x = wn_reshaped(net->graph, x, WN_SHAPE(1, 2, 4, plane.dims[2] * plane.dims[3]));
    x = wn_reshaped(net->graph, wn_transposed(net->graph, x, (const int64_t[]){0, 2, 1, 3}), plane);
    return mix(net, wn_part_of(net->graph, x, 1, pick(net, 0, 2), 6), 5);
}

static wn_value *forked(sketch *net, wn_value *x) {
    x = wn_joined(net->graph, WN_IN(mix(net, x, 3), mix(net, x, 5)), 1);
    wn_value *deep = smoothed(net, smoothed(net, mix(net, x, 4)));
    return wn_joined(net->graph, WN_IN(deep, mix(net, x, 2), smoothed(net, mix(net, x, 1))), 1);
}

static wn_value *deep(sketch *net, wn_value *x) {
    x = smoothed(net, mix(net, x, pick(net, 257, 300)));
    return mix(net, pick(net, 0, 1) ? affine_layer(net, x) : rectified(net, x), 2);
}

static wn_value *fired(sketch *net, wn_value *x) {
    x = mix(net, x, 2);
    wn_window wide = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}, pool = {{3, 3}, {2, 2}, {1, 1}};
    x = wn_joined(
        net->graph,
        WN_IN(rectified(net, mix(net, x, 4)), rectified(net, random_conv(net, x, 4, 1, wide))), 1);
    x = wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(x), &pool, NULL);
    return wn_emit_window(net->graph, WN_OP_MaxPool, WN_IN(rectified(net, halved(net, x, 40, 1))),
                          &pool, NULL);
}

static wn_value *headed(sketch *net, wn_value *x) {
    x = rectified(net, mix(net, rectified(net, mix(net, x, 512)), 88));
    return mix(net, WN_EMIT(net->graph, WN_OP_GlobalAveragePool, WN_IN(x)), 2);
}

static wn_value *enlarged(sketch *net, wn_value *x) {
    return smoothed(net, resize_layer(net, mix(net, x, 4)));
}

static wn_graph *network(wn_arena *arena, layer *build, uint64_t seed, wn_type type,
                         wn_shape shape) {
    sketch net = start_sketch(arena, seed, type, shape);
    return finish_sketch(&net, WN_IN(build(&net, net.maps[0])));
}

static bool has_pass(const json_t *record, const wn_rewrite *rewrite) {
    for (size_t i = 0; i < json_array_size(record); i++)
        if (strcmp(json_string_value(json_object_get(json_array_get(record, i), "name")),
                   rewrite->name) == 0)
            return true;
    return false;
}

static wn_npu_build compiled_right(wn_arena *arena, const wn_graph *graph, const char *chip) {
    WN_SCRATCH(scratch);
    wn_device *device = simulator_of(&scratch, chip);
    wn_npu_build build;
    assert_ok(
        wn_npu_compile(arena, device, fitted_to(arena, graph, chip, true), false, NULL, &build));
    assert_ok(wn_program_check_strict(build.program));
    double error = worst_npu_error(device, &build, random_inputs(arena, graph, 1));
    if (!(error <= (graph->inputs[0]->quant.count ? 0 : 1)))
        fail_msg("on %s it is off by %g", chip, error);
    return build;
}

typedef struct {
    const wn_rewrite *rewrite;
    int option;
    const char *chip;
    layer *build;
    wn_type type;
    int64_t shape[3];
    const wn_rewrite *first; /* that it follows, or NULL */
} recipe;

static const recipe recipes[] = {
    {&wn_rewrite_blocks_at_port, 0, "imx8mp", stem, WAVENN_U8, {3, 64, 72}},
    {&wn_rewrite_blocks_at_port, 64, "a311d", stem, WAVENN_U8, {3, 32, 136}},
    {&wn_rewrite_align_rows,
     0,
     "stm32mp25",
     residual,
     WAVENN_U8,
     {3, 8, 12},
     &wn_rewrite_sum_to_conv},
    {&wn_rewrite_align_rows,
     218624,
     "wave",
     shuffled,
     WAVENN_F32,
     {3, 1, 200},
     &wn_rewrite_select_to_conv},
    {&wn_rewrite_absorb_selection,
     0,
     "wave",
     shuffled,
     WAVENN_U8,
     {3, 6, 7},
     &wn_rewrite_select_to_conv},
    {&wn_rewrite_split_depthwise, true, "a311d", deep, WAVENN_U8, {3, 5, 6}},
    {&wn_rewrite_read_once, SMALL_SRAM, "imx8mp", forked, WAVENN_U8, {3, 12, 14}},
    {&wn_rewrite_merge_heads, SMALL_SRAM, "wave", forked, WAVENN_F32, {3, 12, 14}},
    {&wn_rewrite_fit_to_sram, SMALL_SRAM, "wave", fired, WAVENN_F32, {3, 30, 32}},
    {&wn_rewrite_fit_to_sram,
     218624,
     "wave",
     headed,
     WAVENN_F32,
     {3, 13, 13},
     &wn_rewrite_mean_to_conv},
    {&wn_rewrite_resize_by_rows, 65535, "wave", enlarged, WAVENN_F32, {3, 6, 7}}};

static wn_graph *network_of(wn_arena *arena, const recipe *plan, uint64_t seed) {
    return network(arena, plan->build, seed, plan->type,
                   WN_SHAPE(1, plan->shape[0], plan->shape[1], plan->shape[2]));
}

static void assert_same_function(wn_arena *arena, const wn_graph *before, const wn_graph *after) {
    wn_tensors inputs = random_inputs(arena, before, 1), expected, actual;
    assert_ok(wn_oracle_run(arena, before, inputs, &expected));
    assert_ok(wn_oracle_run(arena, after, inputs, &actual));
    double tolerance = wn_type_is_float(expected.items->type) ? 2e-5 : 0;
    assert_close(actual.items, expected.items, tolerance, tolerance);
}

static void the_rewrites_are_exact(void **state) {
    (void)state;
    enum { SEEDS = 8 };
    for (const recipe *plan = recipes; plan < recipes + WN_COUNT(recipes); plan++) {
        int changed = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            WN_SCRATCH(arena);
            wn_graph *graph = network_of(&arena, plan, seed), *after = NULL;
            if (plan->first)
                assert_ok(wn_apply_rewrite(graph, plan->first, &(wn_parameters){.option = 15}));
            assert_ok(wn_graph_clone(&arena, graph, &after));
            assert_ok(
                wn_apply_rewrite(after, plan->rewrite, &(wn_parameters){.option = plan->option}));
            assert_same_function(&arena, graph, after);
            changed += after->serial != graph->serial;
        }
        if (changed < SEEDS / 2)
            fail_msg("%s changed only %d graphs", plan->rewrite->name, changed);
    }
}

static void the_rewrites_hold_on_their_chips(void **state) {
    (void)state;
    for (const recipe *plan = recipes; plan < recipes + WN_COUNT(recipes); plan++) {
        if (!is_tried(plan->chip))
            continue;
        WN_SCRATCH(arena);
        wn_passes passes = {.record = wn_json_own(&arena, json_array())};
        wn_graph *graph = network_of(&arena, plan, 1);
        assert_ok(wn_target_find(plan->chip, &passes.target));
        assert_ok(wn_passes_recount(&passes, graph, (wn_fit){true}));
        assert_true(has_pass(passes.record, plan->rewrite));
        if (plan->option == SMALL_SRAM)
            assert_ok(
                wn_apply_rewrite(graph, plan->rewrite, &(wn_parameters){.option = SMALL_SRAM}));
        compiled_right(&arena, graph, plan->chip);
    }
}

/* Each of these once met a rewrite that was not meant for it. */
static void what_does_not_suit_is_left_alone(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_U8, WN_SHAPE(1, 3, 32, 256));
    wn_value *x = halved(&net, net.maps[0], 4, 1);
    require(x);
    wn_value *other = wn_stored_like(wn_graph_input(net.graph, "other", x->type, x->shape), x);
    wn_value *least = wn_stored_like(wn_graph_constant(net.graph, x->type, WN_SHAPE(1), NULL), x);
    x = wn_stored_like(WN_EMIT(net.graph, WN_OP_Max, WN_IN(x, least, other)), x);
    wn_graph *graph = finish_sketch(&net, WN_IN(halved(&net, x, 2, 1))), *after = NULL;
    assert_ok(wn_graph_clone(&arena, graph, &after));
    assert_ok(wn_apply_rewrite(after, &wn_rewrite_blocks_at_port, &(wn_parameters){.option = 64}));
    assert_same_function(&arena, graph, after);

    graph = network(&arena, residual, 1, WAVENN_U8, WN_SHAPE(1, 2, 500, 300));
    size_t serial = graph->serial;
    assert_ok(wn_apply_rewrite(graph, &wn_rewrite_align_rows, &(wn_parameters){0}));
    assert_int_equal(graph->serial, serial);

    net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 4, 20, 20));
    x = wn_joined(net.graph, WN_IN(net.maps[0], net.maps[0]), 1);
    graph = finish_sketch(&net, WN_IN(WN_EMIT(net.graph, WN_OP_Floor, WN_IN(x)),
                                      WN_EMIT(net.graph, WN_OP_Ceil, WN_IN(x))));
    serial = graph->serial;
    assert_ok(
        wn_apply_rewrite(graph, &wn_rewrite_read_once, &(wn_parameters){.option = SMALL_SRAM}));
    assert_int_equal(graph->serial, serial);
}

static void a_pyramid_is_three_narrow_pools(void **state) {
    (void)state;
    for (int at_port = 0; at_port < 2; at_port++) {
        WN_SCRATCH(arena);
        sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 2, 13, 13));
        wn_value *x = at_port ? net.maps[0] : mix(&net, net.maps[0], 4), *levels[3];
        for (int64_t i = 0, r = 2; i < 3; i++, r += 2) {
            wn_window window = {{2 * r + 1, 2 * r + 1}, {1, 1}, {1, 1}, {r, r}, {r, r}};
            levels[i] = wn_emit_window(net.graph, WN_OP_MaxPool, WN_IN(x), &window, NULL);
        }
        wn_graph *graph =
            finish_sketch(&net, WN_IN(wn_joined(net.graph, (wn_operands){levels, 3}, 1)));
        int64_t sides = 0;
        WN_EACH_NODE (node, compiled_right(&arena, graph, "wave").program->graph)
            sides += node->op == WN_OP_MaxPool ? wn_node_int_at(node, "kernel_shape", 0, 0) : 0;
        assert_int_equal(sides, at_port ? 5 + 9 + 13 : 3 * 5);
    }
}

static void a_head_runs_while_its_input_is_at_hand(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_sketch(&arena, 1, WAVENN_F32, WN_SHAPE(1, 3, 6, 6));
    wn_value *shared = mix(&net, net.maps[0], 4);
    wn_value *far = mix(&net, smoothed(&net, mix(&net, shared, 4)), 2),
             *head = mix(&net, shared, 2);
    wn_graph *graph = finish_sketch(&net, WN_IN(far, head));
    assert_ok(wn_apply_rewrite(graph, &wn_rewrite_order_nodes, &(wn_parameters){0}));
    assert_ptr_equal(shared->producer->next, head->producer);
    assert_ptr_equal(graph->last, far->producer);
}

/* Eight layers and two sums, with no copy. */
static void a_residual_sum_takes_one_operation(void **state) {
    (void)state;
    for (size_t i = 0; wn_target_name_at(i); i++) {
        if (!is_tried(wn_target_name_at(i)))
            continue;
        WN_SCRATCH(arena);
        wn_graph *graph = network(&arena, residual, i, WAVENN_U8, WN_SHAPE(1, 3, 7, 9));
        wn_npu_build build = compiled_right(&arena, graph, wn_target_name_at(i));
        assert_int_equal(build.compiled[0].operation_count, 2 + 2 * 4);
    }
}

static wn_value *long_chain(sketch *net, wn_value *x) {
    for (int i = 0; i < 6; i++)
        x = smoothed(net, rectified(net, mix(net, x, 64)));
    return mix(net, x, 2);
}

/* A sketch's input for the chip that is tried. It has `rows` on the Wave, and fills as much of
 * another chip's SRAM. Skips the test on a chip that has no schedules. */
static sketch start_tiled(wn_arena *arena, int64_t rows, int64_t columns) {
    const wn_target *chip, *wave;
    assert_ok(wn_target_find(chip_to_try("wave"), &chip));
    assert_ok(wn_target_find("wave", &wave));
    if (!chip->tiling_bytes)
        skip();
    rows = rows * (chip->has_float16 ? 1 : 2) * chip->tiling_bytes / wave->tiling_bytes;
    return start_sketch(arena, 1, chip->has_float16 ? WAVENN_F32 : WAVENN_U8,
                        WN_SHAPE(1, 2, rows, columns));
}

static void a_schedule_saves_traffic_and_repeats(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_tiled(&arena, 40, 80);
    wn_graph *graph = finish_sketch(&net, WN_IN(long_chain(&net, net.maps[0])));
    wn_npu_build build = compiled_right(&arena, graph, chip_to_try("wave"));
    wn_device *device = simulator_of(&arena, chip_to_try("wave"));
    const wn_partition *partition = build.program->partitions;
    wn_compiled own, again;
    assert_ok(wn_device_estimate(device, &arena, partition->plan, (wn_npu_schedule){0}, &own));
    if (is_tried("wave"))
        assert_in_range(wn_compiled_cycles(build.compiled), 1, wn_compiled_cycles(&own) * 19 / 20);
    assert_ok(wn_find_schedule(&arena, device, build.program->target, partition, WN_EFFORT_USUAL,
                               &again));
    assert_in_range(wn_compiled_cycles(&again), 1, wn_compiled_cycles(&own));
    assert_string_equal(wn_schedule_text(&arena, again.given),
                        wn_schedule_text(&arena, build.compiled->given));
}

static size_t bands_of(const wn_compiled *compiled, int job) {
    size_t count = 0;
    for (size_t i = 0; i < compiled->operation_count; i++)
        count += compiled->operations[i].job == job;
    return count;
}

/* Bands would be cheaper for each of these. With some heights the driver gets them wrong. */
static void bands_avoid_the_faults_of_the_driver(void **state) {
    (void)state;
    for (int fault = 0; fault < 3; fault++) {
        WN_SCRATCH(arena);
        sketch net = start_tiled(&arena, 130, 60);
        wn_value *x = mix(&net, net.maps[0], 17), *outputs[2];
        wn_window wide = {{4, 4}, {1, 1}, {1, 1}, {1, 1}, {2, 2}};
        size_t count = 0;
        if (fault == 0)
            x = wn_part_of(net.graph, x, 1, 2, 15);
        if (fault == 1)
            x = wn_emit_window(net.graph, WN_OP_MaxPool, WN_IN(x), &wide, NULL);
        if (fault == 2)
            outputs[count++] = x;
        outputs[count++] = mix(&net, x, 2);
        wn_npu_build build = compiled_right(
            &arena, finish_sketch(&net, (wn_operands){outputs, count}), chip_to_try("wave"));
        if (!is_tried("wave"))
            continue; /* The other chips' prices differ. */
        assert_int_equal(bands_of(build.compiled, 0), 1);
        wn_compiled banded;
        wn_npu_region all = {0, build.compiled->job_count - 1, WN_REGION_BANDS};
        assert_ok(wn_device_estimate(simulator_of(&arena, "wave"), &arena,
                                     build.program->partitions->plan, (wn_npu_schedule){&all, 1},
                                     &banded));
        assert_true(fault == 2 || wn_compiled_cycles(&banded) < wn_compiled_cycles(build.compiled));
    }
}

/* In the DDR the driver interleaves channels, also for a reader of one tap. */
static void one_channel_of_a_tensor_in_the_ddr(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    sketch net = start_tiled(&arena, 200, 190);
    wn_value *x = wn_part_of(net.graph, mix(&net, net.maps[0], 3), 1, 1, 1);
    compiled_right(&arena, finish_sketch(&net, WN_IN(mix(&net, x, 2))), chip_to_try("wave"));
}

/* Small tensors stay in the SRAM, where some of the driver's faults do not show. */
static void check_in_the_ddr(const char *chip, wn_type type, layer *const *layers) {
    for (uint64_t seed = 0; seed < seeds_to_try(6); seed++) {
        WN_SCRATCH(arena);
        wn_graph *graph = random_network(&arena, seed, type, layers, 8);
        wn_device *device = simulator_of(&arena, chip);
        wn_npu_build build;
        assert_ok(wn_npu_compile(&arena, device, fitted_to(&arena, graph, chip, true), true, NULL,
                                 &build));
        for (size_t i = 0; i < build.program->partition_count; i++) {
            const wn_partition *partition = &build.program->partitions[i];
            wn_npu_schedule plain;
            assert_ok(wn_schedule_in_ddr(&arena, build.compiled[i].job_count, &plain));
            if (partition->on_npu)
                assert_ok(wn_device_compile(device, &arena, partition->plan, plain, 0,
                                            &build.compiled[i]));
        }
        double error = worst_npu_error(device, &build, random_inputs(&arena, graph, seed));
        if (error > 1)
            fail_at(__FILE__, __LINE__, "seed %d on %s is off by %g", (int)seed, chip, error);
    }
}

static void random_networks_in_the_ddr(void **state) {
    (void)state;
    if (is_tried("wave")) {
        check_in_the_ddr("wave", WAVENN_F32, layout_layers);
        check_in_the_ddr("wave", WAVENN_U8, layout_layers);
    }
    check_in_the_ddr(chip_to_try("imx8mp"), WAVENN_U8, layout_layers);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_rewrites_are_exact),
                                       cmocka_unit_test(the_rewrites_hold_on_their_chips),
                                       cmocka_unit_test(what_does_not_suit_is_left_alone),
                                       cmocka_unit_test(a_pyramid_is_three_narrow_pools),
                                       cmocka_unit_test(a_head_runs_while_its_input_is_at_hand),
                                       cmocka_unit_test(a_residual_sum_takes_one_operation),
                                       cmocka_unit_test(a_schedule_saves_traffic_and_repeats),
                                       cmocka_unit_test(bands_avoid_the_faults_of_the_driver),
                                       cmocka_unit_test(one_channel_of_a_tensor_in_the_ddr),
                                       cmocka_unit_test(random_networks_in_the_ddr)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
