#include "session/channels.h"

#include "graph/traits.h"
#include "oracle/oracle.h"

/* A value this many nodes before the one that is asked for counts as a layer's own result. */
enum { DEEPEST = 48 };

typedef struct {
    wn_arena *arena;
    const wn_graph *graph;
    wn_channels *known; /* by a value's id */
} search;

static wn_status trace(search *self, const wn_value *value, int depth, wn_channels *out_channels);

static bool is_product(const wn_node *node) {
    return node->op == WN_OP_MatMul || node->op == WN_OP_Gemm || node->op == WN_OP_Einsum ||
           node->op == WN_OP_QLinearMatMul || node->op == WN_OP_MatMulInteger;
}

static bool is_convolution(const wn_node *node) {
    return node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose ||
           node->op == WN_OP_QLinearConv || node->op == WN_OP_ConvInteger;
}

/* The one axis along which a constant operand varies, in the result's shape; or -1. */
static int axis_of_constant(const wn_node *node, const wn_shape *result) {
    for (size_t i = 0; wn_is_pointwise(node) && i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        size_t count = input && input->data ? wn_shape_count(&input->shape) : 0;
        for (int axis = 0; count > 1 && axis < input->shape.rank; axis++)
            if ((size_t)input->shape.dims[axis] == count)
                return axis + result->rank - input->shape.rank;
    }
    return -1;
}

static int channel_axis(const wn_value *value) {
    const wn_node *node = value->producer;
    const wn_shape *shape = &value->shape;
    int last = shape->rank - 1;
    if (shape->rank < 2)
        return last;
    if (node && is_product(node))
        return node->inputs[0]->data ? last - 1 : last;
    if (node && (is_convolution(node) || wn_op_info(node->op)->family == WN_FAMILY_WINDOW))
        return 1;
    if (node && axis_of_constant(node, shape) >= 0)
        return axis_of_constant(node, shape);
    return shape->dims[1] > 1 || shape->rank > 3 ? 1 : last;
}

static wn_status start_layer(search *self, const wn_value *value, wn_channels *out_channels) {
    int axis = channel_axis(value);
    size_t elements = wn_shape_count(&value->shape), run = 1;
    size_t count = axis < 0 ? 1 : (size_t)value->shape.dims[axis];
    for (int later = axis + 1; later < value->shape.rank; later++)
        run *= (size_t)value->shape.dims[later];
    *out_channels = (wn_channels){.count = count};
    WN_NEW(self->arena, out_channels->of, elements);
    WN_NEW(self->arena, out_channels->items, count);
    const char *layer = value->producer ? wn_node_source(self->graph, value->producer).name : NULL;
    for (size_t i = 0; i < count; i++)
        out_channels->items[i] = (wn_channel){.layer = layer, .index = i};
    for (size_t i = 0; count && i < elements; i++)
        out_channels->of[i] = (uint32_t)(i / run % count);
    return WN_OK;
}

static bool is_data_of_move(const wn_node *node, size_t input) {
    return input == 0 || node->op == WN_OP_Concat;
}

static bool moves_to_fixed_places(const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++)
        if (!is_data_of_move(node, i) && node->inputs[i] && !node->inputs[i]->data)
            return false;
    return wn_op_has(node->op, WN_TRAIT_MOVES) && wn_op_info(node->op)->family != WN_FAMILY_WINDOW;
}

/* Appends the channels of one operand of a move to `all`, and gives their new numbers as data. */
static wn_status number_operand(search *self, const wn_value *operand, int depth, wn_channels *all,
                                const void **out_numbers) {
    wn_channels own;
    uint32_t *numbers;
    size_t first = all->count, elements = wn_shape_count(&operand->shape);
    size_t first_part = first ? all->items[first - 1].part + 1 : 0;
    WN_TRY(trace(self, operand, depth, &own));
    WN_NEW(self->arena, numbers, elements);
    for (size_t i = 0; i < elements; i++)
        numbers[i] = (uint32_t)first + own.of[i];
    for (size_t i = 0; i < own.count; i++) {
        WN_APPEND(self->arena, all->items, all->count, own.items[i]);
        all->items[all->count - 1].part += first_part;
    }
    *out_numbers = numbers;
    return WN_OK;
}

