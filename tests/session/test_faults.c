/* Each allocation and each write of the main paths fails in turn. What follows is a clean error
 * with the files as they were, or else the right result; and nothing is leaked either way.
 *
 * A path with many calls is sampled. With an argument, such as "qualify", that one runs in full. */

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include <wavenn/stream.h>
#include <wavenn/toolchain.h>

#include "base/file.h"
#include "base/hash.h"
#include "compiler/import.h"
#include "import/yaml.h"
#include "media/npz.h"
#include "session/faults.h"
#include "session/sample.h"
#include "session/session.h"
#include "tools/inspect.h"

static bool exhaustive;

typedef struct {
    sample model;
    const char *package, *inputs, *output;
} scene;

typedef struct {
    wn_status (*act)(const scene *place);
    size_t samples;  /* how many of its calls fail, one run each */
    bool on_the_npu; /* it needs the simulator, and the package is qualified */
    bool same_bytes; /* every success leaves the same files */
    bool detects;    /* the model is a detector */
} path;

static wn_status import(const scene *place, const char *package) {
    wn_import_options options = {.shapes = {(wn_tensor *)&place->model.shape, 1}};
    return wn_import(place->model.model, package, &options, false);
}

static wn_status compile(const scene *place, const char *package) {
    wavenn_compile_options options = {sizeof options, "sim", .shapes = &place->model.shape,
                                      .shape_count = 1};
    return wavenn_compile(place->model.model, package, &options);
}

static wn_status act_import(const scene *place) {
    return import(place, place->output);
}

static wn_status act_quantise(const scene *place) {
    wn_import_options options = {.shapes = {(wn_tensor *)&place->model.shape, 1},
                                 .quantise = {.precision = "u8"},
                                 .calibration = &place->inputs,
                                 .calibration_count = 1};
    return wn_import(place->model.model, place->output, &options, false);
}

static wn_status act_compile(const scene *place) {
    return compile(place, place->output);
}

/* The build is the stored one, so its receipt must stay. */
static wn_status act_recompile(const scene *place) {
    wavenn_compile_options options = {sizeof options, "sim", .force = true};
    return wavenn_compile(NULL, place->package, &options);
}

static wn_status act_configure(const scene *place) {
    static const char yaml[] = "{rate: 16000, step: -0.5, name: caf\xc3\xa9, size: 3x2}";
    WN_SCRATCH(scratch);
    json_t *value;
    WN_TRY(wn_yaml_decode(&scratch, (wn_bytes){(const uint8_t *)yaml, sizeof yaml - 1}, &value));
    return wn_json_write(place->output, value, false);
}

static wn_status act_qualify(const scene *place) {
    wavenn_qualify_options options = {sizeof options, "sim", &place->inputs, 1};
    return wavenn_qualify(place->package, &options);
}

static wn_status act_inspect(const scene *place) {
    WN_SCRATCH(scratch);
    json_t *summary;
    const char *html;
    WN_TRY(wn_inspect(&scratch, place->package, NULL, (wn_tensors){0}, &summary));
    WN_TRY(wn_inspect_page(&scratch, summary, "title", &html));
    return wn_file_write(place->output, html, strlen(html), false);
}

static wn_status run(const scene *place, const char *model, wavenn_mode mode) {
    WN_SCRATCH(scratch);
    wavenn_session_options options = {sizeof options, mode, "sim", .verify = true};
    wavenn_session *session;
    wn_tensors inputs, outputs;
    const char *evidence;
    WN_TRY(wn_npz_read(&scratch, place->inputs, &inputs));
    WN_TRY(wn_session_open(&scratch, model, &options, &session));
    WN_TRY(sample_run(&place->model, session, 0.01));
    WN_TRY(wn_session_run_batch(session, &scratch, &inputs, 1, &outputs));
    WN_TRY(wn_session_finish(session, WN_OK));
    WN_TRY(wavenn_session_evidence(session, &evidence));
    return wn_npz_write(place->output, outputs, false);
}

static wn_status act_run_model(const scene *place) {
    return run(place, place->model.model, WAVENN_CPU);
}

/* The package is not compiled, so this takes the fallback. */
static wn_status act_run_hybrid(const scene *place) {
    return run(place, place->package, WAVENN_HYBRID);
}

static wn_status act_run_strict(const scene *place) {
    return run(place, place->package, WAVENN_STRICT);
}

enum { SAMPLES = 800, RESULTS = 6 };

/* The recording is shorter than the package's window, and so goes to the twin. */
static wn_status play_briefly(const scene *place, wavenn_stream *stream, float *out_results) {
    const char *evidence;
    size_t taken;
    WN_TRY(wavenn_stream_push(stream, place->model.input.data, SAMPLES, &taken));
    WN_TRY(wavenn_stream_flush(stream));
    assert_int_equal(wavenn_stream_pull(stream, out_results, RESULTS), RESULTS);
    return wavenn_stream_evidence(stream, &evidence);
}

