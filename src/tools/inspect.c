#include "tools/inspect.h"

#include <limits.h>
#include <string.h>

#include "base/file.h"
#include "compiler/choice.h"
#include "compiler/import.h"
#include "compiler/npu/estimate.h"
#include "compiler/npu/report.h"
#include "compiler/passes/specialise.h"
#include "compiler/ports.h"
#include "device/nbg.h"
#include "graph/tail.h"
#include "import/model.h"
#include "tasks/steps.h"

/* Tells each of the report's nodes what it reads, what it gives and what it costs. */
static wn_status add_outline(const wn_model *model, json_t *nodes) {
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const wn_source_role *role = &model->outline[i];
        json_auto_t *reads = json_array();
        for (size_t j = 0; j < role->read_count; j++)
            WN_TRY(wn_json_append(reads, json_integer(role->reads[j])));
        json_t *shape = role->output.name ? wn_json_shape(&role->output.shape) : json_null();
        WN_TRY(wn_fields_add(json_array_get(nodes, i),
                             json_pack("{sO so so sI}", "reads", reads, "output",
                                       wn_json_text(role->output.name), "shape", shape, "macs",
                                       (json_int_t)role->macs)));
    }
    return WN_OK;
}

/* Takes `obstacle`, which may be success. */
static wn_status record_obstacle(json_t *object, const char *key, wn_status obstacle) {
    wn_status status =
        wn_json_set(object, key, wn_json_text(obstacle ? wavenn_error_message(obstacle) : NULL));
    return wn_first_failure(wn_dismiss(obstacle), status);
}

static wn_status add_program(const wn_model *model, const wn_program *program, json_t *report,
                             json_t *summary) {
    WN_TRY(wn_fields_add(summary, json_incref(report)));
    WN_TRY(add_outline(model, json_object_get(summary, "nodes")));
    return record_obstacle(summary, "strict_obstacle", wn_program_check_strict(program));
}

/* What the NPU can take. Nothing has counted cycles yet, so nothing is left out for its price. */
static wn_status add_forecast(wn_arena *arena, const wn_model *model, const wn_target *target,
                              json_t *summary) {
    const wn_passes passes = {target};
    wn_quantised adopted;
    wn_fitted fitted;
    wn_program *program;
    json_t *report;
    WN_TRY(wn_passes_quantise(&passes, arena, model->graph, &(wn_quantise_options){0}, NULL,
                              &adopted));
    WN_TRY(wn_choose_fit(&passes, arena, adopted.graph ? adopted.graph : model->graph,
                         (wn_choosing){.fast = true, .strict = true}, &fitted));
    fitted.source = model->graph;
    WN_TRY(wn_program_place(arena, &fitted, &program));
    WN_TRY(wn_program_report(arena, program, NULL, &report));
    WN_TRY(add_program(model, program, report, summary));
    return wn_fields_add(summary, json_pack("{sn sn}", "cycles", "estimate"));
}

static wn_status add_side(json_t *summary, const char *key, wn_value *const *ports, size_t count,
                          wn_steps (*steps_of)(const wn_value *port)) {
    json_t *list = wn_ports_json(ports, count);
    WN_TRY(wn_json_set(summary, key, list));
    for (size_t i = 0; i < count; i++) {
        wn_steps steps = wn_type_is_float(ports[i]->type) ? (wn_steps){0} : steps_of(ports[i]);
        if (steps.scale)
            WN_TRY(wn_fields_add(
                json_array_get(list, i),
                json_pack("{sf sI}", "scale", steps.scale, "zero_point", (json_int_t)steps.zero)));
    }
    return WN_OK;
}

static wn_status add_ports(const wn_graph *graph, json_t *summary) {
    const wn_graph *end = wn_graph_end(graph);
    WN_TRY(add_side(summary, "inputs", graph->inputs, graph->input_count, wn_input_steps));
    return add_side(summary, "outputs", end->outputs, end->output_count, wn_output_steps);
}

typedef struct {
    wn_build build;
    wn_receipt receipt;
    int rank;
} candidate;

static bool is_weak(const wn_receipt *receipt) {
    return receipt->qualified && receipt->has_weaker_gates;
}

