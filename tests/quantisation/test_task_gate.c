/* The task's gate on answers that are spoilt by hand. */
#include <math.h>
#include <string.h>

#include "compiler/quantise/task_gate.h"
#include "graph/build.h"
#include "oracle/oracle.h"
#include "support/testing.h"

enum { WIDTH = 16, SIDE = 8, PLANE = SIDE * SIDE, BOXES = 4, HEAD = 12, CLASSES = 1000 };

typedef struct {
    wn_arena arena;
    wn_random random;
    wn_graph *graph;
    wn_task task;
    wn_task_limits limits;
    wn_task_gate *gate;
    double step; /* that the answer is rounded to, or 0 */
    double noise;
} sample;

static int begin(void **state) {
    sample *s = *state = test_calloc(1, sizeof *s);
    s->random.state = 1;
    assert_ok(wn_graph_create(&s->arena, &s->graph));
    return 0;
}

static int end(void **state) {
    wn_arena_release(&((sample *)*state)->arena);
    test_free(*state);
    return 0;
}

/* A 1x1 convolution whose results have a deviation of 1, and the first `loud` of `gain`. */
static wn_value *layer(sample *s, int64_t side, int64_t channels, size_t loud, float gain) {
    wn_value *x = s->graph->input_count
                      ? s->graph->inputs[0]
                      : wn_graph_input(s->graph, "x", WAVENN_F32, WN_SHAPE(1, WIDTH, side, side));
    wn_tensor w = random_tensor(&s->arena, &s->random, "w", WAVENN_F32,
                                WN_SHAPE(channels, WIDTH, 1, 1), -0.75, 0.75);
    for (size_t i = 0; i < loud * WIDTH; i++)
        ((float *)w.data)[i] *= gain;
    return WN_EMIT(s->graph, WN_OP_Conv,
                   WN_IN(x, wn_graph_constant(s->graph, WAVENN_F32, w.shape, w.data)));
}

static wn_value *plus(sample *s, wn_value *x, wn_shape shape, const float *terms) {
    return WN_EMIT(s->graph, WN_OP_Add,
                   WN_IN(x, wn_graph_constant(s->graph, WAVENN_F32, shape, terms)));
}

static void finish(sample *s, wn_value *y) {
    wn_graph_output(s->graph, y);
    assert_ok(wn_graph_tidy(s->graph));
}

typedef void spoiler(float *answer, size_t count);

static wn_task_figures judge(sample *s, int runs, spoiler *spoil) {
    assert_ok(wn_task_gate_create(&s->arena, &s->task, s->graph, s->limits, &s->gate));
    for (int run = 0; run < runs; run++) {
        wn_tensor actual, x = random_tensor(&s->arena, &s->random, "x", WAVENN_F32,
                                            s->graph->inputs[0]->shape, -1, 1);
        wn_tensors expected;
        assert_ok(wn_oracle_run(&s->arena, s->graph, (wn_tensors){&x, 1}, &expected));
        assert_ok(wn_tensor_copy(&s->arena, expected.items, &actual));
        float *answer = actual.data;
        size_t count = wn_shape_count(&actual.shape);
        for (size_t i = 0; i < count; i++) {
            answer[i] += (float)(s->noise * wn_random_normal(&s->random));
            answer[i] = s->step ? (float)(rint(answer[i] / s->step) * s->step) : answer[i];
        }
        if (spoil)
            spoil(answer, count);
        assert_ok(wn_task_gate_add(s->gate, (wn_tensors){&actual, 1}, expected));
    }
    return wn_task_gate_figures(s->gate);
}

static void assert_one_step_cannot_serve(sample *s) {
    s->step = 4;
    assert_true(judge(s, 1, NULL).ruined);
    assert_fails(wn_task_gate_verdict(s->gate), WAVENN_GATE_FAILED, "in 8 channels of layer");
    s->step = 0.05;
    assert_true(judge(s, 1, NULL).passed);
}

static void logits_beside_boxes_are_seen(void **state) {
    finish(*state, layer(*state, SIDE, HEAD, BOXES, 150));
    assert_one_step_cannot_serve(*state);
}

static void they_are_seen_along_the_last_axis_too(void **state) {
    sample *s = *state;
    wn_value *rows =
        wn_emit_reshape(s->graph, layer(s, SIDE, HEAD, BOXES, 150), WN_SHAPE(1, HEAD, PLANE));
    finish(s, WN_EMIT(s->graph, WN_OP_Transpose, WN_IN(rows), WN_INTS("perm", 0, 2, 1)));
    assert_one_step_cannot_serve(s);
}

