#include "graph/verify.h"

#include <string.h>

#include "graph/infer.h"

static size_t hash_of(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash >> 32);
}

static wn_status check_names(wn_arena *arena, const wn_graph *graph) {
    const char **seen;
    size_t capacity = 2 * graph->value_count;
    WN_NEW(arena, seen, capacity);
    for (size_t i = 0; i < graph->value_count; i++) {
        const char *name = graph->values[i]->name;
        size_t at = hash_of(name) % capacity;
        for (; seen[at]; at = (at + 1) % capacity)
            if (strcmp(seen[at], name) == 0)
                return wn_fail(WAVENN_INTERNAL, "two values are named '%s'", name);
        seen[at] = name;
    }
    return WN_OK;
}

static wn_status check_read(const wn_value *value, const bool *written) {
    if (value && !value->data && !written[value->id])
        return wn_fail(WAVENN_INTERNAL, "'%s' is read before it is written", value->name);
    return WN_OK;
}

static wn_status check_order(const wn_node *node, bool *written) {
    for (size_t i = 0; i < node->input_count; i++)
        WN_TRY(check_read(node->inputs[i], written));
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *output = node->outputs[i];
        if (output && (written[output->id] || output->data || output->producer != node))
            return wn_fail(WAVENN_INTERNAL, "'%s' has more than one writer", output->name);
        if (output)
            written[output->id] = true;
    }
    return WN_OK;
}

/* `before` is room for its outputs. */
static wn_status check_inference(wn_graph *graph, wn_node *node, wn_tensor *before) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            before[i] = wn_value_tensor(node->outputs[i]);
    WN_TRY(wn_infer(graph, node));
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *output = node->outputs[i];
        if (output &&
            (output->type != before[i].type || !wn_shape_equal(&output->shape, &before[i].shape)))
            return wn_at_node(
                wn_fail(WAVENN_INTERNAL, "its output is %s %s, but should be %s %s",
                        wn_type_name(before[i].type), wn_shape_text(&before[i].shape).text,
                        wn_type_name(output->type), wn_shape_text(&output->shape).text),
                node);
    }
    return WN_OK;
}

wn_status wn_graph_verify(wn_graph *graph) {
    WN_SCRATCH(scratch);
    bool *written;
    WN_NEW(&scratch, written, graph->value_count);
    WN_TRY(check_names(&scratch, graph));
    for (size_t i = 0; i < graph->input_count; i++)
        written[graph->inputs[i]->id] = true;
    size_t most_outputs = 0;
    for (const wn_node *node = graph->first; node; node = node->next) {
        WN_TRY(wn_at_node(check_order(node, written), node));
        most_outputs = WN_MAX(most_outputs, node->output_count);
    }
    for (size_t i = 0; i < graph->output_count; i++)
        WN_TRY(check_read(graph->outputs[i], written));
    wn_tensor *before;
    WN_NEW(&scratch, before, most_outputs);
    for (wn_node *node = graph->first; node; node = node->next)
        WN_TRY(check_inference(graph, node, before));
    return wn_graph_tidy(graph);
}
