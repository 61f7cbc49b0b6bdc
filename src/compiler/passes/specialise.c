#include "compiler/passes/specialise.h"

#include <string.h>

#include "compiler/passes/specialiser.h"
#include "compiler/passes/tail.h"
#include "graph/infer.h"

wn_value *wn_copy_value(wn_copying self, const wn_value *value) {
    if (!value || self.copies[value->id])
        return value ? self.copies[value->id] : NULL;
    wn_value *copy = wn_graph_value(self.job->graph, self.keeps_names ? value->name : NULL,
                                    value->type, value->shape);
    if (copy) {
        copy->data = value->data;
        copy->quant = value->quant;
    }
    return self.copies[value->id] = copy;
}

static wn_status clone_node(wn_copying self, const wn_node *original, wn_node **out_node) {
    wn_graph *graph = self.job->graph;
    wn_value **inputs;
    wn_node *node;
    WN_NEW(self.job->scratch, inputs, original->input_count);
    for (size_t i = 0; i < original->input_count; i++)
        inputs[i] = wn_copy_value(self, original->inputs[i]);
    WN_NEED(node = wn_graph_node(graph, original->op, inputs, original->input_count,
                                 original->output_count));
    WN_NEED(node->name = self.trips
                             ? wn_arena_printf(&graph->arena, "%s%s", original->name, self.trips)
                             : original->name);
    wn_node_absorb(graph, node, original);
    for (size_t i = 0; i < original->attr_count; i++)
        WN_APPEND(&graph->arena, node->attrs, node->attr_count, original->attrs[i]);
    for (size_t i = 0; i < original->output_count; i++) {
        const wn_value *old = original->outputs[i];
        wn_value *output = node->outputs[i] = old ? node->outputs[i] : NULL;
        if (!old)
            continue;
        if (self.keeps_names)
            output->name = old->name;
        if (old->quant.count)
            output->type = old->type, output->quant = old->quant;
        self.copies[old->id] = output;
    }
    *out_node = node;
    return WN_OK;
}

static bool is_folded(const wn_node *node) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return node->outputs[i]->data != NULL;
    return false;
}

static bool changes_nothing(const wn_node *node) {
    const wn_value *input = node->inputs[0], *output = node->outputs[0];
    return (node->op == WN_OP_Identity || node->op == WN_OP_Cast) && input->type == output->type &&
           !input->quant.count && !output->quant.count;
}

/* A softmax of an old opset arrives as Flatten, the softmax and Reshape. Where it spans one real
 * axis, as it nearly always does, the last of the three can be that softmax by itself. */
static void restore_softmax(wn_graph *graph, wn_node *node) {
    const wn_node *softmax = node->op == WN_OP_Reshape ? node->inputs[0]->producer : NULL;
    if (!softmax || (softmax->op != WN_OP_Softmax && softmax->op != WN_OP_LogSoftmax))
        return;
    const wn_node *flatten = softmax->inputs[0]->producer;
    if (!flatten || flatten->op != WN_OP_Flatten || wn_node_int(softmax, "axis", 0) != 1)
        return;
    const wn_shape *shape = &flatten->inputs[0]->shape;
    int64_t axis = wn_node_int(flatten, "axis", 1);
    if (axis >= shape->rank || shape->dims[axis] != softmax->inputs[0]->shape.dims[1] ||
        !wn_shape_equal(shape, &node->outputs[0]->shape))
        return;
    node->op = softmax->op;
    wn_node_set_input(graph, node, 0, flatten->inputs[0]);
    node->input_count = 1;
    wn_node_unset(node, "allowzero");
    wn_node_set(graph, node, WN_INTS("axis", axis));
    wn_node_absorb(graph, node, softmax);
}

