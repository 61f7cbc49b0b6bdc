/* How the sums of a convolution become bytes. */
#include <math.h>

#include "cpu/steps/conv.h"

/* Whether every sum from `least` to `most` gives the same step when it is first rounded to a float.
 * That can only fail beside the sums at which the step changes. */
static bool rounds_alike(double least, double most, double multiplier) {
    if (fmax(-least, most) > INT32_MAX || !(fmax(-least, most) * multiplier < 0x1p22))
        return false;
    int first = (int)fmax(floor(least * multiplier) - 1, -UINT8_MAX - 1);
    int last = (int)fmin(ceil(most * multiplier), UINT8_MAX);
    for (int step = first; step <= last; step++)
        for (int side = 0; side < 2; side++) {
            double sum = fmin(fmax(floor((step + 0.5) / multiplier) + side, least), most);
            if (rint(sum * multiplier) != rint((float)sum * multiplier))
                return false;
        }
    return true;
}

/* Clears `suffice` unless floats can round every sum that bytes may give; see wn_byte_sink. Only a
 * channel with a vast bias or a tiny multiplier, as a pruned one has, needs a closer look. */
static wn_status check_floats(const wn_conv *conv, const float *multipliers, bool *suffice) {
    WN_SCRATCH(scratch);
    size_t depth = wn_weights_depth(&conv->weights, WN_FLOATS);
    float *steps;
    WN_NEW(&scratch, steps, depth);
    for (size_t i = 0; *suffice && i < conv->groups * conv->columns; i++) {
        double bias = conv->bias ? ((const int32_t *)conv->bias)[i] : 0, reach = 0;
        double most = fabs(bias) + UINT8_MAX * UINT8_MAX * (double)depth;
        if (most <= INT32_MAX && most * multipliers[i] < 0x1p22 &&
            (most <= 0x1p24 || multipliers[i] >= 0x1p-16))
            continue;
        wn_weights_read(&conv->weights, i, UINT8_MAX, steps);
        for (size_t k = 0; k < depth; k++)
            reach += fabsf(steps[k]);
        *suffice = rounds_alike(bias - reach, bias + reach, multipliers[i]);
    }
    return WN_OK;
}

static wn_status read_bounds(wn_arena *arena, const wn_conv *conv, const wn_attr *bounds,
                             size_t groups, size_t padded, const int32_t **out_bounds) {
    int32_t *list = NULL;
    size_t columns = conv->groups * conv->columns / groups;
    if (bounds)
        WN_NEW(arena, list, groups * padded);
    for (size_t group = 0; bounds && group < groups; group++)
        for (size_t i = 0; i < columns; i++)
            list[group * padded + i] = (int32_t)bounds->ints[group * columns + i];
    *out_bounds = list;
    return WN_OK;
}

wn_status wn_conv_byte_sink(wn_arena *arena, const wn_conv *conv, const wn_cpu_step *step,
                            size_t groups, size_t padded, wn_byte_sink *out_sink,
                            int32_t **out_starts) {
    const wn_node *node = step->node;
    const float *multipliers = wn_node_attr(node, "multipliers", WN_ATTR_FLOATS)->floats;
    bool early = step->machine->kernels.fuses;
    WN_TRY(check_floats(conv, multipliers, &early));
    *out_sink = (wn_byte_sink){.out_stride = conv->sink.out_stride,
                               .zero_point = wn_cpu_byte_scale(node, 1).zero_point};
    WN_NEED(out_sink->multipliers = wn_conv_list(arena, conv, multipliers, groups, padded));
    WN_NEED(*out_starts = wn_conv_list(arena, conv, early ? conv->bias : NULL, groups, padded));
    if (!early)
        WN_NEED(out_sink->late_bias = wn_conv_list(arena, conv, conv->bias, groups, padded));
    WN_TRY(read_bounds(arena, conv, wn_node_attr(node, "lows", WN_ATTR_INTS), groups, padded,
                       &out_sink->lows));
    return read_bounds(arena, conv, wn_node_attr(node, "highs", WN_ATTR_INTS), groups, padded,
                       &out_sink->highs);
}
