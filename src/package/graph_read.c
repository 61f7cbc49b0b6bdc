/* A graph from its message. What passes is as sound as a graph that the compiler made. */
#include "base/json.h"
#include "graph/reals.h"
#include "graph/stream_layout.h"
#include "graph/verify.h"
#include "package/store.h"

typedef struct {
    const wn_store *store;
    wn_arena *scratch;
    wn_graph *graph;
    bool is_selection;
    wn_value **values; /* by their numbers; the first stands for an omitted one */
    size_t count;
} reader;

/* `value` is new, and NULL if that failed. */
static wn_status define(reader *self, const Wn__Tensor *message, bool is_constant,
                        wn_value *value) {
    wn_tensor tensor;
    WN_NEED(value);
    WN_TRY(self->is_selection && value->producer
               ? wn_stored_declaration(message, &tensor)
               : wn_stored_tensor(self->store, message, &tensor, &value->quant));
    WN_SOUND(!tensor.data == !is_constant, "'%s' %s elements", tensor.name,
             is_constant ? "lacks its" : "may have no");
    WN_NEED(value->name = wn_graph_name(self->graph, tensor.name));
    value->type = tensor.type;
    value->shape = tensor.shape;
    value->data = tensor.data;
    WN_APPEND(self->scratch, self->values, self->count, value);
    return WN_OK;
}

static wn_status look_up(const reader *self, uint32_t number, wn_value **out_value) {
    WN_SOUND(number < self->count, "value %u is read before it is written", number);
    *out_value = self->values[number];
    return WN_OK;
}

static wn_status read_attribute(const reader *self, const Wn__Attribute *message, wn_node *node) {
    wn_attr attr = {message->name};
    wn_tensor tensor = {0};
    switch (message->kind) {
    case WN__ATTRIBUTE__KIND__INTS:
        attr = WN_INT_ARRAY(attr.name, message->ints, message->n_ints);
        break;
    case WN__ATTRIBUTE__KIND__FLOATS:
        attr = (wn_attr){attr.name, WN_ATTR_FLOATS, message->n_floats, .floats = message->floats};
        break;
    case WN__ATTRIBUTE__KIND__TEXTS:
        attr = (wn_attr){attr.name, WN_ATTR_TEXTS, message->n_texts,
                         .texts = (const char *const *)message->texts};
        break;
    default:
        if (message->kind == WN__ATTRIBUTE__KIND__TENSOR && message->tensor)
            WN_TRY(wn_stored_tensor(self->store, message->tensor, &tensor, NULL));
        WN_SOUND(tensor.data, "its attribute '%s' has no value", attr.name);
        attr = (wn_attr){attr.name, WN_ATTR_TENSOR, 1, .tensor = &tensor};
    }
    wn_node_set(self->graph, node, attr);
    return WN_OK;
}

static wn_status fill_node(reader *self, const Wn__Node *message, wn_node *node) {
    wn_graph *graph = self->graph;
    for (size_t i = 0; i < message->n_outputs; i++)
        if (self->is_selection ? message->outputs[i]->name[0] != 0
                               : message->outputs[i]->type != 0) {
            WN_TRY(define(self, message->outputs[i], false, node->outputs[i]));
        } else {
            node->outputs[i] = NULL;
            WN_APPEND(self->scratch, self->values, self->count, NULL);
        }
    for (size_t i = 0; i < message->n_attributes; i++)
        WN_TRY(read_attribute(self, message->attributes[i], node));
    for (size_t i = 0; i < message->n_origins; i++) {
        WN_SOUND(message->origins[i] < graph->source_count, "it comes from no source");
        WN_TRY(wn_node_add_origin(graph, node, message->origins[i]));
    }
    return WN_OK;
}

