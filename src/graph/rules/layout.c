/* Inference for the operators that move, cut, join or repeat elements. */
#include "graph/rules/rules.h"

static bool within_limit(int64_t number) {
    return number >= -WN_MAX_TENSOR_ELEMENTS && number <= WN_MAX_TENSOR_ELEMENTS;
}

wn_status wn_rule_transpose(wn_graph *graph, wn_node *node) {
    const wn_value *input = node->inputs[0];
    wn_shape shape = input->shape;
    wn_int_list perm;
    unsigned bits = 0;
    WN_TRY(wn_read_attr_ints(node, "perm", &perm));
    if (!perm.count)
        for (; perm.count < shape.rank; perm.count++)
            perm.items[perm.count] = shape.rank - 1 - perm.count;
    WN_REQUIRE(perm.count == shape.rank, "perm has %d entries for %s", perm.count, WN_DIMS(input));
    WN_TRY(wn_settle_axes(&perm, shape.rank, &bits));
    wn_node_set(graph, node, WN_INT_ARRAY("perm", perm.items, perm.count));
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = input->shape.dims[perm.items[i]];
    return wn_set_result(node, shape);
}

wn_status wn_rule_concat(wn_graph *graph, wn_node *node) {
    wn_shape shape = node->inputs[0]->shape;
    int axis = 0;
    WN_REQUIRE(wn_node_attr(node, "axis", WN_ATTR_INTS), "the attribute axis is missing");
    WN_TRY(wn_settle_axis(graph, node, 0, shape.rank, &axis));
    int64_t length = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_shape *part = &node->inputs[i]->shape;
        if (part->rank == shape.rank)
            shape.dims[axis] = part->dims[axis];
        WN_TRY(wn_check_same_type(node, i, 0));
        WN_TRY(wn_check_shape(node, i, shape));
        length += shape.dims[axis];
    }
    shape.dims[axis] = length;
    return wn_set_result(node, shape);
}

wn_status wn_rule_split(wn_graph *graph, wn_node *node) {
    const wn_value *input = node->inputs[0], *sizes = wn_node_input(node, 1);
    int64_t parts = (int64_t)node->output_count;
    wn_shape shape = input->shape;
    int axis = 0;
    WN_TRY(wn_settle_axis(graph, node, 0, shape.rank, &axis));
    WN_TRY(wn_check_type(node, 1, 1u << WAVENN_I64));
    WN_TRY(wn_check_shape(node, 1, WN_SHAPE(parts)));
    WN_REQUIRE(wn_node_int(node, "num_outputs", parts) == parts,
               "num_outputs differs from its %" PRId64 " outputs", parts);
    int64_t left = shape.dims[axis], equal = (left + parts - 1) / parts;
    for (size_t i = 0; i < node->output_count; i++) {
        int64_t size = sizes ? ((const int64_t *)sizes->data)[i] : WN_MIN(equal, left);
        WN_REQUIRE(size >= 0 && size <= left, "the parts do not fit axis %d of %s", axis,
                   WN_DIMS(input));
        left -= shape.dims[axis] = size;
        WN_TRY(wn_set_output(node, i, input->type, shape));
    }
    WN_REQUIRE(!left, "the parts do not fill axis %d of %s", axis, WN_DIMS(input));
    return WN_OK;
}

/* Brings one axis's range inside it, and returns how many elements it takes. */
static int64_t clamp_range(int64_t dim, int64_t *start, int64_t *end, int64_t *step) {
    bool forward = *step > 0;
    int64_t first = *start < 0 ? *start + dim : *start, stop = *end < 0 ? *end + dim : *end;
    first = WN_MAX(WN_MIN(first, forward ? dim : dim - 1), 0);
    stop = forward ? WN_MAX(WN_MIN(stop, dim), 0) : WN_MAX(WN_MIN(stop, dim - 1), -1);
    if (!within_limit(*step))
        *step = forward ? WN_MAX_TENSOR_ELEMENTS : -WN_MAX_TENSOR_ELEMENTS;
    int64_t span = forward ? stop - first : first - stop, stride = forward ? *step : -*step;
    *start = first;
    *end = stop < 0 ? INT64_MIN : stop == dim ? INT64_MAX : stop;
    return dim && span > 0 ? (span + stride - 1) / stride : 0;
}

wn_status wn_rule_slice(wn_graph *graph, wn_node *node) {
    wn_shape shape = node->inputs[0]->shape;
    wn_int_list starts, ends, axes, steps;
    unsigned bits = 0;
    WN_TRY(wn_read_ints(node, 1, &starts));
    WN_TRY(wn_read_ints(node, 2, &ends));
    WN_TRY(wn_read_ints(node, 3, &axes));
    WN_TRY(wn_read_ints(node, 4, &steps));
    if (!axes.count)
        axes = wn_first_axes(starts.count);
    WN_REQUIRE(ends.count == starts.count && axes.count == starts.count &&
                   (!steps.count || steps.count == starts.count),
               "starts, ends, axes and steps differ in length");
    WN_TRY(wn_settle_axes(&axes, shape.rank, &bits));

    wn_int_list all = wn_first_axes(shape.rank), all_starts = all, all_ends = all, all_steps = all;
    for (int axis = 0; axis < shape.rank; axis++) {
        all_starts.items[axis] = 0;
        all_ends.items[axis] = INT64_MAX;
        all_steps.items[axis] = 1;
    }
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i], step = steps.count ? steps.items[i] : 1;
        WN_REQUIRE(step, "the step of axis %" PRId64 " is 0", axis);
        shape.dims[axis] = clamp_range(shape.dims[axis], &starts.items[i], &ends.items[i], &step);
        all_starts.items[axis] = starts.items[i];
        all_ends.items[axis] = ends.items[i];
        all_steps.items[axis] = step;
    }
    wn_spell_ints(graph, node, 1, &all_starts);
    wn_spell_ints(graph, node, 2, &all_ends);
    wn_spell_ints(graph, node, 3, &all);
    wn_spell_ints(graph, node, 4, &all_steps);
    return wn_set_result(node, shape);
}

