#include "compiler/pipeline.h"

#include <string.h>

#include "compiler/passes/forms/forms.h"
#include "compiler/quantise/adoption.h"
#include "compiler/quantise/per_tensor.h"
#include "compiler/stream/stream.h"
#include "device/sdk.h"
#include "graph/print.h"

/* When a pass runs. The first ten belong to `import`, the last to a bare model, and the others to
 * `compile`. */
enum {
    STREAMED = 1 << 0,    /* the task or --stream-axis asks for a stream */
    QDQ = 1 << 1,         /* the model comes quantised */
    REQUANTISED = 1 << 2, /* and --precision asks for something else */
    KEPT = 1 << 3,        /* or it does not */
    CALIBRATING = 1 << 4, /* before calibration, which so sees what the NPU will compute */
    EQUALISED = 1 << 5,   /* calibration has chosen to */
    BANDED = 1 << 6,      /* likewise */
    CALIBRATED = 1 << 7,
    WIDENED = 1 << 8, /* its scales are kept, but 8 bits would not keep those of its channels */
    SIGNED = 1 << 9,  /* the graph may now hold int8 */
    ALWAYS = 1 << 10,
    FAST = 1 << 11,  /* unless --no-optimize */
    WHOLE = 1 << 12, /* in the program that has all it can on the NPU, whatever that costs */
    TUNED = 1 << 13, /* wherever --tune finds that it pays, and first tried in this order */
    BARE = 1 << 14   /* it comes quantised, and runs on the host */
};

enum { ANY_CHIP = true, MOST_PASSES = 112 };

typedef struct {
    const wn_rewrite *rewrite;
    unsigned when;
    bool suits_chip;
    int option;
} pass;

typedef struct {
    pass rows[MOST_PASSES]; /* up to the first that has no rewrite */
} pass_list;

