/* A layer's estimate and, on a board alone, its measured time. */
#ifndef WN_TOOLS_REPORT_TIMING_H
#define WN_TOOLS_REPORT_TIMING_H

#include "tools/report/attempt.h"

/* Adds "estimate", from what is compiled or estimated. An unknown chip, NULL, has no clock. */
wn_status wn_timing_estimate(const wn_attempt *attempt, const wn_target *target, json_t *entry);

/* Runs it on a board, and adds "measured". */
wn_status wn_timing_measure(const wn_attempt *attempt, json_t *entry,
                            wn_comparison *out_comparison);

#endif
