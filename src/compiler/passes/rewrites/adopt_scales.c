/* Moves the scales of QuantizeLinear and DequantizeLinear onto the integer values, which leaves
 * each of those nodes a plain conversion (compiler/passes/scales.h).
 *
 * Integers that are only moved, joined or compared on their way from value to value form a set. It
 * takes a scale if all who write or read it agree on one; otherwise it stays as the model has it.
 */
#include <math.h>
#include <string.h>

#include "compiler/passes/rewrite.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/union_find.h"

enum { PAD_CONSTANT = 2 };

typedef struct {
    wn_storage storage;
    bool disputed;
} member;

typedef struct {
    wn_set_link *links;
    member *members; /* by the id of a set's root */
} census;

static member *set_of(census all, const wn_value *value) {
    return &all.members[wn_set_find(all.links, value->id)];
}

/* What a QuantizeLinear or DequantizeLinear says of its integers; no scales if that is not usable.
 */
static wn_storage stated_storage(wn_graph *graph, const wn_node *node, const wn_value *integers) {
    const wn_value *scales = node->inputs[1], *zeros = wn_node_input(node, 2);
    wn_storage none = {integers->type};
    size_t count = wn_shape_count(&scales->shape);
    if (!scales->data || (zeros && !zeros->data) || wn_node_int(node, "block_size", 0) ||
        (!integers->data && (count != 1 || wn_type_size(integers->type) > 2)))
        return none;
    float *steps = wn_graph_alloc(graph, count, sizeof *steps);
    int32_t *offsets = wn_graph_alloc(graph, count, sizeof *offsets);
    if (!steps || !offsets)
        return none;
    for (size_t i = 0; i < count; i++) {
        steps[i] = (float)wn_element_load(scales->type, scales->data, i);
        if (zeros)
            wn_element_store(WAVENN_I32, offsets, i, wn_element_load(zeros->type, zeros->data, i));
        if (!isnormal(steps[i]) || steps[i] < 0)
            return none;
    }
    return (wn_storage){integers->type, {count, (int)wn_node_int(node, "axis", 0), steps, offsets}};
}

/* The integer side of a node that converts; NULL for other nodes. */
static wn_value *integers_of(const wn_node *node) {
    if (node->op == WN_OP_QuantizeLinear && wn_type_is_float(node->inputs[0]->type))
        return node->outputs[0];
    return node->op == WN_OP_DequantizeLinear ? node->inputs[0] : NULL;
}

/* How many of its first inputs are those among which a node picks its results, whatever real
 * numbers they stand for. A Pad's constant is one more. */
static size_t picked_inputs(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Concat:
    case WN_OP_Clip:
    case WN_OP_Min:
    case WN_OP_Max: return node->input_count;
    case WN_OP_Pad: return !wn_node_input(node, PAD_CONSTANT) || node->inputs[PAD_CONSTANT]->data;
    case WN_OP_Relu:
    case WN_OP_ReduceMin:
    case WN_OP_ReduceMax:
    case WN_OP_GatherElements:
    case WN_OP_GatherND: return 1;
    default: return wn_selects(node);
    }
}

static bool is_variable(const wn_value *value) {
    return value && !value->data;
}

static bool picks_integers(const wn_node *node) {
    return picked_inputs(node) && node->outputs[0] &&
           (node->op == WN_OP_Concat || node->op == WN_OP_Min || node->op == WN_OP_Max ||
            is_variable(node->inputs[0]));
}

static void join_sets(const wn_graph *graph, census all) {
    for (const wn_node *node = graph->first; node; node = node->next) {
        if (!picks_integers(node))
            continue;
        for (size_t i = 0; i < picked_inputs(node); i++)
            if (is_variable(node->inputs[i]))
                wn_set_union(all.links, node->outputs[0]->id, node->inputs[i]->id);
        for (size_t i = 1; i < node->output_count; i++)
            if (node->outputs[i])
                wn_set_union(all.links, node->outputs[0]->id, node->outputs[i]->id);
    }
}

