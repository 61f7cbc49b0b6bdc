#include "vision/command.h"

#include <string.h>

#include "interrupt.h"

wn_status vision_parse(vision_job *job, const wn_flag *own_flags) {
    job->task.implied = job->kind->task;
    job->outputs[VISION_DRAW].flag = "draw";
    job->outputs[VISION_MASKS] = (vision_output){"masks", .of_masks = true};
    const wn_flag flags[] = {
        {"model", WN_FLAG_TEXT, &job->model_path, "PKG|MODEL", "a package, or a model file", 'm',
         .use = WN_READS_MODEL},
        {"", WN_FLAG_GROUP, (void *)own_flags},
        {"format", WN_FLAG_TEXT, &job->format, "FORMAT", "text (the default) or jsonl"},
        wn_task_group(&job->task),
        wn_execution_group(&job->execution),
        {0}};
    WN_TRY(cli_parse(job->call, flags));
    if (!job->model_path)
        return wn_fail(WAVENN_USAGE, "name a package or a model with --model");
    if (job->format && !strcmp(job->format, "text"))
        job->format = NULL;
    if (job->format && strcmp(job->format, "jsonl") != 0)
        return wn_fail(WAVENN_USAGE, "--format is text or jsonl, not '%s'", job->format);
    if (job->format && job->call->json)
        return wn_fail(WAVENN_USAGE, "choose one of --json and --format");
    return WN_OK;
}

static wn_status publish_entry(const vision_job *job, const json_t *entry) {
    if (job->format)
        cli_print_json_line(entry);
    else
        cli_print_entry(job->call, "images", entry);
    return cli_flush();
}

static wn_status write_output(vision_job *job, size_t output, const vision_shot *shot,
                              const wavenn_vision_result *seen, const json_t *entry) {
    WN_SCRATCH(scratch);
    wn_picture picture;
    if (output == VISION_MASKS) {
        WN_TRY(wn_picture_of_mask(&scratch, shot->frame.image.size, seen->mask,
                                  wn_vision_class_count(job->model.vision), &picture));
    } else {
        WN_TRY(wn_picture_copy(&scratch, &shot->frame.image, &picture));
        job->kind->draw(&picture, seen, entry);
    }
    if (shot->is_frame)
        return wn_video_write(job->videos[output], &picture, shot->frame.time);
    return wn_picture_write(&picture, job->outputs[output].paths[shot->input], job->call->force);
}

static wn_status start_entry(const vision_job *job, const vision_shot *shot, json_t *entry) {
    WN_TRY(wn_json_set(entry, "file", wn_json_text(shot->path)));
    if (shot->is_frame) {
        WN_TRY(wn_json_set(entry, "frame", json_integer((json_int_t)shot->frame.number)));
        WN_TRY(wn_json_set(entry, "time", json_real(shot->frame.time)));
    }
    WN_TRY(wn_json_set(entry, "width", json_integer(shot->frame.image.size.width)));
    WN_TRY(wn_json_set(entry, "height", json_integer(shot->frame.image.size.height)));
    static const char *const keys[VISION_OUTPUTS] = {"drawn", "mask"};
    for (size_t i = 0; i < VISION_OUTPUTS; i++)
        if (job->outputs[i].paths)
            WN_TRY(wn_json_set(entry, keys[i], wn_json_text(job->outputs[i].paths[shot->input])));
    return WN_OK;
}

static wn_status see(void *context, const vision_shot *shot,
                     const wavenn_vision_result *const *results) {
    vision_job *job = context;
    json_auto_t *entry = json_object();
    WN_NEED(entry);
    WN_TRY(start_entry(job, shot, entry));
    WN_TRY(job->kind->describe(job, shot, *results, entry));
    for (size_t i = 0; i < VISION_OUTPUTS; i++)
        if (job->outputs[i].paths)
            WN_TRY(write_output(job, i, shot, *results, entry));
    if (!job->format) {
        cli_print(job->call, "%s", shot->path);
        if (shot->is_frame)
            cli_print(job->call, ", frame %zu at %.3f s", shot->frame.number, shot->frame.time);
        cli_print(job->call, "\n");
        job->kind->print(job->call, entry);
    }
    return wn_mishap(publish_entry(job, entry));
}

/* Takes `failure`. */
static wn_status skip_file(vision_job *job, const char *path, wn_status failure) {
    if (job->inputs.count == 1)
        return failure;
    json_auto_t *entry = json_pack("{so}", "file", wn_json_text(path));
    if (!entry)
        return wn_first_failure(wn_no_memory(), failure);
    WN_TRY(cli_batch_skip(job->call, entry, failure));
    return publish_entry(job, entry);
}

/* A frame's failure ends its video. */
static wn_status skip(void *context, const vision_shot *shot, wn_status failure) {
    return shot->is_frame ? failure : skip_file(context, shot->path, failure);
}

