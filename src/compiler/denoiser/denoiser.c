/* Reading the models, and assuming what is usual where nothing is stated. */
#include "compiler/denoiser/denoiser.h"

#include <inttypes.h>

#include "base/path.h"
#include "compiler/denoiser/stages.h"
#include "import/model.h"
#include "session/model.h"
#include "signal/audio_class.h"
#include "tasks/denoise/dfn.h"

/* The frames of 20 and 32 ms that leave little doubt. */
static int64_t usual_rate(int64_t size) {
    if (size == 320 || size == 512)
        return 16000;
    return size == 960 ? 48000 : WN_UNSTATED;
}

/* Spectra overlap by half. A model that turns a masked spectrum into samples has learnt its own
 * window, and overlaps by three quarters. Of one that sees only samples nothing is known. */
static wn_description usual_description(wn_denoiser_stages all) {
    int64_t size = all.stages->size, length = all.description.window_length;
    length = length == WN_UNSTATED ? size : length;
    wn_description usual = {usual_rate(size), size, length / 2, length, WN_WINDOW_ROOT_HANN};
    if (all.stages[all.count - 1].gives == WN_FORM_SAMPLES) {
        usual.hop_length = length / 4;
        usual.window_type = WN_WINDOW_NONE;
    }
    if (all.stages->takes == WN_FORM_SAMPLES)
        usual.sample_rate = usual.hop_length = WN_UNSTATED;
    return usual;
}

static wn_status assume(wn_arena *arena, const char *key, int64_t usual, const char *word,
                        int64_t *field, const char **assumed) {
    if (*field != WN_UNSTATED)
        return WN_OK;
    if (usual == WN_UNSTATED)
        return wn_fail(WAVENN_INVALID, "nothing states its %s, and its ports do not tell", key);
    *field = usual;
    WN_NEED(word || (word = wn_arena_printf(arena, "%" PRId64, usual)));
    WN_NEED(*assumed =
                wn_arena_printf(arena, "%s%s%s %s", *assumed, **assumed ? ", " : "", key, word));
    return WN_OK;
}

static wn_status complete(wn_arena *arena, wn_denoiser_stages *all, const char **out_assumed) {
    wn_description *own = &all->description, usual = usual_description(*all);
    if (own->n_fft != WN_UNSTATED && own->n_fft != usual.n_fft)
        return wn_fail(WAVENN_INVALID,
                       "n_fft is %" PRId64 ", but its ports are for frames of %" PRId64, own->n_fft,
                       usual.n_fft);
    own->n_fft = usual.n_fft;
    own->window_length = usual.window_length;
    own->lookahead = WN_MAX(own->lookahead, 0);
    for (size_t i = 0; i < all->count; i++)
        if (own->lookahead && all->stages[i].gives == WN_FORM_GAINS)
            return wn_fail(WAVENN_INVALID, "gains are for the newest frame, and have no lookahead");
    *out_assumed = "";
    WN_TRY(assume(arena, "sample_rate", usual.sample_rate, NULL, &own->sample_rate, out_assumed));
    WN_TRY(assume(arena, "hop_length", usual.hop_length, NULL, &own->hop_length, out_assumed));
    WN_TRY(assume(arena, "window_type", usual.window_type,
                  wn_window_name((size_t)usual.window_type), &own->window_type, out_assumed));
    return wn_description_check(*own);
}

static wn_status describe(wn_arena *scratch, const char *path, wn_denoiser_stages *all,
                          const char **out_assumed) {
    for (size_t i = 0; i < all->count; i++) {
        wn_denoiser_stage *stage = &all->stages[i];
        WN_TRY(wn_model_is_onnx(stage->path, &stage->is_ordered));
        WN_TRY(wn_context(wn_stages_heed(stage->graph, &all->description), "%s", stage->path));
        WN_TRY(wn_context(wn_stage_settle(scratch, *all, i), "%s", stage->path));
        if (!all->has_file && i + 1 < all->count && stage->gives != WN_FORM_GAINS)
            return wn_fail(WAVENN_INVALID,
                           "%s gives no gains, so %s may be another denoiser and not its second "
                           "half; name the one that is meant",
                           stage->path, wn_path_name(stage[1].path));
    }
    return wn_context(complete(scratch, all, out_assumed), "%s", path);
}

static bool is_lone_file(const char *path, wn_denoiser_stages all) {
    return all.count == 1 && all.stages->path == path;
}

static wn_status hash_all(wn_arena *scratch, const char *path, wn_denoiser_stages all,
                          wn_digest *out_digest) {
    if (is_lone_file(path, all))
        return wn_hash_file(path, out_digest);
    wn_digest *digests;
    WN_NEW(scratch, digests, all.count + 1);
    for (size_t i = 0; i < all.count + all.has_file; i++)
        WN_TRY(wn_hash_file(i < all.count ? all.stages[i].path : path, &digests[i]));
    *out_digest = wn_hash(digests, (all.count + 1) * sizeof *digests);
    return WN_OK;
}

wn_status wn_denoiser_read(wn_arena *owner, const char *path, const wavenn_reporter *reporter,
                           wn_graph **out_graph, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    wn_denoiser_stages all;
    wn_graph *model = *out_graph = NULL;
    WN_TRY(wn_label(wn_stages_list(&scratch, path, &all), WN_AUDIO_CLASS, WN_AUDIO_CONTRACT));
    for (size_t i = 0; i < all.count; i++) {
        wn_status status = wn_model_read(owner, all.stages[i].path, &model);
        /* A lone file that is no model may be meant for another engine. */
        WN_TRY(is_lone_file(path, all) ? status
                                       : wn_label(status, WN_AUDIO_CLASS, WN_AUDIO_CONTRACT));
        all.stages[i].graph = model;
    }
    if (!model ||
        (is_lone_file(path, all) && wn_graph_find(model, wn_dfn_time_axes().items->input)))
        return WN_OK;
    WN_TRY(hash_all(&scratch, path, all, out_digest));
    if (is_lone_file(path, all) && wn_is_described(model)) { /* It is a package's source. */
        *out_graph = model;
        return WN_OK;
    }
    const char *assumed = "";
    wn_status refusal = describe(&scratch, path, &all, &assumed);
    if (!all.has_file)
        refusal = wn_hint(refusal, "a description in YAML can say more of a denoiser (denoise.md)");
    WN_TRY(wn_label(refusal, WN_AUDIO_CLASS, WN_AUDIO_CONTRACT));
    if (*assumed)
        wn_notice(reporter, "for %s, wavenn assumes the usual %s; a description can state others",
                  wn_path_name(path)[0] ? wn_path_name(path) : path, assumed);
    return wn_stages_chain(owner, all, out_graph);
}

wn_status wn_denoiser_files(wn_arena *arena, const char *path, wn_paths *out_files) {
    wn_denoiser_stages all;
    *out_files = (wn_paths){0};
    WN_TRY(wn_stages_list(arena, path, &all));
    for (size_t i = 0; i < all.count && !is_lone_file(path, all); i++)
        WN_APPEND(arena, out_files->items, out_files->count, all.stages[i].path);
    return WN_OK;
}
