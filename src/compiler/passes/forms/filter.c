#include "compiler/passes/forms/filter.h"

enum { MOST_WEIGHTS = 1 << 22 };

bool wn_is_filter(const wn_node *node) {
    wn_window window;
    if (!node || !wn_is_plain_conv(node) || !wn_window_of(node, &window))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->quant.count)
            return false;
    size_t groups = (size_t)wn_node_int(node, "group", 1);
    return !node->outputs[0]->quant.count && window.rate[0] == 1 && window.rate[1] == 1 &&
           (groups == 1 || wn_is_depthwise(node)) &&
           wn_shape_count(&node->inputs[1]->shape) * groups <= MOST_WEIGHTS;
}

wn_filter wn_filter_zeros(wn_graph *graph, wn_window window, int64_t outputs, int64_t inputs) {
    wn_filter filter = {window, outputs, inputs};
    filter.bias = wn_zero_reals(graph, WN_SHAPE(outputs));
    if (filter.bias)
        filter.weights = wn_zero_reals(graph, WN_SHAPE(outputs, inputs, wn_filter_taps(&filter)));
    return filter;
}

wn_filter wn_filter_of(wn_graph *graph, const wn_node *conv) {
    const wn_value *weights = conv->inputs[1], *bias = wn_node_input(conv, 2);
    wn_window window;
    wn_window_of(conv, &window);
    wn_filter filter =
        wn_filter_zeros(graph, window, weights->shape.dims[0], conv->inputs[0]->shape.dims[1]);
    int64_t each = weights->shape.dims[1], sharing = filter.outputs / wn_node_int(conv, "group", 1);
    size_t next = 0;
    for (int64_t output = 0; filter.weights && output < filter.outputs; output++) {
        double *row = wn_filter_kernel(&filter, output, output / sharing * each);
        for (int64_t i = 0; i < each * wn_filter_taps(&filter); i++)
            row[i] = wn_real_at(weights, next++);
        filter.bias[output] = bias ? wn_real_at(bias, (size_t)output) : 0;
    }
    return filter;
}

wn_window wn_window_union(const wn_window *a, const wn_window *b) {
    wn_window both = *a;
    for (int axis = 0; axis < 2; axis++) {
        int64_t reach = a->kernel[axis] - a->before[axis];
        int64_t growth = WN_MAX(b->kernel[axis] - b->before[axis] - reach, 0);
        both.before[axis] = WN_MAX(a->before[axis], b->before[axis]);
        both.kernel[axis] = both.before[axis] + reach + growth;
        both.after[axis] += growth;
    }
    return both;
}

void wn_filter_add(wn_filter *whole, const wn_filter *part, int64_t output, int64_t input) {
    const wn_window *outer = &whole->window, *inner = &part->window;
    int64_t corner = (outer->before[0] - inner->before[0]) * outer->kernel[1] + outer->before[1] -
                     inner->before[1];
    for (int64_t row = 0; whole->weights && part->weights && row < part->outputs; row++) {
        whole->bias[output + row] += part->bias[row];
        for (int64_t column = 0; column < part->inputs; column++) {
            double *to = wn_filter_kernel(whole, output + row, input + column) + corner;
            const double *from = wn_filter_kernel(part, row, column);
            for (int64_t tap = 0; tap < wn_filter_taps(part); tap++)
                to[tap / inner->kernel[1] * outer->kernel[1] + tap % inner->kernel[1]] += from[tap];
        }
    }
}

wn_value *wn_emit_filter(wn_graph *graph, wn_value *x, const wn_filter *filter, const wn_node *a,
                         const wn_node *b) {
    const int64_t *kernel = filter->window.kernel;
    wn_shape shape = x && x->shape.rank == 3
                         ? WN_SHAPE(filter->outputs, filter->inputs, kernel[1])
                         : WN_SHAPE(filter->outputs, filter->inputs, kernel[0], kernel[1]);
    wn_value *weights = wn_weights_for(graph, x, shape, filter->weights);
    wn_value *bias = wn_bias_for(graph, x, weights, filter->outputs, filter->bias);
    wn_value *y = wn_emit_window(graph, WN_OP_Conv, WN_IN(x, weights, bias), &filter->window, NULL);
    if (y) {
        wn_node_absorb(graph, y->producer, a);
        wn_node_absorb(graph, y->producer, b);
    }
    return y;
}