static void they_are_seen_in_one_joined_vector(void **state) {
    sample *s = *state;
    wn_value *boxes = layer(s, 1, BOXES, BOXES, 40), *logits = layer(s, 1, HEAD - BOXES, 0, 1);
    finish(s, WN_EMIT(s->graph, WN_OP_Concat, WN_IN(boxes, logits), WN_INTS("axis", 1)));
    assert_one_step_cannot_serve(s);
}

static void raise_mask(float *answer, size_t count) {
    for (size_t i = 0; i < count; i++)
        answer[i] = fmaxf(answer[i], -65504);
}

static void lose_mask(float *answer, size_t count) {
    for (size_t i = 0; i < count; i++)
        answer[i] = answer[i] < -1000 ? 0 : answer[i];
}

static void a_mask_is_no_signal_and_need_only_stay_low(void **state) {
    sample *s = *state;
    float mask[PLANE];
    for (size_t i = 0; i < PLANE; i++)
        mask[i] = i % SIDE > i / SIDE ? -1e9f : 0;
    finish(s, plus(s, layer(s, SIDE, HEAD, 0, 1), WN_SHAPE(SIDE, SIDE), mask));
    assert_true(judge(s, 1, raise_mask).passed);
    assert_false(judge(s, 1, lose_mask).passed);
    s->noise = 1;
    assert_true(judge(s, 1, NULL).ruined);
}

static void an_offset_is_no_signal(void **state) {
    sample *s = *state;
    finish(s, plus(s, layer(s, SIDE, HEAD, 0, 1), WN_SHAPE(1), (float[]){1000}));
    s->step = 4;
    assert_true(judge(s, 2, NULL).ruined);
}

static void fire_one_score(float *answer, size_t count) {
    answer[count - 1] = 0.9f;
}

static void scores_that_rightly_stay_near_zero_stop_nothing(void **state) {
    sample *s = *state;
    wn_value *logits = plus(s, layer(s, SIDE, HEAD, 0, 1), WN_SHAPE(1), (float[]){-9});
    finish(s, WN_EMIT(s->graph, WN_OP_Sigmoid, WN_IN(logits)));
    s->step = 1.0 / 256;
    wn_task_figures figures = judge(s, 4, NULL);
    assert_true(figures.passed && figures.noise < 1e-6);
    assert_true(judge(s, 4, fire_one_score).ruined);
}

static void nor_do_channels_that_their_activation_shuts(void **state) {
    sample *s = *state;
    float biases[HEAD] = {-9, -10, -8};
    wn_value *y = plus(s, layer(s, SIDE, HEAD, 0, 1), WN_SHAPE(HEAD, 1, 1), biases);
    finish(s, WN_EMIT(s->graph, WN_OP_Mul, WN_IN(y, WN_EMIT(s->graph, WN_OP_Sigmoid, WN_IN(y)))));
    s->step = 0.02;
    assert_true(judge(s, 2, NULL).passed);
}

static void kill_channel(float *answer, size_t count) {
    memset(answer + count / 2, 0, PLANE * sizeof *answer);
}

static void one_dead_channel_of_many_fails(void **state) {
    sample *s = *state;
    finish(s, layer(s, SIDE, 400, 0, 1));
    s->noise = 0.02;
    assert_true(judge(s, 1, NULL).passed);
    wn_task_figures figures = judge(s, 1, kill_channel);
    assert_true(figures.snr > 20 && figures.ruined && !figures.passed);
    assert_fails(wn_task_gate_verdict(s->gate), WAVENN_GATE_FAILED, "channel 200 of layer");
    s->limits.min_snr = 1;
    assert_true(judge(s, 1, kill_channel).passed);
}

static void swap_classes(float *answer, size_t count) {
    float last = answer[count - 1];
    answer[count - 1] = answer[count - 2];
    answer[count - 2] = last;
}

