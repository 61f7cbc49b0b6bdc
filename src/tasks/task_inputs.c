/* From files to a graph's inputs, for qualification and calibration. */
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "media/npz.h"
#include "session/inputs.h"
#include "session/sequence.h"
#include "session/session.h"
#include "tasks/denoise/dfn.h"
#include "tasks/task.h"

static bool ends_with(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

/* Only a model that takes bytes leaves no doubt about what to do with pixels. */
static wn_status add_photo(wn_arena *arena, const wn_graph *graph, const char *path,
                           wn_input_sets *sets) {
    if (graph->input_count != 1 || graph->inputs[0]->type != WAVENN_U8)
        return wn_fail(WAVENN_INVALID,
                       "%s is a photo, and nothing says how this model wants its pixels; import it "
                       "with --task classify, and --mean, --scale or --bgr as it needs",
                       path);
    wn_task plain = wn_task_classify();
    return wn_image_inputs(arena, &plain, graph, path, sets);
}

typedef struct {
    wn_arena *arena;
    wn_input_sets runs;
} gatherer;

static wn_status gather(void *context, wn_tensors inputs) {
    gatherer *seen = context;
    WN_TRY(wn_tensors_copy(seen->arena, inputs, &inputs));
    WN_APPEND(seen->arena, seen->runs.items, seen->runs.count, inputs);
    return WN_OK;
}

/* Plays a whole sequence through a streamed graph, and keeps runs that are spread over it. */
static wn_status add_sequence(wn_arena *arena, const wn_graph *graph, wn_tensors sequence,
                              size_t most, wn_input_sets *sets) {
    WN_SCRATCH(scratch);
    gatherer seen = {&scratch};
    wavenn_session *session;
    wavenn_session_options on_cpu = {sizeof on_cpu, WAVENN_CPU};
    wn_tensors kept;
    WN_TRY(wn_session_open_graph(&scratch, graph, NULL, &on_cpu, &session));
    WN_TRY(wn_sequence_run_whole(&scratch, graph, session, sequence, gather, &seen, &kept));
    size_t count = WN_MIN(most, seen.runs.count);
    for (size_t i = 0; i < count; i++) {
        size_t middle = (2 * i + 1) * seen.runs.count / (2 * count);
        WN_TRY(wn_tensors_copy(arena, seen.runs.items[middle], &kept));
        WN_APPEND(arena, sets->items, sets->count, kept);
    }
    return WN_OK;
}

static wn_status load(wn_arena *arena, const wn_task *task, const wn_graph *graph, const char *path,
                      size_t most, wn_input_sets *sets) {
    if (!task->kind &&
        (ends_with(path, ".jpg") || ends_with(path, ".jpeg") || ends_with(path, ".png")))
        return add_photo(arena, graph, path, sets);
    if (ends_with(path, ".npy"))
        return wn_fail(
            WAVENN_INVALID,
            "%s holds one array with no name; save it with numpy.savez, under the input's name",
            path);
    if (!ends_with(path, ".npz"))
        switch (task->kind) {
        case WN_TASK_CLASSIFY: return wn_image_inputs(arena, task, graph, path, sets);
        case WN_TASK_DENOISE: return wn_dfn_inputs(arena, graph, path, most, sets);
        default: return wn_audio_inputs(arena, task, graph, path, most, sets);
        }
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
    static const char *const endings[] = {".txt", ".md", ".tsv", ".csv", ".json", ".scv"};
    for (size_t i = 0; i < WN_COUNT(endings); i++)
        if (ends_with(path, endings[i]))
            return true;
    return !strchr(strrchr(path, '/'), '.');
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
