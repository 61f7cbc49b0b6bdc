#include "compiler/sizes.h"

#include <math.h>

#include "compiler/passes/lanes.h"
#include "cpu/engine.h"
#include "session/inputs.h"

static const char attachment[] = "typical sizes"; /* float32, one for each source node, or 0 */

/* So no FP16 number is more than e^16 from the size, where a table's points are twice as far apart.
 */
#define LEAST_SIZE 0x1p-6
#define MOST_SIZE 0x1p6

static bool multiplies(const wn_node *node) {
    if (!node->origin_count || !wn_is_float_activation(node->outputs[0]))
        return false;
    wn_family family = wn_op_info(node->op)->family;
    if (family == WN_FAMILY_RECURRENT || family == WN_FAMILY_NORMALISATION)
        return node->op != WN_OP_BatchNormalization;
    if (node->op == WN_OP_Exp || node->op == WN_OP_Reciprocal)
        return true;
    return (family == WN_FAMILY_MATRIX || node->op == WN_OP_Mul || node->op == WN_OP_Div) &&
           wn_is_float_activation(wn_node_input(node, 1)) &&
           (wn_is_float_activation(node->inputs[0]) || node->op == WN_OP_Div);
}

bool wn_graph_multiplies(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (multiplies(node) || wn_op_info(node->op)->family == WN_FAMILY_RECURRENT)
            return true;
    return false;
}

static double mean_square(const wn_tensor *tensor) {
    double sum = 0;
    size_t count = wn_shape_count(&tensor->shape);
    for (size_t i = 0; i < count; i++)
        sum += pow(wn_element_load(tensor->type, tensor->data, i), 2);
    return sum / (double)count;
}

/* Adds each output's mean square on one set of inputs. */
static wn_status observe(wn_cpu *cpu, wn_tensors inputs, double *squares) {
    WN_SCRATCH(scratch);
    wn_tensors ports = wn_cpu_inputs(cpu), outputs = wn_cpu_outputs(cpu);
    wn_tensor *ordered;
    WN_NEW(&scratch, ordered, ports.count);
    WN_TRY(wn_inputs_match(ports, inputs.items, inputs.count, ordered));
    wn_tensors_assign(ports, ordered);
    WN_TRY(wn_cpu_run(cpu));
    for (size_t i = 0; i < outputs.count; i++)
        squares[i] += mean_square(&outputs.items[i]);
    return WN_OK;
}

wn_status wn_sizes_attach(wn_graph *graph, wn_input_sets calibration) {
    WN_SCRATCH(scratch);
    wn_graph *tapped;
    wn_cpu *cpu;
    double *squares;
    float *sizes;
    WN_TRY(wn_graph_clone(&scratch, graph, &tapped));
    WN_EACH_NODE (node, tapped)
        if (multiplies(node) && !wn_graph_is_output(tapped, node->outputs[0]))
            wn_graph_output(tapped, node->outputs[0]);
    WN_TRY(wn_graph_tidy(tapped));
    WN_TRY(wn_cpu_create(&scratch, tapped, (wn_cpu_options){0}, &cpu));
    WN_NEW(&scratch, squares, tapped->output_count);
    for (size_t i = 0; i < calibration.count; i++)
        WN_TRY(observe(cpu, calibration.items[i], squares));
    WN_NEW(&graph->arena, sizes, graph->source_count);
    for (size_t i = 0; i < tapped->output_count; i++) {
        const wn_node *node = tapped->outputs[i]->producer;
        if (node && multiplies(node) && isnormal(squares[i]))
            sizes[node->origins[0]] = (float)sqrt(squares[i] / (double)calibration.count);
    }
    wn_tensor tensor = {attachment, WAVENN_F32, WN_SHAPE((int64_t)graph->source_count), sizes};
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    return WN_OK;
}

double wn_typical_size(const wn_graph *graph, const wn_node *node) {
    const wn_tensor *sizes = wn_tensors_find(graph->attachments, attachment);
    if (!sizes || !node->origin_count || node->origins[0] >= wn_shape_count(&sizes->shape))
        return 1;
    double size = wn_element_load(sizes->type, sizes->data, node->origins[0]);
    return size > 0 ? fmin(fmax(size, LEAST_SIZE), MOST_SIZE) : 1;
}
