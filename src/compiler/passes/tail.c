#include "compiler/passes/tail.h"

#include "graph/deciding.h"
#include "graph/extract.h"
#include "graph/infer.h"

/* A product with fewer weights or shorter sums is no layer: it turns centres into corners. */
enum { LAYER_WEIGHTS = 4096, LAYER_DEPTH = 16 };

/* The source graph, or a branch of it, on its way into the selection. */
typedef struct {
    wn_arena *scratch;
    wn_graph *selection;
    wn_value **copies; /* by the id of a source value */
    bool keeps_names;
} frame;

static wn_status copy_node(frame self, const wn_node *original);

/* What has no copy when it is read comes from the front. */
static wn_value *copy_of(frame self, const wn_value *value) {
    if (!value || self.copies[value->id])
        return value ? self.copies[value->id] : NULL;
    const char *name = self.keeps_names ? value->name : NULL;
    wn_value *copy = (value->data ? wn_graph_value : wn_graph_input)(self.selection, name,
                                                                     value->type, value->shape);
    if (copy)
        copy->data = value->data;
    return self.copies[value->id] = copy;
}

static wn_status add_node(frame self, const wn_node *original, wn_op op, wn_value *const *inputs,
                          size_t input_count, wn_value *const *outputs, size_t output_count) {
    wn_node *node;
    WN_NEED(node = wn_graph_node(self.selection, op, inputs, input_count, output_count));
    node->name = original->name;
    wn_node_absorb(self.selection, node, original);
    for (size_t i = 0; i < output_count; i++) {
        if (!outputs[i]) {
            node->outputs[i] = NULL;
            continue;
        }
        wn_value *copy = self.copies[outputs[i]->id] = node->outputs[i];
        copy->name = self.keeps_names ? outputs[i]->name : copy->name;
        copy->type = outputs[i]->type;
        copy->shape = outputs[i]->shape;
    }
    for (size_t i = 0; op == original->op && i < original->attr_count; i++)
        wn_node_set(self.selection, node, original->attrs[i]);
    return WN_OK;
}

static wn_status copy_branch(frame outer, const wn_node *node, bool taken, frame *out_inner) {
    const wn_graph *branch = wn_branch_of(node, taken);
    *out_inner = (frame){outer.scratch, outer.selection};
    WN_NEW(outer.scratch, out_inner->copies, branch->value_count);
    for (size_t i = 0; i < branch->input_count; i++)
        WN_NEED(out_inner->copies[branch->inputs[i]->id] =
                    copy_of(outer, wn_captured_by(node, taken)[i]));
    WN_EACH_NODE (inner, branch)
        WN_TRY(copy_node(*out_inner, inner));
    return WN_OK;
}

static wn_status copy_branches(frame self, const wn_node *node) {
    frame first, second;
    WN_TRY(copy_branch(self, node, true, &first));
    WN_TRY(copy_branch(self, node, false, &second));
    for (size_t i = 0; i < node->output_count; i++) {
        wn_value *inputs[] = {copy_of(self, node->inputs[0]),
                              copy_of(first, wn_branch_of(node, true)->outputs[i]),
                              copy_of(second, wn_branch_of(node, false)->outputs[i])};
        WN_TRY(add_node(self, node, WN_OP_Either, inputs, WN_COUNT(inputs), &node->outputs[i], 1));
    }
    return WN_OK;
}

/* Weights may come through a DequantizeLinear or a Transpose. */
static bool has_weights(const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && input->producer)
            input = wn_node_input(input->producer, 0);
        if (input && input->data && wn_shape_count(&input->shape) >= LAYER_WEIGHTS)
            return true;
    }
    return false;
}

/* A tail is planned anew at each run, and strict mode lets it be, so it may hold no network. */
static bool suits_selection(const wn_node *node) {
    switch (wn_op_info(node->op)->family) {
    case WN_FAMILY_RECURRENT:
    case WN_FAMILY_COMPOSITE: return false;
    case WN_FAMILY_WINDOW: return node->op != WN_OP_Conv && node->op != WN_OP_ConvTranspose;
    case WN_FAMILY_MATRIX: return !has_weights(node);
    case WN_FAMILY_QUANTISED:
        return wn_op_has(node->op, WN_TRAIT_CONVERTS) || node->op == WN_OP_DynamicQuantizeLinear;
    default: return true;
    }
}

static wn_status copy_node(frame self, const wn_node *original) {
    if (original->op == WN_OP_If)
        return copy_branches(self, original);
    if (!suits_selection(original))
        return wn_at_node(wn_fail(WAVENN_UNSUPPORTED,
                                  "it is a layer that follows NonMaxSuppression, NonZero or "
                                  "Compress, which wavenn has only at a model's end"),
                          original);
    wn_value **inputs;
    WN_NEW(self.scratch, inputs, original->input_count);
    for (size_t i = 0; i < original->input_count; i++)
        inputs[i] = copy_of(self, original->inputs[i]);
    return add_node(self, original, original->op, inputs, original->input_count, original->outputs,
                    original->output_count);
}

