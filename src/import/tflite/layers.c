/* Convolutions, pools, resizing and matrix products. */
#include <string.h>

#include "import/tflite/job.h"

/* The options of every window start with these. */
enum { PADDING, STRIDE_X, STRIDE_Y };
enum { SAME, VALID };

typedef struct {
    bool is_padded;
    int64_t kernel[2], strides[2], dilations[2]; /* the height's, and then the width's */
    const int64_t *pads; /* in the place of those that follow from the rest, or NULL */
} window;

static wn_status check_picture(wn_lite_tensor *tensor) {
    if (tensor->writer && !tensor->data)
        wn_lite_assume_picture(tensor);
    return tensor->shape.rank == 4 ? WN_OK
                                   : wn_fail(WAVENN_INVALID, "'%s' has the shape %s, not four axes",
                                             tensor->name, wn_shape_text(&tensor->shape).text);
}

static wn_status check_window(const window *form) {
    for (int i = 0; i < 2; i++)
        if (form->kernel[i] < 1 || form->strides[i] < 1 || form->dilations[i] < 1)
            return wn_fail(WAVENN_INVALID, "its kernel, strides and dilations must be positive");
    return WN_OK;
}

static window window_of(wn_flat options) {
    return (window){wn_flat_byte(options, PADDING) == SAME,
                    {0},
                    {wn_flat_int(options, STRIDE_Y, 0), wn_flat_int(options, STRIDE_X, 0)},
                    {1, 1}};
}

/* Of an input whose side is `length`. An odd one goes to the end. */
static int64_t padding_of(const window *form, int side, int64_t length) {
    int64_t span = (form->kernel[side] - 1) * form->dilations[side] + 1;
    int64_t stride = form->strides[side], last = length % stride ? length % stride : stride;
    return form->is_padded ? WN_MAX(span - last, 0) : 0;
}

/* A strided window's pads depend on the input's size, of which the file's word may be stale. So
 * they are left to be worked out, but for a dilated one, where ONNX Runtime would not. */
static wn_value *emit_window(wn_lite_job *job, const window *form, wn_operands inputs,
                             wn_attr more) {
    int64_t pads[4];
    bool is_open = false;
    for (int side = 0; side < 2; side++) {
        int64_t length = job->inputs[0]->shape.dims[1 + side];
        int64_t total = padding_of(form, side, WN_MAX(length, 0));
        is_open |= form->is_padded && form->strides[side] > 1 && form->kernel[side] > 1 &&
                   (length < 0 || form->dilations[0] * form->dilations[1] == 1);
        pads[side] = total / 2;
        pads[2 + side] = total - total / 2;
    }
    return wn_lite_emit(job, job->op, inputs,
                        WN_ATTRS(WN_INT_ARRAY("kernel_shape", form->kernel, 2),
                                 WN_INT_ARRAY("strides", form->strides, 2),
                                 WN_INT_ARRAY("dilations", form->dilations, 2),
                                 is_open ? WN_TEXT("auto_pad", "SAME_UPPER")
                                         : WN_INT_ARRAY("pads", form->pads ? form->pads : pads, 4),
                                 more));
}

/* The dilations come after it, and a depthwise layer's multiplier before. */
static int activation_slot(const wn_lite_job *conv) {
    return conv->translator == wn_lite_depthwise ? 4 : 3;
}

static window window_of_conv(const wn_lite_job *conv) {
    window form = window_of(conv->options);
    for (int side = 0; side < 2; side++) {
        form.kernel[side] = conv->inputs[1]->shape.dims[1 + side];
        form.dilations[side] = wn_flat_int(conv->options, activation_slot(conv) + 2 - side, 1);
    }
    return form;
}

static wn_status convolve(wn_lite_job *job, window form, bool is_depthwise) {
    wn_lite_tensor *x = job->inputs[0], *weights = job->inputs[1];
    wn_shape perm = is_depthwise ? WN_SHAPE(3, 0, 1, 2) : WN_SHAPE(0, 3, 1, 2);
    int slot = activation_slot(job);
    WN_TRY(check_picture(x));
    WN_TRY(check_picture(weights));
    WN_TRY(check_window(&form));
    int64_t channels = x->shape.dims[3], each = weights->shape.dims[perm.dims[1]];
    if (channels < 0 && is_depthwise)
        channels = weights->shape.dims[3] / WN_MAX(wn_flat_int(job->options, slot - 1, 1), 1);
    job->is_turned = true;
    wn_value *real = wn_lite_real(job, 0), *kernel = wn_lite_weights(job, 1, perm);
    return wn_lite_finish(job, slot,
                          emit_window(job, &form, WN_IN(real, kernel, wn_lite_bias(job, 2, 0, 1)),
                                      WN_INTS("group", WN_MAX(channels / WN_MAX(each, 1), 1))));
}

