#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/hasher.h"

enum {
    LARGEST_DOCUMENT = 256 << 20,
    CANONICAL = JSON_SORT_KEYS | JSON_INDENT(2) | JSON_ENCODE_ANY
};

static void release_value(void *value) {
    json_decref(value);
}

bool wn_texts_hold(wn_texts texts, const char *text) {
    for (size_t i = 0; i < texts.count; i++)
        if (strcmp(texts.items[i], text) == 0)
            return true;
    return false;
}

json_t *wn_json_own(wn_arena *arena, json_t *value) {
    return value && wn_arena_defer(arena, release_value, value) == WN_OK ? value : NULL;
}

wn_status wn_json_set(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 ? WN_OK : wn_no_memory();
}

wn_status wn_json_append(json_t *array, json_t *value) {
    return json_array_append_new(array, value) == 0 ? WN_OK : wn_no_memory();
}

wn_status wn_json_set_failure(json_t *entry, wn_status failure, const wavenn_reporter *reporter) {
    wn_notice(reporter, "error: %s", wavenn_error_message(failure));
    wn_status status = wn_json_set(entry, "error", wn_json_text(wavenn_error_message(failure)));
    wavenn_error_free(failure);
    return status;
}

json_t *wn_json_text(const char *text) {
    errno = 0;
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text || errno == ENOMEM)
        return value;
    WN_SCRATCH(scratch);
    char *ascii = wn_arena_text(&scratch, text);
    for (char *at = ascii; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    return json_string(ascii);
}

json_t *wn_json_texts(wn_texts texts) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < texts.count; i++)
        if (json_array_append_new(array, wn_json_text(texts.items[i])) != 0)
            return NULL;
    return json_incref(array);
}

wn_status wn_json_to_texts(wn_arena *arena, const json_t *array, wn_texts *out_texts) {
    WN_NEW(arena, out_texts->items, out_texts->count = json_array_size(array));
    for (size_t i = 0; i < out_texts->count; i++)
        if (!(out_texts->items[i] = json_string_value(json_array_get(array, i))))
            return wn_fail(WAVENN_INVALID, "item %zu of a list is not text", i);
    return WN_OK;
}

wn_status wn_unpack_failure(const json_error_t *error) {
    WN_NEED(json_error_code(error) != json_error_out_of_memory);
    return wn_fail(WAVENN_INVALID, "a field is missing or of the wrong type: %s", error->text);
}

wn_status wn_name_check(const char *name) {
    errno = 0;
    json_t *text = json_string(name);
    WN_NEED(text || errno != ENOMEM);
    json_decref(text);
    return text ? WN_OK : wn_fail(WAVENN_INVALID, "the name '%s' is not UTF-8", name);
}

json_t *wn_json_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *wn_json_shape(const wn_shape *shape) {
    json_auto_t *array = json_array();
    for (int i = 0; i < shape->rank; i++)
        if (json_array_append_new(array, json_integer(shape->dims[i])) != 0)
            return NULL;
    return json_incref(array);
}

wn_status wn_json_dump(wn_arena *arena, const json_t *value, const char **out_text) {
    size_t size = json_dumpb(value, NULL, 0, CANONICAL);
    WN_NEED(size);
    char *text;
    WN_NEW(arena, text, size + 2);
    WN_NEED(json_dumpb(value, text, size, CANONICAL) == size);
    text[size] = '\n';
    *out_text = text;
    return WN_OK;
}

static int hash_part(const char *text, size_t size, void *hasher) {
    sha256_update(hasher, size, (const uint8_t *)text);
    return 0;
}

wn_status wn_json_hash(const json_t *value, wn_digest *out_digest) {
    wn_hasher hasher;
    sha256_init(&hasher);
    WN_NEED(json_dump_callback(value, hash_part, &hasher, CANONICAL) == 0);
    hash_part("\n", 1, &hasher);
    *out_digest = wn_hasher_finish(&hasher);
    return WN_OK;
}

wn_status wn_json_parse(wn_arena *arena, const char *name, wn_bytes text, size_t flags,
                        json_t **out_value) {
    json_error_t error;
    errno = 0;
    json_t *value = json_loadb((const char *)text.data, text.size, flags, &error);
    if (errno == ENOMEM) { /* Jansson then reports bad syntax, or drops characters. */
        json_decref(value);
        return wn_no_memory();
    }
    if (!value)
        return wn_fail(WAVENN_INVALID, "%s, line %d: %s", name, error.line, error.text);
    WN_NEED(*out_value = wn_json_own(arena, value));
    return WN_OK;
}

wn_status wn_json_read_text(wn_arena *arena, const char *path, wn_bytes *out_text) {
    WN_TRY(wn_file_read(arena, path, LARGEST_DOCUMENT, out_text));
    size_t mark = wn_byte_order_mark((const char *)out_text->data);
    *out_text = (wn_bytes){out_text->data + mark, out_text->size - mark};
    return WN_OK;
}

wn_status wn_json_read(wn_arena *arena, const char *path, json_t **out_value) {
    WN_SCRATCH(scratch);
    wn_bytes text;
    WN_TRY(wn_json_read_text(&scratch, path, &text));
    return wn_json_parse(arena, path, text, JSON_REJECT_DUPLICATES, out_value);
}

wn_status wn_json_write(const char *path, const json_t *value, bool force) {
    WN_SCRATCH(scratch);
    const char *text;
    WN_TRY(wn_json_dump(&scratch, value, &text));
    return wn_file_write(path, text, strlen(text), force);
}
