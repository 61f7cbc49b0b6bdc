/* The IR as an ONNX file. */
#include <ctype.h>
#include <string.h>

#include "graph/control.h"
#include "import/onnx/message.h"
#include "import/onnx/onnx.h"

#define KIND(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

/* The newest that the ONNX Runtime on the Wave reads. It is raised only for what needs it. */
enum { USUAL_OPSET = 19 };

typedef struct {
    wn_arena *arena;
    int opset;
    int branches; /* written so far */
} writer;

/* A branch's values are renamed, as all of a file's graphs share one set of names. */
typedef struct {
    const char **names; /* by a value's id */
    const wn_graph *graph;
} naming;

static wn_status write_graph(writer *self, naming names, Onnx__GraphProto **out_message);

static int opset_needed(const wn_node *node) {
    static const struct {
        const char *attribute;
        int opset;
    } recent[] = {{"round_mode", 24}, {"precision", 23}, {"output_dtype", 23}, {"block_size", 21}};
    for (size_t i = 0; i < node->attr_count; i++)
        for (size_t j = 0; j < WN_COUNT(recent); j++)
            if (strcmp(node->attrs[i].name, recent[j].attribute) == 0)
                return recent[j].opset;
    const wn_value *zero_point = wn_node_input(node, 2);
    switch (node->op) {
    case WN_OP_Swish: return 24;
    case WN_OP_RMSNormalization: return 23;
    case WN_OP_GroupNormalization: return 21;
    case WN_OP_QuantizeLinear:
    case WN_OP_DequantizeLinear:
        return zero_point && wn_type_size(zero_point->type) == 2 ? 21 : USUAL_OPSET;
    case WN_OP_Gelu: return 20;
    default: return USUAL_OPSET;
    }
}

static wn_status write_branch(writer *self, naming outer, const wn_node *node, const wn_attr *attr,
                              Onnx__GraphProto **out_message) {
    naming names = {.graph = attr->graph};
    int branch = self->branches++;
    WN_NEW(self->arena, names.names, names.graph->value_count);
    for (size_t i = 0; i < names.graph->value_count; i++)
        WN_NEED(names.names[i] = wn_arena_printf(self->arena, "wavenn.branch%d.%zu", branch, i));
    size_t first =
        strcmp(attr->name, "then_branch") == 0 ? 1 : node->input_count - names.graph->input_count;
    for (size_t i = names.graph->parameter_count; i < names.graph->input_count; i++)
        names.names[names.graph->inputs[i]->id] = outer.names[node->inputs[first + i]->id];
    return write_graph(self, names, out_message);
}

static wn_status write_texts(wn_arena *arena, const wn_attr *attr, bool list,
                             Onnx__AttributeProto *message) {
    for (size_t i = 0; i < attr->count; i++) {
        ProtobufCBinaryData text = {strlen(attr->texts[i]), (uint8_t *)attr->texts[i]};
        if (list)
            WN_APPEND(arena, message->strings, message->n_strings, text);
        else
            message->has_s = true, message->s = text;
    }
    return WN_OK;
}

static wn_status write_attribute(writer *self, naming names, const wn_node *node,
                                 const wn_attr *attr, Onnx__AttributeProto *message) {
    bool list = isupper(wn_op_attribute(node->op, attr->name)) || attr->count != 1;
    message->name = (char *)attr->name;
    message->has_type = true;
    switch (attr->kind) {
    case WN_ATTR_INTS:
        message->type = list ? KIND(INTS) : KIND(INT);
        if (list)
            message->n_ints = attr->count, message->ints = (int64_t *)attr->ints;
        else
            message->has_i = true, message->i = attr->ints[0];
        return WN_OK;
    case WN_ATTR_FLOATS:
        message->type = list ? KIND(FLOATS) : KIND(FLOAT);
        if (list)
            message->n_floats = attr->count, message->floats = (float *)attr->floats;
        else
            message->has_f = true, message->f = attr->floats[0];
        return WN_OK;
    case WN_ATTR_TEXTS:
        message->type = list ? KIND(STRINGS) : KIND(STRING);
        return write_texts(self->arena, attr, list, message);
    case WN_ATTR_TENSOR:
        message->type = KIND(TENSOR);
        return wn_tensor_message(self->arena, attr->tensor, &message->t);
    default: message->type = KIND(GRAPH); return write_branch(self, names, node, attr, &message->g);
    }
}

static char *name_of(naming names, const wn_value *value) {
    return (char *)(value ? names.names[value->id] : "");
}

/* ONNX does not list what an inner graph reads from outside. */
static size_t stated_inputs(const wn_node *node) {
    if (wn_is_loop(node))
        return wn_loop_of(node).body->parameter_count;
    return node->op == WN_OP_If ? 1 : node->input_count;
}

