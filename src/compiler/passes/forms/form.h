/* Forms: other ways to write a few nodes that compute the same function. Whether one is cheaper
 * depends on how the driver then tiles the whole graph, so the tuner chooses them, and the rewrite
 * `recast` replays its choices. docs/tuning.md describes each. */
#ifndef WN_COMPILER_PASSES_FORMS_FORM_H
#define WN_COMPILER_PASSES_FORMS_FORM_H

#include "compiler/passes/edit.h"
#include "compiler/passes/window.h"

enum { WN_MOST_OPTIONS = 8 };

typedef struct {
    const char *name;
    int options[WN_MOST_OPTIONS]; /* each form says what they mean; 0 ends the list early */
    bool (*fits)(const wn_node *node, int option);
    /* The graph is tidy, and its cursor at the node. Failures are left to wn_graph_tidy. */
    void (*apply)(wn_graph *graph, wn_node *node, int option);
    /* May be NULL. A further condition, for a node that fits, which takes memory to work out. */
    wn_status (*confirm)(const wn_node *node, bool *out_fits);
} wn_form;

/* Asks both of the form's conditions. */
wn_status wn_form_fits(const wn_form *form, const wn_node *node, int option, bool *out_fits);

/* In the order in which they are best tried. */
#define WN_FORMS(X)                                                                                \
    X(subsample)                                                                                   \
    X(polyphase)                                                                                   \
    X(merge_pair)                                                                                  \
    X(merge_siblings)                                                                              \
    X(absorb_add)                                                                                  \
    X(space_to_depth)                                                                              \
    X(pool_early)                                                                                  \
    X(pool_again)                                                                                  \
    X(end_chain)                                                                                   \
    X(split_channels)                                                                              \
    X(split_rows)                                                                                  \
    X(refold)

#define WN_DECLARE_FORM(name) extern const wn_form wn_form_##name;
WN_FORMS(WN_DECLARE_FORM)

/* Ends with NULL. */
extern const wn_form *const wn_forms[];

typedef struct {
    const wn_form *form;
    const char *at; /* the name of a node's first output */
    int option;
} wn_choice;

typedef struct {
    bool fits;
    size_t first, last; /* of the source nodes whose work the new nodes do */
} wn_effect;

/* Applies a choice and tidies the graph. If it does not fit there, nothing changes. */
wn_status wn_choice_apply(wn_graph *graph, wn_choice choice, wn_effect *out_effect);

/* Appends the rewrite that replays these choices to a JSON list of rewrites. */
wn_status wn_rewrites_add_choices(json_t *list, const wn_choice *choices, size_t count);

#endif
