/* wavenn import: a model into a package, with no SDK. */
#include "model.h"
#include "qualification.h"
#include "summary.h"

static wn_status run(cli_call *call) {
    cli_import_flags import = {0};
    cli_gates gates = {0};
    WN_TRY(
        cli_parse(call, (cli_flag[]){cli_import_group(&import), cli_task_gate_flags(&gates), {0}}));
    WN_TRY(cli_gates_check(&gates, false));
    import.options.quantise.limits = cli_task_limits(&gates);
    if (!import.output)
        return wn_fail(WAVENN_USAGE, "import needs -o PKG");
    WN_TRY(cli_dump_begin(&import));
    WN_TRY(cli_import_resolve(call, &import));
    WN_TRY(cli_check_outputs(call));
    WN_TRY(wn_import(call->operands.items[0], import.output, &import.options, call->force));
    cli_dump_end(call, &import);
    WN_TRY(cli_show_package(call, "Imported", import.output));
    cli_print(call, "Next: wavenn compile %s\n", import.output);
    return WN_OK;
}

const cli_command cli_import = {
    "import", "MODEL -o PKG", "Make a package from a model; needs no SDK", 1, 1,
    run,      WN_READS_MODEL};
