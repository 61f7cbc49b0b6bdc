/* Child processes with deadlines. Nothing here changes the caller's signal state. */
#ifndef WN_DEVICE_PROCESS_H
#define WN_DEVICE_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

typedef struct {
    const char *const *arguments;   /* the first is looked up in PATH; NULL ends them */
    const char *const *environment; /* NULL inherits ours */
    const char *input_path;         /* its stdin; NULL is /dev/null */
    const char *output_path;        /* a new file for its stdout; NULL captures that with stderr */
    bool with_channel;              /* gives it a resident worker's socket and lifeline */
    /* A filter reads the channel as descriptor 3, writes to it as its stdout, and shares our stdin.
     * It is deaf to Ctrl-C, SIGTERM and SIGHUP, so that it finishes what it was given. */
    bool is_filter;
} wn_command;

/* A zeroed one is not running. */
typedef struct {
    pid_t pid;
    int channel, lifeline, output;
    char *text; /* what it has printed, or the start of that if it is endless; may be NULL */
    size_t text_size, text_capacity;
    bool lost_text; /* for want of memory */

    /* Once it has ended. */
    bool timed_out;
    int exit_status, signal; /* -1 and 0 where they do not apply or cannot be learnt */
} wn_process;

wn_status wn_process_start(wn_process *process, const wn_command *command);

/* These use the channel until `deadline` on wn_clock_wall(), and return false if they fall short.
 */
bool wn_process_send(wn_process *process, const void *data, size_t size, double deadline);
bool wn_process_receive(wn_process *process, void *data, size_t size, double deadline);

/* Waits for the poll `events` on the channel, or until `other`, which may be -1, can be read. It
 * may return sooner. */
void wn_process_poll(wn_process *process, short events, int other);

/* Waits for its end, and kills it at the deadline. */
void wn_process_end(wn_process *process, double deadline);

/* Kills it if it runs, and frees its text. */
void wn_process_release(wn_process *process);

/* Runs a command to its end. The result's text is never NULL and belongs to `arena`, so the result
 * needs no release. */
wn_status wn_process_run(wn_arena *arena, const wn_command *command, double seconds,
                         wn_process *out_result);

/* `word` in single quotes, which a POSIX shell takes as it is. NULL without memory. */
char *wn_shell_quoted(wn_arena *arena, const char *word);

#endif
