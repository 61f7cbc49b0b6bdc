/* Forms that lay the same elements out in another plane. Reshaping moves nothing on the NPU. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/phases.h"

enum { TALLEST_KERNEL = 15 };

static wn_shape plane_of(const wn_value *value, int64_t height, int64_t width) {
    return WN_SHAPE(value->shape.dims[0], value->shape.dims[1], height, width);
}

/* `conv` with other weights and another window, on `x`. */
static wn_value *emit_conv(wn_graph *graph, const wn_node *conv, wn_value *x, wn_value *weights,
                           const wn_window *window) {
    return wn_emit_twin(graph, conv, (wn_value *[]){x, weights, wn_node_input(conv, 2)}, window);
}

/* Layers that mix no positions, on a plane of another width: the widest up to the option. */
static bool mixes_no_positions(const wn_node *node) {
    return wn_maps_elements(node) || wn_is_unit_conv(node);
}

static int64_t area_of(const wn_value *value) {
    return wn_extent(value, 0) * wn_extent(value, 1);
}

static int64_t width_up_to(const wn_value *value, int64_t width) {
    while (area_of(value) % width)
        width--;
    return width;
}

static bool fits_refold(const wn_node *node, int option) {
    if (!wn_is_unit_conv(node))
        return false;
    int64_t width = width_up_to(node->inputs[0], option);
    return 3 * width > option && width != wn_extent(node->inputs[0], 1);
}

static wn_value *before_reshapes(wn_value *value) {
    while (value->producer && wn_is_reshape(value->producer) &&
           wn_same_storage(value, value->producer->inputs[0]))
        value = value->producer->inputs[0];
    return value;
}

void wn_refold_node(wn_graph *graph, const wn_node *node, int64_t width) {
    wn_value *y = node->outputs[0], *inputs[WN_MOST_RUN_INPUTS] = {0};
    wn_window unit = wn_unit_window();
    for (size_t i = 0; i < node->input_count; i++) {
        wn_value *x = inputs[i] = node->inputs[i];
        if (x && !x->data)
            inputs[i] =
                wn_reshaped(graph, before_reshapes(x), plane_of(x, area_of(x) / width, width));
    }
    bool is_conv = node->op == WN_OP_Conv;
    if (is_conv && inputs[1])
        inputs[1] = wn_constant_part(graph, inputs[1], 0, plane_of(inputs[1], 1, 1));
    wn_value *twin = wn_emit_twin(graph, node, inputs, is_conv ? &unit : NULL);
    wn_graph_replace(graph, y, wn_reshaped(graph, twin, y->shape));
}

static void refold(wn_graph *graph, wn_node *first, int option) {
    wn_run run = wn_run_from(first, mixes_no_positions, WN_LONGEST_RUN, true);
    int64_t width = width_up_to(run.input, option);
    for (size_t i = 0; i < run.count; i++)
        wn_refold_node(graph, run.nodes[i], width);
}

const wn_rewrite wn_rewrite_refold = {"refold", fits_refold, refold, .options = {8, 64}};

/* A dilated convolution of a sequence, as an undilated one down rows that are as long as the rate.
 */
static bool fits_polyphase(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_window_of(node, &window))
        return false;
    int64_t rate = window.rate[1];
    return rate > 1 && window.stride[1] == 1 && window.kernel[1] <= TALLEST_KERNEL &&
           wn_extent(node->inputs[0], 0) == 1 && !window.before[0] && !window.after[0] &&
           wn_extent(node->inputs[0], 1) % rate == 0 && window.before[1] % rate == 0 &&
           window.after[1] % rate == 0;
}

static void polyphase(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    wn_window window, column = wn_unit_window();
    wn_window_of(conv, &window);
    int64_t rate = window.rate[1];
    column.kernel[0] = window.kernel[1];
    column.before[0] = window.before[1] / rate;
    column.after[0] = window.after[1] / rate;
    wn_value *x = conv->inputs[0], *weights = conv->inputs[1], *y = conv->outputs[0];
    x = wn_reshaped(graph, x, plane_of(x, wn_extent(x, 1) / rate, rate));
    weights = wn_constant_part(graph, weights, 0, plane_of(weights, column.kernel[0], 1));
    wn_graph_replace(graph, y,
                     wn_reshaped(graph, emit_conv(graph, conv, x, weights, &column), y->shape));
}

const wn_rewrite wn_rewrite_polyphase = {"polyphase", fits_polyphase, polyphase, .options = {1}};

/* The driver does strides other than 2x2 on the slow TP engine. Here every position is computed,
 * and the wanted ones are picked from views in which they come first. */
static bool fits_subsample(const wn_node *node, int option) {
    (void)option;
    enum { LONGEST_STRIDE = 4 };
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_window_of(node, &window))
        return false;
    int64_t down = window.stride[0], along = window.stride[1];
    return WN_MAX(down, along) <= LONGEST_STRIDE && (down != along || down > 2);
}

