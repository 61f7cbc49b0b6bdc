/* Copies that pick the channels of each pixel one by one, as a ShuffleNet's do. Each vector of a
 * pixel is put together from the lanes of a few others. */
#include "cpu/steps/steps.h"

enum { MOST_CHANNELS = 2048, LEAST_PIXELS = 16, PIXELS_AT_ONCE = 32, LEAST_LANES_PER_SOURCE = 2 };

/* Where a channel comes from. */
typedef struct {
    size_t input;
    int64_t offset, row_stride;
} origin;

typedef struct {
    size_t channels, pixels;
    wn_lane_source *sources;
    size_t *firsts; /* among those, for each vector and for the end */
    size_t source_count;
} shuffle;

static void shuffle_pixels(const wn_cpu_step *step, size_t first, size_t end) {
    const shuffle *self = step->state;
    const wn_kernels *kernels = &step->machine->kernels;
    for (; first < end; first += PIXELS_AT_ONCE)
        for (size_t v = 0, at = 0; at < self->channels; v++, at += kernels->lanes)
            kernels->shuffle((float *)step->outputs[0] + at, self->channels, self->channels - at,
                             first, WN_MIN(first + PIXELS_AT_ONCE, end), step->inputs,
                             self->sources + self->firsts[v],
                             self->firsts[v + 1] - self->firsts[v]);
}

static void run_items(const void *context, size_t first, size_t end, size_t thread) {
    (void)thread;
    shuffle_pixels(context, first, end);
}

static wn_status run(const wn_cpu_step *step) {
    const shuffle *self = step->state;
    wn_cpu_share(step->machine, run_items, step, self->pixels, self->pixels * self->source_count);
    return WN_OK;
}

static void run_rows(const wn_cpu_step *step, size_t first, size_t end) {
    const shuffle *self = step->state;
    size_t each = self->pixels / step->rowwise.rows;
    shuffle_pixels(step, first * each, end * each);
}

/* Notes the channels that spans from `span` on write. False if they leave the pixel. */
static bool trace(const wn_cpu_span *span, const wn_cpu_span *end, int64_t to, origin from,
                  origin *origins, size_t channels) {
    if (span == end && (size_t)to < channels)
        origins[to] = from;
    for (int64_t i = 0; span < end && i < span->size;
         i++, to += span->to, from.offset += span->from)
        if (!trace(span + 1, end, to, from, origins, channels))
            return false;
    return span < end || (size_t)to < channels;
}

/* False unless the region does the same in every pixel. */
static bool trace_region(const shuffle *self, wn_cpu_region region, size_t input, origin *origins) {
    wn_cpu_span *outer = region.spans;
    int64_t channels = (int64_t)self->channels;
    if (!region.rank || channels % outer->to || outer->from < 0 ||
        outer->size * outer->to != channels * (int64_t)self->pixels)
        return false;
    outer->size = channels / outer->to;
    return trace(outer, outer + region.rank, region.to,
                 (origin){input, region.from, outer->size * outer->from}, origins, self->channels);
}

/* Strikes out the lanes that lie within a vector from the first that is left of their input. */
static wn_lane_source take_source(origin *origins, size_t count, size_t lanes, origin first) {
    for (size_t i = 0; i < count; i++)
        if (origins[i].input == first.input && origins[i].row_stride == first.row_stride)
            first.offset = WN_MIN(first.offset, origins[i].offset);
    wn_lane_source source = {.input = first.input,
                             .offset = (size_t)first.offset,
                             .row_stride = (size_t)first.row_stride};
    for (size_t i = 0; i < lanes; i++) {
        bool takes = i < count && origins[i].input == first.input &&
                     origins[i].row_stride == first.row_stride &&
                     origins[i].offset < first.offset + (int64_t)lanes;
        source.lanes[i] = takes ? (int32_t)(origins[i].offset - first.offset) : -1;
        source.count = WN_MAX(source.count, (size_t)(source.lanes[i] + 1));
        if (takes)
            origins[i].input = SIZE_MAX;
    }
    return source;
}

static wn_status list_sources(wn_arena *arena, shuffle *self, origin *origins, size_t lanes) {
    WN_NEW(arena, self->firsts, wn_divide_up(self->channels, lanes) + 1);
    for (size_t at = 0; at < self->channels; at += lanes) {
        size_t count = WN_MIN(self->channels - at, lanes);
        for (size_t i = at; i < at + count; i++)
            while (origins[i].input != SIZE_MAX) {
                wn_lane_source source = take_source(origins + at, count, lanes, origins[i]);
                WN_APPEND(arena, self->sources, self->source_count, source);
            }
        self->firsts[at / lanes + 1] = self->source_count;
    }
    return WN_OK;
}

/* Regions of one value count as its first. */
static size_t input_of(wn_cpu_regions regions, size_t index) {
    size_t first = 0;
    while (regions.items[first].source != regions.items[index].source)
        first++;
    return first;
}

wn_status wn_cpu_prepare_shuffle(wn_arena *arena, wn_cpu_step *step, const wn_value *target,
                                 wn_cpu_regions regions) {
    WN_SCRATCH(scratch);
    size_t all = wn_shape_count(&target->shape), written = 0;
    shuffle self = {target->shape.rank ? (size_t)target->shape.dims[target->shape.rank - 1] : 1};
    self.pixels = all / self.channels;
    for (size_t i = 0; i < regions.count; i++)
        written += (size_t)wn_region_size(&regions.items[i]);
    if (wn_type_size(target->type) != sizeof(float) || self.channels > MOST_CHANNELS ||
        self.pixels < LEAST_PIXELS || written != all || regions.count > self.channels)
        return WN_OK;
    origin *origins;
    WN_NEW(&scratch, origins, self.channels);
    for (size_t i = 0; i < self.channels; i++)
        origins[i].input = SIZE_MAX;
    for (size_t i = 0; i < regions.count; i++)
        if (!trace_region(&self, regions.items[i], input_of(regions, i), origins))
            return WN_OK;
    for (size_t i = 0; i < self.channels; i++)
        if (origins[i].input == SIZE_MAX)
            return WN_OK;
    WN_TRY(list_sources(arena, &self, origins, step->machine->kernels.lanes));
    if (self.source_count * LEAST_LANES_PER_SOURCE > self.channels)
        return WN_OK;
    WN_NEED(step->state = wn_arena_copy(arena, &self, sizeof self));
    step->run = run;
    step->rowwise.run = step->rowwise.run ? run_rows : NULL;
    return WN_OK;
}
