/* Union-find on a graph's values, by id. A zeroed array of value_count links has each alone. */
#ifndef WN_COMPILER_PASSES_UNION_FIND_H
#define WN_COMPILER_PASSES_UNION_FIND_H

#include <stddef.h>

typedef struct {
    size_t next; /* one more than the id of a member that is nearer to the root; 0 at the root */
} wn_set_link;

/* The id of the member that stands for the set. */
static inline size_t wn_set_find(wn_set_link *links, size_t id) {
    while (links[id].next) {
        size_t next = links[id].next - 1;
        if (links[next].next)
            links[id] = links[next];
        id = next;
    }
    return id;
}

/* The root of `host` becomes that of both sets. */
static inline void wn_set_union(wn_set_link *links, size_t host, size_t guest) {
    host = wn_set_find(links, host);
    guest = wn_set_find(links, guest);
    if (host != guest)
        links[guest].next = host + 1;
}

#endif
