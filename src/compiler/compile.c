#include "compiler/compile.h"

#include <string.h>

#include "compiler/choice.h"
#include "compiler/npu/compile.h"
#include "session/admission.h"
#include "session/mode.h"

typedef struct {
    wn_arena *arena;
    wn_compile_options options;
    wn_link link;
    wn_package package;
    wn_npu_build compiled;
    wn_build build;
} job;

/* Gives no program if there is no such build, or if it is damaged. */
static wn_status find_simulated(job *work, wn_build *out_build, wn_program **out_program) {
    wn_paths ids;
    WN_TRY(wn_build_list(work->arena, &work->package, &ids));
    for (size_t i = ids.count; i-- > 0;) {
        if (!wn_is_simulator_build(ids.items[i]))
            continue;
        wn_status damage = wn_build_read(work->arena, &work->package, ids.items[i], out_build);
        if (!damage &&
            !(damage = wn_build_program(work->arena, &work->package, out_build, true, out_program)))
            return WN_OK;
        if (!wn_is_mishap(damage))
            wn_notice(work->options.execution.reporter, "the simulator's plans are not used: %s",
                      wavenn_error_message(damage));
        WN_TRY(wn_dismiss(damage));
    }
    *out_program = NULL;
    return WN_OK;
}

static wn_status record_recipe(job *work, const wn_fitted *fitted, json_t *rewrites) {
    json_auto_t *refused = json_array();
    for (size_t i = 0; i < fitted->refusal_count; i++)
        WN_TRY(wn_json_append(refused,
                              json_pack("{so so}", "name", wn_json_text(fitted->refusals[i].name),
                                        "reason", wn_json_text(fitted->refusals[i].reason))));
    WN_NEED(work->build.recipe =
                wn_json_own(work->arena, json_pack("{ss sO sO}", "target", fitted->target->name,
                                                   "rewrites", rewrites, "cpu_nodes", refused)));
    return WN_OK;
}

static wn_status lower_and_compile(job *work) {
    const wn_compile_options *options = &work->options;
    wn_device *device = work->link.device;
    wn_passes passes = {work->package.manifest.target, options->execution.reporter,
                        options->import.dump};
    wn_fitted fitted;
    WN_NEED(passes.record = wn_json_own(work->arena, json_array()));
    wn_choosing how = {!options->no_optimise, options->execution.mode == WAVENN_STRICT, device};
    wn_progress(passes.reporter, "fitting it to the chip", -1);
    WN_TRY(wn_choose_fit(&passes, work->arena, work->package.model.graph, how, &fitted));
    if (options->tune)
        WN_TRY(wn_passes_tune(&passes, work->arena, device, options->tune_seconds, &fitted));
    WN_TRY(wn_npu_compile(work->arena, device, &fitted, true, passes.reporter, &work->compiled));
    return record_recipe(work, &fitted, passes.record);
}

/* A board prints no cycles to tune by. So it compiles the plans that the simulator's build has
 * stored, with all that was learnt there, unless strict mode wants more or it refuses one. */
