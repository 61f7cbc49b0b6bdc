#include "device/plans.h"

#include <string.h>

#include "base/half.h"

static uint32_t add_tensor(wn_plan *plan, wn_plan_role role, wn_shape shape) {
    plan->tensors[plan->tensor_count] = (wn_plan_tensor){role, WAVENN_F16, shape};
    return plan->tensor_count++;
}

static wn_plan_call doubling(wn_arena *arena, wn_plan *plan, int taps) {
    uint16_t *weights = wn_arena_alloc(arena, PLAN_CHANNELS * taps, sizeof *weights);
    require(weights);
    for (int channel = 0; channel < PLAN_CHANNELS; channel++)
        weights[channel * taps + taps / 2] = wn_half_from_double(2);
    uint32_t index = add_tensor(plan, WN_PLAN_CONSTANT, WN_SHAPE(1, PLAN_CHANNELS, 1, taps));
    plan->tensors[index].data =
        (wn_bytes){(uint8_t *)weights, PLAN_CHANNELS * taps * sizeof *weights};
    return (wn_plan_call){WN_CALL_CONV,
                          2,
                          {0, index},
                          .integers = {[WN_WINDOW_STRIDE_H] = 1,
                                       [WN_WINDOW_STRIDE_W] = 1,
                                       [WN_WINDOW_PAD_LEFT] = taps / 2,
                                       [WN_WINDOW_PAD_RIGHT] = taps / 2,
                                       [WN_CONV_RATE_H] = 1,
                                       [WN_CONV_RATE_W] = 1,
                                       [WN_CONV_DEPTH_MULTIPLIER] = 1}};
}

wn_plan chain_plan(wn_arena *arena, const char *letters, int taps) {
    size_t count = strlen(letters);
    wn_plan plan = {wn_arena_alloc(arena, 2 * count + 1, sizeof *plan.tensors), 0,
                    wn_arena_alloc(arena, count, sizeof *plan.calls), count};
    require(plan.tensors && plan.calls);
    wn_shape shape = WN_SHAPE(1, PLAN_CHANNELS, 1, PLAN_LENGTH);
    uint32_t value = add_tensor(&plan, WN_PLAN_INPUT, shape);
    for (size_t i = 0; i < count; i++) {
        wn_plan_call *call = &plan.calls[i];
        if (letters[i] == 'c')
            *call = doubling(arena, &plan, taps);
        else if (letters[i] == 'a')
            *call = (wn_plan_call){WN_CALL_ADD, 2, {0, plan.calls[0].output}};
        else
            *call = (wn_plan_call){
                WN_CALL_ACTIVATION, 1,
                .integers = {letters[i] == 'r' ? WN_ACTIVATION_RELU : WN_ACTIVATION_SIGMOID}};
        call->inputs[0] = value;
        value = call->output =
            add_tensor(&plan, i + 1 < count ? WN_PLAN_VIRTUAL : WN_PLAN_OUTPUT, shape);
    }
    return plan;
}

wn_bytes plan_bytes(wn_arena *arena, const wn_plan *plan) {
    uint8_t *bytes = wn_arena_alloc(arena, wn_plan_write(plan, NULL), 1);
    require(bytes);
    return (wn_bytes){bytes, wn_plan_write(plan, bytes)};
}

wn_device_options wave_options(void) {
    return (wn_device_options){"sim", 0x1000000e, "VIP9000NANOS_PID0X1000000E"};
}

wn_device *open_simulator(wn_device_options options) {
    wn_device *device = NULL;
    wn_status status = wn_device_open(&options, &device);
    if (strstr(wavenn_error_message(status), "wavenn fetch sdk")) {
        wavenn_error_free(status);
        skip_for_lack_of("one of the vendor's SDKs");
    }
    assert_ok(status);
    return device;
}