/* The first class always wins, so the top class is blind to all else. */
static void a_task_forgives_noise_but_no_ruin(void **state) {
    sample *s = *state;
    float lead[CLASSES] = {8};
    finish(s, plus(s, layer(s, 1, CLASSES, 0, 1), WN_SHAPE(CLASSES, 1, 1), lead));
    s->noise = 0.17;
    assert_false(judge(s, 16, NULL).passed);
    assert_ok(wn_task_create(&s->arena, &wn_task_classify, &s->task));
    for (int runs = 1; runs <= 64; runs *= 2) {
        wn_task_figures figures = judge(s, runs, NULL);
        assert_true(figures.passed && figures.snr < 18 && figures.tally.agreed == (size_t)runs);
    }
    wn_task_figures figures = judge(s, 16, swap_classes);
    assert_true(figures.tally.agreed == 16 && figures.ruined && !figures.passed);
}

/* A head of boxes and logits, in which the logits are ruined in one of these ways. */
enum { DEAD, SWAPPED, CLAMPED, FAINT, NEGATED, SHIFTED, TRANSPOSED, COARSE, STUCK, LOST, RUINS };

static float ruined(int ruin, const float *logits, size_t i) {
    size_t channel = i / PLANE, place = i % PLANE;
    switch (ruin) {
    case DEAD: return channel == 3 ? 0 : logits[i];
    case SWAPPED: return logits[channel < 2 ? (1 - channel) * PLANE + place : i];
    case CLAMPED: return fminf(logits[i], 0);
    case FAINT: return logits[i] / 2;
    case NEGATED: return channel == 5 ? -logits[i] : logits[i];
    case SHIFTED: return logits[i] + 0.5f;
    case TRANSPOSED: return logits[channel * PLANE + place % SIDE * SIDE + place / SIDE];
    case COARSE: return 4 * rintf(logits[i] / 4);
    case STUCK: return channel == 7 ? logits[channel * PLANE] : logits[i];
    case LOST: return i == 9 ? NAN : logits[i];
    default: return logits[i];
    }
}

static int current_ruin;

static void ruin_logits(float *answer, size_t count) {
    float logits[(HEAD - BOXES) * PLANE], *first = answer + count - WN_COUNT(logits);
    memcpy(logits, first, sizeof logits);
    for (size_t i = 0; i < WN_COUNT(logits); i++)
        first[i] = ruined(current_ruin, logits, i);
}

static wn_status agree_blindly(const wn_task *task, wn_tensors actual, wn_tensors expected,
                               wn_tally *tally) {
    (void)task, (void)actual, (void)expected;
    tally->answers++;
    tally->agreed++;
    return WN_OK;
}

static void no_ruin_passes_with_or_without_a_task(void **state) {
    sample *s = *state;
    wn_task_kind blind = wn_task_classify;
    blind.agree = agree_blindly;
    finish(s, layer(s, SIDE, HEAD, BOXES, 150));
    s->noise = 0.05;
    for (int with_task = 0; with_task < 2; with_task++)
        for (current_ruin = 0; current_ruin <= RUINS; current_ruin++) {
            s->task.kind = with_task ? &blind : NULL;
            if (judge(s, 2, ruin_logits).passed != (current_ruin == RUINS))
                fail_msg("ruin %d is misjudged", current_ruin);
        }
}

/* Channel 0 of the source is one step high here and there. */
static void a_step_of_the_sources_own_is_no_ruin(void **state) {
    sample *s = *state;
    finish(s, layer(s, SIDE, 2, 0, 1));
    float source[2 * PLANE], other[2 * PLANE], answer[2 * PLANE];
    for (size_t i = 0; i < WN_COUNT(source); i++) {
        source[i] = (float)(i < PLANE ? i % 2 : i);
        other[i] = source[i] + (float)(i % 32 == 0);
        answer[i] = source[i] + (float)(i < PLANE && i % 4 == 0);
    }
    wn_tensor runs[3];
    for (size_t i = 0; i < 3; i++)
        runs[i] = (wn_tensor){"y", WAVENN_F32, s->graph->outputs[0]->shape,
                              (float *[]){source, other, answer}[i]};
    assert_ok(wn_task_gate_create(&s->arena, NULL, s->graph, s->limits, &s->gate));
    for (int steps = 1; steps <= 2; steps++) {
        answer[0] = (float)steps;
        wn_task_gate_clear(s->gate);
        assert_ok(wn_task_gate_add(s->gate, (wn_tensors){runs + 2, 1}, (wn_tensors){runs, 1}));
        assert_true(wn_task_gate_figures(s->gate).ruined);
        assert_ok(wn_task_gate_allow(s->gate, (wn_tensors){runs + 1, 1}, (wn_tensors){runs, 1}));
        assert_true(wn_task_gate_figures(s->gate).passed == (steps == 1));
    }
}

