/* The denoiser through the public stream. */
#include <string.h>

#include <wavenn/denoise.h>

#include "signal/quality.h"
#include "support/testing.h"
#include "tasks/denoise/frame.h"
#include "tools/mask/synthesis.h"

enum { LENGTH = WN_DENOISE_RATE + 4321 };

typedef struct {
    wn_arena arena;
    wavenn_stream *stream;
    float input[LENGTH], whole[LENGTH], pieces[LENGTH];
} bench;

static void close_bench(bench **test) {
    assert_ok(wavenn_stream_close((*test)->stream));
    wn_arena_release(&(*test)->arena);
}

static bench *open_bench(wavenn_denoise_engine engine, double limit_db, int rate) {
    WN_SCRATCH(scratch);
    const char *path = engine == WAVENN_DENOISE_MASK
                           ? NULL
                           : data_path(&scratch, "models/DeepFilterNet3_onnx.tar.gz");
    wn_arena arena = {0};
    bench *test = wn_arena_alloc(&arena, 1, sizeof *test);
    require(test);
    test->arena = arena;
    wavenn_denoise_options options = {sizeof options, engine, limit_db, .sample_rate = rate};
    assert_ok(wavenn_denoise_open(path, &options, &test->stream));
    wn_random random = {1};
    wn_synthesise_speech(&random, test->input, LENGTH);
    for (size_t i = 0; i < LENGTH; i++)
        test->input[i] = 0.05f * test->input[i] + (float)wn_random_uniform(&random, -0.01, 0.01);
    return test;
}

/* Pushes pieces of 0 to `most` samples; 0 offers all at once. Gives the most that was held back. */
static size_t run(bench *test, size_t length, int most, float *output) {
    wn_random random = {2};
    size_t pushed = 0, pulled = 0, taken = 0, held = 0;
    wavenn_stream_reset(test->stream);
    while (pushed < length) {
        size_t piece = most ? (size_t)wn_random_int(&random, 0, most) : length;
        assert_ok(wavenn_stream_push(test->stream, test->input + pushed,
                                     WN_MIN(piece, length - pushed), &taken));
        pushed += taken;
        pulled += wavenn_stream_pull(test->stream, output + pulled, LENGTH - pulled);
        held = WN_MAX(held, pushed - pulled);
    }
    assert_in_range(held, 0, wavenn_stream_delay(test->stream));
    assert_ok(wavenn_stream_flush(test->stream));
    pulled += wavenn_stream_pull(test->stream, output + pulled, LENGTH - pulled);
    assert_int_equal(pulled, length);
    assert_int_equal(wavenn_stream_pull(test->stream, &(float){0}, 1), 0);
    return held;
}

static void any_chunking_gives_the_whole_output(void **state) {
    (void)state;
    for (int engine = WAVENN_DENOISE_DFN; engine <= WAVENN_DENOISE_SELECTOR; engine++) {
        WN_SCOPED(close_bench) bench *test = open_bench((wavenn_denoise_engine)engine, 0, 0);
        run(test, LENGTH, 0, test->whole);
        assert_true(wn_si_sdr(test->input, test->whole, LENGTH) > 0);
        for (int most = 1; most <= 2000; most *= 2000) {
            run(test, LENGTH, most, test->pieces);
            assert_memory_equal(test->whole, test->pieces, sizeof test->whole);
        }
        static const size_t short_lengths[] = {0, 1, WN_HOP - 1, WN_HOP, WN_HOP + 1, 3 * WN_HOP};
        for (size_t i = 0; i < WN_COUNT(short_lengths); i++)
            run(test, short_lengths[i], 0, test->pieces);
    }
}

static void any_rate_has_the_delay_that_it_reports_and_ignores_the_chunking(void **state) {
    (void)state;
    static const int rates[] = {8000, 11025, 12345, 16000, 22050, 44100, 48000, 96000};
    for (size_t i = 0; i < WN_COUNT(rates); i++) {
        WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 0, rates[i]);
        size_t delay = wavenn_stream_delay(test->stream), length = (size_t)rates[i] / 2;
        assert_int_equal(wavenn_stream_sample_rate(test->stream), rates[i]);
        assert_true((double)delay / rates[i] < 0.020 + 128.0 / WN_MIN(rates[i], 48000));
        run(test, length, 0, test->whole);
        assert_int_equal(run(test, length, 1, test->pieces), delay);
        assert_memory_equal(test->whole, test->pieces, sizeof test->whole);
        for (length = 0; length < 4; length++)
            run(test, length, 0, test->pieces);
    }
}

static void a_step_of_input_gives_a_step_of_output(void **state) {
    (void)state;
    static const int rates[] = {8000, 16000, 44100, 96000};
    for (size_t i = 0; i < WN_COUNT(rates); i++) {
        WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 0, rates[i]);
        for (size_t step = 0, hop = (size_t)rates[i] / 100, taken; step < 30; step++) {
            assert_ok(wavenn_stream_push(test->stream, test->input, hop, &taken));
            size_t ready = wavenn_stream_pull(test->stream, test->whole, LENGTH);
            if (step * hop > wavenn_stream_delay(test->stream))
                assert_int_equal(ready, hop);
        }
    }
}

static void a_tiny_attenuation_limit_gives_the_input_back_in_step(void **state) {
    (void)state;
    WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 1e-4, 44100);
    run(test, LENGTH, 0, test->whole);
    for (size_t i = 0; i < LENGTH; i++)
        assert_float_equal(test->whole[i], test->input[i], 1e-5);
}

static void the_evidence_counts_the_frames(void **state) {
    (void)state;
    WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 0, 0);
    run(test, 10 * WN_HOP, 0, test->whole);
    const char *evidence = "";
    assert_ok(wavenn_stream_evidence(test->stream, &evidence));
    assert_non_null(strstr(evidence, "\"mask\": 10"));
    assert_non_null(strstr(evidence, "missed_deadlines"));
}

static void bad_options_are_refused(void **state) {
    (void)state;
    wavenn_stream *stream;
    wavenn_denoise_options options = {sizeof options, (wavenn_denoise_engine)3};
    assert_fails(wavenn_denoise_open(NULL, &options, &stream), WAVENN_USAGE, "engine");
    options = (wavenn_denoise_options){sizeof options, WAVENN_DENOISE_MASK, NAN};
    assert_fails(wavenn_denoise_open(NULL, &options, &stream), WAVENN_USAGE, "attenuation");
    static const int64_t rates[] = {-48000, 999, 768001, 48000 + ((int64_t)1 << 32)};
    for (size_t i = 0; i < WN_COUNT(rates); i++) {
        options = (wavenn_denoise_options){sizeof options, .sample_rate = rates[i]};
        assert_fails(wavenn_denoise_open(NULL, &options, &stream), WAVENN_INVALID, "sample rate");
    }
    assert_null(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunking_gives_the_whole_output),
        cmocka_unit_test(any_rate_has_the_delay_that_it_reports_and_ignores_the_chunking),
        cmocka_unit_test(a_step_of_input_gives_a_step_of_output),
        cmocka_unit_test(a_tiny_attenuation_limit_gives_the_input_back_in_step),
        cmocka_unit_test(the_evidence_counts_the_frames),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
