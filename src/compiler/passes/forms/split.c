/* Forms that do a run of layers in parts, so that each part's values and weights fit the SRAM. */
#include "compiler/passes/forms/run.h"

enum {
    MOST_PARTS = 32,
    KIBIBYTE = 1024,
    SMALL_RESULT = 128 * KIBIBYTE /* below which the driver keeps a value in the SRAM */
};

static int64_t largest_result(const wn_run *run) {
    int64_t largest = 0;
    for (size_t i = 0; i < run->count; i++)
        largest = WN_MAX(largest, wn_bytes_on_npu(run->nodes[i]->outputs[0]));
    return largest;
}

static int64_t divided_up(int64_t amount, int64_t unit) {
    return (amount + unit - 1) / unit;
}

/* A dense convolution, and what follows it channel by channel, for some output channels at a time.
 * The option is the most KiB of weights in a part, whose channels are a multiple of the NN cores.
 */
static int64_t channels_in_part(const wn_run *run, int kibibytes) {
    int64_t bytes = wn_bytes_on_npu(run->nodes[0]->inputs[1]);
    int64_t parts = WN_MIN(divided_up(WN_MAX(bytes, 1), kibibytes * KIBIBYTE), MOST_PARTS);
    return 4 * divided_up(run->output->shape.dims[1], 4 * parts);
}

static bool fits_split_channels(const wn_node *node, int option) {
    if (!wn_is_plain_conv(node) || wn_node_int(node, "group", 1) > 1)
        return false;
    wn_run run = wn_run_from(node, wn_keeps_channels, WN_LONGEST_RUN, false);
    return channels_in_part(&run, option) < run.output->shape.dims[1];
}

static void split_channels(wn_graph *graph, wn_node *node, int option) {
    wn_run run = wn_run_from(node, wn_keeps_channels, WN_LONGEST_RUN, false);
    wn_split_by_channels(graph, &run, channels_in_part(&run, option));
}

const wn_rewrite wn_rewrite_split_channels = {"split_channels", fits_split_channels, split_channels,
                                              .options = {24, 56, 104}};

/* Any run of local layers, for the upper and the lower half of the plane in turn; for a sequence,
 * the earlier and the later half. They overlap by what the windows need. The driver tiles a chain
 * by itself, but sends all of it through the DDR if it is too long, and the halves end a chain.
 * The option is the most windows in the run. */
typedef struct {
    int64_t start, end;
} range;

static bool is_local(const wn_node *node) {
    return wn_maps_elements(node) || wn_is_max_pool(node) || wn_is_plain_conv(node);
}

static wn_run local_run(const wn_node *first, int option) {
    return wn_run_from(first, is_local, (size_t)option, true);
}

/* Of a tensor; a window's is the height for axis 2 of a plane, and else the width. */
static int strip_axis(const wn_run *run) {
    return wn_extent(run->output, 0) > 1 ? 2 : run->output->shape.rank - 1;
}

static bool sees_only_padding(const wn_node *node) {
    wn_window window;
    for (int axis = 0; wn_window_of(node, &window) && axis < 2; axis++)
        if (WN_MAX(window.before[axis], window.after[axis]) >= wn_window_span(&window, axis))
            return true;
    return false;
}

static bool can_halve(const wn_node *node, int option) {
    if (!wn_is_plain_conv(node))
        return false;
    wn_run run = local_run(node, option);
    for (size_t i = 0; i < run.count; i++)
        if (sees_only_padding(run.nodes[i]))
            return false;
    return run.output->shape.dims[strip_axis(&run)] > 1;
}

static bool fits_split_rows(const wn_node *node, int option) {
    if (!can_halve(node, option))
        return false;
    wn_run run = local_run(node, option);
    return run.count > 2 && largest_result(&run) >= SMALL_RESULT;
}

