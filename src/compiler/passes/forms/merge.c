/* Forms that make one convolution of several nodes. The NN engine skips zero weights, so a merged
 * one costs less than its size suggests, and a value that is never written needs no memory. */
#include "compiler/passes/forms/filter.h"
#include "compiler/passes/forms/run.h"

static wn_window window_of(const wn_node *conv) {
    wn_window window = wn_unit_window();
    if (conv)
        wn_window_of(conv, &window);
    return window;
}

static bool same_plane(const wn_value *a, const wn_value *b) {
    return wn_extent(a, 0) == wn_extent(b, 0) && wn_extent(a, 1) == wn_extent(b, 1);
}

static bool same_strides(const wn_node *a, const wn_node *b) {
    wn_window first = window_of(a), second = window_of(b);
    return first.stride[0] == second.stride[0] && first.stride[1] == second.stride[1];
}

/* conv(a) + b, or conv(a) + conv(b), is one convolution of a and b joined. The option has a bit
 * for each input of the Add whose convolution is taken in. */
static const wn_node *absorbed(const wn_node *add, int option, size_t side) {
    return option >> side & 1 ? wn_sole_producer(add->inputs[side], WN_OP_Conv) : NULL;
}

static wn_value *addend_source(const wn_node *add, int option, size_t side) {
    const wn_node *conv = absorbed(add, option, side);
    return conv ? conv->inputs[0] : add->inputs[side];
}

static bool fits_absorb_add(const wn_node *node, int option) {
    enum { MOST_CHANNELS = 1024 };
    if (node->op != WN_OP_Add || !wn_is_map(node->outputs[0]) || node->outputs[0]->quant.count ||
        node->outputs[0]->shape.dims[1] > MOST_CHANNELS ||
        !wn_shape_equal(&node->inputs[0]->shape, &node->inputs[1]->shape))
        return false;
    for (size_t side = 0; side < 2; side++) {
        const wn_value *source = addend_source(node, option, side);
        if (source->data || source->quant.count ||
            (option >> side & 1 && !wn_is_filter(absorbed(node, option, side))))
            return false;
    }
    return same_strides(absorbed(node, option, 0), absorbed(node, option, 1)) &&
           same_plane(addend_source(node, option, 0), addend_source(node, option, 1));
}

static wn_filter filter_or_identity(wn_graph *graph, const wn_node *conv, int64_t channels) {
    if (conv)
        return wn_filter_of(graph, conv);
    wn_filter identity = wn_filter_zeros(graph, wn_unit_window(), channels, channels);
    for (int64_t i = 0; identity.weights && i < channels; i++)
        *wn_filter_kernel(&identity, i, i) = 1;
    return identity;
}

static void absorb_add(wn_graph *graph, wn_node *add, int option) {
    int64_t channels = add->outputs[0]->shape.dims[1];
    const wn_node *left = absorbed(add, option, 0), *right = absorbed(add, option, 1);
    wn_value *sources[] = {addend_source(add, option, 0), addend_source(add, option, 1)};
    wn_filter a = filter_or_identity(graph, left, channels);
    wn_filter b = filter_or_identity(graph, right, channels);
    int64_t offset = sources[0] == sources[1] ? 0 : a.inputs;
    wn_filter sum =
        wn_filter_zeros(graph, wn_window_union(&a.window, &b.window), channels, offset + b.inputs);
    wn_filter_add(&sum, &a, 0, 0);
    wn_filter_add(&sum, &b, 0, offset);
    wn_value *x = offset ? wn_joined(graph, (wn_operands){sources, 2}, 1) : sources[0];
    wn_value *y = wn_emit_filter(graph, x, &sum, left ? left : add, right ? right : add);
    if (y)
        y->uses = add->outputs[0]->uses;
    wn_graph_replace(graph, add->outputs[0], y);
}

const wn_rewrite wn_rewrite_absorb_add = {"absorb_add", fits_absorb_add, absorb_add,
                                          .options = {3, 1, 2}};

/* Two convolutions of one value are one with the output channels of both. */
static const wn_node *sibling_of(const wn_node *conv) {
    if (!wn_is_filter(conv) || wn_is_depthwise(conv) || conv->inputs[0]->uses < 2)
        return NULL;
    for (const wn_node *node = conv->next; node; node = node->next)
        if (node->inputs[0] == conv->inputs[0] && wn_is_filter(node) && !wn_is_depthwise(node) &&
            same_strides(conv, node) && same_plane(conv->outputs[0], node->outputs[0]))
            return node;
    return NULL;
}

static bool fits_merge_siblings(const wn_node *node, int option) {
    (void)option;
    return sibling_of(node);
}

static const wn_node *sole_reader(const wn_value *value, wn_op op) {
    return value->uses == 1 && value->consumer && value->consumer->op == op ? value->consumer
                                                                            : NULL;
}

