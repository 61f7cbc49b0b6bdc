/* The first runs of a qualification, kept so that they can be exported with its build. They may be
 * private, and packages are passed on, so they lie in the user's home under their hash. */
#ifndef WN_TOOLS_EXPORT_SAMPLES_H
#define WN_TOOLS_EXPORT_SAMPLES_H

#include "package/build.h"
#include "session/pipeline.h"

/* One run's tensors. The NBG's have its shapes, and the names that `wavenn probe` gives them. */
enum { WN_MODEL_INPUTS, WN_MODEL_OUTPUTS, WN_NBG_INPUTS, WN_NBG_OUTPUTS, WN_SAMPLE_SIDES };
typedef struct {
    wn_tensors sides[WN_SAMPLE_SIDES];
} wn_sample;

typedef struct {
    wn_sample *items;
    size_t count;
} wn_samples;

/* Stores them and names them in `receipt`, if the program has just one NBG. A home that cannot take
 * them costs only a notice. */
wn_status wn_samples_keep(const wn_build *build, const wn_program *program, const wn_batch *batch,
                          json_t *receipt, const wavenn_reporter *reporter);

/* For a program of one NBG. There are none if the receipt names none, or the file is gone. */
wn_status wn_samples_read(wn_arena *arena, const wn_build *build, const wn_program *program,
                          const wn_receipt *receipt, wn_samples *out_samples);

/* The first of its partitions that is on the NPU. */
size_t wn_first_npu_partition(const wn_program *program);

#endif
