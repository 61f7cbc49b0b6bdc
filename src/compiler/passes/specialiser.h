/* What the parts of specialising share: specialise.c, branches.c and loops.c. */
#ifndef WN_COMPILER_PASSES_SPECIALISER_H
#define WN_COMPILER_PASSES_SPECIALISER_H

#include "compiler/passes/fold.h"
#include "graph/build.h"
#include "graph/deciding.h"

typedef struct {
    wn_arena *scratch;
    wn_graph *graph; /* the result */
    wn_decisions decisions;
    wn_fold_cost cost;
    size_t unrolled; /* the nodes that loops have come to */
} wn_specialiser;

/* The source graph, or a graph within it, on its way into the result. */
typedef struct {
    wn_specialiser *job;
    const char *trips; /* "[2][0]" within two loops, for the nodes' names; NULL within none */
    wn_value *active;  /* within a branch that each run chooses: whether it counts; else NULL */
    bool keeps_names;
    bool *deciding;    /* by the id of a source value, */
    wn_value **copies; /* and what it has become */
} wn_copying;

wn_value *wn_copy_value(wn_copying self, const wn_value *value);
wn_status wn_copy_node(wn_copying self, const wn_node *original);

/* Adds a node that does a part of `original`'s work, and folds it if it can. The attributes are as
 * wn_emit_node takes them. */
wn_status wn_copy_part(wn_copying self, const wn_node *original, wn_op op, wn_operands inputs,
                       const wn_attr *attrs, wn_value **out_values, size_t output_count);

/* branches.c */
wn_status wn_copy_if(wn_copying outer, const wn_node *node);
wn_status wn_check_condition(const wn_value *condition);

/* Gives an inferred node a harmless operand while `active` is false, if it could fail or give what
 * is not finite. */
void wn_guard_node(wn_graph *graph, wn_node *node, wn_value *active);

/* loops.c */
wn_status wn_copy_loop(wn_copying outer, const wn_node *node);

#endif
