#include "cpu/trial.h"

#include <stdio.h>
#include <string.h>

#include "graph/print.h"
#include "oracle/oracle.h"

int64_t pick(trial *t, int64_t low, int64_t high) {
    return wn_random_int(&t->random, low, high);
}

bool one_in(trial *t, int64_t count) {
    return pick(t, 1, count) == 1;
}

int64_t pick_channels(trial *t) {
    return one_in(t, 3) ? 8 * pick(t, 1, 10) : pick(t, 1, one_in(t, 4) ? 80 : 20);
}

wn_shape pick_shape(trial *t, int least_rank, int most_rank, int64_t most_size) {
    wn_shape shape = {(int)pick(t, least_rank, most_rank)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = one_in(t, 5) ? 1 : pick(t, 1, most_size);
    return shape;
}

wn_shape pick_order(trial *t, int rank) {
    wn_shape order = {rank};
    for (int axis = 0; axis < rank; axis++) {
        int64_t other = pick(t, 0, axis);
        order.dims[axis] = order.dims[other];
        order.dims[other] = axis;
    }
    return order;
}

wn_value *built(trial *t, wn_value *value) {
    assert_ok(t->graph->failure);
    require(value);
    return value;
}

wn_value *typed_operand(trial *t, bool constant, wn_type type, wn_shape shape, double low,
                        double high) {
    enum { MOST_INPUTS = 64 };
    wn_tensor tensor = random_tensor(t->arena, &t->random, NULL, type, shape, low, high);
    if (constant)
        return built(t, wn_graph_constant(t->graph, type, shape, tensor.data));
    wn_value *value = built(t, wn_graph_input(t->graph, NULL, type, shape));
    if (!t->inputs.items)
        t->inputs.items = wn_arena_alloc(t->arena, MOST_INPUTS, sizeof tensor);
    require(t->inputs.items && t->inputs.count < MOST_INPUTS);
    tensor.name = value->name;
    t->inputs.items[t->inputs.count++] = tensor;
    return value;
}

wn_value *trial_input(trial *t, wn_shape shape) {
    return typed_operand(t, false, WAVENN_F32, shape, -1, 1);
}

wn_value *trial_constant(trial *t, wn_shape shape) {
    return typed_operand(t, true, WAVENN_F32, shape, -1, 1);
}

wn_value *trial_weights(trial *t, wn_shape shape) {
    return typed_operand(t, !one_in(t, 5), WAVENN_F32, shape, -1, 1);
}

wn_value *trial_number(trial *t, float number) {
    return built(t, wn_graph_constant(t->graph, WAVENN_F32, (wn_shape){0}, &number));
}

wn_value *trial_list(trial *t, wn_shape list) {
    return built(t, wn_graph_ints(t->graph, list.dims, (size_t)list.rank));
}

void start_trial(trial *t, wn_arena *arena, uint64_t seed) {
    *t = (trial){arena, {seed}, .tolerance = 1e-5};
    assert_ok(wn_graph_create(arena, &t->graph));
}

static wn_status compare(const trial *t, const wn_tensor *actual, const wn_tensor *expected) {
    size_t count = wn_shape_count(&expected->shape), stepped = 0;
    double largest = 1;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(wn_element_load(expected->type, expected->data, i)));
    for (size_t i = 0; i < count; i++) {
        double got = wn_element_load(actual->type, actual->data, i);
        double wanted = wn_element_load(expected->type, expected->data, i);
        double excess = fabs(got - wanted) - t->tolerance * largest;
        stepped += excess > 0;
        if (!(excess <= t->step) || stepped > 1 + count / 100)
            return wn_fail(WAVENN_GATE_FAILED, "element %zu of '%s' is %.9g, not %.9g", i,
                           expected->name, got, wanted);
    }
    return WN_OK;
}

#ifdef __aarch64__
#include <sys/auxv.h>
#define HAS_HALVES ((getauxval(AT_HWCAP) >> 10) & 1)
#else
#define HAS_HALVES false
#endif

/* The first run is on other inputs, so that the second shows what a run leaves behind. */
static wn_status run_engine(const trial *t, wn_cpu_options options, wn_tensors expected) {
    WN_SCRATCH(arena);
    wn_cpu *cpu = NULL;
    options.halves = t->in_halves;
    WN_TRY(wn_cpu_create(&arena, t->graph, options, &cpu));
    if (wn_cpu_uses_halves(cpu) != (t->in_halves && HAS_HALVES))
        return wn_fail(WAVENN_GATE_FAILED, "it has the wrong arithmetic");
    if (t->most_steps && wn_cpu_step_count(cpu) > t->most_steps)
        return wn_fail(WAVENN_GATE_FAILED, "it takes %zu steps", wn_cpu_step_count(cpu));
    for (size_t i = 0; t->on_bytes && i < wn_cpu_step_count(cpu); i++)
        if (wn_cpu_step_node(cpu, i)->outputs[0]->type == WAVENN_F32)
            return wn_fail(WAVENN_GATE_FAILED, "step %zu gives floats", i);
    wn_tensors inputs = wn_cpu_inputs(cpu), outputs = wn_cpu_outputs(cpu);
    for (int run = 0; run < 2; run++) {
        for (size_t i = 0; i < inputs.count; i++) {
            size_t bytes = wn_tensor_bytes(&inputs.items[i]);
            if (run == 0 && inputs.items[i].type == WAVENN_F32)
                memset(inputs.items[i].data, 0xff, bytes); /* NaN */
            else
                memcpy(inputs.items[i].data, t->inputs.items[i].data, bytes);
        }
        WN_TRY(wn_cpu_run(cpu));
    }
    for (size_t i = 0; i < inputs.count; i++)
        assert_close(&inputs.items[i], &t->inputs.items[i], 0, 0);
    for (size_t i = 0; i < outputs.count; i++)
        WN_TRY(compare(t, &outputs.items[i], &expected.items[i]));
    return WN_OK;
}

/* An emulator is slow, so it runs a part of the trials, and only on the processor's own kernels. */
#ifdef WN_EMULATED
enum { SEED_STEP = 3 };
static const wn_cpu_options machines[] = {{.threads = 2}};
#else
enum { SEED_STEP = 1 };
static const wn_cpu_options machines[] = {{0},
                                          {.narrow = true},
                                          {.portable = true},
                                          {.threads = 3, .no_quads = true},
                                          {.threads = 2, .frugal = true},
                                          {.narrow = true, .no_quads = true}};
#endif

void run_trials(size_t count, trial_builder *build) {
    for (size_t seed = 0; seed < count; seed += SEED_STEP) {
        WN_SCRATCH(arena);
        trial t;
        wn_tensors expected;
        start_trial(&t, &arena, seed);
        wn_graph_output(t.graph, build(&t));
        assert_ok(wn_graph_tidy(t.graph));
        assert_ok(wn_oracle_run(&arena, t.graph, t.inputs, &expected));
        for (size_t i = 0; i < WN_COUNT(machines); i++) {
            wn_status status = run_engine(&t, machines[i], expected);
            const char *text = NULL;
            if (status)
                assert_ok(wn_graph_print(&arena, t.graph, &text));
            assert_ok(wn_context(status, "%sseed %zu, machine %zu", text ? text : "", seed, i));
        }
    }
}
