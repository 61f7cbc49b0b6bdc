#include "tasks/vad/rules.h"

#include <math.h>

/* The defaults are those of Silero's own tools. */
#define HYSTERESIS 0.15
#define LOWEST_OFFSET 0.01
#define PAD 0.03
#define MIN_SPEECH 0.25
#define MIN_SILENCE 0.1

#define LEAST_MAX_SPEECH 0.1
#define LONGEST 3600.0
#define CUT_MARGIN 0.5 /* so that no piece is a syllable alone */
#define SLACK 1e-6     /* of a sample, as few decimal fractions are exact */

static double given_or(double given, double usual) {
    return given == WAVENN_VAD_ZERO ? 0 : given == 0 ? usual : given;
}

static wavenn_vad_options completed(const wavenn_vad_options *options) {
    wavenn_vad_options full = *options;
    full.onset = given_or(full.onset, WN_VAD_ONSET);
    full.offset =
        given_or(full.offset, fmax(full.onset - HYSTERESIS, fmin(full.onset, LOWEST_OFFSET)));
    full.pad_before = given_or(full.pad_before, PAD);
    full.pad_after = given_or(full.pad_after, PAD);
    full.min_speech = given_or(full.min_speech, MIN_SPEECH);
    full.min_silence = given_or(full.min_silence, MIN_SILENCE);
    return full;
}

static bool lies_in(double value, double least, double most) {
    return value >= least && value <= most;
}

wn_status wn_vad_rules_check(const wavenn_vad_options *options) {
    const wavenn_vad_options *o = options;
    if ((unsigned)o->results > WAVENN_VAD_BOTH)
        return wn_fail(WAVENN_USAGE, "there is no kind of results number %d", (int)o->results);
    if (o->results == WAVENN_VAD_PROBABILITIES &&
        (o->onset || o->offset || o->pad_before || o->pad_after || o->min_speech ||
         o->min_silence || o->max_speech))
        return wn_fail(WAVENN_USAGE, "rules shape events; set `results` to WAVENN_VAD_EVENTS");
    wavenn_vad_options full = completed(options);
    if (!lies_in(full.onset, 0, 1) || !lies_in(full.offset, 0, full.onset))
        return wn_fail(WAVENN_USAGE, "the onset and the offset are probabilities from 0 to 1, and "
                                     "the offset cannot be the higher");
    double spans[] = {full.pad_before, full.pad_after, full.min_speech, full.min_silence};
    for (size_t i = 0; i < WN_COUNT(spans); i++)
        if (!lies_in(spans[i], 0, LONGEST))
            return wn_fail(WAVENN_USAGE, "pads and minimum durations are from 0 to %g seconds",
                           LONGEST);
    double least = fmax(full.min_speech, LEAST_MAX_SPEECH);
    if (full.max_speech && !lies_in(full.max_speech, least, LONGEST))
        return wn_fail(WAVENN_USAGE,
                       "the maximum length of speech is from %g to %g seconds, and no less than "
                       "the minimum",
                       least, LONGEST);
    return WN_OK;
}

wn_segment_rules wn_vad_rules(const wavenn_vad_options *options, int rate, size_t hop,
                              int own_rate) {
    wavenn_vad_options full = completed(options);
    int64_t most = (int64_t)(full.max_speech * own_rate + SLACK) * rate / own_rate;
    return (wn_segment_rules){full.onset,
                              full.offset,
                              (int64_t)hop,
                              llround(full.pad_before * rate),
                              llround(full.pad_after * rate),
                              llround(full.min_speech * rate),
                              llround(full.min_silence * rate),
                              most,
                              WN_MIN(most / 4, llround(CUT_MARGIN * rate))};
}