static wn_status make_nbgs(job *work) {
    const wn_compile_options *options = &work->options;
    wn_build simulated;
    wn_program *stored = NULL;
    if (!options->model_path && !options->tune && !options->no_optimise &&
        !wn_device_is_simulator(options->execution.device))
        WN_TRY(find_simulated(work, &simulated, &stored));
    wn_status obstacle = stored && options->execution.mode == WAVENN_STRICT
                             ? wn_program_check_strict(stored)
                             : WN_OK;
    stored = obstacle ? NULL : stored;
    WN_TRY(wn_dismiss(obstacle));
    if (!stored)
        return lower_and_compile(work);
    work->build.recipe = simulated.recipe;
    wn_status refusal = wn_npu_compile_program(work->arena, work->link.device, stored,
                                               options->execution.reporter, &work->compiled);
    if (!wn_device_refused(work->link.device, refusal))
        return refusal;
    wn_notice(options->execution.reporter, "the simulator's plans are not used: %s",
              wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    return lower_and_compile(work);
}

static wn_status gather_build(job *work) {
    const wn_npu_build *compiled = &work->compiled;
    wn_build *build = &work->build;
    build->runtime = work->link.runtime;
    build->report = compiled->report;
    for (size_t i = 0; i < compiled->program->partition_count; i++)
        if (compiled->program->partitions[i].on_npu)
            WN_APPEND(work->arena, build->nbgs, build->nbg_count,
                      ((wn_stored_nbg){compiled->compiled[i].nbg}));
    return WN_OK;
}

static wn_status compile_build(job *work) {
    const wn_compile_options *options = &work->options;
    const wn_package *package = &work->package;
    const char *id;
    const wn_sdk *sdk = NULL;
    if (!options->model_path)
        WN_TRY(wn_package_sdk(package, false, &sdk));
    if (!work->link.device)
        WN_TRY(wn_link_open(work->arena, &options->execution, package->manifest.target, sdk, false,
                            &work->link));
    WN_TRY(wn_link_fit(work->arena, &work->link, package));
    id = work->build.runtime_id = wn_field(work->link.runtime, "id");
    if (options->tune && !options->force && !options->model_path && wn_build_exists(package, id))
        return wn_fail(WAVENN_INVALID,
                       "%s is compiled for this runtime already; pass --force to replace that "
                       "build and its receipt with a tuned one",
                       package->path);
    wn_paths kept;
    if (options->model_path) /* A build that may not be lost should not cost a compilation. */
        WN_TRY(wn_package_survivors(work->arena, package, (wn_paths){&id, 1}, &kept));
    wn_status refusal = make_nbgs(work);
    if (wavenn_error_code(refusal) == WAVENN_GRAPH_CREATE && !wn_is_mishap(refusal) &&
        !options->no_optimise)
        return wn_hint(
            refusal,
            "this was the optimised plan; the driver may take the plain one of --no-optimize");
    WN_TRY(refusal);
    if (options->execution.mode == WAVENN_STRICT)
        WN_TRY(wn_program_check_strict(work->compiled.program));
    WN_TRY(gather_build(work));
    return wn_link_close(&work->link);
}

static wn_status compile_folder(job *work, const char *path) {
    const wavenn_reporter *reporter = work->options.execution.reporter;
    wn_package *package = &work->package;
    WN_TRY(wn_package_read(work->arena, path, reporter, package));
    WN_TRY(wn_package_check_whole(package, "compile"));
    WN_TRY(compile_build(work));
    WN_TRY(wn_build_publish(work->arena, package, work->compiled.program, &work->build,
                            work->options.force));
    if (package->is_converted && !work->build.is_upgraded)
        wn_notice(reporter, "%s is now of format 2, which its new build needs", path);
    return WN_OK;
}

static wn_status ask_board_for_target(job *work) {
    const wn_target *target;
    WN_TRY(wn_target_find(WN_DEFAULT_TARGET, &target));
    WN_TRY(wn_link_open(work->arena, &work->options.execution, target, NULL, true, &work->link));
    uint32_t product_id = wn_device_runtime(work->link.device)->product_id;
    if (!(target = wn_target_with_id(product_id)))
        return wn_fail(WAVENN_UNSUPPORTED, "the board's NPU, 0x%x, is not one that wavenn knows",
                       product_id);
    work->options.import.target = target->name;
    return WN_OK;
}

static wn_status compile_model(job *work, const char *package_path) {
    const wn_compile_options *options = &work->options;
    WN_TRY(wn_package_check_output(package_path, options->force));
    if (!options->import.target && !wn_device_is_simulator(options->execution.device))
        WN_TRY(ask_board_for_target(work));
    WN_SCOPED(wn_draft_discard) wn_draft draft = {0};
    WN_TRY(wn_draft_begin(&draft, package_path, options->force));
    WN_TRY(wn_import_draft(work->arena, options->model_path, &options->import, &draft,
                           &work->package));
    WN_TRY(compile_build(work));
    return wn_package_publish(work->arena, &work->package, &draft, work->compiled.program,
                              &work->build);
}

static wn_status record_evidence(const job *work, json_t *evidence) {
    WN_TRY(wn_link_record(&work->link, evidence));
    WN_TRY(wn_json_set(evidence, "run_id", json_string(work->options.execution.run_id)));
    return wn_record_seals(&work->package.manifest, &work->build, evidence);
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
