/* 3x3 convolution by Winograd's F(4x4, 3x3), which needs a quarter of the multiplications. A block
 * of tiles is transformed, multiplied point by point, and transformed back, all in the cache.
 *
 * The weights' points take four times the memory of their taps. So a layer keeps them only while
 * the engine's allowance lasts, and otherwise makes them anew for each block, with equal results.
 */
#include <math.h>

#include "cpu/steps/conv.h"

enum {
    IN = WN_WINOGRAD_IN,
    OUT = WN_WINOGRAD_OUT,
    POINTS = WN_WINOGRAD_POINTS,
    TAPS = 9,
    COLUMNS_AT_ONCE = 64,
    TILE_ROWS = 6,
    LINE_FLOATS = 16, /* keeps the points of a tile out of each other's cache sets */
};

typedef struct {
    wn_conv conv;
    const wn_kernels *kernels;
    float *points; /* [block of columns][x][y], each a product's `b`; */
    float *taps;   /* or else these, as the direct convolution packs them */
    const float *bias;
    size_t channels, padded_channels, padded_columns;
    size_t across, down, tiles, block, blocks, shares;
    size_t in_points, out_points, scratch; /* the first two are strides from point to point */
} winograd;

typedef struct {
    size_t item;
    ptrdiff_t y, x;
} place;

static place place_of(const winograd *self, size_t tile) {
    return (place){tile / self->across / self->down,
                   (ptrdiff_t)(tile / self->across % self->down * OUT),
                   (ptrdiff_t)(tile % self->across * OUT)};
}

static void transform_input(const wn_cpu_step *step, size_t tile, float *points) {
    const winograd *self = step->state;
    const wn_conv *conv = &self->conv;
    const wn_conv_axis *axes = conv->axes;
    place at = place_of(self, tile);
    wn_winograd_tile work = {points,
                             self->in_points,
                             self->channels,
                             (size_t)axes[1].in,
                             (size_t)axes[0].in,
                             (size_t)axes[1].in};
    self->kernels->winograd_in(
        &work, (const float *)step->inputs[0] + at.item * conv->in_pixels * conv->in_stride,
        conv->in_stride, at.y - axes[0].pad, at.x - axes[1].pad);
}

static void transform_output(const wn_cpu_step *step, size_t tile, float *points, size_t column,
                             size_t columns) {
    const winograd *self = step->state;
    const wn_conv *conv = &self->conv;
    place at = place_of(self, tile);
    ptrdiff_t width = conv->axes[1].out;
    wn_winograd_tile work = {points,
                             self->out_points,
                             columns,
                             (size_t)width,
                             (size_t)WN_MIN(conv->axes[0].out - at.y, OUT),
                             (size_t)WN_MIN(width - at.x, OUT)};
    wn_sink sink = wn_conv_sink(conv, step,
                                at.item * conv->out_pixels + (size_t)(at.y * width + at.x), column);
    sink.bias = self->bias + column;
    self->kernels->winograd_out(&work, &sink);
    for (size_t y = 0; conv->stages.count && y < work.rows; y++)
        wn_run_stages(self->kernels, &conv->stages, sink.out + y * work.width * sink.out_stride,
                      work.columns, columns, sink.out_stride);
}

static size_t columns_from(const winograd *self, size_t column) {
    return WN_MIN(self->padded_columns - column, COLUMNS_AT_ONCE);
}

/* The six points of column `x` of the weights, for one block of output channels. */
static const float *weights_at(const winograd *self, size_t column, size_t x, float *room) {
    size_t columns = columns_from(self, column), lanes = self->kernels->lanes;
    if (self->points)
        return self->points + (column * IN + x * columns) * IN * self->channels;
    for (size_t i = 0; i < columns; i += lanes)
        self->kernels->winograd_weights(x, room + i * self->channels, columns * self->channels,
                                        self->taps + (column + i) * TAPS * self->channels,
                                        self->channels * lanes);
    return room;
}

