/* Python pickles as PyTorch writes them for a state dict, read as plain data. Nothing is executed:
 * a call stays a description of that call. */
#ifndef WN_IMPORT_NEMO_PICKLE_H
#define WN_IMPORT_NEMO_PICKLE_H

#include "base/arena.h"
#include "base/bytes.h"

typedef enum {
    WN_PICKLED_NONE,
    WN_PICKLED_INTEGER, /* or a boolean */
    WN_PICKLED_TEXT,
    WN_PICKLED_GLOBAL, /* `text` is "module.name" */
    WN_PICKLED_TUPLE,
    WN_PICKLED_DICT,      /* keys and values in turn; an OrderedDict too */
    WN_PICKLED_CALL,      /* of the global `text`, with the items as arguments */
    WN_PICKLED_PERSISTENT /* the items of a persistent id's tuple */
} wn_pickled_kind;

/* Values may be shared and may contain themselves, so walk them to a fixed depth. */
typedef struct wn_pickled {
    wn_pickled_kind kind;
    int64_t integer;
    const char *text;
    struct wn_pickled **items;
    size_t count;
} wn_pickled;

/* Refuses a pickle that names a global other than collections.OrderedDict and those of `allowed`,
 * which ends with NULL. */
wn_status wn_pickle_read(wn_arena *arena, wn_bytes pickle, const char *const *allowed,
                         const wn_pickled **out_value);

#endif
