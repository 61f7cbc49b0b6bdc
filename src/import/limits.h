/* How large a model may be. docs/operators.md states these for users. */
#ifndef WN_IMPORT_LIMITS_H
#define WN_IMPORT_LIMITS_H

#include <stdint.h>

/* Of a file, which is protobuf's own limit, and again of all the tensors kept outside it. */
#define WN_MAX_MODEL_BYTES ((size_t)INT32_MAX)

enum {
    WN_MAX_MODEL_NODES = 100000,    /* with every branch counted and every function expanded */
    WN_MAX_UNROLLED_NODES = 100000, /* that all trips of its loops add to those */
    WN_MAX_MODEL_NESTING = 32,      /* of branches, loops and function calls */
    WN_MAX_LOOP_NESTING = 8,
    WN_NEWEST_OPSET = 29
};

#endif
