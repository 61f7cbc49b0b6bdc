#include "summary.h"

#include <stdio.h>
#include <string.h>

#include "package/seal.h"
#include "tools/inspect.h"

enum { WIDEST_NAME = 64, SCREENFUL = 20 };

typedef struct {
    char text[32];
} figure;

/* With commas between thousands. */
static figure grouped(double count) {
    char digits[21];
    int length = snprintf(digits, sizeof digits, "%lld", (long long)count);
    figure result = {0};
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}

static void print_port_list(cli_call *call, const char *label, const json_t *ports) {
    size_t carried = 0;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        if (strncmp(wn_field(json_array_get(ports, i), "name"), "stream.", strlen("stream.")) ==
            0) {
            carried++;
            continue;
        }
        const json_t *port = json_array_get(ports, i), *sizes = json_object_get(port, "shape");
        wn_shape shape = {.rank = json_is_array(sizes) ? (int)json_array_size(sizes) : -1};
        for (int axis = 0; axis < WN_MIN(shape.rank, WAVENN_MAX_RANK); axis++) {
            const json_t *size = json_array_get(sizes, axis);
            shape.dims[axis] = json_is_integer(size) ? json_integer_value(size) : -1;
        }
        cli_print(call, "  %-10s %s  %s %s", label, wn_field(port, "name"), wn_field(port, "type"),
                  wn_shape_text(&shape).text);
        if (wn_number(port, "scale"))
            cli_print(call, ", scale %.9g, zero point %g", wn_number(port, "scale"),
                      wn_number(port, "zero_point"));
        cli_print(call, "\n");
    }
    if (carried)
        cli_print(call, "  %-10s %zu more, which the stream looks after\n", label, carried);
}

void cli_print_ports(cli_call *call, const json_t *summary) {
    print_port_list(call, "input", json_object_get(summary, "inputs"));
    print_port_list(call, "output", json_object_get(summary, "outputs"));
}

static size_t count_cpu_nodes(const json_t *nodes) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        count += strcmp(wn_field(json_array_get(nodes, i), "engine"), "CPU") == 0;
    return count;
}

/* Packages of earlier releases have none of these figures. */
static void print_bounds(cli_call *call, const json_t *summary) {
    const json_t *bounds = json_object_get(summary, "bounds");
    double cycles = wn_number(summary, "cycles"), floor = wn_number(summary, "floor");
    if (!bounds || !cycles)
        return;
    cli_print(call, "  %-10s %.0f%% arithmetic, %.0f%% DDR (%s bytes), %.0f%% TP", "bound by",
              100 * wn_number(bounds, "arithmetic") / cycles,
              100 * wn_number(bounds, "DDR") / cycles, grouped(wn_number(summary, "traffic")).text,
              100 * wn_number(bounds, "TP") / cycles);
    if (floor)
        cli_print(call, "; %.1f times the floor", cycles / floor);
    cli_print(call, "\n");
}

void cli_print_placement(cli_call *call, const json_t *summary) {
    if (json_object_get(summary, "unplaced")) {
        cli_print(call, "  not placed: %s\n", wn_field(summary, "unplaced"));
        return;
    }
    bool compiled = json_is_true(json_object_get(summary, "compiled"));
    double partitions = wn_number(summary, "partitions");
    size_t on_cpu = count_cpu_nodes(json_object_get(summary, "nodes"));
    cli_print(call,
              "  %-10s %.1f%% of the MACs on the NPU, in %.0f partition%s; %zu node%s on the CPU\n",
              compiled ? "placement" : "forecast", 100 * wn_number(summary, "npu_mac_fraction"),
              partitions, partitions == 1 ? "" : "s", on_cpu, on_cpu == 1 ? "" : "s");
    const json_t *engines = json_object_get(summary, "engines");
    if (compiled)
        cli_print(call, "  %-10s %.0f NN, %.0f TP, %.0f shader\n", "operations",
                  wn_number(engines, "NN"), wn_number(engines, "TP"), wn_number(engines, "SH"));
    if (wn_number(summary, "cycles"))
        cli_print(call, "  %-10s %s (the vendor's estimate, not a measurement)\n", "cycles",
                  grouped(wn_number(summary, "cycles")).text);
    print_bounds(call, summary);
    double unpriced = wn_number(summary, "unpriced");
    if (unpriced)
        cli_print(call, "  %-10s %.0f operation%s, whose arithmetic that estimate leaves out\n",
                  "unpriced", unpriced, unpriced == 1 ? "" : "s");
    const json_t *estimate = json_object_get(summary, "estimate");
    if (json_is_object(estimate))
        cli_print(call,
                  "  %-10s %.2f ms by estimate: NPU %.2f, calls %.2f, copies %.2f, CPU %.2f\n",
                  "a run", wn_number(estimate, "total_us") / 1e3,
                  wn_number(estimate, "npu_us") / 1e3, wn_number(estimate, "calls_us") / 1e3,
                  wn_number(estimate, "copies_us") / 1e3, wn_number(estimate, "cpu_us") / 1e3);
    if (json_is_string(json_object_get(summary, "strict_obstacle")))
        cli_print(call, "  %-10s would refuse it, for the nodes on the CPU\n", "strict");
}

