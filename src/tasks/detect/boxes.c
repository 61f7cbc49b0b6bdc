#include "tasks/detect/boxes.h"

#include <math.h>
#include <stdlib.h>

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

wn_detection wn_detection_at(const wn_head *head, const wn_places *places, size_t level,
                             size_t place, size_t class) {
    const wn_level *grid = &places->levels[level];
    wn_box raw = {wn_field_at(&grid->box, place, 0), wn_field_at(&grid->box, place, 1),
                  wn_field_at(&grid->box, place, 2), wn_field_at(&grid->box, place, 3)};
    double score = weighed(&grid->object, place, 0, head->object_power) *
                   weighed(&grid->classes, place, class, head->class_power);
    return (wn_detection){level, place, class, score,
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

static wn_status add_candidates(wn_arena *arena, const wn_head *head, const wn_places *places,
                                size_t level, wn_detections *found) {
    const wn_level *grid = &places->levels[level];
    for (size_t place = 0; place < grid->count; place++) {
        if (weighed(&grid->object, place, 0, head->object_power) < head->min_score)
            continue;
        size_t class = likeliest_class(&grid->classes, place, places->class_count);
        wn_detection candidate = wn_detection_at(head, places, level, place, class);
        if (candidate.score >= head->min_score)
            WN_APPEND(arena, found->items, found->count, candidate);
    }
    return WN_OK;
}

static int better_first(const void *left, const void *right) {
    const wn_detection *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static bool suppresses(const wn_head *head, wn_detections kept, const wn_detection *candidate) {
    for (size_t i = 0; i < kept.count; i++)
        if (kept.items[i].class == candidate->class &&
            wn_box_overlap(kept.items[i].box, candidate->box) > head->max_overlap)
            return true;
    return false;
}

wn_status wn_detect(wn_arena *arena, const wn_head *head, const wn_places *places,
                    wn_detections *out_found) {
    wn_detections all = {0};
    for (size_t level = 0; level < places->level_count; level++)
        WN_TRY(add_candidates(arena, head, places, level, &all));
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, better_first);
    wn_detections kept = {all.items};
    for (size_t i = 0; i < all.count && kept.count < WN_MOST_DETECTIONS; i++)
        if (!suppresses(head, kept, &all.items[i]))
            kept.items[kept.count++] = all.items[i];
    *out_found = kept;
    return WN_OK;
}
