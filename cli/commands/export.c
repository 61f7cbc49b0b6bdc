/* wavenn export: the NBG, for a board that only loads files. */
#include "tools/export/export.h"

#include <string.h>

#include "cli.h"
#include "package/seal.h"
#include "tools/export/folder.h"

static void print_side(cli_call *call, const json_t *ports, const char *side) {
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i), *shape = json_object_get(port, "shape");
        const char *name = wn_field(port, "name"), *layout = wn_field(port, "layout");
        cli_print(call, "  %-6s %-3zu %s  %s ", side, i, *name ? name : wn_field(port, "value"),
                  wn_field(port, "type"));
        for (size_t axis = 0; axis < json_array_size(shape); axis++)
            cli_print(call, "%c%lld", axis ? ',' : '[',
                      json_integer_value(json_array_get(shape, axis)));
        cli_print(call, "]");
        if (wn_number(port, "scale"))
            cli_print(call, ", scale %.9g, zero point %.0f", wn_number(port, "scale"),
                      wn_number(port, "zero_point"));
        cli_print(call, "%s\n",
                  strcmp(layout, "steps") == 0  ? "; needs the steps in " WN_EXPORT_PORTS
                  : strcmp(layout, "NCHW") == 0 ? "; the model's NHWC, with the channels first"
                                                : "");
    }
}

static void print_summary(cli_call *call, const char *folder, const json_t *ports) {
    const json_t *nbg = json_object_get(ports, "nbg");
    const char *loader =
        json_string_value(json_array_get(json_object_get(nbg, "known_to_load"), 0));
    cli_print(
        call, "Wrote %s: " WN_EXPORT_NBG " of version %s for %s (%s), and " WN_EXPORT_PORTS "\n",
        folder, wn_field(nbg, "version"), wn_field(nbg, "target"), wn_field(nbg, "target_id"));
    print_side(call, json_object_get(ports, "inputs"), "input");
    print_side(call, json_object_get(ports, "outputs"), "output");
    cli_print(call, "  samples    %zu, with the outputs that the %s gave\n",
              json_array_size(json_object_get(ports, "samples")), wn_field(nbg, "qualified_on"));
    cli_print(call, "  loaded by  %s\n",
              loader ? loader : "no board's driver that wavenn knows of");
    if (*wn_field(nbg, "outlook"))
        cli_print(call, "  outlook    %s\n", wn_field(nbg, "outlook"));
    if (*wn_field(nbg, "advice"))
        cli_print(call, "  advice     %s\n", wn_field(nbg, "advice"));
}

static wn_status run(cli_call *call) {
    const char *folder = NULL;
    wn_export_options options = {.reporter = &call->reporter};
    const wn_flag flags[] = {
        {"output", WN_FLAG_TEXT, &folder, "DIR", "the folder to make", 'o', WN_WRITES_EXPORT},
        {"runtime", WN_FLAG_TEXT, &options.runtime, "ID",
         "which build, as inspect lists them (default: the likeliest to load)"},
        {0}};
    WN_TRY(cli_parse(call, flags));
    if (!folder)
        return wn_fail(WAVENN_USAGE, "export needs -o DIR");
    WN_TRY(cli_check_outputs(call));
    options.force = call->force;
    json_t *ports;
    WN_TRY(wn_export(&call->arena, call->operands.items[0], folder, &options, &ports));
    print_summary(call, folder, ports);
    WN_TRY(wn_json_set(call->result, "folder", wn_json_text(folder)));
    return wn_json_set(call->result, "ports", json_incref(ports));
}

const cli_command cli_export = {"export",
                                "PKG -o DIR",
                                "Write a package's NBG, its ports and samples, for other runtimes",
                                1,
                                1,
                                run,
                                WN_READS_MODEL};
