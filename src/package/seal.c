#include "package/seal.h"

#include <string.h>

#include "base/hasher.h"

const char *wn_field(const json_t *document, const char *key) {
    const char *text = json_string_value(json_object_get(document, key));
    return text ? text : "";
}

double wn_number(const json_t *document, const char *key) {
    return json_number_value(json_object_get(document, key));
}

wn_status wn_fields_add(json_t *document, json_t *fields) {
    return json_object_update_new(document, fields) == 0 ? WN_OK : wn_no_memory();
}

static wn_status digest_without_seal(json_t *document, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    json_t *bare;
    WN_NEED(bare = wn_json_own(&scratch, json_copy(document)));
    /* It skips what it cannot copy. */
    WN_NEED(json_object_size(bare) == json_object_size(document));
    json_object_del(bare, "seal");
    return wn_json_hash(bare, out_digest);
}

wn_status wn_seal(json_t *document, wn_format format) {
    WN_TRY(wn_json_set(document, "format", json_string(format.name)));
    WN_TRY(wn_json_set(document, "version", json_integer(format.version)));
    wn_digest digest;
    WN_TRY(digest_without_seal(document, &digest));
    return wn_json_set(document, "seal", json_string(digest.hex));
}

/* A file that is still as wavenn wrote it is the canonical form already, but for the seal's line.
 */
static bool is_sealed_as_written(wn_bytes text, const char *seal) {
    static const char key[] = "\n  \"seal\": ";
    const uint8_t *end = text.data + text.size;
    const uint8_t *line = memmem(text.data, text.size, key, strlen(key));
    const uint8_t *next = line ? memchr(line + 1, '\n', (size_t)(end - line - 1)) : NULL;
    if (!next || (size_t)(next - line) != strlen(key) + strlen(seal) + strlen("\"\","))
        return false;
    wn_hasher hasher;
    sha256_init(&hasher);
    sha256_update(&hasher, (size_t)(line - text.data), text.data);
    sha256_update(&hasher, (size_t)(end - next), next);
    return strcmp(wn_hasher_finish(&hasher).hex, seal) == 0;
}

wn_status wn_sealed_read(wn_arena *arena, const char *path, wn_format format,
                         json_t **out_document) {
    WN_SCRATCH(scratch);
    wn_bytes text;
    json_t *document;
    WN_TRY(wn_json_read_text(&scratch, path, &text));
    WN_TRY(wn_json_parse(arena, path, text, JSON_REJECT_DUPLICATES, &document));
    if (strcmp(wn_field(document, "format"), format.name) != 0)
        return wn_fail(WAVENN_INVALID, "%s is not of the format %s", path, format.name);
    json_int_t version = json_integer_value(json_object_get(document, "version"));
    if (version < 1 || version > format.version)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "%s has format version %" JSON_INTEGER_FORMAT
                       ", and this wavenn reads those up to %d; update wavenn",
                       path, version, format.version);
    *out_document = document;
    if (is_sealed_as_written(text, wn_field(document, "seal")))
        return WN_OK;
    wn_digest digest;
    WN_TRY(digest_without_seal(document, &digest));
    if (strcmp(wn_field(document, "seal"), digest.hex) != 0)
        return wn_seal_broken("%s was changed after it was sealed: its checksum differs", path);
    return WN_OK;
}

wn_status wn_check_digest(const char *path, wn_digest found, const char *sealed) {
    if (strcmp(found.hex, sealed) == 0)
        return WN_OK;
    return wn_seal_broken("%s is damaged or replaced: its checksum is not the sealed one", path);
}
