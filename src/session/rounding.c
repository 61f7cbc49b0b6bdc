#include "session/rounding.h"

#include "base/half.h"
#include "oracle/oracle.h"
#include "session/inputs.h"

static void round_in_place(wn_tensor *tensor) {
    if (tensor->type != WAVENN_F32)
        return;
    float *data = tensor->data;
    for (size_t i = 0, count = wn_shape_count(&tensor->shape); i < count; i++)
        data[i] = wn_half_to_float(wn_half_from_double(data[i]));
}

static wn_status rounded_copy(wn_arena *arena, wn_tensor tensor, wn_tensor *out_copy) {
    WN_TRY(wn_tensor_copy(arena, &tensor, out_copy));
    round_in_place(out_copy);
    return WN_OK;
}

/* The NPU keeps biases in FP32. A Resize's constants are not data, and those of integer work are
 * quantised with it. */
static bool stays_wide(const wn_node *node, size_t input) {
    bool has_bias =
        node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm;
    return node->op == WN_OP_Resize || node->outputs[0]->quant.count || (has_bias && input == 2);
}

/* A float that crosses an integer port is converted on the host, and never is FP16. */
static bool leaves_as_integers(const wn_partition *partition, const wn_value *value) {
    for (size_t i = 0; i < partition->graph->output_count; i++)
        if (partition->graph->outputs[i] == value)
            return !wn_type_is_float(partition->outputs[i].type);
    return false;
}

wn_roundings wn_partition_roundings(const wn_partition *partition) {
    wn_roundings roundings = {0};
    WN_EACH_NODE (node, partition->graph) {
        if (node->op == WN_OP_Identity || node->op == WN_OP_Relu || node->op == WN_OP_Clip)
            continue;
        if (partition->tabled[node->outputs[0]->id])
            roundings.tables = true;
        else if (wn_type_is_float(node->outputs[0]->type))
            roundings.halves = true;
    }
    return roundings;
}

static wn_status run_node(wn_arena *arena, const wn_partition *partition, const wn_node *node,
                          bool exact, wn_tensor *values) {
    WN_SCRATCH(scratch);
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *value = node->inputs[i];
        if (!value || !value->data)
            continue;
        values[value->id] = wn_value_tensor(value);
        if (!exact && !stays_wide(node, i))
            WN_TRY(rounded_copy(&scratch, values[value->id], &values[value->id]));
    }
    WN_TRY(wn_oracle_step(arena, node, values));
    for (size_t i = 0; !exact && i < node->output_count; i++)
        if (node->outputs[i] && !leaves_as_integers(partition, node->outputs[i]))
            round_in_place(&values[node->outputs[i]->id]);
    return WN_OK;
}

wn_status wn_run_in_half(wn_arena *arena, const wn_partition *partition, wn_tensors inputs,
                         wn_tensors *out_outputs) {
    const wn_graph *graph = partition->graph;
    WN_SCRATCH(scratch);
    wn_tensor *values;
    WN_NEW(&scratch, values, graph->value_count);
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_tensor *input = &values[graph->inputs[i]->id];
        *input = inputs.items[i];
        if (wn_type_is_float(partition->inputs[i].type))
            WN_TRY(rounded_copy(&scratch, *input, input));
    }
    WN_EACH_NODE (node, graph)
        WN_TRY(
            run_node(&scratch, partition, node, partition->tabled[node->outputs[0]->id], values));
    WN_TRY(wn_output_ports(arena, graph, out_outputs));
    for (size_t i = 0; i < graph->output_count; i++)
        WN_TRY(wn_tensor_copy(arena, &values[graph->outputs[i]->id], &out_outputs->items[i]));
    return WN_OK;
}
