/* States that the worker keeps, beside states that a caller passes to each run, on the simulator.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wavenn/toolchain.h>

#include "base/file.h"
#include "device/backend.h"
#include "graph/build.h"
#include "import/model.h"
#include "session/faults.h"
#include "session/inputs.h"
#include "session/sample.h"
#include "session/sequence.h"
#include "session/state.h"

enum { CHANNELS = 8, WIDTH = 64, FRAME = 2 * WIDTH, STATE_BYTES = 2 * CHANNELS * WIDTH, STEPS = 4 };

typedef struct {
    wn_arena arena;
    const char *package;
} fixture;

/* A sequence, and the same stream by hand on a session of its own. */
typedef struct {
    wn_sequence *sequence;
    wavenn_session *plain;
    wn_tensors inputs; /* of the plain session */
    wn_random random;
} stream;

static wn_value *mix(wn_arena *arena, wn_graph *graph, wn_random *random, wn_value *x,
                     wn_shape kernel, double most) {
    wn_tensor taps = random_tensor(arena, random, "", WAVENN_F32, kernel, -most, most);
    return WN_EMIT(graph, WN_OP_Conv,
                   WN_IN(x, wn_graph_constant(graph, taps.type, taps.shape, taps.data)));
}

/* The frame that comes out depends on the old state alone, so only the new state can overflow. */
static wn_bytes make_model(wn_arena *arena) {
    wn_random random = {3};
    wn_graph *graph;
    assert_ok(wn_graph_create(arena, &graph));
    wn_value *x = wn_graph_input(graph, "x", WAVENN_F32, WN_SHAPE(1, 2, WIDTH));
    wn_value *old = wn_graph_input(graph, "state", WAVENN_F32, WN_SHAPE(1, CHANNELS, WIDTH));
    wn_value *heard = mix(arena, graph, &random, x, WN_SHAPE(CHANNELS, 2, 1), 2);
    wn_value *left = mix(arena, graph, &random, old, WN_SHAPE(CHANNELS, CHANNELS, 1), 0.4);
    wn_graph_output(graph, mix(arena, graph, &random, old, WN_SHAPE(2, CHANNELS, 1), 0.4));
    wn_graph_output(graph, WN_EMIT(graph, WN_OP_Add, WN_IN(heard, left)));
    assert_ok(wn_graph_tidy(graph));
    wn_bytes onnx;
    assert_ok(wn_onnx_encode(arena, graph, &onnx));
    return onnx;
}

static int set_up(void **state) {
    static fixture shared;
    *state = &shared;
    if (!sample_has_simulator())
        return 0;
    sample model = {0};
    assert_ok(wn_folder_scratch(&shared.arena, &model.folder));
    const char *path = sample_path(&shared.arena, &model, "model.onnx");
    wn_bytes onnx = make_model(&shared.arena);
    assert_ok(wn_file_write(path, onnx.data, onnx.size, false));
    require(setenv("ORT_DISABLE_TELEMETRY", "1", 1) == 0);
    shared.package = sample_path(&shared.arena, &model, "package");
    assert_ok(wavenn_compile(path, shared.package,
                             &(wavenn_compile_options){sizeof(wavenn_compile_options), "sim"}));
    assert_ok(wavenn_qualify(shared.package,
                             &(wavenn_qualify_options){sizeof(wavenn_qualify_options), "sim"}));
    return 0;
}

static int tear_down(void **state) {
    wn_arena_release(&((fixture *)*state)->arena);
    return 0;
}

static wavenn_session *open_session(wn_arena *arena, void **state, wavenn_mode mode, bool verify) {
    const fixture *shared = *state;
    if (!shared->package)
        skip_for_lack_of("the SDK");
    wavenn_session *session;
    wavenn_session_options options = {sizeof options, mode, "sim", .verify = verify};
    assert_ok(wn_session_open(arena, shared->package, &options, &session));
    return session;
}

static stream open_stream(wn_arena *arena, wavenn_session *session, wavenn_session *plain,
                          uint64_t seed) {
    static wn_stream_port ports[] = {{WN_PORT_FRAMES, {WN_TIMED, .stride = 1}}, {WN_PORT_STATE}};
    wn_stream_layout layout = {ports, ports, .frames = 1, .hop = 1, .stride = 1};
    stream made = {.plain = plain, .random = {seed}};
    assert_ok(wn_sequence_create(arena, session->graph, &layout, session, &made.sequence));
    assert_ok(wn_tensors_alloc(arena, plain->input_ports, &made.inputs));
    return made;
}

static void step(stream *both) {
    float *frame = both->inputs.items[0].data, found[FRAME];
    for (size_t i = 0; i < FRAME; i++)
        frame[i] = (float)wn_random_uniform(&both->random, -1, 1);
    assert_ok(wn_sequence_push(both->sequence, (const float *[]){frame}));
    require(wn_sequence_pull(both->sequence, 0, found));
    const wn_tensor *outputs;
    size_t count;
    assert_ok(wavenn_session_run(both->plain, both->inputs.items, 2, &outputs, &count));
    assert_memory_equal(found, outputs[0].data, sizeof found);
    wn_tensors_assign((wn_tensors){&both->inputs.items[1], 1}, &outputs[1]);
}

