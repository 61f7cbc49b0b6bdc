/* The regions of each operator that only moves elements. */
#include <string.h>

#include "cpu/fused.h"
#include "cpu/regions.h"

/* A Gather or ScatterND whose indices break into more runs is left to the general operator. */
enum { MAX_INDEX_RUNS = 1024 };

static int64_t count_of(const wn_shape *shape, int first, int end) {
    return (int64_t)wn_axes_count(shape, first, end);
}

static int64_t stride_of(const wn_shape *shape, int axis) {
    return count_of(shape, axis + 1, shape->rank);
}

static int64_t integer_at(const wn_value *constant, size_t index) {
    return constant->type == WAVENN_I32 ? ((const int32_t *)constant->data)[index]
                                        : ((const int64_t *)constant->data)[index];
}

/* A box of `sizes` from the corner of `source` to the corner of a tensor of shape `out`. */
static wn_cpu_region corner(const wn_value *source, const wn_shape *sizes, const wn_shape *out) {
    wn_cpu_region region = {source, .rank = out->rank};
    for (int axis = 0; axis < out->rank; axis++)
        region.spans[axis] =
            (wn_cpu_span){sizes->dims[axis], stride_of(&source->shape, axis), stride_of(out, axis)};
    return region;
}

/* Reads `source` as a tensor of shape `view`, with its axes in the order `perm`. */
static wn_cpu_region permuted(const wn_value *source, const wn_shape *view, const int64_t *perm) {
    wn_cpu_region region = {source, .rank = view->rank};
    int64_t to = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        region.spans[axis] =
            (wn_cpu_span){view->dims[perm[axis]], stride_of(view, (int)perm[axis]), to};
        to *= region.spans[axis].size;
    }
    return region;
}

static wn_cpu_region blocks(const wn_node *node) {
    const wn_value *x = node->inputs[0];
    const int64_t *in = x->shape.dims, *out = node->outputs[0]->shape.dims;
    int64_t size = wn_node_int(node, "blocksize", 1);
    bool channel_first = strcmp(wn_node_text(node, "mode", "DCR"), "CRD") == 0;
    if (node->op == WN_OP_SpaceToDepth)
        return permuted(x, &WN_SHAPE(in[0], in[1], out[2], size, out[3], size),
                        channel_first ? (int64_t[]){0, 1, 3, 5, 2, 4}
                                      : (int64_t[]){0, 3, 5, 1, 2, 4});
    if (channel_first)
        return permuted(x, &WN_SHAPE(in[0], out[1], size, size, in[2], in[3]),
                        (int64_t[]){0, 1, 4, 2, 5, 3});
    return permuted(x, &WN_SHAPE(in[0], size, size, out[1], in[2], in[3]),
                    (int64_t[]){0, 3, 4, 1, 5, 2});
}

static wn_cpu_region slice(const wn_node *node) {
    const wn_shape *out = &node->outputs[0]->shape;
    wn_cpu_region region = corner(node->inputs[0], out, out);
    for (int axis = 0; axis < out->rank; axis++) {
        wn_cpu_span *span = &region.spans[axis];
        region.from += integer_at(node->inputs[1], (size_t)axis) * span->from;
        span->from *= span->size > 1 ? integer_at(node->inputs[4], (size_t)axis) : 1;
    }
    return region;
}

static wn_cpu_region split(const wn_node *node, size_t output) {
    const wn_shape *out = &node->outputs[output]->shape;
    wn_cpu_region region = corner(node->inputs[0], out, out);
    int64_t axis = wn_node_int(node, "axis", 0);
    for (size_t i = 0; i < output; i++)
        region.from += node->outputs[i]->shape.dims[axis] * region.spans[axis].from;
    return region;
}

