#include "session/host.h"

#include <string.h>

#include "base/mapping.h"
#include "graph/deciding.h"
#include "oracle/oracle.h"
#include "session/halves.h"
#include "session/inputs.h"
#include "session/model.h"

enum { MOST_INSTANCES = 4 };

/* The model for one set of shapes. It lives in its own arena. */
typedef struct {
    wn_arena arena, results; /* the second holds what the oracle returned last */
    const wn_graph *graph;
    wn_cpu *cpu;
    wn_tail_runner *tail;
    wn_tensors inputs, outputs;
    bool retired;
} instance;

struct wn_host {
    wn_host_options options;
    wn_cpu_constants constants;
    bool *deciding;  /* for each input, whether an instance depends on its elements */
    bool *branching; /* the same, should the branches of an If not go side by side; or NULL */
    instance *instances[MOST_INSTANCES]; /* the most recently used first */
    size_t instances_made;
};

static void release_instance(instance *old) {
    if (!old)
        return;
    wn_arena_release(&old->results);
    wn_arena_release(&old->arena);
}

static void release_instances(void *object) {
    wn_host *host = object;
    for (size_t i = 0; i < MOST_INSTANCES; i++)
        release_instance(host->instances[i]);
}

static wn_status specialise_on(wn_arena *arena, const wn_host *host, wn_tensors inputs,
                               const bool *deciding, wn_graph **out_graph) {
    wn_tensors bindings = {.count = inputs.count};
    WN_NEW(arena, bindings.items, inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        bindings.items[i] = inputs.items[i];
        bindings.items[i].data = deciding[i] ? inputs.items[i].data : NULL;
    }
    return wn_model_specialise(arena, host->options.graph, bindings, out_graph);
}

static wn_status specialise(wn_arena *arena, wn_host *host, wn_tensors inputs,
                            wn_graph **out_graph) {
    wn_status status = specialise_on(arena, host, inputs, host->deciding, out_graph);
    if (!status || !host->branching)
        return status;
    WN_TRY(wn_dismiss(status));
    WN_TRY(specialise_on(arena, host, inputs, host->branching, out_graph));
    host->deciding = host->branching;
    host->branching = NULL;
    return WN_OK;
}

static wn_status fill_instance(wn_arena *arena, wn_host *host, wn_tensors inputs, instance *fresh) {
    const wn_host_options *options = &host->options;
    if (options->ort)
        return wn_tensors_alloc(arena, inputs, &fresh->inputs);
    fresh->graph = options->graph;
    if (!options->specialised) {
        wn_graph *graph;
        WN_TRY(specialise(arena, host, inputs, &graph));
        fresh->graph = graph;
    }
    if (options->with_tail)
        WN_TRY(wn_tail_runner_create(arena, fresh->graph, options->oracle, &fresh->tail));
    if (options->oracle) {
        WN_TRY(wn_output_ports(arena, fresh->graph, &fresh->outputs));
        return wn_tensors_alloc(arena, inputs, &fresh->inputs);
    }
    wn_cpu_options engine = {.threads = options->threads, .constants = host->constants};
    WN_TRY((options->halves ? wn_cpu_create_in_halves : wn_cpu_create)(arena, fresh->graph, engine,
                                                                       &fresh->cpu));
    fresh->inputs = wn_cpu_inputs(fresh->cpu);
    fresh->outputs = wn_cpu_outputs(fresh->cpu);
    return WN_OK;
}

static void promote(wn_host *host, size_t index, instance *used) {
    memmove(&host->instances[1], &host->instances[0], index * sizeof(instance *));
    host->instances[0] = used;
}

/* The oldest instance goes. It is never the one whose outputs the caller may be passing back in. */
static wn_status add_instance(wn_host *host, wn_tensors inputs) {
    WN_SCRATCH(arena);
    instance *fresh;
    WN_NEW(&arena, fresh, 1);
    WN_TRY(fill_instance(&arena, host, inputs, fresh));
    fresh->arena = arena;
    arena = (wn_arena){0};
    release_instance(host->instances[MOST_INSTANCES - 1]);
    promote(host, MOST_INSTANCES - 1, fresh);
    host->instances_made++;
    return WN_OK;
}

/* Another shape may need the constants in another form, and the model's file may have changed by
 * then. So they stay within reach, but not in memory. */
static wn_status prepare_for_any_shape(wn_arena *owner, wn_host *host) {
    if (host->options.oracle || !host->options.mappings)
        return WN_OK;
    WN_TRY(wn_cpu_store_create(owner, &host->constants.store));
    return host->options.expendable ? wn_mapping_set_aside(host->options.mappings) : WN_OK;
}

