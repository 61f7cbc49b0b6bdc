/* A sequence model fed one frame at a time. */
#include "session/sequence.h"

#include <string.h>

#include "session/carry.h"
#include "session/slab.h"

typedef struct {
    wn_slab slab;
    float *ring; /* for a streamed input: its newest frames, one after another */
} input_port;

typedef struct {
    wn_slab slab;
    int64_t origin;      /* the frame at its first place, in the last run */
    int64_t next, ready; /* the frames from one up to the other can be pulled */
} output_port;

struct wn_sequence {
    wn_stream_layout layout;
    wn_carry *carry;
    wn_tensors inputs;
    input_port *input_ports;
    output_port *output_ports;
    size_t output_count;
    const wn_tensor *results; /* of the last run */
    wn_sequence_watcher watch;
    void *watch_context;

    int64_t pushed;
    int64_t start, last_start; /* of the next run, and of the last one or -1 */
};

static wn_status frame_slab(const wn_value *value, const wn_stream_port *port, wn_slab *out_slab) {
    if (port->role == WN_PORT_FRAMES && value->type != WAVENN_F32)
        return wn_fail(WAVENN_UNSUPPORTED, "'%s' is %s, and a stream's frames must be float32",
                       value->name, wn_type_name(value->type));
    if (port->role == WN_PORT_FRAMES || port->role == WN_PORT_MASK)
        *out_slab = wn_slab_of(&value->shape, port->timing.axis);
    return WN_OK;
}

wn_status wn_sequence_create(wn_arena *owner, const wn_graph *graph, const wn_stream_layout *layout,
                             wavenn_session *session, wn_sequence **out_sequence) {
    wn_sequence *sequence;
    WN_NEW(owner, sequence, 1);
    *sequence = (wn_sequence){*layout, .output_count = graph->output_count};
    sequence->inputs.count = graph->input_count;
    WN_NEW(owner, sequence->inputs.items, graph->input_count);
    WN_NEW(owner, sequence->input_ports, graph->input_count);
    WN_NEW(owner, sequence->output_ports, graph->output_count);
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_tensor *tensor = &sequence->inputs.items[i];
        *tensor = wn_value_tensor(graph->inputs[i]);
        WN_TRY(wn_tensor_alloc(owner, tensor));
        WN_TRY(frame_slab(graph->inputs[i], &layout->inputs[i], &sequence->input_ports[i].slab));
        if (layout->inputs[i].role == WN_PORT_FRAMES)
            WN_NEW(owner, sequence->input_ports[i].ring, wn_shape_count(&tensor->shape));
    }
    for (size_t i = 0; i < graph->output_count; i++)
        WN_TRY(frame_slab(graph->outputs[i], &layout->outputs[i], &sequence->output_ports[i].slab));
    WN_TRY(wn_carry_create(owner, graph, layout, session, sequence->inputs, &sequence->carry));
    wn_sequence_reset(sequence);
    *out_sequence = sequence;
    return WN_OK;
}

void wn_sequence_watch(wn_sequence *sequence, wn_sequence_watcher watch, void *context) {
    sequence->watch = watch;
    sequence->watch_context = context;
}

void wn_sequence_hold(wn_sequence *sequence, size_t input, const void *data) {
    const wn_tensor *tensor = &sequence->inputs.items[input];
    memcpy(tensor->data, data, wn_tensor_bytes(tensor));
}

void wn_sequence_reset(wn_sequence *sequence) {
    sequence->pushed = sequence->start = 0;
    sequence->last_start = -1;
    wn_carry_reset(sequence->carry);
    for (size_t i = 0; i < sequence->output_count; i++)
        sequence->output_ports[i].next = sequence->output_ports[i].ready = 0;
}

static float *ring_frame(const input_port *port, int64_t index) {
    return port->ring + (size_t)index % port->slab.length * port->slab.outer * port->slab.inner;
}

const float *wn_sequence_frame(const wn_sequence *sequence, size_t input, int64_t index) {
    return ring_frame(&sequence->input_ports[input], index);
}

static void fill_frames(const input_port *port, int64_t start, int64_t end, float *data) {
    wn_slab s = port->slab;
    size_t present = (size_t)WN_MIN(WN_MAX(end - start, 0), (int64_t)s.length);
    if (present < s.length)
        memset(data, 0, s.outer * s.length * s.inner * sizeof *data);
    for (size_t place = 0; place < present; place++)
        wn_slab_put(s, data, place, ring_frame(port, start + (int64_t)place));
}

static void fill_mask(wn_slab s, int64_t origin, int64_t length, const wn_tensor *mask) {
    bool selects = mask->type == WAVENN_BOOL;
    for (size_t i = 0; i < s.length * s.inner; i++) {
        int64_t frame = origin + (int64_t)(i / s.inner);
        bool inside = frame >= 0 && frame < length;
        wn_element_store(mask->type, mask->data, i, selects ? inside : inside ? 0 : WN_MASKED);
    }
    size_t row = s.length * s.inner * wn_type_size(mask->type);
    for (size_t i = 1; i < s.outer; i++)
        memcpy((char *)mask->data + i * row, mask->data, row);
}

