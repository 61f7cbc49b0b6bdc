#include "compiler/npu/report.h"

#include <math.h>
#include <string.h>

#include "graph/infer.h"
#include "graph/tail.h"
#include "package/seal.h"

/* A source node that runs in several places is shown in the last of these. */
typedef enum { NOWHERE, NO_OPERATION, TP, NN, SH, CPU } engine;
static const char *const engine_names[] = {"none", "NPU", "TP", "NN", "SH", "CPU"};

/* What an operation waits for. */
typedef enum { BY_ARITHMETIC, BY_DDR, BY_TP, BOUNDS } bound;
static const char *const bound_names[] = {"arithmetic", "DDR", "TP"};

typedef struct {
    uint64_t cycles, by_bound[BOUNDS], traffic, unpriced;
    double floor;
} account;

typedef struct {
    engine where;
    const char *reason;
    account costs;
    const wn_source *host; /* the source node that its work is counted with, if that is another */
} entry;

typedef struct {
    const wn_graph *graph;
    entry *entries; /* by source node */
    account costs;
    uint64_t operations[CPU];
} tally;

static void place(const tally *counts, const wn_node *node, engine where, const char *reason) {
    for (size_t i = 0; i < node->origin_count; i++) {
        entry *source = &counts->entries[node->origins[i]];
        if (where <= source->where)
            continue;
        source->where = where;
        source->reason = reason;
        source->host = i ? &counts->graph->sources[node->origins[0]] : NULL;
    }
}

/* Movement that the CPU does on behalf of a node on the NPU does not make that a CPU node. */
static void count_placements(const tally *counts, const wn_program *program) {
    const wn_placement *end = program->placements + program->placement_count;
    for (const wn_placement *at = program->placements; at < end; at++)
        if (!at->reason || at->arithmetic)
            place(counts, at->node, at->reason ? CPU : NO_OPERATION, at->reason);
    for (const wn_placement *at = program->placements; at < end; at++)
        for (size_t i = 0; at->reason && i < at->node->origin_count; i++)
            if (counts->entries[at->node->origins[i]].where == NOWHERE)
                counts->entries[at->node->origins[i]] = (entry){CPU, at->reason};
}

static void count_tail(const tally *counts, const wn_graph *part) {
    WN_EACH_NODE (node, part)
        for (size_t i = 0; i < node->origin_count; i++)
            if (counts->entries[node->origins[i]].where == NOWHERE)
                counts->entries[node->origins[i]] = (entry){CPU, "it is in the model's tail"};
}

const wn_node *wn_operation_node(const wn_partition *partition, const wn_compiled *compiled,
                                 size_t index) {
    for (; index < compiled->operation_count; index++) {
        int call = compiled->operations[index].call;
        if (call >= 0 && (size_t)call < partition->call_count)
            return partition->call_nodes[call];
    }
    return partition->graph->last;
}

/* Marks, by the id of its first output, each node that has calls but no operation. The driver has
 * fused it into its reader, as a convolution into the Relu and the max pool after it. */
static wn_status find_fused(wn_arena *arena, const wn_partition *partition,
                            const wn_compiled *compiled, bool **out_fused) {
    WN_NEW(arena, *out_fused, partition->graph->value_count);
    for (size_t i = 0; i < partition->call_count; i++)
        (*out_fused)[partition->call_nodes[i]->outputs[0]->id] = true;
    for (size_t i = 0; i < compiled->operation_count; i++)
        (*out_fused)[wn_operation_node(partition, compiled, i)->outputs[0]->id] = false;
    return WN_OK;
}

static const wn_node *fused_into(const wn_node *node, const bool *fused) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_node *producer = node->inputs[i] ? node->inputs[i]->producer : NULL;
        if (producer && fused[producer->outputs[0]->id])
            return producer;
    }
    return NULL;
}

/* The model's reads seldom reach half of the DDR's rate, as each waits for its burst. */
static bound bound_of(const wn_operation *operation, engine where) {
    double waiting = (double)operation->traffic / WN_DDR_BYTES_A_CYCLE;
    return where == TP                                  ? BY_TP
           : waiting >= 0.4 * (double)operation->cycles ? BY_DDR
                                                        : BY_ARITHMETIC;
}

static void add_costs(account *costs, const wn_operation *operation, engine where) {
    costs->cycles += operation->cycles;
    costs->by_bound[bound_of(operation, where)] += operation->cycles;
    costs->traffic += operation->traffic;
    costs->unpriced += where == SH || !operation->cycles;
}

/* The cycles of a fused operation are counted with the first of its nodes. */
static void charge(const tally *counts, const wn_node *last, const bool *fused, engine where,
                   const wn_operation *operation) {
    const wn_node *first = last;
    for (const wn_node *node = last; node; node = fused_into(node, fused)) {
        place(counts, node, where, NULL);
        first = node->origin_count ? node : first;
    }
    if (!first || !first->origin_count)
        return;
    add_costs(&counts->entries[first->origins[0]].costs, operation, where);
    for (const wn_node *node = last; node != first; node = fused_into(node, fused))
        for (size_t i = 0; i < node->origin_count; i++)
            counts->entries[node->origins[i]].host = &counts->graph->sources[first->origins[0]];
}

static wn_status count_operations(tally *counts, const wn_partition *partition,
                                  const wn_compiled *compiled) {
    WN_SCRATCH(scratch);
    bool *fused;
    WN_TRY(find_fused(&scratch, partition, compiled, &fused));
    for (size_t i = 0; i < compiled->operation_count; i++) {
        const wn_operation *operation = &compiled->operations[i];
        engine where = TP;
        while (where < SH && strcmp(engine_names[where], operation->engine) != 0)
            where++;
        add_costs(&counts->costs, operation, where);
        counts->operations[where]++;
        charge(counts, wn_operation_node(partition, compiled, i), fused, where, operation);
    }
    return WN_OK;
}

