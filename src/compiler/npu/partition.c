/* A node goes to the NPU unless there is a reason against it. Then every node takes the earliest
 * stage that its inputs allow, where stages alternate between CPU and NPU. That gives the fewest
 * NPU partitions that the reasons permit. */
#include "compiler/npu/partition.h"

#include "compiler/npu/estimate.h"
#include "compiler/npu/lower.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/logarithms.h"
#include "compiler/passes/squares.h"
#include "compiler/passes/standing.h"
#include "graph/infer.h"

static const char at_edge[] =
    "it only moves or converts elements at the NPU's edge, where the CPU copies them anyway";
static const char does_not_pay[] = "its part of the graph takes the CPU less time than an NPU call";
static const char is_slower[] =
    "the whole run is estimated to be faster with it here; `compile --mode strict` moves it";

typedef struct {
    wn_arena *scratch;
    const wn_program *program;
    wn_placement *nodes;
    size_t count;
    wn_tables tables;
    wn_placement **producers; /* by a value's id */
    wn_standing *standings;   /* likewise */
    bool *logarithms;         /* likewise */
} layout;

const char *wn_node_key(const wn_node *node) {
    size_t first = 0;
    while (!node->outputs[first])
        first++;
    return node->outputs[first]->name;
}

static const wn_value *root_of(const layout *work, const wn_node *node) {
    return node->outputs[0] ? work->tables.roots[node->outputs[0]->id] : NULL;
}

static wn_placement *producer_of(const layout *work, const wn_value *value) {
    return value ? work->producers[value->id] : NULL;
}

static void mark_inputs(const wn_node *node, bool *marks) {
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            marks[node->inputs[i]->id] = true;
}

static bool any_output(const wn_node *node, const bool *marks) {
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && marks[node->outputs[i]->id])
            return true;
    return false;
}

static void find_arithmetic(const layout *work) {
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++) {
        at->arithmetic = wn_counts_as_arithmetic(at->node, work->standings);
        if (!at->arithmetic && wn_does_arithmetic(at->node))
            at->reason = "a final softmax is left to the CPU, so that it hides no error";
    }
}

static wn_status heed_refusals(const layout *work, const wn_fitted *fitted) {
    for (size_t i = 0; i < fitted->refusal_count; i++) {
        const wn_refusal *refusal = &fitted->refusals[i];
        wn_placement *placement = producer_of(work, wn_graph_find(fitted->graph, refusal->name));
        if (!placement)
            return wn_fail(WAVENN_INTERNAL, "no node computes '%s', which the driver refused",
                           refusal->name);
        placement->reason = refusal->reason;
    }
    return WN_OK;
}

static wn_status spare_squares(const layout *work) {
    bool *delicate;
    WN_TRY(wn_find_delicate_squares(work->scratch, work->program->graph, &delicate));
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++)
        if (!at->reason && any_output(at->node, delicate))
            at->reason = "FP16 would lose the squares under this root, logarithm or division";
    return WN_OK;
}

/* A table is one operation, so it stays together. */
static wn_status unite_tables(const layout *work) {
    const char **reasons; /* by the id of a table's root */
    WN_NEW(work->scratch, reasons, work->program->graph->value_count);
    for (int pass = 0; pass < 2; pass++)
        for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++) {
            const wn_value *root = root_of(work, at->node);
            if (root && at->reason)
                reasons[root->id] = at->reason;
            else if (root)
                at->reason = reasons[root->id];
        }
    return WN_OK;
}

/* Logarithms are made where they are read. `copy` gives their nodes something of their reader's. */
static void follow_readers(const layout *work, void (*copy)(wn_placement *, const wn_placement *)) {
    for (size_t i = work->count; i-- > 0;) {
        const wn_placement *reader = &work->nodes[i];
        for (size_t k = 0; k < reader->node->input_count; k++)
            if (reader->node->inputs[k] && work->logarithms[reader->node->inputs[k]->id])
                copy(producer_of(work, reader->node->inputs[k]), reader);
    }
}

static void copy_reason(wn_placement *to, const wn_placement *from) {
    to->reason = to->reason ? to->reason : from->reason;
}

static void copy_stage(wn_placement *to, const wn_placement *from) {
    if (!to->reason == !from->reason)
        to->partition = from->partition;
}

