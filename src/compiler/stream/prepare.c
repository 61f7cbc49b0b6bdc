/* What --task and --stream-axis add to an import. */
#include "compiler/stream/prepare.h"

#include <string.h>

#include "compiler/stream/stream.h"
#include "tasks/denoise/dfn.h"
#include "tasks/vad/contract.h"

/* Frames in a run unless --shape says otherwise. Much longer runs cost more for each frame, and
 * shorter ones spend their time loading weights. Integers slide a window, which must be
 * well over the receptive field. */
enum { USUAL_FRAMES = 128, USUAL_INTEGER_FRAMES = 512 };

/* A step graph copies each layer's frames to join them to its state. By the simulator's estimates
 * that makes it about this many times as dear as a window of its length (docs/streams.md). */
enum { STEP_COST = 4 };

static bool wants_integers(const wn_import_options *options) {
    return options->quantise.precision && strcmp(options->quantise.precision, "fp16") != 0;
}

static int64_t usual_frames(const wn_import_options *options) {
    return wants_integers(options) ? USUAL_INTEGER_FRAMES : USUAL_FRAMES;
}

/* Leaves `out_time` empty if there is nothing to stream. */
static wn_status find_time(const wn_task *task, const wn_graph *graph,
                           wn_vad_contract *out_contract, wn_time_axis *out_time) {
    *out_time = (wn_time_axis){0};
    if (task->kind == WN_TASK_VAD) {
        WN_TRY(wn_vad_contract_of(graph, task, 0, out_contract));
        *out_time = out_contract->time;
    } else if (task->stream_input) {
        const wn_value *input = wn_graph_find(graph, task->stream_input);
        int from_end = input && task->stream_axis < 0 ? input->shape.rank : 0;
        *out_time = (wn_time_axis){task->stream_input, task->stream_axis + from_end};
    }
    return WN_OK;
}

wn_status wn_stream_bindings(wn_arena *arena, const wn_import_options *options,
                             const wn_graph *model, wn_tensors *out_shapes) {
    const wn_task *task = &options->task;
    const wn_tensors *shapes = &options->shapes;
    wn_vad_contract contract;
    wn_time_axis time;
    wn_tensors usual = {0}, all = {0};
    WN_TRY(find_time(task, model, &contract, &time));
    if (task->kind == WN_TASK_DENOISE) {
        WN_TRY(wn_stream_shapes(arena, model, wn_dfn_time_axes(), usual_frames(options), &usual));
    } else if (time.input) {
        WN_TRY(wn_stream_shapes(arena, model, (wn_time_axes){&time, 1}, usual_frames(options),
                                &usual));
    } else if (task->kind == WN_TASK_VAD) {
        const wn_tensor *samples = wn_tensors_find(*shapes, model->inputs[0]->name);
        int rate = samples ? wn_vad_rate_of_width(samples->shape.dims[1]) : 0;
        WN_TRY(wn_vad_contract_of(model, task, rate, &contract));
        WN_TRY(wn_vad_first_inputs(arena, model, &contract, &usual));
    }
    for (size_t i = 0; i < shapes->count; i++)
        WN_APPEND(arena, all.items, all.count, shapes->items[i]);
    for (size_t i = 0; i < usual.count; i++) {
        wn_tensor binding = usual.items[i];
        binding.data = binding.type == WAVENN_F32 ? NULL : binding.data;
        if (!wn_tensors_find(*shapes, binding.name))
            WN_APPEND(arena, all.items, all.count, binding);
    }
    *out_shapes = all;
    return WN_OK;
}

/* A detector can do without masks, as it has other ways with a short recording. That keeps the
 * ports of a model whose length was chosen, and keeps a mask's range out of the calibration. */
static bool slides_as_it_is(const wn_import_options *options, const char *input,
                            const wn_stream_layout *window) {
    bool chosen =
        wn_tensors_find(options->shapes, input) || window->frames != usual_frames(options);
    return options->task.kind == WN_TASK_VAD && !options->task.stream_input && window->hop > 0 &&
           (chosen || wants_integers(options));
}

wn_status wn_stream_prepare(const wn_import_options *options, const wn_graph *graph,
                            json_t *preparation) {
    WN_SCRATCH(scratch);
    wn_vad_contract contract;
    wn_time_axis time;
    wn_stream_layout window;
    wn_stream_form form = {{&time, 1}, .additive_masks = !wants_integers(options)};
    if (options->task.kind == WN_TASK_DENOISE) /* A call cannot wait for more than one frame. */
        return wn_stream_add(preparation,
                             (wn_stream_form){wn_dfn_time_axes(), 1, form.additive_masks});
    WN_TRY(find_time(&options->task, graph, &contract, &time));
    if (!time.input)
        return WN_OK;
    WN_TRY(wn_stream_layout_of(&scratch, graph, form.axes, &window));
    if (slides_as_it_is(options, time.input, &window))
        return WN_OK;
    if (STEP_COST * window.hop < window.frames)
        form.step = (window.frames + window.stride - 1) / window.stride * window.stride;
    return wn_stream_add(preparation, form);
}
