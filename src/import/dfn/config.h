/* DeepFilterNet's config.ini: the settings that change what the signal chain must do. */
#ifndef WN_IMPORT_DFN_CONFIG_H
#define WN_IMPORT_DFN_CONFIG_H

#include "graph/graph.h"

/* Refuses a setting that the chain cannot follow, and attaches the others to `graph` where they are
 * not those of the makers' DeepFilterNet3. */
wn_status wn_dfn_config_attach(const char *config, wn_graph *graph);

#endif
