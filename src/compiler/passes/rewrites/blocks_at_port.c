/* A picture reaches the NPU with each block of pixels as channels. The host copies it to the port
 * anyway, and for a stride the NPU would need a pass through the DDR to do the same. The layers
 * that follow work on such blocks, with no stride, until their strides have used the blocks up.
 *
 * Blocks of 2x2 serve the first stride alone. Larger ones also keep the planes narrow.
 *
 * widest: the plane that the NN engine fetches well, where every layer reads the DDR; or 0. */
#include "compiler/passes/forms/run.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/tracing.h"

enum {
    MOST_PORT_CHANNELS = 4,
    FEWEST_PIXELS = 64 * 64,
    LARGEST_BLOCK = 8,
    MOST_CHANNELS = 512, /* of a layer's blocks, whose kernel is dense */
    LONGEST_STEM = 24
};

/* The nodes from the first convolution to the stride that ends the blocks. */
typedef struct {
    const wn_node *nodes[LONGEST_STEM];
    size_t count;
} stem;

static int64_t floor_div(int64_t count, int64_t each) {
    return (count - (count % each + each) % each) / each;
}

/* What a convolution with that window does to blocks of that side. */
static wn_window window_on_blocks(const wn_node *conv, int64_t side) {
    wn_window given, own = wn_unit_window();
    wn_window_of(conv, &given);
    for (int axis = 0; axis < 2; axis++) {
        int64_t last = side - given.stride[axis] + given.kernel[axis] - 1 - given.before[axis];
        own.before[axis] = wn_ceil_div(given.before[axis], side);
        own.after[axis] = WN_MAX(floor_div(last, side), 0);
        own.kernel[axis] = own.before[axis] + 1 + own.after[axis];
        own.after[axis] += wn_extent(conv->outputs[0], axis) / (side / given.stride[axis]) -
                           wn_extent(conv->inputs[0], axis) / side;
    }
    return own;
}

static bool reads_one_value(const wn_node *node) {
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return false;
    return node->input_count <= WN_MOST_RUN_INPUTS;
}

/* The side of the blocks of a node's result; 0 if it cannot work on blocks. */
static int64_t side_after(const wn_node *node, int64_t side) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    wn_window given;
    if (wn_maps_elements(node) || wn_is_unit_conv(node))
        return reads_one_value(node) ? side : 0;
    if (!wn_is_plain_conv(node) || !wn_window_of(node, &given) || wn_window_is_dilated(&given) ||
        given.stride[0] != given.stride[1] || side % given.stride[0] ||
        (wn_node_int(node, "group", 1) > 1 && !wn_is_depthwise(node)))
        return 0;
    int64_t next = side / given.stride[0];
    wn_window own = window_on_blocks(node, side);
    for (int axis = 0; axis < 2; axis++)
        if (wn_extent(x, axis) % side || wn_extent(y, axis) % next || own.after[axis] < 0)
            return 0;
    return WN_MAX(x->shape.dims[1] * side * side, y->shape.dims[1] * next * next) <= MOST_CHANNELS
               ? next
               : 0;
}

/* Empty if blocks of that side would outlast the nodes that can work on them. */
static stem stem_from(const wn_node *node, int64_t side) {
    stem found = {0};
    while (node && found.count < LONGEST_STEM && (side = side_after(node, side))) {
        const wn_value *y = node->outputs[0];
        found.nodes[found.count++] = node;
        if (side == 1)
            return found;
        node = y->uses == 1 && y->consumer && y->consumer->inputs[0] == y ? y->consumer : NULL;
    }
    return (stem){0};
}

/* Channel (c * side + row) * side + column holds that pixel of each block of channel c. */
static wn_shape shape_in_blocks(const wn_value *value, int64_t side) {
    const int64_t *dims = value->shape.dims;
    return WN_SHAPE(dims[0], dims[1] * side * side, dims[2] / side, dims[3] / side);
}

static wn_value *in_blocks(wn_graph *graph, wn_value *x, int64_t side) {
    const int64_t *dims = x->shape.dims;
    wn_shape split = WN_SHAPE(dims[0] * dims[1], dims[2] / side, side, dims[3] / side, side);
    return wn_reshaped(
        graph, wn_transposed(graph, wn_reshaped(graph, x, split), (const int64_t[]){0, 2, 4, 1, 3}),
        shape_in_blocks(x, side));
}

/* Zeros for a constant whose first axis has each channel `times` times in a row. */
static wn_value *zeros_repeating(wn_graph *graph, const wn_value *model, wn_shape shape,
                                 int64_t times) {
    wn_value own = *model;
    if (model->quant.count > 1) {
        float *scales = wn_graph_alloc(graph, (size_t)shape.dims[0], sizeof *scales);
        int32_t *zeros = wn_graph_alloc(graph, (size_t)shape.dims[0], sizeof *zeros);
        if (!scales || !zeros)
            return NULL;
        for (int64_t i = 0; i < shape.dims[0]; i++) {
            scales[i] = model->quant.scales[i / times];
            zeros[i] = model->quant.zero_points[i / times];
        }
        own.quant = (wn_quant){(size_t)shape.dims[0], 0, scales, zeros};
    }
    return wn_zeros_like(graph, &own, shape, 0);
}

