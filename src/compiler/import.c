#include "compiler/import.h"

#include "base/file.h"

#include "compiler/denoiser/denoiser.h"
#include "compiler/passes/specialise.h"
#include "compiler/ports.h"
#include "compiler/quantise/held_out.h"
#include "compiler/sizes.h"
#include "compiler/stream/twin.h"
#include "compiler/streaming.h"
#include "graph/deciding.h"
#include "graph/tail.h"
#include "graph/traits.h"
#include "import/model.h"
#include "media/inputs.h"

enum { WINDOWS_PER_RECORDING = 16 };

/* A model as one ONNX file, and the graph of just those bytes. */
typedef struct {
    wn_bytes onnx;
    wn_graph *graph;
    wn_digest file_sha256; /* of the file that was given, which may have been converted */
    bool converted;
} source;

static void release(void *arena) {
    wn_arena_release(arena);
}

/* An arena that may be released before its owner. */
static wn_status part_of(wn_arena *owner, wn_arena **out_part) {
    WN_NEW(owner, *out_part, 1);
    return wn_arena_defer(owner, release, *out_part);
}

/* The weights may be large, so they are never in memory more than twice. */
static wn_status read_source(wn_arena *owner, const char *path, wn_cut cut, source *out_source) {
    wn_arena *file, *decoded;
    wn_bytes *onnx = &out_source->onnx;
    WN_TRY(part_of(owner, &file));
    WN_TRY(part_of(owner, &decoded));
    WN_TRY(wn_file_read(file, path, WN_LARGEST_PACKAGE_FILE, onnx));
    out_source->file_sha256 = wn_hash(onnx->data, onnx->size);
    wn_status refusal =
        cut.count ? WN_OK : wn_onnx_decode(decoded, *onnx, NULL, &out_source->graph);
    out_source->converted = cut.count || refusal;
    if (!out_source->converted)
        return WN_OK;
    WN_TRY(wn_dismiss(refusal));
    wn_arena_release(decoded);
    WN_TRY(wn_model_consume(decoded, *onnx, file, path, cut, &out_source->graph));
    wn_arena_release(file);
    WN_TRY(wn_onnx_encode(owner, out_source->graph, onnx));
    wn_arena_release(decoded);
    return wn_context(wn_onnx_decode(owner, *onnx, NULL, &out_source->graph), "%s", path);
}

/* A denoiser's source holds its description too, and all of its models. */
static wn_status read_for_task(wn_arena *owner, const char *path, const wn_import_options *options,
                               source *out_source) {
    WN_SCRATCH(scratch);
    wn_graph *described = NULL;
    if (options->task.kind == &wn_task_denoise && !options->cut.count)
        WN_TRY(wn_denoiser_read(&scratch, path, options->reporter, &described,
                                &out_source->file_sha256));
    if (!described) {
        wn_arena_release(&scratch);
        return read_source(owner, path, options->cut, out_source);
    }
    out_source->converted = true;
    WN_TRY(wn_onnx_encode(owner, described, &out_source->onnx));
    return wn_context(wn_onnx_decode(owner, out_source->onnx, NULL, &out_source->graph), "%s",
                      path);
}

wn_status wn_model_as_onnx(wn_arena *arena, const char *path, wn_bytes *out_onnx) {
    source model = {0};
    WN_TRY(read_source(arena, path, (wn_cut){0}, &model));
    *out_onnx = model.onnx;
    return WN_OK;
}

/* One import. Its graphs live until they are stored. */
typedef struct {
    wn_arena *arena;
    const char *model_path;
    const wn_import_options *options;
    const wn_target *target;
    wn_quantise_options quantise; /* as settled for the target */
    json_t *manifest;
    wn_model model;
    wn_unquantised unquantised; /* zeroed if nothing quantises the model */
} job;

static wn_passes passes_of(const job *work, json_t *record) {
    return (wn_passes){work->target, work->options->reporter, work->options->dump, record};
}

static wn_status quantise(job *work, json_t *section) {
    WN_SCRATCH(scratch);
    const wn_import_options *options = work->options;
    wn_graph *graph = work->model.graph;
    wn_quantise_options wanted = work->quantise;
    wanted.reporter = options->reporter;
    wanted.task = &options->task;
    if (options->calibration_count && !wn_quantise_calibrates(&wanted) &&
        !wn_graph_multiplies(graph))
        return wn_fail(WAVENN_USAGE, "--calibrate goes with --precision u8, i8, i16 or mixed; in "
                                     "FP16 it serves only a model that multiplies activations");
    for (size_t i = 0; i < options->calibration_count; i++)
        WN_TRY(wn_task_inputs(&scratch, &options->task, graph, options->calibration[i],
                              WINDOWS_PER_RECORDING, &wanted.calibration));
    if (wn_quantise_calibrates(&wanted))
        WN_TRY(wn_calibration_mark(wanted.calibration, json_object_get(section, "calibrated_on")));
    else if (options->calibration_count)
        WN_TRY(wn_sizes_attach(graph, wanted.calibration));
    wn_passes passes = passes_of(work, json_object_get(section, "rewrites"));
    wn_quantised made;
    WN_TRY(wn_passes_quantise(&passes, work->arena, graph, &wanted,
                              json_object_get(section, "record"), &made));
    if (made.graph) {
        work->unquantised = (wn_unquantised){graph, made.origin};
        work->model.graph = made.graph;
    }
    return WN_OK;
}

