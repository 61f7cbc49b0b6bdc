/* What the parts of the .nemo import share. */
#ifndef WN_IMPORT_NEMO_PARTS_H
#define WN_IMPORT_NEMO_PARTS_H

#include "base/json.h"
#include "graph/graph.h"

typedef struct {
    wn_arena *scratch;
    wn_graph *graph;
    wn_tensors state;
    bool *accounted; /* for each tensor of the state */
} wn_nemo;

/* Accounts for the tensor "`module`.`name`". NULL if there is none. */
const wn_tensor *wn_nemo_take(wn_nemo *nemo, const char *module, const char *name);

/* The same for one that must be there, finite and of this shape; -1 stands for any size. */
wn_status wn_nemo_need(wn_nemo *nemo, const char *module, const char *name, wn_shape shape,
                       const wn_tensor **out_tensor);

/* Whether a section of the configuration makes this class, in whichever Python module. */
bool wn_nemo_makes(const json_t *section, const char *class_name);

/* Refuses a section unless each key of `usual`, an object in JSON, is absent from it or has the
 * same value. */
wn_status wn_nemo_expect(wn_nemo *nemo, const json_t *section, const char *usual);

/* network.c and features.c; both take the whole configuration. */
wn_status wn_nemo_build_network(wn_nemo *nemo, const json_t *config);
wn_status wn_nemo_attach_features(wn_nemo *nemo, const json_t *config);

#endif
