#include "device/bench.h"

#include <string.h>

#include "device/board.h"
#include "device/lines.h"

/* A batch is the loads, one run of each, and then the timed repeats. The peer is network 0, so that
 * a model which it refuses ends the launch before the NPU is touched. */
typedef struct {
    wn_arena *arena;
    const wn_board_bench *bench;
    wn_limits limits;
    bool has_peer;
    wn_message_batch batch;
} job;

static wn_status add(job *self, wn_message message) {
    message.request.watchdog_ms = self->limits.watchdog_ms;
    self->batch.deadline_seconds += self->limits.deadline_seconds;
    WN_APPEND(self->arena, self->batch.messages, self->batch.count, message);
    return WN_OK;
}

static wn_status describe_ports(wn_tensors tensors, wn_ort_port *out_ports) {
    for (size_t i = 0; i < tensors.count; i++) {
        const wn_tensor *tensor = &tensors.items[i];
        if (strlen(tensor->name) >= sizeof out_ports->name)
            return wn_fail(WAVENN_UNSUPPORTED, "the name '%s' is too long", tensor->name);
        out_ports[i] = (wn_ort_port){
            .type = tensor->type, .rank = tensor->shape.rank, .size = wn_tensor_bytes(tensor)};
        memcpy(out_ports[i].name, tensor->name, strlen(tensor->name));
        memcpy(out_ports[i].dims, tensor->shape.dims, tensor->shape.rank * sizeof(int64_t));
    }
    return WN_OK;
}

static size_t total_bytes(wn_tensors tensors) {
    size_t size = 0;
    for (size_t i = 0; i < tensors.count; i++)
        size += wn_tensor_bytes(&tensors.items[i]);
    return size;
}

static wn_status add_peer(job *self, const char *library) {
    const wn_board_bench *bench = self->bench;
    size_t model_at =
        sizeof(wn_ort_header) + (bench->inputs.count + bench->outputs.count) * sizeof(wn_ort_port);
    wn_ort_header *header = wn_arena_alloc(self->arena, model_at + bench->onnx.size, 1);
    WN_NEED(header);
    *header = (wn_ort_header){"", bench->inputs.count, bench->outputs.count};
    memcpy(header->library, library, strnlen(library, sizeof header->library - 1));
    wn_ort_port *ports = (wn_ort_port *)(header + 1);
    WN_TRY(describe_ports(bench->inputs, ports));
    WN_TRY(describe_ports(bench->outputs, ports + bench->inputs.count));
    memcpy((uint8_t *)header + model_at, bench->onnx.data, bench->onnx.size);
    WN_TRY(add(self,
               (wn_message){{.kind = WN_REQUEST_LOAD_ORT}, header, model_at + bench->onnx.size}));

    uint8_t *next = NULL;
    WN_NEW(self->arena, next, total_bytes(bench->inputs));
    wn_message run = {{.kind = WN_REQUEST_RUN},
                      next,
                      total_bytes(bench->inputs),
                      .answer_size = total_bytes(bench->outputs)};
    for (size_t i = 0; i < bench->inputs.count; i++)
        next = mempcpy(next, bench->inputs.items[i].data, wn_tensor_bytes(&bench->inputs.items[i]));
    WN_NEW(self->arena, run.answer, run.answer_size);
    return add(self, run);
}

static wn_status add_networks(job *self) {
    for (size_t i = 0; i < self->bench->network_count; i++) {
        const wn_bench_network *entry = &self->bench->networks[i];
        wn_message_batch first;
        WN_TRY(wn_network_batch(entry->network, self->arena, 1, entry->inputs, &first));
        first.messages[1].request.network = self->has_peer + i;
        WN_TRY(add(self, first.messages[0]));
        WN_TRY(add(self, first.messages[1]));
    }
    return WN_OK;
}

