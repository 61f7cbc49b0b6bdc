/* The rules for segments as users give them: in seconds, and with defaults. */
#ifndef WN_TASKS_VAD_RULES_H
#define WN_TASKS_VAD_RULES_H

#include <wavenn/stream.h>

#include "tasks/vad/segments.h"

#define WN_VAD_ONSET 0.5

wn_status wn_vad_rules_check(const wavenn_vad_options *options);

/* Of options that have passed that check, for frames of `hop` samples at `rate`. The limit holds
 * in whole samples at `own_rate` too. */
wn_segment_rules wn_vad_rules(const wavenn_vad_options *options, int rate, size_t hop,
                              int own_rate);

#endif
