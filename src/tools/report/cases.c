#include "tools/report/cases.h"

#include "compiler/passes/scales.h"

static wn_storage storage_of(wn_graph *graph, wn_type type) {
    if (type == WAVENN_F16)
        return (wn_storage){type};
    return type == WAVENN_U8 ? wn_storage_create(graph, type, 0x1p-5f, 128)
                             : wn_storage_create(graph, type, 0x1p-13f, 0);
}

wn_status wn_case_build(wn_arena *arena, const wn_case *chosen, wn_graph **out_graph,
                        wn_tensor *out_input) {
    WN_TRY(wn_graph_create(arena, out_graph));
    wn_sketch sketch = {*out_graph};
    wn_storage storage = storage_of(sketch.graph, chosen->type);
    wn_value *x = wn_graph_input(sketch.graph, "x", storage.type, chosen->shape);
    if (x) {
        x->quant = storage.quant;
        wn_graph_output(sketch.graph, chosen->build(&sketch, x));
    }
    WN_TRY(wn_graph_tidy(sketch.graph));
    WN_NEED(x);

    *out_input = wn_value_tensor(x);
    WN_TRY(wn_tensor_alloc(arena, out_input));
    double scale = x->quant.count ? x->quant.scales[0] : 1;
    int32_t zero = x->quant.count ? x->quant.zero_points[0] : 0;
    for (size_t i = 0, count = wn_shape_count(&x->shape); i < count; i++) {
        double quarters = (double)wn_random_int(&sketch.random, -8, 8);
        wn_element_store(x->type, out_input->data, i, quarters / 4 / scale + zero);
    }
    return WN_OK;
}

wn_value *wn_sketch_weights(wn_sketch *sketch, const wn_value *x, wn_shape shape) {
    double *reals = wn_zero_reals(sketch->graph, shape), step = 1;
    size_t count = wn_shape_count(&shape);
    while (2.5 * step * step * (double)count > 2 * (double)shape.dims[0])
        step /= 2; /* so that a result is about as large as an input */
    for (size_t i = 0; reals && i < count; i++)
        reals[i] = step * (double[]){-2, -1, 1, 2}[wn_random_int(&sketch->random, 0, 3)];
    return wn_weights_for(sketch->graph, x, shape, reals);
}

static wn_value *convolve(wn_sketch *sketch, wn_value *x, int64_t channels, int64_t groups,
                          wn_window window) {
    wn_shape shape =
        WN_SHAPE(channels, x->shape.dims[1] / groups, window.kernel[0], window.kernel[1]);
    return wn_emit_window(sketch->graph, WN_OP_Conv, WN_IN(x, wn_sketch_weights(sketch, x, shape)),
                          &window, WN_ATTRS(WN_INTS("group", groups)));
}

wn_value *wn_sketch_depthwise(wn_sketch *sketch, wn_value *x, wn_window window) {
    return x ? convolve(sketch, x, x->shape.dims[1], x->shape.dims[1], window) : NULL;
}

wn_value *wn_sketch_conv(wn_sketch *sketch, wn_value *x, int64_t channels, wn_window window) {
    return x ? convolve(sketch, x, channels, 1, window) : NULL;
}

wn_value *wn_sketch_mix(wn_sketch *sketch, wn_value *x) {
    return x ? convolve(sketch, x, x->shape.dims[1], 1, wn_unit_window()) : NULL;
}

wn_window wn_sketch_square(int64_t side, int64_t rate) {
    int64_t pad = side / 2 * rate;
    return (wn_window){{side, side}, {1, 1}, {rate, rate}, {pad, pad}, {pad, pad}};
}
