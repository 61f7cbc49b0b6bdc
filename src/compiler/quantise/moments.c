#include "compiler/quantise/moments.h"

#include <string.h>

enum { LARGEST_BLOCK = 256, PATCHES_PER_TAP = 16, LEAST_PATCHES = 2048, LANES = 4 };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

static size_t rounded_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit * unit;
}

wn_status wn_moments_create(wn_arena *arena, const wn_node *conv, wn_moments **out_moments) {
    const wn_shape *weights = &conv->inputs[1]->shape;
    wn_moments *self;
    WN_NEW(arena, self, 1);
    self->conv = conv;
    self->groups = (size_t)wn_node_int(conv, "group", 1);
    self->taps = wn_shape_count(weights) / (size_t)weights->dims[0];
    self->blocks = rounded_up(self->taps, LARGEST_BLOCK) / LARGEST_BLOCK;
    self->block = rounded_up(rounded_up(self->taps, self->blocks) / self->blocks, LANES);
    WN_NEW(arena, self->sums, self->groups * self->taps);
    WN_NEW(arena, self->squares, self->groups * self->blocks * self->block * self->block);
    *out_moments = self;
    return WN_OK;
}

/* The patch of a group for one of the places of the result, counted over the batch too. */
static void copy_patch(const wn_moments *self, const wn_window *window, const float *input,
                       size_t group, int64_t place, float *patch) {
    const wn_value *x = self->conv->inputs[0], *y = self->conv->outputs[0];
    int64_t height = wn_extent(x, 0), width = wn_extent(x, 1);
    int64_t rows = wn_extent(y, 0), columns = wn_extent(y, 1);
    int64_t channels = x->shape.dims[1] / (int64_t)self->groups;
    int64_t top = place / columns % rows * window->stride[0] - window->before[0];
    int64_t left = place % columns * window->stride[1] - window->before[1];
    const float *plane =
        input +
        (place / columns / rows * x->shape.dims[1] + (int64_t)group * channels) * height * width;
    for (int64_t c = 0; c < channels; c++, plane += height * width)
        for (int64_t i = 0, row = top; i < window->kernel[0]; i++, row += window->rate[0])
            for (int64_t j = 0, at = left; j < window->kernel[1]; j++, at += window->rate[1]) {
                bool inside = row >= 0 && row < height && at >= 0 && at < width;
                float number = inside ? plane[row * width + at] : 0;
                *patch++ = isfinite(number) ? number : 0;
            }
}

/* Of LANES patches that lie `pitch` apart. */
static void add_squares(const float *patches, size_t pitch, size_t block, float *squares) {
    const lanes *a = (const lanes *)patches, *b = a + pitch / LANES;
    const lanes *c = b + pitch / LANES, *d = c + pitch / LANES;
    for (size_t i = 0; i < block; i++) {
        lanes *row = (lanes *)(squares + i * block);
        float p = patches[i], q = patches[pitch + i];
        float r = patches[2 * pitch + i], s = patches[3 * pitch + i];
        for (size_t j = 0; j <= i / LANES; j++)
            row[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j];
    }
}

static void add_patches(const wn_moments *self, size_t group, const float *patches) {
    size_t pitch = self->blocks * self->block;
    for (size_t i = 0; i < LANES; i++)
        for (size_t tap = 0; tap < self->taps; tap++)
            self->sums[group * self->taps + tap] += patches[i * pitch + tap];
    for (size_t i = 0; i < self->blocks; i++)
        add_squares(patches + i * self->block, pitch, self->block,
                    self->squares + (group * self->blocks + i) * self->block * self->block);
}

wn_status wn_moments_add(wn_moments *self, const float *input, size_t runs) {
    WN_SCRATCH(scratch);
    const wn_value *y = self->conv->outputs[0];
    size_t places = wn_shape_count(&y->shape) / (size_t)y->shape.dims[1];
    size_t wanted = WN_MAX(PATCHES_PER_TAP * self->block, LEAST_PATCHES);
    size_t count = WN_MIN(places, rounded_up(wanted, runs) / runs);
    size_t pitch = self->blocks * self->block;
    wn_window window;
    int64_t *chosen;
    float *patches;
    wn_window_of(self->conv, &window);
    WN_NEW(&scratch, chosen, count);
    WN_NEW(&scratch, patches, LANES * pitch);
    for (size_t i = 0; i < count; i++)
        chosen[i] = wn_random_int(&self->random, (int64_t)(i * places / count),
                                  (int64_t)((i + 1) * places / count) - 1);
    for (size_t group = 0; group < self->groups; group++)
        for (size_t first = 0; first < count; first += LANES) {
            memset(patches, 0, LANES * pitch * sizeof *patches);
            for (size_t i = 0; i < LANES && first + i < count; i++)
                copy_patch(self, &window, input, group, chosen[first + i], patches + i * pitch);
            add_patches(self, group, patches);
        }
    self->patches += count;
    return WN_OK;
}

double wn_moments_mean(const wn_moments *self, size_t group, size_t tap) {
    return self->sums[group * self->taps + tap] / (double)self->patches;
}

double wn_moments_covariance(const wn_moments *self, size_t group, size_t a, size_t b) {
    size_t row = group * self->blocks * self->block + WN_MAX(a, b);
    double square = self->squares[row * self->block + WN_MIN(a, b) % self->block];
    return square / (double)self->patches -
           wn_moments_mean(self, group, a) * wn_moments_mean(self, group, b);
}
