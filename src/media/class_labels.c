#include "media/class_labels.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "media/photo_index.h"
#include "media/table.h"
#include "tasks/labels.h"

enum { IMAGENET_CLASSES = 1000 };

static bool is_same_name(const char *name, const char *end, const char *text) {
    for (bool has_letters = false;; name++, text++, has_letters = true) {
        while (name < end && strchr(" -_", *name))
            name++;
        text += strspn(text, " -_");
        if (name == end || tolower((unsigned char)*name) != tolower((unsigned char)*text))
            return has_letters && name == end && !*text;
    }
}

bool wn_is_class_name(const char *name, const char *text) {
    return is_same_name(name, name + strlen(name), text);
}

/* ImageNet's are as in "n01440764 tench, Tinca tinca". All of it fits best, then a whole part. */
static int fit_of_name(const char *name, const char *text) {
    if (wn_is_class_name(name, text))
        return 3;
    const char *rest = wn_without_synset(name);
    if (is_same_name(name, rest, text) || wn_is_class_name(rest, text))
        return 3;
    name = rest;
    for (int fit = 2; *name; fit = 1) {
        const char *end = strchrnul(name, ',');
        if (is_same_name(name, end, text))
            return fit;
        name = end + (*end == ',');
    }
    return 0;
}

/* One of the different texts that the labels have. */
typedef struct {
    const char *text;
    size_t named, twin; /* the class of that name and a second one, or WN_NO_LABEL */
    bool is_number;
    int64_t number;
} label;

typedef struct {
    wn_arena *arena;
    wn_model_classes model;
    label *labels;
    size_t label_count;
    json_t *places; /* of each text in `labels` */
    wn_photo_index files;
    int file_column, class_column; /* by a header; -1 without one */
} reader;

/* Programs write 7, 7.0, 7,0 and 7e+00. */
static bool read_number(const char *text, int64_t *out_number) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || strpbrk(text, "xX") || number != rint(number) || fabs(number) >= INT32_MAX)
        return false;
    *out_number = (int64_t)number;
    return !*end || (*end == ',' && !end[1 + strspn(end + 1, "0")]);
}

static label label_of(wn_texts names, const char *text) {
    label result = {text, WN_NO_LABEL, WN_NO_LABEL};
    result.is_number = read_number(text, &result.number);
    int best = 0;
    for (size_t i = 0; i < names.count; i++) {
        int fit =
            result.is_number ? !strcmp(names.items[i], text) : fit_of_name(names.items[i], text);
        if (fit > best)
            result.named = i, result.twin = WN_NO_LABEL, best = fit;
        else if (fit && fit == best)
            result.twin = i;
    }
    return result;
}

static wn_status add_label(reader *r, const char *text, size_t *out_place) {
    const json_t *known = json_object_get(r->places, text);
    *out_place = known ? (size_t)json_integer_value(known) : r->label_count;
    if (known)
        return WN_OK;
    WN_NEED(!json_object_set_new_nocheck(r->places, text, json_integer((json_int_t)*out_place)));
    WN_APPEND(r->arena, r->labels, r->label_count, label_of(r->model.names, text));
    return WN_OK;
}

/* Just past the ending of the first photo that the text names, or NULL. */
static char *after_photo(char *text) {
    static const char *const endings[] = {".jpg", ".jpeg", ".png"};
    for (char *dot = strchr(text, '.'); dot; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < WN_COUNT(endings); i++) {
            size_t length = strlen(endings[i]);
            if (!strncasecmp(dot, endings[i], length) && strchr(" \t,;|\"'\xc2", dot[length]))
                return dot + length;
        }
    return NULL;
}

/* What follows the file's name parts the fields. Where that is a space, both the name and the class
 * may have spaces of their own. */
