/* PyTorch checkpoints, without Python. */
#ifndef WN_IMPORT_NEMO_TORCH_H
#define WN_IMPORT_NEMO_TORCH_H

#include "base/bytes.h"
#include "base/tensor.h"

/* The most bytes that a checkpoint, or the tensors in it, may unpack to. */
#define WN_LARGEST_CHECKPOINT ((size_t)1 << 30)

/* Reads the state dict that torch.save wrote, as dense tensors in its order. */
wn_status wn_torch_decode(wn_arena *arena, wn_bytes zip, wn_tensors *out_state);

#endif
