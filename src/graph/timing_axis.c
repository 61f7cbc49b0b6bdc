/* Where each operator puts the time axis, and which operators cannot work on a part of it. */
#include "graph/timing.h"

#include <string.h>

#include "graph/traits.h"

static wn_status refuse(const char *reason) {
    return wn_fail(WAVENN_UNSUPPORTED, "%s", reason);
}

static wn_status need_frames_apart(bool apart) {
    return apart ? WN_OK : refuse("it works along time, so it needs the whole sequence at once");
}

/* -1 for an input that is omitted or not timed. */
static int time_of(const wn_node *node, size_t input, const wn_timing *timings) {
    const wn_value *value = wn_node_input(node, input);
    return value && timings[value->id].kind == WN_TIMED ? timings[value->id].axis : -1;
}

/* Operands line up with the output from the right, and one without time must broadcast along it.
 * `from` is the first input that does so. */
static wn_status check_broadcast(const wn_node *node, const wn_timing *timings, size_t from,
                                 int axis) {
    const wn_shape *result = &node->outputs[0]->shape;
    for (size_t i = from; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input)
            continue;
        int own = axis - (result->rank - input->shape.rank), time = time_of(node, i, timings);
        if (time >= 0 && time != own)
            return refuse("its operands have time along different axes");
        if (time < 0 && own >= 0 && input->shape.dims[own] != 1)
            return wn_fail(WAVENN_UNSUPPORTED, "its operand '%s' has a fixed length in time",
                           input->name);
    }
    return WN_OK;
}

static wn_status follow_broadcast(const wn_node *node, const wn_timing *timings, int *out_axis) {
    for (size_t i = 0; i < node->input_count; i++)
        if (time_of(node, i, timings) >= 0)
            *out_axis = time_of(node, i, timings) + node->outputs[0]->shape.rank -
                        node->inputs[i]->shape.rank;
    return check_broadcast(node, timings, 0, *out_axis);
}

static wn_status follow_concat(const wn_node *node, const wn_timing *timings, int *out_axis) {
    for (size_t i = 0; i < node->input_count; i++)
        WN_TRY(need_frames_apart(time_of(node, i, timings) != wn_node_int(node, "axis", 0)));
    return follow_broadcast(node, timings, out_axis);
}

/* Time survives a change of shape if as many elements lie before it as did. */
static wn_status follow_reshape(const wn_node *node, int axis, int *out_axis) {
    const wn_shape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
    int64_t outer = 1, reached = 1;
    for (int i = 0; i < axis; i++)
        outer *= from->dims[i];
    for (*out_axis = 0; *out_axis < to->rank; reached *= to->dims[(*out_axis)++])
        if (reached == outer && to->dims[*out_axis] == from->dims[axis])
            return WN_OK;
    return refuse("it splits the time axis, or merges it with another");
}

static wn_status follow_reduce(const wn_node *node, int axis, int *out_axis) {
    const wn_value *list = wn_node_input(node, 1);
    int64_t single = wn_node_int(node, "axis", 0);
    const int64_t *axes = list ? list->data : &single;
    for (size_t i = 0; i < (list ? wn_shape_count(&list->shape) : 1); i++) {
        WN_TRY(need_frames_apart(axes[i] != axis));
        *out_axis -= axes[i] < axis && !wn_node_int(node, "keepdims", 1);
    }
    return WN_OK;
}

static wn_status follow_gather(const wn_node *node, const wn_timing *timings, int *out_axis) {
    int data = time_of(node, 0, timings), indices = time_of(node, 1, timings);
    int along = (int)wn_node_int(node, "axis", 0);
    *out_axis = data < 0       ? along + indices
                : data < along ? data
                               : data + node->inputs[1]->shape.rank - 1;
    return need_frames_apart(data < 0 || (indices < 0 && data != along));
}

