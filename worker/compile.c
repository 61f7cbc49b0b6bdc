#include "compile.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shortage.h"

/* The driver has all its operations for int16, and its int64 biases, only as fixed point. */
static bool is_fixed_point(const wn_plan_tensor *tensor, int *out_position) {
    uint32_t bits = 0;
    if ((tensor->type != WAVENN_I16 && tensor->type != WAVENN_I64) || tensor->scale_count != 1)
        return false;
    memcpy(&bits, tensor->scales, sizeof bits);
    *out_position = 127 - (int)(bits >> 23);
    return !tensor->zero_points[0] && !(bits << 9);
}

static vx_tensor_create_params_t quantisation_of(const wn_plan_tensor *tensor) {
    vx_tensor_create_params_t params = {0};
    int position = 0;
    if (is_fixed_point(tensor, &position)) {
        params.quant_format = VX_QUANT_DYNAMIC_FIXED_POINT;
        params.quant_data.dfp.fixed_point_pos = (int8_t)position;
    } else if (tensor->scale_count == 1) {
        params.quant_format = VX_QUANT_AFFINE_SCALE;
        params.quant_data.affine.scale = tensor->scales[0];
        params.quant_data.affine.zeroPoint = tensor->zero_points[0];
    } else if (tensor->scale_count) {
        params.quant_format = VX_QUANT_AFFINE_SCALE_PER_CHANNEL;
        params.quant_data.affinePerChannel = (__typeof__(params.quant_data.affinePerChannel)){
            tensor->shape.rank - 1 - tensor->channel_axis, tensor->scale_count,
            (float *)tensor->scales, tensor->scale_count, (int32_t *)tensor->zero_points};
    }
    return params;
}

static vx_tensor create_alias(graph_builder *builder, const wn_plan_tensor *tensor) {
    size_t start[WN_PLAN_MAX_RANK], end[WN_PLAN_MAX_RANK];
    int32_t sizes[WN_PLAN_MAX_RANK];
    int rank = tensor->shape.rank;
    for (int axis = 0; axis < rank; axis++) {
        start[axis] = tensor->start[rank - 1 - axis];
        sizes[axis] = (int32_t)tensor->shape.dims[rank - 1 - axis];
        end[axis] = start[axis] + sizes[axis];
    }
    vx_tensor parent = builder_tensor(builder, tensor->parent);
    return tensor->role == WN_PLAN_VIEW ? VX_NEW(vxCreateTensorFromView, parent, rank, start, end)
                                        : VX_NEW(vxReshapeTensor, parent, sizes, rank);
}

static vx_tensor create_tensor(graph_builder *builder, const wn_plan_tensor *tensor) {
    if (tensor->role == WN_PLAN_VIEW || tensor->role == WN_PLAN_RESHAPE)
        return create_alias(builder, tensor);
    vx_tensor created = driver_tensor(tensor->role == WN_PLAN_VIRTUAL ? builder->graph : NULL,
                                      tensor->type, &tensor->shape, quantisation_of(tensor));
    if (tensor->role == WN_PLAN_CONSTANT) {
        driver_copy(created, &tensor->shape, (void *)tensor->data.data, tensor->data.size,
                    VX_WRITE_ONLY);
        VX_DO(vxSetTensorAttribute, created, VX_TENSOR_LIFETIME,
              &(vx_enum){VX_TENSOR_LIFE_TIME_STATIC}, sizeof(vx_enum));
        VX_DO(vxSetTensorAttribute, created, VX_TENSOR_VALUE, &(vx_bool){1}, sizeof(vx_bool));
    }
    return created;
}

vx_tensor builder_tensor(graph_builder *builder, uint32_t index) {
    if (!builder->tensors[index])
        builder->tensors[index] = create_tensor(builder, &builder->plan.tensors[index]);
    return builder->tensors[index];
}

static uint32_t gather(graph_builder *builder, wn_plan_role role, vx_reference *out_tensors) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < builder->plan.tensor_count; i++)
        if (builder->plan.tensors[i].role == role)
            out_tensors[count++] = builder_tensor(builder, i);
    return count;
}

static void build_graph(graph_builder *builder) {
    outcome_enter(WAVENN_GRAPH_CREATE, WN_STAGE_GRAPH_CREATE);
    builder->graph = VX_NEW(vxCreateGraph, driver_context());
    for (size_t i = 0; i < builder->plan.call_count; i++) {
        builder_node(builder, &builder->plan.calls[i]);
        /* The driver parses this form of name, and prints the uid beside its cycle estimates. */
        char name[48];
        snprintf(name, sizeof name, "uid_%zu_sub_uid_0_out_0", i + 1);
        VX_DO(vxSetReferenceName, builder_tensor(builder, builder->plan.calls[i].output), name);
    }
    vx_reference *ports = allocate(builder->plan.tensor_count, sizeof *ports);
    uint32_t input_count = gather(builder, WN_PLAN_INPUT, ports);
    uint32_t output_count = gather(builder, WN_PLAN_OUTPUT, ports + input_count);
    VX_DO(vxIdentifyGraphInputsAndOutputs, builder->graph, input_count, ports, output_count,
          ports + input_count);
    free(ports);
}

