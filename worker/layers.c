/* Each kind of call in a plan as an OpenVX node. */
#include "compile.h"
#include "vx_layers.h"

enum { TABLE_ENTRIES = 1024 };

/* NULL for an optional input that the call leaves out. */
static vx_tensor input(graph_builder *builder, const wn_plan_call *call, uint32_t position) {
    return position < call->input_count ? builder_tensor(builder, call->inputs[position]) : NULL;
}

static vx_tensor output(graph_builder *builder, const wn_plan_call *call) {
    return builder_tensor(builder, call->output);
}

static vx_node add_conv(graph_builder *builder, const wn_plan_call *call) {
    const int32_t *given = call->integers;
    vx_nn_convolution_params_ext2_t params = {
        .ext.khr = {.padding_x = given[WN_WINDOW_PAD_LEFT],
                    .padding_y = given[WN_WINDOW_PAD_TOP],
                    .overflow_policy = VX_CONVERT_POLICY_SATURATE,
                    .rounding_policy = VX_ROUND_POLICY_TO_NEAREST_EVEN,
                    .down_scale_size_rounding = VX_NN_DS_SIZE_ROUNDING_FLOOR,
                    .dilation_x = given[WN_CONV_RATE_W] - 1, /* the gap between taps */
                    .dilation_y = given[WN_CONV_RATE_H] - 1},
        .ext.padding_x_right = given[WN_WINDOW_PAD_RIGHT],
        .ext.padding_y_bottom = given[WN_WINDOW_PAD_BOTTOM],
        .ext.pad_mode = VX_PAD_CONSTANT,
        .stride_x = given[WN_WINDOW_STRIDE_W],
        .stride_y = given[WN_WINDOW_STRIDE_H],
        .depth_multiplier = given[WN_CONV_DEPTH_MULTIPLIER]};
    return VX_NEW(vxConvolutionLayer, builder->graph, input(builder, call, 0),
                  input(builder, call, 1), input(builder, call, 2), &params.ext.khr, sizeof params,
                  output(builder, call));
}

static vx_node add_deconv(graph_builder *builder, const wn_plan_call *call) {
    const int32_t *given = call->integers;
    vx_nn_deconvolution_params_ext2_t params = {
        .ext.khr = {.padding_x = given[WN_WINDOW_PAD_LEFT],
                    .padding_y = given[WN_WINDOW_PAD_TOP],
                    .overflow_policy = VX_CONVERT_POLICY_SATURATE,
                    .rounding_policy = VX_ROUND_POLICY_TO_NEAREST_EVEN,
                    .a_x = given[WN_DECONV_EXTRA_W],
                    .a_y = given[WN_DECONV_EXTRA_H]},
        .ext.padding_x_right = given[WN_WINDOW_PAD_RIGHT],
        .ext.padding_y_bottom = given[WN_WINDOW_PAD_BOTTOM],
        .ext.channel_group = 1,
        .ext.pad_mode = VX_PAD_CONSTANT,
        .stride_x = given[WN_WINDOW_STRIDE_W],
        .stride_y = given[WN_WINDOW_STRIDE_H],
        .down_scale_size_rounding = VX_NN_DS_SIZE_ROUNDING_FLOOR};
    return VX_NEW(vxDeconvolutionLayer, builder->graph, input(builder, call, 0),
                  input(builder, call, 1), input(builder, call, 2), &params.ext.khr, sizeof params,
                  output(builder, call));
}

static vx_node add_activation(graph_builder *builder, const wn_plan_call *call) {
    static const vx_enum functions[] = {[WN_ACTIVATION_RELU] = VX_NN_ACTIVATION_RELU,
                                        [WN_ACTIVATION_RELU6] = VX_NN_ACTIVATION_RELU6,
                                        [WN_ACTIVATION_SIGMOID] = VX_NN_ACTIVATION_LOGISTIC};
    uint32_t kind = call->integers[0];
    if (kind >= sizeof functions / sizeof functions[0])
        outcome_fail("the plan has an unknown activation");
    if (kind == WN_ACTIVATION_LEAKY_RELU)
        return VX_NEW(vxLeakyReluLayer, builder->graph, input(builder, call, 0), call->floats[0],
                      output(builder, call));
    return VX_NEW(vxActivationLayer, builder->graph, input(builder, call, 0), functions[kind],
                  call->floats[0], call->floats[1], output(builder, call));
}

static vx_node add_sum(graph_builder *builder, const wn_plan_call *call) {
    return VX_NEW(vxTensorAddNode, builder->graph, input(builder, call, 0), input(builder, call, 1),
                  VX_CONVERT_POLICY_SATURATE, output(builder, call));
}

static vx_node add_pad(graph_builder *builder, const wn_plan_call *call) {
    int rank = builder->plan.tensors[call->output].shape.rank;
    int32_t front[WN_PLAN_MAX_RANK], back[WN_PLAN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        front[rank - 1 - axis] = call->integers[2 * axis];
        back[rank - 1 - axis] = call->integers[2 * axis + 1];
    }
    vx_scalar value = VX_NEW(vxCreateScalar, driver_context(), VX_TYPE_FLOAT32, call->floats);
    vx_nn_pad_params_t params = {front, back, rank, VX_PAD_CONSTANT, value};
    return VX_NEW(vxTensorPadNode, builder->graph, input(builder, call, 0), output(builder, call),
                  &params, sizeof params);
}

