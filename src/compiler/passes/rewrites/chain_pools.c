/* A max pool of a wide window becomes several whose windows have three taps a side at most, and
 * that share its padding. The newer driver does that itself; the older one wants a shader. */
#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { WIDEST = 3 };

/* False unless it is the same with strides of one. */
static bool unstrided(const wn_node *pool, wn_window *window) {
    if (!wn_window_of(pool, window))
        return false;
    for (int axis = 0; axis < 2; axis++) {
        int64_t count = wn_extent(pool->outputs[0], axis), kernel = window->kernel[axis];
        int64_t after =
            count - 1 + kernel - window->before[axis] - wn_extent(pool->inputs[0], axis);
        if ((count > 1 && window->stride[axis] > 1) || window->rate[axis] > 1 || after < 0 ||
            WN_MAX(window->before[axis], after) >= kernel)
            return false;
        window->stride[axis] = 1;
        window->after[axis] = after;
    }
    return true;
}

/* The NPU has oblong windows only where the shorter side spans its axis. */
static bool fits(const wn_node *node, int option) {
    (void)option;
    wn_window window;
    if (node->op != WN_OP_MaxPool || !wn_selects(node) || node->inputs[0]->quant.count != 1 ||
        !unstrided(node, &window))
        return false;
    int shorter = window.kernel[1] < window.kernel[0];
    return window.kernel[!shorter] > WIDEST &&
           (window.kernel[0] == window.kernel[1] || wn_extent(node->outputs[0], shorter) == 1);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    wn_value *x = node->inputs[0];
    wn_window rest, next = wn_unit_window();
    unstrided(node, &rest);
    while (rest.kernel[0] * rest.kernel[1] > 1) {
        for (int axis = 0; axis < 2; axis++) {
            int64_t reach = WN_MIN(rest.kernel[axis], WIDEST) - 1;
            next.kernel[axis] = reach + 1;
            rest.kernel[axis] -= reach;
            rest.before[axis] -= next.before[axis] = WN_MIN(rest.before[axis], reach);
            rest.after[axis] -= next.after[axis] = WN_MIN(rest.after[axis], reach);
        }
        x = wn_stored_like(wn_emit_window(graph, WN_OP_MaxPool, WN_IN(x), &next, NULL),
                           node->inputs[0]);
    }
    wn_graph_replace(graph, node->outputs[0], wn_stored_like(x, node->outputs[0]));
}

const wn_rewrite wn_rewrite_chain_pools = {"chain_pools", fits, apply};
