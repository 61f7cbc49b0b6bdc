/* wavenn mask verify: whether a mask package follows from its training result. */
#include "cli.h"
#include "tools/mask/package.h"

static wn_status run(cli_call *call) {
    WN_TRY(cli_parse(call, NULL));
    const char *folder = call->operands.items[0];
    wn_mask_training training;
    WN_TRY(wn_mask_package_verify(folder, &training));
    wn_mask mask = wn_mask_chosen(&training);
    wn_digest contract = wn_mask_contract(&mask);
    const char *candidate = wn_mask_candidate_name(wn_mask_choose(training.validation));
    cli_print(call, "%s: all nine files are canonical (%s, contract %s)\n", folder, candidate,
              contract.hex);
    cli_print(call, "It is not compiler-qualified: this check is no evidence about an NPU.\n");
    WN_NEED(json_object_update_new(call->result,
                                   json_pack("{ss ss sb}", "selected", candidate, "contract_sha256",
                                             contract.hex, "compiler_qualified", false)) == 0);
    return WN_OK;
}

const cli_command cli_mask_verify = {
    "mask verify", "FOLDER", "Recompute a mask package, and compare", 1, 1, run};
