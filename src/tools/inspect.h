/* What a package, a model or an NBG holds, as JSON (docs/commands.md). It opens no device. */
#ifndef WN_TOOLS_INSPECT_H
#define WN_TOOLS_INSPECT_H

#include "base/json.h"

/* A bare model is placed for `target`, which may be NULL, if `shapes` leave none of its inputs
 * open. The result is owned by `arena`, and its "kind" is "package", "model" or "nbg". */
wn_status wn_inspect(wn_arena *arena, const char *path, const char *target, wn_tensors shapes,
                     json_t **out_summary);

/* The same of a package, with that runtime's build, unless that is NULL. */
wn_status wn_inspect_build(wn_arena *arena, const char *path, const char *runtime_id,
                           json_t **out_summary);

/* One self-contained page that shows the summary of a package or a model. */
wn_status wn_inspect_page(wn_arena *arena, const json_t *summary, const char *title,
                          const char **out_html);

#endif
