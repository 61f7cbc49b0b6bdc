/* Convolution as a matrix product that reads its input where it lies. The outputs are cut into
 * bands along the first axis. Where there is padding, or the product takes integers, a band's
 * inputs are first staged in the thread's scratch memory. */
#include <string.h>

#include "cpu/steps/conv.h"

enum {
    BAND_FLOATS = 8192,
    LEAST_BAND_PIXELS = 48,
    TILE_ROWS = 12,
    VECTORS_PER_SHARE = 4,
    THIN_CHANNELS = 8
};

/* A run of pixels that staging copies, within one index of the first axis. */
typedef struct {
    size_t from, to, count;
} line;

typedef struct {
    wn_conv conv;
    const wn_kernels *kernels;
    wn_word_kind kind;
    float multiplier; /* with `offset`, what turns an input into an integer */
    int32_t offset, least_steps;
    int32_t *sums, *starts; /* of each column, for quads */

    wn_product product; /* of group 0, without `a` and the sink */
    float *packed, *workspace;
    const float *bias;
    size_t padded_columns, depth;

    bool staged;
    size_t group_words, pixel_words; /* of what the product reads */
    size_t pitches[WAVENN_MAX_RANK]; /* the same, in pixels */
    size_t origin;                   /* unless staged: the first pixel that is read */
    line *lines;
    size_t line_count, scratch;

    size_t band, bands, shares; /* an item is a share of the columns of a band */
} direct;

/* Pixels of a few channels are first spread to whole words, so that many convert at once. */
static void stage_thin_pixels(const direct *self, float *out, const float *in, size_t count) {
    enum { PIXELS = 64 };
    size_t padded = self->group_words * wn_per_word(self->kind);
    float spread[PIXELS * THIN_CHANNELS] = {0};
    for (size_t done = 0; done < count; done += PIXELS) {
        size_t now = WN_MIN(count - done, PIXELS);
        self->kernels->copy(spread, in + done * self->conv.in_stride, now,
                            self->conv.weights.channels, (ptrdiff_t)padded,
                            (ptrdiff_t)self->conv.in_stride);
        self->kernels->to_integers(self->kind, out + done * self->group_words, spread, now * padded,
                                   self->multiplier, self->offset);
    }
}

static void stage_pixels(const direct *self, float *out, const float *in, size_t count) {
    const wn_conv *conv = &self->conv;
    size_t channels = conv->weights.channels, all = conv->groups * channels;
    bool dense = conv->in_stride == all && self->group_words * wn_per_word(self->kind) == channels;
    if (self->kind == WN_FLOATS)
        self->kernels->copy(out, in, dense ? 1 : count, dense ? count * all : all, (ptrdiff_t)all,
                            (ptrdiff_t)conv->in_stride);
    else if (dense)
        self->kernels->to_integers(self->kind, out, in, count * all, self->multiplier,
                                   self->offset);
    else if (conv->groups == 1 && channels <= THIN_CHANNELS)
        stage_thin_pixels(self, out, in, count);
    else
        for (size_t i = 0; i < count * conv->groups; i++)
            self->kernels->to_integers(self->kind, out + i * self->group_words,
                                       in + i / conv->groups * conv->in_stride +
                                           i % conv->groups * channels,
                                       channels, self->multiplier, self->offset);
}

static void stage_padding(const direct *self, float *out, size_t from, size_t to) {
    if (from < to)
        memset(out + from * self->pixel_words, -self->offset,
               (to - from) * self->pixel_words * sizeof(float));
}

static void stage_band(const direct *self, float *out, const float *in, ptrdiff_t first,
                       ptrdiff_t count) {
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *axis = conv->axes;
    ptrdiff_t start = first * axis->stride - axis->pad, extent = wn_conv_extent(axis, count);
    ptrdiff_t low = WN_MAX(start, 0), high = WN_MIN(start + extent, axis->in);
    size_t slice = conv->in_pixels / (size_t)axis->in, done = 0;
    size_t together = conv->rank == 1 && low < high ? (size_t)(high - low) : 1;
    for (ptrdiff_t y = low; y < high; y += (ptrdiff_t)together)
        for (size_t i = 0; i < self->line_count; i++) {
            line own = self->lines[i];
            size_t to = (size_t)(y - start) * self->pitches[0] + own.to;
            stage_padding(self, out, done, to);
            stage_pixels(self, out + to * self->pixel_words,
                         in + ((size_t)y * slice + own.from) * conv->in_stride,
                         own.count * together);
            done = to + own.count * together;
        }
    stage_padding(self, out, done, (size_t)extent * self->pitches[0]);
}

