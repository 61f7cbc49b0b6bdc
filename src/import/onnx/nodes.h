/* A file's nodes into a graph. Functions are expanded in place.
 *
 * Branches and the bodies of loops stay graphs, as graph/control.h describes. */
#ifndef WN_IMPORT_ONNX_NODES_H
#define WN_IMPORT_ONNX_NODES_H

#include "import/onnx/scope.h"

typedef struct {
    const Onnx__ModelProto *model;
    wn_graph *root;
    wn_arena *arena;
    json_t *node_names; /* the keys are those in use */
    json_t *functions;  /* from "domain:name" to an index into the model's */
    size_t nodes_read;
    int loop_depth;
    bool has_loops;
} wn_onnx_reader;

wn_status wn_onnx_reader_start(wn_onnx_reader *reader);

/* The version of the standard operators among a model's or function's imports, if it is there. */
wn_status wn_onnx_opset(Onnx__OperatorSetIdProto *const *imports, size_t count,
                        int64_t *inout_opset);

wn_status wn_onnx_bind_initializers(wn_scope *scope, const Onnx__GraphProto *message);

/* Reads the nodes, and makes the graph's outputs. */
wn_status wn_onnx_read_body(wn_onnx_reader *reader, wn_scope *scope, Onnx__GraphProto *message);

#endif
