#include "session/replay.h"

#include <string.h>

#include "compiler/passes/rewrite.h"
#include "compiler/passes/specialise.h"
#include "graph/print.h"
#include "import/model.h"
#include "session/inputs.h"

static json_t *open_shape_json(const wn_shape *shape) {
    if (shape->rank < 0)
        return json_null();
    json_auto_t *array = json_array();
    for (int i = 0; i < shape->rank; i++)
        if (json_array_append_new(array,
                                  shape->dims[i] < 0 ? json_null() : json_integer(shape->dims[i])))
            return NULL;
    return json_incref(array);
}

json_t *wn_ports_json(wn_value *const *values, size_t count) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(array,
                                  json_pack("{so ss so}", "name", wn_json_text(values[i]->name),
                                            "type", wn_type_name(values[i]->type), "shape",
                                            open_shape_json(&values[i]->shape))))
            return NULL;
    return json_incref(array);
}

static json_t *elements_json(const wn_tensor *tensor) {
    if (!tensor->data)
        return json_null();
    json_auto_t *array = json_array();
    for (size_t i = 0; i < wn_shape_count(&tensor->shape); i++)
        if (json_array_append_new(array, json_real(wn_element_load(tensor->type, tensor->data, i))))
            return NULL;
    return json_incref(array);
}

json_t *wn_bindings_json(wn_tensors bindings) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < bindings.count; i++) {
        const wn_tensor *binding = &bindings.items[i];
        if (json_array_append_new(array,
                                  json_pack("{so so so}", "name", wn_json_text(binding->name),
                                            "shape", wn_json_shape(&binding->shape), "elements",
                                            elements_json(binding))))
            return NULL;
    }
    return json_incref(array);
}

static wn_status read_binding(wn_arena *arena, const json_t *json, wn_tensor *binding) {
    WN_TRY(wn_json_to_shape(json_object_get(json, "shape"), &binding->shape));
    const json_t *elements = json_object_get(json, "elements");
    if (!json_is_array(elements))
        return WN_OK;
    if (json_array_size(elements) != wn_shape_count(&binding->shape))
        return wn_fail(WAVENN_INVALID, "the elements of '%s' do not fit its shape", binding->name);
    WN_TRY(wn_tensor_alloc(arena, binding));
    for (size_t i = 0; i < json_array_size(elements); i++)
        wn_element_store(binding->type, binding->data, i,
                         json_number_value(json_array_get(elements, i)));
    return WN_OK;
}

static wn_status rewrite(wn_arena *arena, wn_graph *graph, const json_t *rewrites,
                         wn_graph **out_graph) {
    *out_graph = graph;
    if (json_is_array(rewrites) && json_array_size(rewrites) == 0)
        return WN_OK;
    WN_TRY(wn_graph_clone(arena, graph, out_graph));
    return wn_rewrites_apply(*out_graph, rewrites);
}

static wn_status rebuild(wn_arena *arena, wn_replay *replay) {
    const json_t *manifest = replay->package.manifest;
    const json_t *bindings = json_object_get(manifest, "bindings");
    wn_status unknown = wn_target_find(wn_field(manifest, "target"), &replay->target);
    WN_TRY(wn_dismiss(unknown));
    if (unknown)
        return wn_fail(WAVENN_UNSUPPORTED, "its target '%s' is unknown; update wavenn",
                       wn_field(manifest, "target"));
    wn_graph *model;
    WN_TRY(wn_onnx_decode(arena, replay->package.source, NULL, &model));
    WN_TRY(wn_input_ports(arena, model, &replay->bindings));
    for (size_t i = 0; i < replay->bindings.count; i++)
        WN_TRY(read_binding(arena, json_array_get(bindings, i), &replay->bindings.items[i]));
    WN_TRY(wn_specialise(arena, model, replay->bindings, &replay->source));
    WN_TRY(rewrite(arena, replay->source, json_object_get(manifest, "preparation"),
                   &replay->unquantised));
    const json_t *quantisation = json_object_get(manifest, "quantisation");
    return rewrite(arena, replay->unquantised, json_object_get(quantisation, "rewrites"),
                   &replay->graph);
}

wn_status wn_replay_again(wn_arena *arena, wn_replay *replay) {
    const wn_package *package = &replay->package;
    WN_TRY(wn_context(rebuild(arena, replay), "the package %s cannot be replayed", package->path));
    wn_digest digest;
    WN_TRY(wn_graph_hash(replay->graph, &digest));
    if (strcmp(digest.hex, wn_field(package->manifest, "graph_sha256")) != 0)
        return wn_seal_broken("%s does not give the graph that was sealed: the model or its "
                              "weights were swapped; make the package again with `wavenn compile "
                              "MODEL -o %s --force`",
                              package->source_path, package->path);
    return WN_OK;
}

wn_status wn_replay_package(wn_arena *arena, const char *path, wn_replay *out_replay) {
    WN_TRY(wn_package_read(arena, path, &out_replay->package));
    return wn_replay_again(arena, out_replay);
}
