#include "folders.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool cli_is_below(const char *path, const char *folder) {
    char parent[PATH_MAX], own[PATH_MAX], other[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    return realpath(folder, other) && realpath(dirname(parent), own) && wn_path_lies_in(own, other);
}

bool cli_is_spared(const char *path, const char *folder, wn_words spared) {
    char top[PATH_MAX], other[PATH_MAX];
    for (size_t i = 0; i < spared.count; i++)
        if (spared.items[i] && realpath(spared.items[i], other) && realpath(folder, top) &&
            !wn_path_lies_in(top, other) && cli_is_below(path, other))
            return true;
    return false;
}

static void remove_if_empty(void *folder) {
    rmdir(folder);
}

wn_status cli_remove_if_empty(wn_arena *arena, const char *folder) {
    char *own;
    WN_NEED(own = wn_arena_text(arena, folder));
    return wn_arena_defer(arena, remove_if_empty, own);
}

wn_status cli_make_folder(wn_arena *arena, const char *path) {
    if (wn_path_is_folder(path))
        return WN_OK;
    char *parent;
    WN_NEED(parent = wn_arena_text(arena, path));
    parent = dirname(parent);
    if (strcmp(parent, path) != 0)
        WN_TRY(cli_make_folder(arena, parent));
    WN_TRY(wn_folder_make(path));
    return cli_remove_if_empty(arena, path);
}
