/* Recordings get joined end to end, and headers misstate sizes. A part is the run of a feed's
 * bytes that one decoder should see. Where it ends is found on the way, so pipes work too. */
#ifndef WN_MEDIA_FORMATS_PART_H
#define WN_MEDIA_FORMATS_PART_H

#include "media/formats/feed.h"

#define WN_PART_ENDLESS (INT64_MAX / 4)

typedef struct wn_part wn_part;
struct wn_part {
    wn_feed *feed;
    int64_t start, position;
    int64_t end; /* as far as it is known */
    /* Called at `end`. It moves that on, or sets itself to NULL. */
    wn_status (*extend)(wn_part *part);
    int64_t promised_end; /* a feed that ends before this is truncated */
    int64_t next;         /* where another part may start; 0 if none can */
    int64_t mark;         /* for `extend` to remember something by */
    bool truncated;
};

/* All of `feed` from `start`. */
wn_part wn_part_whole(wn_feed *feed, int64_t start);

/* Some bytes at the position, which is left alone. None means the end. */
wn_status wn_part_view(wn_part *part, wn_bytes *out_bytes);

#endif