/* A receipt that does not hold is reported, and qualifies nothing. */
static wn_status add_runtime(wn_arena *arena, const wn_package *package, const char *id,
                             json_t *runtimes, candidate *out_candidate) {
    const wn_build *build = &out_candidate->build;
    const wn_receipt *receipt = &out_candidate->receipt;
    WN_TRY(wn_build_read(arena, package, id, &out_candidate->build));
    wn_status damage = wn_receipt_read(arena, build, &out_candidate->receipt);
    const wn_sdk *sdk = wn_build_sdk(build);
    out_candidate->rank = 1 + 4 * receipt->qualified + 2 * wn_is_simulator_build(id) +
                          (sdk == package->manifest.target->sdk);
    json_t *entry =
        json_pack("{so ss ss? sb sb sO?}", "id", wn_json_text(id), "kind", build->runtime_kind,
                  "sdk", sdk ? sdk->version : NULL, "qualified", receipt->qualified, "weaker_gates",
                  is_weak(receipt), "failure", json_object_get(receipt->document, "failure"));
    wn_status status = damage ? record_obstacle(entry, "failure", damage) : WN_OK;
    return wn_first_failure(status, wn_json_append(runtimes, entry));
}

/* A board's driver counts no cycles. */
static json_t *estimate_of(const wn_program *program, double cycles) {
    wn_estimate parts = wn_program_estimate(program, cycles);
    return cycles > 0 ? json_pack("{sf sf sf sf sf}", "total_us", wn_estimate_total(parts),
                                  "npu_us", parts.npu, "calls_us", parts.calls, "copies_us",
                                  parts.copies, "cpu_us", parts.cpu)
                      : json_null();
}

static wn_status add_build(wn_arena *arena, const wn_package *package, const candidate *chosen,
                           json_t *summary) {
    const wn_build *build = &chosen->build;
    wn_program *program;
    WN_TRY(wn_build_program(arena, package, build, false, &program));
    if (json_array_size(json_object_get(build->report, "nodes")) != program->graph->source_count)
        return wn_fail(WAVENN_INVALID, "the report in %s is not of its program", build->folder);
    WN_TRY(add_program(&package->model, program, build->report, summary));
    WN_TRY(wn_json_set(summary, "estimate", estimate_of(program, wn_number(summary, "cycles"))));
    json_t *nbgs = json_array();
    WN_TRY(wn_json_set(summary, "nbg", nbgs));
    for (size_t i = 0; i < build->nbg_count; i++)
        WN_TRY(wn_json_append(nbgs,
                              json_sprintf(WN_RUNTIMES "/%s/" WN_NBG_FILE, build->runtime_id, i)));
    json_object_del(chosen->receipt.document, "device_report");
    return wn_fields_add(summary, json_pack("{sb sb sb so sO? sO?}", "compiled", true, "qualified",
                                            chosen->receipt.qualified, "weaker_gates",
                                            is_weak(&chosen->receipt), "runtime",
                                            wn_json_text(build->runtime_id), "rewrites",
                                            json_object_get(build->recipe, "rewrites"), "receipt",
                                            chosen->receipt.document));
}

static wn_status add_manifest(wn_arena *arena, const wn_package *package, json_t *summary) {
    const wn_manifest *manifest = &package->manifest;
    wn_task task;
    WN_TRY(wn_context(wn_task_from_json(arena, manifest->task, &task), "%s", package->path));
    WN_TRY(add_ports(package->model.graph, summary));
    return wn_fields_add(
        summary,
        json_pack("{ss si sb ss ss ss sO sO sn sn sn}", "kind", "package", "format",
                  package->is_converted ? 1 : manifest->version, "stripped", !package->source_path,
                  "target", manifest->target->name, "precision", manifest->precision,
                  "model_sha256", manifest->model_sha256, "task", manifest->task, "quantisation",
                  manifest->quantisation, "runtime", "rewrites", "receipt"));
}

/* Of several builds it shows a qualified one, and then the simulator's, which has the cycles,
 * and then that of the target's SDK. */
static wn_status inspect_package(wn_arena *arena, const char *path, const char *runtime_id,
                                 json_t *summary) {
    wn_package package;
    wn_paths ids;
    candidate chosen = {0};
    WN_TRY(wn_package_read(arena, path, NULL, &package));
    WN_TRY(add_manifest(arena, &package, summary));
    WN_TRY(wn_build_list(arena, &package, &ids));
    json_t *runtimes = json_array();
    WN_TRY(wn_json_set(summary, "runtimes", runtimes));
    for (size_t i = 0; i < ids.count; i++) {
        candidate next = {0};
        WN_TRY(add_runtime(arena, &package, ids.items[i], runtimes, &next));
        if (runtime_id && strcmp(runtime_id, ids.items[i]) == 0)
            next.rank = INT_MAX;
        if (next.rank > chosen.rank)
            chosen = next;
    }
    return ids.count ? add_build(arena, &package, &chosen, summary)
                     : add_forecast(arena, &package.model, package.manifest.target, summary);
}

