#include "session/rounding.h"

#include <string.h>

#include "base/half.h"
#include "base/random.h"
#include "graph/traits.h"
#include "oracle/oracle.h"
#include "session/gate.h"

enum { MOST_CURVE_INPUTS = 3 };

typedef struct {
    wn_arena *arena;
    const wn_partition *partition;
    wn_rounding rounding;
    wn_random random;
    wn_tensor *values;
} run;

static double dither(run *self) {
    return wn_random_uniform(&self->random, -1, 1);
}

static int any_sign(run *self) {
    return wn_random_bits(&self->random) & 1 ? 1 : -1;
}

/* The NPU's FP16 has no subnormals. */
static float as_half(double real) {
    real = fabs(real) < WN_SMALLEST_HALF ? 0 : wn_mask_for_half(real);
    return wn_half_to_float(wn_half_from_double(real));
}

/* Sums that are taken in another order fall to the other side of a rounding here and there. */
static void round_to_half(run *self, wn_tensor *tensor, bool dithered) {
    for (size_t i = 0, count = wn_shape_count(&tensor->shape);
         wn_type_is_float(tensor->type) && i < count; i++) {
        double real = wn_element_load(tensor->type, tensor->data, i);
        wn_element_store(tensor->type, tensor->data, i,
                         as_half(dithered ? real * (1 + 0x1p-11 * dither(self)) : real));
    }
}

static wn_status rounded_copy(run *self, wn_arena *arena, wn_tensor *tensor) {
    wn_tensor original = *tensor;
    WN_TRY(wn_tensor_copy(arena, &original, tensor));
    round_to_half(self, tensor, false);
    return WN_OK;
}

/* The NPU keeps biases in FP32. The constants of a Resize or a table are not data, and those of
 * integer work are quantised with it. */
static bool stays_wide(const wn_node *node, size_t input) {
    bool has_bias =
        node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm;
    return node->op == WN_OP_Resize || node->op == WN_OP_Lookup || node->outputs[0]->quant.count ||
           (has_bias && input == 2);
}

/* A float that crosses an integer port is converted on the host, and never is FP16. */
static bool leaves_as_integers(const wn_partition *partition, const wn_value *value) {
    for (size_t i = 0; i < partition->graph->output_count; i++)
        if (partition->graph->outputs[i] == value)
            return !wn_type_is_float(partition->outputs[i].type);
    return false;
}

static bool only_copies(const wn_node *node) {
    return !wn_does_arithmetic(node) || wn_selects(node) || node->op == WN_OP_Relu ||
           node->op == WN_OP_Clip;
}

/* The shader core computes in floats of its own, which round a few results the other way. */
static bool is_shaded(const wn_node *node) {
    return node->op == WN_OP_Mul || node->op == WN_OP_Softmax ||
           node->op == WN_OP_LayerNormalization || (node->op == WN_OP_Resize && !wn_selects(node));
}

/* Whether the NPU may give other integers than the oracle for it. An Add that is left to the
 * driver, such as that of a whole constant tensor, rounds its terms first. */
static bool is_off_by_steps(const wn_partition *partition, const wn_node *node) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (!y->quant.count)
        return false;
    bool wide = x->type == WAVENN_I16 || y->type == WAVENN_I16;
    return partition->tabled[y->id] || node->op == WN_OP_Add || is_shaded(node) ||
           (wide && x->quant.count && (x->type != y->type || !only_copies(node)));
}

bool wn_partition_is_exact(const wn_partition *partition) {
    WN_EACH_NODE (node, partition->graph) {
        bool converts =
            node->op == WN_OP_Identity || node->op == WN_OP_Relu || node->op == WN_OP_Clip;
        if (is_off_by_steps(partition, node) ||
            (wn_type_is_float(node->outputs[0]->type) && !converts))
            return false;
    }
    return true;
}

/* A table errs to one side over a whole stretch of its inputs, and pooling does not average that
 * away. Between its points it follows a large int16 value only as well as FP16 would. */
