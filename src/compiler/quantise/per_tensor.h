/* A model that comes with a scale for each channel of its weights, on a chip that has one for each
 * tensor. Its weights are rounded again, to 8 bits or to 16, and a trial on seeded inputs decides.
 */
#ifndef WN_COMPILER_QUANTISE_PER_TENSOR_H
#define WN_COMPILER_QUANTISE_PER_TENSOR_H

#include "compiler/quantise/request.h"

enum { WN_TRIAL_RUNS = 2 };

bool wn_has_channel_scales(const wn_graph *graph);

/* A zeroed one is no trial. */
typedef struct {
    wn_arena *arena;
    const wn_graph *source; /* the model, with its last layers' results as further outputs */
    wn_task_limits limits;

    wn_tensors inputs[WN_TRIAL_RUNS], answers[WN_TRIAL_RUNS];
    wn_tensors rounded[WN_TRIAL_RUNS]; /* the answers with errors of a step put in */
    json_t *layers;                    /* of the form that leads; the arena owns it */
    wn_task_gate *gate;                /* likewise; NULL before the first */
    double narrow_snr;
    bool is_wide;
} wn_width_trial;

wn_status wn_width_trial_begin(wn_arena *arena, const wn_graph *model, wn_task_limits limits,
                               wn_width_trial *trial);

/* Takes the source in 8 bits, and then, unless that settles it, in 16. */
wn_status wn_width_trial_add(wn_width_trial *trial, const wn_graph *form);
bool wn_width_trial_is_settled(const wn_width_trial *trial);

/* Records the outcome, if there was a trial, and gives it as a notice. If that is ruin, it fails
 * with WAVENN_GATE_FAILED. */
wn_status wn_width_trial_report(const wn_width_trial *trial, const wn_target *target,
                                const wavenn_reporter *reporter, json_t *record);

#endif
