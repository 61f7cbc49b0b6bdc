/* Segments that are found as the frames come equal those that NeMo's rules give on the whole. */
#include "support/testing.h"
#include "tasks/vad/scores.h"
#include "tasks/vad/segments.h"

enum { FRAMES = 200, HOP = 4 };

typedef struct {
    wn_segment items[FRAMES];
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

static void live_segments_equal_the_batch_rules(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        wn_random random = {seed};
        wn_segment_rules rules = {0.6, wn_random_uniform(&random, 0.3, 0.6), HOP};
        rules.pad_before = some_span(&random);
        rules.pad_after = some_span(&random);
        rules.min_speech = some_span(&random);
        rules.min_silence = some_span(&random);
        float probabilities[FRAMES], level = 0;
        segments found = {0};
        wn_segmenter segmenter = {rules, {on_start, on_end, &found}};
        for (size_t i = 0; i < FRAMES; i++) {
            level = wn_random_int(&random, 0, 2) ? level : (float)wn_random_uniform(&random, 0, 1);
            assert_ok(wn_segmenter_push(&segmenter, probabilities[i] = level));
        }
        assert_ok(wn_segmenter_flush(&segmenter));
        segments expected = by_the_rules(probabilities, rules);
        assert_int_equal(found.count, expected.count);
        assert_memory_equal(found.items, expected.items, sizeof found.items);
    }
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
        cmocka_unit_test(scores_count_a_tie_as_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
