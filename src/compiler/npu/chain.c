#include "compiler/npu/chain.h"

#include <math.h>
#include <stdlib.h>

#include "base/half.h"
#include "compiler/passes/edit.h"
#include "graph/infer.h"
#include "oracle/oracle.h"

#define LARGEST_HALF 65504.0
/* Half of the qualification gate, both absolute and relative. */
#define TABLE_TOLERANCE 0.01

enum { SAMPLES = 2 * WN_TABLE_ENTRIES }; /* each point, and the middle of the span after it */

/* The one value that all of a pointwise node's variable inputs derive from, if there is one. */
static const wn_value *common_root(const wn_chains *chains, const wn_node *node) {
    const wn_value *root = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input || (input->data && wn_is_uniform(input)))
            continue;
        const wn_value *own = chains->roots[input->id] ? chains->roots[input->id] : input;
        if (input->data || !wn_is_real(input) || (root && own != root))
            return NULL;
        root = own;
    }
    return root && wn_shape_equal(&root->shape, &node->outputs[0]->shape) ? root : NULL;
}

/* The NN engine does a Relu for nothing, and a table would not do it exactly on integers. A
 * conversion belongs to a chain only where that spares the NPU a float between quantised values. */
static bool is_better_alone(const wn_node *node, const wn_value *root) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (!wn_is_cast(node))
        return node->op == WN_OP_Relu && x == root && (x->uses == 1 || x->quant.count);
    if (!x->quant.count)
        return x == root;
    return y->quant.count || !y->consumer || !wn_is_pointwise(y->consumer);
}

wn_status wn_chains_find(wn_arena *arena, const wn_graph *graph, wn_chains *out_chains) {
    WN_NEW(arena, out_chains->roots, graph->value_count);
    WN_NEW(arena, out_chains->leaves, graph->value_count);
    WN_EACH_NODE (node, graph) {
        const wn_value *root = NULL;
        if (wn_is_pointwise(node) && wn_is_real(node->outputs[0]))
            root = common_root(out_chains, node);
        if (root && !is_better_alone(node, root)) {
            out_chains->roots[node->outputs[0]->id] = root;
            continue;
        }
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                out_chains->leaves[node->inputs[i]->id] = true;
    }
    for (size_t i = 0; i < graph->output_count; i++)
        out_chains->leaves[graph->outputs[i]->id] = true;
    return WN_OK;
}

/* A small graph that computes a chain on a list of samples. */
typedef struct {
    const wn_chains *chains;
    wn_graph *graph;
    wn_value **twins; /* by the id of the chain's value */
} model;

static wn_value *twin_of(const model *copy, const wn_value *value) {
    if (!value || !value->data)
        return value ? copy->twins[value->id] : NULL;
    double real = wn_real_at(value, 0);
    return wn_graph_constant(copy->graph, WAVENN_F64, (wn_shape){0}, &real);
}

/* A quantised value inside a chain is rounded, as the oracle rounds it. */
static wn_value *rounded_like(wn_graph *graph, wn_value *real, const wn_value *value) {
    wn_value *stored = wn_stored_like(WN_EMIT(graph, WN_OP_Identity, WN_IN(real)), value);
    return wn_stored_like(WN_EMIT(graph, WN_OP_Identity, WN_IN(stored)), real);
}

static wn_status copy_node(const model *copy, const wn_node *node, bool is_last) {
    wn_graph *graph = copy->graph;
    wn_value **inputs;
    WN_NEW(&graph->arena, inputs, node->input_count);
    for (size_t i = 0; i < node->input_count; i++)
        inputs[i] = twin_of(copy, node->inputs[i]);
    bool is_cast = node->op == WN_OP_Cast;
    wn_node *twin =
        wn_graph_node(graph, is_cast ? WN_OP_Identity : node->op, inputs, node->input_count, 1);
    for (size_t i = 0; !is_cast && i < node->attr_count; i++)
        wn_node_set(graph, twin, node->attrs[i]);
    if (graph->failure)
        return wn_graph_tidy(graph);
    WN_TRY(wn_infer(graph, twin));
    const wn_value *value = node->outputs[0];
    copy->twins[value->id] = value->quant.count && !is_last
                                 ? rounded_like(graph, twin->outputs[0], value)
                                 : twin->outputs[0];
    return WN_OK;
}