static pass_list passes_for(const wn_target *chip) {
    bool has_shaders = wn_target_has(chip, WN_ENGINE_SHADER);
    int padded_taps = WN_MIN(chip->max_kernel, chip->max_implicit_pad + 1);
    return (pass_list){{
        {&wn_rewrite_stream, STREAMED, ANY_CHIP},
        {&wn_rewrite_expand_qlinear, QDQ | BARE, ANY_CHIP},
        {&wn_rewrite_expand_integer_products, QDQ, ANY_CHIP},
        {&wn_rewrite_adopt_scales, QDQ | BARE, ANY_CHIP},
        {&wn_rewrite_fold_dequantised, QDQ | BARE, ANY_CHIP, false},
        {&wn_rewrite_attach_affine, KEPT, ANY_CHIP, !chip->has_channel_scales && chip->has_int16},
        {&wn_rewrite_attach_affine, REQUANTISED, ANY_CHIP},
        {&wn_rewrite_repeat_to_resize, KEPT, !chip->has_float16},
        {&wn_rewrite_expand_arithmetic, KEPT, ANY_CHIP, true},
        {&wn_rewrite_round_the_rest, KEPT, !chip->has_float16 && chip->has_int16,
         chip->mixes_widths},
        {&wn_rewrite_absorb_conversions, QDQ, ANY_CHIP},
        {&wn_rewrite_absorb_conversions, BARE, ANY_CHIP, true},
        {&wn_rewrite_fold_dequantised, QDQ, ANY_CHIP, true},
        {&wn_rewrite_repeat_to_resize, QDQ | CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_fixed_point, KEPT, chip->has_int16},
        {&wn_rewrite_dequantise, REQUANTISED, ANY_CHIP},
        /* Before any layer becomes several nodes, which a diagnosis needs side by side. */
        {&wn_rewrite_order_nodes, FAST, chip->tiling_bytes},
        /* Floats that the NPU has no operation for are spelled with products. */
        {&wn_rewrite_unroll, WHOLE, chip->has_float16},
        {&wn_rewrite_einsum_to_matmul, WHOLE, chip->has_float16},
        {&wn_rewrite_drop_nan_guard, WHOLE, chip->has_float16},
        {&wn_rewrite_tame_masks, WHOLE, chip->has_float16},
        {&wn_rewrite_expand_norms, WHOLE, chip->has_float16},
        {&wn_rewrite_expand_softmax, WHOLE, chip->has_float16},
        {&wn_rewrite_spell_pointwise, WHOLE, chip->has_float16},
        {&wn_rewrite_fold_constants, WHOLE, chip->has_float16},
        {&wn_rewrite_matmul_to_conv, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_expand_matmul, WHOLE, chip->has_float16},
        {&wn_rewrite_fold_constants, WHOLE, chip->has_float16},
        {&wn_rewrite_sink_transposes, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_absorb_pad, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_ungroup, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_wide_squares, WHOLE, chip->has_float16},
        {&wn_rewrite_fold_affine, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_band_squares, WHOLE, chip->has_float16},
        {&wn_rewrite_scale_along_axes, WHOLE, chip->has_float16},
        {&wn_rewrite_multiply, WHOLE, chip->has_float16},
        {&wn_rewrite_broadcast_terms, WHOLE, chip->has_float16},
        {&wn_rewrite_expand_arithmetic, CALIBRATING | ALWAYS, ANY_CHIP},
        {&wn_rewrite_separate_heads, CALIBRATING, ANY_CHIP},
        {&wn_rewrite_equalise, EQUALISED, ANY_CHIP},
        {&wn_rewrite_band_channels, BANDED, ANY_CHIP},
        {&wn_rewrite_quantise, CALIBRATED, ANY_CHIP},
        {&wn_rewrite_fixed_point, WIDENED, ANY_CHIP, true},
        {&wn_rewrite_unsigned_per_tensor, SIGNED, !chip->has_channel_scales},
        /* What the NPU lacks becomes convolutions. */
        {&wn_rewrite_shallow_add, ALWAYS, ANY_CHIP},
        {&wn_rewrite_sum_to_conv, ALWAYS, ANY_CHIP},
        {&wn_rewrite_stretch_to_clamp, FAST, ANY_CHIP},
        {&wn_rewrite_clamp_by_saturation, ALWAYS, ANY_CHIP},
        {&wn_rewrite_select_to_conv, ALWAYS, ANY_CHIP},
        {&wn_rewrite_absorb_selection, FAST, ANY_CHIP},
        {&wn_rewrite_convolve_first, FAST, ANY_CHIP},
        {&wn_rewrite_resize_by_rows, FAST, chip->has_depthwise, chip->max_side},
        {&wn_rewrite_resize_to_conv, ALWAYS, ANY_CHIP, chip->max_side},
        {&wn_rewrite_plain_moves, WHOLE, chip->has_float16},
        {&wn_rewrite_reduce_axes, WHOLE, chip->has_float16, chip->max_kernel},
        {&wn_rewrite_expand_to_conv, WHOLE, ANY_CHIP, padded_taps},
        {&wn_rewrite_sink_transposes, ALWAYS, ANY_CHIP},
        /* Only now, as sinking would join its tables to their neighbours. */
        {&wn_rewrite_integer_product, WHOLE, chip->has_int16, has_shaders},
        {&wn_rewrite_expand_to_conv, WHOLE, ANY_CHIP, padded_taps},
        {&wn_rewrite_repeat_norm_rows, ALWAYS, has_shaders && !chip->emulates_tp},
        {&wn_rewrite_shallow_mean, ALWAYS, !chip->has_depthwise},
        {&wn_rewrite_mean_to_conv, ALWAYS, ANY_CHIP, chip->max_kernel},
        {&wn_rewrite_plain_max_pool, ALWAYS, ANY_CHIP},
        {&wn_rewrite_pad_to_concat, ALWAYS, ANY_CHIP},
        {&wn_rewrite_undilate_deconv, WHOLE, ANY_CHIP},
        {&wn_rewrite_deconv_to_conv, ALWAYS, ANY_CHIP, chip->max_kernel},
        {&wn_rewrite_pair_singles, WHOLE, chip->has_float16},
        /* Convolutions are brought within the chip's limits. */
        {&wn_rewrite_lift_weights, ALWAYS, ANY_CHIP},
        {&wn_rewrite_blocks_at_port, FAST, ANY_CHIP, chip->tiling_bytes ? 0 : 64},
        {&wn_rewrite_frame_stride, ALWAYS, ANY_CHIP},
        {&wn_rewrite_fold_stride, FAST, ANY_CHIP},
        {&wn_rewrite_usual_forms, FAST, ANY_CHIP},
        {&wn_rewrite_pool_again, FAST, ANY_CHIP},
        {&wn_rewrite_chain_pools, ALWAYS, wn_sdk_knows(&wn_sdks[WN_OLDER_SDK], chip)},
        {&wn_rewrite_stack_taps, ALWAYS, !chip->has_long_rows, chip->max_kernel},
        {&wn_rewrite_unstride, ALWAYS, ANY_CHIP, chip->max_kernel},
        {&wn_rewrite_depthwise_stride, ALWAYS, chip->shuffles_on_shader, chip->max_kernel},
        {&wn_rewrite_unstride_int16, ALWAYS, chip->shuffles_on_shader && !has_shaders,
         chip->max_kernel},
        {&wn_rewrite_share_moves, FAST, chip->shuffles_on_shader && !has_shaders},
        {&wn_rewrite_undilate, ALWAYS, chip->shuffles_on_shader, chip->max_kernel},
        {&wn_rewrite_undilate_uneven, ALWAYS, !chip->shuffles_on_shader, chip->max_kernel},
        {&wn_rewrite_spread_pad, FAST, ANY_CHIP, chip->max_implicit_pad},
        {&wn_rewrite_explicit_pad, ALWAYS, ANY_CHIP, chip->max_implicit_pad},
        {&wn_rewrite_shallow_add, ALWAYS, ANY_CHIP}, /* again, as sinking undoes it for an Add */
        {&wn_rewrite_join_rows, ALWAYS, chip->miswrites_columns},
        {&wn_rewrite_match_widths, ALWAYS, ANY_CHIP, chip->mixes_widths},
        {&wn_rewrite_split_depthwise, FAST, !chip->has_int16_depthwise, !chip->has_depthwise},
        {&wn_rewrite_merge_heads, FAST, chip->tiling_bytes, chip->tiling_bytes},
        {&wn_rewrite_read_once, FAST, chip->tiling_bytes, chip->tiling_bytes},
        {&wn_rewrite_fit_to_sram, FAST, chip->tiling_bytes, chip->tiling_bytes},
        {&wn_rewrite_align_rows, FAST, ANY_CHIP, chip->tiling_bytes},
        {&wn_rewrite_fit_multipliers, ALWAYS, ANY_CHIP, chip->multiplier_bits},
        {&wn_rewrite_subsample, TUNED, ANY_CHIP},
        {&wn_rewrite_polyphase, TUNED, ANY_CHIP},
        {&wn_rewrite_merge_pair, TUNED, ANY_CHIP},
        {&wn_rewrite_merge_siblings, TUNED, ANY_CHIP},
        {&wn_rewrite_absorb_add, TUNED, ANY_CHIP},
        {&wn_rewrite_space_to_depth, TUNED, ANY_CHIP},
        {&wn_rewrite_pool_early, TUNED, ANY_CHIP},
        {&wn_rewrite_end_chain, TUNED, ANY_CHIP},
        {&wn_rewrite_split_channels, TUNED, ANY_CHIP},
        {&wn_rewrite_split_rows, TUNED, ANY_CHIP},
        {&wn_rewrite_refold, TUNED, ANY_CHIP},
    }};
}

