/* LSTM, GRU and RNN, with time as the first axis. The inputs of many times are multiplied at once;
 * only the product with the state has to wait for the time before. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "cpu/steps/packing.h"

enum { X, W, R, B, LENGTHS, FIRST_HIDDEN, FIRST_MEMORY, PEEPHOLES };
enum { ROWS_AT_ONCE = 48, PEEPHOLE_GATES = 3 };

/* Every gate is padded to `cell.size`. */
typedef struct {
    wn_cpu_cell cell;
    bool backwards;
    float *input_weights, *state_weights, *input_bias, *state_bias, *peepholes;
} direction;

typedef struct {
    const wn_kernels *kernels;
    wn_op op;
    bool reset_last; /* GRU: linear_before_reset */
    size_t times, batch, inputs, hidden, size, gates, times_at_once;
    direction directions[2];
    size_t direction_count;
    float *workspace; /* for packing; NULL if the weights are constant */
} recurrent;

/* The scratch memory. Each part has a row for each batch item. */
typedef struct {
    float *hidden, *memory, *from_state, *from_input;
} buffers;

static void pack_gates(const recurrent *self, float *out, const float *from, size_t depth) {
    wn_weights weights = wn_weights_of_matrix(from, depth, self->gates * self->hidden, true);
    for (size_t gate = 0; depth && gate < self->gates; gate++)
        wn_weights_pack(self->kernels, &weights, WN_FLOATS, gate * self->hidden, self->hidden,
                        self->workspace, out + gate * self->size * depth, NULL);
}

static void pack_matrices(const recurrent *self, size_t index, const void *const *inputs) {
    const direction *own = &self->directions[index];
    size_t all = self->gates * self->hidden;
    pack_gates(self, own->input_weights, (const float *)inputs[W] + index * all * self->inputs,
               self->inputs);
    pack_gates(self, own->state_weights, (const float *)inputs[R] + index * all * self->hidden,
               self->hidden);
}

static void pack_lists(const recurrent *self, size_t index, const void *const *inputs) {
    const direction *own = &self->directions[index];
    size_t all = self->gates * self->hidden;
    for (size_t i = 0; inputs[B] && i < all; i++) {
        const float *bias = (const float *)inputs[B] + index * 2 * all;
        size_t at = i / self->hidden * self->size + i % self->hidden;
        own->input_bias[at] = bias[i];
        own->state_bias[at] = bias[all + i];
    }
    for (size_t gate = 0; inputs[PEEPHOLES] && gate < PEEPHOLE_GATES; gate++)
        memcpy(own->peepholes + gate * self->size,
               (const float *)inputs[PEEPHOLES] + (index * PEEPHOLE_GATES + gate) * self->hidden,
               self->hidden * sizeof(float));
}

static wn_product product_of(const recurrent *self, const float *a, size_t a_stride, size_t depth,
                             const float *b, const float *bias, float *out) {
    size_t columns = self->gates * self->size;
    return (wn_product){
        .a = a,
        .a_stride = a_stride,
        .pieces = wn_one_piece,
        .piece_count = 1,
        .piece_length = depth,
        .b = b,
        .columns = columns,
        .sink = {
            .out = out, .bias = bias, .out_stride = columns, .low = -INFINITY, .high = INFINITY}};
}

static void multiply_gates(const recurrent *self, const wn_product *product, size_t rows,
                           size_t first, size_t end) {
    size_t vectors = self->size / self->kernels->lanes;
    self->kernels->words[WN_FLOATS].product(product, 0, rows, first * vectors, end * vectors);
}

/* Moves batch items [item, item + count) on by one time. */
static void advance(const recurrent *self, const direction *own, const buffers *memory,
                    const float *from_input, size_t item, size_t count) {
    size_t size = self->size, width = self->gates * size;
    float *hidden = memory->hidden + item * size, *kept = memory->memory + item * size;
    wn_product product = product_of(self, hidden, size, self->hidden, own->state_weights,
                                    own->state_bias, memory->from_state);
    wn_gates gates = {from_input + item * width, memory->from_state, count};
    bool reset_first = self->op == WN_OP_GRU && !self->reset_last;
    multiply_gates(self, &product, count, 0, self->gates - reset_first);
    if (reset_first) {
        self->kernels->gru_reset(&own->cell, &gates, hidden, kept);
        product.a = kept;
        multiply_gates(self, &product, count, 2, 3);
    }
    if (self->op == WN_OP_GRU)
        self->kernels->gru(&own->cell, &gates, hidden, self->reset_last);
    else if (self->op == WN_OP_LSTM)
        self->kernels->lstm(&own->cell, &gates, hidden, kept);
    else
        self->kernels->rnn(&own->cell, &gates, hidden);
}

