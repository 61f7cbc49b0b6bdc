/* Which channel of which layer each element of a value is. That is read from the graph, so it holds
 * in any layout, and after any joining, slicing and transposing. */
#ifndef WN_SESSION_CHANNELS_H
#define WN_SESSION_CHANNELS_H

#include "graph/graph.h"

typedef enum {
    WN_CHANNEL_PLAIN, /* of a range that only its values tell */
    WN_CHANNEL_SCORE, /* a probability by itself, as of a Sigmoid; it may rightly stay near zero */
    WN_CHANNEL_SHARE  /* one of those that a Softmax makes sum to one */
} wn_channel_kind;

typedef struct {
    wn_channel_kind kind;
    bool is_gated;     /* by a function that keeps little of what is negative, such as SiLU */
    size_t part;       /* channels that took the same way here share it, and are neighbours */
    const char *layer; /* the source node that made it; NULL if none did */
    size_t index;      /* among that node's channels */
} wn_channel;

typedef struct {
    uint32_t *of; /* each element's index into `items` */
    wn_channel *items;
    size_t count;
    double scale, zero; /* real = scale * (element - zero) */
} wn_channels;

/* `value` is of the specialised `graph`, which must outlive the result. */
wn_status wn_channels_find(wn_arena *arena, const wn_graph *graph, const wn_value *value,
                           wn_channels *out_channels);

#endif
