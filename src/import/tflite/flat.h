/* FlatBuffers for C. The library's verifier sees each table, field and vector before it is read.
 *
 * What is absent reads as empty. So does what fails, which marks the buffer as damaged: check that
 * once, after reading. A field's `slot` is its place in the schema's table. */
#ifndef WN_IMPORT_TFLITE_FLAT_H
#define WN_IMPORT_TFLITE_FLAT_H

#include <stdbool.h>

#include "base/bytes.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    wn_bytes bytes; /* aligned to 8 */
    bool is_damaged;
} wn_flat_buffer;

typedef struct {
    wn_flat_buffer *buffer;
    const uint8_t *at; /* NULL if it is absent */
} wn_flat;

typedef struct {
    wn_flat_buffer *buffer;
    const uint8_t *items; /* which may not be aligned */
    size_t count;
} wn_flat_list;

wn_flat wn_flat_root(wn_flat_buffer *buffer);
wn_flat wn_flat_table(wn_flat table, int slot);

uint8_t wn_flat_byte(wn_flat table, int slot);
int32_t wn_flat_int(wn_flat table, int slot, int32_t usual);
uint64_t wn_flat_size(wn_flat table, int slot);
float wn_flat_float(wn_flat table, int slot);
const char *wn_flat_text(wn_flat table, int slot);

/* A vector of numbers. Integers of one or two bytes are unsigned. */
wn_flat_list wn_flat_numbers(wn_flat table, int slot, size_t item_size);
int64_t wn_flat_int_at(wn_flat_list list, size_t index, size_t item_size);
float wn_flat_float_at(wn_flat_list list, size_t index);

/* A vector of tables. An index past its end is damage. */
wn_flat_list wn_flat_tables(wn_flat table, int slot);
wn_flat wn_flat_table_at(wn_flat_list list, size_t index);

/* A number or a boolean in a FlexBuffers map, aligned to 8. False if it is absent or damaged. */
bool wn_flex_number(wn_bytes map, const char *key, double *out_number);

#ifdef __cplusplus
}
#endif

#endif
