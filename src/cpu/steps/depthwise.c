/* Depthwise convolution, one piece of an output row at a time. */
#include "cpu/steps/conv.h"

/* A piece is a whole number of the kernel's runs of outputs. */
enum { PIECE_FLOATS = 16384, RUN = 8 };

typedef struct {
    wn_conv conv;
    const wn_kernels *kernels;
    wn_conv_axis down, across;
    float *weights, *column;
    const float *bias;
    size_t piece, pieces;
    bool is_square; /* see wn_square_depthwise; an item is then a row */
} depthwise;

static void run_piece(const wn_cpu_step *step, size_t row, ptrdiff_t x, ptrdiff_t x_end) {
    const depthwise *self = step->state;
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *down = &self->down, *across = &self->across;
    ptrdiff_t y = (ptrdiff_t)row % down->out * down->stride - down->pad, first = 0,
              end = down->taps;
    while (first < end && y + first * down->dilation < 0)
        first++;
    while (first < end && y + (end - 1) * down->dilation >= down->in)
        end--;
    size_t pitch = (size_t)across->in * conv->in_stride;
    size_t top = (size_t)((ptrdiff_t)row / down->out * down->in +
                          (first < end ? y + first * down->dilation : 0));
    wn_depthwise work = {.in = (const float *)step->inputs[0] + top * pitch,
                         .weights = self->weights + (size_t)(first * across->taps) * conv->groups,
                         .channels = conv->groups,
                         .in_stride = conv->in_stride,
                         .in_row_step = (size_t)down->dilation * pitch,
                         .kernel_rows = (size_t)(end - first),
                         .in_width = across->in,
                         .out_width = WN_MIN(x_end - x, (ptrdiff_t)self->piece),
                         .taps = across->taps,
                         .stride = across->stride,
                         .dilation = across->dilation,
                         .pad = across->pad - x * across->stride,
                         .sink =
                             wn_conv_sink(conv, step, row * (size_t)across->out + (size_t)x, 0)};
    work.sink.bias = self->bias;
    self->kernels->depthwise(&work);
    wn_run_stages(self->kernels, &conv->stages, work.sink.out, (size_t)work.out_width, conv->groups,
                  work.sink.out_stride);
}

static void run_square(const wn_cpu_step *step, size_t row, size_t count) {
    const depthwise *self = step->state;
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *down = &self->down, *across = &self->across;
    wn_square_depthwise work = {.weights = self->weights,
                                .channels = conv->groups,
                                .in_stride = conv->in_stride,
                                .in_width = (size_t)across->in,
                                .out_width = (size_t)across->out,
                                .out_rows = count,
                                .stride = (size_t)across->stride,
                                .pad = across->pad,
                                .sink = wn_conv_sink(conv, step, row * (size_t)across->out, 0)};
    ptrdiff_t top = (ptrdiff_t)row / down->out * down->in;
    ptrdiff_t y = (ptrdiff_t)row % down->out * down->stride - down->pad;
    for (ptrdiff_t i = 0; i < wn_conv_extent(down, (ptrdiff_t)count); i++, y++)
        if (y >= 0 && y < down->in)
            work.in[i] =
                (const float *)step->inputs[0] + (size_t)((top + y) * across->in) * conv->in_stride;
    work.sink.bias = self->bias;
    self->kernels->square_depthwise(&work);
    wn_run_stages(self->kernels, &conv->stages, work.sink.out, count * work.out_width, conv->groups,
                  work.sink.out_stride);
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const depthwise *self = step->state;
    size_t height = (size_t)self->down.out;
    for (size_t item = first, count = 1; item < end; item += count) {
        if (self->is_square) {
            count = WN_MIN(WN_MIN(end - item, height - item % height), WN_SQUARE_ROWS);
            run_square(step, item, count);
        } else {
            run_piece(step, item / self->pieces, (ptrdiff_t)(item % self->pieces * self->piece),
                      self->across.out);
        }
    }
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const depthwise *self = step->state;
    if (self->conv.rank == 2) {
        run_items(step, first * self->pieces, end * self->pieces, 0);
        return;
    }
    size_t each = self->conv.out_pixels / self->conv.rows;
    for (size_t x = first * each; x < end * each; x += self->piece)
        run_piece(step, 0, (ptrdiff_t)x, (ptrdiff_t)(end * each));
}

static void pack(const depthwise *self, const void *data) {
    wn_weights weights = self->conv.weights;
    weights.data = data;
    for (size_t channel = 0; channel < self->conv.groups; channel++) {
        wn_weights_read(&weights, channel, wn_weights_scale(&weights, channel), self->column);
        for (size_t tap = 0; tap < weights.tap_count; tap++)
            self->weights[tap * self->conv.groups + channel] = self->column[tap];
    }
}

static wn_status run(const wn_cpu_step *step) {
    const depthwise *self = step->state;
    const wn_conv *conv = &self->conv;
    if (!conv->weights.data)
        pack(self, step->inputs[1]);
    wn_cpu_share(
        step->machine, run_items, step, conv->batch * (size_t)self->down.out * self->pieces,
        conv->batch * conv->out_pixels * conv->groups * (conv->weights.tap_count + 4) / 12);
    return WN_OK;
}

static bool is_square(const wn_conv_axis *axis, ptrdiff_t stride) {
    return axis->taps == WN_SQUARE_SIDE && axis->dilation == 1 && axis->stride == stride &&
           stride <= 2;
}

wn_status wn_conv_prepare_depthwise(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step) {
    depthwise *self;
    WN_NEW(arena, self, 1);
    self->conv = *conv;
    self->kernels = wn_kernels_for(step->machine, conv->groups);
    self->down = conv->rank == 2 ? conv->axes[0] : (wn_conv_axis){1, 1, 1, 1, 1};
    self->across = conv->axes[conv->rank - 1];
    size_t width = (size_t)self->across.out;
    self->is_square =
        is_square(&self->down, self->down.stride) && is_square(&self->across, self->down.stride);
    size_t pieces = self->is_square ? 1 : wn_divide_up(width * conv->groups, PIECE_FLOATS);
    if (conv->rank == 1)
        pieces = wn_round_up(pieces, step->machine->threads);
    self->piece = wn_round_up(wn_divide_up(width, pieces), RUN * (size_t)self->across.dilation);
    self->pieces = wn_divide_up(width, self->piece);
    WN_NEW(arena, self->weights, conv->weights.tap_count * conv->groups);
    WN_NEW(arena, self->column, conv->weights.tap_count);
    WN_NEED(self->bias = wn_conv_list(arena, conv, conv->bias, 1,
                                      wn_round_up(conv->groups, self->kernels->lanes)));
    if (conv->weights.data)
        pack(self, conv->weights.data);
    step->state = self;
    step->run = run;
    wn_conv_offer_rows(conv, step, run_rows,
                       conv->rank == 1 ? RUN * (size_t)self->across.dilation : 1, 0);
    return WN_OK;
}
