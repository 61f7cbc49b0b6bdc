/* Where a chip has no depthwise kernels the driver makes dense ones, whose weights, cycles and time
 * to compile grow with the square of their channels. So it takes a block of them at a time, with
 * what follows channel by channel.
 *
 * bytes: whether that is so for 8 bits too, as it is for int16. */
#include "compiler/passes/forms/run.h"

enum { MULTIPLE = 8 };

/* The most channels that stay whole, and the most in a block. Zeros of 8 bits are cheap, and on a
 * tiny plane an operation's start costs more than they do. */
static int64_t most_whole(const wn_value *x) {
    return x->type == WAVENN_I16 ? 95 : 256;
}

static int64_t most_in_block(const wn_value *x) {
    return x->type == WAVENN_I16 ? 56 : wn_extent(x, 0) * wn_extent(x, 1) > 64 ? 96 : 192;
}

static bool fits(const wn_node *node, int bytes) {
    const wn_value *x = node->inputs[0];
    return wn_is_plain_conv(node) && wn_is_depthwise(node) && node->outputs[0]->uses &&
           (x->type == WAVENN_I16 || (bytes && x->quant.count)) && x->shape.dims[0] == 1 &&
           x->shape.dims[1] > most_whole(x) && x->shape.dims[1] == node->outputs[0]->shape.dims[1];
}

static bool rectifies_or_is_depthwise(const wn_node *node) {
    return node->op == WN_OP_Relu || (wn_keeps_channels(node) && node->op == WN_OP_Conv);
}

static void apply(wn_graph *graph, wn_node *conv, int bytes) {
    (void)bytes;
    const wn_value *x = conv->inputs[0];
    int64_t channels = x->shape.dims[1], blocks = wn_ceil_div(channels, most_in_block(x));
    wn_run run = wn_run_from(conv, rectifies_or_is_depthwise, WN_LONGEST_RUN, false);
    wn_split_by_channels(graph, &run, wn_ceil_div(channels, blocks * MULTIPLE) * MULTIPLE);
}

const wn_rewrite wn_rewrite_split_depthwise = {"split_depthwise", fits, apply,
                                               .option_name = "bytes"};
