/* Disjoint sets of a graph's values, by id. A zeroed array of value_count links has each alone. */
#ifndef WN_COMPILER_PASSES_FAMILIES_H
#define WN_COMPILER_PASSES_FAMILIES_H

#include <stddef.h>

typedef struct {
    size_t next; /* one more than the id of a member that is nearer to the head; 0 at the head */
} wn_set_link;

/* The id of the member that stands for the family. */
static inline size_t wn_family_head(wn_set_link *links, size_t id) {
    while (links[id].next) {
        size_t next = links[id].next - 1;
        if (links[next].next)
            links[id] = links[next];
        id = next;
    }
    return id;
}

/* The head of `host` becomes that of both families. */
static inline void wn_family_join(wn_set_link *links, size_t host, size_t guest) {
    host = wn_family_head(links, host);
    guest = wn_family_head(links, guest);
    if (host != guest)
        links[guest].next = host + 1;
}

#endif
