#include "tasks/tally.h"

#include <math.h>

#include "session/thresholds.h"

wn_scores wn_scores_of(const wn_tensor *actual, const wn_tensor *expected) {
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0, count = wn_shape_count(&expected->shape); i < count; i++) {
        double score = wn_score_at(expected, i);
        least = score < least ? score : least;
        most = score > most ? score : most;
    }
    return (wn_scores){actual, expected, least, most,
                       wn_is_probability(least) && wn_is_probability(most)};
}

/* The lowest score that ties with `best`. */
static double tie_floor(const wn_scores *scores, double best) {
    return scores->are_probabilities ? best * exp(-WN_TIE_LOG_ODDS) : best - WN_TIE_LOG_ODDS;
}

static int64_t decision(double score, double half) {
    return isnan(score) ? WN_NO_CHOICE : score > half;
}

wn_answer wn_decide(const wn_scores *scores, size_t index) {
    double half = scores->are_probabilities ? 0.5 : 0, yes = wn_score_at(scores->expected, index);
    double no = scores->are_probabilities ? 1 - yes : 0;
    wn_answer answer = {decision(wn_score_at(scores->actual, index), half), decision(yes, half)};
    answer.is_tie =
        answer.actual != WN_NO_CHOICE && WN_MIN(yes, no) >= tie_floor(scores, WN_MAX(yes, no));
    return answer;
}

typedef struct {
    int64_t index;
    double best, second;
} podium;

static podium rank(const wn_tensor *scores, size_t first, size_t count, size_t stride) {
    podium top = {0, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        double score = wn_score_at(scores, first + i * stride);
        if (isnan(score))
            return (podium){WN_NO_CHOICE, NAN, NAN};
        if (score > top.best)
            top = (podium){(int64_t)i, score, top.best};
        else if (score > top.second)
            top.second = score;
    }
    return top;
}

wn_answer wn_choose(const wn_scores *scores, size_t index, size_t choices, size_t stride) {
    size_t first = index / stride * stride * choices + index % stride;
    podium source = rank(scores->expected, first, choices, stride);
    wn_answer answer = {rank(scores->actual, first, choices, stride).index, source.index};
    double lowest = tie_floor(scores, source.best);
    answer.is_tie = answer.actual != WN_NO_CHOICE && source.second >= lowest &&
                    wn_score_at(scores->expected, first + (size_t)answer.actual * stride) >= lowest;
    return answer;
}

void wn_tally_add(wn_tally *tally, wn_answer answer) {
    if (answer.is_tie)
        return;
    tally->answers++;
    tally->agreed += answer.actual == answer.expected;
}
