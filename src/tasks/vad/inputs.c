#include "tasks/vad/inputs.h"

#include "signal/audio_class.h"
#include "tasks/vad/detector.h"

typedef struct {
    wn_arena *arena;
    wn_input_sets *sets;
    size_t most, kept, seen, expected; /* runs */
} gatherer;

static wn_status ignore_frame(void *context, const wn_vad_frame *frame) {
    (void)context, (void)frame;
    return WN_OK;
}

/* Keeps the middle run of each of `most` equal parts. */
static wn_status gather(void *context, wn_tensors inputs) {
    gatherer *g = context;
    size_t due = (2 * g->kept + 1) * g->expected / (2 * WN_MIN(g->most, g->expected));
    if (g->seen++ < due || g->kept == g->most)
        return WN_OK;
    WN_TRY(wn_input_sets_add(g->arena, g->sets, inputs));
    g->kept++;
    return WN_OK;
}

/* Never too many. Steps go on after the audio, until their look-ahead has drained. */
static size_t count_runs(const wn_detector *detector, double samples) {
    size_t overlap = detector->run_length - detector->run_hop;
    samples += overlap ? -(double)overlap : (double)detector->look_ahead;
    return detector->slides ? (size_t)WN_MAX(samples / (double)detector->run_hop, 1) : 1;
}

static wn_status play(wn_detector *detector, const wn_task_file *file, gatherer *g,
                      size_t *samples) {
    WN_SCRATCH(scratch);
    wn_sound sound;
    double length;
    WN_TRY(file->decode->sound(&scratch, file->path, detector->contract.rate, &sound));
    WN_TRY(sound.measure(sound.context, &length));
    g->expected = count_runs(detector, length);
    for (size_t count = 1; count && g->kept < g->most; *samples += count) {
        const float *block;
        WN_TRY(sound.read(sound.context, &block, &count));
        WN_TRY(detector->push(detector, block, count));
    }
    return *samples
               ? WN_OK
               : WN_AUDIO_FAIL(WN_AUDIO_CONTRACT, "%s is empty: it has no samples", file->path);
}

/* Silence completes a plain window, and a first step, whose state would otherwise stay zero. */
static wn_status finish(wn_detector *detector, size_t samples) {
    static const float silence[256];
    size_t least = detector->least_samples ? detector->least_samples : detector->run_hop;
    while (samples < least) {
        size_t count = WN_MIN(least - samples, WN_COUNT(silence));
        WN_TRY(detector->push(detector, silence, count));
        samples += count;
    }
    return detector->flush(detector);
}

wn_status wn_vad_inputs(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                        wn_input_sets *sets) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = file->graph;
    wn_vad_contract contract;
    wavenn_session *session;
    wn_detector *detector;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    WN_TRY(wn_context(wn_vad_contract_of(graph, task, 0, &contract),
                      "%s is not an .npz file, and cannot be read as audio for this model",
                      file->path));
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &on_cpu, &session));
    WN_TRY(wn_detector_create(&scratch, graph, session, &contract, &detector));

    gatherer g = {arena, sets, detector->slides ? WN_MAX(file->most, 1) : 1};
    detector->listener = (wn_vad_listener){ignore_frame, .inputs = gather, .context = &g};
    size_t samples = 0;
    wn_status status = play(detector, file, &g, &samples);
    if (!status && g.kept < g.most)
        status = finish(detector, samples);
    if (g.kept < g.most)
        return status;
    wavenn_error_free(status); /* It is about audio past the last that was wanted. */
    return WN_OK;
}
