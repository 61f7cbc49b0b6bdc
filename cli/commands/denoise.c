/* wavenn denoise: a recording or a live pipe, with the noise taken out. */
#include <string.h>

#include "denoiser.h"
#include "interrupt.h"
#include "live.h"
#include "session/session.h"
#include "tools/denoise.h"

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
} destination;

static wn_status write_frames(void *context, const float *frames, size_t count) {
    const destination *out = context;
    return unless_player_left(wn_audio_write(out->writer, frames, count), out->path);
}

/* Standard output may be carrying the audio, and then the summary goes with the warnings. */
static wn_status report(cli_call *call, const wn_denoise_model *model, wn_audio_info info) {
    const wn_denoise_counts *counts = &model->counts;
    const char *output = call->operands.items[1], *shares = "";
    double frames = (double)WN_MAX(counts->frames, 1);
    double mask_percent = 100 * (double)counts->mask_frames / frames;
    if (model->engine == WAVENN_DENOISE_SELECTOR)
        WN_NEED(shares = wn_arena_printf(&call->arena,
                                         "chose dfn for %.1f%% and mask for %.1f%% of frames",
                                         100 - mask_percent, mask_percent));
    if (!is_pipe(output))
        cli_print(call, "Wrote %s: %.1f s with %s, %.3f ms a step%s%s\n", output,
                  (double)counts->frames * WN_HOP / WN_DENOISE_RATE / info.channels,
                  wn_denoise_engine_name(model->engine), 1e3 * counts->seconds / frames,
                  *shares ? "; " : "", shares);
    else if (*shares)
        wn_notice(&call->reporter, "the selector %s", shares);
    if (counts->missed_deadlines && info.frames < 0)
        wn_notice(&call->reporter, "%s: %lld of %lld steps were late; the worst took %.1f ms",
                  WN_AUDIO_DEADLINE, (long long)counts->missed_deadlines, (long long)counts->frames,
                  1e3 * counts->worst_seconds);
    if (counts->clipped_samples)
        wn_notice(&call->reporter,
                  "%s: %lld output samples are past full scale; turn the input down",
                  WN_AUDIO_NUMERIC, (long long)counts->clipped_samples);
    WN_NEED(json_object_update_new(call->result, wn_denoise_counts_json(model)) == 0);
    return wn_json_set(call->result, "output", wn_json_text(output));
}

static wn_status denoise(cli_call *call, cli_denoiser *denoiser, wn_pcm pcm) {
    const char *input = call->operands.items[0], *output = call->operands.items[1];
    WN_TRY(cli_live_check(input, "arecord -f S16_LE -r 48000 | wavenn denoise - out.wav"));
    cli_interrupt_listen(input, !is_pipe(output) || denoiser->execution.evidence);
    /* The model comes first, so that a live source does not wait for it to load. */
    WN_TRY(cli_denoiser_open(call, denoiser));
    wn_audio_reader *reader;
    destination out = {output};
    WN_TRY(wn_audio_open(&call->arena, input, pcm, &call->reporter, &reader));
    wn_audio_info info = wn_audio_describe(reader);
    if (denoiser->execution.evidence && !is_pipe(input) && info.frames >= 0)
        WN_TRY(wn_hash_file(input, &denoiser->audio));
    WN_TRY(wn_audio_create(&call->arena, output, info, call->force, &out.writer));
    WN_TRY(wn_denoise_audio(&denoiser->model, reader, (wn_audio_sink){write_frames, &out},
                            &call->reporter));
    WN_TRY(wn_session_finish(denoiser->model.session, WN_OK));
    WN_TRY(unless_player_left(wn_audio_publish(out.writer), output));
    return report(call, &denoiser->model, info);
}

static wn_status run(cli_call *call) {
    cli_denoiser denoiser = {.engine = "dfn", .attenuation_limit_db = INFINITY};
    int64_t rate = WN_DENOISE_RATE, channels = 1;
    const char *encoding = NULL;
    const wn_flag flags[] = {
        {"attenuation-limit", WN_FLAG_NUMBER, &denoiser.attenuation_limit_db, "DB",
         "turn nothing down by more than this"},
        {"rate", WN_FLAG_INTEGER, &rate, "HZ", "of raw input (default 48000)"},
        {"channels", WN_FLAG_INTEGER, &channels, "N", "of raw input (default 1)"},
        {"encoding", WN_FLAG_TEXT, &encoding, "NAME",
         "of raw input: u8, s16le (default), s24le, s32le, f32le"},
        cli_denoiser_flags(&denoiser, "dfn (the default), selector or mask"),
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!(denoiser.attenuation_limit_db > 0))
        return wn_fail(WAVENN_USAGE, "--attenuation-limit must be above 0 dB");
    if (rate < WN_AUDIO_MIN_RATE || rate > WN_AUDIO_MAX_RATE || channels < 1 ||
        channels > WN_DENOISE_MOST_CHANNELS)
        return wn_fail(WAVENN_USAGE, "--rate is from %d to %d, and --channels from 1 to %d",
                       WN_AUDIO_MIN_RATE, WN_AUDIO_MAX_RATE, WN_DENOISE_MOST_CHANNELS);
    if (call->json && is_pipe(call->operands.items[1]))
        return wn_fail(WAVENN_USAGE,
                       "--json and audio cannot share standard output; use --evidence");
    const char *output = call->operands.items[1];
    WN_TRY(cli_use(call, WN_READS_AUDIO, call->operands.items[0]));
    WN_TRY(cli_use(call, WN_WRITES_FILE, is_pipe(output) ? NULL : output));
    WN_TRY(cli_denoiser_check(call, &denoiser));
    wn_status outcome = denoise(call, &denoiser, (wn_pcm){(int)rate, (int)channels, encoding});
    return cli_denoiser_record(call, &denoiser, outcome);
}

const cli_command cli_denoise = {
    "denoise", "IN OUT", "Remove noise from speech, in a file or a live pipe (-)", 2, 2, run};
