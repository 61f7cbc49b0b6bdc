#include "package/manifest.h"

static wn_status find_target(const char *name, const wn_target **out_target) {
    wn_status unknown = wn_target_find(name, out_target);
    WN_TRY(wn_dismiss(unknown));
    return unknown ? wn_fail(WAVENN_UNSUPPORTED, "its target '%s' is unknown; update wavenn", name)
                   : WN_OK;
}

static wn_status parse(json_t *document, wn_manifest *m) {
    const char *target, *first_seal = NULL;
    json_error_t error;
    if (json_unpack_ex(document, &error, 0, "{si ss ss ss ss ss ss s?s so s{so so} s?s s?o}",
                       "version", &m->version, "seal", &m->seal, "target", &target, "precision",
                       &m->precision, "model_sha256", &m->model_sha256, "source_sha256",
                       &m->source_sha256, "graph_sha256", &m->graph_sha256, "unquantised_sha256",
                       &m->unquantised_sha256, "task", &m->task, "quantisation", "calibrated_on",
                       &m->calibrated_on, "record", &m->quantisation, "upgraded_from", &first_seal,
                       "upgraded_programs", &m->upgraded_programs) != 0)
        return wn_unpack_failure(&error);
    m->seal = first_seal ? first_seal : m->seal;
    return find_target(target, &m->target);
}

wn_status wn_manifest_read(wn_arena *arena, const char *folder, wn_manifest *out_manifest) {
    const char *path;
    json_t *document;
    *out_manifest = (wn_manifest){0};
    WN_NEED(path = wn_arena_printf(arena, "%s/" WN_MANIFEST, folder));
    WN_TRY(wn_sealed_read(arena, path, WN_PACKAGE_FORMAT, &document));
    return wn_context(parse(document, out_manifest), "%s", path);
}
