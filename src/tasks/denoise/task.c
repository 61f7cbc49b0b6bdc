/* Denoising as a task: a network that takes one frame a run, and real inputs for it. */
#include "tasks/task.h"

#include <string.h>

#include "base/random.h"
#include "session/session.h"
#include "signal/audio_class.h"
#include "tasks/denoise/dfn.h"

enum { MOST_SECONDS = 30 };

/* A call cannot wait for more than one frame. A described model has its own states. */
static wn_status streaming(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                           wn_tensors shapes, wn_task_streaming *out_streaming) {
    (void)arena, (void)task, (void)shapes;
    *out_streaming = wn_is_described(graph) ? (wn_task_streaming){0}
                                            : (wn_task_streaming){wn_dfn_time_axes(), .step = 1};
    return WN_OK;
}

typedef struct {
    wn_arena *arena;
    wn_input_sets *sets;
    size_t runs, every, wanted;
} sampler;

/* Takes the last run of each stretch, by when the states have filled. */
static wn_status sample(void *context, wn_tensors inputs) {
    sampler *into = context;
    if (++into->runs % into->every || !into->wanted)
        return WN_OK;
    into->wanted--;
    return wn_input_sets_add(into->arena, into->sets, inputs);
}

/* One branch of DeepFilterNet3 gives only zeros for real sound, and a gate could not fail on
 * those. Random states excite it. */
static wn_status add_excited_set(sampler *into, const wn_graph *graph) {
    WN_TRY(wn_input_sets_add(into->arena, into->sets, into->sets->items[into->sets->count - 1]));
    wn_tensors set = into->sets->items[into->sets->count - 1];
    wn_random random = {1};
    for (size_t i = 0; i < set.count; i++) {
        const wn_tensor *input = &set.items[i];
        if (wn_stream_input_port(graph, graph->inputs[i]).role != WN_PORT_STATE)
            continue;
        for (size_t j = 0; j < wn_shape_count(&input->shape); j++)
            wn_element_store(input->type, input->data, j, wn_random_uniform(&random, -1, 1));
    }
    return WN_OK;
}

static wn_status read_start(wn_arena *arena, const wn_task_file *file, int rate,
                            float **out_samples, size_t *out_count) {
    WN_SCRATCH(scratch);
    wn_sound sound;
    size_t most = MOST_SECONDS * (size_t)rate;
    WN_NEW(arena, *out_samples, most);
    WN_TRY(file->decode->sound(&scratch, file->path, rate, &sound));
    *out_count = 0;
    for (size_t fresh = 1; fresh && *out_count < most; *out_count += fresh) {
        const float *block;
        WN_TRY(sound.read(sound.context, &block, &fresh));
        fresh = WN_MIN(fresh, most - *out_count);
        memcpy(*out_samples + *out_count, block, fresh * sizeof *block);
    }
    return WN_OK;
}

/* The inputs of steps, states included, that are spread over the start of a recording. */
static wn_status inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                        wn_input_sets *sets) {
    (void)task;
    WN_SCRATCH(scratch);
    const wn_graph *graph = file->graph;
    wavenn_session_options options = {.size = sizeof options, .mode = WAVENN_CPU};
    wavenn_session *session;
    wn_denoise_network *network;
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &options, &session));
    WN_TRY(wn_denoise_network_create(&scratch, session, true, &network));
    wn_description framing = network->description;
    size_t hop = (size_t)framing.hop_length, lookahead = (size_t)framing.lookahead, count;
    float *samples, *discarded;
    WN_TRY(read_start(&scratch, file, (int)framing.sample_rate, &samples, &count));
    WN_NEW(&scratch, discarded, hop);
    size_t hops = count / hop;
    if (hops <= lookahead)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is shorter than %g ms", file->path,
                             1e3 * (double)((lookahead + 1) * hop) / (double)framing.sample_rate);
    sampler into = {arena, sets, 0, WN_MAX((hops - lookahead) / file->most, 1), file->most};
    wn_sequence_watch(network->sequence, sample, &into);
    for (size_t i = 0; i < hops; i++)
        WN_TRY(wn_denoise_network_step(network, samples + i * hop, discarded));
    return wn_is_described(graph) ? WN_OK : add_excited_set(&into, graph);
}

const wn_task_kind wn_task_denoise = {.name = "denoise", .inputs = inputs, .streaming = streaming};
