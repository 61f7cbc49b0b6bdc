#include "compiler/passes/lanes.h"

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"

wn_shape wn_lane_for(const wn_shape *shape) {
    bool is_narrow_map = (shape->rank == 3 || shape->rank == 4) && shape->dims[0] == 1 &&
                         shape->dims[1] <= WN_WIDEST_LANE &&
                         shape->dims[shape->rank - 1] <= WN_LONGEST_SIDE;
    return is_narrow_map ? *shape : wn_plane_for(1, (int64_t)wn_shape_count(shape));
}

wn_value *wn_emit_mix(wn_graph *graph, wn_shape lane, wn_operands sources, size_t rows,
                      const double *weights, double shift) {
    wn_value *all = wn_joined(graph, sources, 1);
    if (!all)
        return NULL;
    size_t width = (size_t)lane.dims[1], lanes = (size_t)all->shape.dims[1] / width;
    wn_shape shape = WN_SHAPE((int64_t)(rows * width), all->shape.dims[1], 1, 1);
    shape.rank = lane.rank;
    double *reals = wn_zero_reals(graph, shape);
    double *shifts = wn_zero_reals(graph, WN_SHAPE(shape.dims[0]));
    for (size_t out = 0; reals && shifts && out < rows * width; out++) {
        shifts[out] = shift;
        for (size_t in = 0; in < lanes; in++)
            reals[(out * lanes + in) * width + out % width] = weights[out / width * lanes + in];
    }
    wn_value *kernel = wn_weights_for(graph, all, shape, reals);
    return WN_EMIT(graph, WN_OP_Conv,
                   WN_IN(all, kernel, wn_bias_for(graph, all, kernel, shape.dims[0], shifts)));
}

wn_value *wn_emit_times(wn_graph *graph, wn_value *x, double factor) {
    if (!x)
        return NULL;
    wn_value *plane = wn_reshaped(graph, x, wn_plane_for(1, (int64_t)wn_shape_count(&x->shape)));
    return wn_reshaped(graph, wn_emit_affine(graph, plane, &factor, NULL), x->shape);
}

bool wn_is_float_activation(const wn_value *value) {
    return value && !value->data && wn_shape_count(&value->shape) &&
           (value->type == WAVENN_F32 || value->type == WAVENN_F16);
}
