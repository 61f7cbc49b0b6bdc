/* Gives the quantised values of a graph another storage, of a range that is no smaller.
 *
 * Exporters drop a Relu or a Clip, after any operator, where the scale's range does its work, and
 * training may have relied on a range too. Nothing tells those from the others. So each end of a
 * range becomes a clamp, unless the value cannot pass it. Ports stay as they are. */
#ifndef WN_COMPILER_PASSES_RESTORAGE_H
#define WN_COMPILER_PASSES_RESTORAGE_H

#include "compiler/passes/scales.h"

/* The storage for a quantised value. One with no type leaves it as it is. */
typedef wn_storage wn_storage_choice(wn_graph *graph, const wn_value *value, const void *context);

wn_status wn_store_anew(wn_graph *graph, wn_storage_choice *choose, const void *context);

#endif
