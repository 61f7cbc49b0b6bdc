#include "compiler/quantise/verdict.h"

#include "compiler/quantise/sensitivity.h"
#include "session/thresholds.h"

enum { MOST_BLAMED = 3 };

bool wn_keeps_task(const wn_task_gate *gate) {
    wn_task_figures figures = wn_task_gate_figures(gate);
    double answers = (double)figures.tally.answers, share = figures.least_agreement;
    if (figures.passed || !share || (figures.ruined && share > WN_RUIN_AGREEMENT))
        return figures.passed;
    return (double)figures.tally.agreed >=
           share * answers - WN_CHANCE_DEVIATIONS * sqrt(answers * share * (1 - share));
}

/* NULL if none has any noise. It spoils `noises`. */
static wn_status list_culprits(wn_arena *arena, const wn_scheme *scheme, double *noises,
                               const char **out_text) {
    *out_text = NULL;
    double first = 0;
    for (int i = 0; i < MOST_BLAMED; i++) {
        size_t worst = WN_NO_GROUP;
        for (size_t group = 0; group < scheme->placement.group_count; group++)
            if (noises[group] > (worst == WN_NO_GROUP ? first / 10 : noises[worst]))
                worst = group;
        if (worst == WN_NO_GROUP)
            break;
        const char *place;
        WN_NEED(place = wn_group_place(arena, scheme, worst));
        WN_NEED(*out_text = wn_arena_printf(arena, "%s%s%s (%.1f dB)", i ? *out_text : "",
                                            i ? ", " : "", place, -10 * log10(noises[worst])));
        first = fmax(first, noises[worst]);
        noises[worst] = 0;
    }
    return WN_OK;
}

wn_status wn_refuse_quantisation(const wn_task_gate *gate, const wn_scheme *scheme,
                                 const bool *wide, const wn_examples *examples, const char *cure,
                                 const wavenn_reporter *reporter) {
    WN_SCRATCH(scratch);
    double *noises;
    const char *culprits;
    WN_TRY(wn_sensitivities(&scratch, scheme, wide, examples, reporter, &noises));
    WN_TRY(list_culprits(&scratch, scheme, noises, &culprits));
    wn_status refusal = wn_hint(wn_task_gate_verdict(gate), "the loss is the quantisation's");
    if (culprits)
        refusal =
            wn_hint(refusal, "most of it arises in %s, with what each alone leaves", culprits);
    return wn_hint(refusal, "%s", cure);
}
