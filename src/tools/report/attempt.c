#include "tools/report/attempt.h"

#include "device/backend.h"
#include "device/bench.h"
#include "graph/infer.h"
#include "oracle/oracle.h"
#include "tools/report/literal.h"

wn_status wn_attempt_prepare(wn_arena *arena, wn_device *device, const wn_target *target,
                             const wn_case *chosen, wn_attempt *out_attempt) {
    *out_attempt = (wn_attempt){device};
    WN_TRY(wn_case_build(arena, chosen, &out_attempt->graph, &out_attempt->input));
    WN_EACH_NODE (node, out_attempt->graph)
        out_attempt->macs += wn_node_macs(node);
    return wn_literal_plan(arena, target, out_attempt->graph, &out_attempt->plan);
}

static wn_status check_ports(const wn_network *network, const wn_tensor *input,
                             wn_tensors outputs) {
    bool fits = network->input_count == 1 && network->output_count == outputs.count &&
                network->sizes[0] == wn_tensor_bytes(input);
    for (size_t i = 0; fits && i < outputs.count; i++)
        fits = network->sizes[1 + i] == wn_tensor_bytes(&outputs.items[i]);
    return fits ? WN_OK : wn_fail(WAVENN_GRAPH_CREATE, "the NBG has other ports than its plan");
}

wn_status wn_attempt_run(const wn_attempt *attempt, size_t repeats, double *out_seconds,
                         wn_comparison *out_comparison) {
    WN_SCRATCH(scratch);
    wn_tensor input = attempt->input;
    wn_tensors expected;
    WN_TRY(wn_oracle_run(&scratch, attempt->graph, (wn_tensors){&input, 1}, &expected));
    void **outputs;
    WN_NEW(&scratch, outputs, expected.count);
    for (size_t i = 0; i < expected.count; i++)
        WN_NEED(outputs[i] = wn_arena_alloc(&scratch, wn_tensor_bytes(&expected.items[i]), 1));

    wn_bench_network entry = {.inputs = (const void *[]){input.data}, .outputs = outputs};
    WN_TRY(
        wn_network_describe(attempt->device, attempt->compiled.nbg, attempt->macs, &entry.network));
    WN_TRY(check_ports(entry.network, &input, expected));
    wn_board_timings timings;
    WN_TRY(wn_device_bench(attempt->device, &scratch,
                           &(wn_board_bench){&entry, 1, .pairs = repeats}, &timings));
    for (size_t i = 0; i < repeats; i++)
        out_seconds[i] = timings.npu[i].run_seconds;

    *out_comparison = (wn_comparison){0};
    for (size_t i = 0; i < expected.count; i++) {
        wn_tensor actual = expected.items[i];
        actual.data = outputs[i];
        wn_comparison part = wn_compare(&actual, &expected.items[i], (wn_grid){0});
        wn_quant quant = attempt->graph->outputs[i]->quant;
        part.worst_error *= quant.count ? quant.scales[0] : 1;
        wn_comparison_merge(out_comparison, &part);
    }
    return WN_OK;
}
