#include "compiler/stream/twin.h"

#include "compiler/stream/stream.h"
#include "tasks/vad/contract.h"

enum { STEP_FRAMES = 128, MOST_SCORES = 2 };

static wn_status make_if_detector(wn_arena *owner, const wn_graph *model, const wn_graph *graph,
                                  const wn_task *task, wn_graph **out_twin) {
    WN_SCRATCH(scratch);
    wn_vad_contract contract;
    wn_stream_layout layout;
    wn_stream_form form = {{&contract.time, 1}, STEP_FRAMES, .additive_masks = true};
    WN_TRY(wn_vad_contract_of(graph, task, 0, &contract));
    if (contract.kind != WN_VAD_MEL || wn_graph_streams(graph) || graph->input_count != 1 ||
        !graph->output_count)
        return WN_OK;
    WN_TRY(wn_stream_layout_of(&scratch, graph, form.axes, &layout));
    const wn_shape *scores = &graph->outputs[0]->shape;
    if (layout.outputs[0].role != WN_PORT_FRAMES ||
        wn_shape_count(scores) > MOST_SCORES * (size_t)scores->dims[layout.outputs[0].timing.axis])
        return WN_OK;
    return wn_stream_specialise(owner, model, form, out_twin);
}

wn_status wn_twin_make(wn_arena *owner, const wn_graph *model, const wn_graph *graph,
                       const wn_task *task, wn_graph **out_twin) {
    wn_graph *twin = NULL;
    wn_status refusal = make_if_detector(owner, model, graph, task, &twin);
    *out_twin = refusal ? NULL : twin;
    return wn_dismiss(refusal);
}