static wn_status copy_selection(frame self, const wn_graph *source, const bool *selected) {
    wn_graph *selection = self.selection;
    selection->serial = source->serial;
    selection->sources = source->sources;
    selection->source_count = source->source_count;
    WN_EACH_NODE (node, source)
        if (wn_any_output(node, selected))
            WN_TRY(copy_node(self, node));
    for (size_t i = 0; i < source->output_count; i++)
        wn_graph_output(selection, copy_of(self, source->outputs[i]));
    return wn_graph_tidy(selection);
}

wn_status wn_tail_detach(wn_arena *owner, const wn_graph *source, const wn_graph **out_front,
                         wn_graph **out_selection) {
    WN_SCRATCH(scratch);
    bool *selected, any = false;
    *out_front = source;
    *out_selection = NULL;
    WN_TRY(wn_mark_selected(&scratch, source, &selected));
    for (size_t i = 0; i < source->output_count; i++)
        any |= selected[source->outputs[i]->id];
    if (!any)
        return WN_OK;

    frame self = {&scratch, .keeps_names = true};
    WN_NEW(&scratch, self.copies, source->value_count);
    WN_TRY(wn_graph_create(owner, &self.selection));
    WN_TRY(copy_selection(self, source, selected));
    wn_graph *front;
    WN_TRY(wn_graph_clone(owner, source, &front));
    front->serial = self.selection->serial;
    front->output_count = 0;
    for (size_t i = 0; i < self.selection->input_count; i++)
        wn_graph_output(front, wn_graph_find(front, self.selection->inputs[i]->name));
    *out_front = front;
    *out_selection = self.selection;
    return wn_graph_tidy(front);
}

/* What a model's maker has quantised stays with the layers. */
static bool is_layer(const wn_node *node) {
    switch (wn_op_info(node->op)->family) {
    case WN_FAMILY_WINDOW:
    case WN_FAMILY_NORMALISATION:
    case WN_FAMILY_RECURRENT:
    case WN_FAMILY_QUANTISED: return true;
    case WN_FAMILY_MATRIX:
        return wn_node_macs(node) >= LAYER_DEPTH * wn_shape_count(&node->outputs[0]->shape);
    default: return false;
    }
}

/* Flags the values that the layers need or give. */
static wn_status mark_body(wn_arena *arena, const wn_graph *front, bool **out_flags) {
    bool *varies;
    WN_TRY(wn_mark_varying(arena, front, &varies));
    WN_NEW(arena, *out_flags, front->value_count);
    for (size_t i = 0; i < front->input_count; i++)
        (*out_flags)[front->inputs[i]->id] = true;
    for (const wn_node *node = front->last; node; node = node->previous) {
        if (!wn_any_output(node, *out_flags) && !(is_layer(node) && wn_any_input(node, varies)))
            continue;
        wn_flag_outputs(node, *out_flags, true);
        wn_flag_inputs(node, *out_flags);
    }
    return WN_OK;
}

/* The body's engine may discard the model's constants once it has packed them. */
static wn_status own_constants(wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++) {
        wn_tensor constant = wn_value_tensor(graph->values[i]);
        if (constant.data)
            WN_NEED(graph->values[i]->data =
                        wn_arena_copy(&graph->arena, constant.data, wn_tensor_bytes(&constant)));
    }
    return WN_OK;
}

static wn_status extract_decoding(wn_graph *front, const bool *in_body, wn_graph **out_decoding) {
    WN_SCRATCH(scratch);
    const wn_node **nodes = NULL;
    size_t count = 0;
    WN_EACH_NODE (node, front)
        if (!wn_any_output(node, in_body))
            WN_APPEND(&scratch, nodes, count, node);
    return wn_graph_extract(&front->arena, front, nodes, count, out_decoding);
}

wn_status wn_tail_attach(wn_graph *front, wn_graph *selection) {
    WN_SCRATCH(scratch);
    bool *in_body;
    wn_tail *tail;
    WN_NEW(&front->arena, tail, 1);
    WN_TRY(mark_body(&scratch, front, &in_body));
    WN_TRY(extract_decoding(front, in_body, &tail->decoding));
    wn_value *const *handed = front->outputs;
    front->output_count = 0;
    for (size_t i = 0; i < tail->decoding->input_count; i++)
        wn_graph_output(front, wn_graph_find(front, tail->decoding->inputs[i]->name));
    for (size_t i = 0; i < selection->input_count; i++) {
        selection->inputs[i]->type = handed[i]->type;
        selection->inputs[i]->shape = handed[i]->shape;
        if (in_body[handed[i]->id] && !wn_graph_is_output(front, handed[i]))
            wn_graph_output(front, handed[i]);
    }
    WN_TRY(own_constants(tail->decoding));
    WN_TRY(own_constants(tail->selection = selection));
    front->tail = tail;
    return wn_graph_tidy(front);
}
