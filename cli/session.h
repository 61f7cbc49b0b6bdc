/* What the commands that run a model share: a session's evidence. */
#ifndef WN_CLI_SESSION_H
#define WN_CLI_SESSION_H

#include "cli.h"
#include "session/session.h"

/* A command's last step: finishes the session, which may be NULL, and records its evidence with
 * cli_execution_record. --json shows it as "evidence". */
wn_status cli_session_record(cli_call *call, const wn_execution_flags *execution,
                             wavenn_session *session, wn_status outcome);

#endif
