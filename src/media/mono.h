/* Any recording as one channel at a chosen rate, a block at a time. */
#ifndef WN_MEDIA_MONO_H
#define WN_MEDIA_MONO_H

#include "media/audio.h"

/* What one read brought. Resampling holds samples back, so the two parts need not be equally long,
 * and either may be empty. Both are valid until the next read. */
typedef struct {
    const float *samples; /* one channel, at the chosen rate */
    size_t count;
    const float *frames; /* as the recording has them */
    size_t frame_count;
    bool ended; /* nothing came, and nothing more will */
} wn_mono_block;

typedef struct wn_mono wn_mono;

/* `channel` counts from 1; 0 takes the mean of all, with those that would cancel the others
 * turned over. A pipe is read 10 ms at a time, so that a live
 * source is not kept waiting. */
wn_status wn_mono_create(wn_arena *owner, wn_audio_reader *reader, int channel, int rate,
                         wn_mono **out_mono);

wn_status wn_mono_read(wn_mono *mono, wn_mono_block *out_block);

#endif
