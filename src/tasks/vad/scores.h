/* Scoring a detector's results against the spans that are known to be speech. */
#ifndef WN_TASKS_VAD_SCORES_H
#define WN_TASKS_VAD_SCORES_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct {
    double start, end; /* in seconds */
} wn_vad_span;

typedef struct {
    wn_vad_span *items;
    size_t count;
} wn_spans;

/* One cell of the 10 ms grid on which results are scored. */
typedef struct {
    float probability;
    bool detected, labelled;
} wn_vad_cell;

/* Cells of any number of recordings. Zeroed, it is empty. */
typedef struct {
    wn_vad_cell *items;
    size_t count;
} wn_cells;

/* Adds a recording of `seconds`, whose frames are `frame_seconds` long. A cell takes the frame and
 * the label at its centre. */
wn_status wn_cells_add(wn_arena *arena, wn_cells *cells, const float *probabilities,
                       const bool *detected, size_t frames, double frame_seconds, double seconds,
                       wn_spans speech);

/* What is not defined, as ROC-AUC is where all cells have one label, is NaN. */
typedef struct {
    double roc_auc, f1, precision, recall;
} wn_vad_scores;

/* Reorders the cells. */
wn_vad_scores wn_cells_score(wn_cells cells);

#endif
