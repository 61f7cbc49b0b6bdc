/* The page of `inspect --html`: page.html, with the summary in it as JSON. */
#include <string.h>

#include "tools/inspect.h"

static const char TEMPLATE[] = {
#include "tools/page.inc"
    0};

static const char PLACEHOLDER[] = "@SUMMARY@", ESCAPED_LESS_THAN[] = "\\u003c";

wn_status wn_inspect_page(wn_arena *arena, const json_t *summary, const char *title,
                          const char **out_html) {
    WN_SCRATCH(scratch);
    json_t *titled;
    const char *json;
    WN_NEED(titled = wn_json_own(&scratch, json_deep_copy(summary)));
    WN_TRY(wn_json_set(titled, "title", wn_json_text(title)));
    WN_TRY(wn_json_dump(&scratch, titled, &json));

    /* Only a '<' can end the script element that holds the JSON, and one occurs only in strings. */
    char *html;
    WN_NEW(arena, html, sizeof TEMPLATE + strlen(json) * strlen(ESCAPED_LESS_THAN));
    const char *place = strstr(TEMPLATE, PLACEHOLDER);
    char *end = mempcpy(html, TEMPLATE, (size_t)(place - TEMPLATE));
    for (; *json; json++)
        end = *json == '<' ? stpcpy(end, ESCAPED_LESS_THAN) : mempcpy(end, json, 1);
    stpcpy(end, place + strlen(PLACEHOLDER));
    *out_html = html;
    return WN_OK;
}
