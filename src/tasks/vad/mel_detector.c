/* Detectors whose model takes log-mel features, as MarbleNet does. */
#include <math.h>
#include <string.h>

#include "signal/audio_class.h"
#include "signal/mel.h"
#include "tasks/vad/detector.h"

typedef struct {
    wn_detector detector;
    wavenn_session *session;
    wn_mel *mel;
    float *bands; /* one frame */
    wn_stream_layout layout;
    size_t scores; /* in an output frame: one, or silence and speech */

    wn_sequence *main, *spare, *active;
    int64_t pushed, pulled, emitted; /* frames of this recording; a spare starts pulling again */

    const wavenn_reporter *reporter;
    bool announces, fell_back, used_npu;
} mel_detector;

static wn_status emit_ready(mel_detector *self) {
    const wn_vad_listener *listener = &self->detector.listener;
    wn_vad_frame frame = {0};
    while (wn_sequence_pull(self->active, 0, frame.logits)) {
        if (self->pulled++ < self->emitted)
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

static wn_status take_over(mel_detector *self, const char *problem) {
    if (self->announces && wn_session_on_npu(self->session))
        WN_TRY(announce(self, problem));
    self->active = self->spare;
    self->pulled = 0;
    for (int64_t i = 0; i < self->pushed; i++) {
        const float *frame = wn_sequence_frame(self->main, 0, i);
        WN_TRY(wn_sequence_push(self->spare, &frame));
        WN_TRY(emit_ready(self));
    }
    return WN_OK;
}

static wn_status push_frame(mel_detector *self) {
    const wn_vad_listener *listener = &self->detector.listener;
    const float *frame = self->bands;
    if (listener->features)
        listener->features(listener->context, frame, self->detector.contract.bands);
    if (self->spare && wn_sequence_too_long(self->active))
        WN_TRY(take_over(self, "is too short to slide along the recording"));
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
    for (size_t done = 0; done < count;) {
        done += wn_mel_push(self->mel, samples + done, count - done);
        WN_TRY(push_ready_frames(self));
    }
    return WN_OK;
}

/* As in NeMo, frames of zeros bring the features to a multiple of the model's stride. */
static wn_status flush(wn_detector *detector) {
    mel_detector *self = (mel_detector *)detector;
    wn_mel_end(self->mel);
    WN_TRY(push_ready_frames(self));
    memset(self->bands, 0, detector->contract.bands * sizeof *self->bands);
    while (self->pushed % self->layout.stride)
        WN_TRY(push_frame(self));
    if (self->spare && wn_sequence_too_short(self->active))
        WN_TRY(take_over(self, "is longer than the recording"));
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
    if (self->spare)
        wn_sequence_reset(self->spare);
    self->active = self->main;
    self->pushed = self->pulled = self->emitted = 0;
}

/* Whether the last operator that computes anything leaves probabilities. */
static bool is_probability(const wn_value *value) {
    const wn_node *node = value->producer;
    if (!node)
        return false;
    if (node->op == WN_OP_Identity || node->op == WN_OP_Cast || node->op == WN_OP_Gather ||
        node->op == WN_OP_QuantizeLinear || node->op == WN_OP_DequantizeLinear ||
        wn_op_info(node->op)->family == WN_FAMILY_SHAPE)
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
    detector->manner = !layout->windowed ? "steps" : layout->masked ? "masked windows" : "windows";
    if (!layout->masked)
        detector->least_samples = (size_t)WN_MAX((layout->frames - layout->stride) * WN_MEL_HOP, 1);
}

wn_status wn_mel_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                 const wn_vad_contract *contract, wn_detector **out_detector) {
    mel_detector *self;
    WN_NEW(owner, self, 1);
    self->detector = (wn_detector){push, flush, reset, .contract = *contract};
    self->session = session;
    WN_TRY(wn_stream_layout_of(owner, graph, (wn_time_axes){&contract->time, 1}, &self->layout));
    WN_TRY(check_ports(graph, self));
    WN_TRY(wn_sequence_create(owner, graph, &self->layout, session, &self->main));
    WN_TRY(wn_mel_create(owner, contract->bands,
                         wn_tensors_find(graph->attachments, WN_ATTACHED_WINDOW),
                         wn_tensors_find(graph->attachments, WN_ATTACHED_FILTER_BANK), &self->mel));
    WN_NEW(owner, self->bands, contract->bands);
    describe(graph, self);
    self->active = self->main;
    *out_detector = &self->detector;
    return WN_OK;
}

wn_status wn_mel_detector_add_spare(wn_arena *owner, wn_detector *detector, const wn_graph *graph,
                                    wavenn_session *session, const wavenn_reporter *reporter,
                                    bool announces) {
    mel_detector *self = (mel_detector *)detector;
    wn_stream_layout layout;
    self->reporter = reporter;
    self->announces = announces;
    WN_TRY(wn_stream_layout_of(owner, graph, (wn_time_axes){0}, &layout));
    if (self->layout.hop < 1) /* Every long recording goes to the spare, and waits for its steps. */
        detector->delay +=
            (size_t)(layout.outputs[0].delay * layout.outputs[0].timing.stride + layout.frames) *
            WN_MEL_HOP;
    return wn_sequence_create(owner, graph, &layout, session, &self->spare);
}