/* How many of a node's variable inputs come from the NPU, or else from elsewhere. */
static size_t count_inputs(const layout *work, const wn_node *node, bool from_npu) {
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_placement *producer = producer_of(work, node->inputs[i]);
        if (node->inputs[i] && !node->inputs[i]->data)
            count += (producer && !producer->reason) == from_npu;
    }
    return count;
}

static bool may_leave(const layout *work, const wn_placement *placement) {
    return !placement->reason && !wn_does_arithmetic(placement->node) &&
           !root_of(work, placement->node);
}

/* Whether moving elements this way costs the NPU little or nothing. A state is worth the copies
 * that join it, since it then stays with the worker. */
static bool is_cheap(const layout *work, const wn_node *node) {
    bool joins = node->op == WN_OP_Concat && !work->standings[node->outputs[0]->id].may_be_state;
    for (size_t i = 0; joins && i < node->input_count; i++)
        if (node->inputs[i]->producer && wn_is_reshape(node->inputs[i]->producer))
            return false;
    return wn_is_cast(node) ? wn_npu_same_storage(node->inputs[0], node->outputs[0])
                            : node->op != WN_OP_Transpose;
}

/* Transposes and conversions are dear on the NPU. Those at its edges go to the CPU, with the cheap
 * nodes between them and the edge. */
static wn_status peel_heads(const layout *work) {
    bool *wanted; /* whether the CPU reads a value */
    WN_NEW(work->scratch, wanted, work->program->graph->value_count);
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++)
        if (may_leave(work, at) && !count_inputs(work, at->node, true))
            at->reason = at_edge;
    for (size_t i = work->count; i-- > 0;) {
        wn_placement *at = &work->nodes[i];
        if (at->reason == at_edge && is_cheap(work, at->node) && !any_output(at->node, wanted))
            at->reason = NULL;
        if (at->reason)
            mark_inputs(at->node, wanted);
    }
    return WN_OK;
}

static wn_status peel_tails(const layout *work) {
    bool *wanted; /* whether the NPU reads a value */
    WN_NEW(work->scratch, wanted, work->program->graph->value_count);
    for (size_t i = work->count; i-- > 0;) {
        wn_placement *at = &work->nodes[i];
        if (may_leave(work, at) && !any_output(at->node, wanted))
            at->reason = at_edge;
        if (!at->reason)
            mark_inputs(at->node, wanted);
    }
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++)
        if (at->reason == at_edge && is_cheap(work, at->node) &&
            !count_inputs(work, at->node, false))
            at->reason = NULL;
    return WN_OK;
}

/* Puts each node's stage in its `partition`: odd on the NPU, even on the CPU. Returns their count.
 */
static size_t assign_stages(const layout *work) {
    size_t count = 0;
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++) {
        size_t stage = 0;
        for (size_t i = 0; i < at->node->input_count; i++) {
            const wn_placement *producer = producer_of(work, at->node->inputs[i]);
            stage = WN_MAX(stage, producer ? producer->partition : 0);
        }
        at->partition = stage + (stage % 2 == (at->reason != NULL));
        count = WN_MAX(count, at->partition + 1);
    }
    follow_readers(work, copy_stage);
    return count;
}

/* Takes from each stage's gain the copies of what it reads from another, or gives to one. */
static wn_status charge_crossings(const layout *work, double *gains) {
    size_t *readers; /* by a value's id: one more than the last other stage that has read it */
    WN_NEW(work->scratch, readers, work->program->graph->value_count);
    for (const wn_placement *at = work->nodes; at < work->nodes + work->count; at++)
        for (size_t i = 0; i < at->node->input_count; i++) {
            const wn_value *x = at->node->inputs[i];
            const wn_placement *producer = producer_of(work, x);
            if (!x || x->data || (producer && producer->partition == at->partition) ||
                readers[x->id] > at->partition)
                continue;
            gains[at->partition] -= wn_crossing_microseconds(x);
            if (producer && !readers[x->id])
                gains[producer->partition] -= wn_crossing_microseconds(x);
            readers[x->id] = at->partition + 1;
        }
    return WN_OK;
}

/* Where the CPU must compute anyway, it also takes the partitions that it is faster at than their
 * call, their copies and the NPU's work. The partition with the most MACs stays. */
