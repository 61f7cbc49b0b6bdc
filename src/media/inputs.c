#include "media/inputs.h"

#include "base/path.h"
#include "media/image.h"
#include "media/mono.h"
#include "media/npz.h"
#include "session/inputs.h"
#include "session/sequence.h"
#include "session/session.h"
#include "signal/resample.h"
#include "tasks/photo.h"

typedef struct {
    const char *path;
    wn_audio_info info;
    int rate;
    wn_mono *mono;
    wn_resampler *resampler;
    float *samples, *end; /* what that has given */
    bool has_ended;
} sound_file;

static wn_status read_sound(void *context, const float **out_samples, size_t *out_count) {
    sound_file *file = context;
    for (file->end = file->samples; file->end == file->samples && !file->has_ended;) {
        wn_mono_block block;
        WN_TRY(wn_mono_read(file->mono, &block));
        file->has_ended = !block.count;
        WN_TRY(block.count ? wn_resampler_push(file->resampler, block.samples, block.count)
                           : wn_resampler_flush(file->resampler));
    }
    *out_samples = file->samples;
    *out_count = (size_t)(file->end - file->samples);
    return WN_OK;
}

static wn_status measure_sound(void *context, double *out_count) {
    const sound_file *file = context;
    int64_t frames = 0;
    if (file->info.frames >= 0)
        WN_TRY(wn_audio_count(file->path, (wn_pcm){0}, INT64_MAX, &frames));
    *out_count = (double)frames * file->rate / file->info.rate;
    return WN_OK;
}

static wn_status open_sound(wn_arena *owner, const char *path, int rate, wn_sound *out_sound) {
    sound_file *file;
    wn_audio_reader *reader;
    WN_NEW(owner, file, 1);
    WN_TRY(wn_audio_open(owner, path, (wn_pcm){0}, NULL, &reader));
    *file = (sound_file){path, wn_audio_describe(reader), rate};
    *out_sound = (wn_sound){read_sound, measure_sound, file};
    WN_TRY(wn_resampler_create(owner, file->info.rate, rate,
                               (wn_audio_sink){wn_audio_gather, &file->end}, &file->resampler));
    int64_t most = WN_MONO_BLOCK + 2 * wn_resampler_need(file->resampler, 1);
    WN_NEW(owner, file->samples, (size_t)wn_resampler_yield(file->resampler, most));
    return wn_mono_create(owner, reader, 0, &file->mono);
}

const wn_decoders wn_media_decoders = {wn_image_read, open_sound};

bool wn_is_photo(const char *path) {
    return wn_path_ends_in(path, ".jpg .jpeg .png");
}

/* With no task, only a model that takes bytes leaves no doubt about what to do with pixels. */
wn_status wn_photo_read_input(wn_arena *arena, const wn_task *task, wn_tensors ports,
                              const char *path, wn_tensors *out_inputs) {
    wn_task used = *task;
    if (!task->kind && ports.count == 1 && ports.items->type == WAVENN_U8)
        WN_TRY(wn_task_create(arena, &wn_task_image, &used));
    if (!used.kind || used.kind->inputs != wn_photo_inputs)
        return wn_fail(WAVENN_INVALID,
                       "%s is a photo, and nothing says how this model wants its pixels; import it "
                       "with --task classify, detect, segment or image, and --mean, --scale or "
                       "--bgr as it needs",
                       path);
    out_inputs->count = 1;
    WN_NEW(arena, out_inputs->items, 1);
    return wn_photo_tensor(arena, used.options, ports, &wn_media_decoders, path, out_inputs->items);
}

/* What is no photo is tried as audio. */
static wn_status add_without_task(wn_arena *arena, const wn_task *task, const wn_task_file *file,
                                  wn_input_sets *sets) {
    if (!wn_is_photo(file->path))
        return wn_task_vad.inputs(arena, task, file, sets);
    wn_tensors ports, set = {0};
    WN_TRY(wn_input_ports(arena, file->graph, &ports));
    WN_TRY(wn_photo_read_input(arena, task, ports, file->path, &set));
    WN_APPEND(arena, sets->items, sets->count, set);
    return WN_OK;
}

