/* If, Loop and Scan, which hold graphs. Only an imported graph has them.
 *
 * An inner graph's inputs are its own parameters, and then the values that it reads from outside.
 * The node lists those after the inputs that ONNX gives it: an If first the then-branch's, and then
 * the else-branch's. So the inputs of a Loop or a Scan and those of its body go in pairs. */
#ifndef WN_GRAPH_CONTROL_H
#define WN_GRAPH_CONTROL_H

#include "graph/graph.h"

/* A branch of an If, and the If's inputs that the branch's inputs stand for. */
const wn_graph *wn_branch_of(const wn_node *node, bool taken);
wn_value *const *wn_captured_by(const wn_node *node, bool taken);

bool wn_is_loop(const wn_node *node); /* a Loop or a Scan */

/* The node's outputs are the `carried` values as the last trip leaves them, and then the stacks of
 * what each trip gives. The parameters that follow the carried ones are a Scan's slices. */
typedef struct {
    const wn_graph *body;
    size_t carried;
    size_t first_input, first_output; /* the place of the first carried value in the body's ports */
} wn_loop;

wn_loop wn_loop_of(const wn_node *node);

/* Whether `test` holds for the node, or for one at any depth within it. */
bool wn_any_within(const wn_node *node, bool (*test)(const wn_node *node));

#endif
