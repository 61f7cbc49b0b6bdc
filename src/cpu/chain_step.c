/* Runs a chain. Each thread takes a slab of neighbouring bands and has windows of its own, so the
 * rows that two slabs both need are computed twice. A member addresses a value as if it were whole:
 * it is given the address that row 0 would have. */
#include <string.h>

#include "cpu/chains.h"
#include "cpu/machine.h"

enum { NO_WINDOW = WN_LONGEST_CHAIN };

typedef struct {
    size_t window, offset; /* the second in bytes, within a row */
} place;

typedef struct {
    wn_cpu_step step;
    place inputs[WN_MOST_ROWWISE_INPUTS], output;
    size_t input_count, first_input; /* the second among the chain's inputs */
} member;

/* A member that reads or writes a window. */
typedef struct {
    size_t member;
    wn_row_window reach;
} user;

typedef struct {
    const wn_value *root;
    size_t row_bytes, bytes, at; /* the last is where it lies in a thread's scratch memory */
    user *readers, *writers;
    size_t reader_count, writer_count;
} window;

typedef struct {
    member members[WN_LONGEST_CHAIN];
    window windows[WN_LONGEST_CHAIN];
    size_t count, window_count, bands, slabs, scratch;
} chain;

/* Where a slab has got to: each member's next row, and each window's first. */
typedef struct {
    size_t done[WN_LONGEST_CHAIN], tops[WN_LONGEST_CHAIN];
} progress;

/* The first row of an input that output rows from `row` on need; or with `end`, the end of those
 * that the output rows before it need. */
static size_t input_row(wn_row_window reach, size_t row, bool end) {
    ptrdiff_t at =
        (ptrdiff_t)row * reach.stride - reach.pad + (end ? reach.extent - reach.stride : 0);
    return (size_t)WN_MIN(WN_MAX(at, 0), (ptrdiff_t)reach.rows);
}

/* The least, or with `end` the greatest, of that over the users from member `first` on. */
static size_t extreme_row(const user *users, size_t count, size_t first, const size_t *rows,
                          bool end) {
    size_t extreme = end ? 0 : SIZE_MAX;
    for (const user *own = users; own < users + count; own++)
        if (own->member >= first) {
            size_t row = input_row(own->reach, rows[own->member], end);
            extreme = end ? WN_MAX(extreme, row) : WN_MIN(extreme, row);
        }
    return extreme;
}

static size_t row_needed(const chain *self, size_t index, size_t first, const size_t *rows,
                         bool end) {
    return extreme_row(self->windows[index].readers, self->windows[index].reader_count, first, rows,
                       end);
}

static size_t row_written(const chain *self, size_t index, const size_t *rows, bool end) {
    return extreme_row(self->windows[index].writers, self->windows[index].writer_count, 0, rows,
                       end);
}

/* Each member's first row for the bands from `band` on; or with `end`, its end for those before. */
static void find_boundary(const chain *self, size_t band, bool end, size_t *rows) {
    for (size_t m = self->count; m-- > 0;) {
        const member *own = &self->members[m];
        size_t all = own->step.rowwise.rows, unit = own->step.rowwise.unit;
        bool leaves = own->output.window == NO_WINDOW;
        size_t row = leaves ? all * band / self->bands
                            : row_needed(self, own->output.window, m + 1, rows, end);
        rows[m] = WN_MIN(leaves || end ? wn_round_up(row, unit) : row / unit * unit, all);
    }
}

static size_t top_of(const chain *self, size_t index, const size_t *done) {
    size_t read = row_needed(self, index, 0, done, false),
           written = row_written(self, index, done, false);
    return WN_MIN(read, written);
}

/* Moves the rows that are still needed to the start of each window. */
static void slide(const chain *self, progress *slab, char *memory) {
    for (size_t i = 0; i < self->window_count; i++) {
        const window *own = &self->windows[i];
        size_t top = top_of(self, i, slab->done), end = row_written(self, i, slab->done, true);
        memmove(memory + own->at, memory + own->at + (top - slab->tops[i]) * own->row_bytes,
                (end - top) * own->row_bytes);
        slab->tops[i] = top;
    }
}

static void *address_of(const chain *self, place at, const progress *slab, char *memory) {
    const window *own = &self->windows[at.window];
    return memory + own->at + at.offset - slab->tops[at.window] * own->row_bytes;
}

static void run_member(const wn_cpu_step *step, size_t index, const progress *slab, size_t end,
                       char *memory) {
    const chain *self = step->state;
    const member *own = &self->members[index];
    const void *inputs[WN_MOST_ROWWISE_INPUTS] = {0};
    void *output = own->output.window == NO_WINDOW ? step->outputs[index]
                                                   : address_of(self, own->output, slab, memory);
    for (size_t i = 0; i < own->input_count; i++)
        inputs[i] = own->inputs[i].window == NO_WINDOW
                        ? step->inputs[own->first_input + i]
                        : address_of(self, own->inputs[i], slab, memory);
    wn_cpu_step bound = own->step;
    bound.inputs = inputs;
    bound.outputs = &output;
    bound.scratch = memory;
    bound.rowwise.run(&bound, slab->done[index], end);
}

static size_t first_band(const chain *self, size_t slab) {
    return slab * self->bands / self->slabs;
}

