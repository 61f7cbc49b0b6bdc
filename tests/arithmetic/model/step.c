/* The calls that need no preparation. */
#include "step.h"

#include <stdbool.h>

#include "numbers.h"
#include "outcome.h"

static void rectify(const step *self) {
    float top = self->call->integers[0] == WN_ACTIVATION_RELU6 ? 6 : INFINITY;
    for (size_t i = 0; i < self->count; i++) {
        float x = flushed(self->inputs[0][i]);
        self->output[i] = x <= 0 ? 0 : x > top ? top : x;
    }
}

static void leak(const step *self) {
    double slope = rounded(self->call->floats[0], TP_BITS);
    for (size_t i = 0; i < self->count; i++) {
        float x = self->inputs[0][i];
        self->output[i] = to_finite_half(x < 0 ? x * slope : x);
    }
}

static void add(const step *self) {
    for (size_t i = 0; i < self->count; i++)
        self->output[i] = to_half(flushed(self->inputs[0][i]) + flushed(self->inputs[1][i]));
}

static void pool(const step *self) {
    const int32_t *given = self->call->integers;
    const int64_t *from = self->from, *to = self->to;
    for (int64_t i = 0; i < (int64_t)self->count; i++) {
        const float *plane = self->inputs[0] + i / (to[2] * to[3]) * from[2] * from[3];
        int64_t top = i / to[3] % to[2] * given[WN_WINDOW_STRIDE_H] - given[WN_WINDOW_PAD_TOP];
        int64_t left = i % to[3] * given[WN_WINDOW_STRIDE_W] - given[WN_WINDOW_PAD_LEFT];
        float most = -INFINITY;
        for (int64_t y = top; y < top + given[WN_POOL_KERNEL_H]; y++)
            for (int64_t x = left; x < left + given[WN_POOL_KERNEL_W]; x++)
                if (y >= 0 && y < from[2] && x >= 0 && x < from[3])
                    most = fmaxf(most, plane[y * from[3] + x]);
        self->output[i] = flushed(most);
    }
}

/* Pads and permutations. */
static void move(const step *self) {
    const int32_t *given = self->call->integers;
    int rank = self->tensors[self->call->output].shape.rank;
    bool pads = self->call->kind == WN_CALL_PAD;
    for (size_t i = 0; i < self->count; i++) {
        int64_t place[WN_PLAN_MAX_RANK] = {0}, rest = (int64_t)i, at = 0;
        for (int axis = rank - 1; axis >= 0; rest /= self->to[axis--])
            place[pads ? axis : given[axis]] = rest % self->to[axis] - (pads ? given[2 * axis] : 0);
        bool inside = true;
        for (int axis = 0; axis < rank; axis++) {
            inside &= place[axis] >= 0 && place[axis] < self->from[axis];
            at = at * self->from[axis] + place[axis];
        }
        self->output[i] = to_half(inside ? self->inputs[0][at] : self->call->floats[0]);
    }
}

void step_prepare(step *self) {
    switch (self->call->kind) {
    case WN_CALL_CONV:
    case WN_CALL_DECONV: convolution_prepare(self); break;
    case WN_CALL_TABLE: table_prepare(self); break;
    case WN_CALL_ADD: self->run = add; break;
    case WN_CALL_POOL: self->run = pool; break;
    case WN_CALL_PAD:
    case WN_CALL_PERMUTE: self->run = move; break;
    case WN_CALL_ACTIVATION:
        if (self->call->integers[0] == WN_ACTIVATION_SIGMOID)
            outcome_fail("the driver's own sigmoid is not modelled");
        self->run = self->call->integers[0] == WN_ACTIVATION_LEAKY_RELU ? leak : rectify;
        break;
    default: outcome_fail("calls of kind %d are not modelled", self->call->kind);
    }
}
