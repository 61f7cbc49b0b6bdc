#include "cpu/regions.h"

#include <string.h>

wn_cpu_region wn_region_of(const wn_value *value) {
    return (wn_cpu_region){value, .rank = 1,
                           .spans = {{(int64_t)wn_shape_count(&value->shape), 1, 1}}};
}

int64_t wn_region_size(const wn_cpu_region *region) {
    int64_t size = 1;
    for (int i = 0; i < region->rank; i++)
        size *= region->spans[i].size;
    return size;
}

bool wn_region_is_run(const wn_cpu_region *region) {
    const wn_cpu_span *span = region->spans;
    return region->rank == 0 || (region->rank == 1 && span->from == 1 && span->to == 1);
}

static void reverse(wn_cpu_region *region, wn_cpu_span *span) {
    region->from += (span->size - 1) * span->from;
    region->to += (span->size - 1) * span->to;
    *span = (wn_cpu_span){span->size, -span->from, -span->to};
}

static void simplify(wn_cpu_region *region) {
    wn_cpu_span *spans = region->spans;
    int kept = 0;
    for (int i = 0; i < region->rank; i++) {
        wn_cpu_span span = spans[i];
        if (span.size == 1)
            continue;
        if (span.to < 0)
            reverse(region, &span);
        int place = kept++;
        for (; place > 0 && spans[place - 1].to < span.to; place--)
            spans[place] = spans[place - 1];
        spans[place] = span;
    }
    region->rank = 0;
    for (int i = 0; i < kept; i++) {
        wn_cpu_span span = spans[i], *outer = region->rank ? &spans[region->rank - 1] : NULL;
        if (outer && outer->from == span.size * span.from && outer->to == span.size * span.to)
            *outer = (wn_cpu_span){outer->size * span.size, span.from, span.to};
        else
            spans[region->rank++] = span;
    }
}

wn_status wn_regions_add(wn_arena *arena, wn_cpu_regions *list, wn_cpu_region region) {
    if (wn_region_size(&region) == 0)
        return WN_OK;
    simplify(&region);
    WN_APPEND(arena, list->items, list->count, region);
    return WN_OK;
}

/* How many regions, from the first, repeat it at even distances. */
static size_t count_repeats(const wn_cpu_region *items, size_t count) {
    size_t repeats = 1;
    for (; repeats < count && items->rank < WN_MAX_SPANS; repeats++) {
        const wn_cpu_region *next = &items[repeats];
        if (next->source != items->source || next->rank != items->rank ||
            memcmp(next->spans, items->spans, (size_t)items->rank * sizeof(wn_cpu_span)) != 0 ||
            next->from - next[-1].from != items[1].from - items->from ||
            next->to - next[-1].to != items[1].to - items->to)
            break;
    }
    return repeats;
}

wn_status wn_regions_join(wn_arena *arena, wn_cpu_regions *list) {
    for (size_t before = 0; list->count > 1 && list->count != before;) {
        wn_cpu_regions joined = {0};
        for (size_t i = 0, repeats = 0; i < list->count; i += repeats) {
            wn_cpu_region region = list->items[i];
            repeats = count_repeats(&list->items[i], list->count - i);
            if (repeats > 1)
                region.spans[region.rank++] =
                    (wn_cpu_span){(int64_t)repeats, list->items[i + 1].from - region.from,
                                  list->items[i + 1].to - region.to};
            WN_TRY(wn_regions_add(arena, &joined, region));
        }
        before = list->count;
        *list = joined;
    }
    return WN_OK;
}

/* Composition. An index into the value in the middle is written as a number whose digits have the
 * strides of both regions as their place values. Each region is cut into boxes, in which every
 * digit runs over an interval, and two boxes meet in the intersection of their intervals. */
enum { MAX_DIGITS = WN_MAX_SPANS, MAX_BOXES = 12 };

typedef struct {
    int64_t places[MAX_DIGITS]; /* ascending from 1, each a multiple of the last */
    int count;
} numeral;

/* Here `from` is the side in the middle, whichever way the copy goes. */
typedef struct {
    int64_t start[MAX_DIGITS], size[MAX_DIGITS], stride[MAX_DIGITS], offset;
} box;

typedef struct {
    box items[MAX_BOXES];
    size_t count;
} boxes;

static bool add_places(numeral *digits, const wn_cpu_region *region) {
    for (int i = 0; i < region->rank; i++) {
        int64_t place = region->spans[i].from;
        int at = 0;
        while (at < digits->count && digits->places[at] < place)
            at++;
        if (at < digits->count && digits->places[at] == place)
            continue;
        if (at == 0 || digits->count == MAX_DIGITS || place % digits->places[at - 1] ||
            (at < digits->count && digits->places[at] % place))
            return false;
        for (int later = digits->count++; later > at; later--)
            digits->places[later] = digits->places[later - 1];
        digits->places[at] = place;
    }
    return true;
}

