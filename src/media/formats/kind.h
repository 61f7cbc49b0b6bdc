/* What the first bytes of a recording say that it is. */
#ifndef WN_MEDIA_FORMATS_KIND_H
#define WN_MEDIA_FORMATS_KIND_H

#include "media/formats/feed.h"

typedef enum {
    WN_KIND_UNKNOWN, /* bare samples, a rare format, or no audio */
    WN_KIND_WAV,
    WN_KIND_FLAC,
    WN_KIND_OGG,
    WN_KIND_PLAIN, /* libsndfile may read it, but only from a file */
    WN_KIND_CODED, /* FFmpeg's */
} wn_audio_kind;

/* Looks at `*offset`, and moves that past an ID3 tag in front of a FLAC. Bare samples are nearly
 * always told from their first 12 bytes, so a live source is not kept waiting. */
wn_status wn_audio_kind_at(wn_feed *feed, int64_t *offset, wn_audio_kind *out_kind);

#endif
