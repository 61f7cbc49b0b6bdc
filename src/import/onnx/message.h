/* ONNX's protobuf messages, in an arena. */
#ifndef WN_IMPORT_ONNX_MESSAGE_H
#define WN_IMPORT_ONNX_MESSAGE_H

#include "base/bytes.h"
#include "base/tensor.h"
#include "onnx.pb-c.h"

/* What travels with a model and no node reads is an initializer whose name starts with this. */
#define WN_ATTACHMENT_PREFIX "wavenn.attachment."

wn_status wn_message_pack(wn_arena *arena, const ProtobufCMessage *message, wn_bytes *out_bytes);

/* Points `pointer` at a new, empty message, or returns out-of-memory from the calling function. */
#define WN_NEW_MESSAGE(arena, pointer, kind)                                                       \
    do {                                                                                           \
        WN_NEW(arena, pointer, 1);                                                                 \
        onnx__##kind##__init(pointer);                                                             \
    } while (0)

/* These two share the tensor's name and data. `symbols` name open dimensions, and may be NULL. */
wn_status wn_tensor_message(wn_arena *arena, const wn_tensor *tensor,
                            Onnx__TensorProto **out_message);
wn_status wn_port_message(wn_arena *arena, const wn_tensor *port, const char *const *symbols,
                          Onnx__ValueInfoProto **out_message);

/* A text field that is absent reads as empty. */
static inline const char *wn_field_text(const char *field) {
    return field ? field : "";
}

#endif
