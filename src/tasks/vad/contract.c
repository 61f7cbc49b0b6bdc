/* Which kind of voice activity model a graph is, told from its ports alone. */
#include "tasks/vad/contract.h"

#include <string.h>

#include "graph/deciding.h"
#include "graph/stream_layout.h"
#include "graph/tail.h"
#include "signal/audio_class.h"
#include "signal/mel.h"

enum { USUAL_BANDS = 80, WIDEBAND = 16000, NARROWBAND = 8000 };

/* Silero's contract: 32 ms of new samples, which from version 5 on follow 4 ms of old ones. */
enum { CHUNK_MS = 32, CONTEXT_MS = 4, VERSION_4_STATE = 64 };

int wn_vad_rate_of_width(int64_t width) {
    int64_t chunk = NARROWBAND * CHUNK_MS / 1000, context = NARROWBAND * CONTEXT_MS / 1000;
    return width == chunk || width == chunk + context || width == 3 * chunk ? NARROWBAND : WIDEBAND;
}

static wn_status refuse_signature(const wn_graph *graph) {
    return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                         "this is no voice activity model that wavenn knows: its first input is "
                         "%s %s, and neither float32 log-mel features [1,80,T] nor float32 samples "
                         "with Silero's state ports",
                         wn_type_name(graph->inputs[0]->type),
                         wn_shape_text(&graph->inputs[0]->shape).text);
}

static wn_status find_mel(const wn_graph *graph, const wn_task *task, wn_vad_contract *contract) {
    const wn_value *input = graph->inputs[0];
    const int64_t *dims = input->shape.dims;
    const wn_tensor *other = wn_tensors_find(graph->attachments, WN_ATTACHED_OTHER_FEATURES);
    if (other)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT,
                             "wavenn cannot compute this model's features, as %.*s; use Frame-VAD "
                             "MarbleNet or Silero, or give `wavenn run` the features",
                             (int)wn_shape_count(&other->shape), (const char *)other->data);
    const wn_tensor *bank = wn_tensors_find(graph->attachments, WN_ATTACHED_FILTER_BANK);
    int64_t bands =
        bank ? (int64_t)wn_shape_count(&bank->shape) / (WN_MEL_FFT / 2 + 1) : USUAL_BANDS;
    int axis = dims[1] == bands ? 2 : 1;
    if (wn_graph_streams(graph)) /* A step may happen to be as long as a frame is wide. */
        axis = wn_stream_input_port(graph, input).timing.axis == 1 ? 1 : 2;
    if (task->stream_input) {
        axis = task->stream_axis + (task->stream_axis < 0 ? input->shape.rank : 0);
        if (strcmp(task->stream_input, input->name) != 0 || axis < 1 || axis > 2)
            return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "time must be axis 1 or 2 of the input '%s'",
                                 input->name);
        bands = dims[3 - axis];
    }
    if (dims[0] > 1 || bands < 1 || dims[3 - axis] != bands)
        return refuse_signature(graph);
    *contract = (wn_vad_contract){WN_VAD_MEL, WN_MEL_RATE, .time = {input->name, axis},
                                  .bands = (size_t)bands};
    return WN_OK;
}

/* A file that serves one rate may still have the port, and ignore it. */
static wn_status heeds_rate(const wn_graph *graph, bool *out_heeds) {
    WN_SCRATCH(scratch);
    bool *deciding;
    WN_NEW(&scratch, deciding, graph->input_count);
    WN_TRY(wn_deciding_inputs(graph, WN_WITH_BRANCHES, deciding));
    for (size_t i = 0; i < graph->input_count; i++)
        *out_heeds |= deciding[i] && graph->inputs[i]->type == WAVENN_I64;
    return WN_OK;
}

/* Up to version 4 the states are those of a two-layer LSTM, each [2,1,64]. */
static bool is_old_state(const wn_value *input) {
    return input->shape.rank == 3 && input->shape.dims[2] == VERSION_4_STATE;
}

static wn_status find_samples(const wn_graph *graph, int rate, wn_vad_contract *contract) {
    size_t states = 0, old_states = 0;
    for (size_t i = 1; i < graph->input_count; i++) {
        states += graph->inputs[i]->type == WAVENN_F32;
        old_states += is_old_state(graph->inputs[i]);
    }
    const int64_t *dims = graph->inputs[0]->shape.dims;
    if (!states || graph->output_count != 1 + states || dims[0] > 1)
        return refuse_signature(graph);
    *contract = (wn_vad_contract){WN_VAD_SAMPLES, wn_vad_rate_of_width(dims[1])};
    if (dims[1] < 0)
        WN_TRY(heeds_rate(graph, &contract->has_narrowband));
    if (rate == NARROWBAND && contract->has_narrowband)
        contract->rate = NARROWBAND;
    bool is_old = old_states == 2;
    contract->context = is_old ? 0 : (size_t)contract->rate * CONTEXT_MS / 1000;
    contract->chunk = (size_t)contract->rate * CHUNK_MS / 1000;
    if (is_old && dims[1] > 0 && (size_t)dims[1] % contract->chunk)
        return WN_AUDIO_FAIL(
            WN_AUDIO_CONTRACT,
            "Silero up to version 4 takes a multiple of %zu samples, and this one is "
            "fixed at %lld; import its ONNX file again, with --task vad",
            contract->chunk, (long long)dims[1]);
    if (is_old && dims[1] > 0)
        contract->chunk = (size_t)dims[1];
    bool fits = dims[1] < 0 || (size_t)dims[1] == contract->context + contract->chunk;
    return fits ? WN_OK : refuse_signature(graph);
}

wn_status wn_vad_contract_of(const wn_graph *graph, const wn_task *task, int rate,
                             wn_vad_contract *out_contract) {
    WN_TRY(wn_refuse_tail(graph, "a voice detector"));
    if (!graph->input_count)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "the model has no input for audio");
    const wn_value *input = graph->inputs[0];
    if (input->type != WAVENN_F32 || input->shape.rank < 2 || input->shape.rank > 3)
        return refuse_signature(graph);
    WN_TRY(input->shape.rank == 3 ? find_mel(graph, task, out_contract)
                                  : find_samples(graph, rate, out_contract));
    if (rate && rate != out_contract->rate)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "the model works at %s%d Hz, not at %d",
                             out_contract->has_narrowband ? "8000 or " : "", out_contract->rate,
                             rate);
    return WN_OK;
}

wn_status wn_vad_first_inputs(wn_arena *arena, const wn_graph *graph,
                              const wn_vad_contract *contract, wn_tensors *out_inputs) {
    *out_inputs = (wn_tensors){0};
    for (size_t i = 0; i < graph->input_count; i++) {
        wn_tensor input = wn_value_tensor(graph->inputs[i]);
        for (int axis = 0; axis < input.shape.rank; axis++)
            input.shape.dims[axis] = input.shape.dims[axis] < 0 ? 1 : input.shape.dims[axis];
        input.shape.rank = WN_MAX(input.shape.rank, 0);
        if (i == 0)
            input.shape.dims[1] = (int64_t)(contract->context + contract->chunk);
        WN_TRY(wn_tensor_alloc(arena, &input));
        if (input.type != WAVENN_F32 && wn_shape_count(&input.shape) == 1)
            wn_element_store(input.type, input.data, 0, contract->rate);
        WN_APPEND(arena, out_inputs->items, out_inputs->count, input);
    }
    return WN_OK;
}