/* Tile and Expand. */
static wn_cpu_region repeat(const wn_value *source, const wn_shape *out) {
    wn_cpu_region region = {source};
    for (int axis = 0; axis < out->rank; axis++) {
        int own = axis - (out->rank - source->shape.rank);
        int64_t size = own < 0 ? 1 : source->shape.dims[own], to = stride_of(out, axis);
        region.spans[region.rank++] = (wn_cpu_span){out->dims[axis] / size, 0, size * to};
        region.spans[region.rank++] =
            (wn_cpu_span){size, own < 0 ? 0 : stride_of(&source->shape, own), to};
    }
    return region;
}

static wn_status concat(wn_arena *arena, const wn_node *node, wn_cpu_regions *list) {
    int64_t axis = wn_node_int(node, "axis", 0), to = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *part = node->inputs[i];
        wn_cpu_region region = corner(part, &part->shape, &node->outputs[0]->shape);
        region.to = to;
        to += region.spans[axis].size * region.spans[axis].to;
        WN_TRY(wn_regions_add(arena, list, region));
    }
    return WN_OK;
}

/* Peels the border off the output, one axis after another. The input fills what is left. */
static wn_status pad(wn_arena *arena, const wn_node *node, wn_cpu_regions *list) {
    static const int64_t zero_bits = 0;
    static const wn_value zero = {.name = "zero", .data = &zero_bits};
    const wn_value *x = node->inputs[0], *fill = wn_node_input(node, 2);
    const wn_shape *out = &node->outputs[0]->shape;
    wn_cpu_region inside = corner(x, out, out);
    for (int axis = 0; axis < out->rank; axis++) {
        int64_t before = integer_at(node->inputs[1], (size_t)axis), size = out->dims[axis];
        int64_t start = WN_MIN(WN_MAX(before, 0), size);
        int64_t end = WN_MAX(WN_MIN(before + x->shape.dims[axis], size), start);
        wn_cpu_region border = inside;
        border.source = fill && wn_shape_count(&fill->shape) ? fill : &zero;
        border.from = 0;
        for (int i = 0; i < out->rank; i++)
            border.spans[i].from = 0;
        border.spans[axis].size = start;
        WN_TRY(wn_regions_add(arena, list, border));
        border.spans[axis].size = size - end;
        border.to += end * border.spans[axis].to;
        WN_TRY(wn_regions_add(arena, list, border));
        inside.spans[axis].size = end - start;
        inside.from += (start - before) * inside.spans[axis].from;
        inside.to += start * inside.spans[axis].to;
    }
    return wn_regions_add(arena, list, inside);
}

/* The constant indices of a Gather or ScatterND: tuples that address axes [first, end) of data. */
typedef struct {
    const wn_value *indices;
    const wn_shape *data;
    int first, end;
    int64_t count;
} tuples;

static tuples tuples_of(const wn_node *node) {
    const wn_shape *shape = &node->inputs[1]->shape;
    bool gather = node->op == WN_OP_Gather;
    int first = gather ? (int)wn_node_int(node, "axis", 0) : 0;
    return (tuples){node->inputs[1], &node->inputs[0]->shape, first,
                    gather ? first + 1 : (int)shape->dims[shape->rank - 1],
                    count_of(shape, 0, shape->rank - !gather)};
}

/* Which of the addressed slices a tuple means; -1 if it is out of range. */
static int64_t position_of(const tuples *all, int64_t tuple) {
    int64_t position = 0;
    size_t next = (size_t)(tuple * (all->end - all->first));
    for (int axis = all->first; axis < all->end; axis++) {
        int64_t index = integer_at(all->indices, next++), size = all->data->dims[axis];
        if (index < -size || index >= size)
            return -1;
        position = position * size + (index < 0 ? index + size : index);
    }
    return position;
}

/* The evenly spaced positions from `tuple` on: their number, and their spacing as `from`. */
static wn_cpu_span run_at(const tuples *all, int64_t tuple) {
    int64_t start = position_of(all, tuple);
    wn_cpu_span run = {1, tuple + 1 < all->count ? position_of(all, tuple + 1) - start : 0, 1};
    while (tuple + run.size < all->count &&
           position_of(all, tuple + run.size) == start + run.size * run.from)
        run.size++;
    return run;
}

