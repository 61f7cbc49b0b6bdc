/* A training result as JSON, and back. Fields that follow from others are written and not read. */
#include "tools/mask/contents.h"

/* Far past anything trained, and small enough that no bias overflows. */
static const double least_slope = 5e-5, largest_parameter = 50;

static json_t *numbers_json(const float *values) {
    json_t *array = json_array();
    for (int bin = 0; bin < WN_BINS; bin++)
        if (json_array_append_new(array, json_real(values[bin])) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

static wn_status numbers_from_json(const json_t *array, const char *name, double least,
                                   float *out_values) {
    for (size_t bin = 0; bin < WN_BINS; bin++) {
        const json_t *number = json_array_get(array, bin);
        double value = json_real_value(number);
        if (!json_is_real(number) || value < least || value > largest_parameter)
            return wn_fail(WAVENN_INVALID, "%s[%zu] is not a number from %g to %g", name, bin,
                           least, largest_parameter);
        out_values[bin] = (float)value;
    }
    return WN_OK;
}

json_t *wn_mask_source_json(const wn_mask_source *source) {
    return json_pack("{si so so s{sI sI si sf sf}}", "schema", 1, "slopes",
                     numbers_json(source->slopes), "offsets", numbers_json(source->offsets),
                     "training", "seed", (json_int_t)source->seed, "best_step",
                     (json_int_t)source->best_step, "frames", WN_MASK_TRAIN_FRAMES,
                     "initial_validation_loss", source->initial_loss, "final_validation_loss",
                     source->final_loss);
}

wn_status wn_mask_source_from_json(json_t *json, wn_mask_source *out_source) {
    json_t *slopes, *offsets;
    json_int_t seed = 0, best_step = 0;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{so so s{sI sI sf sf}}", "slopes", &slopes, "offsets",
                       &offsets, "training", "seed", &seed, "best_step", &best_step,
                       "initial_validation_loss", &out_source->initial_loss,
                       "final_validation_loss", &out_source->final_loss) != 0)
        return wn_fail(WAVENN_INVALID, "%s", error.text);
    out_source->seed = seed;
    out_source->best_step = best_step;
    WN_TRY(numbers_from_json(slopes, "slopes", least_slope, out_source->slopes));
    return numbers_from_json(offsets, "offsets", -largest_parameter, out_source->offsets);
}

static json_t *errors_json(const wn_mask_errors *errors) {
    return json_pack("{sf si sf sf}", "exact_fraction", errors->exact_fraction, "max_error",
                     errors->max_error, "mae", errors->mae, "mse", errors->mse);
}

static wn_status errors_from_json(const json_t *candidate, const char *split,
                                  wn_mask_errors *out_errors) {
    json_error_t error;
    if (json_unpack_ex(json_object_get(candidate, split), &error, 0, "{sf si sf sf}",
                       "exact_fraction", &out_errors->exact_fraction, "max_error",
                       &out_errors->max_error, "mae", &out_errors->mae, "mse",
                       &out_errors->mse) != 0)
        return wn_fail(WAVENN_INVALID, "a candidate's %s errors: %s", split, error.text);
    return WN_OK;
}

static json_t *candidate_json(const wn_mask_training *training, int candidate) {
    return json_pack("{ss so so}", "name", wn_mask_candidate_name(candidate), "validation",
                     errors_json(&training->validation[candidate]), "test",
                     errors_json(&training->test[candidate]));
}

json_t *wn_mask_evaluation_json(const wn_mask_training *training) {
    return json_pack("{si si si ss s[oooo]}", "schema", 1, "validation_frames",
                     WN_MASK_VALIDATION_FRAMES, "test_frames", WN_MASK_TEST_FRAMES, "selected",
                     wn_mask_candidate_name(wn_mask_choose(training->validation)), "candidates",
                     candidate_json(training, 0), candidate_json(training, 1),
                     candidate_json(training, 2), candidate_json(training, 3));
}

wn_status wn_mask_evaluation_from_json(json_t *json, wn_mask_training *training) {
    for (size_t k = 0; k < WN_MASK_CANDIDATES; k++) {
        const json_t *candidate = json_array_get(json_object_get(json, "candidates"), k);
        WN_TRY(errors_from_json(candidate, "validation", &training->validation[k]));
        WN_TRY(errors_from_json(candidate, "test", &training->test[k]));
    }
    return WN_OK;
}