/* An operand's label for time must reach the output, and no other operand may weigh it. */
static wn_status follow_labels(const wn_node *node, const wn_timing *timings, size_t operands,
                               const char *equation, int *out_axis) {
    const char *result = strchr(equation, '>') + 1, *term = equation;
    char label = 0;
    for (size_t i = 0; i < operands; i++, term += strcspn(term, ",") + 1)
        if (time_of(node, i, timings) >= 0)
            label = term[time_of(node, i, timings)];
    const char *place = strchr(result, label);
    WN_TRY(need_frames_apart(label && place));
    *out_axis = (int)(place - result);
    term = equation;
    for (size_t i = 0; i < operands; i++, term += strcspn(term, ",") + 1)
        for (int axis = 0; axis < node->inputs[i]->shape.rank; axis++)
            WN_TRY(need_frames_apart(axis == time_of(node, i, timings)
                                         ? term[axis] == label
                                         : term[axis] != label ||
                                               node->inputs[i]->shape.dims[axis] == 1));
    return WN_OK;
}

static wn_status follow_matmul(const wn_node *node, const wn_timing *timings, int *out_axis) {
    static const char batch[] = "ABCDEF";
    int left = node->inputs[0]->shape.rank, right = node->inputs[1]->shape.rank;
    const char *end = batch + strlen(batch);
    char equation[48], *at = equation;
    at = stpcpy(stpcpy(at, end - WN_MAX(left - 2, 0)), left > 1 ? "mk," : "k,");
    at = stpcpy(stpcpy(at, end - WN_MAX(right - 2, 0)), right > 1 ? "kn->" : "k->");
    at = stpcpy(at, end - WN_MAX(WN_MAX(left, right) - 2, 0));
    stpcpy(stpcpy(at, left > 1 ? "m" : ""), right > 1 ? "n" : "");
    return follow_labels(node, timings, 2, equation, out_axis);
}

static wn_status follow_gemm(const wn_node *node, const wn_timing *timings, int *out_axis) {
    char equation[] = "mk,kn->mn";
    if (wn_node_int(node, "transA", 0))
        equation[0] = 'k', equation[1] = 'm';
    if (wn_node_int(node, "transB", 0))
        equation[3] = 'n', equation[4] = 'k';
    WN_TRY(follow_labels(node, timings, 2, equation, out_axis));
    return check_broadcast(node, timings, 2, *out_axis);
}

static wn_status follow_recurrent(const wn_node *node, int axis, int *out_axis) {
    if (strcmp(wn_node_text(node, "direction", "forward"), "forward") != 0)
        return refuse("it runs backwards, so it needs the end of the sequence first");
    if (wn_node_input(node, 4))
        return refuse("it is told the length of the sequence, which a stream does not know");
    *out_axis = (int)wn_node_int(node, "layout", 0);
    return axis == *out_axis ? WN_OK : refuse("it recurs along an axis that is not time");
}

/* A mask can stand in for padding with zeros, and for no other. */
static wn_status check_padding(const wn_node *node, int axis) {
    wn_reach reach = wn_node_reach(node, axis);
    bool zeros = node->op == WN_OP_Conv || node->op == WN_OP_Slice ||
                 wn_node_int(node, "count_include_pad", 0);
    if (node->op == WN_OP_Pad) {
        const wn_value *fill = wn_node_input(node, 2);
        zeros = !strcmp(wn_node_text(node, "mode", "constant"), "constant") &&
                (!fill || (fill->data && wn_element_load(fill->type, fill->data, 0) == 0));
    }
    if (!zeros && (reach.pad_start > 0 || reach.pad_end > 0))
        return refuse("it pads time with something other than zeros");
    if (reach.stride > 1 && wn_node_int(node, "ceil_mode", 0))
        return refuse("with ceil_mode, its last window depends on where the sequence ends");
    return WN_OK;
}

static wn_status check_frame_by_frame(const wn_node *node, int axis) {
    const wn_shape *from = &node->inputs[0]->shape, *to = &node->outputs[0]->shape;
    bool same = from->dims[axis] == to->dims[axis];
    if (node->op == WN_OP_ConvTranspose && axis >= 2)
        same &= wn_node_int_at(node, "kernel_shape", (size_t)axis - 2, 1) == 1 &&
                wn_node_int_at(node, "pads", (size_t)axis - 2, 0) == 0;
    return same ? WN_OK : refuse("it spreads a frame over several, or resamples time");
}