static wn_status copy_operator(wn_copying self, const wn_node *original) {
    wn_node *node = NULL;
    WN_TRY(clone_node(self, original, &node));
    WN_NEED(node);
    WN_TRY(wn_infer(self.job->graph, node));
    WN_NEED(!self.job->graph->failure);
    if (changes_nothing(node)) {
        self.copies[original->outputs[0]->id] = node->inputs[0];
        wn_graph_remove(self.job->graph, node);
        return WN_OK;
    }
    restore_softmax(self.job->graph, node);
    bool needed = wn_any_output(original, self.deciding);
    if (node->op == WN_OP_DequantizeLinear && !needed)
        return WN_OK;
    WN_TRY(wn_fold_node(self.job->graph, node, needed, &self.job->cost));
    if (self.active && !is_folded(node))
        wn_guard_node(self.job->graph, node, self.active);
    return WN_OK;
}

wn_status wn_copy_node(wn_copying self, const wn_node *original) {
    self.job->unrolled += self.trips != NULL;
    if (original->op == WN_OP_If)
        return wn_copy_if(self, original);
    return wn_is_loop(original) ? wn_copy_loop(self, original) : copy_operator(self, original);
}

wn_status wn_copy_part(wn_copying self, const wn_node *original, wn_op op, wn_operands inputs,
                       const wn_attr *attrs, wn_value **out_values, size_t output_count) {
    wn_graph *graph = self.job->graph;
    wn_node *node = wn_graph_node(graph, op, inputs.items, inputs.count, output_count);
    for (; attrs->name; attrs++)
        wn_node_set(graph, node, *attrs);
    wn_node_absorb(graph, node, original);
    WN_NEED(node && !graph->failure);
    WN_NEED(node->name = wn_arena_printf(&graph->arena, "%s/%s", original->name, node->name));
    WN_TRY(wn_infer(graph, node));
    memcpy((void *)out_values, (const void *)node->outputs, output_count * sizeof(wn_value *));
    return wn_fold_node(graph, node, false, &self.job->cost);
}

static wn_status check_binding(const wn_value *input, const wn_tensor *binding) {
    if (binding->type && binding->type != input->type)
        return wn_fail(WAVENN_INVALID, "it is %s, but the model takes %s",
                       wn_type_name(binding->type), wn_type_name(input->type));
    if (!wn_shape_fits(&binding->shape, &input->shape))
        return wn_fail(WAVENN_INVALID, "its shape is %s, but the model takes %s",
                       wn_shape_text(&binding->shape).text, wn_shape_text(&input->shape).text);
    return wn_shape_check(&binding->shape);
}

static wn_status refuse_unknown(const wn_value *input) {
    return wn_fail(WAVENN_INVALID,
                   "input '%s': its elements decide a shape or a branch, so they must be given",
                   input->name);
}

/* With `is_fixed` its readers get the binding's elements. */
static wn_status copy_input(wn_copying self, const wn_value *input, const wn_tensor *binding,
                            bool is_fixed) {
    if (binding)
        WN_TRY(check_binding(input, binding));
    else if (!wn_shape_is_fixed(&input->shape))
        return wn_fail(WAVENN_INVALID, "its shape %s is not fixed; give one with --shape",
                       wn_shape_text(&input->shape).text);
    wn_shape shape = binding ? binding->shape : input->shape;
    wn_value *copy;
    WN_NEED(copy = wn_graph_input(self.job->graph, input->name, input->type, shape));
    copy->quant = input->quant;
    if (binding && is_fixed)
        WN_NEED(copy = wn_graph_constant(self.job->graph, input->type, shape, binding->data));
    self.copies[input->id] = copy;
    return WN_OK;
}

/* An output is an input of its own name, or else the result of a node. `is_named` says, by id,
 * which of the nodes' results bear the name of an output. */
static wn_status copy_output(wn_copying self, const wn_graph *source, const wn_value *output,
                             const bool *is_named) {
    wn_graph *graph = self.job->graph;
    for (size_t i = 0; !output->producer && i < source->input_count; i++)
        if (source->inputs[i] == output) {
            wn_graph_output(graph, graph->inputs[i]);
            return WN_OK;
        }
    wn_value *copy;
    WN_NEED(copy = wn_copy_value(self, output));
    bool named = strcmp(copy->name, output->name) == 0;
    if (!copy->producer || wn_graph_is_output(graph, copy) || (!named && is_named[copy->id])) {
        if (named)
            copy->name = wn_graph_name(graph, NULL);
        WN_NEED(copy = WN_EMIT(graph, WN_OP_Identity, WN_IN(copy)));
        wn_node_absorb(graph, copy->producer, output->producer);
    }
    copy->name = output->name;
    wn_graph_output(graph, copy);
    return WN_OK;
}

