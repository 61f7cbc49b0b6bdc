/* The search for forms. A price takes a compilation of the whole graph, so a sweep tries a form at
 * all its sites at once, and reads from the layers' own prices where it helped. A last round tries
 * single changes to the dearest layers, whose effects may lie anywhere. A change is kept only on
 * the strength of the whole price. */
#include "compiler/tune/search.h"

#include <math.h>

#include "base/clock.h"
#include "compiler/npu/compile.h"
#include "compiler/tune/price.h"
#include "graph/verify.h"

enum {
    DEFAULT_SECONDS = 300,
    ROUNDS = 2,
    MOST_SINGLES = 150,
    MOST_BOARD_PLANS = 64 /* a local board keeps each one loaded until the device is closed */
};

/* The least share of the price that a change must save. A board's times vary. */
static const double least_gain = 0.0005, least_measured_gain = 0.02;

/* Layers that cost a smaller share than this are left alone. */
static const double least_cost = 0.002;

typedef struct {
    wn_choice choice;
    wn_effect effect;
    double gain;
} site;

typedef struct {
    site *items;
    size_t count;
} sites;

/* The best graph so far with some more choices applied. */
typedef struct {
    wn_arena arena;
    wn_graph *graph;
    sites applied;
    wn_price price;
} trial;

typedef struct {
    wn_arena *arena;
    wn_pricer pricer;
    const wn_rewrite *const *forms;
    const wavenn_reporter *reporter;
    double start, seconds;
    size_t steps_done, steps;
    bool cut_short;

    wn_graph *graph;
    wn_price price;
    wn_choices choices;
} search;

static void release_trial(trial *self) {
    wn_arena_release(&self->arena);
}

static bool may_go_on(search *self) {
    double spent = (wn_clock_wall() - self->start) / self->seconds;
    self->cut_short |=
        spent >= 1 || (self->pricer.on_board && self->pricer.asked >= MOST_BOARD_PLANS);
    wn_progress(self->reporter, "tuning",
                fmin(fmax(spent, (double)self->steps_done / (double)self->steps), 0.99));
    return !self->cut_short;
}

static size_t distance_to(wn_effect effect, size_t source) {
    return source < effect.first  ? effect.first - source
           : source > effect.last ? source - effect.last
                                  : 0;
}

/* Credits each source node's saving to the nearest site. */
static void share_gains(const search *self, trial *tried) {
    for (size_t source = 0; source < self->graph->source_count; source++) {
        site *nearest = tried->applied.items;
        for (size_t i = 1; i < tried->applied.count; i++)
            if (distance_to(tried->applied.items[i].effect, source) <
                distance_to(nearest->effect, source))
                nearest = &tried->applied.items[i];
        nearest->gain += self->price.by_source[source] - tried->price.by_source[source];
    }
}

/* No cycle is saved by moving work to the CPU, or to the shader core, which has no estimate. */
static bool is_admissible(const search *self, const wn_price *price) {
    return isfinite(price->total) && price->npu_partitions <= self->price.npu_partitions &&
           price->cpu_arithmetic <= self->price.cpu_arithmetic &&
           price->shader_operations <= self->price.shader_operations;
}

/* Applies those sites that still fit after the ones before them. A trial that is not admissible, or
 * comes too late, has an infinite price. */
static wn_status try_sites(search *self, sites wanted, trial *out) {
    out->price.total = INFINITY;
    if (!wanted.count || !may_go_on(self))
        return WN_OK;
    WN_TRY(wn_graph_clone(&out->arena, self->graph, &out->graph));
    for (size_t i = 0; i < wanted.count; i++) {
        site next = {wanted.items[i].choice};
        WN_TRY(wn_choice_apply(out->graph, next.choice, &next.effect));
        if (next.effect.fits)
            WN_APPEND(&out->arena, out->applied.items, out->applied.count, next);
    }
    if (!out->applied.count)
        return WN_OK;
    WN_TRY(wn_price_graph(&out->arena, &self->pricer, out->graph, &out->price));
    if (is_admissible(self, &out->price))
        share_gains(self, out);
    else
        out->price.total = INFINITY;
    return WN_OK;
}

static void keep_cheaper(trial *best, trial *other) {
    if (other->price.total < best->price.total) {
        trial loser = *best;
        *best = *other;
        *other = loser;
    }
}

