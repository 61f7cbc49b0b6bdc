#include "base/hash.h"

#include <nettle/base16.h>
#include <stdio.h>
#include <string.h>

#include "base/hasher.h"

void wn_hasher_bytes(wn_hasher *hasher, uint8_t out_bytes[SHA256_DIGEST_SIZE]) {
#ifdef WN_NETTLE_4
    sha256_digest(hasher, out_bytes);
#else
    sha256_digest(hasher, SHA256_DIGEST_SIZE, out_bytes);
#endif
}

wn_digest wn_hasher_finish(wn_hasher *hasher) {
    uint8_t bytes[SHA256_DIGEST_SIZE];
    wn_digest digest = {0};
    wn_hasher_bytes(hasher, bytes);
    base16_encode_update(digest.hex, sizeof bytes, bytes);
    return digest;
}

wn_digest wn_hash(const void *data, size_t size) {
    wn_hasher hasher;
    sha256_init(&hasher);
    sha256_update(&hasher, size, data);
    return wn_hasher_finish(&hasher);
}

wn_status wn_hash_file(const char *path, wn_digest *out_digest) {
    wn_hasher hasher;
    uint8_t block[1 << 15];
    FILE *file = fopen(path, "rbe");
    sha256_init(&hasher);
    while (file && !feof(file) && !ferror(file))
        sha256_update(&hasher, fread(block, 1, sizeof block, file), block);
    *out_digest = wn_hasher_finish(&hasher);
    wn_status status = file && !ferror(file) ? WN_OK : wn_fail_errno("cannot read %s", path);
    if (file)
        fclose(file);
    return status;
}

static void add_text(wn_hasher *hasher, const char *text) {
    sha256_update(hasher, strlen(text) + 1, (const uint8_t *)text);
}

wn_digest wn_hash_tensors(wn_tensors tensors) {
    wn_hasher hasher;
    sha256_init(&hasher);
    for (size_t i = 0; i < tensors.count; i++) {
        const wn_tensor *tensor = &tensors.items[i];
        add_text(&hasher, tensor->name ? tensor->name : "");
        add_text(&hasher, wn_type_name(tensor->type));
        add_text(&hasher, wn_shape_text(&tensor->shape).text);
        sha256_update(&hasher, wn_tensor_bytes(tensor), tensor->data);
    }
    return wn_hasher_finish(&hasher);
}
