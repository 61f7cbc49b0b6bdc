#include "cpu/steps/steps.h"

static bool takes_floats(const wn_node *node) {
    if (node->inputs[0]->type != WAVENN_F32)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !wn_shape_count(&node->inputs[i]->shape))
            return false;
    return true;
}

static wn_cpu_prepare *only_if(bool condition, wn_cpu_prepare *function) {
    return condition ? function : NULL;
}

wn_cpu_prepare *wn_cpu_fast_operator(const wn_node *node) {
    bool channels_last = wn_node_int(node, "channels_last", 0);
    wn_binary_kind kind = WN_ADD;
    switch (node->op) {
    case WN_OP_MaxPool:
    case WN_OP_AveragePool: return only_if(channels_last, wn_cpu_prepare_pool);
    case WN_OP_Resize: return only_if(channels_last, wn_cpu_prepare_resize);
    case WN_OP_Cast:
    case WN_OP_QuantizeLinear:
    case WN_OP_DequantizeLinear:
    case WN_OP_DynamicQuantizeLinear:
        return only_if(wn_cpu_converts_bytes(node), wn_cpu_prepare_bytes);
    case WN_OP_LSTM:
    case WN_OP_GRU:
    case WN_OP_RNN: return only_if(node->inputs[0]->type == WAVENN_F32, wn_cpu_prepare_recurrent);
    case WN_OP_Lookup: return only_if(wn_cpu_table(node).exists, wn_cpu_prepare_stages);
    default: break;
    }
    if (!takes_floats(node) && !wn_cpu_on_bytes(node))
        return NULL;
    switch (node->op) {
    case WN_OP_Conv: return wn_cpu_prepare_conv;
    case WN_OP_MatMul:
        return wn_cpu_has_weights(node) ? wn_cpu_prepare_conv : wn_cpu_prepare_matmul;
    case WN_OP_Attention: return wn_cpu_prepare_attention;
    case WN_OP_Identity: return wn_cpu_prepare_stages;
    case WN_OP_ReduceSum:
    case WN_OP_ReduceMean:
    case WN_OP_ReduceMax: return only_if(wn_cpu_reduction_is_fast(node), wn_cpu_prepare_reduction);
    case WN_OP_Softmax:
    case WN_OP_LogSoftmax:
        return only_if(wn_node_int(node, "axis", 0) == node->inputs[0]->shape.rank - 1,
                       wn_cpu_prepare_softmax);
    case WN_OP_RMSNormalization:
    case WN_OP_LayerNormalization:
        return only_if(wn_cpu_layer_norm_is_fast(node), wn_cpu_prepare_layer_norm);
    default: return only_if(wn_cpu_binary_kind(node, &kind), wn_cpu_prepare_binary);
    }
}
