#include "tools/flags/compile.h"

#include <string.h>

wn_flag wn_compile_group(wn_compile_flags *compile) {
    const wn_flag flags[WN_COUNT(compile->flags)] = {
        wn_import_group(&compile->import),
        {"tune", WN_FLAG_SWITCH, &compile->options.tune, NULL,
         "search the simulator for a cheaper form"},
        {"tune-seconds", WN_FLAG_NUMBER, &compile->options.tune_seconds, "SECONDS",
         "how long that may take"},
        {"no-optimize", WN_FLAG_SWITCH, &compile->options.no_optimise, NULL,
         "the plain lowering, as a baseline"},
        {"qualify", WN_FLAG_MANY, &compile->qualify, "FILE",
         "then qualify the package on these inputs", .use = WN_READS_INPUTS},
        wn_gate_group(&compile->gates),
        wn_execution_group(&compile->execution),
    };
    memcpy(compile->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, compile->flags};
}

/* A mistyped name should not cost a compilation. */
static wn_status check_present(wn_words paths) {
    for (size_t i = 0; i < paths.count; i++)
        if (!wn_path_exists(paths.items[i]))
            return wn_fail(WAVENN_INVALID, "there is no %s to qualify on", paths.items[i]);
    return WN_OK;
}

wn_status wn_compile_flags_resolve(wn_arena *arena, wn_compile_flags *compile,
                                   const char *model_path, const char *package_path,
                                   const wavenn_reporter *reporter) {
    wn_import_flags *import = &compile->import;
    wn_compile_options *options = &compile->options;
    bool qualifies = compile->qualify.count > 0;
    WN_TRY(wn_import_dump_begin(import));
    if (model_path)
        WN_TRY(wn_import_flags_resolve(arena, import, reporter));
    else if (import->output || wn_import_flags_given(import))
        return wn_fail(WAVENN_USAGE,
                       "%s is a package: it is compiled in place, with the options of its import",
                       package_path);
    if (wn_gate_flags_need_qualifying(&compile->gates, model_path != NULL) && !qualifies)
        return wn_fail(WAVENN_USAGE, "the options of qualification go with --qualify");
    WN_TRY(wn_gate_flags_check(&compile->gates, qualifies));
    WN_TRY(check_present(compile->qualify));
    WN_TRY(wn_execution_flags_resolve(&compile->execution, reporter));
    options->model_path = model_path;
    options->import = import->options;
    options->import.quantise.limits = wn_gate_flags_limits(&compile->gates);
    options->execution = compile->execution.options;
    return WN_OK;
}