/* Makes the graph what the package computes, and records how in the manifest. */
static wn_status prepare(job *work) {
    const wn_import_options *options = work->options;
    const wn_target *target = work->target;
    json_t *manifest = work->manifest;
    WN_TRY(wn_fields_add(manifest, json_pack("{s[] s{s[] s[] s{}}}", "preparation", "quantisation",
                                             "rewrites", "calibrated_on", "record")));
    wn_passes passes = passes_of(work, json_object_get(manifest, "preparation"));
    wn_stream_form form;
    WN_TRY(wn_passes_show(&passes, WN_SPECIALISE, work->model.graph));
    WN_TRY(wn_stream_choose(work->arena, options, work->model.graph, &form));
    WN_TRY(wn_passes_stream(&passes, work->model.graph, form));
    WN_TRY(quantise(work, json_object_get(manifest, "quantisation")));
    bool integers = wn_graph_is_quantised(work->model.graph);
    if (!target->has_float16 && !integers)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the NN cores of %s take no floats; quantise the model with `wavenn compile "
                       "%s -o PKG --target %s --calibrate FOLDER`",
                       target->name, work->model_path, target->name);
    const char *asked = work->quantise.precision;
    return wn_json_set(manifest, "precision",
                       json_string(asked      ? asked
                                   : integers ? "as-quantised"
                                              : "fp16"));
}

static wn_status note_open_settings(const job *work, const wn_graph *model) {
    bool *deciding;
    WN_NEW(work->arena, deciding, model->input_count);
    WN_TRY(wn_deciding_inputs(model, WN_WITH_BRANCHES, deciding));
    for (size_t i = 0; i < model->input_count; i++)
        if (deciding[i] && wn_is_setting(model->inputs[i]) && !work->model.bindings.items[i].data)
            wn_notice(
                work->options->reporter,
                "an input chooses a branch, so each run computes both; --fix %s=VALUE keeps one",
                model->inputs[i]->name);
    return WN_OK;
}

static wn_status make_graphs(job *work, const wn_graph *model) {
    wn_arena *arena = work->arena;
    wn_model *made = &work->model;
    wn_tensors shapes;
    WN_TRY(wn_stream_bindings(arena, work->options, model, &shapes));
    WN_TRY(wn_bind_inputs(arena, model, shapes, &made->bindings));
    WN_TRY(wn_bindings_check(made->bindings));
    WN_TRY(wn_specialise(arena, model, made->bindings, &made->graph));
    WN_TRY(note_open_settings(work, model));
    WN_TRY(wn_task_fit(&work->options->task, made->graph, work->options->reporter));
    WN_TRY(wn_graph_outline(arena, made->graph, &made->outline));
    WN_TRY(prepare(work));
    return wn_twin_make(arena, model, made->graph, &work->options->task, &made->twin);
}

static wn_status describe(const job *work) {
    const wn_graph *graph = work->model.graph, *end = wn_graph_end(graph);
    json_t *task;
    WN_TRY(wn_task_to_json(work->arena, &work->options->task, &task));
    json_t *fields =
        json_pack("{sO so so so}", "task", task, "bindings", wn_bindings_json(work->model.bindings),
                  "inputs", wn_ports_json(graph->inputs, graph->input_count), "outputs",
                  wn_ports_json(end->outputs, end->output_count));
    return wn_fields_add(work->manifest, fields);
}

static wn_status store(const job *work, const source *given, const char *folder) {
    const char *path;
    wn_bytes onnx = given->onnx;
    wn_digest digest = given->converted ? wn_hash(onnx.data, onnx.size) : given->file_sha256;
    WN_TRY(wn_folder_make(folder));
    WN_NEED(path = wn_arena_printf(work->arena, "%s/" WN_SOURCE, folder));
    WN_TRY(wn_file_write(path, onnx.data, onnx.size, false));
    WN_TRY(wn_json_set(work->manifest, "source_sha256", json_string(digest.hex)));
    return wn_package_store(work->manifest, &work->model, &work->unquantised, folder);
}

static wn_status import_into(const char *model_path, const wn_import_options *options,
                             const wn_draft *draft) {
    WN_SCRATCH(scratch);
    job work = {&scratch, model_path, options, .quantise = options->quantise};
    source given = {0};
    WN_TRY(wn_target_find(options->target ? options->target : WN_DEFAULT_TARGET, &work.target));
    bool is_fp16 = work.target->has_float16 && !wn_quantise_calibrates(&work.quantise);
    WN_TRY(wn_quantise_settle(work.target, options->calibration_count && !is_fp16, &work.quantise));
    wn_progress(options->reporter, "importing", -1);
    WN_TRY(read_for_task(&scratch, model_path, options, &given));
    WN_NEED(work.manifest =
                wn_json_own(&scratch, json_pack("{ss ss}", "target", work.target->name,
                                                "model_sha256", given.file_sha256.hex)));
    WN_TRY(wn_context(make_graphs(&work, given.graph), "%s", model_path));
    WN_TRY(describe(&work));
    return wn_context(store(&work, &given, draft->path), "%s was not made", draft->final_path);
}

wn_status wn_import_draft(wn_arena *arena, const char *model_path, const wn_import_options *options,
                          const wn_draft *draft, wn_package *out_package) {
    WN_TRY(import_into(model_path, options, draft));
    return wn_package_read_draft(arena, draft->final_path, draft->path, out_package);
}

wn_status wn_import(const char *model_path, const char *package_path,
                    const wn_import_options *options, bool force) {
    WN_SCRATCH(scratch);
    wn_package package;
    WN_TRY(wn_package_check_output(package_path, force));
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, package_path, force));
    WN_TRY(wn_import_draft(&scratch, model_path, options, &draft, &package));
    return wn_package_publish(&scratch, &package, &draft, NULL, NULL);
}
