/* Choosing the factors of the rewrite "equalise". */
#ifndef WN_COMPILER_QUANTISE_BALANCE_H
#define WN_COMPILER_QUANTISE_BALANCE_H

#include "compiler/quantise/survey.h"

/* What is evened out between channels: the weights' ranges, or those and the activations'. */
typedef enum {
    WN_BALANCE_NONE,
    WN_BALANCE_WEIGHTS,
    WN_BALANCE_ACTIVATIONS,
    WN_BALANCE_KINDS
} wn_balance;

/* It has no regions if the graph has nothing to equalise. */
wn_status wn_balance_channels(wn_arena *arena, const wn_graph *graph, const wn_survey *survey,
                              wn_balance balance, wn_equalisation *out_equalisation);

#endif
