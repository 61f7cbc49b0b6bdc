/* wavenn evaluate: how good a model is on photos, beside its source. */
#include "evaluate/evaluate.h"

#include "base/path.h"
#include "vision/paths.h"

enum { LARGEST_OFFSET = 1 << 16 };

static const evaluate_scorer *const scorers[] = {&evaluate_classes, &evaluate_boxes,
                                                 &evaluate_masks};

static wn_status read_labels(evaluation *job) {
    size_t count = 0, first_without = 0;
    for (size_t i = 0; i < WN_COUNT(scorers); i++)
        if (scorers[i]->task == job->models[EVALUATED].task.kind)
            job->scorer = scorers[i];
    if (job->coco_path && job->scorer != &evaluate_boxes)
        return wn_fail(WAVENN_USAGE, "--coco is for a detector");
    WN_NEW(&job->call->arena, job->is_labelled, job->photos.count);
    WN_TRY(job->scorer->begin(job));
    for (size_t i = job->photos.count; i--;) {
        count += job->is_labelled[i];
        first_without = job->is_labelled[i] ? first_without : i;
    }
    const char *example = job->photos.items[first_without];
    if (!count)
        return wn_fail(WAVENN_INVALID, "%s labels none of the photos, such as %s", job->labels_path,
                       example);
    if (count < job->photos.count)
        wn_notice(&job->call->reporter, "%s has no label for %zu of the %zu photos, such as %s",
                  job->labels_path, job->photos.count - count, job->photos.count, example);
    return WN_OK;
}

static wn_status see(void *context, const vision_shot *shot,
                     const wavenn_vision_result *const *results) {
    evaluation *job = context;
    if (job->scorer && job->is_labelled[shot->input]) {
        WN_TRY(job->scorer->add(job, shot->input, results));
        job->scored_count++;
    }
    job->seen_count++;
    return job->compares ? evaluate_compare(job, shot) : WN_OK;
}

static wn_status skip(void *context, const vision_shot *shot, wn_status failure) {
    evaluation *job = context;
    if (job->photos.count == 1)
        return failure;
    json_t *entry = json_pack("{so}", "file", wn_json_text(shot->path));
    wn_status status = wn_json_append(json_object_get(job->call->result, "failed"), entry);
    return status ? wn_first_failure(status, failure) : cli_batch_skip(job->call, entry, failure);
}

static wn_status work(evaluation *job) {
    cli_call *call = job->call;
    WN_TRY(evaluate_open(job));
    if (job->labels_path)
        WN_TRY(read_labels(job));
    WN_TRY(wn_json_set(call->result, "failed", json_array()));
    WN_SCOPED(vision_batch_release)
    vision_batch batch = {job->models, job->model_count, false, see, skip, job};
    for (size_t i = 0; i < job->photos.count; i++) {
        wn_progress(&call->reporter, "photos", (double)i / (double)job->photos.count);
        if (job->compares || job->is_labelled[i])
            WN_TRY(vision_batch_add_photo(&batch, i, job->photos.items[i]));
    }
    WN_TRY(vision_batch_run(&batch));
    WN_TRY(wn_session_finish(job->models[EVALUATED].session, WN_OK));
    if (job->scorer ? job->scored_count : job->seen_count)
        WN_TRY(evaluate_report(job));
    return cli_batch_outcome(call, job->photos.count, "photos");
}

static wn_status score_results(evaluation *job, const char *path, wn_words inputs) {
    if (job->call->operands.count || inputs.count || job->source_path || job->coco_path ||
        job->execution.evidence || wn_task_flags_given(&job->task))
        return wn_fail(WAVENN_USAGE, "--results runs no model, and takes only --labels");
    if (!job->labels_path)
        return wn_fail(WAVENN_USAGE, "--results needs COCO's annotations as --labels");
    WN_TRY(cli_check_outputs(job->call));
    WN_TRY(evaluate_read_results(job, path));
    return evaluate_report(job);
}

static wn_status check_flags(evaluation *job, wn_words inputs) {
    if (!job->call->operands.count || !inputs.count)
        return wn_fail(WAVENN_USAGE, "name a model and its photos, as in `wavenn evaluate PKG "
                                     "--inputs photos/ --labels labels.csv`");
    if (!job->labels_path && (job->coco_path || job->label_offset || job->shows_classes))
        return wn_fail(WAVENN_USAGE, "--coco, --label-offset and --per-class go with --labels");
    if (job->label_offset &&
        (*job->label_offset < -LARGEST_OFFSET || *job->label_offset > LARGEST_OFFSET))
        return wn_fail(WAVENN_USAGE, "--label-offset must be from -%d to %d", LARGEST_OFFSET,
                       LARGEST_OFFSET);
    return vision_limits_check(&job->limits);
}

static bool is_png(const char *path) {
    return wn_path_ends_in(path, ".png");
}

/* The outputs are checked before the model tells its task. */
static wn_status list_masks(evaluation *job) {
    if (job->labels_path && wn_path_is_folder(job->labels_path))
        WN_TRY(wn_folder_walk(&job->call->arena, job->labels_path, is_png, &job->masks));
    for (size_t i = 0; i < job->masks.count; i++)
        WN_TRY(cli_use(job->call, WN_READS_FILE, job->masks.items[i]));
    return WN_OK;
}

static wn_status run(cli_call *call) {
    evaluation job = {call};
    wn_words inputs = {0};
    const char *results = NULL;
    int64_t offset = INT64_MIN;
    const wn_flag flags[] = {
        {"inputs", WN_FLAG_MANY, &inputs, "PATH...", "photos, or folders of them"},
        {"labels", WN_FLAG_TEXT, &job.labels_path, "PATH",
         "a list of classes or their folders, COCO's annotations, or a folder of masks",
         .use = WN_READS_FILE},
        {"label-offset", WN_FLAG_INTEGER, &offset, "N", "add this to the labels' numbers"},
        {"source", WN_FLAG_TEXT, &job.source_path, "PKG|MODEL",
         "what to compare with (default: the package's own source)", .use = WN_READS_MODEL},
        {"per-class", WN_FLAG_SWITCH, &job.shows_classes, NULL, "show each class's figure too"},
        {"coco", WN_FLAG_TEXT, &job.coco_path, "OUT.json", "save the boxes as COCO's results",
         .use = WN_WRITES_FILE},
        {"results", WN_FLAG_TEXT, &results, "FILE", "score such a file, in the place of a model",
         .use = WN_READS_FILE},
        vision_limits_flags(&job.limits, "the least score of a box for mAP (default 0.001)", true),
        wn_task_group(&job.task),
        wn_execution_group(&job.execution),
        {0}};
    job.execution.flags->help = "cpu (the default), hybrid, strict or oracle";
    WN_TRY(cli_parse(call, flags));
    job.label_offset = offset == INT64_MIN ? NULL : &offset;
    if (results)
        return score_results(&job, results, inputs);
    WN_TRY(check_flags(&job, inputs));
    if (!job.execution.mode && !job.execution.options.device)
        job.execution.mode = "cpu";
    WN_TRY(vision_list_inputs(call, inputs, false, (wn_words){0}, &job.photos));
    WN_TRY(list_masks(&job));
    WN_TRY(cli_execution_check(call, &job.execution));
    wn_status outcome = work(&job);
    return cli_session_record(call, &job.execution, job.models[EVALUATED].session, outcome);
}

const cli_command cli_evaluate = {
    "evaluate",
    "PKG|MODEL",
    "Measure top-1, mAP or mean IoU on photos, beside the float source",
    0,
    1,
    run,
    WN_READS_MODEL};
