#include "tasks/detect/heads.h"

#include <math.h>
#include <string.h>

#include "tasks/detect/lists.h"

static wn_level grid_of(wn_image_size input, int stride, size_t anchors) {
    size_t columns = (size_t)((input.width + stride - 1) / stride);
    size_t rows = (size_t)((input.height + stride - 1) / stride);
    return (wn_level){anchors * columns * rows, columns, rows, stride};
}

/* Finds the usual grids, each half as fine as the one before, that have `count` places in all. */
static bool find_pyramid(wn_places *places, size_t anchors, size_t count) {
    static const struct {
        int finest, coarsest;
    } pyramids[] = {{8, 32}, {8, 64}, {4, 32}, {16, 32}};
    for (size_t i = 0; i < WN_COUNT(pyramids); i++) {
        size_t total = 0;
        places->level_count = 0;
        for (int stride = pyramids[i].finest; stride <= pyramids[i].coarsest; stride *= 2) {
            wn_level level = grid_of(places->input, stride, anchors);
            places->levels[places->level_count++] = level;
            total += level.count;
        }
        if (total == count)
            return true;
    }
    return false;
}

static bool find_grids(wn_places *places, size_t usual_anchors, size_t count) {
    return find_pyramid(places, usual_anchors, count) || find_pyramid(places, 1, count);
}

/* The YOLOs give one table: a box, an object's score or none, and the classes. Converters may turn
 * it over, which shows if the grids are known. If not, there are more places than classes. */
static bool lay_out_table(wn_outputs outputs, int usual_axis, size_t anchors, bool has_object,
                          wn_places *places) {
    const wn_tensor *table = outputs.items;
    const int64_t *dims = table->shape.dims;
    if (table->shape.rank != 3 || dims[0] != 1 || dims[1] < 1 || dims[2] < 1)
        return false;
    int axis = usual_axis;
    if (!find_grids(places, anchors, (size_t)dims[axis])) {
        if (find_grids(places, anchors, (size_t)dims[3 - axis])) {
            axis = 3 - axis;
        } else {
            axis = dims[3 - axis] > dims[axis] ? 3 - axis : axis;
            places->levels[0] = (wn_level){(size_t)dims[axis]};
            places->level_count = 1;
        }
    }
    size_t fields = (size_t)dims[3 - axis], first_class = WN_BOX_FIELDS + has_object;
    wn_fields box =
        wn_fields_of(outputs, 0, axis == 1 ? fields : 1, axis == 1 ? 1 : (size_t)dims[2]);
    for (wn_level *level = places->levels; level < places->levels + places->level_count; level++) {
        level->box = box;
        level->object = has_object ? wn_fields_from(box, WN_BOX_FIELDS) : (wn_fields){0};
        level->classes = wn_fields_from(box, first_class);
        box.first += level->count * box.place_step;
    }
    places->class_count = fields - first_class;
    return fields > first_class;
}

static bool lay_out_yolov8(wn_outputs outputs, wn_places *places) {
    return lay_out_table(outputs, 2, 1, false, places);
}

static bool lay_out_yolox(wn_outputs outputs, wn_places *places) {
    return lay_out_table(outputs, 1, 1, true, places) && places->levels->columns;
}

enum { YOLOV5_ANCHORS = 3 };

/* YOLOv6, and YOLOX with its decoding, give the same table with one anchor. */
static bool lay_out_yolov5(wn_outputs outputs, wn_places *places) {
    return lay_out_table(outputs, 1, YOLOV5_ANCHORS, true, places);
}

/* One grid, whose channels are the object, the box and the classes. */
static bool lay_out_fastestdet(wn_outputs outputs, wn_places *places) {
    const wn_shape *shape = &outputs.items->shape;
    if (shape->rank != 4 || shape->dims[0] != 1 || shape->dims[1] <= 1 + WN_BOX_FIELDS)
        return false;
    size_t rows = (size_t)shape->dims[2], columns = (size_t)shape->dims[3];
    wn_fields object = wn_fields_of(outputs, 0, 1, rows * columns);
    places->levels[0] = (wn_level){rows * columns,
                                   columns,
                                   rows,
                                   places->input.width / (double)columns,
                                   wn_fields_from(object, 1),
                                   object,
                                   wn_fields_from(object, 1 + WN_BOX_FIELDS)};
    places->level_count = 1;
    places->class_count = (size_t)shape->dims[1] - 1 - WN_BOX_FIELDS;
    return true;
}

static bool take_output(wn_outputs outputs, int index, size_t count, size_t fields,
                        wn_fields *out_fields) {
    *out_fields = wn_fields_of(outputs, (size_t)index, fields, 1);
    return wn_shape_equal(&outputs.items[index].shape,
                          &WN_SHAPE(1, (int64_t)count, (int64_t)fields));
}

