#include "import/onnx/attributes.h"

#include <string.h>

#define KIND(name) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##name

/* FunctionProto.attribute_proto, which is newer than the schema that distributions ship. */
enum { FUNCTION_DEFAULTS = 11 };

static bool is_named(const Onnx__AttributeProto *message, const char *name) {
    return strcmp(wn_field_text(message->name), name) == 0;
}

static wn_status find_default(const wn_scope *scope, const char *name,
                              const Onnx__AttributeProto **out_message) {
    const ProtobufCMessage *function = &scope->function->base;
    for (unsigned i = 0; i < function->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = &function->unknown_fields[i];
        if (field->tag != FUNCTION_DEFAULTS ||
            field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
            continue;
        size_t prefix = 1;
        while (field->data[prefix - 1] & 0x80)
            prefix++;
        WN_TRY(wn_message_unpack(&scope->tensors->unpacker, &onnx__attribute_proto__descriptor,
                                 (wn_bytes){field->data + prefix, field->len - prefix}, NULL,
                                 out_message));
        if (is_named(*out_message, name))
            return WN_OK;
    }
    *out_message = NULL;
    return WN_OK;
}

wn_status wn_onnx_resolve_attribute(const wn_scope *scope, const Onnx__AttributeProto *message,
                                    const Onnx__AttributeProto **out_message) {
    const char *wanted = wn_field_text(message->ref_attr_name);
    *out_message = message;
    if (!wanted[0])
        return WN_OK;
    if (!scope->call)
        return wn_fail(WAVENN_INVALID, "it refers to '%s', but is in no function", wanted);
    *out_message = NULL;
    for (size_t i = 0; i < scope->call->n_attribute; i++)
        if (is_named(scope->call->attribute[i], wanted))
            WN_TRY(
                wn_onnx_resolve_attribute(scope->caller, scope->call->attribute[i], out_message));
    return *out_message ? WN_OK : find_default(scope, wanted, out_message);
}

static wn_status read_texts(wn_arena *arena, const ProtobufCBinaryData *strings, size_t count,
                            wn_attr *attr) {
    const char **texts;
    WN_NEW(arena, texts, count);
    for (size_t i = 0; i < count; i++)
        WN_NEED(texts[i] = wn_arena_printf(arena, "%.*s", (int)strings[i].len,
                                           wn_field_text((const char *)strings[i].data)));
    *attr = (wn_attr){attr->name, WN_ATTR_TEXTS, count, .texts = texts};
    return WN_OK;
}

static wn_status read_tensor(wn_scope *scope, const Onnx__AttributeProto *message, wn_attr *attr) {
    wn_tensor *tensor;
    WN_NEW(scope->arena, tensor, 1);
    *attr = (wn_attr){attr->name, WN_ATTR_TENSOR, 1, .tensor = tensor};
    return message->type == KIND(TENSOR)
               ? wn_onnx_tensor(scope->tensors, message->t, tensor)
               : wn_onnx_sparse_tensor(scope->tensors, message->sparse_tensor, tensor);
}

wn_status wn_onnx_attribute(wn_scope *scope, const char *name, const Onnx__AttributeProto *message,
                            wn_attr *out_attr) {
    *out_attr = (wn_attr){name};
    switch (message->type) {
    case KIND(INT): *out_attr = WN_INT_ARRAY(name, &message->i, 1); return WN_OK;
    case KIND(INTS): *out_attr = WN_INT_ARRAY(name, message->ints, message->n_ints); return WN_OK;
    case KIND(FLOAT):
        *out_attr = (wn_attr){name, WN_ATTR_FLOATS, 1, .floats = &message->f};
        return WN_OK;
    case KIND(FLOATS):
        *out_attr = (wn_attr){name, WN_ATTR_FLOATS, message->n_floats, .floats = message->floats};
        return WN_OK;
    case KIND(STRING): return read_texts(scope->arena, &message->s, 1, out_attr);
    case KIND(STRINGS):
        return read_texts(scope->arena, message->strings, message->n_strings, out_attr);
    case KIND(TENSOR):
    case KIND(SPARSE_TENSOR): return read_tensor(scope, message, out_attr);
    case KIND(UNDEFINED): return wn_fail(WAVENN_INVALID, "it has no type");
    default: return wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks the operators that take its type");
    }
}

wn_status wn_onnx_constant(wn_scope *scope, const wn_attr *attr, wn_value **out_value) {
    bool single = strcmp(attr->name, "value_int") == 0 || strcmp(attr->name, "value_float") == 0;
    wn_shape shape = single && attr->count == 1 ? (wn_shape){0} : WN_SHAPE((int64_t)attr->count);
    if (attr->kind == WN_ATTR_TENSOR)
        *out_value = wn_scope_constant(scope, attr->tensor);
    else if (attr->kind == WN_ATTR_INTS)
        *out_value = wn_graph_constant(scope->graph, WAVENN_I64, shape, attr->ints);
    else if (attr->kind == WN_ATTR_FLOATS)
        *out_value = wn_graph_constant(scope->graph, WAVENN_F32, shape, attr->floats);
    else
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn has no string tensors");
    return WN_OK;
}
