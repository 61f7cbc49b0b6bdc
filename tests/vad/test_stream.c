/* Detectors through the public stream. tests/vad/test_models.py compares them with ONNX Runtime. */
#include <stdlib.h>
#include <string.h>

#include <wavenn/stream.h>

#include "base/file.h"
#include "compiler/import.h"
#include "media/audio.h"
#include "support/testing.h"
#include "tasks/vad/detector.h"

enum { LENGTH = 2 * 16000 + 777, MOST_RESULTS = 128, RANDOM_SIZES = 0 };

static const char marblenet[] = "models/marblenet_v2_core.onnx",
                  silero[] = "models/silero_vad.onnx";

typedef struct {
    float items[MOST_RESULTS];
    size_t count;
} results;

/* build.cmake has the linker send the library's allocations through these. */
static volatile size_t allocations;
#define COUNT_CALLS(name, parameters, arguments)                                                   \
    void *real_##name parameters __asm__("__real_" #name);                                         \
    void *counted_##name parameters __asm__("__wrap_" #name);                                      \
    void *counted_##name parameters {                                                              \
        allocations++;                                                                             \
        return real_##name arguments; /* NOLINT(bugprone-macro-parentheses) */                     \
    }
COUNT_CALLS(malloc, (size_t size), (size))
COUNT_CALLS(calloc, (size_t count, size_t size), (count, size))
COUNT_CALLS(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
COUNT_CALLS(wn_arena_alloc, (wn_arena * arena, size_t count, size_t size), (arena, count, size))

static void close_stream(wavenn_stream **stream) {
    assert_ok(wavenn_stream_close(*stream));
}

static wavenn_stream *open_stream(const char *model, float *out_speech) {
    WN_SCRATCH(arena);
    wn_audio_reader *reader;
    wavenn_stream *stream;
    size_t count;
    assert_ok(wn_audio_open(&arena, data_path(&arena, "audio/vad/testset-audio-01.flac"),
                            (wn_pcm){0}, NULL, &reader));
    assert_ok(wn_audio_read(reader, out_speech, LENGTH, &count));
    assert_int_equal(count, LENGTH);
    assert_ok(wavenn_vad_open(data_path(&arena, model), NULL, &stream));
    return stream;
}

static void pull(wavenn_stream *stream, results *into) {
    into->count +=
        wavenn_stream_pull(stream, into->items + into->count, MOST_RESULTS - into->count);
}

/* No result may come later than the stream's delay promises. */
static results play(wavenn_stream *stream, const float *speech, size_t chunk) {
    wn_random random = {1};
    results found = {0};
    wavenn_stream_reset(stream);
    for (size_t done = 0, taken; done < LENGTH;) {
        size_t size = chunk == RANDOM_SIZES ? (size_t)wn_random_int(&random, 0, 2000) : chunk;
        assert_ok(wavenn_stream_push(stream, speech + done, WN_MIN(size, LENGTH - done), &taken));
        done += taken;
        pull(stream, &found);
        assert_true((found.count + 1) * wavenn_stream_hop(stream) + wavenn_stream_delay(stream) >
                    done);
    }
    assert_ok(wavenn_stream_flush(stream));
    pull(stream, &found);
    return found;
}

static void check_chunkings(const char *model, size_t hop, size_t delay) {
    static const size_t chunks[] = {1, 160, 512, 4000, RANDOM_SIZES};
    float speech[LENGTH];
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(model, speech);
    assert_int_equal(wavenn_stream_sample_rate(stream), 16000);
    assert_int_equal(wavenn_stream_hop(stream), hop);
    assert_int_equal(wavenn_stream_delay(stream), delay);
    results whole = play(stream, speech, LENGTH);
    assert_int_equal(whole.count, LENGTH / hop + 1);
    assert_true(whole.items[16000 / hop] > 0.5);
    for (size_t i = 0; i < WN_COUNT(chunks); i++) {
        results found = play(stream, speech, chunks[i]);
        assert_int_equal(found.count, whole.count);
        assert_memory_equal(found.items, whole.items, sizeof whole.items);
    }
}

static void any_chunking_gives_the_same_probabilities(void **state) {
    (void)state;
    check_chunkings(silero, 512, 0);
    /* 145 frames past the result's first, and half an FFT with its centre, less the result's own
     * samples. */
    check_chunkings(marblenet, 320, 145 * 160 + 257 - 320);
}

static void nothing_is_allocated_after_opening(void **state) {
    (void)state;
    const char *const models[] = {silero, marblenet};
    for (size_t i = 0; i < WN_COUNT(models); i++) {
        float speech[LENGTH];
        size_t before = allocations;
        WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(models[i], speech);
        assert_true(allocations > before);
        before = allocations;
        play(stream, speech, RANDOM_SIZES);
        assert_int_equal(allocations, before);
    }
}

static void a_refused_push_changes_nothing(void **state) {
    (void)state;
    float speech[LENGTH];
    size_t taken;
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(silero, speech);
    results whole = play(stream, speech, LENGTH), found = {0};
    assert_fails(wavenn_stream_push(stream, speech, 1, &taken), WAVENN_USAGE, "reset it first");
    wavenn_stream_reset(stream);
    assert_ok(wavenn_stream_push(stream, speech, 1000, &taken));
    assert_fails(wavenn_stream_push(stream, (float[]){1, NAN}, 2, &taken), WAVENN_INVALID,
                 "sample 1001 (at 0.063 s) is NaN");
    assert_int_equal(taken, 0);
    assert_ok(wavenn_stream_push(stream, speech + 1000, LENGTH - 1000, &taken));
    assert_ok(wavenn_stream_flush(stream));
    pull(stream, &found);
    assert_memory_equal(found.items, whole.items, sizeof whole.items);
}

static void a_push_stops_while_results_wait_and_loses_none(void **state) {
    (void)state;
    float speech[LENGTH], result;
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(silero, speech);
    size_t pushed = 0, pulled = 0;
    for (size_t taken = LENGTH; taken == LENGTH; pushed += taken)
        assert_ok(wavenn_stream_push(stream, speech, LENGTH, &taken));
    assert_ok(wavenn_stream_flush(stream));
    while (wavenn_stream_pull(stream, &result, 1))
        pulled++;
    assert_int_equal(pulled, (pushed + 511) / 512);
}

static void a_rate_that_the_model_lacks_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    WN_SCOPED(close_stream) wavenn_stream *stream = NULL;
    wavenn_vad_options narrowband = {sizeof narrowband, 8000};
    const char *wideband_only = data_path(&arena, "models/silero_vad_16k_op15.onnx");
    assert_fails(wavenn_vad_open(wideband_only, &narrowband, &stream), WAVENN_INVALID,
                 "works at 16000 Hz, not at 8000");
    assert_ok(wavenn_vad_open(data_path(&arena, silero), &narrowband, &stream));
    assert_int_equal(wavenn_stream_hop(stream), 256);
}

