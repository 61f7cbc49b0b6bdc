/* Finding and opening an engine's weights, and reporting on their use. */
#include "tasks/denoise/model.h"

#include <string.h>

#include "base/file.h"
#include "package/package.h"
#include "session/model.h"
#include "session/session.h"
#include "signal/audio_class.h"
#include "tasks/denoise/dfn.h"
#include "tasks/models.h"

static const char *const engine_names[WN_DENOISE_ENGINES] = {[WAVENN_DENOISE_DFN] = "dfn",
                                                             [WAVENN_DENOISE_MASK] = "mask",
                                                             [WAVENN_DENOISE_SELECTOR] =
                                                                 "selector"};

const char *wn_denoise_engine_name(wavenn_denoise_engine engine) {
    return engine_names[engine];
}

wn_status wn_denoise_engine_parse(const char *name, wavenn_denoise_engine *out_engine) {
    for (int engine = 0; engine < WN_DENOISE_ENGINES; engine++)
        if (strcmp(name, engine_names[engine]) == 0) {
            *out_engine = (wavenn_denoise_engine)engine;
            return WN_OK;
        }
    return wn_fail(WAVENN_USAGE, "the engine is dfn, selector or mask, not '%s'", name);
}

static wn_status read_dfn(wn_arena *owner, const char *path, wn_graph **out_graph,
                          wn_digest *out_digest) {
    wn_graph *whole;
    WN_TRY(wn_model_open_dfn(owner, path, &whole, out_digest));
    return wn_model_stream(owner, whole, wn_dfn_time_axes(), 1, out_graph);
}

static wn_status read_network(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                              wn_graph **out_graph, wn_digest *out_digest) {
    wn_graph *described = NULL;
    wn_status status = wn_model_open_denoiser(owner, path, reporter, &described, out_digest);
    if (status && !wn_label_of(status, WN_AUDIO_CLASS))
        return wn_hint(status, "a mask's weights go with `--engine mask`");
    WN_TRY(status);
    if (described)
        return wn_model_specialise(owner, described, (wn_tensors){0}, out_graph);
    return wn_hint(
        wn_context(read_dfn(owner, path, out_graph, out_digest), "DeepFilterNet3 in %s", path),
        "`wavenn fetch dfn3` gets the makers' archive");
}

static wn_status open_network(wn_arena *owner, const char *path,
                              const wavenn_session_options *options, wavenn_session **out_session) {
    if (!path)
        WN_TRY(wn_hint(wn_model_locate(owner, "dfn3", &path),
                       "the weaker `--engine mask` needs no download"));
    wavenn_session_options known;
    wn_graph *graph = NULL;
    wn_digest digest;
    WN_TRY(wn_options_adopt(options, &known, sizeof known));
    WN_TRY(read_network(owner, path, known.reporter, &graph, &digest));
    return wn_session_open_graph(owner, graph, digest.hex, options, out_session);
}

static wn_status open_weights(wn_arena *owner, const char *path,
                              const wavenn_session_options *options, wn_denoise_model *model) {
    if (path && wn_folder_has(path, WN_MANIFEST))
        return wn_session_open(owner, path, options, &model->session);
    if (model->engine != WAVENN_DENOISE_MASK)
        return open_network(owner, path, options, &model->session);
    wavenn_session_options known;
    WN_TRY(wn_options_adopt(options, &known, sizeof known));
    if (known.mode == WAVENN_STRICT)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "strict mode needs the mask as a qualified package; run `wavenn compile` on "
                       "a mask package's affine-model.onnx");
    return path ? wn_mask_read(path, &model->mask) : WN_OK;
}

static wn_status describe(wn_denoise_model *model) {
    if (model->engine == WAVENN_DENOISE_MASK) {
        model->description =
            (wn_description){WN_DENOISE_RATE, 2 * WN_HOP, WN_HOP, 2 * WN_HOP, WN_WINDOW_ROOT_HANN};
        return WN_OK;
    }
    const wn_graph *graph = wn_session_graph(model->session);
    model->is_described = wn_is_described(graph);
    if (model->is_described && model->engine == WAVENN_DENOISE_SELECTOR)
        return wn_fail(
            WAVENN_USAGE,
            "the selector takes DeepFilterNet3 alone; other models go with `--engine dfn`");
    return wn_denoise_network_describe(graph, &model->description);
}

wn_status wn_denoise_model_open(wn_arena *owner, const char *path, const wn_mask *mask,
                                const wavenn_denoise_options *options,
                                wn_denoise_model *out_model) {
    *out_model = (wn_denoise_model){0};
    wavenn_denoise_options known;
    WN_TRY(wn_options_adopt(options, &known, sizeof known));
    if ((unsigned)known.engine >= WN_DENOISE_ENGINES)
        return wn_fail(WAVENN_USAGE, "there is no denoising engine number %d", (int)known.engine);
    if (!(known.attenuation_limit_db >= 0))
        return wn_fail(WAVENN_USAGE, "the attenuation limit is a positive number of decibels");
    out_model->engine = known.engine;
    out_model->controls_level = !known.no_level_control;
    if (known.attenuation_limit_db > 0)
        out_model->noisy_share = (float)pow(10, -known.attenuation_limit_db / 20);
    if (mask)
        out_model->mask = *mask;
    else
        WN_TRY(wn_mask_read(NULL, &out_model->mask));
    WN_TRY(open_weights(owner, path, known.session, out_model));
    out_model->began_on_npu = out_model->session && wn_session_on_npu(out_model->session);
    return describe(out_model);
}

static json_t *classes_json(const wn_denoise_model *model) {
    bool fell_back = model->began_on_npu && !wn_session_on_npu(model->session);
    return json_pack("[s* s* s*]", model->counts.clipped_samples ? WN_AUDIO_NUMERIC : NULL,
                     model->counts.missed_deadlines ? WN_AUDIO_DEADLINE : NULL,
                     fell_back ? WN_AUDIO_FALLBACK : NULL);
}

json_t *wn_denoise_counts_json(const wn_denoise_model *model) {
    const wn_denoise_counts *counts = &model->counts;
    return json_pack("{ss so sI s{sI sI} sI sf sf sI so}", "engine",
                     model->is_described ? "model" : engine_names[model->engine], "description",
                     wn_description_json(model->description), "frames", (json_int_t)counts->frames,
                     "chosen", "dfn", (json_int_t)(counts->frames - counts->mask_frames), "mask",
                     (json_int_t)counts->mask_frames, "missed_deadlines",
                     (json_int_t)counts->missed_deadlines, "mean_step_ms",
                     1e3 * counts->seconds / (double)WN_MAX(counts->frames, 1), "worst_step_ms",
                     1e3 * counts->worst_seconds, "clipped_samples",
                     (json_int_t)counts->clipped_samples, "audio_classes", classes_json(model));
}

wn_status wn_denoise_describe(const wn_denoise_model *model, json_t *evidence) {
    if (!model->session && model->counts.frames) {
        wn_afc1 afc1 = wn_mask_encode(&model->mask);
        WN_TRY(wn_json_set(evidence, "provider", json_string("cpu")));
        WN_TRY(wn_json_set(evidence, "cpu_sessions", json_integer(1)));
        WN_TRY(wn_json_set(evidence, "model_sha256",
                           json_string(wn_hash(afc1.bytes, sizeof afc1.bytes).hex)));
    }
    return wn_json_set(evidence, "denoise", wn_denoise_counts_json(model));
}
