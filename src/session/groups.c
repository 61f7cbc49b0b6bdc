#include "session/groups.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "session/thresholds.h"

/* Sums over the elements of one channel, or of several. */
typedef struct {
    double count, nonzero, sum, squares, peak; /* of the expected values */
    double noise, worst_error;
    double weight, weighted_noise; /* of probabilities, by their nearness to one half */
} sums;

typedef struct {
    size_t channel;
    double key; /* to sort by */
} ranked;

struct wn_errors {
    wn_channels channels;
    sums *of; /* each channel */
    sums far;
    size_t runs;

    bool is_grouped;
    wn_group *groups;
    size_t group_count;
    ranked *order;
    size_t *part_sizes; /* for each channel, how many its part has */
};

wn_status wn_errors_create(wn_arena *arena, const wn_channels *channels, wn_errors **out_errors) {
    wn_errors *errors;
    WN_NEW(arena, errors, 1);
    errors->channels = *channels;
    WN_NEW(arena, errors->of, channels->count);
    WN_NEW(arena, errors->groups, channels->count + 1);
    WN_NEW(arena, errors->order, channels->count);
    WN_NEW(arena, errors->part_sizes, channels->count);
    *out_errors = errors;
    return WN_OK;
}

void wn_errors_clear(wn_errors *errors) {
    memset(errors->of, 0, errors->channels.count * sizeof *errors->of);
    errors->far = (sums){0};
    errors->runs = 0;
    errors->is_grouped = false;
}

static inline double real_at(const wn_channels *channels, const wn_tensor *tensor, size_t index) {
    if (tensor->type == WAVENN_F32)
        return ((const float *)tensor->data)[index];
    double element = wn_element_load(tensor->type, tensor->data, index);
    return wn_type_is_float(tensor->type) ? element : channels->scale * (element - channels->zero);
}

enum { OCTAVES = 48, FAR_FACTOR = 16, LEAST_FAR = 64 };

/* The magnitudes within each power of two; all below 2 share the first. */
typedef struct {
    double low[OCTAVES], high[OCTAVES];
    bool positive[OCTAVES];
} octaves;

static bool are_constants(const octaves *seen, int first, double rest, bool may_be_positive) {
    for (int i = first; i < OCTAVES - 1; i++)
        if (seen->high[i] - seen->low[i] > 4 * rest || (seen->positive[i] && !may_be_positive))
            return false;
    return true;
}

/* The magnitude above which all that is left are a few constants, far from the rest: masks, and in
 * a vector offsets too, which no channel's mean can show. Infinite if there are none. */
static double reach_of_rest(const wn_channels *channels, const wn_tensor *expected, size_t count) {
    octaves seen = {0};
    size_t large = 0;
    for (size_t i = 0; i < count; i++)
        large += !(fabs(real_at(channels, expected, i)) < LEAST_FAR);
    if (!large || large == count)
        return INFINITY;
    for (size_t i = 0; i < count; i++) {
        double x = real_at(channels, expected, i), size = fabs(x);
        int at = size < 2 ? 0 : WN_MIN(ilogb(size), OCTAVES - 1);
        at = WN_MAX(at, 0);
        seen.low[at] = seen.high[at] && seen.low[at] < size ? seen.low[at] : size;
        seen.high[at] = size > seen.high[at] ? size : seen.high[at];
        seen.positive[at] |= x > 0;
    }
    double rest = seen.high[0];
    for (int i = 1; i < OCTAVES; i++) {
        if (seen.low[i] >= fmax(FAR_FACTOR * rest, LEAST_FAR) &&
            are_constants(&seen, i, rest, count < WN_LEAST_SAMPLES * channels->count))
            return rest;
        rest = fmax(rest, seen.high[i]);
    }
    return INFINITY;
}

static inline void add_element(sums *total, double expected, double error) {
    total->count++;
    total->nonzero += expected != 0;
    total->sum += expected;
    total->squares += expected * expected;
    total->noise += error * error;
    if (fabs(expected) > total->peak)
        total->peak = fabs(expected);
    if (error > total->worst_error)
        total->worst_error = error;
}

