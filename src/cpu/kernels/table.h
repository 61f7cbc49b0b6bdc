/* Every kernel, and their table for the instruction set that includes this. */
#ifndef WN_CPU_KERNELS_TABLE_H
#define WN_CPU_KERNELS_TABLE_H

#ifndef PAIRS_APART
#define PAIRS_APART false
#endif
#ifndef FUSES
#define FUSES true
#endif
#define OF_QUADS false
#define dot_words dot_pairs

#include "cpu/kernels/byte_binary.h"
#include "cpu/kernels/bytes.h"
#include "cpu/kernels/cells.h"
#include "cpu/kernels/copies.h"
#include "cpu/kernels/depthwise.h"
#include "cpu/kernels/elementwise.h"
#include "cpu/kernels/look_up.h"
#include "cpu/kernels/resample.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/square.h"
#include "cpu/kernels/winograd.h"
#include "cpu/kernels/words.h"

#if LANES == 16
#include "cpu/kernels/thin.h"
#else
#define multiply_thin NULL
#endif

static double spin(size_t rounds) {
    volatile float seed = 0.5f;
    vec sums[TILE_SUMS], half = splat(seed), total = {0};
    UNROLLED(int i = 0; i < TILE_SUMS; i++)
    sums[i] = splat(seed);
    for (size_t round = 0; round < rounds; round++)
        UNROLLED(int i = 0; i < TILE_SUMS; i++)
    sums[i] = mul_add(half, half, sums[i]);
    UNROLLED(int i = 0; i < TILE_SUMS; i++)
    total += sums[i];
    return sum_lanes(total) > 0 ? (double)rounds * TILE_SUMS * LANES : 0;
}

const wn_kernels KERNELS = {
    .lanes = LANES,
    .pairs_apart = PAIRS_APART,
    .fuses = FUSES,
    .least_byte = LEAST_BYTE,
    .words = {[WN_FLOATS] = {multiply_floats}, [WN_INT16_PAIRS] = WORD_KERNELS(NULL)},
    .thin_product = multiply_thin,
    .to_pairs = to_pairs,
    .quantise = quantise,
    .dequantise = dequantise,
    .round_steps = round_steps,
    .depthwise = depthwise,
    .square_depthwise = square_depthwise,
    .winograd_weights = winograd_weights,
    .winograd_in = winograd_in,
    .winograd_out = winograd_out,
    .resample = resample,
    .largest_bytes = largest_bytes,
    .sum_bytes = sum_bytes,
    .look_up = look_up,
    .binary_bytes = binary_bytes,
    .stage = stage_rows,
    .binary = binary,
    .softmax = softmax,
    .exponentiate = exponentiate,
    .fill = fill,
    .normalise = normalise,
    .sum = sum_floats,
    .smallest = smallest,
    .largest = largest,
    .lstm = lstm,
    .gru_reset = gru_reset,
    .gru = gru,
    .rnn = rnn,
    .copy = copy_rows,
    .transpose = transpose,
    .shuffle = shuffle,
    .copy_bytes = copy_bytes,
    .transpose_bytes = transpose_bytes,
    .spin = spin,
};

#endif
