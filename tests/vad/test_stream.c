/* Detectors through the public stream. tests/vad/test_models.py compares them with ONNX Runtime. */
#include <stdlib.h>
#include <string.h>

#include <wavenn/denoise.h>

#include "base/file.h"
#include "compiler/import.h"
#include "media/audio.h"
#include "support/testing.h"
#include "tasks/vad/detector.h"

enum { LENGTH = 2 * 16000 + 777, MOST_RESULTS = 256, RANDOM_SIZES = 0 };

static const char marblenet[] = "models/marblenet_v2_core.onnx",
                  silero[] = "models/silero_vad.onnx";

typedef struct {
    float items[MOST_RESULTS];
    wavenn_vad_event events[MOST_RESULTS];
    size_t count, event_count;
    size_t latest; /* the most samples that followed a result before it came */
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

/* At a `rate` other than 0 it gives events too, and the speech is merely faster or slower. */
static wavenn_stream *open_stream(const char *model, int rate, float *out_speech) {
    WN_SCRATCH(arena);
    wn_audio_reader *reader;
    wavenn_stream *stream;
    size_t count;
    assert_ok(wn_audio_open(&arena, data_path(&arena, "audio/vad/testset-audio-01.flac"),
                            (wn_pcm){0}, NULL, &reader));
    assert_ok(wn_audio_read(reader, out_speech, LENGTH, &count));
    assert_int_equal(count, LENGTH);
    wavenn_vad_options options = {sizeof options, rate, .results = WAVENN_VAD_BOTH, .onset = 0.1,
                                  .max_speech = 0.3};
    assert_ok(wavenn_vad_open(data_path(&arena, model), rate ? &options : NULL, &stream));
    return stream;
}

static void pull(wavenn_stream *stream, results *into) {
    into->count +=
        wavenn_stream_pull(stream, into->items + into->count, MOST_RESULTS - into->count);
    while (wavenn_vad_pull_event(stream, &into->events[into->event_count]))
        assert_in_range(++into->event_count, 1, MOST_RESULTS - 1);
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
        double own = (double)(found.count + 1) * wavenn_stream_hop_seconds(stream) *
                     wavenn_stream_sample_rate(stream);
        found.latest = (size_t)fmax((double)found.latest, (double)done + 1 - ceil(own - 1e-6));
    }
    assert_in_range(found.latest, 0, wavenn_stream_delay(stream));
    assert_ok(wavenn_stream_flush(stream));
    pull(stream, &found);
    return found;
}

