/* Inputs that are made up, the same on every machine. */
#ifndef WN_SESSION_SEEDED_H
#define WN_SESSION_SEEDED_H

#include "base/tensor.h"

/* Floats are standard normal, from 0 to 1, from 0 to 255, or normal and 16 times as wide. */
enum { WN_SEEDED_STYLES = 4 };

/* One tensor for each port, whose shape is fixed. An input that `bindings` give data gets that.
 * Bytes and 16-bit samples spread widely; other integers, which are often indices, are 0 or 1. */
wn_status wn_seeded_inputs(wn_arena *arena, wn_tensors ports, wn_tensors bindings, int style,
                           uint64_t seed, wn_tensors *out_inputs);

#endif
