/* Values of 8 bits stay bytes where their nodes can work on those (cpu/lower/bytes.h). The other
 * quantised values and float16 become float32. A quantised one stays on its grid of steps; float16
 * is not rounded between operators. */
#include <math.h>

#include "base/half.h"
#include "cpu/lower/bytes.h"
#include "graph/traits.h"

static bool needs_widening(const wn_value *value) {
    return value && (value->type == WAVENN_F16 || value->quant.count);
}

/* QuantizeLinear or DequantizeLinear, to or from values like `stored`. Bytes are unsigned. */
static wn_value *scale(wn_graph *graph, wn_op op, wn_value *value, const wn_value *stored) {
    const wn_quant *quant = &stored->quant;
    bool bytes = wn_is_byte_value(stored);
    wn_type type = bytes ? WAVENN_U8 : stored->type;
    wn_byte_scale own = bytes ? wn_unsigned_scale(stored) : (wn_byte_scale){0};
    wn_shape shape = quant->count > 1 ? WN_SHAPE((int64_t)quant->count) : (wn_shape){0};
    wn_value *scales = wn_graph_constant(graph, WAVENN_F32, shape, quant->scales);
    wn_value *zeros = wn_graph_constant(graph, type, shape, NULL);
    for (size_t i = 0; zeros && i < quant->count; i++)
        wn_element_store(type, (void *)zeros->data, i,
                         bytes ? own.zero_point : quant->zero_points[i]);
    wn_value *result = wn_cpu_emit(graph, op, WN_IN(value, scales, zeros),
                                   op == WN_OP_QuantizeLinear ? type : WAVENN_F32, stored->shape);
    wn_cpu_set(graph, result, WN_INTS("axis", quant->count > 1 ? quant->axis : 0));
    if (bytes && op == WN_OP_DequantizeLinear)
        wn_cpu_set_scales(graph, result, &own, 1);
    return result;
}

static wn_value *widen(wn_graph *graph, wn_value *value, const wn_value *stored) {
    if (wn_is_byte_value(stored))
        value = wn_cpu_as_byte_type(graph, value, WAVENN_U8);
    return stored->quant.count
               ? scale(graph, WN_OP_DequantizeLinear, value, stored)
               : wn_cpu_emit(graph, WN_OP_Cast, WN_IN(value), WAVENN_F32, stored->shape);
}

static wn_value *narrow(wn_graph *graph, wn_value *value, const wn_value *stored) {
    return stored->quant.count
               ? scale(graph, WN_OP_QuantizeLinear, value, stored)
               : wn_cpu_emit(graph, WN_OP_Cast, WN_IN(value), WAVENN_F16, stored->shape);
}

static void make_float(wn_value *value) {
    value->type = WAVENN_F32;
    value->quant = (wn_quant){0};
}

/* The conversions at the ports are marked, so that the passes leave their types alone. */
static wn_value *mark(wn_graph *graph, wn_value *value) {
    wn_cpu_set(graph, value, WN_INTS("port", 1));
    return value;
}

void wn_cpu_lower_ports(wn_graph *graph) {
    wn_graph_edit_at(graph, NULL);
    for (size_t i = 0; i < graph->output_count; i++) {
        wn_value *old = graph->outputs[i];
        wn_value *port = needs_widening(old) ? mark(graph, narrow(graph, old, old)) : old;
        if (wn_is_byte_value(old))
            port = wn_cpu_as_byte_type(graph, port, old->type);
        port = mark(graph, wn_cpu_emit(graph, WN_OP_Identity, WN_IN(port), old->type, old->shape));
        wn_graph_set_output(graph, i, port);
    }
    wn_graph_edit_at(graph, graph->first);
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_value *old = graph->inputs[i];
        wn_value *port =
            needs_widening(old) ? wn_graph_value(graph, NULL, old->type, old->shape) : NULL;
        if (!port)
            continue;
        graph->inputs[i] = port;
        wn_value *wide = widen(graph, port, old);
        make_float(old);
        wn_cpu_define(graph, old, wide);
    }
}

