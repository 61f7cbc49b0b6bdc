/* From a corpus to a trained mask: gather the targets, fit, then measure the four candidates. */
#include "tools/mask/train.h"

#include <math.h>
#include <stdlib.h>

#include "tasks/denoise/tracker.h"
#include "tools/mask/corpus.h"

enum { TOP_BAND = 160 }; /* the bin at 8 kHz */

typedef struct {
    float features[WN_BINS], targets[WN_BINS];
} frame;

/* Gives the frames of one split in turn. */
typedef struct {
    wn_corpus *corpus;
    const wavenn_reporter *reporter;
    wn_stft *stft;
    wn_item item;
    wn_tracker tracker;
    wn_complex speech[WN_ITEM_HOPS][WN_BINS];
    int first_taught, end_taught; /* the bins of this item that are to be learned from */
} frame_source;

static const struct {
    const char *stage;
    size_t frames;
} splits[] = {[WN_SPLIT_TRAIN] = {"training frames", WN_MASK_TRAIN_FRAMES},
              [WN_SPLIT_VALIDATION] = {"validation frames", WN_MASK_VALIDATION_FRAMES},
              [WN_SPLIT_TEST] = {"test frames", WN_MASK_TEST_FRAMES}};

/* Speech that was recorded at a low rate has nothing in the top bins. That is a fact about the
 * recording and not about speech, and learning from it would cut the top band of every voice. */
static int occupied_bins(const frame_source *source) {
    float powers[WN_BINS] = {0}, strongest = 0;
    for (int hop = 0; hop < WN_ITEM_HOPS; hop++)
        for (int bin = 0; bin < WN_BINS; bin++)
            powers[bin] += wn_power(source->speech[hop][bin]);
    for (int bin = 0; bin < WN_BINS; bin++)
        strongest = fmaxf(strongest, powers[bin]);
    int count = WN_BINS;
    while (count > 0 && powers[count - 1] < 1e-6f * strongest)
        count--;
    return count;
}

static wn_status begin_item(frame_source *source, wn_split split, size_t index) {
    WN_TRY(wn_corpus_item(source->corpus, split, index, &source->item));
    wn_stft_reset(source->stft);
    for (int hop = 0; hop < WN_ITEM_HOPS; hop++)
        wn_stft_analyse(source->stft, source->item.speech + hop * WN_HOP, source->speech[hop]);
    wn_stft_reset(source->stft);
    source->tracker = (wn_tracker){0};
    /* Noise alone has every bin and much speech lacks the top band, so clean speech evens that out.
     * Lower down it would only teach the mask to let loud noise through. */
    source->first_taught = source->item.kind == WN_ITEM_CLEAN ? TOP_BAND : 0;
    source->end_taught = occupied_bins(source);
    return WN_OK;
}

/* `index` counts up from 0. */
static wn_status next_frame(frame_source *source, wn_split split, size_t index, frame *out_frame) {
    size_t hop = index % WN_ITEM_HOPS;
    if (hop == 0) {
        wn_progress(source->reporter, splits[split].stage,
                    (double)index / (double)splits[split].frames);
        WN_TRY(begin_item(source, split, index / WN_ITEM_HOPS));
    }
    wn_complex mixture[WN_BINS];
    wn_stft_analyse(source->stft, source->item.mixture + hop * WN_HOP, mixture);
    wn_tracker_step(&source->tracker, mixture, out_frame->features);
    for (int bin = 0; bin < WN_BINS; bin++) {
        wn_complex speech = source->speech[hop][bin];
        wn_complex noise = {mixture[bin].real - speech.real,
                            mixture[bin].imaginary - speech.imaginary};
        out_frame->targets[bin] =
            sqrtf(wn_power(speech) / (wn_power(speech) + wn_power(noise) + WN_POWER_FLOOR));
    }
    return WN_OK;
}

static wn_status gather_targets(frame_source *source, wn_split split, wn_mask_targets *targets) {
    for (size_t index = 0; index < splits[split].frames; index++) {
        frame current = {0};
        WN_TRY(next_frame(source, split, index, &current));
        for (int bin = source->first_taught; bin < source->end_taught; bin++) {
            struct wn_mask_cell *cell =
                &targets->cells[bin][wn_mask_feature(current.features[bin])];
            cell->count++;
            cell->sum += current.targets[bin];
            cell->squares += (double)current.targets[bin] * current.targets[bin];
        }
    }
    return WN_OK;
}

static void add_error(wn_mask_errors *errors, int difference, double share) {
    errors->exact_fraction += share * (difference == 0);
    errors->max_error = WN_MAX(errors->max_error, abs(difference));
    errors->mae += share * abs(difference);
    errors->mse += share * difference * difference;
}

static wn_status measure_candidates(frame_source *source, wn_split split,
                                    wn_mask_training *training, wn_mask_errors *errors) {
    const wn_mask_source *model = &training->source;
    wn_erf_table table = wn_mask_erf_table();
    wn_mask masks[WN_MASK_CANDIDATES];
    for (int k = 0; k < WN_MASK_CANDIDATES; k++)
        masks[k] = wn_mask_candidate(model, k);
    double share = 1 / (double)(splits[split].frames * WN_BINS);
    for (size_t index = 0; index < splits[split].frames; index++) {
        frame current = {0};
        WN_TRY(next_frame(source, split, index, &current));
        for (int bin = 0; bin < WN_BINS; bin++) {
            double logit = (double)model->slopes[bin] * current.features[bin] + model->offsets[bin];
            int expected = table.bytes[wn_mask_byte(logit / WN_MASK_LOGIT_SCALE)];
            uint8_t feature = wn_mask_feature(current.features[bin]);
            for (int k = 0; k < WN_MASK_CANDIDATES; k++)
                add_error(&errors[k],
                          table.bytes[wn_mask_logit(&masks[k], bin, feature)] - expected, share);
            if (split == WN_SPLIT_VALIDATION && index == WN_ITEM_HOPS / 2)
                training->validation_frame[bin] = feature;
        }
    }
    return WN_OK;
}

wn_status wn_mask_train(const char *speech_folder, const char *noise_folder, int64_t seed,
                        const wavenn_reporter *reporter, wn_mask_training *out_training) {
    WN_SCRATCH(scratch);
    frame_source *source;
    wn_mask_targets *training, *validation;
    WN_NEW(&scratch, source, 1);
    WN_NEW(&scratch, training, 1);
    WN_NEW(&scratch, validation, 1);
    source->reporter = reporter;
    WN_TRY(wn_tracker_stft(&scratch, &source->stft));
    WN_TRY(wn_corpus_open(&scratch, speech_folder, noise_folder, seed, &source->corpus));
    if (!wn_corpus_divides(source->corpus))
        wn_notice(reporter, "with fewer than three recordings in a folder, validation and test "
                            "frames come from the training recordings");
    WN_TRY(gather_targets(source, WN_SPLIT_TRAIN, training));
    WN_TRY(gather_targets(source, WN_SPLIT_VALIDATION, validation));
    *out_training = (wn_mask_training){.source.seed = seed};
    wn_mask_fit(training, validation, reporter, &out_training->source);
    WN_TRY(measure_candidates(source, WN_SPLIT_VALIDATION, out_training, out_training->validation));
    return measure_candidates(source, WN_SPLIT_TEST, out_training, out_training->test);
}