/* The operators of which only the first input may be timed. */
static wn_status follow_first(const wn_node *node, int axis, int *out_axis) {
    *out_axis = axis;
    if (wn_is_reshape(node))
        return follow_reshape(node, axis, out_axis);
    switch (node->op) {
    case WN_OP_Transpose:
        for (*out_axis = 0; wn_node_int_at(node, "perm", (size_t)*out_axis, axis) != axis;)
            ++*out_axis;
        return WN_OK;
    case WN_OP_Expand:
        *out_axis += node->outputs[0]->shape.rank - node->inputs[0]->shape.rank;
        return WN_OK;
    case WN_OP_Slice:
        return ((const int64_t *)node->inputs[4]->data)[axis] == 1
                   ? WN_OK
                   : refuse("it skips frames or reverses time");
    case WN_OP_Pad: return check_padding(node, axis);
    case WN_OP_Conv:
    case WN_OP_MaxPool:
    case WN_OP_AveragePool:
    case WN_OP_LpPool:
        WN_TRY(need_frames_apart(axis != 1 && (node->output_count == 1 || !node->outputs[1])));
        return check_padding(node, axis);
    case WN_OP_ConvTranspose:
        WN_TRY(need_frames_apart(axis != 1));
        return check_frame_by_frame(node, axis);
    case WN_OP_Tile:
    case WN_OP_Resize: return check_frame_by_frame(node, axis);
    case WN_OP_LSTM:
    case WN_OP_GRU:
    case WN_OP_RNN: return follow_recurrent(node, axis, out_axis);
    case WN_OP_Softmax:
    case WN_OP_LogSoftmax:
    case WN_OP_Hardmax:
    case WN_OP_LpNormalization:
    case WN_OP_Split:
    case WN_OP_TopK: return need_frames_apart(axis != wn_node_int(node, "axis", 0));
    case WN_OP_QuantizeLinear:
    case WN_OP_DequantizeLinear:
        return need_frames_apart(wn_shape_count(&node->inputs[1]->shape) == 1 ||
                                 axis != wn_node_int(node, "axis", 0));
    case WN_OP_CumSum: return need_frames_apart(axis != *(const int64_t *)node->inputs[1]->data);
    case WN_OP_LayerNormalization:
    case WN_OP_RMSNormalization: return need_frames_apart(axis < wn_node_int(node, "axis", 0));
    case WN_OP_BatchNormalization:
    case WN_OP_LRN: return need_frames_apart(axis != 1);
    case WN_OP_InstanceNormalization:
    case WN_OP_GroupNormalization:
    case WN_OP_GlobalAveragePool:
    case WN_OP_GlobalMaxPool:
    case WN_OP_GlobalLpPool:
    case WN_OP_DepthToSpace:
    case WN_OP_SpaceToDepth: return need_frames_apart(axis == 0);
    default:
        return wn_op_info(node->op)->family == WN_FAMILY_REDUCTION
                   ? follow_reduce(node, axis, out_axis)
                   : refuse("there is no rule for running this operator on a part of a sequence");
    }
}

wn_status wn_follow_time(const wn_node *node, const wn_timing *timings, int *out_axis) {
    switch (node->op) {
    case WN_OP_Concat: return follow_concat(node, timings, out_axis);
    case WN_OP_Gather: return follow_gather(node, timings, out_axis);
    case WN_OP_MatMul: return follow_matmul(node, timings, out_axis);
    case WN_OP_Gemm: return follow_gemm(node, timings, out_axis);
    case WN_OP_Einsum:
        return follow_labels(node, timings, node->input_count, wn_node_text(node, "equation", ">"),
                             out_axis);
    default: break;
    }
    if (wn_is_pointwise(node))
        return follow_broadcast(node, timings, out_axis);
    for (size_t i = 1; i < node->input_count; i++)
        if (time_of(node, i, timings) >= 0)
            return refuse("its weights or parameters change with time");
    return follow_first(node, time_of(node, 0, timings), out_axis);
}
