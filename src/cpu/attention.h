/* The Attention node of a lowered graph, which is not ONNX's:
 *
 *     result = softmax(scale * queries x keys + mask) x values
 *
 * Each operand is read, and the result written, through a view (cpu/view.h) of its name. The last
 * two axes of the keys and the values are a matrix, and the last axis of the others is an unbroken
 * row. The axes before those count the same rows in every view, though they may group them
 * differently.
 *
 * - A score becomes `fill` where its flag equals `fill_where`; with `fill_first`, before the mask.
 * - A row's softmax counts as zeros if it is flagged as blind, or with `zero_nans` if it is NaN. */
#ifndef WN_CPU_ATTENTION_H
#define WN_CPU_ATTENTION_H

/* The inputs, of which the first three are always there, and the output. */
typedef enum {
    WN_QUERIES,
    WN_KEYS,
    WN_VALUES,
    WN_MASK,
    WN_FLAGS,
    WN_BLIND,
    WN_ATTENDED,
    WN_ATTENTION_VIEWS
} wn_attention_view;

static inline const char *wn_attention_view_name(wn_attention_view view) {
    static const char *const names[] = {"queries", "keys",  "values", "mask",
                                        "flags",   "blind", "result"};
    return names[view];
}

/* How many of a view's axes lie within one of its rows. */
static inline int wn_attention_inner_axes(wn_attention_view view) {
    return view == WN_KEYS || view == WN_VALUES ? 2 : 1;
}

#endif
