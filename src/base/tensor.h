/* Element types, shapes and tensors. */
#ifndef WN_BASE_TENSOR_H
#define WN_BASE_TENSOR_H

#include <stdbool.h>

#include <wavenn/tensor.h>

#include "base/arena.h"

typedef wavenn_type wn_type;
typedef wavenn_shape wn_shape;
typedef wavenn_tensor wn_tensor;

typedef struct {
    wn_tensor *items;
    size_t count;
} wn_tensors;

#define WN_MAX_TENSOR_ELEMENTS (INT64_C(1) << 30)

/* WN_SHAPE(1, 80, 400). A scalar's shape is (wn_shape){0}. */
#define WN_SHAPE(...)                                                                              \
    ((wn_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

size_t wn_type_size(wn_type type);      /* 0 for a type that wavenn does not have */
const char *wn_type_name(wn_type type); /* as NumPy spells it: "float32" */
bool wn_type_is_float(wn_type type);

/* The least and the greatest number that an integer type holds. */
double wn_type_lowest(wn_type type);
double wn_type_highest(wn_type type);

bool wn_shape_is_fixed(const wn_shape *shape);
bool wn_shape_equal(const wn_shape *a, const wn_shape *b);

/* Whether a fixed shape is one that a port's, which may be open, allows. */
bool wn_shape_fits(const wn_shape *shape, const wn_shape *port);

/* Refuses a shape that is not fixed or is too large. Others may be given to wn_shape_count. */
wn_status wn_shape_check(const wn_shape *shape);
size_t wn_shape_count(const wn_shape *shape);

/* For messages: wn_shape_text(&shape).text is "[1,80,?]", and lives to the end of the statement. */
typedef struct {
    char text[22 * WAVENN_MAX_RANK];
} wn_shape_string;
wn_shape_string wn_shape_text(const wn_shape *shape);

/* One element of any type. Storing to an integer rounds ties to even and saturates. */
double wn_element_load(wn_type type, const void *data, size_t index);
void wn_element_store(wn_type type, void *data, size_t index, double value);
double wn_as_stored(wn_type type, double value); /* what is loaded after storing it */

size_t wn_tensor_bytes(const wn_tensor *tensor);

/* Gives `tensor` zeroed data for its type and shape. */
wn_status wn_tensor_alloc(wn_arena *arena, wn_tensor *tensor);

/* Copies name and data. */
wn_status wn_tensor_copy(wn_arena *arena, const wn_tensor *tensor, wn_tensor *out_copy);

/* The index of the first NaN or infinity, or -1. */
int64_t wn_tensor_first_non_finite(const wn_tensor *tensor);

wn_tensor *wn_tensors_find(wn_tensors tensors, const char *name); /* NULL if absent */

#endif
