/* Attention (cpu/attention.h), for one band of a head's rows at a time, so that the scores stay in
 * the cache and never exist whole. */
#include "cpu/attention.h"

#include <math.h>
#include <string.h>

#include "base/divisor.h"
#include "cpu/steps/weights.h"
#include "cpu/view.h"

enum { TILE_ROWS = 6, MOST_BAND_ROWS = 48, BAND_SCORES = 72 << 10 };

/* The keys or the values of a head, as a product's `b`. */
typedef struct {
    const wn_kernels *kernels;
    size_t depth, columns, padded_columns;
} matrix;

typedef struct {
    wn_view views[WN_ATTENTION_VIEWS];
    matrix keys, values;
    float scale, fill;
    bool fill_where, fill_first, zero_nans;
    size_t rows, heads; /* the rows of a head lie evenly in every view */
    size_t band, bands, scratch;
} attention;

/* A thread's scratch memory. */
typedef struct {
    float *keys, *values, *scores, *sums;
} room;

/* Where a band starts in each view. */
typedef struct {
    int64_t offsets[WN_ATTENTION_VIEWS];
    size_t rows;
} band;

static size_t packed_floats(const matrix *b) {
    return wn_round_up(b->depth * b->padded_columns, 64 / sizeof(float));
}

static size_t row_stride(const attention *self, wn_attention_view view) {
    return self->views[view].rank ? (size_t)wn_view_back(&self->views[view], 2).stride : 0;
}

static const float *floats_at(const wn_cpu_step *step, const band *own, wn_attention_view view) {
    return step->inputs[view] ? (const float *)step->inputs[view] + own->offsets[view] : NULL;
}

static const uint8_t *flags_at(const wn_cpu_step *step, const band *own, wn_attention_view view,
                               size_t row) {
    return (const uint8_t *)step->inputs[view] + own->offsets[view] +
           row * row_stride(step->state, view);
}

static void pack(const matrix *b, const wn_view *view, float *out, const float *in) {
    wn_view_axis down = wn_view_back(view, 2), across = wn_view_back(view, 1);
    size_t lanes = b->kernels->lanes;
    for (size_t column = 0; column < b->columns; column += lanes, out += b->depth * lanes) {
        size_t width = WN_MIN(b->columns - column, lanes);
        const float *from = in + (ptrdiff_t)column * across.stride;
        if (width < lanes)
            memset(out, 0, b->depth * lanes * sizeof(float));
        if (across.stride == 1 || across.size == 1)
            b->kernels->copy(out, from, b->depth, width, (ptrdiff_t)lanes, down.stride);
        else
            b->kernels->transpose(out, from, b->depth, width, (ptrdiff_t)lanes, across.stride);
    }
}

/* The keys take the scale, so that the product can add the mask. */
static void pack_keys(const attention *self, float *out, const float *in) {
    const matrix *keys = &self->keys;
    size_t count = keys->depth * keys->padded_columns;
    pack(keys, &self->views[WN_KEYS], out, in);
    if (self->scale != 1)
        keys->kernels->stage(&(wn_cpu_stage){WN_STAGE_AFFINE, self->scale}, out, out, 1, count,
                             count);
}

static void multiply(const matrix *b, const float *packed, const float *a, size_t a_stride,
                     size_t rows, wn_sink sink) {
    sink.out_stride = b->padded_columns;
    sink.low = -INFINITY;
    sink.high = INFINITY;
    wn_product product = {.a = a,
                          .a_stride = a_stride,
                          .pieces = wn_one_piece,
                          .piece_count = 1,
                          .piece_length = b->depth,
                          .b = packed,
                          .columns = b->columns,
                          .sink = sink};
    b->kernels->words[WN_FLOATS].product(&product, 0, rows, 0,
                                         b->padded_columns / b->kernels->lanes);
}

static void score(const wn_cpu_step *step, const band *own, const room *memory) {
    const attention *self = step->state;
    const matrix *keys = &self->keys;
    const float *mask = floats_at(step, own, WN_MASK);
    size_t mask_stride = row_stride(self, WN_MASK);
    multiply(keys, memory->keys, floats_at(step, own, WN_QUERIES), row_stride(self, WN_QUERIES),
             own->rows,
             (wn_sink){.out = memory->scores,
                       .residual = self->fill_first ? NULL : mask,
                       .residual_stride = mask_stride});
    for (size_t row = 0; step->inputs[WN_FLAGS] && row < own->rows; row++) {
        float *scores = memory->scores + row * keys->padded_columns;
        keys->kernels->fill(scores, flags_at(step, own, WN_FLAGS, row), keys->columns,
                            self->fill_where, self->fill);
        if (self->fill_first)
            keys->kernels->binary(WN_ADD, scores, &(wn_operand){scores},
                                  &(wn_operand){mask + row * mask_stride}, 1, keys->columns);
    }
}