static inline void add_weight(sums *total, double actual, double expected, double error) {
    double high = actual > expected ? actual : expected, low = actual + expected - high;
    double nearness = high < 0.5 ? 2 * high : low > 0.5 ? 2 * (1 - low) : 1;
    if (low < -0.5 || high > 1.5 || nearness < 0) /* It is no probability. */
        nearness = WN_MIN(2 * error, 1);
    total->weight += nearness * nearness;
    total->weighted_noise += nearness * nearness * error * error;
}

static inline double error_between(double actual, double expected) {
    double error = actual == expected ? 0 : fabs(actual - expected);
    return isnan(error) ? INFINITY : error;
}

static void add_far(sums *far, double actual, double expected, double rest) {
    if (expected <= WN_MASK_LEVEL) {
        expected = -2 * fmax(rest, 1);
        actual = actual < expected ? expected : actual;
    }
    add_element(far, expected, error_between(actual, expected));
}

void wn_errors_add(wn_errors *errors, const wn_tensor *actual, const wn_tensor *expected) {
    const wn_channels *channels = &errors->channels;
    size_t count = wn_shape_count(&expected->shape);
    double rest = reach_of_rest(channels, expected, count);
    for (size_t i = 0; i < count; i++) {
        double found = real_at(channels, actual, i), wanted = real_at(channels, expected, i);
        if (fabs(wanted) > rest || !isfinite(wanted)) {
            add_far(&errors->far, found, wanted, isfinite(rest) ? rest : 1);
            continue;
        }
        double error = error_between(found, wanted);
        add_element(&errors->of[channels->of[i]], wanted, error);
        if (channels->items[channels->of[i]].kind != WN_CHANNEL_PLAIN)
            add_weight(&errors->of[channels->of[i]], found, wanted, error);
    }
    errors->runs++;
    errors->is_grouped = false;
}

static void merge(sums *total, const sums *part) {
    total->count += part->count;
    total->nonzero += part->nonzero;
    total->sum += part->sum;
    total->squares += part->squares;
    total->peak = fmax(total->peak, part->peak);
    total->noise += part->noise;
    total->worst_error = fmax(total->worst_error, part->worst_error);
    total->weight += part->weight;
    total->weighted_noise += part->weighted_noise;
}

/* The sum of squares about the mean. What is left of a constant's is the rounding of these sums. */
static double variation(const sums *total) {
    double about_mean = total->count ? total->squares - total->sum * total->sum / total->count : 0;
    return about_mean > 1e-11 * total->squares ? about_mean : 0;
}

static int largest_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->key != b->key)
        return a->key > b->key ? -1 : 1;
    return a->channel < b->channel ? -1 : 1;
}

/* Some neighbours in `errors->order`, and their sums. */
typedef struct {
    ranked *items;
    size_t count;
    sums total;
    double within; /* the channels' own variation */
    bool is_plane; /* one run gives a channel enough values for a spread */
} band;

static band band_of(const wn_errors *errors, ranked *items, size_t count) {
    band found = {items, count};
    for (size_t i = 0; i < count; i++) {
        merge(&found.total, &errors->of[items[i].channel]);
        found.within += variation(&errors->of[items[i].channel]);
    }
    found.is_plane = found.total.count >= (double)(WN_LEAST_SAMPLES * errors->runs * count);
    return found;
}

/* A clamp has left only a few of its values, which tell nothing of its range. */
static bool is_silent(const sums *total) {
    return !total->nonzero ||
           (2 * total->nonzero < WN_LEAST_SAMPLES && 4 * total->nonzero < total->count);
}

static double signal_of(const band *members, wn_channel_kind kind) {
    const sums *total = &members->total;
    double all = variation(total), within = members->within;
    if (kind == WN_CHANNEL_SCORE)
        return fmax(fmax(total->weight / 4, within), WN_SILENCE);
    if (kind == WN_CHANNEL_SHARE && members->is_plane)
        return fmax(within, fmin(total->squares, WN_SILENCE));
    if (is_silent(total))
        return fmax(total->squares, WN_SILENCE);
    if (total->count < WN_LEAST_SAMPLES || !all)
        return total->squares;
    return members->is_plane && within ? fmin(all, WN_GROUP_SPAN * WN_GROUP_SPAN * within) : all;
}

/* The noise of each element in the median channel, of those that are not mostly zero. It puts the
 * band in another order. */
