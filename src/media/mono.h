/* Any recording as one channel, a block at a time. */
#ifndef WN_MEDIA_MONO_H
#define WN_MEDIA_MONO_H

#include "media/audio.h"

enum { WN_MONO_BLOCK = 4096 };

/* What one read brought, which is valid until the next. */
typedef struct {
    const float *samples; /* one channel */
    const float *frames;  /* as the recording has them */
    size_t count;         /* at most WN_MONO_BLOCK, and 0 only at the end */
} wn_mono_block;

typedef struct wn_mono wn_mono;

/* `channel` counts from 1; 0 takes the mean of all, with those that would cancel the others turned
 * over. A pipe is read 10 ms at a time, so that a live source is not kept waiting. */
wn_status wn_mono_create(wn_arena *owner, wn_audio_reader *reader, int channel, wn_mono **out_mono);

wn_status wn_mono_read(wn_mono *mono, wn_mono_block *out_block);

#endif
