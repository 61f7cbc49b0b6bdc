#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/ending.h"

enum { MOST_TEXT = 256 << 20, READ_SIZE = 1 << 16, FIRST_FREE_DESCRIPTOR = 5 };
#define SECONDS_TO_DIE 5.0

/* 0 stands for none, as ours are all moved above the child's. */
static void close_descriptor(int *descriptor) {
    if (*descriptor > 0)
        close(*descriptor);
    *descriptor = 0;
}

/* Each end is moved above the numbers that the child's descriptors get, so that placing one cannot
 * overwrite another. */
static bool make_pair(bool is_socket, int *out_reading, int *out_writing) {
    int pair[2];
    if (is_socket ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)
                  : pipe2(pair, O_CLOEXEC))
        return false;
    *out_reading = fcntl(pair[0], F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    *out_writing = fcntl(pair[1], F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    close(pair[0]);
    close(pair[1]);
    return *out_reading > 0 && *out_writing > 0;
}

typedef struct {
    int output, channel, lifeline;
} child_ends;

static int add_actions(posix_spawn_file_actions_t *actions, const wn_command *command,
                       child_ends ends) {
    if (command->is_filter)
        return posix_spawn_file_actions_adddup2(actions, ends.channel, STDOUT_FILENO) ||
                       posix_spawn_file_actions_adddup2(actions, ends.output, STDERR_FILENO) ||
                       posix_spawn_file_actions_adddup2(actions, ends.channel,
                                                        WN_CHANNEL_DESCRIPTOR)
                   ? ENOMEM
                   : 0;
    const char *input = command->input_path ? command->input_path : "/dev/null";
    int failed = posix_spawn_file_actions_addopen(actions, STDIN_FILENO, input, O_RDONLY, 0);
    failed |= command->output_path
                  ? posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, command->output_path,
                                                     O_WRONLY | O_CREAT | O_EXCL, 0600)
                  : posix_spawn_file_actions_adddup2(actions, ends.output, STDOUT_FILENO);
    failed |= posix_spawn_file_actions_adddup2(actions, ends.output, STDERR_FILENO);
    if (command->with_channel) {
        failed |= posix_spawn_file_actions_adddup2(actions, ends.channel, WN_CHANNEL_DESCRIPTOR);
        failed |= posix_spawn_file_actions_adddup2(actions, ends.lifeline, WN_LIFELINE_DESCRIPTOR);
    }
    return failed ? ENOMEM : 0;
}

static sigset_t interrupts(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

/* In a process group of its own, so that a Ctrl-C for the host does not cut a board's link. One
 * that comes before the child has left the host's group still reaches it, so workers and filters
 * start with interrupts blocked. Other programs do not, as their daemons would inherit that. */
static int spawn_apart(pid_t *out_pid, const wn_command *command,
                       const posix_spawn_file_actions_t *actions) {
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error)
        return error;
    sigset_t blocked = interrupts();
    posix_spawnattr_setsigmask(&attributes, &blocked);
    bool blocks = command->is_filter || command->with_channel;
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | (blocks ? POSIX_SPAWN_SETSIGMASK : 0));
    wn_ending_hold(WN_HOLD_STEP);
    error = posix_spawnp(out_pid, command->arguments[0], actions, &attributes,
                         (char *const *)command->arguments,
                         command->environment ? (char *const *)command->environment : environ);
    if (!error)
        wn_ending_add_child(*out_pid);
    wn_ending_allow(WN_HOLD_STEP);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Returns an errno. */
