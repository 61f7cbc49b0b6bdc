/* Mixed precision: which layers have to stay float. */
#ifndef WN_COMPILER_QUANTISE_MIXED_H
#define WN_COMPILER_QUANTISE_MIXED_H

#include "compiler/quantise/bias_correction.h"

/* Keeps the most sensitive layers wide, as few as bring the outputs to `budget` dB. `corrected`
 * comes as that of the scheme with none wide. Both are updated, from `arena`. */
wn_status wn_widen_sensitive(wn_arena *arena, wn_scheme *scheme, const wn_tensors *answers,
                             double budget, const wavenn_reporter *reporter,
                             wn_bias_correction *corrected);

#endif
