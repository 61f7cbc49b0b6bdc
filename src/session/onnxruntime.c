#include "session/onnxruntime.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "plan/ort_api.h"

enum { INPUTS, OUTPUTS };

typedef struct {
    wn_tensors ports;
    const char **names;
    void **values;
} port_list;

struct wn_ort {
    const wn_ort_api *api;
    const char *version;
    void *environment, *session, *memory;
    port_list sides[2];
    wn_tensor *results;
};

/* The loader and ONNX Runtime tell of a shortage only in words. */
static wn_status mark_shortage(wn_status status) {
    static const char *const words[] = {"bad_alloc",
                                        "allocate memory",
                                        "out of memory",
                                        "failed to map segment",
                                        "cannot map zero-fill",
                                        "temporarily unavailable",
                                        "Too many open files"};
    for (size_t i = 0; i < WN_COUNT(words); i++)
        if (strstr(wavenn_error_message(status), words[i]))
            return wn_mishap(status);
    return status;
}

/* The library stays loaded: its threads and static objects do not survive being unloaded. */
static wn_status load(const char *path, void **out_library) {
    if ((*out_library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)))
        return WN_OK;
    return mark_shortage(wn_fail(WAVENN_INVALID, "%s", dlerror()));
}

static wn_status load_if_there(const char *path, void **out_library) {
    return wn_context(wn_dismiss(load(path, out_library)), "ONNX Runtime cannot be loaded");
}

/* The library in the wheel of a Python environment, or NULL. */
static wn_status load_from_wheel(const char *environment, void **out_library) {
    WN_SCRATCH(scratch);
    char *escaped, *pattern;
    WN_NEW(&scratch, escaped, 2 * strlen(environment) + 1);
    for (char *at = escaped; *environment; *at++ = *environment++)
        if (strchr("*?[\\", *environment))
            *at++ = '\\';
    WN_NEED(
        pattern = wn_arena_printf(
            &scratch, "%s/lib/python*/site-packages/onnxruntime/capi/libonnxruntime.so*", escaped));
    glob_t found = {0};
    int outcome = glob(pattern, 0, NULL, &found);
    wn_status status = outcome == 0              ? load_if_there(found.gl_pathv[0], out_library)
                       : outcome == GLOB_NOSPACE ? wn_no_memory()
                                                 : WN_OK;
    globfree(&found);
    return status;
}

static wn_status find_library(void **out_library) {
    const char *named = getenv("WAVENN_ONNXRUNTIME"), *active = getenv("VIRTUAL_ENV");
    if (named && *named)
        return strcmp(named, "none") == 0
                   ? WN_OK
                   : wn_context(load(named, out_library), "WAVENN_ONNXRUNTIME cannot be loaded");
    WN_SCRATCH(scratch);
    const char *own;
    WN_TRY(wn_home_path(&scratch, "venv", &own));
    WN_TRY(load_from_wheel(own, out_library));
    if (!*out_library && active)
        WN_TRY(load_from_wheel(active, out_library));
    if (!*out_library)
        WN_TRY(load_if_there("libonnxruntime.so.1", out_library));
    if (!*out_library)
        WN_TRY(load_if_there("libonnxruntime.so", out_library));
    return WN_OK;
}

static wn_status check(const wn_ort *ort, void *error) {
    if (!error)
        return WN_OK;
    const char *message = ort->api->error_message(error);
    size_t length = strlen(message);
    while (length && message[length - 1] == '\n')
        length--;
    wn_status status =
        wn_fail(WAVENN_UNSUPPORTED, "ONNX Runtime %s: %.*s", ort->version, (int)length, message);
    ort->api->release_error(error);
    return mark_shortage(status);
}

static void release_values(const wn_ort *ort, port_list *side) {
    for (size_t i = 0; side->values && i < side->ports.count; i++) {
        ort->api->release_value(side->values[i]);
        side->values[i] = NULL;
    }
}

static void release_ort(void *object) {
    wn_ort *ort = object;
    release_values(ort, &ort->sides[INPUTS]);
    release_values(ort, &ort->sides[OUTPUTS]);
    ort->api->release_session(ort->session);
    ort->api->release_memory(ort->memory);
    ort->api->release_environment(ort->environment);
}

static wn_status read_layout(const wn_ort *ort, void *layout, wn_tensor *tensor) {
    int type = 0;
    size_t rank = 0;
    if (layout) {
        WN_TRY(check(ort, ort->api->element_type(layout, &type)));
        WN_TRY(check(ort, ort->api->rank(layout, &rank)));
    }
    if (!wn_type_size((wn_type)type) || rank > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_UNSUPPORTED, "'%s' is not a tensor of numbers with at most %d axes",
                       tensor->name, WAVENN_MAX_RANK);
    tensor->type = (wn_type)type;
    tensor->shape = (wn_shape){(int)rank};
    return check(ort, ort->api->dimensions(layout, tensor->shape.dims, rank));
}

static wn_status read_port(wn_arena *arena, const wn_ort *ort, int side, size_t index,
                           wn_tensor *port) {
    const wn_ort_api *api = ort->api;
    void *allocator = NULL, *type = NULL, *layout = NULL;
    char *name = NULL;
    WN_TRY(check(ort, api->default_allocator(&allocator)));
    WN_TRY(check(ort, api->port_name[side](ort->session, index, allocator, &name)));
    port->name = wn_arena_text(arena, name);
    WN_TRY(check(ort, api->allocator_free(allocator, name)));
    WN_NEED(port->name);
    WN_TRY(check(ort, api->port_type[side](ort->session, index, &type)));
    wn_status status = check(ort, api->type_as_layout(type, &layout));
    if (!status)
        status = read_layout(ort, layout, port);
    api->release_type(type);
    return status;
}