static wn_status write_node(writer *self, naming names, const wn_node *node,
                            Onnx__GraphProto *graph) {
    Onnx__NodeProto *message;
    WN_NEW_MESSAGE(self->arena, message, node_proto);
    message->name = (char *)node->name;
    message->op_type = (char *)wn_op_name(node->op);
    self->opset = WN_MAX(self->opset, opset_needed(node));
    for (size_t i = 0; i < stated_inputs(node); i++)
        WN_APPEND(self->arena, message->input, message->n_input, name_of(names, node->inputs[i]));
    for (size_t i = 0; i < node->output_count; i++)
        WN_APPEND(self->arena, message->output, message->n_output,
                  name_of(names, node->outputs[i]));
    for (size_t i = 0; i < node->attr_count; i++) {
        Onnx__AttributeProto *attribute;
        WN_NEW_MESSAGE(self->arena, attribute, attribute_proto);
        WN_TRY(write_attribute(self, names, node, &node->attrs[i], attribute));
        WN_APPEND(self->arena, message->attribute, message->n_attribute, attribute);
    }
    WN_APPEND(self->arena, graph->node, graph->n_node, message);
    return WN_OK;
}

static wn_status write_initializer(wn_arena *arena, wn_tensor tensor, const char *name,
                                   Onnx__GraphProto *graph) {
    Onnx__TensorProto *message;
    WN_NEED(tensor.name = name);
    WN_TRY(wn_tensor_message(arena, &tensor, &message));
    WN_APPEND(arena, graph->initializer, graph->n_initializer, message);
    return WN_OK;
}

static wn_status write_ports(wn_arena *arena, naming names, wn_value *const *ports, size_t count,
                             Onnx__ValueInfoProto ***messages, size_t *message_count) {
    for (size_t i = 0; i < count; i++) {
        wn_tensor port = {name_of(names, ports[i]), ports[i]->type, ports[i]->shape};
        Onnx__ValueInfoProto *message;
        WN_TRY(wn_port_message(arena, &port, ports[i]->symbols, &message));
        WN_APPEND(arena, *messages, *message_count, message);
    }
    return WN_OK;
}

/* Of the inputs it writes only a body's parameters. */
static wn_status write_graph(writer *self, naming names, Onnx__GraphProto **out_message) {
    const wn_graph *graph = names.graph;
    Onnx__GraphProto *message;
    WN_NEW_MESSAGE(self->arena, message, graph_proto);
    message->name = "graph";
    for (size_t i = 0; i < graph->value_count; i++) {
        const wn_value *value = graph->values[i];
        if (value->quant.count)
            return wn_fail(WAVENN_INTERNAL, "ONNX has no form for the quantised value '%s'",
                           value->name);
        if (value->data)
            WN_TRY(write_initializer(self->arena, wn_value_tensor(value), names.names[i], message));
    }
    for (const wn_node *node = graph->first; node; node = node->next)
        WN_TRY(write_node(self, names, node, message));
    *out_message = message;
    WN_TRY(write_ports(self->arena, names, graph->inputs, graph->parameter_count, &message->input,
                       &message->n_input));
    return write_ports(self->arena, names, graph->outputs, graph->output_count, &message->output,
                       &message->n_output);
}

wn_status wn_onnx_encode(wn_arena *arena, const wn_graph *graph, wn_bytes *out_onnx) {
    WN_SCRATCH(scratch);
    writer self = {&scratch, USUAL_OPSET};
    naming names = {.graph = graph};
    WN_NEW(&scratch, names.names, graph->value_count);
    for (size_t i = 0; i < graph->value_count; i++)
        names.names[i] = graph->values[i]->name;

    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    WN_TRY(write_graph(&self, names, &model.graph));
    WN_TRY(write_ports(&scratch, names, graph->inputs, graph->input_count, &model.graph->input,
                       &model.graph->n_input));
    for (size_t i = 0; i < graph->attachments.count; i++) {
        wn_tensor tensor = graph->attachments.items[i];
        WN_TRY(write_initializer(&scratch, tensor,
                                 wn_arena_printf(&scratch, WN_ATTACHMENT_PREFIX "%s", tensor.name),
                                 model.graph));
    }
    Onnx__OperatorSetIdProto opset = ONNX__OPERATOR_SET_ID_PROTO__INIT;
    opset.domain = "";
    opset.has_version = model.has_ir_version = true;
    opset.version = self.opset;
    model.ir_version = self.opset > 20 ? 10 : 9;
    model.producer_name = "wavenn";
    model.n_opset_import = 1;
    model.opset_import = (Onnx__OperatorSetIdProto *[]){&opset};
    return wn_message_pack(arena, &model.base, out_onnx);
}
