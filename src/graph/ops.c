#include "graph/ops.h"

#include <string.h>

#define MANY WN_MAX_OPERANDS
#define IN(index) (1u << (index))
#define POINTWISE WN_TRAIT_POINTWISE
#define CONVERTS WN_TRAIT_CONVERTS
#define RESHAPES WN_TRAIT_RESHAPES
#define MOVES WN_TRAIT_MOVES
#define SELECTS WN_TRAIT_SELECTS
#define CLAMPS WN_TRAIT_CLAMPS
#define RISES WN_TRAIT_RISES
#define AFFINE WN_TRAIT_AFFINE
#define HOMOGENEOUS WN_TRAIT_HOMOGENEOUS

static const wn_op_row rows[] = {
#define WN_OP(name, family, traits, rule, types, ...)                                              \
    {#name, WN_FAMILY_##family, traits, WN_TYPES_##types, __VA_ARGS__},
#include "graph/ops.def"
#undef WN_OP
};

const wn_op_row *wn_op_info(wn_op op) {
    return &rows[op];
}

const char *wn_op_name(wn_op op) {
    return rows[op].name;
}

bool wn_op_has(wn_op op, unsigned traits) {
    return (rows[op].traits & traits) == traits;
}

wn_op wn_op_find(const char *name) {
    int op = 0;
    while (op < WN_OP_COUNT && (rows[op].name[0] != name[0] || strcmp(rows[op].name, name) != 0))
        op++;
    return (wn_op)op;
}

bool wn_op_decides(wn_op op, size_t input) {
    return input < 8 * sizeof rows[op].deciding && (rows[op].deciding & IN(input));
}

char wn_op_attribute(wn_op op, const char *name) {
    size_t length = strlen(name);
    const char *entry = rows[op].attributes;
    for (const char *colon; (colon = strchr(entry, ':')); entry = colon + (colon[2] ? 3 : 2))
        if ((size_t)(colon - entry) == length && memcmp(entry, name, length) == 0)
            return colon[1];
    return 0;
}
