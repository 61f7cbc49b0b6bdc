#include "media/formats/part.h"

wn_part wn_part_whole(wn_feed *feed, int64_t start) {
    return (wn_part){feed, start, start, WN_PART_ENDLESS};
}

wn_status wn_part_view(wn_part *part, wn_bytes *out_bytes) {
    while (part->position >= part->end && part->extend)
        WN_TRY(part->extend(part));
    *out_bytes = (wn_bytes){0};
    if (part->position >= part->end)
        return WN_OK;
    WN_TRY(wn_feed_view(part->feed, part->position, 1, out_bytes));
    out_bytes->size = (size_t)WN_MIN((int64_t)out_bytes->size, part->end - part->position);
    part->truncated |= !out_bytes->size && part->position < part->promised_end;
    return WN_OK;
}
