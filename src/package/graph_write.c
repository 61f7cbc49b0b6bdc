/* A graph into its message. */
#include "package/store.h"

typedef struct {
    wn_store_writer *writer;
    uint32_t *numbers; /* by a value's id */
    uint32_t count;
} numbering;

static wn_status add_value(numbering *values, const wn_value *value, Wn__Tensor ***list,
                           size_t *count) {
    Wn__Tensor *message;
    WN_TRY(wn_store_tensor(values->writer, value ? wn_value_tensor(value) : (wn_tensor){0},
                           value ? &value->quant : NULL, &message));
    WN_APPEND(values->writer->arena, *list, *count, message);
    values->count++;
    if (value)
        values->numbers[value->id] = values->count;
    return WN_OK;
}

static wn_status refer_to(const numbering *values, wn_value *const *list, size_t count,
                          uint32_t **out_numbers, size_t *out_count) {
    WN_NEW(values->writer->arena, *out_numbers, *out_count = count);
    for (size_t i = 0; i < count; i++)
        (*out_numbers)[i] = list[i] ? values->numbers[list[i]->id] : 0;
    return WN_OK;
}

static wn_status write_attribute(wn_store_writer *writer, const wn_attr *attr,
                                 Wn__Attribute **out_message) {
    Wn__Attribute *message;
    WN_NEW_STORED(writer->arena, message, attribute);
    *out_message = message;
    message->name = (char *)attr->name;
    switch (attr->kind) {
    case WN_ATTR_INTS:
        message->kind = WN__ATTRIBUTE__KIND__INTS;
        message->ints = (int64_t *)attr->ints, message->n_ints = attr->count;
        break;
    case WN_ATTR_FLOATS:
        message->kind = WN__ATTRIBUTE__KIND__FLOATS;
        message->floats = (float *)attr->floats, message->n_floats = attr->count;
        break;
    case WN_ATTR_TEXTS:
        message->kind = WN__ATTRIBUTE__KIND__TEXTS;
        message->texts = (char **)attr->texts, message->n_texts = attr->count;
        break;
    case WN_ATTR_TENSOR:
        message->kind = WN__ATTRIBUTE__KIND__TENSOR;
        return wn_store_tensor(writer, *attr->tensor, NULL, &message->tensor);
    case WN_ATTR_GRAPH: return wn_fail(WAVENN_INTERNAL, "a specialised graph has a branch");
    }
    return WN_OK;
}

static wn_status add_node(numbering *values, const wn_node *node, Wn__Graph *graph) {
    wn_arena *arena = values->writer->arena;
    Wn__Node *message;
    WN_NEW_STORED(arena, message, node);
    WN_APPEND(arena, graph->nodes, graph->n_nodes, message);
    message->name = (char *)node->name;
    message->op = (char *)wn_op_name(node->op);
    WN_TRY(refer_to(values, node->inputs, node->input_count, &message->inputs, &message->n_inputs));
    for (size_t i = 0; i < node->output_count; i++)
        WN_TRY(add_value(values, node->outputs[i], &message->outputs, &message->n_outputs));
    WN_NEW(arena, message->attributes, message->n_attributes = node->attr_count);
    for (size_t i = 0; i < node->attr_count; i++)
        WN_TRY(write_attribute(values->writer, &node->attrs[i], &message->attributes[i]));
    WN_NEW(arena, message->origins, message->n_origins = node->origin_count);
    for (size_t i = 0; i < node->origin_count; i++)
        message->origins[i] = (uint32_t)node->origins[i];
    return WN_OK;
}

static wn_status add_sources(wn_arena *arena, const wn_graph *graph, Wn__Graph *message) {
    WN_NEW(arena, message->sources, message->n_sources = graph->source_count);
    for (size_t i = 0; i < graph->source_count; i++) {
        WN_NEW_STORED(arena, message->sources[i], source);
        message->sources[i]->name = (char *)graph->sources[i].name;
        message->sources[i]->op = (char *)graph->sources[i].op;
    }
    return WN_OK;
}

wn_status wn_store_graph(wn_store_writer *writer, const wn_graph *graph, Wn__Graph **out_message) {
    Wn__Graph *message;
    numbering values = {writer};
    WN_NEW_STORED(writer->arena, message, graph);
    *out_message = message;
    WN_NEW(writer->arena, values.numbers, graph->value_count);
    for (size_t i = 0; i < graph->input_count; i++)
        WN_TRY(add_value(&values, graph->inputs[i], &message->inputs, &message->n_inputs));
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->data)
            WN_TRY(
                add_value(&values, graph->values[i], &message->constants, &message->n_constants));
    WN_EACH_NODE (node, graph)
        WN_TRY(add_node(&values, node, message));
    WN_TRY(refer_to(&values, graph->outputs, graph->output_count, &message->outputs,
                    &message->n_outputs));
    WN_TRY(add_sources(writer->arena, graph, message));
    return wn_store_tensors(writer, graph->attachments, &message->attachments,
                            &message->n_attachments);
}