static wn_status read_ports(wn_arena *arena, wn_ort *ort, int side) {
    port_list *list = &ort->sides[side];
    WN_TRY(check(ort, ort->api->port_count[side](ort->session, &list->ports.count)));
    WN_NEW(arena, list->ports.items, list->ports.count);
    WN_NEW(arena, list->names, list->ports.count);
    WN_NEW(arena, list->values, list->ports.count);
    for (size_t i = 0; i < list->ports.count; i++) {
        WN_TRY(read_port(arena, ort, side, i, &list->ports.items[i]));
        list->names[i] = list->ports.items[i].name;
    }
    return WN_OK;
}

/* All optimisations are on by default. Errors come back as statuses, so it need not log them. */
static wn_status start_session(wn_ort *ort, const char *path, int threads) {
    const wn_ort_api *api = ort->api;
    void *options = NULL;
    WN_TRY(check(ort, api->create_environment(WN_ORT_LOG_FATAL, "wavenn", &ort->environment)));
    WN_TRY(check(ort, api->disable_telemetry(ort->environment)));
    WN_TRY(check(ort, api->describe_cpu_memory(0, 0, &ort->memory)));
    WN_TRY(check(ort, api->create_options(&options)));
    void *error = api->set_threads(options, WN_MAX(threads, 1));
    if (!error) /* Its threads would otherwise spin through whatever runs next. */
        error = api->configure(options, "session.force_spinning_stop", "1");
    if (!error)
        error = api->open_session(ort->environment, path, options, &ort->session);
    api->release_options(options);
    return check(ort, error);
}

wn_status wn_ort_open(wn_arena *owner, const char *path, int threads, wn_ort **out_ort) {
    void *library = NULL;
    *out_ort = NULL;
    /* Its telemetry starts threads and stores a device id before any call can turn it off. */
    WN_NEED(setenv("ORT_DISABLE_TELEMETRY", "1", 0) == 0);
    WN_TRY(find_library(&library));
    if (!library)
        return WN_OK;
    const wn_ort_base *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    wn_ort *ort;
    WN_NEW(owner, ort, 1);
    if (!get_base || !(ort->api = get_base()->api_of_version(5)))
        return wn_fail(WAVENN_INVALID,
                       "the library that was found is not ONNX Runtime 1.5 or later; name the "
                       "right one, or \"none\", in WAVENN_ONNXRUNTIME");
    ort->version = get_base()->version_text();
    WN_TRY(wn_arena_defer(owner, release_ort, ort));
    WN_TRY(start_session(ort, path, threads));
    WN_TRY(read_ports(owner, ort, INPUTS));
    WN_TRY(read_ports(owner, ort, OUTPUTS));
    WN_NEW(owner, ort->results, ort->sides[OUTPUTS].ports.count);
    *out_ort = ort;
    return WN_OK;
}

const char *wn_ort_version(const wn_ort *ort) {
    return ort->version;
}

wn_tensors wn_ort_inputs(const wn_ort *ort) {
    return ort->sides[INPUTS].ports;
}

wn_tensors wn_ort_outputs(const wn_ort *ort) {
    return ort->sides[OUTPUTS].ports;
}

wn_status wn_ort_bind(wn_ort *ort, wn_tensors inputs) {
    port_list *list = &ort->sides[INPUTS];
    release_values(ort, list);
    for (size_t i = 0; i < list->ports.count; i++) {
        const wn_tensor *given = wn_tensors_find(inputs, list->names[i]);
        if (!given)
            return wn_fail(WAVENN_INVALID, "the input '%s' is missing", list->names[i]);
        WN_TRY(check(ort, ort->api->wrap_tensor(ort->memory, given->data, wn_tensor_bytes(given),
                                                given->shape.dims, (size_t)given->shape.rank,
                                                (int)given->type, &list->values[i])));
    }
    return WN_OK;
}

static wn_status read_result(const wn_ort *ort, void *value, wn_tensor *result) {
    void *layout = NULL;
    WN_TRY(check(ort, ort->api->tensor_layout(value, &layout)));
    wn_status status = read_layout(ort, layout, result);
    ort->api->release_layout(layout);
    WN_TRY(status);
    return check(ort, ort->api->tensor_data(value, &result->data));
}

/* The outputs are made anew each time, as their shapes may depend on the data. */
wn_status wn_ort_run(wn_ort *ort, wn_tensors *out_outputs) {
    port_list *in = &ort->sides[INPUTS], *out = &ort->sides[OUTPUTS];
    for (size_t i = 0; i < in->ports.count; i++)
        if (!in->values[i])
            return wn_fail(WAVENN_INVALID, "the input '%s' is missing", in->names[i]);
    release_values(ort, out);
    WN_TRY(check(ort, ort->api->run(ort->session, NULL, in->names, in->values, in->ports.count,
                                    out->names, out->ports.count, out->values)));
    for (size_t i = 0; i < out->ports.count; i++) {
        ort->results[i].name = out->names[i];
        WN_TRY(read_result(ort, out->values[i], &ort->results[i]));
    }
    *out_outputs = (wn_tensors){ort->results, out->ports.count};
    return WN_OK;
}
