/* The LADSPA plugin `denoise`. The model runs in the host's callback, on the CPU. */
#include <ladspa.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "filter.h"
#include "pace.h"
#include "tasks/models.h"

enum { INPUT, OUTPUT, LIMIT, LATENCY, PORTS };
enum { NO_LIMIT = 100 }; /* dB */

typedef struct {
    wn_filter *filter;
    wn_pace pace;
    double rate;
    LADSPA_Data *ports[PORTS];
} instance;

/* LADSPA has no other way to say why. */
static void complain(const char *message) {
    fprintf(stderr, "wavenn: the denoise plugin cannot start: %s\n", message);
}

static wavenn_stream *open_stream(unsigned long rate) {
    WN_SCRATCH(scratch);
    const char *model = getenv("WAVENN_DENOISE_MODEL");
    wavenn_session_options session = {.size = sizeof session, .mode = WAVENN_CPU};
    wavenn_denoise_options options = {
        .size = sizeof options, .session = &session, .sample_rate = rate ? (int64_t)rate : -1};
    wavenn_stream *stream = NULL;
    wavenn_error *error = model && *model ? NULL : wn_model_locate(&scratch, "dfn3", &model);
    if (!error)
        error = wavenn_denoise_open(model, &options, &stream);
    if (error)
        complain(wavenn_error_message(error));
    wavenn_error_free(error);
    return stream;
}

static LADSPA_Handle instantiate(const LADSPA_Descriptor *descriptor, unsigned long rate) {
    (void)descriptor;
    wavenn_stream *stream = open_stream(rate);
    if (!stream)
        return NULL;
    wn_filter *filter = wn_filter_create(stream);
    instance *self = filter ? malloc(sizeof *self) : NULL;
    if (self) {
        *self = (instance){filter, .rate = (double)rate};
        return self;
    }
    wn_filter_destroy(filter);
    complain("out of memory");
    return NULL;
}

/* Some hosts go on with the NULL of a failed start, so each of these takes it. */

static void connect_port(LADSPA_Handle handle, unsigned long port, LADSPA_Data *data) {
    instance *self = handle;
    if (self && port < PORTS)
        self->ports[port] = data;
}

static void activate(LADSPA_Handle handle) {
    instance *self = handle;
    if (!self)
        return;
    wn_filter_reset(self->filter);
    self->pace = (wn_pace){0};
}

static float noisy_share(const LADSPA_Data *limit) {
    return limit && *limit < NO_LIMIT ? (float)pow(10, -fmax(*limit, 0) / 20) : 0;
}

static bool has_priority(void) {
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    return policy == SCHED_FIFO || policy == SCHED_RR;
}

static long sleeps(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void run(LADSPA_Handle handle, unsigned long count) {
    instance *self = handle;
    if (!self)
        return;
    LADSPA_Data *const *ports = self->ports;
    if (ports[LATENCY])
        *ports[LATENCY] = (float)wn_filter_latency(self->filter);
    if (!count || !ports[INPUT] || !ports[OUTPUT])
        return;
    double start = wn_clock_wall();
    wn_filter_setting setting = {noisy_share(ports[LIMIT]), wn_pace_rests(&self->pace)};
    wn_filter_run(self->filter, setting, ports[INPUT], ports[OUTPUT], count);
    wn_pace_note(&self->pace, (wn_callback){start, wn_clock_wall(), (double)count / self->rate,
                                            has_priority(), sleeps()});
}

static void cleanup(LADSPA_Handle handle) {
    instance *self = handle;
    if (self)
        wn_filter_destroy(self->filter);
    free(self);
}

__attribute__((visibility("default"))) const LADSPA_Descriptor *
ladspa_descriptor(unsigned long index) {
    static const LADSPA_PortDescriptor kinds[PORTS] = {
        [INPUT] = LADSPA_PORT_AUDIO | LADSPA_PORT_INPUT,
        [OUTPUT] = LADSPA_PORT_AUDIO | LADSPA_PORT_OUTPUT,
        [LIMIT] = LADSPA_PORT_CONTROL | LADSPA_PORT_INPUT,
        [LATENCY] = LADSPA_PORT_CONTROL | LADSPA_PORT_OUTPUT};
    static const char *const names[PORTS] = {"Input", "Output", "Attenuation Limit (dB)",
                                             "latency"};
    static const LADSPA_PortRangeHint hints[PORTS] = {
        [LIMIT] = {LADSPA_HINT_BOUNDED_BELOW | LADSPA_HINT_BOUNDED_ABOVE | LADSPA_HINT_DEFAULT_100,
                   0, NO_LIMIT}};
    static const LADSPA_Descriptor denoise = {.UniqueID = 0x776e6e, /* "wnn" */
                                              .Label = "denoise",
                                              .Properties = LADSPA_PROPERTY_HARD_RT_CAPABLE,
                                              .Name = "wavenn Denoise",
                                              .Maker = "wavenn",
                                              .Copyright = "MIT",
                                              .PortCount = PORTS,
                                              .PortDescriptors = kinds,
                                              .PortNames = names,
                                              .PortRangeHints = hints,
                                              .instantiate = instantiate,
                                              .connect_port = connect_port,
                                              .activate = activate,
                                              .run = run,
                                              .cleanup = cleanup};
    return index ? NULL : &denoise;
}