static wn_row split(char *line) {
    char *end = after_photo(line);
    char *next = end ? end + strspn(end, "\"' \xc2\xa0") : NULL;
    if (next && *next && strchr("\t,;|", *next))
        return wn_row_split(line, *next);
    if (next && *next && (end = strchr(end, ' '))) {
        *end = '\t';
        return wn_row_split(line, '\t');
    }
    const char *separator = "\t;|, ";
    while (separator[1] && !strchr(line, *separator))
        separator++;
    return wn_row_split(line, *separator);
}

static int column_named(const wn_row *row, const char *const *words) {
    for (; *words; words++)
        for (int i = 0; i < row->count; i++)
            if (wn_is_class_name(*words, row->items[i]))
                return i;
    return -1;
}

static bool read_header(reader *r, const wn_row *row) {
    int file = column_named(row, WN_WORDS("file", "file name", "path", "file path", "image path",
                                          "image", "image name", "photo", "image id", "id"));
    int class = column_named(row, WN_WORDS("class", "label", "class id", "label id", "class index",
                                           "category", "category id", "target", "class name",
                                           "labels", "synset"));
    if (file < 0 || class < 0)
        return false;
    r->file_column = file;
    r->class_column = class;
    return true;
}

/* The first field from `start` on, in that direction, that is not empty; or -1. */
static int filled_field(const wn_row *row, int start, int step) {
    for (int i = start; i >= 0 && i < row->count; i += step)
        if (*row->items[i])
            return i;
    return -1;
}

/* A title or an unknown header becomes a row that no photo asks for. */
static wn_status read_line(void *context, char *line) {
    reader *r = context;
    wn_row row = split(line);
    int file = 0;
    while (file < row.count && !after_photo(row.items[file]))
        file++;
    bool names_photo = file < row.count;
    if (!names_photo && read_header(r, &row))
        return WN_OK;
    if (!names_photo)
        file = r->file_column >= 0 ? r->file_column : filled_field(&row, 0, 1);
    int class = r->class_column >= 0 ? r->class_column : filled_field(&row, file + 1, 1);
    if (class < 0)
        class = filled_field(&row, file - 1, -1);
    const char *name = wn_row_field(&row, file), *text = wn_row_field(&row, class);
    if (!*name || (*name == '#' && name[1] == ' ') || (!*text && !names_photo))
        return WN_OK;
    if (!*text)
        return wn_fail(WAVENN_INVALID, "%.80s has no class; write its number or its name", name);
    size_t place;
    WN_TRY(add_label(r, text, &place));
    return wn_photo_index_add(r->arena, &r->files, name, place);
}

static wn_status read_list(reader *r, const char *path, wn_paths photos, size_t *places) {
    WN_TRY(wn_table_read(r->arena, path, read_line, r));
    return wn_context(wn_photo_index_find(&r->files, photos, places), "%s", path);
}

/* The class's folder among the photo's ancestors, which are compared as what they lead to. */
static size_t place_by_folder(const json_t *folders, const char *photo) {
    char path[PATH_MAX], real[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", *photo == '/' ? "" : "./", photo);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        const json_t *place = realpath(path, real) ? json_object_get(folders, real) : NULL;
        if (place)
            return (size_t)json_integer_value(place);
    }
    return WN_NOT_LISTED;
}

static wn_status read_folders(reader *r, const char *path, wn_paths photos, size_t *places) {
    wn_paths entries = {0};
    json_t *folders;
    WN_NEED(folders = wn_json_own(r->arena, json_object()));
    WN_TRY(wn_folder_list(r->arena, path, &entries.items, &entries.count));
    for (size_t i = 0; i < entries.count; i++) {
        char real[PATH_MAX];
        size_t place;
        if (!wn_path_is_folder(entries.items[i]) || !realpath(entries.items[i], real))
            continue;
        WN_TRY(add_label(r, wn_path_name(entries.items[i]), &place));
        WN_NEED(!json_object_set_new_nocheck(folders, real, json_integer((json_int_t)place)));
    }
    for (size_t i = 0; i < photos.count; i++)
        places[i] = place_by_folder(folders, photos.items[i]);
    return WN_OK;
}

/* With a folder for every class and no other clue, their order numbers them, as it did in training.
 */
