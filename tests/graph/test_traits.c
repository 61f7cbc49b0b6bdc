/* Each trait in graph/ops.def holds for the oracle, on nodes that claim it. */
#include <math.h>
#include <string.h>

#include "cpu/engine.h"
#include "graph/build.h"
#include "graph/traits.h"
#include "oracle/oracle.h"
#include "support/testing.h"

/* Every input that is not constant is [1,4,4,6]. */
enum { CHANNELS = 4, PLANE = 24, COUNT = CHANNELS * PLANE, ROUNDS = 8, VARIANTS = 4 };

typedef struct {
    wn_arena arena;
    wn_random random;
    wn_graph *graph;
    wn_node *node;
} sample;

/* Lists of numbers, for each input or of the first output. */
typedef struct {
    double of[3][COUNT];
} arguments;

typedef struct {
    double *at;
    size_t count;
} result;

static wn_value *input(sample *s, wn_type type) {
    return wn_graph_input(s->graph, NULL, type, WN_SHAPE(1, CHANNELS, 4, 6));
}

static wn_value *scalar(sample *s, float number) {
    return wn_graph_constant(s->graph, WAVENN_F32, (wn_shape){0}, &number);
}

static wn_value *per_channel(sample *s, wn_shape shape) {
    return wn_graph_constant(s->graph, WAVENN_F32, shape, (float[]){0.5f, 2, 0.25f, 1.5f});
}

#define INTS(...) wn_graph_ints(s->graph, (int64_t[]){__VA_ARGS__}, WN_LIST(int64_t, __VA_ARGS__))
#define NODE(inputs, ...) wn_emit_node(s->graph, op, inputs, 1, WN_ATTRS(__VA_ARGS__))

/* An operator that takes only operands like its first, and needs no attribute. */
static wn_node *plain_case(sample *s, wn_op op, wn_value *x) {
    const wn_op_row *row = wn_op_info(op);
    wn_value *inputs[] = {x, row->most_inputs > 1 ? input(s, x->type) : NULL};
    return NODE(((wn_operands){inputs, inputs[1] ? 2 : 1}));
}

static wn_node *pad_case(sample *s, wn_op op, wn_value *x, int variant) {
    wn_value *pads = INTS(0, variant == 1, 1, 0, 0, -(variant == 1), 0, 2);
    return NODE(WN_IN(x, pads, variant == 2 ? scalar(s, 0.3f) : NULL),
                WN_TEXT("mode", variant == 3 ? "reflect" : "constant"));
}

static wn_node *resize_case(sample *s, wn_op op, wn_value *x, int variant) {
    static const char *const modes[VARIANTS] = {"nearest", "linear", "cubic", "nearest"};
    const float corners[] = {0, 0, 0, 0, 1, 1, 2, 2};
    wn_value *region =
        variant == 3 ? wn_graph_constant(s->graph, WAVENN_F32, WN_SHAPE(8), corners) : NULL;
    return NODE(
        WN_IN(x, region, NULL, INTS(1, CHANNELS, 7, 9)), WN_TEXT("mode", modes[variant]),
        WN_TEXT("coordinate_transformation_mode", region ? "tf_crop_and_resize" : "half_pixel"),
        WN_FLOAT("extrapolation_value", 0.3f));
}