/* An output for each of three grids: of the class, then the object, the box and the landmarks. */
static bool lay_out_yunet(wn_outputs outputs, wn_places *places) {
    enum { GRIDS = 3, FINEST = 8 };
    places->level_count = GRIDS;
    places->class_count = 1;
    bool fits = outputs.count >= 3 * GRIDS;
    for (int i = 0; fits && i < GRIDS; i++) {
        wn_level *level = &places->levels[i];
        *level = grid_of(places->input, FINEST << i, 1);
        fits = take_output(outputs, i, level->count, 1, &level->classes) &&
               take_output(outputs, GRIDS + i, level->count, 1, &level->object) &&
               take_output(outputs, 2 * GRIDS + i, level->count, WN_BOX_FIELDS, &level->box);
    }
    return fits;
}

enum { X, Y, WIDTH, HEIGHT };

/* Whether a number of the places is a position from left to right. Half a grid further on, that is
 * greater nearly everywhere, and a size or an offset only by chance. */
static bool is_position(const wn_level *level, const wn_fields *fields, size_t field) {
    size_t half = level->columns / 2, pairs = 0, rising = 0;
    for (size_t place = 0; place < level->columns * level->rows; place++) {
        if (place % level->columns >= half)
            continue;
        pairs++;
        rising += wn_field_at(fields, place + half, field) > wn_field_at(fields, place, field);
    }
    return pairs && 10 * rising >= 9 * pairs;
}

/* Whether the last classes are rather a pose's last point: x, y and perhaps a score. */
static bool ends_in_a_point(const wn_places *places) {
    enum { FEWEST_CELLS = 32 }; /* so that chance makes no position */
    const wn_level *level = places->levels;
    size_t count = places->class_count;
    return level->columns * level->rows >= FEWEST_CELLS &&
           ((count > 2 && is_position(level, &level->classes, count - 2)) ||
            (count > 3 && is_position(level, &level->classes, count - 3)));
}

/* Of a head that gives centres and sizes. Others have the same shapes and give corners. */
static wn_likeness like_centres(const wn_places *places, bool is_usual) {
    const wn_level *level = places->levels;
    if (!is_position(level, &level->box, X))
        return WN_POSSIBLE;
    if (is_position(level, &level->box, WIDTH))
        return WN_UNLIKE;
    return is_usual && !ends_in_a_point(places) ? WN_CERTAIN : WN_POSSIBLE;
}

/* Turned over, nothing tells its first class from another head's score of the object. */
static wn_likeness like_yolov8(wn_outputs outputs, const wn_places *places) {
    return like_centres(places, outputs.count == 1 && places->levels->box.place_step == 1);
}

static wn_likeness like_yolov5(wn_outputs outputs, const wn_places *places) {
    (void)outputs;
    const wn_level *level = places->levels;
    return like_centres(places, level->count == YOLOV5_ANCHORS * level->columns * level->rows);
}

static wn_likeness like_yolox(wn_outputs outputs, const wn_places *places) {
    if (is_position(places->levels, &places->levels->box, X))
        return WN_UNLIKE;
    bool is_usual = outputs.count == 1 && places->levels->box.field_step == 1;
    return is_usual && !wn_is_ranked(places->levels) ? WN_CERTAIN : WN_POSSIBLE;
}

/* Its classes come from a softmax. */
static wn_likeness like_fastestdet(wn_outputs outputs, const wn_places *places) {
    enum { STRIDE = 16 };
    const wn_level *level = places->levels;
    for (size_t place = 0; place < level->count; place++) {
        double total = 0;
        for (size_t class = 0; class < places->class_count; class ++)
            total += wn_field_at(&level->classes, place, class);
        if (fabs(total - 1) > 0.01 + level->classes.steps.scale * (double)places->class_count / 2)
            return WN_POSSIBLE;
    }
    return outputs.count == 1 && level->stride == STRIDE ? WN_CERTAIN : WN_POSSIBLE;
}

static wn_likeness like_yunet(wn_outputs outputs, const wn_places *places) {
    (void)outputs;
    return is_position(places->levels, &places->levels->box, X) ? WN_UNLIKE : WN_CERTAIN;
}

/* A small grid of one or two classes, with no score over 0, looks like a sorted list. */
static wn_likeness like_rows(wn_outputs outputs, const wn_places *places) {
    wn_places grid = {places->input};
    wn_likeness likeness = wn_like_rows(outputs, places);
    bool is_grid = lay_out_yolox(outputs, &grid) && is_position(grid.levels, &grid.levels->box, X);
    return is_grid && !wn_is_ranked(grid.levels) ? WN_MIN(likeness, WN_POSSIBLE) : likeness;
}

