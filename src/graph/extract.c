#include "graph/extract.h"

/* What the part knows of a value of the whole. */
typedef struct {
    const wn_value *value;
    wn_value *twin;
    size_t reads;
} entry;

/* A graph is cut into many parts, so the table has the size of the part, not that of the whole. */
typedef struct {
    wn_graph *part;
    entry *entries;
    size_t capacity;
} cut;

static entry *entry_of(const cut *work, const wn_value *value) {
    size_t at = (size_t)(value->id * UINT64_C(0x9e3779b97f4a7c15) >> 32) % work->capacity;
    while (work->entries[at].value && work->entries[at].value != value)
        at = (at + 1) % work->capacity;
    work->entries[at].value = value;
    return &work->entries[at];
}

static wn_value *make_twin(const cut *work, const wn_value *value, bool is_input) {
    wn_value *twin = (is_input ? wn_graph_input : wn_graph_value)(work->part, value->name,
                                                                  value->type, value->shape);
    if (twin) {
        twin->quant = value->quant;
        twin->data = value->data;
    }
    return entry_of(work, value)->twin = twin;
}

static wn_status copy_node(const cut *work, const wn_node *original) {
    wn_graph *part = work->part;
    wn_node *node =
        wn_graph_node(part, original->op, NULL, original->input_count, original->output_count);
    if (!node)
        return wn_graph_tidy(part);
    node->name = original->name;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *value = original->inputs[i];
        if (!value)
            continue;
        entry *known = entry_of(work, value);
        known->reads++;
        wn_node_set_input(part, node, i,
                          known->twin ? known->twin : make_twin(work, value, !value->data));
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
    cut work = {.capacity = 1};
    for (size_t i = 0; i < count; i++)
        work.capacity += 2 * (nodes[i]->input_count + nodes[i]->output_count);
    WN_TRY(wn_graph_create(owner, &work.part));
    WN_NEW(&scratch, work.entries, work.capacity);
    work.part->sources = graph->sources;
    work.part->source_count = graph->source_count;
    for (size_t i = 0; i < count; i++)
        WN_TRY(copy_node(&work, nodes[i]));
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < nodes[i]->output_count; j++) {
            const wn_value *value = nodes[i]->outputs[j];
            if (value && value->uses > entry_of(&work, value)->reads)
                wn_graph_output(work.part, entry_of(&work, value)->twin);
        }
    *out_part = work.part;
    return wn_graph_tidy(work.part);
}
