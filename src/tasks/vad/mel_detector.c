/* Detectors whose model takes log-mel features, as MarbleNet does. */
#include <math.h>
#include <string.h>

#include "graph/traits.h"
#include "session/model.h"
#include "session/slab.h"
#include "signal/audio_class.h"
#include "signal/mel.h"
#include "tasks/vad/detector.h"

typedef struct {
    wn_detector detector;
    wavenn_session *session; /* that `main` runs on */
    wn_mel *mel;
    float *bands; /* one frame */
    wn_stream_layout layout;
    size_t scores; /* in an output frame: one, or silence and speech */

    wn_sequence *main, *active;
    size_t samples, added; /* of this recording, and of silence after any */
    int64_t due;           /* the results of a recording that silence has lengthened; else 0 */
    int64_t pushed, pulled, emitted; /* frames of this recording; a twin starts pulling again */

    /* A plain window's twin runs on the CPU, or in strict mode is compiled when first needed. */
    wn_sequence *twin;
    wn_stream_layout twin_layout;
    bool compiles_twin;
    wn_arena compiled;                /* holds what comes of that, */
    wavenn_session *compiled_session; /* and this among it */

    const wavenn_reporter *reporter;
    bool announces, fell_back, used_npu;
} mel_detector;

static wn_status emit_ready(mel_detector *self) {
    const wn_vad_listener *listener = &self->detector.listener;
    wn_vad_frame frame = {0};
    while (wn_sequence_pull(self->active, 0, frame.logits)) {
        if (self->pulled++ < self->emitted || (self->due && self->emitted == self->due))
            continue;
        float speech = frame.logits[self->scores - 1];
        float other = self->scores > 1 ? frame.logits[0] : 0;
        if (!isfinite(speech) || !isfinite(other))
            return WN_AUDIO_FAIL(WN_AUDIO_NUMERIC,
                                 "the model gave NaN or infinity for finite features");
        frame.probability = self->detector.logit_count ? 1 / (1 + expf(other - speech)) : speech;
        self->emitted++;
        self->used_npu |= self->active == self->main && wn_session_on_npu(self->session);
        WN_TRY(listener->frame(listener->context, &frame));
    }
    return WN_OK;
}

static wn_status announce(mel_detector *self, const char *problem) {
    WN_SCRATCH(scratch);
    const char *reason;
    WN_NEED(reason = wn_arena_printf(&scratch,
                                     "the package's window of %lld frames %s; a package compiled "
                                     "with --task vad and no --shape takes any length",
                                     (long long)self->layout.frames, problem));
    wn_notice(self->reporter, "falling back to the CPU: %s", reason);
    self->fell_back = true;
    WN_TRY(wn_session_note(self->session, "cpu_sessions", json_integer(1)));
    return wn_session_note(self->session, "fallback_reason", json_string(reason));
}

static void activate(mel_detector *self, wn_sequence *sequence) {
    const wn_stream_layout *layout = sequence == self->main ? &self->layout : &self->twin_layout;
    bool is_compiled = sequence != self->main && self->compiled_session;
    self->active = sequence;
    self->pulled = 0;
    self->detector.session = is_compiled ? self->compiled_session : self->session;
    self->detector.other = is_compiled ? self->session : self->compiled_session;
    self->detector.manner = !layout->windowed ? "steps"
                            : layout->masked  ? "masked windows"
                                              : "windows";
}

/* The first `heard` are the recording's own. They are repeated to fill a step, whose states would
 * otherwise be zeros and prove nothing. */
static wn_status frames_in_hand(wn_arena *arena, const mel_detector *self, int64_t heard,
                                wn_tensor *out_sequence) {
    int axis = self->detector.contract.time.axis;
    *out_sequence = wn_value_tensor(wn_session_graph(self->session)->inputs[0]);
    out_sequence->shape.dims[axis] = WN_MAX(heard, self->twin_layout.frames);
    WN_TRY(wn_tensor_alloc(arena, out_sequence));
    wn_slab slab = wn_slab_of(&out_sequence->shape, axis);
    for (size_t i = 0; i < slab.length; i++)
        wn_slab_put(slab, out_sequence->data, i,
                    wn_sequence_frame(self->main, 0, (int64_t)i % heard));
    return WN_OK;
}

static wn_status compile_twin(mel_detector *self, int64_t heard) {
    WN_SCRATCH(scratch);
    WN_SCRATCH(compiled);
    wn_tensor sequence;
    wavenn_session *session;
    wn_stream_layout layout;
    WN_TRY(frames_in_hand(&scratch, self, heard, &sequence));
    WN_TRY(wn_model_compile_twin(&compiled, self->session, sequence, &session));
    const wn_graph *graph = wn_session_graph(session);
    WN_TRY(wn_stream_layout_of(&compiled, graph, (wn_time_axes){0}, &layout));
    WN_TRY(wn_sequence_create(&compiled, graph, &layout, session, &self->twin));
    self->compiled_session = session;
    self->compiled = compiled;
    compiled = (wn_arena){0};
    return WN_OK;
}

