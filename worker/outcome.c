#include "outcome.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "plan/messages.h"
#include "shortage.h"

typedef struct duty {
    int (*release)(void *);
    void *object;
    struct duty *older;
} duty;

enum { LINE_SIZE = 1024, SIGNAL_STACK_SIZE = 1 << 16 };

static volatile sig_atomic_t current_code = WAVENN_MODEL_READ, current_stage;
static duty *duties;

/* Everything from here to the handler is safe inside a signal handler. */
static size_t append(char *line, size_t length, const char *text) {
    for (; *text && length < LINE_SIZE - 1; text++)
        line[length++] = *text == '\n' ? ' ' : *text;
    return length;
}

static _Noreturn void finish(int code, wn_nbg_stage stage, int is_unclean, const char *text) {
    char line[LINE_SIZE] = "\n"; /* the driver may have left a line open */
    char digits[] = {(char)('0' + code / 10), (char)('0' + code % 10), 0};
    size_t length = append(line, 1, WN_RESULT_PREFIX "code=");
    length = append(line, length, code < 10 ? digits + 1 : digits);
    length = append(line, length, is_unclean ? " cleanup=1 stage=" : " cleanup=0 stage=");
    length = append(line, length, wn_stage_name(stage));
    length = append(line, append(line, length, " "), text);
    line[length++] = '\n';
    _exit(write(STDOUT_FILENO, line, length) < 0 ? WAVENN_DISCONNECTED : code);
}

void outcome_abandon(const char *text) {
    finish(WAVENN_DRIVER, current_stage, 1, text);
}

void outcome_break_off(const char *text) {
    finish(current_code, current_stage, 1, text);
}

static void on_signal(int number, siginfo_t *cause, void *context) {
    (void)context;
    if (number == SIGXFSZ)
        outcome_abandon("the worker wrote past the limit on a file's size");
    if (cause->si_code <= 0 && cause->si_pid != getpid())
        finish(WAVENN_DISCONNECTED, WN_STAGE_NONE, 1, "the worker was killed by another process");
    if (shortage_is_near())
        outcome_abandon(SHORTAGE_OF_MEMORY);
    if (number == SIGALRM)
        finish(WAVENN_TIMEOUT, current_stage, 1, "the worker's watchdog expired");
    finish(WAVENN_DISCONNECTED, current_stage, 1,
           number == SIGABRT ? "the driver aborted" : "the driver crashed");
}

void outcome_catch_signals(void) {
    static char stack[SIGNAL_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    sigfillset(&action.sa_mask);
    const int numbers[] = {SIGALRM, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGXFSZ};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        sigaction(numbers[i], &action, NULL);

    /* Neither a lost link nor a signal to the host's whole group may cut a teardown short. The
     * watchdog and the lifeline still bound the process. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

void outcome_arm_watchdog(uint32_t milliseconds) {
    struct itimerval timer = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
    setitimer(ITIMER_REAL, &timer, NULL);
}

void outcome_enter(wavenn_code code, wn_nbg_stage stage) {
    current_code = code;
    current_stage = stage;
}

void outcome_defer(int (*release)(void *), void *object) {
    duty *newest = allocate(1, sizeof *newest);
    *newest = (duty){release, object, duties};
    duties = newest;
}

static int tear_down(void) {
    /* Emptied first, so that a step that fails by outcome_fail is not run again. */
    duty *next = duties;
    duties = NULL;
    outcome_enter(WAVENN_CLEANUP, WN_STAGE_CLEANUP);
    int status = 0;
    for (; next && !status; next = next->older)
        status = next->release(next->object);
    fflush(NULL);
    return status;
}

void outcome_succeed(void) {
    int status = tear_down();
    if (status)
        outcome_fail("the driver's teardown returned status %d", status);
    finish(WAVENN_OK, WN_STAGE_NONE, 0, "done");
}

void outcome_fail(const char *format, ...) {
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (shortage_is_near())
        outcome_abandon(SHORTAGE_OF_MEMORY);
    int code = current_code;
    wn_nbg_stage stage = current_stage;
    finish(code, stage, tear_down() || code == WAVENN_CLEANUP, text);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) {
        current_code = WAVENN_DRIVER;
        outcome_fail(SHORTAGE_OF_MEMORY);
    }
    return memory;
}

void *library_open(const char *name) {
    outcome_enter(WAVENN_RUNTIME_LOAD, WN_STAGE_NONE);
    void *library = dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        outcome_fail("cannot load %s: %s", name, dlerror());
    return library;
}

void *library_symbol(void *library, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol) {
        outcome_enter(WAVENN_SYMBOL_RESOLUTION, WN_STAGE_NONE);
        outcome_fail("the runtime has no function %s", name);
    }
    return symbol;
}
