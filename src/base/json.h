/* Jansson values tied to arenas and files. */
#ifndef WN_BASE_JSON_H
#define WN_BASE_JSON_H

#include <jansson.h>

#include "base/bytes.h"
#include "base/hash.h"

typedef struct {
    const char **items;
    size_t count;
} wn_texts;

bool wn_texts_hold(wn_texts texts, const char *text);

/* Hands a new reference to the arena and returns it. NULL in, or no memory, gives NULL. */
json_t *wn_json_own(wn_arena *arena, json_t *value);

/* Put a new reference into a container. A NULL value counts as running out of memory. */
wn_status wn_json_set(json_t *object, const char *key, json_t *value);
wn_status wn_json_append(json_t *array, json_t *value);

/* For an input of a batch that goes on: reports `failure`, which it takes, and makes it the "error"
 * of that input's `entry`. */
wn_status wn_json_set_failure(json_t *entry, wn_status failure, const wavenn_reporter *reporter);

/* New references. NULL text and non-finite numbers become null; bytes that are not UTF-8, '?'. */
json_t *wn_json_text(const char *text);
json_t *wn_json_texts(wn_texts texts);
json_t *wn_json_number(double number);
json_t *wn_json_shape(const wn_shape *shape);

/* The texts point into the array. Anything but an array has none. */
wn_status wn_json_to_texts(wn_arena *arena, const json_t *array, wn_texts *out_texts);

/* The failure of json_unpack_ex on a document. */
wn_status wn_unpack_failure(const json_error_t *error);

/* Names end up in JSON, so this refuses one that is not UTF-8. */
wn_status wn_name_check(const char *name);

/* The canonical form: sorted keys, indented by two, with a final newline. */
wn_status wn_json_dump(wn_arena *arena, const json_t *value, const char **out_text);

/* Of that text. */
wn_status wn_json_hash(const json_t *value, wn_digest *out_digest);

/* `flags` are Jansson's, and `name` is for the message. */
wn_status wn_json_parse(wn_arena *arena, const char *name, wn_bytes text, size_t flags,
                        json_t **out_value);

wn_status wn_json_read_text(wn_arena *arena, const char *path, wn_bytes *out_text);
wn_status wn_json_read(wn_arena *arena, const char *path, json_t **out_value);
wn_status wn_json_write(const char *path, const json_t *value, bool force);

#endif
