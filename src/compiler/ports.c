#include "compiler/ports.h"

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
