/* Hands each node to its family, and walks graphs. */
#include "oracle/oracle.h"

#include "oracle/operators.h"
#include "oracle/selection.h"

/* More than any operator with optional operands has. */
enum { SPARE_OPERANDS = 9 };

wn_status wn_oracle_unknown(void) {
    return wn_fail(WAVENN_INTERNAL, "the oracle cannot evaluate this operator");
}

static wn_status evaluate_family(const wn_evaluation *call) {
    switch (wn_op_info(call->node->op)->family) {
    case WN_FAMILY_ELEMENTWISE:
    case WN_FAMILY_ACTIVATION: return wn_oracle_unary(call);
    case WN_FAMILY_BROADCAST: return wn_oracle_broadcast(call);
    case WN_FAMILY_REDUCTION: return wn_oracle_reduction(call);
    case WN_FAMILY_SHAPE: return wn_oracle_shape(call);
    case WN_FAMILY_INDEXING: return wn_oracle_indexing(call);
    case WN_FAMILY_WINDOW: return wn_oracle_pool(call);
    case WN_FAMILY_NORMALISATION: return wn_oracle_normalisation(call);
    case WN_FAMILY_RECURRENT: return wn_oracle_recurrent(call);
    case WN_FAMILY_QUANTISED: return wn_oracle_quantised(call);
    default: return wn_oracle_unknown();
    }
}

static wn_status evaluate(const wn_evaluation *call) {
    switch (call->node->op) {
    case WN_OP_Identity:
    case WN_OP_Cast:
    case WN_OP_CastLike: return wn_oracle_cast(call);
    case WN_OP_Clip: return wn_oracle_clip(call);
    case WN_OP_Lookup: return wn_oracle_lookup(call);
    case WN_OP_PRelu: return wn_oracle_broadcast(call);
    case WN_OP_Softmax:
    case WN_OP_LogSoftmax:
    case WN_OP_Hardmax: return wn_oracle_softmax(call);
    case WN_OP_Conv: return wn_oracle_conv(call);
    case WN_OP_ConvTranspose: return wn_oracle_conv_transpose(call);
    case WN_OP_Resize: return wn_oracle_resize(call);
    case WN_OP_MatMul: return wn_oracle_matmul(call);
    case WN_OP_Gemm: return wn_oracle_gemm(call);
    case WN_OP_Einsum: return wn_oracle_einsum(call);
    default: return evaluate_family(call);
    }
}

/* With NULL `data` the arrays are zero. */
static wn_status load_operands(wn_arena *arena, wn_value *const *values, size_t count,
                               const void *const *data, wn_array ***out_arrays) {
    WN_NEW(arena, *out_arrays, count + SPARE_OPERANDS);
    for (size_t i = 0; i < count; i++)
        if (values[i])
            WN_TRY(wn_array_load(arena, values[i], data ? data[i] : NULL, &(*out_arrays)[i]));
    return WN_OK;
}

wn_status wn_oracle_node(const wn_node *node, const void *const *inputs, void *const *outputs) {
    WN_SCRATCH(scratch);
    wn_evaluation call = {.node = node, .scratch = &scratch};
    WN_TRY(load_operands(&scratch, node->inputs, node->input_count, inputs, &call.inputs));
    WN_TRY(load_operands(&scratch, node->outputs, node->output_count, NULL, &call.outputs));
    bool has_elements = false;
    for (size_t i = 0; i < node->output_count; i++)
        has_elements |= call.outputs[i] && call.outputs[i]->count;
    if (!has_elements)
        return WN_OK;
    WN_TRY(wn_at_node(evaluate(&call), node));
    for (size_t i = 0; i < node->output_count; i++)
        if (call.outputs[i] && outputs[i])
            wn_array_store(call.outputs[i], outputs[i]);
    return WN_OK;
}

static wn_status bind_input(wn_tensors inputs, wn_tensor *port) {
    const wn_tensor *given = wn_tensors_find(inputs, port->name);
    if (!given)
        return wn_fail(WAVENN_INVALID, "the input '%s' is missing", port->name);
    if (given->type != port->type || !wn_shape_equal(&given->shape, &port->shape))
        return wn_fail(WAVENN_INVALID, "the input '%s' is %s %s, but the model takes %s %s",
                       port->name, wn_type_name(given->type), wn_shape_text(&given->shape).text,
                       wn_type_name(port->type), wn_shape_text(&port->shape).text);
    port->data = given->data;
    return WN_OK;
}

/* Without `values`, the graph's own values hold the data. */
static wn_status run_node(wn_arena *arena, const wn_node *node, wn_tensor *values) {
    WN_SCRATCH(scratch);
    const void **inputs = NULL;
    void **outputs = NULL;
    WN_NEW(&scratch, inputs, node->input_count);
    WN_NEW(&scratch, outputs, node->output_count);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            inputs[i] = values ? values[node->inputs[i]->id].data : node->inputs[i]->data;
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        wn_tensor result = wn_value_tensor(node->outputs[i]);
        WN_TRY(wn_tensor_alloc(arena, &result));
        outputs[i] = result.data;
        if (values)
            values[node->outputs[i]->id] = result;
        else
            node->outputs[i]->data = result.data;
    }
    return wn_oracle_node(node, inputs, outputs);
}

wn_status wn_oracle_step(wn_arena *arena, const wn_node *node, wn_tensor *values) {
    return run_node(arena, node, values);
}

static wn_status fold_selection(wn_arena *arena, const wn_node *node) {
    wn_tensor result = wn_value_tensor(node->outputs[0]);
    WN_TRY(wn_at_node(wn_oracle_select(arena, node, &result), node));
    node->outputs[0]->shape = result.shape;
    node->outputs[0]->data = result.data;
    return WN_OK;
}

wn_status wn_oracle_fold(wn_graph *graph, wn_node *node) {
    WN_TRY(wn_op_info(node->op)->family == WN_FAMILY_SELECTION
               ? fold_selection(&graph->arena, node)
               : run_node(&graph->arena, node, NULL));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            node->outputs[i]->producer = NULL;
    wn_graph_remove(graph, node);
    return WN_OK;
}

wn_status wn_oracle_trace(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                          wn_tensors *out_values) {
    wn_tensor *values = NULL;
    WN_NEW(arena, values, graph->value_count);
    for (size_t i = 0; i < graph->value_count; i++)
        values[i] = wn_value_tensor(graph->values[i]);
    for (size_t i = 0; i < graph->input_count; i++)
        WN_TRY(bind_input(inputs, &values[graph->inputs[i]->id]));
    for (const wn_node *node = graph->first; node; node = node->next)
        WN_TRY(wn_oracle_step(arena, node, values));
    *out_values = (wn_tensors){values, graph->value_count};
    return WN_OK;
}

wn_status wn_oracle_run(wn_arena *arena, const wn_graph *graph, wn_tensors inputs,
                        wn_tensors *out_outputs) {
    WN_SCRATCH(scratch);
    wn_tensors values = {0};
    WN_TRY(wn_oracle_trace(&scratch, graph, inputs, &values));
    wn_tensor *outputs = NULL;
    WN_NEW(arena, outputs, graph->output_count);
    for (size_t i = 0; i < graph->output_count; i++)
        WN_TRY(wn_tensor_copy(arena, &values.items[graph->outputs[i]->id], &outputs[i]));
    *out_outputs = (wn_tensors){outputs, graph->output_count};
    return WN_OK;
}
