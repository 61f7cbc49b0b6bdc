#include "compiler/passes/specialise.h"

#include <string.h>

#include "compiler/passes/fold.h"
#include "compiler/passes/tail.h"
#include "graph/build.h"
#include "graph/deciding.h"
#include "graph/infer.h"

/* The source graph, or a branch of it, on its way into the result. */
typedef struct {
    wn_arena *scratch;
    wn_graph *graph;
    wn_fold_cost *cost;
    bool keeps_names;
    bool *deciding;    /* by the id of a source value, */
    wn_value **copies; /* and what it has become */
} frame;

static wn_status copy_nodes(frame self, const wn_graph *source);

static wn_value *copy_of(frame self, const wn_value *value) {
    if (!value || self.copies[value->id])
        return value ? self.copies[value->id] : NULL;
    wn_value *copy = wn_graph_value(self.graph, self.keeps_names ? value->name : NULL, value->type,
                                    value->shape);
    if (copy) {
        copy->data = value->data;
        copy->quant = value->quant;
    }
    return self.copies[value->id] = copy;
}

static wn_status inline_branch(frame outer, const wn_node *node) {
    const wn_value *condition;
    WN_NEED(condition = copy_of(outer, node->inputs[0]));
    if (condition->type != WAVENN_BOOL || wn_shape_count(&condition->shape) != 1)
        return wn_at_node(wn_fail(WAVENN_INVALID, "its condition is not one boolean"), node);
    if (!condition->data)
        return wn_at_node(wn_fail(WAVENN_UNSUPPORTED, "its condition is not constant"), node);
    bool taken = *(const uint8_t *)condition->data;
    const wn_graph *branch = wn_branch_of(node, taken);
    frame inner = {outer.scratch, outer.graph, outer.cost};
    WN_TRY(wn_mark_branch(outer.scratch, node, taken, outer.deciding, &inner.deciding));
    WN_NEW(outer.scratch, inner.copies, branch->value_count);
    for (size_t i = 0; i < branch->input_count; i++)
        inner.copies[branch->inputs[i]->id] = copy_of(outer, wn_captured_by(node, taken)[i]);
    WN_TRY(copy_nodes(inner, branch));
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            WN_NEED(outer.copies[node->outputs[i]->id] = copy_of(inner, branch->outputs[i]));
    return WN_OK;
}

static wn_status clone_node(frame self, const wn_node *original, wn_node **out_node) {
    wn_graph *graph = self.graph;
    wn_value **inputs;
    wn_node *node;
    WN_NEW(self.scratch, inputs, original->input_count);
    for (size_t i = 0; i < original->input_count; i++)
        inputs[i] = copy_of(self, original->inputs[i]);
    WN_NEED(node = wn_graph_node(graph, original->op, inputs, original->input_count,
                                 original->output_count));
    node->name = original->name;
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

static wn_status copy_node(frame self, const wn_node *original) {
    wn_node *node = NULL;
    WN_TRY(clone_node(self, original, &node));
    WN_NEED(node);
    WN_TRY(wn_infer(self.graph, node));
    WN_NEED(!self.graph->failure);
    if (changes_nothing(node)) {
        self.copies[original->outputs[0]->id] = node->inputs[0];
        wn_graph_remove(self.graph, node);
        return WN_OK;
    }
    restore_softmax(self.graph, node);
    bool needed = wn_any_output(original, self.deciding);
    if (node->op == WN_OP_DequantizeLinear && !needed)
        return WN_OK;
    return wn_fold_node(self.graph, node, needed, self.cost);
}

static wn_status copy_nodes(frame self, const wn_graph *source) {
    for (const wn_node *node = source->first; node; node = node->next)
        WN_TRY(node->op == WN_OP_If ? inline_branch(self, node) : copy_node(self, node));
    return WN_OK;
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

static wn_status copy_input(frame self, const wn_value *input, const wn_tensor *binding) {
    if (binding)
        WN_TRY(check_binding(input, binding));
    else if (!wn_shape_is_fixed(&input->shape))
        return wn_fail(WAVENN_INVALID, "its shape %s is not fixed; give one with --shape",
                       wn_shape_text(&input->shape).text);
    wn_shape shape = binding ? binding->shape : input->shape;
    wn_value *copy;
    WN_NEED(copy = wn_graph_input(self.graph, input->name, input->type, shape));
    copy->quant = input->quant;
    if (self.deciding[input->id]) {
        if (!binding || !binding->data)
            return wn_fail(WAVENN_INVALID,
                           "its elements decide a shape or a branch, so they must be given");
        WN_NEED(copy = wn_graph_constant(self.graph, input->type, shape, binding->data));
    }
    self.copies[input->id] = copy;
    return WN_OK;
}

/* An output is an input of its own name, or else the result of a node. `is_named` says, by id,
 * which of the nodes' results bear the name of an output. */
static wn_status copy_output(frame self, const wn_graph *source, const wn_value *output,
                             const bool *is_named) {
    wn_graph *graph = self.graph;
    for (size_t i = 0; !output->producer && i < source->input_count; i++)
        if (source->inputs[i] == output) {
            wn_graph_output(graph, graph->inputs[i]);
            return WN_OK;
        }
    wn_value *copy;
    WN_NEED(copy = copy_of(self, output));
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

static wn_status copy_outputs(frame self, const wn_graph *source) {
    bool *is_named;
    WN_NEW(self.scratch, is_named, self.graph->value_count);
    for (size_t i = 0; i < source->output_count; i++) {
        const wn_value *copy = self.copies[source->outputs[i]->id];
        if (copy && strcmp(copy->name, source->outputs[i]->name) == 0)
            is_named[copy->id] = true;
    }
    for (size_t i = 0; i < source->output_count; i++)
        WN_TRY(copy_output(self, source, source->outputs[i], is_named));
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

    frame self = {&scratch, graph, &(wn_fold_cost){0}, .keeps_names = true};
    WN_NEW(&scratch, self.deciding, source->value_count);
    WN_NEW(&scratch, self.copies, source->value_count);
    WN_TRY(wn_mark_deciding(source, self.deciding));
    for (size_t i = 0; i < source->input_count; i++) {
        const wn_value *input = source->inputs[i];
        WN_TRY(wn_context(copy_input(self, input, wn_tensors_find(bindings, input->name)),
                          "input '%s'", input->name));
    }
    WN_TRY(copy_nodes(self, source));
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
