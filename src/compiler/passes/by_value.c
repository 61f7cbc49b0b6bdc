#include "compiler/passes/by_value.h"

wn_status wn_parameter_add(json_t *list, const wn_value *value, json_t **out_item) {
    *out_item =
        json_pack("{sI so}", "value", (json_int_t)value->id, "name", wn_json_text(value->name));
    return wn_json_append(list, *out_item);
}

wn_status wn_parameter_value(const wn_graph *graph, const json_t *item, wn_value **out_value) {
    const json_t *id = json_object_get(item, "value");
    size_t index = (size_t)json_integer_value(id);
    if (!json_is_integer(id) || index >= graph->value_count || graph->values[index]->data ||
        !wn_type_is_float(graph->values[index]->type))
        return wn_fail(WAVENN_INVALID,
                       "it speaks of a float value that the graph does not compute");
    *out_value = graph->values[index];
    return WN_OK;
}

json_t *wn_parameter_list(const double *numbers, size_t count) {
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        if (json_array_append_new(list, json_real(numbers[i])))
            return NULL;
    return json_incref(list);
}

wn_status wn_parameter_numbers(wn_arena *arena, const json_t *list, size_t count,
                               double **out_numbers) {
    bool fits = json_array_size(list) == count;
    WN_NEW(arena, *out_numbers, count);
    for (size_t i = 0; fits && i < count; i++) {
        fits = json_is_number(json_array_get(list, i));
        (*out_numbers)[i] = json_number_value(json_array_get(list, i));
    }
    return fits ? WN_OK : wn_fail(WAVENN_INVALID, "it needs a list of %zu numbers", count);
}
