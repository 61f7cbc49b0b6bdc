/* The settings of a DeepFilterNet that change what the signal chain must do. They travel with its
 * graph, as an attachment. */
#ifndef WN_TASKS_DENOISE_DFN_SETTINGS_H
#define WN_TASKS_DENOISE_DFN_SETTINGS_H

#include "graph/graph.h"

typedef struct {
    float memory;         /* what the features' running means keep from one frame to the next */
    float narrowest_band; /* in bins */
} wn_dfn_settings;

/* Those of the makers' DeepFilterNet3, which need no attachment. */
#define WN_DFN_USUAL_SETTINGS ((wn_dfn_settings){0.99f, 2})

bool wn_dfn_settings_are_sound(wn_dfn_settings settings);

wn_status wn_dfn_settings_attach(wn_dfn_settings settings, wn_graph *graph);
wn_status wn_dfn_settings_of(const wn_graph *graph, wn_dfn_settings *out_settings);

#endif
