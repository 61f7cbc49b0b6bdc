/* One call of a plan, computed as the Wave's simulator computes it. */
#ifndef WN_TESTS_MODEL_STEP_H
#define WN_TESTS_MODEL_STEP_H

#include "plan/plan.h"

typedef struct step {
    const wn_plan_call *call;
    const wn_plan_tensor *tensors; /* the plan's */
    const int64_t *from, *to;      /* the dimensions of its first input, and of its output */
    size_t count;                  /* of the output's elements */
    float *inputs[WN_CALL_INPUTS]; /* dense */
    float *output;
    void (*run)(const struct step *self);
    void *prepared;
} step;

/* Sets `run`, and fails for a call that is not modelled. Constant inputs must be in place. */
void step_prepare(step *self);

void convolution_prepare(step *self);
void table_prepare(step *self);

#endif
