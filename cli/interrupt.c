/* The handlers run on the main thread, which alone makes folders and children, and call only what
 * is safe in a handler. This file also defines what base/ending.h declares. */
#include "interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/ending.h"
#include "base/file.h"

/* A recorder that got the signal too has this long to write its last samples, and the reader
 * of stdout this many times as long to take ours. */
enum { RECORDER_MICROSECONDS = 500000, READER_TICKS = 6 };

/* A killed child may be stuck in a driver, so the wait for it is bounded. */
enum { CHILD_MILLISECONDS = 2000 };

/* `timeout` and a closing terminal each send two signals at once, which are one request. */
static const double echo_seconds = 1;

static const int handled[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

/* One of the first two is set. */
typedef struct {
    const char *folder;
    pid_t child;
    bool is_copy; /* of this process, which is asked to end so that it can clean up */
} leftover;

/* The leftovers change only inside a step, and the source only while signals are blocked. */
static struct {
    pthread_t main_thread;
    leftover *leftovers;
    size_t leftover_count;
    cli_live source;
    bool has_files;
    atomic_int holds[WN_HOLD_KINDS];
    atomic_int due;     /* the signal to end by, once nothing holds */
    atomic_int stopper; /* the signal that ended the live recording */
    atomic_bool is_urgent;
    int ticks;       /* of the timer, since the live recording was ended */
    double asked_at; /* of the first signal, or 0 */
} state;

static sigset_t all_signals(void) {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

static void kill_child(pid_t child, int number) {
    if (waitpid(child, NULL, WNOHANG) != 0 || kill(child, number) != 0)
        return;
    for (int waited = 0; waited < CHILD_MILLISECONDS && !waitpid(child, NULL, WNOHANG); waited++)
        poll(NULL, 0, 1);
}

/* Children go first, as they write in the folders. Ending by the signal itself tells a shell's loop
 * to stop too. */
static _Noreturn void end_by(int number) {
    sigset_t blocked = all_signals();
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    for (size_t i = 0; i < state.leftover_count; i++)
        if (state.leftovers[i].child)
            kill_child(state.leftovers[i].child, state.leftovers[i].is_copy ? SIGTERM : SIGKILL);
    for (size_t i = 0; i < state.leftover_count; i++)
        if (state.leftovers[i].folder)
            wn_path_erase(state.leftovers[i].folder);
    signal(number, SIG_DFL);
    sigdelset(&blocked, number);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    raise(number);
    _exit(128 + number); /* A container's first process cannot signal itself. */
}

static void end_if_due(void) {
    if (state.due && !state.holds[WN_HOLD_STEP] && (state.is_urgent || !state.holds[WN_HOLD_BOARD]))
        end_by(state.due);
}

/* A library may have started threads that do not block signals. */
static bool passes_to_main_thread(int number) {
    bool is_elsewhere = !pthread_equal(pthread_self(), state.main_thread);
    if (is_elsewhere)
        pthread_kill(state.main_thread, number);
    return is_elsewhere;
}

static void catch_with(int number, void (*handler)(int)) {
    struct sigaction action = {
        .sa_handler = handler, .sa_mask = all_signals(), .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

/* A write that waits for the reader starts again on /dev/null. */
static void give_up_on_stalled_reader(void) {
    if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, 0) != 0)
        return;
    int nowhere = state.has_files ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (nowhere >= 0) {
        dup2(nowhere, STDOUT_FILENO);
        close(nowhere);
        return;
    }
    state.due = state.stopper;
    end_if_due();
}

static void tick(void) {
    if (!state.ticks++)
        cli_live_cut(&state.source);
    else if (state.ticks >= READER_TICKS)
        give_up_on_stalled_reader();
}

static void on_alarm(int number) {
    int saved = errno;
    if (!passes_to_main_thread(number))
        tick();
    errno = saved;
}

static void stop_recording(int number) {
    struct timeval period = {.tv_usec = RECORDER_MICROSECONDS};
    state.stopper = number;
    catch_with(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void take_first_request(int number) {
    static const char waiting[] = "\nwavenn: waiting for the board; interrupt again to end at "
                                  "once, which halts a Wave\n";
    state.asked_at = wn_clock_wall();
    if (!state.due && cli_live_is_open(&state.source)) {
        stop_recording(number);
        return;
    }
    state.due = number;
    if (state.holds[WN_HOLD_BOARD]) {
        ssize_t unused = write(STDERR_FILENO, waiting, sizeof waiting - 1);
        (void)unused;
    }
}

static void take(int number) {
    if (number == SIGPIPE) {
        if (!state.due && !(state.stopper && state.has_files))
            state.due = number;
    } else if (!state.asked_at) {
        take_first_request(number);
    } else if (wn_clock_wall() - state.asked_at > echo_seconds) {
        state.due = number;
        state.is_urgent = true;
    }
    end_if_due();
}

static void on_signal(int number) {
    int saved = errno;
    if (!passes_to_main_thread(number))
        take(number);
    errno = saved;
}

void cli_interrupt_start(void) {
    state.main_thread = pthread_self();
    for (size_t i = 0; i < WN_COUNT(handled); i++) {
        struct sigaction before;
        if (sigaction(handled[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            catch_with(handled[i], on_signal);
    }
    /* A file size limit then fails a write, like a full disk, and the draft is cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
}

void cli_interrupt_listen(const char *path, bool has_files) {
    cli_interrupt_listen_to(cli_live_source(path), has_files);
}

bool cli_interrupt_has_stopped(void) {
    return state.stopper;
}

void cli_interrupt_listen_to(cli_live source, bool has_files) {
    sigset_t blocked = all_signals(), before;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    if (state.stopper)
        state.due = state.stopper;
    state.source = source;
    state.has_files = has_files;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    end_if_due();
}

/* A terminal fails writes from the moment that it closes, which is before its shell passes on the
 * SIGHUP. */
bool cli_interrupt_took_output(void) {
    struct stat output;
    if (!state.source.exists || !state.has_files || fstat(STDOUT_FILENO, &output) != 0)
        return false;
    if (S_ISCHR(output.st_mode))
        return !isatty(STDOUT_FILENO) && errno == EIO;
    return state.stopper && !S_ISREG(output.st_mode);
}

void wn_ending_hold(wn_hold kind) {
    state.holds[kind]++;
}

void wn_ending_allow(wn_hold kind) {
    state.holds[kind]--;
    end_if_due();
}

bool wn_ending_is_due(void) {
    return state.due;
}

static bool is_over(leftover entry) {
    siginfo_t unused;
    return entry.child ? waitid(P_PID, entry.child, &unused, WEXITED | WNOHANG | WNOWAIT) != 0
                       : !entry.folder;
}

static bool add(leftover entry) {
    size_t at = 0;
    while (at < state.leftover_count && !is_over(state.leftovers[at]))
        at++;
    if (at == state.leftover_count) {
        leftover *grown = realloc(state.leftovers, (at + 1) * sizeof *grown);
        if (!grown)
            return false;
        state.leftovers = grown;
        state.leftover_count++;
    }
    state.leftovers[at] = entry;
    return true;
}

bool wn_ending_add_folder(const char *path) {
    return add((leftover){.folder = path});
}

void wn_ending_forget_folder(const char *path) {
    wn_ending_hold(WN_HOLD_STEP);
    for (size_t i = 0; i < state.leftover_count; i++)
        if (state.leftovers[i].folder == path)
            state.leftovers[i].folder = NULL;
    wn_ending_allow(WN_HOLD_STEP);
}

void wn_ending_add_child(pid_t child) {
    add((leftover){.child = child});
}

pid_t cli_interrupt_fork(void) {
    sigset_t blocked = all_signals(), before;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pid_t parent = getpid(), child = fork();
    if (child > 0)
        add((leftover){.child = child, .is_copy = true});
    if (child == 0) {
        state.leftover_count = 0;
        catch_with(SIGTERM, on_signal);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() != parent)
            _exit(1);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}
