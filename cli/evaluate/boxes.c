/* A detector's mean average precision. */
#include <math.h>

#include "evaluate/evaluate.h"
#include "tools/evaluation/precision.h"
#include "vision/results.h"

typedef struct {
    wn_coco truth;
    int64_t *image_ids; /* for each photo */
    bool *is_scored;    /* for each of the annotations' images; NULL if all are */
    vision_results results[VISION_MOST_MODELS];
} scorecard;

static wn_status read_truth(evaluation *job) {
    scorecard *card;
    if (wn_path_is_folder(job->labels_path))
        return wn_fail(WAVENN_INVALID,
                       "%s is a folder, but a detector's labels are COCO's annotations, in one "
                       ".json file",
                       job->labels_path);
    if (job->label_offset)
        return wn_fail(WAVENN_USAGE, "--label-offset is not for a detector, whose classes find "
                                     "their categories by name");
    WN_NEW(&job->call->arena, card, 1);
    job->state = card;
    return wn_coco_read(&job->call->arena, job->labels_path, &card->truth);
}

static wn_status begin(evaluation *job) {
    wn_arena *arena = &job->call->arena;
    WN_TRY(read_truth(job));
    scorecard *card = job->state;
    WN_NEW(arena, card->is_scored, card->truth.images.count);
    WN_NEW(arena, card->image_ids, job->photos.count);
    WN_TRY(wn_coco_image_ids(card->truth.images, job->photos, card->image_ids));
    for (size_t i = 0; i < job->photos.count; i++)
        job->is_labelled[i] = card->image_ids[i] != WN_NO_ID;
    for (size_t i = 0; i < job->model_count; i++) {
        wn_texts names;
        size_t classes;
        WN_TRY(evaluate_class_names(job, i, &names, &classes));
        WN_TRY(vision_results_start(arena, names, classes, card->truth.categories,
                                    evaluate_reporter(job, i), &card->results[i]));
    }
    return WN_OK;
}

static wn_status add(evaluation *job, size_t photo, const wavenn_vision_result *const *results) {
    scorecard *card = job->state;
    int64_t id = card->image_ids[photo];
    card->is_scored[wn_coco_find(card->truth.images, id) - card->truth.images.items] = true;
    for (size_t i = 0; i < job->model_count; i++)
        WN_TRY(vision_results_add(&job->call->arena, &card->results[i], id, results[i]));
    return WN_OK;
}

wn_status evaluate_read_results(evaluation *job, const char *path) {
    WN_TRY(read_truth(job));
    scorecard *card = job->state;
    job->scorer = &evaluate_boxes;
    job->model_count = 1;
    job->seen_count = job->scored_count = card->truth.images.count;
    return wn_coco_read_results(&job->call->arena, path, &card->truth, &card->results->boxes);
}

static wn_status scored_truth(wn_arena *arena, const scorecard *card, wn_coco *out_truth) {
    *out_truth = card->truth;
    if (!card->is_scored)
        return WN_OK;
    wn_coco_entries *images = &out_truth->images;
    *images = (wn_coco_entries){0};
    for (size_t i = 0; i < card->truth.images.count; i++)
        if (card->is_scored[i])
            WN_APPEND(arena, images->items, images->count, card->truth.images.items[i]);
    return WN_OK;
}

static wn_status finish(evaluation *job, size_t model, json_t *figures, json_t *classes) {
    WN_SCRATCH(scratch);
    const scorecard *card = job->state;
    wn_coco truth;
    wn_precision *each, mean;
    WN_TRY(scored_truth(&scratch, card, &truth));
    WN_NEW(&scratch, each, truth.categories.count);
    WN_TRY(wn_average_precision(&truth, card->results[model].boxes, each, &mean));
    if (isnan(mean.all))
        return wn_fail(WAVENN_INVALID, "%s has no object to find in these photos",
                       job->labels_path);
    const double values[] = {mean.all, mean.at_50, mean.at_75, mean.small, mean.medium, mean.large};
    for (size_t i = 0; i < WN_COUNT(values); i++)
        WN_TRY(wn_json_set(figures, evaluate_boxes.figures[i].key, wn_json_number(values[i])));
    for (size_t i = 0; i < truth.categories.count; i++)
        WN_TRY(evaluate_add_class(job, classes, truth.categories.items[i].id,
                                  truth.categories.items[i].name, each[i].all));
    if (model == EVALUATED && job->coco_path)
        return wn_coco_write_results(job->coco_path, card->results->boxes, job->call->force);
    return WN_OK;
}

const evaluate_scorer evaluate_boxes = {&wn_task_detect,
                                        begin,
                                        add,
                                        finish,
                                        {{"map", "mAP"},
                                         {"map_50", "mAP at 0.5"},
                                         {"map_75", "mAP at 0.75"},
                                         {"map_small", "mAP, small"},
                                         {"map_medium", "mAP, medium"},
                                         {"map_large", "mAP, large"}}};
