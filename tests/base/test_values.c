/* Statuses, options, arenas, half precision and elements. */
#include "support/testing.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/half.h"
#include "base/permute.h"

static void errors_gather_context_and_keep_the_lowest_label(void **state) {
    (void)state;
    wn_status status = wn_label(wn_fail(WAVENN_TIMEOUT, "no answer"), WN_NBG_STAGE, "execute");
    status = wn_hint(wn_context(wn_label(status, WN_NBG_STAGE, "input"), "run %d", 2), "replug");
    assert_string_equal(wavenn_error_message(status), "run 2: no answer; replug");
    assert_string_equal(wn_label_of(status, WN_NBG_STAGE), "execute");
    assert_int_equal(wn_exit_code(status), 21);
    wavenn_error_free(status);
    assert_int_equal(wn_exit_code(wn_no_memory()), 1);
    assert_null(wn_context(WN_OK, "unused"));
}

static void only_a_mishap_outlives_its_dismissal(void **state) {
    (void)state;
    assert_ok(wn_dismiss(WN_OK));
    assert_ok(wn_dismiss(wn_fail(WAVENN_GRAPH_CREATE, "refused")));
    assert_fails(wn_dismiss(wn_no_memory()), WAVENN_NO_MEMORY, "memory");
    assert_fails(wn_dismiss(wn_fail(WAVENN_TIMEOUT, "late")), WAVENN_TIMEOUT, "late");
    wn_status killed = wn_context(wn_mishap(wn_fail(WAVENN_DISCONNECTED, "killed")), "piece 1");
    assert_fails(wn_dismiss(killed), WAVENN_DISCONNECTED, "piece 1: killed");
    errno = ENOENT;
    assert_ok(wn_dismiss(wn_fail_errno("cannot open it")));
    errno = EMFILE;
    assert_fails(wn_dismiss(wn_fail_errno("cannot open it")), WAVENN_IO, "open files");
}

static void option_structs_of_other_releases_are_adopted(void **state) {
    (void)state;
    struct {
        size_t size, first, second;
    } newer = {sizeof newer, 7, 0}, grown = {0, 1, 1};
    struct {
        size_t size, first;
    } older;
    assert_ok(wn_options_adopt(&newer, &older, sizeof older));
    assert_ok(wn_options_adopt(&older, &grown, sizeof grown));
    assert_true(grown.first == 7 && grown.second == 0);
    newer.second = 1;
    assert_fails(wn_options_adopt(&newer, &older, sizeof older), WAVENN_USAGE, "newer");
    newer.size = 0;
    assert_fails(wn_options_adopt(&newer, &older, sizeof older), WAVENN_USAGE, "size");
}

static void arena_memory_is_zeroed_aligned_and_disjoint(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_random random = {1};
    for (int i = 0; i < 500; i++) {
        size_t size = (size_t)wn_random_int(&random, 0, 1 << (i % 17));
        uint8_t *memory = wn_arena_alloc(&arena, size, 1);
        require(memory && (uintptr_t)memory % (size < 64 ? 16 : 64) == 0);
        require(!memchr(memory, 1, size));
        memset(memory, 1, size);
    }
    assert_null(wn_arena_alloc(&arena, SIZE_MAX / 2, 4));
}

static void halves_round_trip_and_ties_go_to_even(void **state) {
    (void)state;
    assert_true(wn_half_to_float(0x3c00) == 1 && wn_half_to_float(0xfbff) == -65504);
    for (uint16_t half = 0; half < 0x7bff; half++) {
        double low = wn_half_to_float(half), middle = (low + wn_half_to_float(half + 1)) / 2;
        assert_int_equal(wn_half_from_double(-low), half | 0x8000);
        assert_int_equal(wn_half_from_double(middle), half + (half & 1));
        assert_int_equal(wn_half_from_double(nextafter(middle, 0)), half);
        assert_int_equal(wn_half_from_double(nextafter(middle, INFINITY)), half + 1);
    }
    assert_int_equal(wn_half_from_double(65520), 0x7c00);
    assert_true(isnan(wn_half_to_float(wn_half_from_double(NAN))));
}

