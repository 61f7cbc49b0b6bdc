/* Constant weights, packed while an engine is made, in little more memory than the result. */
#ifndef WN_CPU_STEPS_PACKING_H
#define WN_CPU_STEPS_PACKING_H

#include "cpu/steps/weights.h"
#include "cpu/store.h"

/* A stack of matrices, each to be a product's `b`. */
typedef struct {
    const wn_kernels *kernels;
    wn_weights weights;
    wn_word_kind kind;
    size_t groups, columns; /* the second counts one group's */
    size_t matrix_stride;   /* in floats; 0 if the groups are columns of one matrix */
} wn_packing;

/* Tells packings of one constant apart. `form` names what is made of the packed columns. */
wn_digest wn_packing_key(const wn_packing *packing, const char *form);

/* Gives the groups one after the other, each padded to whole vectors. For quads and halves
 * `out_sums` gets what wn_weights_pack gives, padded likewise; it may be NULL otherwise. */
wn_status wn_pack_constant(const wn_cpu_machine *machine, const wn_value *constant,
                           const wn_packing *packing, float **out_packed, int32_t **out_sums);

#endif
