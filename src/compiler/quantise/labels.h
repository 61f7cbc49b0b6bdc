/* Outputs whose numbers name things and have no size: classes, places and truths. */
#ifndef WN_COMPILER_QUANTISE_LABELS_H
#define WN_COMPILER_QUANTISE_LABELS_H

#include "graph/graph.h"
#include "tasks/tally.h"

typedef enum {
    WN_NO_LABELS,
    WN_PLACED_LABELS, /* each answers for its own place */
    WN_RANKED_LABELS  /* a TopK's, in whose order near ties decide */
} wn_labelling;

wn_labelling wn_labelling_of(const wn_value *output);

/* Adds one run. Places where both have a label that fills most of `expected` are background, and no
 * answers. */
wn_status wn_tally_labels(wn_labelling kind, const wn_tensor *actual, const wn_tensor *expected,
                          wn_tally *tally);

#endif
