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

static bench *open_bench(wavenn_denoise_engine engine, double limit_db) {
    WN_SCRATCH(scratch);
    const char *path = engine == WAVENN_DENOISE_MASK
                           ? NULL
                           : data_path(&scratch, "models/DeepFilterNet3_onnx.tar.gz");
    wn_arena arena = {0};
    bench *test = wn_arena_alloc(&arena, 1, sizeof *test);
    require(test);
    test->arena = arena;
    wavenn_denoise_options options = {sizeof options, engine, limit_db};
    assert_ok(wavenn_denoise_open(path, &options, &test->stream));
    wn_random random = {1};
    wn_synthesise_speech(&random, test->input, LENGTH);
    for (size_t i = 0; i < LENGTH; i++)
        test->input[i] = 0.05f * test->input[i] + (float)wn_random_uniform(&random, -0.01, 0.01);
    return test;
}

/* Pushes pieces of 1 to `most` samples; 0 offers all at once. */
static void run(bench *test, size_t length, int most, float *output) {
    wn_random random = {2};
    size_t pushed = 0, pulled = 0, taken = 0;
    wavenn_stream_reset(test->stream);
    while (pushed < length) {
        size_t piece = most ? (size_t)wn_random_int(&random, 1, most) : length;
        assert_ok(wavenn_stream_push(test->stream, test->input + pushed,
                                     WN_MIN(piece, length - pushed), &taken));
        pushed += taken;
        pulled += wavenn_stream_pull(test->stream, output + pulled, LENGTH - pulled);
        assert_in_range(pushed - pulled, 0, wavenn_stream_delay(test->stream));
    }
    assert_ok(wavenn_stream_flush(test->stream));
    pulled += wavenn_stream_pull(test->stream, output + pulled, LENGTH - pulled);
    assert_int_equal(pulled, length);
    assert_int_equal(wavenn_stream_pull(test->stream, &(float){0}, 1), 0);
}

static void any_chunking_gives_the_whole_output(void **state) {
    (void)state;
    for (int engine = WAVENN_DENOISE_DFN; engine <= WAVENN_DENOISE_SELECTOR; engine++) {
        WN_SCOPED(close_bench) bench *test = open_bench((wavenn_denoise_engine)engine, 0);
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

static void a_tiny_attenuation_limit_gives_the_input_back_in_step(void **state) {
    (void)state;
    WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 1e-4);
    run(test, LENGTH, 0, test->whole);
    for (size_t i = 0; i < LENGTH; i++)
        assert_float_equal(test->whole[i], test->input[i], 1e-5);
}

static void the_evidence_counts_the_frames(void **state) {
    (void)state;
    WN_SCOPED(close_bench) bench *test = open_bench(WAVENN_DENOISE_MASK, 0);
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
    assert_null(stream);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunking_gives_the_whole_output),
        cmocka_unit_test(a_tiny_attenuation_limit_gives_the_input_back_in_step),
        cmocka_unit_test(the_evidence_counts_the_frames),
        cmocka_unit_test(bad_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
