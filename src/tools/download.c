#include "tools/download.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ending.h"
#include "base/file.h"

enum { POLL_MICROSECONDS = 50000, LARGEST_LOG = 1 << 24, NOT_FOUND = 127 };

/* Runs a client in the folder $1. Its temporary files go there too, where we can watch them grow,
 * and the clients that the project's set-up installs in $2 serve where the user has none. */
static const char launcher[] =
    "cd \"$1\" && export NO_COLOR=1 TMPDIR=\"$PWD/tmp\" PATH=\"$PATH:$2\" && "
    "shift 2 && mkdir tmp got && cd got && exec \"$@\"";

static size_t largest_file(const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0)
        return 0;
    WN_SCRATCH(scratch);
    const char **children = NULL;
    size_t count = 0, largest = (size_t)info.st_size;
    if (S_ISDIR(info.st_mode))
        wavenn_error_free(wn_folder_list(&scratch, path, &children, &count));
    for (size_t i = 0; i < count; i++) {
        size_t size = largest_file(children[i]);
        largest = WN_MAX(largest, size);
    }
    return largest;
}

static wn_status start(const wn_download *download, const char *folder, const char *tools,
                       const char *log, pid_t *out_child) {
    enum { OWN_WORDS = 6 };
    const char *words[OWN_WORDS + WN_MOST_CLIENT_WORDS] = {"sh", "-c",   launcher,
                                                           "sh", folder, tools};
    memcpy(words + OWN_WORDS, download->client, sizeof download->client);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    wn_ending_hold(WN_HOLD_STEP);
    int failure = posix_spawn(out_child, "/bin/sh", &actions, NULL, (char **)words, environ);
    if (!failure)
        wn_ending_add_child(*out_child);
    wn_ending_allow(WN_HOLD_STEP);
    posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    return failure ? wn_fail_errno("cannot start %s", download->client[0]) : WN_OK;
}

/* Quotes the log's first line that speaks of an error, or else its start. */
static wn_status explain(wn_arena *arena, const char *client, const char *log) {
    wn_bytes bytes;
    WN_TRY(wn_file_read(arena, log, LARGEST_LOG, &bytes));
    const char *text = (const char *)bytes.data, *line = strcasestr(text, "error");
    while (line && line > text && line[-1] != '\n')
        line--;
    line = line ? line : text;
    return wn_fail(WAVENN_IO, "%s failed: %.*s", client, (int)strcspn(line, "\n"), line);
}

wn_status wn_download_run(wn_arena *arena, const wn_download *download,
                          const wavenn_reporter *reporter, const char **out_file) {
    const char *client = download->client[0], *folder, *tools, *log, *got;
    WN_TRY(wn_folder_scratch(arena, &folder));
    WN_TRY(wn_home_path(arena, "venv/bin", &tools));
    WN_NEED(log = wn_arena_printf(arena, "%s/log", folder));
    WN_NEED(got = wn_arena_printf(arena, "%s/got", folder));
    pid_t child, ended;
    WN_TRY(start(download, folder, tools, log, &child));
    int outcome = 0;
    while ((ended = waitpid(child, &outcome, WNOHANG)) == 0) {
        double fraction = (double)largest_file(folder) / (double)download->download_size;
        wn_progress(reporter, "Downloading", WN_MIN(fraction, 0.99));
        usleep(POLL_MICROSECONDS);
    }
    if (ended < 0)
        return wn_fail_errno("lost track of %s", client);
    if (WIFEXITED(outcome) && WEXITSTATUS(outcome) == NOT_FOUND)
        return wn_fail(WAVENN_IO, "the program %s is not installed", client);
    if (outcome != 0)
        return explain(arena, client, log);

    const char **files;
    size_t count;
    WN_TRY(wn_folder_list(arena, got, &files, &count));
    if (count != 1)
        return wn_fail(WAVENN_IO, "%s left %zu files, not one", client, count);
    *out_file = files[0];
    return WN_OK;
}
