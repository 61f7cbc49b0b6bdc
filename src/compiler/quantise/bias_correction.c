/* All inputs of the sample go through a node before any goes through the next, as a bias can only
 * be corrected once those before it are. */
#include "compiler/quantise/bias_correction.h"

#include <math.h>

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
    wn_arena *arena; /* of the shifts */
    const wn_scheme *scheme;
    wn_graph *graph; /* quantised */
    size_t run_count;
    column *columns;   /* by id */
    wn_tensor *values; /* likewise: room for those of one run */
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

static wn_tensor tensor_of(const stage *s, const wn_value *value, size_t run) {
    if (value->data)
        return wn_value_tensor(value);
    if (!value->producer)
        return *wn_tensors_find(s->scheme->statistics->sample.items[run], value->name);
    return s->columns[value->id].runs[run];
}

static wn_status run_once(const stage *s, const wn_node *node, size_t run) {
    WN_SCRATCH(scratch);
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i])
            s->values[node->inputs[i]->id] = tensor_of(s, node->inputs[i], run);
    WN_TRY(wn_oracle_step(&scratch, node, s->values));
    for (size_t i = 0; i < node->output_count; i++) {
        if (!node->outputs[i])
            continue;
        column *target = &s->columns[node->outputs[i]->id];
        if (!target->runs)
            WN_NEW(&target->arena, target->runs, s->run_count);
        WN_TRY(
            wn_tensor_copy(&target->arena, &s->values[node->outputs[i]->id], &target->runs[run]));
    }
    return WN_OK;
}

static wn_status run_node(const stage *s, const wn_node *node) {
    for (size_t run = 0; run < s->run_count; run++)
        WN_TRY(run_once(s, node, run));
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
                               const double **out_shifts) {
    const wn_value *result = node->outputs[0];
    wn_value exact = {result->name, WAVENN_F32, result->shape, .id = result->id};
    wn_node unrounded = *node;
    unrounded.outputs = (wn_value *[]){&exact};
    WN_TRY(run_node(s, &unrounded));
    column *rounded = &s->columns[result->id];
    WN_SCOPED(release_column) column sums = *rounded;
    *rounded = (column){0};
    size_t channels = (size_t)result->shape.dims[1];
    double *shifts;
    WN_NEED(*out_shifts = shifts = wn_arena_copy(s->arena, means, channels * sizeof *means));
    for (size_t run = 0; run < s->run_count; run++)
        wn_add_channel_means(&sums.runs[run], 1, -1 / (double)s->run_count, shifts);
    for (size_t c = 0; c < channels; c++)
        shifts[c] = isfinite((float)shifts[c]) ? (float)shifts[c] : 0;
    WN_NEW(&rounded->arena, rounded->runs, s->run_count);
    for (size_t run = 0; run < s->run_count; run++) {
        rounded->runs[run] = wn_value_tensor(result);
        WN_TRY(wn_tensor_alloc(&rounded->arena, &rounded->runs[run]));
        round_shifted(&sums.runs[run], shifts, result, rounded->runs[run].data);
    }
    return WN_OK;
}

static bool can_correct(const stage *s, const wn_node *node) {
    const wn_value *result = node->outputs[0];
    return wn_takes_channel_bias(node) && node->inputs[1]->quant.count && result->quant.count &&
           wn_shape_count(&result->shape) * s->run_count >=
               LEAST_NUMBERS_FOR_A_MEAN * (size_t)result->shape.dims[1];
}

/* `original` is the node of the float graph that it came from, or NULL for a conversion. */
static wn_status advance(const stage *s, const wn_node *node, const wn_node *original,
                         wn_value_rounding *roundings) {
    size_t id = original && original->outputs[0] ? original->outputs[0]->id : 0;
    if (original && roundings[id].is_layer && can_correct(s, node))
        WN_TRY(run_corrected(s, node, s->scheme->statistics->values[id].channel_means,
                             &roundings[id].bias_shifts));
    else
        WN_TRY(run_node(s, node));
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

wn_status wn_scheme_apply(wn_arena *arena, const wn_scheme *scheme, wn_quantisation quantisation,
                          wn_graph **out_graph) {
    WN_TRY(wn_graph_clone(arena, scheme->graph, out_graph));
    WN_TRY(wn_apply_rewrite(*out_graph, &wn_rewrite_quantise,
                            &(wn_parameters){.quantisation = quantisation}));
    wn_skip_final_softmax(*out_graph);
    return WN_OK;
}

wn_status wn_correct_biases(wn_arena *arena, const wn_scheme *scheme, const wn_tensors *answers,
                            wn_bias_correction *out_corrected) {
    WN_SCRATCH(scratch);
    stage s = {arena, scheme, .run_count = scheme->statistics->sample.count};
    WN_TRY(wn_scheme_parameters(arena, scheme, &out_corrected->quantisation));
    WN_TRY(wn_scheme_apply(&scratch, scheme, out_corrected->quantisation, &s.graph));
    WN_NEW(&scratch, s.values, s.graph->value_count);
    WN_NEW(&scratch, s.columns, s.graph->value_count);
    for (size_t id = 0; id < s.graph->value_count; id++)
        WN_TRY(wn_arena_defer(&scratch, release_column, &s.columns[id]));
    const wn_node *original = scheme->graph->first;
    for (const wn_node *node = s.graph->first; node; node = node->next) {
        bool is_old = original && original->name == node->name;
        WN_TRY(advance(&s, node, is_old ? original : NULL, out_corrected->quantisation.values));
        original = is_old ? original->next : original;
    }
    return judge(&s, answers, &out_corrected->snr);
}