static void store_rows(const recurrent *self, float *out, const float *state, size_t rows) {
    self->kernels->copy(out, state, rows, self->hidden, (ptrdiff_t)self->hidden,
                        (ptrdiff_t)self->size);
}

static void run_time(const wn_cpu_step *step, size_t index, const buffers *memory,
                     const float *from_input, size_t time) {
    const recurrent *self = step->state;
    const int32_t *lengths = step->inputs[LENGTHS];
    size_t together = lengths ? 1 : self->batch;
    for (size_t item = 0; item < self->batch; item += together) {
        bool alive = !lengths || time < (size_t)lengths[item];
        if (alive)
            advance(self, &self->directions[index], memory, from_input, item, together);
        if (!step->outputs[0])
            continue;
        float *out = (float *)step->outputs[0] +
                     ((time * self->direction_count + index) * self->batch + item) * self->hidden;
        if (alive)
            store_rows(self, out, memory->hidden + item * self->size, together);
        else
            memset(out, 0, self->hidden * sizeof(float));
    }
}

static void load_state(const recurrent *self, float *state, const float *first, size_t index) {
    if (!first || self->size > self->hidden)
        memset(state, 0, self->batch * self->size * sizeof(float));
    if (first)
        self->kernels->copy(state, first + index * self->batch * self->hidden, self->batch,
                            self->hidden, (ptrdiff_t)self->size, (ptrdiff_t)self->hidden);
}

static void run_direction(const wn_cpu_step *step, size_t index, const buffers *memory) {
    const recurrent *self = step->state;
    const direction *own = &self->directions[index];
    load_state(self, memory->hidden, step->inputs[FIRST_HIDDEN], index);
    if (self->op == WN_OP_LSTM)
        load_state(self, memory->memory, step->inputs[FIRST_MEMORY], index);
    for (size_t done = 0; done < self->times; done += self->times_at_once) {
        size_t count = WN_MIN(self->times_at_once, self->times - done);
        size_t first = own->backwards ? self->times - done - count : done;
        wn_product product = product_of(
            self, (const float *)step->inputs[X] + first * self->batch * self->inputs, self->inputs,
            self->inputs, own->input_weights, own->input_bias, memory->from_input);
        multiply_gates(self, &product, count * self->batch, 0, self->gates);
        for (size_t i = 0; i < count; i++) {
            size_t at = own->backwards ? count - 1 - i : i;
            run_time(step, index, memory, memory->from_input + at * self->batch * product.columns,
                     first + at);
        }
    }
    const int32_t *lengths = step->inputs[LENGTHS];
    for (size_t item = 0; item < self->batch; item++)
        if (!self->times ||
            (lengths && !lengths[item])) { /* As in ONNX Runtime, it leaves zeros. */
            memset(memory->hidden + item * self->size, 0, self->size * sizeof(float));
            memset(memory->memory + item * self->size, 0, self->size * sizeof(float));
        }
    for (size_t i = 1; i <= 2; i++)
        if (step->outputs[i])
            store_rows(self, (float *)step->outputs[i] + index * self->batch * self->hidden,
                       i == 1 ? memory->hidden : memory->memory, self->batch);
}

static wn_status run(const wn_cpu_step *step) {
    const recurrent *self = step->state;
    const int32_t *lengths = step->inputs[LENGTHS];
    for (size_t item = 0; lengths && item < self->batch; item++)
        if (lengths[item] < 0 || (size_t)lengths[item] > self->times)
            return wn_fail(WAVENN_INVALID,
                           "a sequence length of %" PRId32 " is not within 0 to %zu", lengths[item],
                           self->times);
    size_t state = self->batch * self->size;
    float *scratch = step->scratch;
    buffers memory = {scratch, scratch + state, scratch + 2 * state,
                      scratch + (2 + self->gates) * state};
    for (size_t index = 0; index < self->direction_count; index++) {
        if (self->workspace) {
            pack_matrices(self, index, step->inputs);
            pack_lists(self, index, step->inputs);
        }
        run_direction(step, index, &memory);
    }
    return WN_OK;
}

