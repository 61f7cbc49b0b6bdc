#include "session/blame.h"

#include <float.h>
#include <math.h>

/* One rounding to FP16 leaves about this much, and a layer that loses this much more is a cause. */
#define HALF_DB 66.0
#define STEEP_LOSS_DB 15.0

typedef struct {
    const char *kind, *name;
    double loss, peak;
} culprit;

const char *wn_half_fault_text(double peak) {
    if (peak > WN_LARGEST_HALF)
        return "overflows FP16, which ends at 65504; scale it down and what reads it up, or import "
               "with `--precision i16 --calibrate FOLDER`";
    if (peak < WN_FAINT_HALF)
        return "is too faint for FP16, which the NPU reads as zero under 0.00006; scale it up and "
               "what reads it down, or import with `--precision i16 --calibrate FOLDER`";
    return "depends on finer differences than FP16's 11 bits hold; take offsets out of it, or "
           "import with `--precision i16 --calibrate FOLDER`";
}

static double peak_of(const wn_tensor *tensor) {
    double peak = 0;
    for (size_t i = 0, count = wn_shape_count(&tensor->shape); i < count; i++) {
        double real = wn_element_load(tensor->type, tensor->data, i);
        peak = real > WN_VAST_MASK ? fmax(peak, fabs(real)) : peak;
    }
    return peak;
}

/* Gives a value's ratio. It becomes the culprit if it is the first to overflow, or short of that if
 * it lies furthest below `inherited`. */
static double weigh(const wn_tensor *rounded, const wn_tensor *exact, double inherited,
                    culprit suspect, culprit *worst) {
    if (!wn_type_is_float(exact->type))
        return inherited;
    wn_comparison found = wn_compare(rounded, exact, (wn_grid){0});
    double snr = fmax(fmin(wn_comparison_snr(&found), HALF_DB), 0);
    suspect.peak = peak_of(exact);
    suspect.loss = suspect.peak > WN_LARGEST_HALF ? INFINITY : inherited - snr;
    if (suspect.loss > worst->loss)
        *worst = suspect;
    return snr;
}

/* What FP16 loses in a partition that is given exact inputs. */
static wn_status search_partition(const wn_partition *partition, wn_tensors given, culprit *worst) {
    WN_SCRATCH(scratch);
    const wn_graph *graph = partition->graph;
    wn_tensor *exact, *rounded;
    double *ratios;
    WN_NEW(&scratch, ratios, graph->value_count);
    WN_TRY(wn_rounded_trace(&scratch, partition, given, WN_UNROUNDED, 0, &exact));
    WN_TRY(wn_rounded_trace(&scratch, partition, given, WN_IN_HALF, 0, &rounded));
    for (size_t i = 0; i < graph->input_count; i++) {
        size_t id = graph->inputs[i]->id;
        ratios[id] = weigh(&rounded[id], &exact[id], HALF_DB,
                           (culprit){"input", graph->inputs[i]->name}, worst);
    }
    WN_EACH_NODE (node, graph) {
        double inherited = HALF_DB;
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i] && !node->inputs[i]->data)
                inherited = fmin(inherited, ratios[node->inputs[i]->id]);
        culprit suspect = {"layer", wn_node_source(graph, node).name};
        for (size_t i = 0; i < node->output_count; i++) {
            const wn_value *value = node->outputs[i];
            if (value)
                ratios[value->id] =
                    weigh(&rounded[value->id], &exact[value->id], inherited, suspect, worst);
        }
    }
    return WN_OK;
}

/* Replaces `worst` by any that loses more, in the partitions up to `last`, which may be NULL. */
static wn_status search(const wn_program *program, wn_tensors inputs, const wn_partition *last,
                        culprit *worst) {
    WN_SCRATCH(scratch);
    size_t count = last ? (size_t)(last - program->partitions) + 1 : program->partition_count;
    wn_tensors exact;
    WN_TRY(wn_rounded_run(&scratch, program->partitions, count, inputs, WN_UNROUNDED, 0, &exact));
    for (size_t i = 0; i < count; i++)
        if (program->partitions[i].on_npu && !wn_partition_is_exact(&program->partitions[i]))
            WN_TRY(search_partition(&program->partitions[i], exact, worst));
    return WN_OK;
}

static wn_status add_cause(wn_status miss, const culprit *cause) {
    return wn_hint(
        miss, "the cause is rounding to FP16, not the NPU: %s '%s', whose values reach %.3g, %s",
        cause->kind, cause->name, cause->peak, wn_half_fault_text(cause->peak));
}

wn_status wn_blame_overflow(const wn_program *program, wn_tensors inputs) {
    culprit cause = {.loss = DBL_MAX};
    WN_TRY(search(program, inputs, NULL, &cause));
    return cause.name ? add_cause(wn_fail(WAVENN_GATE_FAILED, "a result is not finite"), &cause)
                      : WN_OK;
}

static wn_status locate(wn_status status, const wn_check *check) {
    const char *name = check->wanted.expected.name;
    if (!check->partition)
        return wn_context(status, "output '%s'", name);
    return wn_context(status, "%s'%s' in NPU partition %zu",
                      check->node ? "the result of node " : "", check->node ? check->node : name,
                      check->nbg);
}

static wn_status describe(const wn_check *check) {
    return locate(wn_finding_failure(&check->found, check->wanted.grid), check);
}

wn_status wn_blame(const wn_reference *reference, const wn_check *check) {
    const wn_finding *found = &check->found;
    if (found->outcome == WN_WRONG && check->wanted.grid.step &&
        wn_partition_is_exact(check->partition))
        return wn_hint(describe(check),
                       "the NPU's result differs from the oracle's exact integers");
    if (found->outcome == WN_WRONG)
        return wn_hint(describe(check),
                       "rounding does not explain it (that alone leaves %.1f dB), so the NPU's "
                       "result is wrong",
                       found->rounding_snr);
    if (reference->quantised)
        return wn_hint(describe(check),
                       "the NPU is right, but single steps of rounding grow that much in this "
                       "model, so the loss is the quantisation's; import it with 16 bits");

    /* Where no whole tensor loses much at once, it is the layer of the group that was ruined. */
    culprit cause = {found->layer ? "layer" : "value",
                     found->layer ? found->layer : check->wanted.expected.name, STEEP_LOSS_DB,
                     found->peak};
    WN_TRY(search(reference->program, reference->inputs, check->partition, &cause));
    return add_cause(describe(check), &cause);
}

wn_status wn_blame_ratio(const wn_check *check, double min_snr) {
    return locate(wn_fail(WAVENN_GATE_FAILED,
                          "the signal-to-noise ratio is %.1f dB, below the gate of %g dB; that is "
                          "what rounding leaves, and passes without --min-snr",
                          wn_comparison_snr(&check->found.whole), min_snr),
                  check);
}
