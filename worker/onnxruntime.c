/* A model run by the board's own ONNX Runtime on one thread, as the other half of a benchmark. */
#include <string.h>

#include "base/clock.h"
#include "network.h"
#include "outcome.h"
#include "plan/ort_api.h"

enum { MOST_PORTS = 4096 };

typedef struct {
    network base;
    const wn_ort_api *api;
    void *session, **values;
    const char **names;
    wn_ort_header counts;
    uint8_t *data; /* the inputs, then the outputs, each where `offsets` says */
    size_t *offsets;
    const wn_ort_port *ports;
} peer;

static void check(const peer *self, void *error) {
    if (error)
        outcome_fail("ONNX Runtime: %s", self->api->error_message(error));
}

static double run(network *base, uint8_t *inputs, uint8_t *outputs) {
    peer *self = (peer *)base;
    uint32_t input_count = self->counts.input_count, output_count = self->counts.output_count;
    for (uint32_t i = 0; i < input_count; inputs += self->ports[i++].size)
        memcpy(self->data + self->offsets[i], inputs, self->ports[i].size);
    outcome_enter(WAVENN_GRAPH_EXECUTE, WN_STAGE_NONE);
    double start = wn_clock_wall();
    check(self,
          self->api->run(self->session, NULL, self->names, self->values, input_count,
                         self->names + input_count, output_count, self->values + input_count));
    double seconds = wn_clock_wall() - start;
    for (uint32_t i = input_count; i < input_count + output_count; outputs += self->ports[i++].size)
        memcpy(outputs, self->data + self->offsets[i], self->ports[i].size);
    return seconds;
}

static void bind_ports(peer *self, size_t count) {
    self->names = allocate(count, sizeof *self->names);
    self->values = allocate(count, sizeof *self->values);
    self->offsets = allocate(count + 1, sizeof *self->offsets);
    for (size_t i = 0; i < count; i++) {
        size_t size = self->ports[i].size;
        *(i < self->counts.input_count ? &self->base.input_size : &self->base.output_size) += size;
        self->offsets[i + 1] = self->offsets[i] + (size + 63) / 64 * 64;
    }
    self->data = allocate(self->offsets[count], 1);
    void *memory = NULL;
    check(self, self->api->describe_cpu_memory(0, 0, &memory));
    for (size_t i = 0; i < count; i++) {
        const wn_ort_port *port = &self->ports[i];
        self->names[i] = port->name;
        check(self,
              self->api->wrap_tensor(memory, self->data + self->offsets[i], port->size, port->dims,
                                     port->rank, (int)port->type, &self->values[i]));
    }
}

network *peer_load(wn_bytes bytes) {
    peer *self = allocate(1, sizeof *self);
    self->base.run = run;
    if (bytes.size >= sizeof self->counts)
        memcpy(&self->counts, bytes.data, sizeof self->counts);
    size_t count = (size_t)self->counts.input_count + self->counts.output_count;
    size_t model_at = sizeof self->counts + count * sizeof *self->ports;
    if (count > MOST_PORTS || bytes.size < model_at)
        outcome_fail("the benchmark's request is too short");
    self->ports = (const wn_ort_port *)(bytes.data + sizeof self->counts);

    const wn_ort_base *(*get_base)(void) =
        library_symbol(library_open(self->counts.library), "OrtGetApiBase");
    self->api = get_base()->api_of_version(1);
    outcome_enter(WAVENN_GRAPH_CREATE, WN_STAGE_NONE);
    void *environment = NULL, *options = NULL;
    check(self, self->api->create_environment(WN_ORT_LOG_ERRORS, "wavenn", &environment));
    check(self, self->api->disable_telemetry(environment));
    check(self, self->api->create_options(&options));
    check(self, self->api->set_threads(options, 1));
    check(self, self->api->create_session(environment, bytes.data + model_at, bytes.size - model_at,
                                          options, &self->session));
    bind_ports(self, count);
    return &self->base;
}