static bool runs(const pass *row, unsigned occasions) {
    return row->when & occasions && row->suits_chip;
}

const wn_rewrite *wn_tuned_pass_at(const wn_target *chip, size_t index) {
    pass_list list = passes_for(chip);
    for (const pass *row = list.rows; row->rewrite; row++)
        if (runs(row, TUNED) && index-- == 0)
            return row->rewrite;
    return NULL;
}

wn_status wn_dump_check(const wn_dump *dump) {
    WN_SCRATCH(scratch);
    pass_list list = passes_for(&(wn_target){0});
    const char *names = WN_SPECIALISE;
    bool is_known = !dump->after || strcmp(dump->after, WN_SPECIALISE) == 0;
    for (const pass *row = list.rows; row->rewrite && !is_known; row++) {
        const pass *first = list.rows;
        while (first->rewrite != row->rewrite)
            first++;
        is_known = strcmp(dump->after, row->rewrite->name) == 0;
        if (first == row)
            WN_NEED(names = wn_arena_printf(&scratch, "%s, %s", names, row->rewrite->name));
    }
    return is_known ? WN_OK
                    : wn_fail(WAVENN_USAGE, "there is no pass '%s'; the passes are %s", dump->after,
                              names);
}

wn_status wn_passes_show(const wn_passes *passes, const char *pass_name, const wn_graph *graph) {
    WN_SCRATCH(scratch);
    wn_dump *dump = passes->dump;
    const char *text;
    if (!dump || !dump->after || strcmp(dump->after, pass_name) != 0)
        return WN_OK;
    WN_TRY(wn_graph_print(&scratch, graph, &text));
    wn_notice(passes->reporter, "the graph after %s:\n%s", pass_name, text);
    dump->is_done = true;
    return WN_OK;
}

