/* Activations and sums. */
#include <string.h>

#include "compiler/npu/lower.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"

static void activate(wn_builder *builder, const wn_node *node, wn_activation function, float a) {
    uint32_t x = wn_builder_tensor(builder, node->inputs[0]);
    uint32_t y = wn_builder_tensor(builder, node->outputs[0]);
    wn_builder_call(builder, (wn_plan_call){WN_CALL_ACTIVATION, 1, {x}, y, {function}, {a}});
}

/* The TP engine cannot rectify a fine int16, so one that would fall to it gets a copy to join. */
static void lower_relu(wn_builder *builder, const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (x->type != WAVENN_I16 || (wn_sole_producer(x, WN_OP_Conv) && wn_same_storage(x, y))) {
        activate(builder, node, WN_ACTIVATION_RELU, 0);
        return;
    }
    uint32_t copy = wn_builder_duplicate(builder, y, wn_builder_tensor(builder, x));
    wn_builder_call(
        builder,
        (wn_plan_call){
            WN_CALL_ACTIVATION, 1, {copy}, wn_builder_tensor(builder, y), {WN_ACTIVATION_RELU}});
}

const wn_lowering wn_lower_relu = {NULL, lower_relu};

static const char *why_not_add(const wn_target *target, const wn_node *node) {
    (void)target;
    const wn_value *a = node->inputs[0], *b = node->inputs[1];
    if (!wn_shape_equal(&a->shape, &b->shape))
        return "the NN engine adds tensors of one shape only";
    if (wn_npu_port(a).type != wn_npu_port(b).type || a->quant.count != b->quant.count)
        return "its inputs are of different types";
    if (wn_widths_differ(a, node->outputs[0]))
        return "the NN engine's own sum keeps the width of its inputs";
    return NULL;
}

/* To add on the NN engine, the driver lays both tensors side by side. So each must be one that
 * nothing else has placed: no port, no constant, no part or whole of a view, and in no other sum.
 */
static bool is_unplaced(const wn_builder *builder, uint32_t tensor) {
    return builder->plan.tensors[tensor].role == WN_PLAN_VIRTUAL &&
           !builder->usages[tensor].is_addend;
}

static uint32_t addend(wn_builder *builder, const wn_value *value) {
    uint32_t tensor = wn_builder_tensor(builder, value);
    if (builder->failure ||
        (is_unplaced(builder, tensor) && wn_builder_is_whole(builder, value, tensor)))
        return tensor;
    return wn_builder_duplicate(builder, value, tensor);
}

static void lower_add(wn_builder *builder, const wn_node *node) {
    wn_plan_call call = {WN_CALL_ADD, 2};
    for (size_t i = 0; i < 2; i++)
        call.inputs[i] = addend(builder, node->inputs[i]);
    for (size_t i = 0; !builder->failure && i < 2; i++)
        builder->usages[call.inputs[i]].is_addend = true;
    call.output = wn_builder_tensor(builder, node->outputs[0]);
    wn_builder_call(builder, call);
}

const wn_lowering wn_lower_add = {why_not_add, lower_add};

static bool is_relu6(const wn_node *node) {
    const wn_value *low = wn_node_input(node, 1), *high = wn_node_input(node, 2);
    return node->op == WN_OP_Clip && low && low->data && wn_real_at(low, 0) == 0 && high &&
           high->data && wn_real_at(high, 0) == 6;
}

/* The driver's own activations are wrong for many scales of int16. */
static void lower_table(wn_builder *builder, const wn_node *node) {
    const wn_value *value = node->outputs[0], *root = builder->tables.roots[value->id];
    bool alone = node->inputs[0] == root && root->type != WAVENN_I16 && value->type != WAVENN_I16;
    if (!builder->tables.leaves[value->id])
        return;
    if (alone && node->op == WN_OP_Relu) {
        lower_relu(builder, node);
    } else if (alone && is_relu6(node)) {
        activate(builder, node, WN_ACTIVATION_RELU6, 6);
    } else if (alone && node->op == WN_OP_LeakyRelu && !root->quant.count) {
        activate(builder, node, WN_ACTIVATION_LEAKY_RELU, wn_node_float(node, "alpha", 0.01f));
    } else {
        uint32_t x = wn_builder_tensor(builder, root);
        wn_builder_look_up(builder, x, wn_builder_tensor(builder, value),
                           builder->tables.contents[value->id]);
    }
}

const wn_lowering wn_lower_table = {NULL, lower_table};

static void lower_lookup(wn_builder *builder, const wn_node *node) {
    wn_table *table = wn_builder_alloc(builder, 1, sizeof *table);
    if (!table)
        return;
    wn_table_points(1, table->points);
    memcpy(table->values, node->inputs[1]->data, sizeof table->values);
    uint32_t x = wn_builder_tensor(builder, node->inputs[0]);
    wn_builder_look_up(builder, x, wn_builder_tensor(builder, node->outputs[0]), table);
}

const wn_lowering wn_lower_lookup = {NULL, lower_lookup};
