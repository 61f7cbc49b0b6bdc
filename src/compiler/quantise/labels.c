#include "compiler/quantise/labels.h"

#include <math.h>
#include <stdlib.h>

#include "graph/traits.h"
#include "session/thresholds.h"

wn_labelling wn_labelling_of(const wn_value *output) {
    const wn_node *node = output->producer;
    for (; node && output->type != WAVENN_BOOL &&
           (wn_is_reshape(node) || wn_is_cast(node) || node->op == WN_OP_Transpose);
         node = output->producer)
        output = node->inputs[0];
    if (!node)
        return WN_NO_LABELS;
    if (output != node->outputs[0] && node->op == WN_OP_TopK)
        return WN_RANKED_LABELS;
    return output->type == WAVENN_BOOL || node->op == WN_OP_ArgMax || node->op == WN_OP_ArgMin ||
                   (output != node->outputs[0] && node->op == WN_OP_MaxPool)
               ? WN_PLACED_LABELS
               : WN_NO_LABELS;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static wn_status sorted(wn_arena *arena, const wn_tensor *labels, size_t count, double **out_list) {
    WN_NEW(arena, *out_list, count);
    for (size_t i = 0; i < count; i++)
        (*out_list)[i] = wn_element_load(labels->type, labels->data, i);
    qsort(*out_list, count, sizeof **out_list, ascending);
    return WN_OK;
}

/* NaN if there is none. */
static double background_of(const double *in_order, size_t count) {
    size_t alike = 0;
    for (size_t i = 0; i < count; i++)
        alike += in_order[i] == in_order[count / 2];
    return count >= WN_LEAST_SAMPLES && 2 * alike > count ? in_order[count / 2] : NAN;
}

static size_t count_shared(const double *a, const double *b, size_t count) {
    size_t shared = 0;
    for (size_t i = 0, k = 0; i < count && k < count;) {
        int order = ascending(&a[i], &b[k]);
        shared += order == 0;
        i += order <= 0;
        k += order >= 0;
    }
    return shared;
}

wn_status wn_tally_labels(wn_labelling kind, const wn_tensor *actual, const wn_tensor *expected,
                          wn_tally *tally) {
    WN_SCRATCH(scratch);
    size_t count = wn_shape_count(&expected->shape);
    double *ours, *theirs;
    WN_TRY(sorted(&scratch, expected, count, &theirs));
    if (kind == WN_RANKED_LABELS) {
        WN_TRY(sorted(&scratch, actual, count, &ours));
        tally->answers += count;
        tally->agreed += count_shared(ours, theirs, count);
        return WN_OK;
    }
    double background = background_of(theirs, count);
    for (size_t i = 0; i < count; i++) {
        double right = wn_element_load(expected->type, expected->data, i);
        bool agrees = wn_element_load(actual->type, actual->data, i) == right;
        if (!agrees || right != background) {
            tally->answers++;
            tally->agreed += agrees;
        }
    }
    return WN_OK;
}
