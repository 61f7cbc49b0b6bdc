/* The LADSPA plugin under hosts of each kind, on a clock that the test moves. */
#include <ladspa.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include <wavenn/denoise.h>

#include "support/testing.h"

enum { RATE = 16000, BLOCK = 160, LONGEST = 8 * RATE };

static struct {
    double now, tick; /* each reading of the clock takes a tick, so a large one is a slow model */
    int policy;
    long sleeps;
} world;

// NOLINTBEGIN(bugprone-reserved-identifier)
int __wrap_clock_gettime(clockid_t clock, struct timespec *out_time) {
    (void)clock;
    double whole, part = modf(world.now += world.tick, &whole);
    *out_time = (struct timespec){(time_t)whole, (long)(1e9 * part)};
    return 0;
}

int __wrap_sched_getscheduler(pid_t process) {
    (void)process;
    return world.policy;
}

int __wrap_getrusage(int who, struct rusage *out_usage) {
    (void)who;
    out_usage->ru_nvcsw = world.sleeps;
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier)

static const double slow_tick = 0.004;

typedef struct {
    const LADSPA_Descriptor *plugin;
    LADSPA_Handle handle;
    float limit, latency;
    size_t done;
    float input[LONGEST], output[LONGEST], expected[LONGEST];
} host;

static host *open_host(wn_arena *arena, int rate) {
    setenv("WAVENN_DENOISE_MODEL", data_path(arena, "models/zoo/gtcrn_stream.onnx"), true);
    host *self = wn_arena_alloc(arena, 1, sizeof *self);
    require(self);
    world.tick = 0, world.policy = SCHED_OTHER;
    self->plugin = ladspa_descriptor(0);
    require((self->handle = self->plugin->instantiate(self->plugin, (unsigned long)rate)));
    assert_ok(wn_arena_defer(arena, self->plugin->cleanup, self->handle));
    self->limit = 100;
    self->plugin->connect_port(self->handle, 2, &self->limit);
    self->plugin->connect_port(self->handle, 3, &self->latency);
    self->plugin->activate(self->handle);
    wn_random random = {1};
    for (size_t i = 0; i < LONGEST; i++)
        self->input[i] = (float)wn_random_uniform(&random, -0.1, 0.1);
    return self;
}

/* In place. */
static void call(host *self, size_t count) {
    float *samples = memcpy(self->output + self->done, self->input + self->done, 4 * count);
    self->plugin->connect_port(self->handle, 0, samples);
    self->plugin->connect_port(self->handle, 1, samples);
    self->plugin->run(self->handle, count);
    self->done += count;
}

/* A busy host works on a file, and happens to need as long as its sound lasts. */
typedef enum { HURRIED, BUSY, PACED } manner;

static void play(host *self, double seconds, manner how) {
    for (long left = lround(seconds * RATE / BLOCK); left--;) {
        double start = world.now;
        call(self, BLOCK);
        double next = how == HURRIED ? 0 : start + (double)BLOCK / RATE;
        world.sleeps += how == PACED && next > world.now;
        world.now = fmax(world.now, next);
    }
}

static void assert_equals_stream(host *self, int rate, double limit_db) {
    wavenn_denoise_options options = {sizeof options, .attenuation_limit_db = limit_db,
                                      .sample_rate = rate};
    wavenn_stream *stream;
    assert_ok(wavenn_denoise_open(getenv("WAVENN_DENOISE_MODEL"), &options, &stream));
    size_t delay = wavenn_stream_delay(stream), given = delay;
    assert_int_equal(self->latency, delay);
    for (size_t at = 0, taken; at < self->done; at += taken) {
        assert_ok(wavenn_stream_push(stream, self->input + at, self->done - at, &taken));
        given += wavenn_stream_pull(stream, self->expected + given, LONGEST - given);
    }
    assert_ok(wavenn_stream_close(stream));
    for (size_t i = 0; i < self->done; i++)
        require(self->output[i] == self->expected[i]);
}

