#include "tools/evaluation/precision.h"

#include <math.h>
#include <stdlib.h>

enum { OVERLAPS = 10, AT_75 = 5, RECALLS = 101, MOST_RESULTS = 100 };

typedef struct {
    double least, most;
} areas;

typedef struct {
    const wn_coco_box **items;
    size_t count;
} boxes;

/* A result. Each mask has a bit for each overlap. */
typedef struct {
    const wn_coco_box *box;
    unsigned hits, ignored;
} verdict;

/* By category and image, the best first, and else as they were given. */
static int by_place(const void *left, const void *right) {
    const wn_coco_box *a = *(const wn_coco_box *const *)left,
                      *b = *(const wn_coco_box *const *)right;
    if (a->category != b->category)
        return a->category < b->category ? -1 : 1;
    if (a->image != b->image)
        return a->image < b->image ? -1 : 1;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a > b) - (a < b);
}

static int by_score(const void *left, const void *right) {
    const verdict *a = left, *b = right;
    if (a->box->score != b->box->score)
        return a->box->score > b->box->score ? -1 : 1;
    return by_place(&a->box, &b->box);
}

static wn_status sort_known(wn_arena *arena, const wn_coco *truth, wn_coco_boxes all,
                            boxes *known) {
    WN_NEW(arena, known->items, all.count);
    for (size_t i = 0; i < all.count; i++)
        if (wn_coco_find(truth->images, all.items[i].image) &&
            wn_coco_find(truth->categories, all.items[i].category))
            known->items[known->count++] = &all.items[i];
    qsort(known->items, known->count, sizeof(wn_coco_box *), by_place);
    return WN_OK;
}

/* Takes from the front of `rest` the boxes of one category, or of one image, and those before. */
static boxes take(boxes *rest, bool by_image, int64_t id) {
    boxes taken = {rest->items};
    for (; rest->count; rest->items++, rest->count--) {
        int64_t own = by_image ? (*rest->items)->image : (*rest->items)->category;
        if (own > id)
            break;
        taken.items += own < id;
        taken.count += own == id;
    }
    return taken;
}

/* A crowd covers whatever lies inside it. */
static double overlap(const wn_coco_box *result, const wn_coco_box *object) {
    double width =
        fmin(result->x + result->width, object->x + object->width) - fmax(result->x, object->x);
    double height =
        fmin(result->y + result->height, object->y + object->height) - fmax(result->y, object->y);
    if (width <= 0 || height <= 0)
        return 0;
    double shared = width * height, own = result->width * result->height;
    return shared / (object->is_crowd ? own : own + object->width * object->height - shared);
}

static bool is_ignored(const wn_coco_box *box, areas range) {
    return box->is_crowd || box->area < range.least || box->area > range.most;
}

/* The free object that a result overlaps most. One that is ignored serves only if no other does. */
static size_t best_object(boxes objects, const double *overlaps, const unsigned *taken, areas range,
                          int level) {
    size_t best = SIZE_MAX;
    double most = level * ((0.95 - 0.5) / (OVERLAPS - 1)) + 0.5;
    for (int ignored = 0; ignored < 2 && best == SIZE_MAX; ignored++)
        for (size_t i = 0; i < objects.count; i++)
            if (overlaps[i] >= most && is_ignored(objects.items[i], range) == ignored &&
                (objects.items[i]->is_crowd || !(taken[i] >> level & 1))) {
                most = overlaps[i];
                best = i;
            }
    return best;
}

static wn_status judge_image(boxes objects, boxes results, areas range, verdict *verdicts) {
    WN_SCRATCH(scratch);
    double *overlaps = NULL;
    unsigned *taken = NULL;
    if (objects.count) {
        WN_NEW(&scratch, overlaps, objects.count);
        WN_NEW(&scratch, taken, objects.count);
    }
    for (size_t i = 0; i < results.count; i++) {
        verdict *own = &verdicts[i];
        *own = (verdict){results.items[i]};
        for (size_t j = 0; j < objects.count; j++)
            overlaps[j] = overlap(own->box, objects.items[j]);
        for (int level = 0; level < OVERLAPS; level++) {
            size_t best = best_object(objects, overlaps, taken, range, level);
            const wn_coco_box *object = best < objects.count ? objects.items[best] : NULL;
            bool is_hit = object && !object->has_id_0;
            if (object)
                taken[best] |= 1U << level;
            own->hits |= (unsigned)is_hit << level;
            if ((object && is_ignored(object, range)) || (!is_hit && is_ignored(own->box, range)))
                own->ignored |= 1U << level;
        }
    }
    return WN_OK;
}

