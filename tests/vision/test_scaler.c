/* Scaling frames, beside the same arithmetic in doubles. cpu/test_neon.py runs it on aarch64. */
#include <math.h>
#include <stdlib.h>

#include "signal/frames.h"
#include "support/testing.h"
#include "tasks/canvas.h"

static int up_to(wn_random *random, int most) {
    return (int)(wn_random_bits(random) % (uint64_t)(most + 1));
}

/* It has not a byte to spare, so that a sanitizer sees any read past it. */
static const uint8_t *plane(wn_arena *arena, wn_random *random, int row, int rows,
                            ptrdiff_t *out_stride) {
    ptrdiff_t stride = row + up_to(random, 3), last = (rows - 1) * stride;
    uint8_t *bytes = malloc((size_t)(last + row));
    require(bytes);
    for (ptrdiff_t i = 0; i < last + row; i++)
        bytes[i] = (uint8_t)wn_random_bits(random);
    assert_ok(wn_arena_defer(arena, free, bytes));
    *out_stride = up_to(random, 3) ? stride : -stride;
    return bytes + (*out_stride < 0 ? last : 0);
}

static wavenn_frame random_frame(wn_arena *arena, wn_random *random) {
    wavenn_frame frame = {sizeof frame, (wavenn_pixel_format)up_to(random, 2)};
    frame.width = 1 + up_to(random, 150);
    frame.height = 1 + up_to(random, 12);
    frame.matrix = (wavenn_colour_matrix)up_to(random, 1);
    frame.full_range = up_to(random, 1);
    int size = frame.format == WAVENN_NV12 ? 1 : 3;
    frame.pixels = plane(arena, random, size * frame.width, frame.height, &frame.stride);
    frame.chroma =
        plane(arena, random, (frame.width + 1) & ~1, (frame.height + 1) / 2, &frame.chroma_stride);
    return frame;
}

/* Not yet held between 0 and 255. */
static double colour_at(const wavenn_frame *frame, int x, int y, int colour) {
    x = WN_MIN(x, frame->width - 1);
    y = WN_MIN(y, frame->height - 1);
    const uint8_t *row = frame->pixels + y * frame->stride;
    if (frame->format != WAVENN_NV12)
        return row[3 * x + (frame->format == WAVENN_BGR ? 2 - colour : colour)];
    static const double factors[2][3][2] = {{{0, 1.402}, {-0.344136, -0.714136}, {1.772, 0}},
                                            {{0, 1.5748}, {-0.187324, -0.468124}, {1.8556, 0}}};
    const double *by = factors[frame->matrix][colour];
    const uint8_t *pair = frame->chroma + y / 2 * frame->chroma_stride + (x & ~1);
    double tint = by[0] * (pair[0] - 128) + by[1] * (pair[1] - 128);
    return frame->full_range ? row[x] + tint : 255 * ((row[x] - 16) / 219.0 + tint / 224);
}

static double source_of(int pixel, int side, int scaled, int crop) {
    int margin = (scaled - crop) / 2;
    return fmax((margin + pixel + 0.5) * side / scaled - 0.5, 0);
}

static double interpolated(const wavenn_frame *frame, double x, double y, int colour) {
    double sum = 0;
    for (int row = (int)y; row < (int)y + 2; row++)
        for (int column = (int)x; column < (int)x + 2; column++)
            sum += (1 - fabs(x - column)) * (1 - fabs(y - row)) *
                   colour_at(frame, column, row, colour);
    return fmin(fmax(sum, 0), 255);
}

/* Noise is the worst case. Chroma counts up to twice in a colour, and so does its error. */
static void any_frame_is_scaled_bilinearly(void **state) {
    (void)state;
    wn_random random = {1};
    double total = 0, count = 0;
    for (int trial = 0; trial < 400; trial++) {
        WN_SCRATCH(arena);
        wavenn_frame given = random_frame(&arena, &random), frame;
        wn_image_size crop = {1 + up_to(&random, 90), 1 + up_to(&random, 9)};
        wn_image_size scaled = {crop.width + up_to(&random, 9), crop.height + up_to(&random, 2)};
        wn_scaler *scaler;
        assert_ok(wn_frame_adopt(&given, &frame));
        assert_ok(wn_scaler_create(&arena, (wn_image_size){frame.width, frame.height}, scaled, crop,
                                   &scaler));
        for (int y = 0; y < crop.height; y++) {
            wn_pixel_row row = wn_scaler_row(scaler, &frame, y);
            double down = source_of(y, frame.height, scaled.height, crop.height);
            for (int x = 0; x < crop.width; x++)
                for (int colour = 0; colour < 3; colour++, count++) {
                    double across = source_of(x, frame.width, scaled.width, crop.width);
                    double error = row.colours[colour][x * row.step] -
                                   interpolated(&frame, across, down, colour);
                    require(fabs(error) <= (frame.format == WAVENN_NV12 ? 4 : 2));
                    total += error;
                }
        }
    }
    require(fabs(total / count) < 0.1);
}

