/* Whether each file of a mask package says what follows from its training result. */
#include <string.h>

#include "compiler/passes/specialise.h"
#include "import/model.h"
#include "media/npz.h"
#include "oracle/oracle.h"
#include "session/inputs.h"
#include "tools/mask/contents.h"

static wn_status demand(bool same) {
    return same ? WN_OK : wn_fail(WAVENN_INVALID, "it does not follow from the training result");
}

static bool same_arrays(wn_tensors found, wn_tensors wanted) {
    for (const wn_tensor *own = wanted.items; own < wanted.items + wanted.count; own++) {
        const wn_tensor *other = wn_tensors_find(found, own->name);
        if (!other || !wn_tensor_same_bytes(other, own))
            return false;
    }
    return found.count == wanted.count;
}

/* Whether the same operators make it from the same constants, under whatever names. */
static bool same_making(const wn_value *found, const wn_value *wanted) {
    if (!found || found->type != wanted->type || !wn_shape_equal(&found->shape, &wanted->shape) ||
        !found->data != !wanted->data || !found->producer != !wanted->producer)
        return false;
    wn_tensor constant = wn_value_tensor(wanted);
    if (wanted->data)
        return memcmp(found->data, wanted->data, wn_tensor_bytes(&constant)) == 0;
    if (!wanted->producer)
        return strcmp(found->name, wanted->name) == 0;
    const wn_node *node = wanted->producer;
    bool same =
        found->producer->op == node->op && found->producer->input_count == node->input_count;
    for (size_t i = 0; same && i < node->input_count; i++)
        same = same_making(found->producer->inputs[i], node->inputs[i]);
    return same;
}

/* A writer may spell attributes in many ways, so those are compared by what they do. */
static wn_status compare_models(wn_arena *arena, wn_bytes onnx, const wn_graph *wanted,
                                const wn_mask_package *package) {
    wn_graph *model, *found;
    WN_TRY(wn_onnx_decode(arena, onnx, NULL, &model));
    WN_TRY(wn_specialise(arena, model, (wn_tensors){0}, &found));
    WN_TRY(demand(found->input_count == 1 && found->output_count == wanted->output_count));
    for (size_t i = 0; i < wanted->output_count; i++)
        WN_TRY(demand(same_making(found->outputs[i], wanted->outputs[i])));
    wn_tensor input;
    wn_tensors given, expected;
    WN_TRY(wn_mask_vector_input(arena, package, WN_MASK_CALL_FRAMES, &input));
    WN_TRY(wn_oracle_run(arena, found, (wn_tensors){&input, 1}, &given));
    WN_TRY(wn_oracle_run(arena, wanted, (wn_tensors){&input, 1}, &expected));
    return demand(same_arrays(given, expected));
}

static wn_status compare(wn_arena *arena, wn_bytes file, const wn_mask_content *wanted,
                         const wn_mask_package *package) {
    if (wanted->graph)
        return compare_models(arena, file, wanted->graph, package);
    if (wanted->json) {
        json_t *json;
        WN_TRY(wn_json_parse(arena, "its text", file, JSON_REJECT_DUPLICATES, &json));
        return demand(json_equal(json, wanted->json));
    }
    if (wanted->arrays.count) {
        wn_tensors arrays;
        WN_TRY(wn_npz_decode(arena, file, &arrays));
        return demand(same_arrays(arrays, wanted->arrays));
    }
    return demand(file.size == wanted->bytes.size &&
                  memcmp(file.data, wanted->bytes.data, file.size) == 0);
}

static wn_status recover(wn_arena *arena, const wn_bytes files[WN_MASK_FILES],
                         const wn_mask_package *package, wn_mask_training *training) {
    json_t *source, *evaluation;
    WN_TRY(wn_mask_file_json(arena, files, WN_MASK_SOURCE, &source));
    WN_TRY(wn_mask_file_json(arena, files, WN_MASK_EVALUATION, &evaluation));
    WN_TRY(wn_context(wn_mask_source_from_json(source, &training->source), "%s",
                      wn_mask_file_names[WN_MASK_SOURCE]));
    WN_TRY(wn_context(wn_mask_evaluation_from_json(evaluation, training), "%s",
                      wn_mask_file_names[WN_MASK_EVALUATION]));
    for (int bin = 0; bin < WN_BINS; bin++)
        training->validation_frame[bin] =
            (uint8_t)(package->features[WN_MASK_VECTORS - 1][bin] + WN_MASK_ZERO -
                      wn_mask_input_zero(&package->mask));
    return WN_OK;
}

static wn_status compare_all(wn_arena *arena, const wn_bytes files[WN_MASK_FILES],
                             const wn_mask_package *package, wn_mask_training *training) {
    wn_mask_content wanted[WN_MASK_FILES] = {0};
    WN_TRY(recover(arena, files, package, training));
    WN_TRY(wn_mask_contents(arena, training, wanted));
    WN_TRY(wn_mask_manifest(arena, files, &wanted[WN_MASK_MANIFEST]));
    for (int i = 0; i < WN_MASK_FILES; i++)
        WN_TRY(
            wn_context(compare(arena, files[i], &wanted[i], package), "%s", wn_mask_file_names[i]));
    return WN_OK;
}

wn_status wn_mask_package_verify(const char *folder, wn_mask_training *out_training) {
    WN_SCRATCH(scratch);
    wn_bytes files[WN_MASK_FILES] = {0};
    wn_mask_package package = {0};
    WN_TRY(wn_mask_files_read(&scratch, folder, files, &package));
    return wn_context(compare_all(&scratch, files, &package, out_training), "mask package %s",
                      folder);
}
