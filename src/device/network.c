/* Loaded NBGs and their runs: a message each to a resident worker, or one launch for a batch. */
#include <string.h>

#include "device/nbg.h"
#include "device/resident.h"

static wn_status measure(wn_network *network, const wn_nbg *nbg) {
    wn_arena *arena = &network->device->arena;
    network->input_count = nbg->input_count;
    network->output_count = nbg->output_count;
    WN_NEW(arena, network->sizes, nbg->input_count + nbg->output_count);
    for (size_t i = 0; i < nbg->input_count + nbg->output_count; i++) {
        network->sizes[i] = wn_nbg_tensor_at(nbg, i).size;
        *(i < nbg->input_count ? &network->input_size : &network->output_size) += network->sizes[i];
    }
    if (WN_MAX(network->input_size, network->output_size) > WN_LARGEST_MESSAGE)
        return wn_fail(WAVENN_UNSUPPORTED, "the NBG's inputs or outputs exceed 1 GiB");
    size_t words = 1 + nbg->input_count + nbg->output_count;
    WN_NEW(arena, network->inputs, words * sizeof(uint32_t) + network->input_size);
    WN_NEW(arena, network->outputs, network->output_size);
    return WN_OK;
}

static wn_message load_message(const wn_network *network) {
    return (wn_message){{.kind = WN_REQUEST_LOAD,
                         .product_id = network->device->runtime.product_id,
                         .watchdog_ms = network->limits.watchdog_ms},
                        network->nbg.data,
                        network->nbg.size};
}

wn_status wn_network_describe(wn_device *device, wn_bytes nbg, uint64_t macs,
                              wn_network **out_network) {
    wn_nbg header;
    WN_TRY(wn_nbg_admit(nbg, device->runtime.product_id, &header));
    wn_network *network = NULL;
    WN_NEW(&device->arena, network, 1);
    *network = (wn_network){device, wn_device_limits(device, macs), nbg};
    *out_network = network;
    return measure(network, &header);
}

wn_status wn_device_load(wn_device *device, wn_bytes nbg, uint64_t macs, wn_network **out_network) {
    WN_TRY(wn_device_check_usable(device));
    WN_TRY(wn_network_describe(device, nbg, macs, out_network));
    if (device->is_remote) { /* Each launch sends it again. */
        WN_NEED((*out_network)->nbg.data = wn_arena_copy(&device->arena, nbg.data, nbg.size));
        return WN_OK;
    }
    (*out_network)->number = device->network_count++;
    wn_message message = load_message(*out_network);
    (*out_network)->nbg = (wn_bytes){0};
    wn_status status = wn_resident_ask(device, &message, (*out_network)->limits);
    device->has_stopped = status != WN_OK;
    return status;
}

static void pack(const wn_network *network, const void *const *inputs, uint8_t *out_packed) {
    for (size_t i = 0; i < network->input_count; out_packed += network->sizes[i++])
        memcpy(out_packed, inputs[i], network->sizes[i]);
}

void wn_network_unpack(const wn_network *network, const uint8_t *packed, void *const *outputs) {
    const size_t *sizes = network->sizes + network->input_count;
    for (size_t i = 0; i < network->output_count; packed += sizes[i++])
        memcpy(outputs[i], packed, sizes[i]);
}

static wn_status run_resident(wn_network *network, size_t run_count, const void *const *inputs,
                              void *const *outputs) {
    for (size_t run = 0; run < run_count; run++) {
        pack(network, inputs + run * network->input_count, network->inputs);
        wn_message message = {{.kind = WN_REQUEST_RUN, .network = network->number},
                              network->inputs,
                              network->input_size,
                              .answer = network->outputs,
                              .answer_size = network->output_size};
        WN_TRY(wn_resident_ask(network->device, &message, network->limits));
        wn_network_unpack(network, network->outputs, outputs + run * network->output_count);
    }
    return WN_OK;
}

wn_status wn_network_batch(wn_network *network, wn_arena *arena, size_t run_count,
                           const void *const *inputs, wn_message_batch *out_batch) {
    wn_message *messages = NULL;
    WN_NEW(arena, messages, 1 + run_count);
    messages[0] = load_message(network);
    for (size_t run = 0; run < run_count; run++) {
        uint8_t *packed = NULL;
        WN_NEW(arena, packed, network->input_size);
        pack(network, inputs + run * network->input_count, packed);
        /* The first run shares the load's watchdog, so the worker's limit stays below the host's.
         */
        messages[1 + run] = (wn_message){
            {.kind = WN_REQUEST_RUN, .watchdog_ms = run ? network->limits.watchdog_ms : 0},
            packed,
            network->input_size,
            .answer_size = network->output_size};
        WN_NEW(arena, messages[1 + run].answer, network->output_size);
    }
    *out_batch = (wn_message_batch){messages, 1 + run_count,
                                    (double)run_count * network->limits.deadline_seconds};
    return WN_OK;
}

static wn_status run_remote(wn_network *network, size_t run_count, const void *const *inputs,
                            void *const *outputs) {
    WN_SCRATCH(scratch);
    wn_message_batch batch;
    WN_TRY(wn_network_batch(network, &scratch, run_count, inputs, &batch));
    WN_TRY(wn_device_batch(network->device, &scratch, &batch));
    for (size_t run = 0; run < run_count; run++)
        wn_network_unpack(network, batch.messages[1 + run].answer,
                          outputs + run * network->output_count);
    return WN_OK;
}

wn_status wn_network_run(wn_network *network, size_t run_count, const void *const *inputs,
                         void *const *outputs) {
    wn_device *device = network->device;
    WN_TRY(wn_device_check_usable(device));
    wn_status status = device->is_remote && run_count
                           ? run_remote(network, run_count, inputs, outputs)
                           : run_resident(network, run_count, inputs, outputs);
    device->has_stopped = status != WN_OK;
    return status;
}
