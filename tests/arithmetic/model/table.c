/* The TP engine's tables. The top ten bits of a half choose a straight line, and the other six go
 * along it, away from zero. Its start, its rise, their product and the sum are each rounded. */
#include "base/half.h"
#include "numbers.h"
#include "outcome.h"
#include "step.h"

enum { ENTRIES = 1024, ALONG = 64, SIGN = 0x8000, INFINITE = 0x7c00, HALVES = 1 << 16 };

/* The driver rounds a table's values with ties away from zero. */
static float value_at(const step *self, uint16_t half) {
    float point = wn_half_to_float(half);
    for (int i = 0; i < ENTRIES; i++)
        if (self->inputs[1][i] == point)
            return flushed(rounded(self->inputs[2][i] * (1 + 0x1p-40), TP_BITS));
    outcome_fail("a table has no point at %g", point);
}

static void draw_line(const step *self, int first, int count, float *results) {
    /* The last line has no end among the points, and rises as the one before it does. */
    int base = (first + count) % SIGN < INFINITE ? first : first - count;
    float start = value_at(self, first);
    double rise = rounded((double)value_at(self, base + count) - value_at(self, base), TP_BITS);
    for (int i = 0; i < count; i++)
        results[first + i] = to_finite_half((double)start + rounded(rise * i / count, TP_BITS));
    if (base != first)
        results[first + count] = to_finite_half(rise == 0 ? start : rise * INFINITY);
}

static void look_up(const step *self) {
    const float *results = self->prepared;
    for (size_t i = 0; i < self->count; i++) {
        float x = self->inputs[0][i];
        self->output[i] = results[isnan(x) ? 0 : wn_half_from_double(x)];
    }
}

void table_prepare(step *self) {
    enum { SUBNORMALS = 1 << HALF_BITS };
    float *results = self->prepared = allocate(HALVES, sizeof(float));
    for (int sign = 0; sign <= SIGN; sign += SIGN) {
        draw_line(self, sign, SUBNORMALS, results);
        for (int first = SUBNORMALS; first < INFINITE; first += ALONG)
            draw_line(self, sign + first, ALONG, results);
    }
    self->run = look_up;
}
