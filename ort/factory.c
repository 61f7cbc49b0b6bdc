/* The library's entry points, and a provider made from a session's options. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "provider.h"
#include "session/mode.h"

typedef struct {
    OrtEpFactory callbacks; /* first, so that ONNX Runtime's pointer is ours */
    const OrtApi *api;
} factory;

static const char name[] = "wavenn";

static const char *factory_name(const OrtEpFactory *self) {
    (void)self;
    return name;
}

static const char *provider_name(const OrtEp *self) {
    (void)self;
    return name;
}

static const char *version(const OrtEpFactory *self) {
    (void)self;
    return WN_VERSION;
}

static uint32_t no_vendor_id(const OrtEpFactory *self) {
    (void)self;
    return 0;
}

static bool has_no_streams(const OrtEpFactory *self) {
    (void)self;
    return false;
}

static OrtStatus *no_data_transfer(OrtEpFactory *self, OrtDataTransferImpl **out_transfer) {
    (void)self;
    *out_transfer = NULL;
    return NULL;
}

static OrtStatus *keep_layout(OrtEp *self, OrtEpDataLayout *out_layout) {
    (void)self;
    *out_layout = OrtEpDataLayout_NCHW;
    return NULL;
}

/* ONNX Runtime does not know this NPU, and our tensors lie in host memory: we attach to the CPU. */
static OrtStatus *list_devices(OrtEpFactory *callbacks, const OrtHardwareDevice *const *hardware,
                               size_t count, OrtEpDevice **out_devices, size_t room,
                               size_t *out_count) {
    const OrtApi *api = ((factory *)callbacks)->api;
    *out_count = 0;
    for (size_t i = 0; i < count && room; i++)
        if (api->HardwareDevice_Type(hardware[i]) == OrtHardwareDeviceType_CPU) {
            *out_count = 1;
            return api->GetEpApi()->CreateEpDevice(callbacks, hardware[i], NULL, NULL, out_devices);
        }
    return NULL;
}

static void log_warning(void *context, const char *text) {
    const provider *self = context;
    self->api->ReleaseStatus(
        self->api->Logger_LogMessage(self->logger, ORT_LOGGING_LEVEL_WARNING, text, name, 0, name));
}

static wn_status set_option(provider *self, const char *key, const char *value) {
    char *end = NULL;
    WN_NEED(value = wn_arena_text(&self->arena, value));
    if (strcmp(key, "mode") == 0)
        return wn_mode_parse(value, &self->session.mode);
    if (strcmp(key, "device") == 0)
        self->session.device = value;
    else if (strcmp(key, "target") == 0)
        self->target = value;
    else if (strcmp(key, "cache") == 0)
        self->cache = value;
    else if (strcmp(key, "threads") == 0)
        self->session.threads = (int)strtol(value, &end, 10);
    else if (strcmp(key, "min_snr") == 0)
        self->min_snr = strtod(value, &end);
    else if (strcmp(key, "watchdog") == 0)
        self->session.watchdog_seconds = strtod(value, &end);
    else
        return wn_fail(WAVENN_USAGE,
                       "'%s' is none of the options mode, device, target, cache, threads, min_snr "
                       "and watchdog",
                       key);
    if (end && (end == value || *end))
        return wn_fail(WAVENN_USAGE, "the option %s takes a number, not '%s'", key, value);
    return WN_OK;
}

static wn_status read_options(provider *self, const OrtSessionOptions *options) {
    static const char prefix[] = "ep.wavenn.";
    WN_TRY(wn_home_path(&self->arena, "provider", &self->cache));
    OrtKeyValuePairs *entries;
    ORT(self->api, GetSessionOptionsConfigEntries(options, &entries));
    const char *const *keys, *const *values;
    size_t count;
    self->api->GetKeyValuePairs(entries, &keys, &values, &count);
    wn_status status = WN_OK;
    for (size_t i = 0; i < count && !status; i++)
        if (strncmp(keys[i], prefix, strlen(prefix)) == 0)
            status = set_option(self, keys[i] + strlen(prefix), values[i]);
    self->api->ReleaseKeyValuePairs(entries);
    return status;
}

static void release_provider(OrtEpFactory *callbacks, OrtEp *ep) {
    (void)callbacks;
    wn_arena_release(&((provider *)ep)->arena);
    free(ep);
}

static OrtStatus *create_provider(OrtEpFactory *callbacks, const OrtHardwareDevice *const *hardware,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **out_ep) {
    (void)hardware, (void)metadata, (void)count;
    const OrtApi *api = ((factory *)callbacks)->api;
    provider *self = malloc(sizeof *self);
    if (!self)
        return to_ort(api, wn_no_memory());
    *self = (provider){.ep = {ORT_API_VERSION, provider_name, claim_nodes, create_kernels,
                              release_kernels, keep_layout},
                       .api = api,
                       .logger = logger,
                       .reporter = {log_warning, NULL, self},
                       .session = {.size = sizeof self->session, .reporter = &self->reporter}};
    wn_status status = read_options(self, options);
    if (status)
        release_provider(callbacks, &self->ep);
    else
        *out_ep = &self->ep;
    return to_ort(api, status);
}

WAVENN_API OrtStatus *CreateEpFactories(const char *registered_as, const OrtApiBase *base,
                                        const OrtLogger *logger, OrtEpFactory **out_factories,
                                        size_t room, size_t *out_count) {
    (void)registered_as, (void)logger;
    const OrtApi *api = base->GetApi(ORT_API_VERSION);
    if (!api)
        return to_ort(base->GetApi(1),
                      wn_fail(WAVENN_UNSUPPORTED, "the provider needs ONNX Runtime 1.%d or later",
                              ORT_API_VERSION));
    factory *self = room ? malloc(sizeof *self) : NULL;
    if (!self)
        return to_ort(api, wn_no_memory());
    *self = (factory){{.ort_version_supported = ORT_API_VERSION,
                       .GetName = factory_name,
                       .GetVendor = factory_name,
                       .GetVendorId = no_vendor_id,
                       .GetVersion = version,
                       .GetSupportedDevices = list_devices,
                       .CreateEp = create_provider,
                       .ReleaseEp = release_provider,
                       .CreateDataTransfer = no_data_transfer,
                       .IsStreamAware = has_no_streams},
                      api};
    out_factories[0] = &self->callbacks;
    *out_count = 1;
    return NULL;
}

WAVENN_API OrtStatus *ReleaseEpFactory(OrtEpFactory *self) {
    free(self);
    return NULL;
}
