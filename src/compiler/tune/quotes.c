/* The file is an object by the hash of a plan: {"total", "shader", "calls"}, or false if refused.
 */
#include "compiler/tune/quotes.h"

#include <string.h>

#include "base/json.h"

static wn_status read_quote(wn_arena *arena, const char *key, json_t *entry, wn_quotes *quotes) {
    wn_quote quote = {.refused = json_is_false(entry)};
    const json_t *calls = json_object_get(entry, "calls");
    if (strlen(key) + 1 != sizeof quote.plan.hex || !(quote.refused || json_is_array(calls))) {
        quotes->has_changed = true;
        return WN_OK;
    }
    memcpy(quote.plan.hex, key, sizeof quote.plan.hex);
    quote.total = json_integer_value(json_object_get(entry, "total"));
    quote.shader_operations = json_integer_value(json_object_get(entry, "shader"));
    quote.call_count = json_array_size(calls);
    WN_NEW(arena, quote.weights, quote.call_count);
    for (size_t i = 0; i < quote.call_count; i++)
        quote.weights[i] = json_integer_value(json_array_get(calls, i));
    WN_APPEND(arena, quotes->items, quotes->count, quote);
    return WN_OK;
}

wn_status wn_quotes_read(wn_arena *arena, const char *path, wn_quotes *out_quotes) {
    WN_SCRATCH(scratch);
    json_t *file, *entry;
    const char *key;
    *out_quotes = (wn_quotes){0};
    WN_TRY(wn_json_read(&scratch, path, &file));
    json_object_foreach (file, key, entry)
        WN_TRY(read_quote(arena, key, entry, out_quotes));
    return WN_OK;
}

static wn_status write_quote(json_t *file, const wn_quote *quote) {
    if (quote->refused)
        return wn_json_set(file, quote->plan.hex, json_false());
    json_auto_t *calls = json_array();
    for (size_t i = 0; i < quote->call_count; i++)
        WN_TRY(wn_json_append(calls, json_integer(quote->weights[i])));
    return wn_json_set(file, quote->plan.hex,
                       json_pack("{sI sI sO}", "total", (json_int_t)quote->total, "shader",
                                 (json_int_t)quote->shader_operations, "calls", calls));
}

wn_status wn_quotes_write(const char *path, const wn_quotes *quotes) {
    json_auto_t *file = json_object();
    WN_NEED(file);
    for (size_t i = 0; i < quotes->count; i++)
        WN_TRY(write_quote(file, &quotes->items[i]));
    return wn_json_write(path, file, true);
}

const wn_quote *wn_quotes_find(const wn_quotes *quotes, const wn_digest *plan) {
    for (size_t i = 0; i < quotes->count; i++)
        if (strcmp(quotes->items[i].plan.hex, plan->hex) == 0)
            return &quotes->items[i];
    return NULL;
}
