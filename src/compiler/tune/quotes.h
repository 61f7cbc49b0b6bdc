/* What a device has said of plans. The simulator's word is kept in a file, for a later search. */
#ifndef WN_COMPILER_TUNE_QUOTES_H
#define WN_COMPILER_TUNE_QUOTES_H

#include "base/hash.h"

typedef struct {
    wn_digest plan;
    bool refused;
    int64_t total, shader_operations;
    int64_t *weights; /* how the total is shared among the plan's calls */
    size_t call_count;
} wn_quote;

typedef struct {
    wn_quote *items;
    size_t count;
    bool has_changed; /* since they were read */
} wn_quotes;

/* Leaves out the entries that make no sense. */
wn_status wn_quotes_read(wn_arena *arena, const char *path, wn_quotes *out_quotes);
wn_status wn_quotes_write(const char *path, const wn_quotes *quotes);

/* NULL if there is none. */
const wn_quote *wn_quotes_find(const wn_quotes *quotes, const wn_digest *plan);

#endif
