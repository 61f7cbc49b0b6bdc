/* wavenn inspect: what a package, a model or an NBG holds. It opens no device. */
#include "tools/inspect.h"

#include <string.h>

#include "base/file.h"
#include "device/target.h"
#include "package/seal.h"
#include "summary.h"
#include "tools/flags/import.h"

static void print_nbg(cli_call *call, const char *path, const json_t *summary) {
    uint32_t product_id = (uint32_t)json_integer_value(json_object_get(summary, "target"));
    const wn_target *target = wn_target_with_id(product_id);
    cli_print(call, "%s: an NBG of version 0x%x for target 0x%x (%s)\n", path,
              (unsigned)json_integer_value(json_object_get(summary, "version")), product_id,
              target ? target->name : "not one of wavenn's");
    cli_print_ports(call, summary);
}

static void print_runtimes(cli_call *call, const json_t *runtimes) {
    for (size_t i = 0; i < json_array_size(runtimes); i++) {
        const json_t *runtime = json_array_get(runtimes, i);
        const char *failure = wn_field(runtime, "failure"), *sdk = wn_field(runtime, "sdk");
        cli_print(call, "  %-10s %s%s%s: %s%s%s\n", wn_field(runtime, "kind"),
                  wn_field(runtime, "id"), *sdk ? ", SDK " : "", sdk,
                  json_is_true(json_object_get(runtime, "qualified")) ? "qualified"
                                                                      : "not qualified",
                  *failure ? ": " : "", failure);
        if (json_is_true(json_object_get(runtime, "weaker_gates")))
            cli_print(call,
                      "  %-10s under the weaker gates of an earlier release; `wavenn qualify` "
                      "applies today's\n",
                      "");
    }
}

static wn_status print_graph(cli_call *call, const char *path, const json_t *summary) {
    const char *precision = wn_field(summary, "precision");
    cli_print(call, "%s: a %s for %s%s%s%s\n", path, wn_field(summary, "kind"),
              wn_field(summary, "target"), *precision ? ", " : "", precision,
              json_is_true(json_object_get(summary, "compiled")) ? "" : ", not compiled");
    if (wn_number(summary, "format") == 1)
        cli_print(call, "  %-10s 1; `wavenn upgrade %s` makes it open faster\n", "format", path);
    if (json_is_true(json_object_get(summary, "stripped")))
        cli_print(call, "  %-10s it can be run, but not compiled or qualified\n", "stripped");
    cli_print_ports(call, summary);
    cli_print_placement(call, summary);
    print_runtimes(call, json_object_get(summary, "runtimes"));
    return cli_print_nodes(call, summary);
}

static wn_status write_page(cli_call *call, const char *path, const json_t *summary,
                            const char *page_path) {
    const char *html;
    WN_TRY(wn_inspect_page(&call->arena, summary, path, &html));
    WN_TRY(wn_file_write(page_path, html, strlen(html), call->force));
    cli_print(call, "Wrote %s\n", page_path);
    return WN_OK;
}

static wn_status run(cli_call *call) {
    const char *page_path = NULL, *target = NULL;
    wn_shape_flags shape_flags = {0};
    const wn_flag flags[] = {{"html", WN_FLAG_TEXT, &page_path, "FILE",
                              "write a self-contained page", .use = WN_WRITES_FILE},
                             {"target", WN_FLAG_TEXT, &target, "CHIP",
                              "the chip for a bare model (default " WN_DEFAULT_TARGET ")",
                              .choices = wn_target_name_at},
                             wn_shape_group(&shape_flags),
                             {0}};
    WN_TRY(cli_parse(call, flags));
    const char *path = call->operands.items[0];
    WN_TRY(cli_check_outputs(call));
    wn_tensors shapes;
    json_t *summary;
    WN_TRY(wn_shape_flags_resolve(&call->arena, &shape_flags, &shapes));
    WN_TRY(wn_inspect(&call->arena, path, target, shapes, &summary));
    WN_NEED(json_object_update(call->result, summary) == 0);

    bool is_nbg = strcmp(wn_field(summary, "kind"), "nbg") == 0;
    if (page_path && is_nbg)
        return wn_fail(WAVENN_USAGE,
                       "--html needs a package or a model: an NBG has no graph to show");
    if (page_path)
        return write_page(call, path, summary, page_path);
    if (!is_nbg)
        return print_graph(call, path, summary);
    print_nbg(call, path, summary);
    return WN_OK;
}

const cli_command cli_inspect = {
    "inspect", "PKG|MODEL|FILE.nb", "Show where each node runs, why, and what it costs", 1, 1,
    run,       WN_READS_MODEL};