static int spawn(pid_t *out_pid, const wn_command *command, child_ends ends) {
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = add_actions(&actions, command, ends);
    if (!error)
        error = spawn_apart(out_pid, command, &actions);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

wn_status wn_process_start(wn_process *process, const wn_command *command) {
    *process = (wn_process){.exit_status = -1};
    child_ends ends = {0};
    bool is_ready = make_pair(false, &process->output, &ends.output) &&
                    fcntl(process->output, F_SETFL, O_NONBLOCK) == 0;
    if (is_ready && (command->with_channel || command->is_filter))
        is_ready = make_pair(true, &process->channel, &ends.channel);
    if (is_ready && command->with_channel)
        is_ready = make_pair(false, &ends.lifeline, &process->lifeline);
    int error = is_ready ? spawn(&process->pid, command, ends) : errno;
    close_descriptor(&ends.output);
    close_descriptor(&ends.channel);
    close_descriptor(&ends.lifeline);
    if (!error)
        return WN_OK;
    process->pid = 0;
    wn_process_release(process);
    char buffer[128];
    wn_status failure = wn_fail(WAVENN_DRIVER, "cannot start %s: %s", command->arguments[0],
                                strerror_r(error, buffer, sizeof buffer));
    return error == ENOENT || error == EACCES || error == ENOEXEC ? failure : wn_mishap(failure);
}

static void keep_text(wn_process *process, char *data, size_t size) {
    size_t needed = process->text_size + size + 1;
    if (needed > process->text_capacity) {
        char *grown = needed <= MOST_TEXT ? realloc(process->text, 2 * needed) : NULL;
        process->lost_text |= !grown && needed <= MOST_TEXT;
        if (!grown)
            return;
        process->text = grown;
        process->text_capacity = 2 * needed;
    }
    /* A terminal's carriage returns, and zeros that would cut the text short, are dropped. */
    for (size_t i = 0; i < size; i++)
        if (data[i] && data[i] != '\r')
            process->text[process->text_size++] = data[i];
    process->text[process->text_size] = 0;
}

/* Returns whether there was any. */
static bool read_output(wn_process *process) {
    char buffer[READ_SIZE];
    ssize_t count = process->output ? read(process->output, buffer, sizeof buffer) : 0;
    if (count > 0)
        keep_text(process, buffer, count);
    else if (count == 0 || (errno != EAGAIN && errno != EINTR))
        close_descriptor(&process->output);
    return count > 0;
}

static void watch(wn_process *process, short events, int other, double seconds) {
    struct pollfd watched[] = {{process->output ? process->output : -1, POLLIN, 0},
                               {events ? process->channel : -1, events, 0},
                               {other, POLLIN, 0}};
    if (poll(watched, 3, (int)(WN_MIN(seconds, 60) * 1000) + 1) > 0 && watched[0].revents)
        read_output(process);
}

void wn_process_poll(wn_process *process, short events, int other) {
    watch(process, events, other, 1);
}

/* Waits for output or for `events` on the channel. Returns false once `until` has passed. */
static bool await(wn_process *process, short events, double until) {
    double seconds = until - wn_clock_wall();
    if (seconds > 0)
        watch(process, events, -1, seconds);
    return seconds > 0;
}

static bool transfer(wn_process *process, char *data, size_t size, short events, double deadline) {
    while (size) {
        ssize_t count = events == POLLIN
                            ? recv(process->channel, data, size, MSG_DONTWAIT)
                            : send(process->channel, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0) {
            data += count;
            size -= count;
        } else if (count == 0 || (errno != EAGAIN && errno != EINTR) ||
                   !await(process, events, deadline)) {
            return false;
        }
    }
    return true;
}

bool wn_process_send(wn_process *process, const void *data, size_t size, double deadline) {
    return transfer(process, (char *)data, size, POLLOUT, deadline);
}

bool wn_process_receive(wn_process *process, void *data, size_t size, double deadline) {
    return transfer(process, data, size, POLLIN, deadline);
}

/* The end of its output does not mark its end: a daemon that it started may hold the pipe. */
static bool reap(wn_process *process, double deadline) {
    for (;;) {
        int status = 0;
        pid_t ended = waitpid(process->pid, &status, WNOHANG);
        if (ended > 0) {
            process->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
            process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        }
        if (ended > 0 || (ended < 0 && errno == ECHILD)) /* a caller may ignore SIGCHLD */
            return true;
        if (wn_clock_wall() >= deadline)
            return false;
        await(process, 0, wn_clock_wall() + (process->output ? 0.05 : 0.0005));
    }
}

void wn_process_end(wn_process *process, double deadline) {
    if (process->pid && !reap(process, deadline)) {
        process->timed_out = true;
        kill(process->pid, SIGKILL);
        reap(process, wn_clock_wall() + SECONDS_TO_DIE);
    }
    process->pid = 0;
    for (int reads = 0; reads < 64 && read_output(process);)
        reads++;
    close_descriptor(&process->output);
    close_descriptor(&process->channel);
    close_descriptor(&process->lifeline);
}

void wn_process_release(wn_process *process) {
    wn_process_end(process, 0);
    free(process->text);
    *process = (wn_process){0};
}

wn_status wn_process_run(wn_arena *arena, const wn_command *command, double seconds,
                         wn_process *out_result) {
    wn_process process;
    WN_TRY(wn_process_start(&process, command));
    wn_process_end(&process, wn_clock_wall() + seconds);
    *out_result = process;
    out_result->text = wn_arena_text(arena, process.text ? process.text : "");
    free(process.text);
    WN_NEED(out_result->text && !process.lost_text);
    return WN_OK;
}

char *wn_shell_quoted(wn_arena *arena, const char *word) {
    char *text = wn_arena_alloc(arena, strlen(word) + 1, strlen("'\\''")), *end = text;
    if (!text)
        return NULL;
    for (*end++ = '\''; *word; word++)
        end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    *end = '\'';
    return text;
}
