#include "compiler/choice.h"

#include <math.h>
#include <string.h>

#include "compiler/npu/estimate.h"
#include "compiler/tune/price.h"

typedef struct {
    wn_fit how;
    wn_fitted fitted;
    wn_program *program; /* placed, and with no plans */
} candidate;

static wn_status fit(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                     candidate *self) {
    WN_TRY(wn_passes_fit(passes, arena, graph, self->how, &self->fitted));
    return wn_program_place(arena, &self->fitted, &self->program);
}

static bool is_one_piece(const wn_program *program) {
    size_t pieces = 0;
    for (size_t i = 0; i < program->partition_count; i++) {
        const wn_partition *partition = &program->partitions[i];
        if (partition->arithmetic && !partition->on_npu)
            return false;
        pieces += partition->on_npu;
    }
    return pieces <= 1;
}

static bool place_alike(const wn_program *a, const wn_program *b) {
    bool alike = a->placement_count == b->placement_count;
    for (size_t i = 0; alike && i < a->placement_count; i++)
        alike = a->placements[i].node->op == b->placements[i].node->op &&
                !a->placements[i].reason == !b->placements[i].reason;
    return alike;
}

/* Infinite if the driver refuses it. The driver takes minutes over thousands of operations, so it
 * is not asked where the rough cycles leave no hope of `to_beat`. */
static wn_status microseconds_of(wn_device *device, const candidate *self, double to_beat,
                                 double *out_microseconds) {
    WN_SCRATCH(scratch);
    const wn_program *program = self->program;
    double cycles = wn_program_rough_cycles(program);
    if (device && strcmp(wn_device_runtime(device)->kind, "simulator") == 0 &&
        wn_program_least_microseconds(program) < to_beat) {
        wn_pricer pricer = {device, .arena = &scratch, .fitted = &self->fitted};
        wn_price price;
        WN_TRY(wn_price_graph(&scratch, &pricer, self->fitted.graph, &price));
        cycles = price.total;
    }
    *out_microseconds = wn_estimate_total(wn_program_estimate(program, cycles));
    return WN_OK;
}

/* So a report tells what the NPU cannot do from what it is only slow at. */
static wn_status note_obstacles(wn_arena *arena, const wn_program *whole, wn_fitted *fitted) {
    WN_NEW(arena, fitted->obstacles, whole->graph->source_count);
    for (size_t i = 0; i < whole->placement_count; i++) {
        const wn_placement *at = &whole->placements[i];
        for (size_t k = 0;
             at->reason && at->arithmetic && !at->by_choice && k < at->node->origin_count; k++)
            fitted->obstacles[at->node->origins[k]] = at->reason;
    }
    return WN_OK;
}

static wn_status choose(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                        wn_choosing how, candidate *out_chosen) {
    candidate plain = {{how.fast}}, whole = {{how.fast, true}};
    WN_TRY(fit(passes, arena, graph, &plain));
    *out_chosen = plain;
    if (is_one_piece(plain.program))
        return WN_OK;
    WN_TRY(fit(passes, arena, graph, &whole));
    bool takes_whole = how.strict;
    if (!how.strict && !place_alike(plain.program, whole.program)) {
        double plain_time, whole_time;
        WN_TRY(microseconds_of(how.device, &plain, INFINITY, &plain_time));
        WN_TRY(microseconds_of(how.device, &whole, plain_time, &whole_time));
        takes_whole = whole_time < plain_time;
    }
    if (takes_whole) {
        *out_chosen = whole;
        return WN_OK;
    }
    return note_obstacles(arena, whole.program, &out_chosen->fitted);
}

wn_status wn_choose_fit(const wn_passes *passes, wn_arena *arena, const wn_graph *graph,
                        wn_choosing how, wn_fitted *out_fitted) {
    candidate chosen;
    WN_TRY(choose(&(wn_passes){passes->target}, arena, graph, how, &chosen));
    *out_fitted = chosen.fitted;
    return wn_passes_recount(passes, graph, chosen.how);
}
