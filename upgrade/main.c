/* wavenn-upgrade-1 PACKAGE FOLDER: replays a package of format 1, and writes what format 2 adds to
 * it into FOLDER. On failure it prints the error's code and message, and exits with 1, or 2 for a
 * mishap. */
#include <stdio.h>
#include <string.h>

#include "compiler/npu/program.h"
#include "compiler/passes/rewrite.h"
#include "compiler/passes/specialise.h"
#include "compiler/stream/twin.h"
#include "graph/print.h"
#include "import/model.h"
#include "package/build.h"
#include "package/program_file.h"

typedef struct {
    wn_arena arena;
    const char *path, *folder;
    json_t *manifest;
    wn_model model;
    wn_unquantised unquantised;
} job;

static wn_status read_binding(wn_arena *arena, const json_t *json, wn_tensor *binding) {
    WN_TRY(wn_json_to_shape(json_object_get(json, "shape"), &binding->shape));
    const json_t *elements = json_object_get(json, "elements");
    if (!json_is_array(elements))
        return WN_OK;
    if (json_array_size(elements) != wn_shape_count(&binding->shape))
        return wn_fail(WAVENN_INVALID, "the elements of '%s' do not fit its shape", binding->name);
    WN_TRY(wn_tensor_alloc(arena, binding));
    for (size_t i = 0; i < json_array_size(elements); i++)
        wn_element_store(binding->type, binding->data, i,
                         json_number_value(json_array_get(elements, i)));
    return WN_OK;
}

static wn_status rewrite(wn_arena *arena, wn_graph *graph, const json_t *rewrites,
                         wn_graph **out_graph) {
    *out_graph = graph;
    if (json_is_array(rewrites) && json_array_size(rewrites) == 0)
        return WN_OK;
    WN_TRY(wn_graph_clone(arena, graph, out_graph));
    return wn_rewrites_apply(*out_graph, rewrites);
}

/* The rewrites before the first that rounds. */
static wn_status find_origin(job *work, const json_t *rewrites) {
    json_auto_t *exact = json_array();
    for (size_t i = 0; i < json_array_size(rewrites); i++) {
        json_t *entry = json_array_get(rewrites, i);
        const char *name = wn_field(entry, "name");
        if (!strcmp(name, "quantise") || !strcmp(name, "unsigned_per_tensor"))
            break;
        WN_TRY(wn_json_append(exact, json_incref(entry)));
    }
    return rewrite(&work->arena, work->unquantised.graph, exact, &work->unquantised.origin);
}

static wn_status replay_model(job *work, wn_bytes source) {
    wn_arena *arena = &work->arena;
    wn_model *made = &work->model;
    wn_graph *model, *graph;
    wn_task task;
    WN_TRY(wn_onnx_decode(arena, source, NULL, &model));
    WN_NEW(arena, made->bindings.items, made->bindings.count = model->input_count);
    for (size_t i = 0; i < model->input_count; i++) {
        made->bindings.items[i] = wn_value_tensor(model->inputs[i]);
        WN_TRY(read_binding(arena, json_array_get(json_object_get(work->manifest, "bindings"), i),
                            &made->bindings.items[i]));
    }
    WN_TRY(wn_specialise(arena, model, made->bindings, &graph));
    WN_TRY(wn_graph_outline(arena, graph, &made->outline));
    WN_TRY(rewrite(arena, graph, json_object_get(work->manifest, "preparation"), &graph));
    const json_t *rewrites =
        json_object_get(json_object_get(work->manifest, "quantisation"), "rewrites");
    WN_TRY(rewrite(arena, graph, rewrites, &made->graph));
    if (made->graph != graph) {
        work->unquantised.graph = graph;
        WN_TRY(find_origin(work, rewrites));
    }
    wn_status unknown = wn_task_from_json(arena, json_object_get(work->manifest, "task"), &task);
    return unknown ? wn_dismiss(unknown)
                   : wn_twin_make(arena, model, made->graph, &task, &made->twin);
}

static wn_status read_model(job *work) {
    const char *path;
    wn_bytes source;
    wn_digest digest;
    WN_NEED(path = wn_arena_printf(&work->arena, "%s/" WN_MANIFEST, work->path));
    WN_TRY(wn_sealed_read(&work->arena, path, (wn_format){"wavenn-package", 1}, &work->manifest));
    WN_NEED(path = wn_arena_printf(&work->arena, "%s/" WN_SOURCE, work->path));
    WN_TRY(wn_file_read(&work->arena, path, WN_LARGEST_PACKAGE_FILE, &source));
    WN_TRY(wn_check_digest(path, wn_hash(source.data, source.size),
                           wn_field(work->manifest, "source_sha256")));
    WN_TRY(wn_context(replay_model(work, source), "the package %s cannot be replayed", work->path));
    WN_TRY(wn_graph_hash(work->model.graph, &digest));
    if (strcmp(digest.hex, wn_field(work->manifest, "graph_sha256")) != 0)
        return wn_seal_broken("%s does not give the graph that was sealed: the model or its "
                              "weights were swapped",
                              path);
    return WN_OK;
}

