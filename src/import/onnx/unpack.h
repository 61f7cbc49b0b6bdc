/* ONNX's messages from their bytes. protobuf-c would copy each tensor's elements to wherever it
 * likes while all the bytes are still in memory, so large ones are lifted out before it looks. */
#ifndef WN_IMPORT_ONNX_UNPACK_H
#define WN_IMPORT_ONNX_UNPACK_H

#include "base/heap.h"
#include "import/onnx/message.h"

typedef struct {
    wn_heap heap; /* its arena holds the messages too */
    wn_bytes *lifted;
    size_t lifted_count;
} wn_unpacker;

/* Refuses messages that are nested or numerous enough to exhaust the stack or the memory. If the
 * bytes lie in the mappings of `spent`, which may be NULL, they are discarded as they are read. */
wn_status wn_message_unpack(wn_unpacker *unpacker, const ProtobufCMessageDescriptor *kind,
                            wn_bytes bytes, const wn_arena *spent, void *out_message);

/* An unpacked tensor's `raw_data`, which must be read through this. A long `float_data` has become
 * `raw_data` too. */
wn_bytes wn_message_raw_data(const wn_unpacker *unpacker, const Onnx__TensorProto *message);

#endif
