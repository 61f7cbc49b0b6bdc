/* wavenn segment: the class of each pixel of photos and frames. */
#include <stdlib.h>

#include "media/class_labels.h"
#include "vision/command.h"

enum { MOST_LEGEND_ROWS = 8 };

typedef struct {
    int class;
    size_t pixels;
} area;

static int larger_first(const void *left, const void *right) {
    const area *a = left, *b = right;
    return a->pixels != b->pixels ? (a->pixels < b->pixels ? 1 : -1) : a->class - b->class;
}

static wn_status describe(vision_job *job, const vision_shot *shot,
                          const wavenn_vision_result *seen, json_t *entry) {
    WN_SCRATCH(scratch);
    (void)shot;
    size_t total = (size_t)seen->width * (size_t)seen->height, *pixels, count = 0, label_count;
    area *areas = NULL;
    WN_NEW(&scratch, pixels, WAVENN_UNSEEN + 1);
    for (size_t i = 0; i < total; i++)
        pixels[seen->mask[i]]++;
    for (int class = 0; class < WAVENN_UNSEEN; class ++)
        if (pixels[class])
            WN_APPEND(&scratch, areas, count, ((area){class, pixels[class]}));
    if (areas)
        qsort(areas, count, sizeof *areas, larger_first);
    const char *const *labels = wavenn_vision_labels(job->model.vision, &label_count);
    json_t *classes = json_array();
    WN_TRY(wn_json_set(entry, "classes", classes));
    for (size_t i = 0; i < count; i++) {
        const char *label = (size_t)areas[i].class < label_count ? labels[areas[i].class] : NULL;
        WN_TRY(wn_json_append(classes,
                              json_pack("{si so sI sf}", "class", areas[i].class, "label",
                                        wn_json_text(label), "pixels", (json_int_t)areas[i].pixels,
                                        "share", (double)areas[i].pixels / (double)total)));
    }
    return WN_OK;
}

static void print(cli_call *call, const json_t *entry) {
    vision_print_classes(call, json_object_get(entry, "classes"), "share");
}

/* Class 0, unless it has the name of a thing. */
static bool is_background(vision_finding found) {
    return !found.class && (!*found.label || wn_is_class_name("background", found.label));
}

static void draw(wn_picture *picture, const wavenn_vision_result *seen, const json_t *entry) {
    const json_t *classes = json_object_get(entry, "classes");
    bool has_background = false;
    for (size_t i = 0; i < json_array_size(classes); i++)
        has_background |= is_background(vision_finding_at(classes, i, "share"));
    wn_draw_mask(picture, seen->mask, has_background);
    int row = 0;
    for (size_t i = 0; i < json_array_size(classes) && row < MOST_LEGEND_ROWS; i++) {
        vision_finding found = vision_finding_at(classes, i, "share");
        char share[16];
        snprintf(share, sizeof share, "%.1f%%", 100 * found.figure);
        if (!is_background(found))
            wn_draw_legend(picture, row++, found.class, found.label, share);
    }
}

static wn_status run(cli_call *call) {
    static const vision_kind kind = {&wn_task_segment, describe, print, draw};
    vision_job job = {call, &kind};
    vision_limits limits;
    const wn_flag flags[] = {
        {"draw", WN_FLAG_TEXT, &job.outputs[VISION_DRAW].given, "PATH",
         "save the photo or video in the classes' colours; or a folder"},
        {"masks", WN_FLAG_TEXT, &job.outputs[VISION_MASKS].given, "PATH",
         "save the classes' numbers as a grey PNG; or a folder"},
        vision_limits_flags(&limits, "of a pixel in a mask of one channel (default 0.5)", false),
        {0}};
    WN_TRY(vision_parse(&job, flags));
    WN_TRY(vision_limits_check(&limits));
    job.limits = limits.options;
    return vision_run(&job);
}

const cli_command cli_segment = {
    "segment", "IMAGE...", "Find each pixel's class in photos, folders, videos or a camera",
    1,         SIZE_MAX,   run};
