/* The product or quotient of two quantised activations, where there is no shader for it:
 *
 *     ab = exp(ln a + ln b)
 *
 * That is tables, a convolution in int16, and a table. A factor that may be negative is taken as
 * two parts, one for each sign, and a last convolution joins the parts' products.
 *
 * The error is about a thousandth of each result. A difference of two squares would err by a share
 * of the largest product that the factors' ranges allow, which behind a gate that shuts its loudest
 * channels is hundreds of times any that occurs.
 *
 * shaders: whether the chip has them, and so multiplies by itself. */
#include <math.h>

#include "compiler/passes/axes.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/table.h"

/* The convolutions are dense, so all but a few channels go into the plane. */
enum { MOST_CHANNELS = 8, LONGEST_SIDE = 8191 };

/* Logarithms reach from -16, which stands for zero, to 16. A table's points are closest around
 * zero, so those of the largest factor and the largest result are small. */
#define LOG_STEP 0x1p-11f
#define LEAST_LOG (-16.0)
#define FACTOR_TOP 4.0
#define RESULT_TOP 2.0

/* The elements as rows, where a factor has all of the rows or one, and likewise the columns. */
typedef struct {
    int64_t rows, columns;
    bool has_rows[2], has_columns[2];
} matrix;

static matrix whole_matrix(const wn_value *y) {
    int64_t count = (int64_t)wn_shape_count(&y->shape);
    int64_t channels = wn_largest_divisor(count, MOST_CHANNELS);
    int64_t columns = wn_plane_for(channels, count / channels).dims[3];
    return (matrix){count / columns, columns, {true, true}, {true, true}};
}

static bool has_axis(const wn_node *node, size_t input, int axis) {
    const wn_shape *own = &node->inputs[input]->shape;
    axis += own->rank - node->outputs[0]->shape.rank;
    return axis >= 0 && own->dims[axis] > 1;
}

/* False unless the axes fall into two runs, along each of which the factors broadcast alike. */
static bool find_runs(const wn_node *node, matrix *out) {
    const wn_shape *shape = &node->outputs[0]->shape;
    *out = (matrix){1, 1};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == 1)
            continue;
        bool a = has_axis(node, 0, axis), b = has_axis(node, 1, axis);
        bool is_row =
            out->rows == 1 || (out->columns == 1 && a == out->has_rows[0] && b == out->has_rows[1]);
        bool *has = is_row ? out->has_rows : out->has_columns;
        if (out->columns > 1 && (a != has[0] || b != has[1]))
            return false;
        has[0] = a;
        has[1] = b;
        *(is_row ? &out->rows : &out->columns) *= shape->dims[axis];
    }
    return out->columns > 1 && out->columns <= LONGEST_SIDE &&
           out->rows / wn_largest_divisor(out->rows, MOST_CHANNELS) <= LONGEST_SIDE;
}

static wn_shape shape_of(const matrix *all, bool has_rows, bool has_columns) {
    int64_t rows = has_rows ? all->rows : 1, channels = wn_largest_divisor(rows, MOST_CHANNELS);
    return WN_SHAPE(1, channels, rows / channels, has_columns ? all->columns : 1);
}

static double magnitude_of(const wn_value *value) {
    double low, high;
    wn_real_range(value, &low, &high);
    return fmax(-low, high);
}

static wn_value *stored_as(wn_value *value, wn_storage storage) {
    return wn_stored_like(value, &(wn_value){.type = storage.type, .quant = storage.quant});
}

static wn_value *scalar(wn_graph *graph, double real) {
    return wn_constant_of_reals(graph, (wn_storage){WAVENN_F32}, (wn_shape){0}, &real);
}

/* What lies inside a table is float. */
static wn_value *inside_table(wn_graph *graph, wn_op op, wn_operands inputs) {
    return stored_as(WN_EMIT(graph, op, inputs), (wn_storage){WAVENN_F32});
}

/* A Reshape even if it changes nothing, so that the tables on its two sides stay two. */
static wn_value *parted(wn_graph *graph, wn_value *x, wn_shape shape) {
    return x ? wn_emit_reshape(graph, x, shape) : NULL;
}

/* Of gain * x, or of gain / x, where that is positive. */
static wn_value *logarithm(wn_graph *graph, wn_value *x, double gain, bool divides) {
    x = divides ? inside_table(graph, WN_OP_Div, WN_IN(scalar(graph, gain), x))
                : inside_table(graph, WN_OP_Mul, WN_IN(x, scalar(graph, gain)));
    x = inside_table(graph, WN_OP_Max, WN_IN(x, scalar(graph, exp(LEAST_LOG))));
    return stored_as(WN_EMIT(graph, WN_OP_Log, WN_IN(x)),
                     wn_storage_create(graph, WAVENN_I16, LOG_STEP, 0));
}

/* The channels of `x` are `inputs` blocks. Each of `outputs` blocks is a weighted sum of those. */
static wn_value *mix_blocks(wn_graph *graph, wn_value *x, const double (*mix)[4], int64_t outputs,
                            int64_t inputs, double shift) {
    if (!x)
        return NULL;
    int64_t each = x->shape.dims[1] / inputs;
    wn_shape shape = WN_SHAPE(outputs * each, inputs * each, 1, 1);
    double *reals = wn_zero_reals(graph, shape), shifts[4 * MOST_CHANNELS];
    for (int64_t row = 0; reals && row < outputs * each; row++) {
        shifts[row] = shift;
        for (int64_t block = 0; block < inputs; block++)
            reals[(row * inputs + block) * each + row % each] = mix[row / each][block];
    }
    wn_value *weights = wn_weights_for(graph, x, shape, reals);
    return WN_EMIT(graph, WN_OP_Conv,
                   WN_IN(x, weights, wn_bias_for(graph, x, weights, outputs * each, shifts)));
}