static void a_twin_with_other_frames_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *folder, *model = data_path(&arena, marblenet);
    wn_tensor shape = {"features", WAVENN_F32, WN_SHAPE(1, 80, 400)};
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wavenn_session *session;
    wn_detector *detector;
    assert_ok(wn_folder_scratch(&arena, &folder));
    wn_detector_options options = {wn_arena_printf(&arena, "%s/package", folder),
                                   .session = &on_cpu};
    assert_ok(wn_import(model, options.path, &(wn_import_options){.shapes = {&shape, 1}}, false));
    assert_ok(wn_detector_open(&arena, &options, &session, &detector));

    wn_graph *twin;
    assert_ok(wn_model_load_twin(&arena, &wn_session_package(session)->model, &twin));
    int64_t *sizes[] = {&twin->inputs[0]->shape.dims[1], &twin->outputs[0]->shape.dims[2]};
    for (size_t i = 0; i < WN_COUNT(sizes); i++) {
        ++*sizes[i];
        assert_fails(wn_mel_detector_add_twin(&arena, detector, twin, &on_cpu), WAVENN_INVALID,
                     "twin");
        --*sizes[i];
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_chunking_gives_the_same_probabilities),
        cmocka_unit_test(nothing_is_allocated_after_opening),
        cmocka_unit_test(a_refused_push_changes_nothing),
        cmocka_unit_test(a_push_stops_while_results_wait_and_loses_none),
        cmocka_unit_test(a_rate_that_the_model_lacks_is_refused),
        cmocka_unit_test(a_twin_with_other_frames_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
