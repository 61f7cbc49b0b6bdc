/* A denoising engine with its weights loaded, which all channels of a recording share. */
#ifndef WN_TASKS_DENOISE_MODEL_H
#define WN_TASKS_DENOISE_MODEL_H

#include <wavenn/denoise.h>

#include "tasks/denoise/description.h"
#include "tasks/denoise/mask.h"

enum { WN_DENOISE_ENGINES = 3 };

/* What the channels have done so far. A frame is one hop of one channel. */
typedef struct {
    int64_t frames, mask_frames;
    int64_t missed_deadlines; /* frames that took longer than their share of a step */
    int64_t clipped_samples;
    double seconds, worst_seconds;
} wn_denoise_counts;

typedef struct {
    wavenn_denoise_engine engine;
    float noisy_share;       /* of the output, for the attenuation limit */
    wavenn_session *session; /* the network, or a compiled mask; else NULL */
    wn_description description;
    wn_mask mask;
    bool is_described; /* the network is not DeepFilterNet3 */
    bool controls_level, began_on_npu;
    wn_denoise_counts counts;
} wn_denoise_model;

const char *wn_denoise_engine_name(wavenn_denoise_engine engine);
wn_status wn_denoise_engine_parse(const char *name, wavenn_denoise_engine *out_engine);

/* `path` and `options` are those of wavenn_denoise_open, and `mask` may replace the built-in one.
 * After a failure `out_model` may still hold a session, for its evidence. */
wn_status wn_denoise_model_open(wn_arena *owner, const char *path, const wn_mask *mask,
                                const wavenn_denoise_options *options, wn_denoise_model *out_model);

/* A new reference to the counts, with the audio classes that they amount to. */
json_t *wn_denoise_counts_json(const wn_denoise_model *model);

/* Adds the counts to `evidence` as "denoise", and the provider where no session states it. */
wn_status wn_denoise_describe(const wn_denoise_model *model, json_t *evidence);

#endif
