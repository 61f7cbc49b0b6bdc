/* All inputs of the sample go through a node before any goes through the next, as a bias can only
 * be corrected once those before it are. */
#include "compiler/quantise/rehearsal.h"

#include <math.h>

#include "compiler/passes/by_value.h"
#include "compiler/passes/rewrite.h"
#include "compiler/quantise/scores.h"
#include "oracle/oracle.h"
#include "session/gate.h"

/* With fewer numbers than this for a channel, its mean says more about the sample than the layer.
 */
enum { LEAST_NUMBERS_FOR_A_MEAN = 16 };

/* A value on every input of the sample. */
typedef struct {
    wn_arena arena;
    wn_tensor *runs;
} column;

typedef struct {
    const wn_scheme *scheme;
    wn_graph *graph; /* quantised */
    size_t run_count;
    column *columns; /* by id */
} stage;

double wn_worst_snr(const wn_tensors *actual, const wn_tensors *expected, size_t count) {
    double worst = INFINITY;
    for (size_t output = 0; count && output < expected->count; output++) {
        wn_comparison total = {0};
        for (size_t i = 0; i < count; i++) {
            wn_comparison part =
                wn_compare(&actual[i].items[output], &expected[i].items[output], (wn_grid){0});
            wn_comparison_merge(&total, &part);
        }
        worst = fmin(worst, wn_comparison_snr(&total));
    }
    return worst;
}

static void release_column(void *object) {
    wn_arena_release(&((column *)object)->arena);
}

static wn_status fill_column(const stage *s, const wn_value *value, column *target) {
    WN_NEW(&target->arena, target->runs, s->run_count);
    for (size_t run = 0; run < s->run_count; run++) {
        target->runs[run] = wn_value_tensor(value);
        WN_TRY(wn_tensor_alloc(&target->arena, &target->runs[run]));
    }
    return WN_OK;
}

static wn_tensor tensor_of(const stage *s, const wn_value *value, size_t run) {
    if (value->data)
        return wn_value_tensor(value);
    if (!value->producer)
        return *wn_tensors_find(s->scheme->survey->sample.items[run], value->name);
    return s->columns[value->id].runs[run];
}

/* `results` has a column for each output. */
static wn_status run_node(const stage *s, const wn_node *node, column *const *results) {
    WN_SCRATCH(scratch);
    const void **inputs;
    void **outputs;
    WN_NEW(&scratch, inputs, node->input_count);
    WN_NEW(&scratch, outputs, node->output_count);
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            WN_TRY(fill_column(s, node->outputs[i], results[i]));
    for (size_t run = 0; run < s->run_count; run++) {
        for (size_t i = 0; i < node->input_count; i++)
            inputs[i] = node->inputs[i] ? tensor_of(s, node->inputs[i], run).data : NULL;
        for (size_t i = 0; i < node->output_count; i++)
            outputs[i] = node->outputs[i] ? results[i]->runs[run].data : NULL;
        WN_TRY(wn_oracle_node(node, inputs, outputs));
    }
    return WN_OK;
}

static void round_shifted(const wn_tensor *sums, const double *shifts, const wn_value *result,
                          void *data) {
    size_t count = wn_shape_count(&sums->shape), channels = (size_t)sums->shape.dims[1];
    size_t run = count / channels / (size_t)sums->shape.dims[0];
    double scale = result->quant.scales[0], zero = result->quant.zero_points[0];
    for (size_t first = 0; first < count; first += run) {
        double shift = shifts[first / run % channels];
        for (size_t i = first; i < first + run; i++)
            wn_element_store(result->type, data, i,
                             rint((((const float *)sums->data)[i] + shift) / scale) + zero);
    }
}