static int64_t origin_of(const wn_stream_port *port, int64_t start) {
    return start / port->timing.stride - port->delay;
}

/* The frames pushed so far count as the whole sequence: the rewrite has seen to it that no frame of
 * a full step could still turn out to lie past the end. */
static wn_status run(wn_sequence *sequence, int64_t start) {
    for (size_t i = 0; i < sequence->inputs.count; i++) {
        const wn_stream_port *port = &sequence->layout.inputs[i];
        const wn_tensor *input = &sequence->inputs.items[i];
        if (port->role == WN_PORT_FRAMES)
            fill_frames(&sequence->input_ports[i], start, sequence->pushed, input->data);
        if (port->role == WN_PORT_MASK)
            fill_mask(sequence->input_ports[i].slab, origin_of(port, start),
                      wn_timing_length(&port->timing, sequence->pushed), input);
    }
    if (sequence->watch) {
        wn_carry_fetch(sequence->carry);
        WN_TRY(sequence->watch(sequence->watch_context, sequence->inputs));
    }
    WN_TRY(wn_carry_run(sequence->carry, &sequence->results));
    sequence->last_start = start;
    sequence->start = start + sequence->layout.hop;
    return WN_OK;
}

/* Marks the frames of the last run that are those of the whole sequence. */
static void release_frames(wn_sequence *sequence, bool ended) {
    const wn_stream_layout *layout = &sequence->layout;
    for (size_t i = 0; i < sequence->output_count; i++) {
        const wn_stream_port *port = &layout->outputs[i];
        output_port *output = &sequence->output_ports[i];
        if (port->role != WN_PORT_FRAMES)
            continue;
        output->origin = origin_of(port, sequence->last_start);
        int64_t end = output->origin + (int64_t)output->slab.length;
        if (layout->windowed && !ended)
            end = wn_timing_settled(&port->timing, sequence->pushed);
        output->next = WN_MAX(output->next, output->origin);
        output->ready = WN_MIN(end, wn_timing_length(&port->timing, sequence->pushed));
    }
}

static wn_status refuse_length(const wn_sequence *sequence, const char *problem) {
    return wn_fail(WAVENN_UNSUPPORTED,
                   "the package's window of %lld frames %s; compile it with "
                   "--stream-axis NAME:AXIS, and it takes a sequence of any length",
                   (long long)sequence->layout.frames, problem);
}

bool wn_sequence_too_long(const wn_sequence *sequence) {
    return sequence->layout.hop < 1 && sequence->pushed == sequence->layout.frames;
}

wn_status wn_sequence_push(wn_sequence *sequence, const float *const *frames) {
    const wn_stream_layout *layout = &sequence->layout;
    if (wn_sequence_too_long(sequence))
        return refuse_length(sequence,
                             "is too short for what the model sees of the past and future");
    for (size_t i = 0; i < sequence->inputs.count; i++) {
        const input_port *port = &sequence->input_ports[i];
        if (port->ring)
            memcpy(ring_frame(port, sequence->pushed), *frames++,
                   port->slab.outer * port->slab.inner * sizeof(float));
    }
    if (++sequence->pushed < sequence->start + layout->frames)
        return WN_OK;
    WN_TRY(run(sequence, sequence->start));
    release_frames(sequence, false);
    return WN_OK;
}

bool wn_sequence_too_short(const wn_sequence *sequence) {
    return !sequence->layout.masked && sequence->pushed &&
           sequence->pushed < sequence->layout.frames;
}

static bool frames_remain(const wn_sequence *sequence) {
    for (size_t i = 0; i < sequence->output_count; i++) {
        const wn_stream_port *port = &sequence->layout.outputs[i];
        if (port->role == WN_PORT_FRAMES && WN_MAX(sequence->output_ports[i].ready, 0) <
                                                wn_timing_length(&port->timing, sequence->pushed))
            return true;
    }
    return false;
}

wn_status wn_sequence_drain(wn_sequence *sequence, bool *out_ran) {
    const wn_stream_layout *layout = &sequence->layout;
    *out_ran = frames_remain(sequence);
    if (!*out_ran)
        return WN_OK;
    if (wn_sequence_too_short(sequence))
        return refuse_length(sequence, "is longer than the sequence");
    /* A plain window pads where it ends, so the last one must end where the sequence does. */
    int64_t flush_start = sequence->pushed - layout->frames;
    if (!layout->masked && flush_start % layout->stride)
        return refuse_length(sequence, "cannot end with the sequence and start on a stride");
    if (!layout->windowed || flush_start < 0 || flush_start != sequence->last_start)
        WN_TRY(run(sequence, layout->masked ? sequence->start : flush_start));
    release_frames(sequence, true);
    return WN_OK;
}

bool wn_sequence_pull(wn_sequence *sequence, size_t output, float *out_frame) {
    output_port *port = &sequence->output_ports[output];
    if (port->next >= port->ready)
        return false;
    wn_slab_get(port->slab, sequence->results[output].data, (size_t)(port->next++ - port->origin),
                out_frame);
    return true;
}
