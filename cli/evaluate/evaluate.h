/* The parts of `wavenn evaluate`. */
#ifndef WN_CLI_EVALUATE_H
#define WN_CLI_EVALUATE_H

#include "vision/batch.h"

enum { EVALUATED, SOURCE };

typedef struct {
    cli_call *call;
    const char *source_path, *labels_path, *coco_path;
    const int64_t *label_offset; /* NULL unless given */
    bool shows_classes;
    wn_task_flags task;
    wn_execution_flags execution;
    vision_limits limits;

    wn_paths photos;
    wn_paths masks; /* the PNG files in the labels, if those are a folder */
    vision_model models[VISION_MOST_MODELS];
    size_t model_count;
    wavenn_reporter source_reporter;
    bool compares; /* the two have answers of one form */
    wn_tally tally;
    size_t seen_count;

    /* With labels. */
    const struct evaluate_scorer *scorer;
    void *state;       /* the scorer's own */
    bool *is_labelled; /* for each photo */
    size_t scored_count;
} evaluation;

typedef struct {
    const char *key, *title;
} evaluate_figure;

/* How the results of one task are held against labels. */
typedef struct evaluate_scorer {
    const wn_task_kind *task;

    /* Reads the labels, and says which photos have one. */
    wn_status (*begin)(evaluation *job);

    /* Each model's result for such a photo. */
    wn_status (*add)(evaluation *job, size_t photo, const wavenn_vision_result *const *results);

    /* Sets a model's figures, and fills its list of `classes`. */
    wn_status (*finish)(evaluation *job, size_t model, json_t *figures, json_t *classes);

    evaluate_figure figures[7]; /* up to the first with no key; a class has the first too */
} evaluate_scorer;

extern const evaluate_scorer evaluate_classes, evaluate_boxes, evaluate_masks;

/* Opens the model and, if there is one, its source. */
wn_status evaluate_open(evaluation *job);

/* Adds a photo's outputs to the tally, by the task's own measure. */
wn_status evaluate_compare(evaluation *job, const vision_shot *shot);

/* As vision_class_names. A source with no names of its own has the model's. */
wn_status evaluate_class_names(evaluation *job, size_t model, wn_texts *out_names,
                               size_t *out_classes);

/* For what the labels are taken to mean, which is said once unless the models differ. */
const wavenn_reporter *evaluate_reporter(const evaluation *job, size_t model);

/* Makes ready to report on a file of COCO's results, in the place of a model. */
wn_status evaluate_read_results(evaluation *job, const char *path);

/* For the scorers. `label` may be NULL or empty, and a `figure` of NaN adds nothing. */
wn_status evaluate_add_class(const evaluation *job, json_t *classes, int64_t class,
                             const char *label, double figure);

/* Puts the figures into the call's result, and prints them. */
wn_status evaluate_report(evaluation *job);

#endif
