/* Layers with weights are quantised. So are the light operators between and after them that the NPU
 * can do, and the linear ones that lead to the first layers. */
#include "compiler/quantise/placement.h"

#include "compiler/passes/edit.h"
#include "compiler/passes/layer_norm.h"
#include "compiler/passes/union_find.h"

/* An added constant that is this much larger than the activation is a mask. */
#define MASK_RATIO 256

typedef struct {
    bool after_layer, before_layer; /* whether it derives from one, and whether it leads to one */
    bool integer;                   /* a quantised node computes it */
    bool read_as_integer, read_as_float;
    bool for_host; /* float arithmetic between layers reads it, so the CPU may as well compute it */
} fact;

typedef struct {
    const wn_graph *graph;
    const wn_observation *seen;
    const bool *floats;
    const wn_target *target;
    wn_tables tables;
    fact *facts;        /* by id */
    wn_set_link *links; /* of the values that share a scale */
} chooser;

static size_t activation_count(const wn_node *node) {
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        count += wn_is_activation(node->inputs[i]);
    return count;
}

/* In all of its activations together. */
static bool is_linear(const wn_node *node) {
    if (!wn_node_has(node, WN_TRAIT_AFFINE))
        return wn_selects(node);
    switch (node->op) {
    case WN_OP_Mul: return activation_count(node) == 1;
    case WN_OP_Div:
    case WN_OP_BatchNormalization: return activation_count(node) == 1 && !node->inputs[0]->data;
    default: return true;
    }
}

/* No scale would hold both a mask and what it is added to. */
static bool adds_mask(const chooser *p, const wn_node *node) {
    if ((node->op != WN_OP_Add && node->op != WN_OP_Sub) || activation_count(node) != 1)
        return false;
    const wn_value *x = node->inputs[node->inputs[0]->data != NULL];
    const wn_value *constant = node->inputs[node->inputs[0]->data == NULL];
    wn_range seen = p->seen[x->id].histogram.range;
    for (size_t i = 0, count = wn_shape_count(&constant->shape); i < count; i++)
        if (fabs(wn_real_at(constant, i)) > MASK_RATIO * (seen.high - seen.low))
            return !wn_is_uniform(constant);
    return false;
}

static bool stays_float(const chooser *p, const wn_node *node) {
    bool any = false;
    for (size_t i = 0; p->floats && i < node->input_count; i++)
        any |= node->inputs[i] && p->floats[node->inputs[i]->id];
    for (size_t i = 0; p->floats && i < node->output_count; i++)
        any |= node->outputs[i] && p->floats[node->outputs[i]->id];
    return any;
}

/* A final product with an input of the model, such as a mask's, would round that for nothing. */
static bool is_integer_product(const chooser *p, const wn_node *node) {
    return p->target->has_int16 && node->op == WN_OP_Mul && activation_count(node) == 2 &&
           (p->facts[node->outputs[0]->id].before_layer ||
            (p->facts[node->inputs[0]->id].after_layer &&
             p->facts[node->inputs[1]->id].after_layer));
}

static bool suits_shader(const chooser *p, const wn_node *node) {
    if (!wn_target_has(p->target, WN_ENGINE_SHADER))
        return false;
    if (node->op == WN_OP_Softmax)
        return p->facts[node->outputs[0]->id].before_layer;
    return node->op == WN_OP_LayerNormalization && wn_is_plain_layer_norm(node);
}

static bool is_light(const chooser *p, const wn_node *node) {
    const wn_value *result = node->outputs[0];
    /* A port that is quantised already keeps its conversion. */
    if (!wn_is_activation(result) || !activation_count(node) || result->quant.count ||
        (node->inputs[0] && node->inputs[0]->quant.count) || adds_mask(p, node) ||
        p->facts[result->id].for_host || stays_float(p, node))
        return false;
    /* Results that are only joined at the end, such as boxes and scores, keep their own scales. */
    if (node->op == WN_OP_Concat && !p->facts[result->id].before_layer)
        return false;
    if (node->op == WN_OP_Min || node->op == WN_OP_Max)
        return activation_count(node) == 1 || p->tables.roots[result->id];
    return is_linear(node) || p->tables.roots[result->id] || node->op == WN_OP_Relu ||
           (node->op == WN_OP_PRelu && node->inputs[1]->data) || is_integer_product(p, node) ||
           suits_shader(p, node);
}

static void mark_outputs(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (wn_is_activation(node->outputs[i]))
            p->facts[node->outputs[i]->id].integer = true;
}

static void locate_layers(const chooser *p) {
    const wn_graph *graph = p->graph;
    for (const wn_node *node = graph->first; node; node = node->next) {
        bool after = wn_is_layer(node);
        for (size_t i = 0; i < node->input_count; i++)
            after |= node->inputs[i] && p->facts[node->inputs[i]->id].after_layer;
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                p->facts[node->outputs[i]->id].after_layer = after;
    }
    for (const wn_node *node = graph->last; node; node = node->previous) {
        bool before = wn_is_layer(node);
        for (size_t i = 0; i < node->output_count; i++)
            before |= node->outputs[i] && p->facts[node->outputs[i]->id].before_layer;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                p->facts[node->inputs[i]->id].before_layer |= before;
    }
}

/* A light node follows its inputs, of which those that no layer has touched can go either way. */
static bool follows_integers(const chooser *p, const wn_node *node) {
    bool any = false;
    for (size_t i = 0; i < node->input_count; i++) {
        if (!wn_is_activation(node->inputs[i]))
            continue;
        const fact *input = &p->facts[node->inputs[i]->id];
        if (input->after_layer && !input->integer)
            return false;
        any |= input->integer;
    }
    return any;
}