static wn_status drop_unused(wn_channels *channels, size_t elements) {
    WN_SCRATCH(scratch);
    uint32_t *numbers, kept = 0;
    WN_NEW(&scratch, numbers, channels->count);
    for (size_t i = 0; i < elements; i++)
        numbers[channels->of[i]] = 1;
    for (size_t i = 0; i < channels->count; i++)
        if (numbers[i]) {
            channels->items[kept] = channels->items[i];
            numbers[i] = kept++;
        }
    for (size_t i = 0; i < elements; i++)
        channels->of[i] = numbers[channels->of[i]];
    channels->count = kept;
    return WN_OK;
}

/* The oracle moves the channels' numbers as the node moves their elements. */
static wn_status follow_move(search *self, const wn_value *value, int depth,
                             wn_channels *out_channels) {
    wn_node twin = *value->producer;
    wn_value **ports, *numbered;
    const void **given;
    void **results;
    size_t inputs = twin.input_count, elements = wn_shape_count(&value->shape);
    *out_channels = (wn_channels){0};
    WN_NEW(self->arena, ports, inputs + twin.output_count);
    WN_NEW(self->arena, numbered, inputs + twin.output_count);
    WN_NEW(self->arena, given, inputs);
    WN_NEW(self->arena, results, twin.output_count);
    WN_NEW(self->arena, out_channels->of, elements);
    for (size_t i = 0; i < inputs + twin.output_count; i++) {
        wn_value *port = i < inputs ? twin.inputs[i] : twin.outputs[i - inputs];
        if (!port || (twin.op == WN_OP_Pad && i == 2 && i < inputs))
            continue;
        numbered[i] = (wn_value){port->name, WAVENN_I32, port->shape};
        ports[i] = i >= inputs || is_data_of_move(&twin, i) ? &numbered[i] : port;
        if (i >= inputs)
            results[i - inputs] = port == value ? out_channels->of : NULL;
        else if (is_data_of_move(&twin, i))
            WN_TRY(number_operand(self, port, depth, out_channels, &given[i]));
        else
            given[i] = port->data;
    }
    twin.inputs = ports;
    twin.outputs = ports + inputs;
    WN_TRY(wn_oracle_node(&twin, given, results));
    if (!out_channels->count)
        return start_layer(self, value, out_channels);
    bool drops = elements < wn_shape_count(&twin.inputs[0]->shape);
    for (size_t i = 0; drops && i < out_channels->count; i++)
        if (out_channels->items[i].kind == WN_CHANNEL_SHARE)
            out_channels->items[i].kind = WN_CHANNEL_SCORE;
    return drop_unused(out_channels, elements);
}

/* The operand whose channels are the result's too, or NULL. */
static const wn_value *forerunner(const wn_value *value) {
    const wn_node *node = value->producer;
    if (is_product(node) || is_convolution(node))
        return NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && !input->data && wn_shape_equal(&input->shape, &value->shape))
            return input->producer || axis_of_constant(node, &value->shape) < 0 ? input : NULL;
    }
    return NULL;
}

/* Whether it gives probabilities where its operands are such. */
static bool keeps_probabilities(const wn_node *node) {
    switch (node->op) {
    case WN_OP_Mul: return !node->inputs[0]->data && !node->inputs[1]->data;
    case WN_OP_Pow: return !node->inputs[0]->data;
    case WN_OP_Sqrt:
    case WN_OP_Min:
    case WN_OP_Max:
    case WN_OP_Clip:
    case WN_OP_ReduceMax:
    case WN_OP_ReduceMean:
    case WN_OP_Resize:
    case WN_OP_AveragePool:
    case WN_OP_GlobalAveragePool: return true;
    default: return wn_selects(node);
    }
}

static wn_status kind_of(search *self, const wn_node *node, int depth, wn_channel_kind *out_kind) {
    bool scores = node->op == WN_OP_Sigmoid || node->op == WN_OP_HardSigmoid;
    bool inherits = keeps_probabilities(node);
    for (size_t i = 0; inherits && i < (wn_is_pointwise(node) ? node->input_count : 1); i++) {
        wn_channels operand = {0};
        if (node->inputs[i] && !node->inputs[i]->data)
            WN_TRY(trace(self, node->inputs[i], depth, &operand));
        for (size_t k = 0; k < operand.count; k++)
            inherits &= operand.items[k].kind != WN_CHANNEL_PLAIN;
    }
    *out_kind = node->op == WN_OP_Softmax ? WN_CHANNEL_SHARE
                : scores || inherits      ? WN_CHANNEL_SCORE
                                          : WN_CHANNEL_PLAIN;
    return WN_OK;
}

