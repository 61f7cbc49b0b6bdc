#include "compiler/tune/price.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "device/bench.h"
#include "graph/print.h"

enum { WARM_UP_RUNS = 3, TIMED_RUNS = 15 };

static void shrug_off(wn_status status, const wavenn_reporter *reporter, const char *what) {
    if (status)
        wn_notice(reporter, "%s: %s", what, wavenn_error_message(status));
    wavenn_error_free(status);
}

wn_status wn_pricer_open(wn_arena *arena, wn_device *device, const wn_fitted *fitted,
                         const wavenn_reporter *reporter, wn_pricer *out_pricer) {
    const wn_runtime *runtime = wn_device_runtime(device);
    wn_pricer self = {device, strcmp(runtime->kind, "board") == 0, arena, fitted,
                      .effort = WN_EFFORT_LEAST};
    if (!self.on_board) {
        const char *folder = NULL;
        wn_digest digest;
        WN_TRY(wn_graph_hash(fitted->graph, &digest));
        WN_TRY(wn_home_path(arena, "prices", &folder));
        WN_NEED(self.path =
                    wn_arena_printf(arena, "%s/%s-%.32s-2.json", folder, runtime->id, digest.hex));
        if (wn_path_exists(self.path))
            shrug_off(wn_quotes_read(arena, self.path, &self.known), reporter,
                      "earlier prices are not used");
    }
    *out_pricer = self;
    return WN_OK;
}

static wn_status save(const wn_pricer *pricer) {
    WN_SCRATCH(scratch);
    const char *folder = NULL;
    WN_TRY(wn_home_path(&scratch, "prices", &folder));
    WN_TRY(wn_folder_make(folder));
    return wn_quotes_write(pricer->path, &pricer->known);
}

void wn_pricer_save(const wn_pricer *pricer, const wavenn_reporter *reporter) {
    if (pricer->path && pricer->known.has_changed)
        shrug_off(save(pricer), reporter, "the prices are not kept");
}

static wn_status zeroed_ports(wn_arena *arena, const wn_port *ports, size_t count,
                              void ***out_data) {
    WN_NEW(arena, *out_data, count);
    for (size_t i = 0; i < count; i++)
        WN_NEED((*out_data)[i] = wn_arena_alloc(arena, wn_shape_count(&ports[i].shape),
                                                wn_type_size(ports[i].type)));
    return WN_OK;
}

/* The fastest run, which other work on the board has disturbed least. */
static wn_status time_on_board(wn_arena *arena, wn_device *device, const wn_partition *partition,
                               wn_bytes nbg, double *out_seconds) {
    void **inputs = NULL, **outputs = NULL;
    WN_TRY(zeroed_ports(arena, partition->inputs, partition->graph->input_count, &inputs));
    WN_TRY(zeroed_ports(arena, partition->outputs, partition->graph->output_count, &outputs));
    wn_bench_network entry = {NULL, (const void *const *)inputs, outputs};
    WN_TRY(wn_device_load(device, nbg, 0, &entry.network));
    wn_board_timings timings = {0};
    if (wn_device_is_remote(device)) {
        wn_board_bench bench = {&entry, 1, .warm_up_pairs = WARM_UP_RUNS, .pairs = TIMED_RUNS};
        WN_TRY(wn_device_bench(device, arena, &bench, &timings));
    }
    *out_seconds = INFINITY;
    for (size_t run = 0; run < TIMED_RUNS; run++) {
        double start = wn_clock_wall();
        if (!timings.npu)
            WN_TRY(wn_network_run(entry.network, 1, entry.inputs, entry.outputs));
        *out_seconds = fmin(*out_seconds,
                            timings.npu ? timings.npu[run].total_seconds : wn_clock_wall() - start);
    }
    return WN_OK;
}

