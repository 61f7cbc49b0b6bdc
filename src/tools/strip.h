/* A copy of a package with only what sessions read. Its seals and receipts are the same. */
#ifndef WN_TOOLS_STRIP_H
#define WN_TOOLS_STRIP_H

#include "base/file.h"

typedef struct {
    wn_paths runtimes; /* the ids of its builds, which are the qualified ones */
    size_t bytes;
} wn_stripped;

/* The copy appears whole or not at all. `reporter` hears of each build that is left out. */
wn_status wn_strip(wn_arena *arena, const char *path, const char *output, bool force,
                   const wavenn_reporter *reporter, wn_stripped *out_result);

#endif
