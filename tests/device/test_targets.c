/* The table in docs/targets.md is that of the rows in device/target.c. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "device/sdk.h"
#include "support/testing.h"

enum {
    NAME,
    RULE,
    DEVICE,
    ID,
    SDK,
    TYPES,
    WIDTHS,
    SCALES,
    SHADERS,
    PAD,
    KERNEL,
    BITS,
    CORES,
    SRAM,
    ROWS
};

static const char *const headings[ROWS] = {"| `--target` |",
                                           "|---|",
                                           "| Device |",
                                           "| Target id in the NBG |",
                                           "| [SDK](#the-two-sdks) |",
                                           "| NN types |",
                                           "| A convolution from one width to the other |",
                                           "| A scale for each weight channel |",
                                           "| Shader compiler |",
                                           "| Padding that a convolution makes, each side |",
                                           "| Kernel side on the NN engine |",
                                           "| Bits of the requantising multiplier |",
                                           "| NN cores |",
                                           "| KiB of SRAM for values between layers |"};

static int print_cell(FILE *table, int row, const wn_target *chip) {
    switch (row) {
    case NAME: return fprintf(table, " `%s` |", chip->name);
    case RULE: return fprintf(table, "---|");
    case DEVICE: return fprintf(table, " %s |", chip->device);
    case ID: return fprintf(table, " %#x |", chip->product_id);
    case SDK:
        return fprintf(table, " %s%s |", chip->sdk->version, chip->has_one_sdk ? " only" : "");
    case TYPES:
        return fprintf(table, " %s%s8 bits |", chip->has_float16 ? "FP16, " : "",
                       chip->has_int16 ? "int16, " : "");
    case WIDTHS: return fprintf(table, " %s |", chip->mixes_widths ? "yes" : "no");
    case SCALES: return fprintf(table, " %s |", chip->has_channel_scales ? "yes" : "no");
    case SHADERS:
        return fprintf(table, " %s |", wn_target_has(chip, WN_ENGINE_SHADER) ? "yes" : "no");
    case PAD: return fprintf(table, " %d |", chip->max_implicit_pad);
    case KERNEL:
        return fprintf(table, " %d%s |", chip->max_kernel,
                       chip->has_long_rows ? "; one row may be longer" : "");
    case BITS: return fprintf(table, " %d |", chip->multiplier_bits);
    case CORES:
        return fprintf(table, " %d%s |", chip->nn_cores,
                       chip->emulates_tp ? ", and no TP engine" : "");
    default: return fprintf(table, " %d |", (chip->tiling_bytes + 512) / 1024);
    }
}

static void the_manual_has_the_table_of_the_rows(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    char text[8192] = "";
    FILE *table = fmemopen(text, sizeof text - 1, "w");
    assert_non_null(table);
    for (int row = 0; row < ROWS; row++) {
        fputs(headings[row], table);
        for (size_t i = 0; wn_target_name_at(i); i++) {
            const wn_target *chip;
            assert_ok(wn_target_find(wn_target_name_at(i), &chip));
            print_cell(table, row, chip);
        }
        fputc('\n', table);
    }
    assert_int_equal(fclose(table), 0);
    wn_bytes page;
    assert_ok(wn_file_read(&arena, WN_SOURCE_FOLDER "/docs/targets.md", 1 << 20, &page));
    if (!strstr((const char *)page.data, text)) {
        fputs(text, stderr);
        fail_msg("docs/targets.md should have the table above");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_manual_has_the_table_of_the_rows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
