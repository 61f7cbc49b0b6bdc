/* A mean of squares may fit FP16 where single squares do not. So what a square has above a bound is
 * summed apart, at a smaller scale, and a convolution joins the two. */
#include <math.h>

#include "compiler/passes/bounds.h"
#include "compiler/passes/curves.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/lanes.h"
#include "compiler/passes/squares.h"

#define BOUND 0x1p14
#define GAIN 0x1p10

static double low_band(double x, const void *unused) {
    (void)unused;
    return fmin(x * x, BOUND);
}

static double high_band(double x, const void *unused) {
    (void)unused;
    return fmax(x * x - BOUND, 0) / GAIN;
}

static bool fits(const wn_node *node) {
    if (node->op != WN_OP_ReduceMean && node->op != WN_OP_ReduceSum &&
        node->op != WN_OP_GlobalAveragePool)
        return false;
    const wn_node *square = node->inputs[0]->producer;
    return square && wn_is_square(square) && wn_is_float_activation(square->inputs[0]) &&
           wn_is_float_activation(node->outputs[0]) &&
           wn_bounds_peak(wn_bounds_of(square->inputs[0])) > sqrt(BOUND);
}

static wn_value *in_bands(wn_graph *graph, wn_node *node) {
    wn_curve *const curves[] = {low_band, high_band};
    const wn_node *square = node->inputs[0]->producer;
    wn_shape lane = wn_lane_for(&node->outputs[0]->shape);
    wn_value *bands[WN_COUNT(curves)];
    wn_node_absorb(graph, node, square);
    for (size_t i = 0; i < WN_COUNT(curves); i++) {
        wn_value *inputs[] = {wn_emit_curve(graph, square->inputs[0], curves[i], NULL),
                              wn_node_input(node, 1)};
        bands[i] = wn_reshaped(
            graph, wn_emit_like(graph, node, (wn_operands){inputs, node->input_count}), lane);
    }
    return wn_emit_mix(graph, lane, (wn_operands){bands, WN_COUNT(bands)}, 1,
                       (const double[]){1, GAIN}, 0);
}

/* Where the smallest squares matter too, they are left to the CPU. */
static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    bool *delicate;
    WN_TRY(wn_find_delicate_squares(&scratch, graph, &delicate));
    WN_EACH_NODE (node, graph) {
        wn_value *y = node->outputs[0];
        if (graph->failure || !fits(node) || delicate[y->id])
            continue;
        wn_graph_edit_at(graph, node);
        wn_graph_replace(graph, y, wn_reshaped(graph, in_bands(graph, node), y->shape));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_band_squares = {"band_squares", .apply_to_all = apply};
