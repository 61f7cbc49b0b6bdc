/* Recurrent layers, step by step. The directions of a layer, and small layers side by side, run as
 * one bank: a wider layer whose weights are blocks along the diagonal. */
#ifndef WN_COMPILER_PASSES_RECURRENCE_H
#define WN_COMPILER_PASSES_RECURRENCE_H

#include "graph/build.h"

/* The inputs of RNN, GRU and LSTM. */
enum {
    WN_RNN_X,
    WN_RNN_WEIGHTS,
    WN_RNN_RECURRENCE,
    WN_RNN_BIAS,
    WN_RNN_LENGTHS,
    WN_RNN_HIDDEN,
    WN_RNN_CELL,
    WN_RNN_PEEPHOLES
};

enum { WN_MOST_BANKED = 8 };

/* One direction of a layer, and where its features and its units start in the bank's. */
typedef struct {
    const wn_node *node;
    int64_t way, first_feature, first_unit;
} wn_bank_member;

/* The members' nodes are alike in all but their weights and sizes. */
typedef struct {
    wn_bank_member members[WN_MOST_BANKED];
    size_t count;
    int64_t features, units;
} wn_bank;

/* Whether a float layer has constant weights, whole sequences and activations that are operators.
 */
bool wn_recurrence_is_plain(const wn_node *node);

/* Whether two such layers can be in one bank. */
bool wn_recurrences_are_alike(const wn_node *a, const wn_node *b);

/* Adds each direction of the layer. */
void wn_bank_add(wn_bank *bank, const wn_node *node);

/* Runs over x [1, steps * features, batch], and gives every step's result, [1, steps * units,
 * batch]. `states` are the hidden one and an LSTM's cell, each [1, units, batch], before and after.
 */
wn_value *wn_bank_run(wn_graph *graph, const wn_bank *bank, wn_value *x, wn_value **states);

#endif
