/* Some chips have only dense kernels. A global pool then costs the square of its channels, and from
 * about a thousand on the driver wants a shader for it. But all its channels have one kernel. So
 * their planes are viewed one below the other, and of the windows that slide down those, the ones
 * that cover just a plane are kept. The integers stay the same. */
#include <string.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/forms/run.h"
#include "compiler/passes/window.h"

/* The driver wants a shader for a plane with more rows than this. */
enum { MOST_WHOLE = 128, LEAST_STACKS = 8, MOST_ROWS = 8191 };

static bool has_one_kernel(const wn_value *weights) {
    size_t size = wn_shape_count(&weights->shape) * wn_type_size(weights->type);
    size_t each = size / (size_t)weights->shape.dims[0];
    return weights->quant.count == 1 &&
           memcmp(weights->data, (const char *)weights->data + each, size - each) == 0;
}

/* The fewest that divide the channels and are low enough; 0 if those would be many. */
static int64_t stacks_for(const wn_value *x) {
    int64_t channels = x->shape.dims[1];
    for (int64_t stacks = LEAST_STACKS; stacks <= MOST_WHOLE; stacks++)
        if (channels % stacks == 0 && channels / stacks * wn_extent(x, 0) <= MOST_ROWS)
            return stacks;
    return 0;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (!wn_is_plain_conv(node) || !wn_is_depthwise(node) || wn_node_input(node, 2) ||
        !wn_window_of(node, &window) || wn_window_most_padding(&window))
        return false;
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    return x->shape.dims[1] > MOST_WHOLE && x->shape.dims[1] == y->shape.dims[1] &&
           window.kernel[0] == wn_extent(x, 0) && window.kernel[1] == wn_extent(x, 1) &&
           window.kernel[1] > 1 && stacks_for(x) && has_one_kernel(node->inputs[1]);
}

/* The first element of each row. */
static wn_value *first_column(wn_graph *graph, wn_value *x) {
    if (!x || wn_extent(x, 1) == 1)
        return x;
    wn_shape shape = WN_SHAPE(x->shape.dims[1], 1, 1, wn_extent(x, 1));
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < shape.dims[0]; i++)
        ones[i * shape.dims[3]] = 1;
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, ones)),
                   WN_INTS("group", shape.dims[0]));
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    int64_t batch = x->shape.dims[0], stacks = stacks_for(x), planes = x->shape.dims[1] / stacks;
    int64_t height = wn_extent(x, 0), width = wn_extent(x, 1);
    wn_window window = wn_unit_window();
    window.kernel[0] = height;
    window.kernel[1] = width;
    window.after[0] = height - 1;
    wn_value *weights =
        wn_constant_part(graph, node->inputs[1], 0, WN_SHAPE(stacks, 1, height, width));
    x = wn_reshaped(graph, x, WN_SHAPE(batch, stacks, planes * height, width));
    x = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights), &window,
                       WN_ATTRS(WN_INTS("group", stacks)));
    x = wn_reshaped(graph, wn_stored_like(x, y), WN_SHAPE(batch, stacks, planes, height));
    wn_graph_replace(graph, y, wn_reshaped(graph, first_column(graph, x), y->shape));
}

const wn_rewrite wn_rewrite_shallow_mean = {"shallow_mean", fits, apply};
