/* Which rewrites a graph gets, and in what order. Packages record the list, so it may change. */
#include "compiler/npu/program.h"
#include "compiler/passes/rewrite.h"

wn_status wn_recipe_create(wn_arena *arena, const wn_target *target, json_t **out_recipe) {
    WN_NEED(*out_recipe = wn_json_own(
                arena, json_pack("{ss,s[],s[]}", "target", target->name, "rewrites", "cpu_nodes")));
    return WN_OK;
}

static wn_status add(json_t *list, const wn_rewrite *rewrite) {
    return wn_rewrites_add(list, rewrite, json_object());
}

static wn_status add_with(json_t *list, const wn_rewrite *rewrite, const char *name, int value) {
    return wn_rewrites_add(list, rewrite, json_pack("{si}", name, value));
}

wn_status wn_rewrites_add_simplify(json_t *list, const wn_graph *graph) {
    (void)graph;
    WN_TRY(add(list, &wn_rewrite_matmul_to_conv));
    WN_TRY(add(list, &wn_rewrite_sink_transposes));
    WN_TRY(add(list, &wn_rewrite_absorb_pad));
    WN_TRY(add(list, &wn_rewrite_ungroup));
    WN_TRY(add(list, &wn_rewrite_fold_affine));
    WN_TRY(add(list, &wn_rewrite_expand_arithmetic));
    return WN_OK;
}

/* What the NPU lacks becomes convolutions. */
static wn_status add_convolutions(json_t *list, const wn_target *target, bool optimise) {
    WN_TRY(add(list, &wn_rewrite_sum_to_conv));
    WN_TRY(add(list, &wn_rewrite_clamp_by_saturation));
    WN_TRY(add(list, &wn_rewrite_select_to_conv));
    if (optimise)
        WN_TRY(add(list, &wn_rewrite_convolve_first));
    WN_TRY(add(list, &wn_rewrite_resize_to_conv));
    WN_TRY(add(list, &wn_rewrite_sink_transposes));
    WN_TRY(add_with(list, &wn_rewrite_mean_to_conv, "kernel", target->max_kernel));
    return add(list, &wn_rewrite_plain_max_pool);
}

/* Convolutions are brought within the chip's limits of stride, reach and padding. */
static wn_status add_windows(json_t *list, const wn_target *target, bool optimise) {
    WN_TRY(add(list, &wn_rewrite_frame_stride));
    if (optimise) {
        WN_TRY(add(list, &wn_rewrite_fold_stride));
        WN_TRY(add(list, &wn_rewrite_usual_forms));
    }
    if (target->shuffles_on_shader)
        WN_TRY(add(list, &wn_rewrite_depthwise_stride));
    if (!target->has_long_rows)
        WN_TRY(add_with(list, &wn_rewrite_stack_taps, "kernel", target->max_kernel));
    if (optimise)
        WN_TRY(add_with(list, &wn_rewrite_spread_pad, "limit", target->max_implicit_pad));
    return add_with(list, &wn_rewrite_explicit_pad, "limit", target->max_implicit_pad);
}

wn_status wn_recipe_add_lowering(json_t *recipe, const wn_graph *graph, bool optimise) {
    const wn_target *target;
    json_t *list = json_object_get(recipe, "rewrites");
    WN_TRY(wn_target_find(json_string_value(json_object_get(recipe, "target")), &target));
    WN_TRY(wn_rewrites_add_simplify(list, graph));
    WN_TRY(add_convolutions(list, target, optimise));
    WN_TRY(add(list, &wn_rewrite_lift_weights));
    WN_TRY(add_windows(list, target, optimise));
    if (target->miswrites_columns)
        WN_TRY(add(list, &wn_rewrite_join_rows));
    return add_with(list, &wn_rewrite_fit_multipliers, "bits", target->multiplier_bits);
}
