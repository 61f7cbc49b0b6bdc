#include "tools/diagnosis/study.h"

#include <math.h>
#include <string.h>

#include "compiler/npu/report.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/logarithms.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/table.h"
#include "graph/infer.h"
#include "oracle/oracle.h"

/* Each input costs a run for every layer, and on the simulator two slow ones. */
enum { MOST_RUNS = 8 };
#define ORACLE_MACS 1e9
#define NPU_MACS 4e7

wn_status wn_real_tensor(wn_arena *arena, const wn_value *value, const void *data,
                         wn_tensor *out_reals) {
    *out_reals = (wn_tensor){value->name, WAVENN_F64, value->shape, wn_reals(arena, value, data)};
    return out_reals->data ? WN_OK : wn_no_memory();
}

void wn_comparison_add(wn_comparison *total, const wn_tensor *actual, const wn_tensor *expected,
                       wn_grid grid) {
    wn_comparison part = wn_compare(actual, expected, grid);
    wn_comparison_merge(total, &part);
}

void wn_spread_add(wn_spread *spread, const wn_value *value, const wn_tensor *reals,
                   const wn_tensor *expected) {
    double low = -INFINITY, high = INFINITY, step = 0;
    if (value->quant.count) {
        wn_real_range(value, &low, &high);
        step = value->quant.scales[0];
    }
    for (size_t i = 0, count = wn_shape_count(&reals->shape); i < count; i++) {
        double x = ((const double *)reals->data)[i];
        double wanted = expected ? ((const double *)expected->data)[i] : x;
        spread->low = spread->count ? fmin(spread->low, x) : x;
        spread->high = spread->count ? fmax(spread->high, x) : x;
        spread->saturated += wanted < low - step || wanted > high + step;
        spread->count++;
    }
}

static wn_status find_twins(wn_study *study) {
    WN_NEW(study->arena, study->twins, study->graph->value_count);
    for (size_t id = 0; id < study->graph->value_count; id++) {
        const wn_value *value = study->graph->values[id];
        const wn_value *twin = value->data ? NULL : wn_graph_find(study->origin, value->name);
        if (twin && !twin->data && wn_shape_equal(&twin->shape, &value->shape))
            study->twins[id] = twin;
    }
    /* A conversion stands for the same numbers on both its sides. */
    for (const wn_node *node = study->graph->last; node; node = node->previous)
        if (node->op == WN_OP_Identity && !study->twins[node->inputs[0]->id])
            study->twins[node->inputs[0]->id] = study->twins[node->outputs[0]->id];
    for (const wn_node *node = study->graph->first; node; node = node->next)
        if (node->op == WN_OP_Identity && !study->twins[node->outputs[0]->id])
            study->twins[node->outputs[0]->id] = study->twins[node->inputs[0]->id];
    return WN_OK;
}

static const wn_value *first_output(const wn_node *node) {
    size_t i = 0;
    while (!node->outputs[i])
        i++;
    return node->outputs[i];
}

/* Whether the layer goes on past this node, to the next one. */
static bool continues(const wn_study *study, const wn_tables *tables, const wn_node *node,
                      const wn_node *next) {
    const wn_value *value = first_output(node), *root = tables->roots[value->id];
    if (root && root == tables->roots[first_output(next)->id])
        return true;
    if (value->uses != 1 || value->consumer != next)
        return false;
    if (next->op == WN_OP_Relu || next->op == WN_OP_Clip)
        return true;
    /* A step that a rewrite added has no twin. */
    return !study->twins[value->id] &&
           (study->twins[first_output(next)->id] ||
            wn_node_source(study->graph, node).name == wn_node_source(study->graph, next).name);
}

