#include "compiler/compile.h"

#include <string.h>

#include <wavenn/toolchain.h>

#include "compiler/npu/compile.h"
#include "session/admission.h"
#include "session/mode.h"

typedef struct {
    wn_arena *arena;
    wn_compile_options options;
    wn_link link;
    wn_replay replay;
    wn_build build;
} job;

/* A board cannot be bisected, and prints no cycles to tune by. So what was learnt on the simulator
 * carries over to it. */
static wn_status find_recipe(job *work, json_t **out_recipe) {
    const char **ids;
    size_t count;
    WN_TRY(wn_build_list(work->arena, &work->replay.package, &ids, &count));
    for (size_t i = 0; i < count; i++) {
        wn_build build;
        wn_status damage = wn_build_read(work->arena, &work->replay.package, ids[i], &build);
        const char *kind = damage ? "" : wn_field(json_object_get(build.record, "runtime"), "kind");
        WN_TRY(wn_dismiss(damage));
        if (strcmp(kind, "simulator") == 0)
            *out_recipe = json_object_get(build.record, "recipe");
    }
    return WN_OK;
}

static wn_status choose_recipe(job *work, const wn_target *target, json_t **out_recipe) {
    const wn_compile_options *options = &work->options;
    *out_recipe = NULL;
    if (!options->model_path && !options->tune && !options->no_optimise &&
        !wn_device_is_simulator(options->execution.device))
        WN_TRY(find_recipe(work, out_recipe));
    if (*out_recipe)
        return WN_OK;
    WN_TRY(wn_recipe_create(work->arena, target, out_recipe));
    WN_TRY(wn_recipe_add_lowering(*out_recipe, work->replay.graph, !options->no_optimise));
    if (!options->tune)
        return WN_OK;
    return wn_npu_tune(work->link.device, work->replay.graph, *out_recipe, options->tune_seconds,
                       options->execution.reporter);
}

static wn_status record_build(job *work, json_t *recipe, const wn_npu_build *compiled) {
    wn_build *build = &work->build;
    json_t *fingerprint;
    WN_TRY(wn_program_fingerprint(work->arena, compiled->program, &fingerprint));
    build->runtime_id = wn_field(work->link.runtime, "id");
    WN_NEED(build->record =
                wn_json_own(work->arena,
                            json_pack("{sO sO sO sO}", "runtime", work->link.runtime, "recipe",
                                      recipe, "program", fingerprint, "report", compiled->report)));
    for (size_t i = 0; i < compiled->program->partition_count; i++)
        if (compiled->program->partitions[i].on_npu)
            WN_APPEND(work->arena, build->nbgs, build->nbg_count, compiled->compiled[i].nbg);
    return WN_OK;
}

static wn_status compile_build(job *work) {
    const wavenn_session_options *execution = &work->options.execution;

    const wn_target *target = work->replay.target;
    if (!work->link.device)
        WN_TRY(wn_link_open(work->arena, execution, target, false, &work->link));
    if (work->options.tune && !work->options.force && !work->options.model_path &&
        wn_build_exists(&work->replay.package, wn_field(work->link.runtime, "id")))
        return wn_fail(WAVENN_INVALID,
                       "%s is compiled for this runtime already; pass --force to replace that "
                       "build and its receipt with a tuned one",
                       work->replay.package.path);
    wn_paths kept;
    if (work->options.model_path) /* A build that may not be lost should not cost a compilation. */
        WN_TRY(wn_package_survivors(work->arena, &work->replay.package,
                                    wn_field(work->link.runtime, "id"), &kept));
    json_t *recipe;
    wn_npu_build compiled;
    WN_TRY(choose_recipe(work, target, &recipe));
    wn_status refusal = wn_npu_compile(work->arena, work->link.device, work->replay.graph, recipe,
                                       true, execution->reporter, &compiled);
    if (wavenn_error_code(refusal) == WAVENN_GRAPH_CREATE && !wn_is_mishap(refusal) &&
        !work->options.no_optimise)
        return wn_hint(
            refusal,
            "this was the optimised plan; the driver may take the plain one of --no-optimize");
    WN_TRY(refusal);
    if (execution->mode == WAVENN_STRICT)
        WN_TRY(wn_program_check_strict(compiled.program));
    WN_TRY(record_build(work, recipe, &compiled));
    return wn_link_close(&work->link);
}

