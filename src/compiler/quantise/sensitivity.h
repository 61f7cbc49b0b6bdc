/* What each group of values costs the outputs. */
#ifndef WN_COMPILER_QUANTISE_SENSITIVITY_H
#define WN_COMPILER_QUANTISE_SENSITIVITY_H

#include "compiler/quantise/evaluation.h"
#include "compiler/quantise/scheme.h"

/* By group: the outputs' noise, as a share of their power, when that group and the weights that
 * read it are rounded to their width and all else is float. Small noises add up. */
wn_status wn_sensitivities(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                           const wn_examples *examples, const wavenn_reporter *reporter,
                           double **out_noises);

/* Gives each group the narrow scale, of its choices, with the least noise. `noises` come as those
 * of the narrow scales that it had, and are updated. */
wn_status wn_refine_ranges(wn_arena *arena, wn_scheme *scheme, const wn_examples *examples,
                           const wavenn_reporter *reporter, double *noises);

/* For messages: the node of the source model that computes a group's values, and the first layer
 * that reads them, as in "'expand' into 'depthwise'". NULL without memory. */
const char *wn_group_place(wn_arena *arena, const wn_scheme *scheme, size_t group);

#endif
