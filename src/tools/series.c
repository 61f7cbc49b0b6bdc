#include "tools/series.h"

#include <math.h>
#include <stdlib.h>

wn_status wn_series_create(wn_arena *arena, size_t pairs, bool with_peer, wn_series *out_series) {
    *out_series = (wn_series){pairs};
    for (int side = 0; side < (with_peer ? WN_SIDES : 1); side++) {
        WN_NEW(arena, out_series->wall[side], pairs);
        WN_NEW(arena, out_series->thread[side], pairs);
    }
    return WN_OK;
}

static int compare_times(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* In milliseconds, by the nearest rank; NaN for what was not timed. */
static double percentile(double *times, size_t count, double share) {
    if (!times)
        return NAN;
    qsort(times, count, sizeof *times, compare_times);
    return 1e3 * times[(size_t)ceil(share * (double)count) - 1];
}

wn_status wn_series_record(wn_series *series, json_t *object) {
    double wall[WN_SIDES], slow[WN_SIDES], thread[WN_SIDES];
    for (int side = 0; side < WN_SIDES; side++) {
        wall[side] = percentile(series->wall[side], series->pairs, 0.5);
        slow[side] = percentile(series->wall[side], series->pairs, 0.95);
        thread[side] = percentile(series->thread[side], series->pairs, 0.5);
    }
    const struct {
        const char *name;
        double value;
    } figures[] = {{"median_ms", wall[WN_OURS]},
                   {"p95_ms", slow[WN_OURS]},
                   {"thread_cpu_ms", thread[WN_OURS]},
                   {"peer_median_ms", wall[WN_PEER]},
                   {"peer_p95_ms", slow[WN_PEER]},
                   {"peer_thread_cpu_ms", thread[WN_PEER]},
                   {"speedup", wall[WN_PEER] / wall[WN_OURS]},
                   {"thread_cpu_speedup", thread[WN_PEER] / thread[WN_OURS]}};
    for (size_t i = 0; i < WN_COUNT(figures); i++)
        WN_TRY(wn_json_set(object, figures[i].name, wn_json_number(figures[i].value)));
    return WN_OK;
}