static bool has_twin(const mel_detector *self) {
    return self->twin || self->compiles_twin;
}

static wn_status take_over(mel_detector *self, int64_t heard, const char *problem) {
    if (!self->twin)
        WN_TRY(compile_twin(self, heard));
    if (self->announces && wn_session_on_npu(self->session))
        WN_TRY(announce(self, problem));
    activate(self, self->twin);
    for (int64_t i = 0; i < self->pushed; i++) {
        const float *frame = wn_sequence_frame(self->main, 0, i);
        WN_TRY(wn_sequence_push(self->twin, &frame));
        WN_TRY(emit_ready(self));
    }
    return WN_OK;
}

static wn_status push_frame(mel_detector *self) {
    const wn_vad_listener *listener = &self->detector.listener;
    const float *frame = self->bands;
    if (listener->features)
        listener->features(listener->context, frame, self->detector.contract.bands);
    if (has_twin(self) && wn_sequence_too_long(self->active))
        WN_TRY(take_over(self, self->pushed, "is too short to slide along the recording"));
    wn_sequence_watch(self->main, listener->inputs, listener->context);
    WN_TRY(wn_sequence_push(self->active, &frame));
    self->pushed++;
    return emit_ready(self);
}

static wn_status push_ready_frames(mel_detector *self) {
    while (wn_mel_pull(self->mel, self->bands))
        WN_TRY(push_frame(self));
    return WN_OK;
}

static wn_status push(wn_detector *detector, const float *samples, size_t count) {
    mel_detector *self = (mel_detector *)detector;
    self->samples += count;
    for (size_t done = 0; done < count;) {
        done += wn_mel_push(self->mel, samples + done, count - done);
        WN_TRY(push_ready_frames(self));
    }
    return WN_OK;
}

/* Where no twin can take a short recording, it is heard as if silence followed it. */
static wn_status fill_window(mel_detector *self) {
    static const float silence[WN_MEL_HOP];
    size_t least = self->detector.least_samples, missing = least - self->samples;
    self->due = (int64_t)(self->samples / self->detector.hop) + 1;
    wn_notice(self->reporter,
              "the recording is shorter than the package's window, and %.2f s of silence fill "
              "that, which can change the last results; hybrid mode adds none",
              (double)missing / WN_MEL_RATE);
    while (self->samples < least)
        WN_TRY(push(&self->detector, silence, WN_MIN(least - self->samples, WN_COUNT(silence))));
    return wn_session_note(self->session, "silence_added_samples",
                           json_integer((json_int_t)(self->added += missing)));
}

/* As in NeMo, frames of zeros bring the features to a multiple of the model's stride. */
static wn_status flush(wn_detector *detector) {
    mel_detector *self = (mel_detector *)detector;
    if (!has_twin(self) && self->samples && self->samples < detector->least_samples)
        WN_TRY(fill_window(self));
    wn_mel_end(self->mel);
    WN_TRY(push_ready_frames(self));
    memset(self->bands, 0, detector->contract.bands * sizeof *self->bands);
    int64_t heard = self->pushed;
    while (self->pushed % self->layout.stride)
        WN_TRY(push_frame(self));
    if (has_twin(self) && wn_sequence_too_short(self->active))
        WN_TRY(take_over(self, heard, "is longer than the recording"));
    for (bool ran = true; ran;) {
        WN_TRY(wn_sequence_drain(self->active, &ran));
        WN_TRY(emit_ready(self));
    }
    if (!self->fell_back)
        return WN_OK;
    return wn_session_note(self->session, "provider",
                           json_string(self->used_npu ? "npu+cpu" : "cpu"));
}

static void reset(wn_detector *detector) {
    mel_detector *self = (mel_detector *)detector;
    wn_mel_reset(self->mel);
    wn_sequence_reset(self->main);
    if (self->twin)
        wn_sequence_reset(self->twin);
    activate(self, self->main);
    self->pushed = self->emitted = self->due = 0;
    self->samples = 0;
}

/* Whether the last operator that computes anything leaves probabilities. */
static bool is_probability(const wn_value *value) {
    const wn_node *node = value->producer;
    if (!node)
        return false;
    if (!wn_does_arithmetic(node))
        return is_probability(node->inputs[node->op == WN_OP_Concat ? node->input_count - 1 : 0]);
    return node->op == WN_OP_Softmax || node->op == WN_OP_Sigmoid;
}

static wn_status check_ports(const wn_graph *graph, mel_detector *self) {
    const wn_stream_layout *layout = &self->layout;
    const wn_value *output = graph->outputs[0];
    for (size_t i = 1; i < graph->input_count; i++)
        if (layout->inputs[i].role == WN_PORT_HELD || layout->inputs[i].role == WN_PORT_FRAMES)
            return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                                 "nothing is known of the input '%s'; export the model with the "
                                 "features as its only input",
                                 graph->inputs[i]->name);
    if (layout->outputs[0].role == WN_PORT_FRAMES)
        self->scores = wn_shape_count(&output->shape) /
                       (size_t)output->shape.dims[layout->outputs[0].timing.axis];
    if (self->scores < 1 || self->scores > WN_VAD_MOST_LOGITS)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                             "output '%s' must hold one or two scores for each frame",
                             output->name);
    return WN_OK;
}

