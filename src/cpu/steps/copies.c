/* The step that carries out a list of regions. */
#include <string.h>

#include "cpu/steps/steps.h"

typedef enum { BY_ROWS, BY_TRANSPOSING, BY_ELEMENTS } method;

/* A region as blocks of two spans, repeated over the others. Threads share a block's rows. */
typedef struct {
    method how;
    int64_t from, to;
    wn_cpu_span rows, columns, outer[WN_MAX_SPANS];
    int outer_count;
    size_t blocks, cycles;
} copy;

typedef struct {
    const wn_cpu_region *regions;
    copy *copies;
    size_t count;
    int64_t element;
} copy_list;

typedef struct {
    const wn_kernels *kernels;
    const copy *copy;
    int64_t element;
    char *out;
    const char *in;
} job;

enum { ROWS_PER_ITEM = 16, LEAST_TRANSPOSED = 3, LEAST_TRANSPOSED_BYTES = 4, LEAST_RUN = 4 };

static inline void copy_elements(int64_t element, char *out, const char *in, wn_cpu_span rows,
                                 wn_cpu_span columns) {
    for (int64_t row = 0; row < rows.size; row++) {
        char *to = out + row * rows.to * element;
        const char *from = in + row * rows.from * element;
#pragma GCC unroll 4
        for (int64_t i = 0; i < columns.size; i++)
            memcpy(to + i * columns.to * element, from + i * columns.from * element,
                   (size_t)element);
    }
}

static void copy_block(const job *self, char *out, const char *in, wn_cpu_span rows) {
    wn_cpu_span columns = self->copy->columns;
    size_t height = (size_t)rows.size, width = (size_t)columns.size;
    int64_t element = self->element;
    const wn_kernels *kernels = self->kernels;
    if (self->copy->how == BY_TRANSPOSING)
        (element == 4 ? kernels->transpose : kernels->transpose_bytes)(out, in, height, width,
                                                                       rows.to, columns.from);
    else if (self->copy->how == BY_ROWS && element == 4)
        kernels->copy(out, in, height, width, rows.to, rows.from);
    else if (self->copy->how == BY_ROWS)
        kernels->copy_bytes(out, in, height, width * (size_t)element, rows.to * element,
                            rows.from * element);
    else if (element == 4)
        copy_elements(4, out, in, rows, columns);
    else if (element == 1)
        copy_elements(1, out, in, rows, columns);
    else
        copy_elements(element, out, in, rows, columns);
}

static void copy_rows(const job *self, size_t block, size_t first, size_t end) {
    const copy *own = self->copy;
    int64_t from = own->from + (int64_t)first * own->rows.from;
    int64_t to = own->to + (int64_t)first * own->rows.to, rest = (int64_t)block;
    for (int i = own->outer_count - 1; rest; rest /= own->outer[i--].size) {
        from += rest % own->outer[i].size * own->outer[i].from;
        to += rest % own->outer[i].size * own->outer[i].to;
    }
    copy_block(self, self->out + to * self->element, self->in + from * self->element,
               (wn_cpu_span){(int64_t)(end - first), own->rows.from, own->rows.to});
}

static size_t items_per_block(const copy *own) {
    return wn_divide_up((size_t)own->rows.size, ROWS_PER_ITEM);
}

static void copy_items(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    const job *self = context;
    size_t each = items_per_block(self->copy);
    for (size_t block = first / each, start = first % each; block * each < end; block++, start = 0)
        copy_rows(self, block, start * ROWS_PER_ITEM,
                  WN_MIN((end - block * each) * ROWS_PER_ITEM, (size_t)self->copy->rows.size));
}

static job job_of(const wn_cpu_step *step, const copy *own, size_t input) {
    const copy_list *list = step->state;
    size_t run_length = (size_t)(own->how == BY_TRANSPOSING ? own->rows : own->columns).size;
    return (job){list->element == 4 ? wn_kernels_for(step->machine, run_length)
                                    : &step->machine->kernels,
                 own, list->element, step->outputs[0], step->inputs[input]};
}

static wn_status run(const wn_cpu_step *step) {
    const copy_list *list = step->state;
    for (size_t i = 0; i < list->count; i++) {
        const copy *own = &list->copies[i];
        job self = job_of(step, own, i);
        wn_cpu_share(step->machine, copy_items, &self, own->blocks * items_per_block(own),
                     own->cycles);
    }
    return WN_OK;
}

static wn_cpu_span take_span(wn_cpu_region *region, int index) {
    if (index < 0)
        return (wn_cpu_span){1, 1, 1};
    wn_cpu_span span = region->spans[index];
    memmove(&region->spans[index], &region->spans[index + 1],
            (size_t)(--region->rank - index) * sizeof span);
    return span;
}

