#include "tools/flags/flag.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double wn_flag_number(const char *text, char **out_end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* It is built in, so this cannot fail. */
    double number = strtod_l(text, out_end, plain);
    freelocale(plain);
    return number;
}

static wn_status append(wn_arena *arena, wn_words *list, const char *word) {
    WN_APPEND(arena, list->items, list->count, word);
    return WN_OK;
}

wn_status wn_flag_store(wn_arena *arena, const wn_flag *flag, const char *word) {
    char *end = NULL;
    errno = 0;
    switch (flag->kind) {
    case WN_FLAG_SWITCH: *(bool *)flag->target = true; return WN_OK;
    case WN_FLAG_TEXT: *(const char **)flag->target = word; return WN_OK;
    case WN_FLAG_INTEGER:
        *(int64_t *)flag->target = strtoll(word, &end, strncmp(word, "0x", 2) == 0 ? 16 : 10);
        break;
    case WN_FLAG_NUMBER:
        *(double *)flag->target = wn_flag_number(word, &end);
        errno = isfinite(*(double *)flag->target) ? errno : ERANGE;
        break;
    default: return append(arena, flag->target, word);
    }
    if (errno || end == word || *end)
        return wn_fail(WAVENN_USAGE, "--%s takes %s, not '%s'", flag->name,
                       flag->kind == WN_FLAG_INTEGER ? "a whole number" : "a number", word);
    return WN_OK;
}

wn_status wn_flags_flatten(wn_arena *arena, const wn_flag *table, wn_flag_list *flags) {
    for (; table && (table->name || table->target); table++) {
        if (table->kind == WN_FLAG_GROUP)
            WN_TRY(wn_flags_flatten(arena, table->target, flags));
        else
            WN_APPEND(arena, flags->items, flags->count, *table);
    }
    return WN_OK;
}

wn_status wn_flags_add_uses(wn_arena *arena, wn_flag_list flags, wn_uses *uses) {
    for (const wn_flag *flag = flags.items; flag < flags.items + flags.count; flag++) {
        if (!flag->use)
            continue;
        wn_words paths =
            flag->kind == WN_FLAG_TEXT ? (wn_words){flag->target, 1} : *(wn_words *)flag->target;
        for (size_t i = 0; i < paths.count; i++)
            WN_TRY(wn_uses_add(arena, uses, flag->use, paths.items[i]));
    }
    return WN_OK;
}