static void put_in_steps(run *self, wn_tensor *result, bool of_table) {
    int side = any_sign(self);
    for (size_t i = 0, count = wn_shape_count(&result->shape); i < count; i++) {
        double stored = wn_element_load(result->type, result->data, i);
        double draw = wn_random_uniform(&self->random, 0, 1), steps = draw < WN_STEP_CHANCE;
        if (of_table && result->type == WAVENN_I16)
            steps = draw * (1 + 0x1p-10 * fabs(stored));
        wn_element_store(result->type, result->data, i,
                         stored + steps * (of_table ? side : any_sign(self)));
    }
}

static bool is_float_table(const wn_node *node) {
    const wn_value *x = node->inputs[0];
    return x && wn_is_pointwise(node) && node->input_count == 1 && !wn_is_cast(node) &&
           node->op != WN_OP_Relu && x->type == WAVENN_F32 && node->outputs[0]->type == WAVENN_F32;
}

/* A table has 16 points for each power of two, and straight lines between them. */
static wn_status interpolate(run *self, const wn_node *node) {
    enum { BELOW_POINT = (1 << 19) - 1 };
    WN_SCRATCH(scratch);
    const float *x = self->values[node->inputs[0]->id].data;
    float *y = self->values[node->outputs[0]->id].data, *far;
    size_t count = wn_shape_count(&node->outputs[0]->shape);
    uint32_t *points;
    WN_NEW(&scratch, far, count);
    WN_NEED(points = wn_arena_copy(&scratch, x, count * sizeof *x));
    for (size_t i = 0; i < count; i++)
        points[i] &= ~(uint32_t)BELOW_POINT;
    WN_TRY(wn_oracle_node(node, (const void *[]){points}, (void *[]){y}));
    for (size_t i = 0; i < count; i++)
        points[i] += BELOW_POINT + 1;
    WN_TRY(wn_oracle_node(node, (const void *[]){points}, (void *[]){far}));
    memcpy(points, x, count * sizeof *x);
    for (size_t i = 0; i < count; i++)
        if (isfinite(far[i] - y[i]))
            y[i] += (far[i] - y[i]) * (float)(points[i] & BELOW_POINT) / (BELOW_POINT + 1);
    return WN_OK;
}

static bool is_wide_curve(const wn_node *node) {
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return false;
    return node->input_count <= MOST_CURVE_INPUTS && !node->inputs[0]->data &&
           node->inputs[0]->type == WAVENN_I16 && node->outputs[0]->type == WAVENN_I16;
}

/* The same lines cut the corners of an int16 function, such as a clamp's. Its table may begin at an
 * earlier node, so the points get any place. */
static wn_status interpolate_wide(run *self, const wn_node *node) {
    WN_SCRATCH(scratch);
    const int16_t *x = self->values[node->inputs[0]->id].data;
    int16_t *y = self->values[node->outputs[0]->id].data, *points[2], *results[2];
    size_t count = wn_shape_count(&node->outputs[0]->shape);
    double shift = wn_random_uniform(&self->random, 1, 2);
    const void *data[MOST_CURVE_INPUTS] = {0};
    for (size_t i = 1; i < node->input_count; i++)
        data[i] = node->inputs[i] ? node->inputs[i]->data : NULL;
    for (int side = 0; side < 2; side++) {
        WN_NEW(&scratch, points[side], count);
        WN_NEW(&scratch, results[side], count);
        for (size_t i = 0; i < count; i++) {
            double gap = x[i] ? ldexp(1, ilogb(x[i] * shift) - 4) / shift : 1;
            wn_element_store(WAVENN_I16, points[side], i, (floor(x[i] / gap) + side) * gap);
        }
        data[0] = points[side];
        WN_TRY(wn_oracle_node(node, data, (void *[]){results[side]}));
    }
    for (size_t i = 0; i < count; i++)
        if (points[1][i] > points[0][i]) {
            double along = (double)(x[i] - points[0][i]) / (points[1][i] - points[0][i]);
            wn_element_store(WAVENN_I16, y, i,
                             results[0][i] + along * (results[1][i] - results[0][i]));
        }
    return WN_OK;
}

