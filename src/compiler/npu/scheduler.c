/* A schedule is a path from the first job to the last, over regions whose prices add up. One
 * estimate so prices all the regions of a path. The search takes the path that looks cheapest,
 * with a guess for each region that has no price yet, until it has run out of trials or guesses. */
#include "compiler/npu/scheduler.h"

#include <math.h>
#include <string.h>

#include "compiler/npu/job_model.h"
#include "compiler/passes/edit.h"

/* A guess counts as this much of itself, so that the near rivals of priced regions are tried, and
 * then further ones. */
static const double optimism[] = {0.92, 0.8, 0.65};

/* And as this much where a price would be better. */
#define CAUTION 2.0

typedef struct {
    wn_proposal proposal;
    double price; /* NAN until it is known, and infinite if the driver refuses it */
} candidate;

typedef struct {
    wn_arena *arena;
    wn_device *device;
    wn_bytes plan;
    wn_job_model *model;
    size_t job_count;
    candidate *candidates; /* by their first job */
    size_t candidate_count;
    wn_compiled best;
    double best_price; /* infinite while that is one which goes wrong */
} search;

typedef struct {
    candidate **steps;
    size_t count;
    double price;
    bool has_guesses;
} path;

/* With no optimism it guesses only for single jobs, so that there is always a path. */
static wn_status cheapest_path(wn_arena *arena, const search *self, double hope, path *out) {
    double *prices;   /* of the best way to just before a job */
    candidate **ends; /* the last region of that way */
    WN_NEW(arena, prices, self->job_count + 1);
    WN_NEW(arena, ends, self->job_count + 1);
    for (size_t i = 1; i <= self->job_count; i++)
        prices[i] = INFINITY;
    for (candidate *at = self->candidates; at < self->candidates + self->candidate_count; at++) {
        wn_npu_region run = at->proposal.region;
        double price = at->price;
        if (isnan(price) && !hope && run.kind != WN_REGION_DDR)
            continue;
        if (isnan(price))
            price = (hope ? hope : CAUTION) * wn_job_model_guess(self->model, &at->proposal);
        if (prices[run.first] + price < prices[run.last + 1]) {
            prices[run.last + 1] = prices[run.first] + price;
            ends[run.last + 1] = at;
        }
    }
    *out = (path){.price = prices[self->job_count]};
    for (size_t end = self->job_count; ends[end]; end = ends[end]->proposal.region.first)
        out->count++;
    WN_NEW(arena, out->steps, out->count);
    for (size_t end = self->job_count, i = out->count; i; end = ends[end]->proposal.region.first) {
        out->steps[--i] = ends[end];
        out->has_guesses |= isnan(ends[end]->price);
    }
    return WN_OK;
}

static wn_status price_jobs(wn_arena *arena, const wn_compiled *estimate, size_t job_count,
                            wn_job_price **out_prices) {
    WN_NEW(arena, *out_prices, job_count);
    for (size_t i = 0; i < estimate->operation_count; i++) {
        const wn_operation *operation = &estimate->operations[i];
        if (operation->job < 0 || (size_t)operation->job >= job_count)
            continue;
        wn_job_price *price = &(*out_prices)[operation->job];
        *price = (wn_job_price){price->cycles + (double)operation->cycles, price->operations + 1,
                                operation->reads_ddr, operation->writes_ddr};
    }
    return WN_OK;
}

static double price_of(const search *self, const wn_job_price *prices, wn_npu_region run) {
    if (wn_job_model_goes_wrong(self->model, run, prices))
        return INFINITY;
    double cycles = 0;
    for (size_t i = run.first; i <= run.last; i++)
        cycles += prices[i].cycles;
    return cycles;
}

/* Whatever was asked for, a job that went through the DDR has shown its price as a region. */
static void learn(const search *self, const wn_job_price *prices) {
    wn_job_model_learn(self->model, prices);
    for (candidate *at = self->candidates; at < self->candidates + self->candidate_count; at++) {
        const wn_job_price *alone = &prices[at->proposal.region.first];
        if (at->proposal.region.kind == WN_REGION_DDR && isnan(at->price) && alone->reads_ddr &&
            alone->writes_ddr)
            at->price = alone->cycles;
    }
}

/* The region at fault if the driver names a job, or else each that is new. */
static void blame(path tried, int job) {
    for (size_t i = 0; i < tried.count; i++) {
        wn_npu_region run = tried.steps[i]->proposal.region;
        if (job < 0 ? isnan(tried.steps[i]->price) && run.kind != WN_REGION_DDR
                    : run.first <= (size_t)job && (size_t)job <= run.last)
            tried.steps[i]->price = INFINITY;
    }
}

static wn_status try_path(search *self, path tried) {
    WN_SCRATCH(scratch);
    wn_npu_schedule schedule = {.count = tried.count};
    wn_compiled trial = {0};
    WN_NEW(self->arena, schedule.regions, tried.count);
    for (size_t i = 0; i < tried.count; i++)
        schedule.regions[i] = tried.steps[i]->proposal.region;
    wn_status status = wn_device_estimate(self->device, self->arena, self->plan, schedule, &trial);
    if (wn_device_refused(self->device, status)) {
        blame(tried, wn_compiled_failed_job(&trial));
        return wn_dismiss(status);
    }
    WN_TRY(status);
    wn_job_price *prices;
    WN_TRY(price_jobs(&scratch, &trial, self->job_count, &prices));
    double total = 0;
    for (size_t i = 0; i < tried.count; i++)
        total += tried.steps[i]->price = price_of(self, prices, tried.steps[i]->proposal.region);
    learn(self, prices);
    if (total < self->best_price) {
        self->best = trial;
        self->best_price = total;
    }
    return WN_OK;
}