static void multiply(const winograd *self, const float *in, float *out, size_t tiles,
                     size_t column) {
    size_t columns = columns_from(self, column);
    wn_product product = {.a_stride = self->padded_channels,
                          .pieces = wn_one_piece,
                          .piece_count = 1,
                          .piece_length = self->channels,
                          .columns = columns,
                          .sink = {.out_stride = columns, .low = -INFINITY, .high = INFINITY}};
    for (size_t x = 0; x < IN; x++) {
        const float *weights = weights_at(self, column, x, out + POINTS * self->out_points);
        for (size_t y = 0; y < IN; y++) {
            product.a = in + (y * IN + x) * self->in_points;
            product.b = weights + y * columns * self->channels;
            product.sink.out = out + (y * IN + x) * self->out_points;
            self->kernels->words[WN_FLOATS].product(&product, 0, tiles, 0,
                                                    columns / self->kernels->lanes);
        }
    }
}

/* Tiles [tile, tile + count) and output channels [first, end). */
static void run_block(const wn_cpu_step *step, size_t tile, size_t count, size_t first, size_t end,
                      size_t thread) {
    const winograd *self = step->state;
    float *in = wn_thread_scratch(step, self->scratch, thread);
    float *out = in + POINTS * self->in_points;
    for (size_t i = 0; i < count; i++)
        transform_input(step, tile + i, in + i * self->padded_channels);
    for (size_t column = first; column < end; column += COLUMNS_AT_ONCE) {
        multiply(self, in, out, count, column);
        for (size_t i = 0; i < count; i++)
            transform_output(step, tile + i, out + i * columns_from(self, column), column,
                             WN_MIN(end - column, COLUMNS_AT_ONCE));
    }
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const winograd *self = step->state;
    size_t all = self->conv.columns;
    size_t per_share = wn_round_up(wn_divide_up(all, self->shares), COLUMNS_AT_ONCE);
    for (size_t block = first / self->shares; block * self->shares < end; block++) {
        size_t tile = block * self->block, base = block * self->shares;
        run_block(step, tile, WN_MIN(self->block, self->tiles - tile),
                  (WN_MAX(first, base) - base) * per_share, WN_MIN((end - base) * per_share, all),
                  thread);
    }
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const winograd *self = step->state;
    size_t last = wn_divide_up(end, OUT) * self->across;
    for (size_t tile = first / OUT * self->across; tile < last; tile += self->block)
        run_block(step, tile, WN_MIN(self->block, last - tile), 0, self->conv.columns, 0);
}

static wn_status run(const wn_cpu_step *step) {
    const winograd *self = step->state;
    wn_cpu_share(step->machine, run_items, step, self->blocks * self->shares,
                 self->tiles * self->channels * self->padded_columns * POINTS / 8);
    return WN_OK;
}

static wn_status pack_points(const wn_cpu_step *step, const wn_packing *packing, winograd *self) {
    WN_SCRATCH(scratch);
    const wn_weights *weights = &packing->weights;
    wn_cpu_original original = wn_cpu_store_take(step->machine, step->node->inputs[1]);
    size_t lanes = self->kernels->lanes, columns = packing->columns;
    float *workspace, *taps;
    bool fresh = false;
    WN_NEW(&scratch, workspace, wn_weights_workspace(self->kernels, weights));
    WN_NEW(&scratch, taps, TAPS * self->channels * lanes);
    WN_TRY(wn_cpu_store_room(&original, wn_packing_key(packing, "points"),
                             POINTS * self->padded_columns * self->channels, &self->points,
                             &fresh));
    for (size_t column = 0; fresh && column < columns; column += lanes) {
        size_t start = column - column % COLUMNS_AT_ONCE;
        wn_weights_pack(self->kernels, weights, WN_FLOATS, column, WN_MIN(columns - column, lanes),
                        workspace, taps, NULL);
        float *block = self->points + (start * POINTS + column - start) * self->channels;
        size_t point = columns_from(self, start) * self->channels;
        for (size_t x = 0; x < IN; x++)
            self->kernels->winograd_weights(x, block + x * IN * point, point, taps,
                                            self->channels * lanes);
    }
    wn_cpu_store_finish(&original);
    return WN_OK;
}

