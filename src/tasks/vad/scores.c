/* ROC-AUC and F1 on a grid of 10 ms. */
#include "tasks/vad/scores.h"

#include <math.h>
#include <stdlib.h>

enum { CELLS_PER_SECOND = 100 };

/* The first cell whose centre is at or after a time, which has at most six decimals. */
static size_t cell_from(double seconds, size_t count) {
    return (size_t)fmin(fmax(ceil(seconds * CELLS_PER_SECOND - 0.5 - 1e-6), 0), (double)count);
}

wn_status wn_cells_add(wn_arena *arena, wn_cells *cells, const float *probabilities,
                       const bool *detected, size_t frames, double frame_seconds, double seconds,
                       wn_spans speech) {
    size_t first = cells->count, count = frames ? (size_t)(seconds * CELLS_PER_SECOND + 1e-6) : 0;
    for (size_t i = 0; i < count; i++) {
        double centre = ((double)i + 0.5) / CELLS_PER_SECOND;
        size_t frame = WN_MIN((size_t)(centre / frame_seconds), frames - 1);
        wn_vad_cell cell = {probabilities[frame], detected[frame]};
        WN_APPEND(arena, cells->items, cells->count, cell);
    }
    for (size_t i = 0; i < speech.count; i++) {
        size_t end = cell_from(speech.items[i].end, count);
        for (size_t cell = cell_from(speech.items[i].start, count); cell < end; cell++)
            cells->items[first + cell].labelled = true;
    }
    return WN_OK;
}

static int by_probability(const void *a, const void *b) {
    float left = ((const wn_vad_cell *)a)->probability,
          right = ((const wn_vad_cell *)b)->probability;
    return (left > right) - (left < right);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

/* ROC-AUC is the chance that a speech cell outranks another, with half a point for a tie. */
wn_vad_scores wn_cells_score(wn_cells cells) {
    if (cells.count)
        qsort(cells.items, cells.count, sizeof *cells.items, by_probability);
    double speech = 0, other = 0, wins = 0, detected = 0, hits = 0;
    for (size_t i = 0; i < cells.count;) {
        double tied_speech = 0, tied_other = 0;
        float level = cells.items[i].probability;
        for (; i < cells.count && cells.items[i].probability == level; i++) {
            const wn_vad_cell *cell = &cells.items[i];
            *(cell->labelled ? &tied_speech : &tied_other) += 1;
            detected += cell->detected;
            hits += cell->detected && cell->labelled;
        }
        wins += tied_speech * (other + tied_other / 2);
        speech += tied_speech;
        other += tied_other;
    }
    return (wn_vad_scores){ratio(wins, speech * other), ratio(2 * hits, detected + speech),
                           ratio(hits, detected), ratio(hits, speech)};
}
