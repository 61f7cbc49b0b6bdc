/* DeepFilterNet3: the makers' network as one step graph, its features and its filters. */
#ifndef WN_TASKS_DENOISE_DFN_H
#define WN_TASKS_DENOISE_DFN_H

#include "tasks/denoise/frame.h"
#include "tasks/denoise/network.h"

enum { WN_DFN_BANDS = 32, WN_DFN_FILTERED_BINS = 96, WN_DFN_TAPS = 5, WN_DFN_LOOKAHEAD = 2 };

/* Where time lies in the network's inputs. */
wn_time_axes wn_dfn_time_axes(void);

/* Refuses a step graph with other ports. */
wn_status wn_dfn_describe(const wn_graph *graph, wn_description *out_description);

/* For wn_denoise_network_create, which adds what all networks have. */
wn_status wn_dfn_create(wn_arena *owner, const wn_graph *graph, bool controls_level,
                        wn_stream_layout *out_layout, wn_denoise_network **out_network);

#endif