/* The mean, over the recalls, of the best precision that is reached at each or past it. */
static double area_under_curve(const verdict *verdicts, size_t count, size_t wanted, int level) {
    double best[RECALLS] = {0}, hits = 0, tries = 0, sum = 0;
    for (size_t i = 0, reached = 0; i < count; i++) {
        if (verdicts[i].ignored >> level & 1)
            continue;
        tries++;
        hits += verdicts[i].hits >> level & 1;
        while (reached + 1 < RECALLS && (double)(reached + 1) * 0.01 <= hits / (double)wanted)
            reached++;
        best[reached] = fmax(best[reached], hits / tries);
    }
    double highest = 0;
    for (int recall = RECALLS - 1; recall >= 0; recall--)
        sum += highest = fmax(highest, best[recall]);
    return sum / RECALLS;
}

/* Of one category. It gives the first three figures. */
static wn_status score_range(boxes objects, boxes results, areas range, wn_precision *out_figures) {
    WN_SCRATCH(scratch);
    size_t wanted = 0, count = 0;
    for (size_t i = 0; i < objects.count; i++)
        wanted += !is_ignored(objects.items[i], range);
    *out_figures = (wn_precision){NAN, NAN, NAN};
    if (!wanted)
        return WN_OK;
    verdict *verdicts;
    WN_NEW(&scratch, verdicts, results.count);
    while (results.count) {
        int64_t image = (*results.items)->image;
        boxes own = take(&results, true, image);
        own.count = WN_MIN(own.count, (size_t)MOST_RESULTS);
        WN_TRY(judge_image(take(&objects, true, image), own, range, verdicts + count));
        count += own.count;
    }
    qsort(verdicts, count, sizeof *verdicts, by_score);
    double each[OVERLAPS], sum = 0;
    for (int level = 0; level < OVERLAPS; level++)
        sum += each[level] = area_under_curve(verdicts, count, wanted, level);
    *out_figures = (wn_precision){sum / OVERLAPS, each[0], each[AT_75]};
    return WN_OK;
}

static wn_status score_category(boxes objects, boxes results, wn_precision *figures) {
    static const double bounds[] = {0, 32 * 32, 96 * 96, 1e10};
    double *sized[] = {&figures->small, &figures->medium, &figures->large};
    WN_TRY(score_range(objects, results, (areas){bounds[0], bounds[3]}, figures));
    for (size_t i = 0; i < WN_COUNT(sized); i++) {
        wn_precision part;
        WN_TRY(score_range(objects, results, (areas){bounds[i], bounds[i + 1]}, &part));
        *sized[i] = part.all;
    }
    return WN_OK;
}

static double mean_of(const wn_precision *each, size_t count, size_t offset) {
    double sum = 0, known = 0;
    for (size_t i = 0; i < count; i++) {
        double figure = *(const double *)((const char *)&each[i] + offset);
        sum += isnan(figure) ? 0 : figure;
        known += !isnan(figure);
    }
    return known > 0 ? sum / known : NAN;
}

wn_status wn_average_precision(const wn_coco *truth, wn_coco_boxes results, wn_precision *out_each,
                               wn_precision *out_mean) {
    WN_SCRATCH(scratch);
    boxes objects = {0}, found = {0};
    size_t count = truth->categories.count;
    WN_TRY(sort_known(&scratch, truth, truth->objects, &objects));
    WN_TRY(sort_known(&scratch, truth, results, &found));
    for (size_t i = 0; i < count; i++) {
        int64_t id = truth->categories.items[i].id;
        WN_TRY(score_category(take(&objects, false, id), take(&found, false, id), &out_each[i]));
    }
#define MEAN(figure) mean_of(out_each, count, offsetof(wn_precision, figure))
    *out_mean =
        (wn_precision){MEAN(all), MEAN(at_50), MEAN(at_75), MEAN(small), MEAN(medium), MEAN(large)};
#undef MEAN
    return WN_OK;
}
