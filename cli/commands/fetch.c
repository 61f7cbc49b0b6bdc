/* wavenn fetch */
#include "tools/fetch.h"
#include "cli.h"

static wn_status run(cli_call *call) {
    wn_fetch_options options = {.reporter = &call->reporter};
    const wn_flag flags[] = {
        {"from", WN_FLAG_TEXT, &options.from, "FILE", "check and take this copy; download nothing"},
        {0}};
    WN_TRY(cli_parse(call, flags));
    options.again = call->force;

    const wn_download *download;
    WN_TRY(wn_download_find(call->operands.items[0], &download));
    WN_TRY(wn_json_set(call->result, "name", json_string(download->name)));
    WN_TRY(wn_json_set(call->result, "origin", json_string(download->origin)));
    WN_TRY(wn_json_set(call->result, "pinned_sha256", json_string(download->sha256)));
    WN_TRY(wn_json_set(call->result, "licence", json_string(download->licence)));

    wn_fetched fetched;
    WN_TRY(wn_fetch(&call->arena, download, options, &fetched));
    cli_print(call, "%s: %s (licence: %s)\n", download->name, fetched.path, download->licence);
    WN_TRY(wn_json_set(call->result, "path", wn_json_text(fetched.path)));
    return wn_json_set(call->result, "source", json_string(fetched.source));
}

const cli_command cli_fetch = {"fetch",
                               "sdk|sdk-6.42.0|marblenet|silero|dfn3|squeezenet",
                               "Get the vendor's simulator or a model, pinned by hash",
                               1,
                               1,
                               run};
