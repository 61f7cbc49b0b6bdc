/* The search for a cheaper way to write a graph. */
#ifndef WN_COMPILER_TUNE_SEARCH_H
#define WN_COMPILER_TUNE_SEARCH_H

#include "compiler/npu/program.h"
#include "compiler/tune/choice.h"
#include "device/device.h"

typedef struct {
    wn_device *device;
    const wn_rewrite *const *forms; /* in the order in which they are best tried; ends with NULL */
    double seconds;                 /* 0 is the default budget */
    const wavenn_reporter *reporter;
} wn_tune_options;

typedef struct {
    wn_choice *items;
    size_t count;
} wn_choices;

/* Applies the choices that pay to the graph of `fitted`, which may also gain refusals. */
wn_status wn_tune(wn_arena *arena, wn_fitted *fitted, const wn_tune_options *options,
                  wn_choices *out_choices);

#endif
