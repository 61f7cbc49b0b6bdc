/* Segments that are found as the frames come equal those that NeMo's rules give on the whole. */
#include "support/testing.h"
#include "tasks/vad/scores.h"
#include "tasks/vad/segments.h"

enum { FRAMES = 200, HOP = 4 };

typedef struct {
    wn_segment items[FRAMES * HOP];
    size_t count;
    int64_t announced;
} segments;

static wn_status on_start(void *context, int64_t start) {
    ((segments *)context)->announced = start;
    return WN_OK;
}

static wn_status on_end(void *context, wn_segment segment) {
    segments *found = context;
    assert_int_equal(segment.start, found->announced);
    found->items[found->count++] = segment;
    return WN_OK;
}

/* Joins neighbours that touch, or whose gap is shorter than `gap`. */
static segments joined(const segments *from, int64_t gap) {
    segments to = {0};
    for (size_t i = 0; i < from->count; i++)
        if (to.count && from->items[i].start - to.items[to.count - 1].end < WN_MAX(gap, 1))
            to.items[to.count - 1].end = from->items[i].end;
        else
            to.items[to.count++] = from->items[i];
    return to;
}

static segments by_the_rules(const float *probabilities, wn_segment_rules rules) {
    segments padded = {0}, kept = {0};
    bool speaking = false;
    for (int64_t i = 0; i < FRAMES; i++) {
        speaking = speaking ? !(probabilities[i] < rules.offset) : probabilities[i] > rules.onset;
        if (speaking)
            padded.items[padded.count++] = (wn_segment){WN_MAX(i * HOP - rules.pad_before, 0),
                                                        (i + 1) * HOP + rules.pad_after};
    }
    padded = joined(&padded, 0);
    for (size_t i = 0; i < padded.count; i++)
        if (padded.items[i].end - padded.items[i].start >= rules.min_speech)
            kept.items[kept.count++] = padded.items[i];
    return joined(&kept, rules.min_silence);
}

static int64_t some_span(wn_random *random) {
    return wn_random_int(random, 0, 1) ? wn_random_int(random, 0, 8 * HOP) : 0;
}

typedef struct {
    wn_segment_rules rules;
    float probabilities[FRAMES], levels[FRAMES];
} scene;

static scene some_scene(uint64_t seed) {
    wn_random random = {seed};
    scene made = {{0.6, wn_random_uniform(&random, 0.3, 0.6), HOP}};
    made.rules.pad_before = some_span(&random);
    made.rules.pad_after = some_span(&random);
    made.rules.min_speech = some_span(&random);
    made.rules.min_silence = some_span(&random);
    float held = 0;
    for (size_t i = 0; i < FRAMES; i++) {
        held = wn_random_int(&random, 0, 2) ? held : (float)wn_random_uniform(&random, 0, 1);
        made.probabilities[i] = held;
        made.levels[i] = (float)wn_random_uniform(&random, -60, -20);
    }
    return made;
}

static segments live(const scene *given, int64_t length) {
    WN_SCRATCH(arena);
    segments found = {0};
    wn_segmenter *segmenter;
    assert_ok(wn_segmenter_create(&arena, given->rules,
                                  (wn_segment_listener){on_start, on_end, &found}, &segmenter));
    wn_segmenter_limit(segmenter, length);
    for (size_t i = 0; i < FRAMES; i++) {
        size_t before = found.count;
        assert_ok(wn_segmenter_push(segmenter, given->probabilities[i], given->levels[i]));
        assert_in_range(found.count - before, 0, wn_segmenter_most_ends(segmenter, 1));
    }
    assert_ok(wn_segmenter_flush(segmenter));
    return found;
}

static void live_segments_equal_the_batch_rules(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        scene given = some_scene(seed);
        segments found = live(&given, INT64_MAX);
        segments expected = by_the_rules(given.probabilities, given.rules);
        assert_int_equal(found.count, expected.count);
        assert_memory_equal(found.items, expected.items, found.count * sizeof *found.items);
    }
}

static void cuts_keep_the_limit_and_lose_nothing(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        scene given = some_scene(seed);
        int64_t length = FRAMES * HOP - (int64_t)seed % HOP, most = 4 + (int64_t)seed % 100;
        segments whole = live(&given, length);
        given.rules.max_speech = most;
        given.rules.margin = most / 4;
        segments pieces = live(&given, length);
        const wn_segment *piece = pieces.items;
        for (const wn_segment *one = whole.items; one < whole.items + whole.count; one++) {
            const wn_segment *first = piece;
            for (int64_t at = one->start; at < one->end; at = piece++->end) {
                assert_int_equal(piece->start, at);
                assert_in_range(piece->end, at + 1, WN_MIN(at + most, WN_MIN(one->end, length)));
            }
            assert_int_equal(piece - first > 1, one->end - one->start > most);
        }
        assert_int_equal(piece - pieces.items, pieces.count);
    }
}

static void a_cut_is_at_the_quietest_place_with_speech_on_both_sides(void **state) {
    (void)state;
    scene given = {{0.5, 0.5, HOP, .min_silence = 30 * HOP, .max_speech = 80 * HOP, 5 * HOP}};
    for (size_t i = 0; i < FRAMES; i++)
        given.probabilities[i] = i < 30 || i >= 50;
    given.levels[2] = -90;  /* too near the start */
    given.levels[32] = -50; /* in the pause */
    given.levels[45] = -40; /* in the same pause */
    given.levels[70] = -25; /* a stop inside a word */
    given.levels[99] = given.levels[100] = given.levels[101] = -20;
    given.levels[150] = -10;
    segments found = live(&given, FRAMES * HOP);
    const wn_segment expected[] = {{0, 130}, {130, 402}, {402, 602}, {602, 800}};
    assert_int_equal(found.count, WN_COUNT(expected));
    assert_memory_equal(found.items, expected, sizeof expected);
}

static void scores_count_a_tie_as_half(void **state) {
    (void)state;
    wn_vad_cell cells[] = {{0.9f, true, true},
                           {0.6f, true, false},
                           {0.6f, true, true},
                           {0.3f, false, true},
                           {0.1f, false, false}};
    wn_vad_scores scores = wn_cells_score((wn_cells){cells, WN_COUNT(cells)});
    assert_float_equal(scores.roc_auc, 4.5 / 6, 1e-6);
    assert_float_equal(scores.f1, 2.0 / 3, 1e-6);
    assert_true(isnan(wn_cells_score((wn_cells){cells, 1}).roc_auc));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_segments_equal_the_batch_rules),
        cmocka_unit_test(cuts_keep_the_limit_and_lose_nothing),
        cmocka_unit_test(a_cut_is_at_the_quietest_place_with_speech_on_both_sides),
        cmocka_unit_test(scores_count_a_tie_as_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
