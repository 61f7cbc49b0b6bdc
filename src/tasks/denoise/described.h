/* A network that takes and gives the forms of a frame that description.h lists. */
#ifndef WN_TASKS_DENOISE_DESCRIBED_H
#define WN_TASKS_DENOISE_DESCRIBED_H

#include "tasks/denoise/network.h"

/* For wn_denoise_network_create, which adds what all networks have. */
wn_status wn_described_create(wn_arena *owner, const wn_graph *graph, wn_description description,
                              wn_stream_layout *out_layout, wn_denoise_network **out_network);

#endif
