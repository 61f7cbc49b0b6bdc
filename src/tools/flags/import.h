/* The flags that say how a model is imported. */
#ifndef WN_TOOLS_FLAGS_IMPORT_H
#define WN_TOOLS_FLAGS_IMPORT_H

#include "compiler/import.h"
#include "tools/flags/task.h"

typedef struct {
    wn_words shapes, fixed;
    wn_tensors tensors; /* more of either, from a caller of the library */
    wn_flag flags[3];
} wn_shape_flags;

wn_flag wn_shape_group(wn_shape_flags *shapes);

wn_status wn_shape_flags_resolve(wn_arena *arena, const wn_shape_flags *shapes,
                                 wn_tensors *out_shapes);

typedef struct {
    const char *output;
    wn_shape_flags shapes;
    wn_task_flags task;
    wn_words calibration, cut;
    wn_dump dump;
    wn_import_options options; /* complete after wn_import_flags_resolve */
    wn_flag flags[12];
} wn_import_flags;

wn_flag wn_import_group(wn_import_flags *import);
wn_status wn_import_flags_resolve(wn_arena *arena, wn_import_flags *import,
                                  const wavenn_reporter *reporter);

/* Before any work, and after it: refuses an unknown pass, and says so if it has not run. */
wn_status wn_import_dump_begin(wn_import_flags *import);
void wn_import_dump_end(const wn_import_flags *import, const wavenn_reporter *reporter);

/* Whether any of them is given, the output and the dump aside. */
bool wn_import_flags_given(const wn_import_flags *import);

#endif