static wn_status drop_small_partitions(const layout *work) {
    const wn_target *target = work->program->target;
    size_t stage_count = assign_stages(work), largest = 0;
    uint64_t *macs;
    double *gains; /* in microseconds, but for the call */
    bool *computes, is_hybrid = false;
    WN_NEW(work->scratch, macs, stage_count);
    WN_NEW(work->scratch, gains, stage_count);
    WN_NEW(work->scratch, computes, stage_count);
    for (const wn_placement *at = work->nodes; at < work->nodes + work->count; at++) {
        is_hybrid |= at->reason && at->arithmetic;
        if (at->reason || !at->arithmetic)
            continue;
        computes[at->partition] = true;
        macs[at->partition] += wn_node_macs(at->node);
        gains[at->partition] += wn_cpu_microseconds(at->node);
        if (!root_of(work, at->node) || work->tables.leaves[at->node->outputs[0]->id])
            gains[at->partition] -= wn_npu_least_microseconds(target, at->node);
        largest = macs[at->partition] > macs[largest] ? at->partition : largest;
    }
    WN_TRY(charge_crossings(work, gains));
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++)
        if (!at->reason && at->partition != largest &&
            (is_hybrid ? gains[at->partition] < target->call_microseconds
                       : !computes[at->partition]))
            at->reason = does_not_pay;
    return WN_OK;
}

/* What stops a node in this program may not stop it in the one that was passed over. */
static void explain_choices(const layout *work, const wn_fitted *fitted) {
    for (wn_placement *at = work->nodes; at < work->nodes + work->count; at++) {
        bool was_refused = false;
        for (size_t i = 0; i < fitted->refusal_count; i++)
            was_refused |= at->reason == fitted->refusals[i].reason;
        at->by_choice = at->reason == does_not_pay || at->reason == at_edge;
        if (!fitted->obstacles || !at->reason || !at->arithmetic || at->by_choice || was_refused ||
            !at->node->origin_count)
            continue;
        const char *obstacle = fitted->obstacles[at->node->origins[0]];
        at->reason = obstacle ? obstacle : is_slower;
    }
}

/* Numbers the stages that have nodes. */
static wn_status number_partitions(const layout *work, size_t *out_count) {
    size_t stage_count = assign_stages(work), *numbers;
    WN_NEW(work->scratch, numbers, stage_count + 1);
    for (size_t i = 0; i < work->count; i++)
        numbers[work->nodes[i].partition + 1] = 1;
    for (size_t stage = 0; stage < stage_count; stage++)
        numbers[stage + 1] += numbers[stage];
    for (size_t i = 0; i < work->count; i++)
        work->nodes[i].partition = numbers[work->nodes[i].partition];
    *out_count = numbers[stage_count];
    return WN_OK;
}

wn_status wn_place_nodes(wn_arena *arena, const wn_fitted *fitted, wn_program *program) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = program->graph;
    layout work = {&scratch, program};
    WN_EACH_NODE (node, graph)
        work.count++;
    WN_NEW(arena, work.nodes, work.count);
    WN_NEW(&scratch, work.producers, graph->value_count);
    WN_TRY(wn_tables_find(&scratch, graph, &work.tables));
    WN_TRY(wn_tables_fill(&scratch, graph, &work.tables));
    wn_placement *at = work.nodes;
    for (const wn_node *node = graph->first; node; node = node->next, at++) {
        at->node = node;
        at->reason = wn_npu_why_not(program->target, &work.tables, node);
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                work.producers[node->outputs[i]->id] = at;
    }
    program->placements = work.nodes;
    program->placement_count = work.count;
    WN_TRY(heed_refusals(&work, fitted));
    WN_TRY(spare_squares(&work));
    WN_TRY(unite_tables(&work));
    WN_TRY(wn_find_logarithms(&scratch, graph, &work.logarithms));
    follow_readers(&work, copy_reason);
    WN_TRY(wn_standings_find(&scratch, graph, &work.standings));
    find_arithmetic(&work);
    WN_TRY(peel_heads(&work));
    WN_TRY(peel_tails(&work));
    WN_TRY(drop_small_partitions(&work));
    WN_TRY(peel_heads(&work));
    WN_TRY(peel_tails(&work));
    explain_choices(&work, fitted);
    return number_partitions(&work, &program->partition_count);
}
