/* The layout of a streamed graph's ports. It travels as attachments, which packages store: their
 * names and the order of their fields are part of that format. */
#include "graph/stream_layout.h"

#include <string.h>

#include "graph/tail.h"

static const char header_name[] = "stream";
static const char *const port_prefixes[] = {"stream input ", "stream output "};

enum { WINDOWED, COMMON_STRIDE, HEADER_FIELDS };
enum { ROLE, AXIS, STRIDE, OFFSET, BEFORE, AFTER, DELAY, PORT_FIELDS };

/* In frames. Sums and products of two such stay far inside 64 bits. */
enum { FARTHEST = 1 << 28 };

static wn_status attach(wn_graph *graph, const char *name, const int64_t *fields, int64_t count) {
    wn_tensor tensor = {name, WAVENN_I64, WN_SHAPE(count)};
    WN_NEED(name);
    WN_NEED(tensor.data = wn_arena_copy(&graph->arena, fields, (size_t)count * sizeof *fields));
    WN_APPEND(&graph->arena, graph->attachments.items, graph->attachments.count, tensor);
    return WN_OK;
}

void wn_stream_declare(wn_graph *graph, bool windowed, int64_t stride) {
    wn_graph_note(graph, attach(graph, header_name, (int64_t[]){windowed, stride}, HEADER_FIELDS));
}

void wn_stream_describe(wn_graph *graph, const wn_value *value, bool output, wn_stream_port port) {
    if (!value)
        return;
    const wn_timing *t = &port.timing;
    int64_t fields[] = {port.role, t->axis, t->stride, t->offset, t->before, t->after, port.delay};
    const char *name = wn_arena_printf(&graph->arena, "%s%s", port_prefixes[output], value->name);
    wn_graph_note(graph, attach(graph, name, fields, PORT_FIELDS));
}

bool wn_graph_streams(const wn_graph *graph) {
    return wn_tensors_find(graph->attachments, header_name) != NULL;
}

static wn_stream_port described_port(const wn_graph *graph, const wn_value *value, bool output) {
    size_t skip = strlen(port_prefixes[output]);
    for (size_t i = 0; i < graph->attachments.count; i++) {
        const wn_tensor *tensor = &graph->attachments.items[i];
        if (strncmp(tensor->name, port_prefixes[output], skip) != 0 ||
            strcmp(tensor->name + skip, value->name) != 0)
            continue;
        const int64_t *f = tensor->data;
        return (wn_stream_port){(wn_port_role)f[ROLE],
                                {WN_TIMED, (int)f[AXIS], f[STRIDE], f[OFFSET], f[BEFORE], f[AFTER]},
                                f[DELAY]};
    }
    return (wn_stream_port){WN_PORT_HELD};
}

wn_stream_port wn_stream_input_port(const wn_graph *graph, const wn_value *input) {
    return described_port(graph, input, false);
}

static void read_described(const wn_graph *graph, wn_stream_layout *layout) {
    const int64_t *header = wn_tensors_find(graph->attachments, header_name)->data;
    layout->windowed = header[WINDOWED];
    layout->stride = header[COMMON_STRIDE];
    layout->masked = true;
    for (size_t i = 0; i < graph->input_count; i++)
        layout->inputs[i] = described_port(graph, graph->inputs[i], false);
    for (size_t i = 0; i < graph->output_count; i++)
        layout->outputs[i] = described_port(graph, graph->outputs[i], true);
}

static wn_stream_port plain_port(const wn_timing *timing) {
    return (wn_stream_port){timing->kind == WN_TIMED ? WN_PORT_FRAMES : WN_PORT_HELD, *timing};
}

static wn_status read_plain(const wn_graph *graph, wn_time_axes axes, wn_stream_layout *layout) {
    WN_SCRATCH(scratch);
    wn_timing *timings;
    WN_TRY(wn_timing_find(&scratch, graph, axes, &timings));
    layout->windowed = true;
    layout->stride = wn_timing_stride(graph, timings);
    for (size_t i = 0; i < graph->input_count; i++)
        layout->inputs[i] = plain_port(&timings[graph->inputs[i]->id]);
    for (size_t i = 0; i < graph->output_count; i++)
        layout->outputs[i] = plain_port(&timings[graph->outputs[i]->id]);
    return WN_OK;
}