/* The variants include those that lose a trait. NULL if the operator needs a case and has none. */
static wn_node *make_case(sample *s, wn_op op, wn_value *x, int variant) {
    wn_value *list = per_channel(s, WN_SHAPE(CHANNELS));
    switch (op) {
    case WN_OP_Cast: return NODE(WN_IN(x), WN_INTS("to", WAVENN_F64));
    case WN_OP_CastLike: return NODE(WN_IN(x, scalar(s, 0)));
    case WN_OP_QuantizeLinear:
        return NODE(
            WN_IN(x, scalar(s, 1), wn_graph_constant(s->graph, WAVENN_I8, (wn_shape){0}, NULL)));
    case WN_OP_DequantizeLinear: return NODE(WN_IN(x, scalar(s, 1)));
    case WN_OP_LeakyRelu: return NODE(WN_IN(x), WN_FLOAT("alpha", variant ? 0.2f : -0.2f));
    case WN_OP_PRelu:
        return NODE(WN_IN(x, variant ? per_channel(s, WN_SHAPE(4, 1, 1)) : input(s, x->type)));
    case WN_OP_Add:
    case WN_OP_Sub: return variant ? plain_case(s, op, x) : NODE(WN_IN(x, scalar(s, 2)));
    case WN_OP_Clip: return NODE(WN_IN(x, scalar(s, -1), scalar(s, 2)));
    case WN_OP_BitShift: return NODE(WN_IN(x, input(s, x->type)), WN_TEXT("direction", "LEFT"));
    case WN_OP_Where: return NODE(WN_IN(x, input(s, WAVENN_F32), input(s, WAVENN_F32)));
    case WN_OP_ReduceMean: return NODE(WN_IN(x, INTS(variant)));
    case WN_OP_Reshape: return NODE(WN_IN(x, INTS(8, -1)));
    case WN_OP_Squeeze:
    case WN_OP_Unsqueeze: return NODE(WN_IN(x, INTS(0)));
    case WN_OP_Concat: return NODE(WN_IN(x, input(s, x->type)), WN_INTS("axis", variant));
    case WN_OP_Split:
        return wn_emit_node(s->graph, op, WN_IN(x, INTS(1, 3)), 2, WN_ATTRS(WN_INTS("axis", 1)));
    case WN_OP_Slice: return NODE(WN_IN(x, INTS(1), INTS(6), INTS(3), INTS(1 + variant)));
    case WN_OP_Pad: return pad_case(s, op, x, variant);
    case WN_OP_Tile: return NODE(WN_IN(x, INTS(1, 2, 1, 2)));
    case WN_OP_Expand: return NODE(WN_IN(x, INTS(2, 1, 1, 1)));
    case WN_OP_DepthToSpace:
    case WN_OP_SpaceToDepth: return NODE(WN_IN(x), WN_INTS("blocksize", 2));
    case WN_OP_Gather: return NODE(WN_IN(x, INTS(3, 0, 3)), WN_INTS("axis", 1));
    case WN_OP_MaxPool:
    case WN_OP_AveragePool:
        return NODE(WN_IN(x), WN_INTS("kernel_shape", 2, 3), WN_INTS("pads", variant % 2, 0, 0, 1));
    case WN_OP_Resize: return resize_case(s, op, x, variant);
    case WN_OP_BatchNormalization: return NODE(WN_IN(x, list, list, list, list));
    default: return plain_case(s, op, x);
    }
}

static void start(sample *s, wn_op op, int variant) {
    unsigned types = wn_op_info(op)->types;
    wn_type type = types & WN_TYPES_FLOAT  ? WAVENN_F32
                   : types & WN_TYPES_BYTE ? WAVENN_U8
                                           : WAVENN_BOOL;
    *s = (sample){.random = {(uint64_t)op * VARIANTS + (uint64_t)variant}};
    assert_ok(wn_graph_create(&s->arena, &s->graph));
    wn_value *x = input(s, type);
    require(x);
    if (!(s->node = make_case(s, op, x, variant)))
        fail_at(__FILE__, __LINE__, "%s has traits, so it needs a case in make_case: %s",
                wn_op_name(op), wavenn_error_message(s->graph->failure));
    for (size_t i = 0; i < s->node->output_count; i++)
        wn_graph_output(s->graph, s->node->outputs[i]);
    assert_ok(wn_graph_tidy(s->graph));
}

/* Numbers that each input's type holds. */
static arguments draw(sample *s) {
    arguments drawn = {0};
    for (size_t k = 0; k < s->graph->input_count; k++)
        for (size_t i = 0; i < COUNT; i++)
            drawn.of[k][i] =
                wn_type_is_float(s->graph->inputs[k]->type)
                    ? (float)wn_random_uniform(&s->random, -4, 4)
                    : (double)wn_random_int(&s->random, 0,
                                            s->graph->inputs[k]->type == WAVENN_BOOL ? 1 : 7);
    return drawn;
}

static wn_tensors tensors_of(sample *s, const arguments *given) {
    wn_tensors inputs = {wn_arena_alloc(&s->arena, 3, sizeof(wn_tensor)), s->graph->input_count};
    require(inputs.items);
    for (size_t k = 0; k < inputs.count; k++) {
        inputs.items[k] = wn_value_tensor(s->graph->inputs[k]);
        assert_ok(wn_tensor_alloc(&s->arena, &inputs.items[k]));
        for (size_t i = 0; i < COUNT; i++)
            wn_element_store(inputs.items[k].type, inputs.items[k].data, i, given->of[k][i]);
    }
    return inputs;
}

