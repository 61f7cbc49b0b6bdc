/* Training the mask, and choosing its integer form. */
#ifndef WN_TOOLS_MASK_TRAIN_H
#define WN_TOOLS_MASK_TRAIN_H

#include "tasks/denoise/mask.h"

enum {
    WN_MASK_SEED = 0x57335645,
    WN_MASK_TRAIN_FRAMES = 65536,
    WN_MASK_VALIDATION_FRAMES = 16384,
    WN_MASK_TEST_FRAMES = 32768,
    WN_MASK_CANDIDATES = 4
};

/* The float model: logit = slope * feature + offset. */
typedef struct {
    float slopes[WN_BINS], offsets[WN_BINS];
    int64_t seed, best_step;
    double initial_loss, final_loss; /* on the validation frames */
} wn_mask_source;

/* A bin's gain depends only on its feature byte. So the squared error over any number of frames
 * follows from these sums of the target gains, and each step can afford to see every frame. */
typedef struct {
    struct wn_mask_cell {
        double count, sum, squares;
    } cells[WN_BINS][WN_MASK_LEVELS];
} wn_mask_targets;

/* Adam from slopes of 1 and offsets of 0. Keeps the step with the least validation loss. */
void wn_mask_fit(const wn_mask_targets *training, const wn_mask_targets *validation,
                 const wavenn_reporter *reporter, wn_mask_source *source);

/* How a candidate's Erf bytes differ from those of the float model on unquantised features. */
typedef struct {
    double exact_fraction, mae, mse;
    int max_error;
} wn_mask_errors;

/* Candidates are numbered in the order in which they win ties. */
const char *wn_mask_candidate_name(int candidate);
wn_mask wn_mask_candidate(const wn_mask_source *source, int candidate);

/* The least MSE, then the least maximum error, then the first. */
int wn_mask_choose(const wn_mask_errors validation[WN_MASK_CANDIDATES]);

/* All that a mask package is made from. */
typedef struct {
    wn_mask_source source;
    wn_mask_errors validation[WN_MASK_CANDIDATES], test[WN_MASK_CANDIDATES];
    uint8_t validation_frame[WN_BINS];
} wn_mask_training;

/* The candidate that won. */
wn_mask wn_mask_chosen(const wn_mask_training *training);

/* The same folders and seed give the same result. */
wn_status wn_mask_train(const char *speech_folder, const char *noise_folder, int64_t seed,
                        const wavenn_reporter *reporter, wn_mask_training *out_training);

#endif
