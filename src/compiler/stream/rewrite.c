/* Turns a graph over a whole sequence into a step graph or a masked window
 * (compiler/stream/stream.h).
 *
 * In a step graph every value is a fixed number of frames that lags behind the input by its delay.
 * A convolution loses its padding in time and reads its past frames from a state. Where two paths
 * meet, the earlier one waits in a state too. Before the first frame and after the last a layer
 * still computes something, so whatever would have been padded passes a mask first. */
#include "compiler/stream/stream.h"

#include <string.h>

#include "compiler/stream/masks.h"
#include "graph/build.h"
#include "graph/infer.h"
#include "graph/traits.h"

#define LONGEST_STEP (1 << 24)

/* What is known of a timed value as the rewrite goes. */
typedef struct {
    wn_value *value;
    wn_timing timing;
    int64_t delay;                /* negative after a Pad, whose zeros came before the first step */
    bool zero_before, zero_after; /* outside the sequence */
} track;

typedef struct {
    wn_graph *graph;
    wn_stream_form form;
    track *tracks; /* by id, for the values that were there at first */
    size_t track_count;
    size_t states, masks; /* made so far */
} streamer;

static track *track_of(const streamer *s, const wn_value *value) {
    bool timed =
        value && value->id < s->track_count && s->tracks[value->id].timing.kind == WN_TIMED;
    return timed ? &s->tracks[value->id] : NULL;
}

static const char *port_name(streamer *s, const char *kind, size_t number) {
    const char *name = wn_arena_printf(&s->graph->arena, "stream.%s.%zu", kind, number);
    if (!name)
        wn_graph_note(s->graph, wn_no_memory());
    return name;
}

static wn_value *add_state(streamer *s, wn_type type, wn_shape shape) {
    wn_value *state = wn_graph_input(s->graph, port_name(s, "state", s->states), type, shape);
    wn_stream_describe(s->graph, state, false, (wn_stream_port){WN_PORT_STATE});
    return state;
}

/* Closes the pair that add_state opened. */
static void keep_state(streamer *s, wn_value *next) {
    const char *name = port_name(s, "next", s->states++);
    if (next && name)
        next->name = name;
    wn_graph_output(s->graph, next);
    wn_stream_describe(s->graph, next, true, (wn_stream_port){WN_PORT_STATE});
}

static wn_stream_mask next_mask(streamer *s, wn_timing timing, int64_t delay) {
    return (wn_stream_mask){port_name(s, "mask", s->masks++), {WN_PORT_MASK, timing, delay}};
}

static wn_value *slice(wn_graph *graph, wn_value *value, int64_t axis, int64_t start, int64_t end) {
    return WN_EMIT(graph, WN_OP_Slice,
                   WN_IN(value, wn_graph_ints(graph, &start, 1), wn_graph_ints(graph, &end, 1),
                         wn_graph_ints(graph, &axis, 1)));
}

/* Gives `length` frames that start `past` frames before this step's. */
static wn_value *with_past(streamer *s, const track *from, int64_t past, int64_t length) {
    wn_value *frames = from->value;
    if (!frames)
        return NULL;
    int axis = from->timing.axis;
    int64_t fresh = frames->shape.dims[axis];
    if (past) {
        wn_shape shape = frames->shape;
        shape.dims[axis] = past;
        frames = WN_EMIT(s->graph, WN_OP_Concat, WN_IN(add_state(s, frames->type, shape), frames),
                         WN_INTS("axis", axis));
        keep_state(s, slice(s->graph, frames, axis, fresh, fresh + past));
    }
    return length == fresh + past ? frames : slice(s->graph, frames, axis, 0, length);
}

static int64_t step_frames(const streamer *s, const track *of) {
    return s->form.step / of->timing.stride;
}

static track delayed(streamer *s, track from, int64_t delay) {
    if (s->form.step && delay > from.delay) {
        from.value = with_past(s, &from, delay - from.delay, step_frames(s, &from));
        from.delay = delay;
    }
    return from;
}

/* Makes a value zero wherever a node would pad it. Later readers share the masked one. */
static void mask_for(streamer *s, track *input, wn_reach reach) {
    bool starts_dirty = reach.pad_start > 0 && !input->zero_before && input->delay > 0;
    if (!starts_dirty && (reach.pad_end <= 0 || input->zero_after))
        return;
    wn_stream_mask mask = next_mask(s, input->timing, input->delay);
    input->value = s->form.additive_masks && wn_type_is_float(input->value->type)
                       ? wn_mask_by_adding(s->graph, mask, input->value)
                       : wn_mask_by_selecting(s->graph, mask, input->value);
    input->zero_before = input->zero_after = true;
}

