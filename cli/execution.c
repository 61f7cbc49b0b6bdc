/* The first and the last step of a command that compiles or executes. */
#include "cli.h"
#include "session.h"

wn_status cli_execution_check(cli_call *call, wn_execution_flags *execution) {
    WN_TRY(wn_execution_flags_resolve(execution, &call->reporter));
    wn_status refusal = cli_check_outputs(call);
    for (size_t i = 0; refusal && i < call->uses.count; i++)
        if (call->uses.items[i].path == execution->evidence && call->uses.items[i].is_admitted)
            return cli_session_record(call, execution, NULL, refusal);
    return refusal;
}

wn_status cli_execution_record(cli_call *call, const wn_execution_flags *execution,
                               json_t *evidence, wn_status outcome) {
    return wn_first_failure(outcome, wn_execution_record(execution, call->command->name,
                                                         call->force, evidence, outcome));
}

wn_status cli_evidence_record(cli_call *call, const wn_execution_flags *execution, json_t *evidence,
                              wn_status outcome) {
    if (evidence)
        outcome =
            wn_first_failure(outcome, wn_json_set(call->result, "evidence", json_incref(evidence)));
    return cli_execution_record(call, execution, evidence, outcome);
}
