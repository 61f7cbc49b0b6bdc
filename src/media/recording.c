/* Whole recordings, on top of the readers and resamplers that work in blocks. */
#include "media/recording.h"

#include "base/path.h"
#include "media/audio.h"
#include "signal/resample.h"

enum { BLOCK = 8192 };

static float mean(const float *frame, int channels) {
    float sum = 0;
    for (int channel = 0; channel < channels; channel++)
        sum += frame[channel];
    return sum / (float)channels;
}

wn_status wn_recording_read(wn_arena *arena, const char *path, int most_seconds,
                            wn_recording *out_recording) {
    WN_SCRATCH(scratch);
    wn_audio_reader *reader;
    WN_TRY(wn_audio_open(&scratch, path, (wn_pcm){0}, NULL, &reader));
    wn_audio_info info = wn_audio_describe(reader);
    size_t most = (size_t)most_seconds * info.rate, count = 0;
    float *frames, *samples = NULL;
    WN_NEW(&scratch, frames, BLOCK * (size_t)info.channels);
    for (size_t fresh = 1; fresh && count < most;) {
        WN_TRY(wn_audio_read(reader, frames, WN_MIN((size_t)BLOCK, most - count), &fresh));
        for (size_t i = 0; i < fresh; i++)
            WN_APPEND(&scratch, samples, count, mean(frames + i * info.channels, info.channels));
    }
    if (!count)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s holds no samples", path);
    WN_NEED(samples = wn_arena_copy(arena, samples, count * sizeof *samples));
    *out_recording = (wn_recording){samples, count, info.rate};
    return WN_OK;
}

wn_status wn_recording_resample(wn_arena *arena, wn_recording recording, int rate,
                                wn_recording *out_recording) {
    WN_SCRATCH(scratch);
    wn_resampler *resampler;
    float *samples, *end;
    WN_TRY(wn_resampler_create(&scratch, recording.rate, rate,
                               (wn_audio_sink){wn_audio_gather, &end}, &resampler));
    WN_NEW(arena, samples, recording.count * (size_t)rate / (size_t)recording.rate + 1);
    end = samples;
    WN_TRY(wn_resampler_push(resampler, recording.samples, recording.count));
    WN_TRY(wn_resampler_flush(resampler));
    *out_recording = (wn_recording){samples, (size_t)(end - samples), rate};
    return WN_OK;
}

bool wn_recording_has_ending(const char *path) {
    return wn_path_ends_in(path, ".wav .flac .ogg .opus .mp3 .aif .aiff .au .caf .w64 .oga .m4a "
                                 ".mp4 .mov .webm .mka .mkv .aac .wma");
}

wn_status wn_recordings_list(wn_arena *arena, const char *folder, const char ***out_paths,
                             size_t *out_count) {
    wn_paths found = {0};
    WN_TRY(wn_folder_walk(arena, folder, wn_recording_has_ending, &found));
    *out_paths = found.items;
    *out_count = found.count;
    if (!*out_count)
        return wn_fail(WAVENN_INVALID, "%s holds no WAV, FLAC or other audio file", folder);
    return WN_OK;
}
