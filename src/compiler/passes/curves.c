#include "compiler/passes/curves.h"

#include <math.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "graph/lookup.h"
#include "session/gate.h"

/* Neighbouring spans of a smooth function bend alike. At a power of two one is twice as long. */
#define MOST_UNLIKE 8.0

/* This makes a product of an overflow overflow again, unless its other factor is all but zero. */
#define LOG_OF_OVERFLOW 36.0

/* How far the straight line between two points lies above the curve, on average. */
static double sag(wn_curve *curve, const void *context, double left, double right) {
    double middle = (curve(left, context) + curve(right, context)) / 2;
    return (middle - curve((left + right) / 2, context)) * 2 / 3;
}

/* Lines through the curve's own points all err to one side, which a stream's state would add up.
 * So each point is moved by the sag beside it, except at a corner or a jump. */
static double centred(wn_curve *curve, const void *context, const float *points, int index) {
    double value = curve(points[index], context);
    if (index == 0 || index + 1 == WN_TABLE_ENTRIES)
        return value;
    double before = sag(curve, context, points[index - 1], points[index]);
    double after = sag(curve, context, points[index], points[index + 1]);
    bool is_smooth = before / after < MOST_UNLIKE && before / after > 1 / MOST_UNLIKE &&
                     fabs(after) < fabs(value);
    return is_smooth ? value - (before + after) / 2 : value;
}

static wn_value *look_up(wn_graph *graph, wn_value *x, wn_curve *curve, const void *context,
                         bool is_logarithm) {
    float points[WN_TABLE_ENTRIES], values[WN_TABLE_ENTRIES];
    wn_table_points(1, points);
    for (int i = 0; i < WN_TABLE_ENTRIES; i++)
        values[i] = (float)fmax(-WN_LARGEST_HALF,
                                fmin(centred(curve, context, points, i), WN_LARGEST_HALF));
    if (!x)
        return NULL;
    /* The driver has an operation for each image of a batch. */
    wn_shape shape = x->shape;
    if (shape.rank > 2 && shape.dims[0] > 1)
        x = wn_reshaped(graph, x, wn_plane_for(1, (int64_t)wn_shape_count(&shape)));
    wn_value *table = wn_graph_constant(graph, WAVENN_F32, WN_SHAPE(WN_TABLE_ENTRIES), values);
    return wn_reshaped(
        graph, WN_EMIT(graph, WN_OP_Lookup, WN_IN(x, table), WN_INTS("logarithm", is_logarithm)),
        shape);
}

wn_value *wn_emit_curve(wn_graph *graph, wn_value *x, wn_curve *curve, const void *context) {
    return look_up(graph, x, curve, context, false);
}

wn_value *wn_emit_logarithm(wn_graph *graph, wn_value *x, wn_curve *curve, const void *context) {
    return look_up(graph, x, curve, context, true);
}

static double scaled_exp(double x, const void *factor) {
    return *(const double *)factor * exp(x);
}

wn_value *wn_emit_exp(wn_graph *graph, wn_value *x, double factor) {
    return wn_emit_curve(graph, x, scaled_exp, &factor);
}

double wn_scaled_log(double x, const void *factor) {
    x *= *(const double *)factor;
    return x >= WN_OVERFLOWN ? LOG_OF_OVERFLOW : x > 0 ? log(x) : WN_LOG_OF_ZERO;
}
