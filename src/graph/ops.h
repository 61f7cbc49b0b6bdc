/* The operator table. */
#ifndef WN_GRAPH_OPS_H
#define WN_GRAPH_OPS_H

#include <stdbool.h>
#include <stddef.h>

#include <wavenn/tensor.h>

typedef enum {
#define WN_OP(name, ...) WN_OP_##name,
#include "graph/ops.def"
#undef WN_OP
    WN_OP_COUNT
} wn_op;

typedef enum {
    WN_FAMILY_ELEMENTWISE, /* one input, element by element */
    WN_FAMILY_ACTIVATION,  /* the same, but for PRelu, Clip and the three kinds of softmax */
    WN_FAMILY_BROADCAST,   /* several inputs, element by element */
    WN_FAMILY_REDUCTION,
    WN_FAMILY_SHAPE,
    WN_FAMILY_INDEXING,
    WN_FAMILY_SELECTION, /* the elements decide how many results there are; see graph/tail.h */
    WN_FAMILY_WINDOW,
    WN_FAMILY_MATRIX,
    WN_FAMILY_NORMALISATION,
    WN_FAMILY_RECURRENT,
    WN_FAMILY_CONTROL,
    WN_FAMILY_QUANTISED,
    WN_FAMILY_COMPOSITE, /* inference writes it out in other operators, so no engine meets it */
    WN_FAMILY_INTERNAL   /* rewrites make it, and no model may have it */
} wn_family;

/* What passes may assume of an operator, so that they need not know it by name. A trait that is
 * left out promises nothing. graph/traits.h asks of a node, whose attributes can take one away. */
typedef enum {
    WN_TRAIT_POINTWISE = 1 << 0,  /* an element depends only on the inputs' at the same place */
    WN_TRAIT_CONVERTS = 1 << 1,   /* it gives the numbers of input 0, stored in another way */
    WN_TRAIT_RESHAPES = 1 << 2,   /* it gives the elements of input 0, in their order */
    WN_TRAIT_MOVES = 1 << 3,      /* it copies elements to places that their values do not decide */
    WN_TRAIT_SELECTS = 1 << 4,    /* each element is one of input 0, or zero */
    WN_TRAIT_CLAMPS = 1 << 5,     /* it keeps each element of input 0 between two bounds */
    WN_TRAIT_RISES = 1 << 6,      /* no element falls when one of input 0 grows */
    WN_TRAIT_AFFINE = 1 << 7,     /* it is linear in input 0, but for a constant term */
    WN_TRAIT_HOMOGENEOUS = 1 << 8 /* a positive factor on a channel passes to that of the result */
} wn_trait;

/* Sets of element types: bit n stands for the type numbered n. */
enum {
    WN_TYPES_BOOL = 1 << WAVENN_BOOL,
    WN_TYPES_BYTE = 1 << WAVENN_U8 | 1 << WAVENN_I8,
    WN_TYPES_INDEX = 1 << WAVENN_I32 | 1 << WAVENN_I64,
    WN_TYPES_FLOAT = 1 << WAVENN_F16 | 1 << WAVENN_F32 | 1 << WAVENN_F64,
    WN_TYPES_SIGNED = WN_TYPES_FLOAT | WN_TYPES_INDEX | 1 << WAVENN_I8 | 1 << WAVENN_I16,
    WN_TYPES_INTEGER = WN_TYPES_BYTE | WN_TYPES_INDEX | 1 << WAVENN_U16 | 1 << WAVENN_I16 |
                       1 << WAVENN_U32 | 1 << WAVENN_U64,
    WN_TYPES_NUMBER = WN_TYPES_FLOAT | WN_TYPES_INTEGER,
    WN_TYPES_ANY = WN_TYPES_NUMBER | WN_TYPES_BOOL
};

/* The most inputs or outputs that a node may have. */
enum { WN_MAX_OPERANDS = 1 << 16 };

typedef struct {
    const char *name;
    wn_family family;
    unsigned traits;
    unsigned types; /* that input 0 may have */
    size_t least_inputs, most_inputs, most_outputs;
    unsigned deciding;      /* see wn_op_decides */
    const char *attributes; /* see wn_op_attribute */
} wn_op_row;

const wn_op_row *wn_op_info(wn_op op);
const char *wn_op_name(wn_op op);

/* Whether it has all of these traits. */
bool wn_op_has(wn_op op, unsigned traits);

/* WN_OP_COUNT if there is none of that name. */
wn_op wn_op_find(const char *name);

/* Whether the elements of that input decide a shape or a branch, and so must be constant. */
bool wn_op_decides(wn_op op, size_t input);

/* The ONNX type of an attribute: 'i'nteger, 'f'loat or 's'tring, in capitals for a list, 't'ensor
 * or 'g'raph. 0 if the operator has none of that name. */
char wn_op_attribute(wn_op op, const char *name);

#endif
