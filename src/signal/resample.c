/* A polyphase filter: a sinc under a Kaiser window, with a row of taps for each place at which an
 * output can fall between two inputs. */
#include "signal/resample.h"

#include <math.h>
#include <string.h>

#include "base/divisor.h"
#include "signal/loops.h"

enum {
    REACH = 64,         /* to each side, in samples of the lower rate */
    MOST_PHASES = 1024, /* in such a sample. Straight lines between as many err by -118 dB */
    LANES = 16,         /* sums that run side by side; the taps are a multiple of it */
    BLOCK = 1024
};

#define CUTOFF 0.95 /* the middle of the slope, as a share of the narrower band */
#define KAISER_BETA 10.05
#define FAINTEST 1e-18f /* Fainter samples and taps are zero, as denormal products are slow. */

struct wn_resampler {
    wn_audio_sink sink;
    int64_t up, down; /* output j lies at input j * down / up */
    int64_t reach;    /* in inputs; 0 for equal rates */
    int64_t phases;
    size_t taps;
    float *rows; /* phases + 1 */

    float *held; /* taps + BLOCK inputs, from the first that the next output needs */
    size_t filled;
    int64_t pushed, given;
};

static int64_t divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static float unless_faint(float value) {
    return fabsf(value) < FAINTEST ? 0 : value;
}

static double bessel_i0(double x) {
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-12 * sum; k++) {
        term *= x * x / (4 * k * k);
        sum += term;
    }
    return sum;
}

/* The last tap of a row meets the newest input. Rows that are longer than the filter start with 0.
 */
static void design(wn_resampler *r, double scale) {
    double gain = CUTOFF * scale / bessel_i0(KAISER_BETA);
    for (int64_t phase = 0; phase <= r->phases; phase++)
        for (int64_t age = 0; age < 2 * r->reach; age++) {
            double time = scale * ((double)(age - r->reach) + (double)phase / (double)r->phases);
            double inside = 1 - time * time / (REACH * REACH), angle = M_PI * CUTOFF * time;
            double window = inside > 0 ? bessel_i0(KAISER_BETA * sqrt(inside)) : 0;
            r->rows[(size_t)(phase + 1) * r->taps - 1 - (size_t)age] =
                unless_faint((float)(gain * window * (angle ? sin(angle) / angle : 1)));
        }
}

wn_status wn_resampler_create(wn_arena *owner, int from, int to, wn_audio_sink sink,
                              wn_resampler **out_resampler) {
    WN_TRY(wn_audio_check_rate(from));
    WN_TRY(wn_audio_check_rate(to));
    wn_resampler *r;
    WN_NEW(owner, r, 1);
    int64_t common = wn_common_divisor(from, to), lower = WN_MIN(from, to);
    *r = (wn_resampler){sink, to / common, from / common};
    *out_resampler = r;
    if (from == to)
        return WN_OK;
    r->reach = divide_up((int64_t)REACH * from, lower);
    r->phases = WN_MIN(r->up, divide_up(MOST_PHASES * lower, from));
    r->taps = (size_t)divide_up(2 * r->reach, LANES) * LANES;
    WN_NEW(owner, r->rows, (size_t)(r->phases + 1) * r->taps);
    WN_NEW(owner, r->held, r->taps + BLOCK);
    design(r, (double)lower / from);
    wn_resampler_reset(r);
    return WN_OK;
}

void wn_resampler_reset(wn_resampler *resampler) {
    resampler->pushed = resampler->given = 0;
    if (!resampler->reach)
        return;
    resampler->filled = resampler->taps - (size_t)resampler->reach - 1;
    memset(resampler->held, 0, resampler->filled * sizeof *resampler->held);
}

int64_t wn_resampler_yield(const wn_resampler *resampler, int64_t pushed) {
    return divide_up(WN_MAX(pushed - resampler->reach, 0) * resampler->up, resampler->down);
}

int64_t wn_resampler_need(const wn_resampler *resampler, int64_t given) {
    return (given - 1) * resampler->down / resampler->up + resampler->reach + 1;
}

/* The order of the sums is fixed, so vectors of any width give the same bits. */
WN_VECTOR_LOOP static float dot(const float *a, const float *b, size_t count) {
    float low[LANES / 2] = {0}, high[LANES / 2] = {0}, sum[LANES / 4];
    for (const float *end = a + count; a < end; a += LANES, b += LANES) {
#pragma GCC unroll 2
        for (int i = 0; i < LANES / 2; i++) {
            low[i] += a[i] * b[i];
            high[i] += a[LANES / 2 + i] * b[LANES / 2 + i];
        }
    }
    for (int i = 0; i < LANES / 4; i++)
        sum[i] = (low[i] + low[LANES / 4 + i]) + (high[i] + high[LANES / 4 + i]);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* The output that lies `place` / up after the input in the middle of `inputs`. */
static float filter(const wn_resampler *r, const float *inputs, int64_t place) {
    if (r->phases == r->up)
        return dot(inputs, r->rows + (size_t)place * r->taps, r->taps);
    const float *row = r->rows + (size_t)(place * r->phases / r->up) * r->taps;
    float before = dot(inputs, row, r->taps), after = dot(inputs, row + r->taps, r->taps);
    return before + (float)(place * r->phases % r->up) / (float)r->up * (after - before);
}

/* Gives all that the held inputs allow, and drops those that have served. */
static wn_status give(wn_resampler *r) {
    int64_t place = r->given * r->down % r->up, due = wn_resampler_yield(r, r->pushed);
    int64_t stride = r->down / r->up, rest = r->down % r->up;
    const float *inputs = r->held;
    while (r->given < due) {
        float block[BLOCK];
        size_t count = (size_t)WN_MIN(due - r->given, BLOCK);
        for (size_t i = 0; i < count; i++) {
            block[i] = filter(r, inputs, place);
            bool carries = place + rest >= r->up;
            place += carries ? rest - r->up : rest;
            inputs += stride + carries;
        }
        r->given += (int64_t)count;
        WN_TRY(r->sink.write(r->sink.context, block, count));
    }
    r->filled -= (size_t)(inputs - r->held);
    if (inputs != r->held)
        memmove(r->held, inputs, r->filled * sizeof *inputs);
    return WN_OK;
}

/* NULL is silence. */
static wn_status take(wn_resampler *r, const float *samples, size_t count) {
    for (size_t done = 0; done < count;) {
        size_t part = WN_MIN(count - done, (size_t)BLOCK);
        for (size_t i = 0; i < part; i++, done++)
            r->held[r->filled++] = samples ? unless_faint(samples[done]) : 0;
        r->pushed += (int64_t)part;
        WN_TRY(give(r));
    }
    return WN_OK;
}

wn_status wn_resampler_push(wn_resampler *resampler, const float *samples, size_t count) {
    return resampler->reach ? take(resampler, samples, count)
                            : resampler->sink.write(resampler->sink.context, samples, count);
}

wn_status wn_resampler_flush(wn_resampler *resampler) {
    return take(resampler, NULL, (size_t)resampler->reach);
}
