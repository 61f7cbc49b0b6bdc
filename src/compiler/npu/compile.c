#include "compiler/npu/compile.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/npu/lower.h"
#include "compiler/npu/partition.h"
#include "graph/extract.h"
#include "graph/infer.h"

/* Each refusal costs several compilations, so a model that the driver keeps refusing is given up.
 */
enum { MOST_REFUSALS = 64 };

/* The driver's time also goes with the square of a plan's calls, which its limit must allow for. */
enum { MACS_FOR_TWO_CALLS = 100 };

static wn_status compile_partition(wn_arena *arena, wn_device *device,
                                   const wn_partition *partition, wn_npu_schedule schedule,
                                   wn_compiled *out_compiled) {
    uint64_t macs = MACS_FOR_TWO_CALLS * partition->call_count * partition->call_count;
    WN_EACH_NODE (node, partition->graph)
        macs += wn_node_macs(node);
    return wn_device_compile(device, arena, partition->plan, schedule, macs, out_compiled);
}

/* An export runs the graph, which an estimate does not, and so may still find a schedule at fault.
 */
static wn_status compile_scheduled(wn_arena *arena, wn_device *device, const wn_program *program,
                                   const wn_partition *partition, wn_effort effort,
                                   const wavenn_reporter *reporter, wn_compiled *out_compiled) {
    WN_SCRATCH(scratch);
    wn_compiled found;
    WN_TRY(wn_find_schedule(&scratch, device, program->target, partition, effort, &found));
    wn_npu_schedule schedule = found.given;
    if (schedule.count)
        WN_NEED(schedule.regions =
                    wn_arena_copy(arena, schedule.regions, schedule.count * sizeof(wn_npu_region)));
    wn_status status = compile_partition(arena, device, partition, schedule, out_compiled);
    if (!found.job_count || !wn_device_refused(device, status))
        return status;
    WN_TRY(wn_dismiss(status));
    WN_TRY(wn_schedule_in_ddr(arena, found.job_count, &schedule));
    WN_TRY(compile_partition(arena, device, partition, schedule, out_compiled));
    wn_notice(reporter,
              "the driver cannot run the cheapest schedule, so all values go through the DDR");
    return WN_OK;
}

static wn_status compile_prefix(wn_device *device, const wn_target *target, const wn_graph *graph,
                                const wn_node *const *nodes, size_t count) {
    WN_SCRATCH(scratch);
    wn_partition prefix = {.on_npu = true};
    wn_compiled compiled = {0};
    WN_TRY(wn_graph_extract(&scratch, graph, nodes, count, &prefix.graph));
    WN_TRY(wn_lower_partition(&scratch, target, &prefix));
    return prefix.call_count
               ? compile_partition(&scratch, device, &prefix, (wn_npu_schedule){0}, &compiled)
               : WN_OK;
}

/* Finds the shortest start of a refused partition that is refused too. Its last node is at fault,
 * and `*refusal` becomes the driver's answer to it. */
static wn_status bisect(wn_device *device, const wn_target *target, const wn_graph *graph,
                        wn_status *refusal, const wn_node **out_node) {
    WN_SCRATCH(scratch);
    const wn_node **nodes = NULL;
    size_t accepted = 0, refused = 0;
    WN_EACH_NODE (node, graph)
        WN_APPEND(&scratch, nodes, refused, node);
    WN_NEED(nodes);
    while (accepted + 1 < refused) {
        size_t middle = (accepted + refused) / 2;
        wn_status status = compile_prefix(device, target, graph, nodes, middle);
        if (status && !wn_device_refused(device, status))
            return status;
        *(status ? &refused : &accepted) = middle;
        *refusal = wn_first_failure(status, *refusal);
    }
    *out_node = nodes[refused - 1];
    return WN_OK;
}

/* Takes `refusal`. */
static wn_status move_to_cpu(wn_arena *arena, wn_device *device, const wn_graph *graph,
                             wn_status refusal, wn_fitted *fitted,
                             const wavenn_reporter *reporter) {
    const wn_node *node = NULL;
    wn_progress(reporter, "finding the node that the driver refuses", -1);
    wn_status status = bisect(device, fitted->target, graph, &refusal, &node);
    const char *reason =
        wn_arena_printf(arena, "the driver refused it: %s", wavenn_error_message(refusal));
    wavenn_error_free(refusal);
    WN_TRY(status);
    WN_NEED(reason);
    wn_source source = wn_node_source(graph, node);
    wn_notice(reporter, "node '%s' (%s) runs on the CPU, because %s", source.name, source.op,
              reason);
    WN_APPEND(arena, fitted->refusals, fitted->refusal_count,
              ((wn_refusal){wn_node_key(node), reason}));
    return WN_OK;
}

