#include "tasks/task.h"

#include <string.h>

#include "base/names.h"
#include "session/inputs.h"

static const char no_task[] = "none";

static const wn_task_kind *const kinds[] = {
#define WN_TASK(name) &wn_task_##name,
#include "tasks/tasks.def"
#undef WN_TASK
};

const wn_task_kind *wn_task_kind_at(size_t index) {
    return index < WN_COUNT(kinds) ? kinds[index] : NULL;
}

const char *wn_task_name_at(size_t index) {
    return index < WN_COUNT(kinds) ? kinds[index]->name : NULL;
}

static const wn_task_kind *kind_named(const char *name) {
    for (size_t i = 0; i < WN_COUNT(kinds); i++)
        if (strcmp(name, kinds[i]->name) == 0)
            return kinds[i];
    return NULL;
}

wn_status wn_task_kind_find(const char *name, const wn_task_kind **out_kind) {
    *out_kind = kind_named(name);
    return *out_kind ? WN_OK
                     : wn_fail(WAVENN_USAGE, "the task is %s, not '%s'",
                               wn_names(wn_task_name_at).text, name);
}

wn_status wn_task_create(wn_arena *arena, const wn_task_kind *kind, wn_task *out_task) {
    *out_task = (wn_task){kind};
    if (!kind || !kind->options_size)
        return WN_OK;
    WN_NEED(out_task->options = wn_arena_alloc(arena, 1, kind->options_size));
    for (const wn_task_option *option = kind->options; option->key; option++)
        wn_option_reset(option, out_task->options);
    return WN_OK;
}

wn_status wn_task_to_json(wn_arena *arena, const wn_task *task, json_t **out_json) {
    const wn_task_kind *kind = task->kind;
    json_t *json;
    WN_NEED(json = wn_json_own(arena, json_pack("{ss}", "kind", kind ? kind->name : no_task)));
    for (size_t i = 0; kind && kind->options[i].key; i++)
        WN_TRY(wn_json_set(json, kind->options[i].key,
                           wn_option_json(&kind->options[i], task->options)));
    if (task->stream_input)
        WN_TRY(wn_json_set(json, "stream",
                           json_pack("{sosi}", "input", wn_json_text(task->stream_input), "axis",
                                     task->stream_axis)));
    *out_json = json;
    return WN_OK;
}

wn_status wn_task_from_json(wn_arena *arena, const json_t *json, wn_task *out_task) {
    *out_task = (wn_task){0};
    if (!json)
        return WN_OK;
    json_error_t error;
    const char *name, *stream_input = NULL;
    int stream_axis = 0;
    if (json_unpack_ex((json_t *)json, &error, 0, "{ss s?{sssi}}", "kind", &name, "stream", "input",
                       &stream_input, "axis", &stream_axis) != 0)
        return wn_fail(WAVENN_INVALID, "the task's options are damaged: %s", error.text);
    const wn_task_kind *kind = kind_named(name);
    if (!kind && strcmp(name, no_task) != 0)
        return wn_fail(WAVENN_UNSUPPORTED, "the task '%s' is unknown; update wavenn", name);
    WN_TRY(wn_task_create(arena, kind, out_task));
    out_task->stream_axis = stream_axis;
    if (stream_input)
        WN_NEED(out_task->stream_input = wn_arena_text(arena, stream_input));
    for (size_t i = 0; kind && kind->options[i].key; i++)
        WN_TRY(wn_option_from_json(arena, &kind->options[i],
                                   json_object_get(json, kind->options[i].key), out_task->options));
    return WN_OK;
}

wn_status wn_task_fit(const wn_task *task, const wn_graph *graph, const wavenn_reporter *reporter) {
    return task->kind && task->kind->fit ? task->kind->fit(task, graph, reporter) : WN_OK;
}

wn_status wn_task_streaming_of(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                               wn_tensors shapes, wn_task_streaming *out_streaming) {
    *out_streaming = (wn_task_streaming){0};
    if (task->kind && task->kind->streaming)
        return task->kind->streaming(arena, task, graph, shapes, out_streaming);
    return task->stream_input ? wn_task_stream_axis(arena, task, graph, out_streaming) : WN_OK;
}

wn_status wn_task_stream_axis(wn_arena *arena, const wn_task *task, const wn_graph *graph,
                              wn_task_streaming *out_streaming) {
    const wn_value *input = wn_graph_find(graph, task->stream_input);
    int from_end = input && task->stream_axis < 0 ? input->shape.rank : 0;
    wn_time_axis time = {task->stream_input, task->stream_axis + from_end};
    out_streaming->axes.count = 1;
    WN_NEED(out_streaming->axes.items = wn_arena_copy(arena, &time, sizeof time));
    return WN_OK;
}

wn_status wn_input_sets_add(wn_arena *arena, wn_input_sets *sets, wn_tensors inputs) {
    wn_tensors copy;
    WN_TRY(wn_tensors_copy(arena, inputs, &copy));
    WN_APPEND(arena, sets->items, sets->count, copy);
    return WN_OK;
}
