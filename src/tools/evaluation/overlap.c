#include "tools/evaluation/overlap.h"

#include <math.h>
#include <wavenn/vision.h>

wn_status wn_overlap_create(wn_arena *arena, size_t classes, int64_t offset,
                            wn_overlap *out_overlap) {
    *out_overlap = (wn_overlap){classes, offset};
    WN_NEW(arena, out_overlap->pixels, WAVENN_UNSEEN);
    return WN_OK;
}

static bool is_white(const wn_overlap *overlap, uint16_t label) {
    return label == UINT16_MAX || (label == UINT8_MAX && overlap->classes <= UINT8_MAX);
}

static wn_status check_labels(const wn_overlap *overlap, const uint16_t *labels, size_t count) {
    int64_t classes = overlap->classes ? (int64_t)overlap->classes : WAVENN_UNSEEN;
    for (size_t i = 0; i < count; i++)
        if (labels[i] + overlap->offset >= classes && !is_white(overlap, labels[i]))
            return wn_fail(WAVENN_INVALID,
                           "class %lld is not among the model's, 0 to %lld; a mask's pixels are "
                           "the classes' numbers, to which --label-offset adds",
                           (long long)(labels[i] + overlap->offset), (long long)classes - 1);
    return WN_OK;
}

wn_status wn_overlap_add(wn_overlap *overlap, const uint16_t *labels, const uint16_t *mask,
                         size_t count) {
    WN_TRY(check_labels(overlap, labels, count));
    for (size_t i = 0; i < count; i++) {
        int64_t label = labels[i] + overlap->offset;
        if (mask[i] == WAVENN_UNSEEN || label < 0)
            continue;
        wn_class_pixels *own = &overlap->pixels[mask[i]];
        overlap->count = WN_MAX(overlap->count, (size_t)mask[i] + 1);
        if (is_white(overlap, labels[i])) {
            own->on_white++;
            continue;
        }
        own->given++;
        own->shared += label == mask[i];
        overlap->pixels[label].labelled++;
        overlap->count = WN_MAX(overlap->count, (size_t)label + 1);
    }
    return WN_OK;
}

static void take_white_for_class_1(wn_overlap *overlap) {
    wn_class_pixels *pixels = overlap->pixels;
    pixels[0].given += pixels[0].on_white;
    pixels[1].given += pixels[1].on_white;
    pixels[1].shared = pixels[1].on_white;
    pixels[1].labelled = pixels[0].on_white + pixels[1].on_white;
    overlap->count = 2;
}

wn_overlap_figures wn_overlap_finish(wn_overlap *overlap) {
    if (WN_MAX(overlap->classes, overlap->count) <= 2 && !overlap->pixels[1].labelled)
        take_white_for_class_1(overlap);
    double sum = 0, classes = 0, right = 0, all = 0;
    for (size_t i = 0; i < overlap->count; i++) {
        double iou = wn_class_iou(overlap->pixels[i]);
        sum += isnan(iou) ? 0 : iou;
        classes += !isnan(iou);
        right += (double)overlap->pixels[i].shared;
        all += (double)overlap->pixels[i].labelled;
    }
    return all > 0 ? (wn_overlap_figures){sum / classes, right / all}
                   : (wn_overlap_figures){NAN, NAN};
}

double wn_class_iou(wn_class_pixels pixels) {
    size_t either = pixels.labelled + pixels.given - pixels.shared;
    return either ? (double)pixels.shared / (double)either : NAN;
}
