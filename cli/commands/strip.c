/* wavenn strip: the copy of a package that a product ships. */
#include "tools/strip.h"

#include "cli.h"

static wn_status run(cli_call *call) {
    const char *output = NULL;
    const wn_flag flags[] = {{"output", WN_FLAG_TEXT, &output, "PKG", "the package folder to make",
                              'o', WN_WRITES_PACKAGE},
                             {0}};
    WN_TRY(cli_parse(call, flags));
    if (!output)
        return wn_fail(WAVENN_USAGE, "strip needs -o PKG: it makes a copy, since only the whole "
                                     "package can be compiled and qualified again");
    WN_TRY(cli_check_outputs(call));
    wn_stripped made;
    WN_TRY(wn_strip(&call->arena, call->operands.items[0], output, call->force, &call->reporter,
                    &made));
    json_auto_t *ids = json_array();
    cli_print(call, "Wrote %s, %zu kB\n", output, (made.bytes + 999) / 1000);
    for (size_t i = 0; i < made.runtimes.count; i++) {
        cli_print(call, "  qualified for %s\n", made.runtimes.items[i]);
        WN_TRY(wn_json_append(ids, wn_json_text(made.runtimes.items[i])));
    }
    if (!made.runtimes.count)
        cli_print(call, "  It has no qualified build, and runs on the CPU alone.\n");
    WN_TRY(wn_json_set(call->result, "package", wn_json_text(output)));
    WN_TRY(wn_json_set(call->result, "bytes", json_integer((json_int_t)made.bytes)));
    return wn_json_set(call->result, "runtimes", json_incref(ids));
}

const cli_command cli_strip = {
    "strip", "PKG -o PKG",  "Copy a package without what only the compiler needs", 1, 1,
    run,     WN_READS_MODEL};
