/* Ports as manifests and `inspect` show them. Both functions give a new reference. */
#ifndef WN_COMPILER_PORTS_H
#define WN_COMPILER_PORTS_H

#include "base/json.h"
#include "graph/graph.h"

/* [{"name", "type", "shape"}], with null for what is not fixed. */
json_t *wn_ports_json(wn_value *const *values, size_t count);

/* [{"name", "shape", "elements"}] */
json_t *wn_bindings_json(wn_tensors bindings);

#endif