/* Every channel has two doubtful scores, which are that far off. */
static bool passes_with_scores_off(sample *s, float by, float by_rounding) {
    float runs[3][HEAD * PLANE] = {0};
    wn_tensor tensors[3];
    for (size_t run = 0; run < 3; run++) {
        for (size_t i = 0; i < WN_COUNT(runs[0]); i += PLANE / 2)
            runs[run][i] = 0.5f + (float[]){0, by, by_rounding}[run];
        tensors[run] = (wn_tensor){"y", WAVENN_F32, s->graph->outputs[0]->shape, runs[run]};
    }
    wn_tensors source = {tensors, 1};
    assert_ok(wn_task_gate_create(&s->arena, NULL, s->graph, s->limits, &s->gate));
    assert_ok(wn_task_gate_add(s->gate, (wn_tensors){tensors + 1, 1}, source));
    assert_ok(wn_task_gate_allow(s->gate, (wn_tensors){tensors + 2, 1}, source));
    return wn_task_gate_figures(s->gate).passed;
}

static void nor_are_scores_as_doubtful_as_its_own(void **state) {
    sample *s = *state;
    finish(s, WN_EMIT(s->graph, WN_OP_Sigmoid, WN_IN(layer(s, SIDE, HEAD, 0, 1))));
    assert_true(passes_with_scores_off(s, 0.22f, -0.15f));
    assert_false(passes_with_scores_off(s, 0.22f, -0.05f));
    assert_false(passes_with_scores_off(s, -0.5f, -0.4f));
}

/* Of ten runs, so many take the source's second class for the first. */
static bool passes_with_answers_lost(sample *s, int lost, int lost_by_rounding) {
    float source[HEAD] = {9, 8.5f, -9, 3, -4}, other[HEAD] = {8.5f, 9, -9, 3, -4};
    wn_tensor both[] = {{"y", WAVENN_F32, s->graph->outputs[0]->shape, source},
                        {"y", WAVENN_F32, s->graph->outputs[0]->shape, other}};
    wn_tensors right = {both, 1}, wrong = {both + 1, 1};
    assert_ok(wn_task_gate_create(&s->arena, &s->task, s->graph, s->limits, &s->gate));
    for (int run = 0; run < 10; run++) {
        assert_ok(wn_task_gate_add(s->gate, run < lost ? wrong : right, right));
        assert_ok(wn_task_gate_allow(s->gate, run < lost_by_rounding ? wrong : right, right));
    }
    return wn_task_gate_figures(s->gate).passed;
}

static void it_need_keep_no_more_answers_than_its_own_rounding(void **state) {
    sample *s = *state;
    finish(s, layer(s, 1, HEAD, 0, 1));
    assert_ok(wn_task_create(&s->arena, &wn_task_classify, &s->task));
    assert_true(passes_with_answers_lost(s, 2, 2));
    assert_false(passes_with_answers_lost(s, 2, 1));
    assert_false(passes_with_answers_lost(s, 6, 9));
    s->limits.min_agreement = 0.9;
    assert_false(passes_with_answers_lost(s, 2, 2));
}

static void the_smooth_figure_is_the_power_of_the_noise(void **state) {
    sample *s = *state;
    finish(s, layer(s, SIDE, HEAD, BOXES, 150));
    s->noise = 0.001;
    assert_float_equal(judge(s, 4, NULL).noise * 1e6, 0.5, 0.1);
    wn_task_gate_clear(s->gate);
    assert_true(wn_task_gate_figures(s->gate).noise == 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(logits_beside_boxes_are_seen),
        TEST(they_are_seen_along_the_last_axis_too),
        TEST(they_are_seen_in_one_joined_vector),
        TEST(a_mask_is_no_signal_and_need_only_stay_low),
        TEST(an_offset_is_no_signal),
        TEST(scores_that_rightly_stay_near_zero_stop_nothing),
        TEST(nor_do_channels_that_their_activation_shuts),
        TEST(one_dead_channel_of_many_fails),
        TEST(a_task_forgives_noise_but_no_ruin),
        TEST(no_ruin_passes_with_or_without_a_task),
        TEST(a_step_of_the_sources_own_is_no_ruin),
        TEST(nor_are_scores_as_doubtful_as_its_own),
        TEST(it_need_keep_no_more_answers_than_its_own_rounding),
        TEST(the_smooth_figure_is_the_power_of_the_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
