/* DeepFilterNet3's network as a step graph, and real inputs for it. */
#include "base/file.h"
#include "base/random.h"
#include "compiler/stream/stream.h"
#include "import/dfn/dfn.h"
#include "media/recording.h"
#include "session/session.h"
#include "signal/audio_class.h"
#include "tasks/denoise/dfn.h"

enum { MOST_SAMPLED_SECONDS = 30 };

wn_time_axes wn_dfn_time_axes(void) {
    static const wn_time_axis axes[] = {{"feat_erb", 2}, {"feat_spec", 2}};
    return (wn_time_axes){axes, WN_COUNT(axes)};
}

static wn_status hash_files(wn_members files, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_digest *digests;
    WN_NEW(&scratch, digests, files.count);
    for (size_t i = 0; i < files.count; i++)
        digests[i] = wn_hash(files.items[i].bytes.data, files.items[i].bytes.size);
    *out_digest = wn_hash(digests, files.count * sizeof *digests);
    return WN_OK;
}

static wn_status load(wn_arena *owner, const char *path, wn_graph **out_graph,
                      wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_members files;
    wn_graph *whole;
    WN_TRY(wn_dfn_files(&scratch, path, &files));
    WN_TRY(wn_dfn_decode(owner, files, &whole));
    WN_TRY(wn_stream_specialise(owner, whole, (wn_stream_form){wn_dfn_time_axes(), 1}, out_graph));
    return wn_path_is_folder(path) ? hash_files(files, out_digest) : wn_hash_file(path, out_digest);
}

wn_status wn_dfn_graph(wn_arena *owner, const char *path, wn_graph **out_graph,
                       wn_digest *out_digest) {
    return wn_context(load(owner, path, out_graph, out_digest), "DeepFilterNet3 in %s", path);
}

typedef struct {
    wn_arena *arena;
    wn_input_sets *sets;
    size_t runs, every, wanted;
} sampler;

static wn_status add_set(sampler *into, wn_tensors inputs) {
    wn_tensors set = {.count = inputs.count};
    WN_NEW(into->arena, set.items, set.count);
    for (size_t i = 0; i < set.count; i++)
        WN_TRY(wn_tensor_copy(into->arena, &inputs.items[i], &set.items[i]));
    WN_APPEND(into->arena, into->sets->items, into->sets->count, set);
    return WN_OK;
}

/* Takes the last run of each stretch, by when the states have filled. */
static wn_status sample(void *context, wn_tensors inputs) {
    sampler *into = context;
    if (++into->runs % into->every || !into->wanted)
        return WN_OK;
    into->wanted--;
    return add_set(into, inputs);
}

/* One branch of the makers' network gives only zeros for real sound, and a gate could not fail on
 * those. Random states excite it. */
static wn_status add_excited_set(sampler *into, const wn_graph *graph) {
    WN_TRY(add_set(into, into->sets->items[into->sets->count - 1]));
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

wn_status wn_dfn_inputs(wn_arena *arena, const wn_graph *graph, const char *path, size_t most,
                        wn_input_sets *sets) {
    WN_SCRATCH(scratch);
    wn_recording sound;
    WN_TRY(wn_recording_read(&scratch, path, MOST_SAMPLED_SECONDS, &sound));
    WN_TRY(wn_recording_resample(&scratch, sound, WN_DENOISE_RATE, &sound));
    size_t hops = sound.count / WN_HOP;
    if (hops <= WN_DFN_LOOKAHEAD)
        return WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is shorter than 30 ms", path);
    wavenn_session_options options = {.size = sizeof options, .mode = WAVENN_CPU};
    wavenn_session *session;
    wn_dfn *dfn;
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &options, &session));
    WN_TRY(wn_dfn_create(&scratch, session, true, &dfn));
    sampler into = {arena, sets, 0, WN_MAX((hops - WN_DFN_LOOKAHEAD) / most, 1), most};
    wn_dfn_watch(dfn, sample, &into);
    for (size_t hop = 0; hop < hops; hop++)
        WN_TRY(wn_dfn_step(dfn, sound.samples + hop * WN_HOP, (float[WN_HOP]){0}));
    return add_excited_set(&into, graph);
}
