#include "tasks/labels.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static wn_status attached_names(wn_arena *arena, const wn_graph *graph, wn_text_lines *names) {
    const wn_tensor *text = graph ? wn_tensors_find(graph->attachments, "class_names") : NULL;
    size_t size = text && text->type == WAVENN_U8 ? wn_tensor_bytes(text) : 0;
    if (!size)
        return WN_OK;
    char *line, *end;
    WN_NEED(line = wn_arena_copy(arena, text->data, size));
    for (; (end = memchr(line, '\n', size)); size -= (size_t)(end + 1 - line), line = end + 1) {
        *end = '\0';
        WN_APPEND(arena, names->items, names->count, line);
    }
    return WN_OK;
}

const char *wn_without_synset(const char *name) {
    enum { DIGITS = 8 };
    bool has_id = name[0] == 'n' && strspn(name + 1, "0123456789") == DIGITS;
    return has_id && name[1 + DIGITS] == ' ' ? name + DIGITS + 2 : name;
}

/* What follows the number in "12  stop sign" or "12:stop sign", or NULL. */
static const char *after_number(const char *line, size_t *out_number) {
    enum { MOST_DIGITS = 5 };
    size_t digits = strspn(line, "0123456789"), gap = strspn(line + digits, " \t:");
    *out_number = strtoul(line, NULL, 10);
    return digits && digits <= MOST_DIGITS && gap ? line + digits + gap : NULL;
}

/* Some lists number their names upward from 0, and leave out the numbers that are not in use. */
static wn_status place_by_numbers(wn_arena *arena, wn_text_lines *names) {
    wn_text_lines placed = {0};
    for (size_t i = 0, number; i < names->count; i++) {
        const char *name = after_number(names->items[i], &number);
        if (!name || number < placed.count || (!i && number))
            return WN_OK;
        while (placed.count < number)
            WN_APPEND(arena, placed.items, placed.count, "");
        WN_APPEND(arena, placed.items, placed.count, name);
    }
    *names = placed;
    return WN_OK;
}

static bool starts_with_background(wn_text_lines names, wn_classes classes) {
    const char *first = names.items[0];
    if (classes.count)
        return names.count == classes.count + 1;
    return !strcmp(first, "???") || !strcasecmp(first, "background") ||
           !strcmp(first, "__background__");
}

wn_status wn_labels_find(wn_arena *arena, const wn_photo_options *options, const wn_graph *graph,
                         wn_classes classes, const wavenn_reporter *reporter,
                         wn_text_lines *out_labels) {
    wn_text_lines names = options->class_names;
    *out_labels = (wn_text_lines){0};
    if (!names.count)
        WN_TRY(attached_names(arena, graph, &names));
    if (!names.count)
        return WN_OK;
    WN_TRY(place_by_numbers(arena, &names));
    if (classes.may_add_background && starts_with_background(names, classes))
        names = (wn_text_lines){names.items + 1, names.count - 1};
    size_t first = classes.may_omit_background && names.count == 1;
    if (classes.count && first + names.count != classes.count) {
        if (options->class_names.count)
            return wn_fail(WAVENN_INVALID,
                           "there are %zu class names, but the model has %zu classes", names.count,
                           classes.count);
        wn_notice(reporter,
                  "the model's %zu class names are left out, as it has %zu classes; give others "
                  "with --class-names",
                  names.count, classes.count);
        return WN_OK;
    }
    WN_NEW(arena, out_labels->items, first + names.count);
    out_labels->count = first + names.count;
    for (size_t i = 0; i < names.count; i++)
        out_labels->items[first + i] = *names.items[i] ? wn_without_synset(names.items[i]) : NULL;
    return WN_OK;
}