static void run_slabs(const void *context, size_t first, size_t end, size_t thread) {
    const wn_cpu_step *step = context;
    const chain *self = step->state;
    char *memory = (char *)step->scratch + thread * self->scratch;
    for (size_t index = first; index < end; index++) {
        progress slab = {0};
        size_t ends[WN_LONGEST_CHAIN] = {0};
        find_boundary(self, first_band(self, index), false, slab.done);
        for (size_t i = 0; i < self->window_count; i++)
            slab.tops[i] = top_of(self, i, slab.done);
        for (size_t band = first_band(self, index); band < first_band(self, index + 1); band++) {
            if (band > first_band(self, index))
                slide(self, &slab, memory);
            find_boundary(self, band + 1, true, ends);
            for (size_t m = 0; m < self->count; m++)
                if (ends[m] > slab.done[m]) {
                    run_member(step, m, &slab, ends[m], memory);
                    slab.done[m] = ends[m];
                }
        }
    }
}

static wn_status run(const wn_cpu_step *step) {
    const chain *self = step->state;
    wn_cpu_share(step->machine, run_slabs, step, self->slabs, SIZE_MAX);
    return WN_OK;
}

/* Walks the bands as a run does, to see how many rows each window ever holds. */
static void size_windows(chain *self) {
    for (size_t index = 0; index < self->slabs; index++) {
        size_t done[WN_LONGEST_CHAIN] = {0}, ends[WN_LONGEST_CHAIN] = {0};
        find_boundary(self, first_band(self, index), false, done);
        for (size_t band = first_band(self, index); band < first_band(self, index + 1); band++) {
            find_boundary(self, band + 1, true, ends);
            for (size_t m = 0; m < self->count; m++)
                ends[m] = WN_MAX(ends[m], done[m]);
            for (size_t i = 0; i < self->window_count; i++) {
                window *own = &self->windows[i];
                size_t rows = row_written(self, i, ends, true) - top_of(self, i, done);
                own->bytes = WN_MAX(own->bytes, rows * own->row_bytes);
            }
            memcpy(done, ends, sizeof done);
        }
    }
    for (size_t i = 0; i < self->window_count; i++) {
        self->windows[i].at = self->scratch;
        self->scratch += wn_round_up(self->windows[i].bytes, 64);
    }
}

static place place_of(chain *self, const wn_schedule *schedule, const bool *inner,
                      const wn_value *value, size_t rows) {
    wn_cpu_home root = value ? wn_cpu_root(schedule, value) : (wn_cpu_home){0};
    if (!root.parent || root.parent->data || !inner[root.parent->id])
        return (place){NO_WINDOW};
    size_t index = 0;
    while (index < self->window_count && self->windows[index].root != root.parent)
        index++;
    if (index == self->window_count) {
        wn_tensor tensor = wn_value_tensor(root.parent);
        self->windows[self->window_count++] =
            (window){root.parent, wn_tensor_bytes(&tensor) / rows};
    }
    return (place){index, root.offset};
}

static wn_status list_users(wn_arena *arena, chain *self) {
    for (size_t m = 0; m < self->count; m++) {
        const member *own = &self->members[m];
        for (size_t i = 0; i < own->input_count; i++) {
            window *read = &self->windows[own->inputs[i].window];
            if (own->inputs[i].window != NO_WINDOW)
                WN_APPEND(arena, read->readers, read->reader_count,
                          ((user){m, wn_rowwise_input(&own->step.rowwise, i)}));
        }
        window *written = &self->windows[own->output.window];
        if (own->output.window != NO_WINDOW)
            WN_APPEND(arena, written->writers, written->writer_count,
                      ((user){m, {own->step.rowwise.rows, 1, 0, 1}}));
    }
    return WN_OK;
}

/* A profile shows a chain as its first convolution. */
static const wn_node *chief_of(const wn_cpu_task *tasks, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tasks[i].step.node->op == WN_OP_Conv)
            return tasks[i].step.node;
    return tasks->step.node;
}

wn_status wn_cpu_chain_task(wn_arena *arena, const wn_schedule *schedule, const wn_cpu_task *tasks,
                            size_t count, const bool *inner, size_t bands, wn_cpu_task *out_task) {
    const wn_cpu_machine *machine = schedule->machine;
    wn_cpu_task task = {{chief_of(tasks, count), machine, run}, .write_count = count};
    chain *self;
    WN_NEW(arena, self, 1);
    WN_NEW(arena, task.writes, count);
    for (; self->count < count; self->count++) {
        const wn_cpu_task *from = &tasks[self->count];
        member *own = &self->members[self->count];
        size_t rows = from->step.rowwise.rows;
        *own =
            (member){from->step, .input_count = from->read_count, .first_input = task.read_count};
        own->output = place_of(self, schedule, inner, from->writes[0], rows);
        task.writes[self->count] = own->output.window == NO_WINDOW ? from->writes[0] : NULL;
        for (size_t i = 0; i < from->read_count; i++) {
            own->inputs[i] = place_of(self, schedule, inner, from->reads[i], rows);
            WN_APPEND(arena, task.reads, task.read_count,
                      own->inputs[i].window == NO_WINDOW ? from->reads[i] : NULL);
        }
        self->scratch = WN_MAX(self->scratch, from->step.scratch_bytes / machine->threads);
    }
    self->bands = bands;
    self->slabs = machine->threads;
    WN_TRY(list_users(arena, self));
    size_windows(self);
    task.step.state = self;
    task.step.scratch_bytes = self->scratch * machine->threads;
    *out_task = task;
    return WN_OK;
}
