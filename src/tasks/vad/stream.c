/* The public stream: to the model's rate, through a detector, and through the segmenter. */
#include "tasks/vad/stream.h"

#include <math.h>
#include <string.h>

#include "signal/resample.h"
#include "tasks/models.h"
#include "tasks/stream.h"
#include "tasks/vad/rules.h"

/* Results that may wait before a push stops taking samples: a minute or two of audio. */
enum { WAITING_RESULTS = 4096 };

/* Frames that the resampler and a detector's last run can add to its delay. */
enum { SPARE_FRAMES = 64 };

#define SILENCE 1e-10 /* a power under which nothing is quieter */

typedef struct {
    char *items;
    size_t size, capacity, first, count;
} queue;

static wn_status make_queue(wn_arena *arena, size_t size, size_t capacity, queue *out_queue) {
    *out_queue = (queue){wn_arena_alloc(arena, capacity, size), size, capacity};
    return out_queue->items ? WN_OK : wn_no_memory();
}

static wn_status put(queue *q, const void *item) {
    if (q->count == q->capacity)
        return wn_fail(WAVENN_INTERNAL, "the stream's queue of results overflowed");
    memcpy(q->items + (q->first + q->count++) % q->capacity * q->size, item, q->size);
    return WN_OK;
}

/* Leaves `out_item` alone if there is none. */
static bool take(queue *q, void *out_item) {
    if (!q->count)
        return false;
    memcpy(out_item, q->items + q->first * q->size, q->size);
    q->first = (q->first + 1) % q->capacity;
    q->count--;
    return true;
}

typedef struct {
    double sum, squares;
    size_t count;
} meter;

typedef struct {
    wn_detector *detector;
    bool owns_detector;
    wn_vad_listener watcher;
    wavenn_vad_results results;
    int rate;
    size_t hop; /* the nearest number of its own samples */

    wn_resampler *resampler;
    wn_segmenter *segmenter;
    int64_t pushed;
    meter frame;  /* that is being heard */
    queue levels; /* of the frames that the detector holds back */
    queue probabilities, events;
} vad_stream;

static double seconds_at(const vad_stream *self, int64_t model_sample) {
    return fmin((double)model_sample / self->detector->contract.rate,
                (double)self->pushed / self->rate);
}

/* In integers, so that spans of one length do not round apart. */
static int64_t sample_at(const vad_stream *self, int64_t model_sample) {
    int64_t inner = self->detector->contract.rate;
    return WN_MIN((model_sample * self->rate + inner / 2) / inner, self->pushed);
}

static wn_status tell(vad_stream *self, wavenn_vad_event_kind kind, wn_segment segment) {
    wavenn_vad_event event = {kind, seconds_at(self, segment.start), seconds_at(self, segment.end),
                              sample_at(self, segment.start), sample_at(self, segment.end)};
    return put(&self->events, &event);
}

static wn_status on_start(void *task, int64_t start) {
    return tell(task, WAVENN_SPEECH_START, (wn_segment){start, start});
}

static wn_status on_end(void *task, wn_segment segment) {
    return tell(task, WAVENN_SPEECH_END, segment);
}

static wn_status on_frame(void *task, const wn_vad_frame *frame) {
    vad_stream *self = task;
    float level = 0; /* where no cut can lie: with no limit, or in the incomplete last frames */
    take(&self->levels, &level);
    if (self->watcher.frame)
        WN_TRY(self->watcher.frame(self->watcher.context, frame));
    if (self->results != WAVENN_VAD_EVENTS)
        WN_TRY(put(&self->probabilities, &frame->probability));
    if (self->results != WAVENN_VAD_PROBABILITIES)
        WN_TRY(wn_segmenter_push(self->segmenter, frame->probability, level));
    return WN_OK;
}

static void on_features(void *task, const float *features, size_t count) {
    const wn_vad_listener *watcher = &((vad_stream *)task)->watcher;
    watcher->features(watcher->context, features, count);
}

/* An offset is no sound, so the mean is taken out. */
static wn_status measure(vad_stream *self, const float *samples, size_t count) {
    meter frame = self->frame;
    for (size_t i = 0; i < count; i++) {
        frame.sum += samples[i];
        frame.squares += (double)samples[i] * samples[i];
    }
    frame.count += count;
    self->frame = frame.count < self->detector->hop ? frame : (meter){0};
    if (self->frame.count)
        return WN_OK;
    double mean = frame.sum / (double)frame.count;
    double power = fmax(frame.squares / (double)frame.count - mean * mean, SILENCE);
    return put(&self->levels, &(float){(float)(10 * log10(power))});
}

static wn_status hear(void *task, const float *samples, size_t count) {
    vad_stream *self = task;
    return self->detector->push(self->detector, samples, count);
}

/* Only a cut asks for the frames' levels. */
static wn_status measure_and_hear(void *task, const float *samples, size_t count) {
    vad_stream *self = task;
    for (size_t done = 0, part; done < count; done += part) {
        part = WN_MIN(count - done, self->detector->hop - self->frame.count);
        WN_TRY(measure(self, samples + done, part));
        WN_TRY(hear(self, samples + done, part));
    }
    return WN_OK;
}

static wn_status push(void *task, const float *samples, size_t count, size_t *out_taken) {
    vad_stream *self = task;
    while (*out_taken < count &&
           WN_MAX(self->probabilities.count, self->events.count) < WAITING_RESULTS) {
        size_t part = WN_MIN(count - *out_taken, self->hop);
        self->pushed += (int64_t)part;
        WN_TRY(wn_resampler_push(self->resampler, samples + *out_taken, part));
        *out_taken += part;
    }
    return WN_OK;
}