static vx_node add_pool(graph_builder *builder, const wn_plan_call *call) {
    const int32_t *given = call->integers;
    vx_nn_pooling_params_ext_t params = {.base = {.pool_type = VX_NN_POOLING_MAX,
                                                  .pool_size_x = given[WN_POOL_KERNEL_W],
                                                  .pool_size_y = given[WN_POOL_KERNEL_H],
                                                  .pool_pad_x_left = given[WN_WINDOW_PAD_LEFT],
                                                  .pool_pad_x_right = given[WN_WINDOW_PAD_RIGHT],
                                                  .pool_pad_y_top = given[WN_WINDOW_PAD_TOP],
                                                  .pool_pad_y_bottom = given[WN_WINDOW_PAD_BOTTOM],
                                                  .rounding = VX_NN_DS_SIZE_ROUNDING_FLOOR},
                                         .stride_x = given[WN_WINDOW_STRIDE_W],
                                         .stride_y = given[WN_WINDOW_STRIDE_H]};
    return VX_NEW(vxPoolingLayer2, builder->graph, input(builder, call, 0), &params.base,
                  sizeof params, output(builder, call));
}

static vx_node add_permute(graph_builder *builder, const wn_plan_call *call) {
    int rank = builder->plan.tensors[call->output].shape.rank;
    uint32_t order[WN_PLAN_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[rank - 1 - axis] = rank - 1 - call->integers[axis];
    return VX_NEW(vxTensorPermuteNode, builder->graph, input(builder, call, 0),
                  output(builder, call), order, rank);
}

static vx_lut table_column(graph_builder *builder, const wn_plan_call *call, uint32_t position) {
    const wn_plan_tensor *column =
        position < call->input_count ? &builder->plan.tensors[call->inputs[position]] : NULL;
    if (!column || column->type != WAVENN_F32 || column->data.size != TABLE_ENTRIES * sizeof(float))
        outcome_fail("a table in the plan is not two constants of %d floats", TABLE_ENTRIES);
    vx_lut table = VX_NEW(vxCreateLUT, driver_context(), VX_TYPE_FLOAT32, TABLE_ENTRIES);
    VX_DO(vxCopyLUT, table, (void *)column->data.data, VX_WRITE_ONLY, VX_MEMORY_TYPE_HOST);
    return table;
}

static vx_node add_table(graph_builder *builder, const wn_plan_call *call) {
    return VX_NEW(vxTensorTableLookupLayer, builder->graph, input(builder, call, 0),
                  table_column(builder, call, 1), table_column(builder, call, 2),
                  output(builder, call));
}

static vx_node add_product(graph_builder *builder, const wn_plan_call *call) {
    vx_scalar one = VX_NEW(vxCreateScalar, driver_context(), VX_TYPE_FLOAT32, &(float){1});
    return VX_NEW(vxTensorMultiplyNode, builder->graph, input(builder, call, 0),
                  input(builder, call, 1), one, VX_CONVERT_POLICY_SATURATE,
                  VX_ROUND_POLICY_TO_NEAREST_EVEN, output(builder, call));
}

static vx_node add_softmax(graph_builder *builder, const wn_plan_call *call) {
    int rank = builder->plan.tensors[call->output].shape.rank;
    if (call->integers[0] < 0 || call->integers[0] >= rank)
        outcome_fail("a softmax in the plan has no such axis");
    vx_nn_softmax_params_ext_t params = {{1}, rank - 1 - call->integers[0]};
    return VX_NEW(vxSoftmaxLayer2, builder->graph, input(builder, call, 0), &params.base,
                  sizeof params, output(builder, call));
}

static vx_node add_layer_norm(graph_builder *builder, const wn_plan_call *call) {
    vx_tensor inputs[] = {input(builder, call, 0), input(builder, call, 1),
                          input(builder, call, 2)};
    return VX_NEW(vxLayerNormalizationLayer, builder->graph, call->floats[0], 0, inputs,
                  call->input_count < 3 ? call->input_count : 3, output(builder, call));
}

static vx_node add_resize(graph_builder *builder, const wn_plan_call *call) {
    const int32_t *given = call->integers;
    vx_nn_scale_params_ext_t params = {{given[WN_RESIZE_IS_LINEAR]
                                            ? VX_INTERPOLATION_BILINEAR
                                            : VX_INTERPOLATION_NEAREST_NEIGHBOR},
                                       given[WN_RESIZE_ALIGNS_CORNERS],
                                       given[WN_RESIZE_HAS_HALF_PIXELS]};
    return VX_NEW(vxTensorScaleNode, builder->graph, input(builder, call, 0), &params.base,
                  sizeof params, output(builder, call));
}

vx_node builder_node(graph_builder *builder, const wn_plan_call *call) {
    static vx_node (*const adders[WN_CALL_KINDS])(graph_builder *, const wn_plan_call *) = {
        [WN_CALL_CONV] = add_conv,
        [WN_CALL_DECONV] = add_deconv,
        [WN_CALL_ACTIVATION] = add_activation,
        [WN_CALL_ADD] = add_sum,
        [WN_CALL_PAD] = add_pad,
        [WN_CALL_POOL] = add_pool,
        [WN_CALL_PERMUTE] = add_permute,
        [WN_CALL_TABLE] = add_table,
        [WN_CALL_MULTIPLY] = add_product,
        [WN_CALL_SOFTMAX] = add_softmax,
        [WN_CALL_LAYER_NORM] = add_layer_norm,
        [WN_CALL_RESIZE] = add_resize};
    return adders[call->kind](builder, call);
}
