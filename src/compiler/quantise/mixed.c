#include "compiler/quantise/mixed.h"

#include <math.h>
#include <stdlib.h>

#include "oracle/oracle.h"

/* Ranking runs the graph once for each layer, so it takes only this share of the sample. */
enum { RANKING_STRIDE = 8, LEAST_RANKING_RUNS = 2 };

typedef struct {
    size_t id;  /* of its result */
    double snr; /* of the outputs, when it alone is quantised */
} candidate;

static int most_sensitive_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->snr != b->snr)
        return a->snr < b->snr ? -1 : 1;
    return a->id < b->id ? -1 : 1;
}

static wn_status measure(const wn_scheme *scheme, double *out_snr) {
    WN_SCRATCH(scratch);
    const wn_statistics *statistics = scheme->statistics;
    size_t available = statistics->sample.count;
    size_t runs = WN_MIN(available, WN_MAX(available / RANKING_STRIDE, LEAST_RANKING_RUNS));
    wn_quantisation quantisation;
    wn_graph *graph;
    wn_tensors *actual, *expected;
    WN_TRY(wn_scheme_parameters(&scratch, scheme, &quantisation));
    WN_TRY(wn_scheme_apply(&scratch, scheme, quantisation, &graph));
    WN_NEW(&scratch, actual, runs);
    WN_NEW(&scratch, expected, runs);
    for (size_t i = 0; i < runs; i++) {
        size_t run = i * available / runs;
        expected[i] = statistics->answers[run];
        WN_TRY(wn_oracle_run(&scratch, graph, statistics->sample.items[run], &actual[i]));
    }
    *out_snr = wn_worst_snr(actual, expected, runs);
    return WN_OK;
}

static wn_status rank(wn_scheme *scheme, bool *wide, candidate *layers, size_t count,
                      const wavenn_reporter *reporter) {
    for (size_t i = 0; i < count; i++)
        wide[layers[i].id] = true;
    for (size_t i = 0; i < count; i++) {
        wn_progress(reporter, "ranking layers", (double)i / (double)count);
        wide[layers[i].id] = false;
        WN_TRY(measure(scheme, &layers[i].snr));
        wide[layers[i].id] = true;
    }
    if (count)
        qsort(layers, count, sizeof *layers, most_sensitive_first);
    return WN_OK;
}

static void widen_first(bool *wide, const candidate *layers, size_t count, size_t wide_count) {
    for (size_t i = 0; i < count; i++)
        wide[layers[i].id] = i < wide_count;
}

wn_status wn_widen_sensitive(wn_arena *arena, wn_scheme *scheme, const wn_tensors *answers,
                             double budget, const wavenn_reporter *reporter,
                             wn_bias_correction *corrected) {
    if (corrected->snr >= budget)
        return WN_OK;
    candidate *layers = NULL;
    size_t count = 0;
    bool *wide;
    WN_NEW(arena, wide, scheme->graph->value_count);
    scheme->wide = wide;
    for (const wn_node *node = scheme->graph->first; node; node = node->next)
        if (wn_is_layer(node))
            WN_APPEND(arena, layers, count, (candidate){node->outputs[0]->id});
    WN_TRY(rank(scheme, wide, layers, count, reporter));

    /* Bisects between a number of wide layers that misses the budget and one that meets it. */
    size_t too_few = 0, enough = count + 1;
    while (too_few + 1 < enough) {
        size_t tried = (too_few + enough) / 2;
        wn_bias_correction found;
        wn_progress(reporter, "choosing wide layers", -1);
        widen_first(wide, layers, count, tried);
        WN_TRY(wn_correct_biases(arena, scheme, answers, &found));
        if (found.snr >= budget || tried == count) {
            enough = tried;
            *corrected = found;
        } else {
            too_few = tried;
        }
    }
    widen_first(wide, layers, count, enough);
    return WN_OK;
}
