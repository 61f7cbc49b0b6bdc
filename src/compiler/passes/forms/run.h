/* Runs of neighbouring nodes with one value going in and one coming out, and copies of them. */
#ifndef WN_COMPILER_PASSES_FORMS_RUN_H
#define WN_COMPILER_PASSES_FORMS_RUN_H

#include "compiler/passes/forms/forms.h"

enum { WN_LONGEST_RUN = 48, WN_MOST_RUN_INPUTS = 8 };

typedef struct {
    const wn_node *nodes[WN_LONGEST_RUN];
    size_t count;
    wn_value *input, *output;
} wn_run;

/* The longest run from `first` on in which `admits` takes all later nodes, and there are at most
 * `most_windows` convolutions and pools. Only with `rereads` may they read the run's input too. */
wn_run wn_run_from(const wn_node *first, bool (*admits)(const wn_node *), size_t most_windows,
                   bool rereads);

/* The index of the node that makes a value; -1 for the run's input and for constants. */
int wn_run_place(const wn_run *run, const wn_value *value);

/* It works element by element, on single numbers and on tensors of its result's shape. */
bool wn_maps_elements(const wn_node *node);

/* A plain 1x1 convolution with neither stride nor padding. */
bool wn_is_unit_conv(const wn_node *node);

/* A MaxPool over one or two axes that gives only the maxima. */
bool wn_is_max_pool(const wn_node *node);

/* A copy of `node` that does its work on other inputs, and with `window` unless that is NULL. A
 * depthwise convolution gets as many groups as its new input has channels. */
wn_value *wn_emit_twin(wn_graph *graph, const wn_node *node, wn_value *const *inputs,
                       const wn_window *window);

/* A constant's entries from index `first` of axis 0 on, in the given shape. NULL gives NULL. */
wn_value *wn_constant_part(wn_graph *graph, const wn_value *constant, int64_t first,
                           wn_shape shape);

/* Each channel of its result comes from the same channel of its inputs alone. */
bool wn_keeps_channels(const wn_node *node);

/* Replaces a convolution, and the nodes after it that keep channels, by copies for so many channels
 * each. */
void wn_split_by_channels(wn_graph *graph, const wn_run *run, int64_t each);

#endif
