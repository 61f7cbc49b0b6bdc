/* wavenn import: a model into a package, with no SDK. */
#include "tools/flags/import.h"

#include "progress.h"
#include "qualification.h"
#include "summary.h"

static wn_status run(cli_call *call) {
    wn_import_flags import = {0};
    wn_gate_flags gates = {0};
    cli_progress_log();
    WN_TRY(cli_parse(call, (wn_flag[]){wn_import_group(&import), wn_task_gate_group(&gates), {0}}));
    WN_TRY(wn_gate_flags_check(&gates, false));
    import.options.quantise.limits = wn_gate_flags_limits(&gates);
    if (!import.output)
        return wn_fail(WAVENN_USAGE, "import needs -o PKG");
    WN_TRY(wn_import_dump_begin(&import));
    WN_TRY(wn_import_flags_resolve(&call->arena, &import, &call->reporter));
    WN_TRY(cli_check_outputs(call));
    WN_TRY(wn_import(call->operands.items[0], import.output, &import.options, call->force));
    wn_import_dump_end(&import, &call->reporter);
    WN_TRY(cli_show_package(call, "Imported", import.output, NULL));
    cli_print(call, "Next: wavenn compile %s\n", import.output);
    return WN_OK;
}

const cli_command cli_import = {
    "import", "MODEL -o PKG", "Make a package from a model; needs no SDK", 1, 1,
    run,      WN_READS_MODEL};