wn_status wn_lite_conv(wn_lite_job *job) {
    return convolve(job, window_of_conv(job), false);
}

wn_status wn_lite_depthwise(wn_lite_job *job) {
    return convolve(job, window_of_conv(job), true);
}

bool wn_lite_can_dilate(const wn_lite_job *conv) {
    if (conv->translator != wn_lite_conv && conv->translator != wn_lite_depthwise)
        return false;
    window form = window_of_conv(conv);
    for (int side = 0; side < 2; side++)
        if (form.strides[side] != 1 || form.dilations[side] != 1)
            return false;
    return !form.is_padded;
}

wn_status wn_lite_dilate(wn_lite_job *conv, const int64_t *dilations, const int64_t *pads) {
    window form = window_of_conv(conv);
    memcpy(form.dilations, dilations, sizeof form.dilations);
    form.pads = pads;
    return convolve(conv, form, conv->translator == wn_lite_depthwise);
}

wn_status wn_lite_pool(wn_lite_job *job) {
    enum { WIDTH = 3, HEIGHT, ACTIVATION };
    window form = window_of(job->options);
    form.kernel[0] = wn_flat_int(job->options, HEIGHT, 0);
    form.kernel[1] = wn_flat_int(job->options, WIDTH, 0);
    WN_TRY(check_picture(job->inputs[0]));
    WN_TRY(check_window(&form));
    job->is_turned = true;
    return wn_lite_finish(job, ACTIVATION,
                          emit_window(job, &form, WN_IN(wn_lite_real(job, 0)), (wn_attr){0}));
}

/* The pads are those of the convolution that it undoes. They do not depend on the input's size
 * unless the result's is an uncommon one, which a file can only state for a fixed input. */
static wn_status deconvolve(wn_lite_job *job, window form, size_t data, size_t bias,
                            wn_value **out_result) {
    wn_lite_tensor *x = job->inputs[data], *weights = job->inputs[1];
    const wn_shape *stated = &job->outputs[0]->shape;
    int64_t pads[4], extra[2];
    WN_TRY(check_picture(x));
    WN_TRY(check_picture(weights));
    memcpy(form.kernel, weights->shape.dims + 1, sizeof form.kernel);
    WN_TRY(check_window(&form));
    for (int side = 0; side < 2; side++) {
        int64_t length = x->shape.dims[1 + side], stride = form.strides[side];
        int64_t whole = (WN_MAX(length, 1) - 1) * stride + form.kernel[side];
        int64_t wanted = whole + (form.is_padded ? stride - form.kernel[side]
                                                 : WN_MAX(stride - form.kernel[side], 0));
        if (length > 0 && stated->rank == 4 && stated->dims[1 + side] > 0)
            wanted = stated->dims[1 + side];
        pads[side] = padding_of(&form, side, wanted) / 2;
        pads[2 + side] = WN_MAX(whole - pads[side] - wanted, 0);
        extra[side] = WN_MAX(wanted + pads[side] - whole, 0);
    }
    job->is_turned = true;
    wn_value *real = wn_lite_real(job, data),
             *kernel = wn_lite_weights(job, 1, WN_SHAPE(3, 0, 1, 2));
    *out_result =
        WN_LITE_EMIT(job, ConvTranspose, WN_IN(real, kernel, wn_lite_bias(job, bias, data, 1)),
                     WN_INT_ARRAY("strides", form.strides, 2), WN_INT_ARRAY("pads", pads, 4),
                     WN_INT_ARRAY("output_padding", extra, 2));
    return WN_OK;
}

wn_status wn_lite_deconv(wn_lite_job *job) {
    enum { SIZES, DATA = 2, BIAS, ACTIVATION = 3 };
    wn_lite_list sizes;
    wn_value *result;
    if (job->inputs[SIZES]->data) {
        WN_TRY(wn_lite_list_at(job, SIZES, &sizes));
        job->outputs[0]->shape =
            WN_SHAPE(sizes.items[0], sizes.items[1], sizes.items[2], sizes.items[3]);
    }
    WN_TRY(deconvolve(job, window_of(job->options), DATA, BIAS, &result));
    return wn_lite_finish(job, ACTIVATION, result);
}

