/* Forms of MaxPool. */
#include "compiler/passes/forms/run.h"

enum { FARTHEST_POOL = 64 };

/* Pools each part of a Concat, where the driver can fuse it with that part's convolution; or pools
 * before a rising activation, which then has fewer elements. A Relu costs nothing as it is. */
static bool fits_pool_early(const wn_node *node, int option) {
    (void)option;
    const wn_value *x = node->inputs[0];
    const wn_node *before = x->producer;
    if (!wn_is_max_pool(node) || !before || x->uses != 1 ||
        before->input_count > WN_MOST_RUN_INPUTS || !wn_same_storage(x, node->outputs[0]))
        return false;
    if (before->op == WN_OP_Concat)
        return wn_node_int(before, "axis", 0) == 1;
    return wn_node_has(before, WN_TRAIT_POINTWISE | WN_TRAIT_RISES) && before->op != WN_OP_Relu;
}

static void pool_early(wn_graph *graph, wn_node *pool, int option) {
    (void)option;
    const wn_node *before = pool->inputs[0]->producer;
    wn_value *inputs[WN_MOST_RUN_INPUTS] = {0};
    for (size_t i = 0; i < before->input_count; i++) {
        wn_value *part = inputs[i] = before->inputs[i];
        if (i && before->op != WN_OP_Concat)
            continue;
        /* Right after its own layer, while that is still in the SRAM. */
        wn_graph_edit_at(graph, part->producer ? part->producer->next : pool);
        inputs[i] = wn_stored_like(wn_emit_twin(graph, pool, &part, NULL), part);
    }
    wn_graph_edit_at(graph, pool);
    wn_graph_replace(graph, pool->outputs[0], wn_emit_twin(graph, before, inputs, NULL));
}

const wn_rewrite wn_rewrite_pool_early = {"pool_early", fits_pool_early, pool_early,
                                          .options = {1}};

/* A wide pool of a value that a narrower one has pooled already, as in a spatial pyramid, is a
 * small pool of that result. The radius is -1 unless a pool is square, centred and unstrided. */
static int64_t radius_of(const wn_node *node) {
    wn_window window;
    if (!wn_is_max_pool(node) || !wn_window_of(node, &window))
        return -1;
    int64_t radius = window.before[1];
    for (int axis = 0; axis < 2; axis++)
        if (window.kernel[axis] != 2 * radius + 1 || window.stride[axis] != 1 ||
            window.rate[axis] != 1 || window.before[axis] != radius || window.after[axis] != radius)
            return -1;
    return radius;
}

/* How far the result of `node` reaches into `source`, through pools alone; -1 if it does not, or
 * past `most`. */
static int64_t reach_into(const wn_node *node, const wn_value *source, int64_t most) {
    int64_t reach = 0;
    for (; node && reach < most && radius_of(node) > 0 && wn_same_storage(node->outputs[0], source);
         node = node->inputs[0]->producer) {
        reach += radius_of(node);
        if (node->inputs[0] == source)
            return reach;
    }
    return -1;
}

static const wn_node *widest_narrower(const wn_node *pool, int64_t *out_reach) {
    const wn_node *best = NULL;
    int64_t radius = radius_of(pool);
    *out_reach = 0;
    const wn_node *node = radius > 1 && pool->inputs[0]->uses > 1 ? pool->previous : NULL;
    for (int i = 0; node && i < FARTHEST_POOL; i++, node = node->previous) {
        int64_t reach = reach_into(node, pool->inputs[0], radius);
        /* Of equals the first, as a pool's replacement comes before it. */
        if (reach > 0 && reach >= *out_reach && reach < radius) {
            *out_reach = reach;
            best = node;
        }
    }
    return best;
}

static bool fits_pool_again(const wn_node *node, int option) {
    (void)option;
    int64_t reach = 0;
    /* The driver wants a shader for such a chain if it begins at a port. */
    return widest_narrower(node, &reach) && node->inputs[0]->producer &&
           wn_does_arithmetic(node->inputs[0]->producer);
}

static void pool_again(wn_graph *graph, wn_node *pool, int option) {
    (void)option;
    int64_t reach = 0;
    const wn_node *narrower = widest_narrower(pool, &reach);
    int64_t radius = radius_of(pool) - reach, side = 2 * radius + 1;
    wn_window window = {{side, side}, {1, 1}, {1, 1}, {radius, radius}, {radius, radius}};
    if (narrower)
        wn_graph_replace(graph, pool->outputs[0],
                         wn_emit_twin(graph, pool, narrower->outputs, &window));
}

const wn_rewrite wn_rewrite_pool_again = {"pool_again", fits_pool_again, pool_again,
                                          .options = {1}};
