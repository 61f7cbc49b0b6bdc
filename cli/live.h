/* The pipe that a live recording comes from. A signal handler may call the last two. */
#ifndef WN_CLI_LIVE_H
#define WN_CLI_LIVE_H

#include <sys/stat.h>

#include "cli.h"

/* Refuses "-" on a terminal, with `example` as the advice. */
wn_status cli_live_check(const char *path, const char *example);

typedef struct {
    bool exists;
    struct stat identity;
} cli_live;

/* Nothing exists for a regular file. */
cli_live cli_live_source(const char *path);
cli_live cli_live_descriptor(int descriptor);

/* Whether a descriptor reads from it. */
bool cli_live_is_open(const cli_live *source);

/* Makes it end after the bytes that have arrived, whatever its writer does. */
void cli_live_cut(const cli_live *source);

#endif
