/* Resize becomes convolutions, an axis at a time. Along an axis every mode is a fixed matrix, which
 * the oracle gives by resizing the identity. Enlarging by a whole factor mostly repeats a few taps,
 * and then it runs on the NN engine alone. Any other matrix is applied between two Transposes. */
#include "compiler/passes/resampling.h"

#include <math.h>
#include <string.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/window.h"
#include "graph/infer.h"
#include "oracle/oracle.h"

enum {
    MOST_REACH = 2,
    MOST_PHASES = 8,
    LONGEST_AXIS = 2048,
    MOST_ROWS = 65535,
    MOST_CHANNELS = 8192
};

typedef struct {
    int64_t inputs, outputs;
    const double *matrix; /* [inputs][outputs] */

    /* If `phases` is not 0: output i * phases + p is the sum of taps[p][MOST_REACH + d] times input
     * i + d, with the first and the last input repeated past the ends. */
    int64_t phases, reach;
    double taps[MOST_PHASES][2 * MOST_REACH + 1];
} resampling;

/* The node's scales or sizes, for a probe of shape [1, inputs, 1, inputs]. */
static wn_value *probe_amounts(wn_graph *probe, const wn_value *given, int axis, int64_t channels) {
    if (!given || !wn_shape_count(&given->shape))
        return NULL;
    wn_value *amounts = wn_graph_constant(probe, given->type, WN_SHAPE(4), NULL);
    double wanted[] = {1, given->type == WAVENN_I64 ? (double)channels : 1, 1,
                       wn_real_at(given, (size_t)axis)};
    for (size_t i = 0; amounts && i < 4; i++)
        wn_element_store(amounts->type, (void *)amounts->data, i, wanted[i]);
    return amounts;
}

static wn_status find_matrix(wn_arena *arena, const wn_node *node, int axis, resampling *out) {
    int64_t count = node->inputs[0]->shape.dims[axis];
    wn_tensor identity = {"x", WAVENN_F64, WN_SHAPE(1, count, 1, count)};
    WN_TRY(wn_tensor_alloc(arena, &identity));
    for (int64_t i = 0; i < count; i++)
        ((double *)identity.data)[i * count + i] = 1;
    wn_graph *probe;
    WN_TRY(wn_graph_create(arena, &probe));
    wn_value *inputs[] = {wn_graph_input(probe, identity.name, identity.type, identity.shape), NULL,
                          probe_amounts(probe, node->inputs[2], axis, count),
                          probe_amounts(probe, node->inputs[3], axis, count)};
    wn_node *resize = wn_graph_node(probe, WN_OP_Resize, inputs, WN_COUNT(inputs), 1);
    for (size_t i = 0; i < node->attr_count; i++)
        wn_node_set(probe, resize, node->attrs[i]);
    if (!probe->failure && wn_graph_note(probe, wn_infer(probe, resize)))
        wn_graph_output(probe, resize->outputs[0]);
    WN_TRY(wn_graph_tidy(probe));
    wn_tensors results;
    WN_TRY(wn_oracle_run(arena, probe, (wn_tensors){&identity, 1}, &results));
    *out = (resampling){count, results.items[0].shape.dims[3], results.items[0].data};
    return WN_OK;
}

static bool taps_give_matrix(const resampling *way) {
    for (int64_t output = 0; output < way->outputs; output++)
        for (int64_t input = 0; input < way->inputs; input++) {
            double weight = 0;
            for (int64_t d = -way->reach; d <= way->reach; d++)
                if (WN_MAX(0, WN_MIN(output / way->phases + d, way->inputs - 1)) == input)
                    weight += way->taps[output % way->phases][MOST_REACH + d];
            if (fabs(weight - way->matrix[input * way->outputs + output]) > 1e-6)
                return false;
        }
    return true;
}