static wn_status step_as_npu(run *self, const wn_node *node) {
    WN_SCRATCH(scratch);
    const wn_partition *partition = self->partition;
    bool tabled = partition->tabled[node->outputs[0]->id], drawn = self->rounding == WN_AS_NPU;
    for (size_t i = 0; !tabled && i < node->input_count; i++) {
        const wn_value *value = node->inputs[i];
        if (value && value->data && value->type == WAVENN_F32 && !stays_wide(node, i)) {
            self->values[value->id] = wn_value_tensor(value);
            WN_TRY(rounded_copy(self, &scratch, &self->values[value->id]));
        }
    }
    WN_TRY(wn_oracle_step(self->arena, node, self->values));
    if (drawn && !tabled && is_float_table(node))
        WN_TRY(interpolate(self, node));
    if (drawn && tabled && is_wide_curve(node))
        WN_TRY(interpolate_wide(self, node));
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && node->inputs[i]->data)
            self->values[node->inputs[i]->id] = wn_value_tensor(node->inputs[i]);
    for (size_t i = 0; !tabled && i < node->output_count; i++)
        if (node->outputs[i] && !leaves_as_integers(partition, node->outputs[i]))
            round_to_half(self, &self->values[node->outputs[i]->id], drawn && !only_copies(node));
    if (drawn && is_off_by_steps(partition, node))
        put_in_steps(self, &self->values[node->outputs[0]->id], tabled);
    return WN_OK;
}

static double root_mean_square(const wn_tensor *tensor) {
    double squares = 0;
    size_t count = wn_shape_count(&tensor->shape);
    for (size_t i = 0; i < count; i++) {
        double real = wn_element_load(tensor->type, tensor->data, i);
        squares += real > WN_MASK_LEVEL && isfinite(real) ? real * real : 0;
    }
    return sqrt(squares / (double)WN_MAX(count, 1));
}

/* A result is as uncertain as the terms that it is made of, which may be larger than itself. Whole
 * numbers are taken for exact. */
static void put_in_noise(run *self, const wn_node *node, wn_tensor *result) {
    const wn_tensor *first = &self->values[node->inputs[0]->id];
    bool has_own_term = wn_is_pointwise(node) && wn_shape_equal(&first->shape, &result->shape);
    double usual = has_own_term ? 0 : root_mean_square(result);
    double share = result->type == WAVENN_F16 ? 0x1p-10 : WN_HOST_PRECISION;
    for (size_t i = 0, count = wn_shape_count(&result->shape); i < count; i++) {
        double real = wn_element_load(result->type, result->data, i);
        double term = has_own_term ? fabs(wn_element_load(first->type, first->data, i)) : usual;
        if (real != rint(real) && isfinite(term))
            wn_element_store(result->type, result->data, i,
                             real + share * (fabs(real) + term) * dither(self));
    }
}

/* Where a place lies exactly between two inputs, or on one, float division may take the other. */
static wn_status resize_with_other_ties(run *self, const wn_node *node) {
    enum { SCALES = 2 };
    const wn_value *x = node->inputs[0], *given = wn_node_input(node, SCALES);
    double scales[WAVENN_MAX_RANK];
    for (int axis = 0; axis < x->shape.rank; axis++) {
        scales[axis] =
            given ? wn_element_load(given->type, given->data, (size_t)axis)
                  : (double)node->outputs[0]->shape.dims[axis] / (double)x->shape.dims[axis];
        int exponent;
        if (frexp(scales[axis], &exponent) != 0.5)
            scales[axis] *= 1 + 0x1p-20 * any_sign(self);
    }
    wn_value nudged = {.type = WAVENN_F64, .shape = WN_SHAPE(x->shape.rank)};
    wn_value *region = wn_node_input(node, 1);
    wn_node twin = *node;
    twin.inputs = (wn_value *[]){node->inputs[0], region, &nudged};
    twin.input_count = SCALES + 1;
    const void *data[] = {self->values[x->id].data, region ? region->data : NULL, scales};
    return wn_oracle_node(&twin, data, (void *[]){self->values[node->outputs[0]->id].data});
}

