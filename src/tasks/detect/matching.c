#include "tasks/detect/matching.h"

#include <math.h>

#include "session/thresholds.h"
#include "tasks/detect/boxes.h"

typedef struct {
    const wn_head *head;
    const wn_places *places;
    wn_detections found;
    bool matched[WN_MOST_DETECTIONS];
} model;

static bool is_in_shares(wn_box box) {
    return fmax(fmax(box.x, box.y), fmax(box.width, box.height)) < 2;
}

/* Two exports of one model may give pixels and shares of the input's sides. */
static double overlap_of(const model *own, wn_box a, wn_box b) {
    if (is_in_shares(a) == is_in_shares(b))
        return wn_box_overlap(a, b);
    wn_box shares = is_in_shares(a) ? a : b;
    double width = own->places->input.width, height = own->places->input.height;
    return wn_box_overlap(
        (wn_box){shares.x * width, shares.y * height, shares.width * width, shares.height * height},
        is_in_shares(a) ? b : a);
}

static wn_detection seen_by(const model *other, const wn_detection *box, size_t class) {
    return wn_detection_at(other->head, other->places, box->level, box->place, class);
}

/* Its own class, or one that the source holds nearly as likely there. */
static bool may_be(const model *source, const wn_detection *box, size_t class) {
    return class == box->class ||
           seen_by(source, box, class).score >= box->score - WN_TIE_BOX_SCORE;
}

/* Takes the free box of `tried` that overlaps one of the source's most. */
static bool match(const model *source, const wn_detection *box, model *tried, bool same_class) {
    size_t best = SIZE_MAX;
    double most = WN_MATCHED_BOX_OVERLAP;
    for (size_t i = 0; i < tried->found.count; i++) {
        const wn_detection *other = &tried->found.items[i];
        if (tried->matched[i] || (other->class == box->class) != same_class)
            continue;
        double overlap = overlap_of(source, box->box, other->box);
        if (overlap >= most && may_be(source, box, other->class)) {
            most = overlap;
            best = i;
        }
    }
    if (best != SIZE_MAX)
        tried->matched[best] = true;
    return best != SIZE_MAX;
}

static size_t match_all(model *source, model *tried, bool same_class) {
    size_t pairs = 0;
    for (size_t i = 0; i < source->found.count; i++)
        if (!source->matched[i] && match(source, &source->found.items[i], tried, same_class)) {
            source->matched[i] = true;
            pairs++;
        }
    return pairs;
}

static bool are_twins(const model *other, wn_detection twin, const wn_detection *box) {
    return fabs(twin.score - box->score) <= WN_TIE_BOX_SCORE &&
           overlap_of(other, twin.box, box->box) >= WN_TIE_BOX_OVERLAP;
}

/* A finished box has no place of its own, so its twin may be any that the least score left out. */
static bool has_twin(const model *other, const wn_detection *box) {
    if (!wn_places_are_finished(other->places))
        return are_twins(other, seen_by(other, box, box->class), box);
    for (size_t place = 0; place < other->places->levels->count; place++) {
        wn_detection twin = wn_detection_at(other->head, other->places, 0, place, box->class);
        if (twin.score < other->head->min_score && are_twins(other, twin, box))
            return true;
    }
    return false;
}

static size_t count_unshared(const model *own, const model *other) {
    size_t count = 0;
    for (size_t i = 0; i < own->found.count; i++)
        count += !own->matched[i] && !has_twin(other, &own->found.items[i]);
    return count;
}

static bool have_one_layout(const wn_places *a, const wn_places *b) {
    bool is_same = a->class_count == b->class_count && a->level_count == b->level_count;
    for (size_t i = 0; is_same && !wn_places_are_finished(a) && i < a->level_count; i++)
        is_same = a->levels[i].count == b->levels[i].count;
    return is_same;
}

wn_status wn_boxes_tally(const wn_head *head, const wn_places *actual, const wn_places *expected,
                         wn_tally *tally) {
    WN_SCRATCH(scratch);
    if (!have_one_layout(actual, expected))
        return WN_OK;
    model tried = {head, actual}, source = {head, expected};
    WN_TRY(wn_detect(&scratch, head, actual, (wn_box_limits){0}, &tried.found));
    WN_TRY(wn_detect(&scratch, head, expected, (wn_box_limits){0}, &source.found));
    size_t pairs = match_all(&source, &tried, true);
    pairs += match_all(&source, &tried, false);
    tally->agreed += pairs;
    tally->answers += pairs + count_unshared(&source, &tried) + count_unshared(&tried, &source);
    return WN_OK;
}
