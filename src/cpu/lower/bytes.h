/* Values of 8 bits with one scale stay bytes. Each is held unsigned, and its readers meet the
 * floats that a DequantizeLinear makes of it. A node that can work on the bytes looks through that.
 */
#ifndef WN_CPU_LOWER_BYTES_H
#define WN_CPU_LOWER_BYTES_H

#include "cpu/lower/edit.h"

typedef struct {
    wn_value *value; /* unsigned; NULL if there are none */
    wn_byte_scale scale;
} wn_stored_bytes;

/* Whether a value is quantised in that way. */
bool wn_is_byte_value(const wn_value *value);

/* The scale of such a value once it is unsigned. */
wn_byte_scale wn_unsigned_scale(const wn_value *value);

/* The bytes that are widened to make `floats`. */
wn_stored_bytes wn_bytes_behind(const wn_value *floats);

/* Signed bytes as unsigned ones, 128 higher, or the other way round. */
wn_value *wn_cpu_as_byte_type(wn_graph *graph, wn_value *bytes, wn_type type);

/* An operand as bytes of another scale. It is a constant, or has bytes behind it. */
wn_value *wn_cpu_rescale(wn_graph *graph, wn_value *operand, wn_byte_scale scale);

/* A pointwise node whose operands all follow from one value of bytes, as a table; else NULL. */
wn_value *wn_cpu_tabulate(wn_graph *graph, const wn_node *node);

/* Marks the node that makes `result` as one on bytes (cpu/fused.h). */
void wn_cpu_set_scales(wn_graph *graph, const wn_value *result, const wn_byte_scale *scales,
                       size_t count);

/* The bytes of a node's one result, made from bytes; NULL if it cannot work on them. */
wn_value *wn_cpu_lower_to_bytes(wn_graph *graph, const wn_node *node);

/* Gives a node that only picks elements the bytes of its inputs, in the scale of its results, which
 * the caller must then make bytes. False if it cannot take them. */
bool wn_cpu_pick_from_bytes(wn_graph *graph, wn_node *node);

/* A product of bytes, which gives bytes or floats; NULL if the node cannot be one. */
wn_value *wn_cpu_lower_byte_product(wn_graph *graph, const wn_node *node, bool to_bytes);

/* Whether a product can take its quantised weights as they are. */
bool wn_cpu_takes_byte_weights(const wn_node *node, const wn_value *weights);

/* So many products of bytes cannot overflow a sum. */
enum { WN_MOST_BYTE_DEPTH = 32768 };

#endif
