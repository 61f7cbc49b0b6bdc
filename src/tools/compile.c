/* The public call that compiles. It fills the command's own flags, and takes the same steps. */
#include <wavenn/toolchain.h>

#include <math.h>
#include <string.h>

#include "tools/flags/compile.h"
#include "tools/outputs.h"

typedef struct {
    wn_arena *arena;
    const char *model_path, *package_path;
    wavenn_compile_options given;
    wn_compile_flags flags;
    wn_flag_list table;
} job;

static wn_status take_fields(job *work) {
    const wavenn_compile_options *given = &work->given;
    wn_compile_flags *flags = &work->flags;
    wn_import_flags *import = &flags->import;
    flags->execution.options.device = given->device;
    flags->execution.options.watchdog_seconds = given->watchdog_seconds;
    flags->options.tune = given->tune;
    flags->options.no_optimise = given->no_optimize;
    flags->options.force = given->force;
    import->options.target = given->target;
    import->options.quantise.precision = given->precision;
    import->task.kind = given->task;
    import->shapes.tensors = (wn_tensors){(wn_tensor *)given->shapes, given->shape_count};
    for (size_t i = 0; i < given->calibration_count; i++)
        WN_APPEND(work->arena, import->calibration.items, import->calibration.count,
                  given->calibration[i]);
    return WN_OK;
}

/* Once the flags are resolved: 0 is these fields' default, where a flag's asks for no gate. */
static void take_limits(job *work) {
    wn_gate_flags *gates = &work->flags.gates;
    if (!isnan(gates->min_agreement) || !isnan(gates->min_task_snr))
        return;
    gates->min_agreement = work->given.min_agreement;
    gates->min_task_snr = work->given.min_task_snr_db;
    work->flags.options.import.quantise.limits =
        (wn_task_limits){gates->min_agreement, gates->min_task_snr};
}

static const wn_flag *find_flag(wn_flag_list table, const char *name) {
    for (size_t i = 0; i < table.count; i++)
        if (strcmp(table.items[i].name, name) == 0)
            return &table.items[i];
    return NULL;
}

static wn_status take_flag(job *work, const wavenn_flag *given) {
    const wn_flag *flag = find_flag(work->table, given->name ? given->name : "");
    if (!flag || flag->target == &work->flags.import.output)
        return wn_fail(WAVENN_USAGE,
                       "wavenn_compile has no option '%s'; name one of `wavenn compile --help` "
                       "without its dashes",
                       given->name ? given->name : "");
    if ((flag->kind == WN_FLAG_SWITCH) != !given->value)
        return wn_fail(WAVENN_USAGE, "--%s %s value", flag->name,
                       given->value ? "takes no" : "needs a");
    bool is_list = flag->kind == WN_FLAG_REPEATED || flag->kind == WN_FLAG_MANY;
    for (const wavenn_flag *earlier = work->given.flags; !is_list && earlier < given; earlier++)
        if (strcmp(earlier->name, flag->name) == 0)
            return wn_fail(WAVENN_USAGE, "--%s is given twice, and takes no list", flag->name);
    return wn_flag_store(work->arena, flag, given->value);
}

static wn_status read_options(job *work) {
    wn_compile_flags *flags = &work->flags;
    const wn_flag table[] = {
        wn_compile_group(flags), {"force", WN_FLAG_SWITCH, &flags->options.force}, {0}};
    WN_TRY(wn_flags_flatten(work->arena, table, &work->table));
    WN_TRY(take_fields(work));
    for (size_t i = 0; i < work->given.flag_count; i++)
        WN_TRY(take_flag(work, &work->given.flags[i]));
    WN_TRY(wn_compile_flags_resolve(work->arena, flags, work->model_path, work->package_path,
                                    work->given.reporter));
    take_limits(work);
    return WN_OK;
}

static wn_status check_outputs(const job *work) {
    wn_uses uses = {0};
    if (work->model_path)
        WN_TRY(wn_uses_add(work->arena, &uses, WN_WRITES_PACKAGE, work->package_path));
    WN_TRY(wn_flags_add_uses(work->arena, work->table, &uses));
    WN_TRY(wn_uses_add(work->arena, &uses, WN_READS_MODEL,
                       work->model_path ? work->model_path : work->package_path));
    return wn_outputs_check(uses, work->flags.options.force);
}

/* The evidence is then the qualification's. */
static wn_status qualify(const job *work, json_t **out_evidence) {
    const wn_compile_flags *flags = &work->flags;
    wn_qualify_options options =
        wn_gate_flags_options(&flags->gates, flags->qualify, flags->execution.options);
    wn_qualification result;
    wn_status status = wn_qualify(work->arena, work->package_path, &options, &result);
    return wn_first_failure(status, wn_session_evidence(result.session, work->arena, out_evidence));
}

wavenn_error *wavenn_compile(const char *model_path, const char *package_path,
                             const wavenn_compile_options *options) {
    WN_SCRATCH(scratch);
    job work = {&scratch, model_path, package_path};
    const wn_compile_flags *flags = &work.flags;
    json_t *evidence;
    WN_TRY(wn_options_adopt(options, &work.given, sizeof work.given));
    if (!package_path)
        return wn_fail(WAVENN_USAGE, "wavenn_compile needs the package's path");
    WN_TRY(read_options(&work));
    WN_TRY(check_outputs(&work));
    WN_TRY(wn_session_evidence(NULL, &scratch, &evidence));
    wn_status status =
        wn_compile(package_path, &flags->options, flags->execution.evidence ? evidence : NULL);
    if (!status)
        wn_import_dump_end(&flags->import, work.given.reporter);
    if (!status && flags->qualify.count)
        status = qualify(&work, &evidence);
    if (!flags->execution.evidence)
        return status;
    return wn_first_failure(status, wn_execution_record(&flags->execution, "compile",
                                                        flags->options.force, evidence, status));
}