/* The span that is read without gaps, other than the last; -1 if none is long enough. */
static int find_transposed(const wn_cpu_region *region) {
    for (int i = 0; i < region->rank - 1; i++)
        if (region->spans[i].from == 1 && region->spans[i].size >= LEAST_TRANSPOSED)
            return i;
    return -1;
}

static copy plan_copy(wn_cpu_region region, int64_t element) {
    copy own = {BY_ELEMENTS, region.from, region.to, .cycles = (size_t)wn_region_size(&region)};
    int transposed = find_transposed(&region);
    own.columns = take_span(&region, region.rank - 1);
    bool dense = own.columns.to == 1;
    if (dense && own.columns.from == 1 && own.columns.size >= LEAST_RUN) {
        own.how = BY_ROWS;
        own.cycles /= 4;
    } else if (dense && transposed >= 0 &&
               (element == 4 ? own.columns.size >= LEAST_TRANSPOSED
                             : element == 1 && own.columns.size >= LEAST_TRANSPOSED_BYTES)) {
        own.how = BY_TRANSPOSING;
    }
    own.rows = take_span(&region, own.how == BY_TRANSPOSING ? transposed : region.rank - 1);
    if (own.how == BY_ELEMENTS && own.columns.size < WN_MIN(own.rows.size, 2 * LEAST_RUN)) {
        wn_cpu_span longer = own.rows;
        own.rows = own.columns;
        own.columns = longer;
    }
    own.blocks = (size_t)wn_region_size(&region);
    own.outer_count = region.rank;
    memcpy(own.outer, region.spans, sizeof own.outer);
    return own;
}

/* Whether the outermost span of a region steps evenly through all the rows of its target. */
static bool descends(const wn_cpu_region *region, int64_t size, int64_t rows) {
    const wn_cpu_span *span = region->spans;
    int64_t last = region->to;
    for (int i = 1; i < region->rank; i++)
        last += (span[i].size - 1) * span[i].to;
    return region->rank && span->size * span->to == size && span->size % rows == 0 &&
           last < span->to;
}

/* Whether each of those steps stays within its own part of the source. */
static bool reads_in_step(const wn_cpu_region *region) {
    const wn_cpu_span *span = region->spans;
    int64_t first = region->from, last = first;
    for (int i = 1; i < region->rank; i++)
        *(span[i].from < 0 ? &first : &last) += (span[i].size - 1) * span[i].from;
    return span->size * span->from == (int64_t)wn_shape_count(&region->source->shape) &&
           first >= 0 && last < span->from;
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const copy_list *list = step->state;
    for (size_t i = 0; i < list->count; i++) {
        wn_cpu_region part = list->regions[i];
        int64_t each = part.spans[0].size / (int64_t)step->rowwise.rows;
        part.from += (int64_t)first * each * part.spans[0].from;
        part.to += (int64_t)first * each * part.spans[0].to;
        part.spans[0].size = (int64_t)(end - first) * each;
        copy own = plan_copy(part, list->element);
        job self = job_of(step, &own, i);
        copy_items(&self, 0, own.blocks * items_per_block(&own), 0);
    }
}

static wn_rowwise offer_rows(const wn_value *target, wn_cpu_regions regions) {
    wn_rowwise rowwise = {run_rows, wn_rows_of(target), 1, 1};
    int64_t size = (int64_t)wn_shape_count(&target->shape);
    for (size_t i = 0; i < regions.count; i++) {
        if (i == WN_MOST_ROWWISE_INPUTS ||
            !descends(&regions.items[i], size, (int64_t)rowwise.rows))
            return (wn_rowwise){0};
        rowwise.in_step |= (unsigned)reads_in_step(&regions.items[i]) << i;
        if (regions.items[i].spans[0].size == (int64_t)rowwise.rows &&
            regions.items[i].spans[0].from == 1)
            rowwise.unit = rowwise.least = ROWS_PER_ITEM;
    }
    return rowwise;
}

wn_status wn_cpu_prepare_copies(wn_arena *arena, wn_cpu_step *step, const wn_value *target,
                                wn_cpu_regions regions) {
    copy_list *list;
    WN_NEW(arena, list, 1);
    WN_NEW(arena, list->copies, regions.count);
    list->regions = regions.items;
    list->element = (int64_t)wn_type_size(target->type);
    for (; list->count < regions.count; list->count++)
        list->copies[list->count] = plan_copy(regions.items[list->count], list->element);
    step->state = list;
    step->run = run;
    step->rowwise = offer_rows(target, regions);
    for (size_t i = 0; i < list->count; i++)
        if (list->copies[i].how == BY_ELEMENTS)
            return wn_cpu_prepare_shuffle(arena, step, target, regions);
    return WN_OK;
}
