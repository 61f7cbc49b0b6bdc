#include "tasks/detect/boxes.h"

#include <math.h>

#include "tasks/detect/sieve.h"

static double shared_length(double centre, double size, double other_centre, double other_size) {
    double reach = (size + other_size) / 2 - fabs(centre - other_centre);
    return WN_MIN(reach, WN_MIN(size, other_size));
}

/* Equal boxes overlap wholly, even those with no area. */
double wn_box_overlap(wn_box a, wn_box b) {
    if (a.x == b.x && a.y == b.y && a.width == b.width && a.height == b.height)
        return 1;
    double width = shared_length(a.x, a.width, b.x, b.width);
    double height = shared_length(a.y, a.height, b.y, b.height);
    double overlap = width * height / (a.width * a.height + b.width * b.height - width * height);
    return width > 0 && height > 0 && overlap > 0 && isfinite(a.x + a.y + b.x + b.y) ? overlap : 0;
}

static double weighed(const wn_fields *fields, size_t place, size_t field, double power) {
    if (!fields->output)
        return 1;
    double value = wn_field_at(fields, place, field);
    double score = value > 0 ? WN_MIN(value, 1) : 0;
    return power == 1 ? score : pow(score, power);
}

/* More than any model has. Other numbers are no class. */
enum { MOST_CLASSES = 1 << 24 };

static size_t stated_class(const wn_level *grid, size_t place) {
    double number = rint(wn_field_at(&grid->label, place, 0)) - grid->first_label;
    return number >= 0 && number < MOST_CLASSES ? (size_t)number : MOST_CLASSES;
}

static double score_of(const wn_head *head, const wn_level *grid, size_t place, size_t class) {
    if (grid->label.output && (class == MOST_CLASSES || class != stated_class(grid, place)))
        return 0;
    return weighed(&grid->object, place, 0, head->object_power) *
           weighed(&grid->classes, place, class, head->class_power);
}

wn_detection wn_detection_at(const wn_head *head, const wn_places *places, size_t level,
                             size_t place, size_t class) {
    const wn_level *grid = &places->levels[level];
    wn_box raw = {wn_field_at(&grid->box, place, 0), wn_field_at(&grid->box, place, 1),
                  wn_field_at(&grid->box, place, 2), wn_field_at(&grid->box, place, 3)};
    return (wn_detection){level, place, class, score_of(head, grid, place, class),
                          head->decode ? head->decode(raw, places, grid, place) : raw};
}

static size_t likeliest_class(const wn_fields *classes, size_t place, size_t count) {
    size_t best = 0;
    double highest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double score = wn_field_at(classes, place, i);
        if (score > highest) {
            highest = score;
            best = i;
        }
    }
    return best;
}

/* Neither of a score's factors is over 1, so each alone must reach the least score. A candidate's
 * index counts the places of all levels, and those before this one are `before`. */
static void add_candidates(const wn_head *head, const wn_level *grid, size_t class_count,
                           size_t before, double min_score, wn_candidates *heap) {
    bool by_object = grid->object.output != NULL;
    double floor = pow(min_score, 1 / (by_object ? head->object_power : head->class_power));
    for (size_t first = 0; first < grid->count; first += WN_SIEVE_PLACES) {
        uint32_t places[WN_SIEVE_PLACES];
        size_t count =
            wn_sieve(by_object ? &grid->object : &grid->classes, by_object ? 1 : class_count, floor,
                     first, WN_MIN(grid->count - first, WN_SIEVE_PLACES), places);
        for (size_t i = 0; i < count; i++) {
            size_t place = places[i];
            size_t class = grid->label.output ? stated_class(grid, place)
                                              : likeliest_class(&grid->classes, place, class_count);
            double score = score_of(head, grid, place, class);
            if (score >= min_score)
                heap->items[heap->count++] =
                    (wn_candidate){score, (uint32_t)(before + place), (uint32_t) class};
        }
    }
}

static wn_detection decode(const wn_head *head, const wn_places *places, wn_candidate candidate) {
    size_t level = 0, place = candidate.index;
    while (place >= places->levels[level].count)
        place -= places->levels[level++].count;
    return wn_detection_at(head, places, level, place, candidate.class);
}

static bool suppresses(const wn_detections *kept, const wn_detection *box, double max_overlap) {
    for (size_t i = 0; max_overlap < 1 && i < kept->count; i++)
        if (kept->items[i].class == box->class &&
            wn_box_overlap(kept->items[i].box, box->box) > max_overlap)
            return true;
    return false;
}

/* A list of finished boxes may be longer at each run, so the room at least doubles. */
static wn_status make_room(wn_arena *arena, const wn_places *places, size_t most,
                           wn_detections *found) {
    size_t count = WN_MOST_DETECTIONS, total = 0;
    for (size_t level = 0; level < places->level_count; level++)
        total += places->levels[level].count;
    if (found->candidate_room && total <= found->candidate_room)
        return WN_OK;
    count = WN_MAX(WN_MAX(count, total), 2 * found->candidate_room);
    WN_NEW(arena, found->candidates, count);
    WN_NEW(arena, found->items, WN_MIN(count, most));
    found->candidate_room = count;
    found->room = WN_MIN(count, most);
    return WN_OK;
}

wn_status wn_detect(wn_arena *arena, const wn_head *head, const wn_places *places,
                    wn_box_limits limits, wn_detections *found) {
    double min_score = limits.min_score ? limits.min_score : head->min_score;
    double own_overlap = wn_places_are_finished(places) ? 1 : head->max_overlap;
    double max_overlap = limits.max_overlap ? limits.max_overlap : own_overlap;
    WN_TRY(make_room(arena, places, limits.most ? limits.most : WN_MOST_DETECTIONS, found));
    wn_candidates heap = {found->candidates};
    for (size_t level = 0, before = 0; level < places->level_count; level++) {
        add_candidates(head, &places->levels[level], places->class_count, before, min_score, &heap);
        before += places->levels[level].count;
    }
    wn_candidates_arrange(&heap);
    for (found->count = 0; heap.count && found->count < found->room;) {
        wn_detection best = decode(head, places, wn_candidates_take(&heap));
        if (!suppresses(found, &best, max_overlap))
            found->items[found->count++] = best;
    }
    return WN_OK;
}
