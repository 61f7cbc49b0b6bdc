/* Memory that is shared with a resident worker, and runs whose tensors lie in it. */
#include <string.h>
#include <sys/shm.h>

#include "device/resident.h"

static void detach(void *data) {
    shmdt(data);
}

/* System V's kind needs no file and no descriptor. Linux lets the worker attach a segment that is
 * marked for removal, so none outlives its processes, however they end. */
wn_status wn_network_share(const wn_network *network, wn_arena *owner, size_t size,
                           wn_shared *out_shared) {
    *out_shared = (wn_shared){0};
    bool can_share = !network->device->is_remote && size <= WN_LARGEST_MESSAGE;
    int id = can_share ? shmget(IPC_PRIVATE, size, 0600) : -1;
    if (id < 0)
        return WN_OK;
    void *data = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    WN_NEED((intptr_t)data != -1);
    WN_TRY(wn_arena_defer(owner, detach, data));
    *out_shared = (wn_shared){data, size, id};
    return WN_OK;
}

static uint8_t *put(uint8_t *to, const void *data, size_t size) {
    memcpy(to, data, size);
    return to + size;
}

static uint8_t *put_place(uint8_t *to, const wn_shared *shared, const uint8_t *tensor) {
    uint32_t place =
        wn_shared_holds(shared, tensor) ? (uint32_t)(tensor - shared->data) : WN_IN_MESSAGE;
    return put(to, &place, sizeof place);
}

static wn_message describe(const wn_network *network, const wn_shared *shared,
                           const void *const *inputs, void *const *outputs) {
    wn_message message = {{.kind = WN_REQUEST_RUN_SHARED, .network = network->number},
                          network->inputs,
                          .answer = network->outputs};
    uint8_t *end = put(network->inputs, &(uint32_t){shared->id}, sizeof(uint32_t));
    for (size_t i = 0; i < network->input_count; i++)
        end = put_place(end, shared, inputs[i]);
    for (size_t i = 0; i < network->output_count; i++) {
        end = put_place(end, shared, outputs[i]);
        if (!wn_shared_holds(shared, outputs[i]))
            message.answer_size += network->sizes[network->input_count + i];
    }
    for (size_t i = 0; i < network->input_count; i++)
        if (!wn_shared_holds(shared, inputs[i]))
            end = put(end, inputs[i], network->sizes[i]);
    message.payload_size = (size_t)(end - network->inputs);
    return message;
}

wn_status wn_network_run_shared(wn_network *network, const wn_shared *shared,
                                const void *const *inputs, void *const *outputs) {
    wn_device *device = network->device;
    WN_TRY(wn_device_check_usable(device));
    wn_message message = describe(network, shared, inputs, outputs);
    wn_status status = wn_resident_ask(device, &message, network->limits);
    device->has_stopped = status != WN_OK;
    WN_TRY(status);
    const uint8_t *answer = message.answer;
    const size_t *sizes = network->sizes + network->input_count;
    for (size_t i = 0; i < network->output_count; i++)
        if (!wn_shared_holds(shared, outputs[i])) {
            memcpy(outputs[i], answer, sizes[i]);
            answer += sizes[i];
        }
    return WN_OK;
}
