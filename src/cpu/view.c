#include "cpu/view.h"

#include "cpu/regions.h"

wn_view wn_view_of(wn_value *value, const wn_shape *shape) {
    wn_view view = {value, .rank = shape->rank};
    int64_t stride = 1;
    for (int axis = shape->rank - 1, own = value->shape.rank - 1; axis >= 0; axis--, own--) {
        int64_t size = own < 0 ? 1 : value->shape.dims[own];
        view.axes[axis] = (wn_view_axis){shape->dims[axis], size > 1 ? stride : 0};
        stride *= size;
    }
    return view;
}

/* The region writes all of the view's source. Each axis of the view must stay within one span. */
static bool read_through(const wn_cpu_region *region, wn_view *view) {
    wn_view result = *view;
    int64_t reach[WN_MAX_SPANS] = {0};
    result.offset = region->from;
    for (int i = 0; i < region->rank; i++) {
        reach[i] = view->offset / region->spans[i].to % region->spans[i].size;
        result.offset += reach[i] * region->spans[i].from;
    }
    for (wn_view_axis *axis = result.axes; axis < result.axes + result.rank; axis++) {
        if (!axis->stride)
            continue;
        int i = 0;
        while (i < region->rank && region->spans[i].to > axis->stride)
            i++;
        if (i == region->rank || axis->stride % region->spans[i].to)
            return false;
        const wn_cpu_span *span = &region->spans[i];
        reach[i] += (axis->size - 1) * (axis->stride / span->to);
        if (reach[i] >= span->size || span->from < 0)
            return false;
        axis->stride = axis->stride / span->to * span->from;
    }
    *view = result;
    return true;
}

bool wn_view_step_back(wn_graph *graph, wn_view *view) {
    WN_SCRATCH(scratch);
    const wn_node *node = view->source->producer;
    if (!node || !wn_cpu_moves(node))
        return false;
    wn_value *source = node->inputs[0];
    wn_cpu_regions regions = {0};
    size_t output = 0;
    while (node->outputs[output] != view->source)
        output++;
    if (!wn_graph_note(graph, wn_cpu_movement(&scratch, node, output, &regions)) ||
        regions.count != 1 || regions.items->source != source ||
        source->type != view->source->type || source->quant.count ||
        wn_region_size(regions.items) != (int64_t)wn_shape_count(&view->source->shape) ||
        !read_through(regions.items, view))
        return false;
    view->source = source;
    return true;
}

void wn_view_store(wn_graph *graph, wn_node *node, const char *name, const wn_view *view) {
    int64_t fields[1 + 2 * WN_COUNT(view->axes)] = {view->offset};
    size_t count = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        fields[count++] = view->axes[axis].size;
        fields[count++] = view->axes[axis].stride;
    }
    wn_node_set(graph, node, WN_INT_ARRAY(name, fields, count));
}

wn_view wn_view_load(const wn_node *node, const char *name) {
    const wn_attr *attr = wn_node_attr(node, name, WN_ATTR_INTS);
    if (!attr)
        return (wn_view){0};
    wn_view view = {.offset = attr->ints[0], .rank = (int)attr->count / 2};
    for (int axis = 0; axis < view.rank; axis++)
        view.axes[axis] = (wn_view_axis){attr->ints[1 + 2 * axis], attr->ints[2 + 2 * axis]};
    return view;
}
