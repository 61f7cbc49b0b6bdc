/* Audio of any rate and any number of channels through an engine. */
#ifndef WN_TOOLS_DENOISE_H
#define WN_TOOLS_DENOISE_H

#include "media/audio.h"
#include "tasks/denoise/model.h"

enum { WN_DENOISE_MOST_CHANNELS = 256 };

/* Gives `sink` as many frames as `reader` has, at its rate and in step with them. Each channel is
 * denoised by itself. The memory used does not depend on the length. */
wn_status wn_denoise_audio(wn_denoise_model *model, wn_audio_reader *reader, wn_audio_sink sink,
                           const wavenn_reporter *reporter);

#endif
