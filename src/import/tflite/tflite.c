/* The walk over a file's first graph. */
#include "import/tflite/tflite.h"

#include <string.h>

#include "import/lacking.h"
#include "import/limits.h"
#include "import/tflite/notes.h"
#include "import/tflite/operators.h"

enum { VERSION, CODES, GRAPHS, BUFFERS = 4, METADATA = 6 };
enum { TENSORS, INPUTS, OUTPUTS, OPERATORS };
enum { CODE, OPERANDS, RESULTS, OPTIONS = 4, CUSTOM_OPTIONS };
enum { TENSOR_NAME = 3 };
enum { MARK_AT = 4, KNOWN_VERSION = 3, LONGEST_NODE_NAME = 200 };
enum { MOST_VALUES = 10 * WN_MAX_MODEL_NODES };

typedef struct {
    const char *name;
    wn_lite_tensor *tensor; /* read when it is first met */
    const char *lack;       /* why wavenn cannot have it, or NULL */
} entry;

typedef struct {
    wn_lite_job job; /* its first fields serve all operators */
    wn_flat_list codes, tables;
    entry *entries; /* one for each table */
} reader;

bool wn_is_tflite(wn_bytes file) {
    static const char mark[4] = "TFL3";
    return file.size >= MARK_AT + sizeof mark &&
           memcmp(file.data + MARK_AT, mark, sizeof mark) == 0;
}

static wn_status name_tensor(reader *self, size_t index) {
    if (index >= self->tables.count || self->entries[index].name)
        return WN_OK;
    const char *name = wn_flat_text(wn_flat_table_at(self->tables, index), TENSOR_NAME);
    WN_TRY(wn_name_check(name));
    if (!name[0] || wn_name_is_made_up(name))
        name = wn_arena_printf(self->job.store->arena, "tensor_%zu", index);
    self->entries[index].name = wn_lite_claim(&self->job, name);
    return WN_OK;
}

/* Before any name is made up, so that the file's own stay free. Ports have the first pick. */
static wn_status name_tensors(reader *self, wn_flat body) {
    for (int slot = INPUTS; slot <= OUTPUTS; slot++) {
        wn_flat_list ports = wn_flat_numbers(body, slot, sizeof(int32_t));
        for (size_t i = 0; i < ports.count; i++)
            WN_TRY(name_tensor(self, (size_t)wn_flat_int_at(ports, i, sizeof(int32_t))));
    }
    for (size_t i = 0; i < self->tables.count; i++)
        WN_TRY(name_tensor(self, i));
    return wn_graph_tidy(self->job.graph);
}

static wn_status read_tensor(wn_lite_store *store, wn_flat table, entry *known) {
    WN_NEW(store->arena, known->tensor, 1);
    known->tensor->name = known->name;
    wn_status status =
        wn_context(wn_lite_tensor_read(store, table, known->tensor), "tensor '%s'", known->name);
    if (wavenn_error_code(status) != WAVENN_UNSUPPORTED)
        return status;
    known->lack = wn_arena_text(store->arena, wavenn_error_message(status));
    wavenn_error_free(status);
    WN_NEED(known->lack);
    return WN_OK;
}

/* An optional operand that is left out has the index -1, and is NULL. */
static wn_status tensor_at(reader *self, wn_flat_list list, size_t place,
                           wn_lite_tensor **out_tensor) {
    int64_t index = wn_flat_int_at(list, place, sizeof(int32_t));
    *out_tensor = NULL;
    if (index == -1)
        return WN_OK;
    if (index < 0 || (size_t)index >= self->tables.count)
        return wn_fail(WAVENN_INVALID, "the file has no tensor %lld", (long long)index);
    entry *known = &self->entries[index];
    if (!known->tensor)
        WN_TRY(read_tensor(self->job.store, wn_flat_table_at(self->tables, (size_t)index), known));
    *out_tensor = known->tensor;
    return known->lack ? wn_fail(WAVENN_UNSUPPORTED, "%s", known->lack) : WN_OK;
}

/* Of two failures, an unsound file's counts before what wavenn lacks. It takes both. */
static wn_status graver(wn_status first, wn_status second) {
    bool yields = wavenn_error_code(first) == WAVENN_UNSUPPORTED &&
                  wavenn_error_code(second) != WAVENN_UNSUPPORTED;
    return yields ? wn_first_failure(second, first) : wn_first_failure(first, second);
}

