#include "tasks/segment/mask.h"

#include <math.h>
#include <stdlib.h>

/* How far a mask of this size is from the input's proportions. */
static int64_t distortion(int64_t height, int64_t width, wn_image_size input) {
    return llabs(height * input.width - width * input.height);
}

/* A network's strides may round either side by a cell. */
static bool is_slight(int64_t distortion, wn_image_size input) {
    return distortion <= WN_MAX(input.width, input.height);
}

/* Narrower integers may as well be the steps of a quantised score, whose scale is not known. */
static bool numbers_classes(wn_type type) {
    return type == WAVENN_BOOL || (!wn_type_is_float(type) && wn_type_size(type) >= 4);
}

bool wn_mask_lay_out(const wn_tensor *output, wn_image_size input, wn_mask_layout *out_layout) {
    int64_t dims[WAVENN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < output->shape.rank; axis++)
        if (output->shape.dims[axis] != 1)
            dims[rank++] = output->shape.dims[axis];
    if (rank < 2 || rank > 3 || !wn_shape_count(&output->shape))
        return false;
    int64_t at_end = distortion(dims[rank - 2], dims[rank - 1], input);
    if (rank == 2) {
        *out_layout =
            (wn_mask_layout){(size_t)(dims[0] * dims[1]), 1, 1, {(int)dims[1], (int)dims[0]}};
        return is_slight(at_end, input) &&
               (wn_type_is_float(output->type) || numbers_classes(output->type));
    }
    int64_t at_start = distortion(dims[0], dims[1], input);
    bool last = at_start == at_end ? dims[2] < dims[0] : at_start < at_end;
    size_t channels = (size_t)dims[last ? 2 : 0],
           pixels = wn_shape_count(&output->shape) / channels;
    *out_layout = (wn_mask_layout){
        pixels, channels, last ? 1 : pixels, {(int)dims[last ? 1 : 2], (int)dims[last ? 0 : 1]}};
    return is_slight(WN_MIN(at_start, at_end), input);
}

static void add_pixel(wn_tally *tally, wn_answer pixel, int64_t background) {
    if (pixel.actual != background || pixel.expected != background)
        wn_tally_add(tally, pixel);
}

/* Two empty masks agree, unless only ties made them so. */
static void add_mask(wn_tally *tally, wn_tally mask, bool has_ties) {
    bool empty = !mask.answers && !has_ties;
    tally->answers += empty ? 1 : mask.answers;
    tally->agreed += empty ? 1 : mask.agreed;
}

static void count_decisions(const wn_scores *scores, size_t pixels, wn_tally *tally) {
    wn_tally mask = {0};
    bool has_ties = false;
    for (size_t i = 0; i < pixels; i++) {
        wn_answer pixel = wn_decide(scores, i);
        has_ties |= pixel.is_tie;
        add_pixel(&mask, pixel, 0);
    }
    add_mask(tally, mask, has_ties);
}

/* More than any model has. Other numbers are no class. */
enum { MOST_NUMBERED_CLASSES = 1 << 16 };

static int64_t class_at(const wn_tensor *numbers, size_t index) {
    double number = rint(wn_score_at(numbers, index));
    return number >= 0 && number < MOST_NUMBERED_CLASSES ? (int64_t)number : WN_NO_CHOICE;
}

static bool are_numbers(const wn_scores *scores, size_t pixels) {
    for (size_t i = 0; i < pixels; i++)
        if ((double)class_at(scores->expected, i) != wn_score_at(scores->expected, i))
            return false;
    return true;
}

/* Models differ in which class is the background. It is taken to be the source's commonest, which
 * would otherwise hide the loss of all that is small. */
static wn_status count_classes(const wn_scores *scores, wn_mask_layout layout, wn_tally *tally) {
    WN_SCRATCH(scratch);
    wn_answer *pixels;
    size_t *areas;
    WN_NEW(&scratch, pixels, layout.pixels);
    WN_NEW(&scratch, areas, layout.channels > 1 ? layout.channels : (size_t)scores->most + 1);
    int64_t background = 0;
    bool has_ties = false;
    for (size_t i = 0; i < layout.pixels; i++) {
        pixels[i] = layout.channels > 1
                        ? wn_choose(scores, i, layout.channels, layout.channel_step)
                        : (wn_answer){class_at(scores->actual, i), class_at(scores->expected, i)};
        int64_t class = pixels[i].expected;
        if (class != WN_NO_CHOICE && ++areas[class] > areas[background])
            background = class;
        has_ties |= pixels[i].is_tie;
    }
    wn_tally mask = {0};
    for (size_t i = 0; i < layout.pixels; i++)
        add_pixel(&mask, pixels[i], background);
    add_mask(tally, mask, has_ties);
    return WN_OK;
}

/* One channel that is never negative and passes 1, such as a depth or a matte from 0 to 255, has no
 * known threshold, and so no answers. */
wn_status wn_masks_tally(wn_mask_layout layout, const wn_tensor *actual, const wn_tensor *expected,
                         wn_tally *tally) {
    wn_scores scores = wn_scores_of(actual, expected);
    if (layout.channels == 1 && (scores.are_probabilities || scores.least < 0) &&
        !numbers_classes(expected->type))
        count_decisions(&scores, layout.pixels, tally);
    else if (layout.channels > 1 || are_numbers(&scores, layout.pixels))
        return count_classes(&scores, layout, tally);
    return WN_OK;
}
