/* Tables in text files, as programs and spreadsheets save them. */
#ifndef WN_MEDIA_TABLE_H
#define WN_MEDIA_TABLE_H

#include "base/arena.h"

enum { WN_MOST_FIELDS = 32 };

typedef struct {
    char *items[WN_MOST_FIELDS];
    int count;
} wn_row;

/* Calls `read_line` for each line of a UTF-8 file, and adds the line's number to a failure. The
 * lines belong to `arena`. */
wn_status wn_table_read(wn_arena *arena, const char *path,
                        wn_status (*read_line)(void *context, char *line), void *context);

/* Cuts the line up, outside double quotes. Fields lose the blanks and quotes around them, and a run
 * of spaces is one separator. */
wn_row wn_row_split(char *line, char separator);

/* "" where there is none. */
const char *wn_row_field(const wn_row *row, int index);

/* Whether it is one of the words, in capitals or not. */
bool wn_is_among(const char *text, const char *const *words);
#define WN_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
