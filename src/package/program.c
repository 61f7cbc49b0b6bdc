#include "package/program.h"

#include "graph/extract.h"

enum { MOST_NAMED = 8 };

typedef struct {
    const wn_node **nodes;
    size_t count;
} members;

wn_status wn_program_divide(wn_arena *arena, wn_program *program) {
    WN_SCRATCH(scratch);
    members *lists;
    WN_NEW(&scratch, lists, program->partition_count);
    WN_NEW(arena, program->partitions, program->partition_count);
    for (size_t i = 0; i < program->placement_count; i++) {
        const wn_placement *place = &program->placements[i];
        members *list = &lists[place->partition];
        wn_partition *partition = &program->partitions[place->partition];
        if (list->count && partition->on_npu != !place->reason)
            return wn_fail(WAVENN_INVALID, "partition %zu is on two engines", place->partition);
        WN_APPEND(&scratch, list->nodes, list->count, place->node);
        partition->on_npu = !place->reason;
        partition->arithmetic |= place->arithmetic;
    }
    for (size_t i = 0; i < program->partition_count; i++) {
        if (!lists[i].count)
            return wn_fail(WAVENN_INVALID, "partition %zu is empty", i);
        WN_TRY(wn_graph_extract(arena, program->graph, lists[i].nodes, lists[i].count,
                                &program->partitions[i].graph));
    }
    return WN_OK;
}

wn_status wn_program_check_strict(const wn_program *program) {
    WN_SCRATCH(scratch);
    const char *list = "", *last = NULL;
    size_t count = 0;
    /* If the chip cannot do some nodes, the others only followed them to the CPU. */
    for (int followers = 0; followers < 2 && !count; followers++)
        for (size_t i = 0; i < program->placement_count; i++) {
            const wn_placement *at = &program->placements[i];
            wn_source source = wn_node_source(program->graph, at->node);
            if (!at->reason || !at->arithmetic || at->by_choice != followers || source.name == last)
                continue;
            last = source.name;
            if (count++ < MOST_NAMED)
                WN_NEED(list = wn_arena_printf(&scratch, "%s%s '%s' (%s): %s", list,
                                               count > 1 ? ";" : "", source.name, source.op,
                                               at->reason));
        }
    if (count > MOST_NAMED)
        WN_NEED(list = wn_arena_printf(&scratch, "%s; and %zu more, which `wavenn inspect` lists",
                                       list, count - MOST_NAMED));
    if (count)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "strict mode needs all arithmetic on the NPU, but the CPU would run%s; "
                       "use --mode hybrid",
                       list);
    for (size_t i = 0; i < program->partition_count; i++)
        if (program->partitions[i].on_npu)
            return WN_OK;
    return wn_fail(WAVENN_UNSUPPORTED,
                   "strict mode needs the NPU, and this model gives it no work; use --mode cpu");
}
