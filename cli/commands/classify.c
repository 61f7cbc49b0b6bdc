/* wavenn classify: the likeliest classes of photos. */
#include "media/inputs.h"
#include "session.h"
#include "tasks/vision.h"
#include "tools/flags/task.h"

static wn_status report(cli_call *call, const char *path, const wavenn_vision_result *seen,
                        size_t top) {
    json_t *classes = wn_json_own(&call->arena, json_array());
    WN_NEED(classes);
    cli_print(call, "%s\n", path);
    for (size_t i = 0; i < WN_MIN(top, seen->class_count); i++) {
        const wavenn_class *class = &seen->classes[i];
        cli_print(call, "  %6.2f%%  %4d  %s\n", 100 * class->score, class->index,
                  class->label ? class->label : "");
        WN_TRY(wn_json_append(classes,
                              json_pack("{sI so sf}", "class", (json_int_t) class->index, "label",
                                        wn_json_text(class->label), "probability", class->score)));
    }
    return wn_json_append(json_object_get(call->result, "images"),
                          json_pack("{so sO}", "file", wn_json_text(path), "top", classes));
}

/* Takes `failure`. */
static wn_status report_failure(cli_call *call, const char *path, wn_status failure) {
    if (call->operands.count == 1)
        return failure;
    json_t *entry = json_pack("{so}", "file", wn_json_text(path));
    wn_status status = wn_json_append(json_object_get(call->result, "images"), entry);
    return status ? wn_first_failure(status, failure) : cli_batch_skip(call, entry, failure);
}

static wn_status classify(cli_call *call, wavenn_vision *vision, const char *const *paths,
                          size_t count, size_t top) {
    WN_SCRATCH(scratch);
    wn_vision_input inputs[WN_VISION_BATCH];
    wn_tensors outputs[WN_VISION_BATCH];
    wn_status failures[WN_VISION_BATCH];
    size_t good = 0;
    for (size_t i = 0; i < count; i++) {
        WN_SCRATCH(decoded);
        wn_image photo;
        if (!(failures[i] = wn_media_decoders.photo(&decoded, paths[i], &photo)))
            failures[i] = wn_vision_prepare_photo(vision, &scratch, &photo, &inputs[good]);
        good += !failures[i];
    }
    wn_status status = wn_vision_run_batch(vision, &scratch, inputs, good, outputs);
    for (size_t i = 0, at = 0; i < count; i++) {
        const wavenn_vision_result *seen = NULL;
        if (!status && !failures[i]) {
            failures[i] = wn_context(wn_vision_decode(vision, outputs[at], inputs[at].size, &seen),
                                     "%s", paths[i]);
            at++;
        }
        if (status)
            wavenn_error_free(failures[i]);
        else
            status = failures[i] ? report_failure(call, paths[i], failures[i])
                                 : report(call, paths[i], seen, top);
    }
    return status;
}

static wn_status run(cli_call *call) {
    const char *model = NULL;
    int64_t top = 5;
    wn_task_flags task_flags = {&wn_task_classify};
    wn_execution_flags execution = {0};
    const wn_flag flags[] = {
        {"model", WN_FLAG_TEXT, &model, "PKG|MODEL", "the classifier", .use = WN_READS_MODEL},
        {"top", WN_FLAG_INTEGER, &top, "K", "how many classes to show (default 5)", 'k'},
        wn_task_group(&task_flags),
        wn_execution_group(&execution),
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!model)
        return wn_fail(WAVENN_USAGE, "name a package or a model with --model");
    if (top < 1)
        return wn_fail(WAVENN_USAGE, "--top must be at least 1");
    WN_TRY(cli_execution_check(call, &execution));

    wn_words photos = call->operands;
    wavenn_vision *vision = NULL;
    wavenn_vision_options wanted = {sizeof wanted, wn_task_classify.name};
    WN_TRY(wn_json_set(call->result, "images", json_array()));
    wavenn_session *session = NULL;
    wn_task task = {0};
    wn_status status = wn_session_open(&call->arena, model, &execution.options, &session);
    if (!status)
        status =
            wn_task_flags_resolve(&call->arena, &task_flags, wn_session_package(session), &task);
    if (!status)
        status = wn_vision_open(&call->arena, session, &task, &wanted, &vision);
    for (size_t at = 0; !status && at < photos.count; at += WN_VISION_BATCH)
        status = classify(call, vision, photos.items + at,
                          WN_MIN((size_t)WN_VISION_BATCH, photos.count - at), (size_t)top);
    status = wn_session_finish(session, status);
    if (!status)
        status = cli_batch_outcome(call, photos.count, "photos");
    return cli_session_record(call, &execution, session, status);
}

const cli_command cli_classify = {
    "classify", "IMAGE...", "Name what JPEG or PNG photos show", 1, SIZE_MAX, run, WN_READS_FILE};
