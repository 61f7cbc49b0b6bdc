/* The points of the NPU's table: 16 for each power of two from 2^-14 to 57,344, on both sides of 0.
 *
 * Lookup(x, values) is that table as an operator. It has a value for each point, and straight lines
 * between them. It is level past the last points, and takes what lies within the first for 0. Its
 * attribute `logarithm` changes no result: see compiler/passes/logarithms.h. */
#ifndef WN_GRAPH_LOOKUP_H
#define WN_GRAPH_LOOKUP_H

enum { WN_TABLE_ENTRIES = 1024 };

/* Ascending, for an input with that scale. A float's is 1. Some points stand several times. */
void wn_table_points(float scale, float *out_points);

#endif
