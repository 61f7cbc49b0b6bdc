#include "compiler/quantise/per_tensor.h"

#include <math.h>
#include <string.h>

#include "graph/deciding.h"
#include "oracle/oracle.h"
#include "session/inputs.h"
#include "session/rounding.h"
#include "session/seeded.h"
#include "session/thresholds.h"

static bool has_channel_scales(const wn_node *node) {
    return wn_weights_axis(node) >= 0 && node->inputs[1]->quant.count > 1;
}

bool wn_has_channel_scales(const wn_graph *graph) {
    for (const wn_node *node = graph->first; node; node = node->next)
        if (has_channel_scales(node))
            return true;
    return false;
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

/* The graphs have the same layers, in the same order. */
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

/* A Softmax or a Sigmoid that made-up inputs saturate would hide what the layers lose. */
static wn_status expose_last_layers(wn_graph *graph) {
    WN_SCRATCH(scratch);
    bool *feeds_layer;
    WN_NEW(&scratch, feeds_layer, graph->value_count);
    for (const wn_node *node = graph->last; node; node = node->previous) {
        bool is_layer = wn_weights_axis(node) >= 0, feeds = wn_any_output(node, feeds_layer);
        if (is_layer && !feeds && !wn_graph_is_output(graph, node->outputs[0]))
            wn_graph_output(graph, node->outputs[0]);
        if (is_layer || feeds)
            wn_flag_inputs(node, feeds_layer);
    }
    graph->tail = NULL;
    return wn_graph_tidy(graph);
}

wn_status wn_width_trial_begin(wn_arena *arena, const wn_graph *model, wn_task_limits limits,
                               wn_width_trial *trial) {
    wn_graph *source;
    wn_tensors ports, all;
    WN_TRY(wn_graph_clone(arena, model, &source));
    WN_TRY(expose_last_layers(source));
    WN_TRY(wn_input_ports(arena, source, &ports));
    *trial = (wn_width_trial){arena, source, limits};
    for (int run = 0; run < WN_TRIAL_RUNS; run++) {
        wn_tensors *inputs = &trial->inputs[run];
        WN_TRY(wn_seeded_inputs(arena, ports, (wn_tensors){0}, run, (uint64_t)run, inputs));
        WN_TRY(wn_oracle_run(arena, source, *inputs, &trial->answers[run]));
        WN_TRY(wn_rounded_run(arena, &(wn_partition){.graph = source}, 1, *inputs, WN_AS_HOST,
                              (uint64_t)run, &all));
        trial->rounded[run] = (wn_tensors){all.items + ports.count, all.count - ports.count};
    }
    return WN_OK;
}

/* A source that gives every input one answer shows nothing of its layers. */
static bool is_blind(const wn_width_trial *trial) {
    const wn_tensors *answers = trial->answers;
    for (size_t i = 0; i < answers->count; i++)
        if (wn_tensor_bytes(&answers->items[i]) &&
            memcmp(answers[0].items[i].data, answers[1].items[i].data,
                   wn_tensor_bytes(&answers->items[i])) != 0)
            return false;
    return true;
}

/* On made-up inputs that can be most of a source's answer. */
static wn_status own_rounding_snr(const wn_width_trial *trial, double *out_snr) {
    WN_SCRATCH(scratch);
    wn_task_gate *gate;
    WN_TRY(wn_task_gate_create(&scratch, NULL, trial->source, trial->limits, &gate));
    for (int run = 0; run < WN_TRIAL_RUNS; run++)
        WN_TRY(wn_task_gate_add(gate, trial->rounded[run], trial->answers[run]));
    *out_snr = wn_task_gate_figures(gate).snr;
    return WN_OK;
}

static wn_status judge(const wn_width_trial *trial, const wn_graph *form, wn_task_gate **out_gate) {
    WN_TRY(wn_task_gate_create(trial->arena, NULL, trial->source, trial->limits, out_gate));
    for (int run = 0; run < WN_TRIAL_RUNS; run++) {
        WN_SCRATCH(scratch);
        wn_tensors actual;
        WN_TRY(wn_oracle_run(&scratch, form, trial->inputs[run], &actual));
        WN_TRY(wn_task_gate_add(*out_gate, actual, trial->answers[run]));
        if (!trial->limits.min_snr)
            WN_TRY(wn_task_gate_allow(*out_gate, trial->rounded[run], trial->answers[run]));
    }
    return WN_OK;
}

/* A deep source is noisy with its own rounding, which no width can follow. So 16 bits must gain
 * more than leaving that out does, unless there is no telling that 8 bits are sound. */
static bool is_worth_widening(wn_task_figures narrow, wn_task_figures wide) {
    return wide.snr > narrow.snr + WN_WIDENING_GAIN_DB || (wide.passed && !narrow.passed) ||
           narrow.ruined || narrow.snr < WN_RUIN_DB;
}

wn_status wn_width_trial_add(wn_width_trial *trial, const wn_graph *form) {
    wn_task_gate *gate;
    WN_TRY(judge(trial, form, &gate));
    if (!trial->gate)
        trial->narrow_snr = wn_task_gate_figures(gate).snr;
    else if (is_blind(trial) ||
             is_worth_widening(wn_task_gate_figures(trial->gate), wn_task_gate_figures(gate)))
        trial->is_wide = true;
    else
        return WN_OK;
    trial->gate = gate;
    WN_NEED(trial->layers = wn_json_own(trial->arena, json_array()));
    return list_layers(trial->source, form, trial->layers);
}

bool wn_width_trial_is_settled(const wn_width_trial *trial) {
    wn_task_figures figures = wn_task_gate_figures(trial->gate);
    return !is_blind(trial) && figures.passed &&
           (trial->limits.min_snr > 0 || figures.snr >= WN_CLOSE_DB);
}

wn_status wn_width_trial_report(const wn_width_trial *trial, const wn_target *target,
                                const wavenn_reporter *reporter, json_t *record) {
    if (!trial->gate)
        return WN_OK;
    const char *cause;
    WN_NEED(cause =
                wn_arena_printf(trial->arena,
                                "%s has no scale for each channel, so the weights of %zu layers "
                                "were rounded again%s",
                                target->name, json_array_size(trial->layers),
                                trial->is_wide ? ", to 16 bits" : ""));
    wn_task_figures figures = wn_task_gate_figures(trial->gate);
    double own;
    WN_TRY(own_rounding_snr(trial, &own));
    if (figures.ruined && !figures.passed &&
        (own > WN_RUIN_DB || figures.snr < own - WN_ROUNDING_MARGIN_DB))
        return wn_hint(
            wn_context(wn_task_gate_verdict(trial->gate), "%s, and on seeded inputs", cause),
            "the loss is the quantisation's; with `--calibrate FOLDER` wavenn quantises "
            "the model afresh");
    wn_notice(reporter,
              "%s; on seeded inputs the outputs keep a signal-to-noise ratio of %.1f dB, where "
              "another rounding of the model itself keeps %.1f dB",
              cause, figures.snr, own);
    if (trial->is_wide)
        wn_notice(reporter,
                  "8 bits keep %.1f dB, and 16 take several times their cycles. With `--calibrate "
                  "FOLDER` wavenn finds the layers that need them",
                  trial->narrow_snr);
    else
        wn_notice(reporter, "with `--calibrate FOLDER` wavenn quantises the model afresh");
    return wn_json_set(record, "per_tensor",
                       json_pack("{si so sO}", "bits", trial->is_wide ? 16 : 8, "snr_db",
                                 wn_json_number(figures.snr), "layers", trial->layers));
}
