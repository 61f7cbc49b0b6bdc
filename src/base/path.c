#include "base/path.h"

#include <string.h>
#include <strings.h>

enum { MOST_NESTED_FOLDERS = 16 };

const char *wn_path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *wn_path_ending(const char *path) {
    const char *name = wn_path_name(path), *dot = strrchr(name, '.');
    return dot && dot > name ? dot : name + strlen(name);
}

char *wn_path_stem(wn_arena *arena, const char *path) {
    const char *name = wn_path_name(path);
    return wn_arena_printf(arena, "%.*s", (int)(wn_path_ending(path) - name), name);
}

bool wn_path_ends_in(const char *path, const char *endings) {
    const char *own = wn_path_ending(path);
    for (size_t length; (length = strcspn(endings, " "));
         endings += length + (endings[length] == ' '))
        if (!strncasecmp(own, endings, length) && !own[length])
            return true;
    return false;
}

static wn_status walk(wn_arena *arena, const char *folder, bool (*takes)(const char *path),
                      int depth, wn_paths *paths) {
    if (depth > MOST_NESTED_FOLDERS)
        return wn_fail(WAVENN_UNSUPPORTED, "%s is past the limit of %d nested folders", folder,
                       MOST_NESTED_FOLDERS);
    wn_paths entries = {0};
    WN_TRY(wn_folder_list(arena, folder, &entries.items, &entries.count));
    for (size_t i = 0; i < entries.count; i++)
        if (wn_path_is_folder(entries.items[i]))
            WN_TRY(walk(arena, entries.items[i], takes, depth + 1, paths));
        else if (takes(entries.items[i]))
            WN_APPEND(arena, paths->items, paths->count, entries.items[i]);
    return WN_OK;
}

wn_status wn_folder_walk(wn_arena *arena, const char *folder, bool (*takes)(const char *path),
                         wn_paths *paths) {
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    WN_NEED(folder = wn_arena_printf(arena, "%.*s", (int)length, folder));
    return walk(arena, folder, takes, 0, paths);
}
