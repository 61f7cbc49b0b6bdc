/* Calibration: choosing how a float graph is rounded to integers. */
#ifndef WN_COMPILER_QUANTISE_QUANTISE_H
#define WN_COMPILER_QUANTISE_QUANTISE_H

#include "compiler/passes/parameters.h"
#include "compiler/quantise/request.h"

/* Chooses the parameters of the rewrites `equalise` and `band_channels`, which may have nothing to
 * do, and `quantise`. It fails with WAVENN_GATE_FAILED if the task is then lost on inputs that it
 * has held back. `record`, an object, gets what was chosen and what it costs. That is given as a
 * notice too. */
wn_status wn_calibrate(wn_arena *arena, const wn_graph *graph, const wn_target *target,
                       const wn_quantise_options *options, json_t *record,
                       wn_parameters *out_parameters);

#endif