static wn_status detect(const scene *place, wavenn_mode mode) {
    wavenn_session_options session = {sizeof session, mode, "sim"};
    wavenn_vad_options options = {sizeof options, .session = &session};
    wavenn_stream *stream;
    float results[RESULTS] = {0};
    WN_TRY(wavenn_vad_open(place->package, &options, &stream));
    wn_status status = play_briefly(place, stream, results);
    WN_TRY(wn_first_failure(status, wavenn_stream_close(stream)));
    return wn_file_write(place->output, results, sizeof results, false);
}

static wn_status act_twin_on_cpu(const scene *place) {
    return detect(place, WAVENN_CPU);
}

static wn_status act_twin_strict(const scene *place) {
    return detect(place, WAVENN_STRICT);
}

static uint64_t tree_sum;

static int add_entry(const char *name, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)place;
    wn_digest digest = wn_hash(name, strlen(name));
    tree_sum += strtoull(digest.hex + 48, NULL, 16);
    if (kind == FTW_F) {
        assert_ok(wn_hash_file(name, &digest));
        tree_sum += strtoull(digest.hex + 48, NULL, 16);
    }
    return 0;
}

/* Of all names and contents in the folder, hidden ones too. */
static uint64_t checksum(const char *folder) {
    tree_sum = 0;
    require(nftw(folder, add_entry, 16, FTW_PHYS) == 0);
    return tree_sum;
}

static size_t open_files(void) {
    WN_SCRATCH(scratch);
    const char **entries;
    size_t count;
    assert_ok(wn_folder_list(&scratch, "/proc/self/fd", &entries, &count));
    return count;
}

static scene set_scene(wn_arena *arena, const path *subject) {
    scene place = {subject->detects ? sample_create_detector(arena) : sample_create(arena)};
    place.package = sample_path(arena, &place.model, "package");
    place.inputs = sample_path(arena, &place.model, "in.npz");
    place.output = sample_path(arena, &place.model, "output");
    assert_ok(wn_npz_write(place.inputs, (wn_tensors){&place.model.input, 1}, false));
    assert_ok((subject->on_the_npu ? compile : import)(&place, place.package));
    if (subject->on_the_npu)
        assert_ok(act_qualify(&place));
    return place;
}

static void fail_in_turn(const path *subject, const scene *place, fault_kind kind) {
    uint64_t before = checksum(place->model.folder);
    faults_start(kind, 0);
    assert_ok(subject->act(place));
    size_t calls = faults_stop().calls, files = open_files(), wrong = 0;
    uint64_t after = checksum(place->model.folder);
    size_t stride = exhaustive ? 1 : calls / subject->samples + 1;
    require(calls > 0);
    for (size_t victim = 1; victim <= calls; victim += stride) {
        assert_ok(wn_path_remove(place->output));
        if (!subject->same_bytes)
            before = checksum(place->model.folder);
        faults_start(kind, victim);
        wn_status status = subject->act(place);
        bool succeeded = !status;
        char message[512];
        snprintf(message, sizeof message, "%s", status ? wavenn_error_message(status) : "");
        wavenn_error_free(status);
        size_t leaked = faults_stop().leaked;
        uint64_t now = checksum(place->model.folder);
        const char *cause = kind == FAULT_WRITE ? strerror(ENOSPC) : "memory";
        const char *problem =
            leaked                            ? "memory is leaked"
            : open_files() != files           ? "a file stays open"
            : waitpid(-1, NULL, WNOHANG) >= 0 ? "a worker stays"
            : succeeded     ? (subject->same_bytes && now != after ? "the output differs" : NULL)
            : now != before ? "the files changed"
            : strstr(message, cause) ? NULL
                                     : "the cause is not named";
        if (problem && ++wrong <= 20)
            print_error("call %zu of %zu: %s: %s\n", victim, calls, problem, message);
    }
    assert_ok(wn_path_remove(place->output));
    assert_int_equal(wrong, 0);
}

static void survives(void **state) {
    const path *subject = *state;
    if (subject->on_the_npu && !sample_has_simulator())
        skip_for_lack_of("the SDK");
    WN_SCRATCH(arena);
    scene place = set_scene(&arena, subject);
    fail_in_turn(subject, &place, FAULT_WRITE);
    fail_in_turn(subject, &place, FAULT_ALLOCATION);
}

#define PATH(name, ...)                                                                            \
    {                                                                                              \
#name, survives, .initial_state = &(path) {                                                \
            act_##name, __VA_ARGS__                                                                \
        }                                                                                          \
    }

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {PATH(import, 1000, false, true),
                                       PATH(quantise, 200, false, true),
                                       PATH(inspect, 1000, false, true),
                                       PATH(run_model, 1000, false, true),
                                       PATH(run_hybrid, 1000, false, true),
                                       PATH(compile, 15, true, true),
                                       PATH(qualify, 15, true, false),
                                       PATH(run_strict, 15, true, true),
                                       PATH(recompile, 15, true, true),
                                       PATH(configure, 1000, false, true),
                                       PATH(twin_on_cpu, 1000, false, true, true),
                                       PATH(twin_strict, 15, true, true, true)};
    exhaustive = argc > 1;
    if (exhaustive)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
