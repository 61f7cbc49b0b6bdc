/* Any function of one byte is a table, which the oracle fills in. Tables join each other, and the
 * node before them. */
#include <string.h>

#include "cpu/lower/bytes.h"
#include "graph/traits.h"
#include "oracle/oracle.h"

enum { ENTRIES = 256, MOST_OPERANDS = 3 };

/* `table` of `root` gives the bytes. */
typedef struct {
    wn_value *root;
    wn_byte_table table;
} origin;

static origin origin_of(wn_value *bytes) {
    const wn_node *node = wn_made_by(bytes, WN_OP_Lookup);
    return node ? (origin){node->inputs[0], wn_cpu_table(node)}
                : (origin){bytes, wn_cpu_table(&(wn_node){0})};
}

static bool only_clamps(const uint8_t *entries) {
    for (int i = 0; i < ENTRIES; i++)
        if (entries[i] != WN_MIN(WN_MAX(i, entries[0]), entries[ENTRIES - 1]))
            return false;
    return true;
}

static wn_value *emit_table(wn_graph *graph, const origin *from, wn_type type) {
    const uint8_t *entries = from->table.entries;
    if (type == from->root->type && !entries[0] && entries[ENTRIES - 1] == UINT8_MAX &&
        only_clamps(entries))
        return from->root;
    wn_value *result = wn_cpu_emit(graph, WN_OP_Lookup, WN_IN(from->root), type, from->root->shape);
    if (result)
        wn_cpu_set_table(graph, result->producer, &from->table);
    return result;
}

wn_value *wn_cpu_as_byte_type(wn_graph *graph, wn_value *bytes, wn_type type) {
    if (!bytes || bytes->type == type)
        return bytes;
    if (bytes->data) {
        wn_value *result = wn_graph_constant(graph, type, bytes->shape, bytes->data);
        for (size_t i = 0; result && i < wn_shape_count(&bytes->shape); i++)
            ((uint8_t *)result->data)[i] ^= 128;
        return result;
    }
    origin from = origin_of(bytes);
    for (size_t i = 0; i < ENTRIES; i++)
        from.table.entries[i] ^= 128;
    return emit_table(graph, &from, type);
}

static wn_value byte_draft(const wn_byte_scale *scale, wn_shape shape) {
    return (wn_value){"", WAVENN_U8, shape, {1, 0, &scale->scale, &scale->zero_point}};
}

/* Runs `model`'s operator on other operands, which have their data. */
static bool evaluate(wn_graph *graph, const wn_node *model, wn_value **inputs, wn_value result,
                     void *out) {
    wn_node node = *model;
    const void *data[MOST_OPERANDS] = {0};
    for (size_t i = 0; i < node.input_count; i++)
        data[i] = inputs[i] ? inputs[i]->data : NULL;
    node.inputs = inputs;
    node.outputs = (wn_value *[]){&result};
    return wn_graph_note(graph, wn_oracle_node(&node, data, &out));
}

static wn_value *tabulate(wn_graph *graph, const wn_node *node, wn_byte_scale scale) {
    wn_value drafts[MOST_OPERANDS], *inputs[MOST_OPERANDS] = {0};
    wn_stored_bytes stored[MOST_OPERANDS];
    origin origins[MOST_OPERANDS], result = {0};
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input)
            continue;
        inputs[i] = &drafts[i];
        if (input->data && wn_shape_count(&input->shape) == 1) {
            drafts[i] = *input;
            drafts[i].shape = (wn_shape){0};
            continue;
        }
        stored[i] = wn_bytes_behind(input);
        if (!stored[i].value)
            return NULL;
        origins[i] = origin_of(stored[i].value);
        if (result.root && result.root != origins[i].root)
            return NULL;
        result.root = origins[i].root;
        drafts[i] = byte_draft(&stored[i].scale, WN_SHAPE(ENTRIES));
        drafts[i].data = origins[i].table.entries;
    }
    return result.root && evaluate(graph, node, inputs, byte_draft(&scale, WN_SHAPE(ENTRIES)),
                                   result.table.entries)
               ? emit_table(graph, &result, WAVENN_U8)
               : NULL;
}

wn_value *wn_cpu_tabulate(wn_graph *graph, const wn_node *node) {
    const wn_value *y = node->outputs[0];
    if (!wn_is_pointwise(node) || node->input_count > MOST_OPERANDS)
        return NULL;
    return wn_cpu_reshape(graph, tabulate(graph, node, wn_unsigned_scale(y)), y->shape);
}

