#include "media/table.h"

#include <string.h>
#include <strings.h>

#include "base/file.h"

#define LARGEST_FILE ((size_t)64 << 20)

wn_status wn_table_read(wn_arena *arena, const char *path,
                        wn_status (*read_line)(void *context, char *line), void *context) {
    wn_bytes bytes;
    WN_TRY(wn_file_read(arena, path, LARGEST_FILE, &bytes));
    char *text = (char *)bytes.data;
    if (strlen(text) != bytes.size)
        return wn_fail(WAVENN_INVALID, "%s is not UTF-8 text; save it as that", path);
    text += wn_byte_order_mark(text);

    for (size_t number = 1; *text; number++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end == '\r');
        text += *text == '\n';
        *end = '\0';
        WN_TRY(wn_context(read_line(context, line), "%s, line %zu", path, number));
    }
    return WN_OK;
}

static char *trimmed(char *text) {
    static const char no_break_space[] = "\xc2\xa0";
    for (char *at; (at = strstr(text, no_break_space));)
        at[0] = at[1] = ' ';
    text += strspn(text, " \t\"'");
    char *end = text + strlen(text);
    while (end > text && strchr(" \t\"'", end[-1]))
        end--;
    *end = '\0';
    return text;
}

wn_row wn_row_split(char *line, char separator) {
    wn_row fields = {0};
    bool quoted = false, more = true;
    for (char *at = line, *start = line; more && fields.count < WN_MOST_FIELDS; at++) {
        quoted ^= *at == '"';
        more = *at != '\0';
        if (more && (quoted || *at != separator))
            continue;
        *at = '\0';
        start = trimmed(start);
        if (*start || separator != ' ')
            fields.items[fields.count++] = start;
        start = at + 1;
    }
    return fields;
}

const char *wn_row_field(const wn_row *row, int index) {
    return index >= 0 && index < row->count ? row->items[index] : "";
}

bool wn_is_among(const char *text, const char *const *words) {
    for (; *words; words++)
        if (!strcasecmp(text, *words))
            return true;
    return false;
}