/* The softmax's division is left for the results, which are fewer. */
static void run_band(const wn_cpu_step *step, const band *own, const room *memory) {
    const attention *self = step->state;
    const matrix *keys = &self->keys, *values = &self->values;
    float totals[MOST_BAND_ROWS];
    score(step, own, memory);
    keys->kernels->exponentiate(memory->scores, own->rows, keys->columns, keys->padded_columns,
                                totals);
    for (size_t row = 0; row < own->rows; row++)
        if ((self->zero_nans && isnan(totals[row])) ||
            (step->inputs[WN_BLIND] && *flags_at(step, own, WN_BLIND, row))) {
            memset(memory->scores + row * keys->padded_columns, 0, keys->columns * sizeof(float));
            totals[row] = 1;
        }
    multiply(values, memory->values, memory->scores, keys->padded_columns, own->rows,
             (wn_sink){.out = memory->sums});
    float *out = (float *)step->outputs[0] + own->offsets[WN_ATTENDED];
    for (size_t row = 0; row < own->rows; row++)
        values->kernels->stage(&(wn_cpu_stage){WN_STAGE_AFFINE, 1 / totals[row]},
                               out + row * row_stride(self, WN_ATTENDED),
                               memory->sums + row * values->padded_columns, 1, values->columns,
                               values->columns);
}

static void run_bands(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const attention *self = step->state;
    room memory = {wn_thread_scratch(step, self->scratch, thread)};
    memory.values = memory.keys + packed_floats(&self->keys);
    memory.scores = memory.values + packed_floats(&self->values);
    memory.sums = memory.scores + self->band * self->keys.padded_columns;
    band last = {0};
    for (size_t item = first; item < end; item++) {
        size_t row = item % self->bands * self->band;
        band own = {.rows = WN_MIN(self->rows - row, self->band)};
        for (wn_attention_view i = 0; i < WN_ATTENTION_VIEWS; i++)
            own.offsets[i] = wn_view_item(&self->views[i], wn_attention_inner_axes(i),
                                          (int64_t)(item / self->bands * self->rows + row));
        if (item == first || own.offsets[WN_KEYS] != last.offsets[WN_KEYS])
            pack_keys(self, memory.keys, floats_at(step, &own, WN_KEYS));
        if (item == first || own.offsets[WN_VALUES] != last.offsets[WN_VALUES])
            pack(&self->values, &self->views[WN_VALUES], memory.values,
                 floats_at(step, &own, WN_VALUES));
        run_band(step, &own, &memory);
        last = own;
    }
}

static wn_status run(const wn_cpu_step *step) {
    const attention *self = step->state;
    size_t work = packed_floats(&self->keys) + packed_floats(&self->values);
    wn_cpu_share(step->machine, run_bands, step, self->heads * self->bands,
                 self->heads * (self->rows + 2) * work / 16);
    return WN_OK;
}

static matrix matrix_of(const wn_cpu_machine *machine, const wn_view *view) {
    size_t columns = (size_t)wn_view_back(view, 1).size;
    const wn_kernels *kernels = wn_kernels_for(machine, columns);
    return (matrix){kernels, (size_t)wn_view_back(view, 2).size, columns,
                    wn_round_up(columns, kernels->lanes)};
}

wn_status wn_cpu_prepare_attention(wn_arena *arena, wn_cpu_step *step) {
    const wn_node *node = step->node;
    attention *self;
    WN_NEW(arena, self, 1);
    for (wn_attention_view i = 0; i < WN_ATTENTION_VIEWS; i++) {
        const wn_view *view = &self->views[i];
        self->views[i] = wn_view_load(node, wn_attention_view_name(i));
        if (view->rank)
            self->rows = (size_t)wn_common_divisor(
                (int64_t)self->rows, wn_view_back(view, wn_attention_inner_axes(i) + 1).size);
    }
    self->keys = matrix_of(step->machine, &self->views[WN_KEYS]);
    self->values = matrix_of(step->machine, &self->views[WN_VALUES]);
    self->scale = wn_node_float(node, "scale", 1);
    self->fill = wn_node_float(node, "fill", 0);
    self->fill_where = wn_node_int(node, "fill_where", 0);
    self->fill_first = wn_node_int(node, "fill_first", 0);
    self->zero_nans = wn_node_int(node, "zero_nans", 0);
    self->heads = wn_shape_count(&node->outputs[0]->shape) / self->values.columns / self->rows;
    size_t fitting = BAND_SCORES / self->keys.padded_columns / TILE_ROWS * TILE_ROWS;
    self->band = WN_MIN(WN_MAX(fitting, 2 * TILE_ROWS), MOST_BAND_ROWS);
    self->bands = wn_divide_up(self->rows, self->band);
    size_t floats = packed_floats(&self->keys) + packed_floats(&self->values) +
                    self->band * (self->keys.padded_columns + self->values.padded_columns);
    self->scratch = wn_reserve_scratch(step, floats * sizeof(float));
    step->state = self;
    step->run = run;
    return WN_OK;
}