static bool leads_to_integers(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++) {
        const fact *output = node->outputs[i] ? &p->facts[node->outputs[i]->id] : NULL;
        if (!output || output->after_layer || output->read_as_float)
            return false;
    }
    return is_light(p, node) && is_linear(node);
}

static bool in_integers(const chooser *p, const wn_node *node) {
    return node->outputs[0] && p->facts[node->outputs[0]->id].integer;
}

static void place(const chooser *p) {
    const wn_graph *graph = p->graph;
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_is_layer(node) ? !stays_float(p, node)
                              : is_light(p, node) && follows_integers(p, node))
            mark_outputs(p, node);
    for (size_t i = 0; i < graph->output_count; i++)
        p->facts[graph->outputs[i]->id].read_as_float = true;
    for (const wn_node *node = graph->last; node; node = node->previous) {
        if (leads_to_integers(p, node))
            mark_outputs(p, node);
        for (size_t i = 0; i < node->input_count; i++)
            if (wn_is_activation(node->inputs[i])) {
                fact *input = &p->facts[node->inputs[i]->id];
                *(in_integers(p, node) ? &input->read_as_integer : &input->read_as_float) = true;
            }
    }
}

/* A table costs the NPU more than it costs the CPU on elements that it must convert anyway. A
 * Concat would give its parts one scale, and a Softmax lose its small shares, only for that to be
 * undone. */
static void leave_to_host(const chooser *p) {
    for (const wn_node *node = p->graph->last; node; node = node->previous) {
        const fact *result = node->outputs[0] ? &p->facts[node->outputs[0]->id] : NULL;
        if (!result || !(result->for_host ||
                         (result->before_layer && !result->integer && wn_does_arithmetic(node))))
            continue;
        for (size_t i = 0; i < node->input_count; i++) {
            const wn_value *input = node->inputs[i];
            if (input && p->facts[input->id].integer &&
                (p->tables.roots[input->id] || input->producer->op == WN_OP_Concat ||
                 input->producer->op == WN_OP_Softmax))
                p->facts[input->id].for_host = true;
        }
    }
    for (fact *f = p->facts; f < p->facts + p->graph->value_count; f++)
        f->integer = f->read_as_integer = f->read_as_float = false;
}

/* The values inside a table are never stored. */
static bool has_scale(const chooser *p, const wn_value *value) {
    const fact *f = &p->facts[value->id];
    bool inside_table = p->tables.roots[value->id] && !p->tables.leaves[value->id];
    return f->integer ? !inside_table || f->read_as_float : f->read_as_integer;
}

/* Whether only the range that is left after its one reader matters, as before a Relu. */
static bool is_shadowed(const chooser *p, const wn_value *value) {
    const wn_node *reader = value->consumer;
    return value->uses == 1 && reader && in_integers(p, reader) &&
           wn_commutes_with_rounding(reader) && has_scale(p, reader->outputs[0]);
}

static void share_scales(const chooser *p, const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!wn_is_activation(input) || !has_scale(p, input) ||
            !(wn_selects(node) || node->op == WN_OP_Concat || is_shadowed(p, input)))
            continue;
        for (size_t k = 0; k < node->output_count; k++)
            if (node->outputs[k] && has_scale(p, node->outputs[k]))
                wn_set_union(p->links, input->id, node->outputs[k]->id);
    }
}

static void number_groups(const chooser *p, wn_integer_placement *placement) {
    size_t *groups = placement->groups;
    for (size_t id = 0; id < p->graph->value_count; id++)
        groups[id] = WN_NO_GROUP;
    for (size_t id = 0; id < p->graph->value_count; id++) {
        const wn_value *value = p->graph->values[id];
        size_t leader = wn_set_find(p->links, id);
        placement->in_integers[id] = p->facts[id].integer;
        placement->is_result[id] = !p->facts[id].before_layer;
        if (!has_scale(p, value))
            continue;
        if (groups[leader] == WN_NO_GROUP)
            groups[leader] = placement->group_count++;
        groups[id] = groups[leader];
        placement->is_shadowed[id] = is_shadowed(p, value);
    }
}

wn_status wn_place_integers(wn_arena *arena, const wn_graph *graph, const wn_observation *seen,
                            const bool *floats, const wn_target *target,
                            wn_integer_placement *out_placement) {
    WN_SCRATCH(scratch);
    chooser p = {graph, seen, floats, target};
    WN_TRY(wn_tables_find(arena, graph, &p.tables));
    WN_TRY(wn_tables_fill(arena, graph, &p.tables));
    WN_NEW(&scratch, p.facts, graph->value_count);
    WN_NEW(&scratch, p.links, graph->value_count);
    *out_placement = (wn_integer_placement){p.tables};
    WN_NEW(arena, out_placement->in_integers, graph->value_count);
    WN_NEW(arena, out_placement->is_result, graph->value_count);
    WN_NEW(arena, out_placement->is_shadowed, graph->value_count);
    WN_NEW(arena, out_placement->groups, graph->value_count);
    locate_layers(&p);
    place(&p);
    leave_to_host(&p);
    place(&p);
    for (const wn_node *node = graph->first; node; node = node->next)
        if (in_integers(&p, node))
            share_scales(&p, node);
    number_groups(&p, out_placement);
    return WN_OK;
}

size_t wn_layer_group(const wn_integer_placement *placement, const wn_node *node) {
    return wn_is_layer(node) && placement->in_integers[node->outputs[0]->id]
               ? placement->groups[node->inputs[0]->id]
               : WN_NO_GROUP;
}
