#include "compiler/npu/program.h"

#include "base/mapping.h"
#include "compiler/npu/lower.h"
#include "compiler/npu/partition.h"

/* Only nodes are placed, so an output that is a constant gets a node that copies it. */
static wn_status copy_constant_outputs(wn_graph *graph) {
    bool changed = false;
    for (size_t i = 0; i < graph->output_count; i++) {
        wn_value *output = graph->outputs[i];
        if (!output->data)
            continue;
        changed = true;
        wn_value *constant = wn_graph_value(graph, NULL, output->type, output->shape);
        wn_node *copy = wn_graph_node(graph, WN_OP_Identity, &constant, 1, 1);
        if (!copy)
            break;
        constant->data = output->data;
        constant->quant = output->quant;
        wn_value *result = copy->outputs[0];
        *result = (wn_value){output->name,  output->type,     output->shape,
                             output->quant, .producer = copy, .id = result->id};
        wn_graph_redirect(output, constant);
        wn_graph_set_output(graph, i, result);
    }
    return changed ? wn_graph_tidy(graph) : WN_OK;
}

wn_status wn_program_place(wn_arena *owner, const wn_fitted *fitted, wn_program **out_program) {
    wn_program *program;
    WN_NEW(owner, program, 1);
    *program =
        (wn_program){.target = fitted->target, .source = fitted->source, .graph = fitted->graph};
    WN_TRY(copy_constant_outputs(program->graph));
    WN_TRY(wn_place_nodes(owner, fitted, program));
    *out_program = program;
    return wn_program_divide(owner, program);
}

/* The rewrites have read a package's weights, and may have replaced them all. */
static void evict_constants(const wn_arena *mappings, const wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++) {
        wn_tensor constant = wn_value_tensor(graph->values[i]);
        if (constant.data && wn_tensor_bytes(&constant) >= WN_MAPPING_STRIDE)
            wn_mapping_evict(mappings, (wn_bytes){constant.data, wn_tensor_bytes(&constant)});
    }
}

wn_status wn_program_build(wn_arena *owner, const wn_fitted *fitted, wn_program **out_program) {
    wn_program *program = NULL;
    WN_TRY(wn_program_place(owner, fitted, &program));
    evict_constants(owner, program->source);
    for (size_t i = 0; i < program->partition_count; i++)
        if (program->partitions[i].on_npu)
            WN_TRY(wn_lower_partition(owner, program->target, &program->partitions[i]));
    *out_program = program;
    return WN_OK;
}