static void merge_siblings(wn_graph *graph, wn_node *first, int option) {
    (void)option;
    const wn_node *second = sibling_of(first);
    wn_filter a = wn_filter_of(graph, first), b = wn_filter_of(graph, second);
    wn_filter both = wn_filter_zeros(graph, wn_window_union(&a.window, &b.window),
                                     a.outputs + b.outputs, a.inputs);
    wn_filter_add(&both, &a, 0, 0);
    wn_filter_add(&both, &b, a.outputs, 0);
    wn_value *y = wn_emit_filter(graph, first->inputs[0], &both, first, second);
    wn_value *ends[] = {first->outputs[0], second->outputs[0]};
    if (y && sole_reader(ends[0], WN_OP_Relu) && sole_reader(ends[1], WN_OP_Relu)) {
        y = wn_emit_twin(graph, ends[0]->consumer, &y, NULL);
        wn_node_absorb(graph, y ? y->producer : NULL, ends[1]->consumer);
        for (size_t i = 0; i < 2; i++)
            ends[i] = ends[i]->consumer->outputs[0];
    }
    const wn_node *concat = sole_reader(ends[0], WN_OP_Concat);
    if (concat && concat->input_count == 2 && concat->inputs[1] == ends[1] && ends[1]->uses == 1 &&
        wn_node_int(concat, "axis", 0) == 1) {
        wn_graph_replace(graph, concat->outputs[0], y);
        return;
    }
    wn_graph_replace(graph, ends[0], wn_part_of(graph, y, 1, 0, a.outputs));
    wn_graph_replace(graph, ends[1], wn_part_of(graph, y, 1, a.outputs, b.outputs));
}

const wn_rewrite wn_rewrite_merge_siblings = {"merge_siblings", fits_merge_siblings, merge_siblings,
                                              .options = {1}};

/* Two convolutions in a row are one, if either of them is 1x1. */
static bool has_bias(const wn_node *conv) {
    const wn_value *bias = wn_node_input(conv, 2);
    return bias && !(wn_is_uniform(bias) && wn_real_at(bias, 0) == 0);
}

static void add_product(wn_filter *merged, const wn_filter *first, const wn_filter *second,
                        int64_t output, int64_t middle) {
    int64_t taps = wn_filter_taps(first);
    for (int64_t outer = 0; outer < wn_filter_taps(second); outer++) {
        double factor = wn_filter_kernel(second, output, middle)[outer];
        merged->bias[output] += factor * first->bias[middle];
        for (int64_t input = 0; factor != 0 && input < first->inputs; input++)
            for (int64_t inner = 0; inner < taps; inner++)
                wn_filter_kernel(merged, output, input)[outer + inner] +=
                    factor * wn_filter_kernel(first, middle, input)[inner];
    }
}

/* Of `node` and the convolution that it reads. */
static wn_filter product_of(wn_graph *graph, const wn_node *node) {
    wn_filter first = wn_filter_of(graph, node->inputs[0]->producer);
    wn_filter second = wn_filter_of(graph, node);
    wn_filter merged = wn_filter_zeros(graph, wn_is_unit_conv(node) ? first.window : second.window,
                                       second.outputs, first.inputs);
    for (int64_t output = 0; !graph->failure && output < merged.outputs; output++) {
        merged.bias[output] = second.bias[output];
        for (int64_t middle = 0; middle < second.inputs; middle++)
            add_product(&merged, &first, &second, output, middle);
    }
    return merged;
}

/* The NN engine reads FP16 weights below 2^-14 as zero. That must cost little more than rounding,
 * which also keeps apart what `lift_weights` has separated. */
static wn_status product_survives(const wn_node *node, bool *out_survives) {
    WN_SCRATCH(scratch);
    wn_graph *memory = NULL;
    WN_TRY(wn_graph_create(&scratch, &memory));
    wn_filter merged = product_of(memory, node);
    double lost = 0, total = 0;
    for (int64_t i = 0;
         merged.weights && i < merged.outputs * merged.inputs * wn_filter_taps(&merged); i++) {
        double energy = merged.weights[i] * merged.weights[i];
        total += energy;
        lost += energy < 0x1p-28 ? energy : 0;
    }
    *out_survives = !memory->failure && lost <= 0x1p-20 * total;
    return wn_dismiss(wn_graph_tidy(memory));
}

static bool fits_merge_pair(const wn_node *node, int option) {
    (void)option;
    if (!wn_is_filter(node) || !wn_is_filter(node->inputs[0]->producer))
        return false;
    const wn_node *first = node->inputs[0]->producer;
    wn_window window = window_of(node);
    /* Padding stands for zeros of the first one's result, and so must not gain its bias. */
    bool pads_bias = has_bias(first) && wn_window_most_padding(&window);
    return wn_is_unit_conv(node) || (wn_is_unit_conv(first) && !pads_bias);
}

static void merge_pair(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    const wn_node *before = node->inputs[0]->producer;
    wn_filter merged = product_of(graph, node);
    wn_graph_replace(graph, node->outputs[0],
                     wn_emit_filter(graph, before->inputs[0], &merged, before, node));
}

const wn_rewrite wn_rewrite_merge_pair = {"merge_pair", fits_merge_pair, merge_pair, .options = {1},
                                          .confirm = product_survives};