static void find_taps(resampling *way) {
    int64_t middle = way->inputs / 2, phases = way->outputs / way->inputs;
    if (way->outputs % way->inputs || phases > MOST_PHASES)
        return;
    for (int64_t input = WN_MAX(0, middle - MOST_REACH);
         input <= WN_MIN(middle + MOST_REACH, way->inputs - 1); input++)
        for (int64_t phase = 0; phase < phases; phase++) {
            double tap = way->matrix[input * way->outputs + middle * phases + phase];
            way->taps[phase][MOST_REACH + input - middle] = tap;
            if (tap != 0)
                way->reach = WN_MAX(way->reach, WN_MAX(input - middle, middle - input));
        }
    way->phases = phases;
    if (!taps_give_matrix(way))
        way->phases = 0;
}

static wn_value *with_ends_repeated(wn_graph *graph, wn_value *x, int axis, int64_t reach) {
    wn_value *parts[2 * MOST_REACH + 1];
    for (int64_t i = 0; i < reach; i++) {
        parts[i] = wn_part_of(graph, x, axis, 0, 1);
        parts[reach + 1 + i] = wn_part_of(graph, x, axis, x->shape.dims[axis] - 1, 1);
    }
    parts[reach] = x;
    return wn_joined(graph, (wn_operands){parts, (size_t)(2 * reach + 1)}, axis);
}

/* A depthwise convolution down the rows. Column c of its kernel holds the taps of `last` - c. */
static wn_value *apply_taps(wn_graph *graph, wn_value *x, const resampling *way, int64_t last,
                            wn_window window) {
    if (!x)
        return NULL;
    int64_t rows = window.kernel[0] = 2 * way->reach + 1, columns = window.kernel[1];
    wn_shape shape = WN_SHAPE(x->shape.dims[1], 1, rows, columns);
    double *weights = wn_zero_reals(graph, shape);
    for (int64_t i = 0; weights && i < (int64_t)wn_shape_count(&shape); i++)
        weights[i] = way->taps[last - i % columns][MOST_REACH - way->reach + i / columns % rows];
    return wn_emit_window(graph, WN_OP_Conv, WN_IN(x, wn_weights_for(graph, x, shape, weights)),
                          &window, WN_ATTRS(WN_INTS("group", shape.dims[0])));
}

/* The plane is viewed as one column, which a kernel as wide as the factor sweeps into that many.
 * A column that would be too long goes on in further channels. */
static wn_value *enlarge_width(wn_graph *graph, wn_value *x, const resampling *way, int most_rows) {
    const int64_t *dims = x->shape.dims;
    int64_t width = way->inputs + 2 * way->reach;
    int64_t rows = wn_largest_divisor(dims[2], WN_MAX(most_rows / width, 1));
    wn_window window = wn_unit_window();
    window.kernel[1] = way->phases;
    window.before[1] = window.after[1] = way->phases - 1;
    window.before[0] = window.after[0] = way->reach;
    wn_value *column = wn_reshaped(graph, with_ends_repeated(graph, x, 3, way->reach),
                                   WN_SHAPE(dims[0], dims[1] * (dims[2] / rows), rows * width, 1));
    wn_value *wide = wn_reshaped(graph, apply_taps(graph, column, way, way->phases - 1, window),
                                 WN_SHAPE(dims[0], dims[1], dims[2], width * way->phases));
    return wn_part_of(graph, wide, 3, way->reach * way->phases, way->outputs);
}

/* Each row is a channel, which a kernel as tall as the factor sweeps into that many rows. */
static wn_value *repeat_rows(wn_graph *graph, wn_value *x, const resampling *way) {
    const int64_t *dims = x->shape.dims;
    wn_window window = wn_unit_window();
    window.kernel[0] = way->phases;
    window.before[0] = window.after[0] = way->phases - 1;
    wn_value *rows = wn_reshaped(graph, x, WN_SHAPE(dims[0], dims[1] * dims[2], 1, dims[3]));
    return wn_reshaped(graph, wn_emit_depthwise(graph, rows, &window, 1),
                       WN_SHAPE(dims[0], dims[1], way->outputs, dims[3]));
}

/* The phases are written side by side, which is the same memory as one below the other. */
static wn_value *enlarge_height(wn_graph *graph, wn_value *x, const resampling *way) {
    const int64_t *dims = x->shape.dims;
    wn_value *phases[MOST_PHASES], *tall = with_ends_repeated(graph, x, 2, way->reach);
    for (int64_t phase = 0; phase < way->phases; phase++)
        phases[phase] = apply_taps(graph, tall, way, phase, wn_unit_window());
    return wn_reshaped(graph, wn_joined(graph, (wn_operands){phases, (size_t)way->phases}, 3),
                       WN_SHAPE(dims[0], dims[1], way->outputs, dims[3]));
}

