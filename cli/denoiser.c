#include "denoiser.h"

#include <string.h>

#include "base/file.h"
#include "session/session.h"
#include "tasks/models.h"
#include "tools/mask/package.h"

wn_flag cli_denoiser_flags(cli_denoiser *denoiser, const char *engine_help) {
    const wn_flag flags[WN_COUNT(denoiser->flags)] = {
        {"engine", WN_FLAG_TEXT, &denoiser->engine, "ENGINE", engine_help},
        {"model", WN_FLAG_TEXT, &denoiser->model_path, "PATH",
         "a denoiser's file, folder, description or package, or the mask's weights",
         .use = WN_READS_MODEL},
        {"mask", WN_FLAG_TEXT, &denoiser->mask_path, "PATH",
         "the selector's mask: a mask package or an AFC1 file", .use = WN_READS_MODEL},
        {"no-level-control", WN_FLAG_SWITCH, &denoiser->no_level_control, NULL,
         "let DeepFilterNet3 hear the level as it is, which erases faint speech"},
        wn_execution_group(&denoiser->execution)};
    memcpy(denoiser->flags, flags, sizeof flags);
    return (wn_flag){"", WN_FLAG_GROUP, denoiser->flags};
}

wn_status cli_denoiser_use_fetched(cli_call *call, cli_denoiser *denoiser) {
    const char *fetched = NULL;
    if (!denoiser->model_path)
        WN_TRY(wn_dismiss(wn_model_locate(&call->arena, "dfn3", &fetched)));
    return cli_use(call, WN_READS_MODEL, fetched);
}

static wn_status read_mask(const char *path, wn_mask *out_mask) {
    if (!path || !wn_path_is_folder(path))
        return wn_mask_read(path, out_mask);
    wn_mask_package package;
    WN_TRY(wn_mask_package_read(path, &package));
    *out_mask = package.mask;
    return WN_OK;
}

wn_status cli_denoiser_open(cli_call *call, cli_denoiser *denoiser) {
    wavenn_denoise_options options = {.size = sizeof options,
                                      .attenuation_limit_db = denoiser->attenuation_limit_db,
                                      .session = &denoiser->execution.options,
                                      .no_level_control = denoiser->no_level_control};
    WN_TRY(wn_denoise_engine_parse(denoiser->engine, &options.engine));
    const char *model_path = denoiser->model_path, *mask_path = denoiser->mask_path;
    bool mask_alone = options.engine == WAVENN_DENOISE_MASK;
    if (mask_path && (options.engine == WAVENN_DENOISE_DFN || (mask_alone && model_path)))
        return wn_fail(WAVENN_USAGE, "--mask goes with --engine selector");
    if (mask_alone && model_path && wn_is_mask_package(model_path)) {
        mask_path = model_path;
        model_path = NULL;
    }
    wn_mask mask;
    WN_TRY(read_mask(mask_path, &mask));
    return wn_denoise_model_open(&call->arena, model_path, &mask, &options, &denoiser->model);
}

static wn_status gather_evidence(cli_call *call, cli_denoiser *denoiser, json_t **out_evidence) {
    WN_TRY(wn_session_evidence(denoiser->model.session, &call->arena, out_evidence));
    if (denoiser->model.counts.frames)
        WN_TRY(wn_denoise_describe(&denoiser->model, *out_evidence));
    return *denoiser->audio.hex
               ? wn_json_set(*out_evidence, "audio_sha256", json_string(denoiser->audio.hex))
               : WN_OK;
}

wn_status cli_denoiser_close(cli_call *call, cli_denoiser *denoiser, json_t **out_evidence) {
    wn_status status = wn_session_finish(denoiser->model.session, WN_OK);
    return wn_first_failure(status, gather_evidence(call, denoiser, out_evidence));
}
