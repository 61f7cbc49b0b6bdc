#include "import/cut.h"

#include <ctype.h>
#include <string.h>

enum { NEAREST = 3, LONGEST_COMPARED = 200 };

/* The edits that turn one into the other, whatever their case. Long names differ at their ends. */
static size_t distance(const char *a, const char *b) {
    a += WN_MAX(strlen(a), LONGEST_COMPARED) - LONGEST_COMPARED;
    b += WN_MAX(strlen(b), LONGEST_COMPARED) - LONGEST_COMPARED;
    size_t row[LONGEST_COMPARED + 1] = {0}, length = strlen(b);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = WN_MIN(changed, 1 + WN_MIN(row[j], row[j - 1]));
        }
    }
    return row[length];
}

static wn_status hint_nearest(wn_status refusal, const wn_graph *graph, const char *name) {
    struct {
        const char *name;
        size_t distance;
    } nearest[NEAREST + 1] = {0};
    for (size_t i = 0; i < graph->value_count; i++) {
        const wn_value *value = graph->values[i];
        if (!value->producer || wn_name_is_made_up(value->name))
            continue;
        size_t own = distance(name, value->name), at = NEAREST;
        for (; at && (!nearest[at - 1].name || own < nearest[at - 1].distance); at--)
            nearest[at] = nearest[at - 1];
        nearest[at].name = value->name;
        nearest[at].distance = own;
    }
    for (size_t i = 0; i < NEAREST && nearest[i].name; i++)
        refusal = wn_hint(refusal, "%s'%s'", i ? "" : "the nearest are ", nearest[i].name);
    return refusal;
}

/* A tensor, or else the result of a node as reports name it. An importer may have made several
 * nodes of that one. */
static wn_value *find(const wn_graph *graph, const char *name) {
    wn_value *value = wn_graph_find(graph, name);
    for (const wn_node *node = graph->last; node && !value; node = node->previous)
        if (node->output_count == 1 && strcmp(wn_node_source(graph, node).name, name) == 0 &&
            node->outputs[0] && !wn_name_is_made_up(node->outputs[0]->name))
            value = node->outputs[0];
    return value;
}

static wn_status add_output(wn_graph *graph, const char *name) {
    wn_value *value = find(graph, name);
    if (!value)
        return hint_nearest(wn_fail(WAVENN_INVALID, "--cut: there is no tensor '%s'", name), graph,
                            name);
    if (!value->producer)
        return wn_fail(WAVENN_INVALID, "--cut: '%s' is %s, and no node's result", name,
                       value->data ? "a constant" : "an input");
    if (!wn_graph_is_output(graph, value))
        wn_graph_output(graph, value);
    return WN_OK;
}

static wn_status add_outputs(wn_graph *graph, const char *item) {
    WN_SCRATCH(scratch);
    char *rest;
    if (find(graph, item))
        return add_output(graph, item);
    WN_NEED(rest = wn_arena_text(&scratch, item));
    for (char *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " \t");
        for (char *end = name + strlen(name); end > name && isspace((uint8_t)end[-1]);)
            *--end = '\0';
        if (*name)
            WN_TRY(add_output(graph, name));
    }
    return WN_OK;
}

wn_status wn_graph_cut(wn_graph *graph, wn_cut cut) {
    if (!cut.count || graph->failure)
        return wn_graph_tidy(graph);
    graph->output_count = 0;
    for (size_t i = 0; i < cut.count; i++)
        WN_TRY(add_outputs(graph, cut.items[i]));
    WN_TRY(wn_graph_tidy(graph));
    if (!graph->output_count)
        return wn_fail(WAVENN_USAGE, "--cut names no tensor");
    size_t kept = 0;
    for (size_t i = 0; i < graph->input_count; i++)
        if (graph->inputs[i]->uses)
            graph->inputs[kept++] = graph->inputs[i];
    graph->input_count = kept;
    return wn_graph_tidy(graph);
}
