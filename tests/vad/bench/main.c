/* What a live detector costs on one thread, from samples to probabilities:
 *
 *     build/bench_vad MODEL RECORDING
 *
 * It pushes the recording through the public stream one hop at a time. A model that takes samples
 * runs on ONNX Runtime too, in alternating rounds, and the two must agree. Times are the medians of
 * the rounds, in the calling thread's CPU time. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wavenn/stream.h>

#include "base/clock.h"
#include "import/model.h"
#include "media/recording.h"
#include "session/onnxruntime.h"
#include "tasks/vad/contract.h"

enum { ROUNDS = 21 };

#define TOLERANCE 1e-4

enum { MOST_SECONDS = 3600 };

typedef struct {
    wavenn_stream *stream;
    wn_ort *peer; /* may be NULL */
    wn_tensors peer_inputs;
    wn_vad_contract contract;
    const float *samples;
    float *ours, *theirs;
    size_t sample_count, hop, hops;
} bench;

static wn_status read_samples(wn_arena *arena, const char *path, bench *b) {
    wn_recording recording;
    WN_TRY(wn_recording_read(arena, path, MOST_SECONDS, &recording));
    WN_TRY(wn_recording_resample(arena, recording, b->contract.rate, &recording));
    b->samples = recording.samples;
    b->sample_count = recording.count;
    b->hop = wavenn_stream_hop(b->stream);
    b->hops = b->sample_count / b->hop;
    WN_NEW(arena, b->ours, b->hops);
    WN_NEW(arena, b->theirs, b->hops);
    return b->hops ? WN_OK : wn_fail(WAVENN_INVALID, "%s is shorter than one hop", path);
}

static wn_status open_peer(wn_arena *arena, const char *path, bench *b) {
    wn_graph *model;
    WN_TRY(wn_model_read(arena, path, &model));
    WN_TRY(wn_vad_contract_of(model, &(wn_task){0}, 0, &b->contract));
    if (b->contract.kind != WN_VAD_SAMPLES)
        return WN_OK;
    WN_TRY(wn_ort_open(arena, path, 1, &b->peer));
    WN_TRY(wn_vad_first_inputs(arena, model, &b->contract, &b->peer_inputs));
    return b->peer ? wn_ort_bind(b->peer, b->peer_inputs)
                   : wn_fail(WAVENN_UNSUPPORTED, "ONNX Runtime is not installed");
}

static wn_status play_ours(bench *b) {
    wavenn_stream_reset(b->stream);
    for (size_t i = 0, pulled = 0, taken; i < b->hops; i++) {
        WN_TRY(wavenn_stream_push(b->stream, b->samples + i * b->hop, b->hop, &taken));
        pulled += wavenn_stream_pull(b->stream, b->ours + pulled, b->hops - pulled);
    }
    return WN_OK;
}

/* The least that a caller of ONNX Runtime must do: bound buffers, the context and the state. */
static wn_status play_theirs(bench *b) {
    wn_tensors inputs = b->peer_inputs, outputs;
    float *window = inputs.items[0].data;
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i].type == WAVENN_F32)
            memset(inputs.items[i].data, 0, wn_tensor_bytes(&inputs.items[i]));
    for (size_t hop = 0; hop < b->hops; hop++) {
        memcpy(window, window + b->hop, b->contract.context * sizeof *window);
        memcpy(window + b->contract.context, b->samples + hop * b->hop, b->hop * sizeof *window);
        WN_TRY(wn_ort_run(b->peer, &outputs));
        b->theirs[hop] = *(const float *)outputs.items[0].data;
        for (size_t i = 1, output = 1; i < inputs.count; i++)
            if (inputs.items[i].type == WAVENN_F32)
                memcpy(inputs.items[i].data, outputs.items[output++].data,
                       wn_tensor_bytes(&inputs.items[i]));
    }
    return WN_OK;
}

static wn_status time_a_hop(wn_status (*play)(bench *), bench *b, double *out_seconds) {
    double start = wn_clock_thread();
    WN_TRY(play(b));
    *out_seconds = (wn_clock_thread() - start) / (double)b->hops;
    return WN_OK;
}

static int by_value(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double median(double *seconds) {
    qsort(seconds, ROUNDS, sizeof *seconds, by_value);
    return seconds[ROUNDS / 2];
}

static wn_status measure(bench *b) {
    double ours[ROUNDS], theirs[ROUNDS], hop_seconds = (double)b->hop / b->contract.rate;
    for (size_t round = 0; round < ROUNDS; round++) {
        WN_TRY(time_a_hop(play_ours, b, &ours[round]));
        if (b->peer)
            WN_TRY(time_a_hop(play_theirs, b, &theirs[round]));
        for (size_t i = 0; b->peer && i < b->hops; i++)
            if (!(fabsf(b->ours[i] - b->theirs[i]) <= TOLERANCE))
                return wn_fail(WAVENN_GATE_FAILED, "result %zu is %g, and ONNX Runtime's is %g", i,
                               b->ours[i], b->theirs[i]);
    }
    printf("wavenn: %.1f us for each %g ms, %.0f times faster than real time\n", 1e6 * median(ours),
           1e3 * hop_seconds, hop_seconds / median(ours));
    if (b->peer)
        printf("ONNX Runtime %s: %.1f us, of which wavenn takes %.2f\n", wn_ort_version(b->peer),
               1e6 * median(theirs), median(ours) / median(theirs));
    return WN_OK;
}

static wn_status run(const char *model, const char *recording, bench *b) {
    WN_SCRATCH(arena);
    WN_TRY(wavenn_vad_open(model, NULL, &b->stream));
    WN_TRY(open_peer(&arena, model, b));
    WN_TRY(read_samples(&arena, recording, b));
    return measure(b);
}

int main(int argc, char **argv) {
    bench b = {0};
    wn_status status = argc == 3 ? run(argv[1], argv[2], &b)
                                 : wn_fail(WAVENN_USAGE, "usage: bench_vad MODEL RECORDING");
    status = wn_first_failure(status, wavenn_stream_close(b.stream));
    int code = wn_exit_code(status);
    if (status)
        fprintf(stderr, "%s\n", wavenn_error_message(status));
    wavenn_error_free(status);
    return code;
}