static wn_status check_program(const wn_program *program, const json_t *sealed) {
    wn_digest graph;
    const json_t *plans = json_object_get(sealed, "plan_sha256");
    size_t count = 0;
    WN_TRY(wn_graph_hash(program->graph, &graph));
    bool same = strcmp(graph.hex, wn_field(sealed, "graph_sha256")) == 0;
    for (size_t i = 0; same && i < program->partition_count; i++)
        if (program->partitions[i].on_npu) {
            const char *plan = json_string_value(json_array_get(plans, count++));
            same = plan && strcmp(plan, program->partitions[i].plan_sha256.hex) == 0;
        }
    return same && count == json_array_size(plans) ? WN_OK : wn_seal_broken("another program");
}

/* The replayed graph points into the heap, and a stored program into model.bin. */
static wn_status share_constants(wn_arena *arena, const wn_graph *replayed, const wn_graph *loaded,
                                 wn_graph **out_graph) {
    WN_TRY(wn_graph_clone(arena, replayed, out_graph));
    for (size_t i = 0; i < WN_MIN(loaded->value_count, (*out_graph)->value_count); i++) {
        wn_value *value = (*out_graph)->values[i];
        wn_tensor ours = wn_value_tensor(value), stored = wn_value_tensor(loaded->values[i]);
        if (ours.data && stored.data && wn_tensor_bytes(&ours) == wn_tensor_bytes(&stored) &&
            memcmp(ours.data, stored.data, wn_tensor_bytes(&ours)) == 0)
            value->data = stored.data;
    }
    return WN_OK;
}

/* A build that cannot be read is left for wavenn to refuse, in its own words. */
static wn_status convert_build(job *work, const wn_model *loaded, const char *folder,
                               json_t *programs) {
    WN_SCRATCH(scratch);
    const char *path;
    json_t *build;
    wn_graph *graph;
    wn_program *program;
    wn_digest digest;
    WN_NEED(path = wn_arena_printf(&scratch, "%s/" WN_BUILD, folder));
    wn_status damage = wn_sealed_read(&scratch, path, (wn_format){"wavenn-build", 1}, &build);
    if (damage)
        return wn_dismiss(damage);
    const char *seal = wn_field(build, "seal"), *id = strrchr(folder, '/') + 1;
    if (strcmp(wn_field(json_object_get(build, "runtime"), "id"), id) != 0)
        return WN_OK;
    WN_TRY(share_constants(&scratch, work->model.graph, loaded->graph, &graph));
    damage = wn_program_build(&scratch, graph, json_object_get(build, "recipe"), &program);
    if (damage || (damage = check_program(program, json_object_get(build, "program"))))
        return wn_first_failure(wn_dismiss(damage), wn_json_set(programs, seal, json_string("")));
    WN_NEED(path = wn_arena_printf(&scratch, "%s/" WN_RUNTIMES "/%s", work->folder, id));
    WN_TRY(wn_folder_make(path));
    WN_TRY(wn_program_store(program, loaded, path, &digest));
    return wn_json_set(programs, seal, json_string(digest.hex));
}

static wn_status convert_builds(job *work, const char *graph_sha256) {
    const char *runtimes;
    wn_paths folders = {0};
    wn_model loaded;
    json_t *programs = json_object();
    WN_TRY(wn_json_set(work->manifest, "upgraded_programs", programs));
    WN_TRY(wn_model_load(&work->arena, work->folder, graph_sha256,
                         wn_field(work->manifest, "source_sha256"), &loaded));
    WN_NEED(runtimes = wn_arena_printf(&work->arena, "%s/" WN_RUNTIMES, work->path));
    if (wn_path_exists(runtimes))
        WN_TRY(wn_folder_list(&work->arena, runtimes, &folders.items, &folders.count));
    for (size_t i = 0; i < folders.count; i++)
        if (wn_path_is_folder(folders.items[i]))
            WN_TRY(convert_build(work, &loaded, folders.items[i], programs));
    return WN_OK;
}

static wn_status convert(job *work) {
    wn_digest graph, before;
    const char *path;
    WN_TRY(read_model(work));
    json_t *manifest = work->manifest;
    WN_TRY(wn_model_store(&work->model, wn_field(manifest, "source_sha256"), work->folder, &graph));
    WN_TRY(wn_json_set(manifest, "graph_sha256", json_string(graph.hex)));
    if (work->unquantised.graph) {
        WN_TRY(wn_unquantised_store(&work->unquantised, graph.hex, work->folder, &before));
        WN_TRY(wn_json_set(manifest, "unquantised_sha256", json_string(before.hex)));
    }
    WN_TRY(convert_builds(work, graph.hex));
    WN_TRY(wn_json_set(manifest, "upgraded_from", json_string(wn_field(manifest, "seal"))));
    WN_TRY(wn_seal(manifest, (wn_format){"wavenn-package", 2}));
    WN_NEED(path = wn_arena_printf(&work->arena, "%s/" WN_MANIFEST, work->folder));
    return wn_json_write(path, manifest, false);
}

int main(int count, char **arguments) {
    if (count != 3) {
        fputs("wavenn runs this program itself: use `wavenn upgrade PKG`\n", stderr);
        return 3;
    }
    job work = {.path = arguments[1], .folder = arguments[2]};
    wn_status status = convert(&work);
    if (status)
        printf("%d %s", (int)wavenn_error_code(status), wavenn_error_message(status));
    int code = !status ? 0 : wn_is_mishap(status) ? 2 : 1;
    wavenn_error_free(status);
    wn_arena_release(&work.arena);
    return code;
}
