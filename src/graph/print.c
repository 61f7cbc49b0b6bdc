#include "graph/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NUMBERS = 16, MOST_SOURCES = 4 };

static void print_name(FILE *out, const char *name) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./:~-";
    if (*name && !name[strspn(name, plain)] && strcmp(name, "_") != 0) {
        fputs(name, out);
        return;
    }
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            fprintf(out, "\\x%02x", *at);
        else
            fputc(*at, out);
    fputc('"', out);
}

/* With the fewest digits that tell it from its neighbours. */
static void print_real(FILE *out, double number, bool is_double) {
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (is_double ? strtod(text, NULL) == number : strtof(text, NULL) == (float)number)
            break;
    }
    fputs(text, out);
}

static void print_number(FILE *out, wn_type type, const void *data, size_t index) {
    if (type == WAVENN_I64)
        fprintf(out, "%" PRId64, ((const int64_t *)data)[index]);
    else if (type == WAVENN_U64)
        fprintf(out, "%" PRIu64, ((const uint64_t *)data)[index]);
    else if (wn_type_is_float(type))
        print_real(out, wn_element_load(type, data, index), type == WAVENN_F64);
    else
        fprintf(out, "%.0f", wn_element_load(type, data, index));
}

static void print_numbers(FILE *out, wn_type type, const void *data, size_t count) {
    if (count > MOST_NUMBERS) {
        fprintf(out, "#%.16s", wn_hash(data, count * wn_type_size(type)).hex);
        return;
    }
    fputc('{', out);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        print_number(out, type, data, i);
    }
    fputc('}', out);
}

static void print_tensor(FILE *out, const wn_tensor *tensor) {
    fprintf(out, "%s%s", wn_type_name(tensor->type), wn_shape_text(&tensor->shape).text);
    if (!tensor->data)
        return;
    fputc(' ', out);
    print_numbers(out, tensor->type, tensor->data, wn_shape_count(&tensor->shape));
}

static void print_quant(FILE *out, const wn_quant *quant) {
    if (quant->count == 1) {
        fputs(" scale=", out);
        print_real(out, quant->scales[0], false);
        fprintf(out, " zero=%" PRId32, quant->zero_points[0]);
    } else if (quant->count) {
        fprintf(out, " axis=%d scales=", quant->axis);
        print_numbers(out, WAVENN_F32, quant->scales, quant->count);
        fputs(" zeros=", out);
        print_numbers(out, WAVENN_I32, quant->zero_points, quant->count);
    }
}

/* A constant is described wherever it is read, and needs no name that was only made up. */
static void print_value(FILE *out, const wn_value *value, bool described) {
    if (!value) {
        fputc('_', out);
        return;
    }
    bool named = !value->data || !wn_name_is_made_up(value->name);
    if (named)
        print_name(out, value->name);
    if (!described && !value->data)
        return;
    wn_tensor tensor = wn_value_tensor(value);
    fputs(named ? " " : "", out);
    print_tensor(out, &tensor);
    print_quant(out, &value->quant);
}

static void print_values(FILE *out, wn_value *const *values, size_t count, bool described) {
    for (size_t i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        print_value(out, values[i], described);
    }
}

static void print_graph(FILE *out, const wn_graph *graph);

static void print_element(FILE *out, const wn_attr *attr, size_t index) {
    switch (attr->kind) {
    case WN_ATTR_INTS: fprintf(out, "%" PRId64, attr->ints[index]); break;
    case WN_ATTR_FLOATS: print_real(out, attr->floats[index], false); break;
    case WN_ATTR_TEXTS: print_name(out, attr->texts[index]); break;
    case WN_ATTR_TENSOR: print_tensor(out, attr->tensor); break;
    case WN_ATTR_GRAPH: print_graph(out, attr->graph); break;
    }
}

/* The attribute that follows `last` in the order of names. */
static const wn_attr *next_attr(const wn_node *node, const wn_attr *last) {
    const wn_attr *next = NULL;
    for (size_t i = 0; i < node->attr_count; i++) {
        const wn_attr *attr = &node->attrs[i];
        if ((!last || strcmp(attr->name, last->name) > 0) &&
            (!next || strcmp(attr->name, next->name) < 0))
            next = attr;
    }
    return next;
}

static void print_sources(FILE *out, const wn_graph *graph, const wn_node *node) {
    size_t count = graph->source_count ? node->origin_count : 0; /* A branch has no sources. */
    for (size_t i = 0; i < WN_MIN(count, MOST_SOURCES); i++) {
        fputs(i ? ", " : "  # ", out);
        print_name(out, graph->sources[node->origins[i]].name);
    }
    if (count > MOST_SOURCES)
        fprintf(out, " and %zu more", count - MOST_SOURCES);
}

static void print_node(FILE *out, const wn_graph *graph, const wn_node *node) {
    print_values(out, node->outputs, node->output_count, true);
    fprintf(out, " = %s(", wn_op_name(node->op));
    print_values(out, node->inputs, node->input_count, false);
    fputc(')', out);
    for (const wn_attr *attr = next_attr(node, NULL); attr; attr = next_attr(node, attr)) {
        fprintf(out, " %s=", attr->name);
        for (size_t i = 0; i < attr->count; i++) {
            fputs(i ? "," : "", out);
            print_element(out, attr, i);
        }
    }
    print_sources(out, graph, node);
    fputc('\n', out);
}

static void print_ports(FILE *out, const char *kind, wn_value *const *ports, size_t count) {
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s ", kind);
        print_value(out, ports[i], true);
        fputc('\n', out);
    }
}

static void print_graph(FILE *out, const wn_graph *graph) {
    print_ports(out, "input", graph->inputs, graph->input_count);
    for (const wn_node *node = graph->first; node; node = node->next)
        print_node(out, graph, node);
    print_ports(out, "output", graph->outputs, graph->output_count);
    for (size_t i = 0; i < graph->attachments.count; i++) {
        fputs("attachment ", out);
        print_name(out, graph->attachments.items[i].name);
        fputc(' ', out);
        print_tensor(out, &graph->attachments.items[i]);
        fputc('\n', out);
    }
}

wn_status wn_graph_print(wn_arena *arena, const wn_graph *graph, const char **out_text) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    WN_NEED(out);
    print_graph(out, graph);
    bool whole = !ferror(out);
    whole &= fclose(out) == 0;
    WN_TRY(wn_arena_defer(arena, free, text));
    WN_NEED(whole && text);
    *out_text = text;
    return WN_OK;
}

wn_status wn_graph_hash(const wn_graph *graph, wn_digest *out_digest) {
    WN_SCRATCH(scratch);
    const char *text;
    WN_TRY(wn_graph_print(&scratch, graph, &text));
    *out_digest = wn_hash(text, strlen(text));
    return WN_OK;
}
