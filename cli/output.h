/* The start and the end of an invocation. */
#ifndef WN_CLI_OUTPUT_H
#define WN_CLI_OUTPUT_H

#include "cli.h"

/* Sets up the call's result object and its reporter. */
wn_status cli_start(cli_call *call);

/* Prints the result and the error, frees the call and the status, and returns the exit code. */
int cli_finish(cli_call *call, wn_status status);

#endif
