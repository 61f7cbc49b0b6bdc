/* Operators that only move elements. Most need no call: their values share memory. */
#include <string.h>

#include "compiler/npu/lower.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { FEWEST_IN_BLOCK = 32 };

static bool is_alias(const wn_builder *builder, const wn_node *node) {
    return (wn_is_reshape(node) || wn_is_cast(node)) &&
           !builder->tables.roots[node->outputs[0]->id] &&
           wn_npu_same_storage(node->inputs[0], node->outputs[0]);
}

/* An alias in another shape is copied before it is sliced. */
static bool is_same_tensor(const wn_builder *builder, const wn_node *node) {
    if (!is_alias(builder, node))
        return false;
    wn_shape before = wn_npu_shape(&node->inputs[0]->shape);
    wn_shape after = wn_npu_shape(&node->outputs[0]->shape);
    return wn_shape_equal(&before, &after);
}

/* Whether `value` is yet to be given memory, and could be given that of `host`. */
static bool can_move_in(const wn_builder *builder, const wn_value *value, const wn_value *host) {
    const wn_npu_home *home = &builder->homes[value->id];
    return value->producer && !home->bound && !home->host && wn_npu_same_storage(value, host) &&
           value->producer->op != WN_OP_Slice && value->producer->op != WN_OP_Split;
}

/* In any other view, only the driver's convolutions keep to the rows. */
static bool is_whole_plane(const wn_shape *box, const wn_shape *all) {
    return box->dims[2] == all->dims[2] && box->dims[3] == all->dims[3];
}

/* A convolution that is more than a scaling, which the driver could fuse with the layer before. */
static bool stays_apart(const wn_node *node) {
    const wn_value *weights = node->op == WN_OP_Conv ? node->inputs[1] : NULL;
    return weights && weights->shape.dims[1] * wn_extent(weights, 0) * wn_extent(weights, 1) > 1;
}

/* Copies are convolutions too. */
static bool convolves(const wn_node *node) {
    return node->op == WN_OP_Conv || node->op == WN_OP_Concat || node->op == WN_OP_Slice ||
           node->op == WN_OP_Split;
}

static void count_reads(wn_builder *builder, const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        for (size_t i = 0; i < node->input_count; i++) {
            if (!node->inputs[i])
                continue;
            wn_npu_reads *reads = &builder->reads[node->inputs[i]->id];
            reads->by_unfused += stays_apart(node);
            reads->by_convolutions += convolves(node);
        }
}

/* One of the convolutions that a deep one was split into, which share no channel. */
static bool is_block_of_channels(const wn_node *conv) {
    const wn_value *x = conv->inputs[0];
    return x->shape.rank > 1 && x->shape.dims[1] < x->producer->inputs[0]->shape.dims[1] &&
           x->shape.dims[1] >= FEWEST_IN_BLOCK;
}

/* The driver merges 8-bit depthwise convolutions that read one tensor and write into one
 * concatenation, and gets their channels wrong. */
static bool may_have_sibling(const wn_value *part) {
    const wn_node *node = part->producer;
    if (node->op == WN_OP_Relu && node->inputs[0]->producer)
        node = node->inputs[0]->producer;
    const wn_node *before = node->inputs[0]->producer;
    bool is_view = before && (before->op == WN_OP_Slice || before->op == WN_OP_Split) &&
                   !is_block_of_channels(node);
    return wn_type_size(part->type) == 1 && wn_is_depthwise(node) &&
           (node->inputs[0]->uses > 1 || is_view);
}

/* The driver overlooks the concatenation when it fuses a part with another reader, and misplaces
 * an inner concatenation that has one. */
static bool can_write_part(const wn_builder *builder, const wn_value *part, const wn_value *whole) {
    wn_shape box = wn_npu_shape(&part->shape), all = wn_npu_shape(&whole->shape);
    size_t unfused = part->producer->op == WN_OP_Concat ? 0 : builder->reads[part->id].by_unfused;
    return part->uses == 1 + unfused && !may_have_sibling(part) &&
           (is_whole_plane(&box, &all) || part->producer->op == WN_OP_Conv) &&
           !wn_npu_is_fragile(part->type, &box, &all);
}

static void house_parts(wn_builder *builder, const wn_node *concat) {
    const wn_value *whole = concat->outputs[0];
    int axis = (int)wn_node_int(concat, "axis", 0);
    wn_npu_home home = {whole, true};
    for (size_t i = 0; i < concat->input_count; i++) {
        const wn_value *part = concat->inputs[i];
        if (can_move_in(builder, part, whole) && can_write_part(builder, part, whole))
            builder->homes[part->id] = home;
        home.start[wn_npu_axis(&whole->shape, axis)] += (uint32_t)part->shape.dims[axis];
    }
}

