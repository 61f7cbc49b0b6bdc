/* SIGINT, SIGTERM, SIGHUP and SIGPIPE. The program kills its children, removes its drafts and
 * scratch folders, and ends by the signal. It first lets a board land, and the first three end a
 * live recording instead. A signal that was ignored at the start stays so. */
#ifndef WN_CLI_INTERRUPT_H
#define WN_CLI_INTERRUPT_H

#include "live.h"

void cli_interrupt_start(void);

/* Before each recording, which is live if `path` is a pipe, or "-" for one. A signal then ends that
 * stream as its recorder would, and the command goes on to keep it, but not to another recording.
 * `has_files` says that it has some to keep, even if the signal has ended the reader of stdout. */
void cli_interrupt_listen(const char *path, bool has_files);

/* The same for a source that has no path, and whether a signal has asked for its end. */
void cli_interrupt_listen_to(cli_live source, bool has_files);
bool cli_interrupt_has_stopped(void);

/* As fork. The copy cleans up only what it makes itself, and ends when this process does. */
pid_t cli_interrupt_fork(void);

/* Whether stdout has failed only because its terminal or its reader went with such a signal. */
bool cli_interrupt_took_output(void);

#endif
