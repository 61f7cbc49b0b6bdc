/* What a model needs and wavenn lacks.
 *
 * An importer refuses none of that. It puts a stand-in in the node's place and reads on, and keeps
 * the file's names for its tensors. wn_model_read then cuts the graph where the user asks
 * (import/cut.h), and refuses the stand-ins that the outputs still need, all at once. */
#ifndef WN_IMPORT_LACKING_H
#define WN_IMPORT_LACKING_H

#include "graph/build.h"

/* Takes `refusal`, which does not name the node yet. If it is WAVENN_UNSUPPORTED, this appends a
 * stand-in with those inputs and with new values as its outputs, and succeeds. Give that node the
 * origin by which messages are to call it. Any other status passes through, and the node is NULL.
 */
wn_status wn_stand_in(wn_graph *graph, wn_status refusal, wn_operands inputs, size_t output_count,
                      wn_node **out_node);

/* The same for a port, which `refusal` names. The result becomes an output, so that only a cut
 * drops it. `read` is what an output would have given, or NULL. */
wn_status wn_port_stand_in(wn_graph *graph, wn_status refusal, wn_value *read,
                           wn_value **out_stand_in);

/* WAVENN_UNSUPPORTED if a tidy graph has stand-ins. It lists them, and if they all lie after the
 * last layer, it hints at the cut that leaves them out. */
wn_status wn_refuse_lacking(const wn_graph *graph);

#endif
