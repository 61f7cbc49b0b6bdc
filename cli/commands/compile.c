/* wavenn compile: a package's NBGs for one runtime, from a model or from the package. */
#include "tools/flags/compile.h"

#include "base/file.h"
#include "package/package.h"
#include "package/seal.h"
#include "progress.h"
#include "qualification.h"
#include "summary.h"

static wn_status resolve(cli_call *call, wn_compile_flags *flags, const char **out_package) {
    const char *operand = call->operands.items[0], *output = flags->import.output;
    bool is_package =
        wn_path_is_folder(operand) && (!output || wn_folder_has(operand, WN_MANIFEST));
    *out_package = is_package ? operand : output;
    if (!*out_package && !wn_path_exists(operand))
        return wn_fail(WAVENN_INVALID, "there is no package or model %s", operand);
    if (!*out_package)
        return wn_fail(WAVENN_USAGE, "to compile a model, name its package with -o PKG");
    flags->options.force = call->force;
    return wn_compile_flags_resolve(&call->arena, flags, is_package ? NULL : operand, *out_package,
                                    &call->reporter);
}

static wn_status run(cli_call *call) {
    wn_compile_flags flags = {0};
    const char *package;
    json_t *evidence;
    cli_progress_log();
    WN_TRY(cli_parse(call, (wn_flag[]){wn_compile_group(&flags), {0}}));
    WN_TRY(resolve(call, &flags, &package));
    WN_TRY(cli_execution_check(call, &flags.execution));
    WN_TRY(wn_session_evidence(NULL, &call->arena, &evidence));
    wn_status status = wn_compile(package, &flags.options, evidence);
    if (!status) {
        wn_import_dump_end(&flags.import, &call->reporter);
        status = cli_show_package(call, "Compiled", package,
                                  wn_field(json_object_get(evidence, "runtime"), "id"));
    }
    if (!status && flags.qualify.count)
        return cli_qualification_run(call, &flags.execution, &flags.gates, package, flags.qualify);
    const char *device = flags.execution.options.device;
    if (!status && !json_is_true(json_object_get(call->result, "qualified")))
        cli_print(call, "Next: wavenn qualify %s%s%s --inputs FILE...\n", package,
                  device ? " --device " : "", device ? device : "");
    return cli_execution_record(call, &flags.execution, evidence, status);
}

const cli_command cli_compile = {
    "compile", "PKG | MODEL -o PKG", "Compile a package or a model for the NPU", 1, 1,
    run,       WN_READS_MODEL};
