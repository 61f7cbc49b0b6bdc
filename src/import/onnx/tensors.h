/* ONNX's tensors and port types, in each way that a file may store them. */
#ifndef WN_IMPORT_ONNX_TENSORS_H
#define WN_IMPORT_ONNX_TENSORS_H

#include "graph/graph.h"
#include "import/onnx/unpack.h"

typedef struct {
    wn_unpacker unpacker; /* of the messages, whose data the tensors may share */
    const char *model;    /* the file beside which external data may lie; NULL allows none */
    size_t made_bytes;    /* read from other files or expanded from sparse tensors, so far */
} wn_tensor_reader;

/* An element type that wavenn lacks is WAVENN_UNSUPPORTED, here and below. */
wn_status wn_onnx_type(int64_t number, wn_type *out_type);

wn_status wn_onnx_tensor(wn_tensor_reader *reader, const Onnx__TensorProto *message,
                         wn_tensor *out_tensor);
wn_status wn_onnx_sparse_tensor(wn_tensor_reader *reader, const Onnx__SparseTensorProto *message,
                                wn_tensor *out_tensor);

/* Gives `port` its declared type, shape and symbols. `message` may be NULL. */
wn_status wn_onnx_port(const Onnx__TypeProto *message, wn_value *port);

#endif
