/* Lookup, by bisecting the points. */
#include <math.h>

#include "graph/lookup.h"
#include "oracle/operators.h"

static double look_up(const float *points, const wn_cell *values, double x) {
    size_t below = 0, above = WN_TABLE_ENTRIES - 1;
    if (fabs(x) < 0x1p-14)
        return values[WN_TABLE_ENTRIES / 2].real;
    if (fabs(x) >= points[above])
        return values[x < 0 ? below : above].real;
    while (below + 1 < above) {
        size_t middle = (below + above) / 2;
        *(points[middle] <= x ? &below : &above) = middle;
    }
    double along = (x - points[below]) / (points[above] - points[below]);
    return values[below].real + along * (values[above].real - values[below].real);
}

wn_status wn_oracle_lookup(const wn_evaluation *call) {
    const wn_array *x = call->inputs[0];
    float points[WN_TABLE_ENTRIES];
    wn_table_points(1, points);
    for (size_t i = 0; i < x->count; i++)
        call->outputs[0]->cells[i].real = look_up(points, call->inputs[1]->cells, x->cells[i].real);
    return WN_OK;
}
