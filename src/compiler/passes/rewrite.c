#include "compiler/passes/rewrite.h"

#include <string.h>

#include "graph/verify.h"

static const wn_rewrite *const rewrites[] = {
#define WN_REWRITE(name) &wn_rewrite_##name,
#include "compiler/passes/rewrites.def"
#undef WN_REWRITE
    NULL};

wn_status wn_rewrites_add(json_t *list, const wn_rewrite *rewrite, json_t *parameters) {
    return wn_json_append(list, json_pack("{ss,si,so}", "name", rewrite->name, "version",
                                          rewrite->version, "parameters", parameters));
}

static wn_status apply(wn_graph *graph, const char *name, int version, const json_t *parameters) {
    for (const wn_rewrite *const *rewrite = rewrites; *rewrite; rewrite++) {
        if (strcmp((*rewrite)->name, name) != 0 || (*rewrite)->version != version)
            continue;
        WN_TRY((*rewrite)->apply(graph, parameters));
        WN_TRY(wn_graph_tidy(graph));
        return wn_graph_verify(graph);
    }
    return wn_fail(WAVENN_UNSUPPORTED, "this wavenn has no version %d of it; upgrade wavenn",
                   version);
}

wn_status wn_rewrites_apply(wn_graph *graph, const json_t *list) {
    if (!json_is_array(list))
        return wn_fail(WAVENN_INVALID, "the list of rewrites is missing");
    WN_TRY(wn_graph_tidy(graph));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        const json_t *parameters = json_object_get(entry, "parameters");
        const char *name = json_string_value(json_object_get(entry, "name"));
        int version = (int)json_integer_value(json_object_get(entry, "version"));
        if (!name || !version || !parameters)
            return wn_fail(WAVENN_INVALID, "rewrite %zu lacks a name, version or parameters", i);
        WN_TRY(wn_context(apply(graph, name, version, parameters), "rewrite '%s'", name));
    }
    return WN_OK;
}
