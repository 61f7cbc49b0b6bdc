#ifndef WN_CPU_LOWER_STAGES_H
#define WN_CPU_LOWER_STAGES_H

#include "cpu/lower/edit.h"

/* These two give no stages where there are none that do the work. */

/* A node that is a function of one of its inputs. */
wn_stages wn_stages_of_node(const wn_node *node, wn_value **out_input);

/* x * gate(x) */
wn_stages wn_stages_of_gate(const wn_stages *gate);

/* x * opening as one stage, if that is the tanh form of GELU; else NULL. */
wn_value *wn_cpu_find_tanh_gate(wn_graph *graph, wn_value *x, const wn_value *opening);

/* Whether a stage only multiplies. */
bool wn_stage_factor(wn_cpu_stage stage, float *out_factor);

/* Appends stages, and merges neighbours. If there is no room it changes nothing and is false. */
bool wn_stages_append(wn_stages *stages, const wn_stages *more);

#endif
