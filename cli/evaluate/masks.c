/* A segmenter's mean intersection over union. */
#include "base/path.h"
#include "evaluate/evaluate.h"
#include "folders.h"
#include "media/image.h"
#include "media/photo_index.h"
#include "tools/evaluation/overlap.h"

typedef struct {
    size_t *places; /* of each photo's mask */
    wn_overlap overlaps[VISION_MOST_MODELS];
} scorecard;

/* Those that lie among the photos have been listed with them. */
static void leave_out_masks(evaluation *job) {
    wn_paths listed = job->photos;
    job->photos.count = 0;
    for (const char **path = listed.items; path < listed.items + listed.count; path++)
        if (!wn_path_ends_in(*path, ".png") || !cli_is_below(*path, job->labels_path))
            job->photos.items[job->photos.count++] = *path;
}

static wn_status find_masks(evaluation *job, size_t *places) {
    wn_photo_index index = {0};
    if (!job->masks.count)
        return wn_fail(WAVENN_INVALID,
                       "%s is no folder of PNG masks, as a segmenter's labels must be",
                       job->labels_path);
    for (size_t i = 0; i < job->masks.count; i++)
        WN_TRY(wn_photo_index_add(&job->call->arena, &index, job->masks.items[i], i));
    leave_out_masks(job);
    WN_TRY(wn_photo_index_find(&index, job->photos, places));
    for (size_t i = 0; i < job->photos.count; i++)
        job->is_labelled[i] = places[i] != WN_NOT_LISTED;
    return WN_OK;
}

static wn_status begin(evaluation *job) {
    wn_arena *arena = &job->call->arena;
    scorecard *card;
    WN_NEW(arena, card, 1);
    WN_NEW(arena, card->places, job->photos.count);
    job->state = card;
    for (size_t i = 0; i < job->model_count; i++)
        WN_TRY(wn_overlap_create(arena, wn_vision_class_count(job->models[i].vision),
                                 job->label_offset ? *job->label_offset : 0, &card->overlaps[i]));
    return find_masks(job, card->places);
}

static wn_status add(evaluation *job, size_t photo, const wavenn_vision_result *const *results) {
    WN_SCRATCH(scratch);
    scorecard *card = job->state;
    const char *path = job->masks.items[card->places[photo]];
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
