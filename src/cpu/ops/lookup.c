/* Lookup, for a part of a program that the NPU's driver has refused. */
#include <math.h>

#include "cpu/ops/common/walk.h"
#include "graph/lookup.h"

enum { MIDDLE = WN_TABLE_ENTRIES / 2, EACH_OCTAVE = 16, FIRST_EXPONENT = -14 };

static double look_up(const float *values, double x) {
    int exponent;
    if (isnan(x))
        return x;
    if (fabs(x) < 0x1p-14)
        return values[MIDDLE];
    double fraction = frexp(fmin(fabs(x), 57344), &exponent);
    double place = EACH_OCTAVE * (exponent - FIRST_EXPONENT + 2 * fraction - 1);
    int index = (int)place, side = x < 0 ? -1 : 1;
    const float *inner = values + (x < 0 ? MIDDLE - 1 - index : MIDDLE + index);
    return inner[0] + (place - index) * ((double)inner[side] - inner[0]);
}

static wn_status run(const wn_cpu_step *step) {
    size_t total = wn_shape_count(&step->node->outputs[0]->shape);
    wn_number block[WN_BLOCK];
    for (size_t first = 0; first < total; first += WN_BLOCK) {
        size_t count = WN_MIN(total - first, WN_BLOCK);
        wn_numbers_load(block, WN_REAL, wn_input_row(step, 0, (int64_t)first), count);
        for (size_t i = 0; i < count; i++)
            block[i].real = look_up(step->inputs[1], block[i].real);
        wn_numbers_store(wn_output_row(step, 0, (int64_t)first), block, WN_REAL, count);
    }
    return WN_OK;
}

static wn_status prepare(wn_arena *arena, wn_cpu_step *step) {
    (void)arena;
    step->run = run;
    return WN_OK;
}

const wn_cpu_operator wn_cpu_ops_lookup[] = {{WN_OP_Lookup, prepare}, {0}};