static wn_value *apply_matrix(wn_graph *graph, wn_value *x, int axis, const resampling *way) {
    static const int64_t there[][4] = {{0, 2, 1, 3}, {0, 3, 1, 2}},
                         back[][4] = {{0, 2, 1, 3}, {0, 2, 3, 1}};
    wn_shape shape = WN_SHAPE(way->outputs, way->inputs, 1, 1);
    double *weights = wn_zero_reals(graph, shape);
    for (int64_t i = 0; weights && i < way->outputs * way->inputs; i++)
        weights[i] = way->matrix[i % way->inputs * way->outputs + i / way->inputs];
    wn_value *turned = wn_transposed(graph, x, there[axis - 2]);
    turned = WN_EMIT(graph, WN_OP_Conv, WN_IN(turned, wn_weights_for(graph, x, shape, weights)));
    return wn_transposed(graph, turned, back[axis - 2]);
}

static wn_value *resample(wn_graph *graph, wn_value *x, int axis, const resampling *way,
                          wn_resize_limits limits) {
    if (!x || (way->phases == 1 && !way->reach))
        return x;
    if (way->phases && axis == 2 && !way->reach && limits.has_depthwise && x->type != WAVENN_I16 &&
        x->shape.dims[1] * x->shape.dims[2] <= MOST_CHANNELS)
        return repeat_rows(graph, x, way);
    if (way->phases && axis == 2)
        return enlarge_height(graph, x, way);
    if (way->phases && x->shape.dims[2] * (way->inputs + 2 * way->reach) <= MOST_ROWS)
        return enlarge_width(graph, x, way, limits.most_rows ? limits.most_rows : MOST_ROWS);
    return apply_matrix(graph, x, axis, way);
}

bool wn_resizes_plane(const wn_node *node) {
    if (node->op != WN_OP_Resize)
        return false;
    const wn_value *x = node->inputs[0], *y = node->outputs[0], *scales = node->inputs[2];
    const char *mode = wn_node_text(node, "coordinate_transformation_mode", "");
    if (!wn_is_map(x) || !wn_is_map(y) || strcmp(mode, "tf_crop_and_resize") == 0)
        return false;
    for (int axis = 0; axis < 2; axis++)
        if (x->shape.dims[axis] != y->shape.dims[axis] ||
            (scales && wn_shape_count(&scales->shape) && wn_real_at(scales, (size_t)axis) != 1) ||
            WN_MAX(wn_extent(x, axis), wn_extent(y, axis)) > LONGEST_AXIS)
            return false;
    return true;
}

wn_status wn_resize_by_convolving(wn_graph *graph, wn_node *node, wn_resize_limits limits) {
    WN_SCRATCH(scratch);
    wn_value *x = node->inputs[0], *y = node->outputs[0];
    wn_value *plane = wn_reshaped(
        graph, x, WN_SHAPE(x->shape.dims[0], x->shape.dims[1], wn_extent(x, 0), wn_extent(x, 1)));
    /* Means of bytes keep their fractions, where the result has room for them. */
    if (wn_widths_differ(x, y) && wn_is_fixed_point(y) && !wn_selects(node))
        plane = wn_emit_conversion(graph, plane, wn_fixed_point_for(graph, x));
    for (int axis = x->shape.rank - 1; axis >= 2; axis--) {
        resampling way;
        WN_TRY(find_matrix(&scratch, node, axis, &way));
        find_taps(&way);
        plane = resample(graph, plane, axis + 4 - x->shape.rank, &way, limits);
    }
    plane = wn_reshaped(graph, plane, y->shape);
    if (plane && !wn_same_storage(plane, y))
        plane = wn_stored_like(WN_EMIT(graph, WN_OP_Identity, WN_IN(plane)), y);
    wn_graph_replace(graph, y, plane);
    return WN_OK;
}
