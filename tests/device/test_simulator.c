/* The device interface on the simulator. */
#include <signal.h>
#include <string.h>

#include "base/half.h"
#include "device/backend.h"
#include "device/plans.h"

static wn_status compile(wn_device *device, wn_arena *arena, const char *letters, int taps,
                         wn_compiled *out_compiled) {
    wn_plan plan = chain_plan(arena, letters, taps);
    return wn_device_compile(device, arena, plan_bytes(arena, &plan), (wn_npu_schedule){0}, 0,
                             out_compiled);
}

static wn_network *load(wn_device *device, const char *letters) {
    WN_SCRATCH(arena);
    wn_compiled compiled;
    wn_network *network = NULL;
    assert_ok(compile(device, &arena, letters, 3, &compiled));
    assert_ok(wn_device_load(device, compiled.nbg, 0, &network));
    return network;
}

static wn_status run_once(wn_network *network) {
    uint16_t input[PLAN_ELEMENTS] = {0}, output[PLAN_ELEMENTS];
    return wn_network_run(network, 1, (const void *[]){input}, (void *[]){output});
}

static void operations_name_their_engine_and_call(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_device *device = open_simulator(wave_options());
    wn_compiled compiled, again;
    assert_ok(compile(device, &arena, "crsc", 3, &compiled));
    const wn_operation expected[] = {{"NN", .call = 1}, {"TP", .call = 2}, {"NN", .call = 3}};
    assert_int_equal(compiled.operation_count, WN_COUNT(expected));
    for (size_t i = 0; i < WN_COUNT(expected); i++) {
        assert_string_equal(compiled.operations[i].engine, expected[i].engine);
        assert_int_equal(compiled.operations[i].call, expected[i].call);
        assert_in_range(compiled.operations[i].cycles, 100, 5000);
    }
    wn_plan plan = chain_plan(&arena, "crsc", 3);
    assert_ok(wn_device_estimate(device, &arena, plan_bytes(&arena, &plan), (wn_npu_schedule){0},
                                 &again));
    assert_int_equal(again.operation_count, WN_COUNT(expected));
    for (size_t i = 0; i < WN_COUNT(expected); i++)
        assert_int_equal(again.operations[i].cycles, compiled.operations[i].cycles);
    assert_ok(compile(device, &arena, "crsc", 3, &again));
    assert_int_equal(again.nbg.size, compiled.nbg.size);
    assert_memory_equal(again.nbg.data, compiled.nbg.data, compiled.nbg.size);
    assert_ok(wn_device_close(device));
}

static void two_networks_run_batches_in_one_worker(void **state) {
    (void)state;
    wn_device *device = open_simulator(wave_options());
    wn_network *networks[] = {load(device, "c"), load(device, "cca")};
    const double factors[] = {2, 6};
    uint16_t inputs[2][PLAN_ELEMENTS], outputs[2][PLAN_ELEMENTS];
    for (int i = 0; i < 2 * PLAN_ELEMENTS; i++)
        inputs[i % 2][i / 2] = wn_half_from_double(i - PLAN_ELEMENTS);
    for (size_t n = 0; n < WN_COUNT(networks); n++) {
        assert_ok(wn_network_run(networks[n], 2, (const void *[]){inputs[0], inputs[1]},
                                 (void *[]){outputs[0], outputs[1]}));
        for (int i = 0; i < 2 * PLAN_ELEMENTS; i++)
            require(wn_half_to_float(outputs[i % 2][i / 2]) == factors[n] * (i - PLAN_ELEMENTS));
    }
    assert_ok(wn_device_close(device));
}

static void without_libclc_a_wide_pad_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_device *device = open_simulator(wave_options());
    wn_compiled compiled;
    assert_fails(compile(device, &arena, "c", 33, &compiled), WAVENN_GRAPH_CREATE,
                 "vivante.nn.convolution.layer");
    assert_ok(compile(device, &arena, "c", 31, &compiled));
    assert_ok(wn_device_close(device));
}

static void a_simulator_that_became_another_chip_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_device_options options = wave_options();
    options.simulator = "NO_SUCH_CHIP";
    wn_device *device = open_simulator(options);
    wn_compiled compiled;
    assert_fails(compile(device, &arena, "c", 3, &compiled), WAVENN_DRIVER, "0x10000020");
    assert_ok(wn_device_close(device));
}

static void a_damaged_plan_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_device *device = open_simulator(wave_options());
    wn_plan plan = chain_plan(&arena, "c", 3);
    wn_bytes bytes = plan_bytes(&arena, &plan);
    bytes.size -= 4;
    assert_fails(
        wn_device_compile(device, &arena, bytes, (wn_npu_schedule){0}, 0, &(wn_compiled){0}),
        WAVENN_MODEL_READ, "plan");
    assert_ok(wn_device_close(device));
}

static void a_killed_worker_is_not_replaced(void **state) {
    (void)state;
    wn_device *device = open_simulator(wave_options());
    wn_network *network = load(device, "c");
    require(device->worker.pid > 0 && kill(device->worker.pid, SIGKILL) == 0);
    assert_fails(run_once(network), WAVENN_DISCONNECTED, "signal 9");
    assert_fails(run_once(network), WAVENN_DISCONNECTED, "nothing is retried");
    assert_ok(wn_device_close(device));
}

static void a_frozen_worker_meets_the_hosts_deadline(void **state) {
    (void)state;
    wn_device *device = open_simulator(wave_options());
    wn_network *network = load(device, "c");
    network->limits.deadline_seconds = 0.1;
    require(device->worker.pid > 0 && kill(device->worker.pid, SIGSTOP) == 0);
    assert_fails(run_once(network), WAVENN_TIMEOUT, "deadline");
    assert_ok(wn_device_close(device));
}

static void boards_have_the_documented_limits(void **state) {
    (void)state;
    wn_device device = {0};
    device.board = (struct wn_board *)&device; /* only asked whether it is there */
    wn_limits running = wn_device_limits(&device, 1 << 30);
    WN_SCRATCH(arena);
    wn_plan one = chain_plan(&arena, "c", 3), five = chain_plan(&arena, "crcrc", 3);
    wn_bytes plan = plan_bytes(&arena, &one);
    wn_limits small = wn_device_compile_limits(&device, plan, 0);
    wn_limits longer = wn_device_compile_limits(&device, plan_bytes(&arena, &five), 0);
    assert_in_range(small.watchdog_ms, 121000, 121100);
    assert_in_range(longer.watchdog_ms, 125000, 125100);
    require(small.deadline_seconds > 126 && small.deadline_seconds < 126.1);
    wn_bytes large = {wn_arena_alloc(&arena, 20000000, 1), 20000000};
    assert_int_equal(wn_device_compile_limits(&device, large, 0).watchdog_ms, 320000);
    require(running.watchdog_ms == 8000 && running.deadline_seconds == 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_name_their_engine_and_call),
        cmocka_unit_test(two_networks_run_batches_in_one_worker),
        cmocka_unit_test(without_libclc_a_wide_pad_is_refused),
        cmocka_unit_test(a_simulator_that_became_another_chip_is_refused),
        cmocka_unit_test(a_damaged_plan_is_refused),
        cmocka_unit_test(a_killed_worker_is_not_replaced),
        cmocka_unit_test(a_frozen_worker_meets_the_hosts_deadline),
        cmocka_unit_test(boards_have_the_documented_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
