#include "tasks/denoise/described.h"

#include <math.h>
#include <string.h>

#include "signal/audio_class.h"

enum { MOST_INPUTS = 2 };

typedef struct {
    wn_denoise_network network;
    wn_frame_form takes[MOST_INPUTS], gives;
    size_t input_count;
    float *magnitudes, *result;
} described;

static const float *frame_as(const described *self, wn_frame_form form) {
    const wn_denoise_network *network = &self->network;
    if (form != WN_FORM_MAGNITUDE)
        return form == WN_FORM_SAMPLES ? wn_stft_frame(network->stft) : (float *)network->bins;
    for (int64_t bin = 0; bin <= network->description.n_fft / 2; bin++)
        self->magnitudes[bin] = sqrtf(wn_power(network->bins[bin]));
    return self->magnitudes;
}

static wn_status enhance(wn_denoise_network *network, float *out_hop) {
    const described *self = (described *)network;
    const float *frames[MOST_INPUTS] = {0};
    wn_complex *bins = network->bins;
    for (size_t i = 0; i < self->input_count; i++)
        frames[i] = frame_as(self, self->takes[i]);
    WN_TRY(wn_sequence_push(network->sequence, frames));
    wn_sequence_pull(network->sequence, 0,
                     self->gives == WN_FORM_SPECTRUM ? (float *)bins : self->result);
    if (self->gives == WN_FORM_GAINS)
        for (int64_t bin = 0; bin <= network->description.n_fft / 2; bin++)
            bins[bin] = wn_scaled(bins[bin], self->result[bin]);
    if (self->gives == WN_FORM_SAMPLES)
        wn_stft_overlap(network->stft, self->result, out_hop);
    else
        wn_stft_synthesise(network->stft, bins, out_hop);
    return WN_OK;
}

/* WN_FORMS if the port is none. */
static wn_frame_form form_of(const wn_value *port, const char *prefix, int64_t size) {
    size_t skipped = strlen(prefix);
    for (wn_frame_form form = 0; form < WN_FORMS; form++) {
        wn_shape shape = wn_form_shape(form, size);
        if (!strncmp(port->name, prefix, skipped) &&
            !strcmp(port->name + skipped, wn_form_name(form)) && port->type == WAVENN_F32 &&
            wn_shape_equal(&port->shape, &shape))
            return form;
    }
    return WN_FORMS;
}

static bool find_ports(const wn_graph *graph, int64_t size, described *self) {
    size_t states = graph->output_count - 1;
    self->input_count = graph->input_count - states;
    if (graph->tail || !graph->output_count || !self->input_count ||
        self->input_count > MOST_INPUTS)
        return false;
    for (size_t i = 0; i < self->input_count; i++)
        if ((self->takes[i] = form_of(graph->inputs[i], "", size)) >= WN_FORM_GAINS)
            return false;
    for (size_t i = 0; i < states; i++) {
        const wn_value *old = graph->inputs[self->input_count + i], *new = graph->outputs[1 + i];
        if (old->type != new->type || !wn_shape_equal(&old->shape, &new->shape))
            return false;
    }
    self->gives = form_of(graph->outputs[0], WN_RESULT, size);
    return self->gives != WN_FORMS && self->gives != WN_FORM_MAGNITUDE;
}

wn_status wn_described_create(wn_arena *owner, const wn_graph *graph, wn_description description,
                              wn_stream_layout *out_layout, wn_denoise_network **out_network) {
    static const wn_stream_port frame = {WN_PORT_FRAMES, {WN_TIMED, .stride = 1}},
                                state = {WN_PORT_STATE};
    described *self;
    WN_NEW(owner, self, 1);
    self->network.enhance = enhance;
    if (!find_ports(graph, description.n_fft, self))
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "the model's ports do not fit its description");
    WN_NEW(owner, self->magnitudes, (size_t)description.n_fft);
    WN_NEW(owner, self->result, (size_t)description.n_fft);
    *out_layout = (wn_stream_layout){.frames = 1, .hop = 1, .stride = 1};
    WN_NEW(owner, out_layout->inputs, graph->input_count);
    WN_NEW(owner, out_layout->outputs, graph->output_count);
    for (size_t i = 0; i < graph->input_count; i++)
        out_layout->inputs[i] = i < self->input_count ? frame : state;
    for (size_t i = 0; i < graph->output_count; i++)
        out_layout->outputs[i] = i ? state : frame;
    *out_network = &self->network;
    return WN_OK;
}
