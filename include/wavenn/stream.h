/* Audio as a stream: push samples, pull results.
 *
 *     while (count > 0) {
 *         size_t taken, ready;
 *         if ((error = wavenn_stream_push(stream, samples, count, &taken)))
 *             break;
 *         samples += taken, count -= taken;
 *         while ((ready = wavenn_stream_pull(stream, results, 256)))
 *             use(results, ready);
 *     }
 *
 * The results do not depend on how the samples are divided among the pushes. While all goes well,
 * pushing, pulling, flushing and resetting allocate nothing. The exception is strict mode on a
 * package whose window is longer than the recording: the first such flush compiles the model again.
 * A stream serves one thread at a time. */
#ifndef WAVENN_STREAM_H
#define WAVENN_STREAM_H

#include <wavenn/session.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wavenn_stream wavenn_stream;

typedef struct wavenn_vad_options {
    size_t size;
    int sample_rate; /* 16000, or 8000 where the model has that; 0 is the model's own */
    const wavenn_session_options *session; /* may be NULL */
} wavenn_vad_options;

/* Opens a stream whose results are speech probabilities, one for each hop of samples. `path` is a
 * package or a model file, and NULL is Silero as `wavenn fetch` left it. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_vad_open(const char *path, const wavenn_vad_options *options,
                                         wavenn_stream **out_stream);

/* The samples that it takes in a second. */
WAVENN_API int wavenn_stream_sample_rate(const wavenn_stream *stream);

/* Result i is about samples i * hop up to (i + 1) * hop. */
WAVENN_API size_t wavenn_stream_hop(const wavenn_stream *stream);

/* The most samples that must follow a result's own before it can be pulled. */
WAVENN_API size_t wavenn_stream_delay(const wavenn_stream *stream);

/* Takes mono samples with full scale at 1, and computes what they allow. It takes fewer than
 * `count` when many results wait to be pulled, or `count` is over a million. If a sample is not
 * finite the call fails and changes nothing; after any other failure the stream must be reset. */
WAVENN_API wavenn_error *wavenn_stream_push(wavenn_stream *stream, const float *samples,
                                            size_t count, size_t *out_taken);

/* Moves up to `capacity` results out, oldest first, and returns how many. */
WAVENN_API size_t wavenn_stream_pull(wavenn_stream *stream, float *out_results, size_t capacity);

/* Ends the audio, so that the last results can be pulled. Reset before pushing again. */
WAVENN_API wavenn_error *wavenn_stream_flush(wavenn_stream *stream);

/* Forgets all audio and results. A stream that fell back to the CPU stays there. */
WAVENN_API void wavenn_stream_reset(wavenn_stream *stream);

/* What has run where, as one JSON object. Valid until the next call on the stream. */
WAVENN_API wavenn_error *wavenn_stream_evidence(wavenn_stream *stream, const char **out_json);

/* Always frees the stream, which may be NULL. An error means that the device's cleanup failed. */
WAVENN_API wavenn_error *wavenn_stream_close(wavenn_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
