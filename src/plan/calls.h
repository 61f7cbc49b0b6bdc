/* The calls that a plan can make. Their numbers are stored, so the lists only grow.
 *
 * Shapes and axes are slowest first (NCHW); the worker reverses them for OpenVX. */
#ifndef WN_PLAN_CALLS_H
#define WN_PLAN_CALLS_H

typedef enum {
    WN_CALL_CONV,       /* x, weights [M,C,KH,KW] (depthwise: [1,M,KH,KW]), bias [M] if any */
    WN_CALL_DECONV,     /* x, weights [M,C,KH,KW] flipped in H and W, bias [M] if any */
    WN_CALL_ACTIVATION, /* x; integer 0 is a wn_activation, floats 0 and 1 are its a and b */
    WN_CALL_ADD,        /* a, b */
    WN_CALL_PAD,        /* x; integers 2i and 2i+1 pad axis i; float 0 is the real value */
    WN_CALL_POOL,       /* x; the maximum of each window */
    WN_CALL_PERMUTE,    /* x; integer i is the input axis that becomes axis i */
    WN_CALL_TABLE,      /* x, then ascending points and their values: F32 constants [1024] */

    /* These need the shader core. */
    WN_CALL_MULTIPLY,   /* a, b; each has an axis of the result's length, or of one */
    WN_CALL_SOFTMAX,    /* x; integer 0 is the axis */
    WN_CALL_LAYER_NORM, /* x, shifts, gains: F32 [1,W]; along W, and float 0 is the epsilon */
    WN_CALL_RESIZE,     /* x; of the plane */
    WN_CALL_KINDS
} wn_call_kind;

/* The integers of CONV, DECONV and POOL. */
enum {
    WN_WINDOW_STRIDE_H,
    WN_WINDOW_STRIDE_W,
    WN_WINDOW_PAD_TOP,
    WN_WINDOW_PAD_LEFT,
    WN_WINDOW_PAD_BOTTOM,
    WN_WINDOW_PAD_RIGHT,
    WN_WINDOW_INTEGERS
};
enum {
    WN_CONV_RATE_H = WN_WINDOW_INTEGERS, /* 1 is no dilation */
    WN_CONV_RATE_W,
    WN_CONV_DEPTH_MULTIPLIER /* 0 for a dense convolution */
};
enum { WN_DECONV_EXTRA_H = WN_WINDOW_INTEGERS, WN_DECONV_EXTRA_W }; /* ONNX's output_padding */
enum { WN_POOL_KERNEL_H = WN_WINDOW_INTEGERS, WN_POOL_KERNEL_W };

/* The integers of RESIZE, each 0 or 1. Without the first it takes the element before each place. */
enum { WN_RESIZE_IS_LINEAR, WN_RESIZE_ALIGNS_CORNERS, WN_RESIZE_HAS_HALF_PIXELS };

typedef enum {
    WN_ACTIVATION_RELU,
    WN_ACTIVATION_RELU6,
    WN_ACTIVATION_LEAKY_RELU, /* a is the slope */
    WN_ACTIVATION_SIGMOID
} wn_activation;

#endif
