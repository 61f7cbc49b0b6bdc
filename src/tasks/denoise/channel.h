/* One channel of audio at the model's rate through an engine, with the engine's delay taken out. */
#ifndef WN_TASKS_DENOISE_CHANNEL_H
#define WN_TASKS_DENOISE_CHANNEL_H

#include "tasks/denoise/model.h"

typedef struct wn_channel wn_channel;

/* `model` must outlive it, and counts its frames. `siblings` channels, this one among them, share
 * the time of each step. Nothing is allocated later. */
wn_status wn_channel_create(wn_arena *owner, wn_denoise_model *model, int siblings,
                            wn_channel **out_channel);

/* The model's rate, and the samples that each step takes and gives. */
int wn_channel_rate(const wn_channel *channel);
size_t wn_channel_hop(const wn_channel *channel);

/* The most samples that must follow one before it comes out. */
size_t wn_channel_delay(const wn_channel *channel);

/* These behave as wavenn/stream.h describes, on samples that are known to be sound. */
wn_status wn_channel_push(wn_channel *channel, const float *samples, size_t count,
                          size_t *out_taken);
size_t wn_channel_pull(wn_channel *channel, float *out_samples, size_t capacity);
wn_status wn_channel_flush(wn_channel *channel);
void wn_channel_reset(wn_channel *channel);

/* The selector runs both other engines anyway. This keeps what each of the three gives in
 * `outputs[engine]`, which has room for all that will be pushed, so that one pass scores them. */
void wn_channel_record(wn_channel *channel, float *const outputs[WN_DENOISE_ENGINES]);

#endif
