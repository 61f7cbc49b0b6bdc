/* All the flags of `wavenn compile`, which are those of wavenn_compile too. */
#ifndef WN_TOOLS_FLAGS_COMPILE_H
#define WN_TOOLS_FLAGS_COMPILE_H

#include "compiler/compile.h"
#include "tools/flags/execution.h"
#include "tools/flags/gates.h"
#include "tools/flags/import.h"

typedef struct {
    wn_import_flags import;
    wn_gate_flags gates;
    wn_execution_flags execution;
    wn_words qualify;
    wn_compile_options options; /* complete after wn_compile_flags_resolve, but for `force` */
    wn_flag flags[8];
} wn_compile_flags;

wn_flag wn_compile_group(wn_compile_flags *compile);

/* `model_path` is NULL if `package_path` is compiled in place. */
wn_status wn_compile_flags_resolve(wn_arena *arena, wn_compile_flags *compile,
                                   const char *model_path, const char *package_path,
                                   const wavenn_reporter *reporter);

#endif
