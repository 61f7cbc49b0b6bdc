/* Convolution as a matrix product that reads its input where it lies. The outputs are cut into
 * bands along the first axis. Where there is padding, or the product takes another form of number,
 * a band's inputs are first staged in the thread's scratch memory. */
#include <math.h>

#include "cpu/steps/staging.h"

enum { BAND_BYTES = 32768, LEAST_BAND_PIXELS = 48, TILE_ROWS = 24, VECTORS_PER_SHARE = 4 };

/* Quads take the stored bytes of both sides, and the sums make up for the zero points. That of the
 * input changes where each column starts; that of the weights takes a product of its own. */
typedef struct {
    int32_t *sums, *bias; /* of each column */
    int32_t weights_zero; /* of the signed bytes that are packed */
    float *zero_column;   /* packed, of that number alone; NULL if it is 0 */
    size_t terms_at;      /* where that product goes in the scratch memory */
} quad_terms;

typedef struct {
    wn_conv conv;
    const wn_kernels *kernels;
    wn_word_kind kind;
    wn_product_kernel *multiply;
    quad_terms quads;

    wn_product product; /* of group 0, without `a` and the sinks' outputs */
    float *packed, *workspace;
    const float *bias;
    int32_t *starts;
    size_t padded_columns, depth;

    bool staged;
    wn_staging staging;
    size_t pixel;  /* the elements from one to the next, in what the product reads */
    size_t origin; /* unless staged: the first pixel that is read */
    size_t scratch;

    size_t band, bands, shares; /* an item is a share of the columns of a band */
} direct;

static const int32_t *multiply_zero_column(const direct *self, wn_product product, size_t rows,
                                           char *scratch) {
    float *terms = (void *)(scratch + self->quads.terms_at);
    product.b = self->quads.zero_column;
    product.columns = 1;
    product.scales = NULL;
    product.sink = (wn_sink){terms, .out_stride = 1, .low = -INFINITY, .high = INFINITY};
    self->multiply(&product, 0, rows, 0, 1);
    return (const void *)terms;
}

