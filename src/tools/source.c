#include "tools/source.h"

#include <math.h>

#include "compiler/passes/specialise.h"
#include "import/model.h"
#include "session/inputs.h"
#include "session/sequence.h"
#include "session/session.h"
#include "session/slab.h"
#include "session/tail.h"
#include "tools/agreement.h"

/* A stream is held against its source over this many runs, so that their joints count. */
enum { RUNS = 3 };

/* A step's frames, over and over, make a sequence of the source's length. Each round has another
 * gain, as equal rounds would hide a wrong delay. */
static wn_status repeat_frames(wn_arena *arena, const wn_tensor *step, int axis, wn_tensor *whole) {
    wn_shape wanted = step->shape;
    wanted.dims[axis] = whole->shape.dims[axis];
    if (step->type != WAVENN_F32 || whole->type != WAVENN_F32 ||
        !wn_shape_equal(&wanted, &whole->shape))
        return wn_fail(WAVENN_GATE_FAILED, "its input '%s' is another", whole->name);
    wn_slab from = wn_slab_of(&step->shape, axis), to = wn_slab_of(&whole->shape, axis);
    float *frame;
    WN_NEW(arena, frame, from.outer * from.inner);
    WN_TRY(wn_tensor_alloc(arena, whole));
    for (size_t i = 0; i < to.length; i++) {
        wn_slab_get(from, step->data, i % from.length, frame);
        size_t round = i / from.length;
        float gain = 1 - fmodf((float)round * 0.618034F, 1) / 2;
        for (size_t j = 0; j < from.outer * from.inner; j++)
            frame[j] *= gain;
        wn_slab_put(to, whole->data, i, frame);
    }
    return WN_OK;
}

/* Not so for a twin, whose source is a step graph already. */
static bool was_streamed(const wn_graph *source, const wn_graph *stored) {
    return wn_graph_streams(stored) && !wn_graph_streams(source);
}

static wn_status source_inputs(wn_arena *arena, const wn_graph *source, const wn_graph *stored,
                               wn_tensors set, wn_tensors *out_inputs) {
    WN_TRY(wn_input_ports(arena, source, out_inputs));
    for (size_t i = 0; i < out_inputs->count; i++) {
        wn_tensor *input = &out_inputs->items[i];
        const wn_tensor *given = wn_tensors_find(set, input->name);
        if (!given)
            return wn_fail(WAVENN_GATE_FAILED, "the package lacks its input '%s'", input->name);
        wn_stream_port port = wn_stream_input_port(stored, stored->inputs[given - set.items]);
        if (was_streamed(source, stored) && port.role == WN_PORT_FRAMES)
            WN_TRY(repeat_frames(arena, given, port.timing.axis, input));
        else
            *input = *given;
    }
    return WN_OK;
}

/* An input that was fixed at import may state the length, which then has to stay. */
static wn_status lengthen(wn_arena *arena, const wn_graph *stored, wn_tensors *bindings) {
    for (size_t i = 0; i < bindings->count; i++)
        if (bindings->items[i].data)
            return WN_OK;
    WN_NEED(bindings->items =
                wn_arena_copy(arena, bindings->items, bindings->count * sizeof(wn_tensor)));
    for (size_t i = 0; i < bindings->count; i++) {
        wn_shape *shape = &bindings->items[i].shape;
        const wn_value *input = wn_graph_find(stored, bindings->items[i].name);
        wn_stream_port port = input ? wn_stream_input_port(stored, input) : (wn_stream_port){0};
        int axis = port.timing.axis;
        if (input && port.role == WN_PORT_FRAMES && axis < shape->rank)
            shape->dims[axis] = WN_MAX(shape->dims[axis], RUNS * input->shape.dims[axis]);
    }
    return WN_OK;
}

static wn_status run(wn_arena *arena, const wn_graph *graph, bool as_stream, wn_tensors inputs,
                     wn_tensors *out_outputs) {
    WN_SCRATCH(scratch);
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wn_graph body = *graph;
    body.tail = NULL;
    WN_TRY(wn_session_open_graph(&scratch, &body, NULL, &on_cpu, &session));
    return as_stream ? wn_sequence_run_whole(arena, graph, session, inputs, NULL, NULL, out_outputs)
                     : wn_session_run_batch(session, arena, &inputs, 1, out_outputs);
}

/* The least difference may change what a tail selects, so both get the same outputs of a body. */
static wn_status compare_tails(const wn_graph *source, const wn_graph *stored, wn_tensors given) {
    WN_SCRATCH(scratch);
    wn_tail_runner *theirs, *ours;
    wn_tensors expected, actual;
    if (!source->tail && !stored->tail)
        return WN_OK;
    if (!wn_same_ports(source, stored))
        return wn_fail(WAVENN_GATE_FAILED, "its tail begins elsewhere");
    WN_TRY(wn_tail_runner_create(&scratch, source, false, &theirs));
    WN_TRY(wn_tail_runner_create(&scratch, stored, false, &ours));
    WN_TRY(wn_tail_run(theirs, given, &expected));
    WN_TRY(wn_tail_run(ours, given, &actual));
    for (size_t i = 0; i < expected.count; i++) {
        const wn_tensor *found = wn_tensors_find(actual, expected.items[i].name);
        if (!found || !wn_tensor_same_bytes(found, &expected.items[i]))
            return wn_fail(WAVENN_GATE_FAILED, "its tail gives another '%s'",
                           expected.items[i].name);
    }
    return WN_OK;
}

static wn_status compare(const wn_trial *trial, bool is_long, wn_comparison *total) {
    WN_SCRATCH(scratch);
    const wn_graph *stored = trial->unquantised.graph;
    wn_graph *model, *source;
    wn_tensors bindings = trial->package->model.bindings, inputs, expected, actual;
    WN_TRY(wn_model_read(&scratch, trial->package->source_path, &model));
    bool as_stream = was_streamed(model, stored);
    if (as_stream && is_long)
        WN_TRY(lengthen(&scratch, stored, &bindings));
    WN_TRY(wn_specialise(&scratch, model, bindings, &source));
    WN_TRY(source_inputs(&scratch, source, stored, trial->sets.items[0], &inputs));
    WN_TRY(run(&scratch, source, false, inputs, &expected));
    WN_TRY(run(&scratch, stored, as_stream, inputs, &actual));
    WN_TRY(compare_tails(source, stored, expected));

    /* A stream gives only the outputs that are sequences. */
    size_t count = 0;
    for (size_t i = 0; i < expected.count; i++)
        if (!as_stream || wn_tensors_find(actual, expected.items[i].name))
            expected.items[count++] = expected.items[i];
    if (!(expected.count = count))
        return wn_fail(WAVENN_GATE_FAILED, "the package has none of its outputs");
    return wn_outputs_agree(actual, &(wn_known_run){source, inputs, expected}, 0, NULL, total);
}

wn_status wn_source_compare(const wn_trial *trial, json_t *record, wn_status *verdict) {
    wn_comparison total = {0};
    wn_status miss = compare(trial, true, &total);
    if (miss && !total.count) { /* The source takes no other length. */
        WN_TRY(wn_dismiss(miss));
        miss = compare(trial, false, &total);
    }
    if (wn_is_mishap(miss))
        return miss;
    wn_status status = wn_json_set(record, "agrees", json_boolean(!miss));
    *verdict = wn_first_failure(
        *verdict, wn_context(miss, "the package's graph does not compute what %s does",
                             trial->package->source_path));
    return status ? status : wn_comparison_record(&total, record);
}
