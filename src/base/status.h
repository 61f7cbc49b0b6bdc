/* Errors that gather context on their way up, and reports to the caller. */
#ifndef WN_BASE_STATUS_H
#define WN_BASE_STATUS_H

#include <stdbool.h>
#include <stddef.h>

#include <wavenn/error.h>

#define WN_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define WN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WN_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Declares a local that `release` is called on, by address, when its scope ends. */
#define WN_SCOPED(release) __attribute__((cleanup(release), unused))

/* NULL is success. Whoever holds anything else returns it or frees it. */
typedef wavenn_error *wn_status;
#define WN_OK ((wn_status)NULL)

#define WN_TRY(call)                                                                               \
    do {                                                                                           \
        wn_status wn_try_status = (call);                                                          \
        if (wn_try_status)                                                                         \
            return wn_try_status;                                                                  \
    } while (0)

wn_status wn_fail(wavenn_code code, const char *format, ...) WN_PRINTF(2, 3)
    __attribute__((returns_nonnull));

/* WAVENN_IO, with the text of the current errno after the message. It is a mishap unless the cause
 * lies in the path, as when a file is missing or forbidden. */
wn_status wn_fail_errno(const char *format, ...) WN_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Allocates nothing. */
wn_status wn_no_memory(void) __attribute__((returns_nonnull));

/* Put "where: " before the message, or "; what to do" after it. Success passes through.
 * Without memory for the longer message the result is out-of-memory, for messages get stored. */
wn_status wn_context(wn_status status, const char *format, ...) WN_PRINTF(2, 3);
wn_status wn_hint(wn_status status, const char *format, ...) WN_PRINTF(2, 3);

/* Returns the first failure of the two, and frees the other. */
wn_status wn_first_failure(wn_status first, wn_status second);

/* A mishap is bad luck, such as a want of memory, space or time, or a kill from outside. It says
 * nothing of the subject, so it must never be stored or decide anything: pass it on. */
bool wn_is_mishap(const wavenn_error *status);

/* Marks a failure as a mishap. Out-of-memory and a timeout always are. */
wn_status wn_mishap(wn_status status);

/* For a failure that only answers a question: frees it and succeeds, but returns a mishap. */
wn_status wn_dismiss(wn_status status) __attribute__((warn_unused_result));

/* The error taxonomy's labels, which evidence files repeat. */
typedef enum { WN_CLASSIFICATION, WN_NBG_STAGE, WN_AUDIO_CLASS, WN_LABEL_KINDS } wn_label_kind;

/* Attaches a label with static lifetime. One that a lower layer gave is kept. */
wn_status wn_label(wn_status status, wn_label_kind kind, const char *label);
const char *wn_label_of(const wavenn_error *status, wn_label_kind kind); /* NULL if none */

/* The process exit code that the command contract gives this status. */
int wn_exit_code(const wavenn_error *status);

/* `reporter` may be NULL. */
void wn_notice(const wavenn_reporter *reporter, const char *format, ...) WN_PRINTF(2, 3);
void wn_progress(const wavenn_reporter *reporter, const char *stage, double fraction);

/* Copies a caller's size-prefixed option struct, which may be NULL or older than ours, into
 * `out_options` and zeroes the rest. A newer struct is refused if it sets what we do not know. */
wn_status wn_options_adopt(const void *options, void *out_options, size_t size);

#ifdef __clang_analyzer__
/* The analyser ignores returns_nonnull, and would follow paths on which a failure is a success. */
static inline wn_status wn_never_ok(wn_status status) {
    if (!status)
        __builtin_unreachable();
    return status;
}
static inline wn_status wn_same_outcome(wn_status before, wn_status after) {
    return before ? wn_never_ok(after) : WN_OK;
}
#ifndef WN_STATUS_IMPLEMENTATION
#define wn_fail(...) wn_never_ok(wn_fail(__VA_ARGS__))
#define wn_fail_errno(...) wn_never_ok(wn_fail_errno(__VA_ARGS__))
#define wn_no_memory() wn_never_ok(wn_no_memory())
#define WN_AMEND(function, status, ...)                                                            \
    ({                                                                                             \
        wn_status wn_before = (status);                                                            \
        wn_same_outcome(wn_before, function(wn_before, __VA_ARGS__));                              \
    })
#define wn_context(...) WN_AMEND(wn_context, __VA_ARGS__)
#define wn_hint(...) WN_AMEND(wn_hint, __VA_ARGS__)
#define wn_mishap(status)                                                                          \
    ({                                                                                             \
        wn_status wn_unmarked = (status);                                                          \
        wn_same_outcome(wn_unmarked, wn_mishap(wn_unmarked));                                      \
    })
#define wn_label(...) WN_AMEND(wn_label, __VA_ARGS__)
#endif
#endif

#endif