/* A trial must cost less than this one to be adopted. */
static trial benchmark(const search *self) {
    double margin = self->pricer.on_board ? least_measured_gain : least_gain;
    return (trial){.price.total = self->price.total * (1 - margin)};
}

static wn_status adopt(search *self, const trial *best) {
    if (!best->graph)
        return WN_OK;
    for (size_t i = 0; i < best->applied.count; i++) {
        wn_choice choice = best->applied.items[i].choice;
        wn_effect effect;
        WN_TRY(wn_choice_apply(self->graph, choice, &effect));
        WN_APPEND(self->arena, self->choices.items, self->choices.count, choice);
    }
    self->price = best->price;
    WN_NEED(self->price.by_source = wn_arena_copy(self->arena, best->price.by_source,
                                                  self->graph->source_count * sizeof(double)));
    return WN_OK;
}

/* 0 on the CPU. */
static double cost_of(const search *self, const wn_node *node) {
    double cost = 0;
    for (size_t i = 0; i < node->origin_count; i++)
        cost += self->price.by_source[node->origins[i]];
    return cost;
}

/* In the graph's order. Each one's gain is the most that it could save there: what the node costs.
 */
static wn_status find_sites(wn_arena *arena, const search *self, const wn_rewrite *form, int option,
                            sites *list) {
    for (const wn_node *node = self->graph->first; node; node = node->next) {
        site found = {{form, node->outputs[0] ? node->outputs[0]->name : NULL, option},
                      .gain = cost_of(self, node)};
        bool fits = false;
        if (found.choice.at && found.gain > least_cost * self->price.total)
            WN_TRY(wn_rewrite_fits(form, node, option, &fits));
        if (fits)
            WN_APPEND(arena, list->items, list->count, found);
    }
    return WN_OK;
}

static size_t option_count(const wn_rewrite *form) {
    size_t count = 0;
    while (count < WN_MOST_OPTIONS && form->options[count])
        count++;
    return count;
}

/* Notes each site that saved something. One refused site spoils a trial, so it then tries halves.
 */
static wn_status probe(wn_arena *arena, search *self, sites wanted, int halvings, trial *best,
                       sites *helpful) {
    WN_SCOPED(release_trial) trial tried = {0};
    WN_TRY(try_sites(self, wanted, &tried));
    if (!isfinite(tried.price.total) && wanted.count > 1 && halvings) {
        size_t half = wanted.count / 2;
        WN_TRY(probe(arena, self, (sites){wanted.items, half}, halvings - 1, best, helpful));
        return probe(arena, self, (sites){wanted.items + half, wanted.count - half}, halvings - 1,
                     best, helpful);
    }
    for (size_t i = 0; i < tried.applied.count; i++)
        if (tried.applied.items[i].gain > 0)
            WN_APPEND(arena, helpful->items, helpful->count, tried.applied.items[i]);
    keep_cheaper(best, &tried);
    return WN_OK;
}

/* Stable, so that the search does not depend on the C library. */
static void sort_by_gain(sites list) {
    for (size_t i = 1; i < list.count; i++) {
        site moved = list.items[i];
        size_t place = i;
        for (; place && list.items[place - 1].gain < moved.gain; place--)
            list.items[place] = list.items[place - 1];
        list.items[place] = moved;
    }
}

/* Of sites that meet the same layers, keeps the first. */
static void drop_overlapping(sites *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        wn_effect own = list->items[i].effect;
        bool overlaps = false;
        for (size_t j = 0; j < kept; j++)
            overlaps |=
                own.first <= list->items[j].effect.last && list->items[j].effect.first <= own.last;
        if (!overlaps)
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
}

/* Where sites overlap, the order decides which of them are tried. */
static wn_status sweep(search *self, const wn_rewrite *form, bool dearest_first) {
    enum { MOST_HALVINGS = 2 };
    WN_SCRATCH(scratch);
    WN_SCOPED(release_trial) trial best = benchmark(self);
    sites helpful = {0};
    for (size_t i = 0; i < option_count(form); i++) {
        sites all = {0};
        WN_TRY(find_sites(&scratch, self, form, form->options[i], &all));
        if (dearest_first)
            sort_by_gain(all);
        WN_TRY(probe(&scratch, self, all, MOST_HALVINGS, &best, &helpful));
    }
    sort_by_gain(helpful);
    drop_overlapping(&helpful);
    for (; helpful.count; helpful.count /= 2) {
        WN_SCOPED(release_trial) trial tried = {0};
        WN_TRY(try_sites(self, helpful, &tried));
        keep_cheaper(&best, &tried);
        if (best.graph)
            break;
    }
    return adopt(self, &best);
}

