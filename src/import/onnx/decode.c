/* An ONNX file into the IR. */
#include <string.h>

#include "import/lacking.h"
#include "import/metadata.h"
#include "import/onnx/loops.h"
#include "import/onnx/nodes.h"
#include "import/onnx/onnx.h"
#include "import/yaml.h"

static wn_status read_attachments(wn_scope *scope, const Onnx__GraphProto *message) {
    wn_graph *graph = scope->graph;
    for (size_t i = 0; i < message->n_initializer; i++) {
        const char *name = wn_field_text(message->initializer[i]->name);
        if (strncmp(name, WN_ATTACHMENT_PREFIX, strlen(WN_ATTACHMENT_PREFIX)) != 0)
            continue;
        wn_tensor tensor;
        WN_TRY(wn_context(wn_onnx_tensor(scope->tensors, message->initializer[i], &tensor),
                          "initializer '%s'", name));
        tensor.name += strlen(WN_ATTACHMENT_PREFIX);
        WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    }
    return WN_OK;
}

static wn_status read_notes(wn_arena *arena, const Onnx__ModelProto *model, wn_graph *graph) {
    enum { LONGEST_NOTE = 1 << 20 };
    json_t *fields;
    WN_NEED(fields = wn_json_own(arena, json_object()));
    for (size_t i = 0; i < model->n_metadata_props; i++) {
        const char *key = wn_field_text(model->metadata_props[i]->key);
        const char *text = wn_field_text(model->metadata_props[i]->value);
        wn_bytes note = {(const uint8_t *)text, strlen(text)};
        json_t *value = NULL;
        WN_TRY(wn_attach_framing_note(graph, key, text));
        if (wn_is_yolo_note(key) && !json_object_get(fields, key) && note.size <= LONGEST_NOTE)
            WN_TRY(wn_dismiss(wn_yaml_decode(arena, note, &value)));
        if (value)
            WN_TRY(wn_json_set(fields, key, json_incref(value)));
    }
    return wn_attach_yolo_notes(graph, fields);
}

static wn_status read_input(wn_scope *scope, const char *name, const Onnx__TypeProto *type) {
    wn_value declared = {.shape = {-1}}, *input;
    WN_TRY(wn_onnx_port(type, &declared));
    WN_NEED(input = wn_graph_input(scope->graph, NULL, declared.type, declared.shape));
    memcpy(input->symbols, declared.symbols, sizeof input->symbols);
    WN_TRY(wn_scope_define(scope, name, input));
    if (!name[0] || !input->type)
        return wn_fail(WAVENN_INVALID, "it lacks a name or a type");
    for (int i = 0; i < input->shape.rank; i++)
        WN_TRY(wn_name_check(wn_field_text(input->symbols[i])));
    return wn_shape_is_fixed(&input->shape) ? wn_shape_check(&input->shape) : WN_OK;
}

/* Old files list their initializers among the inputs too. Those are constants. */
static wn_status read_inputs(wn_scope *scope, const Onnx__GraphProto *message) {
    for (size_t i = 0; i < message->n_input; i++) {
        const char *name = wn_field_text(message->input[i]->name);
        if (wn_scope_has(scope, name))
            continue;
        wn_value *stand_in;
        wn_status status = read_input(scope, name, message->input[i]->type);
        WN_TRY(wn_port_stand_in(scope->graph, wn_context(status, "input '%s'", name), NULL,
                                &stand_in));
        if (stand_in && !wn_scope_has(scope, name))
            WN_TRY(wn_scope_define(scope, name, stand_in));
    }
    return WN_OK;
}

wn_status wn_onnx_consume(wn_arena *owner, wn_bytes onnx, const wn_arena *spent, const char *path,
                          wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    Onnx__ModelProto *model;
    WN_TRY(wn_graph_create(owner, &graph));
    wn_tensor_reader tensors = {.unpacker.heap.arena = &graph->arena, .model = path};
    WN_TRY(
        wn_message_unpack(&tensors.unpacker, &onnx__model_proto__descriptor, onnx, spent, &model));
    if (!model->graph || !model->n_opset_import)
        return wn_fail(WAVENN_INVALID, "it is not an ONNX model, or is cut short: it has no %s",
                       model->graph ? "opset" : "graph");

    wn_onnx_reader reader = {model, graph, &scratch};
    wn_scope scope = {&scratch, &tensors, graph};
    WN_TRY(wn_onnx_reader_start(&reader));
    WN_TRY(wn_onnx_opset(model->opset_import, model->n_opset_import, &scope.opset));
    WN_TRY(read_attachments(&scope, model->graph));
    WN_TRY(read_notes(&scratch, model, graph));
    WN_TRY(wn_onnx_bind_initializers(&scope, model->graph));
    WN_TRY(read_inputs(&scope, model->graph));
    WN_TRY(wn_onnx_read_body(&reader, &scope, model->graph));
    *out_graph = graph;
    return reader.has_loops && !graph->failure ? wn_stand_in_for_loops(graph) : WN_OK;
}

wn_status wn_onnx_decode(wn_arena *owner, wn_bytes onnx, const char *path, wn_graph **out_graph) {
    WN_TRY(wn_onnx_consume(owner, onnx, NULL, path, out_graph));
    WN_TRY(wn_graph_tidy(*out_graph));
    return wn_refuse_lacking(*out_graph);
}
