/* wavenn classify: the likeliest classes of photos. */
#include "media/inputs.h"
#include "session.h"
#include "task.h"
#include "tasks/classify/ranking.h"

static wn_status report(cli_call *call, const char *path, wn_ranking ranking, size_t top) {
    json_t *classes = wn_json_own(&call->arena, json_array());
    WN_NEED(classes);
    cli_print(call, "%s\n", path);
    for (size_t i = 0; i < WN_MIN(top, ranking.count); i++) {
        const wn_class *class = &ranking.items[i];
        cli_print(call, "  %6.2f%%  %4zu  %s\n", 100 * class->probability, class->index,
                  class->label ? class->label : "");
        WN_TRY(wn_json_append(classes, json_pack("{sI so sf}", "class", (json_int_t) class->index,
                                                 "label", wn_json_text(class->label), "probability",
                                                 class->probability)));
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

static wn_status run(cli_call *call) {
    const char *model = NULL;
    int64_t top = 5;
    cli_task task_flags = {&wn_task_classify};
    cli_execution execution = {0};
    const cli_flag flags[] = {
        {"model", CLI_TEXT, &model, "PKG|MODEL", "the classifier", .use = WN_READS_MODEL},
        {"top", CLI_INTEGER, &top, "K", "how many classes to show (default 5)", 'k'},
        cli_task_flags(&task_flags),
        cli_execution_flags(&execution),
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!model)
        return wn_fail(WAVENN_USAGE, "name a package or a model with --model");
    if (top < 1)
        return wn_fail(WAVENN_USAGE, "--top must be at least 1");
    WN_TRY(cli_execution_check(call, &execution));

    cli_list photos = call->operands;
    wn_ranking *rankings;
    WN_NEW(&call->arena, rankings, photos.count);
    WN_TRY(wn_json_set(call->result, "images", json_array()));
    wavenn_session *session = NULL;
    wn_task task = {0};
    wn_status status = wn_session_open(&call->arena, model, &execution.options, &session);
    if (!status)
        status = cli_task_resolve(call, &task_flags, wn_session_package(session), &task);
    if (!status)
        status = wn_rank_photos(&call->arena, session, &task, &wn_media_decoders, photos.items,
                                photos.count, rankings);
    status = wn_session_finish(session, status);
    for (size_t i = 0; i < photos.count; i++) {
        if (status)
            wavenn_error_free(rankings[i].failure);
        else if (rankings[i].failure)
            status = report_failure(call, photos.items[i], rankings[i].failure);
        else
            status = report(call, photos.items[i], rankings[i], (size_t)top);
    }
    if (!status)
        status = cli_batch_outcome(call, photos.count, "photos");
    return cli_session_record(call, &execution, session, status);
}

const cli_command cli_classify = {
    "classify", "IMAGE...", "Name what JPEG or PNG photos show", 1, SIZE_MAX, run, WN_READS_FILE};