static bool cut(const numeral *digits, wn_cpu_region region, boxes *list);

/* Cuts a region one of whose spans, starting at `start`, would carry into the next digit. */
static bool cut_carry(const numeral *digits, wn_cpu_region region, int index, int64_t start,
                      int64_t radix, boxes *list) {
    wn_cpu_span span = region.spans[index];
    wn_cpu_region head = region;
    int64_t taken = start ? radix - start : span.size / radix * radix;
    head.spans[index].size = start ? taken : radix;
    if (taken > radix) {
        if (head.rank == WN_MAX_SPANS)
            return false;
        head.spans[head.rank++] = (wn_cpu_span){taken / radix, span.from * radix, span.to * radix};
    }
    region.spans[index].size -= taken;
    region.from += taken * span.from;
    region.to += taken * span.to;
    return cut(digits, head, list) && (taken == span.size || cut(digits, region, list));
}

static bool cut(const numeral *digits, wn_cpu_region region, boxes *list) {
    box result = {.offset = region.to};
    for (int d = 0; d < digits->count; d++) {
        int64_t place = digits->places[d];
        int64_t radix = d + 1 < digits->count ? digits->places[d + 1] / place : INT64_MAX;
        result.start[d] = region.from / place % radix;
        result.size[d] = 1;
        for (int i = 0; i < region.rank; i++) {
            wn_cpu_span span = region.spans[i];
            if (span.from != place || span.size == 1)
                continue;
            if (result.size[d] > 1)
                return false;
            if (result.start[d] + span.size > radix)
                return cut_carry(digits, region, i, result.start[d], radix, list);
            result.size[d] = span.size;
            result.stride[d] = span.to;
        }
    }
    if (list->count == MAX_BOXES)
        return false;
    list->items[list->count++] = result;
    return true;
}

/* Adds to `region` the spans in which the boxes meet. False if they are too many. */
static bool meet(const numeral *digits, const box *read, const box *written,
                 wn_cpu_region *region) {
    region->from = written->offset;
    region->to = read->offset;
    for (int d = 0; d < digits->count; d++) {
        int64_t start = WN_MAX(read->start[d], written->start[d]);
        int64_t end = WN_MIN(read->start[d] + read->size[d], written->start[d] + written->size[d]);
        region->from += (start - written->start[d]) * written->stride[d];
        region->to += (start - read->start[d]) * read->stride[d];
        if (region->rank == WN_MAX_SPANS)
            return false;
        region->spans[region->rank++] =
            (wn_cpu_span){WN_MAX(end - start, 0), written->stride[d], read->stride[d]};
    }
    return true;
}

static wn_cpu_region mirrored(const wn_cpu_region *region) {
    wn_cpu_region mirror = {.from = region->to, .to = region->from, .rank = region->rank};
    for (int i = 0; i < region->rank; i++)
        mirror.spans[i] =
            (wn_cpu_span){region->spans[i].size, region->spans[i].to, region->spans[i].from};
    return mirror;
}

wn_status wn_regions_compose(wn_arena *arena, const wn_cpu_region *reader, wn_cpu_regions writers,
                             wn_cpu_regions *list, bool *out_done) {
    /* Spans that repeat their source take no part, and pass through. */
    wn_cpu_region moving = *reader, repeating = {0};
    moving.rank = 0;
    for (int i = 0; i < reader->rank; i++) {
        wn_cpu_span span = reader->spans[i];
        if (span.from < 0)
            reverse(&moving, &span);
        wn_cpu_region *owner = span.from ? &moving : &repeating;
        owner->spans[owner->rank++] = span;
    }
    *out_done = false;
    for (size_t w = 0; w < writers.count; w++) {
        wn_cpu_region writer = mirrored(&writers.items[w]);
        numeral digits = {{1}, 1};
        boxes read, written;
        read.count = written.count = 0;
        if (!add_places(&digits, &moving) || !add_places(&digits, &writer) ||
            !cut(&digits, moving, &read) || !cut(&digits, writer, &written))
            return WN_OK;
        repeating.source = writers.items[w].source;
        for (size_t i = 0; i < read.count * written.count; i++) {
            wn_cpu_region both = repeating;
            if (!meet(&digits, &read.items[i / written.count], &written.items[i % written.count],
                      &both))
                return WN_OK;
            WN_TRY(wn_regions_add(arena, list, both));
        }
    }
    *out_done = true;
    return WN_OK;
}
