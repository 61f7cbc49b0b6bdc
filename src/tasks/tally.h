/* Counting the source model's answers that a quantised one gives too.
 *
 * Where the source itself can hardly decide, rounding of any width may decide otherwise. Such a tie
 * is no answer, whichever way it falls: it costs nothing, and a model that gives only ties is left
 * to be judged by its signal-to-noise ratio. */
#ifndef WN_TASKS_TALLY_H
#define WN_TASKS_TALLY_H

#include <math.h>

#include "base/tensor.h"

typedef struct {
    size_t answers, agreed;
} wn_tally;

/* One output of both models. */
typedef struct {
    const wn_tensor *actual, *expected;
    double least, most;     /* of `expected` */
    bool are_probabilities; /* or else logits */
} wn_scores;

enum { WN_NO_CHOICE = -1 };

/* What each model chose. Scores that hold a NaN give WN_NO_CHOICE. */
typedef struct {
    int64_t actual, expected;
    bool is_tie; /* the source has a close second, and `actual` is not a third */
} wn_answer;

static inline double wn_score_at(const wn_tensor *scores, size_t index) {
    switch (scores->type) {
    case WAVENN_F32: return ((const float *)scores->data)[index];
    case WAVENN_I8: return ((const int8_t *)scores->data)[index];
    case WAVENN_U8: return ((const uint8_t *)scores->data)[index];
    default: return wn_element_load(scores->type, scores->data, index);
    }
}

/* One that was summed or resized may lie a little outside 0 to 1. */
static inline bool wn_is_probability(double score) {
    return score >= -0.001 && score <= 1.001;
}

/* A quantised 0 or 1 may be a step off. */
static inline bool wn_is_stepped_probability(double score, double step) {
    return wn_is_probability(score) || fabs(score - 0.5) <= 0.5 + step;
}

wn_scores wn_scores_of(const wn_tensor *actual, const wn_tensor *expected);

/* 1 where the element's probability is over a half, and else 0. */
wn_answer wn_decide(const wn_scores *scores, size_t index);

/* The highest in the `index`th set of `choices` scores, which lie `stride` apart. */
wn_answer wn_choose(const wn_scores *scores, size_t index, size_t choices, size_t stride);

void wn_tally_add(wn_tally *tally, wn_answer answer);

#endif
