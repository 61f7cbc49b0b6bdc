/* Outputs that appear whole, and npz files. */
#include "support/testing.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "media/npz.h"

static const char *scratch_folder(wn_arena *arena) {
    const char *folder;
    assert_ok(wn_folder_scratch(arena, &folder));
    return folder;
}

static void a_file_is_replaced_only_by_force(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *path = wn_arena_printf(&arena, "%s/out", scratch_folder(&arena));
    assert_ok(wn_file_write(path, "old", 3, false));
    assert_fails(wn_file_write(path, "new", 3, false), WAVENN_INVALID, "--force");
    assert_ok(wn_file_write(path, "newer", 5, true));
    wn_bytes bytes;
    assert_ok(wn_file_read(&arena, path, 5, &bytes));
    assert_string_equal((const char *)bytes.data, "newer");
    assert_fails(wn_file_read(&arena, path, 4, &bytes), WAVENN_UNSUPPORTED, "limit");
}

static void a_draft_that_lost_a_race_leaves_nothing(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    const char *folder = scratch_folder(&arena), *path = wn_arena_printf(&arena, "%s/out", folder);
    wn_draft draft = {0};
    assert_ok(wn_draft_begin(&draft, path, false));
    assert_ok(wn_folder_make(draft.path));
    assert_false(wn_path_exists(path));
    assert_ok(wn_folder_make(path));
    assert_fails(wn_draft_publish(&draft), WAVENN_INVALID, "already exists");
    wn_draft_discard(&draft);
    assert_true(rmdir(path) == 0 && rmdir(folder) == 0);
}

static wn_tensors some_tensors(wn_arena *arena) {
    wn_random random = {2};
    wn_tensor items[] = {
        random_tensor(arena, &random, "größe/x:0", WAVENN_F16, WN_SHAPE(2, 3), -1, 1),
        random_tensor(arena, &random, "scalar", WAVENN_I64, (wn_shape){0}, 1, 99),
        random_tensor(arena, &random, "empty", WAVENN_BOOL, WN_SHAPE(0, 4), 0, 1)};
    return (wn_tensors){wn_arena_copy(arena, items, sizeof items), WN_COUNT(items)};
}

static void npz_files_round_trip(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_tensors written = some_tensors(&arena), read;
    wn_bytes npz;
    assert_ok(wn_npz_encode(&arena, written, &npz));
    assert_ok(wn_npz_decode(&arena, npz, &read));
    require(read.count == written.count);
    for (size_t i = 0; i < read.count; i++) {
        assert_string_equal(read.items[i].name, written.items[i].name);
        assert_close(&read.items[i], &written.items[i], 0, 0);
    }
}

static void a_cut_or_changed_npz_is_refused(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_tensors written = some_tensors(&arena), read;
    wn_bytes npz;
    assert_ok(wn_npz_encode(&arena, written, &npz));
    const uint8_t *end = memmem(npz.data, npz.size, "PK\5\6", 4);
    for (size_t size = 0; npz.data + size < end; size += 7)
        assert_fails(wn_npz_decode(&arena, (wn_bytes){npz.data, size}, &read), WAVENN_INVALID, "");
    uint8_t *element = memmem(npz.data, npz.size, written.items[0].data, 12);
    require(element);
    *element ^= 1;
    assert_fails(wn_npz_decode(&arena, npz, &read), WAVENN_INVALID, "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_replaced_only_by_force),
        cmocka_unit_test(a_draft_that_lost_a_race_leaves_nothing),
        cmocka_unit_test(npz_files_round_trip),
        cmocka_unit_test(a_cut_or_changed_npz_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
