#include "tools/inspect.h"

#include <string.h>

#include "base/file.h"
#include "compiler/import.h"
#include "compiler/npu/report.h"
#include "compiler/passes/specialise.h"
#include "device/nbg.h"
#include "graph/infer.h"
#include "import/model.h"
#include "session/admission.h"

/* Tells each of the report's nodes what it reads, what it gives and what it costs. */
static wn_status add_topology(const wn_graph *graph, json_t *nodes) {
    for (size_t i = 0; i < json_array_size(nodes); i++)
        WN_TRY(wn_fields_add(json_array_get(nodes, i),
                             json_pack("{s[] sn sn si}", "reads", "output", "shape", "macs", 0)));
    WN_EACH_NODE (node, graph) {
        json_t *entry = node->origin_count ? json_array_get(nodes, node->origins[0]) : NULL;
        if (!entry)
            continue;
        for (size_t i = 0; i < node->input_count; i++) {
            const wn_node *producer = node->inputs[i] ? node->inputs[i]->producer : NULL;
            if (producer && producer->origin_count && producer->origins[0] != node->origins[0])
                WN_TRY(wn_json_append(json_object_get(entry, "reads"),
                                      json_integer((json_int_t)producer->origins[0])));
        }
        const wn_value *output = node->outputs[0];
        json_int_t macs = json_integer_value(json_object_get(entry, "macs"));
        WN_TRY(wn_json_set(entry, "macs", json_integer(macs + (json_int_t)wn_node_macs(node))));
        if (output)
            WN_TRY(wn_fields_add(entry, json_pack("{so so}", "output", wn_json_text(output->name),
                                                  "shape", wn_json_shape(&output->shape))));
    }
    return WN_OK;
}

/* Takes `obstacle`, which may be success. */
static wn_status record_obstacle(json_t *object, const char *key, wn_status obstacle) {
    wn_status status =
        wn_json_set(object, key, wn_json_text(obstacle ? wavenn_error_message(obstacle) : NULL));
    return wn_first_failure(wn_dismiss(obstacle), status);
}

static wn_status add_program(const wn_graph *source, const wn_program *program,
                             const json_t *report, json_t *summary) {
    WN_TRY(wn_fields_add(summary, json_deep_copy(report)));
    WN_TRY(add_topology(source, json_object_get(summary, "nodes")));
    return record_obstacle(summary, "strict_obstacle", wn_program_check_strict(program));
}

/* Where the compiler would put each node. Nothing has counted cycles yet. */
static wn_status add_forecast(wn_arena *arena, const wn_graph *source, const wn_graph *graph,
                              const wn_target *target, json_t *summary) {
    json_t *recipe, *report;
    wn_program *program;

    WN_TRY(wn_recipe_create(arena, target, &recipe));
    json_auto_t *record = json_object();
    WN_TRY(wn_quantise_plan(graph, target, &(wn_quantise_options){0},
                            json_object_get(recipe, "rewrites"), record));
    WN_TRY(wn_recipe_add_lowering(recipe, graph, true));
    WN_TRY(wn_program_build(arena, graph, recipe, &program));
    WN_TRY(wn_program_report(arena, program, NULL, &report));
    WN_TRY(add_program(source, program, report, summary));
    return wn_json_set(summary, "cycles", json_null());
}

typedef struct {
    wn_build build;
    json_t *receipt;
    int rank;
} candidate;

/* A receipt that does not hold is reported, and qualifies nothing. */
static wn_status survey_runtime(wn_arena *arena, const wn_package *package, const char *id,
                                json_t *summary, candidate *out_candidate) {
    WN_TRY(wn_build_read(arena, package, id, &out_candidate->build));
    wn_status damage = wn_receipt_read(arena, &out_candidate->build, &out_candidate->receipt);
    const json_t *receipt = out_candidate->receipt;
    bool qualified = json_is_true(json_object_get(receipt, "qualified"));
    const char *kind = wn_field(json_object_get(out_candidate->build.record, "runtime"), "kind");
    out_candidate->rank = 1 + 2 * qualified + (strcmp(kind, "simulator") == 0);
    json_t *entry = json_pack("{so ss sb sO?}", "id", wn_json_text(id), "kind", kind, "qualified",
                              qualified, "failure", json_object_get(receipt, "failure"));
    wn_status status = damage ? record_obstacle(entry, "failure", damage) : WN_OK;
    return wn_first_failure(status, wn_json_append(json_object_get(summary, "runtimes"), entry));
}