/* The first element of each row. */
static wn_value *first_column(wn_graph *graph, wn_value *x) {
    if (!x)
        return NULL;
    int64_t channels = x->shape.dims[1], width = wn_extent(x, 1);
    double *ones = wn_zero_reals(graph, WN_SHAPE(channels, width));
    for (int64_t i = 0; ones && i < channels; i++)
        ones[i * width] = 1;
    wn_value *weights = wn_weights_for(graph, x, WN_SHAPE(channels, 1, 1, width), ones);
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, weights), WN_INTS("group", channels));
}

static void subsample(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    wn_run run = wn_run_from(conv, wn_maps_elements, 1, false);
    bool rectifies = run.count == 2 && run.nodes[1]->op == WN_OP_Relu;
    wn_value *y = rectifies ? run.output : conv->outputs[0], *x = conv->inputs[0];
    wn_window window;
    if (wn_is_sequence_conv(conv, &window))
        window.stride[0] = 1;
    else
        wn_window_of(conv, &window);
    int64_t down = window.stride[0], along = window.stride[1];
    int64_t height = wn_extent(y, 0), width = wn_extent(y, 1);
    for (int axis = 0; axis < 2; axis++) {
        window.after[axis] = wn_extent(y, axis) * window.stride[axis] - 1 +
                             wn_window_span(&window, axis) - window.before[axis] -
                             wn_extent(x, axis);
        window.stride[axis] = 1;
    }
    wn_value *all = emit_conv(graph, conv, x, conv->inputs[1], &window);
    if (rectifies)
        all = wn_emit_twin(graph, run.nodes[1], &all, NULL);
    if (along > 1)
        all =
            first_column(graph, wn_reshaped(graph, all, plane_of(y, height * down * width, along)));
    all =
        wn_part_of(graph, wn_reshaped(graph, all, plane_of(y, height, down * width)), 3, 0, width);
    wn_graph_replace(graph, y, wn_reshaped(graph, all, y->shape));
}

const wn_rewrite wn_rewrite_subsample = {"subsample", fits_subsample, subsample, .options = {1}};

/* A dense convolution of stride 2 in two steps: one that only gathers each 2x2 block into channels,
 * and an unstrided one of those. */
static bool fits_space_to_depth(const wn_node *node, int option) {
    (void)option;
    enum { MOST_CHANNELS = 64 };
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_window_of(node, &window) ||
        wn_node_int(node, "group", 1) > 1)
        return false;
    for (int axis = 0; axis < 2; axis++)
        if (window.stride[axis] != 2 || window.rate[axis] != 1 || window.kernel[axis] < 2)
            return false;
    return node->inputs[0]->shape.dims[1] <= MOST_CHANNELS &&
           (window.kernel[0] > 2 ||
            node->outputs[0]->shape.dims[1] > 4 * node->inputs[0]->shape.dims[1]);
}

static wn_value *gather_blocks(wn_graph *graph, wn_value *x, const wn_window *window) {
    int64_t channels = x->shape.dims[1];
    wn_shape shape = WN_SHAPE(4 * channels, channels, 2, 2);
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < 4 * channels; i++)
        ones[i * 4 * channels + i] = 1;
    wn_value *weights = wn_weights_for(graph, x, shape, ones);
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights), window, NULL);
}

static void space_to_depth(wn_graph *graph, wn_node *conv, int option) {
    (void)option;
    wn_window given, blocks = wn_unit_window(), rest = blocks;
    wn_window_of(conv, &given);
    for (int axis = 0; axis < 2; axis++) {
        int64_t length = wn_extent(conv->inputs[0], axis), shift = given.before[axis] % 2;
        blocks.kernel[axis] = blocks.stride[axis] = 2;
        blocks.before[axis] = shift;
        rest.kernel[axis] = (given.kernel[axis] + 1) / 2;
        rest.before[axis] = given.before[axis] / 2;
        int64_t wanted =
            wn_extent(conv->outputs[0], axis) + rest.kernel[axis] - 1 - rest.before[axis];
        int64_t made = WN_MIN(wanted, (length + shift + 1) / 2);
        blocks.after[axis] = WN_MAX(2 * made - shift - length, 0);
        rest.after[axis] = wanted - made;
    }
    wn_value *weights = wn_weights_by_phase(graph, conv->inputs[1], given.stride);
    wn_value *x = gather_blocks(graph, conv->inputs[0], &blocks);
    wn_graph_replace(graph, conv->outputs[0], emit_conv(graph, conv, x, weights, &rest));
}

const wn_rewrite wn_rewrite_space_to_depth = {"space_to_depth", fits_space_to_depth, space_to_depth,
                                              .options = {1}};
