/* Where the samples lie in an AIFF, AU, CAF, Wave64, big-endian WAV or WMA. Neither libsndfile nor
 * FFmpeg tells reliably that one is cut short, or reads all of them from a pipe. */
#ifndef WN_MEDIA_FORMATS_EXTENT_H
#define WN_MEDIA_FORMATS_EXTENT_H

#include "media/formats/feed.h"

typedef struct {
    int64_t start; /* 0 for another format */
    int64_t end;   /* 0 where the header has a placeholder */
    bool is_big_endian;
} wn_sound_extent;

wn_status wn_sound_extent_of(wn_feed *feed, wn_sound_extent *out_extent);

/* A program that cannot go back to its header writes a size just under 2 or 4 GiB there. */
bool wn_size_is_placeholder(uint64_t size);

#endif
