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
 * package whose plain window does not fit the recording: the model is then compiled again, once.
 * A stream serves one thread at a time. */
#ifndef WAVENN_STREAM_H
#define WAVENN_STREAM_H

#include <wavenn/session.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wavenn_stream wavenn_stream;

/* What a detector's stream gives. Each must be pulled, or pushes will stop taking samples. */
typedef enum wavenn_vad_results {
    WAVENN_VAD_PROBABILITIES = 0, /* of speech, one for each hop, from wavenn_stream_pull */
    WAVENN_VAD_EVENTS = 1,        /* the starts and ends of speech, from wavenn_vad_pull_event */
    WAVENN_VAD_BOTH = 2
} wavenn_vad_results;

/* Sets a rule to 0, as 0 itself is the rule's default. */
#define WAVENN_VAD_ZERO 1e-300

typedef struct wavenn_vad_options {
    size_t size;
    int sample_rate;                       /* of the samples: 1000 to 768000; 0 is the model's */
    const wavenn_session_options *session; /* may be NULL */
    wavenn_vad_results results;
    int model_rate; /* 8000 or 16000, where the model has both; 0 chooses by the samples' rate */

    /* The rules for events, which are those of `wavenn vad`. Times are in seconds. */
    double onset;                 /* speech starts above this probability: 0.5 */
    double offset;                /* and ends below this one: 0.15 under the onset */
    double pad_before, pad_after; /* segments are widened, and merged if they touch: 0.03 */
    double min_speech;            /* shorter ones are dropped: 0.25 */
    double min_silence;           /* shorter gaps are filled: 0.1 */
    double max_speech;            /* longer ones are cut at their quietest place: no limit */
} wavenn_vad_options;

/* Opens a stream that finds speech. `path` is a package or a model file, and NULL is Silero as
 * `wavenn fetch` left it. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_vad_open(const char *path, const wavenn_vad_options *options,
                                         wavenn_stream **out_stream);

typedef enum wavenn_vad_event_kind {
    WAVENN_SPEECH_START = 0,
    WAVENN_SPEECH_END = 1
} wavenn_vad_event_kind;

/* Starts and ends take turns, and each comes as soon as it is certain. Times count from the first
 * sample since the last reset. In a start, the end equals the start. */
typedef struct wavenn_vad_event {
    wavenn_vad_event_kind kind;
    double start, end;                /* in seconds */
    int64_t start_sample, end_sample; /* the same at the stream's rate, the second not included */
} wavenn_vad_event;

/* Moves the oldest event out, if there is one. A flush ends the speech that is open. */
WAVENN_API bool wavenn_vad_pull_event(wavenn_stream *stream, wavenn_vad_event *out_event);

/* The samples that it takes in a second. */
WAVENN_API int wavenn_stream_sample_rate(const wavenn_stream *stream);

/* Result i is about samples i * hop up to (i + 1) * hop. The first is rounded where a hop is no
 * whole number of samples, as 32 ms is not at 44.1 kHz, so keep time with the second. */
WAVENN_API size_t wavenn_stream_hop(const wavenn_stream *stream);
WAVENN_API double wavenn_stream_hop_seconds(const wavenn_stream *stream);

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
