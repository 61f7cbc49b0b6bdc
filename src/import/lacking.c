#include "import/lacking.h"

#include <string.h>

#include "base/json.h"
#include "base/process.h"
#include "graph/deciding.h"

enum { MOST_ALIKE = 3, MOST_LINES = 40, MOST_CUTS = 12 };

wn_status wn_stand_in(wn_graph *graph, wn_status refusal, wn_operands inputs, size_t output_count,
                      wn_node **out_node) {
    *out_node = NULL;
    if (wavenn_error_code(refusal) != WAVENN_UNSUPPORTED)
        return refusal;
    *out_node = wn_graph_node(graph, WN_OP_Lacking, inputs.items, inputs.count, output_count);
    wn_node_set(graph, *out_node, WN_TEXT("reason", wavenn_error_message(refusal)));
    wavenn_error_free(refusal);
    WN_NEED(!graph->failure);
    return WN_OK;
}

wn_status wn_port_stand_in(wn_graph *graph, wn_status refusal, wn_value *read,
                           wn_value **out_stand_in) {
    wn_node *node;
    WN_TRY(wn_stand_in(graph, refusal, WN_IN(read), 1, &node));
    *out_stand_in = node ? node->outputs[0] : NULL;
    if (node)
        wn_graph_output(graph, *out_stand_in);
    return WN_OK;
}

typedef struct {
    wn_arena *arena;
    const wn_graph *root;
    json_t *kinds; /* from an operator and a reason to the number of nodes that have them */
    const char *lines;
    size_t count, line_count;
} listing;

static wn_status list_node(listing *list, const wn_node *node) {
    wn_source source = wn_node_source(list->root, node);
    const char *reason = wn_node_text(node, "reason", ""), *kind;
    WN_NEED(kind = wn_arena_printf(list->arena, "%s %s", source.op, reason));
    json_int_t alike = json_integer_value(json_object_get(list->kinds, kind));
    WN_NEED(json_object_set_new_nocheck(list->kinds, kind, json_integer(alike + 1)) == 0);
    list->count++;
    if (alike >= MOST_ALIKE || list->line_count == MOST_LINES)
        return WN_OK;
    list->line_count++;
    WN_NEED(list->lines = node->origin_count
                              ? wn_arena_printf(list->arena, "%s\n  node '%s' (%s): %s",
                                                list->lines, source.name, source.op, reason)
                              : wn_arena_printf(list->arena, "%s\n  %s", list->lines, reason));
    return WN_OK;
}

static wn_status list_graph(listing *list, const wn_graph *graph) {
    WN_EACH_NODE (node, graph) {
        if (node->op == WN_OP_Lacking)
            WN_TRY(list_node(list, node));
        for (size_t i = 0; i < node->attr_count; i++)
            if (node->attrs[i].kind == WN_ATTR_GRAPH)
                WN_TRY(list_graph(list, node->attrs[i].graph));
    }
    return WN_OK;
}

static bool lacks(const wn_node *node) {
    return node->op == WN_OP_Lacking;
}

static bool is_layer(const wn_node *node) {
    return node->op == WN_OP_Conv || node->op == WN_OP_ConvTranspose || node->op == WN_OP_Gemm ||
           node->op == WN_OP_MatMul || node->op == WN_OP_QLinearConv ||
           wn_op_info(node->op)->family == WN_FAMILY_RECURRENT;
}

/* As a shell takes it for one word. NULL without memory. */
static const char *quoted(wn_arena *arena, const char *name) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/.:-";
    return name[strspn(name, plain)] ? wn_shell_quoted(arena, name) : name;
}

/* The computed values that the stand-ins and their followers read, and the other outputs. The flags
 * are NULL if a layer follows a stand-in. */
static wn_status find_cut(wn_arena *arena, const wn_graph *graph, bool **out_flags) {
    bool *varies, *past, *cut;
    *out_flags = NULL;
    WN_TRY(wn_mark_varying(arena, graph, &varies));
    WN_NEW(arena, past, graph->value_count);
    WN_NEW(arena, cut, graph->value_count);
    WN_EACH_NODE (node, graph) {
        if (!wn_any_within(node, lacks) && !wn_any_input(node, past))
            continue;
        if (is_layer(node))
            return WN_OK;
        wn_flag_outputs(node, past, true);
        wn_flag_inputs(node, cut);
    }
    for (size_t i = 0; i < graph->value_count; i++)
        cut[i] = (cut[i] || wn_graph_is_output(graph, graph->values[i])) && varies[i] && !past[i] &&
                 graph->values[i]->producer;
    *out_flags = cut;
    return WN_OK;
}

/* A message shows a control character as an escape, which is another name. */
static bool can_be_typed(const char *name) {
    for (const uint8_t *at = (const uint8_t *)name; *at; at++)
        if (*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0))
            return false;
    return !wn_name_is_made_up(name);
}

/* Gives "" if no cut would do, or if it has too many tensors or one that a user cannot name. */
static wn_status spell_cut(wn_arena *arena, const wn_graph *graph, const char **out_words) {
    bool *cut;
    const char *words = *out_words = "", *word;
    WN_TRY(find_cut(arena, graph, &cut));
    for (size_t i = 0, count = 0; cut && i < graph->value_count; i++) {
        if (!cut[i])
            continue;
        if (++count > MOST_CUTS || !can_be_typed(graph->values[i]->name))
            return WN_OK;
        WN_NEED(word = quoted(arena, graph->values[i]->name));
        WN_NEED(words = wn_arena_printf(arena, "%s --cut %s", words, word));
    }
    *out_words = words;
    return WN_OK;
}

wn_status wn_refuse_lacking(const wn_graph *graph) {
    WN_SCRATCH(scratch);
    listing list = {&scratch, graph, .lines = ""};
    const char *cut;
    WN_NEED(list.kinds = wn_json_own(&scratch, json_object()));
    WN_TRY(list_graph(&list, graph));
    if (!list.count)
        return WN_OK;
    WN_TRY(spell_cut(&scratch, graph, &cut));
    if (list.count > list.line_count)
        WN_NEED(list.lines = wn_arena_printf(&scratch, "%s\n  and %zu more%s", list.lines,
                                             list.count - list.line_count,
                                             list.line_count < MOST_LINES ? " like those" : ""));
    wn_status refusal = list.count == 1
                            ? wn_fail(WAVENN_UNSUPPORTED, "%s", list.lines + strlen("\n  "))
                            : wn_fail(WAVENN_UNSUPPORTED, "%zu parts of it are not supported:%s",
                                      list.count, list.lines);
    return *cut ? wn_hint(refusal, "to end the model before that, import it with%s", cut) : refusal;
}
