#include "media/coco.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "media/photo_index.h"

enum { MOST_DIGITS = 18 };

static int by_id(const void *left, const void *right) {
    const wn_coco_entry *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

const wn_coco_entry *wn_coco_find(wn_coco_entries entries, int64_t id) {
    if (!entries.count)
        return NULL;
    return bsearch(&(wn_coco_entry){id}, entries.items, entries.count, sizeof *entries.items,
                   by_id);
}

/* Programs write 7, 7.0 and "7". */
static wn_status read_id(const json_t *object, const char *key, int64_t *out_id) {
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    size_t digits = text ? strspn(text, "0123456789") : 0;
    double real = json_real_value(value);
    if (json_is_integer(value))
        *out_id = json_integer_value(value);
    else if (json_is_real(value) && real == floor(real) && fabs(real) < 1e15)
        *out_id = (int64_t)real;
    else if (digits && digits <= MOST_DIGITS && !text[digits])
        *out_id = strtoll(text, NULL, 10);
    else
        return wn_fail(WAVENN_INVALID, "its \"%s\" is %s", key,
                       value ? "not a whole number" : "missing");
    return WN_OK;
}

static wn_status read_entries(wn_arena *arena, const json_t *document, const char *key,
                              const char *name_key, wn_coco_entries *out_entries) {
    const json_t *list = json_object_get(document, key);
    wn_coco_entries entries = {.count = json_array_size(list)};
    if (!entries.count)
        return wn_fail(WAVENN_INVALID, "it has no \"%s\", as COCO's annotations do", key);
    WN_NEW(arena, entries.items, entries.count);
    for (size_t i = 0; i < entries.count; i++) {
        const json_t *entry = json_array_get(list, i);
        const char *name = json_string_value(json_object_get(entry, name_key));
        WN_TRY(wn_context(read_id(entry, "id", &entries.items[i].id), "%s[%zu]", key, i));
        WN_NEED(entries.items[i].name = wn_arena_text(arena, name ? name : ""));
    }
    qsort(entries.items, entries.count, sizeof *entries.items, by_id);
    out_entries->items = entries.items;
    out_entries->count = 1;
    for (size_t i = 1; i < entries.count; i++) {
        const wn_coco_entry *last = &entries.items[out_entries->count - 1],
                            *next = &entries.items[i];
        if (next->id != last->id)
            entries.items[out_entries->count++] = *next;
        else if (strcmp(next->name, last->name) != 0)
            return wn_fail(WAVENN_INVALID, "the %s '%s' and '%s' have the same id, %lld", key,
                           last->name, next->name, (long long)next->id);
    }
    return WN_OK;
}

static wn_status read_box(json_t *entry, bool is_result, wn_coco_box *box) {
    WN_TRY(read_id(entry, "image_id", &box->image));
    WN_TRY(read_id(entry, "category_id", &box->category));
    if (json_unpack(entry, "{s[FFFF!]}", "bbox", &box->x, &box->y, &box->width, &box->height) != 0)
        return wn_fail(WAVENN_INVALID, "its \"bbox\" is not four numbers: x, y, width and height");
    box->area = box->width * box->height;
    if (is_result)
        return json_unpack(entry, "{sF}", "score", &box->score) == 0
                   ? WN_OK
                   : wn_fail(WAVENN_INVALID, "its \"score\" is missing, or not a number");
    const json_t *area = json_object_get(entry, "area"), *id = json_object_get(entry, "id");
    const json_t *crowd = json_object_get(entry, "iscrowd");
    if (json_is_string(crowd) || json_is_string(area))
        return wn_fail(WAVENN_INVALID, "its \"iscrowd\" or \"area\" is text, and not a number");
    box->area = json_is_number(area) ? json_number_value(area) : box->area;
    box->is_crowd = json_is_true(crowd) || json_number_value(crowd) != 0;
    box->has_id_0 = json_is_number(id) && json_number_value(id) == 0;
    return WN_OK;
}

static wn_status read_boxes(wn_arena *arena, const json_t *list, bool are_results,
                            wn_coco_boxes *boxes) {
    *boxes = (wn_coco_boxes){0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        wn_coco_box box = {0};
        WN_TRY(wn_context(read_box(json_array_get(list, i), are_results, &box), "%s[%zu]",
                          are_results ? "results" : "annotations", i));
        WN_APPEND(arena, boxes->items, boxes->count, box);
    }
    return WN_OK;
}

static wn_status read_annotations(wn_arena *arena, const json_t *document, wn_coco *coco) {
    WN_TRY(read_entries(arena, document, "images", "file_name", &coco->images));
    WN_TRY(read_entries(arena, document, "categories", "name", &coco->categories));
    return read_boxes(arena, json_object_get(document, "annotations"), false, &coco->objects);
}

wn_status wn_coco_read(wn_arena *arena, const char *path, wn_coco *out_annotations) {
    WN_SCRATCH(scratch);
    json_t *document;
    WN_TRY(wn_json_read(&scratch, path, &document));
    return wn_context(read_annotations(arena, document, out_annotations), "%s", path);
}

wn_status wn_coco_read_results(wn_arena *arena, const char *path, const wn_coco *annotations,
                               wn_coco_boxes *out_results) {
    WN_SCRATCH(scratch);
    json_t *document;
    WN_TRY(wn_json_read(&scratch, path, &document));
    if (!json_is_array(document))
        return wn_fail(WAVENN_INVALID,
                       "%s is not a list of COCO results, as `wavenn detect --coco` writes", path);
    WN_TRY(wn_context(read_boxes(arena, document, true, out_results), "%s", path));
    for (size_t i = 0; i < out_results->count; i++)
        if (!wn_coco_find(annotations->images, out_results->items[i].image))
            return wn_fail(WAVENN_INVALID,
                           "%s has results for image %lld, which the annotations lack", path,
                           (long long)out_results->items[i].image);
    return WN_OK;
}

/* One result at a time, as a set may have a million. Nine digits keep all of a float. */
static bool print_results(FILE *file, wn_coco_boxes results) {
    fputc('[', file);
    for (size_t i = 0; i < results.count; i++) {
        const wn_coco_box *box = &results.items[i];
        json_auto_t *entry = json_pack("{sI sI s[ffff] sf}", "image_id", (json_int_t)box->image,
                                       "category_id", (json_int_t)box->category, "bbox", box->x,
                                       box->y, box->width, box->height, "score", box->score);
        fputs(i ? ",\n" : "\n", file);
        if (!entry || json_dumpf(entry, file, JSON_REAL_PRECISION(9)) != 0)
            return false;
    }
    return fputs("\n]\n", file) >= 0 && !ferror(file);
}

wn_status wn_coco_write_results(const char *path, wn_coco_boxes results, bool force) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    WN_NEED(file);
    bool is_whole = print_results(file, results);
    is_whole &= fclose(file) == 0;
    wn_status status = is_whole ? wn_file_write(path, text, size, force) : wn_no_memory();
    free(text);
    return status;
}

