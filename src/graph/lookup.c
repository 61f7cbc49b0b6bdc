#include "graph/lookup.h"

#include "base/half.h"
#include "base/status.h"

/* The hardware indexes by the top ten bits of a half, which is a float input or the steps of a
 * quantised one. It has no subnormals or infinities: the driver wants 0 and 57,344 for those. */
static float magnitude_at(int index) {
    enum { EACH_OCTAVE = 16, FIRST_SPARE = 30 * EACH_OCTAVE + 12 };
    if (index >= FIRST_SPARE)
        index = WN_MAX(FIRST_SPARE, index - EACH_OCTAVE);
    return index < EACH_OCTAVE ? 0 : wn_half_to_float((uint16_t)(index << 6));
}

void wn_table_points(float scale, float *out_points) {
    for (int i = 0; i < WN_TABLE_ENTRIES / 2; i++) {
        out_points[WN_TABLE_ENTRIES / 2 + i] = magnitude_at(i) * scale;
        out_points[WN_TABLE_ENTRIES / 2 - 1 - i] = 0 - magnitude_at(i) * scale;
    }
}