/* Computes vectors [first, end), counted through all groups, of `rows` outputs from `pixel` on. */
static void multiply(const wn_cpu_step *step, const float *a, size_t pixel, size_t rows,
                     size_t first, size_t end) {
    const direct *self = step->state;
    const wn_conv *conv = &self->conv;
    size_t lanes = self->kernels->lanes, each = self->padded_columns / lanes;
    for (size_t group = first / each; group * each < end; group++) {
        size_t from = WN_MAX(first, group * each) - group * each;
        size_t to = WN_MIN(end - group * each, each), skipped = group * self->padded_columns;
        wn_product product = self->product;
        product.a = a + group * self->group_words;
        product.b = self->packed + skipped * self->depth;
        product.starts = self->starts ? self->starts + skipped : NULL;
        product.scales = product.scales ? product.scales + skipped : NULL;
        product.sink = wn_conv_sink(conv, step, pixel, group * conv->columns);
        product.sink.bias = self->bias + skipped;
        self->kernels->product[self->kind](&product, 0, rows, from, to);
        wn_run_stages(self->kernels, &conv->stages, product.sink.out + from * lanes, rows,
                      WN_MIN(to * lanes, conv->columns) - from * lanes, product.sink.out_stride);
    }
}

static size_t count_vectors(const direct *self) {
    return self->conv.groups * self->padded_columns / self->kernels->lanes;
}

/* Indices [y, y + count) of the first axis, and vectors [first, end). */
static void run_band(const wn_cpu_step *step, size_t item, size_t y, size_t count, size_t first,
                     size_t end, size_t thread) {
    const direct *self = step->state;
    const wn_conv *conv = &self->conv;
    size_t width = conv->out_pixels / (size_t)conv->axes[0].out;
    const float *a = (const float *)step->inputs[0] + item * conv->in_pixels * conv->in_stride;
    if (self->staged) {
        float *staged = wn_thread_scratch(step, self->scratch, thread);
        stage_band(self, staged, a, (ptrdiff_t)y, (ptrdiff_t)count);
        a = staged;
    } else {
        a += (self->origin + y * (size_t)conv->axes[0].stride * self->pitches[0]) * conv->in_stride;
    }
    multiply(step, a, item * conv->out_pixels + y * width, count * width, first, end);
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const direct *self = step->state;
    size_t vectors = count_vectors(self), per_share = wn_divide_up(vectors, self->shares);
    for (size_t band = first / self->shares; band * self->shares < end; band++) {
        size_t y = band % self->bands * self->band, base = band * self->shares;
        run_band(step, band / self->bands, y,
                 WN_MIN(self->band, (size_t)self->conv.axes[0].out - y),
                 (WN_MAX(first, base) - base) * per_share,
                 WN_MIN((end - base) * per_share, vectors), thread);
    }
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const direct *self = step->state;
    size_t each = (size_t)self->conv.axes[0].out / self->conv.rows;
    for (size_t y = first * each; y < end * each; y += self->band)
        run_band(step, 0, y, WN_MIN(self->band, end * each - y), 0, count_vectors(self), 0);
}

static void pack_input(const direct *self, const void *data) {
    wn_weights weights = self->conv.weights;
    size_t columns = self->conv.columns;
    weights.data = data;
    for (size_t group = 0; group < self->conv.groups; group++)
        wn_weights_pack(self->kernels, &weights, self->kind, group * columns, columns,
                        self->workspace, self->packed + group * self->padded_columns * self->depth,
                        NULL);
}

/* Inputs are shifted into the range of the product's bytes, and its sums start by making up for it.
 */
static void place_bytes(direct *self, int32_t least_steps) {
    self->offset = least_steps - self->kernels->least_byte;
    for (size_t i = 0; i < self->conv.groups * self->padded_columns; i++)
        self->starts[i] = self->sums[i] * self->offset;
}

static wn_status run(const wn_cpu_step *step) {
    direct *self = step->state;
    const wn_conv *conv = &self->conv;
    const void *zero = step->inputs[WN_ZERO_POINT_INPUT];
    if (zero && self->kind == WN_INT8_QUADS)
        place_bytes(self, step->node->inputs[WN_ZERO_POINT_INPUT]->type == WAVENN_U8
                              ? -*(const uint8_t *)zero
                              : INT8_MIN - *(const int8_t *)zero);
    if (self->workspace)
        pack_input(self, step->inputs[1]);
    size_t rows = conv->batch * conv->out_pixels;
    wn_cpu_share(step->machine, run_items, step, conv->batch * self->bands * self->shares,
                 (rows + 2) * conv->groups * self->padded_columns * (self->depth + 8) / 16);
    return WN_OK;
}

