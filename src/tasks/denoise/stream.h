/* A stream on a model that is open already, so that the channels of a recording can share it. */
#ifndef WN_TASKS_DENOISE_STREAM_H
#define WN_TASKS_DENOISE_STREAM_H

#include "tasks/denoise/model.h"

/* As wavenn_denoise_open gives it. It is closed with `owner`, and leaves the model's session open.
 * See wn_channel_create for `siblings`. */
wn_status wn_denoise_stream_create(wn_arena *owner, wn_denoise_model *model, int rate, int siblings,
                                   wavenn_stream **out_stream);

#endif
