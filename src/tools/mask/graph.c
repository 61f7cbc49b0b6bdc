/* The mask as an ordinary quantised model, and the vectors that it is checked on. */
#include "base/random.h"
#include "graph/build.h"
#include "tools/mask/contents.h"

enum { VECTOR_SEED = 346387253 };
enum { ZERO_POINT, MINIMUM, MAXIMUM, RAMP, RANDOM, VALIDATION };

/* Names a value "stem.part", or "stem" if `part` is empty, and its node likewise. */
static wn_value *named(wn_graph *graph, const char *stem, const char *part, wn_value *value) {
    const char *name = wn_arena_printf(&graph->arena, "%s%s%s", stem, *part ? "." : "", part);
    if (!value || !wn_graph_note(graph, name ? WN_OK : wn_no_memory()))
        return NULL;
    value->name = name;
    if (value->producer)
        value->producer->name = name;
    return value;
}

/* QuantizeLinear to `type`, or DequantizeLinear from it. */
static wn_value *convert(wn_graph *graph, const char *name, wn_op op, wn_value *value, wn_type type,
                         float scale) {
    uint8_t zero = type == WAVENN_U8 ? WN_MASK_ZERO : 0;
    wn_value *step = wn_graph_constant(graph, WAVENN_F32, (wn_shape){0}, &scale);
    wn_value *origin = wn_graph_constant(graph, type, (wn_shape){0}, &zero);
    step = named(graph, name, "scale", step);
    origin = named(graph, name, "zero_point", origin);
    return named(graph, name, "", WN_EMIT(graph, op, WN_IN(value, step, origin)));
}

static wn_value *parameter(wn_graph *graph, const wn_mask *mask, wn_tensor steps,
                           const float *scales) {
    const char *name = steps.name;
    wn_shape each = mask->per_channel ? WN_SHAPE(WN_BINS) : (wn_shape){0};
    wn_value *stored = wn_graph_constant(graph, steps.type, steps.shape, steps.data);
    wn_value *step =
        named(graph, name, "scale", wn_graph_constant(graph, WAVENN_F32, each, scales));
    wn_value *origin =
        named(graph, name, "zero_point", wn_graph_constant(graph, steps.type, each, NULL));
    stored = named(graph, name, "", stored);
    return named(
        graph, name, "real",
        WN_EMIT(graph, WN_OP_DequantizeLinear, WN_IN(stored, step, origin), WN_INTS("axis", 0)));
}

static wn_value *output(wn_graph *graph, const char *name, wn_value *real, float scale) {
    wn_value *bytes = convert(graph, name, WN_OP_QuantizeLinear, named(graph, name, "exact", real),
                              WAVENN_U8, scale);
    wn_graph_output(graph, bytes);
    return bytes;
}

/* The Wave has no per-channel Multiply, so the bins are the channels of a depthwise convolution.
 * The logit is an output too, so that a difference can be traced to the Erf's input. */
wn_status wn_mask_graph(wn_arena *owner, const wn_mask *mask, int64_t frames,
                        wn_graph **out_graph) {
    wn_graph *graph;
    WN_TRY(wn_graph_create(owner, &graph));
    wn_type type = mask->input_type;
    wn_value *x = wn_graph_input(graph, "feature", type, WN_SHAPE(1, WN_BINS, 1, frames));
    x = convert(graph, "feature.real", WN_OP_DequantizeLinear, x, type, WN_MASK_FEATURE_SCALE);
    wn_tensor slopes = {"weights", WAVENN_I8, WN_SHAPE(WN_BINS, 1, 1, 1), (void *)mask->weights};
    wn_tensor offsets = {"biases", WAVENN_I32, WN_SHAPE(WN_BINS), (void *)mask->biases};
    wn_value *weights = parameter(graph, mask, slopes, mask->scales);
    wn_value *biases = parameter(graph, mask, offsets, mask->accumulator_scales);
    x = WN_EMIT(graph, WN_OP_Conv, WN_IN(x, weights, biases), WN_INTS("group", WN_BINS));
    x = output(graph, "logit", x, WN_MASK_LOGIT_SCALE);
    x = convert(graph, "logit.real", WN_OP_DequantizeLinear, x, WAVENN_U8, WN_MASK_LOGIT_SCALE);
    output(graph, "erf", WN_EMIT(graph, WN_OP_Erf, WN_IN(x)), WN_MASK_ERF_SCALE);
    *out_graph = graph;
    return wn_graph_tidy(graph);
}

const char *wn_mask_vector_name(int vector) {
    static const char *const names[WN_MASK_VECTORS] = {"zero-point", "minimum", "maximum",
                                                       "ramp",       "random",  "validation"};
    return names[vector];
}

wn_mask_package wn_mask_package_of(const wn_mask_training *training) {
    wn_mask_package package = {wn_mask_chosen(training)};
    wn_random random = {VECTOR_SEED};
    for (int bin = 0; bin < WN_BINS; bin++) {
        int levels[WN_MASK_VECTORS] = {[ZERO_POINT] = WN_MASK_ZERO,
                                       [MINIMUM] = 0,
                                       [MAXIMUM] = UINT8_MAX,
                                       [RAMP] = bin % WN_MASK_LEVELS,
                                       [RANDOM] = (int)wn_random_int(&random, 0, UINT8_MAX),
                                       [VALIDATION] = training->validation_frame[bin]};
        for (int i = 0; i < WN_MASK_VECTORS; i++)
            package.features[i][bin] =
                (uint8_t)(levels[i] - WN_MASK_ZERO + wn_mask_input_zero(&package.mask));
    }
    return package;
}

wn_status wn_mask_vector_input(wn_arena *arena, const wn_mask_package *package, int64_t frames,
                               wn_tensor *out_input) {
    *out_input = (wn_tensor){"feature", package->mask.input_type, WN_SHAPE(1, WN_BINS, 1, frames)};
    WN_TRY(wn_tensor_alloc(arena, out_input));
    uint8_t *out = out_input->data;
    for (int bin = 0; bin < WN_BINS; bin++)
        for (int64_t frame = 0; frame < frames; frame++)
            *out++ = package->features[frame % WN_MASK_VECTORS][bin];
    return WN_OK;
}
