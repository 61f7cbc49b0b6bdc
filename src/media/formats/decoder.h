/* One part of a recording as floats, from whichever of libsndfile and FFmpeg suits it. */
#ifndef WN_MEDIA_FORMATS_DECODER_H
#define WN_MEDIA_FORMATS_DECODER_H

#include "media/formats/ffmpeg.h"
#include "media/formats/kind.h"

typedef struct {
    wn_audio_info info;
    size_t tracks; /* of which the first is read */

    /* Once it has ended. */
    bool is_truncated;
    const char *complaint; /* of FFmpeg, which went on; may be NULL */
    int64_t next;          /* where another part may start; 0 if none can */

    wn_part part, decoded; /* the second is FFmpeg's output */
    wn_part *samples;      /* the one of them that libsndfile reads, if any */
    wn_decoding *decoding;
    SNDFILE *file;
    wn_status failure; /* in one of libsndfile's callbacks */
    bool is_open, is_drained;
    int64_t position;
    double promised_seconds;
} wn_decoder;

/* Bare samples, of the rate, channels and encoding of `info`. */
wn_status wn_decoder_open_bare(wn_arena *owner, wn_feed *feed, wn_audio_info info,
                               wn_decoder **out_decoder);

/* `extras` is filled from `keeper`. `before` is zeroed for a recording's first part; a later one is
 * converted to its rate and channels if FFmpeg decodes it. */
wn_status wn_decoder_open(wn_arena *owner, wn_part part, wn_audio_kind kind, wn_audio_info before,
                          wn_arena *keeper, wn_audio_extras *extras, wn_decoder **out_decoder);

/* Gives fewer frames than `capacity` only at the end. */
wn_status wn_decoder_read(wn_decoder *decoder, float *frames, size_t capacity, size_t *out_count);

#endif