static wn_status read_node(reader *self, const Wn__Node *message) {
    wn_op op = wn_op_find(message->op);
    if (op == WN_OP_COUNT)
        return wn_fail(WAVENN_UNSUPPORTED, "the operator is unknown; update wavenn");
    wn_family family = wn_op_info(op)->family;
    WN_SOUND(family != WN_FAMILY_CONTROL && family != WN_FAMILY_COMPOSITE &&
                 (family != WN_FAMILY_SELECTION || self->is_selection),
             "no engine runs this operator");
    WN_SOUND(message->n_outputs <= wn_op_info(op)->most_outputs &&
                 message->n_attributes <= UINT8_MAX,
             "it has too many outputs or attributes");
    wn_value **inputs;
    WN_NEW(self->scratch, inputs, message->n_inputs);
    for (size_t i = 0; i < message->n_inputs; i++)
        WN_TRY(look_up(self, message->inputs[i], &inputs[i]));
    wn_node *node = wn_graph_node(self->graph, op, inputs, message->n_inputs, message->n_outputs);
    WN_TRY(wn_name_check(message->name));
    WN_NEED(node && (node->name = wn_graph_name(self->graph, message->name)));
    return fill_node(self, message, node);
}

static wn_status read_annexes(const reader *self, const Wn__Graph *message) {
    wn_graph *graph = self->graph;
    for (size_t i = 0; i < message->n_sources; i++) {
        wn_source source = {message->sources[i]->name, message->sources[i]->op};
        WN_APPEND(&graph->arena, graph->sources, graph->source_count, source);
    }
    for (size_t i = 0; i < message->n_attachments; i++) {
        wn_tensor tensor;
        WN_TRY(wn_stored_tensor(self->store, message->attachments[i], &tensor, NULL));
        WN_SOUND(tensor.data, "the attachment '%s' lacks its elements", tensor.name);
        WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    }
    return WN_OK;
}

static wn_status read_graph(reader *self, const Wn__Graph *message) {
    wn_graph *graph = self->graph;
    WN_TRY(read_annexes(self, message));
    WN_APPEND(self->scratch, self->values, self->count, NULL);
    for (size_t i = 0; i < message->n_inputs; i++)
        WN_TRY(define(self, message->inputs[i], false,
                      wn_graph_input(graph, "", WAVENN_UNTYPED, (wn_shape){0})));
    for (size_t i = 0; i < message->n_constants; i++)
        WN_TRY(define(self, message->constants[i], true,
                      wn_graph_value(graph, "", WAVENN_UNTYPED, (wn_shape){0})));
    for (size_t i = 0; i < message->n_nodes; i++) {
        const Wn__Node *node = message->nodes[i];
        WN_TRY(wn_context(read_node(self, node), "node '%s' (%s)", node->name, node->op));
    }
    for (size_t i = 0; i < message->n_outputs; i++) {
        wn_value *output;
        WN_TRY(look_up(self, message->outputs[i], &output));
        WN_SOUND(output, "output %zu is missing", i);
        wn_graph_output(graph, output);
    }
    return wn_graph_tidy(graph);
}

/* In a file, a graph that breaks the rules is no bug of ours. */
static wn_status verify(wn_graph *graph) {
    wn_status fault = wn_graph_verify(graph);
    if (wavenn_error_code(fault) != WAVENN_INTERNAL)
        return fault;
    wn_status status = wn_fail(WAVENN_INVALID, "%s", wavenn_error_message(fault));
    wavenn_error_free(fault);
    return status;
}

wn_status wn_stored_graph(const wn_store *store, const Wn__Graph *message, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    WN_TRY(wn_graph_create(store->arena, out_graph));
    reader self = {store, &scratch, *out_graph};
    WN_TRY(read_graph(&self, message));
    WN_TRY(verify(self.graph));
    WN_TRY(wn_graph_check_reals(self.graph));
    return wn_stream_layout_check(self.graph);
}

wn_status wn_stored_selection(const wn_store *store, const Wn__Graph *message,
                              wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    WN_TRY(wn_graph_create(store->arena, out_graph));
    return read_graph(&(reader){store, &scratch, *out_graph, .is_selection = true}, message);
}
