#include "tools/profile.h"

#include <stdlib.h>

#include "compiler/npu/report.h"

enum { RUNS = 16 };

typedef struct {
    const wn_node *node;
    double seconds;
} step;

static int slowest_first(const void *a, const void *b) {
    double first = ((const step *)a)->seconds, second = ((const step *)b)->seconds;
    return (first < second) - (first > second);
}

wn_status wn_profile_steps(wn_cpu *cpu, const wn_graph *graph, json_t *steps) {
    WN_SCRATCH(scratch);
    size_t count = wn_cpu_step_count(cpu);
    double *seconds;
    step *best;
    WN_NEW(&scratch, seconds, count);
    WN_NEW(&scratch, best, count);
    for (int run = 0; run < RUNS; run++) {
        WN_TRY(wn_cpu_run_timed(cpu, seconds));
        for (size_t i = 0; i < count; i++)
            if (run == 0 || seconds[i] < best[i].seconds)
                best[i] = (step){wn_cpu_step_node(cpu, i), seconds[i]};
    }
    qsort(best, count, sizeof *best, slowest_first);
    for (size_t i = 0; i < count; i++) {
        const char *name = wn_node_source(graph, best[i].node).name;
        WN_TRY(wn_json_append(steps, json_pack("{so ss sf}", "name", wn_json_text(name), "op",
                                               wn_op_name(best[i].node->op), "ms",
                                               1e3 * best[i].seconds)));
    }
    return WN_OK;
}
