/* The layers' part of the OpenVX ABI; see vx.h. A layer's function is looked up when a plan first
 * calls it, so a driver that lacks one refuses only the plans that need it. */
#ifndef WN_WORKER_VX_LAYERS_H
#define WN_WORKER_VX_LAYERS_H

#include "vx.h"

enum {
    VX_CONVERT_POLICY_SATURATE = 0xa001,
    VX_ROUND_POLICY_TO_NEAREST_EVEN = 0x12002,
    VX_NN_DS_SIZE_ROUNDING_FLOOR = 0x1a000,
    VX_PAD_CONSTANT = 0x70c000,

    VX_NN_POOLING_MAX = 0x1b000,

    VX_INTERPOLATION_NEAREST_NEIGHBOR = 0x4000,
    VX_INTERPOLATION_BILINEAR = 0x4001,

    VX_NN_ACTIVATION_LOGISTIC = 0x1d000,
    VX_NN_ACTIVATION_RELU = 0x1d002,
    VX_NN_ACTIVATION_RELU6 = 0x71d001,
};

typedef struct {
    size_t padding_x, padding_y;
    vx_enum overflow_policy, rounding_policy, down_scale_size_rounding;
    size_t dilation_x, dilation_y;
} vx_nn_convolution_params_t;

typedef struct {
    vx_nn_convolution_params_t khr;
    size_t padding_x_right, padding_y_bottom;
    vx_enum pad_mode;
    vx_scalar pad_const;
} vx_nn_convolution_params_ext_t;

typedef struct {
    vx_nn_convolution_params_ext_t ext;
    uint32_t stride_x, stride_y;
    int32_t depth_multiplier;
} vx_nn_convolution_params_ext2_t;

typedef struct {
    size_t padding_x, padding_y;
    vx_enum overflow_policy, rounding_policy;
    size_t a_x, a_y;
} vx_nn_deconvolution_params_t;

typedef struct {
    vx_nn_deconvolution_params_t khr;
    size_t padding_x_right, padding_y_bottom;
    int32_t channel_group;
    vx_enum pad_mode;
    vx_scalar pad_const;
} vx_nn_deconvolution_params_ext_t;

typedef struct {
    vx_nn_deconvolution_params_ext_t ext;
    uint32_t stride_x, stride_y;
    vx_enum down_scale_size_rounding;
} vx_nn_deconvolution_params_ext2_t;

typedef struct {
    vx_enum pool_type;
    uint32_t pool_size_x, pool_size_y;
    uint32_t pool_pad_x_left, pool_pad_x_right, pool_pad_y_top, pool_pad_y_bottom;
    vx_enum rounding;
} vx_nn_pooling_params_t;

typedef struct {
    vx_nn_pooling_params_t base;
    uint32_t stride_x, stride_y;
} vx_nn_pooling_params_ext_t;

typedef struct {
    int32_t *pad_front_array, *pad_back_array;
    uint8_t numViewDimensions;
    vx_enum pad_mode;
    vx_scalar pad_const;
} vx_nn_pad_params_t;

typedef struct {
    float beta;
} vx_nn_softmax_params_t;

typedef struct {
    vx_nn_softmax_params_t base;
    int32_t axis;
} vx_nn_softmax_params_ext_t;

typedef struct {
    vx_enum type;
} vx_nn_scale_params_t;

typedef struct {
    vx_nn_scale_params_t base;
    vx_bool align_corners, half_pixel_centers;
} vx_nn_scale_params_ext_t;

vx_scalar vxCreateScalar(vx_context context, vx_enum type, const void *value);
vx_lut vxCreateLUT(vx_context context, vx_enum type, size_t count);
vx_status vxCopyLUT(vx_lut table, void *data, vx_enum usage, vx_enum memory);

vx_node vxConvolutionLayer(vx_graph graph, vx_tensor input, vx_tensor weights, vx_tensor bias,
                           const vx_nn_convolution_params_t *params, size_t size, vx_tensor output);
vx_node vxDeconvolutionLayer(vx_graph graph, vx_tensor input, vx_tensor weights, vx_tensor bias,
                             const vx_nn_deconvolution_params_t *params, size_t size,
                             vx_tensor output);
vx_node vxActivationLayer(vx_graph graph, vx_tensor input, vx_enum function, float a, float b,
                          vx_tensor output);
vx_node vxLeakyReluLayer(vx_graph graph, vx_tensor input, float slope, vx_tensor output);
vx_node vxTensorAddNode(vx_graph graph, vx_tensor a, vx_tensor b, vx_enum overflow,
                        vx_tensor output);
vx_node vxTensorPadNode(vx_graph graph, vx_tensor input, vx_tensor output,
                        vx_nn_pad_params_t *params, size_t size);
vx_node vxPoolingLayer2(vx_graph graph, vx_tensor input, const vx_nn_pooling_params_t *params,
                        size_t size, vx_tensor output);
vx_node vxTensorPermuteNode(vx_graph graph, vx_tensor input, vx_tensor output, uint32_t *order,
                            uint32_t rank);
vx_node vxTensorTableLookupLayer(vx_graph graph, vx_tensor input, vx_lut points, vx_lut values,
                                 vx_tensor output);
vx_node vxTensorMultiplyNode(vx_graph graph, vx_tensor a, vx_tensor b, vx_scalar scale,
                             vx_enum overflow, vx_enum rounding, vx_tensor output);
vx_node vxSoftmaxLayer2(vx_graph graph, vx_tensor input, vx_nn_softmax_params_t *params,
                        size_t size, vx_tensor output);
vx_node vxLayerNormalizationLayer(vx_graph graph, float epsilon, int32_t axis, vx_tensor *inputs,
                                  uint32_t input_count, vx_tensor output);
vx_node vxTensorScaleNode(vx_graph graph, vx_tensor input, vx_nn_scale_params_t *params,
                          size_t size, vx_tensor output);

#endif