static int64_t id_in_name(const char *path) {
    const char *name = wn_path_name(path), *end = wn_path_ending(path);
    const char *bar = memrchr(name, '_', (size_t)(end - name)), *number = bar ? bar + 1 : name;
    size_t digits = strspn(number, "0123456789");
    bool is_number = digits && digits <= MOST_DIGITS && number + digits == end;
    return is_number ? strtoll(number, NULL, 10) : WN_NO_ID;
}

static int64_t id_by_number(wn_coco_entries images, const char *path) {
    int64_t id = id_in_name(path);
    return images.count && !wn_coco_find(images, id) ? WN_NO_ID : id;
}

wn_status wn_coco_image_ids(wn_coco_entries images, wn_paths photos, int64_t *out_ids) {
    WN_SCRATCH(scratch);
    wn_photo_index files = {0};
    wn_coco_entry *found;
    size_t *places;
    WN_NEW(&scratch, found, photos.count);
    WN_NEW(&scratch, places, photos.count);
    for (size_t i = 0; i < images.count; i++)
        if (*images.items[i].name)
            WN_TRY(wn_photo_index_add(&scratch, &files, images.items[i].name, i));
    WN_TRY(wn_photo_index_find(&files, photos, places));
    for (size_t i = 0; i < photos.count; i++) {
        out_ids[i] = places[i] < images.count ? images.items[places[i]].id
                     : files.count            ? WN_NO_ID
                                              : id_by_number(images, photos.items[i]);
        found[i] = (wn_coco_entry){out_ids[i], photos.items[i]};
    }
    qsort(found, photos.count, sizeof *found, by_id);
    for (size_t i = 1; i < photos.count; i++)
        if (found[i].id != WN_NO_ID && found[i].id == found[i - 1].id)
            return wn_fail(WAVENN_INVALID, "%s and %s would both be image %lld", found[i - 1].name,
                           found[i].name, (long long)found[i].id);
    return WN_OK;
}
