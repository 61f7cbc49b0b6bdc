#include "compiler/import.h"

#include "base/file.h"

#include "compiler/passes/rewrite.h"
#include "compiler/passes/specialise.h"
#include "compiler/quantise/held_out.h"
#include "compiler/stream/prepare.h"
#include "graph/print.h"
#include "import/model.h"
#include "session/replay.h"
#include "tools/agreement.h"
#include "tools/outputs.h"

enum { WINDOWS_PER_RECORDING = 16 };

wn_status wn_model_as_onnx(wn_arena *arena, const char *path, wn_bytes *out_onnx) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    WN_TRY(wn_file_read(arena, path, WN_LARGEST_PACKAGE_FILE, out_onnx));
    wn_status refusal = wn_onnx_decode(&scratch, *out_onnx, NULL, &graph);
    if (!refusal)
        return WN_OK;
    WN_TRY(wn_dismiss(refusal));
    WN_TRY(wn_model_read(&scratch, path, &graph));
    return wn_onnx_encode(arena, graph, out_onnx);
}

static wn_status quantise(wn_graph *graph, const wn_target *target,
                          const wn_import_options *options, json_t *section) {
    WN_SCRATCH(scratch);
    wn_quantise_options wanted = options->quantise;
    wanted.reporter = options->reporter;
    for (size_t i = 0; i < options->calibration_count; i++)
        WN_TRY(wn_task_inputs(&scratch, &options->task, graph, options->calibration[i],
                              WINDOWS_PER_RECORDING, &wanted.calibration));
    WN_TRY(wn_calibration_mark(wanted.calibration, json_object_get(section, "calibrated_on")));
    json_t *rewrites = json_object_get(section, "rewrites");
    WN_TRY(wn_quantise_plan(graph, target, &wanted, rewrites, json_object_get(section, "record")));
    return wn_rewrites_apply(graph, rewrites);
}

/* Makes `graph` what the package computes, and records how in the manifest. */
static wn_status prepare(wn_graph *graph, const wn_target *target, const char *model_path,
                         const wn_import_options *options, json_t *manifest) {
    WN_TRY(wn_fields_add(manifest, json_pack("{s[] s{s[] s[] s{}}}", "preparation", "quantisation",
                                             "rewrites", "calibrated_on", "record")));
    json_t *preparation = json_object_get(manifest, "preparation");
    WN_TRY(wn_stream_prepare(options, graph, preparation));
    WN_TRY(wn_rewrites_apply(graph, preparation));
    WN_TRY(quantise(graph, target, options, json_object_get(manifest, "quantisation")));
    bool integers = wn_graph_is_quantised(graph);
    if (!target->has_float16 && !integers)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the NN cores of %s take no floats; quantise the model with `wavenn compile "
                       "%s -o PKG --target %s --precision u8 --calibrate FOLDER`",
                       target->name, model_path, target->name);
    const char *asked = options->quantise.precision;
    return wn_json_set(manifest, "precision",
                       json_string(asked      ? asked
                                   : integers ? "as-quantised"
                                              : "fp16"));
}

static wn_status describe(wn_arena *arena, const wn_graph *graph, wn_tensors bindings,
                          const wn_task *task, json_t *manifest) {
    wn_digest digest;
    json_t *task_json;
    WN_TRY(wn_graph_hash(graph, &digest));
    WN_TRY(wn_task_to_json(arena, task, &task_json));
    json_t *fields = json_pack("{ss sO so so so}", "graph_sha256", digest.hex, "task", task_json,
                               "bindings", wn_bindings_json(bindings), "inputs",
                               wn_ports_json(graph->inputs, graph->input_count), "outputs",
                               wn_ports_json(graph->outputs, graph->output_count));
    return wn_fields_add(manifest, fields);
}

/* It starts from the bytes that will be stored, as every replay will. */
static wn_status fill_manifest(wn_arena *arena, wn_bytes source, const wn_target *target,
                               const char *model_path, const wn_import_options *options,
                               json_t *manifest) {
    wn_graph *model, *graph;
    wn_tensors bindings;
    WN_TRY(wn_onnx_decode(arena, source, NULL, &model));
    wn_tensors shapes;
    WN_TRY(wn_stream_bindings(arena, options, model, &shapes));
    WN_TRY(wn_bind_inputs(arena, model, shapes, &bindings));
    WN_TRY(wn_bindings_check(bindings));
    WN_TRY(wn_specialise(arena, model, bindings, &graph));
    WN_TRY(prepare(graph, target, model_path, options, manifest));
    return describe(arena, graph, bindings, &options->task, manifest);
}

wn_status wn_import_make(wn_arena *arena, const char *model_path, const char *package_path,
                         const wn_import_options *options, wn_package *out_package) {
    WN_SCRATCH(scratch);
    const wn_target *target;
    wn_bytes source;
    wn_digest digest;
    json_t *manifest;
    WN_TRY(wn_target_find(options->target ? options->target : WN_DEFAULT_TARGET, &target));
    WN_TRY(wn_quantise_check(target, &options->quantise, options->calibration_count > 0));
    wn_progress(options->reporter, "importing", -1);
    WN_TRY(wn_model_as_onnx(arena, model_path, &source));
    WN_TRY(wn_hash_file(model_path, &digest));
    WN_NEED(manifest = wn_json_own(
                arena, json_pack("{ss ss}", "target", target->name, "model_sha256", digest.hex)));
    WN_TRY(wn_context(fill_manifest(&scratch, source, target, model_path, options, manifest), "%s",
                      model_path));
    return wn_package_make(arena, package_path, manifest, source, out_package);
}

wn_status wn_import_check_output(const char *model_path, const char *package_path,
                                 const wn_import_options *options, bool force) {
    WN_SCRATCH(scratch);
    wn_uses uses = {0};
    WN_TRY(wn_uses_add(&scratch, &uses, WN_WRITES_PACKAGE, package_path));
    WN_TRY(wn_uses_add(&scratch, &uses, WN_READS_MODEL, model_path));
    for (size_t i = 0; i < options->calibration_count; i++)
        WN_TRY(wn_uses_add(&scratch, &uses, WN_READS_INPUTS, options->calibration[i]));
    return wn_outputs_check(uses, force);
}

wn_status wn_import(const char *model_path, const char *package_path,
                    const wn_import_options *options, bool force) {
    WN_SCRATCH(scratch);
    wn_package package;
    WN_TRY(wn_import_check_output(model_path, package_path, options, force));
    WN_TRY(wn_import_make(&scratch, model_path, package_path, options, &package));
    return wn_package_write(&scratch, &package, NULL, force);
}
