/* A plan is an NPU graph as data: tensors, constants, and a flat list of OpenVX calls. This folder
 * needs only libc, because the worker is built from it. */
#ifndef WN_PLAN_PLAN_H
#define WN_PLAN_PLAN_H

#include <stdint.h>

#include <wavenn/tensor.h>

#include "base/bytes.h"
#include "plan/calls.h"

/* An input or output of a plan or an NBG, as the NPU holds it. */
typedef struct {
    wavenn_type type;
    wavenn_shape shape; /* slowest axis first, as everywhere outside the worker */
    float scale;        /* 0 unless it is quantised */
    int32_t zero_point;
} wn_port;

enum {
    WN_PLAN_VERSION = 1,
    WN_PLAN_MAX_RANK = 6,
    WN_CALL_INPUTS = 4,
    WN_CALL_INTEGERS = 16,
    WN_CALL_FLOATS = 4
};

typedef enum {
    WN_PLAN_VIRTUAL, /* between calls; the driver places it */
    WN_PLAN_INPUT,   /* inputs and outputs reach the NBG in the order of the tensor list */
    WN_PLAN_OUTPUT,
    WN_PLAN_CONSTANT,
    WN_PLAN_VIEW,    /* the box of `parent` that begins at `start`, of the same rank */
    WN_PLAN_RESHAPE, /* all of `parent`, in another shape */
    WN_PLAN_ROLES
} wn_plan_role;

typedef struct {
    wn_plan_role role;
    wavenn_type type;   /* F32, F16, U8, I8, I16, I32 or I64; a view or reshape has its parent's */
    wavenn_shape shape; /* rank 1 to WN_PLAN_MAX_RANK, slowest axis first */

    /* No scale, one, or one for each index of `channel_axis`; and as many zero points. Views and
     * reshapes take their parent's, whatever stands here. */
    uint32_t scale_count, channel_axis;
    const float *scales;
    const int32_t *zero_points;

    wn_bytes data;   /* of a constant: dense, and exactly as long as its shape needs */
    uint32_t parent; /* of a view or reshape: an earlier tensor */
    uint32_t start[WN_PLAN_MAX_RANK];
} wn_plan_tensor;

/* calls.h says what each kind's inputs and parameters mean. Unused parameters are zero. */
typedef struct {
    wn_call_kind kind;
    uint32_t input_count, inputs[WN_CALL_INPUTS], output; /* indices of tensors */
    int32_t integers[WN_CALL_INTEGERS];
    float floats[WN_CALL_FLOATS];
} wn_plan_call;

typedef struct {
    wn_plan_tensor *tensors;
    size_t tensor_count;
    wn_plan_call *calls;
    size_t call_count;
} wn_plan;

/* Functions here that return text return NULL on success, and else what is wrong, for ever. */

/* Checks all that does not depend on a call's kind. */
const char *wn_plan_check(const wn_plan *plan);

/* Returns the size of a checked plan's bytes, and writes them unless `out_bytes` is NULL. The same
 * plan always gives the same bytes. */
size_t wn_plan_write(const wn_plan *plan, uint8_t *out_bytes);

/* Reads and checks. The plan points into `bytes`, which must be aligned to 4. Free it either way.
 */
const char *wn_plan_read(wn_bytes bytes, wn_plan *out_plan);
void wn_plan_free(wn_plan *plan);

#endif
