/* The TASK flags, which follow from the tasks' rows of options. */
#ifndef WN_CLI_TASK_H
#define WN_CLI_TASK_H

#include "cli.h"
#include "package/package.h"
#include "tasks/task.h"

enum {
    CLI_MOST_TASK_OPTIONS = 0
#define WN_TASK(name) +WN_MOST_TASK_OPTIONS // NOLINT(bugprone-macro-parentheses)
#include "tasks/tasks.def"
#undef WN_TASK
};

/* One flag, which several tasks may have. */
typedef struct {
    const wn_task_option *option;
    const char *word;
    bool is_set; /* for a switch */
} cli_task_option;

typedef struct {
    const wn_task_kind *implied; /* the command's own kind, or NULL; the caller's to set */
    const char *kind, *stream_axis;
    cli_task_option options[CLI_MOST_TASK_OPTIONS];
    size_t option_count;
    cli_flag flags[CLI_MOST_TASK_OPTIONS + 3];
} cli_task;

/* Returns the entry to put in the command's own table. */
cli_flag cli_task_flags(cli_task *task);

bool cli_task_given(const cli_task *task);

/* After cli_parse: the task that the flags describe. A `package`, which may be NULL, has stored its
 * task and refuses them. */
wn_status cli_task_resolve(cli_call *call, const cli_task *task, const wn_package *package,
                           wn_task *out_task);

#endif
