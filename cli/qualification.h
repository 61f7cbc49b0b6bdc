/* What `qualify` and `compile --qualify` share: the gates' flags, and the report. */
#ifndef WN_CLI_QUALIFICATION_H
#define WN_CLI_QUALIFICATION_H

#include "cli.h"
#include "compiler/quantise/task_gate.h"

typedef struct {
    double min_snr, min_agreement, min_task_snr; /* NaN unless given */
    bool layers;
    cli_flag flags[5];
} cli_gates;

/* Returns the entry to put in the command's own table. */
cli_flag cli_gates_flags(cli_gates *gates);

/* The same for the task's gate alone, which `import` has too. */
cli_flag cli_task_gate_flags(cli_gates *gates);
wn_task_limits cli_task_limits(const cli_gates *gates);

/* Whether any is given that only qualification would heed. */
bool cli_gates_need_qualifying(const cli_gates *gates, bool imports);

/* A limit of 0 turns the task's gate off, which only a command that writes no receipt allows. */
wn_status cli_gates_check(const cli_gates *gates, bool qualifies);

/* A command's last step: qualifies, prints the receipt, and records the evidence. */
wn_status cli_qualification_run(cli_call *call, const cli_execution *execution,
                                const cli_gates *gates, const char *package, cli_list inputs);

#endif
