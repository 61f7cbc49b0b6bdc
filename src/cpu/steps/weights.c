#include "cpu/steps/weights.h"

#include <math.h>
#include <string.h>

static size_t quant_index(const wn_weights *weights, size_t column) {
    return weights->quant.count > 1 ? column : 0;
}

float wn_weights_scale(const wn_weights *weights, size_t column) {
    return (weights->quant.count ? weights->quant.scales[quant_index(weights, column)] : 1) *
           (weights->column_scales ? weights->column_scales[column] : 1);
}

static inline void read_as(wn_type type, const wn_weights *weights, size_t column, float scale,
                           float *out) {
    const void *data = weights->data;
    int32_t zero =
        type == WAVENN_F32 ? 0 : weights->quant.zero_points[quant_index(weights, column)];
    size_t channels = weights->channels, stride = weights->channel_stride;
    for (size_t tap = 0; tap < weights->tap_count; tap++) {
        size_t at = column * weights->column_stride + weights->taps[tap];
        for (size_t i = 0; i < channels; i++, at += stride)
            *out++ = scale * (type == WAVENN_F32  ? ((const float *)data)[at]
                              : type == WAVENN_U8 ? (float)(((const uint8_t *)data)[at] - zero)
                                                  : (float)(((const int8_t *)data)[at] - zero));
    }
}

void wn_weights_read(const wn_weights *weights, size_t column, float scale, float *out) {
    if (weights->type == WAVENN_F32)
        read_as(WAVENN_F32, weights, column, scale, out);
    else if (weights->type == WAVENN_U8)
        read_as(WAVENN_U8, weights, column, scale, out);
    else
        read_as(WAVENN_I8, weights, column, scale, out);
}

wn_weights wn_weights_of_matrix(const float *data, size_t depth, size_t columns, bool transposed) {
    static const size_t only_tap = 0;
    return (wn_weights){data,
                        WAVENN_F32,
                        .column_stride = transposed ? depth : 1,
                        .channel_stride = transposed ? 1 : columns,
                        .channels = depth,
                        .taps = &only_tap,
                        .tap_count = 1};
}

static size_t count_pieces(const wn_weights *weights) {
    return weights->tap_count / WN_MAX(weights->joined, 1);
}

static size_t piece_elements(const wn_weights *weights) {
    return WN_MAX(weights->joined, 1) * weights->channels;
}

size_t wn_weights_depth(const wn_weights *weights, wn_word_kind kind) {
    return count_pieces(weights) * wn_divide_up(piece_elements(weights), wn_per_word(kind));
}

void wn_words_arrange(const wn_kernels *kernels, wn_word_kind kind, void *words, size_t count) {
    size_t lanes = kernels->lanes;
    for (size_t at = 0; kind == WN_INT16_PAIRS && kernels->pairs_apart && at < count; at += lanes) {
        int16_t pairs[2 * WN_MOST_LANES], apart[2 * WN_MOST_LANES];
        memcpy(pairs, (int32_t *)words + at, lanes * sizeof(int32_t));
        for (size_t i = 0; i < 2 * lanes; i++)
            apart[i % 2 * lanes + i / 2] = pairs[i];
        memcpy((int32_t *)words + at, apart, lanes * sizeof(int32_t));
    }
}

size_t wn_weights_workspace(const wn_kernels *kernels, const wn_weights *weights) {
    return (kernels->lanes + 1) *
           WN_MAX(wn_weights_depth(weights, WN_FLOATS), weights->column_stride);
}

int wn_half_power(float peak, int bits) {
    enum { LEAST_POWER = -60 }; /* the factors of both sides together must not vanish */
    int power = 0;
    frexpf(peak, &power);
    return WN_MAX(power - bits, LEAST_POWER);
}

static void read_pairs(const wn_kernels *kernels, const wn_weights *weights, size_t column,
                       float *steps, float *out) {
    size_t length = piece_elements(weights), words = wn_divide_up(length, 2);
    wn_weights_read(weights, column, 1, steps);
    for (size_t piece = 0; piece < count_pieces(weights); piece++) {
        out[(piece + 1) * words - 1] = 0;
        kernels->to_pairs(out + piece * words, steps + piece * length, length);
    }
}