/* Computes vectors [first, end), counted through all groups, of `rows` outputs from `pixel` on. */
static void multiply(const wn_cpu_step *step, const char *a, float factor, size_t pixel,
                     size_t rows, size_t first, size_t end, char *scratch) {
    const direct *self = step->state;
    const wn_conv *conv = &self->conv;
    size_t lanes = self->kernels->lanes, each = self->padded_columns / lanes;
    size_t stride = conv->sink.out_stride;
    for (size_t group = first / each; group * each < end; group++) {
        size_t from = WN_MAX(first, group * each) - group * each;
        size_t to = WN_MIN(end - group * each, each), skipped = group * self->padded_columns;
        size_t columns = WN_MIN(to * lanes, conv->columns) - from * lanes;
        wn_product product = self->product;
        product.a = a + group * conv->weights.channels * wn_element_bytes(self->kind);
        product.factor = factor;
        if (self->quads.zero_column)
            product.row_terms = multiply_zero_column(self, product, rows, scratch);
        product.b = self->packed + skipped * self->depth;
        product.starts = self->starts ? self->starts + skipped : NULL;
        product.scales = product.scales ? product.scales + skipped : NULL;
        if (product.bytes.multipliers) {
            uint8_t *out = (uint8_t *)step->outputs[0] + pixel * stride + group * conv->columns;
            product.bytes = wn_byte_sink_from(product.bytes, skipped, out);
            self->multiply(&product, 0, rows, from, to);
            wn_run_table(self->kernels, &conv->table, out + from * lanes, rows, columns, stride);
        } else {
            product.sink = wn_conv_sink(conv, step, pixel, group * conv->columns);
            product.sink.bias = self->bias + skipped;
            self->multiply(&product, 0, rows, from, to);
            wn_run_stages(self->kernels, &conv->stages, product.sink.out + from * lanes, rows,
                          columns, stride);
        }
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
    size_t in_pixel = conv->in_stride * wn_type_size(step->node->inputs[0]->type);
    const char *a = (const char *)step->inputs[0] + item * conv->in_pixels * in_pixel;
    char *scratch = wn_thread_scratch(step, self->scratch, thread);
    float factor = 1;
    if (self->staged) {
        factor = wn_stage_band(&self->staging, scratch, a, (ptrdiff_t)y, (ptrdiff_t)count);
        a = scratch;
    } else {
        a +=
            (self->origin + y * (size_t)conv->axes[0].stride * self->staging.pitches[0]) * in_pixel;
    }
    multiply(step, a, factor, item * conv->out_pixels + y * width, count * width, first, end,
             scratch);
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

static void set_zero_point(direct *self, uint8_t zero_point) {
    const quad_terms *quads = &self->quads;
    int64_t zero = zero_point + self->kernels->least_byte;
    int64_t depth = (int64_t)wn_weights_depth(&self->conv.weights, WN_FLOATS);
    self->staging.zero_point = zero_point;
    for (size_t i = 0; quads->sums && i < self->conv.groups * self->padded_columns; i++)
        self->starts[i] =
            (int32_t)(quads->bias[i] - zero * (quads->sums[i] - quads->weights_zero * depth));
}

static wn_status run(const wn_cpu_step *step) {
    direct *self = step->state;
    const wn_conv *conv = &self->conv;
    if (step->inputs[WN_ZERO_POINT_INPUT])
        set_zero_point(self, *(const uint8_t *)step->inputs[WN_ZERO_POINT_INPUT]);
    if (self->workspace)
        pack_input(self, step->inputs[1]);
    size_t rows = conv->batch * conv->out_pixels;
    wn_cpu_share(step->machine, run_items, step, conv->batch * self->bands * self->shares,
                 (rows + 2) * conv->groups * self->padded_columns * (self->depth + 8) / 16);
    return WN_OK;
}

static bool has_one_zero_point(const wn_quant *quant) {
    for (size_t i = 1; i < quant->count; i++)
        if (quant->zero_points[i] != quant->zero_points[0])
            return false;
    return true;
}

/* Its weights are few, as they are packed twice. */
static bool is_thin(const wn_conv *conv) {
    enum { MOST_DEPTH = 1024 };
    size_t depth = wn_weights_depth(&conv->weights, WN_FLOATS);
    return conv->columns <= WN_MOST_THIN_COLUMNS && conv->groups == 1 && conv->weights.data &&
           conv->weights.channels > 1 && depth <= MOST_DEPTH &&
           conv->batch * conv->out_pixels >= TILE_ROWS;
}

/* Each input is converted, and each sum moved to a float, so both need much work in between. */
static bool halves_pay(const wn_conv *conv) {
    enum { LEAST_DEPTH = 24, LEAST_USES = 24 };
    const wn_weights *weights = &conv->weights;
    return weights->data && weights->type == WAVENN_F32 && weights->channels % 2 == 0 &&
           weights->channels >= LEAST_DEPTH && conv->columns * weights->tap_count >= LEAST_USES;
}

static void choose_words(direct *self, wn_cpu_step *step) {
    const wn_kernels *wide = &step->machine->kernels;
    bool bytes = wn_cpu_on_bytes(step->node);
    self->kernels = bytes ? wide : wn_kernels_for(step->machine, self->conv.columns);
    if (bytes && wide->words[WN_INT8_QUADS].product &&
        has_one_zero_point(&self->conv.weights.quant))
        self->kind = WN_INT8_QUADS;
    else if (bytes || wn_node_int(step->node, "exact", 0))
        self->kind = WN_INT16_PAIRS;
    self->multiply = self->kernels->words[self->kind].product;
    if (self->kind == WN_FLOATS && wide->halves && halves_pay(&self->conv) &&
        !wn_node_int(step->node, "plain_sums", 0)) {
        step->halves = true;
        self->kind = WN_HALF_PAIRS;
        self->kernels = wide;
        self->multiply = wide->halves->product;
    } else if (self->kind == WN_FLOATS && wide->thin_product && is_thin(&self->conv)) {
        self->kernels = &step->machine->narrow;
        self->multiply = wide->thin_product;
    }
    self->staging = (wn_staging){&self->conv, self->kernels, self->kind, bytes};
    self->padded_columns = wn_round_up(self->conv.columns, self->kernels->lanes);
}

static wn_status prepare_sink(wn_arena *arena, direct *self, const wn_cpu_step *step) {
    const wn_conv *conv = &self->conv;
    wn_type type = step->node->outputs[0]->type;
    size_t padded = self->padded_columns;
    float *scales;
    if (type == WAVENN_U8)
        return wn_conv_byte_sink(arena, conv, step, conv->groups, padded, &self->product.bytes,
                                 &self->starts);
    WN_NEED(self->bias = wn_conv_list(arena, conv, conv->bias, conv->groups, padded));
    if (self->kind == WN_INT8_QUADS)
        WN_NEW(arena, self->starts, conv->groups * padded);
    if (self->kind == WN_FLOATS || self->kind == WN_HALF_PAIRS || type != WAVENN_F32)
        return WN_OK;
    float input = wn_cpu_on_bytes(step->node) ? wn_cpu_byte_scale(step->node, 0).scale : 1;
    WN_NEW(arena, scales, conv->groups * padded);
    for (size_t i = 0; i < conv->groups * conv->columns; i++)
        scales[i / conv->columns * padded + i % conv->columns] =
            wn_weights_scale(&conv->weights, i) * input;
    self->product.scales = scales;
    return WN_OK;
}

static wn_status pack_zero_column(wn_arena *arena, direct *self) {
    WN_SCRATCH(scratch);
    int8_t zero = (int8_t)self->quads.weights_zero;
    const wn_weights *own = &self->conv.weights;
    wn_weights weights = {&zero, WAVENN_I8, .channels = own->channels, .tap_count = own->tap_count,
                          .joined = own->joined};
    size_t *taps;
    float *workspace;
    WN_NEW(&scratch, taps, weights.tap_count);
    WN_NEW(&scratch, workspace, wn_weights_workspace(self->kernels, &weights));
    WN_NEW(arena, self->quads.zero_column, self->depth * self->kernels->lanes);
    weights.taps = taps;
    wn_weights_pack(self->kernels, &weights, self->kind, 0, 1, workspace, self->quads.zero_column,
                    &(int32_t){0});
    return WN_OK;
}

static wn_status pair_words(wn_arena *arena, direct *self) {
    size_t lanes = self->kernels->lanes, length = self->product.piece_length;
    size_t pieces = self->padded_columns / lanes * self->product.piece_count;
    size_t padded = wn_round_up(length, 2);
    const float *from = self->packed;
    WN_NEW(arena, self->packed, pieces * padded * lanes);
    for (size_t piece = 0; piece < pieces; piece++)
        for (size_t k = 0; k < length; k++)
            for (size_t lane = 0; lane < lanes; lane++)
                self->packed[(piece * padded + k - k % 2) * lanes + 2 * lane + k % 2] = *from++;
    return WN_OK;
}

static wn_status scale_halves(wn_arena *arena, direct *self, const int32_t *powers) {
    float *scales;
    WN_NEW(arena, scales, self->conv.groups * self->padded_columns);
    for (size_t i = 0; i < self->conv.groups * self->padded_columns; i++)
        scales[i] = i % self->padded_columns < self->conv.columns ? ldexpf(1, powers[i]) : 0;
    self->product.scales = scales;
    return WN_OK;
}

static wn_status prepare_weights(wn_arena *arena, direct *self, const wn_cpu_step *step) {
    const wn_conv *conv = &self->conv;
    self->depth = wn_weights_depth(&conv->weights, self->kind);
    size_t columns = conv->groups * self->padded_columns;
    if (!conv->weights.data) {
        WN_NEW_BULK(step->machine, self->packed, columns * self->depth);
        WN_NEW(arena, self->workspace, wn_weights_workspace(self->kernels, &conv->weights));
        return WN_OK;
    }
    wn_packing packing = {self->kernels, conv->weights, self->kind, conv->groups, conv->columns};
    int32_t middle = conv->weights.type == WAVENN_U8 ? 128 : 0;
    if (self->kind == WN_INT8_QUADS) {
        self->quads.weights_zero = conv->weights.quant.zero_points[0] - middle;
        WN_NEED(self->quads.bias = wn_arena_copy(arena, self->starts, columns * sizeof(int32_t)));
    }
    int32_t *sums;
    WN_TRY(wn_pack_constant(step->machine, step->node->inputs[1], &packing, &self->packed, &sums));
    if (self->kind == WN_HALF_PAIRS)
        return scale_halves(arena, self, sums);
    self->quads.sums = sums;
    if (wn_cpu_on_bytes(step->node))
        set_zero_point(self, (uint8_t)wn_cpu_byte_scale(step->node, 0).zero_point);
    return self->quads.weights_zero ? pack_zero_column(arena, self) : WN_OK;
}

static void plan_items(direct *self, const wn_cpu_step *step) {
    size_t threads = step->machine->threads;
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *axis = conv->axes;
    size_t height = (size_t)axis->out, width = conv->out_pixels / height;
    size_t widest = WN_MAX(conv->weights.channels * wn_element_bytes(self->kind),
                           conv->columns * wn_type_size(step->node->outputs[0]->type));
    size_t pixels = WN_MAX(BAND_BYTES / WN_MAX(conv->groups * widest, 1), LEAST_BAND_PIXELS);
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

/* The taps of the last axis are one piece if their inputs are one run. */
static size_t joined_taps(const wn_conv *conv, size_t pixel) {
    const wn_conv_axis *last = &conv->axes[conv->rank - 1];
    return last->dilation == 1 && pixel == conv->weights.channels ? (size_t)last->taps : 1;
}

static bool needs_staging(const direct *self) {
    const wn_conv *conv = &self->conv;
    for (const wn_conv_axis *axis = conv->axes; axis < conv->axes + conv->rank; axis++)
        if (axis->pad > 0 || wn_conv_extent(axis, axis->out) - axis->pad > axis->in)
            return true;
    if (self->kind != WN_INT8_QUADS)
        return self->kind != WN_FLOATS;
    size_t piece = joined_taps(conv, conv->in_stride) * conv->weights.channels;
    return self->kernels->least_byte || piece % wn_per_word(self->kind);
}

static void plan_layout(direct *self) {
    wn_conv *conv = &self->conv;
    self->staged = needs_staging(self);
    self->pixel = self->staged ? conv->groups * conv->weights.channels : conv->in_stride;
    conv->weights.joined = self->kind == WN_FLOATS ? 0 : joined_taps(conv, self->pixel);
    size_t pitch = 1;
    for (int i = conv->rank - 1; i >= 0; i--) {
        const wn_conv_axis *axis = &conv->axes[i];
        self->staging.pitches[i] = pitch;
        self->origin += (size_t)-axis->pad * pitch;
        pitch *= (size_t)(self->staged ? wn_conv_extent(axis, axis->out) : axis->in);
    }
}

/* Where a tap, or else an output of a band, starts in what the product reads. */
static size_t offset_of(const direct *self, size_t index, bool tap) {
    size_t offset = 0;
    for (int i = self->conv.rank - 1; i >= 0; i--) {
        const wn_conv_axis *axis = &self->conv.axes[i];
        size_t size = (size_t)(tap ? axis->taps : axis->out);
        offset +=
            index % size * (size_t)(tap ? axis->dilation : axis->stride) * self->staging.pitches[i];
        index /= size;
    }
    return offset * self->pixel;
}

static wn_status plan_product(wn_arena *arena, direct *self) {
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *last = &conv->axes[conv->rank - 1];
    size_t joined = joined_taps(conv, self->pixel), *pieces;
    wn_product *product = &self->product;
    product->columns = conv->columns;
    product->piece_count = conv->weights.tap_count / joined;
    product->piece_length = self->depth / product->piece_count;
    WN_NEW(arena, pieces, product->piece_count);
    for (size_t i = 0; i < product->piece_count; i++)
        pieces[i] = offset_of(self, i * joined, true);
    product->pieces = pieces;
    product->a_stride = (size_t)last->stride * self->pixel;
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

static wn_status plan_scratch(wn_arena *arena, direct *self, wn_cpu_step *step) {
    size_t bytes = 0, pixels = self->band * self->conv.out_pixels / (size_t)self->conv.axes[0].out;
    if (self->staged)
        WN_TRY(wn_staging_plan(arena, &self->staging, self->band, &bytes));
    self->quads.terms_at = wn_round_up(bytes, sizeof(int32_t));
    self->scratch = wn_reserve_scratch(
        step, self->quads.terms_at + (self->quads.zero_column ? pixels * sizeof(int32_t) : 0));
    return WN_OK;
}

wn_status wn_conv_prepare_direct(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step) {
    direct *self;
    WN_NEW(arena, self, 1);
    self->conv = *conv;
    choose_words(self, step);
    plan_layout(self);
    WN_TRY(prepare_sink(arena, self, step));
    WN_TRY(prepare_weights(arena, self, step));
    plan_items(self, step);
    WN_TRY(plan_scratch(arena, self, step));
    step->state = self;
    step->run = run;
    wn_conv_offer_rows(conv, step, run_rows, conv->rows == conv->out_pixels ? TILE_ROWS : 1,
                       LEAST_BAND_PIXELS);
    WN_TRY(plan_product(arena, self));
    return self->multiply == step->machine->kernels.thin_product ? pair_words(arena, self) : WN_OK;
}
