/* One channel of audio, whole in memory, for training and scoring. */
#ifndef WN_MEDIA_RECORDING_H
#define WN_MEDIA_RECORDING_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    const float *samples;
    size_t count;
    int rate;
} wn_recording;

/* The mean of a file's channels, at its own rate, up to `most_seconds`. Refuses an empty file. */
wn_status wn_recording_read(wn_arena *arena, const char *path, int most_seconds,
                            wn_recording *out_recording);

wn_status wn_recording_resample(wn_arena *arena, wn_recording recording, int rate,
                                wn_recording *out_recording);

/* Whether `path` ends as the name of an audio file does. */
bool wn_recording_has_ending(const char *path);

/* The audio files in a folder and in those below it, sorted. Refuses a folder that has none. */
wn_status wn_recordings_list(wn_arena *arena, const char *folder, const char ***out_paths,
                             size_t *out_count);

#endif