static bool is_gated(const wn_node *node, bool was_gated) {
    switch (node->op) {
    case WN_OP_Mul: return was_gated || (!node->inputs[0]->data && !node->inputs[1]->data);
    case WN_OP_Div: return was_gated;
    case WN_OP_LeakyRelu:
    case WN_OP_PRelu:
    case WN_OP_HardSwish:
    case WN_OP_Gelu:
    case WN_OP_Mish:
    case WN_OP_Swish: return true;
    default: return false;
    }
}

static wn_status follow_arithmetic(search *self, const wn_value *value, int depth,
                                   wn_channels *out_channels) {
    const wn_node *node = value->producer;
    const wn_value *before = forerunner(value);
    WN_TRY(before ? trace(self, before, depth, out_channels)
                  : start_layer(self, value, out_channels));
    bool truncates = wn_is_cast(node) && !wn_type_is_float(value->type) && !value->quant.count;
    if (wn_node_has(node, WN_TRAIT_CONVERTS) && !truncates)
        return WN_OK;
    wn_channel_kind kind = WN_CHANNEL_PLAIN;
    if (!truncates)
        WN_TRY(kind_of(self, node, depth, &kind));
    wn_channel *items;
    WN_NEW(self->arena, items, out_channels->count);
    for (size_t i = 0; i < out_channels->count; i++) {
        items[i] = out_channels->items[i];
        items[i].kind = kind;
        items[i].is_gated = is_gated(node, items[i].is_gated);
    }
    out_channels->items = items;
    return WN_OK;
}

static wn_status trace(search *self, const wn_value *value, int depth, wn_channels *out_channels) {
    wn_channels *known = &self->known[value->id];
    if (!known->of) {
        wn_channels found;
        if (!value->producer || depth == DEEPEST)
            WN_TRY(start_layer(self, value, &found));
        else if (moves_to_fixed_places(value->producer))
            WN_TRY(follow_move(self, value, depth + 1, &found));
        else
            WN_TRY(follow_arithmetic(self, value, depth + 1, &found));
        *known = found;
    }
    *out_channels = *known;
    return WN_OK;
}

static double only_element(const wn_value *value, double fallback) {
    return value && value->data && wn_shape_count(&value->shape) == 1
               ? wn_element_load(value->type, value->data, 0)
               : fallback;
}

/* Integers have the scale of the value that they were moved from, or of its QuantizeLinear. */
static void find_units(const wn_value *value, wn_channels *channels) {
    channels->scale = 1;
    if (wn_type_is_float(value->type))
        return;
    while (!value->quant.count && value->producer &&
           (wn_selects(value->producer) || value->producer->op == WN_OP_Concat))
        value = value->producer->inputs[0];
    if (value->quant.count == 1) {
        channels->scale = value->quant.scales[0];
        channels->zero = value->quant.zero_points[0];
    } else if (value->producer && value->producer->op == WN_OP_QuantizeLinear) {
        channels->scale = only_element(value->producer->inputs[1], 1);
        channels->zero = only_element(wn_node_input(value->producer, 2), 0);
    }
}

wn_status wn_channels_find(wn_arena *arena, const wn_graph *graph, const wn_value *value,
                           wn_channels *out_channels) {
    WN_SCRATCH(scratch);
    search self = {&scratch, graph};
    wn_channels found;
    WN_NEW(&scratch, self.known, graph->value_count);
    WN_TRY(trace(&self, value, 0, &found));
    *out_channels = (wn_channels){.count = found.count};
    find_units(value, out_channels);
    WN_NEED(out_channels->of =
                wn_arena_copy(arena, found.of, wn_shape_count(&value->shape) * sizeof *found.of));
    WN_NEED(out_channels->items =
                wn_arena_copy(arena, found.items, found.count * sizeof *found.items));
    return WN_OK;
}
