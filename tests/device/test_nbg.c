/* The NBG reader on vendors' files, and on damaged copies. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/nbg.h"
#include "device/plans.h"

static const struct {
    const char *name;
    uint32_t version, target;
    const char *input_type, *input_shape, *output_type, *output_shape;
} files[] = {
    {"nbg/a311d_zerodce.nb", 0x10009, 0x88, "int8", "[1,3,256,256]", "int8", "[1,3,256,256]"},
    {"nbg/amebapro2_yamnet_s_hybrid.nb", 0x1000e, 0xad, "int16", "[1,96,64,1]", "int16", "[1,3]"},
    {"nbg/allwinner_v2_lenet.nb", 0x10016, 0x10000016, "uint8", "[1,1,28,28]", "float16", "[1,10]"},
    {"nbg/allwinner_v3_lenet.nb", 0x10020, 0x1000003b, "uint8", "[1,1,28,28]", "float16", "[1,10]"},
    {"nbg/stm32mp2_mobilenet_v2_224_int8.nb", 0x1001e, 0x15, "uint8", "[1,224,224,3]", "float16",
     "[1,1000]"},
    {"nbg/timvx_conv2d_relu_maxpool2d_fp32.nbg", 0x1001e, 0xba, "float32", "[1,3,64,64]", "float32",
     "[1,8,32,32]"}};

static wn_bytes read_file(wn_arena *arena, size_t index) {
    wn_bytes bytes;
    assert_ok(wn_file_read(arena, data_path(arena, files[index].name), WN_LARGEST_NBG, &bytes));
    return bytes;
}

/* Reads a copy of exactly that size, so that a sanitizer sees any step past its end. Each accepted
 * tensor must be a sane one. `bit` is flipped unless it is negative. */
static wn_nbg_problem read_damaged(wn_bytes file, size_t size, int64_t bit) {
    uint8_t *copy = malloc(size ? size : 1);
    require(copy);
    memcpy(copy, file.data, size);
    if (bit >= 0)
        copy[bit / 8] ^= 1 << bit % 8;
    wn_nbg nbg;
    wn_nbg_problem problem = wn_nbg_read((wn_bytes){copy, size}, &nbg);
    for (size_t i = 0; !problem.text && i < nbg.input_count + nbg.output_count; i++)
        assert_in_range(wn_nbg_tensor_at(&nbg, i).size, 1, INT64_C(1) << 35);
    free(copy);
    return problem;
}

static void vendor_files_have_their_tensors(void **state) {
    (void)state;
    for (size_t i = 0; i < WN_COUNT(files); i++) {
        WN_SCRATCH(arena);
        wn_nbg nbg;
        assert_ok(wn_nbg_admit(read_file(&arena, i), files[i].target, &nbg));
        assert_int_equal(nbg.version, files[i].version);
        assert_int_equal(nbg.input_count, 1);
        assert_int_equal(nbg.output_count, 1);
        wn_nbg_tensor input = wn_nbg_tensor_at(&nbg, 0), output = wn_nbg_tensor_at(&nbg, 1);
        assert_string_equal(input.type_name, files[i].input_type);
        assert_string_equal(wn_shape_text(&input.port.shape).text, files[i].input_shape);
        assert_string_equal(output.type_name, files[i].output_type);
        assert_string_equal(wn_shape_text(&output.port.shape).text, files[i].output_shape);
    }
}

static void damaged_vendor_files_are_survived(void **state) {
    (void)state;
    wn_random random = {1};
    for (size_t i = 0; i < WN_COUNT(files); i++) {
        WN_SCRATCH(arena);
        wn_bytes file = read_file(&arena, i);
        for (size_t size = 0; size < file.size * 9 / 10; size += 1 + size / 16)
            assert_non_null(read_damaged(file, size, -1).text);
        /* Version 1 has no CRC, and all that is read lies at its start. */
        for (int flips = 0; flips < 300; flips++)
            read_damaged(file, file.size, wn_random_int(&random, 0, 8 * 800));
    }
}

static void all_damage_to_an_export_is_reported(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_device *device = open_simulator(wave_options());
    wn_plan plan = chain_plan(&arena, "c", 3);
    wn_compiled compiled;
    assert_ok(wn_device_compile(device, &arena, plan_bytes(&arena, &plan), (wn_npu_schedule){0}, 0,
                                &compiled));
    assert_ok(wn_device_close(device));
    wn_bytes file = compiled.nbg;
    assert_null(read_damaged(file, file.size, -1).text);
    for (size_t at = 0; at < file.size; at++) {
        assert_non_null(read_damaged(file, at, -1).text);
        assert_non_null(read_damaged(file, file.size, (int64_t)(8 * at + at % 8)).text);
    }
    assert_true(read_damaged(file, file.size, 8 * (int64_t)(file.size - 300)).is_crc);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vendor_files_have_their_tensors),
                                       cmocka_unit_test(damaged_vendor_files_are_survived),
                                       cmocka_unit_test(all_damage_to_an_export_is_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
