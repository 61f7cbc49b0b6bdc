#ifndef WN_BASE_PERMUTE_H
#define WN_BASE_PERMUTE_H

#include "base/tensor.h"

/* Writes the elements of `from` with its axis `perm[i]` as axis i. */
void wn_permute_elements(void *out, const wn_tensor *from, const int64_t *perm);

#endif
