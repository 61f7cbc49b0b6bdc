/* A plan under construction, and the tensors that hold a graph's values in it.
 *
 * Functions here return a tensor's index and no status. After a failure they return 0 and do
 * nothing, and `failure` says why. */
#ifndef WN_COMPILER_NPU_BUILDER_H
#define WN_COMPILER_NPU_BUILDER_H

#include "compiler/passes/table.h"
#include "device/target.h"
#include "plan/plan.h"

/* A value can be computed straight into another's memory, which saves a copy. */
typedef struct {
    const wn_value *host; /* NULL if it has memory of its own */
    bool is_part;         /* a box of the host; otherwise all of it, in another shape */
    uint32_t start[WN_PLAN_MAX_RANK];
    bool is_sliced; /* boxes of it are read as values of their own */
    bool bound;     /* whether `tensor` is set */
    uint32_t tensor;
    uint32_t assembly; /* 0 until it is made; tensor 0 is always a port */
} wn_npu_home;

/* How often a value is read by convolutions that the driver never fuses with its producer, and by
 * any convolution or copy. */
typedef struct {
    size_t by_unfused, by_convolutions;
} wn_npu_reads;

/* What the plan so far does with a tensor. */
typedef struct {
    bool has_views, is_addend, has_copy;
} wn_npu_usage;

typedef struct {
    wn_arena *arena;
    const wn_target *target;
    wn_tables tables;
    wn_npu_home *homes;  /* by a value's id */
    wn_npu_reads *reads; /* likewise */
    wn_plan plan;
    wn_npu_usage *usages; /* by tensor */
    const wn_node *node;  /* the one that is being lowered */
    const wn_node **call_nodes;
    bool trusts_views; /* only for a plan that is to show the driver's faults */
    wn_status failure;
} wn_builder;

/* Values are held as [N,C,H,W]. A sequence [N,C,T] lies along W, which is much the faster. */
wn_shape wn_npu_shape(const wn_shape *shape);
int wn_npu_axis(const wn_shape *shape, int axis); /* of a shape of rank 4 or less */
wn_port wn_npu_port(const wn_value *value);
wn_type wn_npu_bias_type(wn_type input);

/* Whether only copies may touch that box of a tensor. With 8-bit values the driver flattens the
 * plane of a one-tap convolution, and gets it wrong where the view is not the whole plane. */
bool wn_npu_is_fragile(wn_type type, const wn_shape *part, const wn_shape *whole);

/* Whether the chip has depthwise kernels for that type. Otherwise the driver makes dense ones. */
bool wn_npu_has_depthwise(const wn_target *target, wn_type type);

/* Whether a depthwise convolution of so many channels needs a second tap. With one the driver makes
 * it dense, and its time and the NPU's go with the square of the channels. */
bool wn_npu_is_too_deep(const wn_target *target, wn_type type, int64_t channels);

void *wn_builder_alloc(wn_builder *builder, size_t count, size_t size);
uint32_t wn_builder_add(wn_builder *builder, wn_plan_tensor tensor);
void wn_builder_call(wn_builder *builder, wn_plan_call call);

/* A new virtual tensor that is stored like `model`. */
uint32_t wn_builder_temporary(wn_builder *builder, const wn_value *model, wn_shape shape);

/* Gives a value a new tensor of that role. */
uint32_t wn_builder_bind(wn_builder *builder, const wn_value *value, wn_plan_role role);

/* The tensor of a value, made when it is first asked for. */
uint32_t wn_builder_tensor(wn_builder *builder, const wn_value *value);

/* Where the parts of a concatenation are written. The driver mixes up the views of a tensor that is
 * both written and read in parts, so for a sliced value this is another tensor, to be copied. */
uint32_t wn_builder_assembly(wn_builder *builder, const wn_value *value);

/* A constant's elements as the NPU stores them, in another shape. */
wn_plan_tensor wn_builder_constant(wn_builder *builder, const wn_value *constant, wn_shape shape);

uint32_t wn_builder_view(wn_builder *builder, uint32_t tensor, const uint32_t *start,
                         wn_shape shape);

/* Whether the tensor of a value neither is a view nor has any, now or later. The driver computes
 * wrong values, without a word, from memory that has both views and another shape. */
bool wn_builder_is_whole(const wn_builder *builder, const wn_value *value, uint32_t tensor);

/* A copy of the tensor of a value, in memory of its own. */
uint32_t wn_builder_duplicate(wn_builder *builder, const wn_value *value, uint32_t tensor);

/* The current node's call, for one that the driver gets wrong on views with gaps: those are copied.
 */
void wn_builder_call_on_wholes(wn_builder *builder, wn_plan_call call);

/* The tensor of a value in another shape, for reading. */
uint32_t wn_builder_reshape(wn_builder *builder, const wn_value *value, wn_shape shape);

/* Whether a value is an output, or all of one, that may be written in another shape. If something
 * reads it too, the driver may leave the output unwritten. */
bool wn_builder_can_alias(const wn_builder *builder, const wn_value *value);

/* The tensor of a value in another shape, for writing. Pass it to wn_builder_written after the call
 * that fills it. */
uint32_t wn_builder_target(wn_builder *builder, const wn_value *value, wn_shape shape);
void wn_builder_written(wn_builder *builder, uint32_t tensor, const wn_value *value);

/* The tensor that says how a tensor, which may be an alias, is stored. */
const wn_plan_tensor *wn_builder_owner(const wn_builder *builder, uint32_t index);

/* Writes `from` times a factor, on the NN engine. From int16 that is a power of two. */
void wn_builder_scale(wn_builder *builder, uint32_t from, uint32_t to, float factor);

/* The same real numbers, however the two are stored. */
void wn_builder_copy(wn_builder *builder, uint32_t from, uint32_t to);

/* Writes a function of `from`, on the TP engine. */
void wn_builder_look_up(wn_builder *builder, uint32_t from, uint32_t to, const wn_table *table);

/* Makes `tensor`, which is stored like `source`, the content of `value`. That takes a copy only if
 * the value already has a place, or is stored in another way. */
void wn_builder_deliver(wn_builder *builder, const wn_value *source, uint32_t tensor,
                        const wn_value *value);

/* Whether two values are the same bytes on the NPU, where every float is a half. */
bool wn_npu_same_storage(const wn_value *a, const wn_value *b);

#endif
