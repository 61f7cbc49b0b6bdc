/* Whether a quantisation may become a package. */
#ifndef WN_COMPILER_QUANTISE_VERDICT_H
#define WN_COMPILER_QUANTISE_VERDICT_H

#include "compiler/quantise/evaluation.h"
#include "compiler/quantise/scheme.h"

/* The gate's own verdict; but the inputs that are held back are few, so answers are lost only if
 * chance cannot explain how many differ. */
bool wn_keeps_task(const wn_task_gate *gate);

/* The failure for a gate that does not, with the layers to blame, and then the `cure`. */
wn_status wn_refuse_quantisation(const wn_task_gate *gate, const wn_scheme *scheme,
                                 const bool *wide, const wn_examples *examples, const char *cure,
                                 const wavenn_reporter *reporter);

#endif
