/* Between WAV's channel mask and libsndfile's channel map, which CAF and AIFF have. */
#ifndef WN_MEDIA_FORMATS_SPEAKERS_H
#define WN_MEDIA_FORMATS_SPEAKERS_H

#include <sndfile.h>
#include <stdint.h>

/* 0 if the file states none, or an order that a mask cannot. */
uint32_t wn_speakers_get(SNDFILE *file, int channels);

/* Does nothing where the container has no name for the layout. */
void wn_speakers_set(SNDFILE *file, int channels, uint32_t speakers);

#endif
