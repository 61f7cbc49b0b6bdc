#include "session.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { LARGEST_SIDE = 1 << 15, LARGEST_NAME_FILE = 16 << 20 };

cli_flag cli_task_flags(cli_task *task) {
    const cli_flag flags[WN_COUNT(task->flags)] = {
        {"task", CLI_TEXT, &task->kind, "TASK", "what the model is for: vad, classify or denoise"},
        {"resize", CLI_INTEGER, &task->resize, "N", "scale an image's shorter side to N"},
        {"crop", CLI_INTEGER, &task->crop, "N", "then cut out its central N x N pixels"},
        {"mean", CLI_TEXT, &task->mean, "A,B,C", "subtract this from pixels of 0 to 255"},
        {"scale", CLI_TEXT, &task->scale, "A,B,C", "then multiply them by this"},
        {"bgr", CLI_SWITCH, &task->bgr, NULL, "the model, --mean and --scale have blue first"},
        {"class-names", CLI_TEXT, &task->class_names, "FILE", "the classes' names, one a line",
         .use = WN_READS_FILE},
        {"stream-axis", CLI_TEXT, &task->stream_axis, "NAME:AXIS",
         "run in chunks along this axis of an input"},
    };
    memcpy(task->flags, flags, sizeof flags);
    return (cli_flag){"", CLI_GROUP, task->flags};
}

/* One number stands for all three. */
static wn_status parse_colours(const char *flag, const char *text, double *out_values) {
    char *end = NULL;
    int count = 0;
    for (const char *at = text; count < WN_COLOURS; at = end + 1) {
        out_values[count] = strtod(at, &end);
        if (end == at || !isfinite(out_values[count])) {
            count = 0;
            break;
        }
        count++;
        if (*end != ',')
            break;
    }
    if (*end || (count != 1 && count != WN_COLOURS))
        return wn_fail(WAVENN_USAGE, "--%s takes three numbers, as in 1,2.5,3, not '%s'", flag,
                       text);
    for (; count < WN_COLOURS; count++)
        out_values[count] = out_values[0];
    return WN_OK;
}

/* A blank line in the middle is a class without a name: the later ones keep their numbers. */
static wn_status read_class_names(wn_arena *arena, const char *path, wn_task *task) {
    wn_bytes bytes;
    WN_TRY(wn_file_read(arena, path, LARGEST_NAME_FILE, &bytes));
    json_auto_t *valid = json_stringn((const char *)bytes.data, bytes.size);
    if (!valid || strlen((const char *)bytes.data) != bytes.size)
        return wn_fail(WAVENN_INVALID, "%s is not UTF-8 text; save it as that", path);
    char *text = (char *)bytes.data;
    text += wn_byte_order_mark(text);
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        char *next = text + length + (text[length] == '\r');
        next += *next == '\n';
        while (length && strchr(" \t", text[length - 1]))
            length--;
        text[length] = '\0';
        WN_APPEND(arena, task->class_names, task->class_count, text);
        text = next;
    }
    while (task->class_count && !*task->class_names[task->class_count - 1])
        task->class_count--;
    return task->class_count ? WN_OK : wn_fail(WAVENN_INVALID, "%s names no class", path);
}

static wn_status resolve_images(wn_arena *arena, const cli_task *flags, wn_task *task) {
    *task = wn_task_classify();
    if (WN_MIN(flags->resize, flags->crop) < 0 || WN_MAX(flags->resize, flags->crop) > LARGEST_SIDE)
        return wn_fail(WAVENN_USAGE, "--resize and --crop must be from 1 to %d", LARGEST_SIDE);
    task->resize = flags->resize;
    task->crop = flags->crop;
    task->bgr = flags->bgr;
    if (flags->mean)
        WN_TRY(parse_colours("mean", flags->mean, task->mean));
    if (flags->scale)
        WN_TRY(parse_colours("scale", flags->scale, task->scale));
    return flags->class_names ? read_class_names(arena, flags->class_names, task) : WN_OK;
}

/* A name may hold colons of its own. */
static wn_status resolve_stream(wn_arena *arena, const char *text, wn_task *task) {
    const char *colon = strrchr(text, ':');
    char *end = NULL;
    long axis = colon ? strtol(colon + 1, &end, 10) : 0;
    if (!colon || colon == text || end == colon + 1 || *end || labs(axis) > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_USAGE, "--stream-axis takes NAME:AXIS, as in features:2, not '%s'",
                       text);
    WN_NEED(task->stream_input = wn_arena_printf(arena, "%.*s", (int)(colon - text), text));
    task->stream_axis = (int)axis;
    return WN_OK;
}

static wn_status resolve_kind(const cli_task *flags, wn_task_kind implied, wn_task_kind *out_kind) {
    *out_kind = implied;
    if (flags->kind)
        WN_TRY(wn_task_kind_parse(flags->kind, out_kind));
    if (implied && *out_kind != implied)
        return wn_fail(WAVENN_USAGE, "--task %s does not go with this command", flags->kind);
    return WN_OK;
}

static bool has_image_flags(const cli_task *task) {
    return task->resize || task->crop || task->mean || task->scale || task->bgr ||
           task->class_names;
}

bool cli_task_given(const cli_task *task) {
    return task->kind || task->stream_axis || has_image_flags(task);
}

wn_status cli_task_resolve(cli_call *call, const cli_task *task, wn_task_kind implied,
                           const wn_package *package, wn_task *out_task) {
    wn_task_kind kind;
    WN_TRY(resolve_kind(task, implied, &kind));
    if (package) {
        if (has_image_flags(task) || task->stream_axis)
            return wn_fail(WAVENN_USAGE, "a package has stored its task's options; to change them, "
                                         "import the model again");
        return wn_task_from_json(&call->arena, package->manifest.task, out_task);
    }
    *out_task = (wn_task){.kind = kind};
    if (kind == WN_TASK_CLASSIFY)
        WN_TRY(resolve_images(&call->arena, task, out_task));
    else if (has_image_flags(task))
        return wn_fail(WAVENN_USAGE, "the options for images need --task classify");
    return task->stream_axis ? resolve_stream(&call->arena, task->stream_axis, out_task) : WN_OK;
}

wn_status cli_session_record(cli_call *call, const cli_execution *execution,
                             wavenn_session *session, wn_status outcome) {
    outcome = wn_session_finish(session, outcome);
    json_t *evidence = NULL;
    wn_status status = wn_session_evidence(session, &call->arena, &evidence);
    if (!status)
        status = wn_json_set(call->result, "evidence", json_incref(evidence));
    return cli_execution_record(call, execution, evidence, wn_first_failure(outcome, status));
}
