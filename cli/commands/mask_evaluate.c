/* wavenn mask evaluate: an engine's median scores, held against the quality gates. */
#include "denoiser.h"
#include "signal/audio_class.h"
#include "tools/mask/evaluate.h"
#include "tools/mask/train.h"

enum { MOST_ITEMS = 1000000 };

static json_t *median_json(wn_mask_series series) {
    return series.count ? json_real(wn_series_median(series)) : json_null();
}

static wn_status report_engine(cli_call *call, wavenn_denoise_engine engine,
                               const wn_scores *scores, const char **out_missed) {
    json_t *measures = wn_json_own(&call->arena, json_object());
    WN_NEED(measures);
    cli_print(call, "%-28s %6s %9s %9s %6s %15s\n", wn_denoise_engine_name(engine), "items",
              "median", "gate", "", "recorded noise");
    for (wn_measure measure = 0; measure < WN_MEASURES; measure++) {
        wn_mask_series all = scores->all[measure], recorded = scores->recorded[measure];
        if (!all.count)
            continue;
        const wn_quality_gate *gate = wn_quality_gate_of(measure);
        double median = wn_series_median(all);
        bool passed = wn_quality_gate_passes(measure, median);
        if (!passed && !*out_missed)
            *out_missed = gate->title;
        cli_print(call, "  %-26s %5zu %9.4f  %s %5.2f %6s", gate->title, all.count, median,
                  gate->is_ceiling ? "<=" : ">=", gate->bound, passed ? "pass" : "FAIL");
        if (recorded.count)
            cli_print(call, " %15.4f", wn_series_median(recorded));
        cli_print(call, "\n");
        WN_TRY(wn_json_set(measures, gate->key,
                           json_pack("{sI sf sf sb so}", "items", (json_int_t)all.count, "median",
                                     median, "gate", gate->bound, "passed", passed,
                                     "recorded_noise_median", median_json(recorded))));
    }
    return wn_json_set(json_object_get(call->result, "engines"), wn_denoise_engine_name(engine),
                       json_incref(measures));
}

/* Only the engine that was asked for is held to the gates. It cannot pass with a pair left out. */
static wn_status report(cli_call *call, const wn_denoise_model *model, const wn_scores *scores,
                        size_t pair_count) {
    const char *missed[WN_DENOISE_ENGINES] = {0};
    WN_TRY(wn_json_set(call->result, "engines", json_object()));
    for (wavenn_denoise_engine engine = 0; (int)engine < WN_DENOISE_ENGINES; engine++)
        if (scores[engine].all[WN_NATURAL_GAIN].count)
            WN_TRY(report_engine(call, engine, &scores[engine], &missed[engine]));
    if (model->engine == WAVENN_DENOISE_SELECTOR && model->counts.frames)
        cli_print(call, "The selector chose the mask for %.1f%% of frames\n",
                  100 * (double)model->counts.mask_frames / (double)model->counts.frames);
    WN_NEED(json_object_update_new(call->result, wn_denoise_counts_json(model)) == 0);
    WN_TRY(wn_json_set(call->result, "passed",
                       json_boolean(!missed[model->engine] && !call->skipped)));
    WN_TRY(cli_batch_outcome(call, pair_count, "pairs"));
    if (!missed[model->engine])
        return WN_OK;
    return wn_label(wn_fail(WAVENN_GATE_FAILED, "the %s engine misses the gate on: %s",
                            wn_denoise_engine_name(model->engine), missed[model->engine]),
                    WN_AUDIO_CLASS, WN_AUDIO_QUALITY);
}

static wn_status evaluate(cli_call *call, cli_denoiser *denoiser, wn_test_set set,
                          const char *noisy, const char *clean) {
    WN_TRY(cli_denoiser_open(call, denoiser));
    wn_denoise_model *model = &denoiser->model;
    wn_scores scores[WN_DENOISE_ENGINES] = {0};
    size_t pair_count = 0;
    if (noisy) {
        json_t *pairs = json_array();
        WN_TRY(wn_json_set(call->result, "pairs", pairs));
        WN_TRY(wn_evaluate_pairs(&call->arena, model, noisy, clean, &call->reporter,
                                 &scores[model->engine], pairs));
        pair_count = json_array_size(pairs);
        call->skipped = pair_count - scores[model->engine].all[WN_NATURAL_GAIN].count;
    } else {
        WN_TRY(wn_json_set(call->result, "items", json_integer((json_int_t)set.items)));
        WN_TRY(wn_evaluate_corpus(&call->arena, model, set, &call->reporter, scores));
    }
    return report(call, model, scores, pair_count);
}

static wn_status run(cli_call *call) {
    cli_denoiser denoiser = {.engine = "selector"};
    wn_test_set set = {.seed = WN_MASK_SEED};
    int64_t items = 1000;
    const char *noisy = NULL, *clean = NULL;
    const wn_flag flags[] = {
        {"speech", WN_FLAG_TEXT, &set.speech_folder, "FOLDER", "clean speech to make items from",
         .use = WN_READS_RECORDINGS},
        {"noise", WN_FLAG_TEXT, &set.noise_folder, "FOLDER", "noise to make items from",
         .use = WN_READS_RECORDINGS},
        {"items", WN_FLAG_INTEGER, &items, "N", "how many items of 4 s (default 1000)"},
        {"seed", WN_FLAG_INTEGER, &set.seed, "N", "chooses the excerpts and their levels"},
        {"noisy", WN_FLAG_TEXT, &noisy, "FOLDER", "score these recordings instead",
         .use = WN_READS_RECORDINGS},
        {"clean", WN_FLAG_TEXT, &clean, "FOLDER", "their clean originals, under the same names",
         .use = WN_READS_RECORDINGS},
        cli_denoiser_flags(&denoiser,
                           "selector (the default, which scores all three), dfn or mask"),
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!set.speech_folder != !set.noise_folder || !noisy != !clean || !noisy == !set.speech_folder)
        return wn_fail(WAVENN_USAGE, "give --speech and --noise, or else --noisy and --clean");
    if (items < 1 || items > MOST_ITEMS)
        return wn_fail(WAVENN_USAGE, "--items must be positive, and at most %d", MOST_ITEMS);
    set.items = (size_t)items;
    WN_TRY(cli_denoiser_use_fetched(call, &denoiser));
    WN_TRY(cli_execution_check(call, &denoiser.execution));
    json_t *evidence = NULL;
    wn_status outcome = evaluate(call, &denoiser, set, noisy, clean);
    outcome = wn_first_failure(outcome, cli_denoiser_close(call, &denoiser, &evidence));
    return cli_evidence_record(call, &denoiser.execution, evidence, outcome);
}

const cli_command cli_mask_evaluate = {
    "mask evaluate", "", "Score a denoising engine against the gates", 0, 0, run};
