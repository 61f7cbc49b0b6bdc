/* JSON documents that carry the SHA-256 of their own canonical form, in the field "seal". A seal
 * shows damage and mixed-up files. It is no signature: anyone can compute one. */
#ifndef WN_PACKAGE_SEAL_H
#define WN_PACKAGE_SEAL_H

#include "base/hash.h"
#include "base/json.h"

typedef struct {
    const char *name;
    int version; /* the newest */
} wn_format;

/* Adds "format", "version" and "seal". */
wn_status wn_seal(json_t *document, wn_format format);

/* Reads a document of this format and of no newer version, and checks its seal. */
wn_status wn_sealed_read(wn_arena *arena, const char *path, wn_format format,
                         json_t **out_document);

/* Refuses a file whose hash is not the one that was sealed. */
wn_status wn_check_digest(const char *path, wn_digest found, const char *sealed);

/* A text field, or "" where there is none. */
const char *wn_field(const json_t *document, const char *key);

/* A numeric field, or 0. */
double wn_number(const json_t *document, const char *key);

/* Moves the fields of a new object, which is NULL if memory ran out, into `document`. */
wn_status wn_fields_add(json_t *document, json_t *fields);

/* WAVENN_CHECKSUM, as a refusal before anything has run. */
#define wn_seal_broken(...)                                                                        \
    wn_label(wn_fail(WAVENN_CHECKSUM, __VA_ARGS__), WN_CLASSIFICATION, "preflight-rejected")

#endif
