/* A segmenter's mean intersection over union. */
#include <sys/stat.h>

#include "evaluate/evaluate.h"
#include "media/image.h"
#include "media/photo_index.h"
#include "tools/evaluation/overlap.h"

typedef struct {
    const char **masks; /* for each photo */
    wn_overlap overlaps[VISION_MOST_MODELS];
} scorecard;

static bool is_same_file(const char *left, const char *right) {
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Masks that lie among the photos have been listed with them, and are taken out. */
static wn_status find_masks(evaluation *job, const char **masks) {
    wn_photo_index index = {0};
    wn_paths listed = job->photos;
    if (!job->masks.count)
        return wn_fail(WAVENN_INVALID,
                       "%s is no folder of PNG masks, as a segmenter's labels must be",
                       job->labels_path);
    for (size_t i = 0; i < job->masks.count; i++)
        WN_TRY(wn_photo_index_add(&job->call->arena, &index, job->masks.items[i], i));
    job->photos.count = 0;
    for (size_t i = 0; i < listed.count; i++) {
        size_t place;
        WN_TRY(wn_photo_index_find(&index, listed.items[i], &place));
        const char *mask = place < job->masks.count ? job->masks.items[place] : NULL;
        if (mask && is_same_file(mask, listed.items[i]))
            continue;
        masks[job->photos.count] = mask;
        job->is_labelled[job->photos.count] = mask != NULL;
        job->photos.items[job->photos.count++] = listed.items[i];
    }
    return WN_OK;
}

static wn_status begin(evaluation *job) {
    wn_arena *arena = &job->call->arena;
    scorecard *card;
    WN_NEW(arena, card, 1);
    WN_NEW(arena, card->masks, job->photos.count);
    job->state = card;
    for (size_t i = 0; i < job->model_count; i++)
        WN_TRY(wn_overlap_create(arena, wn_vision_class_count(job->models[i].vision),
                                 job->label_offset ? *job->label_offset : 0, &card->overlaps[i]));
    return find_masks(job, card->masks);
}

static wn_status add(evaluation *job, size_t photo, const wavenn_vision_result *const *results) {
    WN_SCRATCH(scratch);
    scorecard *card = job->state;
    const char *path = card->masks[photo];
    int width = (*results)->width, height = (*results)->height;
    wn_number_image truth;
    WN_TRY(wn_number_image_read(&scratch, path, &truth));
    if (truth.size.width != width || truth.size.height != height)
        return wn_fail(WAVENN_INVALID, "%s is %dx%d, but its photo, upright, is %dx%d", path,
                       truth.size.width, truth.size.height, width, height);
    for (size_t i = 0; i < job->model_count; i++)
        WN_TRY(wn_context(wn_overlap_add(&card->overlaps[i], truth.numbers, results[i]->mask,
                                         (size_t)width * (size_t)height),
                          "%s", path));
    return WN_OK;
}

static wn_status finish(evaluation *job, size_t model, json_t *figures, json_t *classes) {
    wn_overlap *overlap = &((scorecard *)job->state)->overlaps[model];
    wn_overlap_figures found = wn_overlap_finish(overlap);
    wn_texts names;
    WN_TRY(evaluate_class_names(job, model, &names, &(size_t){0}));
    WN_TRY(wn_json_set(figures, "mean_iou", wn_json_number(found.mean_iou)));
    WN_TRY(wn_json_set(figures, "pixel_accuracy", wn_json_number(found.pixel_accuracy)));
    for (size_t i = 0; i < overlap->count; i++)
        WN_TRY(evaluate_add_class(job, classes, (int64_t)i, i < names.count ? names.items[i] : NULL,
                                  wn_class_iou(overlap->pixels[i])));
    return WN_OK;
}

const evaluate_scorer evaluate_masks = {
    &wn_task_segment,
    begin,
    add,
    finish,
    {{"mean_iou", "mean IoU"}, {"pixel_accuracy", "pixels right"}}};
