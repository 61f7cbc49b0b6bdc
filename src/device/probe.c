#include "device/probe.h"

#include <string.h>

#include "base/random.h"
#include "device/backend.h"
#include "device/nbg.h"

enum { FIRST, OTHER, AGAIN, RUNS };

/* For the simulator's time limits: an image model uses each byte of its weights this often. */
enum { MACS_PER_BYTE = 500 };

static wn_status make_tensors(wn_arena *arena, const wn_nbg *nbg, bool are_inputs,
                              wn_tensors *out_tensors) {
    out_tensors->count = are_inputs ? nbg->input_count : nbg->output_count;
    WN_NEW(arena, out_tensors->items, out_tensors->count);
    for (size_t i = 0; i < out_tensors->count; i++) {
        wn_nbg_tensor port = wn_nbg_tensor_at(nbg, are_inputs ? i : nbg->input_count + i);
        const char *name = wn_arena_printf(arena, "%s%zu", are_inputs ? "input" : "output", i);
        WN_NEED(name);
        if (!port.is_tensor || port.port.type == WAVENN_UNTYPED)
            return wn_label(wn_fail(WAVENN_GRAPH_CREATE,
                                    "the NBG's %s is not a tensor of a type "
                                    "that wavenn has",
                                    name),
                            WN_NBG_STAGE, wn_stage_name(WN_STAGE_IO));
        out_tensors->items[i] =
            (wn_tensor){.name = name, .type = port.port.type, .shape = port.port.shape};
        WN_TRY(wn_tensor_alloc(arena, &out_tensors->items[i]));
    }
    return WN_OK;
}

/* Wide integers are likely to be indices, and floats may meet a logarithm. */
static void invent(wn_tensors inputs, uint64_t seed) {
    wn_random random = {seed};
    for (size_t i = 0; i < inputs.count; i++) {
        const wn_tensor *input = &inputs.items[i];
        bool is_narrow = !wn_type_is_float(input->type) && wn_type_size(input->type) <= 2;
        double high = is_narrow && input->type != WAVENN_BOOL ? 127 : 1;
        for (size_t at = 0, count = wn_shape_count(&input->shape); at < count; at++)
            wn_element_store(input->type, input->data, at, wn_random_uniform(&random, 0.01, high));
    }
}

static wn_status adopt(wn_tensors inputs, wn_tensors given) {
    if (given.count != inputs.count)
        return wn_fail(WAVENN_INVALID, "the NBG has %zu inputs, and %zu were given", inputs.count,
                       given.count);
    for (size_t i = 0; i < inputs.count; i++) {
        const wn_tensor *input = &inputs.items[i], *found = wn_tensors_find(given, input->name);
        if (!found || found->type != input->type || !wn_shape_equal(&found->shape, &input->shape))
            return wn_fail(WAVENN_INVALID, "the inputs need an array '%s' of %s %s", input->name,
                           wn_type_name(input->type), wn_shape_text(&input->shape).text);
        if (wn_tensor_first_non_finite(found) >= 0)
            return wn_fail(WAVENN_INVALID, "the input '%s' is not finite", input->name);
        memcpy(input->data, found->data, wn_tensor_bytes(input));
    }
    return WN_OK;
}

/* The data of each run's tensors, one run after the other. */
static void **gather(wn_arena *arena, const wn_tensors *runs, size_t run_count) {
    void **data = wn_arena_alloc(arena, run_count * runs->count, sizeof *data);
    for (size_t i = 0; data && i < run_count * runs->count; i++)
        data[i] = runs[i / runs->count].items[i % runs->count].data;
    return data;
}

static bool is_canary(const wn_tensor *tensor) {
    const uint8_t *bytes = tensor->data;
    return bytes[0] == WN_CANARY && memcmp(bytes, bytes + 1, wn_tensor_bytes(tensor) - 1) == 0;
}

static bool are_same(const wn_tensor *a, const wn_tensor *b) {
    return memcmp(a->data, b->data, wn_tensor_bytes(a)) == 0;
}

static wn_status judge(const wn_probe *probe, const wn_tensors *outputs, bool *out_responds) {
    for (size_t i = 0; i < outputs[FIRST].count; i++) {
        const wn_tensor *first = &outputs[FIRST].items[i], *other = &outputs[OTHER].items[i];
        if (wn_tensor_first_non_finite(first) >= 0)
            return wn_fail(WAVENN_OUTPUT_VERIFY, "%s holds NaN or infinity", first->name);
        if (is_canary(first) && is_canary(other))
            return wn_fail(WAVENN_OUTPUT_VERIFY, "%s was never written", first->name);
        if (!are_same(first, &outputs[AGAIN].items[i]))
            return wn_fail(WAVENN_OUTPUT_VERIFY, "the same inputs gave another %s", first->name);
        *out_responds = *out_responds || !are_same(first, other);
    }
    if (probe->uses_nnsdk && !*out_responds)
        return wn_fail(
            WAVENN_OUTPUT_VERIFY,
            "different inputs gave the same outputs, which is all that libnnsdk shows of "
            "a failed input or run; `--via openvx` reports each step");
    return WN_OK;
}

wn_status wn_device_probe(wn_device *device, wn_arena *arena, const wn_probe *probe,
                          wn_probe_result *out_result) {
    wn_network *network = NULL;
    wn_nbg nbg;
    WN_TRY(wn_nbg_admit(probe->nbg, device->runtime.product_id, &nbg));
    WN_TRY(wn_network_describe(device, probe->nbg, probe->nbg.size * MACS_PER_BYTE, &network));
    wn_tensors inputs[RUNS], outputs[RUNS];
    for (int run = 0; run < RUNS; run++) {
        WN_TRY(make_tensors(arena, &nbg, true, &inputs[run]));
        WN_TRY(make_tensors(arena, &nbg, false, &outputs[run]));
        invent(inputs[run], run == OTHER);
        if (probe->inputs && run != OTHER)
            WN_TRY(adopt(inputs[run], *probe->inputs));
    }
    void **input_data = gather(arena, inputs, RUNS), **output_data = gather(arena, outputs, RUNS);
    WN_NEED(input_data && output_data);

    wn_message_batch batch;
    WN_TRY(wn_network_batch(network, arena, RUNS, (const void *const *)input_data, &batch));
    if (probe->uses_nnsdk)
        batch.messages[0].request.kind = WN_REQUEST_LOAD_NNSDK;
    WN_TRY(wn_device_batch(device, arena, &batch));
    const wn_message *runs = batch.messages + 1;
    for (size_t run = 0; run < RUNS; run++)
        wn_network_unpack(network, runs[run].answer, output_data + run * nbg.output_count);
    *out_result = (wn_probe_result){inputs[FIRST], outputs[FIRST], false,
                                    runs[FIRST].reply.run_seconds, runs[AGAIN].reply.run_seconds};
    const char *stage = wn_stage_name(WN_STAGE_SEMANTIC);
    wn_status status = wn_context(judge(probe, outputs, &out_result->responds), "%s", stage);
    return wn_classify(wn_label(status, WN_NBG_STAGE, stage), WN_NATIVE_FAILURE);
}
