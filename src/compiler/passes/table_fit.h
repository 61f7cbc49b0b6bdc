/* The values of a table, from its function at a few samples. */
#ifndef WN_COMPILER_PASSES_TABLE_FIT_H
#define WN_COMPILER_PASSES_TABLE_FIT_H

#include "compiler/passes/table.h"

enum { WN_TABLE_SAMPLES = 2 * WN_TABLE_ENTRIES };

/* The first WN_TABLE_ENTRIES are the points. The others lie between two: they are all that an 8-bit
 * input can be there, or else the middle of each span. */
typedef struct {
    double reals[WN_TABLE_SAMPLES];
    double along[WN_TABLE_SAMPLES]; /* the share of the way from the point below to the next */
    int below[WN_TABLE_SAMPLES];
    bool occurs[WN_TABLE_SAMPLES]; /* whether the input can have this value */
} wn_table_samples;

void wn_table_sample(const wn_value *root, wn_table_samples *out_samples);

/* `results` is the function at each sample, and `value` what the table writes. */
void wn_table_fit(const wn_table_samples *samples, const double *results, const wn_value *root,
                  const wn_value *value, wn_table *out_table);

#endif
