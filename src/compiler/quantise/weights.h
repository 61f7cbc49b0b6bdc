/* Rounding a layer's weights by the error of its output, and not of each weight. */
#ifndef WN_COMPILER_QUANTISE_WEIGHTS_H
#define WN_COMPILER_QUANTISE_WEIGHTS_H

#include "compiler/passes/parameters.h"
#include "compiler/quantise/moments.h"

/* Rounds the weights of the moments' convolution, whose input has steps of `input_step`.
 *
 * `shifts`, one for each filter, is what the bias gains. It is changed to make up for the mean
 * error of this layer alone: one that also answered for the layers before it would work against
 * the network's own feedback, and grow with depth. */
wn_status wn_round_weights(wn_arena *arena, const wn_moments *moments, wn_type type,
                           bool per_channel, double input_step, double *shifts,
                           wn_rounded_weights *out_weights);

#endif
