/* What --task and --stream-axis add to an import. */
#include "compiler/streaming.h"

#include "compiler/stream/stream.h"

/* Frames in a run unless --shape says otherwise. Much longer runs cost more for each frame, and
 * shorter ones spend their time loading weights. Integers slide a window, which must be
 * well over the receptive field. */
enum { USUAL_FRAMES = 128, USUAL_INTEGER_FRAMES = 512 };

/* A step graph copies each layer's frames to join them to its state. By the simulator's estimates
 * that makes it about this many times as dear as a window of its length (docs/streams.md). */
enum { STEP_COST = 4 };

static int64_t usual_frames(const wn_import_options *options) {
    return wn_quantise_calibrates(&options->quantise) ? USUAL_INTEGER_FRAMES : USUAL_FRAMES;
}

wn_status wn_stream_bindings(wn_arena *arena, const wn_import_options *options,
                             const wn_graph *model, wn_tensors *out_shapes) {
    const wn_tensors *shapes = &options->shapes;
    wn_task_streaming streaming;
    WN_TRY(wn_task_streaming_of(arena, &options->task, model, *shapes, &streaming));
    wn_tensors usual = streaming.bindings, all = {0};
    if (streaming.axes.count)
        WN_TRY(wn_stream_shapes(arena, model, streaming.axes, usual_frames(options), &usual));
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

static bool slides_as_it_is(const wn_import_options *options, const wn_task_streaming *streaming,
                            const wn_stream_layout *window) {
    bool chosen = wn_tensors_find(options->shapes, streaming->axes.items->input) ||
                  window->frames != usual_frames(options);
    return streaming->slides_plainly && window->hop > 0 &&
           (chosen || wn_quantise_calibrates(&options->quantise));
}

wn_status wn_stream_choose(wn_arena *arena, const wn_import_options *options, const wn_graph *graph,
                           wn_stream_form *out_form) {
    wn_task_streaming streaming;
    wn_stream_layout window;
    WN_TRY(wn_task_streaming_of(arena, &options->task, graph, options->shapes, &streaming));
    *out_form = (wn_stream_form){streaming.axes, streaming.step,
                                 !wn_quantise_calibrates(&options->quantise)};
    if (!streaming.axes.count || streaming.step)
        return WN_OK;
    WN_TRY(wn_stream_layout_of(arena, graph, streaming.axes, &window));
    if (slides_as_it_is(options, &streaming, &window))
        *out_form = (wn_stream_form){0};
    else if (STEP_COST * window.hop < window.frames)
        out_form->step = (window.frames + window.stride - 1) / window.stride * window.stride;
    return WN_OK;
}
