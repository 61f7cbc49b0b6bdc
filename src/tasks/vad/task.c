/* Voice activity detection as a task. */
#include "session/thresholds.h"
#include "tasks/vad/contract.h"
#include "tasks/vad/inputs.h"

/* A plain window keeps the ports of a model whose length was chosen, and keeps a mask's range out
 * of the calibration. A short recording then goes to the window's twin. */
static wn_status streaming(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                           wn_tensors shapes, wn_task_streaming *out_streaming) {
    wn_vad_contract contract;
    WN_TRY(wn_vad_contract_of(graph, task, 0, &contract));
    if (contract.kind == WN_VAD_MEL) {
        out_streaming->slides_plainly = !task->stream_input;
        out_streaming->axes.count = 1;
        WN_NEED(out_streaming->axes.items =
                    wn_arena_copy(arena, &contract.time, sizeof contract.time));
        return WN_OK;
    }
    const wn_tensor *samples = wn_tensors_find(shapes, graph->inputs[0]->name);
    if (samples)
        WN_TRY(wn_vad_contract_of(graph, task, wn_vad_rate_of_width(samples->shape.dims[1]),
                                  &contract));
    return wn_vad_first_inputs(arena, graph, &contract, &out_streaming->bindings);
}

/* A lone score is a probability if it stays within [0, 1], and a logit otherwise. */
static void count_thresholds(wn_tally *tally, const wn_tensor *actual, const wn_tensor *expected) {
    wn_scores scores = wn_scores_of(actual, expected);
    for (size_t i = 0, count = wn_shape_count(&expected->shape); i < count; i++)
        wn_tally_add(tally, wn_decide(&scores, i));
}

static void count_pairs(wn_tally *tally, const wn_tensor *actual, const wn_tensor *expected,
                        size_t stride) {
    wn_scores scores = wn_scores_of(actual, expected);
    for (size_t i = 0, count = wn_shape_count(&expected->shape) / 2; i < count; i++)
        wn_tally_add(tally, wn_choose(&scores, i, 2, stride));
}

static void count_decisions(wn_tally *tally, const wn_tensor *actual, const wn_tensor *expected) {
    size_t stride = 1;
    for (int axis = expected->shape.rank - 1; axis > 0; axis--) {
        if (expected->shape.dims[axis] == 2) {
            count_pairs(tally, actual, expected, stride);
            return;
        }
        stride *= (size_t)expected->shape.dims[axis];
    }
    count_thresholds(tally, actual, expected);
}

static wn_status agree(const wn_task *task, wn_tensors actual, wn_tensors expected,
                       wn_tally *tally) {
    (void)task;
    count_decisions(tally, actual.items, expected.items);
    return WN_OK;
}

const wn_task_kind wn_task_vad = {.name = "vad",
                                  .inputs = wn_vad_inputs,
                                  .streaming = streaming,
                                  .agree = agree,
                                  .metric = "decisions",
                                  .answers = "decisions",
                                  .min_agreement = WN_DEFAULT_MIN_AGREEMENT};