void wn_find_homes(wn_builder *builder, const wn_graph *graph) {
    count_reads(builder, graph);
    for (const wn_node *node = graph->last; node; node = node->previous)
        if (node->op == WN_OP_Slice || node->op == WN_OP_Split ||
            (is_same_tensor(builder, node) && builder->homes[node->outputs[0]->id].is_sliced))
            builder->homes[node->inputs[0]->id].is_sliced = true;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        if (node->op == WN_OP_Concat)
            house_parts(builder, node);
        if (!is_alias(builder, node))
            continue;
        const wn_value *x = node->inputs[0], *y = node->outputs[0];
        if (wn_builder_can_alias(builder, y) && x->uses == 1 && can_move_in(builder, x, y))
            builder->homes[x->id].host = y;
    }
}

static void lower_reshape(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (builder->homes[x->id].host != y)
        wn_builder_deliver(builder, x, wn_builder_reshape(builder, x, wn_npu_shape(&y->shape)), y);
}

const wn_lowering wn_lower_reshape = {NULL, lower_reshape};

/* See wn_npu_axis. */
static bool mixes_rows_and_matrices(const wn_node *node) {
    int rank = node->inputs[0]->shape.rank;
    size_t inputs = node->op == WN_OP_Concat ? node->input_count : 1;
    for (size_t i = 0; rank == 2 && i < inputs; i++)
        for (size_t k = 0; k < node->output_count; k++)
            if (wn_npu_axis(&node->inputs[i]->shape, 1) != wn_npu_axis(&node->outputs[k]->shape, 1))
                return true;
    return false;
}

static const char *why_not_box(const wn_target *target, const wn_node *node) {
    (void)target;
    if (mixes_rows_and_matrices(node))
        return "the NPU holds a single row as channels, and a matrix as a plane";
    return node->inputs[0]->shape.rank > 4 ? "the NPU's tensors have at most four axes" : NULL;
}

static const char *why_not_concat(const wn_target *target, const wn_node *node) {
    const wn_shape *shape = &node->outputs[0]->shape;
    if (target->miswrites_columns && shape->rank <= 4 && wn_npu_shape(shape).dims[2] > 1 &&
        wn_npu_axis(shape, (int)wn_node_int(node, "axis", 0)) == 3)
        return "this chip cannot write a range of a plane's columns";
    return why_not_box(target, node);
}

/* Notes a copy into a tensor, which nested concatenations share. See may_have_sibling. */
static bool is_second_copy(wn_builder *builder, uint32_t tensor) {
    if (builder->failure)
        return false;
    const wn_plan_tensor *owner = wn_builder_owner(builder, tensor);
    wn_npu_usage *usage = &builder->usages[owner - builder->plan.tensors];
    bool had_copy = usage->has_copy;
    usage->has_copy = true;
    return had_copy && wn_type_size(owner->type) == 1;
}

static void lower_concat(wn_builder *builder, const wn_node *node) {
    const wn_value *whole = node->outputs[0];
    int axis = (int)wn_node_int(node, "axis", 0);
    uint32_t start[WN_PLAN_MAX_RANK] = {0}, tensor = wn_builder_assembly(builder, whole);
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *part = node->inputs[i];
        const wn_npu_home *home = &builder->homes[part->id];
        if (home->host != whole || memcmp(home->start, start, sizeof start) != 0) {
            uint32_t from = wn_builder_tensor(builder, part);
            if (axis == 1 && is_second_copy(builder, tensor))
                from = wn_builder_duplicate(builder, part, from);
            wn_builder_copy(builder, from,
                            wn_builder_view(builder, tensor, start, wn_npu_shape(&part->shape)));
        }
        start[wn_npu_axis(&whole->shape, axis)] += (uint32_t)part->shape.dims[axis];
    }
    if (builder->homes[whole->id].is_sliced)
        wn_builder_copy(builder, tensor, wn_builder_tensor(builder, whole));
}

const wn_lowering wn_lower_concat = {why_not_concat, lower_concat};

static void take_box(wn_builder *builder, const wn_value *x, const uint32_t *start,
                     const wn_value *part) {
    wn_shape box = wn_npu_shape(&part->shape), all = wn_npu_shape(&x->shape);
    uint32_t view = wn_builder_view(builder, wn_builder_tensor(builder, x), start, box);
    if (is_whole_plane(&box, &all) || builder->reads[part->id].by_convolutions == part->uses)
        wn_builder_deliver(builder, x, view, part);
    else
        wn_builder_copy(builder, view, wn_builder_tensor(builder, part));
}

static const char *why_not_split(const wn_target *target, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (!node->outputs[i])
            return "one of its outputs is left out";
    return why_not_box(target, node);
}

static void lower_split(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0];
    int axis = (int)wn_node_int(node, "axis", 0);
    uint32_t start[WN_PLAN_MAX_RANK] = {0};
    for (size_t i = 0; i < node->output_count; i++) {
        if (node->outputs[i]->uses)
            take_box(builder, x, start, node->outputs[i]);
        start[wn_npu_axis(&x->shape, axis)] += (uint32_t)node->outputs[i]->shape.dims[axis];
    }
}

const wn_lowering wn_lower_split = {why_not_split, lower_split};

static const char *why_not_slice(const wn_target *target, const wn_node *node) {
    const int64_t *steps = node->inputs[4]->data;
    for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++)
        if (steps[axis] != 1 && node->outputs[0]->shape.dims[axis] > 1)
            return "the NPU slices in steps of one";
    return why_not_box(target, node);
}

