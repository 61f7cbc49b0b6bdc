/* Converters give these outputs in any order, so those of one shape are told apart by their
 * numbers. A port has none, and is laid out in the usual order. */
#include "tasks/detect/lists.h"

#include <math.h>

#include "tasks/detect/separate.h"

enum { LEFT, TOP, RIGHT, BOTTOM };

static wn_box from_corners(double left, double top, double right, double bottom) {
    return (wn_box){(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
}

/* Of some places that are spread over all: how many hold a box whose centre is in the image. */
static size_t count_anchors(const wn_fields *corners, size_t places) {
    enum { SAMPLES = 64 };
    size_t count = 0;
    for (size_t i = 0; corners->output->data && i < SAMPLES; i++) {
        size_t place = i * places / SAMPLES;
        wn_box box =
            from_corners(wn_field_at(corners, place, LEFT), wn_field_at(corners, place, TOP),
                         wn_field_at(corners, place, RIGHT), wn_field_at(corners, place, BOTTOM));
        count +=
            box.width > 0 && box.height > 0 && wn_is_probability(box.x) && wn_is_probability(box.y);
    }
    return count;
}

/* The scores are the table that has no four columns. With three classes and the background all have
 * four, and theirs are the rows that add up to 1. */
static size_t find_scores(wn_outputs outputs, size_t places) {
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < outputs.count; i++) {
        const wn_tensor *output = &outputs.items[i];
        if (output->shape.dims[2] != WN_BOX_FIELDS)
            return i;
        wn_fields rows = wn_fields_of(outputs, i, WN_BOX_FIELDS, 1);
        double miss = 0;
        for (size_t place = 0; output->data && place < places; place += 1 + places / 64) {
            double total = 0;
            for (size_t field = 0; field < WN_BOX_FIELDS; field++)
                total += wn_field_at(&rows, place, field);
            miss += fabs(total - 1);
        }
        if (miss < least) {
            least = miss;
            best = i;
        }
    }
    return best;
}

/* ST's: scores with the background first, offsets of the corners, and the anchors' corners. */
static bool lay_out_anchors(wn_outputs outputs, wn_places *places) {
    int64_t count = outputs.items->shape.dims[1];
    for (size_t i = 0; i < outputs.count; i++) {
        const wn_shape *shape = &outputs.items[i].shape;
        if (shape->rank != 3 || shape->dims[0] != 1 || shape->dims[1] != count || count < 1)
            return false;
    }
    size_t scores = find_scores(outputs, (size_t)count);
    int64_t columns = outputs.items[scores].shape.dims[2];
    wn_fields first = wn_fields_of(outputs, scores == 0, WN_BOX_FIELDS, 1);
    wn_fields second = wn_fields_of(outputs, scores == 2 ? 1 : 2, WN_BOX_FIELDS, 1);
    if (columns < 2 || first.output->shape.dims[2] != WN_BOX_FIELDS ||
        second.output->shape.dims[2] != WN_BOX_FIELDS)
        return false;
    bool swap = count_anchors(&first, (size_t)count) > count_anchors(&second, (size_t)count);
    places->levels[0] =
        (wn_level){(size_t)count, .box = swap ? second : first, .anchor = swap ? first : second,
                   .classes = wn_fields_from(wn_fields_of(outputs, scores, (size_t)columns, 1), 1)};
    places->class_count = (size_t)columns - 1;
    return true;
}

bool wn_lay_out_ssd(wn_outputs outputs, wn_places *places) {
    places->level_count = 1;
    return (outputs.count == 3 && lay_out_anchors(outputs, places)) ||
           wn_lay_out_separate(outputs, places);
}

/* A quantised class number is only near its integer. */
static bool has_class_numbers(const wn_level *level) {
    double slack = fmax(level->label.steps.scale, 1e-3);
    for (size_t place = 0; place < level->count; place++) {
        double number = wn_field_at(&level->label, place, 0);
        if (wn_field_at(&level->object, place, 0) > 0 &&
            !(number > -slack && fabs(number - rint(number)) <= slack))
            return false;
    }
    return true;
}

static wn_likeness like_separate(wn_outputs outputs, const wn_places *places,
                                 wn_corner_order order) {
    if (!has_class_numbers(places->levels))
        return WN_UNLIKE;
    return wn_separate_order(outputs, places) == order ? WN_CERTAIN : WN_POSSIBLE;
}

wn_likeness wn_like_ssd(wn_outputs outputs, const wn_places *places) {
    enum { NEARLY_ALL = 60 };
    const wn_level *level = places->levels;
    if (level->label.output)
        return like_separate(outputs, places, WN_Y_FIRST);
    return count_anchors(&level->anchor, level->count) >= NEARLY_ALL ? WN_CERTAIN : WN_POSSIBLE;
}

/* A corner moves by a share of its anchor's size, and stays in the image. */
static double moved_corner(const wn_level *level, size_t place, size_t corner, double offset) {
    const wn_fields *anchor = &level->anchor;
    double size = wn_field_at(anchor, place, corner | 2) - wn_field_at(anchor, place, corner & 1);
    return fmin(fmax(wn_field_at(anchor, place, corner) + offset * size, 0), 1);
}

wn_box wn_decode_ssd(wn_box raw, const wn_places *places, const wn_level *level, size_t place) {
    double width = places->input.width, height = places->input.height;
    if (!level->anchor.output) /* top, left, bottom and right */
        return from_corners(raw.y, raw.x, raw.height, raw.width);
    return from_corners(moved_corner(level, place, LEFT, raw.x) * width,
                        moved_corner(level, place, TOP, raw.y) * height,
                        moved_corner(level, place, RIGHT, raw.width) * width,
                        moved_corner(level, place, BOTTOM, raw.height) * height);
}

/* Ultralytics gives corners, a score and a class. YOLOv7 gives the photo's number in the batch,
 * corners, a class and a score. */
bool wn_lay_out_rows(wn_outputs outputs, wn_places *places) {
    enum { SHORT = WN_BOX_FIELDS + 2, LONG = SHORT + 1 };
    if (wn_lay_out_separate(outputs, places))
        return true;
    bool is_long = outputs.items->shape.rank == 2 && wn_is_table(outputs.items, LONG);
    if (!is_long && !wn_is_table(outputs.items, SHORT))
        return false;
    size_t rows = wn_table_rows(outputs.items);
    wn_fields box = wn_fields_from(wn_fields_of(outputs, 0, is_long ? LONG : SHORT, 1), is_long);
    places->levels[0] =
        (wn_level){rows, .box = box, .object = wn_fields_from(box, WN_BOX_FIELDS + is_long),
                   .label = wn_fields_from(box, WN_BOX_FIELDS + !is_long)};
    places->level_count = 1;
    return true;
}

static bool is_sorted(const wn_level *level) {
    for (size_t place = 1; place < level->count; place++)
        if (!(wn_field_at(&level->object, place, 0) <= wn_field_at(&level->object, place - 1, 0)))
            return false;
    return true;
}

bool wn_is_ranked(const wn_level *level) {
    size_t last = level->count - 1;
    bool is_padded =
        !wn_field_at(&level->box, last, RIGHT) && !wn_field_at(&level->box, last, BOTTOM);
    return is_sorted(level) &&
           (is_padded || wn_field_at(&level->object, 0, 0) > wn_field_at(&level->object, last, 0));
}

/* A raw table of one or two classes has six columns too, but its scores are in no order. */
wn_likeness wn_like_rows(wn_outputs outputs, const wn_places *places) {
    const wn_level *level = places->levels;
    if (wn_places_are_separate(places))
        return like_separate(outputs, places, WN_X_FIRST);
    if (!has_class_numbers(level))
        return WN_UNLIKE;
    bool is_list =
        outputs.items->shape.rank == 2 || (is_sorted(level) && level->count <= WN_LONGEST_LIST);
    return outputs.count == 1 && is_list ? WN_CERTAIN : WN_POSSIBLE;
}

wn_box wn_decode_rows(wn_box raw, const wn_places *places, const wn_level *level, size_t place) {
    (void)places, (void)level, (void)place;
    return from_corners(raw.x, raw.y, raw.width, raw.height);
}
