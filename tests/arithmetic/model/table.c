/* The TP engine's tables. The top ten bits of a half choose a straight line, and the other six go
 * along it, away from zero. Its start, its rise, their product and the sum are each rounded. */
#include "base/half.h"
#include "numbers.h"
#include "outcome.h"
#include "step.h"

enum { ENTRIES = 1024, ALONG = 64, SIGN = 0x8000, NORMAL = 0x400, INFINITE = 0x7c00 };

static float given_at(const step *self, int half) {
    float point = wn_half_to_float(half);
    for (int i = 0; i < ENTRIES; i++)
        if (self->inputs[1][i] == point)
            return self->inputs[2][i];
    outcome_fail("a table has no point at %g", point);
}

/* The driver makes up the values for the subnormals, and for zero itself: there it takes the mean
 * of those halfway to the first normal number on each side. */
static float drawn_at(const step *self, int half) {
    int sign = half & SIGN, size = half - sign;
    if (size >= NORMAL)
        return given_at(self, half);
    float zero = given_at(self, 0);
    float near = (zero + given_at(self, sign + NORMAL)) / 2;
    float far = (zero + given_at(self, SIGN - sign + NORMAL)) / 2;
    float from = size < NORMAL / 2 ? (near + far) / 2 : near;
    float to = size < NORMAL / 2 ? near : given_at(self, sign + NORMAL);
    return from + (to - from) * (size % (NORMAL / 2)) / (NORMAL / 2.0f);
}

/* It rounds a table's values with ties away from zero. */
static float value_at(const step *self, int half) {
    return flushed(rounded(drawn_at(self, half) * (1 + 0x1p-40), TP_BITS));
}

static void draw_line(const step *self, int first, float *results) {
    /* The last line has no end among the points, and rises as the one before it does. */
    int base = (first + ALONG) % SIGN < INFINITE ? first : first - ALONG;
    float start = value_at(self, first);
    double rise = rounded((double)value_at(self, base + ALONG) - value_at(self, base), TP_BITS);
    for (int i = 0; i < ALONG; i++)
        results[first + i] = to_finite_half((double)start + rounded(rise * i / ALONG, TP_BITS));
    if (base != first)
        results[first + ALONG] = to_finite_half(rise == 0 ? start : rise * INFINITY);
}

static void look_up(const step *self) {
    const float *results = self->prepared;
    for (size_t i = 0; i < self->count; i++) {
        float x = self->inputs[0][i];
        self->output[i] = results[isnan(x) ? 0 : wn_half_from_double(x)];
    }
}

void table_prepare(step *self) {
    float *results = self->prepared = allocate(2 * SIGN, sizeof(float));
    for (int sign = 0; sign <= SIGN; sign += SIGN)
        for (int first = 0; first < INFINITE; first += ALONG)
            draw_line(self, sign + first, results);
    self->run = look_up;
}
