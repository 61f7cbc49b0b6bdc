/* Scoring the denoising engines against clean speech, and the gates that they are held to. */
#ifndef WN_TOOLS_MASK_EVALUATE_H
#define WN_TOOLS_MASK_EVALUATE_H

#include "tasks/denoise/model.h"

typedef enum {
    WN_SYNTHETIC_GAIN,
    WN_NATURAL_GAIN,
    WN_STOI_CHANGE,
    WN_NOISE_ATTENUATION,
    WN_CLEAN_CHANGE,
    WN_MEASURES
} wn_measure;

typedef struct {
    const char *key, *title;
    double bound;
    bool is_ceiling;
} wn_quality_gate;

const wn_quality_gate *wn_quality_gate_of(wn_measure measure);
bool wn_quality_gate_passes(wn_measure measure, double median);

/* What a measure gave on each item that it applies to. */
typedef struct {
    double *values; /* grown by WN_APPEND */
    size_t count;
} wn_mask_series;

/* `series` must not be empty. Sorts it. */
double wn_series_median(wn_mask_series series);

typedef struct {
    wn_mask_series all[WN_MEASURES];
    wn_mask_series recorded[WN_MEASURES]; /* only the items whose noise is a recording */
} wn_scores;

typedef struct {
    const char *speech_folder, *noise_folder;
    int64_t seed;
    size_t items;
} wn_test_set;

/* Fills in `scores[model->engine]`; for the selector, which runs the others anyway, all three. An
 * item that cannot be scored is an error, and is never left out. */
wn_status wn_evaluate_corpus(wn_arena *arena, wn_denoise_model *model, wn_test_set set,
                             const wavenn_reporter *reporter, wn_scores scores[WN_DENOISE_ENGINES]);

/* Scores each recording of `noisy_folder`, at its own rate, against the one of the same name in
 * `clean_folder`. They count as natural speech. Appends each one's figures to the array `details`.
 * Of several, one that cannot be scored gets a notice and an "error" there, and the rest go on. */
wn_status wn_evaluate_pairs(wn_arena *arena, wn_denoise_model *model, const char *noisy_folder,
                            const char *clean_folder, const wavenn_reporter *reporter,
                            wn_scores *scores, json_t *details);

#endif