static wn_status compile_folder(job *work, const char *path) {
    WN_TRY(wn_replay_package(work->arena, path, &work->replay));
    WN_TRY(compile_build(work));
    return wn_build_write(work->arena, &work->replay.package, &work->build, work->options.force);
}

static wn_status ask_board_for_target(job *work) {
    const wn_target *target;
    WN_TRY(wn_target_find(WN_DEFAULT_TARGET, &target));
    WN_TRY(wn_link_open(work->arena, &work->options.execution, target, true, &work->link));
    uint32_t product_id = wn_device_runtime(work->link.device)->product_id;
    if (!(target = wn_target_with_id(product_id)))
        return wn_fail(WAVENN_UNSUPPORTED, "the board's NPU, 0x%x, is not one that wavenn knows",
                       product_id);
    work->options.import.target = target->name;
    return WN_OK;
}

static wn_status compile_model(job *work, const char *package_path) {
    const wn_compile_options *options = &work->options;
    WN_TRY(wn_import_check_output(options->model_path, package_path, &options->import,
                                  options->force));

    if (!options->import.target && !wn_device_is_simulator(options->execution.device))
        WN_TRY(ask_board_for_target(work));
    wn_package *package = &work->replay.package;
    WN_TRY(
        wn_import_make(work->arena, options->model_path, package_path, &options->import, package));
    WN_TRY(wn_replay_again(work->arena, &work->replay));
    WN_TRY(compile_build(work));
    return wn_package_write(work->arena, package, &work->build, options->force);
}

static wn_status record_evidence(const job *work, json_t *evidence) {
    WN_TRY(wn_link_record(&work->link, evidence));
    WN_TRY(wn_json_set(evidence, "run_id", json_string(work->options.execution.run_id)));
    return wn_record_seals(work->replay.package.manifest, work->build.record, evidence);
}

wn_status wn_compile(const char *package_path, const wn_compile_options *options,
                     json_t *evidence) {
    WN_SCRATCH(scratch);
    job work = {.arena = &scratch, .options = *options};
    wavenn_session_options *execution = &work.options.execution;
    if (options->tune && options->no_optimise)
        return wn_fail(WAVENN_USAGE, "--tune and --no-optimize exclude each other");
    WN_TRY(wn_mode_needs_npu(execution->mode, "compile"));
    WN_TRY(wn_run_id(&scratch, execution->run_id, &execution->run_id));
    if (execution->device)
        WN_TRY(wn_device_check_name(execution->device));
    wn_status status = options->model_path ? compile_model(&work, package_path)
                                           : compile_folder(&work, package_path);
    status = wn_first_failure(status, wn_link_close(&work.link));
    return evidence ? wn_first_failure(status, record_evidence(&work, evidence)) : status;
}

wavenn_error *wavenn_compile(const char *model_path, const char *package_path,
                             const wavenn_compile_options *options) {
    wavenn_compile_options given;
    WN_TRY(wn_options_adopt(options, &given, sizeof given));
    if (!package_path)
        return wn_fail(WAVENN_USAGE, "wavenn_compile needs the package's path");
    if (!model_path && (given.target || given.shape_count || given.precision ||
                        given.calibration_count || given.task))
        return wn_fail(WAVENN_USAGE,
                       "a package keeps the target, shapes, precision and task of its import");
    wn_compile_options full = {.model_path = model_path,
                               .import = {.target = given.target,
                                          .shapes = {(wn_tensor *)given.shapes, given.shape_count},
                                          .quantise.precision = given.precision,
                                          .calibration = given.calibration,
                                          .calibration_count = given.calibration_count,
                                          .reporter = given.reporter},
                               .execution = {.size = sizeof full.execution,
                                             .device = given.device,
                                             .reporter = given.reporter},
                               .tune = given.tune,
                               .no_optimise = given.no_optimize,
                               .force = given.force};
    if (given.task)
        WN_TRY(wn_task_kind_parse(given.task, &full.import.task.kind));
    if (full.import.task.kind == WN_TASK_CLASSIFY)
        full.import.task = wn_task_classify();
    return wn_compile(package_path, &full, NULL);
}
