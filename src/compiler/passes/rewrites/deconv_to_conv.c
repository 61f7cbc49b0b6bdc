/* The driver's transposed convolution is sound where it enlarges one plane evenly, with a square
 * kernel of one or two strides. Others it may refuse, give to a shader or get wrong. Each of those
 * becomes a convolution that computes the phases of the result as channels, which are then
 * interleaved.
 *
 * kernel: the most taps along a side of a kernel. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/phases.h"

enum { LONGEST_SWEEP = 4 };

static bool is_usual(const wn_node *node, const wn_window *window) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    int64_t stride = window->stride[0], kernel = window->kernel[0];
    for (int axis = 0; axis < 2; axis++) {
        int64_t last = stride * (wn_extent(x, axis) - 1), before = window->before[axis];
        if (window->stride[axis] != stride || window->kernel[axis] != kernel || !last ||
            WN_MIN(before, window->after[axis]) < 0 || wn_extent(y, axis) <= last ||
            before + wn_extent(y, axis) > last + kernel)
            return false;
    }
    return x->shape.dims[0] == 1 && stride > 1 && kernel >= stride && kernel <= 2 * stride;
}

/* Zeros that are stored like `model`, each of whose channels becomes `phases` channels. */
static wn_value *zeros_by_phase(wn_graph *graph, const wn_value *model, wn_shape shape,
                                size_t phases) {
    wn_value spread = {.type = model->type, .quant = model->quant};
    if (model->quant.count > 1) {
        size_t count = model->quant.count * phases;
        float *scales = wn_graph_alloc(graph, count, sizeof *scales);
        int32_t *zero_points = wn_graph_alloc(graph, count, sizeof *zero_points);
        if (!scales || !zero_points)
            return NULL;
        for (size_t i = 0; i < count; i++) {
            scales[i] = model->quant.scales[i / phases];
            zero_points[i] = model->quant.zero_points[i / phases];
        }
        spread.quant = (wn_quant){count, 0, scales, zero_points};
    }
    return wn_zeros_like(graph, &spread, shape, 0);
}

/* From [C,M,KH,KW] to [M*phases,C,rows,columns], with the taps in reverse. */
static wn_value *weights_by_phase(wn_graph *graph, const wn_value *old, const wn_window *given,
                                  const int64_t *taps) {
    const int64_t *dims = old->shape.dims, *steps = given->stride, *sides = given->kernel;
    int64_t phases = steps[0] * steps[1];
    wn_value *weights = zeros_by_phase(
        graph, old, WN_SHAPE(dims[1] * phases, dims[0], taps[0], taps[1]), (size_t)phases);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&old->shape); i++) {
        int64_t column = i % sides[1];
        int64_t row = i / sides[1] % sides[0], pair = i / sides[1] / sides[0];
        int64_t output = pair % dims[1] * phases + row % steps[0] * steps[1] + column % steps[1];
        int64_t kernel = output * dims[0] + pair / dims[1];
        int64_t line = (kernel + 1) * taps[0] - 1 - row / steps[0];
        wn_copy_element(weights, (size_t)((line + 1) * taps[1] - 1 - column / steps[1]), old,
                        (size_t)i);
    }
    return weights;
}

static wn_value *bias_by_phase(wn_graph *graph, const wn_value *old, size_t phases) {
    if (!old)
        return NULL;
    size_t count = wn_shape_count(&old->shape) * phases;
    wn_value *bias = zeros_by_phase(graph, old, WN_SHAPE((int64_t)count), phases);
    for (size_t i = 0; i < count; i++)
        wn_copy_element(bias, i, old, i / phases);
    return bias;
}

static int64_t taps_along(const wn_window *given, int axis) {
    return wn_ceil_div(given->kernel[axis], given->stride[axis]);
}

static wn_value *interleave(wn_graph *graph, const wn_node *node, const wn_window *given,
                            const wn_window *window) {
    wn_value *weights = weights_by_phase(graph, node->inputs[1], given, window->kernel);
    wn_value *bias =
        bias_by_phase(graph, wn_node_input(node, 2), (size_t)(given->stride[0] * given->stride[1]));
    wn_value *x = wn_as_plane(graph, node->inputs[0]);
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, bias), window, NULL);
    x = wn_merge_phases(graph, wn_stored_like(x, node->outputs[0]), 1, given->stride[1]);
    return wn_merge_phases(graph, x, 0, given->stride[0]);
}

