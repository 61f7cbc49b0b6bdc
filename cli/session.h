/* What the commands that take a model share: the TASK flags, and a session's evidence. */
#ifndef WN_CLI_SESSION_H
#define WN_CLI_SESSION_H

#include "cli.h"
#include "session/session.h"
#include "tasks/task.h"

typedef struct {
    const char *kind, *mean, *scale, *class_names, *stream_axis;
    int64_t resize, crop;
    bool bgr;
    cli_flag flags[9];
} cli_task;

/* Returns the entry to put in the command's own table. */
cli_flag cli_task_flags(cli_task *task);

bool cli_task_given(const cli_task *task);

/* After cli_parse: the task that the flags describe. `implied` is the command's own kind, or
 * WN_TASK_NONE. A package, whose `manifest` is given, has stored its task and refuses the flags. */
wn_status cli_task_resolve(cli_call *call, const cli_task *task, wn_task_kind implied,
                           const wn_package *package, wn_task *out_task);

/* A command's last step: finishes the session, which may be NULL, and records its evidence with
 * cli_execution_record. --json shows it as "evidence". */
wn_status cli_session_record(cli_call *call, const cli_execution *execution,
                             wavenn_session *session, wn_status outcome);

#endif