static wn_status copy_outputs(wn_copying self, const wn_graph *source) {
    bool *is_named;
    WN_NEW(self.job->scratch, is_named, self.job->graph->value_count);
    for (size_t i = 0; i < source->output_count; i++) {
        const wn_value *copy = self.copies[source->outputs[i]->id];
        if (copy && strcmp(copy->name, source->outputs[i]->name) == 0)
            is_named[copy->id] = true;
    }
    for (size_t i = 0; i < source->output_count; i++)
        WN_TRY(copy_output(self, source, source->outputs[i], is_named));
    return WN_OK;
}

/* Gives `self` its flags too. `out_open` is a setting that reaches a branch and is not given. */
static wn_status copy_inputs(wn_copying *self, const wn_graph *source, wn_tensors bindings,
                             const wn_value **out_open) {
    bool *for_shapes, *for_branches;
    WN_NEW(self->job->scratch, for_shapes, source->value_count);
    WN_NEW(self->job->scratch, for_branches, source->value_count);
    WN_TRY(wn_mark_deciding(source, WN_SHAPES_ALONE, for_shapes));
    WN_TRY(wn_mark_deciding(source, WN_WITH_BRANCHES, for_branches));
    for (size_t i = 0; i < source->input_count; i++) {
        const wn_value *input = source->inputs[i];
        const wn_tensor *binding = wn_tensors_find(bindings, input->name);
        bool given = binding && binding->data, decides = for_branches[input->id];
        WN_TRY(wn_context(copy_input(*self, input, binding, given && decides), "input '%s'",
                          input->name));
        if (given || !decides)
            continue;
        if (for_shapes[input->id])
            return refuse_unknown(input);
        self->job->decisions = WN_SHAPES_ALONE;
        *out_open = wn_is_setting(input) ? input : *out_open;
    }
    self->deciding = self->job->decisions == WN_SHAPES_ALONE ? for_shapes : for_branches;
    return WN_OK;
}

static wn_status copy_nodes(wn_copying self, const wn_graph *source) {
    WN_EACH_NODE (node, source)
        WN_TRY(wn_copy_node(self, node));
    return WN_OK;
}

static wn_status specialise(wn_arena *owner, const wn_graph *source, wn_tensors bindings,
                            wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    WN_TRY(wn_graph_create(owner, &graph));
    graph->serial = source->serial;
    graph->tail = source->tail;
    for (size_t i = 0; i < source->source_count; i++)
        WN_APPEND(&graph->arena, graph->sources, graph->source_count, source->sources[i]);
    for (size_t i = 0; i < source->attachments.count; i++)
        WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count,
                  source->attachments.items[i]);

    wn_specialiser job = {&scratch, graph, WN_WITH_BRANCHES};
    wn_copying self = {&job, .keeps_names = true};
    const wn_value *open = NULL;
    WN_NEW(&scratch, self.copies, source->value_count);
    WN_TRY(copy_inputs(&self, source, bindings, &open));
    wn_status status = copy_nodes(self, source);
    if (status && open) { /* The branches were not meant to be computed side by side. */
        WN_TRY(wn_dismiss(status));
        return refuse_unknown(open);
    }
    WN_TRY(status);
    WN_TRY(copy_outputs(self, source));
    *out_graph = graph;
    return wn_graph_tidy(graph);
}

wn_status wn_specialise(wn_arena *owner, const wn_graph *source, wn_tensors bindings,
                        wn_graph **out_graph) {
    const wn_graph *front;
    wn_graph *selection;
    WN_TRY(wn_tail_detach(owner, source, &front, &selection));
    WN_TRY(specialise(owner, front, bindings, out_graph));
    return selection ? wn_tail_attach(*out_graph, selection) : WN_OK;
}
