/* ConvInteger and MatMulInteger, with the Cast and the scales after them, become a float layer with
 * dequantised weights. An activation that DynamicQuantizeLinear rounds is read as it was before:
 * the NPU's scales are fixed, and that rounding only served the processor's integer kernels. */
#include "compiler/passes/conversions.h"
#include "compiler/passes/edit.h"

enum { MOST_FACTORS = 6, MOST_MOVES = 8 };
enum { INTEGERS, SCALE, ZERO_POINT }; /* the outputs of DynamicQuantizeLinear */

/* A value as the product of an integer layer's sums and other factors. */
typedef struct {
    const wn_node *layer, *steps[2 * MOST_FACTORS];
    const wn_value *factors[MOST_FACTORS];
    size_t step_count, factor_count;
} product;

/* The DynamicQuantizeLinear whose integers these are, if they have only been moved. */
static const wn_node *dynamic_source(const wn_value *integers) {
    const wn_node *node = integers->producer;
    for (int moves = 0; node && moves < MOST_MOVES; moves++, node = node->inputs[0]->producer) {
        if (node->op == WN_OP_DynamicQuantizeLinear)
            return integers == node->outputs[INTEGERS] ? node : NULL;
        if (!wn_selects(node) || node->op == WN_OP_Pad || node->output_count > 1)
            break;
        integers = node->inputs[0];
    }
    return NULL;
}

static wn_value *unrounded(wn_graph *graph, const wn_value *integers) {
    const wn_node *node = integers->producer;
    if (node->op == WN_OP_DynamicQuantizeLinear)
        return node->inputs[0];
    wn_value **inputs = wn_graph_alloc(graph, node->input_count, sizeof(wn_value *));
    for (size_t i = 0; inputs && i < node->input_count; i++)
        inputs[i] = i ? node->inputs[i] : unrounded(graph, node->inputs[0]);
    return inputs ? wn_emit_as(graph, node->op, node, (wn_operands){inputs, node->input_count})
                  : NULL;
}

static bool factorise(const wn_value *value, product *p) {
    const wn_node *node = value->producer;
    const wn_node *layer = node && node->op == WN_OP_Cast ? node->inputs[0]->producer : NULL;
    bool is_sums = layer && (layer->op == WN_OP_ConvInteger || layer->op == WN_OP_MatMulInteger);
    if (p->step_count == WN_COUNT(p->steps) || p->factor_count == MOST_FACTORS ||
        (is_sums && p->layer))
        return false;
    if (!is_sums && (!node || node->op != WN_OP_Mul)) {
        p->factors[p->factor_count++] = value;
        return true;
    }
    p->steps[p->step_count++] = node;
    p->layer = is_sums ? layer : p->layer;
    return is_sums || (factorise(node->inputs[0], p) && factorise(node->inputs[1], p));
}

/* Whether an operand's real numbers can be had. Its dynamic scale then leaves the factors. */
static bool take_scale(product *p, size_t operand) {
    const wn_node *source = dynamic_source(p->layer->inputs[operand]);
    const wn_value *zero = wn_node_input(p->layer, 2 + operand);
    if (!source) {
        bool is_weights = operand && p->layer->inputs[operand]->data;
        return !zero || (zero->data && (wn_shape_count(&zero->shape) == 1 ||
                                        (is_weights && zero->shape.rank == 1)));
    }
    if (!zero || source->output_count <= ZERO_POINT || zero != source->outputs[ZERO_POINT])
        return false;
    for (size_t i = 0; i < p->factor_count; i++)
        if (p->factors[i] == source->outputs[SCALE]) {
            p->factors[i] = p->factors[--p->factor_count];
            return true;
        }
    return false;
}

/* The factors that are left are constants, with one number for each channel at most. */
static bool read_product(const wn_node *node, product *p) {
    const wn_value *y = node->outputs[0];
    if (!factorise(y, p) || !p->layer || y->type != WAVENN_F32 || !wn_shape_count(&y->shape) ||
        p->layer->inputs[1]->shape.rank < 2 || !take_scale(p, 0) || !take_scale(p, 1))
        return false;
    for (size_t i = 0; i < p->factor_count; i++)
        if (!p->factors[i]->data ||
            !wn_varies_along(p->factors[i], p->layer->outputs[0], wn_channel_axis(p->layer)) ||
            (!p->layer->inputs[1]->data && wn_shape_count(&p->factors[i]->shape) > 1))
            return false;
    return true;
}

