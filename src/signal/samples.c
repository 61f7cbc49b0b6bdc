#include "signal/samples.h"

#include <math.h>
#include <string.h>

#include "signal/audio_class.h"

wn_status wn_audio_check_rate(int64_t rate) {
    if (rate >= WN_AUDIO_MIN_RATE && rate <= WN_AUDIO_MAX_RATE)
        return WN_OK;
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "a sample rate of %lld Hz is outside %d to %d",
                         (long long)rate, WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE);
}

wn_status wn_audio_gather(void *end, const float *samples, size_t count) {
    *(float **)end = mempcpy(*(float **)end, samples, count * sizeof *samples);
    return WN_OK;
}

wn_status wn_audio_check(const float *frames, size_t count, int channels, int rate,
                         int64_t position) {
    for (size_t i = 0; i < count * (size_t)channels; i++) {
        float sample = frames[i];
        if (fabsf(sample) <= WN_AUDIO_LOUDEST)
            continue;
        long long frame = position + (int64_t)i / channels;
        return WN_AUDIO_FAIL(WN_AUDIO_NUMERIC,
                             "sample %lld (at %.3f s) is %s; repair the recording or its source",
                             frame, (double)frame / rate,
                             isnan(sample)   ? "NaN"
                             : isinf(sample) ? "infinite"
                                             : "more than 65,536 times full scale");
    }
    return WN_OK;
}
