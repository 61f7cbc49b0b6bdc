#include "import/onnx/scope.h"

bool wn_scope_has(const wn_scope *scope, const char *name) {
    return json_object_get(scope->indices, name) != NULL;
}

wn_status wn_scope_bind(wn_scope *scope, const char *name, wn_meaning meaning) {
    WN_TRY(wn_name_check(name));
    if (wn_scope_has(scope, name))
        return wn_fail(WAVENN_INVALID, "the value '%s' is defined twice", name);
    WN_NEED(scope->indices || (scope->indices = wn_json_own(scope->arena, json_object())));
    WN_TRY(wn_json_set(scope->indices, name, json_integer((json_int_t)scope->meaning_count)));
    WN_APPEND(scope->arena, scope->meanings, scope->meaning_count, meaning);
    return WN_OK;
}

static wn_status give_name(const wn_scope *scope, const char *name, wn_value *value) {
    WN_NEED(value && (scope->depth || (value->name = wn_graph_name(scope->graph, name))));
    return WN_OK;
}

wn_status wn_scope_define(wn_scope *scope, const char *name, wn_value *value) {
    WN_TRY(give_name(scope, name, value));
    return wn_scope_bind(scope, name, (wn_meaning){value});
}

wn_value *wn_scope_constant(wn_scope *scope, const wn_tensor *tensor) {
    wn_value *value = wn_graph_value(scope->graph, NULL, tensor->type, tensor->shape);
    if (value)
        value->data = tensor->data;
    return value;
}

static wn_status read_initializer(wn_scope *scope, const char *name, wn_meaning *meaning) {
    wn_tensor tensor;
    WN_TRY(wn_context(meaning->dense
                          ? wn_onnx_tensor(scope->tensors, meaning->dense, &tensor)
                          : wn_onnx_sparse_tensor(scope->tensors, meaning->sparse, &tensor),
                      "initializer '%s'", name));
    meaning->value = wn_scope_constant(scope, &tensor);
    return give_name(scope, name, meaning->value);
}

static wn_status capture(wn_scope *scope, const char *name, wn_value **out_value) {
    wn_value *outside;
    WN_TRY(wn_scope_find(scope->outer, name, &outside));
    if (!outside)
        return WN_OK; /* an input that the call of a function left out */
    if (outside->data) {
        wn_tensor tensor = wn_value_tensor(outside);
        *out_value = wn_scope_constant(scope, &tensor);
    } else {
        *out_value = wn_graph_input(scope->graph, NULL, outside->type, outside->shape);
        WN_APPEND(scope->arena, scope->captured, scope->captured_count, outside);
    }
    return wn_scope_define(scope, name, *out_value);
}

wn_status wn_scope_find(wn_scope *scope, const char *name, wn_value **out_value) {
    *out_value = NULL;
    if (!name[0])
        return WN_OK;
    const json_t *index = json_object_get(scope->indices, name);
    if (!index && scope->outer)
        return capture(scope, name, out_value);
    if (!index)
        return wn_fail(WAVENN_INVALID, "nothing defines '%s' before it is read", name);
    wn_meaning *meaning = &scope->meanings[json_integer_value(index)];
    if (!meaning->value && (meaning->dense || meaning->sparse))
        WN_TRY(read_initializer(scope, name, meaning));
    *out_value = meaning->value;
    return WN_OK;
}
