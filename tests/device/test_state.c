/* The public calls for a board's guard, on a folder that passes for this machine's root. */
#include <wavenn/board.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/guard.h"
#include "device/watch.h"
#include "support/testing.h"

static void put(const char *root, const char *folder, const char *name, const char *text) {
    WN_SCRATCH(arena);
    assert_ok(wn_folder_make(wn_arena_printf(&arena, "%s/%s", root, folder)));
    const char *path = wn_arena_printf(&arena, "%s/%s/%s", root, folder, name);
    assert_ok(wn_file_write(path, text, strlen(text), true));
}

static const char *start_board(wn_arena *arena) {
    WN_SCRATCH(visit);
    const char *root;
    assert_ok(wn_folder_scratch(arena, &root));
    setenv("WAVENN_HOME", root, 1);
    put(root, "proc/sys/kernel/random", "boot_id", "first\n");
    put(root, "dev", "galcore", "");
    put(root, "vendor/lib", "libOpenVX.so.1", "never loaded");
    put(root, ".", "log", "[ 1.0] booting\n");
    put(root, ".", "profile",
        wn_arena_printf(
            arena, "{\"base\": \"stm32mp25\", \"root\": \"%s\", \"kernel_log\": \"cat %s/log\"}",
            root, root));
    wn_guard guard;
    assert_ok(wn_guard_reach(&guard, &visit, "local"));
    const char *profile = wn_arena_printf(arena, "%s/profile", root);
    assert_ok(wn_guard_start_phase(&guard, (wn_phase_request){"new", profile}));
    return root;
}

static wavenn_board_state expect(bool is_halted, int phase) {
    wavenn_board_state found = {.size = sizeof found};
    assert_ok(wavenn_board_read(NULL, &found));
    assert_int_equal(found.is_halted, is_halted);
    assert_int_equal(found.phase, phase);
    assert_int_equal(found.reason[0] != 0, is_halted);
    return found;
}

static void a_halt_is_read_and_cleared(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *root = start_board(&arena);
    assert_string_equal(expect(false, 1).profile, "stm32mp25");
    put(root, ".", "log", "[ 1.0] booting\n[ 2.0] AXI BUS ERROR\n");
    require(strstr(expect(true, 1).reason, "AXI BUS ERROR"));
    assert_fails(wavenn_board_clear(NULL, NULL), WAVENN_USAGE, "reason");
    assert_ok(wavenn_board_clear(NULL, "seen"));
    expect(false, 2);

    put(root, ".", "log", "[ 3.0] AXI BUS ERROR\n");
    expect(true, 2);
    put(root, ".", "log", "[ 1.0] booting\n");
    put(root, "proc/sys/kernel/random", "boot_id", "second\n");
    expect(false, 3);

    wavenn_board_state older = {.size = offsetof(wavenn_board_state, profile), .profile = "mine"};
    assert_ok(wavenn_board_read("local", &older));
    require(older.phase == 3 && strcmp(older.profile, "mine") == 0);
}

static void what_is_no_board_is_an_error(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *root = start_board(&arena);
    wavenn_board_state found = {0};
    assert_fails(wavenn_board_read(NULL, &found), WAVENN_USAGE, "size");
    found.size = sizeof found;
    assert_fails(wavenn_board_read("sim", &found), WAVENN_USAGE, "simulator");
    assert_ok(wn_path_remove(wn_arena_printf(&arena, "%s/dev/galcore", root)));
    assert_fails(wavenn_board_read(NULL, &found), WAVENN_DRIVER, "absent");
}

/* As after a pause, when a call waits for the answer. */
static bool has_news(wn_watch *watch, const char *root, const char *log) {
    put(root, ".", "log", log);
    watch->asked_at = watch->called_at = -2;
    return wn_watch_has_news(watch);
}

static void the_watch_tells_of_new_faults_alone(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *root = start_board(&arena), *log = "";
    WN_SCOPED(wn_watch_stop) wn_watch watch = {0};
    wn_profile profile;
    assert_ok(
        wn_profile_choose(&arena, NULL, wn_arena_printf(&arena, "%s/profile", root), &profile));
    assert_ok(wn_watch_start(&watch, &profile));
    const char *const lines[] = {"[galcore]: GPU[0] hang, automatic recovery.",
                                 "[galcore]: recovery done",
                                 "AXI BUS ERROR",
                                 "AXI BUS ERROR",
                                 "MMU exception is detected.",
                                 "  DMA appears to be stuck at this address:",
                                 "====>>>>npu hardware reset end!"};
    for (size_t i = 0; i < WN_COUNT(lines); i++) {
        log = wn_arena_printf(&arena, "%s%s\n", log, lines[i]);
        require(has_news(&watch, root, log));
        log = wn_arena_printf(&arena, "%smd: md0: recovery done.\n", log);
        require(!has_news(&watch, root, log));
    }
    require(!has_news(&watch, root, strstr(log, "MMU")));
    require(!has_news(&watch, root, ""));
    put(root, "sys/module/galcore/parameters", "hardwareResetNum", "1\n");
    require(has_news(&watch, root, ""));

    static const char after_a_power_cut[] = "\0\0\0\nAXI BUS ERROR\n";
    assert_ok(wn_file_write(wn_arena_printf(&arena, "%s/log", root), after_a_power_cut,
                            sizeof after_a_power_cut - 1, true));
    watch.asked_at = watch.called_at = -2;
    require(wn_watch_has_news(&watch));
    require(kill(watch.shell.pid, SIGKILL) == 0 && has_news(&watch, root, ""));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_halt_is_read_and_cleared),
                                       cmocka_unit_test(the_watch_tells_of_new_faults_alone),
                                       cmocka_unit_test(what_is_no_board_is_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
