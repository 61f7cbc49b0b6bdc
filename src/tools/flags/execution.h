/* The flags of every command that compiles or executes, and its evidence file. */
#ifndef WN_TOOLS_FLAGS_EXECUTION_H
#define WN_TOOLS_FLAGS_EXECUTION_H

#include <wavenn/session.h>

#include "base/json.h"
#include "tools/flags/flag.h"

typedef struct {
    const char *mode, *evidence;
    int64_t threads;
    wavenn_session_options options; /* complete after wn_execution_flags_resolve */
    wn_flag flags[8];
} wn_execution_flags;

wn_flag wn_execution_group(wn_execution_flags *execution);

wn_status wn_execution_flags_resolve(wn_execution_flags *execution,
                                     const wavenn_reporter *reporter);

/* Completes `evidence`, which may be NULL, with the outcome of `command`, and writes it if
 * --evidence was given. */
wn_status wn_execution_record(const wn_execution_flags *execution, const char *command, bool force,
                              json_t *evidence, const wavenn_error *outcome);

/* A new reference: the message, the exit code and the taxonomy's labels. */
json_t *wn_error_json(const wavenn_error *error);

#endif
