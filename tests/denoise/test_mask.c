/* The mask's integer arithmetic, its stored form, and the choice among its candidates. */
#include <string.h>

#include "support/testing.h"
#include "tools/mask/train.h"

static wn_mask_source ramp_source(void) {
    wn_mask_source source = {0};
    for (int bin = 0; bin < WN_BINS; bin++) {
        source.slopes[bin] = 0.1f + 0.002f * bin;
        source.offsets[bin] = 1 - 0.005f * bin;
    }
    return source;
}

static void requantising_rounds_ties_to_even_and_saturates(void **state) {
    (void)state;
    wn_mask mask = {.weights = {1, 127}, .accumulator_scales = {0x1p-6f, 1}};
    static const uint8_t halved[][2] = {{129, 128}, {131, 130}, {133, 130}, {127, 128}, {125, 126}};
    for (size_t i = 0; i < WN_COUNT(halved); i++)
        assert_int_equal(wn_mask_logit(&mask, 0, halved[i][0]), halved[i][1]);
    assert_int_equal(wn_mask_logit(&mask, 1, 0), 0);
    assert_int_equal(wn_mask_logit(&mask, 1, 255), 255);
}

static void the_built_in_weights_meet_no_near_tie(void **state) {
    (void)state;
    wn_mask mask = {0};
    assert_ok(wn_mask_read(NULL, &mask));
    for (int bin = 0; bin < WN_BINS; bin++)
        for (int level = 0; level < WN_MASK_LEVELS; level++) {
            double accumulator = (level - WN_MASK_ZERO) * mask.weights[bin] + mask.biases[bin];
            assert_int_equal(wn_mask_logit(&mask, bin, (uint8_t)level),
                             wn_mask_byte(accumulator * wn_mask_multiplier(&mask, bin)));
        }
}

static void every_candidate_survives_storage(void **state) {
    (void)state;
    wn_mask_source source = ramp_source();
    for (int k = 0; k < WN_MASK_CANDIDATES; k++) {
        wn_mask mask = wn_mask_candidate(&source, k), read = {0};
        wn_afc1 afc1 = wn_mask_encode(&mask);
        assert_ok(wn_mask_decode((wn_bytes){afc1.bytes, sizeof afc1}, &read));
        assert_int_equal(read.input_type, k < 2 ? WAVENN_U8 : WAVENN_I8);
        assert_int_equal(read.per_channel, k % 2);
        for (int bin = 0; bin < WN_BINS; bin++) {
            assert_float_equal(read.weights[bin] * read.scales[bin], source.slopes[bin], 0.005);
            assert_float_equal(read.biases[bin] * read.accumulator_scales[bin], source.offsets[bin],
                               0.001);
        }
    }
}

static void a_change_to_any_byte_is_refused(void **state) {
    (void)state;
    wn_mask mask = {0};
    assert_ok(wn_mask_read(NULL, &mask));
    wn_afc1 afc1 = wn_mask_encode(&mask);
    for (size_t i = 0; i < sizeof afc1; i++) {
        wn_afc1 changed = afc1;
        changed.bytes[i] ^= 1 << i % 8;
        wn_status status = wn_mask_decode((wn_bytes){changed.bytes, sizeof changed}, &mask);
        assert_non_null(status);
        wavenn_error_free(status);
    }
    assert_fails(wn_mask_decode((wn_bytes){afc1.bytes, sizeof afc1 - 1}, &mask), WAVENN_INVALID,
                 "6320 bytes");
}

static void assert_refused(wn_mask mask, const char *words) {
    wn_afc1 afc1 = wn_mask_encode(&mask);
    assert_fails(wn_mask_decode((wn_bytes){afc1.bytes, sizeof afc1}, &mask), WAVENN_INVALID, words);
}

static void bad_parameters_are_refused_under_a_true_hash(void **state) {
    (void)state;
    wn_mask_source source = ramp_source();
    wn_mask sound = wn_mask_candidate(&source, 0), bad[] = {sound, sound, sound, sound, sound};
    bad[0].weights[7] = INT8_MIN;
    assert_refused(bad[0], "bin 7: the weight");
    bad[1].scales[7] = NAN;
    assert_refused(bad[1], "positive and finite");
    bad[2].scales[7] *= 2;
    assert_refused(bad[2], "per-tensor");
    bad[3].accumulator_scales[7] *= 2;
    assert_refused(bad[3], "product");
    bad[4].biases[7] = INT32_MIN;
    assert_refused(bad[4], "overflow");
}

static void the_choice_goes_by_mse_then_worst_error_then_order(void **state) {
    (void)state;
    wn_mask_errors errors[WN_MASK_CANDIDATES] = {{.mse = 2, .max_error = 1},
                                                 {.mse = 1, .max_error = 5},
                                                 {.mse = 1, .max_error = 4},
                                                 {.mse = 1, .max_error = 4}};
    assert_int_equal(wn_mask_choose(errors), 2);
    errors[3].mse = 0.5;
    assert_int_equal(wn_mask_choose(errors), 3);
}

static void fitting_recovers_a_planted_model(void **state) {
    (void)state;
    WN_SCRATCH(arena);
    wn_mask_source planted = ramp_source(), fitted = {0};
    wn_mask_targets *targets = wn_arena_alloc(&arena, 1, sizeof *targets);
    require(targets);
    for (int bin = 0; bin < WN_BINS; bin++)
        for (int level = 64; level < 192; level++) {
            double logit = planted.slopes[bin] * (level - 128) / 16.0 + planted.offsets[bin];
            double gain = fmax((1 + erf(logit)) / 2, WN_MASK_LEAST_GAIN);
            targets->cells[bin][level] = (struct wn_mask_cell){1, gain, gain * gain};
        }
    wn_mask_fit(targets, targets, NULL, &fitted);
    for (int bin = 0; bin < WN_BINS; bin++) {
        assert_float_equal(fitted.slopes[bin], planted.slopes[bin], 0.03);
        assert_float_equal(fitted.offsets[bin], planted.offsets[bin], 0.04);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requantising_rounds_ties_to_even_and_saturates),
        cmocka_unit_test(the_built_in_weights_meet_no_near_tie),
        cmocka_unit_test(every_candidate_survives_storage),
        cmocka_unit_test(a_change_to_any_byte_is_refused),
        cmocka_unit_test(bad_parameters_are_refused_under_a_true_hash),
        cmocka_unit_test(the_choice_goes_by_mse_then_worst_error_then_order),
        cmocka_unit_test(fitting_recovers_a_planted_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