static void assert_same_last_run(wn_arena *arena, wavenn_session *session, wavenn_session *plain) {
    json_t *found, *expected;
    assert_ok(wn_session_evidence(session, arena, &found));
    assert_ok(wn_session_evidence(plain, arena, &expected));
    assert_string_equal(wn_field(found, "inputs_sha256"), wn_field(expected, "inputs_sha256"));
    assert_string_equal(wn_field(found, "outputs_sha256"), wn_field(expected, "outputs_sha256"));
}

static pid_t worker_of(const wavenn_session *session) {
    return session->npu.link.device->worker.pid;
}

/* What the worker has read and written, as the kernel counts it. */
static size_t traffic_of(const wavenn_session *session) {
    char path[64], line[64];
    snprintf(path, sizeof path, "/proc/%d/io", (int)worker_of(session));
    FILE *file = fopen(path, "r");
    if (!file)
        skip_for_lack_of("the kernel's count of a process's input and output");
    size_t bytes = 0;
    while (fgets(line, sizeof line, file))
        bytes += strstr(line, "char:") ? strtoul(strchr(line, ' '), NULL, 10) : 0;
    fclose(file);
    return bytes;
}

static void a_kept_state_gives_the_same_bits_and_never_crosses(void **state) {
    WN_SCRATCH(arena);
    wavenn_session *session = open_session(&arena, state, WAVENN_STRICT, false);
    stream both =
        open_stream(&arena, session, open_session(&arena, state, WAVENN_STRICT, false), 1);
    step(&both);
    size_t before = traffic_of(session), plain_before = traffic_of(both.plain);
    faults_start(FAULT_ALLOCATION, 0);
    for (int i = 0; i < STEPS; i++)
        step(&both);
    assert_int_equal(faults_stop().calls, 0);
    /* The kernel may not yet have counted a worker's last answer, so a run is allowed for. */
    size_t traffic = traffic_of(session) - before;
    assert_in_range(traffic, 1, (STEPS + 1) * (2 * 2 * FRAME + 100));
    assert_true(traffic_of(both.plain) - plain_before > traffic + (STEPS - 1) * 2 * STATE_BYTES);
    assert_int_equal(session->ledger.kept_states, 1);
}

static wn_status compare_states(void *context, wn_tensors inputs) {
    const stream *both = context;
    assert_true(wn_tensor_same_bytes(&inputs.items[1], &both->inputs.items[1]));
    return WN_OK;
}

static void watchers_checks_resets_and_evidence_see_the_true_state(void **state) {
    for (int verify = 0; verify < 2; verify++) {
        WN_SCRATCH(arena);
        wavenn_session *session = open_session(&arena, state, WAVENN_STRICT, verify);
        wavenn_session *plain = open_session(&arena, state, WAVENN_STRICT, false);
        stream both = open_stream(&arena, session, plain, 1);
        for (int i = 0; i < 2 * STEPS; i++) {
            wn_sequence_watch(both.sequence, i % 3 == 2 ? compare_states : NULL, &both);
            step(&both);
            if (i != STEPS)
                continue;
            wn_sequence_reset(both.sequence);
            memset(both.inputs.items[1].data, 0, wn_tensor_bytes(&both.inputs.items[1]));
            assert_same_last_run(&arena, session, plain);
        }
        assert_ok(wn_session_finish(session, WN_OK));
        assert_same_last_run(&arena, session, plain);
        assert_int_equal(session->ledger.verified_runs, verify * 2 * STEPS);
    }
}

static void streams_share_a_session_and_outlive_its_worker(void **state) {
    WN_SCRATCH(arena);
    wavenn_session *session = open_session(&arena, state, WAVENN_HYBRID, false);
    wavenn_session *plain = open_session(&arena, state, WAVENN_HYBRID, false);
    stream streams[] = {open_stream(&arena, session, plain, 1),
                        open_stream(&arena, session, plain, 2)};
    for (int i = 0; i < 3 * STEPS; i++) {
        if (i == 2 * STEPS)
            require(kill(worker_of(session), SIGKILL) == 0 && kill(worker_of(plain), SIGKILL) == 0);
        step(&streams[i % 3 == 0]);
    }
    assert_int_equal(session->ledger.npu_runs, 2 * STEPS);
    assert_same_last_run(&arena, session, plain);
}

static void a_state_that_overflows_is_a_fault_and_is_not_carried(void **state) {
    WN_SCRATCH(arena);
    wavenn_session *session = open_session(&arena, state, WAVENN_STRICT, false);
    stream both =
        open_stream(&arena, session, open_session(&arena, state, WAVENN_STRICT, false), 1);
    float loud[FRAME], found[FRAME];
    for (size_t i = 0; i < FRAME; i++)
        loud[i] = 60000;
    step(&both);
    assert_fails(wn_sequence_push(both.sequence, (const float *[]){loud}), WAVENN_OUTPUT_VERIFY,
                 "is not finite");
    assert_false(wn_sequence_pull(both.sequence, 0, found));
    wn_sequence_watch(both.sequence, compare_states, &both);
    assert_ok(wn_sequence_push(both.sequence, (const float *[]){(float[FRAME]){0}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kept_state_gives_the_same_bits_and_never_crosses),
        cmocka_unit_test(watchers_checks_resets_and_evidence_see_the_true_state),
        cmocka_unit_test(streams_share_a_session_and_outlive_its_worker),
        cmocka_unit_test(a_state_that_overflows_is_a_fault_and_is_not_carried)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
