/* NeMo checkpoints into the IR, with neither Python nor PyTorch. */
#ifndef WN_IMPORT_NEMO_NEMO_H
#define WN_IMPORT_NEMO_NEMO_H

#include "graph/graph.h"
#include "media/archive.h"

/* Whether an archive's files have a checkpoint's configuration or weights among them. */
bool wn_nemo_is_among(wn_members members);

/* Builds a convolutional encoder and its classifier, from "features" [1,bands,T] to "logits":
 * [1,frames,classes] for a frame-level model, and [1,classes] for a segment-level one. A tensor of
 * the checkpoint that nothing accounts for is an error. */
wn_status wn_nemo_decode(wn_arena *owner, wn_members members, wn_graph **out_graph);

#endif