static wn_value *weights_on_blocks(wn_graph *graph, const wn_node *conv, int64_t side,
                                   const wn_window *own) {
    const wn_value *old = conv->inputs[1];
    const int64_t *dims = old->shape.dims;
    wn_window given;
    wn_window_of(conv, &given);
    int64_t next = side / given.stride[0], inputs = conv->inputs[0]->shape.dims[1];
    int64_t each_group = dims[0] / wn_node_int(conv, "group", 1);
    wn_shape shape =
        WN_SHAPE(dims[0] * next * next, inputs * side * side, own->kernel[0], own->kernel[1]);
    wn_value *weights = zeros_repeating(graph, old, shape, next * next);
    for (int64_t i = 0; i < (int64_t)wn_shape_count(&old->shape) * next * next; i++) {
        int64_t from = i / (next * next), output = from / (dims[1] * dims[2] * dims[3]);
        int64_t taps[] = {from / dims[3] % dims[2], from % dims[3]};
        int64_t pixel[] = {i / next % next, i % next};
        int64_t to[] = {output * next * next + i % (next * next),
                        output / each_group * dims[1] + from / (dims[2] * dims[3]) % dims[1], 0, 0};
        for (int axis = 0; axis < 2; axis++) {
            int64_t place = own->before[axis] * side + pixel[axis] * given.stride[axis] +
                            taps[axis] - given.before[axis];
            to[1] = to[1] * side + place % side;
            to[2 + axis] = place / side;
        }
        wn_copy_element(weights, (size_t)wn_flat_index(to, shape.dims, 4), old, (size_t)from);
    }
    return weights;
}

static wn_value *convolve_blocks(wn_graph *graph, const wn_node *conv, wn_value *x, int64_t side,
                                 int64_t next) {
    const wn_value *given = wn_node_input(conv, 2);
    wn_window own = window_on_blocks(conv, side);
    int64_t channels = conv->outputs[0]->shape.dims[1] * next * next;
    wn_value *bias = given ? zeros_repeating(graph, given, WN_SHAPE(channels), next * next) : NULL;
    for (int64_t i = 0; given && i < channels; i++)
        wn_copy_element(bias, (size_t)i, given, (size_t)(i / (next * next)));
    x = wn_reshaped(graph, x, shape_in_blocks(conv->inputs[0], side));
    x = wn_emit_window(graph, WN_OP_Conv,
                       WN_IN(x, weights_on_blocks(graph, conv, side, &own), bias), &own, NULL);
    if (!x)
        return NULL;
    x->producer->origins = NULL;
    x->producer->origin_count = 0;
    wn_node_absorb(graph, x->producer, conv);
    return wn_stored_like(x, conv->outputs[0]);
}

/* A node that mixes no positions does not care in which order they lie. */
static wn_value *emit_on_blocks(wn_graph *graph, const wn_node *node, wn_value *x, int64_t side) {
    if (node->op == WN_OP_Conv && !wn_is_unit_conv(node))
        return convolve_blocks(graph, node, x, side, side_after(node, side));
    wn_value *inputs[WN_MOST_RUN_INPUTS] = {
        node->op == WN_OP_Conv ? wn_reshaped(graph, x, node->inputs[0]->shape) : x};
    for (size_t i = 1; i < node->input_count; i++)
        inputs[i] = node->inputs[i];
    return wn_emit_twin(graph, node, inputs, NULL);
}

static bool comes_from_the_host(const wn_value *x) {
    while (x->producer && !wn_does_arithmetic(x->producer) && x->producer->input_count &&
           x->producer->op != WN_OP_Concat && x->uses == 1)
        x = x->producer->inputs[0];
    return !x->producer && !x->data;
}

static bool fits(const wn_node *node, int widest) {
    (void)widest;
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_window_of(node, &window) || window.stride[0] != 2)
        return false;
    const wn_value *x = node->inputs[0];
    return x->quant.count && x->shape.rank == 4 && x->shape.dims[1] <= MOST_PORT_CHANNELS &&
           wn_extent(x, 0) * wn_extent(x, 1) >= FEWEST_PIXELS && comes_from_the_host(x);
}

static void apply(wn_graph *graph, wn_node *first, int widest) {
    wn_value *x = first->inputs[0];
    int64_t side = 2;
    while (widest && wn_type_size(x->type) == 1 && side < LARGEST_BLOCK &&
           wn_extent(x, 1) / side > widest)
        side *= 2;
    stem nodes = stem_from(first, side);
    while (!nodes.count && side > 2)
        nodes = stem_from(first, side /= 2);
    if (!nodes.count)
        return;
    x = in_blocks(graph, x, side);
    for (size_t i = 0; i < nodes.count; i++) {
        x = emit_on_blocks(graph, nodes.nodes[i], x, side);
        side = side_after(nodes.nodes[i], side);
    }
    wn_graph_replace(graph, nodes.nodes[nodes.count - 1]->outputs[0], x);
}

const wn_rewrite wn_rewrite_blocks_at_port = {"blocks_at_port", fits, apply,
                                              .option_name = "widest"};
