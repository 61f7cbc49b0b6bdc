/* The names in a table, for help and errors. */
#ifndef WN_BASE_NAMES_H
#define WN_BASE_NAMES_H

#include <stddef.h>

/* Gives a table's names in turn, and NULL after the last. */
typedef const char *(*wn_namer)(size_t index);

typedef struct {
    char text[512];
} wn_name_list;

/* "one, two or three". */
wn_name_list wn_names(wn_namer name);

#endif
