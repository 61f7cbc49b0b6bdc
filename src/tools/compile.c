/* The public call that compiles. Like the command, it first sees that no output destroys an input.
 */
#include <wavenn/toolchain.h>

#include "compiler/compile.h"
#include "tools/outputs.h"

static wn_status check_output(const char *model_path, const char *package_path,
                              const wn_import_options *options, bool force) {
    WN_SCRATCH(scratch);
    wn_uses uses = {0};
    WN_TRY(wn_uses_add(&scratch, &uses, WN_WRITES_PACKAGE, package_path));
    WN_TRY(wn_uses_add(&scratch, &uses, WN_READS_MODEL, model_path));
    for (size_t i = 0; i < options->calibration_count; i++)
        WN_TRY(wn_uses_add(&scratch, &uses, WN_READS_INPUTS, options->calibration[i]));
    return wn_outputs_check(uses, force);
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
    wn_compile_options full = {
        .model_path = model_path,
        .import = {.target = given.target,
                   .shapes = {(wn_tensor *)given.shapes, given.shape_count},
                   .quantise = {.precision = given.precision,
                                .limits = {given.min_agreement, given.min_task_snr_db}},
                   .calibration = given.calibration,
                   .calibration_count = given.calibration_count,
                   .reporter = given.reporter},
        .execution = {.size = sizeof full.execution,
                      .device = given.device,
                      .reporter = given.reporter},
        .tune = given.tune,
        .no_optimise = given.no_optimize,
        .force = given.force};
    WN_SCRATCH(scratch);
    const wn_task_kind *kind = NULL;
    if (given.task)
        WN_TRY(wn_task_kind_find(given.task, &kind));
    WN_TRY(wn_task_create(&scratch, kind, &full.import.task));
    if (model_path)
        WN_TRY(check_output(model_path, package_path, &full.import, full.force));
    return wn_compile(package_path, &full, NULL);
}