static wn_status prepare_direction(wn_arena *arena, const wn_cpu_step *step, recurrent *self,
                                   size_t index) {
    const wn_node *node = step->node;
    direction *own = &self->directions[index];
    size_t width = self->gates * self->size;
    own->backwards = index == 1 || wn_cpu_text_is(node, "direction", "forward", "reverse");
    WN_NEW(arena, own->input_bias, width);
    WN_NEW(arena, own->state_bias, width);
    if (wn_node_input(node, PEEPHOLES))
        WN_NEW(arena, own->peepholes, PEEPHOLE_GATES * self->size);
    own->cell = (wn_cpu_cell){.size = self->size,
                              .clip = wn_node_float(node, "clip", INFINITY),
                              .coupled = wn_node_int(node, "input_forget", 0),
                              .peepholes = own->peepholes};
    wn_cpu_cell_activations(node, index, &own->cell);
    return WN_OK;
}

/* For all directions. */
static wn_status prepare_matrices(const wn_cpu_step *step, const recurrent *self, size_t input,
                                  size_t depth, float **out_packed) {
    const wn_value *matrices = step->node->inputs[input];
    size_t groups = self->direction_count * self->gates;
    if (self->workspace) {
        WN_NEW_BULK(step->machine, *out_packed, groups * self->size * depth);
        return WN_OK;
    }
    wn_packing packing = {self->kernels,
                          wn_weights_of_matrix(matrices->data, depth, groups * self->hidden, true),
                          WN_FLOATS, groups, self->hidden};
    return wn_pack_constant(step->machine, matrices, &packing, out_packed, NULL);
}

static wn_status prepare_weights(wn_arena *arena, const wn_cpu_step *step, recurrent *self) {
    static const size_t weights[] = {W, R, B, PEEPHOLES};
    const void *data[PEEPHOLES + 1] = {0};
    bool constant = true;
    for (size_t i = 0; i < WN_COUNT(weights); i++) {
        const wn_value *value = wn_node_input(step->node, weights[i]);
        data[weights[i]] = value ? value->data : NULL;
        constant &= !value || value->data;
    }
    if (!constant)
        WN_NEW(arena, self->workspace, self->kernels->lanes * WN_MAX(self->inputs, self->hidden));
    float *from_input, *from_state;
    WN_TRY(prepare_matrices(step, self, W, self->inputs, &from_input));
    WN_TRY(prepare_matrices(step, self, R, self->hidden, &from_state));
    for (size_t index = 0; index < self->direction_count; index++) {
        size_t columns = index * self->gates * self->size;
        self->directions[index].input_weights = from_input + columns * self->inputs;
        self->directions[index].state_weights = from_state + columns * self->hidden;
        WN_TRY(prepare_direction(arena, step, self, index));
        if (constant)
            pack_lists(self, index, data);
    }
    return WN_OK;
}

wn_status wn_cpu_prepare_recurrent(wn_arena *arena, wn_cpu_step *step) {
    const wn_node *node = step->node;
    const int64_t *dims = node->inputs[X]->shape.dims;
    recurrent *self;
    WN_NEW(arena, self, 1);
    self->op = node->op;
    self->reset_last = wn_node_int(node, "linear_before_reset", 0);
    self->times = (size_t)dims[0];
    self->batch = (size_t)dims[1];
    self->inputs = (size_t)dims[2];
    self->hidden = (size_t)wn_node_int(node, "hidden_size", 1);
    self->kernels = wn_kernels_for(step->machine, self->hidden);
    self->size = wn_round_up(self->hidden, self->kernels->lanes);
    self->gates = node->op == WN_OP_LSTM ? 4 : node->op == WN_OP_GRU ? 3 : 1;
    self->direction_count = (size_t)node->inputs[W]->shape.dims[0];
    self->times_at_once = WN_MIN(wn_divide_up(ROWS_AT_ONCE, self->batch), self->times);
    step->scratch_bytes =
        (2 + self->gates * (1 + self->times_at_once)) * self->batch * self->size * sizeof(float);
    step->state = self;
    step->run = run;
    return prepare_weights(arena, step, self);
}
