/* Stages and tables, and operators of two inputs that broadcast. */
#include "cpu/steps/steps.h"

/* So many floats go through every stage before the next ones start, and stay in the cache. */
enum { BLOCK = 2048, CYCLES_PER_BLOCK = BLOCK / 4 };

typedef struct {
    wn_stages stages;
    wn_byte_table table;
    size_t count;
} stage_chain;

static void stage_range(const wn_cpu_step *step, size_t first, size_t end) {
    const stage_chain *self = step->state;
    if (self->table.exists) {
        step->machine->kernels.look_up(self->table.entries, (uint8_t *)step->outputs[0] + first,
                                       (const uint8_t *)step->inputs[0] + first, 1, end - first, 0);
        return;
    }
    const wn_kernels *kernels = wn_kernels_for(step->machine, self->count);
    for (size_t at = first; at < end; at += BLOCK) {
        size_t count = WN_MIN(end - at, BLOCK);
        const float *in = (const float *)step->inputs[0] + at;
        float *out = (float *)step->outputs[0] + at;
        for (size_t i = 0; i < self->stages.count; i++)
            kernels->stage(&self->stages.items[i], out, i ? out : in, 1, count, count);
    }
}

static void stage_blocks(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const stage_chain *self = step->state;
    stage_range(step, first * BLOCK, WN_MIN(end * BLOCK, self->count));
}

static void stage_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const stage_chain *self = step->state;
    size_t each = self->count / step->rowwise.rows;
    stage_range(step, first * each, end * each);
}

static wn_status run_stages(const wn_cpu_step *step) {
    const stage_chain *self = step->state;
    size_t blocks = wn_divide_up(self->count, BLOCK);
    wn_cpu_share(step->machine, stage_blocks, step, blocks,
                 blocks * CYCLES_PER_BLOCK * (self->stages.count + 1));
    return WN_OK;
}

wn_status wn_cpu_prepare_stages(wn_arena *arena, wn_cpu_step *step) {
    stage_chain chain = {wn_cpu_stages(step->node), wn_cpu_table(step->node),
                         wn_shape_count(&step->node->inputs[0]->shape)};
    WN_NEED(step->state = wn_arena_copy(arena, &chain, sizeof chain));
    step->run = run_stages;
    step->rowwise =
        (wn_rowwise){stage_rows, wn_rows_of(step->node->outputs[0]), 1, 1, .in_step = 1};
    step->in_place = true;
    return WN_OK;
}

typedef struct {
    size_t size, strides[2];
} loop;

typedef struct {
    const wn_kernels *kernels;
    wn_binary_kind kind;
    wn_stages stages;
    bool on_bytes;
    wn_byte_terms terms;
    wn_byte_table table;
    loop loops[WAVENN_MAX_RANK + 2]; /* columns, rows, and then outwards */
    size_t count, unit; /* the second is what threads share: whole rows, unless they are long */
} binary;

/* Starts at element `at` of the output, and returns how many it did of those before `end`. */
static size_t binary_block(const wn_cpu_step *step, size_t at, size_t end) {
    const binary *self = step->state;
    const loop *columns = &self->loops[0], *rows = &self->loops[1];
    size_t column = at % columns->size, row = at / columns->size % rows->size;
    size_t room = WN_MIN(end - at, BLOCK), width = WN_MIN(room, columns->size - column);
    size_t height = width < columns->size ? 1 : WN_MIN(room / width, rows->size - row);
    size_t element = self->on_bytes ? 1 : sizeof(float);
    wn_operand operands[2];
    for (size_t i = 0; i < 2; i++) {
        size_t from = 0, rest = at;
        for (const loop *own = columns; rest; rest /= own++->size)
            from += rest % own->size * own->strides[i];
        operands[i] = (wn_operand){(const char *)step->inputs[i] + from * element, rows->strides[i],
                                   columns->strides[i] == 0};
    }
    void *out = (char *)step->outputs[0] + at * element;
    if (self->on_bytes)
        self->kernels->binary_bytes(self->kind, &self->terms, out, &operands[0], &operands[1],
                                    height, width);
    else
        self->kernels->binary(self->kind, out, &operands[0], &operands[1], height, width);
    wn_run_stages(self->kernels, &self->stages, out, height, width, width);
    wn_run_table(self->kernels, &self->table, out, height, width, width);
    return height * width;
}

