#include "media/formats/speakers.h"

#include "base/status.h"

static const int in_mask_order[] = {SF_CHANNEL_MAP_LEFT,
                                    SF_CHANNEL_MAP_RIGHT,
                                    SF_CHANNEL_MAP_CENTER,
                                    SF_CHANNEL_MAP_LFE,
                                    SF_CHANNEL_MAP_REAR_LEFT,
                                    SF_CHANNEL_MAP_REAR_RIGHT,
                                    SF_CHANNEL_MAP_FRONT_LEFT_OF_CENTER,
                                    SF_CHANNEL_MAP_FRONT_RIGHT_OF_CENTER,
                                    SF_CHANNEL_MAP_REAR_CENTER,
                                    SF_CHANNEL_MAP_SIDE_LEFT,
                                    SF_CHANNEL_MAP_SIDE_RIGHT};

enum { KNOWN = WN_COUNT(in_mask_order), REAR_AT = 4, SIDE_AT = 9, PAIR = 3 };

uint32_t wn_speakers_get(SNDFILE *file, int channels) {
    int map[KNOWN] = {0}, channel = 0;
    uint32_t speakers = 0;
    if (channels > KNOWN ||
        !sf_command(file, SFC_GET_CHANNEL_MAP_INFO, map, channels * (int)sizeof *map))
        return 0;
    for (int bit = 0; bit < KNOWN && channel < channels; bit++)
        if (map[channel] == in_mask_order[bit]) {
            speakers |= 1u << bit;
            channel++;
        }
    return channel == channels ? speakers : 0;
}

void wn_speakers_set(SNDFILE *file, int channels, uint32_t speakers) {
    int map[KNOWN], count = 0;
    /* AIFF and CAF have one name for a lone pair of surrounds, which libsndfile calls rear. */
    int to_rear = speakers >> REAR_AT & PAIR ? 0 : SIDE_AT - REAR_AT;
    for (int bit = 0; bit < KNOWN; bit++)
        if (speakers >> bit & 1)
            map[count++] = in_mask_order[bit < SIDE_AT ? bit : bit - to_rear];
    if (count == channels)
        sf_command(file, SFC_SET_CHANNEL_MAP_INFO, map, count * (int)sizeof *map);
}
