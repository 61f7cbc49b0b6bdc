/* The standard operators: older forms are brought up to the newest. */
#include <ctype.h>
#include <string.h>

#include "import/onnx/tensors.h"
#include "import/onnx/translate.h"

wn_value *wn_translate_step(wn_translation *self, wn_op op, wn_operands inputs,
                            const wn_attr *attrs) {
    wn_node *node = wn_graph_node(self->graph, op, inputs.items, inputs.count, 1);
    for (; attrs->name; attrs++)
        wn_node_set(self->graph, node, *attrs);
    return node ? node->outputs[0] : NULL;
}

wn_value *wn_translate_number(wn_translation *self, float number, wn_value *model) {
    wn_value *constant = wn_graph_constant(self->graph, WAVENN_F32, (wn_shape){0}, &number);
    return WN_STEP(self, WN_OP_CastLike, WN_IN(constant, model));
}

static wn_status check_attribute(wn_op op, const wn_attr *attr) {
    static const char letters[] = {[WN_ATTR_INTS] = 'i',
                                   [WN_ATTR_FLOATS] = 'f',
                                   [WN_ATTR_TEXTS] = 's',
                                   [WN_ATTR_TENSOR] = 't',
                                   [WN_ATTR_GRAPH] = 'g'};
    char expected = wn_op_attribute(op, attr->name);
    if (!expected)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn does not take its attribute '%s'", attr->name);
    if (tolower(expected) != letters[attr->kind] || (islower(expected) && attr->count != 1))
        return wn_fail(WAVENN_INVALID, "its attribute '%s' has the wrong type", attr->name);
    return WN_OK;
}

static wn_status check_result_type(const wn_node *stated) {
    static const char *const names[] = {"to", "dtype", "output_dtype"};
    wn_type type;
    for (size_t i = 0; i < WN_COUNT(names); i++)
        if (wn_node_int(stated, names[i], 0))
            WN_TRY(wn_onnx_type(wn_node_int(stated, names[i], 0), &type));
    return WN_OK;
}

wn_status wn_translate_as(wn_translation *self, wn_op op) {
    wn_node *stated = self->stated;
    if (stated->output_count > wn_op_info(op)->most_outputs)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn gives %zu of its outputs, not %zu",
                       wn_op_info(op)->most_outputs, stated->output_count);
    for (size_t i = 0; i < stated->attr_count; i++)
        WN_TRY(check_attribute(op, &stated->attrs[i]));
    WN_TRY(check_result_type(stated));
    wn_node *node =
        wn_graph_node(self->graph, op, stated->inputs, stated->input_count, stated->output_count);
    WN_NEED(node);
    for (size_t i = 0; i < stated->attr_count; i++)
        wn_node_set(self->graph, node, stated->attrs[i]);
    memcpy(stated->outputs, node->outputs, stated->output_count * sizeof(wn_value *));
    return WN_OK;
}

/* Attributes that later opsets made inputs. */
static const struct {
    const char *op; /* a name, or the start of a family's names */
    const char *attribute;
    size_t input;
} moved[] = {
    {"Clip", "min", 1},       {"Clip", "max", 2},     {"Pad", "pads", 1},
    {"Pad", "paddings", 1},   {"Pad", "value", 2},    {"Reduce", "axes", 1},
    {"Reshape", "shape", 1},  {"Slice", "starts", 1}, {"Slice", "ends", 2},
    {"Slice", "axes", 3},     {"Split", "split", 1},  {"Squeeze", "axes", 1},
    {"Unsqueeze", "axes", 1}, {"TopK", "k", 1},
};

static void move_attributes(wn_translation *self) {
    wn_node *stated = self->stated;
    for (size_t i = 0; i < WN_COUNT(moved); i++) {
        if (strncmp(self->op, moved[i].op, strlen(moved[i].op)) != 0)
            continue;
        const char *name = moved[i].attribute;
        const wn_attr *ints = wn_node_attr(stated, name, WN_ATTR_INTS);
        wn_value *input;
        if (ints)
            input = wn_graph_ints(self->graph, ints->ints, ints->count);
        else if (wn_node_attr(stated, name, WN_ATTR_FLOATS))
            input =
                wn_translate_number(self, wn_node_float(stated, name, 0), wn_node_input(stated, 0));
        else
            continue;
        wn_node_set_input(self->graph, stated, moved[i].input, input);
        wn_node_unset(stated, name);
    }
}

/* Attributes of early opsets that change nothing at these values. */
static void drop_relics(wn_node *stated) {
    wn_node_unset(stated, "consumed_inputs");
    wn_node_unset(stated, "output_sequence");
    wn_node_unset(stated, "broadcast");
    if (wn_node_int(stated, "spatial", 1) == 1)
        wn_node_unset(stated, "spatial");
    if (wn_node_int(stated, "is_test", 1) == 1)
        wn_node_unset(stated, "is_test");
}

static bool is_zero(const wn_value *value) {
    return value && value->data && wn_shape_count(&value->shape) == 1 &&
           wn_element_load(value->type, value->data, 0) == 0;
}

