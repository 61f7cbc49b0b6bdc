/* Mixed precision: which groups of values get 16 bits, and which stay float. */
#ifndef WN_COMPILER_QUANTISE_MIXING_H
#define WN_COMPILER_QUANTISE_MIXING_H

#include "compiler/quantise/search.h"

/* Chooses for the best attempt, and judges the result. */
wn_status wn_mix(wn_search *s);

#endif