wn_status wn_rule_pad(wn_graph *graph, wn_node *node) {
    wn_shape shape = node->inputs[0]->shape;
    wn_int_list given, axes = wn_first_axes(shape.rank), pads = {.count = 2 * shape.rank};
    unsigned bits = 0;
    WN_TRY(wn_check_choice(node, "mode", "constant, reflect, edge, wrap"));
    if (wn_node_input(node, 2) && !wn_shape_count(&node->inputs[2]->shape))
        wn_node_set_input(graph, node, 2, NULL);
    WN_TRY(wn_check_same_type(node, 2, 0));
    WN_TRY(wn_check_single(node, 2));
    WN_TRY(wn_read_ints(node, 1, &given));
    if (wn_node_input(node, 3))
        WN_TRY(wn_read_ints(node, 3, &axes));
    WN_TRY(wn_settle_axes(&axes, shape.rank, &bits));
    WN_REQUIRE(given.count == 2 * axes.count, "it has %d pads for %d axes", given.count,
               axes.count);
    bool copies = strcmp(wn_node_text(node, "mode", "constant"), "constant") != 0;
    for (int i = 0; i < axes.count; i++) {
        int64_t axis = axes.items[i], before = given.items[i], after = given.items[axes.count + i];
        WN_REQUIRE(within_limit(before) && within_limit(after),
                   "the pads of axis %" PRId64 " are too large", axis);
        int64_t kept = shape.dims[axis] + WN_MIN(before, 0) + WN_MIN(after, 0);
        shape.dims[axis] += before + after;
        WN_REQUIRE(!copies || kept > 0 || !shape.dims[axis],
                   "axis %" PRId64 " has no element to pad with", axis);
        pads.items[axis] = before;
        pads.items[shape.rank + axis] = after;
    }
    node->input_count = WN_MIN(node->input_count, 3);
    wn_spell_ints(graph, node, 1, &pads);
    return wn_set_result(node, shape);
}

wn_status wn_rule_tile(wn_graph *graph, wn_node *node) {
    (void)graph;
    wn_shape shape = node->inputs[0]->shape;
    wn_int_list repeats;
    WN_TRY(wn_check_shape(node, 1, WN_SHAPE(shape.rank)));
    WN_TRY(wn_read_ints(node, 1, &repeats));
    for (int i = 0; i < shape.rank; i++) {
        WN_REQUIRE(repeats.items[i] >= 0 && within_limit(repeats.items[i]),
                   "axis %d cannot be repeated %" PRId64 " times", i, repeats.items[i]);
        shape.dims[i] *= repeats.items[i];
    }
    return wn_set_result(node, shape);
}

wn_status wn_rule_blocks(wn_graph *graph, wn_node *node) {
    (void)graph;
    WN_TRY(wn_check_rank(node, 0, 4, 4));
    WN_TRY(wn_check_choice(node, "mode", "DCR, CRD"));
    const int64_t *in = node->inputs[0]->shape.dims, block = wn_node_int(node, "blocksize", 0);
    WN_REQUIRE(block > 0 && block <= INT16_MAX, "blocksize cannot be %" PRId64, block);
    bool to_space = node->op == WN_OP_DepthToSpace;
    WN_REQUIRE(to_space ? in[1] % (block * block) == 0 : in[2] % block == 0 && in[3] % block == 0,
               "%s does not divide into blocks of %" PRId64, WN_DIMS(node->inputs[0]), block);
    if (to_space)
        return wn_set_result(node,
                             WN_SHAPE(in[0], in[1] / block / block, in[2] * block, in[3] * block));
    return wn_set_result(node,
                         WN_SHAPE(in[0], in[1] * block * block, in[2] / block, in[3] / block));
}

wn_status wn_rule_triangle(wn_graph *graph, wn_node *node) {
    WN_TRY(wn_check_rank(node, 0, 2, WAVENN_MAX_RANK));
    WN_TRY(wn_check_type(node, 1, 1u << WAVENN_I64));
    WN_TRY(wn_check_single(node, 1));
    return wn_rule_same(graph, node);
}

wn_status wn_rule_reverse_sequence(wn_graph *graph, wn_node *node) {
    int64_t batch = wn_node_int(node, "batch_axis", 1), time = wn_node_int(node, "time_axis", 0);
    WN_REQUIRE((batch == 0 && time == 1) || (batch == 1 && time == 0),
               "batch_axis and time_axis must be 0 and 1, in either order");
    WN_TRY(wn_check_rank(node, 0, 2, WAVENN_MAX_RANK));
    WN_TRY(wn_check_type(node, 1, 1u << WAVENN_I64));
    WN_TRY(wn_check_shape(node, 1, WN_SHAPE(node->inputs[0]->shape.dims[batch])));
    return wn_rule_same(graph, node);
}