/* MediaPipe's. Its options are three integers, of which the padding counts from 1. */
wn_status wn_lite_deconv_with_bias(wn_lite_job *job) {
    int32_t options[3];
    wn_value *result;
    if (job->custom_options.size < sizeof options)
        return wn_fail(WAVENN_INVALID, "its options are cut short");
    memcpy(options, job->custom_options.data, sizeof options);
    window form = {
        options[PADDING] == SAME + 1, {0}, {options[STRIDE_Y], options[STRIDE_X]}, {1, 1}};
    WN_TRY(deconvolve(job, form, 0, 2, &result));
    wn_lite_give(job, 0, result);
    return WN_OK;
}

/* The options say at `slot` whether corners are aligned, and after it whether centres are. */
static wn_status resize(wn_lite_job *job, const char *mode, int slot) {
    bool corners = wn_flat_byte(job->options, slot), centres = wn_flat_byte(job->options, slot + 1);
    if (corners && centres)
        return wn_fail(WAVENN_UNSUPPORTED, "it aligns both the corners and the pixels' centres");
    WN_TRY(check_picture(job->inputs[0]));
    job->is_turned = true;
    wn_value *x = wn_lite_real(job, 0);
    wn_value *kept = WN_LITE_EMIT(job, Shape, WN_IN(x), WN_INTS("end", 2));
    wn_value *sizes =
        WN_LITE_EMIT(job, Concat, WN_IN(kept, wn_lite_indices(job, 1)), WN_INTS("axis", 0));
    wn_lite_give(
        job, 0,
        WN_LITE_EMIT(job, Resize, WN_IN(x, NULL, NULL, sizes), WN_TEXT("mode", mode),
                     WN_TEXT("coordinate_transformation_mode", corners   ? "align_corners"
                                                               : centres ? "half_pixel"
                                                                         : "asymmetric"),
                     WN_TEXT("nearest_mode", corners || centres ? "round_prefer_ceil" : "floor")));
    return WN_OK;
}

wn_status wn_lite_bilinear(wn_lite_job *job) {
    return resize(job, "linear", 2);
}

wn_status wn_lite_nearest(wn_lite_job *job) {
    return resize(job, "nearest", 0);
}

wn_status wn_lite_dense(wn_lite_job *job) {
    enum { ACTIVATION, WEIGHTS_FORMAT, KEEPS_AXES };
    const wn_lite_tensor *weights = job->inputs[1];
    if (wn_flat_byte(job->options, WEIGHTS_FORMAT))
        return wn_fail(WAVENN_UNSUPPORTED, "its weights are shuffled");
    if (weights->shape.rank != 2)
        return wn_fail(WAVENN_INVALID, "its weights have the shape %s",
                       wn_shape_text(&weights->shape).text);
    wn_value *x = wn_lite_real(job, 0), *matrix = wn_lite_real(job, 1);
    wn_value *depth = WN_LITE_EMIT(job, Shape, WN_IN(matrix), WN_INTS("start", 1));
    wn_value *sizes =
        WN_LITE_EMIT(job, Concat, WN_IN(WN_LITE_INTS(job, -1), depth), WN_INTS("axis", 0));
    wn_value *rows = WN_LITE_EMIT(job, Reshape, WN_IN(x, sizes));
    wn_value *y = WN_LITE_EMIT(job, Gemm, WN_IN(rows, matrix, wn_lite_bias(job, 2, 0, 1)),
                               WN_INTS("transB", 1));
    WN_TRY(wn_lite_activate(job, ACTIVATION, &y));
    if (wn_flat_byte(job->options, KEEPS_AXES) && job->inputs[0]->shape.rank != 2) {
        wn_value *leading = WN_LITE_EMIT(job, Shape, WN_IN(x), WN_INTS("end", -1));
        sizes =
            WN_LITE_EMIT(job, Concat, WN_IN(leading, WN_LITE_INTS(job, -1)), WN_INTS("axis", 0));
        y = WN_LITE_EMIT(job, Reshape, WN_IN(wn_lite_rounded(job, y), sizes));
    }
    wn_lite_give(job, 0, y);
    return WN_OK;
}

wn_status wn_lite_matmul(wn_lite_job *job) {
    wn_value *factors[2];
    for (size_t i = 0; i < 2; i++) {
        int rank = job->inputs[i]->shape.rank;
        wn_shape perm = {rank};
        for (int axis = 0; axis < rank; axis++)
            perm.dims[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
        if (rank < 2)
            return wn_fail(WAVENN_INVALID, "'%s' is no matrix", job->inputs[i]->name);
        factors[i] = wn_flat_byte(job->options, (int)i) ? wn_lite_weights(job, i, perm)
                                                        : wn_lite_real(job, i);
    }
    wn_lite_give(job, 0, WN_LITE_EMIT(job, MatMul, WN_IN(factors[0], factors[1])));
    return WN_OK;
}
