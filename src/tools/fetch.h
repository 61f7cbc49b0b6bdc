/* Getting the SDK and the models from their makers, pinned by hash. */
#ifndef WN_TOOLS_FETCH_H
#define WN_TOOLS_FETCH_H

#include <stdbool.h>

#include "tasks/models.h"

typedef struct {
    const char *from; /* a file, or a folder that holds it, to take in place of a download */
    bool again;       /* replace what is already there */
    const wavenn_reporter *reporter;
} wn_fetch_options;

typedef struct {
    const char *path;
    const char *source; /* "download", "file", "cache" or "user-folder" */
} wn_fetched;

wn_status wn_fetch(wn_arena *arena, const wn_download *download, wn_fetch_options options,
                   wn_fetched *out_fetched);

#endif