static wn_status evaluate(wn_arena *arena, const wn_chains *chains, const wn_value *value,
                          double *samples, const double **out_results) {
    const wn_value *root = chains->roots[value->id];
    model copy = {chains};
    WN_TRY(wn_graph_create(arena, &copy.graph));
    WN_NEW(arena, copy.twins, value->id + 1); /* ids follow the order of the nodes */
    wn_tensor input = {"x", WAVENN_F64, WN_SHAPE(SAMPLES), samples};
    copy.twins[root->id] = wn_graph_input(copy.graph, input.name, input.type, input.shape);
    const wn_node *node = value->producer;
    while (node->previous && node->previous != root->producer)
        node = node->previous;
    for (; node != value->producer->next; node = node->next)
        if (node->outputs[0] && chains->roots[node->outputs[0]->id] == root)
            WN_TRY(copy_node(&copy, node, node == value->producer));
    wn_graph_output(copy.graph, copy.twins[value->id]);
    WN_TRY(wn_graph_tidy(copy.graph));
    wn_tensors outputs;
    WN_TRY(wn_oracle_run(arena, copy.graph, (wn_tensors){&input, 1}, &outputs));
    *out_results = outputs.items[0].data;
    return WN_OK;
}

/* The hardware indexes a table by the top ten bits of a half. It has no subnormals or infinities.
 */
static double point_at(int index) {
    int half = WN_TABLE_ENTRIES / 2, magnitude = index < half ? half - 1 - index : index - half;
    int exponent = magnitude >> 4;
    double point = exponent == 0 ? 0 : wn_half_to_float((uint16_t)(magnitude << 6));
    if (exponent == 31)
        point = 57344;
    return index < half ? -point : point;
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Whether the root can hold `real`, and so whether the table matters there. */
static bool is_reachable(const wn_value *root, double real) {
    double low, high;
    wn_real_range(root, &low, &high);
    return real >= low && real <= high;
}

static bool follows(const wn_value *root, const wn_value *value, const double *samples,
                    const double *results) {
    double step = value->quant.count ? value->quant.scales[0] : 0;
    for (int i = 1; i + 1 < SAMPLES; i += 2) {
        if (!is_reachable(root, samples[i]) || !(fabs(results[i]) <= LARGEST_HALF))
            continue;
        double error = fabs((results[i - 1] + results[i + 1]) / 2 - results[i]);
        if (!(error <= 2 * step + TABLE_TOLERANCE * (1 + fabs(results[i]))))
            return false;
    }
    return true;
}

wn_status wn_chain_table(const wn_chains *chains, const wn_value *value, wn_table *out_table) {
    WN_SCRATCH(scratch);
    float *points = out_table->points;
    for (int i = 0; i < WN_TABLE_ENTRIES; i++)
        points[i] = (float)point_at(i) + 0.0f; /* which makes -0 into 0 */
    qsort(points, WN_TABLE_ENTRIES, sizeof *points, ascending);
    double *samples;
    const double *results = NULL;
    WN_NEW(&scratch, samples, SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = ((double)points[i / 2] + points[WN_MIN(i + 1, SAMPLES - 1) / 2]) / 2;
    WN_TRY(evaluate(&scratch, chains, value, samples, &results));
    for (size_t i = 0; i < WN_TABLE_ENTRIES; i++) {
        double result = results[2 * i];
        out_table->values[i] =
            isnan(result) ? 0 : (float)fmax(-LARGEST_HALF, fmin(result, LARGEST_HALF));
    }
    out_table->faithful = follows(chains->roots[value->id], value, samples, results);
    return WN_OK;
}
