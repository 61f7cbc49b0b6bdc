#include "graph/extract.h"

typedef struct {
    wn_graph *part;
    wn_value **twins; /* by a value's id in the whole */
    size_t *reads;    /* likewise: how often the part reads it */
} cut;

static wn_value *make_twin(const cut *work, const wn_value *value, bool is_input) {
    wn_value *twin = (is_input ? wn_graph_input : wn_graph_value)(work->part, value->name,
                                                                  value->type, value->shape);
    if (twin) {
        twin->quant = value->quant;
        twin->data = value->data;
    }
    return work->twins[value->id] = twin;
}

static wn_status copy_node(const cut *work, const wn_node *original) {
    wn_graph *part = work->part;
    wn_node *node = wn_graph_node(part, original->op, original->inputs, original->input_count,
                                  original->output_count);
    if (!node)
        return wn_graph_tidy(part);
    node->name = original->name;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *value = original->inputs[i];
        if (!value)
            continue;
        work->reads[value->id]++;
        node->inputs[i] =
            work->twins[value->id] ? work->twins[value->id] : make_twin(work, value, !value->data);
    }
    for (size_t i = 0; i < node->output_count; i++) {
        const wn_value *value = original->outputs[i];
        if ((node->outputs[i] = value ? make_twin(work, value, false) : NULL))
            node->outputs[i]->producer = node;
    }
    for (size_t i = 0; i < original->attr_count; i++)
        WN_APPEND(&part->arena, node->attrs, node->attr_count, original->attrs[i]);
    wn_node_absorb(part, node, original);
    return WN_OK;
}

wn_status wn_graph_extract(wn_arena *owner, const wn_graph *graph, const wn_node *const *nodes,
                           size_t count, wn_graph **out_part) {
    WN_SCRATCH(scratch);
    cut work;
    WN_TRY(wn_graph_create(owner, &work.part));
    WN_NEW(&scratch, work.twins, graph->value_count);
    WN_NEW(&scratch, work.reads, graph->value_count);
    for (size_t i = 0; i < graph->source_count; i++)
        WN_APPEND(&work.part->arena, work.part->sources, work.part->source_count,
                  graph->sources[i]);
    for (size_t i = 0; i < count; i++)
        WN_TRY(copy_node(&work, nodes[i]));
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nodes[i]->output_count; j++) {
            const wn_value *value = nodes[i]->outputs[j];
            if (value && value->uses > work.reads[value->id])
                wn_graph_output(work.part, work.twins[value->id]);
        }
    *out_part = work.part;
    return wn_graph_tidy(work.part);
}