static void a_table_that_only_shifts_gives_what_a_look_up_would(void **state) {
    (void)state;
    enum { WIDTH = 77, HEIGHT = 2, COUNT = 70, BYTES = 3 * WIDTH * HEIGHT };
    uint8_t table[3 * WN_LEVELS], colours[3][COUNT];
    for (int i = 0; i < 3 * WN_LEVELS; i++)
        table[i] = (uint8_t)(i + 128);
    for (int i = 0; i < 3 * COUNT; i++)
        colours[i / COUNT][i % COUNT] = (uint8_t)(7 * i);
    wn_pixel_row row = {{colours[0], colours[1], colours[2]}, 1, COUNT};
    for (int form = 0; form < 4; form++) {
        uint8_t shifted[BYTES] = {0}, looked_up[BYTES] = {0};
        wn_canvas canvas = {
            {.type = WAVENN_I8, .data = shifted}, {WIDTH, HEIGHT}, 3, form & 1, form & 2};
        wn_canvas_set_table(&canvas, table);
        require(canvas.only_shifts);
        wn_canvas_put(&canvas, 3, 1, &row);
        canvas.tensor.data = looked_up;
        canvas.only_shifts = false;
        wn_canvas_put(&canvas, 3, 1, &row);
        for (int i = 0; i < BYTES; i++)
            require(shifted[i] == looked_up[i]);
    }
}

static void a_frame_needs_only_its_size_and_its_pixels(void **state) {
    (void)state;
    uint8_t bytes[32] = {0};
    wavenn_frame given = {sizeof given, WAVENN_NV12, 5, 3, bytes}, frame;
    assert_ok(wn_frame_adopt(&given, &frame));
    require(frame.stride == 5 && frame.chroma == bytes + 15 && frame.chroma_stride == 6);
    given.stride = 8;
    assert_ok(wn_frame_adopt(&given, &frame));
    require(frame.chroma == bytes + 24 && frame.chroma_stride == 8);
}

static void a_bad_frame_is_refused_by_its_fault(void **state) {
    (void)state;
    static const uint8_t bytes[1];
    enum { SIZE = sizeof(wavenn_frame) };
    static const struct {
        wavenn_frame frame;
        const char *words;
    } cases[] = {{{0, WAVENN_RGB, 4, 4, bytes}, "size"},
                 {{SIZE, WAVENN_RGB, 4, 4, NULL}, "no pixels"},
                 {{SIZE, WAVENN_RGB, 4, -4, bytes}, "no pixels"},
                 {{SIZE, 3, 4, 4, bytes}, "no pixel format 3"},
                 {{SIZE, WAVENN_BGR, 4, 4, bytes, 4}, "stride is 4, but a row has 12 bytes"},
                 {{SIZE, WAVENN_BGR, 4, 4, bytes, PTRDIFF_MAX}, "past the limit"},
                 {{SIZE, WAVENN_NV12, 4, 4, bytes, 4, bytes, 2}, "chroma_stride is 2"},
                 {{SIZE, WAVENN_NV12, 4, 4, bytes, -4}, "where its chroma is"},
                 {{SIZE, WAVENN_NV12, 4, 4, bytes, .matrix = 2}, "no colour matrix 2"}};
    for (size_t i = 0; i < WN_COUNT(cases); i++)
        assert_fails(wn_frame_adopt(&cases[i].frame, &(wavenn_frame){0}), WAVENN_USAGE,
                     cases[i].words);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_frame_is_scaled_bilinearly),
        cmocka_unit_test(a_table_that_only_shifts_gives_what_a_look_up_would),
        cmocka_unit_test(a_frame_needs_only_its_size_and_its_pixels),
        cmocka_unit_test(a_bad_frame_is_refused_by_its_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
