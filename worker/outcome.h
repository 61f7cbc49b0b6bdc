/* How the worker ends: with one result line, whether it succeeds, fails, crashes or hangs. */
#ifndef WN_WORKER_OUTCOME_H
#define WN_WORKER_OUTCOME_H

#include <stddef.h>
#include <stdint.h>

#include <wavenn/error.h>

#include "plan/stage.h"

void outcome_catch_signals(void);

/* 0 disarms it. */
void outcome_arm_watchdog(uint32_t milliseconds);

/* Says what is being done, and so what a failure, crash or hang from here on is blamed on. */
void outcome_enter(wavenn_code code, wn_nbg_stage stage);

/* Registers a step of the teardown. Steps run once, newest first, and return 0 for success; the
 * first that fails ends the teardown, since vendor code is not safe to call after that. */
void outcome_defer(int (*release)(void *), void *object);

/* Both tear down, print the result line and exit. */
_Noreturn void outcome_succeed(void);
_Noreturn void outcome_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends at once for want of what the machine should give, with a code that blames no graph. */
_Noreturn void outcome_abandon(const char *text);

/* Ends at once, inside the driver, and blames what is being done. */
_Noreturn void outcome_break_off(const char *text);

/* Zeroed memory, or failure. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* dlopen and dlsym, or failure with their own exit codes. */
void *library_open(const char *name);
void *library_symbol(void *library, const char *name) __attribute__((returns_nonnull));

#endif
