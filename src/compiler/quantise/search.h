/* The state of one calibration, and the measurements that its stages share. */
#ifndef WN_COMPILER_QUANTISE_SEARCH_H
#define WN_COMPILER_QUANTISE_SEARCH_H

#include "compiler/quantise/evaluation.h"
#include "compiler/quantise/request.h"
#include "compiler/quantise/scheme.h"

/* One way to quantise the graph, and how it fares before any widening. */
typedef struct {
    wn_equalise_method equalise;
    wn_parameters parameters; /* but for the quantisation */
    wn_scheme scheme;
    wn_task_figures figures;
} wn_attempt;

typedef struct {
    wn_arena *arena;
    const wn_target *target;
    const wn_quantise_options *options;
    wn_quantise_request asked;
    wn_input_sets studied;
    wn_examples examples, held_back; /* the former if there were too few to hold any back */
    size_t held_count;
    wn_attempt plain, best;
    double least_cycles; /* of any attempt, in 8 bits */
    json_t *tried;
    bool *wide;          /* by the groups of the best */
    double *noises;      /* likewise; NULL until they are wanted */
    wn_task_gate *final; /* of that on the inputs that were held back */
} wn_search;

/* wn_evaluate, for a scheme with those widths. */
wn_status wn_evaluate_scheme(wn_arena *arena, const wn_scheme *scheme, const bool *wide,
                             const wn_examples *examples, double gain, wn_task_gate **out_gate);

/* The same for the best as it stands, on the inputs that were studied. */
wn_status wn_search_evaluate(wn_arena *arena, const wn_search *s, double gain,
                             wn_task_gate **out_gate);

/* These fill in `final` and `noises`. */
wn_status wn_search_judge(wn_search *s);
wn_status wn_search_rank(wn_search *s);

/* Whether each group is to get the range that suits it best, and giving it that. */
bool wn_search_tries_ranges(const wn_search *s);
wn_status wn_search_ranges(wn_search *s);

#endif
