#include "vision/batch.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "media/image.h"

enum { MOST_KEPT_PIXELS = 1 << 24, MOST_BOXES = 100000, USUAL_BOXES = 300 };

wn_flag vision_limits_flags(vision_limits *limits, const char *score_help, bool of_boxes) {
    *limits = (vision_limits){NAN, NAN, USUAL_BOXES};
    const wn_flag flags[] = {
        {"min-score", WN_FLAG_NUMBER, &limits->min_score, "P", score_help},
        {"max-overlap", WN_FLAG_NUMBER, &limits->max_overlap, "IOU",
         "past this, a class's better box suppresses (default: the head's)"},
        {"max-boxes", WN_FLAG_INTEGER, &limits->max_boxes, "N", "keep the best N (default 300)"}};
    memcpy(limits->flags, flags, of_boxes ? sizeof flags : sizeof *flags);
    return (wn_flag){"", WN_FLAG_GROUP, limits->flags};
}

/* To the library, 0 is the usual limit. */
static double as_option(double limit) {
    return isnan(limit) ? 0 : fmax(limit, FLT_MIN);
}

wn_status vision_limits_check(vision_limits *limits) {
    if (limits->min_score < 0 || limits->min_score > 1)
        return wn_fail(WAVENN_USAGE, "--min-score must be from 0 to 1");
    if (limits->max_overlap < 0 || limits->max_overlap > 1)
        return wn_fail(WAVENN_USAGE, "--max-overlap must be from 0 to 1");
    if (limits->max_boxes < 1 || limits->max_boxes > MOST_BOXES)
        return wn_fail(WAVENN_USAGE, "--max-boxes must be from 1 to %d", MOST_BOXES);
    limits->options = (wavenn_vision_options){
        sizeof limits->options, .min_score = as_option(limits->min_score),
        .max_overlap = as_option(limits->max_overlap), .max_boxes = (int)limits->max_boxes};
    return WN_OK;
}

wn_status vision_class_names(wn_arena *arena, const vision_model *model, wn_texts *out_names,
                             size_t *out_classes) {
    const char *const *labels = wavenn_vision_labels(model->vision, &out_names->count);
    WN_NEW(arena, out_names->items, out_names->count);
    for (size_t i = 0; i < out_names->count; i++)
        out_names->items[i] = labels[i] ? labels[i] : "";
    *out_classes = WN_MAX(out_names->count, wn_vision_class_count(model->vision));
    return WN_OK;
}

static wn_status prepare(vision_batch *batch, vision_shot *shot) {
    const wn_image *image = &shot->frame.image;
    wavenn_frame frame = {sizeof frame,       WAVENN_RGB,    image->size.width,
                          image->size.height, image->origin, image->row_step};
    for (size_t i = 0; i < batch->model_count; i++) {
        wavenn_vision *vision = batch->models[i].vision;
        WN_TRY(shot->is_frame
                   ? wn_vision_prepare_frame(vision, &batch->tensors, &frame, &shot->prepared[i])
                   : wn_vision_prepare_photo(vision, &batch->tensors, image, &shot->prepared[i]));
    }
    return WN_OK;
}

/* Only an NPU gains by a batch, as a remote board is then launched once. */
static wn_status admit(vision_batch *batch, vision_shot *shot) {
    if (!shot->failure)
        shot->failure = wn_context(prepare(batch, shot), "%s", shot->path);
    if (batch->keeps_pixels)
        batch->kept_pixels += (size_t)shot->frame.image.size.width * shot->frame.image.size.height;
    else
        wn_arena_release(&shot->pixels);
    bool is_full = ++batch->count == WN_VISION_BATCH || batch->kept_pixels > MOST_KEPT_PIXELS ||
                   !wn_session_on_npu(batch->models->session);
    return is_full ? vision_batch_run(batch) : WN_OK;
}

wn_status vision_batch_add_photo(vision_batch *batch, size_t input, const char *path) {
    vision_shot *shot = &batch->shots[batch->count];
    *shot = (vision_shot){input, path};
    shot->failure = wn_image_read(&shot->pixels, path, &shot->frame.image);
    return admit(batch, shot);
}

wn_status vision_batch_add_frame(vision_batch *batch, size_t input, const char *path,
                                 wn_arena *pixels, wn_video_frame frame) {
    vision_shot *shot = &batch->shots[batch->count];
    *shot = (vision_shot){input, path, true, frame, .pixels = *pixels};
    *pixels = (wn_arena){0};
    return admit(batch, shot);
}

static wn_status run_model(vision_batch *batch, size_t model) {
    wn_vision_input inputs[WN_VISION_BATCH];
    wn_tensors outputs[WN_VISION_BATCH];
    vision_shot *good[WN_VISION_BATCH];
    size_t count = 0;
    for (vision_shot *shot = batch->shots; shot < batch->shots + batch->count; shot++)
        if (!shot->failure) {
            inputs[count] = shot->prepared[model];
            good[count++] = shot;
        }
    if (count)
        WN_TRY(wn_vision_run_batch(batch->models[model].vision, &batch->tensors, inputs, count,
                                   outputs));
    for (size_t i = 0; i < count; i++)
        good[i]->outputs[model] = outputs[i];
    return WN_OK;
}

static wn_status show(vision_batch *batch, vision_shot *shot) {
    const wavenn_vision_result *results[VISION_MOST_MODELS] = {0};
    wn_status failure = shot->failure;
    shot->failure = WN_OK;
    for (size_t i = 0; !failure && i < batch->model_count; i++)
        failure = wn_context(wn_vision_decode(batch->models[i].vision, shot->outputs[i],
                                              shot->frame.image.size, &results[i]),
                             "%s", shot->path);
    if (!failure)
        failure = batch->see(batch->context, shot, results);
    return !failure || wn_is_mishap(failure) ? failure : batch->skip(batch->context, shot, failure);
}

wn_status vision_batch_run(vision_batch *batch) {
    wn_status status = WN_OK;
    for (size_t i = 0; !status && i < batch->model_count; i++)
        status = run_model(batch, i);
    batch->model_failed |= status != WN_OK;
    for (size_t i = 0; !status && i < batch->count; i++)
        status = show(batch, &batch->shots[i]);
    vision_batch_release(batch);
    return status;
}

void vision_batch_release(vision_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        wavenn_error_free(batch->shots[i].failure);
        wn_arena_release(&batch->shots[i].pixels);
    }
    wn_arena_release(&batch->tensors);
    batch->count = batch->kept_pixels = 0;
}
