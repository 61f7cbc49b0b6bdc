/* The means and the products of the numbers that a convolution's weights meet. From these follows
 * what an error in the weights does to the layer's output. */
#ifndef WN_COMPILER_QUANTISE_MOMENTS_H
#define WN_COMPILER_QUANTISE_MOMENTS_H

#include "base/random.h"
#include "compiler/passes/window.h"

/* A patch is what one filter meets at one place: `taps` numbers, in the order of its weights. The
 * products are kept within blocks of `block` taps, which bounds the work for a wide layer. */
typedef struct {
    const wn_node *conv;
    size_t groups, taps, block, blocks;
    size_t patches; /* of each group, so far */
    double *sums;   /* [groups][taps] */
    float *squares; /* [groups][blocks][block][block], on and below the diagonal */
    wn_random random;
} wn_moments;

/* For a node that wn_is_plain_conv. */
wn_status wn_moments_create(wn_arena *arena, const wn_node *conv, wn_moments **out_moments);

/* Adds patches of the convolution's input: its share of those that `runs` inputs should give. */
wn_status wn_moments_add(wn_moments *self, const float *input, size_t runs);

double wn_moments_mean(const wn_moments *self, size_t group, size_t tap);

/* Of two taps in one block. */
double wn_moments_covariance(const wn_moments *self, size_t group, size_t a, size_t b);

#endif
