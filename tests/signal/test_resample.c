/* The resampler, against tones whose values are known at any time. */
#include <math.h>

#include "signal/resample.h"
#include "support/testing.h"

enum { MOST = 40000 };

static const int pairs[][2] = {{8000, 48000},  {48000, 8000},  {11025, 48000}, {48000, 11025},
                               {44100, 16000}, {44100, 48000}, {48000, 96000}, {44101, 48000},
                               {48000, 44101}, {768000, 8000}, {1000, 16000}};

typedef struct {
    wn_resampler *resampler;
    int from, to;
    size_t count; /* 400 samples of the lower rate */
    float input[MOST], output[MOST], *end;
} bench;

static bench *open_bench(wn_arena *arena, const int pair[2]) {
    bench *test = wn_arena_alloc(arena, 1, sizeof *test);
    require(test);
    test->from = pair[0];
    test->to = pair[1];
    test->count = (size_t)(400 * test->from / WN_MIN(test->from, test->to));
    assert_ok(wn_resampler_create(arena, test->from, test->to,
                                  (wn_audio_sink){wn_audio_gather, &test->end}, &test->resampler));
    return test;
}

static size_t convert(bench *test, size_t piece) {
    wn_resampler_reset(test->resampler);
    test->end = test->output;
    for (size_t done = 0; done < test->count;) {
        size_t part = WN_MIN(piece, test->count - done);
        assert_ok(wn_resampler_push(test->resampler, test->input + done, part));
        done += part;
        int64_t given = test->end - test->output;
        assert_int_equal(given, wn_resampler_yield(test->resampler, (int64_t)done));
        assert_true(wn_resampler_need(test->resampler, given + 1) > (int64_t)done);
        assert_true(!given || wn_resampler_need(test->resampler, given) <= (int64_t)done);
    }
    assert_ok(wn_resampler_flush(test->resampler));
    return (size_t)(test->end - test->output);
}

/* The largest difference, away from the ends, from the same tone at `gain`. */
static double error_of_tone(bench *test, double hertz, double gain) {
    for (size_t i = 0; i < test->count; i++)
        test->input[i] = (float)sin(1 + 2 * M_PI * hertz * (double)i / test->from);
    double worst = 0;
    for (size_t count = convert(test, MOST), i = count / 5; i < count * 4 / 5; i++)
        worst = fmax(
            worst, fabs(test->output[i] - gain * sin(1 + 2 * M_PI * hertz * (double)i / test->to)));
    return worst;
}

static void the_band_passes_in_step_and_nothing_aliases(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(pairs); i++) {
        WN_SCRATCH(arena);
        bench *test = open_bench(&arena, pairs[i]);
        double band = WN_MIN(test->from, test->to) / 2.0, beyond = test->from / 2.0 - band;
        for (int step = 0; step <= 9; step++) {
            assert_true(error_of_tone(test, band * step / 10, 1) < 3e-5);
            if (beyond > 0)
                assert_true(error_of_tone(test, band + beyond * pow(step / 9.0, 3), 0) < 2e-5);
        }
    }
}

static void the_output_has_its_length_and_ignores_the_chunking(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(pairs); i++) {
        WN_SCRATCH(arena);
        bench *test = open_bench(&arena, pairs[i]);
        wn_random random = {1};
        for (size_t j = 0; j < test->count; j++)
            test->input[j] = (float)wn_random_uniform(&random, -1, 1);
        for (; test->count; test->count /= 11) {
            size_t count = convert(test, MOST);
            assert_int_equal(count, (size_t)ceil((double)test->count * test->to / test->from));
            const float *whole = wn_arena_copy(&arena, test->output, count * sizeof *whole);
            assert_int_equal(convert(test, 1), count);
            assert_memory_equal(test->output, whole, count * sizeof *whole);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_band_passes_in_step_and_nothing_aliases),
        cmocka_unit_test(the_output_has_its_length_and_ignores_the_chunking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