/* The driver's own regions are the first that have a price. */
static wn_status list_candidates(search *self, const wn_target *target, const wn_compiled *own) {
    WN_SCRATCH(scratch);
    wn_proposal *proposals;
    wn_job_price *prices;
    size_t count;
    WN_SCOPED(wn_plan_free) wn_plan plan = {0};
    const char *problem = wn_plan_read(self->plan, &plan);
    if (problem)
        return wn_fail(WAVENN_INTERNAL, "the NPU's plan cannot be read: %s", problem);
    WN_TRY(wn_job_model_create(self->arena, target, &plan, own, &self->model));
    WN_TRY(wn_job_model_propose(&scratch, self->model, &proposals, &count));
    WN_TRY(price_jobs(&scratch, own, self->job_count, &prices));
    const wn_npu_region *formed = own->formed.regions;
    for (size_t i = 0, next = 0; i < count; i++) {
        for (; next < own->formed.count && formed[next].first <= proposals[i].region.first; next++)
            WN_APPEND(self->arena, self->candidates, self->candidate_count,
                      ((candidate){{formed[next]}, price_of(self, prices, formed[next])}));
        WN_APPEND(self->arena, self->candidates, self->candidate_count,
                  ((candidate){proposals[i], NAN}));
    }
    learn(self, prices);
    self->best_price = (double)wn_compiled_cycles(own);
    for (size_t i = 0; i < own->formed.count; i++)
        self->best_price += wn_job_model_goes_wrong(self->model, formed[i], prices) ? INFINITY : 0;
    return WN_OK;
}

/* Small values stay in the SRAM under any schedule. */
static bool has_large_values(const wn_target *target, const wn_graph *graph) {
    for (size_t i = 0; i < graph->value_count; i++)
        if (graph->values[i]->producer && !wn_graph_is_output(graph, graph->values[i]) &&
            4 * wn_bytes_on_npu(graph->values[i]) > target->tiling_bytes)
            return true;
    return false;
}

/* Roughly, on a PC. The driver's model tries each size of tile for each layer. */
static double seconds_for_estimate(const wn_partition *partition) {
    double calls = (double)partition->call_count, millions = 0;
    for (const wn_node *node = partition->graph->first; node; node = node->next)
        if (node->op == WN_OP_Conv || node->op == WN_OP_Add || node->op == WN_OP_MaxPool)
            millions += (double)wn_shape_count(&node->outputs[0]->shape) / 1e6;
    return 0.2 + calls * (0.008 + 5e-6 * calls) + millions * (0.09 + 0.0075 * millions);
}

/* No clock is read, so the result is always the same. */
static size_t estimates_for(const wn_partition *partition, wn_effort effort) {
    enum { LEAST = 3, MOST_IN_USUAL = 13, USUAL_SECONDS = 28, MOST_FACTOR = 4 };
    double usual = fmin(USUAL_SECONDS / seconds_for_estimate(partition), MOST_IN_USUAL);
    return (size_t)(effort == WN_EFFORT_LEAST  ? fmin(usual, LEAST)
                    : effort == WN_EFFORT_MOST ? MOST_FACTOR * usual
                                               : usual);
}

/* Regions that were priced in different trials may make a better path than any of those. */
static wn_status try_known(wn_arena *scratch, search *self) {
    path known;
    WN_TRY(cheapest_path(scratch, self, 0, &known));
    bool may_pay = known.price < 0.999 * self->best_price;
    return may_pay ? try_path(self, known) : WN_OK;
}

wn_status wn_find_schedule(wn_arena *arena, wn_device *device, const wn_target *target,
                           const wn_partition *partition, wn_effort effort,
                           wn_compiled *out_estimate) {
    WN_SCRATCH(scratch);
    size_t estimates = estimates_for(partition, effort);
    *out_estimate = (wn_compiled){0};
    if (!effort || !target->tiling_bytes || estimates < 2 ||
        strcmp(wn_device_runtime(device)->kind, "simulator") != 0 ||
        !has_large_values(target, partition->graph))
        return WN_OK;
    WN_TRY(wn_device_estimate(device, arena, partition->plan, (wn_npu_schedule){0}, out_estimate));
    search self = {arena, device, partition->plan, .job_count = out_estimate->job_count,
                   .best = *out_estimate};
    WN_TRY(list_candidates(&self, target, out_estimate));
    size_t last = WN_MAX(estimates - 1, 2); /* is for the known regions, if one is left */
    for (size_t asked = 1, step = 0; asked < last && step < WN_COUNT(optimism);) {
        path next;
        WN_TRY(cheapest_path(&scratch, &self, optimism[step], &next));
        if (next.has_guesses)
            WN_TRY(try_path(&self, next));
        *(next.has_guesses ? &asked : &step) += 1;
    }
    if (last < estimates || isinf(self.best_price))
        WN_TRY(try_known(&scratch, &self));
    *out_estimate = self.best;
    if (isfinite(self.best_price))
        return WN_OK;
    wn_npu_schedule plain;
    WN_TRY(wn_schedule_in_ddr(arena, self.job_count, &plain));
    return wn_device_estimate(device, arena, partition->plan, plain, out_estimate);
}
