#include "base/libexec.h"

#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <stdlib.h>

#include "base/file.h"

/* The folder of the library that this code is in, or else of the running program. */
static wn_status own_folder(wn_arena *arena, const char **out_folder) {
    static const char anchor;
    Dl_info info;
    struct link_map *module = NULL;
    bool is_library =
        dladdr1(&anchor, &info, (void **)&module, RTLD_DL_LINKMAP) && module->l_name[0];
    char *path = realpath(is_library ? module->l_name : "/proc/self/exe", NULL);
    if (!path)
        return wn_fail_errno("cannot find wavenn's own folder");
    WN_TRY(wn_arena_defer(arena, free, path));
    *out_folder = dirname(path);
    return WN_OK;
}

wn_status wn_libexec_find(wn_arena *arena, const char *name, const char **out_path) {
    const char *own = NULL;
    WN_TRY(wn_dismiss(own_folder(arena, &own))); /* as with no /proc, or after an update */
    /* The third place serves programs in a subfolder of the build, and the rest static ones. */
    const char *places[][2] = {{own, ""},
                               {own, "/../libexec/wavenn"},
                               {own, "/.."},
                               {WN_PREFIX, "/libexec/wavenn"},
                               {"/usr", "/libexec/wavenn"}};
    for (size_t i = 0; i < WN_COUNT(places); i++) {
        if (!places[i][0])
            continue;
        WN_NEED(*out_path = wn_arena_printf(arena, "%s%s/%s", places[i][0], places[i][1], name));
        if (wn_path_exists(*out_path))
            return WN_OK;
    }
    *out_path = NULL;
    return WN_OK;
}