/* What lies on the grid already, as after a DequantizeLinear or a Relu's zero, stays there. */
static wn_status quantise_with_other_steps(run *self, const wn_node *node) {
    WN_SCRATCH(scratch);
    wn_tensor *x = &self->values[node->inputs[0]->id], original = *x;
    const wn_tensor *scale = &self->values[node->inputs[1]->id];
    double reach = 2 * WN_STEP_CHANCE * wn_element_load(scale->type, scale->data, 0);
    WN_TRY(wn_tensor_copy(&scratch, &original, x));
    for (size_t i = 0, count = wn_shape_count(&x->shape); i < count; i++)
        wn_element_store(x->type, x->data, i,
                         wn_element_load(x->type, x->data, i) + reach * dither(self));
    wn_status status = wn_oracle_step(self->arena, node, self->values);
    *x = original;
    return status;
}

static wn_status step_as_host(run *self, const wn_node *node) {
    if (node->op == WN_OP_QuantizeLinear && !node->inputs[0]->data &&
        wn_shape_count(&node->inputs[1]->shape) == 1)
        return quantise_with_other_steps(self, node);
    WN_TRY(wn_oracle_step(self->arena, node, self->values));
    if (node->op == WN_OP_Resize && wn_selects(node))
        return resize_with_other_ties(self, node);
    if (!node->outputs[0] || !node->input_count || only_copies(node))
        return WN_OK;
    if (node->outputs[0]->quant.count || node->op == WN_OP_QLinearConv ||
        node->op == WN_OP_QLinearMatMul || node->op == WN_OP_DynamicQuantizeLinear) {
        put_in_steps(self, &self->values[node->outputs[0]->id], false);
        return WN_OK;
    }
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && wn_type_is_float(node->outputs[i]->type))
            put_in_noise(self, node, &self->values[node->outputs[i]->id]);
    return WN_OK;
}

wn_status wn_rounded_trace(wn_arena *arena, const wn_partition *partition, wn_tensors inputs,
                           wn_rounding rounding, uint64_t seed, wn_tensor **out_values) {
    const wn_graph *graph = partition->graph;
    run self = {arena, partition, rounding, {seed}};
    bool as_npu = partition->on_npu && (rounding == WN_IN_HALF || rounding == WN_AS_NPU);
    WN_NEW(arena, self.values, graph->value_count);
    for (size_t i = 0; i < graph->value_count; i++)
        self.values[i] = wn_value_tensor(graph->values[i]);
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_tensor *input = &self.values[graph->inputs[i]->id];
        const wn_tensor *given = wn_tensors_find(inputs, input->name);
        if (!given || given->type != input->type || !wn_shape_equal(&given->shape, &input->shape))
            return wn_fail(WAVENN_INVALID, "a partition lacks its input '%s'", input->name);
        input->data = given->data;
        if (as_npu && wn_type_is_float(partition->inputs[i].type))
            WN_TRY(rounded_copy(&self, arena, input));
    }
    WN_EACH_NODE (node, graph)
        WN_TRY(as_npu                   ? step_as_npu(&self, node)
               : rounding == WN_AS_HOST ? step_as_host(&self, node)
                                        : wn_oracle_step(arena, node, self.values));
    *out_values = self.values;
    return WN_OK;
}

wn_status wn_rounded_run(wn_arena *arena, const wn_partition *partitions, size_t count,
                         wn_tensors inputs, wn_rounding rounding, uint64_t seed,
                         wn_tensors *out_values) {
    wn_random seeds = {seed};
    *out_values = (wn_tensors){0};
    for (size_t i = 0; i < inputs.count; i++)
        WN_APPEND(arena, out_values->items, out_values->count, inputs.items[i]);
    for (size_t i = 0; i < count; i++) {
        WN_SCRATCH(scratch);
        const wn_graph *graph = partitions[i].graph;
        wn_tensor *values, output;
        WN_TRY(wn_rounded_trace(&scratch, &partitions[i], *out_values, rounding,
                                wn_random_bits(&seeds), &values));
        for (size_t j = 0; j < graph->output_count; j++) {
            WN_TRY(wn_tensor_copy(arena, &values[graph->outputs[j]->id], &output));
            WN_APPEND(arena, out_values->items, out_values->count, output);
        }
    }
    return WN_OK;
}
