#include "media/mono.h"

#include <math.h>

#define MEMORY 0.8 /* of the sums, from one 10 ms to the next */
#define FAINT 1e-3 /* the share of the other's power under which one cancels nothing */
#define SILENT 1e-10
#define OPPOSED (-0.5) /* the correlation from which a channel is turned over */

/* A miswired microphone or cable inverts a channel, and the mean of the two is silence. So each
 * channel is compared with the mix of those before it, and is turned over while it opposes that. */
typedef struct {
    double sum, sum_before;              /* in this period */
    double product, power, power_before; /* in it, and fading, in those before */
    float weight, sign;                  /* the weight glides to the sign, to make no click */
} polarity;

struct wn_mono {
    wn_audio_reader *reader;
    int channels, first_channel, mixed_channels;
    size_t block;
    float *frames, *mixed;
    polarity *polarities;
    int period, elapsed; /* in frames */
};

wn_status wn_mono_create(wn_arena *owner, wn_audio_reader *reader, int channel,
                         wn_mono **out_mono) {
    wn_audio_info info = wn_audio_describe(reader);
    if (channel < 0 || channel > info.channels)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "there is no channel %d; the recording has %d",
                             channel, info.channels);
    wn_mono *mono;
    WN_NEW(owner, mono, 1);
    *mono = (wn_mono){.reader = reader,
                      .channels = info.channels,
                      .first_channel = channel ? channel - 1 : 0,
                      .mixed_channels = channel ? 1 : info.channels,
                      .block = info.frames < 0 ? (size_t)WN_MIN(info.rate / 100, WN_MONO_BLOCK)
                                               : WN_MONO_BLOCK,
                      .period = info.rate / 100};
    WN_NEW(owner, mono->polarities, (size_t)mono->mixed_channels);
    for (int i = 0; i < mono->mixed_channels; i++)
        mono->polarities[i] = (polarity){.weight = 1, .sign = 1};
    WN_NEW(owner, mono->frames, mono->block * (size_t)info.channels);
    WN_NEW(owner, mono->mixed, mono->block);
    *out_mono = mono;
    return WN_OK;
}

/* An offset that the channels share is no likeness, so the means are taken out. */
static void judge(polarity *p, int period) {
    double product = p->product - p->sum * p->sum_before / period;
    double power = p->power - p->sum * p->sum / period;
    double power_before = p->power_before - p->sum_before * p->sum_before / period;
    bool both_sound = fmin(power, power_before) > FAINT * fmax(power, power_before) + SILENT;
    if (both_sound && product < OPPOSED * sqrt(power * power_before))
        p->sign = -1;
    else if (both_sound && product > 0)
        p->sign = 1;
    *p = (polarity){0,         0,      MEMORY * product, MEMORY * power, MEMORY * power_before,
                    p->weight, p->sign};
}

static float mix(wn_mono *mono, const float *frame) {
    bool is_due = ++mono->elapsed == mono->period;
    float sum = frame[0], glide = 4.0f / (float)mono->period;
    mono->elapsed = is_due ? 0 : mono->elapsed;
    for (int channel = 1; channel < mono->mixed_channels; channel++) {
        polarity *p = &mono->polarities[channel];
        double sample = frame[channel], before = sum;
        p->sum += sample;
        p->sum_before += before;
        p->product += sample * before;
        p->power += sample * sample;
        p->power_before += before * before;
        p->weight = WN_MAX(-1, WN_MIN(1, p->weight + glide * p->sign));
        sum += p->weight * frame[channel];
        if (is_due)
            judge(p, mono->period);
    }
    return sum / (float)mono->mixed_channels;
}

wn_status wn_mono_read(wn_mono *mono, wn_mono_block *out_block) {
    size_t count;
    WN_TRY(wn_audio_read(mono->reader, mono->frames, mono->block, &count));
    *out_block =
        (wn_mono_block){mono->channels > 1 ? mono->mixed : mono->frames, mono->frames, count};
    for (size_t i = 0; mono->channels > 1 && i < count; i++)
        mono->mixed[i] = mix(mono, mono->frames + i * (size_t)mono->channels + mono->first_channel);
    return WN_OK;
}
