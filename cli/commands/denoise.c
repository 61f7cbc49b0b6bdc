/* wavenn denoise: recordings or a live pipe, with the noise taken out. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "batch/batch.h"
#include "denoiser.h"
#include "interrupt.h"
#include "live.h"
#include "package/seal.h"
#include "session/session.h"
#include "tools/denoise.h"

typedef struct {
    batch batch;
    cli_denoiser denoiser;
    wn_pcm pcm;
    bool is_open;
    wn_denoise_counts total; /* of this process; the model counts one recording at a time */
} denoise_job;

static bool is_pipe(const char *path) {
    return strcmp(path, "-") == 0;
}

/* The signal that ends a live recording may have ended the player behind it too. */
static wn_status unless_player_left(wn_status status, const char *output) {
    if (!status || !is_pipe(output) || !cli_interrupt_took_output())
        return status;
    wavenn_error_free(status);
    return WN_OK;
}

typedef struct {
    const char *path;
    wn_audio_writer *writer;
    size_t frames;
} destination;

static wn_status write_frames(void *context, const float *frames, size_t count) {
    destination *out = context;
    out->frames += count;
    return unless_player_left(wn_audio_write(out->writer, frames, count), out->path);
}

static void warn(cli_call *call, const wn_denoise_counts *counts, const batch_item *item,
                 bool is_live) {
    if (counts->missed_deadlines && is_live)
        wn_notice(&call->reporter, "%s: %lld of %lld steps were late; the worst took %.1f ms",
                  WN_AUDIO_DEADLINE, (long long)counts->missed_deadlines, (long long)counts->frames,
                  1e3 * counts->worst_seconds);
    if (counts->clipped_samples)
        wn_notice(&call->reporter, "%s: %lld output samples are past full scale; turn %s down",
                  WN_AUDIO_NUMERIC, (long long)counts->clipped_samples,
                  item->is_direct ? "the input" : item->path);
}

static wn_status denoise(denoise_job *job, const batch_item *item, const char *output,
                         json_t *entry) {
    WN_SCRATCH(arena);
    cli_call *call = job->batch.call;
    wn_denoise_model *model = &job->denoiser.model;
    wn_audio_reader *reader;
    destination out = {output};
    WN_TRY(wn_audio_open(&arena, item->path, job->pcm, &call->reporter, &reader));
    wn_audio_info info = wn_audio_describe(reader);
    if (job->denoiser.execution.evidence && !job->batch.is_many && info.frames >= 0 &&
        !is_pipe(item->path))
        WN_TRY(wn_hash_file(item->path, &job->denoiser.audio));
    WN_TRY(wn_audio_create(&arena, output, info, call->force, &out.writer));
    WN_TRY(wn_denoise_audio(model, reader, (wn_audio_sink){write_frames, &out}, &call->reporter));
    /* The device's cleanup is part of the last result. */
    if (item == &job->batch.items[job->batch.count - 1])
        WN_TRY(wn_session_finish(model->session, WN_OK));
    WN_TRY(unless_player_left(wn_audio_publish(out.writer), output));
    warn(call, &model->counts, item, info.frames < 0);
    WN_TRY(wn_fields_add(entry, wn_denoise_counts_json(model)));
    return wn_json_set(entry, "seconds", json_real((double)out.frames / info.rate));
}

static void move_counts(wn_denoise_counts *from, wn_denoise_counts *to) {
    to->frames += from->frames;
    to->mask_frames += from->mask_frames;
    to->missed_deadlines += from->missed_deadlines;
    to->clipped_samples += from->clipped_samples;
    to->seconds += from->seconds;
    to->worst_seconds = fmax(to->worst_seconds, from->worst_seconds);
    *from = (wn_denoise_counts){0};
}

static wn_status work(void *context, const batch_item *item, const char *const *outputs,
                      json_t *entry) {
    denoise_job *job = context;
    /* The model comes first, so that a live source does not wait for it to load. */
    wn_status status = job->is_open ? WN_OK : cli_denoiser_open(job->batch.call, &job->denoiser);
    job->is_open = !status;
    job->batch.model_failed = !job->is_open;
    if (!status)
        status = denoise(job, item, outputs[0] ? outputs[0] : "-", entry);
    move_counts(&job->denoiser.model.counts, &job->total);
    return status;
}