static wn_status try_singles(search *self) {
    WN_SCRATCH(scratch);
    sites all = {0};
    for (const wn_rewrite *const *form = self->forms; *form; form++)
        for (size_t i = 0; i < option_count(*form); i++)
            WN_TRY(find_sites(&scratch, self, *form, (*form)->options[i], &all));
    sort_by_gain(all);
    size_t count = WN_MIN(all.count, MOST_SINGLES);
    for (size_t next = 0; next < count;) {
        WN_SCOPED(release_trial) trial best = benchmark(self);
        const char *at = all.items[next].choice.at;
        for (; next < count && all.items[next].choice.at == at; next++, self->steps_done++) {
            WN_SCOPED(release_trial) trial tried = {0};
            WN_TRY(try_sites(self, (sites){&all.items[next], 1}, &tried));
            keep_cheaper(&best, &tried);
        }
        WN_TRY(adopt(self, &best));
    }
    return WN_OK;
}

static wn_status run_search(search *self) {
    for (const wn_rewrite *const *form = self->forms; *form; form++)
        self->steps += ROUNDS * (option_count(*form) + 1);
    self->steps += MOST_SINGLES;
    for (int round = 0; round < ROUNDS; round++) {
        for (const wn_rewrite *const *form = self->forms; *form; form++) {
            WN_TRY(sweep(self, *form, round == 0));
            self->steps_done += option_count(*form) + 1;
        }
    }
    return try_singles(self);
}

/* The search saw only quick schedules. What it chose must also win with the default's. */
static wn_status confirm(search *self, wn_fitted *fitted, wn_graph *untuned) {
    if (self->pricer.on_board || !fitted->target->tiling_bytes || !self->choices.count)
        return WN_OK;
    WN_SCRATCH(scratch);
    wn_pricer pricer = {self->pricer.device, .arena = &scratch, fitted, .effort = WN_EFFORT_USUAL};
    wn_price before, after;
    WN_TRY(wn_price_graph(&scratch, &pricer, untuned, &before));
    WN_TRY(wn_price_graph(&scratch, &pricer, self->graph, &after));
    if (before.total <= after.total) {
        fitted->graph = untuned;
        self->choices.count = 0;
    }
    return WN_OK;
}

wn_status wn_tune(wn_arena *arena, wn_fitted *fitted, const wn_tune_options *options,
                  wn_choices *out_choices) {
    const wavenn_reporter *reporter = options->reporter;
    search self = {arena,
                   .forms = options->forms,
                   reporter,
                   wn_clock_wall(),
                   options->seconds > 0 ? options->seconds : DEFAULT_SECONDS,
                   .graph = fitted->graph};
    WN_TRY(wn_pricer_open(arena, options->device, fitted, reporter, &self.pricer));
    WN_TRY(wn_price_graph(arena, &self.pricer, self.graph, &self.price));
    if (!isfinite(self.price.total)) {
        wn_npu_build build; /* Compiling finds what the driver refuses, and moves it to the CPU. */
        WN_TRY(wn_npu_compile(arena, options->device, fitted, true, reporter, &build));
        WN_TRY(wn_price_graph(arena, &self.pricer, self.graph, &self.price));
    }
    wn_graph *untuned;
    WN_TRY(wn_graph_clone(arena, self.graph, &untuned));
    wn_status status = run_search(&self);
    wn_pricer_save(&self.pricer, reporter);
    if (wn_is_mishap(status) && !self.pricer.on_board)
        return wn_hint(status, "the same command goes on from the prices found so far");
    WN_TRY(status);
    WN_TRY(confirm(&self, fitted, untuned));
    fitted->effort = WN_EFFORT_MOST;
    wn_progress(reporter, "tuning", 1);
    if (self.cut_short)
        wn_notice(reporter, self.pricer.on_board
                                ? "tuning stopped at its limit of time or of trials on a board"
                                : "tuning ran out of time; the same command goes on from there");
    *out_choices = self.choices;
    return wn_graph_verify(fitted->graph);
}
