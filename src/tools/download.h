/* Running a standard download client (pip, hf or curl), so that its settings and proxies apply. */
#ifndef WN_TOOLS_DOWNLOAD_H
#define WN_TOOLS_DOWNLOAD_H

#include "tasks/models.h"

/* The file lies in a scratch folder that goes with `arena`. It has not been checked. */
wn_status wn_download_run(wn_arena *arena, const wn_download *download,
                          const wavenn_reporter *reporter, const char **out_file);

#endif
