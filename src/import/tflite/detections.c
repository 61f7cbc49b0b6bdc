/* The ends of detectors. Their outputs have a fixed length, and zeros after the last box. */
#include <math.h>

#include "import/tflite/job.h"

enum { MOST_DETECTIONS = 1 << 16 };

typedef struct {
    double detections, classes, classes_per_box, per_class, is_per_class, min_score, max_overlap;
    double scales[4]; /* y, x, height and width */
} settings;

static wn_status read_settings(const wn_lite_job *job, settings *self) {
    *self = (settings){.classes_per_box = 1, .per_class = 100};
    const struct {
        const char *key;
        double *value;
        bool is_optional;
    } rows[] = {{"max_detections", &self->detections},
                {"num_classes", &self->classes},
                {"max_classes_per_detection", &self->classes_per_box, true},
                {"detections_per_class", &self->per_class, true},
                {"use_regular_nms", &self->is_per_class, true},
                {"nms_score_threshold", &self->min_score},
                {"nms_iou_threshold", &self->max_overlap},
                {"y_scale", &self->scales[0]},
                {"x_scale", &self->scales[1]},
                {"h_scale", &self->scales[2]},
                {"w_scale", &self->scales[3]}};
    wn_bytes map = job->custom_options;
    WN_TRY(wn_lite_spend(job->store, map.size));
    WN_NEED(map.data = wn_arena_copy(job->store->arena, map.data, map.size));
    for (size_t i = 0; i < WN_COUNT(rows); i++)
        if (!wn_flex_number(map, rows[i].key, rows[i].value) && !rows[i].is_optional)
            return wn_fail(WAVENN_INVALID, "its options are damaged, or lack %s", rows[i].key);
    const double counts[] = {self->detections, self->classes, self->per_class};
    for (size_t i = 0; i < WN_COUNT(counts); i++)
        if (!(counts[i] >= 1 && counts[i] <= MOST_DETECTIONS))
            return wn_fail(WAVENN_INVALID, "its counts of boxes and classes must be from 1 to %d",
                           MOST_DETECTIONS);
    if (self->classes_per_box != 1)
        return wn_fail(WAVENN_UNSUPPORTED, "it gives more than one class for each box");
    return WN_OK;
}

static wn_value *number(wn_lite_job *job, float value) {
    return wn_graph_constant(job->graph, WAVENN_F32, (wn_shape){0}, &value);
}

/* x[..., start:end] */
static wn_value *columns(wn_lite_job *job, wn_value *x, int64_t start, int64_t end) {
    wn_value *starts = WN_LITE_INTS(job, start), *ends = WN_LITE_INTS(job, end);
    return WN_LITE_EMIT(job, Slice, WN_IN(x, starts, ends, WN_LITE_INTS(job, -1)));
}

static wn_value *reshaped(wn_lite_job *job, wn_value *x, wn_shape shape) {
    return WN_LITE_EMIT(job, Reshape,
                        WN_IN(x, wn_graph_ints(job->graph, shape.dims, (size_t)shape.rank)));
}

/* Top, left, bottom and right, from offsets to anchors that are a centre and a size. */
static wn_value *corners_of(wn_lite_job *job, const settings *with) {
    float scales[4];
    for (int i = 0; i < 4; i++)
        scales[i] = (float)with->scales[i];
    wn_value *offsets = columns(job, wn_lite_real(job, 0), 0, 4), *anchors = wn_lite_real(job, 2);
    offsets = WN_LITE_EMIT(
        job, Div, WN_IN(offsets, wn_graph_constant(job->graph, WAVENN_F32, WN_SHAPE(4), scales)));
    wn_value *sizes = columns(job, anchors, 2, 4);
    wn_value *centres = WN_LITE_EMIT(job, Mul, WN_IN(columns(job, offsets, 0, 2), sizes));
    centres = WN_LITE_EMIT(job, Add, WN_IN(centres, columns(job, anchors, 0, 2)));
    wn_value *growth = WN_LITE_EMIT(job, Exp, WN_IN(columns(job, offsets, 2, 4)));
    wn_value *halves = WN_LITE_EMIT(job, Mul, WN_IN(sizes, number(job, 0.5f)));
    halves = WN_LITE_EMIT(job, Mul, WN_IN(growth, halves));
    wn_value *first = WN_LITE_EMIT(job, Sub, WN_IN(centres, halves));
    wn_value *second = WN_LITE_EMIT(job, Add, WN_IN(centres, halves));
    return WN_LITE_EMIT(job, Concat, WN_IN(first, second), WN_INTS("axis", -1));
}