/* All are read, whichever fails. */
static wn_status tensors_at(reader *self, wn_flat table, int slot, wn_lite_tensor ***out_tensors,
                            size_t *out_count) {
    wn_flat_list list = wn_flat_numbers(table, slot, sizeof(int32_t));
    wn_status status = WN_OK;
    if (list.count > WN_MAX_OPERANDS)
        return wn_fail(WAVENN_INVALID, "it has more than %d inputs or outputs", WN_MAX_OPERANDS);
    WN_TRY(wn_lite_spend(self->job.store, list.count * sizeof(wn_node)));
    WN_NEW(self->job.store->arena, *out_tensors, list.count);
    for (*out_count = 0; *out_count < list.count; ++*out_count)
        status = graver(status, tensor_at(self, list, *out_count, *out_tensors + *out_count));
    return status;
}

static bool is_defined(const wn_lite_tensor *tensor) {
    return tensor->data || tensor->stored[false];
}

static wn_status check_operands(const wn_lite_job *job, const wn_lite_operator *row) {
    for (size_t i = 0; i < WN_MAX(job->input_count, row->least_inputs); i++) {
        const wn_lite_tensor *input = wn_lite_input(job, i);
        if (!input && i < row->least_inputs)
            return wn_fail(WAVENN_INVALID, "its input %zu is missing", i);
        if (input && !is_defined(input) && !(input->is_state && row->op == WN_OP_LSTM && i))
            return wn_fail(input->is_state ? WAVENN_UNSUPPORTED : WAVENN_INVALID,
                           "nothing before it writes its input '%s'", input->name);
        if (input && input->imaginary && (i || row->kind == WN_LITE_COMPUTES))
            return wn_fail(WAVENN_UNSUPPORTED, "its input '%s' is complex", input->name);
    }
    return job->output_count ? WN_OK : wn_fail(WAVENN_INVALID, "it has no output");
}

static wn_status check_results(const wn_lite_job *job) {
    for (size_t i = 0; i < job->output_count; i++)
        if (!job->outputs[i] || is_defined(job->outputs[i]))
            return wn_fail(WAVENN_INVALID, "its output %zu is missing, or is written twice", i);
    return WN_OK;
}

/* On its own lists of operands, which a translator may change. */
static wn_status translate_part(wn_lite_job job, const wn_lite_operator *row, bool imaginary) {
    wn_arena *arena = job.store->arena;
    WN_NEED(job.inputs = wn_arena_copy(arena, job.inputs, job.input_count * sizeof(void *)));
    WN_NEED(job.outputs = wn_arena_copy(arena, job.outputs, job.output_count * sizeof(void *)));
    for (size_t i = 0; imaginary && i < job.output_count; i++)
        if (!(job.outputs[i] = job.outputs[i]->imaginary))
            return wn_fail(WAVENN_INVALID, "its input is complex, and its output is not");
    if (imaginary)
        job.inputs[0] = job.inputs[0]->imaginary;
    job.translator = row->translate;
    job.op = row->op;
    job.moves = row->kind == WN_LITE_MOVES;
    for (size_t i = 0; i < job.output_count; i++)
        WN_NEED(job.outputs[i]->writer =
                    i ? job.outputs[0]->writer : wn_arena_copy(arena, &job, sizeof job));
    wn_status status = row->translate(&job), noted = job.graph->failure;
    job.graph->failure = WN_OK;
    return wn_first_failure(noted, status);
}

/* Any tensor may become an output, by a cut. After a selection, an open first axis is no batch. */
static void declare(const wn_lite_tensor *tensor) {
    wn_value *value = tensor->stored[false];
    if (!value || !value->producer)
        return;
    value->type = tensor->type;
    value->shape = tensor->shape;
    if (tensor->has_open_batch)
        value->shape.dims[0] = -1;
}

/* The real part alone must not answer to a complex tensor's name. */
static wn_status bar_cut(wn_graph *graph, const wn_lite_tensor *tensor) {
    wn_node *node;
    WN_TRY(wn_stand_in(graph, wn_fail(WAVENN_UNSUPPORTED, "'%s' is complex", tensor->name),
                       WN_IN(tensor->stored[false]), 1, &node));
    if (tensor->stored[false])
        tensor->stored[false]->name = node->outputs[0]->name;
    node->outputs[0]->name = tensor->name;
    return WN_OK;
}

