/* Judging a model by the scores that enter its final softmax.
 *
 * A softmax hides every error of a confident answer, and enlarges those of a doubtful one until two
 * right engines are 20 dB apart. So a signal-to-noise ratio is taken before it. */
#ifndef WN_COMPILER_QUANTISE_SCORES_H
#define WN_COMPILER_QUANTISE_SCORES_H

#include "graph/graph.h"

/* The input of the Softmax that an output is only moved or converted from; else the output. */
const wn_value *wn_scores_behind(const wn_value *output);

/* Makes each such output the scores instead, in float32 and in the output's layout. Values keep
 * their ids. The graph is then fit for the oracle alone. Returns whether it has changed. */
bool wn_skip_final_softmax(wn_graph *graph);

#endif