static void check_chunkings(const char *model, size_t hop, size_t delay) {
    static const size_t chunks[] = {1, 160, 512, 4000, RANDOM_SIZES};
    float speech[LENGTH];
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(model, 0, speech);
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

static void any_rate_has_the_delay_that_it_reports_and_the_same_events(void **state) {
    (void)state;
    static const int rates[] = {8000, 11025, 16000, 44100, 48000};
    for (size_t i = 0; i < WN_COUNT(rates); i++) {
        float speech[LENGTH];
        WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(silero, rates[i], speech);
        results whole = play(stream, speech, LENGTH), found = play(stream, speech, 1);
        assert_int_equal(found.latest, wavenn_stream_delay(stream));
        assert_memory_equal(found.items, whole.items, sizeof whole.items);
        assert_true(whole.event_count >= 2 && found.event_count == whole.event_count);
        for (size_t j = 0; j < whole.event_count; j++) {
            const wavenn_vad_event *a = &whole.events[j], *b = &found.events[j];
            assert_int_equal(a->kind, j % 2 ? WAVENN_SPEECH_END : WAVENN_SPEECH_START);
            assert_true(a->start == b->start && a->end == b->end);
            assert_in_range(a->end_sample, a->start_sample + j % 2, LENGTH);
        }
    }
}

static void events_alone_never_wait_for_probabilities(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    WN_SCOPED(close_stream) wavenn_stream *stream = NULL;
    wavenn_vad_options options = {sizeof options, 8000, .results = WAVENN_VAD_EVENTS};
    assert_ok(wavenn_vad_open(data_path(&arena, silero), &options, &stream));
    float silence[LENGTH] = {0};
    for (size_t taken, done = 0; done < 4500 * 256; done += taken) {
        assert_ok(wavenn_stream_push(stream, silence, LENGTH, &taken));
        assert_int_equal(taken, LENGTH);
    }
    assert_int_equal(wavenn_stream_pull(stream, silence, 1), 0);
}

static void a_denoiser_allocates_nothing_either_and_has_no_events(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    WN_SCOPED(close_stream) wavenn_stream *stream = NULL;
    wavenn_denoise_options options = {sizeof options, .sample_rate = 44100};
    float samples[4410] = {0.5f};
    assert_ok(wavenn_denoise_open(data_path(&arena, "models/DeepFilterNet3_onnx.tar.gz"), &options,
                                  &stream));
    size_t before = allocations, taken;
    assert_ok(wavenn_stream_push(stream, samples, WN_COUNT(samples), &taken));
    assert_ok(wavenn_stream_flush(stream));
    assert_int_equal(wavenn_stream_pull(stream, samples, taken), WN_COUNT(samples));
    assert_false(wavenn_vad_pull_event(stream, &(wavenn_vad_event){0}));
    wavenn_stream_reset(stream);
    assert_int_equal(allocations, before);
}

static void nothing_is_allocated_after_opening(void **state) {
    (void)state;
    const char *const models[] = {silero, marblenet};
    for (size_t i = 0; i < WN_COUNT(models); i++) {
        float speech[LENGTH];
        size_t before = allocations;
        WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(models[i], 11025, speech);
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
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(silero, 0, speech);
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
    WN_SCOPED(close_stream) wavenn_stream *stream = open_stream(silero, 0, speech);
    size_t pushed = 0, pulled = 0;
    for (size_t taken = LENGTH; taken == LENGTH; pushed += taken)
        assert_ok(wavenn_stream_push(stream, speech, LENGTH, &taken));
    assert_ok(wavenn_stream_flush(stream));
    while (wavenn_stream_pull(stream, &result, 1))
        pulled++;
    assert_int_equal(pulled, (pushed + 511) / 512);
}

static void the_model_has_the_samples_rate_where_it_can(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *wideband_only = data_path(&arena, "models/silero_vad_16k_op15.onnx");
    wavenn_vad_options narrowband = {sizeof narrowband, 8000};
    WN_SCOPED(close_stream) wavenn_stream *own = NULL, *resampled = NULL;
    assert_ok(wavenn_vad_open(data_path(&arena, silero), &narrowband, &own));
    assert_ok(wavenn_vad_open(wideband_only, &narrowband, &resampled));
    assert_true(wavenn_stream_hop(own) == 256 && wavenn_stream_hop(resampled) == 256);
    assert_true(wavenn_stream_delay(own) == 0 && wavenn_stream_delay(resampled) == 64);
    narrowband.model_rate = 8000;
    assert_fails(wavenn_vad_open(wideband_only, &narrowband, &(wavenn_stream *){0}), WAVENN_INVALID,
                 "works at 16000 Hz, not at 8000");
}

static void bad_options_are_refused(void **state) {
    (void)state;
    const size_t size = sizeof(wavenn_vad_options);
    const struct {
        wavenn_vad_options options;
        const char *words;
    } cases[] = {{{size, .onset = 0.3}, "WAVENN_VAD_EVENTS"},
                 {{size, .results = (wavenn_vad_results)3}, "kind of results"},
                 {{size, .results = WAVENN_VAD_EVENTS, .onset = NAN}, "probabilities"},
                 {{size, .results = WAVENN_VAD_EVENTS, .offset = 0.6}, "the higher"},
                 {{size, .results = WAVENN_VAD_EVENTS, .pad_after = -1}, "pads"},
                 {{size, .results = WAVENN_VAD_EVENTS, .max_speech = 0.2}, "maximum"}};
    wavenn_stream *stream;
    for (size_t i = 0; i < WN_COUNT(cases); i++)
        assert_fails(wavenn_vad_open(NULL, &cases[i].options, &stream), WAVENN_USAGE,
                     cases[i].words);
    assert_fails(wavenn_vad_open(NULL, &(wavenn_vad_options){size, 16}, &stream), WAVENN_INVALID,
                 "16 Hz");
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
        cmocka_unit_test(any_rate_has_the_delay_that_it_reports_and_the_same_events),
        cmocka_unit_test(events_alone_never_wait_for_probabilities),
        cmocka_unit_test(a_denoiser_allocates_nothing_either_and_has_no_events),
        cmocka_unit_test(nothing_is_allocated_after_opening),
        cmocka_unit_test(a_refused_push_changes_nothing),
        cmocka_unit_test(a_push_stops_while_results_wait_and_loses_none),
        cmocka_unit_test(the_model_has_the_samples_rate_where_it_can),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(a_twin_with_other_frames_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