static bool fits_bytes(const wn_weights *weights) {
    for (size_t i = 0; i < weights->quant.count; i++)
        if (weights->quant.zero_points[i] != (weights->type == WAVENN_U8 ? 128 : 0))
            return false;
    return true;
}

static void choose_words(direct *self, const wn_cpu_step *step) {
    enum { MOST_DEPTH = 32768 }; /* so many products of bytes cannot overflow a sum */
    const wn_weights *weights = &self->conv.weights;
    const wn_kernels *wide = &step->machine->kernels;
    const wn_attr *grid = wn_node_attr(step->node, "input_grid", WN_ATTR_FLOATS);
    bool exact = wn_node_int(step->node, "exact", 0);
    bool bytes = weights->quant.count && (grid || wn_node_input(step->node, WN_ZERO_POINT_INPUT));
    bool pays = weights->channels >= 3 && wn_weights_depth(weights, WN_FLOATS) <= MOST_DEPTH &&
                (self->conv.groups == 1 || weights->channels % 4 == 0);
    self->kernels = wn_kernels_for(step->machine, self->conv.columns);
    self->multiplier = grid ? 1 / grid->floats[0] : 1;
    if (bytes && pays && wide->product[WN_INT8_QUADS] && fits_bytes(weights)) {
        self->kernels = wide;
        self->kind = WN_INT8_QUADS;
        self->least_steps = grid ? (int32_t)grid->floats[1] : 0;
    } else if (exact || (bytes && pays && self->kernels->fast_pairs)) {
        self->kind = WN_INT16_PAIRS;
    }
}

static wn_status prepare_scales(wn_arena *arena, direct *self) {
    const wn_conv *conv = &self->conv;
    float *scales;
    WN_NEW(arena, scales, conv->groups * self->padded_columns);
    for (size_t i = 0; i < conv->groups * conv->columns; i++)
        scales[i / conv->columns * self->padded_columns + i % conv->columns] =
            wn_weights_scale(&conv->weights, i) / self->multiplier;
    self->product.scales = scales;
    return WN_OK;
}

static wn_status prepare_weights(wn_arena *arena, direct *self, const wn_cpu_step *step) {
    const wn_conv *conv = &self->conv;
    self->padded_columns = wn_round_up(conv->columns, self->kernels->lanes);
    self->depth = wn_weights_depth(&conv->weights, self->kind);
    size_t columns = conv->groups * self->padded_columns;
    WN_TRY(wn_conv_bias(arena, conv, conv->groups, self->padded_columns, &self->bias));
    if (!conv->weights.data) {
        WN_NEW_BULK(step->machine, self->packed, columns * self->depth);
        WN_NEW(arena, self->workspace, wn_weights_workspace(self->kernels, &conv->weights));
        return WN_OK;
    }
    wn_packing packing = {self->kernels, conv->weights, self->kind, conv->groups, conv->columns};
    WN_TRY(wn_pack_constant(step->machine, step->node->inputs[1], &packing, &self->packed,
                            &self->sums));
    if (self->kind == WN_INT8_QUADS) {
        WN_NEW(arena, self->starts, columns);
        place_bytes(self, self->least_steps);
    }
    bool scaled = self->kind != WN_FLOATS && step->node->outputs[0]->type == WAVENN_F32;
    return scaled ? prepare_scales(arena, self) : WN_OK;
}

static void plan_items(direct *self, size_t threads) {
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *axis = conv->axes;
    size_t height = (size_t)axis->out, width = conv->out_pixels / height;
    size_t widest = conv->groups * WN_MAX(conv->weights.channels, conv->columns);
    size_t row_floats = WN_MAX(widest, 1);
    size_t pixels = WN_MAX(BAND_FLOATS / row_floats, LEAST_BAND_PIXELS);
    size_t band = wn_divide_up(pixels, width);
    if (self->staged) /* Neighbouring bands stage some inputs twice, but not most of them. */
        band = WN_MAX(band, (size_t)(wn_conv_extent(axis, 1) / axis->stride));
    size_t bands = height < 2 * band ? 1 : wn_round_up(height / band, threads);
    band = wn_round_up(wn_divide_up(height, bands), width == 1 ? TILE_ROWS : 1);
    self->band = WN_MIN(band, height);
    self->bands = wn_divide_up(height, self->band);
    size_t vectors = count_vectors(self);
    bool few = conv->batch * self->bands < 2 * threads && threads > 1;
    self->shares = few ? WN_MIN(wn_divide_up(vectors, VECTORS_PER_SHARE), threads) : 1;
}