static void lower_slice(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0];
    const int64_t *starts = node->inputs[1]->data;
    uint32_t start[WN_PLAN_MAX_RANK] = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        start[wn_npu_axis(&x->shape, axis)] = (uint32_t)starts[axis];
    take_box(builder, x, start, node->outputs[0]);
}

const wn_lowering wn_lower_slice = {why_not_slice, lower_slice};

static const char *why_not_pad(const wn_target *target, const wn_node *node) {
    const int64_t *amounts = node->inputs[1]->data;
    if (wn_pad_constant(node) != 0)
        return "the NPU pads with a finite constant only";
    for (int i = 0; i < 2 * node->inputs[0]->shape.rank; i++)
        if (amounts[i] < 0)
            return "its padding is negative";
    return why_not_box(target, node);
}

static void lower_pad(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    const int64_t *amounts = node->inputs[1]->data;
    wn_plan_call call = {WN_CALL_PAD, 1, {wn_builder_tensor(builder, x)}};
    if (!wn_npu_same_storage(x, y)) /* The driver pads with the input's zero point. */
        call.inputs[0] = wn_builder_duplicate(builder, y, call.inputs[0]);
    for (int axis = 0; axis < x->shape.rank; axis++) {
        size_t at = 2 * (size_t)wn_npu_axis(&x->shape, axis);
        call.integers[at] = (int32_t)amounts[axis];
        call.integers[at + 1] = (int32_t)amounts[x->shape.rank + axis];
    }
    /* The driver makes a Pad the padding of the window that reads it, and a pool's is not zero. */
    const int32_t *plane = call.integers + 4;
    bool is_copied = plane[0] + plane[1] + plane[2] + plane[3] &&
                     builder->reads[y->id].by_convolutions < y->uses;
    call.output = is_copied ? wn_builder_temporary(builder, y, wn_npu_shape(&y->shape))
                            : wn_builder_tensor(builder, y);
    wn_builder_call(builder, call);
    if (is_copied)
        wn_builder_copy(builder, call.output, wn_builder_tensor(builder, y));
}

const wn_lowering wn_lower_pad = {why_not_pad, lower_pad};

/* A Transpose with its axes of length one dropped, and axes that stay neighbours joined. */
typedef struct {
    int rank;
    int64_t from[WAVENN_MAX_RANK]; /* for each axis of the output, where it starts in the input */
    int64_t length[WAVENN_MAX_RANK];
} runs;

static runs runs_of(const wn_node *node) {
    const wn_shape *shape = &node->inputs[0]->shape;
    runs found = {0};
    int64_t next = -1;
    for (int i = 0; i < shape->rank; i++) {
        int64_t axis = wn_node_int_at(node, "perm", (size_t)i, 0);
        if (shape->dims[axis] == 1)
            continue;
        if (axis != next) {
            found.from[found.rank] = axis;
            found.length[found.rank++] = 1;
        }
        found.length[found.rank - 1] *= shape->dims[axis];
        for (next = axis + 1; next < shape->rank && shape->dims[next] == 1;)
            next++;
    }
    return found;
}

static const char *why_not_transpose(const wn_target *target, const wn_node *node) {
    (void)target;
    return runs_of(node).rank > 4 ? "the NPU's tensors have at most four axes" : NULL;
}

/* Merging a plane's axes takes a copy if the map has views, so they are then left apart. */
static bool needs_copy_to_put_channels_last(wn_builder *builder, const wn_value *x,
                                            const wn_shape *merged, const int32_t *perm) {
    const int64_t *dims = x->shape.dims;
    wn_shape matrix = WN_SHAPE(1, 1, dims[1], dims[2] * dims[3]);
    return x->shape.rank == 4 && wn_shape_equal(merged, &matrix) && perm[2] == 3 &&
           !builder->failure && !builder->homes[x->id].is_sliced &&
           !wn_builder_is_whole(builder, x, wn_builder_tensor(builder, x));
}

static void lower_transpose(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    runs found = runs_of(node);
    int skipped = 4 - found.rank;
    wn_shape before = WN_SHAPE(1, 1, 1, 1), after = before;
    wn_plan_call call = {WN_CALL_PERMUTE, 1, .integers = {0, 1, 2, 3}};
    for (int i = 0; i < found.rank; i++) {
        int place = skipped;
        for (int j = 0; j < found.rank; j++)
            place += found.from[j] < found.from[i];
        before.dims[place] = after.dims[skipped + i] = found.length[i];
        call.integers[skipped + i] = place;
    }
    if (needs_copy_to_put_channels_last(builder, x, &before, call.integers)) {
        before = x->shape;
        after = WN_SHAPE(1, before.dims[2], before.dims[3], before.dims[1]);
        memcpy(call.integers, (const int32_t[]){0, 2, 3, 1}, 4 * sizeof *call.integers);
    }
    call.inputs[0] = wn_builder_reshape(builder, x, before);
    call.output = wn_builder_target(builder, y, after);
    wn_builder_call(builder, call);
    wn_builder_written(builder, call.output, y);
}

const wn_lowering wn_lower_transpose = {why_not_transpose, lower_transpose};
