/* DeepFilterNet's config.ini: the settings that change what the signal chain must do. */
#ifndef WN_IMPORT_DFN_CONFIG_H
#define WN_IMPORT_DFN_CONFIG_H

#include "graph/graph.h"

typedef struct {
    float memory;         /* what the features' running means keep from one frame to the next */
    float narrowest_band; /* in bins */
} wn_dfn_settings;

/* Refuses a setting that the chain cannot follow, and attaches the others to `graph` where they are
 * not those of the makers' DeepFilterNet3. */
wn_status wn_dfn_config_attach(const char *config, wn_graph *graph);

wn_status wn_dfn_settings_of(const wn_graph *graph, wn_dfn_settings *out_settings);

#endif
