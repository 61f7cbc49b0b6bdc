#include "import/onnx/message.h"

#include "import/limits.h"

wn_status wn_message_pack(wn_arena *arena, const ProtobufCMessage *message, wn_bytes *out_bytes) {
    size_t size = protobuf_c_message_get_packed_size(message);
    if (size > WN_MAX_MODEL_BYTES)
        return wn_fail(WAVENN_INVALID, "as one file it would take %zu bytes; the limit is %zu",
                       size, WN_MAX_MODEL_BYTES);
    uint8_t *data;
    WN_NEW(arena, data, size);
    *out_bytes = (wn_bytes){data, protobuf_c_message_pack(message, data)};
    return WN_OK;
}

wn_status wn_tensor_message(wn_arena *arena, const wn_tensor *tensor,
                            Onnx__TensorProto **out_message) {
    Onnx__TensorProto *message;
    WN_NEW_MESSAGE(arena, message, tensor_proto);
    message->name = (char *)tensor->name;
    message->has_data_type = message->has_raw_data = true;
    message->data_type = (int32_t)tensor->type;
    message->n_dims = (size_t)tensor->shape.rank;
    WN_NEED(message->dims = wn_arena_copy(arena, tensor->shape.dims, sizeof tensor->shape.dims));
    message->raw_data = (ProtobufCBinaryData){wn_tensor_bytes(tensor), tensor->data};
    *out_message = message;
    return WN_OK;
}

static wn_status shape_message(wn_arena *arena, const wn_shape *shape, const char *const *symbols,
                               Onnx__TensorShapeProto **out_message) {
    Onnx__TensorShapeProto *message;
    WN_NEW_MESSAGE(arena, message, tensor_shape_proto);
    for (int i = 0; i < shape->rank; i++) {
        Onnx__TensorShapeProto__Dimension *size;
        WN_NEW_MESSAGE(arena, size, tensor_shape_proto__dimension);
        if (shape->dims[i] >= 0) {
            size->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
            size->dim_value = shape->dims[i];
        } else if (symbols && symbols[i]) {
            size->value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
            size->dim_param = (char *)symbols[i];
        }
        WN_APPEND(arena, message->dim, message->n_dim, size);
    }
    *out_message = message;
    return WN_OK;
}

wn_status wn_port_message(wn_arena *arena, const wn_tensor *port, const char *const *symbols,
                          Onnx__ValueInfoProto **out_message) {
    Onnx__ValueInfoProto *message;
    WN_NEW_MESSAGE(arena, message, value_info_proto);
    message->name = (char *)port->name;
    *out_message = message;
    if (!port->type)
        return WN_OK;
    Onnx__TypeProto__Tensor *tensor;
    WN_NEW_MESSAGE(arena, tensor, type_proto__tensor);
    tensor->has_elem_type = true;
    tensor->elem_type = (int32_t)port->type;
    WN_NEW_MESSAGE(arena, message->type, type_proto);
    message->type->value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    message->type->tensor_type = tensor;
    return port->shape.rank < 0 ? WN_OK
                                : shape_message(arena, &port->shape, symbols, &tensor->shape);
}