static wn_status translate(const wn_lite_job *job, const wn_lite_operator *row) {
    WN_TRY(check_operands(job, row));
    WN_TRY(translate_part(*job, row, false));
    if (row->kind == WN_LITE_MOVES && job->inputs[0]->imaginary)
        WN_TRY(translate_part(*job, row, true));
    for (size_t i = 0; i < job->output_count; i++) {
        const wn_lite_tensor *output = job->outputs[i];
        if (!is_defined(output) || (output->imaginary && !is_defined(output->imaginary)))
            return wn_fail(WAVENN_UNSUPPORTED, "wavenn cannot give its output '%s'", output->name);
        declare(output);
        if (output->imaginary)
            WN_TRY(bar_cut(job->graph, output));
    }
    return WN_OK;
}

/* Operators have no names, so each takes its result's. That of a fused one lists its parts. */
static wn_status add_source(wn_lite_job *job, const char *op) {
    wn_graph *graph = job->graph;
    const char *result = job->output_count && job->outputs[0] ? job->outputs[0]->name : NULL;
    size_t length = result ? strcspn(result, ";") : 0;
    job->source = graph->source_count;
    job->name = length && length <= LONGEST_NODE_NAME
                    ? wn_arena_printf(&graph->arena, "%.*s", (int)length, result)
                    : wn_arena_printf(&graph->arena, "operator_%zu", job->source);
    WN_TRY(wn_lite_spend(job->store, strlen(op)));
    wn_source source = {job->name, wn_arena_text(&graph->arena, op)};
    WN_NEED(source.name && source.op);
    WN_APPEND(&graph->arena, graph->sources, graph->source_count, source);
    return WN_OK;
}

/* What a translator made of the tensor before it gave up loses the name. */
static void redefine(wn_lite_tensor *tensor, wn_value *stand_in) {
    const char *made_up = stand_in->name;
    if (tensor->stored[false])
        tensor->stored[false]->name = made_up;
    stand_in->name = tensor->name;
    for (; tensor; tensor = tensor->imaginary) {
        tensor->stored[false] = stand_in;
        tensor->stored[true] = tensor->real[false] = tensor->real[true] = NULL;
        tensor->data = NULL;
        tensor->writer = NULL;
        tensor->is_turned = false;
    }
}

/* Takes `refusal`. An operator with no result acts on a state, and so always counts. */
static wn_status stand_in(const wn_lite_job *job, wn_status refusal) {
    wn_value **reads = wn_arena_alloc(job->store->arena, job->input_count, sizeof(wn_value *));
    wn_node *node;
    if (!reads)
        return wn_first_failure(wn_no_memory(), refusal);
    for (size_t i = 0; i < job->input_count; i++)
        reads[i] = job->inputs[i] ? job->inputs[i]->stored[false] : NULL;
    WN_TRY(wn_stand_in(job->graph, refusal, (wn_operands){reads, job->input_count},
                       WN_MAX(job->output_count, 1), &node));
    for (size_t i = 0; i < job->output_count; i++)
        redefine(job->outputs[i], node->outputs[i]);
    if (!job->output_count)
        wn_graph_output(job->graph, node->outputs[0]);
    return wn_node_add_origin(job->graph, node, job->source);
}

static wn_status read_operator(reader *self, wn_flat table) {
    wn_lite_job job = self->job;
    wn_lite_operator row;
    wn_flat code = wn_flat_table_at(self->codes, (uint32_t)wn_flat_int(table, CODE, 0));
    wn_flat_list custom = wn_flat_numbers(table, CUSTOM_OPTIONS, 1);
    job.options = wn_flat_table(table, OPTIONS);
    job.custom_options = (wn_bytes){custom.items, custom.count};
    WN_TRY(wn_lite_operator_of(job.store->arena, code, &row));
    wn_status status =
        row.translate ? WN_OK : wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks this operator");
    status = graver(status, tensors_at(self, table, OPERANDS, &job.inputs, &job.input_count));
    status = graver(status, tensors_at(self, table, RESULTS, &job.outputs, &job.output_count));
    status = graver(status, check_results(&job));
    status = graver(status, add_source(&job, row.name));
    if (!status && row.translate)
        status = translate(&job, &row);
    if (wavenn_error_code(status) == WAVENN_UNSUPPORTED)
        status = stand_in(&job, status);
    WN_TRY(wn_context(status, "node '%s' (%s)", job.name ? job.name : "", row.name));
    if (job.graph->value_count > MOST_VALUES)
        return wn_fail(WAVENN_INVALID, "written out, it has more than %d values", MOST_VALUES);
    return WN_OK;
}

static wn_status port_at(reader *self, wn_flat_list ports, size_t place,
                         wn_lite_tensor **out_port) {
    WN_TRY(tensor_at(self, ports, place, out_port));
    if (!*out_port)
        return wn_fail(WAVENN_INVALID, "a port is missing");
    if ((*out_port)->imaginary)
        return wn_fail(WAVENN_UNSUPPORTED, "its port '%s' is complex", (*out_port)->name);
    return WN_OK;
}