static wn_status fill_quote(wn_arena *arena, const wn_partition *partition,
                            const wn_compiled *compiled, double seconds, wn_quote *quote) {
    int64_t cycles = 0, waiting = 0;
    WN_NEW(arena, quote->weights, quote->call_count = partition->call_count);
    for (size_t i = 0; i < compiled->operation_count; i++) {
        const wn_operation *operation = &compiled->operations[i];
        quote->shader_operations += strcmp(operation->engine, "SH") == 0;
        cycles += (int64_t)operation->cycles;
        /* The driver's own operations prepare for the call that follows them. */
        waiting += (int64_t)operation->cycles;
        if (operation->call >= 0 && (size_t)operation->call < partition->call_count) {
            quote->weights[operation->call] += waiting;
            waiting = 0;
        }
    }
    for (size_t i = 0; !cycles && i < quote->call_count; i++)
        quote->weights[i] = 1;
    quote->total = seconds > 0 ? (int64_t)(1e9 * seconds) : cycles;
    return WN_OK;
}

static wn_status estimate(wn_arena *arena, const wn_pricer *pricer, const wn_partition *partition,
                          wn_compiled *out_compiled) {
    WN_TRY(wn_find_schedule(arena, pricer->device, pricer->fitted->target, partition,
                            pricer->effort, out_compiled));
    return out_compiled->log ? WN_OK
                             : wn_device_estimate(pricer->device, arena, partition->plan,
                                                  (wn_npu_schedule){0}, out_compiled);
}

static wn_status ask(wn_pricer *pricer, const wn_partition *partition, wn_quote *quote) {
    WN_SCRATCH(scratch);
    wn_compiled compiled = {0};
    double seconds = 0;
    pricer->asked++;
    wn_status status = pricer->on_board
                           ? wn_device_compile(pricer->device, &scratch, partition->plan,
                                               (wn_npu_schedule){0}, 0, &compiled)
                           : estimate(&scratch, pricer, partition, &compiled);
    if (wn_device_refused(pricer->device, status)) {
        wavenn_error_free(status);
        quote->refused = true;
        return WN_OK;
    }
    WN_TRY(status);
    if (pricer->on_board)
        WN_TRY(time_on_board(&scratch, pricer->device, partition, compiled.nbg, &seconds));
    return fill_quote(pricer->arena, partition, &compiled, seconds, quote);
}

/* The driver reports a convolution under the ReLU that it fused with it. */
static const wn_node *payer(const wn_node *node) {
    const wn_value *input = node->inputs[0];
    return node->op == WN_OP_Relu && input->uses == 1 && input->producer ? input->producer : node;
}

static void add_quote(const wn_partition *partition, const wn_quote *quote, wn_price *price) {
    size_t count = WN_MIN(partition->call_count, quote->call_count);
    double total = (double)quote->total, weights = 0;
    price->total += quote->refused ? INFINITY : total;
    price->shader_operations += (size_t)quote->shader_operations;
    for (size_t i = 0; i < count; i++)
        weights += (double)quote->weights[i];
    for (size_t i = 0; weights > 0 && i < count; i++) {
        const wn_node *node = payer(partition->call_nodes[i]);
        double share = total * (double)quote->weights[i] / weights;
        for (size_t j = 0; j < node->origin_count; j++)
            price->by_source[node->origins[j]] += share / (double)node->origin_count;
    }
}

wn_status wn_price_graph(wn_arena *arena, wn_pricer *pricer, wn_graph *graph, wn_price *out_price) {
    WN_SCRATCH(scratch);
    wn_program *program = NULL;
    wn_price price = {0};
    WN_NEW(arena, price.by_source, graph->source_count);
    wn_fitted tried = *pricer->fitted;
    tried.graph = graph;
    WN_TRY(wn_program_build(&scratch, &tried, &program));
    for (size_t i = 0; i < program->placement_count; i++)
        price.cpu_arithmetic += program->placements[i].reason && program->placements[i].arithmetic;
    for (size_t i = 0; i < program->partition_count && isfinite(price.total); i++) {
        const wn_partition *partition = &program->partitions[i];
        if (!partition->on_npu)
            continue;
        const wn_quote *known = wn_quotes_find(&pricer->known, &partition->plan_sha256);
        wn_quote fresh = {partition->plan_sha256};
        if (!known) {
            WN_TRY(ask(pricer, partition, &fresh));
            WN_APPEND(pricer->arena, pricer->known.items, pricer->known.count, fresh);
            pricer->known.has_changed = true;
        }
        add_quote(partition, known ? known : &fresh, &price);
        price.npu_partitions++;
    }
    *out_price = price;
    return WN_OK;
}
