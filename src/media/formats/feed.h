/* The bytes of a file or a pipe, addressed alike. A pipe's are held until they are let go. */
#ifndef WN_MEDIA_FORMATS_FEED_H
#define WN_MEDIA_FORMATS_FEED_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/bytes.h"

/* The most that may come before a recording's first sample, pictures included. */
#define WN_FEED_MOST_HELD (64 << 20)

/* Waits for at least one byte. It gives none only at the end. */
typedef wn_status (*wn_feed_pull)(void *context, void *bytes, size_t capacity, size_t *out_count);

typedef struct {
    const char *name;
    const char *path; /* NULL for a pipe */
    int descriptor;
    int64_t size; /* of a file */
    wn_feed_pull pull;
    void *context;

    uint8_t *held;
    size_t count, capacity;
    int64_t first, needed_from;
    bool ended;
} wn_feed;

/* "-" is standard input. */
wn_status wn_feed_open(wn_arena *owner, const char *path, wn_feed **out_feed);
wn_status wn_feed_from(wn_arena *owner, const char *name, wn_feed_pull pull, void *context,
                       wn_feed **out_feed);

/* All that is at hand from `offset` on, which is fewer than `least` bytes only at the end. It is
 * valid until the next view. */
wn_status wn_feed_view(wn_feed *feed, int64_t offset, size_t least, wn_bytes *out_bytes);

/* Whether a view of one byte would not have to wait. */
bool wn_feed_is_ready(const wn_feed *feed, int64_t offset);

/* Nothing before `offset` will be viewed again. */
void wn_feed_let_go(wn_feed *feed, int64_t offset);

bool wn_bytes_have(wn_bytes bytes, size_t offset, const char *text);

/* Unsigned numbers of `size` bytes. wn_put_little returns the place after the one that it wrote. */
uint64_t wn_little(const uint8_t *bytes, int size);
uint64_t wn_big(const uint8_t *bytes, int size);
uint8_t *wn_put_little(uint8_t *bytes, uint64_t number, int size);

#endif