static wn_status add_repeats(job *self) {
    size_t count = self->has_peer + self->bench->network_count;
    for (size_t pair = 0; pair < self->bench->warm_up_pairs + self->bench->pairs; pair++)
        for (size_t i = 0; i < count; i++) {
            /* In every other pair the peer goes last. */
            uint32_t network = (i + (self->has_peer && pair % 2)) % count;
            WN_TRY(add(self, (wn_message){{.kind = WN_REQUEST_REPEAT, .network = network}}));
        }
    return WN_OK;
}

static wn_status read_results(const job *self, wn_board_timings *timings) {
    const wn_board_bench *bench = self->bench;
    const wn_message *messages = self->batch.messages;
    WN_NEW(self->arena, timings->npu, bench->pairs);
    if (self->has_peer) {
        WN_NEW(self->arena, timings->peer, bench->pairs);
        const uint8_t *next = messages[1].answer;
        for (size_t i = 0; i < bench->outputs.count;
             next += wn_tensor_bytes(&bench->outputs.items[i++]))
            memcpy(bench->outputs.items[i].data, next, wn_tensor_bytes(&bench->outputs.items[i]));
    }
    for (size_t i = 0; i < bench->network_count; i++)
        wn_network_unpack(bench->networks[i].network, messages[2 * (self->has_peer + i) + 1].answer,
                          bench->networks[i].outputs);
    size_t count = self->has_peer + bench->network_count;
    messages += (2 + bench->warm_up_pairs) * count;
    for (size_t i = 0; i < bench->pairs * count; i++) {
        bool is_peer = self->has_peer && messages[i].request.network == 0;
        wn_device_timing *timing = &(is_peer ? timings->peer : timings->npu)[i / count];
        timing->run_seconds += messages[i].reply.run_seconds;
        timing->total_seconds += messages[i].reply.total_seconds;
        timing->thread_seconds += messages[i].reply.thread_seconds;
    }
    return WN_OK;
}

static wn_status measure(wn_device *device, wn_arena *arena, const wn_board_bench *bench,
                         const char *library, wn_board_timings *out_timings) {
    job self = {arena, bench, wn_device_limits(device, 0), library != NULL};
    *out_timings = (wn_board_timings){.peer_library = library};
    if (library)
        WN_TRY(add_peer(&self, library));
    WN_TRY(add_networks(&self));
    WN_TRY(add_repeats(&self));
    WN_TRY(wn_device_batch(device, arena, &self.batch));
    return read_results(&self, out_timings);
}

static wn_status find_peer(const wn_device *device, wn_arena *arena, const char **out_library) {
    const char *text = NULL;
    WN_TRY(wn_transport_shell(
        &device->board->transport, arena,
        "IFS=:; for folder in $1; do for file in \"$folder\"/libonnxruntime.so*; do\n"
        "[ ! -f \"$file\" ] || echo \"$file\"; done; done",
        WN_WORDS(device->libraries), &text));
    wn_line longest = wn_line_last(text); /* the names sort from the link to the full version */
    if (longest.length)
        WN_NEED(*out_library = wn_arena_printf(arena, "%.*s", longest.length, longest.start));
    return WN_OK;
}

wn_status wn_device_bench(wn_device *device, wn_arena *arena, const wn_board_bench *bench,
                          wn_board_timings *out_timings) {
    const char *library = NULL;
    if (!bench->onnx.size)
        return measure(device, arena, bench, NULL, out_timings);
    WN_TRY(find_peer(device, arena, &library));
    if (library) {
        wn_status status = measure(device, arena, bench, library, out_timings);
        wavenn_code code = wavenn_error_code(status);
        /* The NPU's failures have a stage, and a fault has halted the phase. */
        if (code < WAVENN_RUNTIME_LOAD || code > WAVENN_GRAPH_CREATE ||
            wn_label_of(status, WN_NBG_STAGE))
            return status;
        wn_notice(device->options.reporter, "the board's ONNX Runtime is not timed: %s",
                  wavenn_error_message(status));
        wavenn_error_free(status);
    } else {
        wn_notice(device->options.reporter,
                  "the board has no ONNX Runtime in %s, so the NPU is timed alone",
                  device->board->profile.library_folder);
    }
    return measure(device, arena, bench, NULL, out_timings);
}