static void plan_layout(direct *self) {
    const wn_conv *conv = &self->conv;
    self->staged = self->kind != WN_FLOATS;
    for (const wn_conv_axis *axis = conv->axes; axis < conv->axes + conv->rank; axis++)
        self->staged |= axis->pad > 0 || wn_conv_extent(axis, axis->out) - axis->pad > axis->in;
    self->group_words = wn_divide_up(conv->weights.channels, wn_per_word(self->kind));
    self->pixel_words = self->staged ? conv->groups * self->group_words : conv->in_stride;
    size_t pitch = 1;
    for (int i = conv->rank - 1; i >= 0; i--) {
        const wn_conv_axis *axis = &conv->axes[i];
        self->pitches[i] = pitch;
        self->origin += (size_t)-axis->pad * pitch;
        pitch *= (size_t)(self->staged ? wn_conv_extent(axis, axis->out) : axis->in);
    }
}

static wn_status list_lines(wn_arena *arena, direct *self, int index, line own) {
    if (index == self->conv.rank) {
        WN_APPEND(arena, self->lines, self->line_count, own);
        return WN_OK;
    }
    const wn_conv_axis *axis = &self->conv.axes[index];
    ptrdiff_t low = WN_MAX(-axis->pad, 0);
    ptrdiff_t high = WN_MIN(wn_conv_extent(axis, axis->out) - axis->pad, axis->in);
    ptrdiff_t together = index + 1 == self->conv.rank ? high - low : 1;
    for (ptrdiff_t x = low; x < high; x += together)
        WN_TRY(list_lines(arena, self, index + 1,
                          (line){own.from * (size_t)axis->in + (size_t)x,
                                 own.to + (size_t)(x + axis->pad) * self->pitches[index],
                                 (size_t)together}));
    return WN_OK;
}

/* Where a tap, or else an output of a band, starts in what the product reads. */
static size_t offset_of(const direct *self, size_t index, bool tap) {
    size_t offset = 0;
    for (int i = self->conv.rank - 1; i >= 0; i--) {
        const wn_conv_axis *axis = &self->conv.axes[i];
        size_t size = (size_t)(tap ? axis->taps : axis->out);
        offset += index % size * (size_t)(tap ? axis->dilation : axis->stride) * self->pitches[i];
        index /= size;
    }
    return offset * self->pixel_words;
}

static wn_status plan_product(wn_arena *arena, direct *self) {
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *last = &conv->axes[conv->rank - 1];
    bool adjacent = last->dilation == 1 && self->pixel_words == self->group_words;
    size_t joined = adjacent ? (size_t)last->taps : 1, *pieces;
    wn_product *product = &self->product;
    product->columns = conv->columns;
    product->piece_count = conv->weights.tap_count / joined;
    product->piece_length = joined * self->group_words;
    WN_NEW(arena, pieces, product->piece_count);
    for (size_t i = 0; i < product->piece_count; i++)
        pieces[i] = offset_of(self, i * joined, true);
    product->pieces = pieces;
    product->a_stride = (size_t)last->stride * self->pixel_words;
    if (conv->rank == 1)
        return WN_OK;
    size_t rows = self->band * conv->out_pixels / (size_t)conv->axes[0].out;
    uint32_t *offsets;
    WN_NEW(arena, offsets, rows);
    for (size_t row = 0; row < rows; row++)
        offsets[row] = (uint32_t)offset_of(self, row, false);
    product->row_offsets = offsets;
    return WN_OK;
}

static wn_status plan_staging(wn_arena *arena, direct *self, wn_cpu_step *step) {
    double words =
        (double)wn_conv_extent(self->conv.axes, (ptrdiff_t)self->band) * (double)self->pixel_words;
    for (int i = 1; i < self->conv.rank; i++)
        words *= (double)wn_conv_extent(&self->conv.axes[i], self->conv.axes[i].out);
    if (words > (double)WN_MAX_TENSOR_ELEMENTS)
        return wn_fail(WAVENN_UNSUPPORTED, "its input is too large once it is padded");
    self->scratch = wn_reserve_scratch(step, (size_t)words * sizeof(float));
    return list_lines(arena, self, 1, (line){0, 0, 1});
}

wn_status wn_conv_prepare_direct(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step) {
    direct *self;
    WN_NEW(arena, self, 1);
    self->conv = *conv;
    choose_words(self, step);
    WN_TRY(prepare_weights(arena, self, step));
    plan_layout(self);
    plan_items(self, step->machine->threads);
    if (self->staged)
        WN_TRY(plan_staging(arena, self, step));
    step->state = self;
    step->run = run;
    wn_conv_offer_rows(conv, step, run_rows, conv->rows == conv->out_pixels ? TILE_ROWS : 1,
                       LEAST_BAND_PIXELS);
    return plan_product(arena, self);
}
