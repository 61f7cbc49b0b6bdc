#include "graph/einsum.h"

#include <string.h>

typedef struct {
    char letters[WAVENN_MAX_RANK + 1];
    const wn_shape *shape;
} term;

static const char *read_term(const char *text, const wn_value *value, term *out) {
    *out = (term){.shape = &value->shape};
    memcpy(out->letters, text, (size_t)value->shape.rank);
    text += value->shape.rank;
    return text + strspn(text, ",->");
}

static int64_t axis_of(const char *letters, char letter) {
    const char *found = strchr(letters, letter);
    return found ? found - letters : -1;
}

/* Each letter must be in another term too, with one size, and only once in its own. */
static bool is_product(const term terms[3]) {
    for (size_t t = 0; t < 3; t++)
        for (int i = 0; i < terms[t].shape->rank; i++) {
            int holders = 0;
            for (const term *other = terms; other < terms + 3; other++) {
                int64_t axis = axis_of(other->letters, terms[t].letters[i]);
                if (axis >= 0 && other->shape->dims[axis] != terms[t].shape->dims[i])
                    return false;
                holders += axis >= 0;
            }
            if (holders < 2 || axis_of(terms[t].letters, terms[t].letters[i]) != i)
                return false;
        }
    return true;
}

/* The letters that `own` shares with `with`, and with `third` too if `in_all`. */
static term shared(const term *own, const term *with, const term *third, bool in_all,
                   int64_t *out_size) {
    term group = {0};
    size_t count = 0;
    *out_size = 1;
    for (int i = 0; i < own->shape->rank; i++)
        if (axis_of(with->letters, own->letters[i]) >= 0 &&
            (axis_of(third->letters, own->letters[i]) >= 0) == in_all) {
            group.letters[count++] = own->letters[i];
            *out_size *= own->shape->dims[i];
        }
    return group;
}

/* The axes of `own`, in the order of three groups of letters. */
static wn_shape order_of(const term *own, const term *first, const term *second,
                         const term *third) {
    const term *groups[] = {first, second, third};
    wn_shape perm = {0};
    for (size_t i = 0; i < WN_COUNT(groups); i++)
        for (const char *letter = groups[i]->letters; *letter; letter++)
            perm.dims[perm.rank++] = axis_of(own->letters, *letter);
    return perm;
}

bool wn_einsum_as_product(const wn_node *node, wn_einsum_product *out_product) {
    if (node->input_count != 2)
        return false;
    term terms[3], *a = &terms[0], *b = &terms[1], *y = &terms[2];
    const char *text = read_term(wn_node_text(node, "equation", ""), node->inputs[0], a);
    read_term(read_term(text, node->inputs[1], b), node->outputs[0], y);
    if (!is_product(terms))
        return false;
    wn_einsum_product p = {.result.rank = y->shape->rank, .result_order.rank = y->shape->rank};
    term stack = shared(y, a, b, true, &p.stack), rows = shared(y, a, b, false, &p.rows);
    term columns = shared(y, b, a, false, &p.columns), summed = shared(a, b, y, false, &p.depth);
    p.left_order = order_of(a, &stack, &rows, &summed);
    p.right_order = order_of(b, &stack, &summed, &columns);
    wn_shape order = order_of(y, &stack, &rows, &columns);
    for (int axis = 0; axis < order.rank; axis++) {
        p.result.dims[axis] = y->shape->dims[order.dims[axis]];
        p.result_order.dims[order.dims[axis]] = axis;
    }
    *out_product = p;
    return true;
}
