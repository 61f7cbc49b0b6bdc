/* Detectors whose model takes samples and has state ports of its own, as Silero does. */
#include <math.h>
#include <string.h>

#include "signal/audio_class.h"
#include "tasks/vad/detector.h"

/* To the sequence, a chunk with the samples before it is one frame. */
typedef struct {
    wn_detector detector;
    wn_sequence *sequence;
    float *samples; /* the context, and then the chunk */
    size_t filled;  /* new samples in the chunk */
} chunk_detector;

static wn_status run_chunk(chunk_detector *self) {
    const wn_vad_contract *contract = &self->detector.contract;
    const wn_vad_listener *listener = &self->detector.listener;
    float *samples = self->samples;
    wn_vad_frame frame = {0};
    if (listener->features)
        listener->features(listener->context, samples + contract->context, contract->chunk);
    wn_sequence_watch(self->sequence, listener->inputs, listener->context);
    WN_TRY(wn_sequence_push(self->sequence, (const float *[]){samples}));
    wn_sequence_pull(self->sequence, 0, &frame.probability);
    if (!isfinite(frame.probability))
        return WN_AUDIO_FAIL(WN_AUDIO_NUMERIC, "the model gave NaN or infinity for finite samples");
    memcpy(samples, samples + contract->chunk, contract->context * sizeof *samples);
    self->filled = 0;
    return listener->frame(listener->context, &frame);
}

static float *free_place(const chunk_detector *self) {
    return self->samples + self->detector.contract.context + self->filled;
}

static wn_status push(wn_detector *detector, const float *samples, size_t count) {
    chunk_detector *self = (chunk_detector *)detector;
    for (size_t done = 0; done < count;) {
        size_t taken = WN_MIN(count - done, detector->hop - self->filled);
        memcpy(free_place(self), samples + done, taken * sizeof *samples);
        done += taken;
        self->filled += taken;
        if (self->filled == detector->hop)
            WN_TRY(run_chunk(self));
    }
    return WN_OK;
}

/* Silence completes the last chunk. */
static wn_status flush(wn_detector *detector) {
    chunk_detector *self = (chunk_detector *)detector;
    if (!self->filled)
        return WN_OK;
    memset(free_place(self), 0, (detector->hop - self->filled) * sizeof(float));
    return run_chunk(self);
}

static void reset(wn_detector *detector) {
    chunk_detector *self = (chunk_detector *)detector;
    self->filled = 0;
    memset(self->samples, 0, detector->contract.context * sizeof *self->samples);
    wn_sequence_reset(self->sequence);
}

static wn_status check_output(const wn_value *output, wn_shape wanted, const char *role) {
    if (output->type == WAVENN_F32 && wn_shape_count(&output->shape) == wn_shape_count(&wanted))
        return WN_OK;
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "output '%s' is %s %s, and as %s it must be float32 %s",
                         output->name, wn_type_name(output->type),
                         wn_shape_text(&output->shape).text, role, wn_shape_text(&wanted).text);
}

/* The samples come first. Each later float input is a state, and another is the rate. */
static wn_status declare_ports(wn_arena *owner, const wn_graph *graph,
                               wn_stream_layout *out_layout) {
    wn_stream_layout layout = {.frames = 1, .hop = 1, .stride = 1};
    WN_NEW(owner, layout.inputs, graph->input_count);
    WN_NEW(owner, layout.outputs, graph->output_count);
    WN_TRY(check_output(graph->outputs[0], WN_SHAPE(1, 1), "the probability"));
    layout.inputs[0] = layout.outputs[0] =
        (wn_stream_port){WN_PORT_FRAMES, {WN_TIMED, .stride = 1}};
    for (size_t input = 1, output = 1; input < graph->input_count; input++) {
        if (graph->inputs[input]->type != WAVENN_F32)
            continue;
        WN_TRY(check_output(graph->outputs[output], graph->inputs[input]->shape, "a state"));
        layout.inputs[input].role = layout.outputs[output++].role = WN_PORT_STATE;
    }
    *out_layout = layout;
    return WN_OK;
}

static wn_status create_sequence(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                 const wn_vad_contract *contract, wn_sequence **out_sequence) {
    WN_SCRATCH(scratch);
    wn_stream_layout layout;
    wn_tensors first;
    WN_TRY(declare_ports(owner, graph, &layout));
    WN_TRY(wn_sequence_create(owner, graph, &layout, session, out_sequence));
    WN_TRY(wn_vad_first_inputs(&scratch, graph, contract, &first));
    for (size_t i = 0; i < first.count; i++)
        if (layout.inputs[i].role == WN_PORT_HELD)
            wn_sequence_hold(*out_sequence, i, first.items[i].data);
    return WN_OK;
}

wn_status wn_chunk_detector_create(wn_arena *owner, const wn_graph *graph, wavenn_session *session,
                                   const wn_vad_contract *contract, wn_detector **out_detector) {
    chunk_detector *self;
    WN_NEW(owner, self, 1);
    self->detector = (wn_detector){push,
                                   flush,
                                   reset,
                                   .session = session,
                                   .contract = *contract,
                                   .hop = contract->chunk,
                                   .run_length = contract->chunk,
                                   .run_hop = contract->chunk,
                                   .slides = true,
                                   .manner = "chunks"};
    WN_NEW(owner, self->samples, contract->context + contract->chunk);
    WN_TRY(create_sequence(owner, graph, session, contract, &self->sequence));
    *out_detector = &self->detector;
    return WN_OK;
}