/* The best boxes that suppression leaves, and then stand-ins up to the count. */
typedef struct {
    wn_value *places, *classes, *scores, *is_found; /* lists */
    wn_value *found;                                /* how many, as a list of one */
} choice;

/* `operands` are those of NonMaxSuppression, and `count` is a list of one. */
static choice choose(wn_lite_job *job, wn_operands operands, wn_value *count) {
    wn_value *picked = WN_LITE_EMIT(job, NonMaxSuppression, operands),
             *never = number(job, -INFINITY);
    wn_value *scores = WN_LITE_EMIT(job, GatherND, WN_IN(operands.items[1], picked));
    scores =
        WN_LITE_EMIT(job, Concat, WN_IN(scores, WN_LITE_EMIT(job, Expand, WN_IN(never, count))),
                     WN_INTS("axis", 0));
    wn_value *sizes =
        WN_LITE_EMIT(job, Concat, WN_IN(count, WN_LITE_INTS(job, 3)), WN_INTS("axis", 0));
    wn_value *zeros = WN_LITE_EMIT(job, Expand, WN_IN(WN_LITE_INTS(job, 0), sizes));
    picked = WN_LITE_EMIT(job, Concat, WN_IN(picked, zeros), WN_INTS("axis", 0));
    const wn_node *best = wn_lite_node(job, WN_OP_TopK, WN_IN(scores, count), 2, WN_ATTRS());
    if (!best)
        return (choice){0};
    picked = WN_LITE_EMIT(job, Gather, WN_IN(picked, best->outputs[1]));
    choice made = {.scores = best->outputs[0]};
    made.places = reshaped(job, columns(job, picked, 2, 3), WN_SHAPE(-1));
    made.classes = reshaped(job, columns(job, picked, 1, 2), WN_SHAPE(-1));
    made.is_found = WN_LITE_EMIT(job, Greater, WN_IN(made.scores, never));
    made.found =
        WN_LITE_EMIT(job, ReduceSum, WN_IN(wn_lite_cast_to(job, made.is_found, WAVENN_I32)));
    return made;
}

static void give_shaped(wn_lite_job *job, size_t index, wn_value *value, wn_shape shape) {
    job->outputs[index]->shape = shape;
    wn_lite_give_stored(job, index, reshaped(job, value, shape));
}

static wn_value *or_zero(wn_lite_job *job, wn_value *is_found, wn_value *value) {
    return WN_LITE_EMIT(job, Where, WN_IN(is_found, value, number(job, 0)));
}

/* By default each box takes part once, with its best class, and suppresses those of any class. A
 * first class beyond the stated number is the background. */
