#include "compiler/passes/table.h"

#include <math.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/scales.h"
#include "compiler/passes/table_fit.h"
#include "oracle/oracle.h"

enum { SAMPLES = WN_TABLE_SAMPLES };

/* The one value that all of a pointwise node's variable inputs derive from, if there is one. */
static const wn_value *common_root(const wn_tables *tables, const wn_node *node) {
    const wn_value *root = NULL;
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input || (input->data && wn_is_uniform(input)))
            continue;
        const wn_value *own = tables->roots[input->id] ? tables->roots[input->id] : input;
        if (input->data || !wn_is_real(input) || (root && own != root))
            return NULL;
        root = own;
    }
    return root && wn_shape_equal(&root->shape, &node->outputs[0]->shape) ? root : NULL;
}

/* The NN engine does a Relu for nothing, and a table would not do it exactly on integers. A
 * conversion belongs to a table only where that spares the NPU a float between quantised values. */
static bool is_better_alone(const wn_node *node, const wn_value *root) {
    const wn_value *x = node->inputs[0], *y = node->outputs[0];
    if (!wn_is_cast(node))
        return node->op == WN_OP_Relu && x == root && (x->uses == 1 || x->quant.count) &&
               !wn_widths_differ(x, y);
    if (!x->quant.count)
        return x == root;
    return y->quant.count || !y->consumer || !wn_is_pointwise(y->consumer);
}

wn_status wn_tables_find(wn_arena *arena, const wn_graph *graph, wn_tables *out_tables) {
    WN_NEW(arena, out_tables->roots, graph->value_count);
    WN_NEW(arena, out_tables->leaves, graph->value_count);
    WN_EACH_NODE (node, graph) {
        const wn_value *root = NULL;
        if (wn_is_pointwise(node) && wn_is_real(node->outputs[0]))
            root = common_root(out_tables, node);
        if (root && !is_better_alone(node, root)) {
            out_tables->roots[node->outputs[0]->id] = root;
            continue;
        }
        for (size_t i = 0; i < node->input_count; i++)
            if (node->inputs[i])
                out_tables->leaves[node->inputs[i]->id] = true;
    }
    for (size_t i = 0; i < graph->output_count; i++)
        out_tables->leaves[graph->outputs[i]->id] = true;
    return WN_OK;
}

/* Each node of a table is evaluated once, on what the nodes before it made of the samples. */
typedef struct {
    wn_arena *scratch;
    const wn_tables *tables;
    const wn_value *root; /* that the samples are for */
    wn_table_samples *samples;
    double **results; /* by id, until the value's last reader has run */
    double **spare;   /* buffers that are free again */
    size_t spare_count;
} tabulator;

static wn_value sampled(const double *data) {
    return (wn_value){.type = WAVENN_F64, .shape = WN_SHAPE(SAMPLES), .data = data};
}

static wn_status evaluate(const tabulator *self, const wn_node *node, double *results) {
    WN_SCRATCH(scratch);
    struct {
        wn_value value;
        double real;
    } * operands;
    wn_value **inputs, output = sampled(NULL);
    const void **data;
    WN_NEW(&scratch, operands, node->input_count);
    WN_NEW(&scratch, inputs, node->input_count);
    WN_NEW(&scratch, data, node->input_count);
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (!input)
            continue;
        inputs[i] = &operands[i].value;
        *inputs[i] = sampled(self->tables->roots[input->id] ? self->results[input->id]
                                                            : self->samples->reals);
        if (input->data) {
            operands[i].real = wn_real_at(input, 0);
            *inputs[i] = (wn_value){.type = WAVENN_F64, .data = &operands[i].real};
        }
        data[i] = inputs[i]->data;
    }
    wn_node twin = *node;
    twin.op = wn_is_cast(node) ? WN_OP_Identity : node->op;
    twin.inputs = inputs;
    twin.outputs = (wn_value *[]){&output};
    return wn_oracle_node(&twin, data, (void *[]){results});
}

/* A quantised value inside a table is rounded, as the oracle rounds it. */
static wn_status round_like(const wn_value *value, double *results) {
    int64_t integers[SAMPLES];
    wn_value real = sampled(NULL), stored = real, *sides[] = {&real, &stored};
    wn_stored_like(&stored, value);
    wn_node there = {"", WN_OP_Identity, sides, sides + 1, 1, 1};
    wn_node back = {"", WN_OP_Identity, sides + 1, sides, 1, 1};
    WN_TRY(wn_oracle_node(&there, (const void *[]){results}, (void *[]){integers}));
    return wn_oracle_node(&back, (const void *[]){integers}, (void *[]){results});
}

static wn_status make_table(wn_arena *arena, const tabulator *self, const wn_value *value) {
    wn_table *table;
    WN_NEW(arena, table, 1);
    wn_table_fit(self->samples, self->results[value->id], self->root, value, table);
    self->tables->contents[value->id] = table;
    return WN_OK;
}

static wn_status tabulate(wn_arena *arena, tabulator *self, const wn_node *node) {
    const wn_value *value = node->outputs[0];
    double **results = &self->results[value->id];
    const wn_value *root = self->tables->roots[value->id];
    if (!self->samples)
        WN_NEW(self->scratch, self->samples, 1);
    if (root != self->root)
        wn_table_sample(root, self->samples);
    self->root = root;
    if (self->spare_count)
        *results = self->spare[--self->spare_count];
    else
        WN_NEW(self->scratch, *results, SAMPLES);
    WN_TRY(evaluate(self, node, *results));
    if (self->tables->leaves[value->id])
        WN_TRY(make_table(arena, self, value));
    return value->quant.count == 1 ? round_like(value, *results) : WN_OK;
}

static void release_inputs(tabulator *self, const wn_node *node) {
    for (size_t i = 0; i < node->input_count; i++) {
        const wn_value *input = node->inputs[i];
        if (input && input->consumer == node && self->results[input->id]) {
            self->spare[self->spare_count++] = self->results[input->id];
            self->results[input->id] = NULL;
        }
    }
}

wn_status wn_tables_fill(wn_arena *arena, const wn_graph *graph, wn_tables *tables) {
    WN_SCRATCH(scratch);
    tabulator self = {&scratch, tables};
    WN_NEW(arena, tables->contents, graph->value_count);
    WN_NEW(&scratch, self.results, graph->value_count);
    WN_NEW(&scratch, self.spare, graph->value_count);
    for (const wn_node *node = graph->first; node; node = node->next) {
        if (node->outputs[0] && tables->roots[node->outputs[0]->id])
            WN_TRY(tabulate(arena, &self, node));
        release_inputs(&self, node);
    }
    return WN_OK;
}
