/* Products of stacks of matrices, and of matrices that are known only at run time. */
#include <math.h>

#include "cpu/steps/packing.h"

enum { BAND_ROWS = 48 };

typedef struct {
    size_t a, b; /* which of their matrices */
} pairing;

typedef struct {
    const wn_kernels *kernels;
    wn_word_kind kind;
    wn_stages stages;
    size_t rows, depth, words, columns, padded_columns;
    bool transposed;
    pairing *pairs;
    size_t count, bands;
    float *packed; /* every matrix of a constant second input */
    size_t scratch;
} matmul;

static void pack(const matmul *self, float *out, const float *b, float *workspace) {
    wn_weights weights = wn_weights_of_matrix(b, self->depth, self->columns, self->transposed);
    wn_weights_pack(self->kernels, &weights, self->kind, 0, self->columns, workspace, out, NULL);
}

static void multiply(const matmul *self, float *out, const float *a, const float *b, size_t rows,
                     float *workspace) {
    for (size_t row = 0; self->kind != WN_FLOATS && row < rows; row++)
        self->kernels->to_pairs(workspace + row * self->words, a + row * self->depth, self->depth);
    wn_product product = {
        .a = self->kind == WN_FLOATS ? a : workspace,
        .a_stride = self->words * wn_per_word(self->kind),
        .pieces = wn_one_piece,
        .piece_count = 1,
        .piece_length = self->words,
        .b = b,
        .columns = self->columns,
        .sink = {.out = out, .out_stride = self->columns, .low = -INFINITY, .high = INFINITY}};
    self->kernels->words[self->kind].product(&product, 0, rows, 0,
                                             self->padded_columns / self->kernels->lanes);
    wn_run_stages(self->kernels, &self->stages, out, rows, self->columns, self->columns);
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const matmul *self = step->state;
    size_t panel = self->padded_columns * self->words, held = SIZE_MAX;
    float *own = wn_thread_scratch(step, self->scratch, thread), *workspace = own + panel;
    for (size_t item = first; item < end; item++) {
        size_t index = item / self->bands, row = item % self->bands * BAND_ROWS;
        pairing pair = self->pairs[index];
        if (!self->packed && held != pair.b)
            pack(self, own, (const float *)step->inputs[1] + pair.b * self->depth * self->columns,
                 workspace);
        held = pair.b;
        multiply(self, (float *)step->outputs[0] + (index * self->rows + row) * self->columns,
                 (const float *)step->inputs[0] + (pair.a * self->rows + row) * self->depth,
                 self->packed ? self->packed + pair.b * panel : own,
                 WN_MIN(self->rows - row, BAND_ROWS), workspace);
    }
}

static wn_status run(const wn_cpu_step *step) {
    const matmul *self = step->state;
    wn_cpu_share(step->machine, run_items, step, self->count * self->bands,
                 self->count * (self->rows + 2) * self->padded_columns * self->words / 16);
    return WN_OK;
}

/* Which matrix of a stack goes into result `index`. */
static size_t matrix_of(const wn_shape *in, const wn_shape *out, size_t index) {
    size_t matrix = 0, stride = 1;
    for (int back = 3; back <= in->rank; back++) {
        size_t size = (size_t)in->dims[in->rank - back], all = (size_t)out->dims[out->rank - back];
        matrix += index % all % size * stride;
        stride *= size;
        index /= all;
    }
    return matrix;
}

static wn_status pack_constant(const wn_cpu_machine *machine, matmul *self, const wn_value *b) {
    wn_packing packing = {
        self->kernels, wn_weights_of_matrix(b->data, self->depth, self->columns, self->transposed),
        self->kind,    wn_axes_count(&b->shape, 0, b->shape.rank - 2),
        self->columns, self->depth * self->columns};
    return wn_pack_constant(machine, b, &packing, &self->packed, NULL);
}

wn_status wn_cpu_prepare_matmul(wn_arena *arena, wn_cpu_step *step) {
    const wn_node *node = step->node;
    const wn_shape *a = &node->inputs[0]->shape, *out = &node->outputs[0]->shape;
    matmul *self;
    WN_NEW(arena, self, 1);
    self->kind = wn_node_int(node, "exact", 0) ? WN_INT16_PAIRS : WN_FLOATS;
    self->transposed = wn_node_int(node, "transposed", 0);
    self->stages = wn_cpu_stages(node);
    self->rows = (size_t)out->dims[out->rank - 2];
    self->columns = (size_t)out->dims[out->rank - 1];
    self->depth = (size_t)a->dims[a->rank - 1];
    self->words = wn_divide_up(self->depth, wn_per_word(self->kind));
    self->kernels = wn_kernels_for(step->machine, self->columns);
    self->padded_columns = wn_round_up(self->columns, self->kernels->lanes);
    self->bands = wn_divide_up(self->rows, BAND_ROWS);
    self->count = wn_axes_count(out, 0, out->rank - 2);
    WN_NEW(arena, self->pairs, self->count);
    for (size_t i = 0; i < self->count; i++)
        self->pairs[i] =
            (pairing){matrix_of(a, out, i), matrix_of(&node->inputs[1]->shape, out, i)};
    size_t room = self->kind == WN_FLOATS ? 0 : BAND_ROWS * self->depth;
    self->scratch =
        wn_reserve_scratch(step, (self->padded_columns * self->words + room) * sizeof(float));
    step->state = self;
    step->run = run;
    return node->inputs[1]->data ? pack_constant(step->machine, self, node->inputs[1]) : WN_OK;
}
