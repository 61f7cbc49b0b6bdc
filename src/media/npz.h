/* NumPy's .npz files: compressed or not, in either order of axes and of bytes. */
#ifndef WN_MEDIA_NPZ_H
#define WN_MEDIA_NPZ_H

#include "base/bytes.h"
#include "base/tensor.h"

wn_status wn_npz_decode(wn_arena *arena, wn_bytes npz, wn_tensors *out_tensors);
wn_status wn_npz_read(wn_arena *arena, const char *path, wn_tensors *out_tensors);

/* The same tensors always give the same bytes. */
wn_status wn_npz_encode(wn_arena *arena, wn_tensors tensors, wn_bytes *out_npz);
wn_status wn_npz_write(const char *path, wn_tensors tensors, bool force);

#endif
