/* What the libFuzzer targets share. Each file in targets/ is one program. */
#ifndef WN_FUZZ_FUZZ_H
#define WN_FUZZ_FUZZ_H

#include "graph/graph.h"
#include "media/archive.h"

/* Defined by the target. Any refusal is a good outcome, but for WAVENN_INTERNAL. */
wn_status fuzz(wn_arena *arena, wn_bytes input);

/* Checksums would stop nearly every mutation of an archive or a package, so those are given as
 * bundles, and the target makes the container. Each file of a bundle is "\n=file=", its name, a
 * newline and its bytes. */
wn_status fuzz_unbundle(wn_arena *arena, wn_bytes bundle, wn_members *out_files);

/* Takes a model as far as it goes without a device: specialised, run by the oracle and the CPU
 * engine if it is small, and lowered for the Wave. */
wn_status fuzz_exercise(wn_arena *arena, const wn_graph *model);

#endif