static wn_status pack(const wn_cpu_step *step, winograd *self) {
    wn_packing packing = {self->kernels, self->conv.weights, WN_FLOATS, 1, self->conv.columns};
    size_t extra = (POINTS - TAPS) * self->padded_columns * self->channels * sizeof(float);
    if (extra > *step->machine->allowance)
        return wn_pack_constant(step->machine, step->node->inputs[1], &packing, &self->taps, NULL);
    *step->machine->allowance -= extra;
    return pack_points(step, &packing, self);
}

static size_t tiles_along(const wn_conv_axis *axis) {
    return wn_divide_up((size_t)axis->out, OUT);
}

/* Such weights were written, not learnt: they count, average or take differences, and so must give
 * plain sums. They are looked at only here, as packing then gives their pages back. */
static bool is_hand_made(const wn_value *weights) {
    bool whole = true, positive = true;
    for (size_t i = 0, count = wn_shape_count(&weights->shape); i < count && (whole || positive);
         i++) {
        double weight = wn_element_load(weights->type, weights->data, i);
        whole &= weight == rint(weight);
        positive &= weight >= 0;
    }
    return whole || positive;
}

bool wn_conv_suits_winograd(const wn_conv *conv, const wn_cpu_step *step) {
    enum { LEAST_CHANNELS = 8, LEAST_TILES = 9 };
    if (conv->rank != 2 || conv->groups > 1 || !conv->weights.data || conv->weights.quant.count ||
        wn_node_int(step->node, "exact", 0) || wn_node_int(step->node, "plain_sums", 0))
        return false;
    for (const wn_conv_axis *axis = conv->axes; axis < conv->axes + 2; axis++)
        if (axis->taps != 3 || axis->stride != 1 || axis->dilation != 1 || axis->out < OUT)
            return false;
    return WN_MIN(conv->weights.channels, conv->columns) >= LEAST_CHANNELS &&
           conv->batch * tiles_along(&conv->axes[0]) * tiles_along(&conv->axes[1]) >= LEAST_TILES &&
           !is_hand_made(step->node->inputs[1]);
}

wn_status wn_conv_prepare_winograd(wn_arena *arena, const wn_conv *conv, wn_cpu_step *step) {
    enum { BLOCK_TILES = 24, LONG_BLOCK_TILES = 96 }; /* the second pays for making the points */
    size_t threads = step->machine->threads;
    winograd *self;
    WN_NEW(arena, self, 1);
    self->conv = *conv;
    self->kernels = wn_kernels_for(step->machine, conv->columns);
    self->channels = conv->weights.channels;
    self->padded_channels = wn_round_up(self->channels, self->kernels->lanes);
    self->padded_columns = wn_round_up(conv->columns, self->kernels->lanes);
    self->down = tiles_along(&conv->axes[0]);
    self->across = tiles_along(&conv->axes[1]);
    self->tiles = conv->batch * self->down * self->across;
    WN_TRY(pack(step, self));
    size_t block_tiles = self->points ? BLOCK_TILES : LONG_BLOCK_TILES;
    size_t blocks = wn_divide_up(self->tiles, block_tiles);
    self->block = WN_MIN(wn_round_up(wn_divide_up(self->tiles, blocks), TILE_ROWS), self->tiles);
    self->blocks = wn_divide_up(self->tiles, self->block);
    self->shares = self->blocks < 2 * threads
                       ? WN_MIN(threads, wn_divide_up(conv->columns, COLUMNS_AT_ONCE))
                       : 1;
    self->in_points = self->block * self->padded_channels + LINE_FLOATS;
    self->out_points = self->block * columns_from(self, 0) + LINE_FLOATS;
    size_t room = self->points ? 0 : IN * columns_from(self, 0) * self->channels;
    self->scratch = wn_reserve_scratch(
        step, (POINTS * (self->in_points + self->out_points) + room) * sizeof(float));
    WN_NEED(self->bias = wn_conv_list(arena, conv, conv->bias, 1, self->padded_columns));
    step->state = self;
    step->run = run;
    wn_conv_offer_rows(conv, step, run_rows, OUT, block_tiles * OUT * OUT);
    return WN_OK;
}
