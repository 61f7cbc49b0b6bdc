#include "compiler/passes/forms/run.h"

#include <string.h>

#include "graph/infer.h"

int wn_run_place(const wn_run *run, const wn_value *value) {
    for (size_t i = 0; i < run->count; i++)
        if (run->nodes[i]->outputs[0] == value)
            return (int)i;
    return -1;
}

/* How many of a node's inputs the run makes; -1 if it reads any other that it may not. */
static int reads_within(const wn_run *run, const wn_node *node, bool rereads) {
    int count = 0;
    if (node->input_count > WN_MOST_RUN_INPUTS || node->output_count != 1 || node->inputs[0]->data)
        return -1;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (wn_run_place(run, input) >= 0)
            count++;
        else if (input && !input->data && !(rereads && input == run->input))
            return -1;
    }
    return count;
}

wn_run wn_run_from(const wn_node *first, bool (*admits)(const wn_node *), size_t most_windows,
                   bool rereads) {
    wn_run run = {{first}, 1, first->inputs[0]};
    size_t unread = first->outputs[0]->uses, windows = 1, closed = 1;
    for (const wn_node *node = first->next; node && run.count < WN_LONGEST_RUN; node = node->next) {
        int reads = reads_within(&run, node, rereads);
        windows += wn_op_info(node->op)->family == WN_FAMILY_WINDOW;
        if (reads < 0 || windows > most_windows || !admits(node))
            break;
        run.nodes[run.count++] = node;
        unread -= (size_t)reads;
        closed = unread ? closed : run.count;
        unread += node->outputs[0]->uses;
    }
    run.count = closed;
    run.output = run.nodes[closed - 1]->outputs[0];
    return run;
}

bool wn_maps_elements(const wn_node *node) {
    if (!wn_is_pointwise(node))
        return false;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && (input->data ? wn_shape_count(&input->shape) != 1
                                  : !wn_shape_equal(&input->shape, &node->outputs[0]->shape)))
            return false;
    }
    return true;
}

bool wn_is_unit_conv(const wn_node *node) {
    wn_window window, unit = wn_unit_window();
    return wn_is_plain_conv(node) && wn_window_of(node, &window) &&
           memcmp(&window, &unit, sizeof unit) == 0;
}

bool wn_is_max_pool(const wn_node *node) {
    wn_window window;
    return node->op == WN_OP_MaxPool && node->output_count == 1 && wn_window_of(node, &window);
}

wn_value *wn_emit_twin(wn_graph *graph, const wn_node *node, wn_value *const *inputs,
                       const wn_window *window) {
    wn_node *twin = wn_graph_node(graph, node->op, inputs, node->input_count, 1);
    for (size_t i = 0; i < node->attr_count; i++)
        wn_node_set(graph, twin, node->attrs[i]);
    if (graph->failure)
        return NULL;
    if (window)
        wn_window_set(graph, twin, window);
    if (wn_is_depthwise(node))
        wn_node_set(graph, twin, WN_INTS("group", inputs[0]->shape.dims[1]));
    twin->origins = NULL;
    twin->origin_count = 0;
    wn_node_absorb(graph, twin, node);
    wn_stored_like(twin->outputs[0], node->outputs[0]);
    return wn_graph_note(graph, wn_infer(graph, twin)) ? twin->outputs[0] : NULL;
}

wn_value *wn_constant_part(wn_graph *graph, const wn_value *constant, int64_t first,
                           wn_shape shape) {
    wn_value *part = constant ? wn_graph_value(graph, NULL, constant->type, shape) : NULL;
    if (!part)
        return NULL;
    size_t each = wn_shape_count(&constant->shape) / (size_t)constant->shape.dims[0];
    part->data = (const char *)constant->data + (size_t)first * each * wn_type_size(part->type);
    part->quant = constant->quant;
    if (part->quant.count > 1) {
        part->quant.count = (size_t)shape.dims[0];
        part->quant.scales += first;
        part->quant.zero_points += first;
    }
    return part;
}

bool wn_keeps_channels(const wn_node *node) {
    return wn_maps_elements(node) || wn_is_max_pool(node) ||
           (wn_is_plain_conv(node) && wn_is_depthwise(node) &&
            node->outputs[0]->shape.dims[1] == node->inputs[0]->shape.dims[1]);
}

static wn_value *emit_channels(wn_graph *graph, const wn_run *run, int64_t first, int64_t count) {
    wn_value *copies[WN_LONGEST_RUN] = {0};
    for (size_t i = 0; i < run->count; i++) {
        const wn_node *node = run->nodes[i];
        wn_value *inputs[WN_MOST_RUN_INPUTS] = {0};
        for (size_t j = 0; j < node->input_count; j++) {
            int place = wn_run_place(run, node->inputs[j]);
            inputs[j] = place < 0 ? node->inputs[j] : copies[place];
            if (!i && !j && wn_is_depthwise(node))
                inputs[j] = wn_part_of(graph, inputs[j], 1, first, count);
            if (node->op == WN_OP_Conv && j && inputs[j]) {
                wn_shape shape = inputs[j]->shape;
                shape.dims[0] = count;
                inputs[j] = wn_constant_part(graph, inputs[j], first, shape);
            }
        }
        copies[i] = wn_emit_twin(graph, node, inputs, NULL);
    }
    return copies[run->count - 1];
}

void wn_split_by_channels(wn_graph *graph, const wn_run *run, int64_t each) {
    int64_t channels = run->output->shape.dims[1];
    wn_value **parts =
        wn_graph_alloc(graph, (size_t)wn_ceil_div(channels, each), sizeof(wn_value *));
    size_t count = 0;
    for (int64_t first = 0; parts && first < channels; first += each)
        parts[count++] = emit_channels(graph, run, first, WN_MIN(each, channels - first));
    wn_graph_replace(graph, run->output, wn_joined(graph, (wn_operands){parts, count}, 1));
    for (size_t i = 0; i < run->count; i++) /* so that a walk passes over them */
        run->nodes[i]->outputs[0]->uses = 0;
}