static wn_bytes export_graph(vx_graph graph) {
    size_t size = 0;
    VX_DO(vxGenerateNBG, graph, NULL, &size);
    if (!size || size > WN_LARGEST_MESSAGE)
        outcome_fail("vxGenerateNBG gave a size of %zu bytes", size);
    uint8_t *nbg = allocate(size, 1);
    VX_DO(vxGenerateNBG, graph, nbg, &size);
    return (wn_bytes){nbg, size};
}

/* Between convolutions the driver may interleave up to 16 channels, and it overlooks the views that
 * cut through such a group. To the A733's NN cores every call is a convolution. */
static bool cuts_interleaving(const wn_plan *plan, const wn_plan_call *call, uint32_t product_id) {
    enum { GROUP = 16, A733 = 0x1000003b };
    if (product_id != A733 && call->kind != WN_CALL_CONV && call->kind != WN_CALL_DECONV &&
        call->kind != WN_CALL_POOL)
        return false;
    const wn_plan_tensor *view = &plan->tensors[call->inputs[0]];
    if (view->role != WN_PLAN_VIEW || plan->tensors[view->parent].role != WN_PLAN_VIRTUAL)
        return false;
    int64_t end = view->start[1] + view->shape.dims[1];
    return view->start[1] % GROUP ||
           (end % GROUP && end != plan->tensors[view->parent].shape.dims[1]);
}

/* Turns off what the driver gets wrong without a word. */
static void restrain_driver(const wn_plan *plan, uint32_t product_id) {
    /* It shares packed weights between layers whose bytes are equal, even when their kernels have
     * different shapes. */
    setenv("VIV_VX_ENABLE_WB_SHARE", "0", 1);
    for (size_t i = 0; i < plan->call_count; i++)
        if (cuts_interleaving(plan, &plan->calls[i], product_id))
            setenv("VIV_VX_ENABLE_NN_TRANSPOSE", "0", 1);
}

static double elements_of(const wn_plan_tensor *tensor) {
    double count = 1;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        count *= (double)tensor->shape.dims[axis];
    return count;
}

/* The driver may make a kernel dense and square, and fill its dilation with zeros. A sum is a
 * convolution to it. */
static double dense_weights_of(const wn_plan *plan, const wn_plan_call *call) {
    double side = 3;
    for (int axis = 0; call->kind == WN_CALL_CONV && call->input_count > 1 && axis < 2; axis++) {
        double span = (double)plan->tensors[call->inputs[1]].shape.dims[2 + axis] *
                      call->integers[WN_CONV_RATE_H + axis];
        side = span > side ? span : side;
    }
    side = side > 16 ? 16 : side;
    return (double)plan->tensors[call->inputs[0]].shape.dims[1] *
           (double)plan->tensors[call->output].shape.dims[1] * side * side;
}

/* The driver has an operation for each image, and makes an image of each phase of a dilation. */
static double images_of(const wn_plan *plan, const wn_plan_call *call) {
    double images = (double)plan->tensors[call->output].shape.dims[0];
    if (call->kind != WN_CALL_CONV)
        return images;
    return images * call->integers[WN_CONV_RATE_H] * call->integers[WN_CONV_RATE_W];
}

/* Several times what the simulator has been seen to take for a plan of that size. */
static uint64_t most_memory(const wn_plan *plan) {
    enum { AT_LEAST = 640 << 20, FOR_AN_ELEMENT = 64, FOR_A_WEIGHT = 16, FOR_AN_IMAGE = 2 << 20 };
    double bytes = AT_LEAST;
    for (size_t i = 0; i < plan->tensor_count; i++)
        bytes += elements_of(&plan->tensors[i]) * FOR_AN_ELEMENT;
    for (const wn_plan_call *call = plan->calls; call < plan->calls + plan->call_count; call++)
        bytes += dense_weights_of(plan, call) * FOR_A_WEIGHT + images_of(plan, call) * FOR_AN_IMAGE;
    return bytes > 0 && bytes < 0x1p62 ? (uint64_t)bytes : UINT64_MAX;
}

enum { LONG_PLAN = 32 }; /* calls */

wn_bytes compile_plan(wn_bytes plan, uint32_t product_id, wn_request_kind kind) {
    graph_builder builder = {0};
    outcome_enter(WAVENN_MODEL_READ, WN_STAGE_NONE);
    const char *problem = wn_plan_read(plan, &builder.plan);
    if (problem)
        outcome_fail("cannot read the plan: %s", problem);
    builder.tensors = allocate(builder.plan.tensor_count, sizeof *builder.tensors);
    if (kind != WN_REQUEST_COMPILE_UNRESTRAINED)
        restrain_driver(&builder.plan, product_id);
    shortage_allow(most_memory(&builder.plan));
    if (builder.plan.call_count > LONG_PLAN)
        shortage_pack_small_blocks();
    driver_open(product_id);
    build_graph(&builder);
    outcome_enter(WAVENN_GRAPH_CREATE, WN_STAGE_GRAPH_SETUP);
    wn_bytes nbg = {0};
    if (kind != WN_REQUEST_ESTIMATE)
        nbg = export_graph(builder.graph);
    else
        VX_DO(vxVerifyGraph, builder.graph);
    free(builder.tensors);
    wn_plan_free(&builder.plan);
    return nbg;
}