static size_t pull(void *task, float *out_results, size_t capacity) {
    size_t count = 0;
    while (count < capacity && take(&((vad_stream *)task)->probabilities, out_results + count))
        count++;
    return count;
}

static wn_status flush(void *task) {
    vad_stream *self = task;
    int64_t length = (self->pushed * self->detector->contract.rate + self->rate - 1) / self->rate;
    wn_segmenter_limit(self->segmenter, length);
    WN_TRY(wn_resampler_flush(self->resampler));
    WN_TRY(self->detector->flush(self->detector));
    return wn_segmenter_flush(self->segmenter);
}

static void reset(void *task) {
    vad_stream *self = task;
    wn_resampler_reset(self->resampler);
    self->detector->reset(self->detector);
    wn_segmenter_reset(self->segmenter);
    self->pushed = 0;
    self->frame = (meter){0};
    self->levels.count = self->probabilities.count = self->events.count = 0;
}

static wn_status evidence(void *task, wn_arena *arena, json_t **out_evidence) {
    const wn_detector *detector = ((vad_stream *)task)->detector;
    WN_TRY(wn_session_evidence(detector->session, arena, out_evidence));
    if (!detector->other)
        return WN_OK;
    json_t *others = json_array();
    WN_TRY(wn_json_set(*out_evidence, "other_sessions", others));
    return wn_detector_other_evidence(detector, detector->session, others);
}

static wn_status finish(void *task) {
    vad_stream *self = task;
    return self->owns_detector ? wn_detector_finish(self->detector, WN_OK) : WN_OK;
}

static const wn_stream_methods methods = {push, pull, flush, reset, evidence, finish};

bool wavenn_vad_pull_event(wavenn_stream *stream, wavenn_vad_event *out_event) {
    vad_stream *self = wn_stream_task_of(stream, &methods);
    return self && take(&self->events, out_event);
}

int64_t wn_vad_stream_decided(const wavenn_stream *stream) {
    const vad_stream *self = wn_stream_task_of(stream, &methods);
    return sample_at(self, wn_segmenter_decided(self->segmenter));
}

/* Where the frames fall among the samples repeats within as many frames as the model's rate. */
static size_t delay_of(const vad_stream *self) {
    const wn_detector *detector = self->detector;
    int64_t inner = detector->contract.rate, most = 0;
    for (int64_t frame = 1; frame <= inner; frame++) {
        int64_t end = frame * (int64_t)detector->hop, own = (end * self->rate + inner - 1) / inner;
        int64_t needed = wn_resampler_need(self->resampler, end + (int64_t)detector->delay);
        most = WN_MAX(most, needed - own);
    }
    return (size_t)most;
}

static wn_status create(wn_arena *arena, vad_stream start, const wavenn_vad_options *options,
                        wavenn_stream **out_stream) {
    vad_stream *self;
    WN_NEED(self = wn_arena_copy(arena, &start, sizeof start));
    wn_detector *detector = self->detector;
    int inner = detector->contract.rate;
    double hop_seconds = (double)detector->hop / inner;
    self->results = options->results;
    self->rate = options->sample_rate ? options->sample_rate : inner;
    self->hop = (size_t)lround(hop_seconds * self->rate);
    wn_audio_sink ear = {options->max_speech ? measure_and_hear : hear, self};
    WN_TRY(wn_resampler_create(arena, self->rate, inner, ear, &self->resampler));
    WN_TRY(wn_segmenter_create(arena, wn_vad_rules(options, inner, detector->hop, self->rate),
                               (wn_segment_listener){on_start, on_end, self}, &self->segmenter));
    size_t held = 2 * detector->delay / detector->hop + SPARE_FRAMES;
    size_t events = WAITING_RESULTS + 2 * wn_segmenter_most_ends(self->segmenter, held);
    WN_TRY(make_queue(arena, sizeof(float), held, &self->levels));
    WN_TRY(make_queue(arena, sizeof(float), WAITING_RESULTS + held, &self->probabilities));
    WN_TRY(make_queue(arena, sizeof(wavenn_vad_event), events, &self->events));
    detector->listener =
        (wn_vad_listener){on_frame, self->watcher.features ? on_features : NULL, NULL, self};
    reset(self);
    wn_stream_task task = {&methods, self, self->rate, hop_seconds, delay_of(self)};
    return wn_stream_adopt(arena, task, out_stream);
}

wn_status wn_vad_stream_create(wn_arena *owner, wn_detector *detector,
                               const wavenn_vad_options *options, wn_vad_listener watcher,
                               wavenn_stream **out_stream) {
    WN_SCRATCH(arena);
    WN_TRY(create(&arena, (vad_stream){detector, .watcher = watcher}, options, out_stream));
    return wn_stream_close_with(owner, *out_stream);
}

wavenn_error *wavenn_vad_open(const char *path, const wavenn_vad_options *options,
                              wavenn_stream **out_stream) {
    *out_stream = NULL;
    WN_SCRATCH(arena);
    wavenn_vad_options chosen;
    WN_TRY(wn_options_adopt(options, &chosen, sizeof chosen));
    WN_TRY(wn_vad_rules_check(&chosen));
    if (chosen.sample_rate)
        WN_TRY(wn_audio_check_rate(chosen.sample_rate));
    if (!path)
        WN_TRY(wn_model_locate(&arena, "silero", &path));
    wavenn_session *session;
    wn_detector *detector;
    wn_detector_options wanted = {path, .rate = chosen.model_rate,
                                  .likely_rate = chosen.sample_rate, .live = true,
                                  .session = chosen.session};
    WN_TRY(wn_detector_open(&arena, &wanted, &session, &detector));
    return create(&arena, (vad_stream){detector, true}, &chosen, out_stream);
}
