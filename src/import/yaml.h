/* Configuration files in YAML, as JSON values. */
#ifndef WN_IMPORT_YAML_H
#define WN_IMPORT_YAML_H

#include "base/bytes.h"
#include "base/json.h"

/* Reads the first document, which `arena` then owns. An unquoted scalar becomes null, a boolean or
 * a number if it spells one. */
wn_status wn_yaml_decode(wn_arena *arena, wn_bytes yaml, json_t **out_value);

/* For what users write: it refuses what would be lost, such as a key that stands twice. */
wn_status wn_yaml_decode_strictly(wn_arena *arena, wn_bytes yaml, json_t **out_value);

#endif
