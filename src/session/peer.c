#include "session/peer.h"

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

struct wn_peer {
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

static wn_status check(const wn_peer *peer, void *error) {
    if (!error)
        return WN_OK;
    const char *message = peer->api->error_message(error);
    size_t length = strlen(message);
    while (length && message[length - 1] == '\n')
        length--;
    wn_status status =
        wn_fail(WAVENN_UNSUPPORTED, "ONNX Runtime %s: %.*s", peer->version, (int)length, message);
    peer->api->release_error(error);
    return mark_shortage(status);
}

static void release_values(const wn_peer *peer, port_list *side) {
    for (size_t i = 0; side->values && i < side->ports.count; i++) {
        peer->api->release_value(side->values[i]);
        side->values[i] = NULL;
    }
}

static void release_peer(void *object) {
    wn_peer *peer = object;
    release_values(peer, &peer->sides[INPUTS]);
    release_values(peer, &peer->sides[OUTPUTS]);
    peer->api->release_session(peer->session);
    peer->api->release_memory(peer->memory);
    peer->api->release_environment(peer->environment);
}

static wn_status read_layout(const wn_peer *peer, void *layout, wn_tensor *tensor) {
    int type = 0;
    size_t rank = 0;
    if (layout) {
        WN_TRY(check(peer, peer->api->element_type(layout, &type)));
        WN_TRY(check(peer, peer->api->rank(layout, &rank)));
    }
    if (!wn_type_size((wn_type)type) || rank > WAVENN_MAX_RANK)
        return wn_fail(WAVENN_UNSUPPORTED, "'%s' is not a tensor of numbers with at most %d axes",
                       tensor->name, WAVENN_MAX_RANK);
    tensor->type = (wn_type)type;
    tensor->shape = (wn_shape){(int)rank};
    return check(peer, peer->api->dimensions(layout, tensor->shape.dims, rank));
}

static wn_status read_port(wn_arena *arena, const wn_peer *peer, int side, size_t index,
                           wn_tensor *port) {
    const wn_ort_api *api = peer->api;
    void *allocator = NULL, *type = NULL, *layout = NULL;
    char *name = NULL;
    WN_TRY(check(peer, api->default_allocator(&allocator)));
    WN_TRY(check(peer, api->port_name[side](peer->session, index, allocator, &name)));
    port->name = wn_arena_text(arena, name);
    WN_TRY(check(peer, api->allocator_free(allocator, name)));
    WN_NEED(port->name);
    WN_TRY(check(peer, api->port_type[side](peer->session, index, &type)));
    wn_status status = check(peer, api->type_as_layout(type, &layout));
    if (!status)
        status = read_layout(peer, layout, port);
    api->release_type(type);
    return status;
}

static wn_status read_ports(wn_arena *arena, wn_peer *peer, int side) {
    port_list *list = &peer->sides[side];
    WN_TRY(check(peer, peer->api->port_count[side](peer->session, &list->ports.count)));
    WN_NEW(arena, list->ports.items, list->ports.count);
    WN_NEW(arena, list->names, list->ports.count);
    WN_NEW(arena, list->values, list->ports.count);
    for (size_t i = 0; i < list->ports.count; i++) {
        WN_TRY(read_port(arena, peer, side, i, &list->ports.items[i]));
        list->names[i] = list->ports.items[i].name;
    }
    return WN_OK;
}

/* All optimisations are on by default. Errors come back as statuses, so it need not log them. */
static wn_status start_session(wn_peer *peer, const char *path, int threads) {
    const wn_ort_api *api = peer->api;
    void *options = NULL;
    WN_TRY(check(peer, api->create_environment(WN_ORT_LOG_FATAL, "wavenn", &peer->environment)));
    WN_TRY(check(peer, api->disable_telemetry(peer->environment)));
    WN_TRY(check(peer, api->describe_cpu_memory(0, 0, &peer->memory)));
    WN_TRY(check(peer, api->create_options(&options)));
    void *error = api->set_threads(options, WN_MAX(threads, 1));
    if (!error) /* Its threads would otherwise spin through whatever runs next. */
        error = api->configure(options, "session.force_spinning_stop", "1");
    if (!error)
        error = api->open_session(peer->environment, path, options, &peer->session);
    api->release_options(options);
    return check(peer, error);
}

wn_status wn_peer_open(wn_arena *owner, const char *path, int threads, wn_peer **out_peer) {
    void *library = NULL;
    *out_peer = NULL;
    /* Its telemetry starts threads and stores a device id before any call can turn it off. */
    WN_NEED(setenv("ORT_DISABLE_TELEMETRY", "1", 0) == 0);
    WN_TRY(find_library(&library));
    if (!library)
        return WN_OK;
    const wn_ort_base *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    wn_peer *peer;
    WN_NEW(owner, peer, 1);
    if (!get_base || !(peer->api = get_base()->api_of_version(5)))
        return wn_fail(WAVENN_INVALID,
                       "the library that was found is not ONNX Runtime 1.5 or later; name the "
                       "right one, or \"none\", in WAVENN_ONNXRUNTIME");
    peer->version = get_base()->version_text();
    WN_TRY(wn_arena_defer(owner, release_peer, peer));
    WN_TRY(start_session(peer, path, threads));
    WN_TRY(read_ports(owner, peer, INPUTS));
    WN_TRY(read_ports(owner, peer, OUTPUTS));
    WN_NEW(owner, peer->results, peer->sides[OUTPUTS].ports.count);
    *out_peer = peer;
    return WN_OK;
}

const char *wn_peer_version(const wn_peer *peer) {
    return peer->version;
}

wn_tensors wn_peer_inputs(const wn_peer *peer) {
    return peer->sides[INPUTS].ports;
}

wn_tensors wn_peer_outputs(const wn_peer *peer) {
    return peer->sides[OUTPUTS].ports;
}

wn_status wn_peer_bind(wn_peer *peer, wn_tensors inputs) {
    port_list *list = &peer->sides[INPUTS];
    release_values(peer, list);
    for (size_t i = 0; i < list->ports.count; i++) {
        const wn_tensor *given = wn_tensors_find(inputs, list->names[i]);
        if (!given)
            return wn_fail(WAVENN_INVALID, "the input '%s' is missing", list->names[i]);
        WN_TRY(check(peer, peer->api->wrap_tensor(peer->memory, given->data, wn_tensor_bytes(given),
                                                  given->shape.dims, (size_t)given->shape.rank,
                                                  (int)given->type, &list->values[i])));
    }
    return WN_OK;
}

static wn_status read_result(const wn_peer *peer, void *value, wn_tensor *result) {
    void *layout = NULL;
    WN_TRY(check(peer, peer->api->tensor_layout(value, &layout)));
    wn_status status = read_layout(peer, layout, result);
    peer->api->release_layout(layout);
    WN_TRY(status);
    return check(peer, peer->api->tensor_data(value, &result->data));
}

/* The outputs are made anew each time, as their shapes may depend on the data. */
wn_status wn_peer_run(wn_peer *peer, wn_tensors *out_outputs) {
    port_list *in = &peer->sides[INPUTS], *out = &peer->sides[OUTPUTS];
    for (size_t i = 0; i < in->ports.count; i++)
        if (!in->values[i])
            return wn_fail(WAVENN_INVALID, "the input '%s' is missing", in->names[i]);
    release_values(peer, out);
    WN_TRY(check(peer, peer->api->run(peer->session, NULL, in->names, in->values, in->ports.count,
                                      out->names, out->ports.count, out->values)));
    for (size_t i = 0; i < out->ports.count; i++) {
        peer->results[i].name = out->names[i];
        WN_TRY(read_result(peer, out->values[i], &peer->results[i]));
    }
    *out_outputs = (wn_tensors){peer->results, out->ports.count};
    return WN_OK;
}