/* Takes `parameters`. */
static wn_status record_pass(const wn_passes *passes, const wn_rewrite *rewrite,
                             json_t *parameters) {
    return wn_json_append(passes->record,
                          json_pack("{ss so}", "name", rewrite->name, "parameters", parameters));
}

static wn_status record_parameters(const wn_passes *passes, const wn_rewrite *rewrite,
                                   const wn_graph *graph, const wn_parameters *parameters) {
    json_t *object = rewrite->option_name
                         ? json_pack("{si}", rewrite->option_name, parameters->option)
                         : json_object();
    WN_TRY(record_pass(passes, rewrite, object));
    return rewrite->record ? rewrite->record(graph, parameters, object) : WN_OK;
}

static wn_status run(const wn_passes *passes, wn_graph *graph, unsigned occasions,
                     wn_parameters parameters) {
    pass_list list = passes_for(passes->target);
    for (const pass *row = list.rows; row->rewrite; row++) {
        if (!runs(row, occasions))
            continue;
        parameters.option = row->option;
        if (passes->record)
            WN_TRY(record_parameters(passes, row->rewrite, graph, &parameters));
        WN_TRY(wn_apply_rewrite(graph, row->rewrite, &parameters));
        WN_TRY(wn_passes_show(passes, row->rewrite->name, graph));
    }
    return WN_OK;
}

wn_status wn_passes_stream(const wn_passes *passes, wn_graph *graph, wn_stream_form form) {
    return form.axes.count ? run(passes, graph, STREAMED, (wn_parameters){.stream = form}) : WN_OK;
}

wn_status wn_passes_adopt(wn_graph *graph) {
    return run(&(wn_passes){&(wn_target){0}}, graph, wn_comes_quantised(graph) ? BARE : 0,
               (wn_parameters){0});
}

/* Runs the passes on a copy, with no record. */
static wn_status try_width(const wn_target *target, unsigned occasions, wn_width_trial *trial) {
    wn_graph *copy;
    WN_TRY(wn_graph_clone(trial->arena, trial->source, &copy));
    WN_TRY(run(&(wn_passes){target}, copy, occasions, (wn_parameters){0}));
    return wn_width_trial_add(trial, copy);
}

static wn_status choose_width(wn_arena *arena, const wn_target *target, const wn_graph *graph,
                              wn_task_limits limits, wn_width_trial *trial) {
    if (target->has_channel_scales || !wn_has_channel_scales(graph))
        return WN_OK;
    WN_TRY(wn_width_trial_begin(arena, graph, limits, trial));
    WN_TRY(try_width(target, SIGNED, trial));
    return !target->has_int16 || wn_width_trial_is_settled(trial)
               ? WN_OK
               : try_width(target, WIDENED | SIGNED, trial);
}

