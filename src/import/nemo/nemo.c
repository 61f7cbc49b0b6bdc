/* A .nemo file is a tar, at times gzipped, of a configuration and a PyTorch checkpoint. */
#include "import/nemo/nemo.h"

#include <string.h>

#include "import/nemo/parts.h"
#include "import/nemo/torch.h"
#include "import/yaml.h"

#define LARGEST_CONFIGURATION ((size_t)1 << 20)

enum { MOST_LISTED = 8 };

static const char config_name[] = "model_config.yaml", weights_name[] = "model_weights.ckpt";

const wn_tensor *wn_nemo_take(wn_nemo *nemo, const char *module, const char *name) {
    size_t length = strlen(module);
    for (size_t i = 0; i < nemo->state.count; i++) {
        const char *full = nemo->state.items[i].name;
        if (!strncmp(full, module, length) && full[length] == '.' &&
            !strcmp(full + length + 1, name)) {
            nemo->accounted[i] = true;
            return &nemo->state.items[i];
        }
    }
    return NULL;
}

wn_status wn_nemo_need(wn_nemo *nemo, const char *module, const char *name, wn_shape shape,
                       const wn_tensor **out_tensor) {
    const wn_tensor *tensor = wn_nemo_take(nemo, module, name);
    if (!tensor)
        return wn_fail(WAVENN_INVALID, "the checkpoint lacks '%s.%s'", module, name);
    bool fits = tensor->shape.rank == shape.rank && wn_shape_count(&tensor->shape);
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = shape.dims[axis] < 0 || shape.dims[axis] == tensor->shape.dims[axis];
    if (!fits)
        return wn_fail(WAVENN_INVALID, "'%s' is %s, and the configuration makes it %s",
                       tensor->name, wn_shape_text(&tensor->shape).text,
                       wn_shape_text(&shape).text);
    if (wn_tensor_first_non_finite(tensor) >= 0)
        return wn_fail(WAVENN_INVALID, "'%s' holds NaN or infinity", tensor->name);
    *out_tensor = tensor;
    return WN_OK;
}

bool wn_nemo_makes(const json_t *section, const char *class_name) {
    const char *target = json_string_value(json_object_get(section, "_target_"));
    const char *dot = target ? strrchr(target, '.') : NULL;
    return dot && !strcmp(dot + 1, class_name);
}

static wn_status describe(wn_arena *arena, const json_t *value, const char **out_text) {
    if (json_is_number(value))
        WN_NEED(*out_text = wn_arena_printf(arena, "%g", json_number_value(value)));
    else if (json_is_boolean(value))
        *out_text = json_is_true(value) ? "true" : "false";
    else
        *out_text = json_is_string(value) ? json_string_value(value)
                    : json_is_null(value) ? "null"
                                          : "a list or mapping";
    return WN_OK;
}

wn_status wn_nemo_expect(wn_nemo *nemo, const json_t *section, const char *usual) {
    json_t *settings, *wanted;
    const char *key;
    WN_TRY(wn_json_parse(nemo->scratch, "the usual settings",
                         (wn_bytes){(const uint8_t *)usual, strlen(usual)}, 0, &settings));
    json_object_foreach (settings, key, wanted) {
        const json_t *given = json_object_get(section, key);
        const char *given_text, *wanted_text;
        WN_TRY(describe(nemo->scratch, given ? given : wanted, &given_text));
        WN_TRY(describe(nemo->scratch, wanted, &wanted_text));
        if (strcmp(given_text, wanted_text) != 0)
            return wn_fail(WAVENN_UNSUPPORTED, "'%s' is %.80s, and wavenn has only %s", key,
                           given_text, wanted_text);
    }
    return WN_OK;
}

bool wn_nemo_is_among(wn_members members) {
    return wn_member_named(members, config_name) || wn_member_named(members, weights_name);
}

static wn_status find_member(wn_members members, const char *name, wn_bytes *out_bytes) {
    const wn_bytes *found = wn_member_named(members, name);
    if (!found)
        return wn_fail(WAVENN_INVALID, "the archive has no %s, so it is no .nemo checkpoint", name);
    *out_bytes = *found;
    return WN_OK;
}

static wn_status read_config(wn_arena *arena, wn_bytes yaml, json_t **out_config) {
    if (yaml.size > LARGEST_CONFIGURATION)
        return wn_fail(WAVENN_INVALID, "it is past the limit of %zu bytes", LARGEST_CONFIGURATION);
    return wn_yaml_decode(arena, yaml, out_config);
}

/* A tensor that is left over belongs to a layer that was not built. */
static wn_status check_accounted(wn_nemo *nemo) {
    wn_nemo_take(nemo, "loss", "weight"); /* how training weighed the classes */
    const char *names = "";
    size_t count = 0;
    for (size_t i = 0; i < nemo->state.count; i++)
        if (!nemo->accounted[i] && count++ < MOST_LISTED)
            WN_NEED(names = wn_arena_printf(nemo->scratch, "%s%s'%s'", names, *names ? ", " : "",
                                            nemo->state.items[i].name));
    if (!count)
        return WN_OK;
    return wn_fail(
        WAVENN_INVALID,
        "the configuration does not account for %zu of the checkpoint's %zu tensors: %s%s", count,
        nemo->state.count, names, count > MOST_LISTED ? " and more" : "");
}

wn_status wn_nemo_decode(wn_arena *owner, wn_members members, wn_graph **out_graph) {
    WN_SCRATCH(scratch);
    wn_bytes yaml, weights;
    json_t *config;
    wn_nemo parts = {&scratch};
    WN_TRY(find_member(members, config_name, &yaml));
    WN_TRY(find_member(members, weights_name, &weights));
    WN_TRY(wn_context(read_config(&scratch, yaml, &config), "%s", config_name));
    WN_TRY(wn_context(wn_torch_decode(&scratch, weights, &parts.state), "%s", weights_name));
    WN_NEW(&scratch, parts.accounted, parts.state.count);
    WN_TRY(wn_graph_create(owner, &parts.graph));

    wn_status status = wn_nemo_build_network(&parts, config);
    if (wavenn_error_code(status) == WAVENN_UNSUPPORTED)
        return wn_hint(status, "export the model to ONNX with NeMo, and import that");
    WN_TRY(status);
    WN_TRY(wn_nemo_attach_features(&parts, config));
    WN_TRY(check_accounted(&parts));
    *out_graph = parts.graph;
    return wn_graph_tidy(parts.graph);
}