static wn_status list_sources(const wn_graph *model, json_t *summary) {
    json_t *nodes = json_array();
    WN_TRY(wn_json_set(summary, "nodes", nodes));
    for (size_t i = 0; i < model->source_count; i++)
        WN_TRY(wn_json_append(
            nodes, json_pack("{so so sn sn sn}", "name", wn_json_text(model->sources[i].name), "op",
                             wn_json_text(model->sources[i].op), "engine", "reason", "cycles")));
    return WN_OK;
}

static wn_status inspect_model(wn_arena *arena, const char *path, const wn_target *target,
                               wn_tensors shapes, json_t *summary) {
    wn_graph *model, *graph;
    wn_tensors bindings;
    WN_TRY(wn_model_read(arena, path, &model));
    WN_TRY(wn_bind_inputs(arena, model, shapes, &bindings));
    WN_TRY(wn_fields_add(summary, json_pack("{ss ss}", "kind", "model", "target", target->name)));
    wn_status obstacle = wn_bindings_check(bindings);
    if (!obstacle && !(obstacle = wn_specialise(arena, model, bindings, &graph))) {
        WN_TRY(add_ports(graph, summary));
        wn_model specialised = {graph};
        WN_TRY(wn_graph_outline(arena, graph, &specialised.outline));
        return add_forecast(arena, &specialised, target, summary);
    }
    WN_TRY(record_obstacle(summary, "unplaced", obstacle));
    WN_TRY(add_ports(model, summary));
    return list_sources(model, summary);
}

/* Goes by the name too, so that a damaged NBG is not called a damaged model. */
static wn_status read_if_nbg(wn_arena *arena, const char *path, wn_bytes *out_nbg) {
    WN_TRY(wn_file_read(arena, path, WN_LARGEST_PACKAGE_FILE, out_nbg));
    const char *dot = strrchr(path, '.');
    bool named = dot && (strcmp(dot, ".nb") == 0 || strcmp(dot, ".nbg") == 0);
    if (!named && strncmp((const char *)out_nbg->data, "VPMN", 4) != 0)
        *out_nbg = (wn_bytes){0};
    return WN_OK;
}

static wn_status describe_nbg(wn_bytes nbg, json_t *summary) {
    WN_TRY(wn_nbg_describe(nbg, summary));
    return wn_json_set(summary, "kind", json_string("nbg"));
}

static wn_status add_defaults(json_t *summary) {
    return wn_fields_add(summary, json_pack("{sb sb sb s[]}", "compiled", false, "qualified", false,
                                            "weaker_gates", false, "nbg"));
}

wn_status wn_inspect_build(wn_arena *arena, const char *path, const char *runtime_id,
                           json_t **out_summary) {
    WN_NEED(*out_summary = wn_json_own(arena, json_object()));
    WN_TRY(add_defaults(*out_summary));
    return inspect_package(arena, path, runtime_id, *out_summary);
}

wn_status wn_inspect(wn_arena *arena, const char *path, const char *target, wn_tensors shapes,
                     json_t **out_summary) {
    bool is_package = wn_path_is_folder(path);
    wn_bytes nbg = {0};
    if (!is_package)
        WN_TRY(read_if_nbg(arena, path, &nbg));
    if ((is_package || nbg.data) && (target || shapes.count))
        return wn_fail(WAVENN_USAGE, "--target and --shape are for a bare model");
    json_t *summary;
    WN_NEED(*out_summary = summary = wn_json_own(arena, json_object()));
    if (nbg.data)
        return wn_context(describe_nbg(nbg, summary), "%s", path);
    WN_TRY(add_defaults(summary));
    if (is_package)
        return inspect_package(arena, path, NULL, summary);
    const wn_target *known;
    WN_TRY(wn_target_find(target ? target : WN_DEFAULT_TARGET, &known));
    return inspect_model(arena, path, known, shapes, summary);
}
