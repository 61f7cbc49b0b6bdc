/* libyaml's events into Jansson's values. */
#include "import/yaml.h"

#include <string.h>
#include <yaml.h>

enum { DEEPEST = 64 };

typedef struct {
    wn_arena *arena;
    bool is_strict;
    yaml_parser_t parser;
    json_t *anchors; /* an alias shares its value, so that no file grows as it is read */
} reader;

static void close_reader(reader *r) {
    yaml_parser_delete(&r->parser);
}

static bool spells(const char *text, const char *word) {
    return !strcasecmp(text, word);
}

/* Leaves `*out_value` as it is if the word is only text. */
static wn_status read_word(wn_arena *arena, const char *word, json_t **out_value) {
    if (spells(word, "") || spells(word, "~") || spells(word, "null"))
        *out_value = json_null();
    else if (spells(word, "true") || spells(word, "false"))
        *out_value = json_boolean(spells(word, "true"));
    else if (strchr("-0123456789", *word))
        return wn_dismiss(wn_json_parse(arena, "a number",
                                        (wn_bytes){(const uint8_t *)word, strlen(word)},
                                        JSON_DECODE_ANY, out_value));
    return WN_OK;
}

static wn_status read_scalar(wn_arena *arena, const yaml_event_t *event, json_t **out_value) {
    const char *text = (const char *)event->data.scalar.value;
    *out_value = NULL;
    if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
        WN_TRY(read_word(arena, text, out_value));
    if (!*out_value)
        WN_NEED(*out_value = wn_json_own(arena, wn_json_text(text)));
    return WN_OK;
}

static wn_status read_value(reader *r, int depth, json_t **out_value);

static wn_status read_items(reader *r, int depth, json_t *container) {
    for (;;) {
        json_t *first, *value;
        WN_TRY(read_value(r, depth + 1, &first));
        if (!first)
            return WN_OK;
        if (json_is_array(container)) {
            WN_TRY(wn_json_append(container, json_incref(first)));
            continue;
        }
        WN_TRY(read_value(r, depth + 1, &value));
        const char *key = json_string_value(first);
        if (json_is_integer(first))
            WN_NEED(key = wn_arena_printf(r->arena, "%lld", (long long)json_integer_value(first)));
        if (!key && r->is_strict)
            return wn_fail(WAVENN_INVALID, "a key is neither a word nor a whole number");
        if (r->is_strict && json_object_get(container, key))
            return wn_fail(WAVENN_INVALID, "the key '%s' stands twice", key);
        if (key)
            WN_TRY(wn_json_set(container, key, json_incref(value)));
    }
}

/* Gives NULL at the end of a list, a mapping or the text. */
static wn_status read_value(reader *r, int depth, json_t **out_value) {
    WN_SCOPED(yaml_event_delete) yaml_event_t event = {0};
    if (!yaml_parser_parse(&r->parser, &event)) {
        WN_NEED(r->parser.error != YAML_MEMORY_ERROR);
        return wn_fail(WAVENN_INVALID, "line %zu is not YAML: %s", r->parser.problem_mark.line + 1,
                       r->parser.problem ? r->parser.problem : "it cannot be read");
    }
    if (depth > DEEPEST)
        return wn_fail(WAVENN_INVALID, "it is nested past the limit of %d levels", DEEPEST);
    const yaml_char_t *anchor;
    switch (event.type) {
    case YAML_STREAM_START_EVENT:
    case YAML_DOCUMENT_START_EVENT: return read_value(r, depth, out_value);
    case YAML_ALIAS_EVENT:
        *out_value = json_object_get(r->anchors, (const char *)event.data.alias.anchor);
        return *out_value ? WN_OK
                          : wn_fail(WAVENN_INVALID, "line %zu has an alias without an anchor",
                                    event.start_mark.line + 1);
    case YAML_SCALAR_EVENT:
        anchor = event.data.scalar.anchor;
        WN_TRY(read_scalar(r->arena, &event, out_value));
        break;
    case YAML_SEQUENCE_START_EVENT:
        anchor = event.data.sequence_start.anchor;
        WN_NEED(*out_value = wn_json_own(r->arena, json_array()));
        WN_TRY(read_items(r, depth, *out_value));
        break;
    case YAML_MAPPING_START_EVENT:
        anchor = event.data.mapping_start.anchor;
        WN_NEED(*out_value = wn_json_own(r->arena, json_object()));
        WN_TRY(read_items(r, depth, *out_value));
        break;
    default: *out_value = NULL; return WN_OK;
    }
    return anchor ? wn_json_set(r->anchors, (const char *)anchor, json_incref(*out_value)) : WN_OK;
}

/* A last `---` starts an empty one. */
static wn_status refuse_more_documents(reader *r) {
    json_t *more;
    do {
        WN_TRY(read_value(r, 0, &more)); /* the end of the document before it */
        WN_TRY(read_value(r, 0, &more));
    } while (json_is_null(more));
    return more ? wn_fail(WAVENN_INVALID, "a line `---` parts it into two documents") : WN_OK;
}

static wn_status decode(wn_arena *arena, wn_bytes yaml, bool is_strict, json_t **out_value) {
    WN_SCOPED(close_reader) reader r = {arena, is_strict};
    WN_NEED(yaml_parser_initialize(&r.parser));
    WN_NEED(r.anchors = wn_json_own(arena, json_object()));
    yaml_parser_set_input_string(&r.parser, yaml.data, yaml.size);
    WN_TRY(read_value(&r, 0, out_value));
    if (!*out_value)
        return wn_fail(WAVENN_INVALID, "it is empty");
    return is_strict ? refuse_more_documents(&r) : WN_OK;
}

wn_status wn_yaml_decode(wn_arena *arena, wn_bytes yaml, json_t **out_value) {
    return decode(arena, yaml, false, out_value);
}

wn_status wn_yaml_decode_strictly(wn_arena *arena, wn_bytes yaml, json_t **out_value) {
    return decode(arena, yaml, true, out_value);
}