static void binary_range(const wn_cpu_step *step, size_t first, size_t end) {
    while (first < end)
        first += binary_block(step, first, end);
}

static void binary_units(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const wn_cpu_step *step = context;
    const binary *self = step->state;
    binary_range(step, first * self->unit, WN_MIN(end * self->unit, self->count));
}

static void binary_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const binary *self = step->state;
    size_t each = self->count / step->rowwise.rows;
    binary_range(step, first * each, end * each);
}

static wn_status run_binary(const wn_cpu_step *step) {
    const binary *self = step->state;
    wn_cpu_share(step->machine, binary_units, step, wn_divide_up(self->count, self->unit),
                 self->count / 4 * (self->stages.count + 1));
    return WN_OK;
}

/* Lists the output's axes from the last, and joins those that both inputs cross evenly. */
static void find_loops(const wn_node *node, loop *loops) {
    const wn_shape *out = &node->outputs[0]->shape;
    size_t count = 0, seen[2] = {1, 1};
    loops[0] = loops[1] = (loop){1};
    for (int back = 1; back <= out->rank; back++) {
        loop next = {(size_t)out->dims[out->rank - back]};
        bool joins = count > 0;
        for (size_t i = 0; i < 2; i++) {
            const wn_shape *in = &node->inputs[i]->shape;
            if (back <= in->rank && in->dims[in->rank - back] > 1) {
                next.strides[i] = seen[i];
                seen[i] *= next.size;
            }
            joins = joins && next.strides[i] == loops[count - 1].strides[i] * loops[count - 1].size;
        }
        if (joins)
            loops[count - 1].size *= next.size;
        else if (next.size > 1)
            loops[count++] = next;
    }
}

static wn_byte_terms terms_of(const wn_node *node) {
    wn_byte_scale a = wn_cpu_byte_scale(node, 0), b = wn_cpu_byte_scale(node, 1);
    wn_byte_scale result = wn_cpu_byte_scale(node, 2);
    return (wn_byte_terms){(double)a.scale * (node->op == WN_OP_Mul ? b.scale : 1) / result.scale,
                           (double)(node->op == WN_OP_Sub ? -b.scale : b.scale) / result.scale,
                           a.zero_point, b.zero_point, result.zero_point};
}

wn_status wn_cpu_prepare_binary(wn_arena *arena, wn_cpu_step *step) {
    binary *self;
    WN_NEW(arena, self, 1);
    wn_cpu_binary_kind(step->node, &self->kind);
    self->stages = wn_cpu_stages(step->node);
    find_loops(step->node, self->loops);
    self->kernels = wn_kernels_for(step->machine, self->loops[0].size);
    self->on_bytes = wn_cpu_on_bytes(step->node);
    if (self->on_bytes) {
        self->kernels = &step->machine->kernels;
        self->terms = terms_of(step->node);
        self->table = wn_cpu_table(step->node);
    }
    self->count = wn_shape_count(&step->node->outputs[0]->shape);
    self->unit = WN_MIN(self->loops[0].size, BLOCK);
    step->rowwise = (wn_rowwise){binary_rows, wn_rows_of(step->node->outputs[0]), 1, 1};
    for (unsigned i = 0; i < 2; i++)
        if (wn_shape_count(&step->node->inputs[i]->shape) == self->count)
            step->rowwise.in_step |= 1u << i;
    step->state = self;
    step->run = run_binary;
    step->in_place = true;
    return WN_OK;
}
