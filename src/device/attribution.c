/* The older driver builds the graph anew, which loses the names of all tensors but the ports. So
 * its jobs are told by their shapes. Two layers that are alike may swap their figures. */
#include "device/backend.h"

static bool is_volume(wn_volume volume, const wavenn_shape *shape) {
    int64_t plane = 1;
    for (int axis = 2; axis < shape->rank; axis++)
        plane *= shape->dims[axis];
    return shape->rank > 1 && volume.channels == shape->dims[1] &&
           volume.width * volume.height == plane;
}

/* The driver may fuse such a call into the convolution before it. */
static bool can_follow(const wn_plan_call *call) {
    return call->kind == WN_CALL_ACTIVATION || call->kind == WN_CALL_POOL ||
           call->kind == WN_CALL_TABLE;
}

/* 0 if the job cannot be the call's. */
static int likeness(const wn_plan *plan, const wn_plan_call *call, const wn_job *job) {
    const wavenn_shape *y = &plan->tensors[call->output].shape;
    bool reads = is_volume(job->input, &plan->tensors[call->inputs[0]].shape),
         writes = is_volume(job->output, y);
    if (call->kind != WN_CALL_CONV)
        return writes ? 1 + reads : 0;
    if (!job->is_convolution || job->output.channels != y->dims[1] || (!reads && !writes))
        return 0;
    const int64_t *kernel = plan->tensors[call->inputs[1]].shape.dims;
    return reads + writes + 2 * (kernel[2] * kernel[3] == job->kernel.height * job->kernel.width);
}

static int likest_call(const wn_plan *plan, const wn_job *job, const bool *is_taken) {
    int best = -1, most = 0;
    for (size_t i = 0; i < plan->call_count; i++) {
        int own = is_taken[i] ? 0 : likeness(plan, &plan->calls[i], job);
        best = own > most ? (int)i : best;
        most = WN_MAX(most, own);
    }
    return best;
}

/* A job goes by the last of the calls that are fused into it, as it does where names are kept. */
static int last_fused(const wn_plan *plan, int call, const bool *is_taken) {
    for (size_t i = (size_t)call + 1; i < plan->call_count; i++)
        if (!is_taken[i] && can_follow(&plan->calls[i]) &&
            plan->calls[i].inputs[0] == plan->calls[call].output)
            call = (int)i;
    return call;
}

wn_status wn_operations_attribute(wn_bytes plan_bytes, wn_compiled *compiled) {
    WN_SCRATCH(scratch);
    WN_SCOPED(wn_plan_free) wn_plan plan = {0};
    WN_NEED(!wn_plan_read(plan_bytes, &plan)); /* The worker has found it sound. */
    int *calls;                                /* by job */
    bool *is_taken;
    WN_NEW(&scratch, calls, compiled->job_count);
    WN_NEW(&scratch, is_taken, plan.call_count);
    for (size_t i = 0; i < compiled->job_count; i++)
        if ((calls[i] = likest_call(&plan, &compiled->jobs[i], is_taken)) >= 0)
            is_taken[calls[i]] = true;
    for (size_t i = 0; i < compiled->operation_count; i++) {
        wn_operation *operation = &compiled->operations[i];
        if (operation->call < 0 && (size_t)operation->job < compiled->job_count &&
            calls[operation->job] >= 0)
            operation->call = last_fused(&plan, calls[operation->job], is_taken);
    }
    return WN_OK;
}
