/* Converters give these outputs in any order. A port has no numbers to go by, and may be laid out
 * otherwise than the outputs of a run. */
#include "tasks/detect/separate.h"

#include <math.h>
#include <string.h>

enum { NONE = -1 };

/* Indices of outputs. */
typedef struct {
    int boxes, lists[2], count;
    size_t list_count, others;
    bool is_named;
} roles;

static bool is_called(const wn_tensor *output, const char *word) {
    return strcasestr(output->name, word) != NULL;
}

static int find_named(wn_outputs outputs, const char *name) {
    for (size_t i = 0; i < outputs.count; i++) {
        const char *own = outputs.items[i].name;
        if (strcspn(own, ":") == strlen(name) && strncmp(own, name, strlen(name)) == 0)
            return (int)i;
    }
    return NONE;
}

/* TensorFlow's Object Detection API gives raw boxes and more beside these. */
static roles by_names(wn_outputs outputs) {
    roles found = {
        find_named(outputs, "detection_boxes"),
        {find_named(outputs, "detection_classes"), find_named(outputs, "detection_scores")},
        find_named(outputs, "num_detections"),
        .list_count = 2};
    found.is_named = found.boxes != NONE && found.lists[0] != NONE && found.lists[1] != NONE;
    return found;
}

/* A fifth column is the score. */
static bool holds_boxes(const wn_tensor *output) {
    return wn_is_table(output, WN_BOX_FIELDS) || wn_is_table(output, WN_BOX_FIELDS + 1);
}

static bool has_one_for_each(const wn_tensor *list, const wn_tensor *boxes) {
    wn_shape column = boxes->shape, row = boxes->shape;
    column.dims[column.rank - 1] = 1;
    row.rank--;
    return wn_shape_equal(&list->shape, &row) || wn_shape_equal(&list->shape, &column);
}

static bool is_one_number(const wn_tensor *output) {
    return wn_shape_is_fixed(&output->shape) && wn_shape_count(&output->shape) == 1;
}

/* A list of four looks like one box, and a list of one like the count. */
static roles by_shapes(wn_outputs outputs) {
    roles found = {NONE, .count = NONE};
    for (int i = 0; i < (int)outputs.count; i++)
        if (holds_boxes(&outputs.items[i]) &&
            (found.boxes == NONE ||
             outputs.items[i].shape.rank > outputs.items[found.boxes].shape.rank))
            found.boxes = i;
    for (int i = 0; found.boxes != NONE && i < (int)outputs.count; i++) {
        const wn_tensor *output = &outputs.items[i];
        bool may_count = found.count == NONE && is_one_number(output);
        if (found.list_count < 2 && has_one_for_each(output, &outputs.items[found.boxes]) &&
            !(may_count && is_called(output, "num")))
            found.lists[found.list_count++] = i;
        else if (may_count)
            found.count = i;
        else
            found.others += i != found.boxes;
    }
    return found;
}

static roles find_roles(wn_outputs outputs) {
    roles named = by_names(outputs);
    return named.is_named ? named : by_shapes(outputs);
}

/* How much speaks for a list's being of classes, and not of scores. */
static int signs_of_classes(const wn_fields *list, size_t rows) {
    bool passes_one = false, has_fraction = false;
    for (size_t i = 0; list->output->data && i < rows; i++) {
        double number = wn_field_at(list, i, 0);
        passes_one |= number > 1.5;
        has_fraction |= fabs(number - rint(number)) > 1e-3;
    }
    return 8 * !wn_fields_are_real(list) - 4 * is_called(list->output, "score") + 2 * passes_one -
           has_fraction;
}

static size_t count_rows(wn_outputs outputs, roles found) {
    size_t rows = wn_table_rows(&outputs.items[found.boxes]);
    if (found.count == NONE || !is_one_number(&outputs.items[found.count]))
        return rows;
    wn_fields count = wn_fields_of(outputs, (size_t)found.count, 1, 1);
    double stated = count.output->data ? rint(wn_field_at(&count, 0, 0)) : 0;
    return stated > 0 ? (size_t)fmin(stated, (double)rows) : 0;
}

bool wn_lay_out_separate(wn_outputs outputs, wn_places *places) {
    roles found = find_roles(outputs);
    if (found.boxes == NONE || !holds_boxes(&outputs.items[found.boxes]))
        return false;
    const wn_tensor *boxes = &outputs.items[found.boxes];
    bool has_scores = !wn_is_table(boxes, WN_BOX_FIELDS);
    if (found.list_count + has_scores != 2)
        return false;
    wn_fields box = wn_fields_of(outputs, (size_t)found.boxes, WN_BOX_FIELDS + has_scores, 1);
    wn_fields lists[2] = {[1] = wn_fields_from(box, WN_BOX_FIELDS)};
    for (size_t i = 0; i < found.list_count; i++) {
        lists[i] = wn_fields_of(outputs, (size_t)found.lists[i], 1, 1);
        if (!has_one_for_each(lists[i].output, boxes))
            return false;
    }
    size_t rows = count_rows(outputs, found);
    int lead =
        has_scores ? 1 : signs_of_classes(&lists[0], rows) - signs_of_classes(&lists[1], rows);
    /* TFLite_Detection_PostProcess gives boxes, classes, scores and their count. TensorFlow 2
     * exports them as scores, boxes, count and classes. */
    bool classes_first = lead ? lead > 0 : found.boxes == 0;
    wn_fields classes = lists[!classes_first];
    places->levels[0] =
        (wn_level){rows, .box = box, .object = lists[classes_first], .label = classes,
                   .first_label = found.is_named && wn_fields_are_real(&classes)};
    places->level_count = 1;
    return true;
}

/* TensorFlow starts with y, gives classes as floats and counts its boxes. PyTorch starts with x,
 * and takes its channels first. */
wn_corner_order wn_separate_order(wn_outputs outputs, const wn_places *places) {
    roles found = find_roles(outputs);
    bool is_counted = found.count != NONE;
    if (found.others || (!is_counted && places->levels->count > WN_LONGEST_LIST))
        return WN_EITHER_FIRST;
    if (wn_fields_are_real(&places->levels->label) &&
        (found.is_named || is_counted || places->channels_last))
        return WN_Y_FIRST;
    return places->channels_last ? WN_EITHER_FIRST : WN_X_FIRST;
}
