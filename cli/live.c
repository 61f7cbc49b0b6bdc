#include "live.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A new descriptor takes the lowest free number, and the program holds few. */
enum { DESCRIPTORS = 1024 };

wn_status cli_live_check(const char *path, const char *example) {
    if (strcmp(path, "-") == 0 && isatty(STDIN_FILENO))
        return wn_fail(WAVENN_USAGE, "standard input is a terminal; pipe audio in, as in `%s`",
                       example);
    return WN_OK;
}

cli_live cli_live_source(const char *path) {
    cli_live source = {0};
    struct stat *info = &source.identity;
    bool found = (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, info) : stat(path, info)) == 0;
    source.exists = found && !S_ISREG(info->st_mode) && !S_ISDIR(info->st_mode);
    return source;
}

cli_live cli_live_descriptor(int descriptor) {
    cli_live source = {0};
    source.exists = fstat(descriptor, &source.identity) == 0;
    return source;
}

/* One socket may serve as all three standard streams. */
static bool reads_from(int descriptor, const cli_live *source) {
    struct stat info;
    return source->exists && descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO &&
           fstat(descriptor, &info) == 0 && info.st_dev == source->identity.st_dev &&
           info.st_ino == source->identity.st_ino;
}

/* Gives -1 if there is none. */
static int first_reader(const cli_live *source) {
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        if (reads_from(descriptor, source))
            return descriptor;
    return -1;
}

bool cli_live_is_open(const cli_live *source) {
    return first_reader(source) >= 0;
}

static void move_waiting_bytes(int from, int to) {
    int waiting = 0;
    if (ioctl(from, FIONREAD, &waiting) != 0)
        return;
    fcntl(to, F_SETFL, O_NONBLOCK);
    if (waiting > fcntl(to, F_GETPIPE_SZ))
        fcntl(to, F_SETPIPE_SZ, waiting);
    char block[PIPE_BUF];
    while (waiting > 0) {
        ssize_t count = read(from, block, (size_t)WN_MIN(waiting, PIPE_BUF));
        if (count <= 0 || write(to, block, (size_t)count) != count)
            return;
        waiting -= (int)count;
    }
}

/* A pipe with no writer takes the source's place, and a read that was waiting starts again on it.
 */
void cli_live_cut(const cli_live *source) {
    int first = first_reader(source), rest[2];
    if (first < 0 || pipe2(rest, O_CLOEXEC) != 0)
        return;
    move_waiting_bytes(first, rest[1]);
    close(rest[1]);
    for (int descriptor = first; descriptor < DESCRIPTORS; descriptor++)
        if (reads_from(descriptor, source))
            dup3(rest[0], descriptor, O_CLOEXEC);
    close(rest[0]);
}