/* Replaces a constant list of integers among a node's inputs by a copy that may be changed. */
static int64_t *edit_list(wn_graph *graph, wn_node *node, size_t input) {
    const wn_value *list = node->inputs[input];
    wn_value *copy = wn_graph_ints(graph, list->data, wn_shape_count(&list->shape));
    wn_node_set_input(graph, node, input, copy);
    return copy ? (int64_t *)copy->data : NULL;
}

/* Spells the step's `shape` out in whichever inputs name the output's size. */
static wn_status resize_parameters(wn_graph *graph, wn_node *node, int axis, wn_shape shape) {
    int64_t *starts, *ends, *pads;
    if (wn_is_reshape(node)) { /* A Squeeze without axes would take a single frame's too. */
        node->op = WN_OP_Reshape;
        node->attr_count = 0;
    }
    switch (node->op) {
    case WN_OP_Reshape:
    case WN_OP_Expand:
        wn_node_set_input(graph, node, 1, wn_graph_ints(graph, shape.dims, (size_t)shape.rank));
        break;
    case WN_OP_Resize:
        if (wn_node_input(node, 3))
            wn_node_set_input(graph, node, 3, wn_graph_ints(graph, shape.dims, (size_t)shape.rank));
        break;
    case WN_OP_Slice:
        WN_NEED(starts = edit_list(graph, node, 1));
        WN_NEED(ends = edit_list(graph, node, 2));
        starts[axis] = 0;
        ends[axis] = shape.dims[axis];
        break;
    case WN_OP_Pad:
        WN_NEED(pads = edit_list(graph, node, 1));
        pads[axis] = pads[axis + shape.rank] = 0;
        if (!memcmp(pads, (int64_t[2 * WAVENN_MAX_RANK]){0}, 2 * sizeof *pads * (size_t)shape.rank))
            node->op = WN_OP_Identity, node->input_count = 1, node->attr_count = 0;
        break;
    default: break;
    }
    return WN_OK;
}

static int64_t divide_up(int64_t count, int64_t divisor) {
    return count / divisor + (count % divisor > 0);
}

/* The delay at which a frame is sure to exist, wherever the sequence may end. */
static int64_t least_delay(const track *of) {
    return divide_up(-of->timing.offset, of->timing.stride);
}

/* A convolution or pool: the smallest delay at which all that it reads has arrived. */
static void step_window(streamer *s, wn_node *node, const track *input, wn_reach reach,
                        track *output) {
    int64_t overlap = WN_MAX(reach.extent - reach.stride, 0);
    int64_t arrival = divide_up(overlap + input->delay - reach.pad_start, reach.stride);
    output->delay = WN_MAX(WN_MAX(arrival, least_delay(output)), 0);
    int64_t past = output->delay * reach.stride + reach.pad_start - input->delay;
    wn_node_set_input(s->graph, node, 0,
                      with_past(s, input, past, step_frames(s, input) + overlap));

    const wn_attr *old = wn_node_attr(node, "pads", WN_ATTR_INTS);
    int64_t pads[2 * WAVENN_MAX_RANK];
    size_t at = (size_t)input->timing.axis - 2;
    memcpy(pads, old->ints, old->count * sizeof *pads);
    pads[at] = pads[at + old->count / 2] = 0;
    wn_node_set(s->graph, node, WN_INT_ARRAY("pads", pads, old->count));
}

/* A Pad or Slice only renumbers frames, and holds back those that may prove to be cropped. */
static void step_shift(streamer *s, wn_node *node, const track *input, wn_reach reach,
                       track *output) {
    track late = delayed(s, *input, WN_MAX(least_delay(output) + reach.pad_start, 0));
    wn_node_set_input(s->graph, node, 0, late.value);
    output->delay = late.delay - reach.pad_start;
    output->zero_before = reach.pad_start >= 0 && (input->zero_before || input->delay <= 0);
    output->zero_after = reach.pad_end >= 0 && input->zero_after;
}

static bool is_zero(const wn_value *value) {
    for (size_t i = 0; value->data && i < wn_shape_count(&value->shape); i++)
        if (wn_element_load(value->type, value->data, i) != 0)
            return false;
    return value->data != NULL;
}

