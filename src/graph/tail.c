#include "graph/tail.h"

#include "graph/deciding.h"

const wn_graph *wn_graph_end(const wn_graph *graph) {
    return graph->tail ? graph->tail->selection : graph;
}

static bool selects(const wn_node *node) {
    return wn_op_info(node->op)->family == WN_FAMILY_SELECTION;
}

wn_status wn_mark_selected(wn_arena *arena, const wn_graph *source, bool **out_flags) {
    WN_SCRATCH(scratch);
    bool *varies;
    WN_TRY(wn_mark_varying(&scratch, source, &varies));
    WN_NEW(arena, *out_flags, source->value_count);
    WN_EACH_NODE (node, source)
        if (wn_any_input(node, *out_flags) ||
            (wn_any_input(node, varies) && wn_any_within(node, selects)))
            wn_flag_outputs(node, *out_flags, true);
    return WN_OK;
}

wn_status wn_refuse_tail(const wn_graph *graph, const char *subject) {
    if (!graph->tail)
        return WN_OK;
    return wn_fail(WAVENN_UNSUPPORTED,
                   "%s cannot end in NonMaxSuppression, NonZero or Compress; --cut ends it sooner",
                   subject);
}