static double median_noise(const wn_errors *errors, const band *members) {
    size_t live = 0;
    for (size_t i = 0; i < members->count; i++) {
        const sums *own = &errors->of[members->items[i].channel];
        bool is_live = 4 * own->nonzero >= own->count;
        members->items[i].key = is_live ? own->noise / own->count : -1;
        live += is_live;
    }
    qsort(members->items, members->count, sizeof *members->items, largest_first);
    return live ? members->items[live / 2].key : INFINITY;
}

/* A class is rarely seen, so it is ruined only once a nearly certain answer's worth is lost. */
static double snr_if_ruined_probability(const sums *own) {
    bool is_material = own->weighted_noise >= 0.8 * WN_SILENCE &&
                       own->weighted_noise > own->weight * WN_GATE_ABSOLUTE * WN_GATE_ABSOLUTE;
    double signal = own->count < WN_LEAST_SAMPLES ? own->squares : variation(own);
    return is_material ? 10 * log10(fmax(signal, 0.8 * WN_SILENCE) / own->weighted_noise)
                       : INFINITY;
}

static double snr_if_ruined(const sums *own, const band *members, const wn_group *group,
                            double median) {
    double factor = members->is_plane ? WN_STANDS_OUT : WN_STANDS_OUT_ALONE;
    if (!(own->noise > factor * factor * median * own->count))
        return INFINITY;
    double usual = group->signal / members->total.count * own->count, signal;
    if (members->is_plane) {
        signal = fmax(variation(own), usual / (WN_GROUP_SPAN * WN_GROUP_SPAN));
    } else {
        double mean = members->total.sum / members->total.count;
        signal = fmax(own->squares - mean * (2 * own->sum - mean * own->count), usual);
    }
    return 10 * log10(signal / own->noise);
}

static void find_ruin(const wn_errors *errors, const band *members, wn_group *group) {
    bool is_plain = group->loudest->kind == WN_CHANNEL_PLAIN;
    double median = is_plain ? median_noise(errors, members) : 0;
    group->ruined_snr = WN_NOISE_DB;
    for (size_t i = 0; i < members->count; i++) {
        const sums *own = &errors->of[members->items[i].channel];
        double snr =
            is_plain ? snr_if_ruined(own, members, group, median) : snr_if_ruined_probability(own);
        if (snr < group->ruined_snr) {
            group->ruined = &errors->channels.items[members->items[i].channel];
            group->ruined_snr = snr;
        }
    }
}

static void add_group(wn_errors *errors, ranked *items, size_t count) {
    band members = band_of(errors, items, count);
    const wn_channel *loudest = &errors->channels.items[items->channel];
    if (!members.total.count)
        return;
    wn_group *group = &errors->groups[errors->group_count++];
    *group = (wn_group){.loudest = loudest,
                        .channels = count,
                        .elements = (size_t)members.total.count,
                        .signal = signal_of(&members, loudest->kind),
                        .noise = loudest->kind == WN_CHANNEL_SCORE && isfinite(members.total.noise)
                                     ? members.total.weighted_noise
                                     : members.total.noise,
                        .worst_error = members.total.worst_error};
    bool has_range = loudest->kind == WN_CHANNEL_PLAIN && !is_silent(&members.total);
    group->peak = has_range ? members.total.peak : fmax(members.total.peak, 1);
    find_ruin(errors, &members, group);
}

/* Sets each key to the channel's variance. One that has none to speak of, being constant, switched
 * off or mostly shut by its activation, goes with its part's loudest; and one with few values with
 * its whole part. */
static void rank_part(wn_errors *errors, ranked *items, size_t count) {
    band part = band_of(errors, items, count);
    double loudest = 0;
    for (size_t i = 0; i < count; i++) {
        const sums *own = &errors->of[items[i].channel];
        bool is_shut = errors->channels.items[items[i].channel].is_gated && own->sum < 0;
        bool has_range =
            own->count >= WN_LEAST_SAMPLES && 4 * own->nonzero >= own->count && !is_shut;
        items[i].key = has_range ? variation(own) / own->count : 0;
        loudest = fmax(loudest, items[i].key);
        errors->part_sizes[items[i].channel] = count;
    }
    double whole =
        part.total.count < WN_LEAST_SAMPLES ? part.total.squares : variation(&part.total);
    if (!loudest)
        loudest = whole && 2 * part.total.nonzero >= WN_LEAST_SAMPLES ? whole / part.total.count
                                                                      : INFINITY;
    for (size_t i = 0; i < count; i++) {
        const sums *own = &errors->of[items[i].channel];
        double offset = own->sum / fmax(own->count, 1) / WN_GROUP_SPAN;
        if (items[i].key * WN_SWITCHED_OFF * WN_SWITCHED_OFF < loudest)
            items[i].key = loudest;
        items[i].key = fmax(items[i].key, fmin(offset * offset, loudest));
    }
}

