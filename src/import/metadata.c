#include "import/metadata.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"

enum { MOST_CLASSES = 1 << 16, LONGEST_NAME = 1024 };

/* The first of a name counts. */
static wn_status attach(wn_graph *graph, wn_tensor tensor) {
    wn_tensor copy;
    if (wn_tensors_find(graph->attachments, tensor.name))
        return WN_OK;
    WN_TRY(wn_tensor_copy(&graph->arena, &tensor, &copy));
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, copy);
    return WN_OK;
}

static wn_status attach_names(wn_graph *graph, wn_texts names) {
    WN_SCRATCH(scratch);
    size_t size = 0;
    for (size_t i = 0; i < names.count; i++) {
        wn_status fault = wn_name_check(names.items[i]);
        if (fault || strnlen(names.items[i], LONGEST_NAME) == LONGEST_NAME ||
            strchr(names.items[i], '\n'))
            return wn_dismiss(fault);
        size += strlen(names.items[i]) + 1;
    }
    char *text;
    WN_NEW(&scratch, text, size + 1);
    for (size_t i = 0, at = 0; i < names.count; i++)
        at += (size_t)sprintf(text + at, "%s\n", names.items[i]);
    return size > names.count
               ? attach(graph, (wn_tensor){"class_names", WAVENN_U8, WN_SHAPE((int64_t)size), text})
               : WN_OK;
}

wn_status wn_attach_class_names(wn_graph *graph, wn_bytes lines) {
    WN_SCRATCH(scratch);
    wn_texts names = {0};
    char *rest;
    WN_NEED(rest = wn_arena_printf(&scratch, "%.*s", (int)lines.size, (const char *)lines.data));
    rest += wn_byte_order_mark(rest);
    while (rest && rest[strspn(rest, " \r\n")] && names.count <= MOST_CLASSES) {
        char *line = strsep(&rest, "\n");
        line[strcspn(line, "\r")] = '\0';
        WN_APPEND(&scratch, names.items, names.count, line);
    }
    return names.count > MOST_CLASSES ? WN_OK : attach_names(graph, names);
}

wn_status wn_attach_pixel_range(wn_graph *graph, const float mean[3], const float scale[3]) {
    wn_tensor means = {"pixel_mean", WAVENN_F32, WN_SHAPE(3), (void *)mean};
    wn_tensor scales = {"pixel_scale", WAVENN_F32, WN_SHAPE(3), (void *)scale};
    if (wn_tensor_first_non_finite(&means) >= 0 || wn_tensor_first_non_finite(&scales) >= 0)
        return WN_OK;
    WN_TRY(attach(graph, means));
    return attach(graph, scales);
}

/* YAML reads a name such as 7 as a number. */
static const char *name_at(wn_arena *arena, const json_t *names, size_t index) {
    char key[24];
    snprintf(key, sizeof key, "%zu", index);
    const json_t *name =
        json_is_array(names) ? json_array_get(names, index) : json_object_get(names, key);
    if (json_is_integer(name))
        return wn_arena_printf(arena, "%lld", (long long)json_integer_value(name));
    return json_is_string(name) ? json_string_value(name) : "";
}

bool wn_is_yolo_note(const char *key) {
    return strcmp(key, "names") == 0 || strcmp(key, "stride") == 0 || strcmp(key, "task") == 0;
}

/* Their tables have a detector's shape, with more after the classes. */
static wn_status attach_variant(wn_graph *graph, const char *task) {
    static const char *const variants[] = {"pose", "segment", "obb"};
    for (size_t i = 0; task && i < WN_COUNT(variants); i++)
        if (strcmp(task, variants[i]) == 0)
            return attach(graph,
                          (wn_tensor){"yolo_variant", WAVENN_U8, WN_SHAPE(1), (uint8_t[]){1}});
    return WN_OK;
}

wn_status wn_attach_yolo_notes(wn_graph *graph, const json_t *fields) {
    WN_SCRATCH(scratch);
    const json_t *given = json_object_get(fields, "names");
    const char *task = json_string_value(json_object_get(fields, "task"));
    wn_texts names = {.count = json_array_size(given) + json_object_size(given)};
    if (!names.count || names.count > MOST_CLASSES)
        return WN_OK;
    WN_NEW(&scratch, names.items, names.count);
    for (size_t i = 0; i < names.count; i++)
        WN_NEED(names.items[i] = name_at(&scratch, given, i));
    WN_TRY(attach_names(graph, names));
    if (!json_object_get(fields, "stride"))
        return WN_OK;
    WN_TRY(attach_variant(graph, task));
    WN_TRY(wn_attach_pixel_range(graph, (float[3]){0}, (float[]){1 / 255.f, 1 / 255.f, 1 / 255.f}));
    return task && strcmp(task, "classify") == 0
               ? WN_OK
               : attach(graph, (wn_tensor){"letterbox", WAVENN_U8, WN_SHAPE(1), (uint8_t[]){1}});
}

wn_status wn_attach_framing_note(wn_graph *graph, const char *key, const char *text) {
    static const char *const keys[] = {"sample_rate", "n_fft", "hop_length", "window_length",
                                       "window_type"};
    wn_shape shape = WN_SHAPE((int64_t)strlen(text) + 1);
    for (size_t i = 0; i < WN_COUNT(keys); i++)
        if (strcmp(key, keys[i]) == 0 && shape.dims[0] <= LONGEST_NAME)
            return attach(graph, (wn_tensor){keys[i], WAVENN_U8, shape, (void *)text});
    return WN_OK;
}

const char *wn_framing_note(const wn_graph *graph, const char *key) {
    const wn_tensor *note = wn_tensors_find(graph->attachments, key);
    bool is_text = note && note->type == WAVENN_U8 && memchr(note->data, 0, wn_tensor_bytes(note));
    return is_text ? note->data : NULL;
}
