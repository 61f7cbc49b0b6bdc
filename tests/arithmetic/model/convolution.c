/* Convolutions as the NN engine's sums: which terms they have, and in which order. */
#include <stdbool.h>
#include <stdlib.h>

#include "outcome.h"
#include "step.h"
#include "sums.h"

/* One axis of the window. The driver may deal the input out to `phases` channels, each with `taps`
 * of the kernel's; it fills those up with zeros. A deconvolution spreads its input out. */
typedef struct {
    int64_t side, stride, rate, pad, spread, phases, taps;
} axis;

typedef struct {
    axis down, across;
    int64_t groups, channels, filters; /* the last two are those of one group */
    int64_t terms;                     /* for one channel */
    sums **sums;                       /* for each group */
    int64_t *places;                   /* in a plane, of one pixel's terms; -1 for a zero */
    float *inputs;
} kernel;

/* The row and column of the kernel, which may lie past its end. */
static void tap_of(const kernel *form, int64_t term, int64_t *out_row, int64_t *out_column) {
    const axis *down = &form->down, *across = &form->across;
    int64_t phase = term / (down->taps * across->taps);
    *out_row = term / across->taps % down->taps * down->phases + phase / across->phases;
    *out_column = term % across->taps * across->phases + phase % across->phases;
}

/* The row or column of the input that a tap reads, or -1. */
static int64_t source(const axis *along, int64_t length, int64_t place, int64_t tap) {
    int64_t at = place * along->stride + tap * along->rate - along->pad;
    bool inside = at >= 0 && at % along->spread == 0 && at / along->spread < length;
    return inside && tap < along->side ? at / along->spread : -1;
}

static void find_places(const step *self, int64_t pixel) {
    const kernel *form = self->prepared;
    for (int64_t term = 0, row, column; term < form->terms; term++) {
        tap_of(form, term, &row, &column);
        row = source(&form->down, self->from[2], pixel / self->to[3], row);
        column = source(&form->across, self->from[3], pixel % self->to[3], column);
        form->places[term] = row < 0 || column < 0 ? -1 : row * self->from[3] + column;
    }
}

static void convolve(const step *self) {
    const kernel *form = self->prepared;
    int64_t area = self->from[2] * self->from[3], pixels = self->to[2] * self->to[3];
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        find_places(self, pixel);
        const float *plane = self->inputs[0];
        for (int64_t group = 0; group < self->to[0] * form->groups; group++) {
            float *next = form->inputs;
            for (int64_t channel = 0; channel < form->channels; channel++, plane += area)
                for (int64_t term = 0; term < form->terms; term++)
                    *next++ = form->places[term] < 0 ? 0 : plane[form->places[term]];
            sums_run(form->sums[group % form->groups], form->inputs,
                     self->output + group * form->filters * pixels + pixel, pixels);
        }
    }
}

static axis describe_axis(const step *self, int index) {
    const int32_t *given = self->call->integers;
    int64_t side = self->tensors[self->call->inputs[1]].shape.dims[2 + index];
    int64_t stride = given[WN_WINDOW_STRIDE_H + index], pad = given[WN_WINDOW_PAD_TOP + index];
    if (self->call->kind == WN_CALL_DECONV)
        return (axis){side, 1, 1, side - 1 - pad, stride, 1, side};
    bool is_native = given[WN_WINDOW_STRIDE_H] == 2 && given[WN_WINDOW_STRIDE_W] == 2;
    int64_t phases = is_native ? 1 : stride;
    return (axis){side, stride, given[WN_CONV_RATE_H + index], pad,
                  1,    phases, (side + phases - 1) / phases};
}

static sums *make_sums(const step *self, int64_t group) {
    const kernel *form = self->prepared;
    int64_t terms = form->channels * form->terms, first = group * form->filters;
    float *weights = allocate(terms * form->filters, sizeof *weights);
    for (int64_t term = 0, row, column; term < terms; term++) {
        tap_of(form, term % form->terms, &row, &column);
        bool exists = row < form->down.side && column < form->across.side;
        for (int64_t filter = 0; exists && filter < form->filters; filter++) {
            int64_t plane = (first + filter) * form->channels + term / form->terms;
            weights[term * form->filters + filter] =
                self->inputs[1][(plane * form->down.side + row) * form->across.side + column];
        }
    }
    sums *made = sums_create(terms, form->filters, weights,
                             self->inputs[2] ? self->inputs[2] + first : NULL);
    free(weights);
    return made;
}

void convolution_prepare(step *self) {
    kernel *form = self->prepared = allocate(1, sizeof *form);
    *form = (kernel){describe_axis(self, 0), describe_axis(self, 1)};
    if (form->down.taps * form->across.taps == 2)
        form->down.taps = form->across.taps = 2;
    form->terms = form->down.phases * form->down.taps * form->across.phases * form->across.taps;
    form->groups = self->call->integers[WN_CONV_DEPTH_MULTIPLIER] ? self->from[1] : 1;
    form->channels = self->from[1] / form->groups;
    form->filters = self->to[1] / form->groups;
    form->places = allocate(form->terms, sizeof *form->places);
    form->inputs = allocate(form->channels * form->terms, sizeof *form->inputs);
    form->sums = allocate(form->groups, sizeof(sums *));
    for (int64_t group = 0; group < form->groups; group++)
        form->sums[group] = make_sums(self, group);
    self->run = convolve;
}
