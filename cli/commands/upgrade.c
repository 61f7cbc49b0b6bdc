/* wavenn upgrade: a package of an older format into today's, in place. */
#include "package/upgrade.h"

#include "cli.h"
#include "package/build.h"

/* A damaged build stays as it is, and is refused as before. */
static wn_status report_damage(cli_call *call, const wn_package *package) {
    wn_paths ids;
    WN_TRY(wn_build_list(&call->arena, package, &ids));
    for (size_t i = 0; i < ids.count; i++) {
        WN_SCRATCH(scratch);
        wn_build build;
        wn_program *program;
        wn_status damage = wn_build_read(&scratch, package, ids.items[i], &build);
        if (!damage)
            damage = wn_build_program(&scratch, package, &build, false, &program);
        if (damage && !wn_is_mishap(damage))
            wn_notice(&call->reporter, "%s", wavenn_error_message(damage));
        WN_TRY(wn_dismiss(damage));
    }
    return WN_OK;
}

static wn_status run(cli_call *call) {
    WN_TRY(cli_parse(call, NULL));
    WN_TRY(cli_check_outputs(call));
    const char *path = call->operands.items[0];
    wn_package package;
    WN_TRY(wn_package_read(&call->arena, path, NULL, &package));
    WN_TRY(report_damage(call, &package));
    WN_TRY(wn_package_upgrade(&package));
    int format = package.manifest.version;
    if (package.is_converted)
        cli_print(call, "Upgraded %s to format %d; its builds and receipts still count\n", path,
                  format);
    else
        cli_print(call, "%s is of format %d already\n", path, format);
    return wn_fields_add(call->result,
                         json_pack("{so si sb}", "package", wn_json_text(path), "format", format,
                                   "upgraded", package.is_converted));
}

const cli_command cli_upgrade = {
    "upgrade", "PKG",         "Bring a package of an older format up to date, in place", 1, 1,
    run,       WN_READS_MODEL};