/* Defines `old` by what is stored of it. */
static void define_widened(wn_graph *graph, wn_value *old, wn_value *stored) {
    wn_cpu_define(graph, old, widen(graph, stored, old));
    make_float(old);
}

/* Gives a node a result of its own in place of output `index`, which is left to be defined. */
static wn_value *detach(wn_graph *graph, wn_node *node, size_t index, wn_type type) {
    wn_value *own = wn_graph_value(graph, NULL, type, node->outputs[index]->shape);
    if (own) {
        own->producer = node;
        node->outputs[index] = own;
    }
    return own;
}

static void widen_results(wn_graph *graph, wn_node *node, bool are_bytes) {
    wn_graph_edit_at(graph, node->next);
    for (size_t i = 0; i < node->output_count; i++) {
        wn_value *old = node->outputs[i];
        if (!needs_widening(old))
            continue;
        if (are_bytes)
            define_widened(graph, old, detach(graph, node, i, WAVENN_U8));
        else if (old->quant.count || node->op == WN_OP_Cast)
            define_widened(graph, old, narrow(graph, detach(graph, node, i, WAVENN_F32), old));
        else
            make_float(old);
    }
}

/* Replaces the node, if it can work on bytes in another form. */
static bool replace_by_bytes(wn_graph *graph, wn_node *node) {
    wn_value *old = node->outputs[0];
    wn_value *y = wn_is_byte_value(old) ? wn_cpu_lower_to_bytes(graph, node) : NULL;
    if (!y && (y = wn_cpu_lower_byte_product(graph, node, false)) && old->quant.count)
        y = narrow(graph, y, old);
    if (!y)
        return false;
    y = old->quant.count ? widen(graph, y, old) : y;
    make_float(old);
    wn_cpu_replace(graph, node, y);
    return true;
}

void wn_cpu_lower_value_types(wn_graph *graph, wn_node *node) {
    wn_value *result = node->outputs[0];
    bool may_be_bytes = result && !wn_has_empty_operand(node);
    if (wn_node_int(node, "port", 0)) {
        if (node->op == WN_OP_QuantizeLinear)
            wn_cpu_replace(graph, node, wn_bytes_behind(node->inputs[0]).value);
    } else if (!may_be_bytes || node->output_count > 1 || !replace_by_bytes(graph, node)) {
        widen_results(graph, node,
                      may_be_bytes && wn_is_byte_value(result) &&
                          wn_cpu_pick_from_bytes(graph, node));
    }
}

static wn_value *float_constant(wn_graph *graph, const wn_value *value) {
    wn_value *result = wn_graph_constant(graph, WAVENN_F32, value->shape, NULL);
    if (!result)
        return NULL;
    const wn_quant *quant = &value->quant;
    size_t count = wn_shape_count(&value->shape), inner = 1;
    for (int axis = quant->axis + 1; quant->count > 1 && axis < value->shape.rank; axis++)
        inner *= (size_t)value->shape.dims[axis];
    float *out = (float *)result->data;
    for (size_t i = 0; !quant->count && i < count; i++)
        out[i] = wn_half_to_float(((const uint16_t *)value->data)[i]);
    for (size_t i = 0; quant->count && i < count; i++) {
        size_t at = i / inner % quant->count;
        out[i] = (float)((wn_element_load(value->type, value->data, i) - quant->zero_points[at]) *
                         quant->scales[at]);
    }
    return result;
}

static wn_value *quantised_constant(wn_graph *graph, const wn_node *node) {
    const wn_value *x = node->inputs[0], *scales = node->inputs[1], *zeros = wn_node_input(node, 2);
    if (!x->data || !scales->data || scales->type != WAVENN_F32 || (zeros && !zeros->data) ||
        wn_node_int(node, "block_size", 0) || wn_has_empty_operand(node))
        return NULL;
    size_t count = wn_shape_count(&scales->shape);
    int32_t *points = wn_graph_alloc(graph, count, sizeof *points);
    wn_value *result = wn_graph_value(graph, NULL, x->type, x->shape);
    if (!points || !result)
        return NULL;
    for (size_t i = 0; zeros && i < count; i++)
        points[i] = (int32_t)wn_element_load(zeros->type, zeros->data, i);
    result->data = x->data;
    result->quant = (wn_quant){count, (int)wn_node_int(node, "axis", 1), scales->data, points};
    return result;
}

