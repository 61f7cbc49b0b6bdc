/* DeepFilterNet as its makers ship it: an encoder and two decoders, in three ONNX files. */
#ifndef WN_IMPORT_DFN_DFN_H
#define WN_IMPORT_DFN_DFN_H

#include "base/hash.h"
#include "graph/graph.h"
#include "media/archive.h"

/* Whether an archive's files have the encoder among them. */
bool wn_dfn_is_among(wn_members files);

/* Whether a folder has one of the three, or is the one that the archive unpacks into. */
bool wn_dfn_is_in(const char *folder);

/* Joins the three into one graph over a whole sequence, from "feat_erb" and "feat_spec" to "m" and
 * "coefs". */
wn_status wn_dfn_decode(wn_arena *owner, wn_members files, wn_graph **out_graph);

/* The files that it needs, from the makers' archive or a folder that this was unpacked into. */
wn_status wn_dfn_files(wn_arena *arena, const char *path, wn_members *out_files);

/* Decodes those. The digest is the archive's, or covers the folder's files. */
wn_status wn_dfn_read(wn_arena *owner, const char *path, wn_graph **out_graph,
                      wn_digest *out_digest);

#endif