/* A sequence is viewed as one column, which a kernel as wide as the stride sweeps into that many.
 * For a short stride those products cost less than a Transpose. */
static wn_value *sweep(wn_graph *graph, const wn_node *node, wn_window given,
                       const wn_window *window) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    int64_t step = given.stride[1], rows = window->kernel[1];
    wn_window down = {
        {rows, step}, {1, 1}, {1, 1}, {window->before[1], step - 1}, {window->after[1], step - 1}};
    given.stride[0] = given.stride[1] = 1;
    wn_value *weights =
        weights_by_phase(graph, node->inputs[1], &given, (int64_t[]){1, rows * step});
    weights = wn_constant_part(graph, weights, 0,
                               WN_SHAPE(y->shape.dims[1], x->shape.dims[1], rows, step));
    x = wn_reshaped(graph, x, WN_SHAPE(x->shape.dims[0], x->shape.dims[1], wn_extent(x, 1), 1));
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, wn_node_input(node, 2)), &down, NULL);
    if (!x)
        return NULL;
    return wn_reshaped(graph, wn_stored_like(x, y),
                       WN_SHAPE(y->shape.dims[0], y->shape.dims[1], 1, wn_extent(x, 0) * step));
}

static bool is_one_row(const wn_node *node, const wn_window *window) {
    return window->kernel[0] == 1 && !window->before[0] && wn_extent(node->inputs[0], 0) == 1 &&
           wn_extent(node->outputs[0], 0) == 1;
}

static void apply(wn_graph *graph, wn_node *node, int limit) {
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    wn_window given, window = wn_unit_window();
    wn_window_of(node, &given);
    int64_t skipped[2];
    for (int axis = 0; axis < 2; axis++) {
        /* Steps `first` to `end` of the uncropped result are computed. */
        int64_t step = given.stride[axis], before = given.before[axis];
        int64_t taps = window.kernel[axis] = taps_along(&given, axis);
        int64_t first = before < 0 ? -wn_ceil_div(-before, step) : WN_MIN(before / step, taps - 1);
        int64_t end = wn_ceil_div(WN_MAX(before + wn_extent(y, axis), 0), step);
        window.before[axis] = taps - 1 - first;
        window.after[axis] = WN_MAX(WN_MAX(end, first + 1) - wn_extent(x, axis), 0);
        skipped[axis] = before - first * step;
    }
    bool sweeps = is_one_row(node, &given) && given.stride[1] > 1 &&
                  given.stride[1] <= LONGEST_SWEEP && window.kernel[1] <= limit;
    x = sweeps ? sweep(graph, node, given, &window) : interleave(graph, node, &given, &window);
    for (int axis = 0; axis < 2; axis++)
        x = wn_part_of(graph, x, 2 + axis, skipped[axis], wn_extent(y, axis));
    wn_graph_replace(graph, y, wn_reshaped(graph, x, y->shape));
}

static bool fits(const wn_node *node, int limit) {
    wn_window window;
    if (node->op != WN_OP_ConvTranspose || wn_node_int(node, "group", 1) > 1 ||
        !wn_is_map(node->inputs[0]) || !wn_is_map(node->outputs[0]) || !wn_window_of(node, &window))
        return false;
    const wn_value *weights = node->inputs[1], *bias = wn_node_input(node, 2);
    return weights->data && (weights->quant.count <= 1 || weights->quant.axis == 1) &&
           (!bias || bias->data) && window.rate[0] * window.rate[1] == 1 &&
           !is_usual(node, &window) &&
           (is_one_row(node, &window) ||
            WN_MAX(taps_along(&window, 0), taps_along(&window, 1)) <= limit);
}

const wn_rewrite wn_rewrite_deconv_to_conv = {"deconv_to_conv", fits, apply,
                                              .option_name = "kernel"};