wn_status wn_passes_quantise(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                             const wn_quantise_options *options, json_t *costs,
                             wn_quantised *out_quantised) {
    WN_SCRATCH(scratch);
    bool calibrates = wn_quantise_calibrates(options);
    unsigned exact = calibrates ? CALIBRATING : 0, lossy = options->precision ? 0 : SIGNED;
    if (wn_comes_quantised(graph))
        exact |= options->precision ? QDQ | REQUANTISED : QDQ | KEPT;
    *out_quantised = (wn_quantised){0};
    if (!exact)
        return WN_OK;
    wn_graph *work, *origin = NULL;
    wn_parameters chosen = {0};
    WN_TRY(wn_graph_clone(arena, graph, &work));
    WN_TRY(run(passes, work, exact, chosen));
    if (calibrates) {
        WN_TRY(wn_calibrate(&scratch, work, passes->target, options, costs, &chosen));
        WN_TRY(run(passes, work, chosen.equalisation.count ? EQUALISED : 0, chosen));
        WN_TRY(run(passes, work, chosen.banding.count ? BANDED : 0, chosen));
        lossy = CALIBRATED | SIGNED;
    }
    wn_width_trial trial = {0};
    if (!options->precision)
        WN_TRY(choose_width(&scratch, passes->target, work, options->limits, &trial));
    if (trial.is_wide)
        lossy |= WIDENED;
    if (costs)
        WN_TRY(wn_graph_clone(arena, work, &origin));
    WN_TRY(run(passes, work, lossy, chosen));
    *out_quantised = (wn_quantised){work, origin};
    if (!costs || options->precision)
        return WN_OK;
    WN_TRY(wn_report_widths(graph, origin, passes->target, options->reporter));
    return wn_width_trial_report(&trial, passes->target, options->reporter, costs);
}

static unsigned occasions_of(wn_fit how) {
    return ALWAYS | (how.fast ? FAST : 0) | (how.whole ? WHOLE : 0);
}

wn_status wn_passes_fit(const wn_passes *passes, wn_arena *arena, const wn_graph *graph, wn_fit how,
                        wn_fitted *out_fitted) {
    *out_fitted =
        (wn_fitted){passes->target, graph, .effort = how.fast ? WN_EFFORT_USUAL : WN_EFFORT_NONE};
    WN_TRY(wn_graph_clone(arena, graph, &out_fitted->graph));
    return run(passes, out_fitted->graph, occasions_of(how), (wn_parameters){0});
}

wn_status wn_passes_recount(const wn_passes *passes, const wn_graph *graph, wn_fit how) {
    WN_SCRATCH(scratch);
    if (passes->dump && passes->dump->after)
        return wn_passes_fit(passes, &scratch, graph, how, &(wn_fitted){0});
    pass_list list = passes_for(passes->target);
    for (const pass *row = list.rows; passes->record && row->rewrite; row++)
        if (runs(row, occasions_of(how)))
            WN_TRY(record_parameters(passes, row->rewrite, graph,
                                     &(wn_parameters){.option = row->option}));
    return WN_OK;
}

wn_status wn_passes_tune(const wn_passes *passes, wn_arena *arena, wn_device *device,
                         double seconds, wn_fitted *fitted) {
    const wn_rewrite *forms[MOST_PASSES];
    size_t count = 0;
    while ((forms[count] = wn_tuned_pass_at(passes->target, count)))
        count++;
    wn_choices choices;
    WN_TRY(wn_tune(arena, fitted, &(wn_tune_options){device, forms, seconds, passes->reporter},
                   &choices));
    for (size_t i = 0; passes->record && i < choices.count; i++) {
        const wn_choice *choice = &choices.items[i];
        WN_TRY(record_pass(
            passes, choice->form,
            json_pack("{so si}", "at", wn_json_text(choice->at), "option", choice->option)));
    }
    /* The search goes back and forth between them, so each shows the graph that it ends with. */
    for (size_t i = 0; i < count; i++)
        WN_TRY(wn_passes_show(passes, forms[i]->name, fitted->graph));
    return WN_OK;
}
