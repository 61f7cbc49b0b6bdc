/* The inference rules that graph/ops.def names, and the checks that they share.
 *
 * When a rule runs, the node's arity and the type of input 0 are checked, its required inputs are
 * present, every input has a sound shape, and those that decide a shape are constants. */
#ifndef WN_GRAPH_RULES_H
#define WN_GRAPH_RULES_H

#include <inttypes.h>
#include <string.h>

#include "graph/graph.h"

typedef wn_status wn_rule(wn_graph *graph, wn_node *node);

// NOLINTBEGIN(readability-redundant-declaration): operators share rules
#define WN_OP(name, family, traits, rule, ...) wn_rule wn_rule_##rule;
#include "graph/ops.def"
#undef WN_OP
// NOLINTEND(readability-redundant-declaration)

/* Refuses the node as invalid, with a formatted message, unless the condition holds. */
#define WN_REQUIRE(condition, ...)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return wn_fail(WAVENN_INVALID, __VA_ARGS__);                                           \
    } while (0)

#define WN_DIMS(value) wn_shape_text(&(value)->shape).text

/* A list with at most two numbers for each axis. */
typedef struct {
    int count;
    int64_t items[2 * WAVENN_MAX_RANK];
} wn_int_list;

/* Sets the type and shape of an output, unless it is omitted. */
wn_status wn_set_output(wn_node *node, size_t index, wn_type type, wn_shape shape);

/* Output 0 gets the type of input 0. */
wn_status wn_set_result(wn_node *node, wn_shape shape);

/* These four accept an omitted input. */
wn_status wn_check_type(const wn_node *node, size_t input, unsigned types);
wn_status wn_check_same_type(const wn_node *node, size_t input, size_t model);
wn_status wn_check_shape(const wn_node *node, size_t input, wn_shape shape);
wn_status wn_check_single(const wn_node *node, size_t input);

wn_status wn_check_rank(const wn_node *node, size_t input, int least, int most);

/* Refuses a text attribute that is none of the comma-separated choices. */
wn_status wn_check_choice(const wn_node *node, const char *name, const char *choices);

/* The type that an attribute names; `inout_type` holds the default. */
wn_status wn_read_type(const wn_node *node, const char *name, wn_type *inout_type);

/* The elements of a constant index tensor; none if it is omitted. */
wn_status wn_read_ints(const wn_node *node, size_t input, wn_int_list *out_list);
wn_status wn_read_attr_ints(const wn_node *node, const char *name, wn_int_list *out_list);

/* Makes that input a constant of these elements, unless it is one already. */
void wn_spell_input(wn_graph *graph, wn_node *node, size_t input, wn_type type, wn_shape shape,
                    const void *data);
void wn_spell_ints(wn_graph *graph, wn_node *node, size_t input, const wn_int_list *list);

/* Reads `axis`, checks it against the rank, and stores it counted from the front. */
wn_status wn_settle_axis(wn_graph *graph, wn_node *node, int64_t fallback, int rank, int *out_axis);

/* Counts axes from the front, refuses repeated ones, and gives them as bits too. */
wn_status wn_settle_axes(wn_int_list *axes, int rank, unsigned *out_bits);

/* 0, 1, ..., count - 1. */
wn_int_list wn_first_axes(int count);

/* Adds a last dimension, or refuses past the largest rank. */
wn_status wn_shape_push(wn_shape *shape, int64_t dim);
wn_status wn_shape_extend(wn_shape *shape, const wn_shape *from, int begin, int end);

/* Widens `shape` so that `other` broadcasts to it. */
wn_status wn_broadcast(wn_shape *shape, const wn_shape *other);

/* Refuses an input that would widen `shape`. */
wn_status wn_check_broadcasts_to(const wn_node *node, size_t input, const wn_shape *shape);

/* The result's shape for input 0 and the input at `second`, which quantised forms share. */
wn_status wn_conv_shape(wn_graph *graph, wn_node *node, size_t second, wn_shape *out_shape);
wn_status wn_matmul_shape(const wn_node *node, size_t second, wn_shape *out_shape);

#endif
