/* wavenn qualify: prove a compiled package right on one device. */
#include "progress.h"
#include "qualification.h"

static wn_status run(cli_call *call) {
    wn_execution_flags execution = {0};
    wn_gate_flags gates = {0};
    wn_words inputs = {0};
    const wn_flag flags[] = {{"inputs", WN_FLAG_MANY, &inputs, "FILE",
                              ".npz files, audio or images, or folders (default: seeded)",
                              .use = WN_READS_INPUTS},
                             wn_gate_group(&gates),
                             wn_execution_group(&execution),
                             {0}};
    cli_progress_log();
    WN_TRY(cli_parse(call, flags));
    const char *package = call->operands.items[0];
    WN_TRY(wn_gate_flags_check(&gates, true));
    WN_TRY(cli_execution_check(call, &execution));
    return cli_qualification_run(call, &execution, &gates, package, inputs);
}

const cli_command cli_qualify = {
    "qualify", "PKG",         "Prove a compiled package right against the oracle", 1, 1,
    run,       WN_READS_MODEL};
