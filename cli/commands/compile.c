/* wavenn compile: a package's NBGs for one runtime, from a model or from the package. */
#include "compiler/compile.h"

#include "base/file.h"
#include "model.h"
#include "qualification.h"
#include "summary.h"

static wn_status resolve(cli_call *call, cli_import_flags *import, wn_compile_options *options) {
    const char *operand = call->operands.items[0];

    if (wn_path_is_folder(operand)) {
        if (import->output || cli_import_given(import))
            return wn_fail(
                WAVENN_USAGE,
                "%s is a package: it is compiled in place, with the options of its import",
                operand);
        import->output = operand;
        return WN_OK;
    }
    if (!import->output && !wn_path_exists(operand))
        return wn_fail(WAVENN_INVALID, "there is no package or model %s", operand);
    if (!import->output)
        return wn_fail(WAVENN_USAGE, "to compile a model, name its package with -o PKG");
    WN_TRY(cli_import_resolve(call, import));
    options->model_path = operand;
    return WN_OK;
}

/* A mistyped name should not cost a compilation. */
static wn_status check_present(cli_list paths) {
    for (size_t i = 0; i < paths.count; i++)
        if (!wn_path_exists(paths.items[i]))
            return wn_fail(WAVENN_INVALID, "there is no %s to qualify on", paths.items[i]);
    return WN_OK;
}

static wn_status run(cli_call *call) {
    cli_import_flags import = {0};
    cli_execution execution = {0};
    cli_list inputs = {0};
    wn_compile_options options = {0};
    cli_gates gates = {0};
    const cli_flag flags[] = {
        cli_import_group(&import),
        {"tune", CLI_SWITCH, &options.tune, NULL, "search the simulator for a cheaper form"},
        {"tune-seconds", CLI_NUMBER, &options.tune_seconds, "SECONDS", "how long that may take"},
        {"no-optimize", CLI_SWITCH, &options.no_optimise, NULL,
         "the plain lowering, as a baseline"},
        {"qualify", CLI_MANY, &inputs, "FILE", "then qualify the package on these inputs",
         .use = WN_READS_INPUTS},
        cli_gates_flags(&gates),
        cli_execution_flags(&execution),
        {0}};
    WN_TRY(cli_parse(call, flags));
    WN_TRY(cli_dump_begin(&import));
    WN_TRY(resolve(call, &import, &options));
    if (cli_gates_need_qualifying(&gates, options.model_path != NULL) && !inputs.count)
        return wn_fail(WAVENN_USAGE, "the options of qualification go with --qualify");
    WN_TRY(cli_gates_check(&gates, inputs.count > 0));
    WN_TRY(check_present(inputs));
    WN_TRY(cli_execution_check(call, &execution));
    options.import = import.options;
    options.import.quantise.limits = cli_task_limits(&gates);
    options.execution = execution.options;
    options.force = call->force;

    json_t *evidence;
    WN_TRY(wn_session_evidence(NULL, &call->arena, &evidence));
    wn_status status = wn_compile(import.output, &options, evidence);
    if (!status) {
        cli_dump_end(call, &import);
        status = cli_show_package(call, "Compiled", import.output);
    }
    if (!status && inputs.count)
        return cli_qualification_run(call, &execution, &gates, import.output, inputs);
    if (!status && !json_is_true(json_object_get(call->result, "qualified")))
        cli_print(call, "Next: wavenn qualify %s --inputs FILE...\n", import.output);
    return cli_execution_record(call, &execution, evidence, status);
}

const cli_command cli_compile = {
    "compile", "PKG | MODEL -o PKG", "Compile a package or a model for the NPU", 1, 1,
    run,       WN_READS_MODEL};
