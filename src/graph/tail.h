/* The end of a model whose outputs have shapes that follow from its data, as a detector's do after
 * NonMaxSuppression.
 *
 * Specialising such a model gives its *body*, which ends with the last layers and has fixed shapes.
 * Passes, engines and gates see that alone. The rest hangs on the body as its `tail`, which
 * session/tail.h runs on the host, in floats. Values go from part to part by name. */
#ifndef WN_GRAPH_TAIL_H
#define WN_GRAPH_TAIL_H

#include "graph/graph.h"

typedef struct wn_tail {
    /* What still has fixed shapes, such as the arithmetic of boxes. It is specialised, reads the
     * body's outputs, and may have no nodes. */
    wn_graph *decoding;

    /* The selections (graph/ops.h) and all that follows from them. It reads the outputs of both
     * other parts, and gives the model's. Only its inputs and constants have true shapes; its
     * outputs have those that the model declares. Both branches of an If are written out, and
     * Either(condition, a, b) is the one that counts: the other is not computed. */
    wn_graph *selection;
} wn_tail;

/* The graph whose outputs are the model's own: `graph`, or the end of its tail. */
const wn_graph *wn_graph_end(const wn_graph *graph);

/* Flags, by id, the values of an imported graph that follow from a selection among its inputs'
 * elements. A selection among constants is folded, and flags nothing. */
wn_status wn_mark_selected(wn_arena *arena, const wn_graph *source, bool **out_flags);

/* For what knows outputs by their shapes: "`subject` cannot end in ..." if it has a tail. */
wn_status wn_refuse_tail(const wn_graph *graph, const char *subject);

#endif
