/* The plan's stored form: a header, tensor records each followed by their arrays, call records, and
 * a CRC of all that. Every field is a 32-bit word. */
#include "plan/plan.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "plan/words.h"

#define MAGIC 0x4c504e57u /* "WNPL" */
#define MOST_ELEMENTS (INT64_C(1) << 30)

typedef struct {
    uint32_t magic, version, tensor_count, call_count;
} header;

typedef struct {
    uint32_t role, type, rank, dims[WN_PLAN_MAX_RANK];
    uint32_t parent, start[WN_PLAN_MAX_RANK];
    uint32_t channel_axis, scale_count, data_size;
} tensor_record;

_Static_assert(sizeof(wn_plan_call) == 4 * 27, "a call is stored as it lies, with no padding");

static size_t element_size(wavenn_type type) {
    switch (type) {
    case WAVENN_U8:
    case WAVENN_I8: return 1;
    case WAVENN_F16:
    case WAVENN_I16: return 2;
    case WAVENN_F32:
    case WAVENN_I32: return 4;
    case WAVENN_I64: return 8;
    default: return 0;
    }
}

/* The size of a dense tensor; 0 if a plan cannot hold that type or shape. */
static size_t tensor_bytes(wavenn_type type, const wavenn_shape *shape) {
    if (shape->rank < 1 || shape->rank > WN_PLAN_MAX_RANK)
        return 0;
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 1 || shape->dims[axis] > MOST_ELEMENTS / count)
            return 0;
        count *= shape->dims[axis];
    }
    uint64_t size = (uint64_t)count * element_size(type);
    return size < UINT32_MAX ? size : 0;
}

static const char *check_scales(const wn_plan_tensor *tensor) {
    if (tensor->scale_count > 1 &&
        (tensor->channel_axis >= (uint32_t)tensor->shape.rank ||
         tensor->shape.dims[tensor->channel_axis] != tensor->scale_count))
        return "a tensor's scales do not match its channels";
    for (uint32_t i = 0; i < tensor->scale_count; i++)
        if (!isfinite(tensor->scales[i]) || tensor->scales[i] <= 0)
            return "a tensor has a scale that is not a positive number";
    return NULL;
}

static const char *check_alias(const wn_plan_tensor *tensor, const wn_plan_tensor *parent) {
    if (tensor->type != parent->type)
        return "a view or reshape has another type than its parent";
    if (tensor->role == WN_PLAN_RESHAPE)
        return tensor_bytes(tensor->type, &tensor->shape) ==
                       tensor_bytes(parent->type, &parent->shape)
                   ? NULL
                   : "a reshape changes the number of elements";
    if (tensor->shape.rank != parent->shape.rank)
        return "a view has another rank than its parent";
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (tensor->start[axis] + tensor->shape.dims[axis] > parent->shape.dims[axis])
            return "a view reaches outside its parent";
    return NULL;
}

static const char *check_tensor(const wn_plan *plan, size_t index) {
    const wn_plan_tensor *tensor = &plan->tensors[index];
    size_t size = tensor_bytes(tensor->type, &tensor->shape);
    if ((unsigned)tensor->role >= WN_PLAN_ROLES || !size)
        return "a tensor has an impossible role, type or shape";
    if (tensor->data.size != (tensor->role == WN_PLAN_CONSTANT ? size : 0))
        return "a tensor's data does not match its shape";
    const char *problem = check_scales(tensor);
    if (problem || (tensor->role != WN_PLAN_VIEW && tensor->role != WN_PLAN_RESHAPE))
        return problem;
    if (tensor->parent >= index)
        return "a view or reshape comes before its parent";
    return check_alias(tensor, &plan->tensors[tensor->parent]);
}

static const char *check_call(const wn_plan *plan, const wn_plan_call *call) {
    if ((unsigned)call->kind >= WN_CALL_KINDS)
        return "a call is of an unknown kind";
    if (call->input_count < 1 || call->input_count > WN_CALL_INPUTS)
        return "a call has an impossible number of inputs";
    bool exists = call->output < plan->tensor_count;
    for (uint32_t i = 0; i < call->input_count; i++)
        exists &= call->inputs[i] < plan->tensor_count;
    return exists ? NULL : "a call names a tensor that does not exist";
}

const char *wn_plan_check(const wn_plan *plan) {
    const char *problem = plan->call_count ? NULL : "it has no calls";
    for (size_t i = 0; !problem && i < plan->tensor_count; i++)
        problem = check_tensor(plan, i);
    for (size_t i = 0; !problem && i < plan->call_count; i++)
        problem = check_call(plan, &plan->calls[i]);
    return problem;
}

static size_t whole_words(size_t size) {
    return (size + 3) & ~(size_t)3;
}

typedef struct {
    uint8_t *bytes; /* NULL while measuring */
    size_t size;
} writer;

