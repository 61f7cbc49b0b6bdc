/* Pools and resizes, along one axis. */
#ifndef WN_CPU_KERNELS_RESAMPLE_H
#define WN_CPU_KERNELS_RESAMPLE_H

#include "cpu/kernels/byte_vector.h"

enum { WINDOW_VECTORS = 4 };
typedef enum { BY_MAXIMUM, BY_SUM, BY_WEIGHTS } combination;

INLINE void combine(combination how, size_t vectors, size_t width, wn_cpu_window window,
                    size_t step, float *out, const float *in) {
    vec result[WINDOW_VECTORS];
    UNROLLED(size_t v = 0; v < vectors; v++) {
        result[v] = load_up_to(in + v * LANES, width);
        if (how == BY_WEIGHTS)
            result[v] *= window.weights[0];
    }
    for (size_t tap = 1; tap < window.count; tap++)
        UNROLLED(size_t v = 0; v < vectors; v++) {
            vec x = load_up_to(in + tap * step + v * LANES, width);
            result[v] = how == BY_MAXIMUM ? greater(result[v], x)
                        : how == BY_SUM   ? result[v] + x
                                          : mul_add(x, splat(window.weights[tap]), result[v]);
        }
    UNROLLED(size_t v = 0; v < vectors; v++)
    store_up_to(out + v * LANES, how == BY_SUM ? result[v] * window.scale : result[v], width);
}

INLINE void combine_all(combination how, wn_cpu_window window, size_t count, size_t inner,
                        float *out, const float *in) {
    size_t i = 0;
    window.count = count;
    for (; i + WINDOW_VECTORS * LANES <= inner; i += WINDOW_VECTORS * LANES)
        combine(how, WINDOW_VECTORS, LANES, window, inner, out + i, in + i);
    for (; i + LANES <= inner; i += LANES)
        combine(how, 1, LANES, window, inner, out + i, in + i);
    if (i < inner)
        combine(how, 1, inner - i, window, inner, out + i, in + i);
}

INLINE void resample_by(combination how, const wn_axis *axis, size_t first, size_t end,
                        size_t inner, float *out, const float *in) {
    for (size_t position = first; position < end; position++, out += inner) {
        wn_cpu_window window = axis->windows[position];
        const float *from = in + window.first * inner;
        if (window.count == 2)
            combine_all(how, window, 2, inner, out, from);
        else if (window.count == 3)
            combine_all(how, window, 3, inner, out, from);
        else
            combine_all(how, window, window.count, inner, out, from);
    }
}

static void resample(const wn_axis *axis, size_t first, size_t end, size_t inner, float *out,
                     const float *in) {
    if (axis->maximum)
        resample_by(BY_MAXIMUM, axis, first, end, inner, out, in);
    else if (axis->windows[0].weights)
        resample_by(BY_WEIGHTS, axis, first, end, inner, out, in);
    else
        resample_by(BY_SUM, axis, first, end, inner, out, in);
}

static void largest_bytes(const wn_axis *axis, size_t first, size_t end, size_t inner, uint8_t *out,
                          const uint8_t *in) {
    for (size_t position = first; position < end; position++, out += inner) {
        wn_cpu_window window = axis->windows[position];
        for (size_t i = 0; i < inner; i += BYTE_LANES) {
            const uint8_t *from = in + window.first * inner + i;
            bvec best = load_bytes_up_to(from, inner - i);
            for (size_t tap = 1; tap < window.count; tap++)
                best = greater_bytes(best, load_bytes_up_to(from + tap * inner, inner - i));
            store_bytes_up_to(out + i, best, inner - i);
        }
    }
}

INLINE vec sum_of_bytes(wn_cpu_window window, size_t step, const uint8_t *in, size_t width,
                        int32_t zero_point) {
    vec weighted = {0};
    ivec sum = (ivec){0} - zero_point * (int32_t)window.count;
    for (size_t tap = 0; tap < window.count; tap++) {
        ivec x = load_widened(in + tap * step, width);
        if (window.weights)
            weighted = mul_add(__builtin_convertvector(x - zero_point, vec),
                               splat(window.weights[tap]), weighted);
        else
            sum += x;
    }
    return window.weights ? weighted : __builtin_convertvector(sum, vec);
}

static void sum_bytes(const wn_cpu_window *window, size_t inner, float *out, const uint8_t *in,
                      int32_t zero_point) {
    size_t i = 0;
    in += window->first * inner;
    for (; i + LANES <= inner; i += LANES)
        store(out + i, sum_of_bytes(*window, inner, in + i, LANES, zero_point));
    if (i < inner)
        store_few(out + i, sum_of_bytes(*window, inner, in + i, inner - i, zero_point), inner - i);
}

#endif
