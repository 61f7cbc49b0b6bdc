#include "session.h"

wn_status cli_session_record(cli_call *call, const wn_execution_flags *execution,
                             wavenn_session *session, wn_status outcome) {
    outcome = wn_session_finish(session, outcome);
    json_t *evidence = NULL;
    wn_status status = wn_session_evidence(session, &call->arena, &evidence);
    return cli_evidence_record(call, execution, evidence, wn_first_failure(outcome, status));
}