/* Moves each table's nodes up to its first. They read nothing but its root and each other. */
static void gather_tables(const wn_tables *tables, wn_placement *places, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const wn_value *root = tables->roots[first_output(places[i].node)->id];
        for (size_t k = i + 1; root && k < count && places[k].partition == places[i].partition; k++)
            if (tables->roots[first_output(places[k].node)->id] == root) {
                wn_placement moved = places[k];
                i++;
                memmove(places + i + 1, places + i, (k - i) * sizeof *places);
                places[i] = moved;
            }
    }
}

/* Finds the twins and the layers. */
static wn_status divide(wn_study *study) {
    const wn_program *program = study->subject->program;
    wn_tables tables;
    wn_layer layer = {0};
    WN_TRY(find_twins(study));
    WN_TRY(wn_tables_find(study->arena, study->graph, &tables));
    wn_placement *places;
    WN_NEED(places = wn_arena_copy(study->arena, program->placements,
                                   program->placement_count * sizeof *places));
    gather_tables(&tables, places, program->placement_count);
    bool *logarithms;
    size_t unread = 0; /* of those */
    WN_TRY(wn_find_logarithms(study->arena, study->graph, &logarithms));
    for (size_t i = 0; i < program->placement_count; i++) {
        const wn_placement *place = &places[i];
        WN_APPEND(study->arena, layer.nodes, layer.node_count, place->node);
        unread += logarithms[first_output(place->node)->id] ? first_output(place->node)->uses : 0;
        for (size_t k = 0; k < place->node->input_count; k++)
            unread -= place->node->inputs[k] && logarithms[place->node->inputs[k]->id];
        if (i + 1 < program->placement_count && place[1].partition == place->partition &&
            (unread || continues(study, &tables, place->node, place[1].node)))
            continue;
        layer.result = first_output(place->node);
        layer.on_npu = !place->reason;
        WN_APPEND(study->arena, study->layers, study->layer_count, layer);
        layer = (wn_layer){0};
    }
    return WN_OK;
}

static size_t affordable_runs(const wn_study *study, double budget) {
    double macs = 1;
    for (const wn_node *node = study->graph->first; node; node = node->next)
        macs += (double)wn_node_macs(node);
    return WN_MIN(study->subject->sets.count, (size_t)fmin(fmax(budget / macs, 1), MOST_RUNS));
}

static wn_status study_run(wn_study *study, wn_tensors inputs, bool on_npu) {
    WN_SCRATCH(scratch);
    wn_tensors floats, values;
    WN_TRY(wn_oracle_trace(&scratch, study->origin, inputs, &floats));
    WN_TRY(wn_oracle_trace(&scratch, study->graph, inputs, &values));
    WN_TRY(wn_study_quantisation(study, floats, values));
    return on_npu ? wn_study_npu(study, values) : WN_OK;
}

wn_status wn_diagnose_layers(wn_arena *arena, const wn_diagnosis_subject *subject,
                             json_t **out_diagnosis) {
    WN_SCRATCH(scratch);
    wn_study study = {&scratch, subject, subject->program->graph};
    study.origin = subject->origin;
    WN_NEW(&scratch, study.outputs, study.graph->output_count);
    WN_NEW(&scratch, study.channels, study.origin->output_count);
    for (size_t i = 0; i < study.origin->output_count; i++)
        WN_TRY(
            wn_channels_find(&scratch, study.origin, study.origin->outputs[i], &study.channels[i]));
    WN_TRY(divide(&study));
    if (subject->device)
        WN_TRY(wn_study_load(&study));
    size_t runs = affordable_runs(&study, ORACLE_MACS),
           npu_runs = subject->device ? affordable_runs(&study, NPU_MACS) : 0;
    for (size_t i = 0; i < runs; i++)
        WN_TRY(
            study_run(&study, subject->sets.items[i * subject->sets.count / runs], i < npu_runs));
    json_t *diagnosis = NULL;
    wn_status status = wn_study_report(&study, &diagnosis);
    *out_diagnosis = wn_json_own(arena, diagnosis);
    return status || *out_diagnosis ? status : wn_no_memory();
}
