#include "driver.h"

#include <stdlib.h>

#include "plan/messages.h"

static void *library;
static vx_context context;
static uint32_t chip;

void *driver_symbol(const char *name) {
    return library_symbol(library, name);
}

void driver_check(const char *function, vx_status status) {
    if (status)
        outcome_fail("%s returned status %d", function, status);
}

/* OpenVX reports a failed creation with NULL, or with an object that holds the error. */
static void check_object(const char *function, vx_reference object) {
    if (!object)
        outcome_fail("%s returned null", function);
    driver_check(function, VX(vxGetStatus)(object));
}

static int release_object(void *object) {
    return VX(vxReleaseReference)(&object);
}

static int release_context(void *object) {
    return VX(vxReleaseContext)(&object);
}

vx_reference driver_own(const char *function, vx_reference object) {
    check_object(function, object);
    outcome_defer(release_object, object);
    return object;
}

static uint32_t query_chip(void) {
    /* A driver takes only the size that its own headers had. */
    vx_hardware_caps_params_t caps = {0};
    if (VX(vxQueryHardwareCaps)(context, &caps, offsetof(vx_hardware_caps_params_t, coreCount)))
        VX_DO(vxQueryHardwareCaps, context, &caps, sizeof caps);
    return caps.customerID;
}

uint32_t driver_open(uint32_t product_id) {
    if (!context) {
        const char *file = getenv(WN_OPENVX_VARIABLE);
        library = library_open(file ? file : "libOpenVX.so");
        /* Create nothing that could not be checked or released. */
        driver_symbol("vxGetStatus");
        driver_symbol("vxReleaseReference");
        driver_symbol("vxReleaseContext");
        outcome_enter(WAVENN_DRIVER, WN_STAGE_CONTEXT);
        context = VX(vxCreateContext)();
        check_object("vxCreateContext", context);
        outcome_defer(release_context, context);
        chip = query_chip();
    }
    if (product_id && product_id != chip) {
        outcome_enter(WAVENN_DRIVER, WN_STAGE_CONTEXT);
        outcome_fail("the driver is chip %#x, where %#x was asked for", chip, product_id);
    }
    return chip;
}

vx_context driver_context(void) {
    return context;
}

static vx_enum data_format(wavenn_type type) {
    static const vx_enum formats[] = {
        [WAVENN_F32] = VX_TYPE_FLOAT32, [WAVENN_U8] = VX_TYPE_UINT8,
        [WAVENN_I8] = VX_TYPE_INT8,     [WAVENN_U16] = VX_TYPE_UINT16,
        [WAVENN_I16] = VX_TYPE_INT16,   [WAVENN_I32] = VX_TYPE_INT32,
        [WAVENN_I64] = VX_TYPE_INT64,   [WAVENN_BOOL] = VX_TYPE_BOOL8,
        [WAVENN_F16] = VX_TYPE_FLOAT16, [WAVENN_F64] = VX_TYPE_FLOAT64,
        [WAVENN_U32] = VX_TYPE_UINT32,  [WAVENN_U64] = VX_TYPE_UINT64};
    return formats[type];
}

vx_tensor driver_tensor(vx_graph graph, wavenn_type type, const wavenn_shape *shape,
                        vx_tensor_create_params_t quantisation) {
    uint32_t sizes[WN_PLAN_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        sizes[axis] = shape->dims[shape->rank - 1 - axis];
    struct {
        vx_tensor_create_params_t params;
        uint64_t newer_fields[4];
    } padded = {quantisation, {0}};
    padded.params.num_of_dims = shape->rank;
    padded.params.sizes = sizes;
    padded.params.data_format = data_format(type);
    return graph ? VX_NEW(vxCreateVirtualTensor2, graph, &padded.params, sizeof padded.params)
                 : VX_NEW(vxCreateTensor2, context, &padded.params, sizeof padded.params);
}

void driver_copy(vx_tensor tensor, const wavenn_shape *shape, void *data, size_t size,
                 vx_enum usage) {
    size_t start[WN_PLAN_MAX_RANK] = {0}, end[WN_PLAN_MAX_RANK], strides[WN_PLAN_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++) {
        size /= shape->dims[axis];
        end[shape->rank - 1 - axis] = shape->dims[axis];
        strides[shape->rank - 1 - axis] = size;
    }
    VX_DO(vxCopyTensorPatch, tensor, shape->rank, start, end, strides, data, usage,
          VX_MEMORY_TYPE_HOST);
}
