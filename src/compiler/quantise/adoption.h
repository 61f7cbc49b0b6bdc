/* Models that come quantised. */
#ifndef WN_COMPILER_QUANTISE_ADOPTION_H
#define WN_COMPILER_QUANTISE_ADOPTION_H

#include "compiler/quantise/request.h"

/* Whether the graph has an operator of the quantised family. */
bool wn_comes_quantised(const wn_graph *graph);

/* Says which layers of such a `source` have floats or 16 bits in `adopted`, where that may
 * surprise. If a chip can do none of a model's layers because its scales are dynamic, it fails. */
wn_status wn_report_widths(const wn_graph *source, const wn_graph *adopted, const wn_target *target,
                           const wavenn_reporter *reporter);

#endif