int cli_column_width(const json_t *rows, const char *key, const char *heading) {
    size_t width = strlen(heading);
    for (size_t i = 0; i < json_array_size(rows); i++)
        width = WN_MAX(width, strlen(wn_field(json_array_get(rows, i), key)));
    return (int)WN_MIN(width, WIDEST_NAME);
}

static void print_costs(cli_call *call, const json_t *node) {
    double cycles = wn_number(node, "cycles"), floor = wn_number(node, "floor");
    figure distance = {"-"};
    if (cycles && floor)
        snprintf(distance.text, sizeof distance.text, "%.1f", cycles / floor);
    const char *bound = wn_number(node, "unpriced") ? "unpriced"
                        : cycles                    ? wn_field(node, "bound")
                                                    : "-";
    cli_print(call, "%-10s  %10s  %7s  ", bound,
              cycles ? grouped(wn_number(node, "traffic")).text : "-", distance.text);
}

static void print_table(cli_call *call, const json_t *summary) {
    const json_t *nodes = json_object_get(summary, "nodes");
    int name_width = cli_column_width(nodes, "name", "node");
    int op_width = cli_column_width(nodes, "op", "operator");
    bool has_bounds = wn_number(summary, "cycles") && json_object_get(summary, "bounds");
    cli_print(call, "\n  %-*s  %-*s  %-6s  %11s  ", name_width, "node", op_width, "operator",
              "engine", "est. cycles");
    if (has_bounds)
        cli_print(call, "%-10s  %10s  %7s  ", "bound", "DDR bytes", "x floor");
    cli_print(call, "reason\n");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        double cycles = wn_number(node, "cycles");
        cli_print(call, "  %-*s  %-*s  %-6s  %11s  ", name_width, wn_field(node, "name"), op_width,
                  wn_field(node, "op"), wn_field(node, "engine"),
                  cycles ? grouped(cycles).text : "-");
        if (has_bounds)
            print_costs(call, node);
        cli_print(call, "%s\n", wn_field(node, "reason"));
    }
}

/* From each value of `key` to the nodes of that engine which have it, in the order of their first.
 */
static wn_status group_nodes(const json_t *nodes, const char *engine, const char *key,
                             json_t *groups) {
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        json_t *node = json_array_get(nodes, i);
        const char *value = wn_field(node, key);
        if (strcmp(wn_field(node, "engine"), engine) != 0)
            continue;
        if (!json_object_get(groups, value))
            WN_TRY(wn_json_set(groups, value, json_array()));
        WN_TRY(wn_json_append(json_object_get(groups, value), json_incref(node)));
    }
    return WN_OK;
}

static wn_status print_operators(cli_call *call, const json_t *nodes) {
    json_auto_t *groups = json_object();
    const char *op, *before = "  operators  ";
    json_t *group;
    WN_NEED(groups);
    WN_TRY(group_nodes(nodes, "", "op", groups));
    json_object_foreach (groups, op, group) {
        cli_print(call, "%s%zu %s", before, json_array_size(group), op);
        before = ", ";
    }
    if (json_object_size(groups))
        cli_print(call, "\n");
    return WN_OK;
}

static wn_status print_reasons(cli_call *call, const json_t *nodes) {
    json_auto_t *groups = json_object();
    const char *reason;
    json_t *group;
    size_t shown = 0;
    WN_NEED(groups);
    WN_TRY(group_nodes(nodes, "CPU", "reason", groups));
    if (json_object_size(groups))
        cli_print(call, "\nOn the CPU:\n");
    json_object_foreach (groups, reason, group) {
        const json_t *first = json_array_get(group, 0);
        if (shown++ == SCREENFUL) {
            cli_print(call, "  and others, for %zu more reasons\n",
                      json_object_size(groups) - SCREENFUL);
            break;
        }
        cli_print(call, "  '%s' (%s)", wn_field(first, "name"), wn_field(first, "op"));
        if (json_array_size(group) > 1)
            cli_print(call, " and %zu more", json_array_size(group) - 1);
        cli_print(call, ": %s\n", reason);
    }
    return WN_OK;
}

wn_status cli_print_nodes(cli_call *call, const json_t *summary) {
    const json_t *nodes = json_object_get(summary, "nodes");
    bool is_long = json_array_size(nodes) > SCREENFUL;
    if (json_object_get(summary, "unplaced"))
        return print_operators(call, nodes);
    if (!is_long || wn_number(summary, "partitions"))
        print_table(call, summary);
    return is_long ? print_reasons(call, nodes) : WN_OK;
}

wn_status cli_show_package(cli_call *call, const char *verb, const char *path,
                           const char *runtime_id) {
    json_t *summary;
    WN_TRY(wn_inspect_build(&call->arena, path, runtime_id, &summary));
    WN_NEED(json_object_update(call->result, summary) == 0);
    WN_TRY(wn_json_set(call->result, "package", wn_json_text(path)));
    cli_print(call, "%s %s for %s, %s\n", verb, path, wn_field(summary, "target"),
              wn_field(summary, "precision"));
    cli_print_ports(call, summary);
    cli_print_placement(call, summary);
    return WN_OK;
}