static void any_rate_and_blocks_give_the_streams_results(void **state) {
    (void)state;
    static const int rates[] = {8000, 16000, 44100, 192000};
    for (size_t i = 0; i < WN_COUNT(rates); i++) {
        WN_SCRATCH(arena);
        host *self = open_host(&arena, rates[i]), *other = open_host(&arena, rates[i]);
        wn_random random = {i};
        call(self, 5000);
        self->plugin->activate(self->handle);
        self->done = 0;
        self->limit = i % 2 ? 12.5f : 100;
        while (self->done < 30000) {
            call(self, (size_t)wn_random_uniform(&random, 0, self->done % 2 ? 3 : 3000));
            call(other, 100);
        }
        assert_equals_stream(self, rates[i], i % 2 ? 12.5 : 0);
    }
}

static void what_is_no_sound_counts_as_silence(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    host *self = open_host(&arena, RATE);
    float *bad = memcpy(self->input + 1000, (float[]){NAN, INFINITY, -3e38f}, 3 * sizeof(float));
    play(self, 0.5, HURRIED);
    memset(bad, 0, 3 * sizeof *bad);
    assert_equals_stream(self, RATE, 0);
}

static void a_host_on_a_file_waits_for_a_slow_model(void **state) {
    (void)state;
    for (manner how = HURRIED; how <= BUSY; how++) {
        WN_SCRATCH(arena);
        host *self = open_host(&arena, RATE);
        play(self, 1, how);
        world.tick = slow_tick;
        play(self, 2, how);
        assert_equals_stream(self, RATE, 0);
    }
}

static void a_stall_is_no_reason_to_rest(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    host *self = open_host(&arena, RATE);
    world.policy = SCHED_FIFO;
    for (int i = 0; i < 5; i++) {
        play(self, 0.3, PACED);
        world.tick = 5;
        call(self, BLOCK);
        world.tick = 0;
    }
    assert_equals_stream(self, RATE, 0);
}

/* The share of the input, a latency earlier, that is in the last `count` samples before `end`. */
static double passed(const host *self, size_t end, size_t count) {
    double product = 0, power = 0;
    for (size_t i = end - count; i < end; i++) {
        double noisy = self->input[i - (size_t)self->latency];
        product += noisy * self->output[i], power += noisy * noisy;
    }
    return product / power;
}

static void assert_passes_through(const host *self, double seconds) {
    size_t count = (size_t)(seconds * RATE), first = self->done - count;
    assert_memory_equal(self->output + first, self->input + first - (size_t)self->latency,
                        count * sizeof(float));
}

static void a_live_host_gets_the_sound_as_it_came_until_the_model_recovers(void **state) {
    (void)state;
    for (int has_priority = 0; has_priority < 2; has_priority++) {
        WN_SCRATCH(arena);
        host *self = open_host(&arena, RATE);
        world.policy = has_priority ? SCHED_FIFO | SCHED_RESET_ON_FORK : SCHED_OTHER;
        play(self, has_priority ? 0 : 1, PACED);
        world.tick = slow_tick;
        play(self, 0.5, PACED);
        assert_passes_through(self, 0.3);
        world.tick = 0;
        play(self, 2, PACED);
        assert_true(passed(self, self->done, RATE / 2) < 0.2);
        for (size_t end = RATE / 10, short_time = RATE / 1000; end < self->done; end += short_time)
            assert_true(fabs(passed(self, end, short_time) -
                             passed(self, end - short_time, short_time)) < 0.4);
    }
}

static void a_model_that_stays_slow_is_tried_ever_more_seldom(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    host *self = open_host(&arena, RATE);
    world.policy = SCHED_RR, world.tick = slow_tick;
    double start = world.now;
    play(self, 7, PACED);
    assert_passes_through(self, 6.5);
    assert_true(world.now - start < 7.25);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_rate_and_blocks_give_the_streams_results),
        cmocka_unit_test(what_is_no_sound_counts_as_silence),
        cmocka_unit_test(a_host_on_a_file_waits_for_a_slow_model),
        cmocka_unit_test(a_stall_is_no_reason_to_rest),
        cmocka_unit_test(a_live_host_gets_the_sound_as_it_came_until_the_model_recovers),
        cmocka_unit_test(a_model_that_stays_slow_is_tried_ever_more_seldom)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
