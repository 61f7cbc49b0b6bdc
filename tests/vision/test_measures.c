/* Each task's measure of agreement, on outputs that are written by hand. */
#include <string.h>

#include "support/testing.h"
#include "tasks/photo.h"

enum { SIDE = 32, PLACES = 21 /* on the grids of 4, 2 and 1 cells a side */ };

#define assert_tally(tally, kept, all)                                                             \
    do {                                                                                           \
        wn_tally found = (tally);                                                                  \
        assert_int_equal(found.agreed, kept);                                                      \
        assert_int_equal(found.answers, all);                                                      \
    } while (0)

#define FLOATS(...) ((float[]){__VA_ARGS__})

/* As an import leaves it, for an input of SIDE x SIDE. */
static wn_task task_of(wn_arena *arena, const wn_task_kind *kind, const char *head) {
    wn_task task;
    json_t *json;
    assert_ok(wn_task_create(arena, kind, &task));
    assert_ok(wn_task_to_json(arena, &task, &json));
    assert_ok(wn_json_set(json, "input_width", json_integer(SIDE)));
    assert_ok(wn_json_set(json, "input_height", json_integer(SIDE)));
    assert_ok(wn_json_set(json, "head", wn_json_text(head)));
    assert_ok(wn_task_from_json(arena, json, &task));
    return task;
}

static wn_tally judge(const wn_task_kind *kind, const char *head, wn_tensors actual,
                      wn_tensors expected) {
    WN_SCRATCH(arena);
    wn_task task = task_of(&arena, kind, head);
    wn_tally tally = {0};
    assert_ok(kind->agree(&task, actual, expected, &tally));
    return tally;
}

static wn_tally judge_one(const wn_task_kind *kind, const char *head, wn_type type, wn_shape shape,
                          void *actual, void *expected) {
    wn_tensor ours = {"y", type, shape, actual}, theirs = {"y", type, shape, expected};
    return judge(kind, head, (wn_tensors){&ours, 1}, (wn_tensors){&theirs, 1});
}

static wn_tally classes(float *actual, float *expected) {
    return judge_one(&wn_task_classify, NULL, WAVENN_F32, WN_SHAPE(1, 3), actual, expected);
}

static void the_top_class_counts_unless_the_source_has_two(void **state) {
    (void)state;
    assert_tally(classes(FLOATS(9, 1, 0), FLOATS(5, 4, 0)), 1, 1);
    assert_tally(classes(FLOATS(4, 5, 0), FLOATS(5, 4.8f, 0)), 0, 1);
    assert_tally(classes(FLOATS(4, 5, 0), FLOATS(5, 4.95f, 0)), 0, 0);
    assert_tally(classes(FLOATS(5, 4, 0), FLOATS(5, 4.95f, 0)), 0, 0);
    assert_tally(classes(FLOATS(4, 5, 6), FLOATS(5, 4.95f, 0)), 0, 1);
    assert_tally(classes(FLOATS(9, NAN, 0), FLOATS(5, 4.95f, 0)), 0, 1);
}

static void probabilities_tie_by_their_ratio(void **state) {
    (void)state;
    assert_tally(classes(FLOATS(-0.2f, 1.3f, 0), FLOATS(0.48f, 0.46f, 0.06f)), 0, 0);
    assert_tally(classes(FLOATS(0.01f, 0.02f, 0), FLOATS(0.02f, 0.01f, 0)), 0, 1);
}

static void what_is_no_list_of_classes_has_no_top_class(void **state) {
    (void)state;
    float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const wn_task_kind *kind = &wn_task_classify;
    assert_tally(judge_one(kind, NULL, WAVENN_F32, WN_SHAPE(1, 2, 4), numbers, numbers), 0, 0);
    assert_tally(judge_one(kind, NULL, WAVENN_F32, WN_SHAPE(1, 1), numbers, numbers), 0, 0);
    assert_tally(judge_one(kind, NULL, WAVENN_F32, WN_SHAPE(1, 8, 1, 1), numbers, numbers), 1, 1);
    wn_tensor both[] = {{"scores", WAVENN_F32, WN_SHAPE(1, 2, 1), numbers},
                        {"boxes", WAVENN_F32, WN_SHAPE(1, 2, 4), numbers}};
    assert_tally(judge(kind, NULL, (wn_tensors){both, 2}, (wn_tensors){both, 2}), 0, 0);
    both[1] = (wn_tensor){"features", WAVENN_F32, WN_SHAPE(1, 8), numbers};
    assert_tally(judge(kind, NULL, (wn_tensors){both, 2}, (wn_tensors){both, 2}), 1, 1);
}

