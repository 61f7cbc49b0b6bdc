/* Running a package or a bare model.
 *
 * Option structs start with their own size, so that they can grow. Set it, and leave zero whatever
 * should keep its default:
 *
 *     wavenn_session_options options = {.size = sizeof options, .mode = WAVENN_STRICT};
 *
 * A session serves one thread at a time. Different sessions share nothing but a board, which
 * any number may use at once. */
#ifndef WAVENN_SESSION_H
#define WAVENN_SESSION_H

#include <stdbool.h>
#include <stddef.h>

#include <wavenn/error.h>
#include <wavenn/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum wavenn_mode {
    WAVENN_HYBRID = 0, /* the NPU where admitted, else the CPU, with a notice that says why */
    WAVENN_STRICT = 1, /* a qualified package on the NPU, or an error */
    WAVENN_CPU = 2,    /* wavenn's CPU engine and no other */
    WAVENN_ORACLE = 3  /* the slow reference that every other engine is compared with */
} wavenn_mode;

typedef struct wavenn_session_options {
    size_t size;
    wavenn_mode mode;
    /* "sim", "local", "adb[:SERIAL]" or "ssh:HOST"; NULL picks local or sim. "sim:6.57.1" and
     * "sim:6.42.0" name an SDK, where "sim" takes the package's or else its target's. */
    const char *device;
    const char *run_id; /* 1-64 of a-z, 0-9 and '-', not starting with '-'; NULL makes one up */
    int threads;        /* for the CPU engine; 0 means 1 */
    bool verify;        /* compare every NPU result with the oracle */
    double watchdog_seconds; /* the worker's own limit for one call; 0 is the device's default */
    double deadline_seconds; /* the host's limit for the same call; 0 is the device's default */
    const wavenn_reporter *reporter; /* must outlive the session */
} wavenn_session_options;

typedef struct wavenn_session wavenn_session;

/* Opens a package folder or a model file. `options` may be NULL. */
WAVENN_API wavenn_error *wavenn_session_open(const char *path,
                                             const wavenn_session_options *options,
                                             wavenn_session **out_session);

/* The model's ports, with NULL data. Valid until the session is closed. */
WAVENN_API const wavenn_tensor *wavenn_session_inputs(const wavenn_session *session,
                                                      size_t *out_count);
WAVENN_API const wavenn_tensor *wavenn_session_outputs(const wavenn_session *session,
                                                       size_t *out_count);

/* Runs once. Inputs are matched by name and must have the model's types and shapes. The outputs
 * come in the model's order and stay valid until the next run or the close. */
WAVENN_API wavenn_error *wavenn_session_run(wavenn_session *session, const wavenn_tensor *inputs,
                                            size_t input_count, const wavenn_tensor **out_outputs,
                                            size_t *out_count);

/* What has run where, as one JSON object. Valid until the next call on the session. */
WAVENN_API wavenn_error *wavenn_session_evidence(wavenn_session *session, const char **out_json);

/* Always frees the session, which may be NULL. An error means that the device's cleanup failed. */
WAVENN_API wavenn_error *wavenn_session_close(wavenn_session *session);

#ifdef __cplusplus
}
#endif

#endif