/* The stored bytes, made signed. Returns their sum. */
static int32_t read_quads(const wn_weights *weights, size_t column, int8_t *out) {
    const uint8_t *bytes = (const uint8_t *)weights->data + column * weights->column_stride;
    size_t joined = WN_MAX(weights->joined, 1), padding = -piece_elements(weights) % 4;
    size_t channels = weights->channels, stride = weights->channel_stride;
    uint8_t flip = weights->type == WAVENN_U8 ? 128 : 0;
    int32_t sum = 0;
    for (size_t tap = 0; tap < weights->tap_count; tap++) {
        const uint8_t *from = bytes + weights->taps[tap];
#pragma GCC unroll 4
        for (size_t i = 0; i < channels; i++)
            sum += out[i] = (int8_t)(from[i * stride] ^ flip);
        out += channels;
        for (size_t i = 0; i < padding && (tap + 1) % joined == 0; i++)
            *out++ = 0;
    }
    return sum;
}

/* Returns the power of two that the halves are to be multiplied by. */
static int32_t read_halves(const wn_kernels *kernels, const wn_weights *weights, size_t column,
                           float *reals, float *out) {
    size_t count = wn_weights_depth(weights, WN_FLOATS);
    wn_weights_read(weights, column, wn_weights_scale(weights, column), reals);
    int power = wn_half_power(kernels->halves->peak(reals, count), WN_HALF_WEIGHT_BITS);
    kernels->halves->narrow(out, reals, count, ldexpf(1, -power));
    return power;
}

/* One vector of columns, of which `width` exist, moved by whole vectors. */
static void pack_floats(const wn_kernels *kernels, const wn_weights *weights, size_t first,
                        size_t width, float *workspace, float *out) {
    const float *from = (const float *)weights->data + first * weights->column_stride;
    size_t lanes = kernels->lanes, depth = wn_weights_depth(weights, WN_FLOATS);
    size_t length = weights->column_stride, channels = weights->channels;
    ptrdiff_t pitch = (ptrdiff_t)lanes, stride = (ptrdiff_t)weights->channel_stride;
    if (width < lanes)
        memset(out, 0, depth * lanes * sizeof(float));
    if (length == 1) {
        kernels->copy(out, from, channels, width, pitch, stride);
    } else if (stride == 1) {
        kernels->transpose(out, from, channels, width, pitch, (ptrdiff_t)length);
    } else {
        kernels->transpose(workspace, from, length, width, pitch, (ptrdiff_t)length);
        for (size_t tap = 0; tap < weights->tap_count; tap++)
            kernels->copy(out + tap * channels * lanes, workspace + weights->taps[tap] * lanes,
                          channels, width, pitch, stride * pitch);
    }
    if (!weights->column_scales)
        return;
    memset(workspace, 0, lanes * sizeof(float));
    memcpy(workspace, weights->column_scales + first, width * sizeof(float));
    kernels->binary(WN_MULTIPLY, out, &(wn_operand){out, lanes}, &(wn_operand){workspace}, depth,
                    lanes);
}

void wn_weights_pack(const wn_kernels *kernels, const wn_weights *weights, wn_word_kind kind,
                     size_t first, size_t count, float *workspace, float *out, int32_t *out_sums) {
    size_t lanes = kernels->lanes, depth = wn_weights_depth(weights, kind);
    for (size_t done = 0; done < count; done += lanes) {
        if (kind == WN_FLOATS && weights->type == WAVENN_F32) {
            pack_floats(kernels, weights, first + done, WN_MIN(count - done, lanes), workspace,
                        out + done * depth);
            continue;
        }
        for (size_t lane = 0; lane < lanes; lane++) {
            size_t column = first + done + lane;
            float *words = workspace + lane * depth, *spare = workspace + lanes * depth;
            if (done + lane >= count) {
                memset(words, 0, depth * sizeof(float));
            } else if (kind == WN_FLOATS) {
                wn_weights_read(weights, column, wn_weights_scale(weights, column), words);
            } else if (kind == WN_INT16_PAIRS) {
                read_pairs(kernels, weights, column, spare, words);
            } else {
                out_sums[done + lane] = kind == WN_HALF_PAIRS
                                            ? read_halves(kernels, weights, column, spare, words)
                                            : read_quads(weights, column, (int8_t *)words);
            }
        }
        kernels->transpose(out + done * depth, workspace, depth, lanes, (ptrdiff_t)lanes,
                           (ptrdiff_t)depth);
        wn_words_arrange(kernels, kind, out + done * depth, depth * lanes);
    }
}