static wn_status take_input(wn_lite_job job, wn_lite_tensor *port) {
    if (port->stored[false] || port->grid.count > 1)
        return wn_fail(WAVENN_INVALID, "input '%s' is listed twice, or has several scales",
                       port->name);
    if (wn_shape_is_fixed(&port->shape))
        WN_TRY(wn_context(wn_shape_check(&port->shape), "input '%s'", port->name));
    port->data = NULL;
    port->stored[false] = wn_graph_input(job.graph, port->name, port->type, port->shape);
    return WN_OK;
}

static wn_status give_output(wn_lite_job job, wn_lite_tensor *port) {
    if (!is_defined(port))
        return wn_fail(WAVENN_INVALID, "nothing writes output '%s'", port->name);
    if (!port->stored[false]) {
        job.inputs = job.outputs = &port;
        job.input_count = job.output_count = 1;
        WN_TRY(add_source(&job, "constant"));
        wn_lite_give_stored(&job, 0, wn_lite_stored(&job, 0));
    }
    declare(port);
    if (port->stored[false] && !wn_graph_is_output(job.graph, port->stored[false]))
        wn_graph_output(job.graph, port->stored[false]);
    return WN_OK;
}

static wn_status read_ports(reader *self, wn_flat body, int slot) {
    wn_flat_list ports = wn_flat_numbers(body, slot, sizeof(int32_t));
    if (ports.count > WN_MAX_OPERANDS)
        return wn_fail(WAVENN_INVALID, "it has more than %d inputs or outputs", WN_MAX_OPERANDS);
    if (slot == OUTPUTS && !ports.count)
        return wn_fail(WAVENN_INVALID, "it has no output");
    for (size_t i = 0; i < ports.count; i++) {
        wn_lite_tensor *port;
        wn_value *stand_in;
        wn_status status = port_at(self, ports, i, &port);
        if (!status)
            status = (slot == INPUTS ? take_input : give_output)(self->job, port);
        WN_TRY(wn_port_stand_in(self->job.graph, status, port ? port->stored[false] : NULL,
                                &stand_in));
        if (stand_in && port && slot == INPUTS)
            redefine(port, stand_in);
    }
    return WN_OK;
}

static wn_status read_model(wn_arena *scratch, wn_flat model, wn_graph *graph) {
    wn_lite_store store = {scratch, wn_flat_tables(model, BUFFERS)};
    wn_flat body = wn_flat_table_at(wn_flat_tables(model, GRAPHS), 0);
    wn_flat_list operators = wn_flat_tables(body, OPERATORS);
    reader self = {{graph, &store}, wn_flat_tables(model, CODES), wn_flat_tables(body, TENSORS)};
    if (wn_flat_int(model, VERSION, 0) != KNOWN_VERSION)
        return wn_fail(WAVENN_UNSUPPORTED, "its schema has the version %d, and wavenn knows %d",
                       wn_flat_int(model, VERSION, 0), KNOWN_VERSION);
    if (operators.count > WN_MAX_MODEL_NODES)
        return wn_fail(WAVENN_INVALID, "it has more than %d nodes", WN_MAX_MODEL_NODES);
    if (self.tables.count > MOST_VALUES)
        return wn_fail(WAVENN_INVALID, "it has more than %d tensors", MOST_VALUES);
    WN_NEED(self.job.names = wn_json_own(scratch, json_object()));
    WN_NEW(scratch, self.entries, self.tables.count);
    WN_TRY(name_tensors(&self, body));
    WN_TRY(read_ports(&self, body, INPUTS));
    for (size_t i = 0; i < operators.count && !model.buffer->is_damaged; i++)
        WN_TRY(read_operator(&self, wn_flat_table_at(operators, i)));
    WN_TRY(read_ports(&self, body, OUTPUTS));
    return wn_lite_attach_notes(graph, &store, wn_flat_tables(model, METADATA));
}

wn_status wn_tflite_decode(wn_arena *owner, wn_bytes file, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_flat_buffer buffer = {file};
    WN_TRY(wn_graph_create(owner, out_graph));
    wn_status status = read_model(&scratch, wn_flat_root(&buffer), *out_graph);
    if (!buffer.is_damaged)
        return status;
    WN_TRY(wn_dismiss(status));
    return wn_fail(WAVENN_INVALID, "it is a TensorFlow Lite file that is damaged or cut short");
}
