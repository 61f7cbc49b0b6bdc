/* The regions that a plan's jobs could form, and what each would roughly cost. */
#ifndef WN_COMPILER_NPU_JOB_MODEL_H
#define WN_COMPILER_NPU_JOB_MODEL_H

#include "device/device.h"
#include "device/target.h"
#include "plan/plan.h"

typedef struct {
    wn_npu_region region;
    int64_t bands; /* that the driver is expected to cut it into */
} wn_proposal;

typedef struct wn_job_model wn_job_model;

/* `compiled` gives the jobs of the plan, and must outlive the result. */
wn_status wn_job_model_create(wn_arena *arena, const wn_target *target, const wn_plan *plan,
                              const wn_compiled *compiled, wn_job_model **out_model);

/* Each job by itself, and the longer runs whose values should fit the SRAM, by their first job. */
wn_status wn_job_model_propose(wn_arena *arena, const wn_job_model *model,
                               wn_proposal **out_proposals, size_t *out_count);

/* In cycles. */
double wn_job_model_guess(const wn_job_model *model, const wn_proposal *proposal);

/* What one compilation has priced a job at. */
typedef struct {
    double cycles;
    size_t operations;
    bool reads_ddr, writes_ddr;
} wn_job_price;

/* Whether the driver has formed bands in that region which it computes wrongly, with no message. */
bool wn_job_model_goes_wrong(const wn_job_model *model, wn_npu_region region,
                             const wn_job_price *prices);

/* Later guesses take these prices, one for each job, in place of the rough ones. */
void wn_job_model_learn(wn_job_model *model, const wn_job_price *prices);

#endif