/* A setting chooses a branch once and for all. What else does so changes from run to run. */
static wn_status find_deciding(wn_arena *owner, wn_host *host) {
    const wn_graph *graph = host->options.graph;
    bool *branching;
    WN_NEW(owner, branching, graph->input_count);
    WN_TRY(wn_deciding_inputs(graph, WN_SHAPES_ALONE, host->deciding));
    WN_TRY(wn_deciding_inputs(graph, WN_WITH_BRANCHES, branching));
    for (size_t i = 0; i < graph->input_count; i++) {
        host->deciding[i] |= branching[i] && wn_is_setting(graph->inputs[i]);
        if (branching[i] && !host->deciding[i])
            host->branching = branching;
    }
    return WN_OK;
}

static wn_status prepare(wn_arena *owner, wn_host *host) {
    const wn_graph *graph = host->options.graph;
    WN_NEW(owner, host->deciding, graph->input_count);
    if (!host->options.specialised)
        WN_TRY(find_deciding(owner, host));
    for (size_t i = 0; i < graph->input_count; i++)
        if (host->deciding[i] || host->branching || !wn_shape_is_fixed(&graph->inputs[i]->shape))
            return prepare_for_any_shape(owner, host);
    wn_tensors ports;
    host->constants.expendable = host->options.expendable;
    WN_TRY(wn_input_ports(owner, graph, &ports));
    return add_instance(host, ports);
}

wn_status wn_host_create(wn_arena *owner, wn_host_options options, wn_host **out_host) {
    wn_host *host;
    WN_NEW(owner, host, 1);
    host->options = options;
    host->constants.mappings = options.mappings;
    WN_TRY(wn_arena_defer(owner, release_instances, host));
    if (!options.ort)
        WN_TRY(prepare(owner, host));
    *out_host = host;
    return WN_OK;
}

bool wn_host_is_decided_by(const wn_host *host, size_t input) {
    return host->deciding && host->deciding[input];
}

void wn_host_retire(wn_host *host) {
    for (size_t i = 0; i < MOST_INSTANCES && host->instances[i]; i++)
        host->instances[i]->retired = true;
}

size_t wn_host_instances_made(const wn_host *host) {
    return host->instances_made;
}

static bool instance_serves(const wn_host *host, const instance *candidate, wn_tensors inputs) {
    for (size_t i = 0; i < inputs.count; i++) {
        const wn_tensor *known = &candidate->inputs.items[i], *given = &inputs.items[i];
        if (wn_host_is_decided_by(host, i) ? !wn_tensor_same_bytes(known, given)
                                           : !wn_shape_equal(&known->shape, &given->shape))
            return false;
    }
    return !candidate->retired;
}

static wn_status choose_instance(wn_host *host, wn_tensors inputs) {
    for (size_t i = 0; i < MOST_INSTANCES && host->instances[i]; i++)
        if (instance_serves(host, host->instances[i], inputs)) {
            promote(host, i, host->instances[i]);
            return WN_OK;
        }
    return add_instance(host, inputs);
}

wn_status wn_host_load(wn_host *host, wn_tensors inputs) {
    WN_TRY(choose_instance(host, inputs));
    wn_tensors_assign(host->instances[0]->inputs, inputs.items);
    wn_ort *ort = host->options.ort;
    return ort ? wn_ort_bind(ort, host->instances[0]->inputs) : WN_OK;
}

wn_status wn_host_run(wn_host *host) {
    instance *current = host->instances[0];
    if (current->cpu)
        return wn_cpu_run(current->cpu);
    current->outputs = (wn_tensors){0};
    if (host->options.ort)
        return wn_ort_run(host->options.ort, &current->outputs);
    wn_arena_release(&current->results);
    return wn_oracle_run(&current->results, current->graph, current->inputs, &current->outputs);
}

wn_tensors wn_host_inputs(const wn_host *host) {
    return host->instances[0] ? host->instances[0]->inputs : (wn_tensors){0};
}

wn_tensors wn_host_outputs(const wn_host *host) {
    return host->instances[0] ? host->instances[0]->outputs : (wn_tensors){0};
}

const wn_graph *wn_host_graph(const wn_host *host) {
    return host->instances[0] ? host->instances[0]->graph : NULL;
}

wn_tail_runner *wn_host_tail(const wn_host *host) {
    return host->instances[0] ? host->instances[0]->tail : NULL;
}

wn_cpu *wn_host_engine(const wn_host *host) {
    return host->instances[0] ? host->instances[0]->cpu : NULL;
}
