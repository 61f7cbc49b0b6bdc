#define WN_STATUS_IMPLEMENTATION
#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wavenn_error {
    wavenn_code code;
    char *message;
    const char *labels[WN_LABEL_KINDS];
    bool is_mishap;
};

/* The one error that exists without an allocation. It is never changed or freed. */
static const wavenn_error no_memory = {WAVENN_NO_MEMORY, "out of memory", {NULL}, true};

enum { LARGEST_OPTIONS = 4096 };

wn_status wn_no_memory(void) {
    return (wn_status)&no_memory;
}

static WN_PRINTF(1, 0) char *format_text(const char *format, va_list arguments) {
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

/* Takes `message`, which is NULL when formatting it ran out of memory. */
static wn_status make_error(wavenn_code code, char *message) {
    wn_status status = message ? calloc(1, sizeof *status) : NULL;
    if (!status) {
        free(message);
        return wn_no_memory();
    }
    status->code = code;
    status->message = message;
    status->is_mishap = code == WAVENN_NO_MEMORY || code == WAVENN_TIMEOUT;
    return status;
}

static wn_status set_message(wn_status status, const char *head, const char *joint,
                             const char *tail) {
    char *message = NULL;
    if (!head || !tail || asprintf(&message, "%s%s%s", head, joint, tail) < 0) {
        wavenn_error_free(status);
        return wn_no_memory();
    }
    free(status->message);
    status->message = message;
    return status;
}

wn_status wn_fail(wavenn_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = format_text(format, arguments);
    va_end(arguments);
    return make_error(code, message);
}

static bool lies_in_the_path(int cause) {
    static const int lasting[] = {ENOENT,       ENOTDIR, EISDIR, EEXIST, ELOOP,
                                  ENAMETOOLONG, ENXIO,   EACCES, EPERM,  EROFS};
    for (size_t i = 0; i < WN_COUNT(lasting); i++)
        if (cause == lasting[i])
            return true;
    return false;
}

wn_status wn_fail_errno(const char *format, ...) {
    bool is_mishap = !lies_in_the_path(errno);
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    va_list arguments;
    va_start(arguments, format);
    wn_status status = make_error(WAVENN_IO, format_text(format, arguments));
    va_end(arguments);
    if (status == &no_memory)
        return status;
    status->is_mishap = is_mishap;
    return set_message(status, status->message, ": ", cause);
}

wn_status wn_context(wn_status status, const char *format, ...) {
    if (!status || status == &no_memory)
        return status;
    va_list arguments;
    va_start(arguments, format);
    char *where = format_text(format, arguments);
    va_end(arguments);
    status = set_message(status, where, ": ", status->message);
    free(where);
    return status;
}

wn_status wn_hint(wn_status status, const char *format, ...) {
    if (!status || status == &no_memory)
        return status;
    va_list arguments;
    va_start(arguments, format);
    char *cure = format_text(format, arguments);
    va_end(arguments);
    status = set_message(status, status->message, "; ", cure);
    free(cure);
    return status;
}

wn_status wn_first_failure(wn_status first, wn_status second) {
    if (!first)
        return second;
    wavenn_error_free(second);
    return first;
}

bool wn_is_mishap(const wavenn_error *status) {
    return status && status->is_mishap;
}

wn_status wn_mishap(wn_status status) {
    if (status && status != &no_memory)
        status->is_mishap = true;
    return status;
}

wn_status wn_dismiss(wn_status status) {
    if (wn_is_mishap(status))
        return status;
    wavenn_error_free(status);
    return WN_OK;
}

wn_status wn_label(wn_status status, wn_label_kind kind, const char *label) {
    if (status && status != &no_memory && !status->labels[kind])
        status->labels[kind] = label;
    return status;
}

const char *wn_label_of(const wavenn_error *status, wn_label_kind kind) {
    return status ? status->labels[kind] : NULL;
}

int wn_exit_code(const wavenn_error *status) {
    wavenn_code code = wavenn_error_code(status);
    return code == WAVENN_OK || code == WAVENN_USAGE || code >= WAVENN_DRIVER ? (int)code : 1;
}

void wn_notice(const wavenn_reporter *reporter, const char *format, ...) {
    if (!reporter || !reporter->notice)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    reporter->notice(reporter->context, text ? text : no_memory.message);
    free(text);
}

void wn_progress(const wavenn_reporter *reporter, const char *stage, double fraction) {
    if (reporter && reporter->progress)
        reporter->progress(reporter->context, stage, fraction);
}

wn_status wn_options_adopt(const void *options, void *out_options, size_t size) {
    memset(out_options, 0, size);
    if (options) {
        size_t given = *(const size_t *)options;
        if (given < sizeof given || given > LARGEST_OPTIONS)
            return wn_fail(WAVENN_USAGE, "set the options' `size` field to sizeof the struct");
        for (size_t i = size; i < given; i++)
            if (((const char *)options)[i])
                return wn_fail(WAVENN_USAGE, "an option is set that needs a newer wavenn library");
        memcpy(out_options, options, WN_MIN(given, size));
    }
    *(size_t *)out_options = size;
    return WN_OK;
}

wavenn_code wavenn_error_code(const wavenn_error *error) {
    return error ? error->code : WAVENN_OK;
}

const char *wavenn_error_message(const wavenn_error *error) {
    return error ? error->message : "";
}

void wavenn_error_free(wavenn_error *error) {
    if (!error || error == &no_memory)
        return;
    free(error->message);
    free(error);
}