static wn_status add_build(wn_arena *arena, const wn_replay *replay, const candidate *chosen,
                           json_t *summary) {
    const json_t *record = chosen->build.record, *nbgs = json_object_get(record, "nbg");
    wn_program *program;
    WN_TRY(wn_replay_build(arena, replay, &chosen->build, &program));
    WN_TRY(add_program(replay->source, program, json_object_get(record, "report"), summary));
    for (size_t i = 0; i < json_array_size(nbgs); i++)
        WN_TRY(wn_json_append(json_object_get(summary, "nbg"),
                              json_string(wn_field(json_array_get(nbgs, i), "path"))));
    json_object_del(chosen->receipt, "device_report");
    return wn_fields_add(summary,
                         json_pack("{sb sb so sO? sO?}", "compiled", true, "qualified",
                                   json_is_true(json_object_get(chosen->receipt, "qualified")),
                                   "runtime", wn_json_text(chosen->build.runtime_id), "rewrites",
                                   json_object_get(json_object_get(record, "recipe"), "rewrites"),
                                   "receipt", chosen->receipt));
}

/* Of several builds it shows a qualified one, and then the simulator's, which has the cycles. */
static wn_status inspect_package(wn_arena *arena, const char *path, json_t *summary) {
    static const char *const copied[] = {"target", "precision", "task",
                                         "inputs", "outputs",   "model_sha256"};
    wn_replay replay;
    WN_TRY(wn_replay_package(arena, path, &replay));
    const json_t *manifest = replay.package.manifest;
    wn_task task;
    WN_TRY(
        wn_context(wn_task_from_json(arena, json_object_get(manifest, "task"), &task), "%s", path));
    for (size_t i = 0; i < WN_COUNT(copied); i++)
        WN_TRY(wn_fields_add(summary,
                             json_pack("{sO?}", copied[i], json_object_get(manifest, copied[i]))));
    const json_t *record = json_object_get(json_object_get(manifest, "quantisation"), "record");
    WN_TRY(
        wn_fields_add(summary, json_pack("{sO? ss s[] sn sn sn}", "quantisation", record, "kind",
                                         "package", "runtimes", "runtime", "rewrites", "receipt")));
    const char **ids;
    size_t count;
    candidate chosen = {0};
    WN_TRY(wn_build_list(arena, &replay.package, &ids, &count));
    for (size_t i = 0; i < count; i++) {
        candidate next = {0};
        WN_TRY(survey_runtime(arena, &replay.package, ids[i], summary, &next));
        if (next.rank > chosen.rank)
            chosen = next;
    }
    return count ? add_build(arena, &replay, &chosen, summary)
                 : add_forecast(arena, replay.source, replay.graph, replay.target, summary);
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

static wn_status add_ports(const wn_graph *graph, json_t *summary) {
    return wn_fields_add(
        summary, json_pack("{so so}", "inputs", wn_ports_json(graph->inputs, graph->input_count),
                           "outputs", wn_ports_json(graph->outputs, graph->output_count)));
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
        return add_forecast(arena, graph, graph, target, summary);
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
    WN_TRY(wn_fields_add(summary,
                         json_pack("{sb sb s[]}", "compiled", false, "qualified", false, "nbg")));
    if (is_package)
        return inspect_package(arena, path, summary);
    const wn_target *known;
    WN_TRY(wn_target_find(target ? target : WN_DEFAULT_TARGET, &known));
    return inspect_model(arena, path, known, shapes, summary);
}
