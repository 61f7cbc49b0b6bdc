/* Whether a package's graph computes what its source does. The seals only show that it names it. */
#ifndef WN_TOOLS_SOURCE_H
#define WN_TOOLS_SOURCE_H

#include "tools/trial.h"

/* Imports the source afresh, runs it beside the stored graph before any quantisation, on the
 * trial's first inputs, and fills in the object `record`. A difference becomes `*verdict` unless
 * there is one already. */
wn_status wn_source_compare(const wn_trial *trial, json_t *record, wn_status *verdict);

#endif
