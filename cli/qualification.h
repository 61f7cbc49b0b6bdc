/* What `qualify` and `compile --qualify` share: the run, and its report. */
#ifndef WN_CLI_QUALIFICATION_H
#define WN_CLI_QUALIFICATION_H

#include "cli.h"
#include "tools/flags/gates.h"

/* A command's last step: qualifies, prints the receipt, and records the evidence. */
wn_status cli_qualification_run(cli_call *call, const wn_execution_flags *execution,
                                const wn_gate_flags *gates, const char *package, wn_words inputs);

#endif
