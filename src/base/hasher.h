/* A hash of data that comes in parts: start with sha256_init, and add with sha256_update. Nettle
 * uses the processor's SHA instructions, so hashing a model costs less than loading it. */
#ifndef WN_BASE_HASHER_H
#define WN_BASE_HASHER_H

#include <nettle/sha2.h>

#include "base/hash.h"

typedef struct sha256_ctx wn_hasher;

/* Each ends the hash. */
void wn_hasher_bytes(wn_hasher *hasher, uint8_t out_bytes[SHA256_DIGEST_SIZE]);
wn_digest wn_hasher_finish(wn_hasher *hasher);

#endif