/* A recurrent layer starts with a step, and until then its state is held at the initial one. */
static wn_status step_recurrent(streamer *s, wn_node *node, const track *input, track *output) {
    wn_graph *graph = s->graph;
    int64_t frames = step_frames(s, input), waiting = divide_up(WN_MAX(input->delay, 0), frames);
    size_t count = node->op == WN_OP_LSTM ? 2 : 1;
    wn_value *old = node->outputs[0], *inputs[8] = {0};
    memcpy(inputs, node->inputs, node->input_count * sizeof(wn_value *));
    inputs[0] = delayed(s, *input, waiting * frames).value;
    output->delay = waiting * frames;

    int64_t batch = input->value->shape.dims[1 - input->timing.axis];
    int64_t hidden = wn_node_int(node, "hidden_size", 0);
    wn_shape shape = input->timing.axis ? WN_SHAPE(batch, 1, hidden) : WN_SHAPE(1, batch, hidden);
    wn_timing always = {WN_TIMED, 0, s->form.step, .offset = INT64_MAX / 2};
    wn_value *started = NULL;
    for (size_t i = 0; i < count; i++, s->states++) {
        wn_value *initial = inputs[5 + i];
        inputs[5 + i] = add_state(s, old->type, shape);
        if (!waiting && (!initial || is_zero(initial)))
            continue;
        if (!started)
            started =
                wn_mask_input(graph, next_mask(s, always, waiting + 1), WAVENN_BOOL, WN_SHAPE(1));
        initial = initial ? initial : wn_graph_constant(graph, old->type, shape, NULL);
        inputs[5 + i] = WN_EMIT(graph, WN_OP_Where, WN_IN(started, inputs[5 + i], initial));
    }
    wn_attr *attrs = wn_graph_alloc(graph, node->attr_count + 1, sizeof *attrs);
    WN_NEED(attrs);
    memcpy(attrs, node->attrs, node->attr_count * sizeof *attrs);
    wn_operands operands = {inputs, WN_MAX(node->input_count, 5 + count)};
    wn_node *step = wn_emit_node(graph, node->op, operands, 1 + count, attrs);
    if (!step)
        return wn_graph_tidy(graph);
    step->name = node->name;
    output->value = step->outputs[0];
    output->value->name = old->name;
    s->states -= count;
    for (size_t i = 0; i < count; i++)
        keep_state(s, step->outputs[1 + i]);
    return WN_OK;
}

/* Operands wait for the latest of them. */
static void step_frame_by_frame(streamer *s, wn_node *node, track *output) {
    for (size_t i = 0; i < node->input_count; i++)
        if (track_of(s, node->inputs[i]))
            output->delay = WN_MAX(output->delay, track_of(s, node->inputs[i])->delay);
    for (size_t i = 0; i < node->input_count; i++)
        if (track_of(s, node->inputs[i]))
            wn_node_set_input(s->graph, node, i,
                              delayed(s, *track_of(s, node->inputs[i]), output->delay).value);
}

static wn_status rewrite_node(streamer *s, wn_node *node, wn_reach reach) {
    track *input = track_of(s, node->inputs[0]), *output = track_of(s, node->outputs[0]);
    wn_graph_edit_at(s->graph, node);
    if (input)
        mask_for(s, input, reach);
    if (s->graph->failure)
        return wn_graph_tidy(s->graph);
    bool spans = reach.extent > 1 || reach.stride > 1 || reach.pad_start || reach.pad_end;
    if (!input || !s->form.step || !(spans || wn_node_is_recurrent(node)))
        step_frame_by_frame(s, node, output);
    else if (wn_node_is_recurrent(node))
        return step_recurrent(s, node, input, output);
    else if (node->op == WN_OP_Pad || node->op == WN_OP_Slice)
        step_shift(s, node, input, reach, output);
    else
        step_window(s, node, input, reach, output);
    if (!s->form.step)
        return WN_OK;

    wn_shape shape = node->outputs[0]->shape;
    shape.dims[output->timing.axis] = step_frames(s, output);
    WN_TRY(resize_parameters(s->graph, node, output->timing.axis, shape));
    if (s->graph->failure)
        return wn_graph_tidy(s->graph);
    WN_TRY(wn_infer(s->graph, node));
    if (!wn_shape_equal(&shape, &node->outputs[0]->shape))
        return wn_fail(WAVENN_UNSUPPORTED, "its result depends on the length of the sequence");
    for (size_t i = 1; i < node->output_count; i++)
        if (track_of(s, node->outputs[i]))
            track_of(s, node->outputs[i])->delay = output->delay;
    return WN_OK;
}

typedef struct {
    wn_node *node;
    wn_reach reach;
} task;

/* What a node reaches is read off shapes that the nodes before it are about to change. */
static wn_status list_tasks(wn_arena *arena, const streamer *s, task **tasks, size_t *count) {
    for (wn_node *node = s->graph->first; node; node = node->next) {
        const track *input = track_of(s, wn_node_input(node, 0));
        task next = {node, {1, 1, 0, 0}};
        if (input)
            next.reach = wn_node_reach(node, input->timing.axis);
        if (track_of(s, node->outputs[0]))
            WN_APPEND(arena, *tasks, *count, next);
    }
    return WN_OK;
}

