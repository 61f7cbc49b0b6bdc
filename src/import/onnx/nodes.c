#include "import/onnx/nodes.h"

#include <inttypes.h>
#include <string.h>

#include "import/lacking.h"
#include "import/limits.h"
#include "import/onnx/attributes.h"
#include "import/onnx/loops.h"
#include "import/onnx/order.h"
#include "import/onnx/translate.h"

static wn_status read_nodes(wn_onnx_reader *reader, wn_scope *scope, Onnx__NodeProto **nodes,
                            size_t count);

static bool is_standard(const char *domain) {
    return !domain || !domain[0] || strcmp(domain, "ai.onnx") == 0;
}

static char *qualified_name(wn_arena *arena, const char *domain, const char *name) {
    return is_standard(domain) ? wn_arena_text(arena, wn_field_text(name))
                               : wn_arena_printf(arena, "%s:%s", domain, wn_field_text(name));
}

wn_status wn_onnx_reader_start(wn_onnx_reader *reader) {
    WN_NEED(reader->node_names = wn_json_own(reader->arena, json_object()));
    WN_NEED(reader->functions = wn_json_own(reader->arena, json_object()));
    for (size_t i = 0; i < reader->model->n_functions; i++) {
        const Onnx__FunctionProto *function = reader->model->functions[i];
        const char *name;
        WN_NEED(name = qualified_name(reader->arena, function->domain, function->name));
        WN_TRY(wn_name_check(name));
        WN_TRY(wn_json_set(reader->functions, name, json_integer((json_int_t)i)));
    }
    return WN_OK;
}

wn_status wn_onnx_opset(Onnx__OperatorSetIdProto *const *imports, size_t count,
                        int64_t *inout_opset) {
    for (size_t i = 0; i < count; i++)
        if (is_standard(imports[i]->domain))
            *inout_opset = imports[i]->version;
    if (*inout_opset > WN_NEWEST_OPSET)
        return wn_fail(WAVENN_UNSUPPORTED,
                       "it uses opset %" PRId64 ", and wavenn knows those up to %d", *inout_opset,
                       WN_NEWEST_OPSET);
    return WN_OK;
}

wn_status wn_onnx_bind_initializers(wn_scope *scope, const Onnx__GraphProto *message) {
    for (size_t i = message->n_initializer; i-- > 0;) { /* Of two with one name, the last counts. */
        const Onnx__TensorProto *dense = message->initializer[i];
        if (!wn_scope_has(scope, wn_field_text(dense->name)))
            WN_TRY(wn_scope_bind(scope, wn_field_text(dense->name), (wn_meaning){.dense = dense}));
    }
    for (size_t i = 0; i < message->n_sparse_initializer; i++) {
        const Onnx__SparseTensorProto *sparse = message->sparse_initializer[i];
        const char *name = sparse->values ? wn_field_text(sparse->values->name) : "";
        WN_TRY(wn_scope_bind(scope, name, (wn_meaning){.sparse = sparse}));
    }
    return WN_OK;
}

/* Reports and recipes tell nodes apart by name, which ONNX lets exporters omit or repeat. */
static wn_status claim_name(wn_onnx_reader *reader, const char *wanted, const char **out_name) {
    WN_NEED(*out_name = wanted);
    WN_TRY(wn_name_check(wanted));
    for (size_t serial = json_object_size(reader->node_names);
         json_object_get(reader->node_names, *out_name); serial++)
        WN_NEED(*out_name = wn_arena_printf(reader->arena, "%s#%zu", wanted, serial));
    WN_TRY(wn_json_set(reader->node_names, *out_name, json_null()));
    WN_NEED(*out_name = wn_graph_name(reader->root, *out_name));
    return WN_OK;
}

static wn_status add_source(wn_onnx_reader *reader, const Onnx__NodeProto *message, const char *op,
                            wn_node *stated) {
    wn_graph *root = reader->root;
    const char *name = wn_field_text(message->name);
    if (!name[0])
        name = wn_arena_printf(reader->arena, "%s_%zu", op, root->source_count);
    WN_TRY(claim_name(reader, name, &stated->name));
    WN_APPEND(reader->arena, stated->origins, stated->origin_count, root->source_count);
    wn_source source = {stated->name, wn_arena_text(&root->arena, op)};
    WN_NEED(source.op);
    WN_APPEND(&root->arena, root->sources, root->source_count, source);
    return WN_OK;
}

/* The node that does the work takes the stated name; the others of a translation are its parts. */
static wn_status name_parts(wn_onnx_reader *reader, wn_graph *graph, wn_node *first,
                            const wn_node *stated) {
    for (wn_node *node = first; node; node = node->next) {
        wn_node_absorb(graph, node, stated);
        node->name = stated->name;
        if (node->next)
            WN_TRY(claim_name(
                reader, wn_arena_printf(reader->arena, "%s/%s", stated->name, wn_op_name(node->op)),
                &node->name));
    }
    return WN_OK;
}

