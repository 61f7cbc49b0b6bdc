/* Making a package, and proving it right. Option structs grow as those of session.h do: set `size`,
 * and leave zero whatever should keep its default. */
#ifndef WAVENN_TOOLCHAIN_H
#define WAVENN_TOOLCHAIN_H

#include <stdbool.h>
#include <stddef.h>

#include <wavenn/error.h>
#include <wavenn/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* An option of `wavenn compile`, as its --help lists it: {"letterbox"}, {"scale", "0.0039216"}. */
typedef struct wavenn_flag {
    const char *name;  /* without the two dashes */
    const char *value; /* NULL for a switch */
} wavenn_flag;

typedef struct wavenn_compile_options {
    size_t size;
    const char *device; /* as for a session */
    const char *target; /* as `wavenn compile --help` lists them; NULL: the board's, or "wave" */

    /* Shapes for the inputs that the model leaves open, by name. An entry needs a type and data
     * only for an input whose elements decide a shape or a branch. */
    const wavenn_tensor *shapes;
    size_t shape_count;

    /* "fp16", "u8", "i8", "i16" or "mixed". NULL is the model's own, or "mixed" where a chip that
     * takes no floats is given calibration. */
    const char *precision;
    const char *const *calibration; /* inputs or folders of them, for the integer ones */
    size_t calibration_count;

    bool force; /* replace a package, or a build that differs */
    const wavenn_reporter *reporter;

    const char *task; /* as `wavenn compile --help` lists them; NULL is none */
    bool tune;        /* search the simulator for a cheaper form */
    bool no_optimize; /* the plain lowering, as a baseline */

    /* As for wavenn_qualify. A quantisation that misses them on the calibration inputs that it has
     * held back is WAVENN_GATE_FAILED, and makes no package. */
    double min_agreement, min_task_snr_db;

    /* Any options of the command but --output, --json and --help. They replace the fields above,
     * or add to their lists. One that takes several values is given once for each. What
     * --dump-after shows is a notice. */
    const wavenn_flag *flags;
    size_t flag_count;

    /* The worker's limit for compiling one partition; 0 is the device's, which grows with the
     * model. */
    double watchdog_seconds;
} wavenn_compile_options;

/* Imports a model into a new package folder and compiles it for the device. With a NULL
 * `model_path` the package exists, and gains a build for this device. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_compile(const char *model_path, const char *package_path,
                                        const wavenn_compile_options *options);

typedef struct wavenn_qualify_options {
    size_t size;
    const char *device;

    /* .npz files, audio or images for a package's task, or folders of them. With none, seeded
     * inputs are made up. */
    const char *const *inputs;
    size_t input_count;

    double min_snr_db; /* above 0: gate on this signal-to-noise ratio, not the usual way */
    const wavenn_reporter *reporter;

    /* What a quantised package must keep of its source model: the share of a task's answers, or
     * else the signal-to-noise ratio of each group of channels. 0 is the default. */
    double min_agreement, min_task_snr_db;

    double watchdog_seconds; /* as for a session */
} wavenn_qualify_options;

/* Compares the package's results on the device with the oracle's, and stores the receipt that
 * sessions ask for. A miss is WAVENN_GATE_FAILED, and withdraws an earlier receipt. */
WAVENN_API wavenn_error *wavenn_qualify(const char *package_path,
                                        const wavenn_qualify_options *options);

#ifdef __cplusplus
}
#endif

#endif
