/* Fixing the inputs that a model leaves open. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "compiler/import.h"
#include "session/inputs.h"

static wn_status bind_elements(wn_arena *arena, const wn_tensor *given, wn_tensor *binding) {
    if (!wn_shape_is_fixed(&binding->shape))
        binding->shape = given->shape;
    WN_TRY(wn_tensor_alloc(arena, binding));
    size_t count = wn_shape_count(&binding->shape);
    if (wn_shape_count(&given->shape) != count)
        return wn_fail(WAVENN_INVALID, "it has %zu elements, and %zu are given", count,
                       wn_shape_count(&given->shape));
    for (size_t i = 0; i < count; i++)
        wn_element_store(binding->type, binding->data, i,
                         wn_element_load(given->type, given->data, i));
    return WN_OK;
}

static wn_status bind(wn_arena *arena, const wn_tensor *given, wn_tensor *binding) {
    WN_TRY(wn_shape_check(&given->shape));
    if (given->data)
        return bind_elements(arena, given, binding);
    if (!wn_shape_fits(&given->shape, &binding->shape))
        return wn_fail(WAVENN_INVALID, "the shape %s does not fit its %s",
                       wn_shape_text(&given->shape).text, wn_shape_text(&binding->shape).text);
    binding->shape = given->shape;
    return WN_OK;
}

wn_status wn_bind_inputs(wn_arena *arena, const wn_graph *model, wn_tensors shapes,
                         wn_tensors *out_bindings) {
    WN_TRY(wn_input_ports(arena, model, out_bindings));
    for (size_t i = 0; i < shapes.count; i++) {
        const wn_tensor *given = &shapes.items[i];
        if (!given->name)
            return wn_fail(WAVENN_USAGE, "shape %zu has no name", i);
        wn_tensor *binding = wn_tensors_find(*out_bindings, given->name);
        if (!binding)
            return wn_no_such_input(given->name, *out_bindings);
        WN_TRY(wn_context(bind(arena, given, binding), "input '%s'", given->name));
    }
    return WN_OK;
}

/* [1,80,?] as the flag would have it: 1x80xN. */
static wn_shape_string pattern_of(const wn_shape *shape) {
    wn_shape_string pattern = {"AxBxC"};
    char *end = pattern.text;
    for (int i = 0; i < shape->rank; i++) {
        end = stpcpy(end, i ? "x" : "");
        if (shape->dims[i] < 0)
            end = stpcpy(end, "N");
        else
            end += sprintf(end, "%" PRId64, shape->dims[i]);
    }
    return pattern;
}

wn_status wn_bindings_check(wn_tensors bindings) {
    for (size_t i = 0; i < bindings.count; i++) {
        const wn_tensor *binding = &bindings.items[i];
        if (!wn_shape_is_fixed(&binding->shape))
            return wn_fail(WAVENN_INVALID,
                           "input '%s' has the open shape %s; fix it with --shape %s=%s",
                           binding->name, wn_shape_text(&binding->shape).text, binding->name,
                           pattern_of(&binding->shape).text);
    }
    return WN_OK;
}
