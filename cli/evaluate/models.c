/* The model that is evaluated, its source, and their agreement. */
#include <string.h>

#include "evaluate/evaluate.h"
#include "tasks/detect/detector.h"
#include "tasks/steps.h"

/* Average precision counts boxes of any score. */
static const double faintest_score = 0.001;

static const wn_photo_options *options_of(const vision_model *model) {
    return model->task.options;
}

static wn_status open_vision(evaluation *job, vision_model *model) {
    wavenn_vision_options limits = job->limits.options;
    const wn_task_kind *kind = job->models[EVALUATED].task.kind;
    limits.task = model == job->models ? job->task.kind : kind->name;
    if (kind == &wn_task_detect && !limits.min_score && job->labels_path)
        limits.min_score = faintest_score;
    return wn_vision_open(&job->call->arena, model->session, &model->task, &limits, &model->vision);
}

/* The task's flags are for whichever of the two is a bare model. */
static wn_status open_evaluated(evaluation *job) {
    cli_call *call = job->call;
    vision_model *model = &job->models[EVALUATED];
    const char *path = call->operands.items[0];
    WN_TRY(wn_session_open(&call->arena, path, &job->execution.options, &model->session));
    const wn_package *package = wn_session_package(model->session);
    if (!package && !job->task.kind)
        return wn_fail(WAVENN_USAGE,
                       "%s is a bare model, so give its --task: classify, detect or segment", path);
    if (package && job->source_path && !wn_is_package(job->source_path))
        WN_TRY(wn_task_from_json(&call->arena, package->manifest.task, &model->task));
    else
        WN_TRY(wn_task_flags_resolve(&call->arena, &job->task, package, &model->task));
    job->model_count = 1;
    return open_vision(job, model);
}

static wn_status copy_task(wn_arena *arena, const wn_task *task, wn_task *out_copy) {
    *out_copy = *task;
    WN_NEED(out_copy->options = wn_arena_copy(arena, task->options, task->kind->options_size));
    return WN_OK;
}

/* A task holds what an integer input is to store, but another file needs the real numbers. Where
 * those are not known, it is left to its own defaults. */
static void prepare_real_pixels(const vision_model *model, wn_photo_options *options) {
    if (wn_type_is_float(wn_session_input_ports(model->session).items->type))
        return;
    const wn_graph *graph = wn_session_graph(model->session);
    wn_steps steps = graph ? wn_input_steps(graph->inputs[0]) : (wn_steps){0};
    for (int c = 0; c < WN_COLOURS; c++) {
        options->mean[c] = steps.scale ? options->mean[c] + steps.zero / options->scale[c] : 0;
        options->scale[c] *= steps.scale;
    }
}

static bool have_same_shapes(wn_tensors a, wn_tensors b, bool may_be_open) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++) {
        const wn_shape *left = &a.items[i].shape, *right = &b.items[i].shape;
        bool is_open = !wn_shape_is_fixed(left) || !wn_shape_is_fixed(right);
        if (!wn_shape_equal(left, right) && !(may_be_open && is_open))
            return false;
    }
    return a.count == b.count;
}

static bool have_same_outputs(const vision_model *model, const vision_model *source) {
    return have_same_shapes(wn_session_output_ports(model->session),
                            wn_session_output_ports(source->session), true);
}

/* A bare source gets photos as the model does. Not so a detector or a segmenter of another form,
 * which has defaults of its own. */
static wn_status open_named_source(evaluation *job, const wavenn_session_options *on_cpu) {
    cli_call *call = job->call;
    vision_model *model = &job->models[EVALUATED], *source = &job->models[SOURCE];
    WN_TRY(wn_session_open(&call->arena, job->source_path, on_cpu, &source->session));
    const wn_package *package = wn_session_package(source->session);
    if (package)
        return wn_task_from_json(&call->arena, package->manifest.task, &source->task);
    job->task.kind = model->task.kind->name;
    if ((wn_session_package(model->session) && wn_task_flags_have_options(&job->task)) ||
        (model->task.kind != &wn_task_classify && !have_same_outputs(model, source)))
        return wn_task_flags_resolve(&call->arena, &job->task, NULL, &source->task);
    WN_TRY(copy_task(&call->arena, &model->task, &source->task));
    prepare_real_pixels(model, source->task.options);
    return WN_OK;
}

/* A quantised package has kept the graph that its gate judged it by. */
static wn_status open_own_source(evaluation *job, const wn_package *package,
                                 const wavenn_session_options *on_cpu) {
    cli_call *call = job->call;
    vision_model *model = &job->models[EVALUATED], *source = &job->models[SOURCE];
    const char *precision = package->manifest.precision;
    if (!strcmp(precision, "as-quantised"))
        wn_notice(&call->reporter,
                  "the model came quantised, and so is its source; --source names a float one");
    if (!strcmp(precision, "fp16") && !wn_session_on_npu(model->session))
        wn_notice(&call->reporter, "on the CPU this package computes in FP32, as its source does; "
                                   "--mode strict shows what the NPU's FP16 changes");
    WN_TRY(copy_task(&call->arena, &model->task, &source->task));
    if (!package->manifest.unquantised_sha256)
        return wn_session_open(&call->arena, package->source_path, on_cpu, &source->session);
    wn_unquantised before;
    WN_TRY(wn_package_unquantised(&call->arena, package, &before));
    return wn_session_open_graph(&call->arena, before.graph, NULL, on_cpu, &source->session);
}

