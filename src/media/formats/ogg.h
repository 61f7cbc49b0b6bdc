/* The links of an Ogg chain. FFmpeg drops later links of some kinds, so it gets one at a time. */
#ifndef WN_MEDIA_FORMATS_OGG_H
#define WN_MEDIA_FORMATS_OGG_H

#include "media/formats/part.h"

/* Narrows a whole part to its first link. Opus always decodes at 48 kHz, so `out_rate` is the
 * lowest of its rates that holds what was recorded; for other codecs it is 0. */
wn_status wn_ogg_open(wn_part *part, int *out_rate);

#endif