static wn_status check_depth(const wn_scope *scope) {
    if (scope->depth >= WN_MAX_MODEL_NESTING)
        return wn_fail(WAVENN_INVALID, "branches, loops and functions are nested more than %d deep",
                       WN_MAX_MODEL_NESTING);
    return WN_OK;
}

static Onnx__GraphProto *inner_graph(const Onnx__NodeProto *message, const char *name) {
    for (size_t i = message->n_attribute; i-- > 0;)
        if (strcmp(wn_field_text(message->attribute[i]->name), name) == 0)
            return message->attribute[i]->g;
    return NULL;
}

static wn_status read_parameters(wn_scope *scope, const Onnx__GraphProto *body) {
    for (size_t i = 0; i < body->n_input; i++) {
        wn_value *parameter;
        WN_NEED(parameter = wn_graph_input(scope->graph, NULL, WAVENN_UNTYPED, (wn_shape){-1}));
        WN_TRY(wn_onnx_port(body->input[i]->type, parameter));
        WN_TRY(wn_scope_define(scope, wn_field_text(body->input[i]->name), parameter));
    }
    scope->graph->parameter_count = body->n_input;
    return WN_OK;
}

/* Makes a branch or a loop's body the attribute `name`, and adds what it captures to the inputs. */
static wn_status read_inner(wn_onnx_reader *reader, wn_scope *outer, Onnx__GraphProto *body,
                            const char *name, wn_node *stated) {
    WN_TRY(check_depth(outer));
    wn_scope scope = {outer->arena,
                      outer->tensors,
                      NULL,
                      outer->depth + 1,
                      outer->opset,
                      outer,
                      .function = outer->function,
                      .call = outer->call,
                      .caller = outer->caller};
    WN_TRY(wn_graph_create(&outer->graph->arena, &scope.graph));
    WN_TRY(read_parameters(&scope, body));
    WN_TRY(wn_onnx_bind_initializers(&scope, body));
    WN_TRY(wn_onnx_read_body(reader, &scope, body));
    for (size_t first = stated->input_count, i = scope.captured_count; i-- > 0;)
        wn_node_set_input(outer->graph, stated, first + i, scope.captured[i]);
    WN_NEED(!outer->graph->failure);
    wn_attr attr = {name, WN_ATTR_GRAPH, 1, .graph = scope.graph};
    WN_APPEND(reader->arena, stated->attrs, stated->attr_count, attr);
    return WN_OK;
}

static wn_status read_branches(wn_onnx_reader *reader, wn_scope *scope,
                               const Onnx__NodeProto *message, wn_node *stated) {
    static const char *const names[] = {"then_branch", "else_branch"};
    if (stated->input_count != 1 || !stated->inputs[0])
        return wn_fail(WAVENN_INVALID, "it has %zu inputs, not one", stated->input_count);
    for (size_t i = 0; i < WN_COUNT(names); i++) {
        Onnx__GraphProto *branch = inner_graph(message, names[i]);
        if (!branch || branch->n_input || branch->n_output != stated->output_count)
            return wn_fail(WAVENN_INVALID, "it has no %s with %zu outputs", names[i],
                           stated->output_count);
        WN_TRY(read_inner(reader, scope, branch, names[i], stated));
    }
    return WN_OK;
}

static wn_status read_loop(wn_onnx_reader *reader, wn_scope *scope, const Onnx__NodeProto *message,
                           const wn_translation *job) {
    Onnx__GraphProto *body = inner_graph(message, "body");
    if (!body)
        return wn_fail(WAVENN_INVALID, "it has no body");
    WN_TRY(wn_check_loop(job, body));
    if (reader->loop_depth == WN_MAX_LOOP_NESTING)
        return wn_fail(WAVENN_INVALID, "loops are nested more than %d deep", WN_MAX_LOOP_NESTING);
    if (job->stated->input_count < body->n_input)
        wn_node_set_input(scope->graph, job->stated, body->n_input - 1, NULL);
    reader->has_loops = true;
    reader->loop_depth++;
    wn_status status = read_inner(reader, scope, body, "body", job->stated);
    reader->loop_depth--;
    return status;
}

