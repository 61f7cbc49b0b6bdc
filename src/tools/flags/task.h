/* The TASK flags, which follow from the tasks' rows of options. */
#ifndef WN_TOOLS_FLAGS_TASK_H
#define WN_TOOLS_FLAGS_TASK_H

#include "package/package.h"
#include "tasks/task.h"
#include "tools/flags/flag.h"

enum {
    WN_MOST_TASK_FLAGS = 0
#define WN_TASK(name) +WN_MOST_TASK_OPTIONS // NOLINT(bugprone-macro-parentheses)
#include "tasks/tasks.def"
#undef WN_TASK
};

/* One flag, which several tasks may have. */
typedef struct {
    const wn_task_option *option;
    const char *word;
    bool is_set; /* for a switch */
} wn_task_flag;

typedef struct {
    const wn_task_kind *implied; /* the command's own kind, or NULL; the caller's to set */
    const char *kind, *stream_axis;
    wn_task_flag options[WN_MOST_TASK_FLAGS];
    size_t option_count;
    wn_flag flags[WN_MOST_TASK_FLAGS + 3];
} wn_task_flags;

wn_flag wn_task_group(wn_task_flags *task);

/* Whether any of them was given, and whether any but --task. */
bool wn_task_flags_given(const wn_task_flags *task);
bool wn_task_flags_have_options(const wn_task_flags *task);

/* The task that the flags describe. A `package`, which may be NULL, has stored its
 * task and refuses them. */
wn_status wn_task_flags_resolve(wn_arena *arena, const wn_task_flags *task,
                                const wn_package *package, wn_task *out_task);

#endif