static wn_placing placing_of(const vision_model *model) {
    const wn_image_size any_photo = {1200, 700};
    return wn_photo_place(options_of(model), any_photo, wn_photo_input_size(options_of(model)));
}

static const wn_head *head_of(const vision_model *model) {
    const wn_detect_options *options = model->task.options;
    return model->task.kind == &wn_task_detect ? wn_head_named(options->head) : NULL;
}

/* The measure goes by the outputs' own places. NULL if those correspond. */
static const char *difference(const vision_model *model, const vision_model *source) {
    wn_placing own = placing_of(model), other = placing_of(source);
    if (model->task.kind != &wn_task_classify && memcmp(&own, &other, sizeof own) != 0)
        return "scale a photo differently";
    if (head_of(model) != head_of(source))
        return "have different heads";
    if (!have_same_outputs(model, source))
        return "have outputs of different shapes";
    return NULL;
}

static wn_status settle_comparison(evaluation *job) {
    const char *reason = difference(&job->models[EVALUATED], &job->models[SOURCE]);
    job->compares = !reason;
    if (reason && !job->labels_path)
        return wn_fail(WAVENN_INVALID,
                       "the model and its source %s, so only --labels can compare them", reason);
    if (reason)
        wn_notice(&job->call->reporter, "the model and its source %s, so there is no agreement",
                  reason);
    return WN_OK;
}

static void tell_of_source(void *context, const char *text) {
    wn_notice(context, "the source: %s", text);
}

wn_status evaluate_open(evaluation *job) {
    WN_TRY(open_evaluated(job));
    const wn_package *package = wn_session_package(job->models[EVALUATED].session);
    job->source_reporter = (wavenn_reporter){tell_of_source, NULL, &job->call->reporter};
    const wavenn_session_options on_cpu = {
        sizeof on_cpu, WAVENN_CPU, .threads = job->execution.options.threads,
        .reporter = job->source_path ? &job->source_reporter : NULL};
    if (job->source_path)
        WN_TRY(open_named_source(job, &on_cpu));
    else if (package && package->source_path)
        WN_TRY(open_own_source(job, package, &on_cpu));
    else if (job->labels_path)
        return WN_OK;
    else
        return wn_fail(WAVENN_USAGE, "%s has no source to agree with; give --labels or --source",
                       package ? "a stripped package" : "a bare model");
    WN_TRY(wn_context(open_vision(job, &job->models[SOURCE]), "the source"));
    job->model_count = VISION_MOST_MODELS;
    return settle_comparison(job);
}

/* Each model has steps of its own. */
static wn_status in_real_numbers(wn_arena *arena, const vision_model *model, wn_tensors outputs,
                                 wn_tensors *out_real) {
    out_real->count = outputs.count;
    WN_NEW(arena, out_real->items, outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        WN_TRY(wn_output_real(arena, wn_session_graph(model->session), &outputs.items[i],
                              &out_real->items[i]));
    return WN_OK;
}

wn_status evaluate_compare(evaluation *job, const vision_shot *shot) {
    WN_SCRATCH(scratch);
    const wn_task *task = &job->models[EVALUATED].task;
    wn_tensors real[VISION_MOST_MODELS];
    for (size_t i = 0; i < VISION_MOST_MODELS; i++)
        WN_TRY(in_real_numbers(&scratch, &job->models[i], shot->outputs[i], &real[i]));
    if (task->kind != &wn_task_detect && !have_same_shapes(real[EVALUATED], real[SOURCE], false))
        return WN_OK;
    return task->kind->agree(task, real[EVALUATED], real[SOURCE], &job->tally);
}

static bool have_same_classes(const evaluation *job) {
    return wn_vision_class_count(job->models[EVALUATED].vision) ==
           wn_vision_class_count(job->models[SOURCE].vision);
}

wn_status evaluate_class_names(evaluation *job, size_t model, wn_texts *out_names,
                               size_t *out_classes) {
    WN_TRY(vision_class_names(&job->call->arena, &job->models[model], out_names, out_classes));
    if (model == SOURCE && !out_names->count && have_same_classes(job))
        return evaluate_class_names(job, EVALUATED, out_names, out_classes);
    return WN_OK;
}

const wavenn_reporter *evaluate_reporter(const evaluation *job, size_t model) {
    if (model == EVALUATED)
        return &job->call->reporter;
    return have_same_classes(job) ? NULL : &job->source_reporter;
}