static double mac_fraction(const tally *counts, const wn_program *program) {
    double all = 0, on_npu = 0;
    WN_EACH_NODE (node, program->source) {
        double macs = (double)wn_node_macs(node);
        all += macs;
        if (node->origin_count && counts->entries[node->origins[0]].where != CPU)
            on_npu += macs;
    }
    for (size_t i = 0; all == 0 && i < program->partition_count; i++)
        if (program->partitions[i].on_npu)
            return 1;
    return all > 0 ? on_npu / all : 0;
}

/* A node's floor goes where its cycles do. */
static void count_floors(tally *counts, const wn_program *program) {
    WN_EACH_NODE (node, program->source) {
        double macs = (double)wn_node_macs(node);
        entry *own = node->origin_count ? &counts->entries[node->origins[0]] : NULL;
        if (!own || macs == 0 || own->where == CPU)
            continue;
        if (own->host && !own->costs.cycles)
            own = &counts->entries[own->host - counts->graph->sources];
        const wn_value *x = node->inputs[0];
        double floor = macs / wn_target_macs(program->target, wn_type_size(x->type) > 1);
        own->costs.floor += floor;
        counts->costs.floor += floor;
    }
}

/* Weights are fetched while the cores work, so a layer with more work than traffic does not wait.
 */
static void weigh_floors(tally *counts) {
    for (entry *own = counts->entries; own < counts->entries + counts->graph->source_count; own++) {
        if (own->costs.floor * WN_DDR_BYTES_A_CYCLE < (double)own->costs.traffic)
            continue;
        uint64_t cycles = own->costs.by_bound[BY_DDR];
        account *both[] = {&own->costs, &counts->costs};
        for (size_t i = 0; i < WN_COUNT(both); i++) {
            both[i]->by_bound[BY_DDR] -= cycles;
            both[i]->by_bound[BY_ARITHMETIC] += cycles;
        }
    }
}

static json_t *costs_json(const account *costs) {
    bound most = BY_ARITHMETIC;
    for (bound other = BY_DDR; other < BOUNDS; other++)
        most = costs->by_bound[other] > costs->by_bound[most] ? other : most;
    return json_pack("{sI sI sI sI ss?}", "cycles", (json_int_t)costs->cycles, "floor",
                     (json_int_t)ceil(costs->floor), "traffic", (json_int_t)costs->traffic,
                     "unpriced", (json_int_t)costs->unpriced, "bound",
                     costs->cycles ? bound_names[most] : NULL);
}

static const char *reason_of(wn_arena *arena, const entry *source, bool is_compiled) {
    if (source->reason)
        return source->reason;
    if (source->where == NOWHERE)
        return "it was folded away";
    if (source->where == SH)
        return "it runs on the shader core, whose arithmetic is unpriced";
    if (source->host && !source->costs.cycles)
        return wn_arena_printf(arena, "it runs as part of '%s'", source->host->name);
    if (source->where == NO_OPERATION && is_compiled)
        return "it needs no operation of its own";
    return "the NPU has this operation";
}

wn_status wn_program_report(wn_arena *arena, const wn_program *program, const wn_compiled *compiled,
                            json_t **out_report) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = program->graph;
    tally counts = {graph};
    WN_NEW(&scratch, counts.entries, graph->source_count);
    count_placements(&counts, program);
    if (program->source->tail) {
        count_tail(&counts, program->source->tail->decoding);
        count_tail(&counts, program->source->tail->selection);
    }
    json_t *schedules, *nodes;
    WN_NEED(schedules = wn_json_own(&scratch, json_array()));
    WN_NEED(nodes = wn_json_own(&scratch, json_array()));
    int nbgs = 0;
    for (size_t i = 0; i < program->partition_count; i++) {
        nbgs += program->partitions[i].on_npu;
        if (!compiled || !program->partitions[i].on_npu)
            continue;
        WN_TRY(count_operations(&counts, &program->partitions[i], &compiled[i]));
        WN_TRY(
            wn_json_append(schedules, json_string(wn_schedule_text(&scratch, compiled[i].given))));
    }
    if (counts.costs.cycles)
        count_floors(&counts, program);
    weigh_floors(&counts);
    for (size_t i = 0; i < graph->source_count; i++) {
        const entry *source = &counts.entries[i];
        const char *reason;
        WN_NEED(reason = reason_of(&scratch, source, compiled != NULL));
        json_t *node = json_pack("{so,so,ss,so}", "name", wn_json_text(graph->sources[i].name),
                                 "op", wn_json_text(graph->sources[i].op), "engine",
                                 engine_names[source->where], "reason", wn_json_text(reason));
        WN_TRY(wn_json_append(nodes, node));
        WN_TRY(wn_fields_add(node, costs_json(&source->costs)));
    }
    const uint64_t *by_bound = counts.costs.by_bound;
    WN_NEED(*out_report = wn_json_own(arena, costs_json(&counts.costs)));
    return wn_fields_add(
        *out_report,
        json_pack("{s{sI,sI,sI},s{sI,sI,sI},sf,si,sO,sO}", "bounds", bound_names[BY_ARITHMETIC],
                  (json_int_t)by_bound[BY_ARITHMETIC], bound_names[BY_DDR],
                  (json_int_t)by_bound[BY_DDR], bound_names[BY_TP], (json_int_t)by_bound[BY_TP],
                  "engines", "NN", (json_int_t)counts.operations[NN], "TP",
                  (json_int_t)counts.operations[TP], "SH", (json_int_t)counts.operations[SH],
                  "npu_mac_fraction", mac_fraction(&counts, program), "partitions", nbgs,
                  "schedules", schedules, "nodes", nodes));
}
