/* A tail from its message. This checks what inference, which comes with each run, does not. */
#include <string.h>

#include "graph/stream_layout.h"
#include "graph/tail.h"
#include "package/store.h"

static const wn_value *output_named(const wn_graph *graph, const char *name) {
    for (size_t i = 0; graph && i < graph->output_count; i++)
        if (strcmp(graph->outputs[i]->name, name) == 0)
            return graph->outputs[i];
    return NULL;
}

/* `between` is NULL, or a part that has run since the body. */
static wn_status check_part(const wn_graph *part, const wn_graph *body, const wn_graph *between) {
    WN_SOUND(part->source_count == body->source_count, "it is of another model");
    for (size_t i = 0; i < part->value_count; i++)
        WN_SOUND(!part->values[i]->quant.count, "'%s' is quantised", part->values[i]->name);
    for (size_t i = 0; i < part->input_count; i++) {
        const wn_value *input = part->inputs[i], *given = output_named(between, input->name);
        given = given ? given : output_named(body, input->name);
        WN_SOUND(given && given->type == input->type &&
                     wn_shape_equal(&given->shape, &input->shape),
                 "nothing gives its input '%s'", input->name);
    }
    return WN_OK;
}

static wn_status check_selection(const wn_graph *selection) {
    WN_SOUND(selection->output_count, "it has no output");
    WN_EACH_NODE (node, selection)
        WN_SOUND(node->op != WN_OP_Either || (node->input_count == 3 && node->inputs[0] &&
                                              node->inputs[1] && node->inputs[2]),
                 "node '%s' lacks a condition or a branch", node->name);
    return WN_OK;
}

wn_status wn_stored_tail(const wn_store *store, const Wn__Tail *message, wn_graph *body) {
    wn_tail *tail;
    WN_NEW(store->arena, tail, 1);
    WN_SOUND(!wn_graph_streams(body), "it follows a stream");
    WN_TRY(wn_stored_graph(store, message->decoding, &tail->decoding));
    WN_TRY(wn_stored_selection(store, message->selection, &tail->selection));
    WN_TRY(check_part(tail->decoding, body, NULL));
    WN_TRY(check_part(tail->selection, body, tail->decoding));
    WN_TRY(check_selection(tail->selection));
    body->tail = tail;
    return WN_OK;
}