/* The grid of a quantiser with one constant scale, for a stored type of at most 16 bits. */
static bool read_grid(const wn_node *node, wn_type stored, wn_cpu_stage *out_grid) {
    const wn_value *zeros = wn_node_input(node, 2);
    float step = 0, zero = 0;
    if (!wn_is_scalar(node->inputs[1], &step) || (zeros && !wn_is_scalar(zeros, &zero)) ||
        wn_type_size(stored) > 2 || !isnormal(step) || step < 0)
        return false;
    float levels = wn_type_size(stored) == 1 ? 256 : 65536;
    float least = stored == WAVENN_U8 || stored == WAVENN_U16 ? 0 : -levels / 2;
    *out_grid = (wn_cpu_stage){WN_STAGE_GRID, step, least - zero, least + levels - 1 - zero};
    return true;
}

/* The QuantizeLinear that makes `stored`, if it has a grid. */
static wn_node *quantiser_of(const wn_value *stored, wn_cpu_stage *out_grid) {
    wn_node *node = wn_made_by(stored, WN_OP_QuantizeLinear);
    return node && node->inputs[0]->type == WAVENN_F32 && read_grid(node, stored->type, out_grid)
               ? node
               : NULL;
}

/* Integers that are read only as floats need not exist. */
static wn_value *round_trip(wn_graph *graph, const wn_node *node) {
    wn_cpu_stage there, back;
    const wn_node *first = quantiser_of(node->inputs[0], &there);
    return first && node->inputs[0]->uses == 1 && node->outputs[0]->type == WAVENN_F32 &&
                   read_grid(node, node->inputs[0]->type, &back) && there.a == back.a &&
                   there.b == back.b
               ? wn_cpu_emit_stages(graph, first->inputs[0], &WN_STAGES(there))
               : NULL;
}

/* Whether every element of a node's first result is one of its first input. A Pad adds zeros, and
 * an Identity may have stages here. */
static bool only_selects(const wn_node *node) {
    return wn_selects(node) && node->op != WN_OP_Pad && node->op != WN_OP_Identity;
}

void wn_cpu_lower_quantisers(wn_graph *graph, wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (needs_widening(input) && input->data &&
            !(i == 1 && wn_cpu_takes_byte_weights(node, input)))
            wn_node_set_input(graph, node, i, float_constant(graph, input));
    }
    if (node->op == WN_OP_DequantizeLinear && !graph->failure) {
        wn_value *constant = quantised_constant(graph, node);
        wn_cpu_replace(graph, node, constant ? constant : round_trip(graph, node));
    }
}

static bool keeps_grid(const wn_node *node) {
    float fill = 0;
    const wn_value *filler = wn_node_input(node, 2);
    return node->op == WN_OP_Pad ? !filler || (wn_is_scalar(filler, &fill) && fill == 0)
                                 : only_selects(node);
}

bool wn_cpu_grid_of(const wn_value *value, wn_cpu_stage *out_grid) {
    while (value->producer && keeps_grid(value->producer))
        value = value->producer->inputs[0];
    const wn_node *node = value->producer;
    if (!node)
        return false;
    if (node->op == WN_OP_DequantizeLinear)
        return read_grid(node, node->inputs[0]->type, out_grid);
    wn_stages stages = wn_cpu_stages(node);
    if (!stages.count)
        return false;
    *out_grid = stages.items[stages.count - 1];
    /* Padding adds zeros. */
    out_grid->b = fminf(out_grid->b, 0);
    out_grid->c = fmaxf(out_grid->c, 0);
    return out_grid->kind == WN_STAGE_GRID || out_grid->kind == WN_STAGE_LOOSE_GRID;
}
