#include "compiler/passes/fold.h"

#include "graph/infer.h"
#include "oracle/oracle.h"

/* A small file can ask for any amount of work, so what is done at load has a ceiling. */
#define MOST_BYTES ((size_t)1 << 31)
#define MOST_MACS ((uint64_t)1 << 32)
enum { MODEST_BYTES = 1 << 24, MOST_GROWTH = 8 };

static bool reads_only_shape(const wn_node *node) {
    return node->op == WN_OP_Shape || node->op == WN_OP_Size;
}

static size_t total_bytes(wn_value *const *values, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i])
            bytes += wn_shape_count(&values[i]->shape) * wn_type_size(values[i]->type);
    return bytes;
}

wn_status wn_fold_node(wn_graph *graph, wn_node *node, bool needed, wn_fold_cost *cost) {
    for (size_t i = 0; i < node->input_count && !reads_only_shape(node); i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return WN_OK;
    size_t bytes = total_bytes(node->outputs, node->output_count);
    uint64_t macs = wn_node_macs(node);
    bool affordable = bytes <= MOST_BYTES - cost->bytes && macs <= MOST_MACS - cost->macs;
    if (needed && !affordable)
        return wn_at_node(wn_fail(WAVENN_INVALID,
                                  "working out its shapes takes more than 2 GiB or 2^32 products"),
                          node);
    bool swells =
        bytes > MODEST_BYTES && bytes / MOST_GROWTH > total_bytes(node->inputs, node->input_count);
    if (!needed && (swells || !affordable))
        return WN_OK;
    cost->bytes += bytes;
    cost->macs += macs;
    return wn_oracle_fold(graph, node);
}
