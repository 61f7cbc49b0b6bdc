/* What wavenn knows about each chip, as data. */
#ifndef WN_DEVICE_TARGET_H
#define WN_DEVICE_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* The shader core counts only where its compiler, libCLC, is at hand. A chip that `emulates_tp`
 * counts as having a TP engine. */
enum { WN_ENGINE_NN = 1 << 0, WN_ENGINE_TP = 1 << 1, WN_ENGINE_SHADER = 1 << 2 };

typedef struct wn_sdk wn_sdk;

typedef struct {
    const char *name;      /* as --target takes it */
    const char *device;    /* what its makers call it */
    uint32_t product_id;   /* as stamped into an NBG */
    const char *simulator; /* its VSIMULATOR_CONFIG */
    const wn_sdk *sdk;     /* that simulates it, unless the user chooses the other */
    bool has_one_sdk;      /* whether the other lacks it */
    unsigned engines;      /* those that a program may use */
    bool emulates_tp; /* it has none: the NN cores do that work, and the shader what they cannot */
    bool once_had_shaders; /* whether released packages were built with the simulator's compiler */

    /* What its NN cores multiply, besides 8 bits with one scale for each tensor. */
    bool has_float16, has_int16, has_channel_scales;
    bool mixes_widths; /* whether a convolution can read 8 bits and write 16, or the reverse */

    bool has_depthwise;       /* otherwise the driver fills a dense kernel with zeros */
    bool has_int16_depthwise; /* the same for int16 */
    int max_implicit_pad;     /* the most zeros that a convolution makes on one side of its input */
    int max_kernel;           /* the most taps along a side of a two-dimensional kernel */
    int max_side;             /* of a plane that it convolves; a longer one takes a shader */
    bool shuffles_on_shader;  /* the input of a dense convolution with a stride of 2 */
    bool miswrites_columns;   /* of a view that has several rows and is not the whole width */
    bool has_long_rows;  /* whether a kernel of one row may be longer, and stay on the NN engine */
    int multiplier_bits; /* the significant bits that it keeps of a layer's requantising factor */

    int tiling_bytes; /* of SRAM for the values between operations; 0 if all go through the DDR */
    int nn_cores;
    float tp_byte_cycles;  /* for each byte that the TP engine reads or writes */
    int megahertz;         /* of the NPU, at full speed */
    int call_microseconds; /* what starting one NBG costs */
} wn_target;

#define WN_DEFAULT_TARGET "wave"

static inline bool wn_target_has(const wn_target *target, unsigned engines) {
    return (target->engines & engines) == engines;
}

/* The most multiply-accumulates in a cycle, of 8 bits or of 16. */
static inline int wn_target_macs(const wn_target *target, bool is_wide) {
    return target->nn_cores * (is_wide ? 64 : 192);
}

/* The vendor's model gives every chip the same memory. */
#define WN_DDR_BYTES_A_CYCLE 3.8

/* The targets' names in turn, and NULL after the last. */
const char *wn_target_name_at(size_t index);

wn_status wn_target_find(const char *name, const wn_target **out_target);
const wn_target *wn_target_with_id(uint32_t product_id); /* NULL if unknown */

#endif