/* Of the parts' products at most one is not zero, so each is rounded as the result is. */
static wn_storage part_storage(wn_graph *graph, const wn_value *y) {
    int32_t zero = y->type == WAVENN_I16 ? 0 : (int32_t)wn_type_lowest(y->type);
    return wn_storage_create(graph, y->type, y->quant.scales[0], zero);
}

static wn_value *multiply(wn_graph *graph, const wn_node *node, const bool *never_negative) {
    const wn_value *y = node->outputs[0];
    matrix all;
    bool has_runs = find_runs(node, &all);
    if (!has_runs)
        all = whole_matrix(y);
    wn_value *logs[4];
    int64_t parts[2], count = 0;
    double unit = magnitude_of(y) / exp(RESULT_TOP), shift = -log(unit);
    for (size_t i = 0; i < 2; i++) {
        wn_value *x = node->inputs[i];
        bool divides = i && node->op == WN_OP_Div;
        double gain = exp(FACTOR_TOP) * (divides ? x->quant.scales[0] : 1 / magnitude_of(x));
        parts[i] = never_negative[x->id] ? 1 : 2;
        shift -= log(gain);
        x = parted(graph, has_runs ? x : wn_expanded(graph, x, y->shape),
                   shape_of(&all, all.has_rows[i], all.has_columns[i]));
        for (int64_t part = 0; part < parts[i]; part++)
            logs[count++] = wn_expanded(graph, logarithm(graph, x, part ? -gain : gain, divides),
                                        shape_of(&all, true, true));
    }
    int64_t pairs = parts[0] * parts[1];
    double terms[4][4] = {0}, signs[1][4] = {0};
    for (int64_t pair = 0; pair < pairs; pair++) {
        int64_t first = pair / parts[1], second = pair % parts[1];
        terms[pair][first] = terms[pair][parts[0] + second] = 1;
        signs[0][pair] = first == second ? 1 : -1;
    }
    wn_value *x = wn_joined(graph, (wn_operands){logs, (size_t)count}, 1);
    x = inside_table(graph, WN_OP_Exp, WN_IN(mix_blocks(graph, x, terms, pairs, count, shift)));
    x = inside_table(graph, WN_OP_Mul, WN_IN(x, scalar(graph, unit)));
    if (pairs > 1)
        x = mix_blocks(graph, stored_as(x, part_storage(graph, y)), signs, 1, pairs, 0);
    return parted(graph, wn_stored_like(x, y), y->shape);
}

static bool has_no_negative(const wn_value *value, const bool *never_negative) {
    for (size_t i = 0; value->data && i < wn_shape_count(&value->shape); i++)
        if (!(wn_real_at(value, i) >= 0))
            return false;
    return value->data || never_negative[value->id];
}

static bool gives_no_negative(const wn_node *node, const bool *never_negative) {
    switch (node->op) {
    case WN_OP_Relu:
    case WN_OP_Sigmoid:
    case WN_OP_HardSigmoid:
    case WN_OP_Softmax: return true;
    case WN_OP_Clip:
        return wn_node_input(node, 1) && has_no_negative(node->inputs[1], never_negative) &&
               (!wn_node_input(node, 2) || has_no_negative(node->inputs[2], never_negative));
    case WN_OP_Add:
    case WN_OP_Mul:
    case WN_OP_Div:
    case WN_OP_Concat:
        for (size_t i = 0; i < node->input_count; i++)
            if (!has_no_negative(node->inputs[i], never_negative))
                return false;
        return true;
    default: return wn_selects(node) && never_negative[node->inputs[0]->id];
    }
}

/* By a value's id: what its scale or its operator proves. int16 has no scale that does. */
static wn_status find_signs(wn_arena *arena, const wn_graph *graph, bool **out_never_negative) {
    WN_NEW(arena, *out_never_negative, graph->value_count);
    for (size_t id = 0; id < graph->value_count; id++) {
        double low, high;
        wn_real_range(graph->values[id], &low, &high);
        (*out_never_negative)[id] = graph->values[id]->quant.count == 1 && low >= 0;
    }
    for (const wn_node *node = graph->first; node; node = node->next)
        if (node->outputs[0] && gives_no_negative(node, *out_never_negative))
            (*out_never_negative)[node->outputs[0]->id] = true;
    return WN_OK;
}

static bool is_held(const wn_value *value) {
    return !value->data && value->quant.count == 1 &&
           (wn_type_size(value->type) == 1 || wn_is_fixed_point(value));
}

/* A product of two functions of one value is a table already. */
static bool is_product(const wn_tables *tables, const wn_node *node, bool has_shaders) {
    const wn_value *y = node->outputs[0];
    return (node->op == WN_OP_Div || (node->op == WN_OP_Mul && !has_shaders)) &&
           !tables->roots[y->id] && wn_shape_count(&y->shape) && is_held(node->inputs[0]) &&
           is_held(node->inputs[1]) && is_held(y);
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    wn_tables tables;
    bool *never_negative;
    WN_TRY(wn_tables_find(&scratch, graph, &tables));
    WN_TRY(find_signs(&scratch, graph, &never_negative));
    /* From the last, so that each still reads values whose signs are known. */
    for (wn_node *node = graph->last, *before; node && !graph->failure; node = before) {
        before = node->previous;
        if (!is_product(&tables, node, parameters->option))
            continue;
        wn_graph_edit_at(graph, node);
        wn_graph_replace(graph, node->outputs[0], multiply(graph, node, never_negative));
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_integer_product = {"integer_product", .option_name = "shaders",
                                               .apply_to_all = apply};