static void number_folders(reader *r, const wavenn_reporter *reporter) {
    bool all_numbers = true, any_named = false;
    for (size_t i = 0; i < r->label_count; i++) {
        all_numbers &= r->labels[i].is_number;
        any_named |= r->labels[i].named != WN_NO_LABEL;
    }
    size_t count = r->model.count - (r->model.count == IMAGENET_CLASSES + 1);
    if (all_numbers || any_named || (r->label_count != count && r->label_count != r->model.count))
        return;
    wn_notice(reporter, "the folders are taken for the classes in the order of their names");
    for (size_t i = 0; i < r->label_count; i++) {
        r->labels[i].is_number = true;
        r->labels[i].number = (int64_t)i;
    }
}

/* Numbers are names only if all of them are, as where a model's classes are "1", "10", "2". */
static void settle_numbers(reader *r) {
    bool are_names = !r->model.offset;
    for (size_t i = 0; i < r->label_count; i++)
        are_names &= !r->labels[i].is_number || r->labels[i].named != WN_NO_LABEL;
    for (size_t i = 0; are_names && i < r->label_count; i++)
        r->labels[i].is_number = false;
}

/* Many models of ImageNet put a background before its classes, and most lists do not. */
static int64_t offset_of(const reader *r, const wavenn_reporter *reporter) {
    if (r->model.offset || r->model.count != IMAGENET_CLASSES + 1)
        return r->model.offset ? *r->model.offset : 0;
    int64_t least = INT64_MAX, most = -1;
    for (size_t i = 0; i < r->label_count; i++)
        if (r->labels[i].is_number) {
            least = WN_MIN(least, r->labels[i].number);
            most = WN_MAX(most, r->labels[i].number);
        }
    if (most < 0 || most >= IMAGENET_CLASSES)
        return 0;
    wn_notice(reporter,
              "the model's first class is taken for a background, so 1 is added to each "
              "label%s",
              least ? "; if they count it already, pass --label-offset 0" : "");
    return 1;
}

static wn_status class_of(const reader *r, const label *own, int64_t offset, size_t *out_class) {
    int64_t number = own->number + (own->is_number ? offset : 0);
    *out_class = own->is_number ? (size_t)number : own->named;
    if (own->is_number && (number < 0 || (size_t)number >= r->model.count))
        return wn_fail(WAVENN_INVALID,
                       "class %lld is not among the model's, 0 to %zu; --label-offset adds to "
                       "each label, as -1 does for those that count from 1",
                       (long long)number, r->model.count - 1);
    if (!own->is_number && own->named == WN_NO_LABEL)
        return wn_fail(WAVENN_INVALID, "the model has no class named '%.80s'%s", own->text,
                       r->model.names.count ? "" : "; use numbers, or give it --class-names");
    if (!own->is_number && own->twin != WN_NO_LABEL)
        return wn_fail(WAVENN_INVALID, "classes %zu and %zu are both named '%.80s'; use numbers",
                       own->named, own->twin, own->text);
    return WN_OK;
}

wn_status wn_class_labels_read(const char *path, wn_paths photos, wn_model_classes model,
                               const wavenn_reporter *reporter, size_t *out_classes) {
    WN_SCRATCH(scratch);
    reader r = {&scratch, model, .file_column = -1, .class_column = -1};
    bool is_folder = wn_path_is_folder(path);
    WN_NEED(r.places = wn_json_own(&scratch, json_object()));
    WN_TRY((is_folder ? read_folders : read_list)(&r, path, photos, out_classes));
    settle_numbers(&r);
    if (is_folder)
        number_folders(&r, reporter);
    int64_t offset = offset_of(&r, reporter);
    for (size_t i = 0; i < photos.count; i++)
        if (out_classes[i] < r.label_count)
            WN_TRY(wn_context(class_of(&r, &r.labels[out_classes[i]], offset, &out_classes[i]),
                              "%s, for %s", path, photos.items[i]));
    return WN_OK;
}
