/* The chips. docs/targets.md says where each figure comes from. */
#include "device/target.h"

#include <string.h>

#include "base/names.h"

/* Only the Wave has been tried on a board. The others borrow its cost of a call. */
static const wn_target targets[] = {
    {.name = "wave",
     .device = "Insta360 Wave",
     .product_id = 0x1000000e,
     .simulator = "VIP9000NANOS_PID0X1000000E",
     .engines = WN_ENGINE_NN | WN_ENGINE_TP,
     .has_float16 = true,
     .has_channel_scales = true,
     .mixes_widths = true,
     .has_depthwise = true,
     .has_int16_depthwise = true,
     .max_implicit_pad = 15,
     .max_kernel = 15,
     .max_side = 65535,
     .has_long_rows = true,
     .multiplier_bits = 24,
     .tiling_bytes = 218624,
     .nn_cores = 4,
     .tp_byte_cycles = 0.28f,
     .megahertz = 839,
     .call_microseconds = 80},
    {.name = "a311d",
     .device = "Amlogic A311D",
     .product_id = 0x88,
     .simulator = "VIPNANOQI_PID0X88",
     .engines = WN_ENGINE_NN | WN_ENGINE_TP,
     .once_had_shaders = true,
     .max_implicit_pad = 7,
     .max_kernel = 11,
     .max_side = 8191,
     .shuffles_on_shader = true,
     .miswrites_columns = true,
     .multiplier_bits = 16,
     .nn_cores = 8,
     .tp_byte_cycles = 1.1f,
     .megahertz = 800,
     .call_microseconds = 80},
    {.name = "imx8mp",
     .device = "NXP i.MX 8M Plus",
     .product_id = 0x9f,
     .simulator = "VIP8000NANOSI_PLUS_PID0X9F",
     .engines = WN_ENGINE_NN | WN_ENGINE_TP | WN_ENGINE_SHADER,
     .mixes_widths = true,
     .has_depthwise = true,
     .max_implicit_pad = 7,
     .max_kernel = 15,
     .max_side = 65535,
     .multiplier_bits = 24,
     .tiling_bytes = 260096,
     .nn_cores = 6,
     .tp_byte_cycles = 0.8f,
     .megahertz = 1000,
     .call_microseconds = 80},
    {.name = "stm32mp25",
     .device = "STM32MP25",
     .product_id = 0x15,
     .simulator = "GCNANOULTRA31_VIP2_PID0X15",
     .engines = WN_ENGINE_NN | WN_ENGINE_TP | WN_ENGINE_SHADER,
     .max_implicit_pad = 7,
     .max_kernel = 11,
     .max_side = 8191,
     .shuffles_on_shader = true,
     .miswrites_columns = true,
     .multiplier_bits = 16,
     .nn_cores = 2,
     .tp_byte_cycles = 0.28f,
     .megahertz = 800,
     .call_microseconds = 80},
};

const char *wn_target_name_at(size_t index) {
    return index < WN_COUNT(targets) ? targets[index].name : NULL;
}

wn_status wn_target_find(const char *name, const wn_target **out_target) {
    for (size_t i = 0; i < WN_COUNT(targets); i++) {
        *out_target = &targets[i];
        if (strcmp(targets[i].name, name) == 0)
            return WN_OK;
    }
    *out_target = NULL;
    return wn_fail(WAVENN_USAGE, "unknown target '%s'; choose %s", name,
                   wn_names(wn_target_name_at).text);
}

const wn_target *wn_target_with_id(uint32_t product_id) {
    for (size_t i = 0; i < WN_COUNT(targets); i++)
        if (targets[i].product_id == product_id)
            return &targets[i];
    return NULL;
}
