/* The decoding is planned once, like any graph. The selection is folded anew at each run: in a copy
 * of it the inputs become constants, and then each value that the outputs need. */
#include "session/tail.h"

#include "cpu/engine.h"
#include "graph/extract.h"
#include "graph/infer.h"
#include "oracle/oracle.h"
#include "session/host.h"
#include "session/inputs.h"

/* With fewer elements the oracle is done before the CPU engine has a plan. */
enum { MANY_ELEMENTS = 4096 };

struct wn_tail_runner {
    const wn_tail *tail;
    bool oracle;
    wn_host *decoder;
    wn_tensors given, decoder_inputs; /* the first has the names of the body's outputs */
    wn_arena results;                 /* of the last run */
};

static void release_results(void *runner) {
    wn_arena_release(&((wn_tail_runner *)runner)->results);
}

wn_status wn_tail_runner_create(wn_arena *owner, const wn_graph *body, bool oracle,
                                wn_tail_runner **out_runner) {
    *out_runner = NULL;
    if (!body || !body->tail)
        return WN_OK;
    wn_tail_runner *runner;
    WN_NEW(owner, runner, 1);
    *runner = (wn_tail_runner){body->tail, oracle};
    WN_TRY(wn_arena_defer(owner, release_results, runner));
    wn_host_options decoding = {body->tail->decoding, .specialised = true, .oracle = oracle};
    WN_TRY(wn_host_create(owner, decoding, &runner->decoder));
    WN_TRY(wn_output_ports(owner, body, &runner->given));
    WN_TRY(wn_input_ports(owner, decoding.graph, &runner->decoder_inputs));
    *out_runner = runner;
    return WN_OK;
}

static size_t elements_in(wn_value *const *values, size_t count) {
    size_t elements = 0;
    for (size_t i = 0; i < count; i++)
        elements += values[i] ? wn_shape_count(&values[i]->shape) : 0;
    return elements;
}

static bool is_for_engine(const wn_node *node) {
    size_t results = elements_in(node->outputs, node->output_count);
    return results && results + elements_in(node->inputs, node->input_count) >= MANY_ELEMENTS &&
           wn_op_info(node->op)->family != WN_FAMILY_SELECTION;
}

static wn_status fold_on_engine(wn_graph *graph, const wn_node *node) {
    wn_graph *alone;
    wn_cpu *engine;
    WN_TRY(wn_graph_extract(&graph->arena, graph, &node, 1, &alone));
    WN_TRY(wn_cpu_create(&graph->arena, alone, (wn_cpu_options){0}, &engine));
    WN_TRY(wn_cpu_run(engine));
    wn_tensor *result = wn_cpu_outputs(engine).items;
    for (size_t i = 0; i < node->output_count; i++)
        if (node->outputs[i] && node->outputs[i]->uses)
            node->outputs[i]->data = result++->data;
    return WN_OK;
}

static wn_status fold_size(wn_graph *graph, const wn_node *node) {
    wn_tensor result = wn_value_tensor(node->outputs[0]);
    WN_TRY(wn_tensor_alloc(&graph->arena, &result));
    node->outputs[0]->data = result.data;
    return wn_oracle_node(node, (const void *[]){NULL}, &result.data);
}

/* NULL if the condition is not one boolean. */
static const wn_value *chosen_by(const wn_node *either) {
    const wn_value *condition = either->inputs[0];
    if (condition->type != WAVENN_BOOL || wn_shape_count(&condition->shape) != 1)
        return NULL;
    return either->inputs[*(const uint8_t *)condition->data ? 1 : 2];
}

static wn_status fold_choice(const wn_node *either) {
    const wn_value *chosen = chosen_by(either);
    if (!chosen)
        return wn_fail(WAVENN_INVALID, "node '%s' (If): its condition is not one boolean",
                       either->name);
    either->outputs[0]->type = chosen->type;
    either->outputs[0]->shape = chosen->shape;
    either->outputs[0]->data = chosen->data;
    return WN_OK;
}

static wn_status fold(const wn_tail_runner *runner, wn_graph *graph, wn_node *node) {
    if (node->op == WN_OP_Either)
        return fold_choice(node);
    WN_TRY(wn_infer(graph, node));
    WN_NEED(!graph->failure);
    if (node->op == WN_OP_Identity || wn_op_has(node->op, WN_TRAIT_RESHAPES)) {
        node->outputs[0]->data = node->inputs[0]->data;
        return WN_OK;
    }
    if (node->op == WN_OP_Shape || node->op == WN_OP_Size)
        return fold_size(graph, node);
    return !runner->oracle && is_for_engine(node) ? fold_on_engine(graph, node)
                                                  : wn_oracle_fold(graph, node);
}

/* An input that the node needs and that has no elements yet, or NULL. */
static const wn_value *awaited_by(const wn_node *node) {
    if (node->op == WN_OP_Either) {
        const wn_value *next = node->inputs[0]->data ? chosen_by(node) : node->inputs[0];
        return next && !next->data ? next : NULL;
    }
    for (size_t i = 0; i < node->input_count; i++)
        if (node->inputs[i] && !node->inputs[i]->data)
            return node->inputs[i];
    return NULL;
}

/* `waiting` has room for a node of each value. */
static wn_status compute(const wn_tail_runner *runner, wn_graph *graph, const wn_value *wanted,
                         wn_node **waiting) {
    size_t depth = 0;
    if (!wanted->data)
        waiting[depth++] = wanted->producer;
    while (depth) {
        const wn_value *awaited = awaited_by(waiting[depth - 1]);
        if (awaited)
            waiting[depth++] = awaited->producer;
        else
            WN_TRY(fold(runner, graph, waiting[--depth]));
    }
    return WN_OK;
}

static wn_status decode(const wn_tail_runner *runner) {
    wn_tensors inputs = runner->decoder_inputs;
    for (size_t i = 0; i < inputs.count; i++)
        inputs.items[i].data = wn_tensors_find(runner->given, inputs.items[i].name)->data;
    WN_TRY(wn_host_load(runner->decoder, inputs));
    return wn_host_run(runner->decoder);
}

static wn_status select_from(wn_tail_runner *runner, wn_tensors *out_outputs) {
    wn_graph *graph;
    wn_node **waiting;
    WN_TRY(wn_graph_clone(&runner->results, runner->tail->selection, &graph));
    WN_NEW(&runner->results, waiting, graph->value_count);
    for (size_t i = 0; i < graph->input_count; i++) {
        const char *name = graph->inputs[i]->name;
        const wn_tensor *given = wn_tensors_find(wn_host_outputs(runner->decoder), name);
        graph->inputs[i]->data = (given ? given : wn_tensors_find(runner->given, name))->data;
    }
    wn_tensors outputs = {.count = graph->output_count};
    WN_NEW(&runner->results, outputs.items, outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        WN_TRY(compute(runner, graph, graph->outputs[i], waiting));
        outputs.items[i] = wn_value_tensor(graph->outputs[i]);
    }
    /* They are the caller's to write on, and may so far be constants, or one another. */
    return wn_tensors_copy(&runner->results, outputs, out_outputs);
}

wn_status wn_tail_run(wn_tail_runner *runner, wn_tensors body_outputs, wn_tensors *out_outputs) {
    *out_outputs = runner ? (wn_tensors){0} : body_outputs;
    if (!runner)
        return WN_OK;
    wn_arena_release(&runner->results);
    for (size_t i = 0; i < runner->given.count; i++)
        runner->given.items[i].data = body_outputs.items[i].data;
    WN_TRY(decode(runner));
    return select_from(runner, out_outputs);
}