/* Standard output may be carrying the audio, and then the summary goes with the warnings. */
static wn_status show(void *context, const batch_item *item, json_t *entry) {
    const batch *all = &((denoise_job *)context)->batch;
    const char *output = item->outputs[0], *engine = wn_field(entry, "engine");
    double mask_percent = 100 * wn_number(json_object_get(entry, "chosen"), "mask") /
                          fmax(wn_number(entry, "frames"), 1);
    char shares[64] = "";
    if (!strcmp(engine, wn_denoise_engine_name(WAVENN_DENOISE_SELECTOR)))
        snprintf(shares, sizeof shares, "chose dfn for %.1f%% and mask for %.1f%% of frames",
                 100 - mask_percent, mask_percent);
    if (output)
        cli_print(all->call, "%s %s: %.1f s with %s, %.3f ms a step%s%s\n",
                  json_object_get(entry, "resumed") ? "Kept" : "Wrote", output,
                  wn_number(entry, "seconds"), engine, wn_number(entry, "mean_step_ms"),
                  *shares ? "; " : "", shares);
    else if (*shares)
        wn_notice(&all->call->reporter, "the selector %s", shares);
    WN_TRY(wn_json_set(entry, "output", wn_json_text(output ? output : "-")));
    return all->is_many ? WN_OK : wn_fields_add(all->call->result, json_incref(entry));
}

static wn_status close_model(void *context, json_t **out_evidence) {
    denoise_job *job = context;
    job->denoiser.model.counts = job->total;
    return cli_denoiser_close(job->batch.call, &job->denoiser, out_evidence);
}

static wn_status plan(denoise_job *job) {
    cli_call *call = job->batch.call;
    wn_words inputs = {call->operands.items, call->operands.count - 1};
    const char *output = call->operands.items[inputs.count];
    if (is_pipe(output) && call->json)
        return wn_fail(WAVENN_USAGE,
                       "--json and audio cannot share standard output; use --evidence");
    if (is_pipe(output) && (inputs.count > 1 || wn_path_is_folder(inputs.items[0])))
        return wn_fail(WAVENN_USAGE, "with several recordings, OUT names a folder");
    for (size_t i = 0; i < inputs.count; i++) {
        if (is_pipe(inputs.items[i]) && (inputs.count > 1 || wn_path_is_folder(output)))
            return wn_fail(WAVENN_USAGE, "standard input goes alone, to a file or to -");
        WN_TRY(cli_live_check(inputs.items[i],
                              "arecord -f S16_LE -r 48000 | wavenn denoise - out.wav"));
        WN_TRY(cli_use(call, WN_READS_AUDIO, inputs.items[i]));
    }
    job->batch.outputs[0].given = is_pipe(output) ? NULL : output;
    WN_TRY(batch_plan(&job->batch, inputs));
    WN_TRY(cli_denoiser_use_fetched(call, &job->denoiser));
    return batch_check(&job->batch);
}

static wn_status run(cli_call *call) {
    denoise_job job = {{call, &job.denoiser.execution, {{"OUT"}}, work, show, close_model, &job},
                       {.engine = "dfn", .attenuation_limit_db = INFINITY}};
    int64_t rate = WN_DENOISE_RATE, channels = 1;
    const wn_flag flags[] = {
        {"attenuation-limit", WN_FLAG_NUMBER, &job.denoiser.attenuation_limit_db, "DB",
         "turn nothing down by more than this"},
        {"rate", WN_FLAG_INTEGER, &rate, "HZ", "of raw input (default 48000)"},
        {"channels", WN_FLAG_INTEGER, &channels, "N", "of raw input (default 1)"},
        {"encoding", WN_FLAG_TEXT, &job.pcm.encoding, "NAME",
         "of raw input: u8, s16le (default), s24le, s32le, f32le"},
        batch_flags(&job.batch),
        cli_denoiser_flags(&job.denoiser, "dfn (the default), selector or mask"),
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!(job.denoiser.attenuation_limit_db > 0))
        return wn_fail(WAVENN_USAGE, "--attenuation-limit must be above 0 dB");
    if (rate < WN_AUDIO_MIN_RATE || rate > WN_AUDIO_MAX_RATE || channels < 1 ||
        channels > WN_DENOISE_MOST_CHANNELS)
        return wn_fail(WAVENN_USAGE, "--rate is from %d to %d, and --channels from 1 to %d",
                       WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE, WN_DENOISE_MOST_CHANNELS);
    job.pcm.rate = (int)rate;
    job.pcm.channels = (int)channels;
    WN_TRY(plan(&job));
    json_t *evidence;
    wn_status outcome = batch_run(&job.batch, &evidence);
    if (!outcome)
        outcome = cli_batch_outcome(call, job.batch.count, "recordings");
    return cli_evidence_record(call, &job.denoiser.execution, evidence, outcome);
}

const cli_command cli_denoise = {
    "denoise", "IN... OUT", "Remove noise from speech, in files, folders or a live pipe (-)",
    2,         SIZE_MAX,    run};