static wn_status read_operands(wn_scope *scope, const Onnx__NodeProto *message, wn_node *stated) {
    size_t count = message->n_input;
    while (count && !message->input[count - 1][0])
        count--;
    wn_value **inputs;
    WN_NEW(scope->arena, inputs, count);
    for (stated->inputs = inputs; stated->input_count < count; stated->input_count++)
        WN_TRY(wn_scope_find(scope, message->input[stated->input_count],
                             &inputs[stated->input_count]));
    if (message->n_attribute > UINT8_MAX)
        return wn_fail(WAVENN_INVALID, "it has more than %d attributes", UINT8_MAX);
    for (size_t i = 0; i < message->n_attribute; i++) {
        const char *name = wn_field_text(message->attribute[i]->name);
        const Onnx__AttributeProto *resolved;
        wn_attr attr;
        WN_TRY(wn_onnx_resolve_attribute(scope, message->attribute[i], &resolved));
        if (!resolved || resolved->g)
            continue;
        WN_TRY(wn_context(wn_onnx_attribute(scope, name, resolved, &attr), "attribute '%s'", name));
        WN_APPEND(scope->arena, stated->attrs, stated->attr_count, attr);
    }
    return WN_OK;
}

static wn_status translate(wn_onnx_reader *reader, wn_scope *scope, const Onnx__NodeProto *message,
                           wn_node *stated) {
    wn_translation job = {scope->graph, stated, wn_field_text(message->op_type), scope->opset};
    if (!stated->output_count)
        return wn_fail(WAVENN_INVALID, "it has no output");
    WN_TRY(read_operands(scope, message, stated));
    if (!is_standard(message->domain))
        return strcmp(message->domain, "com.microsoft") == 0
                   ? wn_translate_microsoft(&job)
                   : wn_fail(WAVENN_UNSUPPORTED, "wavenn lacks this operator");
    if (strcmp(job.op, "Constant") == 0)
        return stated->attr_count == 1
                   ? wn_onnx_constant(scope, stated->attrs, stated->outputs)
                   : wn_fail(WAVENN_INVALID, "it has %zu values, not one", stated->attr_count);
    if (strcmp(job.op, "If") == 0)
        WN_TRY(read_branches(reader, scope, message, stated));
    if (strcmp(job.op, "Loop") == 0 || strcmp(job.op, "Scan") == 0)
        WN_TRY(read_loop(reader, scope, message, &job));
    return wn_translate_standard(&job);
}

/* An output that the file leaves out is omitted. */
static wn_status define_outputs(wn_scope *scope, const Onnx__NodeProto *message,
                                const wn_node *stated) {
    for (size_t i = 0; i < stated->output_count; i++) {
        wn_value *output = stated->outputs[i];
        if (!message->output[i][0]) {
            wn_node *producer = output ? output->producer : NULL;
            if (producer && producer->output_count > WN_MAX(i, 1))
                producer->outputs[i] = NULL;
            continue;
        }
        if (!output && !scope->graph->failure)
            return wn_fail(WAVENN_INVALID, "node '%s' has no output %zu", stated->name, i);
        WN_TRY(wn_scope_define(scope, message->output[i], output));
    }
    return WN_OK;
}

/* All that a node reads, in the bodies of its loops too, as far as that is known here. */
static wn_status list_reads(wn_scope *scope, const Onnx__NodeProto *message, wn_value ***reads,
                            size_t *count) {
    for (size_t i = 0; i < message->n_input; i++) {
        wn_value *value = NULL;
        WN_TRY(wn_dismiss(wn_scope_find(scope, message->input[i], &value)));
        WN_APPEND(scope->arena, *reads, *count, value);
    }
    for (size_t i = 0; i < message->n_attribute; i++) {
        const Onnx__GraphProto *body = message->attribute[i]->g;
        for (size_t j = 0; body && j < body->n_node; j++)
            WN_TRY(list_reads(scope, body->node[j], reads, count));
    }
    return WN_OK;
}

/* Takes `refusal`. */
static wn_status stand_in(wn_scope *scope, const Onnx__NodeProto *message, wn_status refusal,
                          wn_node *stated) {
    wn_value **reads = NULL;
    size_t count = 0;
    wn_node *node;
    wn_status status = list_reads(scope, message, &reads, &count);
    if (status)
        return wn_first_failure(status, refusal);
    WN_TRY(wn_stand_in(scope->graph, refusal, (wn_operands){reads, count}, stated->output_count,
                       &node));
    memcpy(stated->outputs, node->outputs, stated->output_count * sizeof(wn_value *));
    return WN_OK;
}

/* Whether it matters how many outputs a node has, even of those that are omitted. */
static bool counts_outputs(wn_op op) {
    return op == WN_OP_Split || (op != WN_OP_COUNT && wn_op_info(op)->family == WN_FAMILY_CONTROL);
}

