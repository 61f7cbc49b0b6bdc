/* A detector's boxes, in the pixels of the photo or the frame. */
#include "tasks/reader.h"

#include <math.h>

#include "tasks/detect/boxes.h"
#include "tasks/detect/detector.h"

typedef struct {
    wn_arena *arena;
    const wn_head *head;
    wn_box_limits limits;
    wn_detections found;
    wavenn_box *boxes;
    size_t room; /* for so many of them */
} detector;

static wn_status refuse(const wn_head *head) {
    return wn_fail(WAVENN_INVALID, "the outputs are not those of --head %s", head->name);
}

static wn_status open_detector(wn_arena *arena, const wn_reader_model *model,
                               wn_reading *out_reading) {
    const wn_head *head = wn_head_named(((const wn_detect_options *)model->options)->head);
    if (!head)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the detector's head is not recognised, so its boxes cannot be read; give "
                       "the model one with --head (%s), or take its outputs from `wavenn run`",
                       wn_names(wn_head_name_at).text);
    wn_places places;
    if (!wn_head_places(head, model->outputs, wn_photo_input_size(model->options), &places))
        return refuse(head);
    detector *self;
    const wavenn_vision_options *limits = &model->limits;
    WN_NEW(arena, self, 1);
    *self = (detector){
        arena, head, {limits->min_score, limits->max_overlap, (size_t)limits->max_boxes}};
    *out_reading = (wn_reading){self, places.class_count};
    return wn_labels_find(arena, model->options, model->graph, wn_detect_classes(head, &places),
                          model->reporter, &out_reading->labels);
}

/* Exports of one head give pixels, or shares of the input's sides. No detector finds all its boxes
 * in the first two pixels. */
static bool are_shares(const wn_detections *found) {
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].box.x >= 2 || found->items[i].box.y >= 2)
            return false;
    return true;
}

/* From the input's pixels to the frame's, along one axis. */
typedef struct {
    double unit, origin, scale, side;
} axis;

static double along(axis way, double position) {
    return fmin(fmax((position * way.unit - way.origin) * way.scale, 0), way.side);
}

static wn_status read_boxes(const wn_reading *reading, wn_outputs outputs, wn_placing placing,
                            wavenn_vision_result *result) {
    detector *self = reading->state;
    wn_places places;
    if (!wn_head_places(self->head, outputs, placing.input, &places))
        return refuse(self->head);
    WN_TRY(wn_detect(self->arena, self->head, &places, self->limits, &self->found));
    if (self->room < self->found.room) {
        WN_NEW(self->arena, self->boxes, self->found.room);
        self->room = self->found.room;
    }
    bool shares = are_shares(&self->found);
    double width = result->width, height = result->height;
    axis x = {shares ? placing.input.width : 1, placing.left, width / placing.scaled.width, width};
    axis y = {shares ? placing.input.height : 1, placing.top, height / placing.scaled.height,
              height};
    for (size_t i = 0; i < self->found.count; i++) {
        const wn_detection *found = &self->found.items[i];
        wn_box box = found->box;
        wavenn_box placed = {(int)found->class,
                             wn_label_at(reading->labels, found->class),
                             found->score,
                             along(x, box.x - box.width / 2),
                             along(y, box.y - box.height / 2),
                             along(x, box.x + box.width / 2),
                             along(y, box.y + box.height / 2)};
        if (placed.left < placed.right && placed.top < placed.bottom)
            self->boxes[result->box_count++] = placed;
    }
    result->boxes = self->boxes;
    return WN_OK;
}

const wn_reader wn_box_reader = {&wn_task_detect, wn_detect_fit, open_detector, read_boxes};
