/* Mixed precision: the order in which groups of values get 16 bits. */
#ifndef WN_COMPILER_QUANTISE_WIDTHS_H
#define WN_COMPILER_QUANTISE_WIDTHS_H

#include "compiler/quantise/scheme.h"
#include "device/target.h"

/* Each step widens the group that removes the most noise for the cycles that it adds, and with it
 * any that then cost nothing more. */
typedef struct {
    size_t *steps;  /* by group: the step, from 1 on, that widens it */
    double *cycles; /* a rough estimate for the whole graph, after each step from 0 to `count` */
    size_t count;
} wn_widening;

wn_status wn_widening_plan(wn_arena *arena, const wn_scheme *scheme, const wn_target *target,
                           const double *noises, wn_widening *out_widening);

/* The same estimate, with no group widened. */
wn_status wn_narrow_cycles(const wn_scheme *scheme, const wn_target *target, double *out_cycles);

#endif