static wn_status read_operator(wn_onnx_reader *reader, wn_scope *scope,
                               const Onnx__NodeProto *message, const char *op) {
    wn_node stated = {.output_count = message->n_output}, *before = scope->graph->last;
    while (stated.output_count > 1 && !message->output[stated.output_count - 1][0] &&
           !counts_outputs(wn_op_find(op)))
        stated.output_count--;
    WN_NEW(reader->arena, stated.outputs, stated.output_count);
    WN_TRY(add_source(reader, message, op, &stated));
    wn_status status = translate(reader, scope, message, &stated);
    if (wavenn_error_code(status) == WAVENN_UNSUPPORTED)
        status = stand_in(scope, message, status, &stated);
    WN_TRY(wn_context(status, "node '%s' (%s)", stated.name, op));
    WN_TRY(name_parts(reader, scope->graph, before ? before->next : scope->graph->first, &stated));
    return define_outputs(scope, message, &stated);
}

static wn_status expand_function(wn_onnx_reader *reader, wn_scope *caller,
                                 const Onnx__NodeProto *call, const Onnx__FunctionProto *function) {
    WN_TRY(check_depth(caller));
    wn_scope scope = {caller->arena, caller->tensors,      caller->graph, caller->depth + 1,
                      caller->opset, .function = function, .call = call,  .caller = caller};
    WN_TRY(wn_onnx_opset(function->opset_import, function->n_opset_import, &scope.opset));
    if (call->n_input > function->n_input || call->n_output > function->n_output)
        return wn_fail(WAVENN_INVALID, "a call has more inputs or outputs than it has");
    for (size_t i = 0; i < function->n_input; i++) {
        wn_meaning argument = {0};
        WN_TRY(wn_scope_find(caller, i < call->n_input ? call->input[i] : "", &argument.value));
        WN_TRY(wn_scope_bind(&scope, function->input[i], argument));
    }
    WN_TRY(read_nodes(reader, &scope, function->node, function->n_node));
    for (size_t i = 0; i < call->n_output; i++) {
        wn_value *result;
        if (!call->output[i][0])
            continue;
        WN_TRY(wn_scope_find(&scope, function->output[i], &result));
        wn_node *copy = wn_graph_node(caller->graph, WN_OP_Identity, &result, 1, 1);
        WN_TRY(wn_scope_define(caller, call->output[i], copy ? copy->outputs[0] : NULL));
    }
    return WN_OK;
}

static wn_status read_nodes(wn_onnx_reader *reader, wn_scope *scope, Onnx__NodeProto **nodes,
                            size_t count) {
    if ((reader->nodes_read += count) > WN_MAX_MODEL_NODES)
        return wn_fail(WAVENN_INVALID, "it has more than %d nodes", WN_MAX_MODEL_NODES);
    WN_TRY(wn_onnx_sort_nodes(nodes, count));
    for (size_t i = 0; i < count; i++) {
        const char *op;
        WN_NEED(op = qualified_name(reader->arena, nodes[i]->domain, nodes[i]->op_type));
        WN_TRY(wn_name_check(op));
        const json_t *index = json_object_get(reader->functions, op);
        if (!index) {
            WN_TRY(read_operator(reader, scope, nodes[i], op));
            continue;
        }
        wn_status status = expand_function(reader, scope, nodes[i],
                                           reader->model->functions[json_integer_value(index)]);
        WN_TRY(scope->depth ? status : wn_context(status, "function %s", op));
    }
    return WN_OK;
}

static wn_status read_output(wn_scope *scope, const Onnx__ValueInfoProto *message,
                             wn_value **out_value) {
    WN_TRY(wn_scope_find(scope, wn_field_text(message->name), out_value));
    wn_value *output = *out_value;
    if (!output)
        return wn_fail(WAVENN_INVALID, "it has no name");
    for (size_t i = 0; !scope->depth && i < scope->graph->output_count; i++)
        if (scope->graph->outputs[i] == output)
            return WN_OK;
    if (output->producer)
        WN_TRY(wn_onnx_port(message->type, output));
    wn_graph_output(scope->graph, output);
    return WN_OK;
}

wn_status wn_onnx_read_body(wn_onnx_reader *reader, wn_scope *scope, Onnx__GraphProto *message) {
    WN_TRY(read_nodes(reader, scope, message->node, message->n_node));
    if (!message->n_output || message->n_output > WN_MAX_OPERANDS)
        return wn_fail(WAVENN_INVALID, "its graph has %zu outputs", message->n_output);
    for (size_t i = 0; i < message->n_output; i++) {
        wn_value *output = NULL;
        wn_status status = wn_context(read_output(scope, message->output[i], &output),
                                      "output '%s'", wn_field_text(message->output[i]->name));
        WN_TRY(wn_port_stand_in(scope->graph, status, output, &output));
    }
    return scope->depth ? wn_graph_tidy(scope->graph) : WN_OK;
}
