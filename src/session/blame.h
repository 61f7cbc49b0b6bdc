/* Why a check was missed: where, by how much, the cause, and what cures it. */
#ifndef WN_SESSION_BLAME_H
#define WN_SESSION_BLAME_H

#include "session/reference.h"

/* WAVENN_GATE_FAILED, for a check whose finding does not pass. */
wn_status wn_blame(const wn_reference *reference, const wn_check *check);

/* The same for one that misses only the user's --min-snr. */
wn_status wn_blame_ratio(const wn_check *check, double min_snr);

/* For a run whose result was not finite: WAVENN_GATE_FAILED if a layer overflows FP16. */
wn_status wn_blame_overflow(const wn_program *program, wn_tensors inputs);

/* For messages: how FP16 harms a value of that largest magnitude, and the cure. */
const char *wn_half_fault_text(double peak);

#endif
