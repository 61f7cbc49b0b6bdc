#include "tools/flags/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { LARGEST_NAME_FILE = 16 << 20 };

static const wn_task_option *option_of(const wn_task_kind *kind, const char *flag) {
    for (const wn_task_option *option = kind->options; option->key; option++)
        if (option->flag && strcmp(option->flag, flag) == 0)
            return option;
    return NULL;
}

static void add_options(wn_task_flags *task, const wn_task_kind *kind) {
    for (const wn_task_option *option = kind->options; option->key; option++) {
        bool is_new = option->flag != NULL;
        for (size_t i = 0; is_new && i < task->option_count; i++)
            is_new = strcmp(task->options[i].option->flag, option->flag) != 0;
        if (is_new)
            task->options[task->option_count++] = (wn_task_flag){option};
    }
}

/* Values stay words until the task is known. */
static wn_flag flag_of(wn_task_flag *entry) {
    const wn_task_option *option = entry->option;
    if (option->type == WN_OPTION_SWITCH)
        return (wn_flag){option->flag, WN_FLAG_SWITCH, &entry->is_set, NULL, option->help};
    return (wn_flag){option->flag,
                     WN_FLAG_TEXT,
                     &entry->word,
                     option->value_name,
                     option->help,
                     .use = option->type == WN_OPTION_LINES ? WN_READS_FILE : WN_NO_PATH,
                     .choices = option->choices};
}

wn_flag wn_task_group(wn_task_flags *task) {
    for (size_t i = 0; wn_task_kind_at(i); i++)
        if (!task->implied || task->implied == wn_task_kind_at(i))
            add_options(task, wn_task_kind_at(i));
    wn_flag *next = task->flags;
    *next++ = task->implied
                  ? (wn_flag){"task", WN_FLAG_TEXT, &task->kind, task->implied->name, "implied"}
                  : (wn_flag){"task",
                              WN_FLAG_TEXT,
                              &task->kind,
                              "TASK",
                              "what the model is for",
                              .choices = wn_task_name_at};
    for (size_t i = 0; i < task->option_count; i++)
        *next++ = flag_of(&task->options[i]);
    *next = (wn_flag){"stream-axis", WN_FLAG_TEXT, &task->stream_axis, "NAME:AXIS",
                      "run in chunks along this axis of an input"};
    return (wn_flag){"", WN_FLAG_GROUP, task->flags};
}

/* One number stands for all three. */
static wn_status parse_colours(const char *flag, const char *text, double *out_values) {
    char *end = NULL;
    int count = 0;
    for (const char *at = text; count < WN_COLOURS; at = end + 1) {
        out_values[count] = wn_flag_number(at, &end);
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

/* A blank line in the middle counts, as a class without a name does: the later ones keep their
 * numbers. */
static wn_status read_lines(wn_arena *arena, const char *path, wn_text_lines *lines) {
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
        WN_APPEND(arena, lines->items, lines->count, text);
        text = next;
    }
    while (lines->count && !*lines->items[lines->count - 1])
        lines->count--;
    return lines->count ? WN_OK : wn_fail(WAVENN_INVALID, "%s names nothing", path);
}

static wn_status parse_choice(const wn_task_option *option, const char *word,
                              const char **out_choice) {
    *out_choice = wn_option_choice(option, word);
    return *out_choice ? WN_OK
                       : wn_fail(WAVENN_USAGE, "--%s is %s, not '%s'", option->flag,
                                 wn_names(option->choices).text, word);
}

static wn_status set_option(wn_arena *arena, const wn_task_option *option, const char *word,
                            void *options) {
    void *place = wn_option_place(option, options);
    switch (option->type) {
    case WN_OPTION_SWITCH: *(bool *)place = true; return WN_OK;
    case WN_OPTION_COLOURS: return parse_colours(option->flag, word, place);
    case WN_OPTION_CHOICE: return parse_choice(option, word, place);
    case WN_OPTION_LINES: return read_lines(arena, word, place);
    default: break;
    }
    wn_flag_kind kind = option->type == WN_OPTION_INTEGER ? WN_FLAG_INTEGER : WN_FLAG_NUMBER;
    WN_TRY(wn_flag_store(arena, &(wn_flag){option->flag, kind, place}, word));
    return wn_option_in_range(option, options) ? WN_OK
                                               : wn_fail(WAVENN_USAGE, "--%s must be from %g to %g",
                                                         option->flag, option->least, option->most);
}

static wn_status needs_task(wn_arena *arena, const char *flag) {
    const char *others = NULL, *last = NULL;
    for (size_t i = 0; wn_task_kind_at(i); i++) {
        if (!option_of(wn_task_kind_at(i), flag))
            continue;
        if (last)
            WN_NEED(others = others ? wn_arena_printf(arena, "%s, %s", others, last) : last);
        last = wn_task_name_at(i);
    }
    return wn_fail(WAVENN_USAGE, "--%s needs --task %s%s%s", flag, others ? others : "",
                   others ? " or " : "", last);
}

static wn_status resolve_option(wn_arena *arena, const wn_task_flag *given, wn_task *task) {
    const char *flag = given->option->flag;
    const wn_task_option *own = task->kind ? option_of(task->kind, flag) : NULL;
    return own ? set_option(arena, own, given->word, task->options) : needs_task(arena, flag);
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

static bool is_given(const wn_task_flag *option) {
    return option->word || option->is_set;
}

bool wn_task_flags_have_options(const wn_task_flags *task) {
    for (size_t i = 0; i < task->option_count; i++)
        if (is_given(&task->options[i]))
            return true;
    return task->stream_axis != NULL;
}

bool wn_task_flags_given(const wn_task_flags *task) {
    return task->kind || wn_task_flags_have_options(task);
}

wn_status wn_task_flags_resolve(wn_arena *arena, const wn_task_flags *task,
                                const wn_package *package, wn_task *out_task) {
    const wn_task_kind *kind = task->implied;
    if (task->kind)
        WN_TRY(wn_task_kind_find(task->kind, &kind));
    if (task->implied && kind != task->implied)
        return wn_fail(WAVENN_USAGE, "--task %s does not go with this command", task->kind);
    if (package && wn_task_flags_have_options(task))
        return wn_fail(WAVENN_USAGE, "a package has stored its task's options; to change them, "
                                     "import the model again");
    if (package)
        return wn_task_from_json(arena, package->manifest.task, out_task);
    WN_TRY(wn_task_create(arena, kind, out_task));
    for (size_t i = 0; i < task->option_count; i++)
        if (is_given(&task->options[i]))
            WN_TRY(resolve_option(arena, &task->options[i], out_task));
    return task->stream_axis ? resolve_stream(arena, task->stream_axis, out_task) : WN_OK;
}
