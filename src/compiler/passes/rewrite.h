/* A rewrite changes how a graph is written, for the chip's sake. compiler/pipeline.c says which
 * ones a graph gets, and in what order. Nothing stored depends on one, so each may change. */
#ifndef WN_COMPILER_PASSES_REWRITE_H
#define WN_COMPILER_PASSES_REWRITE_H

#include "base/json.h"
#include "compiler/passes/parameters.h"

enum { WN_MOST_OPTIONS = 4 };

typedef struct {
    const char *name;

    /* `apply` gets a node that fits, with the graph's cursor at it, and may still leave it as it
     * is. It notes its failures in the graph. Uses are counted as of before the walk. */
    bool (*fits)(const wn_node *node, int option);
    void (*apply)(wn_graph *graph, wn_node *node, int option);

    /* The rest may be left out. */
    const char *option_name;      /* in the record, if the option is a limit of the chip */
    int options[WN_MOST_OPTIONS]; /* that the tuner tries; 0 ends the list early */
    bool backwards;               /* the walk starts at the last node */
    /* A further condition, for a node that fits, which takes memory to work out. */
    wn_status (*confirm)(const wn_node *node, bool *out_fits);

    /* In place of `fits` and `apply`, where no node can be changed by itself. */
    wn_status (*apply_to_all)(wn_graph *graph, const wn_parameters *parameters);
    /* Adds its parameters to an object of the record. `graph` is the one that it is about to get.
     */
    wn_status (*record)(const wn_graph *graph, const wn_parameters *parameters, json_t *object);
} wn_rewrite;

/* `rewrites/NAME.c` defines `wn_rewrite_NAME`. */
#define WN_REWRITE(name) extern const wn_rewrite wn_rewrite_##name;
#include "compiler/passes/rewrites.def"
#undef WN_REWRITE

/* Asks both of the rewrite's conditions. */
wn_status wn_rewrite_fits(const wn_rewrite *rewrite, const wn_node *node, int option,
                          bool *out_fits);

/* Applies it wherever it fits a specialised, tidy graph, and then tidies and verifies that. */
wn_status wn_apply_rewrite(wn_graph *graph, const wn_rewrite *rewrite,
                           const wn_parameters *parameters);

/* For `record`. Appends {"value": ID, "name": ...} to `list`, which owns it. */
wn_status wn_record_value(json_t *list, const wn_value *value, json_t **out_item);
wn_status wn_record_numbers(json_t *object, const char *key, const double *numbers, size_t count);

#endif
