/* The driver runs operations in the order that it is given. Here a node follows the one that it
 * reads as soon as it can, while that result is still in the SRAM. Of several readers the one that
 * is nearest to an output goes first: a detector's head, which exporters put last, so runs before
 * its input has to make room. */
#include "compiler/passes/edit.h"

typedef struct {
    wn_node *node;
    size_t waiting; /* inputs that are yet to be computed */
    size_t height;  /* nodes on the longest way from it to an output */
    size_t *readers, reader_count;
} entry;

typedef struct {
    entry *entries; /* in the old order */
    size_t count;
} listing;

static wn_status list_nodes(wn_arena *arena, const wn_graph *graph, listing *out) {
    size_t *places; /* of a value's producer, by its id */
    WN_NEW(arena, places, graph->value_count);
    for (wn_node *node = graph->first; node; node = node->next) {
        entry next = {node};
        for (size_t i = 0; i < node->input_count; i++) {
            if (!node->inputs[i] || !node->inputs[i]->producer)
                continue;
            WN_NEED(out->entries);
            entry *source = &out->entries[places[node->inputs[i]->id]];
            WN_APPEND(arena, source->readers, source->reader_count, out->count);
            next.waiting++;
        }
        for (size_t i = 0; i < node->output_count; i++)
            if (node->outputs[i])
                places[node->outputs[i]->id] = out->count;
        WN_APPEND(arena, out->entries, out->count, next);
    }
    for (entry *at = out->entries + out->count; at-- > out->entries;)
        for (size_t i = 0; i < at->reader_count; i++)
            at->height = WN_MAX(at->height, out->entries[at->readers[i]].height + 1);
    return WN_OK;
}

/* Puts the readers that `done` has made ready on the stack, with the first to run on top. */
static size_t push_ready(const listing *all, const entry *done, size_t *stack, size_t depth) {
    size_t base = depth;
    for (size_t i = done->reader_count; i-- > 0;) {
        size_t reader = done->readers[i], place = depth;
        if (--all->entries[reader].waiting)
            continue;
        for (; place > base && all->entries[stack[place - 1]].height < all->entries[reader].height;
             place--)
            stack[place] = stack[place - 1];
        stack[place] = reader;
        depth++;
    }
    return depth;
}

static wn_status order_nodes(wn_graph *graph, const wn_parameters *parameters) {
    (void)parameters;
    WN_SCRATCH(scratch);
    listing all = {0};
    size_t *stack, depth = 0;
    if (!graph->first)
        return WN_OK;
    WN_TRY(list_nodes(&scratch, graph, &all));
    WN_NEW(&scratch, stack, all.count);
    for (size_t i = all.count; i-- > 0;)
        if (!all.entries[i].waiting)
            stack[depth++] = i;
    while (depth) {
        const entry *next = &all.entries[stack[--depth]];
        wn_graph_move_last(graph, next->node);
        depth = push_ready(&all, next, stack, depth);
    }
    return WN_OK;
}

const wn_rewrite wn_rewrite_order_nodes = {"order_nodes", .apply_to_all = order_nodes};
