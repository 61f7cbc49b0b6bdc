#include "compiler/quantise/search.h"

#include "compiler/quantise/sensitivity.h"

wn_status wn_evaluate_scheme(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                             const wn_examples *examples, double gain, wn_task_gate **out_gate) {
    WN_SCRATCH(scratch);
    wn_graph *graph;
    WN_TRY(wn_scheme_apply(&scratch, scheme, wide, &graph));
    return wn_evaluate(arena, examples, graph, gain, out_gate);
}

wn_status wn_search_evaluate(wn_arena *arena, const wn_search *s, double gain,
                             wn_task_gate **out_gate) {
    return wn_evaluate_scheme(arena, &s->best.scheme, s->wide, &s->examples, gain, out_gate);
}

wn_status wn_search_judge(wn_search *s) {
    return wn_evaluate_scheme(s->arena, &s->best.scheme, s->wide, &s->held_back, 1, &s->final);
}

wn_status wn_search_rank(wn_search *s) {
    return s->noises ? WN_OK
                     : wn_sensitivities(s->arena, &s->best.scheme, s->wide, &s->examples,
                                        s->options->reporter, &s->noises);
}

/* Sixteen bits clip nothing. */
bool wn_search_tries_ranges(const wn_search *s) {
    return s->asked.ranges == WN_UNSAID && s->asked.precision != WN_I16;
}

wn_status wn_search_ranges(wn_search *s) {
    if (!wn_search_tries_ranges(s))
        return WN_OK;
    WN_TRY(wn_search_rank(s));
    return wn_refine_ranges(s->arena, &s->best.scheme, &s->examples, s->options->reporter,
                            s->noises);
}