/* How many of the sorted channels have the range of the first that has one. */
static size_t band_length(const ranked *items, size_t count) {
    size_t length = 0, ranged = 0;
    for (double sum = 0; length < count; length++) {
        double key = items[length].key;
        if (key * WN_GROUP_SPAN * WN_GROUP_SPAN * (double)ranged < sum)
            break;
        sum += isfinite(key) ? key : 0;
        ranged += isfinite(key) != 0;
    }
    return length;
}

static bool stands_alone(const wn_errors *errors, ranked *items, size_t count) {
    return 2 * band_of(errors, items, count).total.count >= WN_LEAST_SAMPLES &&
           count * WN_STRAGGLERS >= errors->part_sizes[items->channel];
}

static void add_bands(wn_errors *errors, ranked *items, size_t count) {
    qsort(items, count, sizeof *items, largest_first);
    size_t first = 0;
    for (size_t at = 0, length; at < count; at += length) {
        length = band_length(items + at, count - at);
        if (at && stands_alone(errors, items + at, length)) {
            add_group(errors, items + first, at - first);
            first = at;
        }
    }
    add_group(errors, items + first, count - first);
}

/* Each part of probabilities is a group. All other channels are banded by their ranges. */
static void find_groups(wn_errors *errors) {
    const wn_channel *channels = errors->channels.items;
    size_t plain = 0;
    errors->group_count = 0;
    for (size_t first = 0, count; first < errors->channels.count; first += count) {
        ranked *items = errors->order + plain;
        for (count = 0; first + count < errors->channels.count &&
                        channels[first + count].part == channels[first].part;
             count++)
            items[count] = (ranked){first + count};
        if (channels[first].kind != WN_CHANNEL_PLAIN) {
            add_group(errors, items, count);
            continue;
        }
        rank_part(errors, items, count);
        plain += count;
    }
    if (plain)
        add_bands(errors, errors->order, plain);
    if (errors->far.count)
        errors->groups[errors->group_count++] = (wn_group){.elements = (size_t)errors->far.count,
                                                           .signal = errors->far.squares,
                                                           .noise = errors->far.noise,
                                                           .worst_error = errors->far.worst_error,
                                                           .peak = errors->far.peak};
}

wn_groups wn_errors_groups(wn_errors *errors) {
    if (!errors->is_grouped)
        find_groups(errors);
    errors->is_grouped = true;
    return (wn_groups){errors->groups, errors->group_count};
}

double wn_group_snr(const wn_group *group) {
    if (group->noise == 0)
        return INFINITY;
    double ratio = group->signal / group->noise;
    return ratio > 0 ? 10 * log10(ratio) : -INFINITY;
}

static wn_group_name of_layer(const char *what, const wn_channel *channel) {
    wn_group_name name;
    snprintf(name.text, sizeof name.text, channel->layer ? "%s of layer '%.120s'" : "%s", what,
             channel->layer);
    return name;
}

wn_group_name wn_group_text(const wn_group *group) {
    if (!group->loudest)
        return (wn_group_name){"its masks and large constants"};
    char what[60];
    if (group->loudest->kind != WN_CHANNEL_PLAIN)
        return of_layer("the scores", group->loudest);
    if (group->channels == 1)
        return wn_channel_text(group->loudest);
    snprintf(what, sizeof what, "%zu channels", group->channels);
    return of_layer(what, group->loudest);
}

wn_group_name wn_channel_text(const wn_channel *channel) {
    char what[60];
    snprintf(what, sizeof what, "channel %zu", channel->index);
    return of_layer(what, channel);
}