static void a_frame_at_the_threshold_is_no_decision(void **state) {
    (void)state;
    float *ours = FLOATS(0.9f, 0.4f, 0.4f, 0.1f), *theirs = FLOATS(0.8f, 0.51f, 0.6f, 0.2f);
    assert_tally(judge_one(&wn_task_vad, NULL, WAVENN_F32, WN_SHAPE(1, 4), ours, theirs), 2, 3);
}

static wn_tally masks(wn_shape shape, float *actual, float *expected) {
    return judge_one(&wn_task_segment, NULL, WAVENN_F32, shape, actual, expected);
}

static void one_channel_is_cut_at_a_half(void **state) {
    (void)state;
    const wn_shape shapes[] = {WN_SHAPE(1, 1, 2, 2), WN_SHAPE(1, 2, 2, 1), WN_SHAPE(1, 2, 2)};
    for (const wn_shape *shape = shapes; shape < shapes + WN_COUNT(shapes); shape++) {
        assert_tally(masks(*shape, FLOATS(1.4f, 0.4f, 0.6f, -3), FLOATS(0.9f, 0.9f, 0, 0)), 1, 3);
        assert_tally(masks(*shape, FLOATS(0.2f, -1, 0.2f, -3), FLOATS(0.3f, 3, -2, -2)), 1, 3);
        assert_tally(masks(*shape, FLOATS(1, 0.4f, 0.6f, 0), FLOATS(1, 0.51f, 0.49f, 0)), 1, 1);
        assert_tally(masks(*shape, FLOATS(1, NAN, NAN, 0), FLOATS(1, 0.5f, 0, 0)), 1, 3);
    }
}

static void empty_masks_agree_but_not_those_that_say_nothing(void **state) {
    (void)state;
    wn_shape shape = WN_SHAPE(1, 1, 2, 2);
    assert_tally(masks(shape, FLOATS(0, 0, 0, 0.3f), FLOATS(1e-6f, 0, 0, 0)), 1, 1);
    assert_tally(masks(shape, FLOATS(0, 0, 0, 0), FLOATS(0.5f, 0.51f, 0.49f, 0.5f)), 0, 0);
    assert_tally(masks(shape, FLOATS(9, 9, 9, 9), FLOATS(0.5f, 200.5f, 7, 3)), 0, 0);
    assert_tally(masks(WN_SHAPE(1, 2, 8), (float[16]){0}, (float[16]){0}), 0, 0);
}