wn_value *wn_cpu_rescale(wn_graph *graph, wn_value *operand, wn_byte_scale scale) {
    /* The largest of one is rounded as any operator's result is, which a conversion is not. */
    wn_node itself = {"", WN_OP_Max, &operand, .input_count = 1, .output_count = 1};
    wn_stored_bytes stored = wn_bytes_behind(operand);
    if (stored.value)
        return stored.scale.scale == scale.scale && stored.scale.zero_point == scale.zero_point
                   ? stored.value
                   : tabulate(graph, &itself, scale);
    wn_value *result = wn_graph_constant(graph, WAVENN_U8, operand->shape, NULL);
    if (result)
        evaluate(graph, &itself, &operand, byte_draft(&scale, operand->shape),
                 (void *)result->data);
    return result;
}

static wn_node *byte_maker(const wn_value *value) {
    wn_node *node = value->type == WAVENN_U8 ? wn_cpu_sole_maker(value) : NULL;
    wn_binary_kind kind = WN_ADD;
    return node && wn_cpu_on_bytes(node) &&
                   (wn_node_attr(node, "multipliers", WN_ATTR_FLOATS) ||
                    wn_node_int(node, "channels_last", 0) || wn_cpu_binary_kind(node, &kind))
               ? node
               : NULL;
}

static bool takes_bounds(const wn_node *node) {
    return wn_node_attr(node, "multipliers", WN_ATTR_FLOATS) && !wn_cpu_table(node).exists;
}

/* Raises each channel of a product's result to, or else lowers it to, `bounds[channel * step]`. */
static void bound(wn_graph *graph, wn_node *product, bool raises, const uint8_t *bounds,
                  size_t step) {
    static const char *const names[] = {"lows", "highs"};
    size_t count = wn_node_attr(product, "multipliers", WN_ATTR_FLOATS)->count;
    int64_t *list = wn_graph_alloc(graph, count, sizeof *list);
    for (size_t side = 0; list && side < 2; side++) {
        bool changes = false;
        for (size_t i = 0; i < count; i++) {
            int64_t old = wn_node_int_at(product, names[side], i, side ? UINT8_MAX : 0);
            list[i] = raises ? WN_MAX(old, bounds[i * step]) : WN_MIN(old, bounds[i * step]);
            changes |= list[i] != old;
        }
        if (changes)
            wn_node_set(graph, product, WN_INT_ARRAY(names[side], list, count));
    }
}

static wn_value *fuse_table(wn_graph *graph, const wn_node *node) {
    wn_node *maker = byte_maker(node->inputs[0]);
    if (!maker || node->outputs[0]->type != WAVENN_U8)
        return NULL;
    wn_byte_table own = wn_cpu_table(node), both = wn_cpu_table(maker);
    if (takes_bounds(maker) && only_clamps(own.entries)) {
        bound(graph, maker, true, &own.entries[0], 0);
        bound(graph, maker, false, &own.entries[ENTRIES - 1], 0);
    } else {
        for (size_t i = 0; i < ENTRIES; i++)
            both.entries[i] = own.entries[both.entries[i]];
        wn_cpu_set_table(graph, maker, &both);
    }
    wn_node_absorb(graph, maker, node);
    return node->inputs[0];
}

/* A Min or a Max with a number for each channel. */
static wn_value *fuse_bounds(wn_graph *graph, const wn_node *node) {
    size_t own = node->inputs[0]->data != NULL;
    wn_value *x = node->inputs[own];
    const wn_value *bounds = node->inputs[1 - own];
    wn_node *maker = byte_maker(x);
    if (!maker || !takes_bounds(maker) || !bounds->data || wn_cpu_table(node).exists ||
        !x->shape.rank || !wn_cpu_spans_axes(bounds, &x->shape, x->shape.rank - 1) ||
        wn_shape_count(&bounds->shape) != wn_node_attr(maker, "multipliers", WN_ATTR_FLOATS)->count)
        return NULL;
    bound(graph, maker, node->op == WN_OP_Max, bounds->data, 1);
    wn_node_absorb(graph, maker, node);
    return x;
}

void wn_cpu_lower_byte_fusions(wn_graph *graph, wn_node *node) {
    if (node->op == WN_OP_Lookup)
        wn_cpu_replace(graph, node, fuse_table(graph, node));
    else if ((node->op == WN_OP_Min || node->op == WN_OP_Max) && wn_cpu_on_bytes(node))
        wn_cpu_replace(graph, node, fuse_bounds(graph, node));
}
