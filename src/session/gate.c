#include "session/gate.h"

#include <math.h>

#include "package/seal.h"

wn_grid wn_grid_of(wn_type type) {
    return (wn_grid){.step = wn_type_is_float(type) ? 0 : 1};
}

static double error_between(double actual, double expected, wn_grid grid) {
    double error = fabs(actual - expected);
    if (!isfinite(error))
        return INFINITY;
    /* Dequantised values carry float32's rounding, which is no part of a step. */
    return grid.step ? nearbyint(error / grid.step) * grid.step : error;
}

static void add_element(wn_comparison *comparison, double actual, double expected, wn_grid grid) {
    if (!grid.step && expected <= -WN_LARGEST_HALF && actual <= -WN_LARGEST_HALF) {
        comparison->masked++;
        actual = expected = 0;
    }
    double error = error_between(actual, expected, grid);
    double allowance = grid.step ? grid.step : WN_GATE_ABSOLUTE + WN_GATE_RELATIVE * fabs(expected);
    double share = isfinite(error) ? error / allowance : INFINITY;
    if (share > comparison->worst_share) {
        comparison->worst_share = share;
        comparison->actual = actual;
        comparison->expected = expected;
        comparison->index = comparison->count;
    }
    comparison->count++;
    comparison->exact += error == 0;
    comparison->misses += share > 1;
    comparison->signal += (expected - grid.zero) * (expected - grid.zero);
    comparison->noise += error * error;
    comparison->worst_error = fmax(comparison->worst_error, error);
}

wn_comparison wn_compare(const wn_tensor *actual, const wn_tensor *expected, wn_grid grid) {
    wn_comparison comparison = {0};
    for (size_t i = 0, count = wn_shape_count(&expected->shape); i < count; i++)
        add_element(&comparison, wn_element_load(actual->type, actual->data, i),
                    wn_element_load(expected->type, expected->data, i), grid);
    return comparison;
}

void wn_comparison_merge(wn_comparison *total, const wn_comparison *part) {
    wn_comparison merged = part->worst_share > total->worst_share ? *part : *total;
    merged.count = total->count + part->count;
    merged.exact = total->exact + part->exact;
    merged.masked = total->masked + part->masked;
    merged.misses = total->misses + part->misses;
    merged.signal = total->signal + part->signal;
    merged.noise = total->noise + part->noise;
    merged.worst_error = fmax(total->worst_error, part->worst_error);
    *total = merged;
}

double wn_comparison_snr(const wn_comparison *comparison) {
    if (comparison->noise == 0)
        return INFINITY;
    return isfinite(comparison->noise) ? 10 * log10(comparison->signal / comparison->noise)
                                       : -INFINITY;
}

wn_status wn_comparison_record(const wn_comparison *comparison, json_t *object) {
    double exact = comparison->count ? (double)comparison->exact / (double)comparison->count : 1;
    json_t *fields = json_pack("{sI sI sI sf so so}", "elements", (json_int_t)comparison->count,
                               "differing", (json_int_t)(comparison->count - comparison->exact),
                               "misses", (json_int_t)comparison->misses, "exact_fraction", exact,
                               "worst_error", wn_json_number(comparison->worst_error), "snr_db",
                               wn_json_number(wn_comparison_snr(comparison)));
    return wn_fields_add(object, fields);
}