static void integers_round_to_even_and_saturate(void **state) {
    (void)state;
    const double given[] = {0.5, 1.5, -2.5, 300, -300, NAN};
    int8_t stored[6];
    for (size_t i = 0; i < WN_COUNT(given); i++)
        wn_element_store(WAVENN_I8, stored, i, given[i]);
    assert_memory_equal(stored, ((int8_t[]){0, 2, -2, 127, -128, 0}), sizeof stored);
}

static void huge_and_open_shapes_are_refused(void **state) {
    (void)state;
    assert_fails(wn_shape_check(&WN_SHAPE(INT64_MAX, 0, 4)), WAVENN_UNSUPPORTED, "limit");
    assert_fails(wn_shape_check(&WN_SHAPE(1, -1)), WAVENN_INVALID, "[1,?]");
}

static void axes_are_permuted_in_every_order(void **state) {
    (void)state;
    enum { RANK = 4, COUNT = 2 * 3 * 1 * 5 };
    const wn_shape shape = WN_SHAPE(2, 3, 1, 5);
    const size_t strides[] = {15, 5, 5, 1};
    const wn_type types[] = {WAVENN_U8, WAVENN_I16, WAVENN_F32, WAVENN_I64};
    for (int digits = 0; digits < 256; digits++) {
        int64_t perm[] = {digits & 3, digits >> 2 & 3, digits >> 4 & 3, digits >> 6};
        int64_t in[COUNT], out[COUNT];
        if ((1 << perm[0] | 1 << perm[1] | 1 << perm[2] | 1 << perm[3]) != 15)
            continue;
        for (const wn_type *type = types; type < types + WN_COUNT(types); type++) {
            for (size_t i = 0; i < COUNT; i++)
                wn_element_store(*type, in, i, (double)i);
            wn_permute_elements(out, &(wn_tensor){"", *type, shape, in}, perm);
            for (size_t i = 0; i < COUNT; i++) {
                size_t from = 0, rest = i;
                for (int axis = RANK - 1; axis >= 0; rest /= (size_t)shape.dims[perm[axis--]])
                    from += rest % (size_t)shape.dims[perm[axis]] * strides[perm[axis]];
                assert_int_equal(wn_element_load(*type, out, i), from);
            }
        }
    }
}

static void the_first_float_that_is_not_finite_is_found_at_any_place(void **state) {
    (void)state;
    enum { COUNT = 150 };
    const float faults[] = {NAN, INFINITY, -INFINITY};
    float data[COUNT];
    wn_tensor tensor = {"", WAVENN_F32, WN_SHAPE(COUNT), data};
    for (int i = 0; i < COUNT; i++)
        data[i] = i % 2 ? 3e38f : -1e-40f;
    assert_int_equal(wn_tensor_first_non_finite(&tensor), -1);
    for (int i = COUNT - 1; i >= 0; i--) {
        data[i] = faults[i % 3];
        assert_int_equal(wn_tensor_first_non_finite(&tensor), i);
        data[i] = i % 7 ? 1 : data[i];
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_gather_context_and_keep_the_lowest_label),
        cmocka_unit_test(only_a_mishap_outlives_its_dismissal),
        cmocka_unit_test(option_structs_of_other_releases_are_adopted),
        cmocka_unit_test(arena_memory_is_zeroed_aligned_and_disjoint),
        cmocka_unit_test(halves_round_trip_and_ties_go_to_even),
        cmocka_unit_test(integers_round_to_even_and_saturate),
        cmocka_unit_test(axes_are_permuted_in_every_order),
        cmocka_unit_test(the_first_float_that_is_not_finite_is_found_at_any_place),
        cmocka_unit_test(huge_and_open_shapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
