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

/* Far faster than wn_file_write, which waits for the disk. */
wn_status fuzz_write(const char *path, wn_bytes bytes);

enum { FUZZ_MOST_ELEMENTS = 1 << 14 };

/* Whether a specialised graph has no larger value than that, and is quick to run. */
bool fuzz_is_small(const wn_graph *graph);

/* Inputs of zeros and ones. An open dimension gets a small size, and a large input no elements. */
wn_status fuzz_inputs(wn_arena *arena, const wn_graph *model, wn_tensors *out_inputs);

/* Runs a small graph on those, with the oracle and with the CPU engine. */
wn_status fuzz_run(wn_arena *arena, const wn_graph *graph);

/* Takes a model as far as it goes without a device: specialised, run by the oracle and the CPU
 * engine if it is small, and lowered for the Wave. */
wn_status fuzz_exercise(wn_arena *arena, const wn_graph *model);

#endif
