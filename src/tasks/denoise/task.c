/* Denoising as a task: DeepFilterNet3's network as a step graph, and real inputs for it. */
#include "tasks/task.h"

#include <string.h>

#include "base/random.h"
#include "session/session.h"
#include "signal/audio_class.h"
#include "tasks/denoise/dfn.h"

enum { MOST_SAMPLES = 30 * WN_DENOISE_RATE };

/* A call cannot wait for more than one frame. */
static wn_status streaming(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                           wn_tensors shapes, wn_task_streaming *out_streaming) {
    (void)arena, (void)task, (void)graph, (void)shapes;
    *out_streaming = (wn_task_streaming){wn_dfn_time_axes(), .step = 1};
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

/* One branch of the makers' network gives only zeros for real sound, and a gate could not fail on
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

/* `samples` has room for MOST_SAMPLES. */
static wn_status read_start(const wn_task_file *file, float *samples, size_t *out_count) {
    WN_SCRATCH(scratch);
    wn_sound sound;
    WN_TRY(file->decode->sound(&scratch, file->path, WN_DENOISE_RATE, &sound));
    *out_count = 0;
    for (size_t fresh = 1; fresh && *out_count < MOST_SAMPLES; *out_count += fresh) {
        const float *block;
        WN_TRY(sound.read(sound.context, &block, &fresh));
        fresh = WN_MIN(fresh, MOST_SAMPLES - *out_count);
        memcpy(samples + *out_count, block, fresh * sizeof *block);
    }
    return WN_OK;
}

/* The inputs of steps, states included, that are spread over the start of a recording, and then
 * those of one with random states. */
static wn_status inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                        wn_input_sets *sets) {
    (void)task;
    WN_SCRATCH(scratch);
    const wn_graph *graph = file->graph;
    float *samples;
    size_t count;
    WN_NEW(&scratch, samples, MOST_SAMPLES);
    WN_TRY(read_start(file, samples, &count));
    size_t hops = count / WN_HOP;
    if (hops <= WN_DFN_LOOKAHEAD)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is shorter than 30 ms", file->path);
    wavenn_session_options options = {.size = sizeof options, .mode = WAVENN_CPU};
    wavenn_session *session;
    wn_dfn *dfn;
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &options, &session));
    WN_TRY(wn_dfn_create(&scratch, session, true, &dfn));
    sampler into = {arena, sets, 0, WN_MAX((hops - WN_DFN_LOOKAHEAD) / file->most, 1), file->most};
    wn_dfn_watch(dfn, sample, &into);
    for (size_t hop = 0; hop < hops; hop++)
        WN_TRY(wn_dfn_step(dfn, samples + hop * WN_HOP, (float[WN_HOP]){0}));
    return add_excited_set(&into, graph);
}

const wn_task_kind wn_task_denoise = {.name = "denoise", .inputs = inputs, .streaming = streaming};