static wn_status dropout(wn_translation *self) {
    wn_node *stated = self->stated;
    wn_value *input = wn_node_input(stated, 0), *training = wn_node_input(stated, 2);
    if (training && !is_zero(training) && !is_zero(wn_node_input(stated, 1)))
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn does not train; export the model in eval mode");
    stated->outputs[0] = WN_STEP(self, WN_OP_Identity, WN_IN(input));
    if (stated->output_count < 2)
        return WN_OK;
    wn_value *kept = self->opset < 10
                         ? wn_translate_number(self, 1, input)
                         : wn_graph_constant(self->graph, WAVENN_BOOL, (wn_shape){0}, "\1");
    wn_value *shape = WN_STEP(self, WN_OP_Shape, WN_IN(input));
    stated->outputs[1] = WN_STEP(self, WN_OP_Expand, WN_IN(kept, shape));
    return WN_OK;
}

/* Upsample, and the first Resize, which was the same operator under a new name. */
static wn_status upsample(wn_translation *self) {
    wn_node *stated = self->stated;
    const wn_attr *listed = wn_node_attr(stated, "scales", WN_ATTR_FLOATS);
    wn_value *scales = listed ? wn_graph_constant(self->graph, WAVENN_F32,
                                                  WN_SHAPE((int64_t)listed->count), listed->floats)
                              : wn_node_input(stated, 1);
    wn_node_unset(stated, "scales");
    wn_node_set_input(self->graph, stated, 1, NULL);
    wn_node_set_input(self->graph, stated, 2, scales);
    if (strcmp(wn_node_text(stated, "mode", ""), "bilinear") == 0)
        wn_node_set(self->graph, stated, WN_TEXT("mode", "linear"));
    wn_node_set(self->graph, stated, WN_TEXT("coordinate_transformation_mode", "asymmetric"));
    wn_node_set(self->graph, stated, WN_TEXT("nearest_mode", "floor"));
    return wn_translate_as(self, WN_OP_Resize);
}

/* Before opset 13 a softmax spanned every axis from `axis` on. */
static wn_status spanning_softmax(wn_translation *self, wn_op op) {
    int64_t axis = wn_node_int(self->stated, "axis", 1);
    if (axis == -1)
        return wn_translate_as(self, op);
    wn_value *input = wn_node_input(self->stated, 0);
    wn_value *shape = WN_STEP(self, WN_OP_Shape, WN_IN(input));
    wn_value *rows = WN_STEP(self, WN_OP_Flatten, WN_IN(input), WN_INTS("axis", axis));
    rows = WN_STEP(self, op, WN_IN(rows), WN_INTS("axis", 1));
    self->stated->outputs[0] = WN_STEP(self, WN_OP_Reshape, WN_IN(rows, shape));
    return WN_OK;
}

/* Before opset 21 the scale and the bias had an element for each group, not for each channel. */
static void spread_over_channels(wn_translation *self, size_t input) {
    wn_node *stated = self->stated;
    wn_value *one = wn_graph_ints(self->graph, (int64_t[]){1}, 1);
    wn_value *groups =
        wn_graph_ints(self->graph, (int64_t[]){wn_node_int(stated, "num_groups", 1)}, 1);
    wn_value *channels = WN_STEP(self, WN_OP_Shape, WN_IN(wn_node_input(stated, 0)),
                                 WN_INTS("start", 1), WN_INTS("end", 2));
    wn_value *repeats = WN_STEP(self, WN_OP_Div, WN_IN(channels, groups));
    wn_value *spread = WN_STEP(self, WN_OP_Unsqueeze, WN_IN(wn_node_input(stated, input), one));
    spread = WN_STEP(self, WN_OP_Expand, WN_IN(spread, repeats));
    spread = WN_STEP(self, WN_OP_Reshape, WN_IN(spread, channels));
    wn_node_set_input(self->graph, stated, input, spread);
}

wn_status wn_translate_standard(wn_translation *self) {
    wn_node *stated = self->stated;
    drop_relics(stated);
    if (strcmp(self->op, "Dropout") == 0)
        return dropout(self);
    wn_op op = wn_op_find(strcmp(self->op, "Scatter") == 0 ? "ScatterElements" : self->op);
    if (strcmp(self->op, "Upsample") == 0 || (op == WN_OP_Resize && self->opset < 11))
        return upsample(self);
    if (op == WN_OP_COUNT || wn_op_info(op)->family == WN_FAMILY_INTERNAL)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks this operator");
    if ((op == WN_OP_Softmax || op == WN_OP_LogSoftmax || op == WN_OP_Hardmax) && self->opset < 13)
        return spanning_softmax(self, op);
    if (op == WN_OP_PRelu && self->opset < 7)
        return wn_fail(WAVENN_UNSUPPORTED, "wavenn has it from opset 7 on");
    if (op == WN_OP_DFT && self->opset < 20)
        wn_node_set(self->graph, stated, WN_INTS("axis", wn_node_int(stated, "axis", 1)));
    move_attributes(self);
    if (op == WN_OP_Split && !wn_node_input(stated, 1) && self->opset < 18)
        wn_node_set(self->graph, stated, WN_INTS("num_outputs", (int64_t)stated->output_count));
    for (size_t i = 1; op == WN_OP_GroupNormalization && self->opset < 21 && i <= 2; i++)
        spread_over_channels(self, i);
    return wn_translate_as(self, op);
}
