/* The operators of TensorFlow Lite: how each is translated, or else only its name. */
#ifndef WN_IMPORT_TFLITE_OPERATORS_H
#define WN_IMPORT_TFLITE_OPERATORS_H

#include "import/tflite/job.h"

typedef enum { WN_LITE_COMPUTES, WN_LITE_MOVES, WN_LITE_COMPLEX } wn_lite_kind;

typedef struct {
    const char *name;
    wn_lite_translator *translate; /* NULL if wavenn lacks it */
    wn_op op;
    size_t least_inputs;
    wn_lite_kind kind;
} wn_lite_operator;

/* Of an entry in the file's list of operators. */
wn_status wn_lite_operator_of(wn_arena *arena, wn_flat code, wn_lite_operator *out_operator);

#endif