/* The background is class 2. Of the three other pixels one is kept, and one pixel is new. */
static void classes_overlap_without_their_background(void **state) {
    (void)state;
    enum { PIXELS = 16, CLASSES = 3 };
    int64_t ours[PIXELS] = {0, 0, 2, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
    int64_t theirs[PIXELS] = {0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};
    float first[2][CLASSES][PIXELS] = {0}, last[2][PIXELS][CLASSES] = {0}, real[2][PIXELS];
    for (int i = 0; i < PIXELS; i++) {
        first[0][ours[i]][i] = first[1][theirs[i]][i] = 1;
        last[0][i][ours[i]] = last[1][i][theirs[i]] = 5;
        real[0][i] = (float)ours[i];
        real[1][i] = (float)theirs[i];
    }
    assert_tally(masks(WN_SHAPE(1, CLASSES, 4, 4), first[0][0], first[1][0]), 1, 4);
    assert_tally(masks(WN_SHAPE(1, 4, 4, CLASSES), last[0][0], last[1][0]), 1, 4);
    assert_tally(masks(WN_SHAPE(1, 4, 4), real[0], real[1]), 1, 4);
    wn_shape shape = WN_SHAPE(1, 4, 4);
    assert_tally(judge_one(&wn_task_segment, NULL, WAVENN_I64, shape, ours, theirs), 1, 4);
}

/* Up to the first with no width. */
typedef struct {
    int place;
    float x, y, width, height, cat, dog;
} box;

#define BOXES(...) ((box[]){__VA_ARGS__, {0}})

static void fill(float table[6][PLACES], const box *boxes, float unit) {
    for (const box *at = boxes; at->width; at++) {
        const float fields[] = {at->x * unit,      at->y * unit, at->width * unit,
                                at->height * unit, at->cat,      at->dog};
        for (size_t i = 0; i < WN_COUNT(fields); i++)
            table[i][at->place] = fields[i];
    }
}

/* The same in pixels and from 0 to 1. */
static wn_tally boxes(const box *actual, const box *expected) {
    wn_tally tallies[2];
    for (int i = 0; i < 2; i++) {
        float ours[6][PLACES] = {0}, theirs[6][PLACES] = {0};
        fill(ours, actual, i ? 1.0f / SIDE : 1);
        fill(theirs, expected, i ? 1.0f / SIDE : 1);
        wn_shape shape = WN_SHAPE(1, 6, PLACES);
        tallies[i] = judge_one(&wn_task_detect, "yolov8", WAVENN_F32, shape, ours, theirs);
    }
    assert_memory_equal(&tallies[0], &tallies[1], sizeof *tallies);
    return tallies[0];
}

static void lost_and_new_boxes_both_count(void **state) {
    (void)state;
    const box cat = {0, 8, 8, 8, 8, 0.9f}, dog = {20, 24, 24, 8, 8, 0, 0.8f};
    assert_tally(boxes(BOXES(cat, dog), BOXES(cat, dog)), 2, 2);
    assert_tally(boxes(BOXES(cat), BOXES(cat, dog)), 1, 2);
    assert_tally(boxes(BOXES(cat, dog), BOXES(cat)), 1, 2);
    assert_tally(boxes(BOXES({5, 10, 8, 8, 8, 0.4f}), BOXES(cat)), 1, 1);
    assert_tally(boxes(BOXES({0, 11, 8, 8, 8, 0.9f}), BOXES(cat)), 0, 2);
    assert_tally(boxes(BOXES({0, 8, 8, 8, 8, 0, 0.9f}), BOXES(cat)), 0, 2);
    assert_tally(boxes(BOXES({0, NAN, 8, 8, 8, 0.9f}), BOXES(cat)), 0, 2);
    assert_tally(boxes(BOXES({0, 8, 8, 8, 8, NAN}), BOXES(cat)), 0, 1);
}

static void a_box_suppresses_only_its_own_class(void **state) {
    (void)state;
    const box cat = {0, 8, 8, 8, 8, 0.9f};
    assert_tally(boxes(BOXES(cat, {1, 9, 8, 8, 8, 0.8f}), BOXES(cat)), 1, 1);
    assert_tally(boxes(BOXES(cat, {1, 9, 8, 8, 8, 0, 0.8f}), BOXES(cat)), 1, 2);
}

static void a_box_on_the_edge_is_a_tie(void **state) {
    (void)state;
    const box over = {0, 8, 8, 8, 8, 0.26f}, under = {0, 8, 8, 8, 8, 0.24f};
    assert_tally(boxes(BOXES(under), BOXES(over)), 0, 0);
    assert_tally(boxes(BOXES(over), BOXES(under)), 0, 0);
    assert_tally(boxes(BOXES({0, 8, 8, 8, 8, 0.1f}), BOXES(over)), 0, 1);
    assert_tally(boxes(BOXES(under), BOXES({0, 8, 8, 8, 8, 0.35f})), 0, 1);
    assert_tally(boxes(BOXES({0, 8, 8, 8, 8, 0.4f, 0.6f}), BOXES({0, 8, 8, 8, 8, 0.5f, 0.49f})), 1,
                 1);

    /* Overlaps of 0.46 and 0.44, where 0.45 suppresses. */
    const box best = {0, 8, 8, 8, 8, 0.9f};
    assert_tally(
        boxes(BOXES(best, {1, 10.95f, 8, 8, 8, 0.7f}), BOXES(best, {1, 11.1f, 8, 8, 8, 0.7f})), 1,
        1);
}

/* Two neighbouring cells of the finest grid give one box, each in its own terms. */
static void a_head_decodes_by_its_cells(void **state) {
    (void)state;
    float ours[PLACES][6] = {[5] = {1, 0.5f, -1, -1, 0.9f, 0.9f}};
    float theirs[PLACES][6] = {[10] = {0, -0.5f, -1, -1, 0.9f, 0.9f}};
    wn_shape shape = WN_SHAPE(1, PLACES, 6);
    assert_tally(judge_one(&wn_task_detect, "yolox", WAVENN_F32, shape, ours, theirs), 1, 1);
    ours[5][4] = ours[5][5] = -0.9f;
    assert_tally(judge_one(&wn_task_detect, "yolox", WAVENN_F32, shape, ours, theirs), 0, 1);

    /* The first cell of the next grid is twice as large. */
    memcpy(ours[16], FLOATS(1, 0.75f, -1 - logf(2), -1 - logf(2), 0.9f, 0.9f), sizeof *ours);
    assert_tally(judge_one(&wn_task_detect, "yolox", WAVENN_F32, shape, ours, theirs), 1, 1);

    float half = atanhf(0.5f);
    float left[6][4] = {{0.9f}, {half}, {0}, {-2}, {-2}, {1}};
    float right[6][4] = {{0, 0.9f}, {0, -half}, {0}, {0, -2}, {0, -2}, {0, 1}};
    shape = WN_SHAPE(1, 6, 2, 2);
    assert_tally(judge_one(&wn_task_detect, "fastestdet", WAVENN_F32, shape, left, right), 1, 1);
    right[1][1] = half;
    assert_tally(judge_one(&wn_task_detect, "fastestdet", WAVENN_F32, shape, left, right), 0, 2);
}

/* One face, on the finest grid in one model and on the coarsest in the other. */
static void a_head_may_have_outputs_for_each_grid(void **state) {
    (void)state;
    enum { GRIDS = 3, OUTPUTS = 3 * GRIDS };
    float ours[OUTPUTS][64] = {[0] = {0.9f}, [3] = {0.5f}, [6] = {2, 2, logf(4), logf(4)}};
    float theirs[OUTPUTS][64] = {[2] = {0.8f}, [5] = {0.8f}, [8] = {0.5f, 0.5f}};
    wn_tensor tensors[2][OUTPUTS];
    for (int i = 0; i < OUTPUTS; i++) {
        wn_shape shape = WN_SHAPE(1, 16 >> (2 * (i % GRIDS)), i < 2 * GRIDS ? 1 : 4);
        tensors[0][i] = (wn_tensor){"y", WAVENN_F32, shape, ours[i]};
        tensors[1][i] = (wn_tensor){"y", WAVENN_F32, shape, theirs[i]};
    }
    wn_tensors actual = {tensors[0], OUTPUTS}, expected = {tensors[1], OUTPUTS};
    assert_tally(judge(&wn_task_detect, "yunet", actual, expected), 1, 1);
    ours[3][0] = 0.3f;
    assert_tally(judge(&wn_task_detect, "yunet", actual, expected), 0, 1);
}

static void any_numbers_are_safe_and_the_same_ones_agree(void **state) {
    (void)state;
    const struct {
        const wn_task_kind *kind;
        const char *head;
        wn_shape shape;
    } cases[] = {{&wn_task_classify, NULL, WN_SHAPE(1, 10)},
                 {&wn_task_vad, NULL, WN_SHAPE(1, 10, 2)},
                 {&wn_task_segment, NULL, WN_SHAPE(1, 1, 8, 8)},
                 {&wn_task_segment, NULL, WN_SHAPE(1, 8, 8, 5)},
                 {&wn_task_detect, "yolov8", WN_SHAPE(1, 7, 900)},
                 {&wn_task_detect, "yolov5", WN_SHAPE(1, 3 * PLACES, 8)},
                 {&wn_task_detect, "yolox", WN_SHAPE(1, 8, PLACES)},
                 {&wn_task_detect, "fastestdet", WN_SHAPE(1, 8, 2, 2)}};
    const float odd[] = {NAN, INFINITY, -INFINITY, 3e38f, -3e38f, 0, -7, 1e-44f};
    wn_random random = {1};
    for (size_t i = 0; i < WN_COUNT(cases); i++) {
        wn_tally same = {0}, other = {0};
        for (int round = 0; round < 20; round++) {
            WN_SCRATCH(arena);
            wn_task task = task_of(&arena, cases[i].kind, cases[i].head);
            wn_tensor good = random_tensor(&arena, &random, "y", WAVENN_F32, cases[i].shape, 0, 1);
            wn_tensor bad = random_tensor(&arena, &random, "y", WAVENN_F32, cases[i].shape, -2, 3);
            for (size_t j = 0; j < wn_shape_count(&bad.shape); j++)
                if (wn_random_int(&random, 0, 3) == 0)
                    ((float *)bad.data)[j] = odd[wn_random_bits(&random) % WN_COUNT(odd)];
            wn_tensors goods = {&good, 1}, bads = {&bad, 1};
            assert_ok(task.kind->agree(&task, goods, goods, &same));
            assert_ok(task.kind->agree(&task, bads, goods, &other));
            assert_ok(task.kind->agree(&task, goods, bads, &other));
        }
        assert_true(same.answers && same.agreed == same.answers);
        assert_true(2 * other.agreed < other.answers);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_top_class_counts_unless_the_source_has_two),
        cmocka_unit_test(probabilities_tie_by_their_ratio),
        cmocka_unit_test(what_is_no_list_of_classes_has_no_top_class),
        cmocka_unit_test(a_frame_at_the_threshold_is_no_decision),
        cmocka_unit_test(one_channel_is_cut_at_a_half),
        cmocka_unit_test(empty_masks_agree_but_not_those_that_say_nothing),
        cmocka_unit_test(classes_overlap_without_their_background),
        cmocka_unit_test(lost_and_new_boxes_both_count),
        cmocka_unit_test(a_box_suppresses_only_its_own_class),
        cmocka_unit_test(a_box_on_the_edge_is_a_tie),
        cmocka_unit_test(a_head_decodes_by_its_cells),
        cmocka_unit_test(a_head_may_have_outputs_for_each_grid),
        cmocka_unit_test(any_numbers_are_safe_and_the_same_ones_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