/* An offset from the cell's corner and the logarithm of a size, both in cells. */
static wn_box decode_cells(wn_box raw, const wn_places *places, const wn_level *level,
                           size_t place) {
    (void)places;
    size_t row = place / level->columns, column = place % level->columns;
    return (wn_box){((double)column + raw.x) * level->stride, ((double)row + raw.y) * level->stride,
                    exp(raw.width) * level->stride, exp(raw.height) * level->stride};
}

static wn_box decode_fastestdet(wn_box raw, const wn_places *places, const wn_level *level,
                                size_t place) {
    size_t row = place / level->columns, column = place % level->columns;
    double width = places->input.width, height = places->input.height;
    return (wn_box){((double)column + tanh(raw.x)) * width / (double)level->columns,
                    ((double)row + tanh(raw.y)) * height / (double)level->rows,
                    width / (1 + exp(-raw.width)), height / (1 + exp(-raw.height))};
}

#define UNIT (1.0 / 255)

// clang-format off
static const wn_head heads[] = {
    {"yolov8", lay_out_yolov8, like_yolov8, NULL, 0, 1, 0.25, 0.45, {0, UNIT, .letterbox = true}},
    {"yolov5", lay_out_yolov5, like_yolov5, NULL, 1, 1, 0.25, 0.45, {0, UNIT, .letterbox = true}},
    {"yolox", lay_out_yolox, like_yolox, decode_cells, 1, 1, 0.3, 0.45,
     {.scale = 1, .bgr = true, .letterbox = true}},
    {"ssd", wn_lay_out_ssd, wn_like_ssd, wn_decode_ssd, 1, 1, 0.5, 0.45,
     {.mean = 127.5, .scale = 1 / 127.5}, .has_background = true},
    {"rows", wn_lay_out_rows, like_rows, wn_decode_rows, 1, 1, 0.25, 0.45,
     {0, UNIT, .letterbox = true}},
    {"fastestdet", lay_out_fastestdet, like_fastestdet, decode_fastestdet, 0.6, 0.4, 0.65, 0.45,
     {0, UNIT, .bgr = true}},
    {"yunet", lay_out_yunet, like_yunet, decode_cells, 0.5, 0.5, 0.6, 0.3,
     {.scale = 1, .bgr = true, .letterbox = true}}};
// clang-format on

const char *wn_head_name_at(size_t index) {
    return index < WN_COUNT(heads) ? heads[index].name : NULL;
}

const wn_head *wn_head_named(const char *name) {
    for (size_t i = 0; name && i < WN_COUNT(heads); i++)
        if (strcmp(name, heads[i].name) == 0)
            return &heads[i];
    return NULL;
}

bool wn_head_places(const wn_head *head, wn_outputs outputs, wn_image_size input,
                    wn_places *out_places) {
    *out_places = (wn_places){input};
    if (!outputs.count || !head->lay_out(outputs, out_places))
        return false;
    for (size_t i = 0; i < out_places->level_count; i++) {
        const wn_level *level = &out_places->levels[i];
        if ((!level->count && !level->label.output) || !wn_fields_are_real(&level->box) ||
            !wn_fields_are_real(&level->object) || !wn_fields_are_real(&level->classes) ||
            !wn_fields_are_real(&level->anchor))
            return false;
    }
    return true;
}

static bool are_probabilities(const wn_fields *fields, size_t places, size_t count) {
    for (size_t place = 0; fields->output && place < places; place++)
        for (size_t field = 0; field < count; field++)
            if (!wn_is_stepped_probability(wn_field_at(fields, place, field), fields->steps.scale))
                return false;
    return true;
}

wn_likeness wn_head_likeness(const wn_head *head, wn_outputs outputs, const wn_canvas *input) {
    wn_places places;
    if (!wn_head_places(head, outputs, input->size, &places))
        return WN_UNLIKE;
    places.channels_last = input->channels_last;
    for (const wn_level *level = places.levels; level < places.levels + places.level_count; level++)
        if (!are_probabilities(&level->object, level->count, 1) ||
            !are_probabilities(&level->classes, level->count, places.class_count))
            return WN_UNLIKE;
    return head->likeness(outputs, &places);
}

const wn_head *wn_head_recognise(wn_outputs outputs, const wn_canvas *input) {
    for (size_t i = 0; i < WN_COUNT(heads); i++)
        if (wn_head_likeness(&heads[i], outputs, input) == WN_CERTAIN)
            return &heads[i];
    return NULL;
}