static wn_status start_tracks(wn_arena *scratch, streamer *s) {
    wn_graph *graph = s->graph;
    wn_timing *timings;
    WN_TRY(wn_timing_find(scratch, graph, s->form.axes, &timings));
    wn_stream_declare(graph, !s->form.step, wn_timing_stride(graph, timings));
    s->track_count = graph->value_count;
    WN_NEW(scratch, s->tracks, s->track_count);
    for (size_t i = 0; i < s->track_count; i++) {
        wn_value *value = graph->values[i];
        s->tracks[i] = (track){value, timings[i], 0, !value->producer, !value->producer};
        if (value->quant.count)
            return wn_fail(WAVENN_UNSUPPORTED, "a graph is streamed before it is quantised");
        if (timings[i].kind != WN_TIMED)
            continue;
        if (s->form.step % timings[i].stride)
            return wn_fail(WAVENN_INVALID,
                           "a step of %lld frames is not a multiple of the stride %lld of '%s'",
                           (long long)s->form.step, (long long)timings[i].stride, value->name);
        if (!s->form.step && timings[i].remembers)
            return wn_at_node(wn_fail(WAVENN_UNSUPPORTED, "no window holds all that it remembers"),
                              value->producer);
    }
    return WN_OK;
}

static void start_inputs(streamer *s) {
    for (size_t i = 0; i < s->graph->input_count; i++) {
        wn_value *value = s->graph->inputs[i];
        const track *input = track_of(s, value);
        if (!input)
            continue;
        if (s->form.step)
            value->shape.dims[input->timing.axis] = s->form.step;
        wn_stream_describe(s->graph, value, false, (wn_stream_port){WN_PORT_FRAMES, input->timing});
    }
}

static wn_value *finish_output(streamer *s, wn_value *old, size_t number) {
    track output = delayed(s, *track_of(s, old), 0);
    if (output.value && output.value != old) {
        const char *name = old->name;
        old->name = port_name(s, "unaligned", number);
        output.value->name = name;
    }
    wn_stream_describe(s->graph, output.value, true,
                       (wn_stream_port){WN_PORT_FRAMES, output.timing, output.delay});
    return output.value;
}

/* Of the first `count` outputs, the sequences keep their names and order and the others go. */
static void finish_outputs(streamer *s, size_t count) {
    wn_graph *graph = s->graph;
    wn_graph_edit_at(graph, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < graph->output_count; i++) {
        wn_value *output = graph->outputs[i];
        if (i < count)
            output = track_of(s, output) ? finish_output(s, output, i) : NULL;
        if (output)
            wn_graph_set_output(graph, kept++, output);
    }
    graph->output_count = kept;
}

static wn_status apply(wn_graph *graph, const wn_parameters *parameters) {
    WN_SCRATCH(scratch);
    streamer s = {graph, parameters->stream};
    if (wn_graph_streams(graph))
        return wn_fail(WAVENN_INVALID, "the graph is a stream already");
    if (s.form.step > LONGEST_STEP)
        return wn_fail(WAVENN_INVALID, "a step has at most %d frames", LONGEST_STEP);
    WN_TRY(start_tracks(&scratch, &s));
    task *tasks = NULL;
    size_t task_count = 0, output_count = graph->output_count;
    WN_TRY(list_tasks(&scratch, &s, &tasks, &task_count));
    start_inputs(&s);
    for (size_t i = 0; i < task_count; i++)
        WN_TRY(wn_at_node(rewrite_node(&s, tasks[i].node, tasks[i].reach), tasks[i].node));
    finish_outputs(&s, output_count);
    return WN_OK;
}

static wn_status record(const wn_graph *graph, const wn_parameters *parameters, json_t *object) {
    (void)graph;
    const wn_stream_form *form = &parameters->stream;
    json_t *axes = json_array();
    WN_TRY(wn_json_set(object, "axes", axes));
    for (size_t i = 0; i < form->axes.count; i++)
        WN_TRY(wn_json_append(axes,
                              json_pack("{so si}", "input", wn_json_text(form->axes.items[i].input),
                                        "axis", form->axes.items[i].axis)));
    WN_TRY(wn_json_set(object, "step", json_integer(form->step)));
    return wn_json_set(object, "additive_masks", json_boolean(form->additive_masks));
}

const wn_rewrite wn_rewrite_stream = {"stream", .apply_to_all = apply, .record = record};
