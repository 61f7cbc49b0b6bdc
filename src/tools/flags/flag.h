/* Tables of flags. The program reads its command line into them, and wavenn_compile its caller's
 * flags into the very table of `wavenn compile`.
 *
 * Flags that several commands have form a group: a struct that holds their values and their table,
 * and a function wn_NAME_group that fills that table and returns the entry which includes it. */
#ifndef WN_TOOLS_FLAGS_FLAG_H
#define WN_TOOLS_FLAGS_FLAG_H

#include "base/names.h"
#include "tools/uses.h"

typedef wn_paths wn_words;

/* What a flag's target points to: bool, const char *, int64_t, double or wn_words. A
 * WN_FLAG_REPEATED flag takes one value each time it is given; WN_FLAG_MANY takes all values up to
 * the next flag. */
typedef enum {
    WN_FLAG_SWITCH,
    WN_FLAG_TEXT,
    WN_FLAG_INTEGER,
    WN_FLAG_NUMBER,
    WN_FLAG_REPEATED,
    WN_FLAG_MANY,
    WN_FLAG_GROUP
} wn_flag_kind;

/* A table ends with {0}. A WN_FLAG_GROUP entry includes the table that its target points to. */
typedef struct {
    const char *name; /* without the dashes */
    wn_flag_kind kind;
    void *target;
    const char *value_name, *help;
    char letter;      /* its short form, if it has one */
    wn_use_kind use;  /* if its values are paths */
    wn_namer choices; /* if its values are the names in a table; the help lists them */
} wn_flag;

/* Puts one value into the flag's target. */
wn_status wn_flag_store(wn_arena *arena, const wn_flag *flag, const char *word);

/* strtod with a point, whatever the caller's locale. */
double wn_flag_number(const char *text, char **out_end) __attribute__((nonnull));

typedef struct {
    wn_flag *items;
    size_t count;
} wn_flag_list;

/* Appends the flags of a table, which may be NULL, and those of its groups. */
wn_status wn_flags_flatten(wn_arena *arena, const wn_flag *table, wn_flag_list *flags);

/* Adds the paths that the flags now hold. */
wn_status wn_flags_add_uses(wn_arena *arena, wn_flag_list flags, wn_uses *uses);

#endif