/* What a node reads to make `made`. If it has a window, that gets the strip's padding. */
static range needed_for(const wn_node *node, int axis, range made, wn_window *out_window) {
    if (!wn_window_of(node, out_window))
        return made;
    int side = axis == node->outputs[0]->shape.rank - 1;
    int64_t stride = out_window->stride[side], length = node->inputs[0]->shape.dims[axis];
    int64_t start = made.start * stride - out_window->before[side];
    int64_t end = start + (made.end - made.start - 1) * stride + wn_window_span(out_window, side);
    out_window->before[side] = WN_MAX(-start, 0);
    out_window->after[side] = WN_MAX(end - length, 0);
    return (range){WN_MAX(start, 0), WN_MIN(end, length)};
}

static void find_ranges(const wn_run *run, range last, range *out_ranges) {
    for (size_t i = 0; i < run->count; i++)
        out_ranges[i] = i + 1 == run->count ? last : (range){INT64_MAX, 0};
    for (size_t i = run->count; i--;) {
        wn_window window;
        range needed = needed_for(run->nodes[i], strip_axis(run), out_ranges[i], &window);
        for (size_t j = 0; j < run->nodes[i]->input_count; j++) {
            int place = wn_run_place(run, run->nodes[i]->inputs[j]);
            if (place >= 0)
                out_ranges[place] = (range){WN_MIN(out_ranges[place].start, needed.start),
                                            WN_MAX(out_ranges[place].end, needed.end)};
        }
    }
}

static wn_value *emit_strip(wn_graph *graph, const wn_run *run, range last) {
    wn_value *copies[WN_LONGEST_RUN] = {0};
    range ranges[WN_LONGEST_RUN];
    int axis = strip_axis(run);
    find_ranges(run, last, ranges);
    for (size_t i = 0; i < run->count; i++) {
        const wn_node *node = run->nodes[i];
        wn_window window;
        range needed = needed_for(node, axis, ranges[i], &window);
        wn_value *inputs[WN_MOST_RUN_INPUTS] = {0};
        for (size_t j = 0; j < node->input_count; j++) {
            int place = wn_run_place(run, node->inputs[j]);
            int64_t start = place < 0 ? 0 : ranges[place].start;
            inputs[j] = place < 0 ? node->inputs[j] : copies[place];
            if (inputs[j] && !inputs[j]->data)
                inputs[j] = wn_part_of(graph, inputs[j], axis, needed.start - start,
                                       needed.end - needed.start);
        }
        bool slides = wn_op_info(node->op)->family == WN_FAMILY_WINDOW;
        copies[i] = wn_emit_twin(graph, node, inputs, slides ? &window : NULL);
    }
    return copies[run->count - 1];
}

static void split_rows(wn_graph *graph, wn_node *node, int option) {
    wn_run run = local_run(node, option);
    int axis = strip_axis(&run);
    int64_t length = run.output->shape.dims[axis];
    wn_value *first = emit_strip(graph, &run, (range){0, length / 2});
    wn_value *second = emit_strip(graph, &run, (range){length / 2, length});
    wn_graph_replace(graph, run.output, wn_joined(graph, WN_IN(first, second), axis));
}

const wn_rewrite wn_rewrite_split_rows = {"split_rows", fits_split_rows, split_rows,
                                          .options = {8, 5}};

/* The same for one convolution, only to end the chain before it. That is cheapest where a plane has
 * just shrunk. */
static bool fits_end_chain(const wn_node *node, int option) {
    const wn_node *before = node->inputs[0]->producer;
    while (before && wn_maps_elements(before))
        before = before->inputs[0]->producer;
    return before && (wn_is_max_pool(before) || wn_is_plain_conv(before)) &&
           wn_bytes_on_npu(before->inputs[0]) >= SMALL_RESULT &&
           wn_extent(before->outputs[0], 1) < wn_extent(before->inputs[0], 1) &&
           can_halve(node, option);
}

const wn_rewrite wn_rewrite_end_chain = {"end_chain", fits_end_chain, split_rows, .options = {1}};
