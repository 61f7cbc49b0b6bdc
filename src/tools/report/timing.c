#include "tools/report/timing.h"

#include "compiler/npu/cost.h"
#include "tools/series.h"

enum { MOST_RUNS = 200 };
#define MOST_SECONDS 0.1 /* of runs for one layer */

wn_status wn_timing_estimate(const wn_attempt *attempt, const wn_target *target, json_t *entry) {
    double cycles = (double)wn_compiled_cycles(&attempt->compiled);
    const char *source = "the driver's model";
    if (!cycles && target) { /* A board's driver may print none. */
        source = "wavenn's rough model";
        WN_EACH_NODE (node, attempt->graph)
            cycles += wn_npu_cycles(target, node, 1, 1);
    }
    if (!cycles)
        return WN_OK;
    json_t *estimate = json_pack("{ss sI}", "source", source, "cycles", (json_int_t)cycles);
    WN_TRY(wn_json_set(entry, "estimate", estimate));
    if (!target)
        return WN_OK;
    double microseconds = cycles / target->megahertz + target->call_microseconds;
    WN_TRY(wn_json_set(estimate, "megahertz", json_integer(target->megahertz)));
    return wn_json_set(estimate, "ms", wn_json_number(microseconds / 1e3));
}

wn_status wn_timing_measure(const wn_attempt *attempt, json_t *entry,
                            wn_comparison *out_comparison) {
    double seconds[MOST_RUNS];
    WN_TRY(wn_attempt_run(attempt, 1, seconds, out_comparison));
    double room = MOST_SECONDS / seconds[0];
    size_t runs = room >= MOST_RUNS ? MOST_RUNS : room >= 2 ? (size_t)room : 1;
    if (runs > 1)
        WN_TRY(wn_attempt_run(attempt, runs, seconds, out_comparison));
    json_auto_t *figures = json_object();
    WN_NEED(figures);
    WN_TRY(wn_series_record(&(wn_series){runs, {seconds}}, figures));
    return wn_json_set(entry, "measured",
                       json_pack("{sI sO sO}", "runs", (json_int_t)runs, "median_ms",
                                 json_object_get(figures, "median_ms"), "p95_ms",
                                 json_object_get(figures, "p95_ms")));
}
