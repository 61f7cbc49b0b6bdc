/* Progress, on stderr. A terminal has one line that is redrawn. Anything else is a log, which gets
 * a line now and then if the command asks for it. A thread keeps the time, since one call of the
 * driver may take minutes. */
#ifndef WN_CLI_PROGRESS_H
#define WN_CLI_PROGRESS_H

/* For the commands that can take long with no output of their own. */
void cli_progress_log(void);

/* As a reporter's. `stage` is the program's own text. */
void cli_progress_show(void *context, const char *stage, double fraction);

/* Before anything else is printed: wipes the line, and ends the stage. */
void cli_progress_end(void);

/* Around a notice, after which the stage goes on. */
void cli_progress_pause(void);
void cli_progress_resume(void);

#endif