static result run(sample *s, const arguments *given) {
    wn_tensors outputs;
    assert_ok(wn_oracle_run(&s->arena, s->graph, tensors_of(s, given), &outputs));
    result y = {.count = wn_shape_count(&outputs.items->shape)};
    require(y.at = wn_arena_alloc(&s->arena, y.count, sizeof *y.at));
    for (size_t i = 0; i < y.count; i++)
        y.at[i] = wn_element_load(outputs.items->type, outputs.items->data, i);
    return y;
}

static bool same(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool near(double a, double b) {
    return fabs(a - b) <= 1e-4 * (1 + fabs(b));
}

/* Where the first `inputs` of the arguments hold a number, or -1. */
static int place_of(const arguments *x, size_t inputs, double number) {
    for (int i = 0; i < (int)inputs * COUNT; i++)
        if (x->of[i / COUNT][i % COUNT] == number)
            return i;
    return -1;
}

/* Each law gets random arguments, and what the node makes of them. */

static bool is_pointwise(sample *s, arguments x, result y) {
    arguments other = draw(s);
    for (size_t i = (size_t)wn_random_int(&s->random, 0, 6); i < COUNT; i += 7)
        for (size_t k = 0; k < s->graph->input_count; k++)
            other.of[k][i] = x.of[k][i];
    result z = run(s, &other);
    bool holds = y.count == COUNT;
    for (size_t i = 0; holds && i < COUNT; i++)
        holds = other.of[0][i] != x.of[0][i] || other.of[1][i] != x.of[1][i] ||
                other.of[2][i] != x.of[2][i] || same(y.at[i], z.at[i]);
    return holds;
}

static bool keeps_numbers(arguments x, result y, double tolerance) {
    bool holds = y.count == COUNT;
    for (size_t i = 0; holds && i < COUNT; i++)
        holds = fabs(y.at[i] - x.of[0][i]) <= tolerance;
    return holds;
}

static bool converts(sample *s, arguments x, result y) {
    const wn_value *output = s->node->outputs[0];
    return wn_shape_equal(&output->shape, &s->node->inputs[0]->shape) &&
           keeps_numbers(x, y, wn_type_is_float(output->type) ? 0 : 0.5);
}

static bool reshapes(sample *s, arguments x, result y) {
    (void)s;
    return keeps_numbers(x, y, 0);
}

/* The CPU engine does these as copies, so it must know the places too. */
static bool moves(sample *s, arguments x, result y) {
    arguments other = draw(s);
    result z = run(s, &other);
    for (size_t i = 0; i < y.count; i++) {
        int from = place_of(&x, s->graph->input_count, y.at[i]);
        if (z.at[i] != (from < 0 ? y.at[i] : other.of[from / COUNT][from % COUNT]))
            return false;
    }
    wn_cpu *cpu;
    assert_ok(wn_cpu_create(&s->arena, s->graph, (wn_cpu_options){0}, &cpu));
    wn_tensors given = tensors_of(s, &x);
    for (size_t k = 0; k < given.count; k++)
        memcpy(wn_cpu_inputs(cpu).items[k].data, given.items[k].data,
               wn_tensor_bytes(&given.items[k]));
    assert_ok(wn_cpu_run(cpu));
    const wn_tensor *fast = wn_cpu_outputs(cpu).items;
    for (size_t i = 0; i < y.count; i++)
        if (wn_element_load(fast->type, fast->data, i) != y.at[i])
            return false;
    return true;
}

static bool selects(sample *s, arguments x, result y) {
    (void)s;
    for (size_t i = 0; i < y.count; i++)
        if (y.at[i] != 0 && place_of(&x, 1, y.at[i]) < 0)
            return false;
    return true;
}

static bool clamps(sample *s, arguments x, result y) {
    arguments ends = x;
    ends.of[0][0] = -INFINITY;
    ends.of[0][1] = INFINITY;
    result bounds = run(s, &ends);
    for (size_t i = 0; y.count == COUNT && i < COUNT; i++)
        x.of[0][i] = fmin(fmax(x.of[0][i], bounds.at[0]), bounds.at[1]);
    return keeps_numbers(x, y, 0);
}

static bool rises(sample *s, arguments x, result y) {
    for (size_t i = 0; i < COUNT; i++)
        x.of[0][i] += wn_random_uniform(&s->random, 0, 2);
    result z = run(s, &x);
    for (size_t i = 0; i < y.count; i++)
        if (!(z.at[i] >= y.at[i]))
            return false;
    return true;
}

static bool is_affine(sample *s, arguments x, result y) {
    arguments other = draw(s), between = x;
    for (size_t i = 0; i < COUNT; i++) {
        between.of[0][i] = 0.25 * x.of[0][i] + 0.75 * other.of[0][i];
        x.of[0][i] = other.of[0][i];
    }
    result far = run(s, &x), middle = run(s, &between);
    for (size_t i = 0; i < y.count; i++)
        if (!near(middle.at[i], 0.25 * y.at[i] + 0.75 * far.at[i]))
            return false;
    return true;
}

static bool is_homogeneous(sample *s, arguments x, result y) {
    static const double factors[CHANNELS] = {0.5, 3, 1, 7};
    const wn_shape *shape = &s->node->outputs[0]->shape;
    for (size_t i = 0; i < s->graph->input_count * COUNT; i++)
        x.of[i / COUNT][i % COUNT] *= factors[i % COUNT / PLANE];
    result z = run(s, &x);
    bool holds = shape->rank > 1 && shape->dims[0] == 1 && shape->dims[1] == CHANNELS;
    for (size_t i = 0; holds && i < y.count; i++)
        holds = near(z.at[i], y.at[i] * factors[i / (y.count / CHANNELS)]);
    return holds;
}

static const struct law {
    wn_trait trait;
    const char *name;
    bool (*holds)(sample *s, arguments x, result y);
    wn_op outlaw; /* an operator that breaks it */
} laws[] = {
    {WN_TRAIT_POINTWISE, "POINTWISE", is_pointwise, WN_OP_Softmax},
    {WN_TRAIT_CONVERTS, "CONVERTS", converts, WN_OP_Reshape},
    {WN_TRAIT_RESHAPES, "RESHAPES", reshapes, WN_OP_Transpose},
    {WN_TRAIT_MOVES, "MOVES", moves, WN_OP_MaxPool},
    {WN_TRAIT_SELECTS, "SELECTS", selects, WN_OP_Concat},
    {WN_TRAIT_CLAMPS, "CLAMPS", clamps, WN_OP_Tanh},
    {WN_TRAIT_RISES, "RISES", rises, WN_OP_HardSwish},
    {WN_TRAIT_AFFINE, "AFFINE", is_affine, WN_OP_Relu},
    {WN_TRAIT_HOMOGENEOUS, "HOMOGENEOUS", is_homogeneous, WN_OP_Sigmoid},
};

static bool obeys(sample *s, const struct law *law) {
    bool holds = true;
    for (int round = 0; holds && round < ROUNDS; round++) {
        arguments x = draw(s);
        holds = law->holds(s, x, run(s, &x));
    }
    return holds;
}

static void every_trait_holds(void **state) {
    (void)state;
    for (wn_op op = 0; op < WN_OP_COUNT; op++) {
        unsigned traits = wn_op_info(op)->traits, checked = 0;
        for (int variant = 0; traits && variant < VARIANTS; variant++) {
            sample s;
            start(&s, op, variant);
            for (const struct law *law = laws; law < laws + WN_COUNT(laws); law++) {
                if (!wn_node_has(s.node, law->trait))
                    continue;
                if (!obeys(&s, law))
                    fail_msg("variant %d of %s is not %s", variant, wn_op_name(op), law->name);
                checked |= law->trait;
            }
            wn_arena_release(&s.arena);
        }
        if (checked != traits)
            fail_msg("%s has a trait that no case or no law checks", wn_op_name(op));
    }
}

static void every_law_can_be_broken(void **state) {
    (void)state;
    for (const struct law *law = laws; law < laws + WN_COUNT(laws); law++) {
        sample s;
        start(&s, law->outlaw, 0);
        if (obeys(&s, law))
            fail_msg("%s passes for %s", wn_op_name(law->outlaw), law->name);
        wn_arena_release(&s.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_trait_holds),
                                       cmocka_unit_test(every_law_can_be_broken)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
