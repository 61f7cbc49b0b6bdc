/* wavenn detect: the objects in photos and frames. */
#include "vision/command.h"
#include "vision/results.h"

typedef struct {
    vision_job job;
    const char *coco_path, *annotations_path;
    int64_t *image_ids; /* for each input */
    vision_results results;
} detector;

static wn_status check_ids(const detector *self) {
    for (size_t i = 0; i < self->job.inputs.count; i++) {
        const char *path = self->job.inputs.items[i];
        if (wn_is_video(path))
            return wn_fail(WAVENN_USAGE, "COCO's results are of photos, and %s is a video", path);
        if (self->image_ids[i] == WN_NO_ID && self->annotations_path)
            return wn_fail(WAVENN_INVALID, "%s is not among the images of %s", path,
                           self->annotations_path);
        if (self->image_ids[i] == WN_NO_ID)
            return wn_fail(WAVENN_INVALID,
                           "COCO's results need an id for %s; name it by a number, or pass "
                           "--annotations",
                           path);
    }
    return WN_OK;
}

static wn_status begin(vision_job *job) {
    detector *self = (detector *)job;
    wn_arena *arena = &job->call->arena;
    wn_coco annotations = {0};
    if (!self->coco_path)
        return WN_OK;
    if (self->annotations_path)
        WN_TRY(wn_coco_read(arena, self->annotations_path, &annotations));
    WN_NEW(arena, self->image_ids, job->inputs.count);
    WN_TRY(wn_coco_image_ids(annotations.images, job->inputs, self->image_ids));
    WN_TRY(check_ids(self));
    wn_texts names;
    size_t classes;
    WN_TRY(vision_class_names(arena, &job->model, &names, &classes));
    return vision_results_start(arena, names, classes, annotations.categories, &job->call->reporter,
                                &self->results);
}

static wn_status describe(vision_job *job, const vision_shot *shot,
                          const wavenn_vision_result *seen, json_t *entry) {
    detector *self = (detector *)job;
    json_t *detections = json_array();
    WN_TRY(wn_json_set(entry, "detections", detections));
    for (const wavenn_box *box = seen->boxes; box < seen->boxes + seen->box_count; box++)
        WN_TRY(wn_json_append(detections,
                              json_pack("{si so sf s[ffff]}", "class", box->index, "label",
                                        wn_json_text(box->label), "score", box->score, "box",
                                        box->left, box->top, box->right, box->bottom)));
    if (!self->coco_path)
        return WN_OK;
    return vision_results_add(&job->call->arena, &self->results, self->image_ids[shot->input],
                              seen);
}

static void print(cli_call *call, const json_t *entry) {
    const json_t *detections = json_object_get(entry, "detections");
    for (size_t i = 0; i < json_array_size(detections); i++) {
        vision_finding found = vision_finding_at(detections, i, "score");
        double box[4] = {0};
        json_unpack(json_array_get(detections, i), "{s[FFFF]}", "box", box, box + 1, box + 2,
                    box + 3);
        cli_print(call, "  %6.2f%%  (%4.0f, %4.0f) to (%4.0f, %4.0f)  %4zu  %s\n",
                  100 * found.figure, box[0], box[1], box[2], box[3], found.class, found.label);
    }
    if (!json_array_size(detections))
        cli_print(call, "  nothing found\n");
}

static void draw(wn_picture *picture, const wavenn_vision_result *seen, const json_t *entry) {
    (void)entry;
    wn_draw_boxes(picture, seen->boxes, seen->box_count);
}

static wn_status end(vision_job *job) {
    const detector *self = (detector *)job;
    if (!self->coco_path || job->call->skipped == job->inputs.count)
        return WN_OK;
    return wn_coco_write_results(self->coco_path, self->results.boxes, job->call->force);
}

static wn_status run(cli_call *call) {
    static const vision_kind kind = {&wn_task_detect, describe, print, draw, begin, end};
    detector self = {{call, &kind}};
    vision_limits limits;
    const wn_flag flags[] = {
        {"draw", WN_FLAG_TEXT, &self.job.outputs[VISION_DRAW].given, "PATH",
         "save the photo or video with its boxes; or a folder"},
        {"coco", WN_FLAG_TEXT, &self.coco_path, "OUT.json", "save the boxes as COCO's results",
         .use = WN_WRITES_FILE},
        {"annotations", WN_FLAG_TEXT, &self.annotations_path, "FILE",
         "COCO's annotations, whose ids those results get", .use = WN_READS_FILE},
        vision_limits_flags(&limits, "the least score of a box (default: the head's)", true),
        {0}};
    WN_TRY(vision_parse(&self.job, flags));
    WN_TRY(vision_limits_check(&limits));
    if (self.annotations_path && !self.coco_path)
        return wn_fail(WAVENN_USAGE, "--annotations goes with --coco; to score a detector, see "
                                     "`wavenn evaluate`");
    self.job.limits = limits.options;
    self.job.photos_only = self.coco_path != NULL;
    return vision_run(&self.job);
}

const cli_command cli_detect = {
    "detect",
    "IMAGE...",
    "Find objects in photos, folders, videos or a camera, as [x1, y1, x2, y2]",
    1,
    SIZE_MAX,
    run};
