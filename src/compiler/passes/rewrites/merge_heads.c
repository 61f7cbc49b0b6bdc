/* A detector's heads are 1x1 convolutions with few results, which each fetch one large value from
 * the DDR. One convolution with the channels of all fetches it once.
 *
 * sram: the bytes in which the driver keeps values. */
#include "compiler/passes/forms/filter.h"
#include "compiler/passes/forms/run.h"

enum { MOST_HEADS = 8, FARTHEST_HEAD = 256 };

static bool is_head(const wn_node *node, const wn_value *x) {
    return wn_is_filter(node) && node->inputs[0] == x && node->outputs[0]->uses &&
           wn_is_unit_conv(node) && !wn_is_depthwise(node) &&
           4 * node->outputs[0]->shape.dims[1] <= x->shape.dims[1];
}

/* As a convolution, since a view would keep the driver from bands and from interleaving channels.
 */
static wn_value *picked(wn_graph *graph, wn_value *x, int64_t start, int64_t count) {
    wn_shape shape = WN_SHAPE(count, x->shape.dims[1], 1, 1);
    shape.rank = x->shape.rank;
    double *ones = wn_zero_reals(graph, shape);
    for (int64_t i = 0; ones && i < count; i++)
        ones[i * shape.dims[1] + start + i] = 1;
    return WN_EMIT(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, ones)));
}

static bool fits(const wn_node *node, int sram) {
    const wn_value *x = wn_node_input(node, 0);
    return x && x->uses > 1 && is_head(node, x) && x->shape.dims[0] == 1 &&
           (double)wn_bytes_on_npu(x) > 0.9 * sram;
}

static void apply(wn_graph *graph, wn_node *first, int sram) {
    (void)sram;
    wn_value *x = first->inputs[0];
    const wn_node *heads[MOST_HEADS], *node = first;
    size_t count = 0;
    int64_t channels = 0;
    for (int i = 0; node && i < FARTHEST_HEAD && count < MOST_HEADS; i++, node = node->next)
        if (is_head(node, x)) {
            heads[count++] = node;
            channels += node->outputs[0]->shape.dims[1];
        }
    if (count < 2)
        return;
    wn_filter all = wn_filter_zeros(graph, wn_unit_window(), channels, x->shape.dims[1]);
    for (size_t i = 0, start = 0; i < count; i++) {
        wn_filter part = wn_filter_of(graph, heads[i]);
        wn_filter_add(&all, &part, (int64_t)start, 0);
        start += (size_t)part.outputs;
    }
    wn_value *y = wn_emit_filter(graph, x, &all, first, heads[1]);
    for (size_t i = 0, start = 0; y && i < count; i++) {
        wn_value *old = heads[i]->outputs[0];
        wn_node_absorb(graph, y->producer, heads[i]);
        wn_graph_replace(graph, old, picked(graph, y, (int64_t)start, old->shape.dims[1]));
        start += (size_t)old->shape.dims[1];
        old->uses = 0; /* so that the walk passes over it */
    }
}

const wn_rewrite wn_rewrite_merge_heads = {"merge_heads", fits, apply, .option_name = "sram"};