/* The next window starts where the first frame that this one could not give begins to look. */
static int64_t window_hop(const wn_graph *graph, const wn_stream_layout *layout) {
    int64_t hop = layout->frames;
    for (size_t i = 0; i < graph->output_count; i++) {
        const wn_timing *t = &layout->outputs[i].timing;
        if (layout->outputs[i].role != WN_PORT_FRAMES)
            continue;
        int64_t given = wn_timing_settled(t, layout->frames);
        hop = t->remembers ? 0 : WN_MIN(hop, given * t->stride - t->before);
    }
    return WN_MAX(hop, 0) / layout->stride * layout->stride;
}

wn_status wn_stream_layout_of(wn_arena *arena, const wn_graph *graph, wn_time_axes axes,
                              wn_stream_layout *out_layout) {
    wn_stream_layout layout = {0};
    WN_TRY(wn_refuse_tail(graph, "a stream"));
    WN_NEW(arena, layout.inputs, graph->input_count);
    WN_NEW(arena, layout.outputs, graph->output_count);
    if (wn_graph_streams(graph))
        read_described(graph, &layout);
    else
        WN_TRY(read_plain(graph, axes, &layout));
    for (size_t i = 0; i < graph->input_count; i++)
        if (layout.inputs[i].role == WN_PORT_FRAMES)
            layout.frames = graph->inputs[i]->shape.dims[layout.inputs[i].timing.axis];
    layout.hop = layout.windowed ? window_hop(graph, &layout) : layout.frames;
    *out_layout = layout;
    return WN_OK;
}

static bool are_fields(const wn_tensor *tensor, size_t count) {
    if (tensor->type != WAVENN_I64 || wn_shape_count(&tensor->shape) != count)
        return false;
    const int64_t *fields = tensor->data;
    for (size_t i = 0; i < count; i++) {
        bool may_be_endless = i == OFFSET && fields[ROLE] == WN_PORT_MASK;
        if (fields[i] < -FARTHEST || fields[i] > (may_be_endless ? INT64_MAX / 2 : FARTHEST))
            return false;
    }
    return true;
}

static bool has_sound_fields(const wn_graph *graph) {
    for (size_t i = 0; i < graph->attachments.count; i++) {
        const wn_tensor *tensor = &graph->attachments.items[i];
        bool is_header = strcmp(tensor->name, header_name) == 0;
        if (is_header && !are_fields(tensor, HEADER_FIELDS))
            return false;
        for (size_t j = 0; j < WN_COUNT(port_prefixes); j++)
            if (strncmp(tensor->name, port_prefixes[j], strlen(port_prefixes[j])) == 0 &&
                !are_fields(tensor, PORT_FIELDS))
                return false;
    }
    return true;
}

static bool fits_port(const wn_stream_port *port, const wn_value *value) {
    const wn_timing *t = &port->timing;
    if (port->role == WN_PORT_HELD || port->role == WN_PORT_STATE)
        return true;
    return (port->role == WN_PORT_FRAMES || port->role == WN_PORT_MASK) && t->stride > 0 &&
           t->axis >= 0 && t->axis < value->shape.rank && wn_shape_count(&value->shape);
}

/* Each state that goes in comes out again, in the same order. */
static bool fits_graph(const wn_graph *graph, const wn_stream_layout *layout) {
    size_t input = 0;
    for (size_t i = 0; i < graph->input_count; i++)
        if (!fits_port(&layout->inputs[i], graph->inputs[i]))
            return false;
    for (size_t i = 0; i < graph->output_count; i++) {
        const wn_value *output = graph->outputs[i];
        if (!fits_port(&layout->outputs[i], output))
            return false;
        if (layout->outputs[i].role != WN_PORT_STATE)
            continue;
        while (input < graph->input_count && layout->inputs[input].role != WN_PORT_STATE)
            input++;
        if (input == graph->input_count || graph->inputs[input]->type != output->type ||
            wn_shape_count(&graph->inputs[input++]->shape) != wn_shape_count(&output->shape))
            return false;
    }
    return layout->stride > 0;
}

wn_status wn_stream_layout_check(const wn_graph *graph) {
    WN_SCRATCH(scratch);
    wn_stream_layout layout = {0};
    if (!wn_graph_streams(graph))
        return WN_OK;
    WN_NEW(&scratch, layout.inputs, graph->input_count);
    WN_NEW(&scratch, layout.outputs, graph->output_count);
    bool is_sound = has_sound_fields(graph);
    if (is_sound)
        read_described(graph, &layout);
    return is_sound && fits_graph(graph, &layout)
               ? WN_OK
               : wn_fail(WAVENN_INVALID, "its stream's layout does not fit its ports");
}