typedef struct {
    wn_arena *arena;
    wn_input_sets runs;
} gatherer;

static wn_status gather(void *context, wn_tensors inputs) {
    gatherer *seen = context;
    return wn_input_sets_add(seen->arena, &seen->runs, inputs);
}

/* Plays a whole sequence through a streamed graph, and keeps runs that are spread over it. */
static wn_status add_sequence(wn_arena *arena, const wn_graph *graph, wn_tensors sequence,
                              size_t most, wn_input_sets *sets) {
    WN_SCRATCH(scratch);
    gatherer seen = {&scratch};
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wn_tensors outputs;
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &on_cpu, &session));
    WN_TRY(wn_sequence_run_whole(&scratch, graph, session, sequence, gather, &seen, &outputs));
    size_t count = WN_MIN(most, seen.runs.count);
    for (size_t i = 0; i < count; i++) {
        size_t middle = (2 * i + 1) * seen.runs.count / (2 * count);
        WN_TRY(wn_input_sets_add(arena, sets, seen.runs.items[middle]));
    }
    return WN_OK;
}

static wn_status load(wn_arena *arena, const wn_task *task, const wn_graph *graph, const char *path,
                      size_t most, wn_input_sets *sets) {
    if (wn_path_ends_in(path, ".npy"))
        return wn_fail(
            WAVENN_INVALID,
            "%s holds one array with no name; save it with numpy.savez, under the input's name",
            path);
    wn_task_file file = {path, &wn_media_decoders, graph, most};
    if (!wn_path_ends_in(path, ".npz"))
        return (task->kind ? task->kind->inputs : add_without_task)(arena, task, &file, sets);
    wn_tensors tensors;
    WN_TRY(wn_npz_read(arena, path, &tensors));
    if (wn_sequence_wanted(graph, tensors))
        return wn_context(add_sequence(arena, graph, tensors, most, sets), "%s", path);
    WN_APPEND(arena, sets->items, sets->count, tensors);
    return WN_OK;
}

static wn_status add_file(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                          const char *path, size_t most, wn_input_sets *sets) {
    wn_tensors ports;
    WN_TRY(wn_input_ports(arena, graph, &ports));
    size_t done = sets->count;
    WN_TRY(load(arena, task, graph, path, most, sets));
    while (done < sets->count) {
        wn_tensors *set = &sets->items[done];
        wn_tensor *ordered;
        WN_NEW(arena, ordered, ports.count);
        WN_TRY(wn_context(wn_inputs_match(ports, set->items, set->count, ordered), "%s", path));
        set->items = ordered;
        WN_APPEND(arena, sets->paths, done, path);
    }
    return WN_OK;
}

/* Folders of data tend to hold notes on it too. */
static bool is_note(const char *path) {
    return wn_path_ends_in(path, ".txt .md .tsv .csv .json .scv") || !*wn_path_ending(path);
}

bool wn_is_task_input(const char *path) {
    return !wn_path_is_folder(path) && !is_note(path);
}

wn_status wn_task_inputs(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                         const char *path, size_t most_per_file, wn_input_sets *sets) {
    if (!wn_path_is_folder(path))
        return add_file(arena, task, graph, path, most_per_file, sets);
    const char **paths;
    size_t count, before = sets->count;
    WN_TRY(wn_folder_list(arena, path, &paths, &count));
    for (size_t i = 0; i < count; i++)
        if (wn_is_task_input(paths[i]))
            WN_TRY(add_file(arena, task, graph, paths[i], most_per_file, sets));
    if (sets->count == before)
        return wn_fail(WAVENN_INVALID, "the folder %s holds no inputs", path);
    return WN_OK;
}