/* A frame waits for what it reads, for the run that holds that, and for the FFT's window. */
static void describe(const wn_graph *graph, mel_detector *self) {
    const wn_stream_layout *layout = &self->layout;
    const wn_stream_port *output = &layout->outputs[0];
    int64_t stride = output->timing.stride;
    int64_t waits = layout->windowed ? layout->frames - stride
                                     : output->delay * stride + layout->frames - stride;
    wn_detector *detector = &self->detector;
    detector->logit_count = is_probability(graph->outputs[0]) ? 0 : self->scores;
    detector->hop = (size_t)stride * WN_MEL_HOP;
    detector->look_ahead = (size_t)WN_MAX(output->timing.after, 0) * WN_MEL_HOP;
    detector->delay = (size_t)waits * WN_MEL_HOP + WN_MEL_FFT / 2 - WN_MEL_HOP + 1;
    detector->run_length = (size_t)layout->frames * WN_MEL_HOP;
    detector->run_hop = (size_t)(layout->hop > 0 ? layout->hop : layout->frames) * WN_MEL_HOP;
    detector->slides = layout->hop > 0;
    if (!layout->masked)
        detector->least_samples = (size_t)WN_MAX((layout->frames - layout->stride) * WN_MEL_HOP, 1);
}

wn_status wn_mel_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                 const wn_vad_contract *contract, wn_detector **out_detector) {
    mel_detector *self;
    WN_NEW(owner, self, 1);
    self->detector = (wn_detector){push, flush, reset, .contract = *contract};
    self->session = session;
    self->reporter = wn_session_reporter(session);
    WN_TRY(wn_stream_layout_of(owner, graph, (wn_time_axes){&contract->time, 1}, &self->layout));
    WN_TRY(check_ports(graph, self));
    WN_TRY(wn_sequence_create(owner, graph, &self->layout, session, &self->main));
    WN_TRY(wn_mel_create(owner, contract->bands,
                         wn_tensors_find(graph->attachments, WN_ATTACHED_WINDOW),
                         wn_tensors_find(graph->attachments, WN_ATTACHED_FILTER_BANK), &self->mel));
    WN_NEW(owner, self->bands, contract->bands);
    describe(graph, self);
    activate(self, self->main);
    *out_detector = &self->detector;
    return WN_OK;
}

/* 0 for a port that holds no frames. */
static size_t frame_size(const wn_value *value, const wn_stream_port *port) {
    if (port->role != WN_PORT_FRAMES)
        return 0;
    wn_slab slab = wn_slab_of(&value->shape, port->timing.axis);
    return slab.outer * slab.inner;
}

/* It comes from a file, and is handed the window's frames. */
static wn_status read_twin_layout(wn_arena *owner, const wn_graph *twin, mel_detector *self) {
    const wn_stream_layout *layout = &self->twin_layout;
    bool fits = wn_graph_streams(twin) && twin->input_count && twin->output_count;
    if (fits)
        WN_TRY(wn_stream_layout_of(owner, twin, (wn_time_axes){0}, &self->twin_layout));
    for (size_t i = 0; fits && i < twin->input_count; i++)
        fits = frame_size(twin->inputs[i], &layout->inputs[i]) ==
               (i ? 0 : self->detector.contract.bands);
    if (fits && frame_size(twin->outputs[0], &layout->outputs[0]) == self->scores)
        return WN_OK;
    return wn_fail(WAVENN_INVALID,
                   "its twin has other frames than its window; import the model again");
}

static void release_compiled(void *self) {
    wn_arena_release(&((mel_detector *)self)->compiled);
}

/* A twin is in floats, so in strict mode it cannot stand in for a package of integers. */
wn_status wn_mel_detector_add_twin(wn_arena *owner, wn_detector *detector, const wn_graph *twin,
                                   const wavenn_session_options *options) {
    mel_detector *self = (mel_detector *)detector;
    const wn_package *package = wn_session_package(self->session);
    const wn_stream_layout *layout = &self->twin_layout;
    WN_TRY(read_twin_layout(owner, twin, self));
    self->announces = options->mode == WAVENN_HYBRID;
    if (self->layout.hop < 1) /* Every long recording goes to the twin, and waits for its steps. */
        detector->delay +=
            (size_t)(layout->outputs[0].delay * layout->outputs[0].timing.stride + layout->frames) *
            WN_MEL_HOP;
    if (options->mode == WAVENN_STRICT) {
        self->compiles_twin =
            wn_model_can_compile() && strcmp(package->manifest.precision, "fp16") == 0;
        return wn_arena_defer(owner, release_compiled, self);
    }
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    WN_TRY(wn_session_open_graph(owner, twin, NULL, &on_cpu, &session));
    return wn_sequence_create(owner, twin, layout, session, &self->twin);
}
