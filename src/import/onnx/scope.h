/* What the names in a file mean: in its main graph, in a branch, or in the body of a function. */
#ifndef WN_IMPORT_ONNX_SCOPE_H
#define WN_IMPORT_ONNX_SCOPE_H

#include "base/json.h"
#include "import/onnx/tensors.h"

/* An initializer is read when it is first used, so one that nothing reads can be of any type. */
typedef struct {
    wn_value *value;
    const Onnx__TensorProto *dense;
    const Onnx__SparseTensorProto *sparse;
} wn_meaning;

typedef struct wn_scope {
    wn_arena *arena;
    wn_tensor_reader *tensors;
    wn_graph *graph;
    int depth; /* only at depth 0 do values keep the file's names, which may repeat further in */
    int64_t opset;

    /* A branch sees the values around it. Those that it reads become its graph's inputs. */
    struct wn_scope *outer;
    wn_value **captured;
    size_t captured_count;

    /* In a function: the node that called it, and that node's scope. */
    const Onnx__FunctionProto *function;
    const Onnx__NodeProto *call;
    const struct wn_scope *caller;

    json_t *indices; /* from a name to its place in `meanings` */
    wn_meaning *meanings;
    size_t meaning_count;
} wn_scope;

bool wn_scope_has(const wn_scope *scope, const char *name);

/* Refuses a name that this scope has already. */
wn_status wn_scope_bind(wn_scope *scope, const char *name, wn_meaning meaning);

/* Binds a new value, and names it. */
wn_status wn_scope_define(wn_scope *scope, const char *name, wn_value *value);

/* The empty name is an omitted value, NULL. */
wn_status wn_scope_find(wn_scope *scope, const char *name, wn_value **out_value);

/* A constant that shares the tensor's data. */
wn_value *wn_scope_constant(wn_scope *scope, const wn_tensor *tensor);

#endif