static void put(writer *out, const void *data, size_t size) {
    if (out->bytes && size) {
        memcpy(out->bytes + out->size, data, size);
        memset(out->bytes + out->size + size, 0, whole_words(size) - size);
    }
    out->size += whole_words(size);
}

static void put_tensor(writer *out, const wn_plan_tensor *tensor) {
    tensor_record record = {.role = tensor->role,
                            .type = tensor->type,
                            .rank = tensor->shape.rank,
                            .parent = tensor->parent,
                            .channel_axis = tensor->channel_axis,
                            .scale_count = tensor->scale_count,
                            .data_size = tensor->data.size};
    for (int axis = 0; axis < tensor->shape.rank; axis++) {
        record.dims[axis] = tensor->shape.dims[axis];
        record.start[axis] = tensor->start[axis];
    }
    put(out, &record, sizeof record);
    put(out, tensor->scales, tensor->scale_count * sizeof(float));
    put(out, tensor->zero_points, tensor->scale_count * sizeof(int32_t));
    put(out, tensor->data.data, tensor->data.size);
}

size_t wn_plan_write(const wn_plan *plan, uint8_t *out_bytes) {
    writer out = {out_bytes, 0};
    put(&out, &(header){MAGIC, WN_PLAN_VERSION, plan->tensor_count, plan->call_count},
        sizeof(header));
    for (size_t i = 0; i < plan->tensor_count; i++)
        put_tensor(&out, &plan->tensors[i]);
    put(&out, plan->calls, plan->call_count * sizeof *plan->calls);
    uint32_t crc = out_bytes ? wn_crc32(0, out_bytes, out.size) : 0;
    put(&out, &crc, sizeof crc);
    return out.size;
}

/* Returns the next `size` bytes of `rest`, or NULL if it is too short. */
static const void *take(wn_bytes *rest, size_t size) {
    if (whole_words(size) > rest->size)
        return NULL;
    const void *data = rest->data;
    *rest = (wn_bytes){rest->data + whole_words(size), rest->size - whole_words(size)};
    return data;
}

static bool take_tensor(wn_bytes *rest, wn_plan_tensor *tensor) {
    const tensor_record *record = take(rest, sizeof *record);
    if (!record || record->rank > WN_PLAN_MAX_RANK)
        return false;
    *tensor = (wn_plan_tensor){.role = record->role,
                               .type = record->type,
                               .shape.rank = (int)record->rank,
                               .parent = record->parent,
                               .channel_axis = record->channel_axis,
                               .scale_count = record->scale_count};
    for (uint32_t axis = 0; axis < record->rank; axis++) {
        tensor->shape.dims[axis] = record->dims[axis];
        tensor->start[axis] = record->start[axis];
    }
    tensor->scales = take(rest, record->scale_count * sizeof(float));
    tensor->zero_points = take(rest, record->scale_count * sizeof(int32_t));
    tensor->data = (wn_bytes){take(rest, record->data_size), record->data_size};
    return tensor->scales && tensor->zero_points && tensor->data.data;
}

static const char *take_records(wn_bytes rest, wn_plan *plan) {
    const char *mismatch = "its records do not match its length";
    if (plan->tensor_count > rest.size / sizeof(tensor_record) ||
        plan->call_count > rest.size / sizeof(wn_plan_call))
        return mismatch;
    plan->tensors = calloc(plan->tensor_count + 1, sizeof *plan->tensors);
    plan->calls = calloc(plan->call_count + 1, sizeof *plan->calls);
    if (!plan->tensors || !plan->calls)
        return "there is no memory for it";
    for (size_t i = 0; i < plan->tensor_count; i++)
        if (!take_tensor(&rest, &plan->tensors[i]))
            return mismatch;
    if (rest.size != plan->call_count * sizeof *plan->calls)
        return mismatch;
    memcpy(plan->calls, rest.data, rest.size);
    return wn_plan_check(plan);
}

const char *wn_plan_read(wn_bytes bytes, wn_plan *out_plan) {
    *out_plan = (wn_plan){0};
    wn_bytes rest = bytes;
    const header *head = take(&rest, sizeof *head);
    if (!head || head->magic != MAGIC || rest.size < sizeof(uint32_t))
        return "it is not a wavenn plan";
    if (head->version != WN_PLAN_VERSION)
        return "it was written by another version of wavenn";
    rest.size -= sizeof(uint32_t);
    if (wn_crc32(0, bytes.data, bytes.size - sizeof(uint32_t)) != wn_word_at(rest.data + rest.size))
        return "it is truncated or damaged: its CRC differs";
    out_plan->tensor_count = head->tensor_count;
    out_plan->call_count = head->call_count;
    return take_records(rest, out_plan);
}

void wn_plan_free(wn_plan *plan) {
    free(plan->tensors);
    free(plan->calls);
    *plan = (wn_plan){0};
}