static wn_status read_frames(vision_job *job, vision_batch *batch, size_t input, wn_video *video,
                             double seconds) {
    const char *path = job->inputs.items[input];
    bool is_live = wn_video_is_live(path);
    while (!cli_interrupt_has_stopped()) {
        WN_SCRATCH(pixels);
        wn_video_frame frame;
        wn_status status = wn_video_read(&pixels, video, &frame);
        if (cli_interrupt_has_stopped()) {
            wavenn_error_free(status);
            break;
        }
        if (status || !frame.image.origin)
            return wn_first_failure(vision_batch_run(batch), status);
        wn_progress(&job->call->reporter, "frames", seconds > 0 ? frame.time / seconds : -1);
        WN_TRY(vision_batch_add_frame(batch, input, path, &pixels, frame));
        if (is_live)
            WN_TRY(vision_batch_run(batch));
    }
    return WN_OK;
}

static wn_status watch(vision_job *job, vision_batch *batch, size_t input) {
    WN_SCRATCH(arena);
    cli_call *call = job->call;
    const char *path = job->inputs.items[input];
    wn_video *video;
    wn_video_info info;
    bool has_files = job->execution.evidence != NULL;
    WN_TRY(wn_video_open(&arena, path, &call->reporter, &info, &video));
    for (size_t i = 0; i < VISION_OUTPUTS; i++) {
        const vision_output *output = &job->outputs[i];
        has_files |= output->paths != NULL;
        if (output->paths)
            WN_TRY(wn_video_create(&arena, output->paths[input], call->force, info.rate,
                                   &job->videos[i]));
    }
    if (wn_video_is_live(path))
        cli_interrupt_listen_to(cli_live_descriptor(info.descriptor), has_files);
    WN_TRY(read_frames(job, batch, input, video, info.seconds));
    if (input + 1 == job->inputs.count)
        WN_TRY(wn_session_finish(job->model.session, WN_OK));
    for (size_t i = 0; i < VISION_OUTPUTS; i++)
        if (job->outputs[i].paths)
            WN_TRY(wn_video_publish(job->videos[i]));
    return WN_OK;
}

static wn_status add_video(vision_job *job, vision_batch *batch, size_t input) {
    WN_TRY(vision_batch_run(batch));
    wn_status status = watch(job, batch, input);
    if (!status || batch->model_failed || wn_is_mishap(status) || wn_exit_code(status) != 1)
        return status;
    vision_batch_release(batch);
    return skip_file(job, job->inputs.items[input], status);
}

static wn_status look_at_all(vision_job *job, const char **out_noun) {
    WN_SCOPED(vision_batch_release)
    vision_batch batch = {&job->model, 1, job->outputs[VISION_DRAW].paths != NULL, see, skip, job};
    for (size_t i = 0; i < job->inputs.count; i++) {
        const char *path = job->inputs.items[i];
        bool is_video = wn_is_video(path);
        *out_noun = is_video ? "files" : *out_noun;
        wn_progress(&job->call->reporter, *out_noun, (double)i / (double)job->inputs.count);
        WN_TRY(is_video ? add_video(job, &batch, i) : vision_batch_add_photo(&batch, i, path));
    }
    return vision_batch_run(&batch);
}

static wn_status work(vision_job *job) {
    cli_call *call = job->call;
    vision_model *model = &job->model;
    const char *noun = "photos";
    job->limits.size = sizeof job->limits;
    job->limits.task = job->kind->task->name;
    WN_TRY(wn_json_set(call->result, "images", json_array()));
    WN_TRY(
        wn_session_open(&call->arena, job->model_path, &job->execution.options, &model->session));
    WN_TRY(wn_task_flags_resolve(&call->arena, &job->task, wn_session_package(model->session),
                                 &model->task));
    WN_TRY(
        wn_vision_open(&call->arena, model->session, &model->task, &job->limits, &model->vision));
    if (job->kind->begin)
        WN_TRY(job->kind->begin(job));
    WN_TRY(look_at_all(job, &noun));
    WN_TRY(wn_session_finish(model->session, WN_OK));
    if (job->kind->end)
        WN_TRY(job->kind->end(job));
    return cli_batch_outcome(call, job->inputs.count, noun);
}

wn_status vision_run(vision_job *job) {
    cli_call *call = job->call;
    const char *folders[] = {job->outputs[VISION_DRAW].given, job->outputs[VISION_MASKS].given};
    WN_TRY(vision_list_inputs(call, call->operands, !job->photos_only,
                              (wn_words){folders, WN_COUNT(folders)}, &job->inputs));
    for (size_t i = 0; i < VISION_OUTPUTS; i++)
        WN_TRY(vision_plan_output(call, job->inputs, &job->outputs[i]));
    WN_TRY(cli_execution_check(call, &job->execution));
    wn_status outcome = work(job);
    return cli_session_record(call, &job->execution, job->model.session, outcome);
}

vision_finding vision_finding_at(const json_t *list, size_t index, const char *figure_key) {
    const json_t *item = json_array_get(list, index);
    const char *label = json_string_value(json_object_get(item, "label"));
    return (vision_finding){(size_t)json_integer_value(json_object_get(item, "class")),
                            label ? label : "", json_real_value(json_object_get(item, figure_key))};
}

void vision_print_classes(cli_call *call, const json_t *list, const char *figure_key) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        vision_finding found = vision_finding_at(list, i, figure_key);
        cli_print(call, "  %6.2f%%  %4zu  %s\n", 100 * found.figure, found.class, found.label);
    }
}