wn_status wn_lite_detections(wn_lite_job *job) {
    enum { BOXES, CLASSES, SCORES, COUNT, OUTPUTS };
    settings with;
    WN_TRY(read_settings(job, &with));
    for (size_t i = 0; i < OUTPUTS; i++)
        if (job->output_count != OUTPUTS || job->outputs[i]->type != WAVENN_F32)
            return wn_fail(WAVENN_INVALID, "it needs four outputs of float32");
    int64_t count = (int64_t)with.detections;
    wn_value *boxes = corners_of(job, &with);
    wn_value *scores = columns(job, wn_lite_real(job, 1), -(int64_t)with.classes, INT32_MAX);
    wn_value *rivals = with.is_per_class
                           ? scores
                           : WN_LITE_EMIT(job, ReduceMax, WN_IN(scores, WN_LITE_INTS(job, 2)));
    rivals = WN_LITE_EMIT(job, Transpose, WN_IN(rivals), WN_INTS("perm", 0, 2, 1));
    wn_value *each =
        WN_LITE_INTS(job, with.is_per_class ? WN_MIN((int64_t)with.per_class, count) : count);
    wn_value *overlap = number(job, (float)with.max_overlap);
    wn_value *just_below = number(job, nextafterf((float)with.min_score, -INFINITY));
    choice best =
        choose(job, WN_IN(boxes, rivals, each, overlap, just_below), WN_LITE_INTS(job, count));
    if (!with.is_per_class) {
        scores = WN_LITE_EMIT(job, Gather, WN_IN(scores, best.places), WN_INTS("axis", 1));
        best.classes =
            WN_LITE_EMIT(job, ArgMax, WN_IN(scores), WN_INTS("axis", 2), WN_INTS("keepdims", 0));
    }
    boxes = WN_LITE_EMIT(job, Gather, WN_IN(boxes, best.places), WN_INTS("axis", 1));
    wn_value *column = reshaped(job, best.is_found, WN_SHAPE(-1, 1));
    wn_value *classes = wn_lite_cast_to(job, best.classes, WAVENN_F32);
    give_shaped(job, BOXES, or_zero(job, column, boxes), WN_SHAPE(1, count, 4));
    give_shaped(job, CLASSES, or_zero(job, best.is_found, classes), WN_SHAPE(1, count));
    give_shaped(job, SCORES, or_zero(job, best.is_found, best.scores), WN_SHAPE(1, count));
    give_shaped(job, COUNT, wn_lite_cast_to(job, best.found, WAVENN_F32), WN_SHAPE(1));
    return WN_OK;
}

/* The later form gives the scores too, and may soften them. */
wn_status wn_lite_suppression(wn_lite_job *job) {
    enum { BOXES, SCORES, MOST, OVERLAP, MIN_SCORE, SOFTNESS };
    const wn_lite_tensor *softness = wn_lite_input(job, SOFTNESS);
    size_t outputs = softness ? 3 : 2;
    if (job->output_count != outputs)
        return wn_fail(WAVENN_INVALID, "it has %zu outputs, not %zu", job->output_count, outputs);
    if (softness && (!softness->data || !wn_shape_count(&softness->shape) ||
                     wn_element_load(softness->type, softness->data, 0)))
        return wn_fail(WAVENN_UNSUPPORTED, "its suppression is soft");
    wn_value *boxes =
        WN_LITE_EMIT(job, Unsqueeze, WN_IN(wn_lite_real(job, BOXES), WN_LITE_INTS(job, 0)));
    wn_value *scores =
        WN_LITE_EMIT(job, Unsqueeze, WN_IN(wn_lite_real(job, SCORES), WN_LITE_INTS(job, 0, 1)));
    wn_value *count = reshaped(job, wn_lite_indices(job, MOST), WN_SHAPE(1));
    wn_value *overlap = wn_lite_real(job, OVERLAP), *least = wn_lite_real(job, MIN_SCORE);
    choice best = choose(job, WN_IN(boxes, scores, count, overlap, least), count);
    wn_lite_give_stored(job, 0, wn_lite_cast_to(job, best.places, WAVENN_I32));
    if (softness)
        wn_lite_give_stored(job, 1, or_zero(job, best.is_found, best.scores));
    give_shaped(job, outputs - 1, best.found, (wn_shape){0});
    return WN_OK;
}

wn_status wn_lite_true_places(wn_lite_job *job) {
    wn_value *places = WN_LITE_EMIT(job, NonZero, WN_IN(wn_lite_stored(job, 0)));
    job->outputs[0]->shape = WN_SHAPE(-1, job->inputs[0]->shape.rank);
    wn_lite_give_stored(job, 0, WN_LITE_EMIT(job, Transpose, WN_IN(places), WN_INTS("perm", 1, 0)));
    return WN_OK;
}
