/* wavenn beside ONNX Runtime, in one process and in alternating order. */
#ifndef WN_TOOLS_BENCH_H
#define WN_TOOLS_BENCH_H

#include "base/bytes.h"
#include "session/session.h"

enum { WN_BENCH_LEAST_PAIRS = 32 };

typedef struct {
    const char *inputs; /* an .npz file, a recording or a photo; NULL seeds them */
    wn_tensors shapes;  /* for seeded inputs; see wn_bind_inputs */
    size_t pairs;       /* 0: as many as fit in about a second */
    bool profile;       /* also time each step of the CPU engine */
    wavenn_session_options execution;
} wn_bench_options;

/* Adds its figures (docs/commands.md) to `result`. Hybrid mode times the CPU engine unless the
 * device is a board: the simulator's speed says nothing. The session is for the evidence. */
wn_status wn_bench(wn_arena *arena, const char *path, const wn_bench_options *options,
                   json_t *result, wavenn_session **out_session);

/* Its part for a session on a remote board, whose last run was verified. `onnx` may be empty. */
wn_status wn_bench_remote(wavenn_session *session, wn_bytes onnx, size_t pairs, json_t *result);

#endif