/* A partition that a new attempt leaves unchanged is not compiled again. */
static const wn_compiled *find_compiled(const wn_npu_build *earlier, wn_bytes plan) {
    for (size_t i = 0; earlier->program && i < earlier->program->partition_count; i++) {
        wn_bytes old = earlier->program->partitions[i].plan;
        if (earlier->compiled[i].nbg.size && old.size == plan.size &&
            memcmp(old.data, plan.data, plan.size) == 0)
            return &earlier->compiled[i];
    }
    return NULL;
}

static double share_of_calls_before(const wn_program *program, size_t index) {
    double before = 0, all = 0;
    for (size_t i = 0; i < program->partition_count; i++) {
        before += i < index ? (double)program->partitions[i].call_count : 0;
        all += (double)program->partitions[i].call_count;
    }
    return all ? before / all : 0;
}

/* When a compilation fails, `*out_failed` is its partition. */
static wn_status attempt(wn_arena *arena, wn_device *device, wn_program *program, wn_effort effort,
                         const wavenn_reporter *reporter, wn_npu_build *build,
                         const wn_partition **out_failed) {
    wn_npu_build earlier = *build;
    build->program = program;
    size_t count = build->program->partition_count;
    WN_NEW(arena, build->compiled, count);
    for (size_t i = 0; i < count; i++) {
        const wn_partition *partition = &build->program->partitions[i];
        if (!partition->on_npu)
            continue;
        wn_progress(reporter, "compiling", share_of_calls_before(program, i));
        const wn_compiled *known = find_compiled(&earlier, partition->plan);
        *out_failed = partition;
        if (known)
            build->compiled[i] = *known;
        else
            WN_TRY(compile_scheduled(arena, device, program, partition, effort, reporter,
                                     &build->compiled[i]));
    }
    wn_progress(reporter, "compiling", 1);
    return WN_OK;
}

static wn_status show_shader_work(const wn_npu_build *build, const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = build->program->graph;
    uint64_t *cycles; /* by source node, and one more than the estimate */
    WN_NEW(&scratch, cycles, graph->source_count);
    for (size_t i = 0; i < build->program->partition_count; i++)
        for (size_t j = 0; j < build->compiled[i].operation_count; j++) {
            const wn_operation *operation = &build->compiled[i].operations[j];
            const wn_node *node =
                wn_operation_node(&build->program->partitions[i], &build->compiled[i], j);
            if (strcmp(operation->engine, "SH") == 0 && node->origin_count)
                cycles[node->origins[0]] = WN_MAX(cycles[node->origins[0]], 1) + operation->cycles;
        }
    for (size_t i = 0; i < graph->source_count; i++)
        if (cycles[i])
            wn_notice(reporter,
                      "node '%s' (%s) puts work on the shader core, which the vendor estimates "
                      "at %" PRIu64 " cycles",
                      graph->sources[i].name, graph->sources[i].op, cycles[i] - 1);
    return WN_OK;
}

static wn_status report(wn_arena *arena, wn_npu_build *build, const wavenn_reporter *reporter) {
    WN_TRY(show_shader_work(build, reporter));
    return wn_program_report(arena, build->program, build->compiled, &build->report);
}

wn_status wn_npu_compile(wn_arena *arena, wn_device *device, wn_fitted *fitted, bool adapt,
                         const wavenn_reporter *reporter, wn_npu_build *out_build) {
    *out_build = (wn_npu_build){0};
    for (int refusals = 0;; refusals++) {
        const wn_partition *failed = NULL;
        wn_program *program;
        WN_TRY(wn_program_build(arena, fitted, &program));
        wn_status status =
            attempt(arena, device, program, fitted->effort, reporter, out_build, &failed);
        if (!status)
            break;
        if (!adapt || !failed || !wn_device_refused(device, status) || refusals == MOST_REFUSALS)
            return status;
        WN_TRY(move_to_cpu(arena, device, failed->graph, status, fitted, reporter));
    }
    return report(arena, out_build, reporter);
}

wn_status wn_npu_compile_program(wn_arena *arena, wn_device *device, wn_program *program,
                                 const wavenn_reporter *reporter, wn_npu_build *out_build) {
    const wn_partition *failed;
    *out_build = (wn_npu_build){0};
    WN_TRY(attempt(arena, device, program, WN_EFFORT_NONE, reporter, out_build, &failed));
    return report(arena, out_build, reporter);
}
