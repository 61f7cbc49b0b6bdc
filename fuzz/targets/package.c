/* The input is a bundle of a package's files. Its documents are sealed anew, as anyone could. */
#include <libgen.h>

#include "base/file.h"
#include "fuzz.h"
#include "package/build.h"
#include "tools/inspect.h"

static wn_status write_file(wn_arena *arena, const char *folder, wn_member file) {
    char *path, *parent;
    WN_NEED(path = wn_arena_printf(arena, "%s/%s", folder, file.name));
    WN_NEED(parent = wn_arena_text(arena, path));
    WN_TRY(wn_folder_make(dirname(parent)));
    json_t *document =
        wn_json_own(arena, json_loadb((const char *)file.bytes.data, file.bytes.size, 0, NULL));
    if (!json_is_object(document))
        return fuzz_write(path, file.bytes);
    WN_TRY(wn_seal(document,
                   (wn_format){wn_field(document, "format"), (int)wn_number(document, "version")}));
    return wn_json_write(path, document, true);
}

wn_status fuzz(wn_arena *arena, wn_bytes input) {
    wn_members files;
    const char *folder, *page;
    json_t *summary;
    WN_TRY(fuzz_unbundle(arena, input, &files));
    WN_TRY(wn_folder_scratch(arena, &folder));
    for (size_t i = 0; i < files.count; i++)
        WN_TRY(write_file(arena, folder, files.items[i]));
    WN_TRY(wn_inspect(arena, folder, NULL, (wn_tensors){0}, &summary));
    return wn_inspect_page(arena, summary, "package", &page);
}
