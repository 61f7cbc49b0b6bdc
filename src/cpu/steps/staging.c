#include "cpu/steps/staging.h"

#include <math.h>
#include <string.h>

static size_t channels_of(const wn_staging *self) {
    return self->conv->groups * self->conv->weights.channels;
}

static size_t pixel_bytes(const wn_staging *self) {
    return channels_of(self) * wn_element_bytes(self->kind);
}

static void stage_pixels(const wn_staging *self, char *out, const void *in, size_t from,
                         size_t count, float factor) {
    size_t channels = channels_of(self), stride = self->conv->in_stride;
    if (self->from_bytes) {
        self->kernels->words[self->kind].stage(out, (const uint8_t *)in + from * stride, count,
                                               channels, stride, self->zero_point);
        return;
    }
    const float *floats = (const float *)in + from * stride;
    size_t rows = stride == channels ? 1 : count, columns = count / rows * channels;
    if (self->kind == WN_FLOATS)
        self->kernels->copy(out, floats, rows, columns, (ptrdiff_t)channels, (ptrdiff_t)stride);
    for (size_t row = 0; self->kind != WN_FLOATS && row < rows; row++) {
        char *to = out + row * pixel_bytes(self);
        if (self->kind == WN_HALF_PAIRS)
            self->kernels->halves->narrow(to, floats + row * stride, columns, factor);
        else
            self->kernels->to_pairs(to, floats + row * stride, columns);
    }
}

static int power_for(const wn_staging *self, const float *in, size_t from, size_t count) {
    size_t channels = channels_of(self), stride = self->conv->in_stride;
    size_t rows = stride == channels ? 1 : count;
    float peak = 0;
    for (size_t row = 0; row < rows; row++)
        peak = fmaxf(
            peak, self->kernels->halves->peak(in + (from + row) * stride, count / rows * channels));
    return wn_half_power(peak, WN_HALF_INPUT_BITS);
}

static void stage_padding(const wn_staging *self, char *out, size_t from, size_t to) {
    int byte = self->kind == WN_INT8_QUADS ? self->zero_point + self->kernels->least_byte : 0;
    if (from < to)
        memset(out + from * pixel_bytes(self), byte, (to - from) * pixel_bytes(self));
}

float wn_stage_band(const wn_staging *self, void *out, const void *in, ptrdiff_t first,
                    ptrdiff_t count) {
    const wn_conv *conv = self->conv;
    const wn_conv_axis *axis = conv->axes;
    ptrdiff_t start = first * axis->stride - axis->pad, extent = wn_conv_extent(axis, count);
    ptrdiff_t low = WN_MAX(start, 0), high = WN_MIN(start + extent, axis->in);
    size_t slice = conv->in_pixels / (size_t)axis->in, done = 0;
    size_t together = conv->rank == 1 && low < high ? (size_t)(high - low) : 1;
    int power = self->kind == WN_HALF_PAIRS && low < high
                    ? power_for(self, in, (size_t)low * slice, (size_t)(high - low) * slice)
                    : 0;
    float factor = power ? ldexpf(1, -power) : 1;
    for (ptrdiff_t y = low; y < high; y += (ptrdiff_t)together)
        for (size_t i = 0; i < self->line_count; i++) {
            wn_staged_line own = self->lines[i];
            size_t to = (size_t)(y - start) * self->pitches[0] + own.to;
            stage_padding(self, out, done, to);
            stage_pixels(self, (char *)out + to * pixel_bytes(self), in,
                         (size_t)y * slice + own.from, own.count * together, factor);
            done = to + own.count * together;
        }
    stage_padding(self, out, done, (size_t)extent * self->pitches[0]);
    return 1 / factor;
}

static wn_status list_lines(wn_arena *arena, wn_staging *self, int index, wn_staged_line own) {
    if (index == self->conv->rank) {
        WN_APPEND(arena, self->lines, self->line_count, own);
        return WN_OK;
    }
    const wn_conv_axis *axis = &self->conv->axes[index];
    ptrdiff_t low = WN_MAX(-axis->pad, 0);
    ptrdiff_t high = WN_MIN(wn_conv_extent(axis, axis->out) - axis->pad, axis->in);
    ptrdiff_t together = index + 1 == self->conv->rank ? high - low : 1;
    for (ptrdiff_t x = low; x < high; x += together)
        WN_TRY(list_lines(arena, self, index + 1,
                          (wn_staged_line){own.from * (size_t)axis->in + (size_t)x,
                                           own.to + (size_t)(x + axis->pad) * self->pitches[index],
                                           (size_t)together}));
    return WN_OK;
}

wn_status wn_staging_plan(wn_arena *arena, wn_staging *self, size_t band, size_t *out_bytes) {
    const wn_conv *conv = self->conv;
    double elements =
        (double)wn_conv_extent(conv->axes, (ptrdiff_t)band) * (double)channels_of(self);
    for (int i = 1; i < conv->rank; i++)
        elements *= (double)wn_conv_extent(&conv->axes[i], conv->axes[i].out);
    if (elements > (double)WN_MAX_TENSOR_ELEMENTS)
        return wn_fail(WAVENN_UNSUPPORTED, "its input is too large once it is padded");
    /* The last word of a piece may reach beyond it, where its weights are zero. */
    *out_bytes = (size_t)elements * wn_element_bytes(self->kind) + sizeof(int32_t);
    return list_lines(arena, self, 1, (wn_staged_line){0, 0, 1});
}
