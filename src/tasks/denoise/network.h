/* One channel through a network, with the signal chain around it: DeepFilterNet3's own, or the one
 * that a description gives. */
#ifndef WN_TASKS_DENOISE_NETWORK_H
#define WN_TASKS_DENOISE_NETWORK_H

#include <wavenn/session.h>

#include "session/sequence.h"
#include "tasks/denoise/description.h"

/* Each kind's struct starts with this. */
typedef struct wn_denoise_network {
    wn_status (*enhance)(struct wn_denoise_network *self, float *out_hop); /* `bins` */
    void (*reset)(struct wn_denoise_network *self);                        /* may be NULL */
    wn_description description;

    wn_sequence *sequence;
    wn_stft *stft;
    wn_complex *bins; /* of the newest frame */
} wn_denoise_network;

/* Of the graph that --task denoise prepares; it may be NULL. */
wn_status wn_denoise_network_describe(const wn_graph *graph, wn_description *out_description);

/* `session` runs the network a frame at a time, must outlive it, and may serve other channels too.
 * With `controls_level` DeepFilterNet3 hears faint and loud signals at a level that it knows. */
wn_status wn_denoise_network_create(wn_arena *owner, wavenn_session *session, bool controls_level,
                                    wn_denoise_network **out_network);

/* The hops by which its output lags. */
size_t wn_denoise_network_delay(const wn_denoise_network *network);

wn_status wn_denoise_network_step(wn_denoise_network *network, const float *hop, float *out_hop);
void wn_denoise_network_reset(wn_denoise_network *network);

#endif
