#include "session/seeded.h"

#include "base/random.h"
#include "session/inputs.h"

static double draw(wn_random *random, wn_type type, int style) {
    switch (type) {
    case WAVENN_U8: return (double)wn_random_int(random, 0, style % 2 ? 3 : UINT8_MAX);
    case WAVENN_I8: return (double)wn_random_int(random, INT8_MIN, INT8_MAX);
    case WAVENN_I16: return 2048 * wn_random_normal(random); /* samples of audio */
    default:
        if (!wn_type_is_float(type))
            return (double)wn_random_int(random, 0, 1);
    }
    switch (style) {
    case 0: return wn_random_normal(random);
    case 1: return wn_random_uniform(random, 0, 1);
    case 2: return wn_random_uniform(random, 0, 255);
    default: return 16 * wn_random_normal(random);
    }
}

wn_status wn_seeded_inputs(wn_arena *arena, wn_tensors ports, wn_tensors bindings, int style,
                           uint64_t seed, wn_tensors *out_inputs) {
    wn_random random = {seed};
    WN_TRY(wn_tensors_alloc(arena, ports, out_inputs));
    for (size_t i = 0; i < ports.count; i++) {
        wn_tensor *input = &out_inputs->items[i];
        const wn_tensor *binding = wn_tensors_find(bindings, input->name);
        if (binding && binding->data) {
            input->data = binding->data;
            continue;
        }
        for (size_t j = 0, count = wn_shape_count(&input->shape); j < count; j++)
            wn_element_store(input->type, input->data, j, draw(&random, input->type, style));
    }
    return WN_OK;
}
