/* Photos and frames on their way through one model, or through two side by side. */
#ifndef WN_CLI_VISION_BATCH_H
#define WN_CLI_VISION_BATCH_H

#include "media/video.h"
#include "session.h"
#include "tasks/vision.h"
#include "tools/flags/task.h"

enum { VISION_MOST_MODELS = 2 };

typedef struct {
    wavenn_session *session;
    wn_task task;
    wavenn_vision *vision;
} vision_model;

/* The flags that say which boxes and pixels count. */
typedef struct {
    double min_score, max_overlap; /* NaN unless given */
    int64_t max_boxes;
    wavenn_vision_options options; /* complete after vision_limits_check */
    wn_flag flags[4];
} vision_limits;

/* Returns the entry to put in the command's own table. */
wn_flag vision_limits_flags(vision_limits *limits, const char *score_help, bool of_boxes);
wn_status vision_limits_check(vision_limits *limits);

/* One for each class that the model is known to have, or none. A class with no name has "". */
wn_status vision_class_names(wn_arena *arena, const vision_model *model, wn_texts *out_names,
                             size_t *out_classes);

/* A photo, or a frame of a video. */
typedef struct {
    size_t input; /* its file's number in the caller's list */
    const char *path;
    bool is_frame;
    wn_video_frame frame; /* of a photo, only the image; whose pixels stay only on request */
    wn_tensors outputs[VISION_MOST_MODELS];

    wn_arena pixels;
    wn_vision_input prepared[VISION_MOST_MODELS];
    wn_status failure;
} vision_shot;

/* Set the fields down to `context`, and declare it with WN_SCOPED(vision_batch_release). */
typedef struct {
    vision_model *models;
    size_t model_count;
    bool keeps_pixels;

    /* These get the shots in their order. `see` gets each model's result. `skip` takes the failure
     * of a shot that could not be read, or of `see`. */
    wn_status (*see)(void *context, const vision_shot *shot,
                     const wavenn_vision_result *const *results);
    wn_status (*skip)(void *context, const vision_shot *shot, wn_status failure);
    void *context;

    bool model_failed; /* or its device, so that no other file would do better */
    wn_arena tensors;
    vision_shot shots[WN_VISION_BATCH];
    size_t count, kept_pixels;
} vision_batch;

/* These run the batch when it is full. On the CPU that is at once. */
wn_status vision_batch_add_photo(vision_batch *batch, size_t input, const char *path);

/* Takes over `pixels`, in which the frame was read. */
wn_status vision_batch_add_frame(vision_batch *batch, size_t input, const char *path,
                                 wn_arena *pixels, wn_video_frame frame);

wn_status vision_batch_run(vision_batch *batch);

/* Drops what has not run. The batch can be used again. */
void vision_batch_release(vision_batch *batch);

#endif