/* The scale that a QuantizeLinear gave an operand, or else any. */
static double own_scale(const wn_value *integers) {
    const wn_node *node = integers->producer;
    const wn_value *scale = node && node->op == WN_OP_QuantizeLinear ? node->inputs[1] : NULL;
    return scale && scale->data && wn_shape_count(&scale->shape) == 1 && wn_real_at(scale, 0) > 0
               ? wn_real_at(scale, 0)
               : 1;
}

/* `factor`, times the product's factors, with one element or one for each channel. */
static wn_value *scales_of(wn_graph *graph, const product *p, double factor, size_t count) {
    for (size_t i = 0; i < p->factor_count; i++)
        count = WN_MAX(count, wn_shape_count(&p->factors[i]->shape));
    wn_value *scales = wn_graph_constant(graph, WAVENN_F32, WN_SHAPE((int64_t)count), NULL);
    for (size_t c = 0; scales && c < count; c++) {
        double scale = factor;
        for (size_t i = 0; i < p->factor_count; i++)
            scale *= wn_real_at(p->factors[i], c % wn_shape_count(&p->factors[i]->shape));
        wn_element_store(WAVENN_F32, (void *)scales->data, c, scale);
    }
    return scales;
}

static wn_value *real_operand(wn_graph *graph, const product *p, size_t operand, double factor) {
    wn_value *integers = p->layer->inputs[operand];
    const wn_value *zero = wn_node_input(p->layer, 2 + operand);
    if (dynamic_source(integers))
        return unrounded(graph, integers);
    size_t given = zero ? wn_shape_count(&zero->shape) : 1;
    bool is_weights = operand && integers->data;
    wn_value *scales = scales_of(graph, is_weights ? p : &(product){0}, factor, given);
    wn_value *zeros = scales ? wn_graph_constant(graph, integers->type, scales->shape, NULL) : NULL;
    for (size_t c = 0; zeros && zero && c < wn_shape_count(&zeros->shape); c++)
        wn_copy_element(zeros, c, zero, c % given);
    return WN_EMIT(graph, WN_OP_DequantizeLinear, WN_IN(integers, scales, zeros),
                   WN_INTS("axis", p->layer->op == WN_OP_ConvInteger ? 0 : -1));
}

static wn_value *as_float_layer(wn_graph *graph, const product *p) {
    const wn_node *layer = p->layer;
    double first = own_scale(layer->inputs[0]), second = own_scale(layer->inputs[1]);
    bool has_weights = layer->inputs[1]->data;
    wn_value *x = real_operand(graph, p, 0, first);
    wn_value *weights = real_operand(graph, p, 1, has_weights ? 1 / first : second);
    wn_value *y = wn_emit_as(graph, layer->op == WN_OP_ConvInteger ? WN_OP_Conv : WN_OP_MatMul,
                             layer, WN_IN(x, weights));
    if (!y)
        return NULL;
    y->producer->name = layer->name;
    y->producer->origin_count = 0;
    wn_node_absorb(graph, y->producer, layer);
    wn_node_absorb(graph, y->producer, dynamic_source(layer->inputs[0]));
    for (size_t i = 0; i < p->step_count; i++)
        wn_node_absorb(graph, y->producer, p->steps[i]);
    if (has_weights || (!p->factor_count && first * second == 1))
        return y;
    return WN_EMIT(graph, WN_OP_Mul, WN_IN(y, scales_of(graph, p, 1 / (first * second), 1)));
}

static bool undoes_dynamic_rounding(const wn_node *node) {
    const wn_node *source =
        node->op == WN_OP_DequantizeLinear ? dynamic_source(node->inputs[0]) : NULL;
    return source && source->output_count > ZERO_POINT && node->input_count > ZERO_POINT &&
           node->inputs[SCALE] == source->outputs[SCALE] && node->inputs[ZERO_POINT] &&
           node->inputs[ZERO_POINT] == source->outputs[ZERO_POINT] &&
           node->outputs[0]->type == source->inputs[0]->type;
}

static bool fits(const wn_node *node, int option) {
    (void)option;
    return node->op == WN_OP_Mul ? read_product(node, &(product){0})
                                 : undoes_dynamic_rounding(node);
}

static void apply(wn_graph *graph, wn_node *node, int option) {
    (void)option;
    product p = {0};
    bool is_layer = node->op == WN_OP_Mul && read_product(node, &p);
    wn_graph_replace(graph, node->outputs[0],
                     is_layer ? as_float_layer(graph, &p) : unrounded(graph, node->inputs[0]));
}

const wn_rewrite wn_rewrite_expand_integer_products = {"expand_integer_products", fits, apply};
