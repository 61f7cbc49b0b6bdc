/* What a worker works under: its limits of time, and its environment. */
#include <math.h>

#include "device/backend.h"

#define LONGEST_LIMIT_SECONDS 2e6 /* its milliseconds fit in a word */

/* The simulator does 6 million MACs a second or more, on a machine that may be busy. */
#define SIMULATED_MACS_A_SECOND 200e3

static wn_limits limits_of(const wn_device *device, double watchdog, double grace) {
    if (device->options.watchdog_seconds > 0)
        watchdog = device->options.watchdog_seconds;
    watchdog = fmin(watchdog, LONGEST_LIMIT_SECONDS);
    double deadline = device->options.deadline_seconds;
    return (wn_limits){(uint32_t)ceil(watchdog * 1000), deadline > 0 ? deadline : watchdog + grace};
}

wn_limits wn_device_limits(const wn_device *device, uint64_t macs) {
    return limits_of(device, device->board ? 8 : 60 + (double)macs / SIMULATED_MACS_A_SECOND, 4);
}

/* Boards are reported to take up to 2 s for a megabyte of weights, and 70 s for a recurrent network
 * of many small layers. The limit only has to end a hang, so it is several times that. */
static double board_compile_seconds(wn_bytes bytes) {
    wn_plan plan;
    size_t call_count = wn_plan_read(bytes, &plan) ? 0 : plan.call_count;
    wn_plan_free(&plan);
    return 120 + (double)bytes.size / 100e3 + (double)call_count;
}

wn_limits wn_device_compile_limits(const wn_device *device, wn_bytes plan, uint64_t macs) {
    if (device->board)
        return limits_of(device, board_compile_seconds(plan), 5);
    double start_up = device->options.has_shaders ? 1200 : 120;
    return limits_of(device, start_up + (double)macs / SIMULATED_MACS_A_SECOND, 5);
}

static wn_status set(wn_arena *arena, wn_texts *settings, const char *name, const char *value) {
    const char *setting = value ? wn_arena_printf(arena, "%s=%s", name, value) : "";
    WN_NEED(setting);
    if (value)
        WN_APPEND(arena, settings->items, settings->count, setting);
    return WN_OK;
}

/* Nothing is inherited: many variables change what the driver compiles, and their names follow no
 * rule. */
wn_status wn_device_environment(const wn_device *device, wn_arena *arena,
                                const wn_message_batch *batch, wn_texts *out_settings) {
    *out_settings = (wn_texts){0};
    WN_TRY(set(arena, out_settings, "VIVANTE_SDK_DIR", device->sdk));
    WN_TRY(set(arena, out_settings, "LD_LIBRARY_PATH", device->libraries));
    WN_TRY(set(arena, out_settings, WN_OPENVX_VARIABLE, device->openvx));
    if (batch && batch->wants_estimates) { /* It then prints each operation's engine and cycles. */
        WN_TRY(set(arena, out_settings, "VIV_VX_DEBUG_LEVEL", "1"));
        WN_TRY(set(arena, out_settings, "NN_EXT_SHOW_PERF", "1"));
    }
    if (!device->board) {
        WN_APPEND(arena, out_settings->items, out_settings->count, device->chip_setting);
        /* Left to itself the simulator clears 4 GiB as it starts, which takes seconds. */
        WN_TRY(set(arena, out_settings, "VSIMULATOR_CONTIGUOUS_SIZE", "268435456"));
        WN_TRY(set(arena, out_settings, "VIV_VX_BLOCKS_CONFIG", batch ? batch->schedule : NULL));
    }
    /* For such a chip the driver takes and frees 32 MiB several times for each operation. Fresh
     * pages for that would be two thirds of a compilation's time. */
    if (!device->board && wn_target_with_id(device->options.product_id)->emulates_tp) {
        WN_TRY(set(arena, out_settings, "MALLOC_MMAP_THRESHOLD_", "67108864"));
        WN_TRY(set(arena, out_settings, "MALLOC_TRIM_THRESHOLD_", "134217728"));
    }
    WN_APPEND(arena, out_settings->items, out_settings->count, NULL);
    return WN_OK;
}