/* Runs a layer with its result unrounded, and rounds that once the shifts are known. */
static wn_status run_corrected(const stage *s, const wn_node *node, const double *means,
                               json_t *layer) {
    WN_SCOPED(release_column) column sums = {0};
    const wn_value *result = node->outputs[0];
    wn_node unrounded = *node;
    unrounded.output_count = 1;
    unrounded.outputs = (wn_value *[]){&(wn_value){.type = WAVENN_F32, .shape = result->shape}};
    WN_TRY(run_node(s, &unrounded, (column *[]){&sums}));
    size_t channels = (size_t)result->shape.dims[1];
    double *shifts;
    WN_NEED(shifts = wn_arena_copy(&sums.arena, means, channels * sizeof *means));
    for (size_t run = 0; run < s->run_count; run++)
        wn_add_channel_means(&sums.runs[run], 1, -1 / (double)s->run_count, shifts);
    for (size_t c = 0; c < channels; c++)
        shifts[c] = isfinite((float)shifts[c]) ? (float)shifts[c] : 0;
    WN_TRY(fill_column(s, result, &s->columns[result->id]));
    for (size_t run = 0; run < s->run_count; run++)
        round_shifted(&sums.runs[run], shifts, result, s->columns[result->id].runs[run].data);
    return wn_json_set(layer, "bias_shifts", wn_parameter_list(shifts, channels));
}

/* The entry of "layers" that a node came from, if its bias is to be corrected. */
static json_t *entry_to_correct(const stage *s, const wn_node *node, const json_t *layers) {
    const wn_value *result = node->outputs[0];
    if (!wn_takes_channel_bias(node) || !node->inputs[1]->quant.count || !result->quant.count ||
        wn_shape_count(&result->shape) * s->run_count <
            LEAST_NUMBERS_FOR_A_MEAN * (size_t)result->shape.dims[1])
        return NULL;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        json_t *layer = json_array_get(layers, i);
        const wn_value *original =
            s->scheme->graph->values[json_integer_value(json_object_get(layer, "value"))];
        if (original->producer->name == node->name)
            return layer;
    }
    return NULL;
}

static wn_status advance(const stage *s, const wn_node *node, const json_t *layers) {
    WN_SCRATCH(scratch);
    json_t *layer = entry_to_correct(s, node, layers);
    if (layer) {
        json_int_t id = json_integer_value(json_object_get(layer, "value"));
        WN_TRY(run_corrected(s, node, s->scheme->survey->values[id].channel_means, layer));
    } else {
        column **results;
        WN_NEW(&scratch, results, node->output_count);
        for (size_t i = 0; i < node->output_count; i++)
            results[i] = node->outputs[i] ? &s->columns[node->outputs[i]->id] : NULL;
        WN_TRY(run_node(s, node, results));
    }
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && input->consumer == node && !wn_graph_is_output(s->graph, input))
            release_column(&s->columns[input->id]);
    }
    return WN_OK;
}

static wn_status judge(const stage *s, const wn_tensors *answers, double *out_snr) {
    WN_SCRATCH(scratch);
    wn_tensors *outputs;
    WN_NEW(&scratch, outputs, s->run_count);
    for (size_t run = 0; run < s->run_count; run++)
        for (size_t i = 0; i < s->graph->output_count; i++)
            WN_APPEND(&scratch, outputs[run].items, outputs[run].count,
                      tensor_of(s, s->graph->outputs[i], run));
    *out_snr = wn_worst_snr(outputs, answers, s->run_count);
    return WN_OK;
}

wn_status wn_rehearsal_graph(wn_arena *arena, const wn_scheme *scheme, const json_t *parameters,
                             wn_graph **out_graph) {
    WN_TRY(wn_graph_clone(arena, scheme->graph, out_graph));
    WN_TRY(wn_rewrite_quantise.apply(*out_graph, parameters));
    WN_TRY(wn_graph_tidy(*out_graph));
    wn_skip_final_softmax(*out_graph);
    return WN_OK;
}

wn_status wn_rehearse(wn_arena *arena, const wn_scheme *scheme, const wn_tensors *answers,
                      wn_rehearsal *out_rehearsal) {
    WN_SCRATCH(scratch);
    stage s = {scheme, .run_count = scheme->survey->sample.count};
    WN_TRY(wn_scheme_parameters(arena, scheme, &out_rehearsal->parameters));
    WN_TRY(wn_rehearsal_graph(&scratch, scheme, out_rehearsal->parameters, &s.graph));
    WN_NEW(&scratch, s.columns, s.graph->value_count);
    for (size_t id = 0; id < s.graph->value_count; id++)
        WN_TRY(wn_arena_defer(&scratch, release_column, &s.columns[id]));
    for (const wn_node *node = s.graph->first; node; node = node->next)
        WN_TRY(advance(&s, node, json_object_get(out_rehearsal->parameters, "layers")));
    return judge(&s, answers, &out_rehearsal->snr);
}
