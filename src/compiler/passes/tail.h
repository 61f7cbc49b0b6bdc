/* Parting a model's tail (graph/tail.h) from its body, before and after specialising the rest. */
#ifndef WN_COMPILER_PASSES_TAIL_H
#define WN_COMPILER_PASSES_TAIL_H

#include "graph/tail.h"

/* Takes the selection off an imported graph. The front is a graph that gives what the selection
 * reads. With nothing to take off, it is `source` and the selection is NULL. */
wn_status wn_tail_detach(wn_arena *owner, const wn_graph *source, const wn_graph **out_front,
                         wn_graph **out_selection);

/* Makes a body of the specialised front: what follows its last layers joins the tail. */
wn_status wn_tail_attach(wn_graph *front, wn_graph *selection);

#endif
