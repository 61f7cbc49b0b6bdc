#include "tasks/options.h"

#include <string.h>

void wn_option_reset(const wn_task_option *option, void *options) {
    void *place = wn_option_place(option, options);
    switch (option->type) {
    case WN_OPTION_SWITCH: *(bool *)place = false; break;
    case WN_OPTION_INTEGER: *(int64_t *)place = (int64_t)option->usual; break;
    case WN_OPTION_NUMBER: *(double *)place = option->usual; break;
    case WN_OPTION_COLOURS:
        for (int i = 0; i < WN_COLOURS; i++)
            ((double *)place)[i] = option->usual;
        break;
    case WN_OPTION_CHOICE: *(const char **)place = NULL; break;
    case WN_OPTION_LINES: *(wn_text_lines *)place = (wn_text_lines){0}; break;
    }
}

bool wn_option_in_range(const wn_task_option *option, void *options) {
    const void *place = wn_option_place(option, options);
    double value = option->type == WN_OPTION_INTEGER  ? (double)*(const int64_t *)place
                   : option->type == WN_OPTION_NUMBER ? *(const double *)place
                                                      : option->usual;
    return value == option->usual || (value >= option->least && value <= option->most);
}

const char *wn_option_choice(const wn_task_option *option, const char *name) {
    for (size_t i = 0; option->choices(i); i++)
        if (strcmp(name, option->choices(i)) == 0)
            return option->choices(i);
    return NULL;
}

static json_t *lines_json(const wn_text_lines *lines) {
    json_auto_t *array = json_array();
    for (size_t i = 0; i < lines->count; i++)
        if (json_array_append_new(array, wn_json_text(lines->items[i])))
            return NULL;
    return json_incref(array);
}

json_t *wn_option_json(const wn_task_option *option, void *options) {
    const void *place = wn_option_place(option, options);
    const double *numbers = place;
    switch (option->type) {
    case WN_OPTION_SWITCH: return json_boolean(*(const bool *)place);
    case WN_OPTION_INTEGER: return json_integer(*(const int64_t *)place);
    case WN_OPTION_NUMBER: return json_real(*numbers);
    case WN_OPTION_COLOURS: return json_pack("[fff]", numbers[0], numbers[1], numbers[2]);
    case WN_OPTION_CHOICE: return wn_json_text(*(const char *const *)place);
    default: return lines_json(place);
    }
}

static bool all_are(const json_t *array, bool texts) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (texts ? !json_is_string(item) : !json_is_number(item))
            return false;
    }
    return json_is_array(array);
}

static bool has_type(const json_t *json, wn_option_type type) {
    switch (type) {
    case WN_OPTION_SWITCH: return json_is_boolean(json);
    case WN_OPTION_INTEGER: return json_is_integer(json);
    case WN_OPTION_NUMBER: return json_is_number(json);
    case WN_OPTION_COLOURS: return json_array_size(json) == WN_COLOURS && all_are(json, false);
    case WN_OPTION_CHOICE: return json_is_string(json) || json_is_null(json);
    default: return all_are(json, true);
    }
}

static wn_status read_lines(wn_arena *arena, const json_t *array, wn_text_lines *out_lines) {
    out_lines->count = json_array_size(array);
    WN_NEW(arena, out_lines->items, out_lines->count);
    for (size_t i = 0; i < out_lines->count; i++)
        WN_NEED(out_lines->items[i] =
                    wn_arena_text(arena, json_string_value(json_array_get(array, i))));
    return WN_OK;
}

static wn_status read_choice(const wn_task_option *option, const char *name,
                             const char **out_choice) {
    *out_choice = name ? wn_option_choice(option, name) : NULL;
    if (name && !*out_choice)
        return wn_fail(WAVENN_UNSUPPORTED, "the %s '%s' is unknown; update wavenn", option->key,
                       name);
    return WN_OK;
}

wn_status wn_option_from_json(wn_arena *arena, const wn_task_option *option, const json_t *json,
                              void *options) {
    void *place = wn_option_place(option, options);
    if (!json && option->may_be_absent)
        return WN_OK;
    if (!has_type(json, option->type))
        return wn_fail(WAVENN_INVALID,
                       "the task's options are damaged: '%s' is missing or of another type",
                       option->key);
    switch (option->type) {
    case WN_OPTION_SWITCH: *(bool *)place = json_is_true(json); break;
    case WN_OPTION_INTEGER: *(int64_t *)place = json_integer_value(json); break;
    case WN_OPTION_NUMBER: *(double *)place = json_number_value(json); break;
    case WN_OPTION_COLOURS:
        for (size_t i = 0; i < WN_COLOURS; i++)
            ((double *)place)[i] = json_number_value(json_array_get(json, i));
        break;
    case WN_OPTION_CHOICE: return read_choice(option, json_string_value(json), place);
    case WN_OPTION_LINES: return read_lines(arena, json, place);
    }
    return wn_option_in_range(option, options)
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "the task's options are damaged: '%s' is out of range",
                         option->key);
}
