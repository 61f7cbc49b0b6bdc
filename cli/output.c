/* Results, notices and errors, as they reach the terminal. */
#include "output.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "interrupt.h"
#include "progress.h"

/* ASCII alone, so that no name from a model reaches the terminal as a control character. */
enum { JSON_STYLE = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(10) };

static void put_as_text(FILE *stream, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
        if (c1_control)
            fprintf(stream, "\\u%04x", *++at);
        else if ((*at < ' ' && *at != '\n' && *at != '\t') || *at == 0x7f)
            fprintf(stream, "\\x%02x", *at);
        else
            fputc(*at, stream);
    }
}

static void show_notice(void *context, const char *text) {
    (void)context;
    cli_progress_pause();
    fflush(stdout);
    fputs("wavenn: ", stderr);
    put_as_text(stderr, text);
    fputc('\n', stderr);
    cli_progress_resume();
}

void cli_print(cli_call *call, const char *format, ...) {
    if (call->json)
        return;
    cli_progress_end();
    va_list arguments;
    va_start(arguments, format);
    char *text;
    if (vasprintf(&text, format, arguments) >= 0) {
        put_as_text(stdout, text);
        free(text);
    }
    va_end(arguments);
}

void cli_print_entry(cli_call *call, const char *key, const json_t *entry) {
    if (!call->json)
        return;
    cli_progress_end();
    if (!call->is_listing)
        printf("{\n  \"%s\": [", key);
    fputs(call->is_listing ? ",\n    " : "\n    ", stdout);
    json_dumpf(entry, stdout, JSON_STYLE);
    json_object_del(call->result, key);
    call->is_listing = true;
}

void cli_print_json_line(const json_t *value) {
    cli_progress_end();
    json_dumpf(value, stdout, JSON_STYLE);
    putchar('\n');
}

wn_status cli_batch_skip(cli_call *call, json_t *entry, wn_status failure) {
    call->skipped++;
    return wn_json_set_failure(entry, failure, &call->reporter);
}

wn_status cli_batch_outcome(const cli_call *call, size_t count, const char *inputs_name) {
    if (!call->skipped)
        return WN_OK;
    return wn_fail(WAVENN_INVALID, "%zu of %zu %s failed", call->skipped, count, inputs_name);
}

wn_status cli_flush(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return WN_OK;
    int cause = errno;
    if (cli_interrupt_took_output())
        return WN_OK;
    errno = cause;
    return wn_fail_errno("cannot write to standard output");
}

wn_status cli_start(cli_call *call) {
    call->reporter = (wavenn_reporter){show_notice, cli_progress_show};
    WN_NEED(call->result = wn_json_own(&call->arena, json_object()));
    return WN_OK;
}

static wn_status print_result(cli_call *call, const wavenn_error *error) {
    if (error)
        WN_TRY(wn_json_set(call->result, "error", wn_error_json(error)));
    if (call->is_listing)
        fputs(json_object_size(call->result) ? "\n  ]," : "\n  ]\n", stdout);
    json_dumpf(call->result, stdout,
               JSON_STYLE | JSON_INDENT(2) | (call->is_listing ? JSON_EMBED : 0));
    puts(call->is_listing ? "}" : "");
    return WN_OK;
}

int cli_finish(cli_call *call, wn_status status) {
    cli_progress_end();
    if (call->json)
        status = wn_first_failure(status, print_result(call, status));
    status = wn_first_failure(status, cli_flush());

    static const wn_label_kind shown[] = {WN_AUDIO_CLASS, WN_NBG_STAGE, WN_CLASSIFICATION};
    if (status) {
        fputs("wavenn: error: ", stderr);
        put_as_text(stderr, wavenn_error_message(status));
        for (size_t i = 0; i < WN_COUNT(shown); i++)
            if (wn_label_of(status, shown[i]))
                fprintf(stderr, " [%s]", wn_label_of(status, shown[i]));
        fputc('\n', stderr);
    }
    int code = wn_exit_code(status);
    wavenn_error_free(status);
    wn_arena_release(&call->arena);
    return code;
}
