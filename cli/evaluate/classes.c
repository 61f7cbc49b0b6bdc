/* A classifier's top-1 and top-5. */
#include <math.h>

#include "evaluate/evaluate.h"
#include "media/class_labels.h"
#include "tasks/photo.h"

enum { TOP = 5 };

typedef struct {
    size_t photos, first;
} class_count;

typedef struct {
    wn_model_classes classes;
    size_t *labels; /* for each photo */
    class_count *counts;
    size_t first, in_top;
} scorecard;

/* The lines of --class-names keep the WordNet ids that the model's labels have lost. Those that
 * are numbered from 0 have none. */
static wn_model_classes with_synsets(const vision_model *model, wn_model_classes classes) {
    wn_text_lines lines = ((const wn_photo_options *)model->task.options)->class_names;
    if (lines.count == classes.count && *lines.items[0] != '0')
        classes.names = (wn_texts){lines.items, lines.count};
    return classes;
}

static wn_status begin(evaluation *job) {
    wn_arena *arena = &job->call->arena;
    scorecard *cards;
    WN_NEW(arena, cards, job->model_count);
    job->state = cards;
    for (size_t i = 0; i < job->model_count; i++) {
        scorecard *card = &cards[i];
        card->classes.offset = job->label_offset;
        WN_TRY(evaluate_class_names(job, i, &card->classes.names, &card->classes.count));
        WN_NEW(arena, card->labels, job->photos.count);
        WN_NEW(arena, card->counts, card->classes.count);
        WN_TRY(wn_class_labels_read(job->labels_path, job->photos,
                                    with_synsets(&job->models[i], card->classes),
                                    evaluate_reporter(job, i), card->labels));
    }
    for (size_t i = 0; i < job->photos.count; i++)
        job->is_labelled[i] = cards->labels[i] != WN_NO_LABEL;
    return WN_OK;
}

static wn_status add(evaluation *job, size_t photo, const wavenn_vision_result *const *results) {
    for (size_t i = 0; i < job->model_count; i++) {
        scorecard *card = (scorecard *)job->state + i;
        size_t label = card->labels[photo], rank = 0;
        while (rank < WN_MIN(results[i]->class_count, (size_t)TOP) &&
               (size_t)results[i]->classes[rank].index != label)
            rank++;
        card->first += !rank;
        card->in_top += rank < TOP;
        card->counts[label].photos++;
        card->counts[label].first += !rank;
    }
    return WN_OK;
}

static double share(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : NAN;
}

static wn_status finish(evaluation *job, size_t model, json_t *figures, json_t *classes) {
    const scorecard *card = (scorecard *)job->state + model;
    wn_texts names = card->classes.names;
    WN_TRY(wn_json_set(figures, "top_1", wn_json_number(share(card->first, job->scored_count))));
    WN_TRY(wn_json_set(figures, "top_5", wn_json_number(share(card->in_top, job->scored_count))));
    for (size_t i = 0; i < card->classes.count; i++)
        WN_TRY(evaluate_add_class(job, classes, (int64_t)i, i < names.count ? names.items[i] : NULL,
                                  share(card->counts[i].first, card->counts[i].photos)));
    return WN_OK;
}

const evaluate_scorer evaluate_classes = {
    &wn_task_classify, begin, add, finish, {{"top_1", "top-1"}, {"top_5", "top-5"}}};
