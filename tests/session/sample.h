/* A small model in a scratch folder, for the C tests of sessions. */
#ifndef WN_TESTS_SESSION_SAMPLE_H
#define WN_TESTS_SESSION_SAMPLE_H

#include <wavenn/session.h>

#include "support/testing.h"

/* Conv, Relu, Conv and Softmax from "x" [1,8,1,T] to "y". */
typedef struct {
    const char *folder, *model;
    wn_tensor input, expected; /* for T = 32 */
    wn_tensor shape;           /* the input without its data */
} sample;

sample sample_create(wn_arena *arena);

/* A detector in its place: a Conv from "x" [1,80,T] to two scores a frame. There is no `expected`.
 */
sample sample_create_detector(wn_arena *arena);

/* A path inside its folder. */
const char *sample_path(wn_arena *arena, const sample *model, const char *name);

/* Whether the simulator is installed. */
bool sample_has_simulator(void);

/* Runs once. A result that is further than `tolerance` from the oracle's is WAVENN_OUTPUT_VERIFY.
 */
wn_status sample_run(const sample *model, wavenn_session *session, double tolerance);

#endif
