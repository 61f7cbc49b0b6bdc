/* The diagnosis of `qualify --layers`: float, quantised on the CPU and NPU, layer by layer. */
#ifndef WN_TOOLS_LAYERS_H
#define WN_TOOLS_LAYERS_H

#include "compiler/npu/program.h"
#include "device/device.h"
#include "tasks/task.h"

typedef struct {
    const wn_graph *origin; /* see wn_unquantised */
    const wn_program *program;
    wn_device *device; /* NULL leaves the NPU out, and its words out of the verdict */
    wn_input_sets sets;
    const char *wider; /* for the verdict: how this package would get more bits */
    const wavenn_reporter *reporter;
} wn_diagnosis_subject;

/* Gives {"layers": [...], "outputs": [...], "verdict": text, "blame", "layer"}, owned by `arena`.
 * docs/quantisation.md explains the fields. */
wn_status wn_diagnose_layers(wn_arena *arena, const wn_diagnosis_subject *subject,
                             json_t **out_diagnosis);

#endif