static void hear_node(wn_graph *graph, const wn_node *node, census all) {
    const wn_value *integers = integers_of(node);
    bool moves = picks_integers(node), reads = integers && node->op == WN_OP_DequantizeLinear;
    for (size_t i = moves ? picked_inputs(node) : reads; i < node->input_count; i++)
        if (node->inputs[i])
            set_of(all, node->inputs[i])->disputed = true;
    for (size_t i = 0; !moves && i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i] != integers)
            set_of(all, node->outputs[i])->disputed = true;
    if (!integers || integers->data)
        return;
    member *set = set_of(all, integers);
    wn_storage stated = stated_storage(graph, node, integers);
    set->disputed |= !stated.quant.count ||
                     (set->storage.quant.count && !wn_storage_equal(set->storage, stated));
    set->storage = stated;
}

/* A constant may be shared by readers with different scales, so each gets its own. */
static void adopt_constant(wn_graph *graph, wn_node *node) {
    const wn_value *constant = node->inputs[0];
    wn_storage stated = stated_storage(graph, node, constant);
    if (!stated.quant.count)
        return;
    wn_value *own = wn_graph_value(graph, NULL, constant->type, constant->shape);
    if (!own)
        return;
    own->data = constant->data;
    own->quant = stated.quant;
    wn_node_set_input(graph, node, 0, own);
}

/* A constant among the integers stands for real numbers as they do. NULL is the integer 0. */
static void adopt_operand(wn_graph *graph, wn_node *node, size_t index) {
    WN_SCRATCH(scratch);
    const wn_value *given = wn_node_input(node, index);
    wn_value own = *node->outputs[0];
    own.shape = given ? given->shape : (wn_shape){0};
    const double *reals = wn_reals(&scratch, &own, given ? given->data : &(int64_t){0});
    wn_storage storage = node->op == WN_OP_Concat ? wn_storage_of(&own) : (wn_storage){WAVENN_F32};
    wn_node_set_input(graph, node, index, wn_constant_of_reals(graph, storage, own.shape, reals));
}

static void adopt_operands(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < picked_inputs(node); i++)
        if (node->inputs[i] && node->inputs[i]->data)
            adopt_operand(graph, node, i);
    if (node->op == WN_OP_Pad && strcmp(wn_node_text(node, "mode", "constant"), "constant") == 0)
        adopt_operand(graph, node, PAD_CONSTANT);
    else if (node->op == WN_OP_Pad && wn_node_input(node, PAD_CONSTANT))
        wn_node_set_input(graph, node, PAD_CONSTANT, NULL);
    if (node->op == WN_OP_Relu && node->outputs[0]->quant.zero_points[0]) {
        node->op = WN_OP_Clip;
        adopt_operand(graph, node, 1);
    }
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    size_t count = graph->value_count;
    census all;
    WN_NEW(&scratch, all.links, count);
    WN_NEW(&scratch, all.members, count);
    join_sets(graph, all);
    WN_EACH_NODE (node, graph)
        hear_node(graph, node, all);
    for (size_t id = 0; id < count; id++) {
        const member *set = set_of(all, graph->values[id]);
        if (!set->disputed && set->storage.quant.count)
            graph->values[id]->quant = set->storage.quant;
    }
    WN_EACH_NODE (node, graph) {
        if (node->op == WN_OP_DequantizeLinear && node->inputs[0]->data)
            adopt_constant(graph, node);
        if (picks_integers(node) && node->outputs[0]->quant.count)
            adopt_operands(graph, node);
        const wn_value *integers = integers_of(node);
        if (integers && integers->quant.count) {
            node->op = WN_OP_Identity;
            node->input_count = 1;
            node->attr_count = 0;
        }
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_adopt_scales = {"adopt_scales", .apply_to_all = apply};
