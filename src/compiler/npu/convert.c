/* Conversions and table look-ups between the tensors of a plan, whatever their widths and scales.
 */
#include <math.h>

#include "compiler/npu/builder.h"
#include "session/gate.h"

/* The most that one int16 weight multiplies by. */
#define MOST_GAIN 0x1p14f

/* A new tensor for the integers of `model`, read with a scale that is `factor` times as large. */
static uint32_t relabelled(wn_builder *builder, uint32_t model, float factor) {
    float *scale = wn_builder_alloc(builder, 1, sizeof *scale);
    if (!scale || builder->failure)
        return 0;
    const wn_plan_tensor *owner = wn_builder_owner(builder, model);
    *scale = owner->scales[0] * factor;
    return wn_builder_add(builder, (wn_plan_tensor){WN_PLAN_VIRTUAL, owner->type,
                                                    builder->plan.tensors[model].shape, 1, 0, scale,
                                                    owner->zero_points});
}

/* The power of two that brings a table's end to a scale which the TP engine can work with. It
 * computes in floats with the range of a half, and shifts int16 by 15 places at most. It indexes by
 * the steps of an 8-bit input, so that may have any scale. */
static float taming(const wn_plan_tensor *end, bool is_input) {
    bool is_wide = end->type == WAVENN_I16;
    if (!end->scale_count || (is_input && !is_wide))
        return 1;
    int exponent = ilogbf(end->scales[0]), least = is_wide ? -15 : -13, most = is_wide ? 0 : 6;
    return ldexpf(1, WN_MIN(WN_MAX(exponent, least), most) - exponent);
}

static uint32_t add_column(wn_builder *builder, const float *numbers, float factor, float most) {
    float *column = wn_builder_alloc(builder, WN_TABLE_ENTRIES, sizeof *column);
    for (size_t i = 0; column && i < WN_TABLE_ENTRIES; i++)
        column[i] = fmaxf(-most, fminf(numbers[i] * factor, most));
    return wn_builder_add(
        builder,
        (wn_plan_tensor){WN_PLAN_CONSTANT, WAVENN_F32, WN_SHAPE(WN_TABLE_ENTRIES),
                         .data = {(const uint8_t *)column, WN_TABLE_ENTRIES * sizeof *column}});
}

/* Whether the TP engine would get an integer tensor's rows wrong. */
static bool is_scattered(const wn_builder *builder, uint32_t index) {
    const wn_plan_tensor *view = &builder->plan.tensors[index];
    if (view->role != WN_PLAN_VIEW || !wn_builder_owner(builder, index)->scale_count)
        return false;
    const int64_t *box = view->shape.dims, *all = builder->plan.tensors[view->parent].shape.dims;
    return all[0] > 1 || box[2] != all[2] || box[3] != all[3];
}

/* A new tensor for the steps of `model` from its zero point, as int16. */
static uint32_t as_steps(wn_builder *builder, uint32_t model) {
    static const float one = 1;
    static const int32_t zero = 0;
    return wn_builder_add(builder,
                          (wn_plan_tensor){WN_PLAN_VIRTUAL, WAVENN_I16,
                                           builder->plan.tensors[model].shape, 1, 0, &one, &zero});
}

/* NN cores apply a table to the sums of the layer before it, unrounded, and cut the corners where
 * that layer's bytes would saturate. So there it reads a copy, whose sums are whole and far from
 * the ends of their type. */
void wn_builder_look_up(wn_builder *builder, uint32_t from, uint32_t to, const wn_table *table) {
    if (builder->failure)
        return;
    const wn_plan_tensor *source = wn_builder_owner(builder, from);
    bool reads_steps = builder->target->emulates_tp && wn_type_size(source->type) == 1;
    float before = reads_steps ? 1 / source->scales[0] : taming(source, true);
    float after = taming(wn_builder_owner(builder, to), false);
    bool reads_copy = before != 1 || reads_steps || is_scattered(builder, from);
    bool writes_copy = after != 1 || is_scattered(builder, to);
    wn_plan_call call = {WN_CALL_TABLE, 3, {from}};
    if (reads_copy)
        call.inputs[0] = reads_steps ? as_steps(builder, from) : relabelled(builder, from, before);
    call.inputs[1] = add_column(builder, table->points, before, INFINITY);
    call.inputs[2] = add_column(builder, table->values, after, (float)WN_LARGEST_HALF);
    call.output = writes_copy ? relabelled(builder, to, after) : to;
    if (reads_copy)
        wn_builder_scale(builder, from, call.inputs[0], before);
    wn_builder_call(builder, call);
    if (writes_copy)
        wn_builder_scale(builder, call.output, to, 1 / after);
}

/* The TP engine's own activations lose the zero point between two widths. */
static void convert_by_table(wn_builder *builder, uint32_t from, uint32_t to) {
    wn_table *identity = wn_builder_alloc(builder, 1, sizeof *identity);
    if (!identity)
        return;
    wn_table_points(wn_builder_owner(builder, from)->scales[0], identity->points);
    for (size_t i = 0; i < WN_TABLE_ENTRIES; i++)
        identity->values[i] = identity->points[i];
    wn_builder_look_up(builder, from, to, identity);
}

void wn_builder_copy(wn_builder *builder, uint32_t from, uint32_t to) {
    if (builder->failure)
        return;
    wn_plan_tensor source = *wn_builder_owner(builder, from), sink = *wn_builder_owner(builder, to);
    bool reads_wide = source.type == WAVENN_I16, writes_wide = sink.type == WAVENN_I16;
    if (!source.scale_count && sink.scale_count) {
        /* The NN engine cannot quantise, and the TP engine activates far faster than it copies. */
        wn_builder_call(
            builder,
            (wn_plan_call){WN_CALL_ACTIVATION, 1, {from}, to, {WN_ACTIVATION_LEAKY_RELU}, {1}});
    } else if (reads_wide != writes_wide && !builder->target->mixes_widths) {
        convert_by_table(builder, from, to);
    } else if (reads_wide && writes_wide && source.scales[0] > MOST_GAIN * sink.scales[0]) {
        uint32_t finer = relabelled(builder, from, 1 / MOST_GAIN);
        wn_builder_scale(builder, from, finer, 1);
        wn_builder_copy(builder, finer, to);
    } else {
        wn_builder_scale(builder, from, to, 1);
    }
}