static bool has_few_runs(const wn_node *node) {
    if (!node->inputs[1]->data)
        return false;
    tuples all = tuples_of(node);
    for (int64_t tuple = 0; tuple < all.count; tuple++)
        if (position_of(&all, tuple) < 0)
            return false;
    size_t runs = 0;
    for (int64_t tuple = 0; tuple < all.count; tuple += run_at(&all, tuple).size)
        runs++;
    return runs <= MAX_INDEX_RUNS;
}

static wn_status indexed(wn_arena *arena, const wn_node *node, wn_cpu_regions *list) {
    tuples all = tuples_of(node);
    int64_t outer = count_of(all.data, 0, all.first), inner = stride_of(all.data, all.end - 1);
    wn_cpu_regions runs = {0};
    for (int64_t tuple = 0; tuple < all.count;) {
        wn_cpu_span run = run_at(&all, tuple);
        int64_t at = position_of(&all, tuple) * inner, own = tuple * inner;
        wn_cpu_region gathered = {node->inputs[0],
                                  at,
                                  own,
                                  3,
                                  {{outer, stride_of(all.data, all.first - 1), all.count * inner},
                                   {run.size, run.from * inner, inner},
                                   {inner, 1, 1}}};
        wn_cpu_region scattered = {wn_node_input(node, 2),
                                   own,
                                   at,
                                   2,
                                   {{run.size, inner, run.from * inner}, {inner, 1, 1}}};
        WN_TRY(wn_regions_add(arena, &runs, node->op == WN_OP_Gather ? gathered : scattered));
        tuple += run.size;
    }
    if (node->op == WN_OP_ScatterND) {
        WN_TRY(wn_regions_join(arena, &runs));
        WN_TRY(wn_regions_add(arena, list, wn_region_of(node->inputs[0])));
    }
    for (size_t i = 0; i < runs.count; i++)
        WN_TRY(wn_regions_add(arena, list, runs.items[i]));
    return WN_OK;
}

bool wn_cpu_moves(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Identity: return !wn_cpu_stages(node).count;
    case WN_OP_Pad: return wn_cpu_text_is(node, "mode", "constant", "constant");
    case WN_OP_Gather: return has_few_runs(node);
    case WN_OP_ScatterND:
        return strcmp(wn_node_text(node, "reduction", "none"), "none") == 0 && has_few_runs(node);
    default: return wn_op_has(node->op, WN_TRAIT_MOVES);
    }
}

static wn_cpu_region single_region(const wn_node *node, size_t output) {
    const wn_value *x = node->inputs[0];
    switch (node->op) {
    case WN_OP_Transpose:
        return x->shape.rank < 2
                   ? wn_region_of(x)
                   : permuted(x, &x->shape, wn_node_attr(node, "perm", WN_ATTR_INTS)->ints);
    case WN_OP_Split: return split(node, output);
    case WN_OP_Slice: return slice(node);
    case WN_OP_Tile:
    case WN_OP_Expand: return repeat(x, &node->outputs[0]->shape);
    case WN_OP_DepthToSpace:
    case WN_OP_SpaceToDepth: return blocks(node);
    default: return wn_region_of(x);
    }
}

wn_status wn_cpu_movement(wn_arena *arena, const wn_node *node, size_t output,
                          wn_cpu_regions *out_regions) {
    *out_regions = (wn_cpu_regions){0};
    if (!wn_shape_count(&node->outputs[output]->shape))
        return WN_OK;
    switch (node->op) {
    case WN_OP_Concat: return concat(arena, node, out_regions);
    case WN_OP_Pad: return pad(arena, node, out_regions);
    case WN_OP_Gather:
    case WN_OP_ScatterND: return indexed(arena, node, out_regions);
    default: return wn_regions_add(arena, out_regions, single_region(node, output));
    }
}
