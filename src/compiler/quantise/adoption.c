#include "compiler/quantise/adoption.h"

#include <math.h>

#include "oracle/oracle.h"
#include "session/inputs.h"
#include "session/seeded.h"

enum { SEEDED_RUNS = 2 };

bool wn_comes_quantised(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (wn_op_info(node->op)->family == WN_FAMILY_QUANTISED)
            return true;
    return false;
}

static size_t dynamic_roundings(const wn_graph *graph) {
    size_t count = 0;
    for (const wn_node *node = graph->first; node; node = node->next)
        count += node->op == WN_OP_DynamicQuantizeLinear;
    return count;
}

wn_status wn_report_widths(const wn_graph *source, const wn_graph *adopted, const wn_target *target,
                           const wavenn_reporter *reporter) {
    const wn_node *first = NULL;
    size_t layers = 0, floats = 0, wide = 0;
    for (const wn_node *node = adopted->first; node; node = node->next) {
        layers += wn_weights_axis(node) >= 0;
        floats += wn_is_layer(node);
        wide += wn_weights_axis(node) >= 0 &&
                (wn_is_fixed_point(node->inputs[0]) || wn_is_fixed_point(node->outputs[0]));
        first = !first && wn_is_layer(node) ? node : first;
    }
    bool was_dynamic = dynamic_roundings(source) > dynamic_roundings(adopted);
    if (was_dynamic && target->has_float16)
        wn_notice(reporter, "the model works out its scales at run time, which the NPU cannot, so "
                            "those layers get floats; with `--precision mixed --calibrate FOLDER` "
                            "wavenn gives them fixed scales");
    if (target->has_float16)
        return WN_OK;
    if (was_dynamic && floats == layers)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "the model works out its scales at run time, and the NN cores of %s take "
                       "only fixed ones; with `--calibrate FOLDER` wavenn finds those",
                       target->name);
    if (wide)
        wn_notice(reporter,
                  "%zu of %zu layers work in 16 bits to keep the model's numbers, which takes more "
                  "cycles. With `--calibrate FOLDER` wavenn quantises the model afresh",
                  wide, layers);
    if (first && wn_graph_is_quantised(adopted))
        wn_notice(reporter,
                  "%s takes no floats, so %zu of %zu layers stay on the CPU, first '%s': the model "
                  "has no scale for their input or result. With `--calibrate FOLDER` wavenn "
                  "quantises the model afresh",
                  target->name, floats, layers, wn_node_source(adopted, first).name);
    return WN_OK;
}

static bool has_channel_scales(const wn_node *node) {
    return wn_weights_axis(node) >= 0 && node->inputs[1]->quant.count > 1;
}

/* The ratio of the channel that suffers most, as one scale serves the largest well. */
static wn_status weights_snr(const wn_node *before, const wn_node *after, double *out_snr) {
    WN_SCRATCH(scratch);
    const wn_value *weights = before->inputs[1];
    size_t channels = weights->quant.count, count = wn_shape_count(&weights->shape), run = 1;
    for (int axis = weights->quant.axis + 1; axis < weights->shape.rank; axis++)
        run *= (size_t)weights->shape.dims[axis];
    double *exact, *rounded, *signal, *noise;
    WN_NEED(exact = wn_reals(&scratch, weights, weights->data));
    WN_NEED(rounded = wn_reals(&scratch, after->inputs[1], after->inputs[1]->data));
    WN_NEW(&scratch, signal, channels);
    WN_NEW(&scratch, noise, channels);
    for (size_t i = 0; i < count; i++) {
        signal[i / run % channels] += exact[i] * exact[i];
        noise[i / run % channels] += (rounded[i] - exact[i]) * (rounded[i] - exact[i]);
    }
    *out_snr = INFINITY;
    for (size_t c = 0; c < channels; c++)
        if (noise[c] > 0)
            *out_snr = fmin(*out_snr, 10 * log10(signal[c] / noise[c]));
    return WN_OK;
}

/* The graphs have the same nodes, but for conversions at the ports of `after`. */
static wn_status list_layers(const wn_graph *before, const wn_graph *after, json_t *layers) {
    const wn_node *twin = after->first;
    for (const wn_node *node = before->first; node; node = node->next) {
        if (!has_channel_scales(node))
            continue;
        while (twin->name != node->name)
            twin = twin->next;
        double snr;
        WN_TRY(weights_snr(node, twin, &snr));
        WN_TRY(wn_json_append(layers, json_pack("{so so}", "name", wn_json_text(node->name),
                                                "worst_channel_snr_db", wn_json_number(snr))));
    }
    return WN_OK;
}

static wn_status judge_seeded(wn_arena *arena, const wn_graph *before, const wn_graph *after,
                              wn_task_limits limits, wn_task_gate **out_gate) {
    wn_tensors ports, inputs, expected, actual;
    WN_TRY(wn_task_gate_create(arena, NULL, before, limits, out_gate));
    WN_TRY(wn_input_ports(arena, before, &ports));
    for (int run = 0; run < SEEDED_RUNS; run++) {
        WN_TRY(wn_seeded_inputs(arena, ports, (wn_tensors){0}, run, (uint64_t)run, &inputs));
        WN_TRY(wn_oracle_run(arena, before, inputs, &expected));
        WN_TRY(wn_oracle_run(arena, after, inputs, &actual));
        WN_TRY(wn_task_gate_add(*out_gate, actual, expected));
    }
    return WN_OK;
}

wn_status wn_per_tensor_loss(const wn_graph *before, const wn_graph *after, const wn_target *target,
                             const wn_quantise_options *options, json_t *record) {
    WN_SCRATCH(scratch);
    json_auto_t *layers = json_array();
    WN_TRY(list_layers(before, after, layers));
    if (!json_array_size(layers))
        return WN_OK;
    wn_task_gate *gate;
    const char *cause;
    WN_TRY(judge_seeded(&scratch, before, after, options->limits, &gate));
    WN_NEED(cause =
                wn_arena_printf(&scratch,
                                "%s has no scale for each channel, so the weights of %zu layers "
                                "were rounded again",
                                target->name, json_array_size(layers)));
    wn_task_figures figures = wn_task_gate_figures(gate);
    if (figures.ruined && !figures.passed)
        return wn_hint(wn_context(wn_task_gate_verdict(gate), "%s, and on seeded inputs", cause),
                       "the loss is the quantisation's; with `--calibrate FOLDER` wavenn quantises "
                       "the model afresh");
    wn_notice(options->reporter,
              "%s; on seeded inputs the outputs keep a signal-to-noise ratio of %.1f dB. With "
              "`--calibrate FOLDER` wavenn quantises the model afresh",
              cause, figures.snr);
    return wn_json_set(
        record, "per_tensor",
        json_pack("{so sO}", "snr_db", wn_json_number(figures.snr), "layers", layers));
}
